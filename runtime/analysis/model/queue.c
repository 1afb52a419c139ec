/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A ring of requests that grows with the depth in use. */
#include "analysis/model/queue.h"

static void grow(struct arena *arena, struct queue *queue)
{
	uint32_t capacity = queue->capacity ? queue->capacity * 2 : 2;
	struct request *slots = arena_lend(arena, capacity, sizeof(*slots));

	for (uint32_t i = 0; i < queue->count; i++)
		slots[i] = *queue_at(queue, i);
	free(queue->slots);
	queue->slots = slots;
	queue->capacity = capacity;
	queue->head = 0;
}

struct request *queue_push(struct arena *arena, struct queue *queue)
{
	struct request *request;

	if (queue->count == queue->capacity)
		grow(arena, queue);
	request = queue_at(queue, queue->count++);
	*request = (struct request){ 0 };
	return request;
}

static void set_more_sges(struct arena *arena, struct request *request,
			  const struct ibtap_sge *more)
{
	size_t count = request->sge_count - 1;

	request->more_sges =
		memcpy(arena_lend(arena, count, sizeof(*more)), more, count * sizeof(*more));
}

void request_set_sges(struct arena *arena, struct request *request, const struct ibtap_sge *sges,
		      size_t count)
{
	request->sge_count = count;
	if (count)
		request->sge = sges[0];
	if (count > 1)
		set_more_sges(arena, request, sges + 1);
}

void queue_push_copy(struct arena *arena, struct queue *queue, const struct request *request)
{
	struct request *copy = queue_push(arena, queue);

	*copy = *request;
	copy->more_sges = NULL;
	copy->accesses = NULL;
	if (request->more_sges)
		set_more_sges(arena, copy, request->more_sges);
}

void queue_remove(struct queue *queue, uint32_t index, uint32_t count)
{
	uint32_t after = queue->count - index - count;

	for (uint32_t i = index; i < index + count; i++) {
		struct request *request = queue_at(queue, i);

		if (request->more_sges)
			free(request->more_sges);
		if (request->accesses)
			release_accesses(request);
	}
	if (index <= after) {
		while (index--)
			*queue_at(queue, index + count) = *queue_at(queue, index);
		queue->head += count;
	} else {
		for (uint32_t i = index; i < index + after; i++)
			*queue_at(queue, i) = *queue_at(queue, i + count);
	}
	queue->count -= count;
}

void queue_release(struct queue *queue)
{
	queue_remove(queue, 0, queue->count);
	free(queue->slots);
	queue->slots = NULL;
	queue->capacity = 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A look from outside. It reads the CQs first, so that it has the request of every completion. */
#include <sys/param.h>

#include "capture/follower/queues.h"
#include "util/units.h"

#define SAMPLE_INTERVAL_NS (100 * NS_PER_MS)
#define BRIEF_LOOK_NS (NS_PER_MS / 2)

enum {
	COPY_MAX = 4 << 20 /* bytes of one ring in one look */
};

/* Returns the bytes, or 0 if there are none to be had. */
static size_t make_room(struct held_copy *held, uint32_t entries, size_t size)
{
	size_t room = MIN(MIN(held->copy.end - held->copy.first, entries) * size, COPY_MAX);

	held->copy.entries = held->memory = room ? malloc(room) : NULL;
	return held->memory ? room : 0;
}

static bool read_cq(const struct follower *follower, const struct mlx5_memory *memory,
		    struct queue *cq)
{
	struct mlx5_copy *copy = &cq->read.copy;

	cq->count_read = cq->count;
	return mlx5_find_completions(memory, &cq->cq, cq->place, copy) &&
	       mlx5_copy_completions(memory, &cq->cq,
				     make_room(&cq->read, cq->cq.entries, cq->cq.entry_size),
				     copy) &&
	       (!follower->wants_samples || mlx5_read_polled(memory, &cq->cq, &cq->count_read));
}

static bool read_qp(const struct mlx5_memory *memory, struct queue *qp)
{
	struct mlx5_copy *copy = &qp->read.copy;
	struct mlx5_doorbell doorbell;

	if (!mlx5_read_doorbell(memory, &qp->qp, &doorbell))
		return false;
	qp->count_read = doorbell.receives;
	copy->first = qp->sends.copy.end;
	copy->end = copy->first + (uint16_t)(doorbell.slots - copy->first);
	if (qp->is_older)
		copy->first = copy->end - qp->qp.slots;
	return mlx5_copy_slots(memory, &qp->qp, make_room(&qp->read, qp->qp.slots, MLX5_ENTRY_SIZE),
			       copy);
}

void follower_read(struct follower *follower, const struct mlx5_memory *memory, uint64_t now,
		   bool wants_samples)
{
	struct queue *queue;

	follower->began = now;
	follower->is_disturbed = false;
	follower->wants_samples = wants_samples || now - follower->sampled >= SAMPLE_INTERVAL_NS;
	TAILQ_FOREACH(queue, &follower->cqs, link) {
		copy_release(&queue->read);
		queue->is_read = queue->users && read_cq(follower, memory, queue);
	}
	TAILQ_FOREACH(queue, &follower->qps, link) {
		copy_release(&queue->read);
		queue->is_read = !queue->is_closed && read_qp(memory, queue);
	}
}

/* Raises `fullest` to the share of its ring that was new. */
static void take_read(struct follower *follower, struct queue *queue, uint64_t read_ts,
		      double *fullest)
{
	const struct mlx5_copy *copy = &queue->read.copy;
	bool is_qp = queue->key.kind == OBJECT_QP;
	uint32_t size = is_qp ? queue->qp.slots : queue->cq.entries;
	uint32_t count = queue->is_older ? 0 : copy->end - copy->first;

	if (!queue->is_read)
		return;
	queue->count = queue->count_read;
	queue->read_ts = follower->began;
	if (is_qp)
		take_slots(follower, queue, copy);
	else
		take_completions(follower, queue, copy, read_ts);
	copy_release(&queue->read);
	if (count > *fullest * size && size)
		*fullest = (double)count / size;
}

double follower_tell(struct follower *follower, uint64_t read_ts)
{
	struct queue *queue;
	double fullest = 0;

	if (follower->is_disturbed)
		return -1;
	TAILQ_FOREACH(queue, &follower->cqs, link)
		take_read(follower, queue, read_ts, &fullest);
	TAILQ_FOREACH(queue, &follower->qps, link)
		take_read(follower, queue, read_ts, &fullest);
	end_round(follower, NULL, read_ts);
	if (follower->wants_samples) {
		TAILQ_FOREACH(queue, &follower->cqs, link)
			emit_sample(follower, queue->is_read ? queue : NULL, read_ts);
		TAILQ_FOREACH(queue, &follower->qps, link)
			emit_sample(follower, queue->is_read ? queue : NULL, read_ts);
		follower->sampled = follower->began;
	}
	follower->looked = follower->began;
	/* Records pack best if their times never go back. A look that was held up is worth that. */
	follower->floor = read_ts - follower->began < BRIEF_LOOK_NS ? read_ts : follower->began;
	return fullest;
}

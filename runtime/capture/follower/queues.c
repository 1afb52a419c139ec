/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps the list of a program's queues, from its records, and puts the library's copies together.
 */
#include <search.h>
#include <sys/param.h>

#include "capture/follower/queues.h"

struct follower *follower_new(const struct follower_options *options, uint64_t now)
{
	struct follower *follower = calloc(1, sizeof(*follower));

	if (!follower)
		return NULL;
	follower->options = *options;
	follower->looked = follower->floor = now;
	follower->round = 1;
	TAILQ_INIT(&follower->qps);
	TAILQ_INIT(&follower->cqs);
	return follower;
}

void copy_release(struct held_copy *held)
{
	free(held->memory);
	*held = (struct held_copy){ .copy = { NULL, held->copy.end, held->copy.end } };
}

bool copy_append(struct held_copy *held, const uint8_t *entries, uint32_t count)
{
	struct mlx5_copy *copy = &held->copy;
	size_t size = (size_t)(copy->end - copy->first) * MLX5_ENTRY_SIZE;
	size_t more = (size_t)count * MLX5_ENTRY_SIZE;
	uint8_t *memory;

	if (!count)
		return true;
	if (size && copy->entries != held->memory)
		copy->entries = memmove(held->memory, copy->entries, size);
	memory = realloc(held->memory, size + more);
	if (!memory)
		return false;
	memcpy(memory + size, entries, more);
	copy->entries = held->memory = memory;
	copy->end += count;
	return true;
}

static void free_queue(void *data)
{
	struct queue *queue = data;

	copy_release(&queue->read);
	copy_release(&queue->arriving);
	copy_release(&queue->sends);
	free(queue);
}

void follower_free(struct follower *follower)
{
	if (!follower)
		return;
	tdestroy(follower->tree, free_queue);
	for (struct card_clock *clock; (clock = follower->clocks); free(clock))
		follower->clocks = clock->next;
	free(follower->completions);
	free(follower->items);
	free(follower);
}

bool follower_has_queues(const struct follower *follower)
{
	return !TAILQ_EMPTY(&follower->qps);
}

uint64_t follower_posted_after(const struct follower *follower)
{
	return follower->posted_after;
}

struct queue *queue_find(const struct follower *follower, const struct object_key *key)
{
	struct queue **found = tfind(key, &follower->tree, object_key_compare);

	return found ? *found : NULL;
}

static struct queue *named(const struct follower *follower, const struct ibtap_record *record,
			   enum object_kind kind, uint32_t id)
{
	struct object_key key = object_key(record, kind, id);

	return queue_find(follower, &key);
}

/* A CQ is read only while a QP keeps the program from freeing it. */
static void count_user(const struct queue *qp, int change)
{
	if (qp->send_cq)
		qp->send_cq->users += change;
	if (qp->recv_cq)
		qp->recv_cq->users += change;
}

static void close_qp(struct queue *qp)
{
	if (!qp->is_closed)
		count_user(qp, -1);
	qp->is_closed = true;
}

/* A program may ask for a QP's ring first, and then for its CQs'. `cq` is new, or is going. */
static void relink(struct follower *follower, struct queue *cq, bool is_new)
{
	struct queue *qp, *now = is_new ? cq : NULL;

	TAILQ_FOREACH(qp, &follower->qps, link) {
		if (memcmp(qp->key.device, cq->key.device, IBTAP_NAME_SIZE))
			continue;
		count_user(qp, -!qp->is_closed);
		if (qp->qp.send_cq == cq->cq.cq && IBTAP_HAS(&qp->qp, direct_qp, send_cq))
			qp->send_cq = now;
		if (qp->qp.recv_cq == cq->cq.cq && IBTAP_HAS(&qp->qp, direct_qp, recv_cq))
			qp->recv_cq = now;
		count_user(qp, !qp->is_closed);
	}
}

static void forget(struct follower *follower, struct queue *queue)
{
	if (!queue)
		return;
	if (queue->key.kind == OBJECT_QP) {
		close_qp(queue);
		TAILQ_REMOVE(&follower->qps, queue, link);
	} else {
		relink(follower, queue, false);
		TAILQ_REMOVE(&follower->cqs, queue, link);
	}
	tdelete(queue, &follower->tree, object_key_compare);
	follower->queue_count--;
	follower->is_disturbed = true;
	free_queue(queue);
}

static struct queue *add(struct follower *follower, const struct ibtap_record *record,
			 enum object_kind kind, uint32_t id, bool is_older)
{
	struct queue *queue;

	forget(follower, named(follower, record, kind, id));
	queue = follower->queue_count < FOLLOWED_QUEUES_MAX ? calloc(1, sizeof(*queue)) : NULL;
	if (!queue)
		return NULL;
	queue->key = object_key(record, kind, id);
	if (!tsearch(queue, &follower->tree, object_key_compare)) {
		free(queue);
		return NULL;
	}
	memcpy(&queue->qp, record, kind == OBJECT_QP ? sizeof(queue->qp) : sizeof(queue->cq));
	queue->head.origin.tid = 0;
	queue->is_older = is_older;
	follower->origin = queue->head.origin;
	follower->queue_count++;
	follower->is_disturbed = true;
	return queue;
}

static bool add_qp(struct follower *follower, const struct ibtap_direct_qp_record *record,
		   bool is_older)
{
	struct queue *qp = add(follower, &record->head, OBJECT_QP, record->qp_num, is_older);

	if (!qp)
		return false;
	TAILQ_INSERT_TAIL(&follower->qps, qp, link);
	if (IBTAP_HAS(record, direct_qp, send_cq))
		qp->send_cq = named(follower, &record->head, OBJECT_CQ, record->send_cq);
	if (IBTAP_HAS(record, direct_qp, recv_cq))
		qp->recv_cq = named(follower, &record->head, OBJECT_CQ, record->recv_cq);
	qp->doubts = send_cq_losses(qp);
	count_user(qp, 1);
	return true;
}

static struct card_clock *clock_of(const struct follower *follower,
				   const struct ibtap_record *record)
{
	struct card_clock *clock = follower->clocks;

	while (clock && memcmp(clock->device, record->origin.device, IBTAP_NAME_SIZE))
		clock = clock->next;
	return clock;
}

static bool add_cq(struct follower *follower, const struct ibtap_direct_cq_record *record,
		   bool is_older)
{
	struct queue *cq = add(follower, &record->head, OBJECT_CQ, record->cq, is_older);

	if (!cq)
		return false;
	TAILQ_INSERT_TAIL(&follower->cqs, cq, link);
	cq->clock = clock_of(follower, &record->head);
	relink(follower, cq, true);
	return true;
}

static void add_clock(struct follower *follower, const struct ibtap_card_clock_record *record)
{
	struct card_clock *clock;

	if (!record->khz || clock_of(follower, &record->head) ||
	    !(clock = calloc(1, sizeof(*clock))))
		return;
	memcpy(clock->device, record->head.origin.device, IBTAP_NAME_SIZE);
	clock->ns_per_tick = 1e6 / record->khz;
	clock->next = follower->clocks;
	follower->clocks = clock;
}

/* The library counts a CQ's entries for itself, so its copy is placed by what it holds. */
static void take_copy_of_cq(struct follower *follower, struct queue *cq, struct mlx5_copy copy,
			    uint64_t ts)
{
	uint32_t count = copy.end - copy.first, known = count;
	uint32_t gap = (copy.first - cq->place.position) % (2 * cq->cq.entries);

	while (known && mlx5_mark(mlx5_entry(&copy, copy.first + known - 1)) != cq->place.mark)
		known--;
	if (!count || (!known && ts < cq->read_ts))
		return;
	copy.entries += (size_t)known * MLX5_ENTRY_SIZE;
	copy.first = cq->place.position + (known ? 0 : gap);
	copy.end = copy.first + count - known;
	take_completions(follower, cq, &copy, ts);
}

static void take_copy_of_qp(struct follower *follower, struct queue *qp, struct mlx5_copy copy,
			    uint64_t ts)
{
	uint32_t count = copy.end - copy.first;

	/* A look from outside may have overtaken it. */
	if (ts > follower->looked || (int16_t)(copy.end - qp->sends.copy.end) >= 0) {
		copy.end = qp->sends.copy.end + (uint16_t)(copy.end - qp->sends.copy.end);
		copy.first = copy.end - count;
		take_slots(follower, qp, &copy);
	}
	end_round(follower, qp, MAX(ts, follower->floor));
}

static void hear_piece(struct follower *follower, const struct ibtap_ring_copy_record *piece)
{
	bool is_qp = IBTAP_HAS(piece, ring_copy, qp_num);
	struct queue *queue = named(follower, &piece->head, is_qp ? OBJECT_QP : OBJECT_CQ,
				    is_qp ? piece->qp_num : piece->cq);
	struct held_copy *arriving = queue ? &queue->arriving : NULL;

	if (!queue || queue->is_closed || piece->end - piece->first > MLX5_SLOTS_MAX)
		return;
	follower->is_disturbed = true;
	if (piece->position == piece->first) {
		arriving->copy.end = piece->first;
		copy_release(arriving);
	}
	if (arriving->copy.first != piece->first || arriving->copy.end != piece->position ||
	    piece->position - piece->first > piece->end - piece->first ||
	    !copy_append(arriving, (const uint8_t *)piece->text,
			 IBTAP_TAIL_BYTES(piece) / MLX5_ENTRY_SIZE) ||
	    arriving->copy.end != piece->end)
		return;
	queue->count = piece->count;
	queue->is_used_through_verbs |= piece->uses_verbs;
	(is_qp ? take_copy_of_qp : take_copy_of_cq)(follower, queue, arriving->copy,
						    piece->head.ts);
	copy_release(arriving);
	if (is_qp && piece->is_last)
		close_qp(queue);
}

/* The library has recorded that, and it must not count twice. */
static void note_verb(const struct follower *follower, const struct ibtap_record *record,
		      uint32_t qp_num)
{
	struct queue *qp = named(follower, record, OBJECT_QP, qp_num);

	if (qp)
		qp->is_used_through_verbs = true;
}

bool follower_hear(struct follower *follower, const union ibtap_any_record *record, bool is_older)
{
	const struct ibtap_record *head = &record->head;

	switch (head->type) {
	case IBTAP_EVENT_direct_qp:
		return !mlx5_qp_is_readable(&record->direct_qp) ||
		       add_qp(follower, &record->direct_qp, is_older);
	case IBTAP_EVENT_direct_cq:
		return !mlx5_cq_is_readable(&record->direct_cq) ||
		       add_cq(follower, &record->direct_cq, is_older);
	case IBTAP_EVENT_card_clock:
		add_clock(follower, &record->card_clock);
		break;
	case IBTAP_EVENT_ring_copy:
		hear_piece(follower, &record->ring_copy);
		break;
	case IBTAP_EVENT_qp_destroy:
		if (!record->qp.error)
			forget(follower, named(follower, head, OBJECT_QP, record->qp.qp_num));
		break;
	case IBTAP_EVENT_cq_destroy:
	case IBTAP_EVENT_cq_resize:
		if (!record->cq.error)
			forget(follower, named(follower, head, OBJECT_CQ, record->cq.cq));
		break;
	case IBTAP_EVENT_post_send:
		note_verb(follower, head, record->send.qp_num);
		break;
	case IBTAP_EVENT_post_recv:
		note_verb(follower, head, record->recv.qp_num);
		break;
	case IBTAP_EVENT_completion:
		note_verb(follower, head, record->completion.qp_num);
	}
	return true;
}

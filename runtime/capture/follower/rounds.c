/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Takes what is new in the copies of a round, and emits it in the order of time. A completion has
 * the card's time. A request has that of the round, or of its completion if that is earlier.
 */
#include <sys/param.h>

#include "capture/follower/queues.h"

enum {
	WAITING_MAX = 1 << 14 /* completions whose requests have not been read */
};

/* The place for one more, or NULL if memory has run out. */
#define ADD_TO(follower, name)                                                             \
	(MAKE_ROOM((follower)->name##s, (follower)->name##_count, (follower)->name##_room) \
		 ? NULL                                                                    \
		 : &(follower)->name##s[(follower)->name##_count++])

static bool holds_fence(const struct mlx5_copy *copy, uint32_t position, uint64_t fence)
{
	while (position != copy->end && mlx5_fence(mlx5_entry(copy, position)) != fence)
		position++;
	return position != copy->end;
}

/* Whether it is of an earlier QP with the same number. Once one is not, no later one is. */
static bool is_before_fence(struct queue *qp, const struct mlx5_copy *copy, uint32_t position,
			    bool is_send)
{
	uint64_t *fence = is_send ? &qp->qp.send_fence : &qp->qp.recv_fence;

	if (*fence && !holds_fence(copy, position, *fence))
		*fence = 0;
	return *fence;
}

void take_completions(struct follower *follower, struct queue *cq, const struct mlx5_copy *copy,
		      uint64_t read_ts)
{
	struct new_completion new = { .qp = cq->key,
				      .clock = cq->clock,
				      .round = follower->round,
				      .cq = cq->cq.cq,
				      .is_past = cq->is_older };
	uint64_t oldest = 0, newest = 0;
	struct queue *qp = NULL;

	/* If all was overwritten, the next copy will show that. */
	cq->is_older &= copy->end != cq->place.position;
	if (copy->first == copy->end)
		return;
	cq->losses += copy->first != cq->place.position;
	if (!cq->is_older)
		follower->lost += copy->first - cq->place.position;
	new.qp.kind = OBJECT_QP;
	for (uint32_t position = copy->first; position != copy->end; position++) {
		struct new_completion *place;

		memcpy(new.entry, mlx5_entry(copy, position), MLX5_ENTRY_SIZE);
		if (!mlx5_read_outcome(new.entry, &new.outcome))
			continue;
		oldest = oldest ?: new.outcome.stamp;
		if (new.outcome.stamp)
			newest = new.outcome.stamp;
		new.qp.id = new.outcome.qp_num;
		if (!qp || qp->key.id != new.qp.id)
			qp = queue_find(follower, &new.qp);
		if (!qp || qp->is_closed ||
		    is_before_fence(qp, copy, position, new.outcome.is_send))
			continue;
		new.life = qp->head.ts;
		place = ADD_TO(follower, completion);
		if (place)
			*place = new;
		follower->lost += !place;
	}
	if (newest && cq->clock && !cq->is_older)
		card_clock_learn(cq->clock, oldest, newest, follower->looked, read_ts);
	cq->place = mlx5_place_after(copy);
	cq->is_older = false;
}

/* The first slot from which whole requests lead to the copy's end. */
static uint32_t first_request(const struct queue *qp, const struct mlx5_copy *copy, uint32_t first)
{
	for (uint32_t slot = first; slot != copy->end;) {
		uint32_t slots = mlx5_request_slots(&qp->qp, mlx5_entry(copy, slot), slot);

		if (slots && slots <= copy->end - slot)
			slot += slots;
		else
			first = ++slot;
	}
	return first;
}

void take_slots(struct follower *follower, struct queue *qp, const struct mlx5_copy *copy)
{
	struct mlx5_copy *sends = &qp->sends.copy;
	uint32_t known = sends->end, fresh = copy->end - known, count = copy->end - copy->first;
	uint32_t first =
		first_request(qp, copy, qp->is_older || count < fresh ? copy->first : known);
	bool is_older = qp->is_older;

	qp->read_round = follower->round;
	qp->is_older = false;
	/* A reset may leave the doorbell record as it was, until the next post. */
	if (first == copy->end && (!fresh || (!qp->has_posted && count && !is_older)))
		return;
	if (first != known) {
		follower->lost += is_older ? 0 : first - known;
		qp->told = qp->done = sends->end = first;
		qp->has_gap = true;
		copy_release(&qp->sends);
	}
	if (!copy_append(&qp->sends, mlx5_entry(copy, first), copy->end - first))
		return;
	qp->has_posted = true;
	if (is_older)
		qp->told = sends->end;
	else
		follower->posted_after = follower->looked;
}

const uint8_t *request_at(const struct queue *qp, uint32_t slot)
{
	const struct mlx5_copy *sends = &qp->sends.copy;
	uint32_t slots = slot - sends->first < sends->end - sends->first
				 ? mlx5_request_slots(&qp->qp, mlx5_entry(sends, slot), slot)
				 : 0;

	return slots && slots <= sends->end - slot ? mlx5_entry(sends, slot) : NULL;
}

uint32_t slot_after(const struct queue *qp, uint32_t slot)
{
	const uint8_t *request = request_at(qp, slot);

	return slot + (request ? mlx5_request_slots(&qp->qp, request, slot) : 1);
}

static void add_item(struct follower *follower, struct item item)
{
	struct item *place = ADD_TO(follower, item);

	item.order = follower->item_count;
	if (place)
		*place = item;
	follower->lost += !place;
}

/* Without its completions, a request would seem to be stuck for ever. */
static void add_requests(struct follower *follower, struct queue *qp, uint32_t end, uint64_t ts)
{
	bool is_wanted = follower->options.wants_requests && !qp->is_used_through_verbs;

	for (; (int32_t)(end - qp->told) > 0; qp->told = slot_after(qp, qp->told)) {
		if (is_wanted && qp->send_cq)
			add_item(follower, (struct item){ .ts = ts, .qp = qp, .slot = qp->told });
		else if (is_wanted && !qp->told_hidden)
			emit_hidden(follower, qp, follower->floor);
		qp->told_hidden |= is_wanted && !qp->send_cq;
	}
}

static void add_completion(struct follower *follower, struct queue *qp,
			   const struct new_completion *new, uint64_t read_ts)
{
	const struct mlx5_copy *sends = &qp->sends.copy;
	uint64_t since = MAX(follower->floor, new->outcome.is_send ? qp->told_ts + 1 : 0);
	struct item item = {
		.ts = card_clock_time(new->clock, new->outcome.stamp, since, MAX(since, read_ts)),
		.qp = qp,
		.completion = new,
		.slot = sends->end - (uint16_t)(sends->end - new->outcome.slot),
	};

	if (new->outcome.is_send && request_at(qp, item.slot)) {
		qp->done = slot_after(qp, item.slot);
		qp->doubts = send_cq_losses(qp);
		qp->has_gap = false;
		add_requests(follower, qp, qp->done, item.ts);
	} else if (new->outcome.is_send && !new->is_past) {
		/* Its request was overwritten, so every request that was read came after it. */
		qp->doubts = send_cq_losses(qp);
	}
	add_item(follower, item);
}

static int compare_items(const void *a, const void *b)
{
	const struct item *one = a, *other = b;

	return COMPARE(one->ts, other->ts) ?: COMPARE(one->order, other->order);
}

static bool are_in_order(const struct follower *follower)
{
	for (size_t i = 1; i < follower->item_count; i++)
		if (follower->items[i].ts < follower->items[i - 1].ts)
			return false;
	return true;
}

/* NULL if the QP has gone, or has been reset. */
static struct queue *qp_of(const struct follower *follower, const struct new_completion *new,
			   struct queue *likely)
{
	struct queue *qp = likely && !object_key_compare(likely, &new->qp)
				   ? likely
				   : queue_find(follower, &new->qp);

	return qp && qp->head.ts == new->life ? qp : NULL;
}

/* The card may have taken a request that no completion ever answers, but no more than a lap. */
static void drop_done(struct queue *qp)
{
	struct mlx5_copy *sends = &qp->sends.copy;

	while (sends->end - qp->done > qp->qp.slots && qp->done != sends->end)
		qp->done = slot_after(qp, qp->done);
	if (qp->done == sends->end)
		return copy_release(&qp->sends);
	sends->entries += (size_t)(qp->done - sends->first) * MLX5_ENTRY_SIZE;
	sends->first = qp->done;
}

static void end_round_of(struct follower *follower, struct queue *only, uint64_t read_ts,
			 bool takes_all)
{
	size_t waiting = 0;
	struct queue *qp = NULL;

	for (size_t i = 0; i < follower->completion_count; i++) {
		struct new_completion *new = &follower->completions[i];

		qp = qp_of(follower, new, qp);
		new->must_wait = qp && !takes_all && qp->read_round < new->round;
		if (qp && !new->must_wait)
			add_completion(follower, qp, new, read_ts);
	}
	for (qp = only ?: TAILQ_FIRST(&follower->qps); qp; qp = only ? NULL : TAILQ_NEXT(qp, link))
		add_requests(follower, qp, qp->sends.copy.end, read_ts);
	emit_look(follower, read_ts);
	if (!are_in_order(follower))
		qsort(follower->items, follower->item_count, sizeof(*follower->items),
		      compare_items);
	for (size_t i = 0; i < follower->item_count; i++)
		emit_item(follower, &follower->items[i]);
	for (qp = only ?: TAILQ_FIRST(&follower->qps); qp; qp = only ? NULL : TAILQ_NEXT(qp, link))
		drop_done(qp);
	for (size_t i = 0; i < follower->completion_count; i++)
		if (follower->completions[i].must_wait)
			follower->completions[waiting++] = follower->completions[i];
	follower->completion_count = waiting;
	follower->item_count = follower->lost = 0;
	follower->round++;
}

void end_round(struct follower *follower, struct queue *only, uint64_t read_ts)
{
	end_round_of(follower, only, read_ts, follower->completion_count > WAITING_MAX);
	if (!only)
		return;
	emit_sample(follower, only->send_cq, read_ts);
	emit_sample(follower, only->recv_cq, read_ts);
	emit_sample(follower, only, read_ts);
}

void follower_finish(struct follower *follower, uint64_t now)
{
	if (follower->completion_count || follower->lost)
		end_round_of(follower, NULL, MAX(now, follower->floor), true);
}

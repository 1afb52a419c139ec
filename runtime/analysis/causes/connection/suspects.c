/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which of a QP's requests may have failed, and where they went. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/destinations.h"

enum {
	NARROWED_MAX = 1024 /* each flush looks at all the suspects */
};

static void copy_queue(struct model *model, struct queue *copy, const struct queue *queue)
{
	for_each_request(request, queue)
		queue_push_copy(&model->arena, copy, request);
	copy->is_unsure = queue->is_unsure;
}

void release_queues(struct failure *failure)
{
	queue_release(&failure->sends);
	queue_release(&failure->receives);
	queue_release(&failure->unconfirmed);
}

static void look_at_peer(struct failure *failure)
{
	const struct qp *peer = peer_of(failure);

	if (!peer)
		return;
	failure->peer_receives = peer->inbox->queue.posted;
	failure->peer_post_ts = peer->inbox->last_post_ts;
	failure->is_peer_starving = peer->inbox->is_starving;
}

/* With no status to go by, any send may be at fault, if it was posted while the QP was open. */
void copy_queues(struct model *model, struct failure *failure)
{
	struct qp *qp = failure->qp;

	release_queues(failure);
	if (has_status(failure))
		copy_queue(model, &failure->sends, &qp->recent);
	copy_queue(model, &failure->sends, &qp->sends);
	copy_queue(model, &failure->receives, &qp->own_inbox.queue);
	copy_queue(model, &failure->unconfirmed, &qp->unconfirmed);
	failure->is_exact = true;
	for_each_request(request, &failure->sends) {
		request->is_marked =
			!request->is_stale && (!qp->end.ts || request->ts < qp->end.ts);
		failure->is_exact &= !(qp->sends.is_unsure && request->is_repeated);
	}
	failure->posted = qp->sends.posted;
	failure->successes = qp->successes;
	failure->success_ts = qp->success_ts;
	failure->has_worked = qp->successes;
	look_at_peer(failure);
	failure->overfull_cq = keep_cq(find_overfull_cq(model, failure));
}

/* What has worked before counts only if it went to the same place. */
static void find_target(struct model *model, struct failure *failure)
{
	const struct request *first = first_suspect(&failure->sends);

	if (first)
		select_srq_for(model, failure->qp, first);
	if (failure->qp->transport->is_addressed) {
		failure->destination = first ? first->destination : NULL;
		for_each_suspect(request, &failure->sends)
			if (request->destination != first->destination)
				failure->destination = NULL;
		failure->successes = failure->destination ? failure->destination->successes : 0;
		failure->has_worked = failure->successes;
	}
	if (failure->destination) {
		failure->success_ts = failure->destination->success_ts;
		failure->target = keep_qp(qp_at(model, failure->qp, failure->destination));
	}
	look_at_peer(failure);
}

static void suspect_receive(struct model *model, struct failure *failure, uint32_t index)
{
	const struct qp *qp = failure->qp;

	if (qp->srq) {
		queue_push_copy(&model->arena, &failure->receives,
				queue_at(&qp->inbox->queue, index));
		index = failure->receives.count - 1;
	}
	queue_at(&failure->receives, index)->is_marked = true;
}

/* In order, the failed request is no later than the first signaled one with its wr_id. */
void suspect_by_completion(struct model *model, struct failure *failure, const struct event *error)
{
	const struct qp *qp = failure->qp;
	bool is_ordered = failure->is_exact && !qp->transport->is_unordered;
	bool is_past = !error->may_be_send;

	failure->first = UNKNOWN;
	for_each_request(request, &failure->sends) {
		request->is_marked = !is_past && request->wr_id == error->record->completion.wr_id;
		if (!request->is_marked)
			continue;
		is_past = request->is_signaled && is_ordered;
		failure->last = request_index;
		if (failure->first == UNKNOWN)
			failure->first = request_index;
	}
	/* The peer may have ended the connection for an unsignaled request that went before. */
	if (was_cut_short(failure) && failure->first != UNKNOWN)
		for (uint32_t i = 0; i < failure->first; i++)
			queue_push_copy(&model->arena, &failure->unconfirmed,
					queue_at(&failure->sends, i));
	if (!is_ordered || failure->last - failure->first > NARROWED_MAX)
		failure->first = UNKNOWN;
	if (error->receive != UNKNOWN && (qp->srq || !qp->summary.destroyed_ts))
		suspect_receive(model, failure, error->receive);
	find_target(model, failure);
}

void suspect_by_sample(struct model *model, struct failure *failure, const struct event *error)
{
	const struct ibtap_sampled_error_record *record = &error->record->sampled_error;

	release_queues(failure);
	failure->is_exact = failure->is_sampled = true;
	failure->sampled_since =
		IBTAP_HAS(record, sampled_error, since) ? record->since : failure->qp->state_ts;
	/* Its slot shows that others went before it. */
	failure->has_worked = record->slot || !IBTAP_HAS(record, sampled_error, slot);
	if (error->request) {
		queue_push_copy(&model->arena, &failure->sends, error->request);
		queue_at(&failure->sends, 0)->is_marked = true;
	}
	find_target(model, failure);
}

/* Whether the latest flush can be that of the request so many places behind a suspect. */
static bool fits_flush(const struct failure *failure, uint32_t suspect, uint64_t wr_id)
{
	uint32_t index = suspect + failure->flushes;

	if (!queue_at(&failure->sends, suspect)->is_marked)
		return false;
	return index < failure->sends.count ? queue_at(&failure->sends, index)->wr_id == wr_id
					    : failure->qp->sends.posted > failure->posted;
}

/* Every request behind the one that failed is flushed, in order, whether it is signaled or not. */
void narrow_by_flush(struct failure *failure, const struct event *flush)
{
	uint64_t wr_id = flush->record->completion.wr_id;
	bool is_any_left = false;

	if (failure->first >= failure->last || !flush->may_be_send)
		return;
	failure->flushes++;
	for (uint32_t i = failure->first; i <= failure->last; i++)
		is_any_left |= fits_flush(failure, i, wr_id);
	/* It may be a receive's, or the driver does otherwise. */
	if (flush->receive != UNKNOWN || !is_any_left) {
		failure->first = UNKNOWN;
		return;
	}
	for (uint32_t i = failure->first; i <= failure->last; i++)
		queue_at(&failure->sends, i)->is_marked = fits_flush(failure, i, wr_id);
}

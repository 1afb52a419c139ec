/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One verdict per broken connection. A QP's first error takes a copy of its queues. After a
 * grace period both ends are judged together, and later errors and flushes only add to counts.
 */
#include "analysis/causes/failure.h"
#include "analysis/causes/verdicts.h"

/* A verdict waits this long for what the other end, or a later record, has to add. */
#define GRACE_NS NS_PER_SECOND

#define LIST_EXPLAINER(function) function,
static explainer *const explainers[] = { CAUSES(SKIP, LIST_EXPLAINER, SKIP, SKIP)
						 CAUSES(SKIP, SKIP, LIST_EXPLAINER, SKIP) };

/* The failures that wait for their verdicts, oldest first. */
struct backlog {
	struct failure *first, *last;
};

static DEFINE_STATE(backlog, model);

static void copy_queue(struct model *model, struct queue *copy, const struct queue *queue)
{
	const struct request *request;

	for_each_request(request, queue)
		queue_push_copy(&model->arena, copy, request);
	copy->is_unsure = queue->is_unsure;
}

static void release(struct failure *failure)
{
	queue_release(&failure->sends);
	queue_release(&failure->receives);
}

/* With no status to go by, any send may be at fault, if it was posted while the QP was open. */
static void take_copies(struct model *model, struct failure *failure)
{
	struct qp *qp = failure->qp;
	struct request *request;

	release(failure);
	if (has_status(failure))
		copy_queue(model, &failure->sends, &qp->recent);
	copy_queue(model, &failure->sends, &qp->sends);
	copy_queue(model, &failure->receives, &qp->own_inbox.queue);
	failure->is_exact = true;
	for_each_request(request, &failure->sends) {
		request->is_marked =
			!request->is_stale && (!qp->closed_ts || request->ts < qp->closed_ts);
		failure->is_exact &= !(qp->sends.is_unsure && request->is_repeated);
	}
	failure->successes = qp->successes;
	failure->success_ts = qp->success_ts;
	if (qp->peer) {
		failure->peer_receives = qp->peer->inbox->queue.posted;
		failure->peer_post_ts = qp->peer->inbox->last_post_ts;
		failure->is_peer_starving = qp->peer->inbox->is_starving;
	}
	failure->crowded_cq = find_crowded_cq(model, failure);
}

static struct failure *open_failure(struct model *model, struct qp *qp)
{
	struct backlog *backlog = backlog_of(model, model);
	struct failure *failure = arena_lend(&model->arena, 1, sizeof(*failure));

	failure->qp = qp;
	failure->status = SILENT;
	failure->async_kind = failure->vendor_err = UNKNOWN;
	failure->due_ts = ibtap_add_saturating(model->now, GRACE_NS + model->clock_error);
	*(backlog->first ? &backlog->last->next : &backlog->first) = failure;
	backlog->last = charges_of(model, qp)->failure = failure;
	model->alarm_ts = backlog->first->due_ts;
	return failure;
}

/* The failed request is no later than the first signaled one; equal wr_ids leave a choice. */
static void narrow_suspects(struct failure *failure, uint64_t wr_id, bool may_be_send)
{
	struct request *request;
	bool is_past = !may_be_send;

	for_each_request(request, &failure->sends) {
		request->is_marked = !is_past && request->wr_id == wr_id;
		is_past |= request->is_marked && request->is_signaled && failure->is_exact;
	}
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

static void mark_cqs(struct model *model, const struct qp *qp)
{
	if (qp->send_cq)
		cq_history_of(model, qp->send_cq)->has_failed_qp = true;
	if (qp->recv_cq)
		cq_history_of(model, qp->recv_cq)->has_failed_qp = true;
}

static void note_flush(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;
	struct charges *charges = charges_of(model, qp);
	struct failure *failure;

	*(charges->finding ? &charges->finding->flushes : &charges->loose_flushes) += 1;
	if (qp_has_failed(model, qp) || charges->failure || qp->summary.destroyed_ts)
		return;
	failure = open_failure(model, qp);
	failure->status = qp->closed_ts ? SILENT : IBTAP_STATUS_WR_FLUSH_ERR;
	failure->ts = qp->closed_ts ?: model->now;
	take_copies(model, failure);
	mark_cqs(model, qp);
}

static void note_error(struct model *model, const struct news *news)
{
	const struct ibtap_completion_record *record = &news->record->completion;
	struct qp *qp = news->qp;
	const struct charges *charges = charges_of(model, qp);
	struct failure *failure = charges->failure;

	if (charges->finding || (failure && has_status(failure)))
		return;
	if (!failure)
		failure = open_failure(model, qp);
	failure->status = record->status;
	failure->vendor_err = record->vendor_err ?: UNKNOWN;
	failure->ts = model->now;
	if (!qp->summary.destroyed_ts)
		take_copies(model, failure);
	narrow_suspects(failure, record->wr_id, news->may_be_send);
	if (news->receive != UNKNOWN && (qp->srq || !qp->summary.destroyed_ts))
		suspect_receive(model, failure, news->receive);
	mark_cqs(model, qp);
}

static void note_fatal_event(struct model *model, const struct news *news)
{
	const struct charges *charges = charges_of(model, news->qp);

	if (charges->finding)
		return;
	if (!charges->failure) {
		open_failure(model, news->qp)->ts = model->now;
		take_copies(model, charges->failure);
	}
	charges->failure->async_kind = news->record->async.kind;
	mark_cqs(model, news->qp);
}

static void note_silence(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;
	struct failure *failure;

	if ((!qp->sends.count && !(qp->peer && qp->own_inbox.queue.count) && !qp->owed_receives) ||
	    qp_has_failed(model, qp) || charges_of(model, qp)->failure)
		return;
	failure = open_failure(model, qp);
	failure->ts = qp->closed_ts ?: news->ts;
	take_copies(model, failure);
}

static void settle(struct model *model, struct failure *failure, struct finding *finding)
{
	struct charges *charges = charges_of(model, failure->qp);

	if (!failure->is_bystander) {
		failure->is_judged = true;
		charges->failure = NULL;
	}
	release(failure);
	if (!finding)
		return;
	failure->qp->summary.finding = charges->finding = finding;
	finding->flushes += charges->loose_flushes;
	charges->loose_flushes = 0;
	mark_cqs(model, failure->qp);
}

static struct finding *explain(struct model *model, struct failure *own, struct failure *other)
{
	struct failure *ends[] = { own, other };
	bool other_first = other && has_status(other) && !has_status(own);

	for (size_t i = 0; i < ARRAY_SIZE(explainers); i++)
		for (int turn = 0; turn < (other ? 2 : 1); turn++) {
			struct failure *end = ends[turn ^ other_first],
				       *far = ends[!turn ^ other_first];
			struct finding *finding = explainers[i](model, end, far);

			if (!finding)
				continue;
			if (far && far->qp != end->qp && has_broken(far))
				add_evidence(model, finding, "the other end, %s, got %s",
					     QP_TEXT(model, far->qp), OUTCOME(far));
			return finding;
		}
	return NULL;
}

static void judge(struct model *model, struct failure *own)
{
	struct qp *qp = own->qp, *peer = qp->peer && qp->peer->peer == qp ? qp->peer : NULL;
	struct failure bystander = { .qp = peer, .ts = own->ts, .is_bystander = true };
	const struct charges *near = charges_of(model, qp);
	const struct charges *far = peer ? charges_of(model, peer) : &(struct charges){ 0 };
	struct failure *other = far->failure;
	struct finding *finding = near->finding ?: far->finding;
	const struct qp *addressee = peer ?: addressee_of(model, qp);

	if (peer && !other) {
		other = &bystander;
		other->status = SILENT;
		other->async_kind = UNKNOWN;
		take_copies(model, other);
	}
	/* A peer whose move towards RTS was refused cannot answer. */
	if (!finding && addressee)
		finding = charges_of(model, addressee)->bad_change;
	/* A refused post has already told why its queue stands still. */
	if (!finding && (has_broken(own) || has_broken(other) || !(near->refusal || far->refusal)))
		finding = explain(model, own, other);
	if (other && other != own && (finding || other->is_bystander))
		settle(model, other, finding);
	settle(model, own, finding);
}

/* The QP may start another connection, so this one cannot wait for its verdict. */
static void judge_at_reset(struct model *model, const struct news *news)
{
	struct charges *charges = charges_of(model, news->qp);
	const struct qp *peer = news->qp->peer;

	if (peer && charges_of(model, peer)->failure)
		judge(model, charges_of(model, peer)->failure);
	if (charges->failure)
		judge(model, charges->failure);
	*charges = (struct charges){ .bad_change = charges->bad_change };
}

static void drop_first(struct backlog *backlog)
{
	struct failure *failure = backlog->first;

	backlog->first = failure->next;
	release(failure);
	free(failure);
}

static void judge_until(struct model *model, uint64_t ts)
{
	struct backlog *backlog = backlog_of(model, model);

	for (; backlog->first && backlog->first->due_ts <= ts; drop_first(backlog))
		if (!backlog->first->is_judged)
			judge(model, backlog->first);
	model->alarm_ts = backlog->first ? backlog->first->due_ts : UINT64_MAX;
}

static void judge_due(struct model *model, const struct news *news)
{
	(void)news;
	judge_until(model, model->now);
}

static void judge_all(struct model *model, const struct news *news)
{
	(void)news;
	judge_until(model, UINT64_MAX);
}

static void discard_all(struct model *model, const struct news *news)
{
	(void)news;
	for (struct backlog *backlog = backlog_of(model, model); backlog->first;)
		drop_first(backlog);
}

void causes_listen(struct model *model)
{
#define LIST_HEARER(kind, function) { kind, function },
	/* clang-format off */
	static const struct listener listeners[] = {
		{ NEWS_FLUSH, note_flush },
		{ NEWS_ERROR, note_error },
		{ NEWS_FATAL_EVENT, note_fatal_event },
		{ NEWS_QP_RETIRES, note_silence },
		{ NEWS_QP_RESET, judge_at_reset },
		{ NEWS_ALARM, judge_due },
		{ NEWS_TRACE_ENDS, judge_all },
		CAUSES(SKIP, SKIP, SKIP, LIST_HEARER)
		{ NEWS_TRACE_ENDS, findings_finish },
		{ NEWS_MODEL_ENDS, discard_all },
	};
	/* clang-format on */

	/* Made now, since discard_all may run when memory has run out. */
	backlog_of(model, model);
	model_listen(model, listeners, ARRAY_SIZE(listeners));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One verdict per broken connection. A QP's first error takes a copy of its queues. After a
 * grace period both ends are judged together, and later errors and flushes only add to counts.
 */
#include <stdlib.h>
#include "analysis/causes/failure.h"
#include "trace/words.h"

#define HANG_NS NS_PER_SECOND
/* Who closes a QP expects to cut requests off, so those get more patience. */
#define HANG_BEFORE_CLOSE_NS (5 * NS_PER_SECOND)

/* What the arguments prove comes first, and what is only likely last. */
static explainer *const explainers[] = {
	explain_bad_request, explain_mtu,	 explain_short_receive, explain_local_key,
	explain_peer_rights, explain_remote_key, explain_wrong_path,	explain_closed_peer,
	explain_no_receive,  explain_overrun,	 explain_unknown_key,	explain_dying_peer,
	explain_no_answer,   admit_error,	 admit_silence,
};

bool has_status(const struct failure *failure)
{
	return failure->status != SILENT && failure->status != IBTAP_STATUS_WR_FLUSH_ERR;
}

/* A call is stamped when it returns, and the peer's disconnect when it is read: both can be late.
 */
static bool was_closed_on_purpose(const struct failure *failure)
{
	const struct qp *qp = failure->qp;

	return qp->device->removed_ts > qp->summary.created_ts ||
	       is_management_qp(qp->summary.qp_num) ||
	       (qp->is_flush_expected && qp->closed_ts <= failure->due_ts);
}

bool has_broken(const struct failure *failure)
{
	return failure && (has_status(failure) || failure->async_kind != UNKNOWN ||
			   (failure->status != SILENT && !was_closed_on_purpose(failure)));
}

const struct request *first_suspect(const struct queue *queue)
{
	const struct request *request;

	for_each_suspect(request, queue)
		return request;
	return NULL;
}

bool is_hung(const struct failure *failure, const struct request *request)
{
	const struct qp *qp = failure->qp;
	bool was_closed = qp->is_flush_expected && qp->closed_ts <= failure->ts;

	return request && !failure->is_bystander && !has_broken(failure) && failure->is_exact &&
	       qp->summary.qp_type == IBTAP_QPT_RC &&
	       elapsed(request->ts, failure->ts) >= (was_closed ? HANG_BEFORE_CLOSE_NS : HANG_NS);
}

uint64_t clock_slack(const struct model *model, const struct qp *a, const struct qp *b)
{
	return a->device->host == b->device->host ? 0 : model->clock_error;
}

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
		request->is_suspect =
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
	failure->crowded_cq = find_crowded_cq(failure);
}

static struct failure *open_failure(struct model *model, struct qp *qp)
{
	struct failure *failure = arena_lend(&model->arena, 1, sizeof(*failure));

	failure->qp = qp;
	failure->status = SILENT;
	failure->async_kind = failure->vendor_err = UNKNOWN;
	failure->due_ts = ibtap_add_saturating(model->now, GRACE_NS + model->clock_error);
	*(model->first_failure ? &model->last_failure->next : &model->first_failure) = failure;
	model->last_failure = qp->failure = failure;
	model->next_verdict_ts = model->first_failure->due_ts;
	return failure;
}

/* The failed request is no later than the first signaled one; equal wr_ids leave a choice. */
static void narrow_suspects(struct failure *failure, uint64_t wr_id, bool may_be_send)
{
	struct request *request;
	bool is_past = !may_be_send;

	for_each_request(request, &failure->sends) {
		request->is_suspect = !is_past && request->wr_id == wr_id;
		is_past |= request->is_suspect && request->is_signaled && failure->is_exact;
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
	queue_at(&failure->receives, index)->is_suspect = true;
}

static void mark_failed(struct qp *qp)
{
	qp->has_failed = true;
	if (qp->send_cq)
		qp->send_cq->has_failed_qp = true;
	if (qp->recv_cq)
		qp->recv_cq->has_failed_qp = true;
}

static void note_flush(struct model *model, struct qp *qp)
{
	struct failure *failure;

	if (!qp->summary.traffic.flushes++)
		tell(model, qp, "first flush");
	*(qp->finding ? &qp->finding->flushes : &qp->loose_flushes) += 1;
	if (qp->has_failed || qp->failure || qp->summary.destroyed_ts)
		return;
	failure = open_failure(model, qp);
	failure->status = qp->closed_ts ? SILENT : IBTAP_STATUS_WR_FLUSH_ERR;
	failure->ts = qp->closed_ts ?: model->now;
	take_copies(model, failure);
	if (!qp->closed_ts)
		qp->summary.state = IBTAP_QPS_ERR;
	mark_failed(qp);
}

void note_error(struct model *model, struct qp *qp, const struct ibtap_completion_record *record,
		bool may_be_send, uint32_t receive_index)
{
	struct failure *failure = qp->failure;

	if (record->status == IBTAP_STATUS_WR_FLUSH_ERR)
		return note_flush(model, qp);
	qp->summary.traffic.errors++;
	tell(model, qp, "wr_id 0x%" PRIx64 " completed with %s", record->wr_id,
	     NAMED(STATUS, record->status));
	if (qp->finding || (failure && has_status(failure)))
		return;
	if (!failure)
		failure = open_failure(model, qp);
	failure->status = record->status;
	failure->vendor_err = record->vendor_err ?: UNKNOWN;
	failure->ts = model->now;
	if (!qp->summary.destroyed_ts)
		take_copies(model, failure);
	narrow_suspects(failure, record->wr_id, may_be_send);
	if (receive_index != UNKNOWN && (qp->srq || !qp->summary.destroyed_ts))
		suspect_receive(model, failure, receive_index);
	if (qp->summary.qp_type == IBTAP_QPT_RC)
		qp->summary.state = IBTAP_QPS_ERR;
	mark_failed(qp);
}

void note_async_error(struct model *model, struct qp *qp, uint32_t kind)
{
	if (qp->finding)
		return;
	if (!qp->failure) {
		open_failure(model, qp)->ts = model->now;
		take_copies(model, qp->failure);
	}
	qp->failure->async_kind = kind;
	qp->summary.state = IBTAP_QPS_ERR;
	mark_failed(qp);
}

void note_silence(struct model *model, struct qp *qp, uint64_t ts)
{
	if (qp->failure ||
	    (!qp->sends.count && !(qp->peer && qp->own_inbox.queue.count) && !qp->owed_receives))
		return;
	open_failure(model, qp)->ts = qp->closed_ts ?: ts;
	take_copies(model, qp->failure);
}

static char *format_outcome(char *text, const struct failure *failure)
{
	if (failure->status == SILENT && failure->async_kind != UNKNOWN)
		return format_phrase(text, "the asynchronous event %s",
				     NAMED(ASYNC, failure->async_kind));
	if (failure->status == SILENT)
		return format_phrase(text, "no completion was polled");
	return format_phrase(
		text, "%s (status %u%s)", NAMED(STATUS, failure->status), failure->status,
		failure->vendor_err == UNKNOWN ? ""
					       : PHRASE(", vendor_err 0x%x", failure->vendor_err));
}

struct finding *blame(struct model *model, const struct failure *failure,
		      const struct request *request, const char *cause, bool is_observed,
		      uint64_t root)
{
	const struct qp *qp = failure->qp;
	const char *outcome = format_outcome(SCRATCH_TEXT, failure);
	bool has_outcome = failure->status != SILENT || failure->async_kind != UNKNOWN;
	struct finding *finding =
		raise_on_qp(model, qp, cause, is_observed && (failure->is_exact || !request),
			    has_outcome || !request ? failure->ts : request->ts,
			    root ?: hash_pair(SCOPE(qp), qp->connected_ts));

	if (!request) {
		set_result(model, finding, "%s", outcome);
		return finding;
	}
	set_request(model, finding, request);
	set_result(model, finding,
		   has_outcome ? "%s, %s after the post" : "%s in the %s after the post", outcome,
		   DURATION(elapsed(request->ts, failure->ts)));
	if (!failure->is_exact)
		add_evidence(
			model, finding,
			"its wr_id is not unique and the trace lacks part of the queue's history, so a neighbour may have failed instead");
	return finding;
}

static void settle(struct failure *failure, struct finding *finding)
{
	struct qp *qp = failure->qp;

	if (!failure->is_bystander) {
		failure->is_judged = true;
		qp->failure = NULL;
	}
	release(failure);
	if (!finding)
		return;
	qp->summary.finding = qp->finding = finding;
	finding->flushes += qp->loose_flushes;
	qp->loose_flushes = 0;
	mark_failed(qp);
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
					     QP_TEXT(model, far->qp),
					     format_outcome(SCRATCH_TEXT, far));
			return finding;
		}
	return NULL;
}

static void judge(struct model *model, struct failure *own)
{
	struct qp *qp = own->qp, *peer = qp->peer && qp->peer->peer == qp ? qp->peer : NULL;
	struct failure bystander = { .qp = peer, .ts = own->ts, .is_bystander = true };
	struct failure *other = peer ? peer->failure : NULL;
	struct finding *finding = qp->finding ?: peer ? peer->finding : NULL;
	const struct qp *addressee = peer ?: addressee_of(model, qp);

	if (peer && !other) {
		other = &bystander;
		other->status = SILENT;
		other->async_kind = UNKNOWN;
		take_copies(model, other);
	}
	/* An end that was refused its way up cannot answer. */
	if (!finding && addressee)
		finding = addressee->bad_change;
	/* A refused post has already told why its queue stands still. */
	if (!finding &&
	    (has_broken(own) || has_broken(other) || !(qp->refusal || (peer && peer->refusal))))
		finding = explain(model, own, other);
	if (other && other != own && (finding || other->is_bystander))
		settle(other, finding);
	settle(own, finding);
}

void judge_failure_now(struct model *model, struct qp *qp)
{
	if (qp->peer && qp->peer->failure)
		judge(model, qp->peer->failure);
	if (qp->failure)
		judge(model, qp->failure);
}

static void drop_first_failure(struct model *model)
{
	struct failure *failure = model->first_failure;

	model->first_failure = failure->next;
	release(failure);
	free(failure);
}

void judge_failures(struct model *model, uint64_t now)
{
	while (model->first_failure && model->first_failure->due_ts <= now) {
		if (!model->first_failure->is_judged)
			judge(model, model->first_failure);
		drop_first_failure(model);
	}
	model->next_verdict_ts = model->first_failure ? model->first_failure->due_ts : UINT64_MAX;
}

void discard_failures(struct model *model)
{
	while (model->first_failure)
		drop_first_failure(model);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One verdict per broken connection. A QP's first error takes a copy of its queues. After a
 * grace period both ends are judged together, and later errors and flushes only add to counts. A QP
 * that survives its errors gets a verdict for each destination and status.
 */
#include "analysis/causes/episodes.h"
#include "analysis/causes/failure.h"
#include "analysis/causes/outage.h"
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

/* The errors of one status and destination, on a QP that survives them. */
struct incident {
	struct finding *finding;
	uint64_t errors, last_ts; /* not yet counted in a finding */
};

enum {
	COUNTERPARTS_TRIED = 1024
};

static void append(struct backlog *backlog, struct failure *failure)
{
	failure->next = NULL;
	*(backlog->first ? &backlog->last->next : &backlog->first) = failure;
	backlog->last = failure;
}

static struct failure *open_failure(struct model *model, struct qp *qp)
{
	struct backlog *backlog = backlog_of(model, model);
	struct failure *failure = arena_lend(&model->arena, 1, sizeof(*failure));

	failure->qp = qp;
	failure->status = SILENT;
	failure->async_kind = failure->vendor_err = UNKNOWN;
	failure->due_ts = ibtap_add_saturating(model->now, GRACE_NS + model->clock_error);
	append(backlog, failure);
	model->alarm_ts = backlog->first->due_ts;
	return failure;
}

static struct failure *charge(struct model *model, struct qp *qp)
{
	return charges_of(model, qp)->failure = open_failure(model, qp);
}

static void mark_cqs(struct model *model, const struct qp *qp)
{
	if (qp->send_cq)
		cq_history_of(model, qp->send_cq)->has_failed_qp = true;
	if (qp->recv_cq)
		cq_history_of(model, qp->recv_cq)->has_failed_qp = true;
}

/* In one CQ, whatever succeeded comes before the first flush, also before a receive's. */
static bool shows_lost_send(const struct news *flush)
{
	const struct qp *qp = flush->qp;
	const struct request *request;

	if (flush->receive == UNKNOWN)
		return flush->may_be_send && qp->sends.count;
	if (!qp->has_failed && qp->send_cq && qp->send_cq == qp->recv_cq)
		for_each_request(request, &qp->sends)
			if (request->is_signaled)
				return true;
	return false;
}

static void note_flush(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;
	struct charges *charges = charges_of(model, qp);
	struct failure *failure;

	*(charges->finding ? &charges->finding->flushes : &charges->loose_flushes) += 1;
	if (charges->failure) {
		narrow_by_flush(charges->failure, news);
		charges->failure->has_lost_send |= shows_lost_send(news);
	}
	if (qp_has_failed(model, qp) || charges->failure || qp->summary.destroyed_ts)
		return;
	failure = charge(model, qp);
	failure->status = qp->closed_ts ? SILENT : IBTAP_STATUS_WR_FLUSH_ERR;
	failure->ts = qp->closed_ts ?: model->now;
	failure->has_lost_send = shows_lost_send(news);
	copy_queues(model, failure);
	mark_cqs(model, qp);
}

void note_lost_connection(struct model *model, struct qp *qp, int error)
{
	struct failure *failure = charges_of(model, qp)->failure;

	if (failure)
		return;
	failure = charge(model, qp);
	failure->status = IBTAP_STATUS_WR_FLUSH_ERR;
	failure->refused_with = error;
	failure->ts = model->now;
	failure->has_lost_send = true;
	copy_queues(model, failure);
	mark_cqs(model, qp);
}

/* NULL if the QP's first error is already known. */
static struct failure *take_first_error(struct model *model, struct qp *qp)
{
	const struct charges *charges = charges_of(model, qp);

	if (charges->finding || (charges->failure && has_status(charges->failure)))
		return NULL;
	return charges->failure ?: charge(model, qp);
}

static const struct destination *destination_of_error(const struct news *news)
{
	const struct request *request;

	if (news->may_be_send)
		for_each_request(request, &news->qp->sends)
			if (request->wr_id == news->record->completion.wr_id)
				return request->destination;
	return NULL;
}

static void count_errors(struct incident *incident)
{
	if (!incident->finding)
		return;
	add_repeats(incident->finding, incident->errors, incident->last_ts);
	incident->errors = 0;
}

/* NULL if the error repeats an earlier one, to which it is added. */
static struct failure *take_survived_error(struct model *model, const struct news *news)
{
	struct incident *incident = model_state(
		model, news->qp,
		hash_pair(SCOPE(destination_of_error(news)), news->record->completion.status),
		sizeof(*incident));
	bool is_new = !incident->last_ts;
	struct failure *failure = is_new ? open_failure(model, news->qp) : NULL;

	incident->last_ts = model->now;
	incident->errors += !is_new;
	count_errors(incident);
	if (failure)
		failure->incident = incident;
	return failure;
}

static void set_status(struct model *model, struct failure *failure, uint32_t status,
		       uint32_t vendor_err)
{
	failure->status = status;
	failure->vendor_err = vendor_err ?: UNKNOWN;
	failure->ts = model->now;
	if (!failure->qp->summary.destroyed_ts)
		copy_queues(model, failure);
	mark_cqs(model, failure->qp);
}

static void note_error(struct model *model, const struct news *news)
{
	const struct ibtap_completion_record *record = &news->record->completion;
	struct failure *failure = news->qp->transport->survives_errors
					  ? take_survived_error(model, news)
					  : take_first_error(model, news->qp);

	if (!failure)
		return;
	set_status(model, failure, record->status, record->vendor_err);
	suspect_by_completion(model, failure, news);
}

static void note_sampled_error(struct model *model, const struct news *news)
{
	const struct ibtap_sampled_error_record *record = &news->record->sampled_error;
	struct failure *failure = take_first_error(model, news->qp);

	if (!failure)
		return;
	set_status(model, failure, record->status, record->vendor_err);
	suspect_by_sample(model, failure, news);
}

static void note_fatal_event(struct model *model, const struct news *news)
{
	const struct charges *charges = charges_of(model, news->qp);

	if (charges->finding)
		return;
	if (!charges->failure) {
		charge(model, news->qp)->ts = model->now;
		copy_queues(model, charges->failure);
	}
	charges->failure->async_kind = news->record->async.kind;
	mark_cqs(model, news->qp);
}

static void note_silence(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;
	struct failure *failure;

	if ((!qp->sends.count && !qp->unconfirmed.count &&
	     !(qp->peer && qp->own_inbox.queue.count) && !qp->owed_receives) ||
	    qp_has_failed(model, qp) || charges_of(model, qp)->failure)
		return;
	failure = charge(model, qp);
	failure->ts = qp->closed_ts ?: news->ts;
	copy_queues(model, failure);
}

/* No completion has taken their bytes out of the traffic. */
static void discount_hung(const struct model *model, struct failure *failure,
			  const struct finding *finding)
{
	const struct request *request;

	if (failure->status != SILENT || failure->is_bystander || failure->qp->has_failed ||
	    finding->qp != &failure->qp->summary || !finding->request_ts)
		return;
	for_each_suspect(request, &failure->sends)
		if (request->ts >= finding->request_ts)
			discount_send(model, failure->qp, request);
}

static void settle(struct model *model, struct failure *failure, struct finding *finding)
{
	struct charges *charges = charges_of(model, failure->qp);

	failure->is_judged = true;
	if (charges->failure == failure)
		charges->failure = NULL;
	if (finding)
		discount_hung(model, failure, finding);
	release_queues(failure);
	/* A destination that has noticed nothing goes on serving others. */
	if (!finding || (failure->is_bystander && failure->qp->transport->is_addressed))
		return;
	failure->qp->summary.finding = finding;
	if (failure->incident) {
		failure->incident->finding = finding;
		return count_errors(failure->incident);
	}
	charges->finding = finding;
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

static bool is_cause_of(const struct failure *sender, const struct failure *receiver)
{
	return sender->target == receiver->qp && first_suspect(&receiver->receives) &&
	       (sender->status == IBTAP_STATUS_REM_INV_REQ_ERR ||
		sender->status == IBTAP_STATUS_REM_OP_ERR);
}

/* With no connection to go by: the other half of a message that failed at both ends; or NULL. */
static struct failure *find_counterpart(struct model *model, const struct failure *own)
{
	struct failure *other = backlog_of(model, model)->first;

	for (int tried = 0; other && tried < COUNTERPARTS_TRIED; other = other->next, tried++)
		if (!other->is_judged && (is_cause_of(own, other) || is_cause_of(other, own)))
			return other;
	return NULL;
}

static void judge(struct model *model, struct failure *own)
{
	struct qp *qp = own->qp, *peer = mutual_peer(qp);
	struct failure bystander = { .qp = peer ?: own->target,
				     .ts = own->ts,
				     .status = SILENT,
				     .async_kind = UNKNOWN,
				     .is_bystander = true };
	const struct charges *far = peer ? charges_of(model, peer) : &(struct charges){ 0 };
	struct failure *other =
		qp->transport->is_addressed ? find_counterpart(model, own) : far->failure;
	struct finding *finding = own->incident ? NULL : charges_of(model, qp)->finding ?: far->finding;
	const struct qp *addressee = bystander.qp ?: addressee_of(model, qp);
	const struct request *suspect = first_suspect(&own->sends);

	if (suspect)
		select_srq_for(model, qp, suspect);
	if (!other && bystander.qp) {
		other = &bystander;
		if (peer)
			copy_queues(model, other);
	}
	/* A peer whose move towards RTS was refused cannot answer. */
	if (!finding && addressee && charges_of(model, addressee)->bad_change)
		finding = blame_refused_change(model, charges_of(model, addressee)->bad_change);
	if (!finding && (has_broken(own) || has_broken(other) ||
			 !(qp_was_refused(model, qp) || (peer && qp_was_refused(model, peer)))))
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
	release_queues(failure);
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

static bool is_long_over(const struct failure *failure)
{
	const struct qp *peer = peer_of(failure);

	return failure->qp->marks.is_folding && (!peer || peer->summary.destroyed_ts);
}

/* Connections may end faster than their grace periods do. Those that are long over have no more to
 * add. */
static void judge_before_fold(struct model *model, const struct news *news)
{
	struct backlog *backlog = backlog_of(model, model), waiting = { 0 };

	(void)news;
	for (struct failure *failure = backlog->first; failure; failure = failure->next)
		if (!failure->is_judged && is_long_over(failure))
			judge(model, failure);
	while (backlog->first) {
		struct failure *failure = backlog->first;

		if (failure->is_judged) {
			drop_first(backlog);
			continue;
		}
		backlog->first = failure->next;
		append(&waiting, failure);
		spare_qp(failure->qp);
		spare_qp(failure->target);
		spare_cq(failure->crowded_cq);
	}
	*backlog = waiting;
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
		{ NEWS_SAMPLED_ERROR, note_sampled_error },
		{ NEWS_FATAL_EVENT, note_fatal_event },
		{ NEWS_QP_RETIRES, note_silence },
		{ NEWS_QP_RESET, judge_at_reset },
		{ NEWS_ALARM, judge_due },
		{ NEWS_FOLD_PLANNED, judge_before_fold },
		{ NEWS_TRACE_ENDS, judge_all },
		CAUSES(SKIP, SKIP, SKIP, LIST_HEARER)
		{ NEWS_TRACE_ENDS, judge_episodes },
		{ NEWS_TRACE_ENDS, judge_outages },
		{ NEWS_TRACE_ENDS, judge_loss },
		{ NEWS_TRACE_ENDS, judge_congestion },
		{ NEWS_TRACE_ENDS, findings_finish },
		{ NEWS_MODEL_ENDS, discard_all },
	};
	/* clang-format on */

	/* Made now, since discard_all may run when memory has run out. */
	backlog_of(model, model);
	model_listen(model, listeners, ARRAY_SIZE(listeners));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One verdict per broken connection. Both ends are judged together, a while after the first error,
 * and later errors and flushes only add to counts.
 */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/destinations.h"
#include "analysis/model/traffic.h"

#define LIST_EXPLAINER(function) function,
static explainer *const explainers[] = { CAUSES(SKIP, LIST_EXPLAINER, SKIP, SKIP, SKIP)
						 CAUSES(SKIP, SKIP, LIST_EXPLAINER, SKIP, SKIP) };

/* The failures that wait for their verdicts, oldest first. */
struct backlog {
	struct failure *first, *last;
};

static DEFINE_STATE(backlog, model);

enum {
	COUNTERPARTS_TRIED = 1024
};

/* No completion has taken their bytes out of the traffic. */
static void discount_hung(const struct model *model, struct failure *failure,
			  const struct finding *finding)
{
	if (failure->status != SILENT || failure->is_bystander || failure->qp->has_failed ||
	    finding->qp != &failure->qp->summary || !finding->request_ts)
		return;
	for_each_suspect(request, &failure->sends)
		if (request->ts >= finding->request_ts)
			discount_send(model, failure->qp, request);
}

void count_repeats(struct repeats *repeats)
{
	if (!repeats->finding)
		return;
	add_repeats(repeats->finding, repeats->errors, repeats->last_ts);
	repeats->errors = 0;
}

static void settle(struct model *model, struct failure *failure, struct finding *finding)
{
	struct qp_faults *faults = qp_faults_of(model, failure->qp);

	failure->is_judged = true;
	if (faults->failure == failure)
		faults->failure = NULL;
	if (finding)
		discount_hung(model, failure, finding);
	release_queues(failure);
	/* A destination that has noticed nothing goes on serving others. */
	if (!finding || (failure->is_bystander && failure->qp->transport->is_addressed))
		return;
	failure->qp->summary.finding = finding;
	add_broken_qp(model, finding, failure->qp);
	if (!failure->repeats) {
		faults->verdict = finding;
		return;
	}
	failure->repeats->finding = finding;
	count_repeats(failure->repeats);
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
				add_evidence(finding, "the other end, %s, got %s", QP_TEXT(far->qp),
					     OUTCOME(far));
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
	const struct qp_faults *far = peer ? qp_faults_of(model, peer) : &(struct qp_faults){ 0 };
	struct failure *other =
		qp->transport->is_addressed ? find_counterpart(model, own) : far->failure;
	struct finding *finding = own->repeats ? NULL : qp_faults_of(model, qp)->verdict ?: far->verdict;
	const struct request *suspect = first_suspect(&own->sends);

	if (suspect)
		select_srq_for(model, qp, suspect);
	if (!other && bystander.qp) {
		other = &bystander;
		if (peer)
			copy_queues(model, other);
	}
	if (!finding && (has_broken(own) || has_broken(other) ||
			 !(qp_was_refused(model, qp) || (peer && qp_was_refused(model, peer)))))
		finding = explain(model, own, other);
	if (other && other != own && (finding || other->is_bystander))
		settle(model, other, finding);
	settle(model, own, finding);
}

/* The QP may start another connection, so this one cannot wait for its verdict. */
void judge_at_reset(struct model *model, const struct event *event)
{
	struct qp_faults *faults = qp_faults_of(model, event->qp);
	const struct qp *peer = event->qp->peer;

	if (peer && qp_faults_of(model, peer)->failure)
		judge(model, qp_faults_of(model, peer)->failure);
	if (faults->failure)
		judge(model, faults->failure);
	*faults = (struct qp_faults){ .bad_change = faults->bad_change };
}

static void drop_first(struct backlog *backlog)
{
	struct failure *failure = backlog->first;

	backlog->first = failure->next;
	release_queues(failure);
	release_qp(failure->qp);
	release_qp(failure->target);
	free(failure);
}

/* Connections may end faster than their verdicts come. One that is long over adds no more. */
static bool is_long_over(const struct model *model, const struct failure *failure)
{
	const struct qp *peer = peer_of(failure);

	return has_ended_long_ago(model, failure->qp) && (!peer || peer->summary.destroyed_ts);
}

/* A recorder that is held up has not yet said whether the peer's process is still there. */
static bool awaits_look(const struct failure *failure, uint64_t ts)
{
	const struct activity *far = peer_of(failure) ? &peer_of(failure)->owner->activity : NULL;

	return !failure->is_judged && got_no_answer(failure) && far && far->input && !far->end_ts &&
	       ts - failure->due_ts < LATE_LOOK_NS &&
	       MAX(far->looked_ts, MAX(far->moved_ts, far->polled_ts)) < failure->ts;
}

static bool is_due(const struct model *model, const struct failure *failure, uint64_t ts)
{
	return (failure->due_ts <= ts && !awaits_look(failure, ts)) || is_long_over(model, failure);
}

void judge_failures(struct model *model, uint64_t due_ts)
{
	struct backlog *backlog = backlog_of(model, model);

	for (; backlog->first && is_due(model, backlog->first, due_ts); drop_first(backlog))
		if (!backlog->first->is_judged)
			judge(model, backlog->first);
	model->alarm_ts = backlog->first ? backlog->first->due_ts : UINT64_MAX;
}

struct failure *open_failure(struct model *model, struct qp *qp)
{
	struct backlog *backlog = backlog_of(model, model);
	struct failure *failure = arena_lend(&model->arena, 1, sizeof(*failure));

	failure->qp = keep_qp(qp);
	failure->status = SILENT;
	failure->async_kind = failure->vendor_err = UNKNOWN;
	failure->due_ts = ibtap_add_saturating(model->now, VERDICT_DELAY_NS + model->clock_error);
	*(backlog->first ? &backlog->last->next : &backlog->first) = failure;
	backlog->last = failure;
	model->alarm_ts = is_long_over(model, backlog->first) ? 0 : backlog->first->due_ts;
	return failure;
}

void judge_due_failures(struct model *model, const struct event *event)
{
	(void)event;
	judge_failures(model, model->now);
}

/* This may run when memory has run out. No failure is left if the alarm was never set. */
void discard_failures(struct model *model, const struct event *event)
{
	(void)event;
	while (model->alarm_ts != UINT64_MAX && backlog_of(model, model)->first)
		drop_first(backlog_of(model, model));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A QP's first error, flush or silent end takes a copy of its queues for the verdict. A QP that
 * survives its errors gets one for each destination and status.
 */
#include "analysis/causes/connection/failure.h"

static struct failure *begin_failure(struct model *model, struct qp *qp)
{
	return qp_faults_of(model, qp)->failure = open_failure(model, qp);
}

/* In one CQ, whatever succeeded comes before the first flush, also before a receive's. */
static bool shows_lost_send(const struct event *flush)
{
	const struct qp *qp = flush->qp;

	if (flush->receive == UNKNOWN)
		return flush->may_be_send && qp->sends.count;
	return !qp->has_failed && qp->send_cq && qp->send_cq == qp->recv_cq &&
	       first_signaled(&qp->sends);
}

void note_flush(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;
	struct qp_faults *faults = qp_faults_of(model, qp);
	struct failure *failure;

	*(faults->verdict ? &faults->verdict->flushes : &faults->loose_flushes) += 1;
	if (faults->failure) {
		narrow_by_flush(faults->failure, event);
		faults->failure->has_lost_send |= shows_lost_send(event);
	}
	if (qp_has_failed(model, qp) || faults->failure || qp->summary.destroyed_ts)
		return;
	failure = begin_failure(model, qp);
	failure->status = qp->end.ts ? SILENT : IBTAP_STATUS_WR_FLUSH_ERR;
	failure->ts = qp->end.ts ?: model->now;
	failure->has_lost_send = shows_lost_send(event);
	copy_queues(model, failure);
	mark_cqs(qp);
}

void note_lost_connection(struct model *model, struct qp *qp, int error)
{
	struct failure *failure = qp_faults_of(model, qp)->failure;

	if (failure)
		return;
	failure = begin_failure(model, qp);
	failure->status = IBTAP_STATUS_WR_FLUSH_ERR;
	failure->refused_with = error;
	failure->ts = model->now;
	failure->has_lost_send = true;
	copy_queues(model, failure);
}

/* NULL if the QP's first error is already known. */
static struct failure *take_first_error(struct model *model, struct qp *qp)
{
	const struct qp_faults *faults = qp_faults_of(model, qp);

	if (faults->verdict || (faults->failure && has_status(faults->failure)))
		return NULL;
	return faults->failure ?: begin_failure(model, qp);
}

static const struct destination *destination_of_error(const struct event *event)
{
	if (event->may_be_send)
		for_each_request(request, &event->qp->sends)
			if (request->wr_id == event->record->completion.wr_id)
				return request->destination;
	return NULL;
}

/* NULL if the error repeats an earlier one, to which it is added. */
static struct failure *take_survived_error(struct model *model, const struct event *event)
{
	struct repeats *repeats = model_state(
		model, event->qp,
		hash_pair(SCOPE(destination_of_error(event)), event->record->completion.status),
		sizeof(*repeats));
	bool is_new = !repeats->last_ts;
	struct failure *failure = is_new ? open_failure(model, event->qp) : NULL;

	repeats->last_ts = model->now;
	repeats->errors += !is_new;
	count_repeats(repeats);
	if (failure)
		failure->repeats = repeats;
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
}

void note_error(struct model *model, const struct event *event)
{
	const struct ibtap_completion_record *record = &event->record->completion;
	struct failure *failure = event->qp->transport->survives_errors
					  ? take_survived_error(model, event)
					  : take_first_error(model, event->qp);

	if (!failure)
		return;
	set_status(model, failure, record->status, record->vendor_err);
	suspect_by_completion(model, failure, event);
}

void note_sampled_error(struct model *model, const struct event *event)
{
	const struct ibtap_sampled_error_record *record = &event->record->sampled_error;
	struct failure *failure = take_first_error(model, event->qp);

	if (!failure)
		return;
	set_status(model, failure, record->status, record->vendor_err);
	suspect_by_sample(model, failure, event);
}

void note_fatal_event(struct model *model, const struct event *event)
{
	const struct qp_faults *faults = qp_faults_of(model, event->qp);

	if (faults->verdict)
		return;
	if (!faults->failure) {
		begin_failure(model, event->qp)->ts = model->now;
		copy_queues(model, faults->failure);
	}
	faults->failure->async_kind = event->record->async.kind;
}

void note_silence(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;
	struct failure *failure;

	if ((!qp->sends.count && !qp->unconfirmed.count &&
	     !(qp->peer && qp->own_inbox.queue.count) && !qp->due_receives) ||
	    qp_has_failed(model, qp) || qp_faults_of(model, qp)->failure)
		return;
	failure = begin_failure(model, qp);
	failure->ts = qp->end.ts ?: event->ts;
	copy_queues(model, failure);
}

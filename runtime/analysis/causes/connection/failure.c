/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What explainers ask of a failure, and the finding that they make of it. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/connections.h"

DEFINE_ATTACHMENT(qp_faults, qp);

bool qp_has_failed(struct model *model, const struct qp *qp)
{
	return qp->has_failed || qp_faults_of(model, qp)->verdict;
}

bool qp_was_refused(struct model *model, const struct qp *qp)
{
	const struct qp_faults *faults = qp_faults_of(model, qp);

	return faults->has_refused_send || faults->bad_change;
}

void mark_cqs(const struct qp *qp)
{
	if (qp->send_cq)
		qp->send_cq->has_failed_qp = true;
	if (qp->recv_cq)
		qp->recv_cq->has_failed_qp = true;
}

void add_broken_qp(struct model *model, struct finding *finding, struct qp *qp)
{
	struct qp_faults *faults = qp_faults_of(model, qp);

	add_qp(finding, qp);
	mark_cqs(qp);
	qp->summary.finding = qp->summary.finding ?: finding;
	finding->flushes += faults->loose_flushes;
	faults->loose_flushes = 0;
}

bool has_status(const struct failure *failure)
{
	return failure->status != SILENT && failure->status != IBTAP_STATUS_WR_FLUSH_ERR;
}

bool failed_at_resend(const struct failure *failure)
{
	const struct qp *qp = failure->qp;

	if (qp->device->driver != DRIVER_RXE || failure->status != IBTAP_STATUS_WR_FLUSH_ERR ||
	    !has_broken(failure) || !ack_timeout(qp) || !failure->sends.count ||
	    elapsed(queue_at(&failure->sends, 0)->ts, failure->ts) < ack_timeout(qp))
		return false;
	for_each_request(request, &failure->sends)
		if (request->opcode == IBTAP_WR_REG_MR)
			return true;
	return false;
}

bool got_no_answer(const struct failure *failure)
{
	const struct transport *transport = failure->qp->transport;

	return failure->status == transport->no_answer ||
	       failure->status == transport->no_such_qp || failed_at_resend(failure);
}

bool has_lost_peer(const struct failure *failure)
{
	return failure->status == IBTAP_STATUS_WR_FLUSH_ERR && was_abandoned(failure->qp);
}

bool was_cut_short(const struct failure *failure)
{
	const struct qp *qp = failure->qp;

	return failure->status == IBTAP_STATUS_LOC_QP_OP_ERR &&
	       qp->transport->succeeds_unconfirmed &&
	       !(was_abandoned(qp) && qp->peer_end.ts <= failure->ts);
}

/* A call is stamped at its return, and the peer's disconnect when it is read: both can be late. */
static bool was_closed_on_purpose(const struct failure *failure)
{
	const struct qp *qp = failure->qp;

	return qp->device->removed_ts > qp->summary.created_ts ||
	       is_management_qp(qp->summary.qp_num) ||
	       (expects_flushes(qp) && qp->end.ts <= failure->due_ts) ||
	       (qp->transport->ends_with_peer && (has_disconnected(&qp->peer_end) ||
						  (was_abandoned(qp) && !failure->has_lost_send)));
}

bool has_broken(const struct failure *failure)
{
	return failure && (has_status(failure) || failure->async_kind != UNKNOWN ||
			   (failure->status != SILENT && !was_closed_on_purpose(failure)));
}

const struct request *first_suspect(const struct queue *queue)
{
	for_each_suspect(request, queue)
		return request;
	return NULL;
}

bool is_hung(const struct failure *failure, const struct request *request)
{
	const struct qp *qp = failure->qp;
	bool was_closed = expects_flushes(qp) && qp->end.ts <= failure->ts;

	return request && !failure->is_bystander && !failure->is_after_success &&
	       !has_broken(failure) && failure->is_exact && is_reliably_connected(qp) &&
	       elapsed(request->ts, failure->ts) >= (was_closed ? HANG_BEFORE_CLOSE_NS : HANG_NS);
}

static char *format_vendor_error(char *text, const struct failure *failure)
{
	const char *meaning =
		vendor_error_meaning(failure->qp->device->driver, failure->vendor_err);

	if (failure->vendor_err == UNKNOWN)
		return text;
	return format_phrase(text, ", vendor_err 0x%x%s%s", failure->vendor_err,
			     meaning ? ": " : "", meaning ?: "");
}

char *format_outcome(char *text, const struct failure *failure)
{
	if (failure->refused_with && !has_status(failure))
		return format_phrase(text, "a post refused with %s",
				     ERRNO_TEXT(failure->refused_with));
	if (failure->status == SILENT && failure->async_kind != UNKNOWN)
		return format_phrase(text, "the asynchronous event %s",
				     NAMED(ASYNC, failure->async_kind));
	if (failure->status == SILENT)
		return format_phrase(text, "no completion was polled");
	return format_phrase(text, "%s (status %u%s)", NAMED(STATUS, failure->status),
			     failure->status, format_vendor_error(SCRATCH_TEXT, failure));
}

struct finding *blame(struct model *model, const struct failure *failure,
		      const struct request *request, enum cause cause, bool is_observed,
		      uint64_t identity)
{
	const struct qp *qp = failure->qp;
	const char *outcome = OUTCOME(failure);
	bool has_outcome = failure->status != SILENT || failure->async_kind != UNKNOWN;
	struct finding *finding =
		raise_on_qp(model, qp, cause, is_observed && (failure->is_exact || !request),
			    has_outcome || !request ? failure->ts : request->ts,
			    identity ?: SCOPE(failure->repeats) ?: hash_pair(SCOPE(qp), qp->connected_ts));

	finding->to_ts = failure->ts;
	if (request)
		set_request(finding, "%s", REQUEST_TEXT(request));
	if (request && !request->is_sampled)
		finding->request_ts = request->ts;
	if (failure->is_sampled)
		set_result(finding,
			   "%s, found in a sample of the rings that the program drives itself",
			   outcome);
	else if (failure->is_after_success)
		set_result(finding, request && !request->is_signaled
					    ? "no error here"
					    : "SUCCESS here, before the peer had judged it");
	else if (!request)
		set_result(finding, "%s", outcome);
	else
		set_result(finding,
			   has_outcome ? "%s, %s after the post" : "%s in the %s after the post",
			   outcome, DURATION(elapsed(request->ts, failure->ts)));
	if (request && !failure->is_exact)
		add_evidence(
			finding,
			"its wr_id is not unique and the trace lacks part of the queue's history, so a neighbour may have failed instead");
	return finding;
}

/* Without a status, the request was chosen by its age and not by its wr_id. */
static unsigned int count_namesakes(const struct failure *failure, const struct request *chosen)
{
	unsigned int count = 0;

	if (chosen && chosen->opcode != UNKNOWN && has_status(failure))
		for_each_suspect(request, &failure->sends)
			count++;
	return count;
}

char *format_any_suspect(char *text, const struct failure *failure, const struct request *request)
{
	unsigned int count = count_namesakes(failure, request);

	if (count > 1)
		return format_phrase(text, "one of %u requests", count);
	return request ? format_operation(text, request)
		       : format_phrase(text, "a request that is not in the trace");
}

struct finding *blame_any(struct model *model, const struct failure *failure,
			  const struct request *request, enum cause cause, bool is_observed,
			  uint64_t identity)
{
	unsigned int count = count_namesakes(failure, request);
	struct finding *finding = blame(model, failure, request, cause, is_observed, identity);

	if (count > 1)
		set_request(finding, "one of %u with the same wr_id; the oldest is %s", count,
			    REQUEST_TEXT(request));
	return finding;
}

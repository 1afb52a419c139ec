/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What explainers ask of a failure, and the finding that they make of it. */
#include "analysis/causes/failure.h"

#define HANG_NS NS_PER_SECOND
/* Closing a QP is meant to cut requests off, so those must be older to count as hung. */
#define HANG_BEFORE_CLOSE_NS (5 * NS_PER_SECOND)

DEFINE_STATE(charges, qp);
DEFINE_STATE(cq_history, cq);

bool qp_has_failed(struct model *model, const struct qp *qp)
{
	return qp->has_failed || charges_of(model, qp)->finding;
}

bool has_status(const struct failure *failure)
{
	return failure->status != SILENT && failure->status != IBTAP_STATUS_WR_FLUSH_ERR;
}

/*
 * A call is stamped when it returns, and the peer's disconnect when it is read: both can be late.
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

char *format_outcome(char *text, const struct failure *failure)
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
		      const struct request *request, enum cause cause, bool is_observed,
		      uint64_t root)
{
	const struct qp *qp = failure->qp;
	const char *outcome = OUTCOME(failure);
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

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A CQ that gets more completions than it holds. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/cqs.h"

/* When more completions were last due in a CQ than fit, and how many were polled since. */
struct excess {
	uint64_t ts, due, arrived;
	struct finding *overrun;
};

static DEFINE_ATTACHMENT(excess, cq);

/* word_overruns() writes it, once all that was due is known. */
static struct finding *raise_overrun(struct model *model, const struct cq *cq, bool is_observed,
				     uint64_t ts)
{
	struct excess *excess = excess_of(model, cq);

	if (!excess->overrun)
		excess->overrun = raise_on_cq(model, cq, CAUSE_CQ_OVERRUN, is_observed, ts);
	excess->overrun->is_observed |= is_observed;
	return excess->overrun;
}

void check_cq_error(struct model *model, const struct event *event)
{
	const struct ibtap_async_record *record = &event->record->async;
	const struct cq *cq = record->kind == IBTAP_ASYNC_CQ_ERR
				      ? cq_of(model, &record->head, FIELD(record, async, cq))
				      : NULL;

	if (cq)
		raise_overrun(model, cq->twin ?: cq, true, model->now);
}

void watch_excess(struct model *model, const struct event *event)
{
	const struct cq *cq = event->cq;
	struct excess *excess = excess_of(model, cq);

	if (excess->arrived < excess->due) {
		excess->arrived++;
	} else if (cq->due > cq->size) {
		excess->ts = model->now;
		excess->due = cq->due;
		excess->arrived = 1;
	}
}

static bool was_dropped(struct model *model, const struct qp *qp, const struct request *request)
{
	return request->is_passed && request->is_due && !qp->sends.is_unsure &&
	       excess_of(model, qp->send_cq)->ts >= request->ts;
}

void check_given_up(struct model *model, const struct event *event)
{
	const struct qp *qp = event->qp;

	if (!qp_has_failed(model, qp) && was_dropped(model, qp, event->request))
		raise_overrun(model, qp->send_cq, false, excess_of(model, qp->send_cq)->ts);
}

/* More completions are due than fit; or were, and then a CQ's worth came and no more. */
static bool seems_overrun(struct model *model, const struct cq *cq)
{
	const struct excess *excess;

	if (!cq || cq->size == UNKNOWN)
		return false;
	excess = excess_of(model, cq);
	if (excess->overrun || (cq->due > cq->size && cq->empty_ts <= cq->polled_ts))
		return true;
	return cq->due && excess->arrived < excess->due &&
	       (excess->arrived == cq->size ||
		(excess->arrived > cq->size && cq->empty_from > cq->polled_ts));
}

struct cq *find_overfull_cq(struct model *model, const struct failure *failure)
{
	const struct qp *qp = failure->qp, *peer = qp->peer;

	if (qp->sends.is_unsure ||
	    (has_status(failure) && failure->status != IBTAP_STATUS_RETRY_EXC_ERR))
		return NULL;
	if (failure->status == SILENT && !failure->is_bystander && !qp->end.ts)
		for_each_suspect(request, &failure->sends)
			if (request->is_due &&
			    (was_dropped(model, qp, request) || seems_overrun(model, qp->send_cq)))
				return qp->send_cq;
	/* Only the sender's completions show that its messages did arrive. */
	if (peer && qp->due_receives && peer->successes && !qp->end.ts &&
	    seems_overrun(model, qp->recv_cq))
		return qp->recv_cq;
	return NULL;
}

struct finding *explain_overrun(struct model *model, const struct failure *own,
				const struct failure *other)
{
	struct cq *cq = own->overfull_cq, *cqs[] = { own->qp->send_cq, own->qp->recv_cq };

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cqs[i] && excess_of(model, cqs[i])->overrun)
			return excess_of(model, cqs[i])->overrun;
	if (!cq || (other && has_status(other) && other->status != IBTAP_STATUS_RETRY_EXC_ERR) ||
	    !was_visible(own->qp->owner, REQUESTS, 0, own->ts))
		return NULL;
	return raise_overrun(model, cq, false, excess_of(model, cq)->ts ?: cq->peak_ts);
}

static void word_overrun(struct model *model, const struct cq *cq)
{
	const struct excess *excess = excess_of(model, cq);
	struct finding *finding = excess->overrun;

	if (cq->size != UNKNOWN && cq->peak_due > cq->size)
		say(finding,
		    "CQ %u holds %s, but %" PRIu64 " were due in it at once, so some were lost.",
		    cq->id, COUNT(cq->size, "completion"), cq->peak_due);
	else
		say(finding,
		    "CQ %u, of size %s, got more completions than it holds, so some were lost.",
		    cq->id, SETTING(cq->size));
	if (finding->is_observed)
		set_result(finding, "the asynchronous event CQ_ERR");
	if (excess->arrived < excess->due)
		add_evidence(finding, "%" PRIu64 " of %" PRIu64 " arrived", excess->arrived,
			     excess->due);
	else if (cq->polled_ts < cq->peak_ts)
		add_evidence(finding, "none of them was polled");
	advise(finding,
	       "Make the CQ as large as all the queues that use it together, or poll it before posting more.");
}

void word_overruns(struct model *model)
{
	for_each_item(cq, model->all_cqs)
		if (excess_of(model, cq)->overrun)
			word_overrun(model, cq);
}

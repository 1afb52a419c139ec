/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A CQ that gets more completions than it holds. */
#include "analysis/causes/failure.h"

/* The latest time that more was owed to a CQ than fits, and what has been polled since. */
struct crowd {
	uint64_t ts, owed, arrived;
	struct finding *overrun;
};

static DEFINE_ATTACHMENT(crowd, cq);

bool cq_was_overrun(struct model *model, const struct cq *cq)
{
	return crowd_of(model, cq)->overrun;
}

/* word_overruns() writes it, once all that was owed is known. */
static struct finding *raise_overrun(struct model *model, const struct cq *cq, bool is_observed,
				     uint64_t ts)
{
	struct crowd *crowd = crowd_of(model, cq);

	if (!crowd->overrun)
		crowd->overrun = raise_on_cq(model, cq, CAUSE_CQ_OVERRUN, is_observed, ts);
	crowd->overrun->is_observed |= is_observed;
	return crowd->overrun;
}

void check_cq_error(struct model *model, const struct news *news)
{
	const struct ibtap_async_record *record = &news->record->async;
	const struct cq *cq = record->kind == IBTAP_ASYNC_CQ_ERR
				      ? cq_of(model, &record->head, FIELD(record, async, cq))
				      : NULL;

	if (cq)
		raise_overrun(model, cq->twin ?: cq, true, model->now);
}

void watch_crowd(struct model *model, const struct news *news)
{
	const struct cq *cq = news->cq;
	struct crowd *crowd = crowd_of(model, cq);

	if (crowd->arrived < crowd->owed) {
		crowd->arrived++;
	} else if (cq->owed > cq->size) {
		crowd->ts = model->now;
		crowd->owed = cq->owed;
		crowd->arrived = 1;
	}
}

static bool was_dropped(struct model *model, const struct qp *qp, const struct request *request)
{
	return request->is_passed && request->is_owed && !qp->sends.is_unsure &&
	       crowd_of(model, qp->send_cq)->ts >= request->ts;
}

void check_given_up(struct model *model, const struct news *news)
{
	const struct qp *qp = news->qp;

	if (!qp_has_failed(model, qp) && was_dropped(model, qp, news->request))
		raise_overrun(model, qp->send_cq, false, crowd_of(model, qp->send_cq)->ts);
}

/* More is owed than fits; or was, and then a CQ's worth came and no more. */
static bool seems_overrun(struct model *model, const struct cq *cq)
{
	const struct crowd *crowd;

	if (!cq || cq->size == UNKNOWN)
		return false;
	crowd = crowd_of(model, cq);
	if (crowd->overrun || (cq->owed > cq->size && cq->empty_ts <= cq->polled_ts))
		return true;
	return cq->owed && crowd->arrived < crowd->owed &&
	       (crowd->arrived == cq->size ||
		(crowd->arrived > cq->size && cq->empty_from > cq->polled_ts));
}

struct cq *find_crowded_cq(struct model *model, const struct failure *failure)
{
	const struct qp *qp = failure->qp, *peer = qp->peer;
	const struct request *request;

	if (qp->sends.is_unsure ||
	    (has_status(failure) && failure->status != IBTAP_STATUS_RETRY_EXC_ERR))
		return NULL;
	if (failure->status == SILENT && !failure->is_bystander && !qp->closed_ts)
		for_each_suspect(request, &failure->sends)
			if (request->is_owed &&
			    (was_dropped(model, qp, request) || seems_overrun(model, qp->send_cq)))
				return qp->send_cq;
	/* Only the sender's completions show that its messages did arrive. */
	if (peer && qp->owed_receives && peer->successes && !qp->closed_ts &&
	    seems_overrun(model, qp->recv_cq))
		return qp->recv_cq;
	return NULL;
}

struct finding *explain_overrun(struct model *model, const struct failure *own,
				const struct failure *other)
{
	struct cq *cq = own->crowded_cq, *cqs[] = { own->qp->send_cq, own->qp->recv_cq };

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cqs[i] && cq_was_overrun(model, cqs[i]))
			return crowd_of(model, cqs[i])->overrun;
	if (!cq || (other && has_status(other) && other->status != IBTAP_STATUS_RETRY_EXC_ERR) ||
	    has_gap(model, own->qp->owner, own->qp->summary.side, IBTAP_RING_DATA, 0, own->ts))
		return NULL;
	return raise_overrun(model, cq, false, crowd_of(model, cq)->ts ?: cq->peak_ts);
}

static void word_overrun(struct model *model, const struct cq *cq)
{
	const struct crowd *crowd = crowd_of(model, cq);
	struct finding *finding = crowd->overrun;

	if (cq->size != UNKNOWN && cq->peak_owed > cq->size)
		say(model, finding,
		    "CQ %u holds %s, but %" PRIu64 " were owed to it at once, so some were lost.",
		    cq->id, COUNT(cq->size, "completion"), cq->peak_owed);
	else
		say(model, finding,
		    "CQ %u, of size %s, got more completions than it holds, so some were lost.",
		    cq->id, SETTING(cq->size));
	if (finding->is_observed)
		set_result(model, finding, "the asynchronous event CQ_ERR");
	if (crowd->arrived < crowd->owed)
		add_evidence(model, finding, "%" PRIu64 " of %" PRIu64 " arrived", crowd->arrived,
			     crowd->owed);
	else if (cq->polled_ts < cq->peak_ts)
		add_evidence(model, finding, "none of them was polled");
	advise(model, finding,
	       "Make the CQ as large as all the queues that use it together, or poll it before posting more.");
}

void word_overruns(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->all_cqs.count; i++)
		if (cq_was_overrun(model, model->all_cqs.at[i]))
			word_overrun(model, model->all_cqs.at[i]);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes at a CQ: more completions than it holds, and a thread that sleeps on a full one. */
#include "analysis/causes/failure.h"

#define SLEEP_NS (200 * NS_PER_MS)
/* A poll this soon after a fruitless wait finds what was there during the wait. */
#define PROMPT_POLL_NS (100 * NS_PER_MS)

static struct finding *raise_on_cq(struct model *model, struct cq *cq, const char *cause,
				   bool is_observed, uint64_t ts)
{
	return raise_finding(model, &(struct claim){ cause, is_observed, ts, cq->owner, cq->device,
						     cq->qp_num, SCOPE(cq) });
}

/* explain_cq() writes it, once all that was owed is known. */
static struct finding *raise_overrun(struct model *model, struct cq *cq, bool is_observed,
				     uint64_t ts)
{
	if (!cq->overrun)
		cq->overrun = raise_on_cq(model, cq, "cq-overrun", is_observed, ts);
	cq->overrun->is_observed |= is_observed;
	return cq->overrun;
}

void on_cq_error(struct model *model, struct cq *cq)
{
	raise_overrun(model, cq->twin ?: cq, true, model->now);
}

void watch_poll(struct model *model, struct cq *cq)
{
	if (cq->channel) {
		check_sleeper(cq, model->now, true);
		cq->ripe -= !!cq->ripe;
	}
	if (cq->crowd.arrived < cq->crowd.owed) {
		cq->crowd.arrived++;
	} else if (cq->owed > cq->size) {
		cq->crowd.ts = model->now;
		cq->crowd.owed = cq->owed;
		cq->crowd.arrived = 1;
	}
	cq->polled_ts = model->now;
}

static bool was_dropped(const struct qp *qp, const struct request *request)
{
	return request->is_passed && request->is_owed && !qp->sends.is_unsure &&
	       qp->send_cq->crowd.ts >= request->ts;
}

void check_passed_over(struct model *model, struct qp *qp)
{
	if (!qp->has_failed && was_dropped(qp, queue_at(&qp->sends, 0)))
		raise_overrun(model, qp->send_cq, false, qp->send_cq->crowd.ts);
}

/* More is owed than fits; or was, and then a CQ's worth came and no more. */
static bool seems_overrun(const struct cq *cq)
{
	if (!cq || cq->size == UNKNOWN)
		return false;
	if (cq->overrun || (cq->owed > cq->size && cq->empty_ts <= cq->polled_ts))
		return true;
	return cq->owed && cq->crowd.arrived < cq->crowd.owed &&
	       (cq->crowd.arrived == cq->size ||
		(cq->crowd.arrived > cq->size && cq->empty_from > cq->polled_ts));
}

struct cq *find_crowded_cq(const struct failure *failure)
{
	const struct qp *qp = failure->qp, *peer = qp->peer;
	const struct request *request;

	if (qp->sends.is_unsure ||
	    (has_status(failure) && failure->status != IBTAP_STATUS_RETRY_EXC_ERR))
		return NULL;
	if (failure->status == SILENT && !failure->is_bystander && !qp->closed_ts)
		for_each_suspect(request, &failure->sends)
			if (request->is_owed &&
			    (was_dropped(qp, request) || seems_overrun(qp->send_cq)))
				return qp->send_cq;
	/* Only the sender's completions show that its messages did arrive. */
	if (peer && qp->owed_receives && peer->successes && !qp->closed_ts &&
	    seems_overrun(qp->recv_cq))
		return qp->recv_cq;
	return NULL;
}

struct finding *explain_overrun(struct model *model, const struct failure *own,
				const struct failure *other)
{
	struct cq *cq = own->crowded_cq, *cqs[] = { own->qp->send_cq, own->qp->recv_cq };

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cqs[i] && cqs[i]->overrun)
			return cqs[i]->overrun;
	if (!cq || (other && has_status(other) && other->status != IBTAP_STATUS_RETRY_EXC_ERR) ||
	    has_gap(model, own->qp->owner, own->qp->summary.side, IBTAP_RING_DATA, 0, own->ts))
		return NULL;
	return raise_overrun(model, cq, false, cq->crowd.ts ?: cq->peak_ts);
}

static void word_overrun(struct model *model, const struct cq *cq)
{
	struct finding *finding = cq->overrun;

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
	if (cq->crowd.arrived < cq->crowd.owed)
		add_evidence(model, finding, "%" PRIu64 " of %" PRIu64 " arrived",
			     cq->crowd.arrived, cq->crowd.owed);
	else if (cq->polled_ts < cq->peak_ts)
		add_evidence(model, finding, "none of them was polled");
	advise(model, finding,
	       "Make the CQ as large as all the queues that use it together, or poll it before posting more.");
}

static struct channel *channel_of(struct model *model, const struct ibtap_cq_call_record *record)
{
	uint64_t scope = SCOPE(owner_of(model, &record->head));
	struct channel *channel = hash_get(&model->channels, scope, record->channel);

	if (!channel) {
		channel = ARENA_NEW(&model->arena, struct channel);
		hash_put(&model->arena, &model->channels, scope, record->channel, channel);
	}
	return channel;
}

void on_cq_call(struct model *model, const struct ibtap_cq_call_record *record)
{
	struct cq *cq = cq_of(model, &record->head, FIELD(record, cq_call, cq));
	struct channel *channel =
		IBTAP_HAS(record, cq_call, channel) ? channel_of(model, record) : NULL;
	unsigned int type = record->head.type;

	if (cq && type == IBTAP_EVENT_empty_polls) {
		cq->empty_from = cq->empty_ts > cq->notify_ts ? cq->empty_ts : cq->notify_ts;
		cq->empty_ts = model->now;
	}
	if (!channel || type == IBTAP_EVENT_empty_polls)
		return;
	if (type == IBTAP_EVENT_cq_wait) {
		channel->wait_ts = model->now;
		channel->woken_ts = 0;
		channel->tid = record->head.origin.tid;
	} else if (type == IBTAP_EVENT_cq_event && record->error) {
		channel->woken_ts = model->now;
		check_sleeper(channel->latest_cq, model->now, false);
	} else if (cq && !record->error) {
		cq->channel = channel;
		cq->ripe = cq->owed;
		cq->is_armed = type == IBTAP_EVENT_req_notify_cq;
		cq->is_solicited_only = record->solicited_only;
		cq->notify_ts = model->now;
		if (!cq->is_armed)
			channel->wait_ts = 0;
		if (!cq->is_armed || !channel->latest_cq)
			channel->latest_cq = cq;
	}
}

/* Arming raises no event for completions that are already there; only an empty poll rules them out.
 */
void check_sleeper(struct cq *cq, uint64_t ts, bool is_poll)
{
	const struct channel *channel = cq ? cq->channel : NULL;
	uint64_t left, slept;

	if (!channel)
		return;
	if (cq->sleeper.ts) {
		cq->sleeper.polled_later += is_poll;
		return;
	}
	if (!channel->wait_ts || channel->latest_cq != cq || cq->is_solicited_only ||
	    (cq->is_armed && cq->empty_from >= cq->notify_ts))
		return;
	slept = elapsed(channel->wait_ts > cq->polled_ts ? channel->wait_ts : cq->polled_ts,
			channel->woken_ts ?: ts);
	left = cq->is_armed && cq->ripe < cq->owed ? cq->ripe : cq->owed;
	if (slept < SLEEP_NS || !(left || (is_poll && channel->woken_ts &&
					   elapsed(channel->woken_ts, ts) < PROMPT_POLL_NS)))
		return;
	cq->sleeper.ts = channel->wait_ts;
	cq->sleeper.slept = slept;
	cq->sleeper.left = left;
	cq->sleeper.polled_later = is_poll;
	cq->sleeper.tid = channel->tid;
	cq->sleeper.was_armed = cq->is_armed;
}

static void explain_sleeper(struct model *model, struct cq *cq)
{
	struct finding *finding =
		raise_on_cq(model, cq, "lost-wakeup", cq->sleeper.polled_later, cq->sleeper.ts);

	say(model, finding, "thread %u slept %s in ibv_get_cq_event while CQ %u still held %s.",
	    cq->sleeper.tid, DURATION(cq->sleeper.slept), cq->id,
	    cq->sleeper.left ? COUNT(cq->sleeper.left, "completion") : "completions");
	add_evidence(
		model, finding,
		cq->sleeper.was_armed
			? "the CQ was armed, but not then polled until empty, and completions that are already there raise no event"
			: "the CQ was not armed again after its last event");
	add_evidence(
		model, finding,
		cq->sleeper.polled_later
			? "a later poll found what was left"
			: "their requests were posted before that, and nobody ever polled them");
	advise(model, finding,
	       "After each event: arm the CQ, poll until it is empty, and only then wait.");
}

void explain_cq(struct model *model, struct cq *cq)
{
	if (cq->overrun)
		word_overrun(model, cq);
	else if (cq->sleeper.ts && !cq->has_failed_qp &&
		 !has_gap(model, cq->owner, IBTAP_SIDE_USER, IBTAP_RING_DATA, 0,
			  cq->sleeper.ts + cq->sleeper.slept))
		explain_sleeper(model, cq);
}

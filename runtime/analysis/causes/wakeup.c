/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A thread that sleeps on a CQ that holds completions. */
#include "analysis/causes/failure.h"

#define SLEEP_NS (200 * NS_PER_MS)
#define SLEEP_IN_POLL_NS NS_PER_SECOND
/* A poll this soon after a fruitless wait finds what was there during the wait. */
#define PROMPT_POLL_NS (100 * NS_PER_MS)

/* The first such sleep on a CQ. */
struct sleeper {
	uint64_t ts, slept, left, polled_later;
	uint32_t tid;
	bool was_armed;
	bool is_in_poll; /* it need not have slept for this CQ, so an event withdraws it */
};

static DEFINE_ATTACHMENT(sleeper, cq);

bool cq_had_sleeper(struct model *model, const struct cq *cq)
{
	return sleeper_of(model, cq)->ts;
}

/*
 * Arming raises no event for completions that are already there; only an empty poll rules them out.
 */
static void check_sleeper(struct model *model, const struct cq *cq, uint64_t ts, bool is_poll)
{
	const struct channel *channel = cq ? cq->channel : NULL;
	struct sleeper *sleeper = channel ? sleeper_of(model, cq) : NULL;
	uint64_t left, slept;

	if (!channel)
		return;
	if (sleeper->is_in_poll && !sleeper->polled_later && cq->notify_ts > sleeper->ts)
		*sleeper = (struct sleeper){ 0 };
	if (sleeper->ts) {
		sleeper->polled_later += is_poll;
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
	keep_cq(cq);
	sleeper->ts = channel->wait_ts;
	sleeper->slept = slept;
	sleeper->left = left;
	sleeper->polled_later = is_poll;
	sleeper->tid = channel->tid;
	sleeper->was_armed = cq->is_armed;
}

static void check_sleeper_in_poll(struct model *model, const struct cq *cq)
{
	const struct conduct *conduct = &cq->owner->conduct;
	struct sleeper *sleeper = sleeper_of(model, cq);
	uint64_t since = cq->polled_ts > cq->notify_ts ? cq->polled_ts : cq->notify_ts;
	uint64_t left = cq->is_armed && cq->ripe < cq->owed ? cq->ripe : cq->owed;

	since = conduct->activity_ts > since ? conduct->activity_ts : since;
	if ((sleeper->ts && (!sleeper->is_in_poll || sleeper->polled_later)) || !left ||
	    cq->is_solicited_only || (cq->is_armed && cq->empty_ts > cq->notify_ts) ||
	    model->now - since < SLEEP_IN_POLL_NS)
		return;
	keep_cq(cq);
	*sleeper = (struct sleeper){ .ts = since,
				     .slept = model->now - since,
				     .left = left,
				     .was_armed = cq->is_armed,
				     .is_in_poll = true };
}

void check_sleepers_in_poll(struct model *model, const struct news *news)
{
	const struct owner *owner = news->owner;

	for (size_t i = 0; i < owner->cqs.count && sleeps_in_poll(&owner->conduct); i++)
		if (owner->cqs.at[i]->channel)
			check_sleeper_in_poll(model, owner->cqs.at[i]);
}

void check_sleeper_now(struct model *model, const struct news *news)
{
	check_sleeper(model, news->cq, model->now, false);
}

void check_sleeper_at_poll(struct model *model, const struct news *news)
{
	check_sleeper(model, news->cq, model->now, true);
}

void check_sleepers_of_qp(struct model *model, const struct news *news)
{
	check_sleeper(model, news->qp->send_cq, news->ts, false);
	check_sleeper(model, news->qp->recv_cq, news->ts, false);
}

static void explain_sleeper(struct model *model, const struct cq *cq, const struct sleeper *sleeper)
{
	struct finding *finding =
		raise_on_cq(model, cq, CAUSE_LOST_WAKEUP, sleeper->polled_later, sleeper->ts);

	finding->last_ts = sleeper->ts + sleeper->slept;
	say(model, finding, "%s slept %s in %s while CQ %u still held %s.",
	    sleeper->is_in_poll ? "the process" : PHRASE("thread %u", sleeper->tid),
	    DURATION(sleeper->slept),
	    sleeper->is_in_poll ? "epoll_wait or poll" : "ibv_get_cq_event", cq->id,
	    sleeper->left ? COUNT(sleeper->left, "completion") : "completions");
	add_evidence(
		model, finding,
		sleeper->was_armed
			? "the CQ was armed, but not then polled until empty, and completions that are already there raise no event"
			: "the CQ was not armed again after its last event");
	add_evidence(
		model, finding,
		sleeper->polled_later
			? "a later poll found what was left"
			: "their requests were posted before that, and nobody ever polled them");
	advise(model, finding,
	       "After each event: arm the CQ, poll until it is empty, and only then wait.");
}

void explain_sleepers(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->all_cqs.count; i++) {
		const struct cq *cq = model->all_cqs.at[i];
		const struct sleeper *sleeper = cq->channel ? sleeper_of(model, cq) : NULL;

		/* One that is not armed may be left for later on purpose. */
		if (sleeper && sleeper->is_in_poll && !sleeper->was_armed &&
		    (sleeper->polled_later || !cq->owner->summary.exit_code))
			continue;
		if (sleeper && sleeper->ts && !cq_was_overrun(model, cq) &&
		    !cq_history_of(model, cq)->has_failed_qp &&
		    !has_gap(model, cq->owner, IBTAP_SIDE_USER, IBTAP_RING_DATA, 0,
			     sleeper->ts + sleeper->slept))
			explain_sleeper(model, cq, sleeper);
	}
}

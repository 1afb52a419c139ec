/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A thread that sleeps on a CQ that holds completions. */
#include "analysis/causes/failure.h"

#define SLEEP_NS (200 * NS_PER_MS)
/* A poll this soon after a fruitless wait finds what was there during the wait. */
#define PROMPT_POLL_NS (100 * NS_PER_MS)

/* The first such sleep on a CQ. */
struct sleeper {
	uint64_t ts, slept, left, polled_later;
	uint32_t tid;
	bool was_armed;
};

static DEFINE_STATE(sleeper, cq);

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
	sleeper->ts = channel->wait_ts;
	sleeper->slept = slept;
	sleeper->left = left;
	sleeper->polled_later = is_poll;
	sleeper->tid = channel->tid;
	sleeper->was_armed = cq->is_armed;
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

	say(model, finding, "thread %u slept %s in ibv_get_cq_event while CQ %u still held %s.",
	    sleeper->tid, DURATION(sleeper->slept), cq->id,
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

		if (sleeper && sleeper->ts && !cq_was_overrun(model, cq) &&
		    !cq_history_of(model, cq)->has_failed_qp &&
		    !has_gap(model, cq->owner, IBTAP_SIDE_USER, IBTAP_RING_DATA, 0,
			     sleeper->ts + sleeper->slept))
			explain_sleeper(model, cq, sleeper);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A thread that sleeps on a CQ that holds completions. */
#include "analysis/causes/connection/failure.h"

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

static uint64_t completions_left(const struct cq *cq)
{
	return cq->is_armed ? MIN(cq->due_when_armed, cq->due) : cq->due;
}

/* Arming raises no event for the completions that are there. Only an empty poll rules them out. */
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
	slept = elapsed(MAX(channel->wait_ts, cq->polled_ts), channel->woken_ts ?: ts);
	left = completions_left(cq);
	if (slept < SLEEP_ON_CQ_NS || !(left || (is_poll && channel->woken_ts &&
						 elapsed(channel->woken_ts, ts) < PROMPT_POLL_NS)))
		return;
	keep_cq(cq);
	*sleeper = (struct sleeper){ channel->wait_ts, slept,	     left,
				     is_poll,	       channel->tid, .was_armed = cq->is_armed };
}

static void check_sleeper_in_poll(struct model *model, const struct cq *cq)
{
	struct sleeper *sleeper = sleeper_of(model, cq);
	uint64_t since = MAX(MAX(cq->polled_ts, cq->notify_ts), cq->owner->activity.state_ts);
	uint64_t left = completions_left(cq);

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

void check_sleepers_in_poll(struct model *model, const struct event *event)
{
	const struct owner *owner = event->owner;

	for (size_t i = 0; i < owner->cqs.count && sleeps_in_poll(&owner->activity); i++)
		if (owner->cqs.at[i]->channel)
			check_sleeper_in_poll(model, owner->cqs.at[i]);
}

void check_sleeper_now(struct model *model, const struct event *event)
{
	check_sleeper(model, event->cq, model->now, false);
}

void check_sleeper_at_poll(struct model *model, const struct event *event)
{
	check_sleeper(model, event->cq, model->now, true);
}

void check_sleepers_of_qp(struct model *model, const struct event *event)
{
	check_sleeper(model, event->qp->send_cq, event->ts, false);
	check_sleeper(model, event->qp->recv_cq, event->ts, false);
}

static void explain_sleeper(struct model *model, const struct cq *cq, const struct sleeper *sleeper)
{
	struct finding *finding =
		raise_on_cq(model, cq, CAUSE_LOST_WAKEUP, sleeper->polled_later, sleeper->ts);

	finding->last_ts = sleeper->ts + sleeper->slept;
	say(finding, "%s slept %s in %s while CQ %u still held %s.",
	    sleeper->is_in_poll ? "the process" : PHRASE("thread %u", sleeper->tid),
	    DURATION(sleeper->slept),
	    sleeper->is_in_poll ? "epoll_wait or poll" : "ibv_get_cq_event", cq->id,
	    sleeper->left ? COUNT(sleeper->left, "completion") : "completions");
	add_evidence(
		finding,
		sleeper->was_armed
			? "the CQ was armed, but not then polled until empty, and completions that are already there raise no event"
			: "the CQ was not armed again after its last event");
	add_evidence(
		finding,
		sleeper->polled_later
			? "a later poll found what was left"
			: "their requests were posted before that, and nobody ever polled them");
	advise(finding,
	       "After each event: arm the CQ, poll until it is empty, and only then wait.");
}

void explain_sleepers(struct model *model)
{
	for_each_item(cq, model->all_cqs) {
		const struct sleeper *sleeper = cq->channel ? sleeper_of(model, cq) : NULL;

		/* One that is not armed may be left for later on purpose. */
		if (sleeper && sleeper->is_in_poll && !sleeper->was_armed &&
		    (sleeper->polled_later || !cq->owner->summary.exit_code))
			continue;
		if (sleeper && sleeper->ts && !cq->has_failed_qp &&
		    was_visible(cq->owner, REQUESTS, 0, sleeper->ts + sleeper->slept))
			explain_sleeper(model, cq, sleeper);
	}
}

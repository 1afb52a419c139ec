/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one place that says whether a process is looking for completions. */
#include "analysis/model/coverage.h"
#include "analysis/model/listening.h"
#include "analysis/model/processes.h"

bool shows_polls(const struct owner *owner)
{
	const struct activity *activity = &owner->activity;

	return (is_visible(owner, EVERY_QUEUE) && !activity->followed_in) ||
	       (activity->has_connected_traffic && !activity->is_sampled && !activity->is_followed);
}

static bool is_in_get_cq_event(const struct channel *channel)
{
	return channel && channel->wait_ts && !channel->woken_ts;
}

/* A CQ stays armed in a program that has long gone over to polling. */
bool awaits_event(const struct cq *cq)
{
	const struct activity *activity = cq ? &cq->owner->activity : NULL;

	return cq &&
	       (is_in_get_cq_event(cq->channel) ||
		(cq->is_armed && (activity->uses_events || cq->notify_ts >= activity->moved_ts)));
}

/* A thread may also wait for the channel in poll(), which only its state shows. */
bool is_watched_since(const struct cq *cq, uint64_t ts)
{
	const struct activity *activity = cq ? &cq->owner->activity : NULL;

	if (!cq || cq->empty_ts > ts)
		return cq;
	/* A completion would show whether or not it is polled. */
	if (activity->is_followed)
		return activity->looked_ts > ts;
	return cq->is_armed && awaits_event(cq) && !cq->is_solicited_only &&
	       (is_in_get_cq_event(cq->channel) ||
		(activity->looked_ts > ts && activity->is_helper_watched &&
		 (activity->state & IBTAP_ACTIVITY_NAPPING || sleeps_in_poll(activity))));
}

/* The records of empty polls come ever further apart. */
bool is_polling(const struct model *model, const struct activity *activity)
{
	return activity->wait_ts &&
	       model->now - activity->polled_ts <
		       MIN(2 * (activity->polled_ts - activity->moved_ts + POLL_RECORD_DELAY_NS),
			   POLL_FRESH_NS);
}

bool is_attentive(const struct model *model, const struct activity *activity)
{
	return activity->uses_events || is_polling(model, activity);
}

bool listens_aside(const struct owner *owner)
{
	return owner->activity.is_helper_watched || owner->activity.is_followed ||
	       (owner->activity.uses_events && owner->summary.rank != UNKNOWN);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Control calls that never return. */
#include "analysis/causes/candidates.h"

static void word_unacknowledged(struct finding *finding, const struct call *call,
				const char *opening)
{
	enum held_kind kind = function_numbered(call->function)->kind;
	bool is_async = !call->unacked_events;
	const char *noun = is_async		? "asynchronous event"
			   : kind == HELD_CM_ID ? "event"
						: "completion event";
	const char *family = is_async		  ? "ibv_get_async_event"
			     : kind == HELD_CM_ID ? "rdma_get_cm_event"
						  : "ibv_get_cq_event";

	say(finding, "%s: it waits for %s of %s that %s gave, and that nobody acknowledged.",
	    opening, COUNT(is_async ? call->unacked_async : call->unacked_events, noun),
	    kind == HELD_CM_ID ? "the id" : PHRASE("%s %" PRIu64, held_noun(kind), call->object),
	    family);
	if (call->unacked_kind != UNKNOWN)
		add_evidence(finding, "%s %s",
			     call->unacked_events > 1 ? "one of them is" : "that event is",
			     NAMED(CM, call->unacked_kind));
	if (!is_async && call->unacked_async)
		add_evidence(finding, "it also waits for %s",
			     COUNT(call->unacked_async, "asynchronous event"));
	advise(finding,
	       "Call %s for every event that is read, on error paths too, before the destroy call.",
	       is_async		    ? "ibv_ack_async_event"
	       : kind == HELD_CM_ID ? "rdma_ack_cm_event"
				    : "ibv_ack_cq_events");
}

static const char *wait_of(const struct call *call)
{
	switch (call->function) {
	case IBTAP_CALL_RDMA_CONNECT:
	case IBTAP_CALL_RDMA_ACCEPT:
	case IBTAP_CALL_RDMA_DISCONNECT:
		return "On an id without a channel, it waits for the peer's answer: look at the peer.";
	case IBTAP_CALL_IBV_REG_MR:
		return "It waits until every page is in memory: look at what backs the range, and at the kernel's log.";
	}
	return "Look at the thread's /proc/PID/task/TID/stack, and in the kernel's log for the driver or its firmware.";
}

static void check_caller(struct model *model, const struct caller *caller)
{
	const struct call *call = &caller->open[caller->depth - 1];
	struct owner *owner = call->owner;
	uint64_t end_ts = last_sight_of(owner), lasted = elapsed(call->ts, end_ts);
	bool is_unacked = call->unacked_events || call->unacked_async;
	const char *name = function_numbered(call->function)->name, *opening;
	struct finding *finding;

	if (lasted < (is_unacked ? UNACKNOWLEDGED_NS : STUCK_CALL_NS) ||
	    !was_visible(owner, CALLS, call->ts, end_ts))
		return;
	/* A filter may have kept its result out; and one that runs, or is stopped, is not stuck. */
	if (!is_unacked &&
	    (!is_visible(owner, EVERY_OBJECT) ||
	     owner->activity.state & (IBTAP_ACTIVITY_STOPPED | IBTAP_ACTIVITY_RUNNING)))
		return;
	finding = raise_finding(model, owner, call->device, CAUSE_CALL_STUCK, is_unacked, call->ts,
				SCOPE(owner) + call->function);
	opening = PHRASE("%s had not returned after %s", name, DURATION(lasted));
	finding->culprit = &owner->summary;
	finding->lost_ns = lasted;
	finding->last_ts = end_ts;
	finding->is_ongoing = !owner->activity.end_ts;
	set_result(finding, "thread %u was still in the call when the %s", caller->tid,
		   owner->activity.end_ts ? PHRASE("process %s", ENDING_TEXT(owner))
					  : "recording ended");
	set_site(finding, caller->open[0].site, "called");
	if (is_unacked)
		return word_unacknowledged(finding, call, opening);
	say(finding, "%s%s.", opening,
	    owner->activity.state && caller->tid == owner->summary.pid
		    ? PHRASE(", and its thread was %s", ACTIVITY_TEXT(owner))
		    : "");
	advise(finding, "%s", wait_of(call));
}

void find_stuck_calls(struct model *model)
{
	for (const struct caller *caller = TAILQ_FIRST(&model->all_callers); caller;
	     caller = TAILQ_NEXT(caller, link))
		if (caller->depth)
			check_caller(model, caller);
}

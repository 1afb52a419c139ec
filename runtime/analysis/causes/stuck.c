/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Control calls that never return, and requests to connect that are never answered. */
#include <sys/socket.h>

#include "analysis/causes/failure.h"

/* Another thread may be about to acknowledge. */
#define UNACKED_NS NS_PER_SECOND
/* Pinning memory, and finding a route, can take seconds. */
#define STUCK_NS (5 * NS_PER_SECOND)
#define UNANSWERED_NS (3 * NS_PER_SECOND)

static uint64_t last_sight_of(const struct owner *owner)
{
	return owner->conduct.end_ts ?: sight_end(owner, owner->is_preloaded);
}

static void word_unacknowledged(struct model *model, struct finding *finding,
				const struct call *call, const char *opening)
{
	enum held_kind kind = function_numbered(call->function)->kind;
	bool is_async = !call->unacked_events;
	const char *noun = is_async		? "asynchronous event"
			   : kind == HELD_CM_ID ? "event"
						: "completion event";
	const char *family = is_async		  ? "ibv_get_async_event"
			     : kind == HELD_CM_ID ? "rdma_get_cm_event"
						  : "ibv_get_cq_event";

	say(model, finding, "%s: it waits for %s of %s that %s gave, and that nobody acknowledged.",
	    opening, COUNT(is_async ? call->unacked_async : call->unacked_events, noun),
	    kind == HELD_CM_ID ? "the id" : PHRASE("%s %" PRIu64, held_noun(kind), call->object),
	    family);
	if (call->unacked_kind != UNKNOWN)
		add_evidence(model, finding, "%s %s",
			     call->unacked_events > 1 ? "one of them is" : "that event is",
			     NAMED(CM, call->unacked_kind));
	if (!is_async && call->unacked_async)
		add_evidence(model, finding, "it also waits for %s",
			     COUNT(call->unacked_async, "asynchronous event"));
	advise(model, finding,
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

	if (lasted < (is_unacked ? UNACKED_NS : STUCK_NS) ||
	    has_gap(model, owner, IBTAP_SIDE_USER, IBTAP_RING_CONTROL, call->ts, end_ts))
		return;
	/* A filter may have kept its result out; and one that runs, or is stopped, is not stuck. */
	if (!is_unacked &&
	    (owner->host->is_partial ||
	     owner->conduct.activity & (IBTAP_ACTIVITY_STOPPED | IBTAP_ACTIVITY_RUNNING)))
		return;
	finding = raise_finding(model, &(struct claim){ CAUSE_CALL_STUCK, is_unacked, call->ts,
							owner, call->device, UNKNOWN,
							SCOPE(owner) + call->function });
	opening = PHRASE("%s had not returned after %s", name, DURATION(lasted));
	finding->culprit = &owner->summary;
	finding->lost_ns = lasted;
	finding->last_ts = end_ts;
	finding->is_ongoing = !owner->conduct.end_ts;
	set_result(model, finding, "thread %u was still in the call when the %s", caller->tid,
		   owner->conduct.end_ts ? PHRASE("process %s", ENDING_TEXT(owner))
					 : "recording ended");
	set_site(model, finding, caller->open[0].site, "called");
	if (is_unacked)
		return word_unacknowledged(model, finding, call, opening);
	say(model, finding, "%s%s.", opening,
	    owner->conduct.activity && caller->tid == owner->summary.pid
		    ? PHRASE(", and its thread was %s", ACTIVITY_TEXT(owner))
		    : "");
	advise(model, finding, "%s", wait_of(call));
}

/* A process's latest request to one address, until an event of any kind ends it. */
struct request_to {
	struct owner *owner;
	const struct device *device;
	const struct cm_id *id; /* only to compare; NULL once it is destroyed */
	struct ibtap_endpoint dst;
	uint64_t ts, given_up_ts;
};

/* What has happened at a traced listener. */
struct listening {
	const struct owner *owner;
	uint64_t request_ts, answer_ts;
};

struct requests_to {
	LIST_OF(struct request_to) all;
};

static DEFINE_STATE(requests_to, model);

/* It may listen on every address, so its host and port name it. */
static struct listening *listening_at(struct model *model, const struct host *host, uint16_t port)
{
	static char key;

	return model_state(model, &key, hash_pair(SCOPE(host), port), sizeof(struct listening));
}

static void watch_listener(struct model *model, const struct cm_id *id,
			   const struct ibtap_cm_record *record)
{
	struct listening *listening = listening_at(model, model->input->host, id->src.port);
	unsigned int type = record->head.type;

	listening->owner = owner_of(model, &record->head);
	if (type == IBTAP_EVENT_cm_event && record->kind == IBTAP_CM_CONNECT_REQUEST)
		listening->request_ts = model->now;
	if (type == IBTAP_EVENT_cm_accept || type == IBTAP_EVENT_cm_reject)
		listening->answer_ts = model->now;
}

void watch_request(struct model *model, const struct news *news)
{
	const struct ibtap_cm_record *record = &news->record->cm;
	unsigned int type = record->head.type;
	struct request_to *request;
	static char key;

	if (!is_user_record(&record->head))
		return;
	if (news->id->is_passive || (type == IBTAP_EVENT_cm_listen && !record->error))
		return watch_listener(model, news->id, record);
	request = model_state(
		model, &key,
		hash_pair(SCOPE(owner_of(model, &record->head)), hash_endpoint(&news->id->dst)),
		type == IBTAP_EVENT_cm_connect ? sizeof(*request) : 0);
	if (request && type == IBTAP_EVENT_cm_connect) {
		if (!request->owner)
			LIST_ADD(&model->arena, &requests_to_of(model, model)->all, request);
		*request = (struct request_to){ owner_of(model, &record->head),
						device_of(model, &record->head),
						news->id,
						news->id->dst,
						record->error ? 0 : model->now,
						0 };
	} else if (request && request->id == news->id && type == IBTAP_EVENT_cm_event) {
		request->ts = 0;
	} else if (request && request->id == news->id && type == IBTAP_EVENT_cm_destroy_id) {
		request->id = NULL;
		request->given_up_ts = model->now;
	}
}

static const struct listening *listener_for(struct model *model, const struct request_to *request)
{
	struct address address = { .has_gid = true };
	const struct device *device;

	memcpy(address.gid, request->dst.address, sizeof(address.gid));
	if (request->dst.family == AF_INET) {
		address = (struct address){ .gid = { [10] = 0xff, 0xff }, .has_gid = true };
		memcpy(address.gid + 12, request->dst.address, 4);
	}
	device = device_at(model, request->device, &address);
	return device && listening_at(model, device->host, request->dst.port)->owner
		       ? listening_at(model, device->host, request->dst.port)
		       : NULL;
}

static void check_request(struct model *model, const struct request_to *request)
{
	struct owner *owner = request->owner;
	uint64_t end_ts = request->given_up_ts ?: last_sight_of(owner),
		 since = elapsed(model->clock_error, request->ts);
	const struct listening *listener = listener_for(model, request);
	bool was_taken = listener && listener->request_ts >= since;
	struct finding *finding;

	/* If it was answered, the client has merely not read that. */
	if (!request->ts || elapsed(request->ts, end_ts) < UNANSWERED_NS ||
	    owner->host->is_partial || (listener && listener->answer_ts >= since) ||
	    owner->conduct.activity & IBTAP_ACTIVITY_STOPPED ||
	    has_gap(model, owner, IBTAP_SIDE_USER, IBTAP_RING_CONTROL, request->ts, end_ts))
		return;
	finding = raise_finding(model, &(struct claim){ CAUSE_PEER_UNREACHABLE, was_taken,
							request->ts, owner, request->device,
							UNKNOWN, hash_endpoint(&request->dst) });
	finding->remote = hash_ip_address(&request->dst);
	finding->is_about_connecting = true;
	finding->last_ts = end_ts;
	say(model, finding,
	    "the connection never worked: the request to %s had no answer for %s%s.",
	    ENDPOINT_TEXT(&request->dst), DURATION(end_ts - request->ts),
	    !listener
		    ? ""
		    : PHRASE(". The listener, %s, %s", PROCESS_TEXT(model, listener->owner),
			     was_taken ? "took a request then, and neither accepted nor rejected it"
				       : "read no request in that time"));
	if (was_taken)
		finding->culprit = &listener->owner->summary;
	advise(model, finding,
	       was_taken
		       ? "Answer every CONNECT_REQUEST with rdma_accept or rdma_reject, on error paths too."
	       : listener
		       ? "See that the listener reads its event channel, and that the request can reach it."
		       : "Record the server too: it may not read its events, or the request may not reach it.");
}

void find_stuck_calls(struct model *model, const struct news *news)
{
	const struct requests_to *requests = requests_to_of(model, model);

	(void)news;
	for (const struct caller *caller = TAILQ_FIRST(&model->all_callers); caller;
	     caller = TAILQ_NEXT(caller, link))
		if (caller->depth)
			check_caller(model, caller);
	for (size_t i = 0; i < requests->all.count; i++)
		check_request(model, requests->all.at[i]);
}

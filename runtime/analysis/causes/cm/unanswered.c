/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests to connect that are never answered. */
#include <sys/socket.h>

#include "analysis/causes/cm/attempts.h"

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

DEFINE_LIST(requests_to, request_to);

/* It may listen on every address, so its host and port name it. */
static struct listening *listening_at(struct model *model, const struct host *host, uint16_t port)
{
	return model_state(model, OWN_KEY, hash_pair(SCOPE(host), port), sizeof(struct listening));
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

void watch_request(struct model *model, const struct event *event)
{
	const struct ibtap_cm_record *record = &event->record->cm;
	unsigned int type = record->head.type;
	struct request_to *request;

	if (!is_user_record(&record->head))
		return;
	if (event->id->is_passive || (type == IBTAP_EVENT_cm_listen && !record->error))
		return watch_listener(model, event->id, record);
	request = model_state(
		model, OWN_KEY,
		hash_pair(SCOPE(owner_of(model, &record->head)), hash_endpoint(&event->id->dst)),
		type == IBTAP_EVENT_cm_connect ? sizeof(*request) : 0);
	if (request && type == IBTAP_EVENT_cm_connect) {
		if (!request->owner)
			LIST_ADD(&model->arena, &requests_to_of(model, model)->all, request);
		*request = (struct request_to){ owner_of(model, &record->head),
						device_of(model, &record->head),
						event->id,
						event->id->dst,
						record->error ? 0 : model->now,
						0 };
	} else if (request && request->id == event->id && type == IBTAP_EVENT_cm_event) {
		request->ts = 0;
	} else if (request && request->id == event->id && type == IBTAP_EVENT_cm_destroy_id) {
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
	if (!request->ts || elapsed(request->ts, end_ts) < UNANSWERED_CONNECT_NS ||
	    (listener && listener->answer_ts >= since) ||
	    owner->activity.state & IBTAP_ACTIVITY_STOPPED ||
	    !was_visible(owner, CALLS | EVERY_OBJECT, request->ts, end_ts))
		return;
	finding = raise_attempt(
		model,
		&(struct attempt){ owner, request->device, request->dst, UNKNOWN, request->ts },
		CAUSE_PEER_UNREACHABLE, 0);
	finding->is_observed = was_taken;
	finding->last_ts = end_ts;
	say(finding, "the connection never worked: the request to %s had no answer for %s%s.",
	    ENDPOINT_TEXT(&request->dst), DURATION(end_ts - request->ts),
	    !listener
		    ? ""
		    : PHRASE(". The listener, %s, %s", PROCESS_TEXT(listener->owner),
			     was_taken ? "took a request then, and neither accepted nor rejected it"
				       : "read no request in that time"));
	if (was_taken)
		finding->culprit = &listener->owner->summary;
	advise(finding,
	       was_taken
		       ? "Answer every CONNECT_REQUEST with rdma_accept or rdma_reject, on error paths too."
	       : listener
		       ? "See that the listener reads its event channel, and that the request can reach it."
		       : "Record the server too: it may not read its events, or the request may not reach it.");
}

void find_unanswered_requests(struct model *model)
{
	for_each_item(each, requests_to_of(model, model)->all)
		check_request(model, each);
}

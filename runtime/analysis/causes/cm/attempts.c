/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Attempts to connect whose address did not resolve, or that got no reply. */
#include "analysis/causes/cm/attempts.h"

struct attempt attempt_of(struct model *model, const struct event *step)
{
	const struct ibtap_record *head = &step->record->head;

	return (struct attempt){ owner_of(model, head), device_of(model, head), step->id->dst,
				 step->id->qp_num, model->now };
}

static uint64_t identity_of(const struct attempt *attempt)
{
	const char *name = attempt->owner->summary.name;

	return hash_text(hash_pair(SCOPE(attempt->owner->host), hash_endpoint(&attempt->dst)),
			 name);
}

struct finding *raise_attempt(struct model *model, const struct attempt *attempt, enum cause cause,
			      int32_t reason)
{
	struct finding *finding =
		raise_finding(model, attempt->owner, attempt->device, cause, true, attempt->ts,
			      hash_pair(identity_of(attempt), reason));

	finding->qp_num = attempt->qp_num;
	finding->address = hash_ip_address(&attempt->dst);
	finding->is_about_connecting = true;
	return finding;
}

/* Each side counts the attempts that it sees. Whether the other has already told of this one. */
static bool is_told(struct model *model, const struct attempt *attempt, enum cause cause,
		    uint8_t side)
{
	uint64_t *counts = model_state(model, OWN_KEY, hash_pair(cause, identity_of(attempt)),
				       sizeof(uint64_t[2]));

	return counts[side]++ < counts[!side];
}

static void explain_unresolved(struct finding *finding, const struct cm_id *id,
			       const struct ibtap_cm_record *record, bool is_route)
{
	int error = record->error ?: (int)-(uint32_t)record->status;

	say(finding, "%s failed for %s with %s: %s.",
	    is_route ? "rdma_resolve_route" : "rdma_resolve_addr", ENDPOINT_TEXT(&id->dst),
	    ERRNO_TEXT(error),
	    error == ENODEV || error == ENOENT || error == EADDRNOTAVAIL
		    ? "no RDMA device serves the local interface for that address"
	    : error == ETIMEDOUT			    ? "no answer came in time"
	    : error == ENETUNREACH || error == EHOSTUNREACH ? "there is no route to it"
							    : "the kernel refused the step");
	if (id->timeout_ms != UNKNOWN && error == ETIMEDOUT)
		add_evidence(finding, "the call allowed %u ms", id->timeout_ms);
	if (id->src.family)
		add_evidence(finding, "the local address is %s", ENDPOINT_TEXT(&id->src));
	advise(finding,
	       is_route
		       ? "On InfiniBand, check that a subnet manager runs and knows both ports."
		       : "See which interface `ip route get` picks for the address, and that `rdma link` shows a device on it.");
}

bool is_connection_error(int error)
{
	return error == ECONNREFUSED || error == ETIMEDOUT || error == EHOSTUNREACH ||
	       error == ENETUNREACH;
}

struct ibtap_cm_record as_event(const struct ibtap_cm_record *record)
{
	struct ibtap_cm_record event = *record;

	if (record->head.type == IBTAP_EVENT_cm_connect && is_connection_error(record->error)) {
		event.status = (int32_t) - (uint32_t)record->error;
		event.kind =
			record->error == ECONNREFUSED ? IBTAP_CM_REJECTED : IBTAP_CM_UNREACHABLE;
	} else if (record->head.type != IBTAP_EVENT_cm_event) {
		event.kind = UNKNOWN;
	}
	return event;
}

void check_attempt(struct model *model, const struct event *event)
{
	struct ibtap_cm_record record = as_event(&event->record->cm);
	struct attempt attempt = attempt_of(model, event);
	unsigned int refused = record.error ? record.head.type : 0;
	bool is_address =
		record.kind == IBTAP_CM_ADDR_ERROR || refused == IBTAP_EVENT_cm_resolve_addr;
	bool is_route = record.kind == IBTAP_CM_ROUTE_ERROR ||
			(refused == IBTAP_EVENT_cm_resolve_route && !event->id->has_failed);
	enum cause cause = is_address || is_route ? CAUSE_CM_UNRESOLVED : CAUSE_PEER_UNREACHABLE;
	struct finding *finding;

	if (event->id->is_passive ||
	    !(is_address || is_route || record.kind == IBTAP_CM_UNREACHABLE) ||
	    is_told(model, &attempt, cause, record.head.side))
		return;
	finding = raise_attempt(model, &attempt, cause, 0);
	if (cause == CAUSE_CM_UNRESOLVED)
		return explain_unresolved(finding, event->id, &record, is_route);
	say(finding, "the connection never worked: the request to %s got no reply (%s).",
	    ENDPOINT_TEXT(&event->id->dst), CM_STATUS_TEXT(event->id, &record));
	advise(finding,
	       "Check that the peer has an RDMA device on that address, that its program handles connection requests, and that RoCE's UDP port 4791, or iWARP's TCP port, is open.");
}

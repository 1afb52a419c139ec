/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in rdma_cm: a connection that was rejected, and an address that did not resolve. */
#include "analysis/causes/failure.h"

enum {
	REJECT_NO_LISTENER = 8
};

/* Each side counts the attempts that it sees, and the larger count stands. */
struct attempts {
	uint64_t count[2];
};

/* NULL if the other side has already told of this attempt. */
static struct finding *raise_attempt(struct model *model, const struct cm_id *id,
				     const struct ibtap_cm_record *record, enum cause cause)
{
	const struct ibtap_record *head = &record->head;
	struct owner *owner = owner_of(model, head);
	uint64_t root = hash_bytes(
		hash_bytes(SCOPE(owner->host), owner->summary.name, strlen(owner->summary.name)),
		&id->dst, sizeof(id->dst));
	struct attempts *attempts;
	static char state_owner;

	root = hash_pair(root, record->kind == IBTAP_CM_REJECTED ? (uint32_t)record->status : 0);
	attempts = model_state(model, &state_owner, hash_pair(cause, root), sizeof(*attempts));
	if (attempts->count[head->side]++ < attempts->count[!head->side])
		return NULL;
	return raise_finding(model, &(struct claim){ cause, true, model->now, owner,
						     device_of(model, head), id->qp_num, root });
}

static void explain_reject(struct model *model, const struct cm_id *id,
			   const struct ibtap_cm_record *record)
{
	struct finding *finding = raise_attempt(model, id, record, CAUSE_CM_REJECTED);

	if (!finding)
		return;
	say(model, finding, "the connection to %s was rejected: %s.", ENDPOINT_TEXT(&id->dst),
	    CM_STATUS_TEXT(record));
	set_result(model, finding, "REJECTED, status %d%s", record->status,
		   id->step_ts ? PHRASE(", %s after the call", DURATION(model->now - id->step_ts))
			       : "");
	if (record->status == REJECT_NO_LISTENER || record->status == -ECONNREFUSED)
		advise(model, finding,
		       "Check the port, and that the server listens on this address over RDMA and not only TCP.");
	else
		advise(model, finding, "Look in the server's log for why it refused.");
}

static void explain_unresolved(struct model *model, const struct cm_id *id,
			       const struct ibtap_cm_record *record, bool is_route)
{
	struct finding *finding = raise_attempt(model, id, record, CAUSE_CM_UNRESOLVED);
	int error = record->error ?: (int)-(uint32_t)record->status;

	if (!finding)
		return;
	say(model, finding, "%s failed for %s with %s: %s.",
	    is_route ? "rdma_resolve_route" : "rdma_resolve_addr", ENDPOINT_TEXT(&id->dst),
	    ERRNO_TEXT(error),
	    error == ENODEV || error == ENOENT || error == EADDRNOTAVAIL
		    ? "no RDMA device serves the local interface for that address"
	    : error == ETIMEDOUT			    ? "no answer came in time"
	    : error == ENETUNREACH || error == EHOSTUNREACH ? "there is no route to it"
							    : "the kernel refused the step");
	if (id->timeout_ms != UNKNOWN && error == ETIMEDOUT)
		add_evidence(model, finding, "the call allowed %u ms", id->timeout_ms);
	if (id->src.family)
		add_evidence(model, finding, "the local address is %s", ENDPOINT_TEXT(&id->src));
	advise(model, finding,
	       is_route
		       ? "On InfiniBand, check that a subnet manager runs and knows both ports."
		       : "See which interface `ip route get` picks for the address, and that `rdma link` shows a device on it.");
}

static void explain_no_reply(struct model *model, const struct cm_id *id,
			     const struct ibtap_cm_record *record)
{
	struct finding *finding = raise_attempt(model, id, record, CAUSE_PEER_UNREACHABLE);

	if (!finding)
		return;
	say(model, finding, "the connection never worked: the request to %s got no reply (%s).",
	    ENDPOINT_TEXT(&id->dst), CM_STATUS_TEXT(record));
	advise(model, finding,
	       "Check that the peer has an RDMA device on that address, that its program handles connection requests, and that RoCE's UDP port 4791 is open.");
}

void check_cm(struct model *model, const struct news *news)
{
	const struct ibtap_cm_record *record = &news->record->cm;
	const struct cm_id *id = news->id;
	unsigned int type = record->head.type;
	uint32_t kind = type == IBTAP_EVENT_cm_event ? record->kind : UNKNOWN;

	/* A listener sees a client give up as a reject, which is the client's failure. */
	if (id->is_passive)
		return;
	if (kind == IBTAP_CM_REJECTED)
		explain_reject(model, id, record);
	else if (kind == IBTAP_CM_ADDR_ERROR ||
		 (type == IBTAP_EVENT_cm_resolve_addr && record->error))
		explain_unresolved(model, id, record, false);
	else if (kind == IBTAP_CM_ROUTE_ERROR ||
		 (type == IBTAP_EVENT_cm_resolve_route && record->error && !id->has_failed))
		explain_unresolved(model, id, record, true);
	else if (kind == IBTAP_CM_UNREACHABLE)
		explain_no_reply(model, id, record);
}

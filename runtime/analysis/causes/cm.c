/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in rdma_cm: a connection that was rejected, and an address that did not resolve. */
#include <errno.h>
#include <string.h>
#include "analysis/causes/failure.h"
#include "trace/words.h"

enum {
	REJECT_NO_LISTENER = 8,
	REJECT_BY_PROGRAM = 28,
};

/* The connection manager's reject codes. Those from 18 to 23 repeat 12 to 17 for the other path. */
static const char *const reasons[] = {
	[1] = "the peer has no QP available",
	[3] = "the peer is out of resources",
	[4] = "the peer timed out waiting for this end",
	[5] = "the peer does not support the request",
	[6] = "the peer does not know this connection",
	[7] = "the peer holds another instance of this connection",
	[REJECT_NO_LISTENER] = "nothing listens on that port",
	[9] = "the peer does not offer this transport type",
	[10] = "the peer still holds an old connection to this QP",
	[12] = "the peer refuses the GID",
	[13] = "the peer refuses the LID",
	[14] = "the peer refuses the service level",
	[15] = "the peer refuses the traffic class",
	[16] = "the peer refuses the hop limit",
	[17] = "the peer refuses the packet rate",
	[18 ... 23] = "the peer refuses the alternate path",
	[24 ... 25] = "the peer redirects to another port",
	[26] = "the peer refuses the path MTU",
	[27] = "the peer grants too few responder resources",
	[REJECT_BY_PROGRAM] = "the listening program refused it",
	[29] = "the peer refuses the RNR retry count",
	[30] = "the connection id is already in use",
	[31] = "the peer speaks another version of the protocol",
	[32 ... 33] = "the peer refuses the flow label",
	[35] = "the peer does not support a vendor option",
};

char *format_cm_status(char *text, const struct ibtap_cm_record *record)
{
	int32_t status = record->status;

	if (status < 0)
		return ibtap_format_errno(text, -(uint32_t)status);
	if (record->kind == IBTAP_CM_REJECTED && (size_t)status < ARRAY_SIZE(reasons) &&
	    reasons[status])
		return format_phrase(text, "%s (reason %d)", reasons[status], status);
	return format_phrase(text, "status %d", status);
}

/* Each side counts the attempts that it sees, and the larger count stands. */
struct attempts {
	struct finding *finding;
	uint64_t count[2];
};

/* NULL if the other side has already told of this attempt. */
static struct finding *raise_attempt(struct model *model, const struct cm_id *id,
				     const struct ibtap_cm_record *record, const char *cause)
{
	const struct ibtap_record *head = &record->head;
	struct owner *owner = owner_of(model, head);
	uint64_t root = hash_bytes(
		hash_bytes(SCOPE(owner->host), owner->summary.name, strlen(owner->summary.name)),
		&id->dst, sizeof(id->dst));
	struct attempts *attempts;

	root = hash_pair(root, record->kind == IBTAP_CM_REJECTED ? (uint32_t)record->status : 0);
	attempts = hash_get(&model->folds, SCOPE(cause), root);
	if (!attempts) {
		attempts = ARENA_NEW(&model->arena, struct attempts);
		hash_put(&model->arena, &model->folds, SCOPE(cause), root, attempts);
	}
	if (attempts->count[head->side]++ < attempts->count[!head->side])
		return NULL;
	return raise_finding(model, &(struct claim){ cause, true, model->now, owner,
						     device_of(model, head), id->qp_num, root });
}

static void explain_reject(struct model *model, const struct cm_id *id,
			   const struct ibtap_cm_record *record)
{
	struct finding *finding = raise_attempt(model, id, record, "cm-rejected");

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
	struct finding *finding = raise_attempt(model, id, record, "cm-unresolved");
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
	struct finding *finding = raise_attempt(model, id, record, "peer-unreachable");

	if (!finding)
		return;
	say(model, finding, "the connection never worked: the request to %s got no reply (%s).",
	    ENDPOINT_TEXT(&id->dst), CM_STATUS_TEXT(record));
	advise(model, finding,
	       "Check that the peer has an RDMA device on that address, that its program handles connection requests, and that RoCE's UDP port 4791 is open.");
}

void check_cm(struct model *model, const struct cm_id *id, const struct ibtap_cm_record *record)
{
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

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* rdma_cm ids and asynchronous events: the timeline, and what they mean for the QPs. */
#include "analysis/model/connections.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/objects.h"
#include "analysis/model/peers.h"
#include "analysis/model/ports.h"

/* The connection manager's reject codes. Those from 18 to 23 repeat 12 to 17 for the other path. */
static const char *const reasons[] = {
	[1] = "the peer has no QP available",
	[3] = "the peer is out of resources",
	[4] = "the peer timed out waiting for this end",
	[5] = "the peer does not support the request",
	[6] = "the peer does not know this connection",
	[7] = "the peer holds another instance of this connection",
	[8] = "nothing listens on that port",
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
	[28] = "the listening program refused it",
	[29] = "the peer refuses the RNR retry count",
	[30] = "the connection id is already in use",
	[31] = "the peer speaks another version of the protocol",
	[32 ... 33] = "the peer refuses the flow label",
	[35] = "the peer does not support a vendor option",
};

char *format_cm_status(char *text, const struct cm_id *id, const struct ibtap_cm_record *record)
{
	int32_t status = record->status;

	if (id->reject_reason)
		return format_phrase(text, "%s", id->reject_reason);
	/* iWARP's rejects have no reasons. */
	if (record->kind == IBTAP_CM_REJECTED && status == -ECONNREFUSED)
		return format_phrase(
			text,
			"nothing listens on that port, or the listener refused it (ECONNREFUSED)");
	if (record->kind == IBTAP_CM_REJECTED && status == -ECONNRESET)
		return format_phrase(text, "the listener refused it or went away (ECONNRESET)");
	if (status < 0)
		return ibtap_format_errno(text, -(uint32_t)status);
	if (record->kind == IBTAP_CM_REJECTED && (size_t)status < ARRAY_SIZE(reasons) &&
	    reasons[status])
		return format_phrase(text, "%s (reason %d)", reasons[status], status);
	return format_phrase(text, "status %d", status);
}

static uint64_t scope_of(struct model *model, const struct ibtap_record *record)
{
	return is_user_record(record) ? SCOPE(owner_of(model, record)) : SCOPE(model->input->host);
}

static struct cm_id *id_of(struct model *model, const struct ibtap_record *record, uint64_t address)
{
	uint64_t scope = scope_of(model, record);
	struct cm_id *id = hash_get(&model->cm_ids, scope, address);

	if (!id) {
		id = arena_lend(&model->arena, 1, sizeof(*id));
		hash_put(&model->arena, &model->cm_ids, scope, address, id);
	} else if (record->type != IBTAP_EVENT_cm_create_id &&
		   record->type != IBTAP_EVENT_cm_existing) {
		return id;
	}
	*id = (struct cm_id){ .qp_num = UNKNOWN, .timeout_ms = UNKNOWN };
	return id;
}

static void update_id(struct cm_id *id, const struct ibtap_cm_record *record)
{
	if (record->src.family)
		id->src = record->src;
	/* Where the caller wanted to go stays, whatever a failed step leaves in the id. */
	if (record->dst.family && (!id->dst.port || record->head.type != IBTAP_EVENT_cm_event))
		id->dst = record->dst;
	if (record->qp_num)
		id->qp_num = record->qp_num;
	id->timeout_ms = FIELD_OR(record, cm, timeout_ms, id->timeout_ms);
	if (record->head.type == IBTAP_EVENT_cm_connect && IBTAP_HAS(record, cm, initiator_depth)) {
		id->has_depths = true;
		id->responder_resources = record->responder_resources;
		id->initiator_depth = record->initiator_depth;
	}
	id->is_passive |= record->head.type == IBTAP_EVENT_cm_accept ||
			  (record->head.type == IBTAP_EVENT_cm_event &&
			   record->kind == IBTAP_CM_CONNECT_REQUEST);
}

static void add_moment(struct model *model, const struct ibtap_record *record, uint32_t qp_num,
		       bool is_failure, const char *text)
{
	struct device *device = device_of(model, record);
	struct qp *qp = qp_find(model, device, qp_num);
	struct moment *moment = timeline_add(model, &model->result.connections,
					     owner_of(model, record), "%s", text);

	moment->device = device->raw_name[0] ? device->name : NULL;
	moment->qp_num = qp_num;
	moment->is_failure = is_failure;
	moment->is_of_device = moment->device && !record->origin.owner[0] && !record->origin.pid;
	if (qp)
		add_to_story(model, qp, "%s", text);
}

static void list_cm(struct model *model, const struct cm_id *id,
		    const struct ibtap_cm_record *record)
{
	bool is_event = record->head.type == IBTAP_EVENT_cm_event;
	const char *what = is_event ? NAMED(CM, record->kind)
				    : ibtap_event(record->head.type)->name + sizeof("cm");
	const char *where = id->dst.port     ? PHRASE(" (peer %s)", ENDPOINT_TEXT(&id->dst))
			    : id->src.family ? PHRASE(" on %s", ENDPOINT_TEXT(&id->src))
					     : "";
	const char *why = record->error ? ERRNO_TEXT(record->error)
			  : (is_event && record->status) || id->reject_reason
				  ? CM_STATUS_TEXT(id, record)
				  : NULL;

	add_moment(model, &record->head, id->qp_num, why,
		   PHRASE("%s%s%s%s", what, where, why ? ": " : "", why ?: ""));
}

static bool is_worth_listing(const struct ibtap_cm_record *record)
{
	switch (record->head.type) {
	case IBTAP_EVENT_cm_create_id:
	case IBTAP_EVENT_cm_destroy_id:
	case IBTAP_EVENT_cm_existing:
	case IBTAP_EVENT_cm_bind_addr:
	case IBTAP_EVENT_cm_resolve_addr:
	case IBTAP_EVENT_cm_resolve_route:
		return record->error;
	case IBTAP_EVENT_cm_establish:
		return false;
	case IBTAP_EVENT_cm_event:
		return record->kind != IBTAP_CM_ADDR_RESOLVED &&
		       record->kind != IBTAP_CM_ROUTE_RESOLVED &&
		       record->kind != IBTAP_CM_TIMEWAIT_EXIT;
	}
	return true;
}

static bool shows_connection(const struct ibtap_cm_record *record)
{
	switch (record->head.type) {
	case IBTAP_EVENT_cm_accept:
		return !record->error;
	case IBTAP_EVENT_cm_existing:
		return record->state == IBTAP_CMS_CONNECT;
	}
	return record->head.type == IBTAP_EVENT_cm_event && record->kind == IBTAP_CM_ESTABLISHED;
}

/* Any other reliable QP has been given its peer's number by the time that it is connected. */
static bool is_iwarp(const struct qp *qp)
{
	return is_reliably_connected(qp) && (qp->summary.dest_qp_num == UNKNOWN ||
					     !qp->summary.dest_qp_num || qp->path.endpoint.port);
}

bool was_abandoned(const struct qp *qp)
{
	return qp->transport->ends_with_peer && qp->peer_end.ts &&
	       !has_disconnected(&qp->peer_end) && qp->peer_end.how != END_CUT_OFF;
}

/* On iWARP the kernel brings a QP to RTS. Another thread may post between the kernel's move and the
 * event that tells of it. */
static void establish(struct model *model, struct qp *qp)
{
	qp->transport = &iwarp_transport;
	if (qp->summary.state >= IBTAP_QPS_RTS)
		return;
	qp->summary.state = IBTAP_QPS_RTS;
	qp->connected_ts = qp->state_ts = model->now;
	qp->state_site = NULL;
	for_each_request(request, &qp->sends)
		request->state = IBTAP_QPS_RTS;
	add_to_story(model, qp, "the kernel has moved it to RTS");
}

static enum qp_ending ending_by(const struct qp *qp, const struct ibtap_cm_record *record)
{
	/* A QP that is closed because of its flushes was not flushed because of the close. */
	if (record->head.type == IBTAP_EVENT_cm_disconnect)
		return qp->has_failed ? END_DISCONNECTED_AFTER_ERROR : END_DISCONNECTED;
	if (record->head.type != IBTAP_EVENT_cm_event)
		return qp->has_failed ? END_DESTROYED : END_SHUT_DOWN;
	if (record->kind != IBTAP_CM_DISCONNECTED)
		return END_SHUT_DOWN;
	/* Nobody asked for this one. */
	if (was_abandoned(qp))
		return END_NONE;
	return !qp->peer_end.ts || qp->peer_end.how == END_CUT_OFF ? END_CUT_OFF : END_SHUT_DOWN;
}

void on_cm(struct model *model, const struct ibtap_cm_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct cm_id *id = id_of(model, head, record->id);
	struct qp *qp;

	update_id(id, record);
	if (is_worth_listing(record) && !is_echo(model, head))
		list_cm(model, id, record);
	qp = qp_find(model, device_of(model, head), id->qp_num);
	if (!qp && IBTAP_HAS(record, cm, qp_num) && record_stops_qp(head) && !is_echo(model, head))
		qp = qp_of(model, head, record->qp_num);
	/* The peer's neighbour entry has changed. That ends no connection that stands. */
	if (head->type == IBTAP_EVENT_cm_event && record->kind == IBTAP_CM_UNREACHABLE && qp &&
	    (qp->successes || (!qp->summary.created_ts && qp->summary.state == IBTAP_QPS_RTS)))
		return;
	ANNOUNCE(model, CM_STEP, .id = id, .record = (const void *)record);
	id->has_failed |= record->error || record->status;
	if (qp && !qp->end.ts && shows_connection(record) && is_iwarp(qp)) {
		establish(model, qp);
		find_peer_by_endpoints(model, qp, id);
	}
	if (qp && !qp->end.ts && id->dst.port && !qp->cm_peer.port) {
		qp->cm_peer = id->dst;
		qp->summary.peer_address =
			qp_keep_text(model, qp, &qp->cm_peer, ENDPOINT_TEXT(&id->dst));
	}
	id->reject_reason = NULL;
	id->reject_data = 0;
	if (qp && record_stops_qp(head) && ending_by(qp, record))
		qp_close(model, qp, ending_by(qp, record), record_stops_qp(head));
	if (head->type != IBTAP_EVENT_cm_event)
		id->step_ts = model->now;
	if (head->type == IBTAP_EVENT_cm_destroy_id) {
		hash_remove(&model->cm_ids, scope_of(model, head), record->id);
		free(id);
	}
}

static const char *word_reject(struct model *model, const char *owner, uint32_t status)
{
	const char *protocol = strncmp(owner, "nvme", 4) ? "SRP" : "NVMe";
	const char *reason = reject_reason_of(owner, status);

	return arena_printf(&model->arena, "the %s target refused it%s%s (%s status 0x%x)",
			    protocol, reason ? ", since " : "", reason ?: "", protocol, status);
}

void on_reject_reason(struct model *model, const struct ibtap_reject_reason_record *record)
{
	id_of(model, &record->head, record->id)->reject_reason =
		word_reject(model, owner_of(model, &record->head)->summary.name, record->reason);
}

/* Only the port shows that a program speaks NVMe. Its reject has a format of 0, then the status. */
void on_reject_data(struct model *model, const struct ibtap_reject_data_record *record)
{
	enum {
		NVME_PORT = 4420,
		NVME_DISCOVERY_PORT = 8009
	};
	struct cm_id *id = id_of(model, &record->head, record->id);
	uint16_t port = id->is_passive ? id->src.port : id->dst.port;
	uint32_t status = __builtin_bswap16(record->start);

	if ((port == NVME_PORT || port == NVME_DISCOVERY_PORT) && !(record->start >> 16) &&
	    reject_reason_of("nvme", status))
		id->reject_reason = word_reject(model, "nvme", status);
	else
		id->reject_data = record->start;
}

static char *format_subject(char *text, const struct ibtap_async_record *record)
{
	if (IBTAP_HAS(record, async, cq))
		return format_phrase(text, " on CQ %u", record->cq);
	if (IBTAP_HAS(record, async, srq))
		return format_phrase(text, " on SRQ %u", record->srq);
	return IBTAP_HAS(record, async, port) ? format_phrase(text, " on port %u", record->port)
					      : text;
}

static void take_fatal_event(struct model *model, struct qp *qp,
			     const struct ibtap_async_record *record)
{
	/* siw says so when the connection is closed just as it ends its answer to a read. */
	if (record->kind == IBTAP_ASYNC_QP_REQ_ERR && qp->transport->ends_with_peer &&
	    (qp->end.ts || qp->peer_end.ts))
		return;
	ANNOUNCE(model, FATAL_EVENT, .qp = qp, .record = (const void *)record);
	qp->summary.state = IBTAP_QPS_ERR;
	qp->has_failed = true;
}

void on_async_event(struct model *model, const struct ibtap_async_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct device *device = device_of(model, head);
	struct qp *qp = qp_find(model, device, FIELD(record, async, qp_num));
	bool is_failure = true;

	if (record->kind == IBTAP_ASYNC_PORT_ERR || record->kind == IBTAP_ASYNC_PORT_ACTIVE)
		on_port_event(model, record);
	switch (record->kind) {
	case IBTAP_ASYNC_CQ_ERR:
		break;
	case IBTAP_ASYNC_QP_FATAL:
	case IBTAP_ASYNC_QP_REQ_ERR:
	case IBTAP_ASYNC_QP_ACCESS_ERR:
		if (IBTAP_HAS(record, async, qp_num))
			take_fatal_event(model, qp ?: qp_of(model, head, record->qp_num), record);
		break;
	case IBTAP_ASYNC_PORT_ERR:
	case IBTAP_ASYNC_DEVICE_FATAL:
		device->port_down_ts = model->now;
		break;
	case IBTAP_ASYNC_LID_CHANGE:
		device->lid = 0;
		is_failure = false;
		break;
	case IBTAP_ASYNC_COMM_EST:
	case IBTAP_ASYNC_QP_LAST_WQE_REACHED:
		return;
	default:
		is_failure = false;
	}
	/* The kernel sees every event, and a program those that it reads. */
	device->has_kernel_events |= !is_user_record(head);
	if (!is_user_record(head) || !device->has_kernel_events)
		add_moment(model, head, FIELD(record, async, qp_num), is_failure,
			   PHRASE("%s%s", NAMED(ASYNC, record->kind),
				  format_subject(SCRATCH_TEXT, record)));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* librdmacm's calls and events. Its own use of verbs comes through our other wrappers. */
#include "preload/verbs/hooks.h"

#include <infiniband/ib.h>

#include "preload/core/memcheck.h"

static bool read_address(struct ibtap_endpoint *endpoint, const struct sockaddr *address)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address;
	const struct sockaddr_in *ipv4 = (const void *)address;
	const struct sockaddr_ib *ib = (const void *)address;
	struct ibtap_endpoint found = { .family = address ? address->sa_family : AF_UNSPEC };

	switch (found.family) {
	case AF_INET:
		found.port = be16toh(ipv4->sin_port);
		memcpy(found.address, &ipv4->sin_addr, sizeof(ipv4->sin_addr));
		break;
	case AF_INET6:
		found.port = be16toh(ipv6->sin6_port);
		memcpy(found.address, &ipv6->sin6_addr, sizeof(found.address));
		break;
	case AF_IB:
		found.port = be64toh(ib->sib_sid);
		memcpy(found.address, &ib->sib_addr, sizeof(found.address));
		break;
	default:
		return false;
	}
	*endpoint = found;
	return true;
}

static void put_addresses(struct ibtap_cm_record *record, const struct sockaddr *src,
			  const struct sockaddr *dst)
{
	if (read_address(&record->src, src))
		MARK_PRESENT(record, cm, src);
	if (read_address(&record->dst, dst))
		MARK_PRESENT(record, cm, dst);
}

static struct ibv_context *context_of(const struct rdma_cm_id *id)
{
	return id ? id->verbs : NULL;
}

/* Reads the id before the call: by the time that returns, another thread may have destroyed it. */
static struct ibtap_cm_record begin(uint8_t type, const struct rdma_cm_id *id)
{
	/* Not id->qp itself, which dangles in a program that has called ibv_destroy_qp. */
	const struct object *qp = object_find(id ? id->qp : NULL, OBJECT_QP);
	struct ibtap_cm_record record = { 0 };

	RECORD_BEGIN(&record, cm, cm_event, context_of(id));
	record.head.type = type;
	if (!id)
		return record;
	IBTAP_SET(&record, cm, id, (uintptr_t)id);
	IBTAP_SET(&record, cm, port_space, id->ps);
	put_addresses(&record, &id->route.addr.src_addr, &id->route.addr.dst_addr);
	if (qp)
		IBTAP_SET(&record, cm, qp_num, qp->id);
	return record;
}

static int end(struct ibtap_cm_record *record, int result)
{
	IBTAP_SET(record, cm, error, error_of(result));
	if (record->head.type == IBTAP_EVENT_cm_event)
		emit(&record->head);
	else
		emit_result(&record->head, NULL);
	return result;
}

static void put_parameters(struct ibtap_cm_record *record, const struct rdma_conn_param *param)
{
	if (!param)
		return;
	IBTAP_SET(record, cm, responder_resources, param->responder_resources);
	IBTAP_SET(record, cm, initiator_depth, param->initiator_depth);
	IBTAP_SET(record, cm, retry_count, param->retry_count);
	IBTAP_SET(record, cm, rnr_retry_count, param->rnr_retry_count);
}

static struct ibtap_cm_record begin_connecting(uint8_t type, const struct rdma_cm_id *id,
					       const struct rdma_conn_param *param)
{
	struct ibtap_cm_record record = begin(type, id);

	put_parameters(&record, param);
	if (param && id && !id->qp)
		IBTAP_SET(&record, cm, qp_num, param->qp_num);
	return record;
}

/* Protocols put their reason first. The rest may be anything, and is not recorded. */
static void emit_reject_data(const struct rdma_cm_id *id, const void *data, uint8_t size)
{
	struct ibtap_reject_data_record record;
	uint32_t start = 0;

	if (!id || !data || !size)
		return;
	memcpy(&start, data, size < sizeof(start) ? size : sizeof(start));
	memcheck_defined(&start, sizeof(start));
	RECORD_BEGIN(&record, reject_data, cm_reject_data, id->verbs);
	IBTAP_SET(&record, reject_data, id, (uintptr_t)id);
	IBTAP_SET(&record, reject_data, size, size);
	IBTAP_SET(&record, reject_data, start, be32toh(start));
	emit(&record.head);
}

static struct ibtap_cm_record begin_rejecting(const struct rdma_cm_id *id, const void *data,
					      uint8_t size)
{
	emit_reject_data(id, data, size);
	return begin(IBTAP_EVENT_cm_reject, id);
}

EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
			  enum rdma_port_space space)
{
	CALL_BEGINS(RDMA_CREATE_ID, NULL);
	uint64_t owners = 0;
	int result = REAL_OWNED(owners_of_channel(channel) ?: &owners, NULL,
				rdma_create_id)(channel, id, context, space);
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_create_id, result ? NULL : *id);

	if (!result && !channel)
		set_channel_owners((*id)->channel, owners);
	IBTAP_SET(&record, cm, port_space, space);
	return end(&record, result);
}

/* Makes its id out of our sight, and then resolves through our wrappers. */
EXPORT int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *info, struct ibv_pd *pd,
			  struct ibv_qp_init_attr *attr)
{
	CALL_BEGINS(RDMA_CREATE_EP, NULL);
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_create_id, NULL);
	uint64_t owners = 0;
	int result = REAL_OWNED(&owners, NULL, rdma_create_ep)(id, info, pd, attr);

	IBTAP_SET(&record, cm, port_space, info->ai_port_space);
	if (!result) {
		IBTAP_SET(&record, cm, id, (uintptr_t)*id);
		set_channel_owners((*id)->channel, owners);
	}
	return end(&record, result);
}

EXPORT int rdma_destroy_id(struct rdma_cm_id *id)
{
	struct ibtap_call_record call = call_record(IBTAP_CALL_RDMA_DESTROY_ID, context_of(id));
	struct ibtap_cm_record record;

	IBTAP_SET(&call, call, object, (uintptr_t)id);
	if (id)
		put_held_cm_events(&call, id);
	emit_with_stack(&call.head, CALL_SITE());
	record = begin(IBTAP_EVENT_cm_destroy_id, id);
	return end(&record, REAL_CM(id, rdma_destroy_id)(id));
}

EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	CALL_BEGINS(RDMA_BIND_ADDR, context_of(id));
	int result = REAL_CM(id, rdma_bind_addr)(id, address);
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_bind_addr, id);

	if (result)
		put_addresses(&record, address, NULL);
	return end(&record, result);
}

EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src, struct sockaddr *dst,
			     int timeout_ms)
{
	CALL_BEGINS(RDMA_RESOLVE_ADDR, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_resolve_addr, id);

	put_addresses(&record, src, dst);
	IBTAP_SET(&record, cm, timeout_ms, timeout_ms);
	return end(&record, REAL_CM(id, rdma_resolve_addr)(id, src, dst, timeout_ms));
}

EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	CALL_BEGINS(RDMA_RESOLVE_ROUTE, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_resolve_route, id);

	IBTAP_SET(&record, cm, timeout_ms, timeout_ms);
	return end(&record, REAL_CM(id, rdma_resolve_route)(id, timeout_ms));
}

EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	CALL_BEGINS(RDMA_LISTEN, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_listen, id);

	return end(&record, REAL_CM(id, rdma_listen)(id, backlog));
}

EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	CALL_BEGINS(RDMA_CONNECT, context_of(id));
	struct ibtap_cm_record record = begin_connecting(IBTAP_EVENT_cm_connect, id, param);

	return end(&record, REAL_CM(id, rdma_connect)(id, param));
}

EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	CALL_BEGINS(RDMA_ACCEPT, context_of(id));
	struct ibtap_cm_record record = begin_connecting(IBTAP_EVENT_cm_accept, id, param);

	return end(&record, REAL_CM(id, rdma_accept)(id, param));
}

EXPORT int rdma_establish(struct rdma_cm_id *id)
{
	CALL_BEGINS(RDMA_ESTABLISH, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_establish, id);

	return end(&record, REAL_CM(id, rdma_establish)(id));
}

EXPORT int rdma_reject(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	CALL_BEGINS(RDMA_REJECT, context_of(id));
	struct ibtap_cm_record record = begin_rejecting(id, data, size);

	return end(&record, REAL_CM(id, rdma_reject)(id, data, size));
}

EXPORT int rdma_reject_ece(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	CALL_BEGINS(RDMA_REJECT, context_of(id));
	struct ibtap_cm_record record = begin_rejecting(id, data, size);

	return end(&record, REAL_CM(id, rdma_reject_ece)(id, data, size));
}

EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	CALL_BEGINS(RDMA_DISCONNECT, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_disconnect, id);

	return end(&record, REAL_CM(id, rdma_disconnect)(id));
}

EXPORT int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *group, void *context)
{
	CALL_BEGINS(RDMA_JOIN_MULTICAST, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_join_multicast, id);

	put_addresses(&record, NULL, group);
	return end(&record, REAL_CM(id, rdma_join_multicast)(id, group, context));
}

EXPORT int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *attr,
				  void *context)
{
	CALL_BEGINS(RDMA_JOIN_MULTICAST, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_join_multicast, id);

	if (attr->comp_mask & RDMA_CM_JOIN_MC_ATTR_ADDRESS)
		put_addresses(&record, NULL, attr->addr);
	return end(&record, REAL_CM(id, rdma_join_multicast_ex)(id, attr, context));
}

EXPORT int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *group)
{
	CALL_BEGINS(RDMA_LEAVE_MULTICAST, context_of(id));
	struct ibtap_cm_record record = begin(IBTAP_EVENT_cm_leave_multicast, id);

	put_addresses(&record, NULL, group);
	return end(&record, REAL_CM(id, rdma_leave_multicast)(id, group));
}

EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **got)
{
	int result = REAL_OWNED(owners_of_channel(channel), NULL, rdma_get_cm_event)(channel, got);
	const struct rdma_cm_event *event;
	struct ibtap_cm_record record;

	if (result)
		return result;
	event = *got;
	hold_cm_event(event);
	if (event->event == RDMA_CM_EVENT_REJECTED)
		emit_reject_data(event->id, event->param.conn.private_data,
				 event->param.conn.private_data_len);
	record = begin(IBTAP_EVENT_cm_event, event->id);
	IBTAP_SET(&record, cm, kind, event->event);
	IBTAP_SET(&record, cm, status, event->status);
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && event->id->qp_type != IBV_QPT_UD)
		put_parameters(&record, &event->param.conn);
	return end(&record, 0);
}

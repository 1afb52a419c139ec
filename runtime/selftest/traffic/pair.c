/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes two QPs, and connects them through their own port. */
#include <ifaddrs.h>
#include <rdma/rdma_cma.h>

#include "selftest/traffic/traffic.h"

#define RESOLVE_MS 2000

struct ibv_mr *register_buffer(const struct pair *pair, int rights)
{
	static _Alignas(BUFFER_SIZE) char buffers[PLANNED_ENDS + 1][BUFFER_SIZE];
	static size_t used;
	struct ibv_mr *mr;

	NEED(used < ARRAY_SIZE(buffers));
	/* In parentheses, since the macro would need a newer libibverbs. */
	mr = (ibv_reg_mr)(pair->pd, buffers[used++], BUFFER_SIZE, rights);
	if (!mr)
		give_up("cannot register %d bytes: %m; see `ulimit -l`", BUFFER_SIZE);
	return mr;
}

static void make_end(const struct pair *pair, struct end *end)
{
	struct ibv_qp_init_attr_ex wish = {
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (pair->uses_builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = pair->pd,
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .port_num = pair->port.number,
				    .qp_access_flags = ALL_RIGHTS };

	end->mr = register_buffer(pair, ALL_RIGHTS);
	NEED(end->cq = ibv_create_cq(pair->port.context, 2 * QUEUE_DEPTH, NULL, NULL, 0));
	wish.send_cq = wish.recv_cq = end->cq;
	end->qp = ibv_create_qp_ex(pair->port.context, &wish);
	if (pair->uses_builders && !(end->qp && ibv_qp_to_qp_ex(end->qp)))
		exit(SCENARIO_UNSUPPORTED);
	if (!end->qp)
		give_up("cannot make a reliably connected QP, which the self-test needs: %m");
	NEED(!ibv_modify_qp(end->qp, &init,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
}

static void connect_end(const struct pair *pair, const struct end *end, const struct end *peer)
{
	const struct port *port = &pair->port;
	struct ibv_qp_attr path = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = port->attributes.active_mtu,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = { .grh = { .dgid = port->gid,
				      .sgid_index = port->gid_index < 0 ? 0 : port->gid_index,
				      .hop_limit = 1 },
			     .dlid = port->attributes.lid,
			     .is_global = port->gid_index >= 0,
			     .port_num = port->number },
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = pair->is_impatient ? 16 : 18,
		.retry_cnt = pair->is_impatient ? 2 : 6,
		.rnr_retry = 1,
	};

	NEED(!ibv_modify_qp(end->qp, &path,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	path.qp_state = IBV_QPS_RTS;
	NEED(!ibv_modify_qp(end->qp, &path,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

/* An iWARP device does not tell its addresses, so each of the host's is tried. */
static struct rdma_cm_id *bind_to_device(struct rdma_event_channel *channel, const char *device)
{
	struct ifaddrs *all;
	struct rdma_cm_id *id;

	NEED(!getifaddrs(&all));
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		if (!one->ifa_addr ||
		    (one->ifa_addr->sa_family != AF_INET && one->ifa_addr->sa_family != AF_INET6))
			continue;
		NEED(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
		if (!rdma_bind_addr(id, one->ifa_addr) && id->verbs &&
		    !strcmp(id->verbs->device->name, device))
			return id;
		rdma_destroy_id(id);
	}
	give_up("%s has no IP address", device);
}

static struct rdma_cm_id *await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	NEED(!rdma_get_cm_event(channel, &event));
	if (event->event != type)
		give_up("the connection got %s in place of %s", rdma_event_str(event->event),
			rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void connect_through_cm(const struct pair *pair)
{
	struct rdma_conn_param terms = { .responder_resources = 1,
					 .initiator_depth = 1,
					 .qp_num = pair->near.qp->qp_num };
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *caller, *called;

	NEED(channel = rdma_create_event_channel());
	listener = bind_to_device(channel, pair->port.context->device->name);
	NEED(!rdma_listen(listener, 1));
	NEED(!rdma_create_id(channel, &caller, NULL, RDMA_PS_TCP));
	NEED(!rdma_resolve_addr(caller, NULL, rdma_get_local_addr(listener), RESOLVE_MS));
	await(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	NEED(!rdma_resolve_route(caller, RESOLVE_MS));
	await(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	NEED(!rdma_connect(caller, &terms));
	called = await(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	if (rdma_get_dst_port(called) != rdma_get_src_port(caller))
		give_up("somebody else connected to the self-test's port");
	terms.qp_num = pair->far.qp->qp_num;
	NEED(!rdma_accept(called, &terms));
	for (int end = 0; end < PLANNED_ENDS; end++)
		await(channel, RDMA_CM_EVENT_ESTABLISHED);
}

void connect_pair(struct pair *pair)
{
	NEED(pair->pd = ibv_alloc_pd(pair->port.context));
	make_end(pair, &pair->near);
	make_end(pair, &pair->far);
	if (is_iwarp(&pair->port))
		return connect_through_cm(pair);
	connect_end(pair, &pair->near, &pair->far);
	connect_end(pair, &pair->far, &pair->near);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A workload for the lab.
 *   control_calls ADDRESS       makes each kind of control call, and prints what it got as JSON
 *   control_calls ADDRESS PORT  sends the test's own server more than its receives can hold
 */
#include <arpa/inet.h>
#include <errno.h>
#include <rdma/rdma_verbs.h>
#include <unistd.h>

#include "workloads/pair.h"

enum {
	LISTEN_PORT = 7471,
	RESOLVE_MS = 60000,
	MR_SIZE = 12288,
	OVERSIZE = 65536,
};

static char memory[OVERSIZE];

static void await_async(struct ibv_context *context, enum ibv_event_type wanted)
{
	struct ibv_async_event event;

	MUST(!ibv_get_async_event(context, &event) && event.event_type == wanted);
	ibv_ack_async_event(&event);
}

/* One receive out of four takes the SRQ below its limit. */
static void reach_srq_limit(struct ibv_qp *sender, struct ibv_srq *srq, const struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)mr->addr, 64, mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr send = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND },
			   *bad_send;

	for (int i = 0; i < 4; i++)
		MUST(!ibv_post_srq_recv(srq, &receive, &bad_receive));
	MUST(!ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 4 }, IBV_SRQ_LIMIT));
	send.send_flags = IBV_SEND_SIGNALED;
	MUST(!ibv_post_send(sender, &send, &bad_send));
	await_async(srq->context, IBV_EVENT_SRQ_LIMIT_REACHED);
	await_success(sender->send_cq, 2);
}

static int change_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

static void use_verbs(void)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 10, .max_sge = 2 } };
	struct ibv_context *context = open_first_device();
	struct ibv_qp_init_attr granted, other;
	struct ibv_qp *sender, *receiver;
	struct ibv_srq *srq;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	union ibv_gid gid;

	MUST(!ibv_query_gid(context, 1, GID_INDEX, &gid));
	MUST((pd = ibv_alloc_pd(context)));
	MUST((cq = ibv_create_cq(context, 100, NULL, NULL, 0)));
	MUST((srq = ibv_create_srq(pd, &shared)));
	MUST((mr = ibv_reg_mr(pd, memory, MR_SIZE, ALL_ACCESS)));
	granted = other = rc_attributes(cq);
	granted.cap = (struct ibv_qp_cap){ 20, 40, 3, 4, 0 };
	other.srq = srq;
	MUST((sender = ibv_create_qp(pd, &granted)));
	MUST((receiver = ibv_create_qp(pd, &other)));
	printf("{\"pid\":%d,\"sender\":%u,\"receiver\":%u,\"limits\":[%u,%u,%u,%u,%u],\"cqe\":%d,"
	       "\"srq\":[%u,%u],\"mr\":[%u,%u,%d,%lu]}\n",
	       getpid(), sender->qp_num, receiver->qp_num, granted.cap.max_send_wr,
	       granted.cap.max_recv_wr, granted.cap.max_send_sge, granted.cap.max_recv_sge,
	       granted.cap.max_inline_data, cq->cqe, shared.attr.max_wr, shared.attr.max_sge,
	       mr->lkey, mr->rkey, MR_SIZE, (unsigned long)memory);

	MUST(change_state(sender, IBV_QPS_RTS) == EINVAL);
	connect_qp(ibv_modify_qp, sender, receiver, gid);
	connect_qp(ibv_modify_qp, receiver, sender, gid);
	reach_srq_limit(sender, srq, mr);
	MUST(!change_state(sender, IBV_QPS_SQD));
	await_async(context, IBV_EVENT_SQ_DRAINED);
	MUST(!change_state(sender, IBV_QPS_ERR));
	MUST(ibv_destroy_cq(cq) == EBUSY);
	MUST(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver) && !ibv_destroy_srq(srq));
	MUST(!ibv_dereg_mr(mr) && !ibv_destroy_cq(cq) && !ibv_dealloc_pd(pd));
	ibv_close_device(context);
}

static struct rdma_cm_id *await_cm(struct rdma_event_channel *channel,
				   enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(!rdma_get_cm_event(channel, &event) && event->event == wanted);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	MUST(channel && !rdma_create_id(channel, &id, NULL, space));
	return id;
}

static void give_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attributes = rc_attributes(NULL);

	MUST(!rdma_create_qp(id, NULL, &attributes));
}

static struct rdma_cm_id *start_connecting(struct sockaddr_in server)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	MUST(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&server, RESOLVE_MS));
	await_cm(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(!rdma_resolve_route(id, RESOLVE_MS));
	await_cm(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	give_qp(id);
	MUST(!rdma_connect(id, NULL));
	return id;
}

static void use_connections(struct sockaddr_in address)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = address.sin_port };
	struct rdma_cm_id *listener = new_id(RDMA_PS_TCP), *active, *passive;

	MUST(!rdma_bind_addr(listener, (struct sockaddr *)&any) && !rdma_listen(listener, 1));

	active = start_connecting(address);
	passive = await_cm(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	MUST(!rdma_reject(passive, NULL, 0));
	await_cm(active->channel, RDMA_CM_EVENT_REJECTED);
	MUST(rdma_resolve_route(active, RESOLVE_MS) && errno == EINVAL);
	rdma_destroy_ep(passive);
	rdma_destroy_ep(active);

	active = start_connecting(address);
	passive = await_cm(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(passive);
	MUST(!rdma_accept(passive, NULL));
	await_cm(active->channel, RDMA_CM_EVENT_ESTABLISHED);
	await_cm(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
	MUST(!rdma_disconnect(active));
	await_cm(listener->channel, RDMA_CM_EVENT_DISCONNECTED);
	MUST(!rdma_disconnect(passive));
	await_cm(active->channel, RDMA_CM_EVENT_DISCONNECTED);
	rdma_destroy_ep(passive);
	rdma_destroy_ep(active);
	rdma_destroy_ep(listener);
}

static void use_multicast(struct sockaddr_in address)
{
	struct sockaddr_in group = { .sin_family = AF_INET,
				     .sin_addr.s_addr = inet_addr("239.1.2.3") };
	struct rdma_cm_id *id = new_id(RDMA_PS_UDP);

	MUST(!rdma_bind_addr(id, (struct sockaddr *)&address));
	MUST(!rdma_join_multicast(id, (struct sockaddr *)&group, NULL));
	await_cm(id->channel, RDMA_CM_EVENT_MULTICAST_JOIN);
	MUST(!rdma_leave_multicast(id, (struct sockaddr *)&group));
	rdma_destroy_ep(id);
}

static void send_too_much(struct sockaddr_in server)
{
	struct rdma_cm_id *id = start_connecting(server);
	struct ibv_mr *mr;
	struct ibv_wc wc;

	await_cm(id->channel, RDMA_CM_EVENT_ESTABLISHED);
	MUST((mr = rdma_reg_msgs(id, memory, OVERSIZE)));
	MUST(!rdma_post_send(id, NULL, memory, OVERSIZE, mr, IBV_SEND_SIGNALED));
	MUST(rdma_get_send_comp(id, &wc) == 1 && wc.status != IBV_WC_SUCCESS);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(argc > 2 ? atoi(argv[2]) : LISTEN_PORT) };

	MUST(argc > 1 && inet_aton(argv[1], &address.sin_addr));
	if (argc > 2) {
		send_too_much(address);
		return 0;
	}
	use_verbs();
	use_connections(address);
	use_multicast(address);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Faults between two processes that connect through rdma_cm. The server prints "ready". */
#include <errno.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include "workloads/scenario.h"

enum {
	ROUNDS = 10,
	TIMEOUT_MS = 60000,
};

struct target {
	uint64_t addr;
	uint32_t rkey;
};

static struct rdma_event_channel *channel;
static struct rdma_cm_id *event_id;
static struct target target;

static enum rdma_cm_event_type next_event(void)
{
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;

	MUST(!rdma_get_cm_event(channel, &event));
	type = event->event;
	event_id = event->id;
	if (type == RDMA_CM_EVENT_ESTABLISHED &&
	    event->param.conn.private_data_len >= sizeof(target))
		memcpy(&target, event->param.conn.private_data, sizeof(target));
	rdma_ack_cm_event(event);
	return type;
}

void await_disconnect(void)
{
	static bool has_come;

	MUST(has_come || next_event() == RDMA_CM_EVENT_DISCONNECTED);
	has_come = true;
}

static struct rdma_cm_id *new_id(void)
{
	struct rdma_cm_id *id;

	MUST(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

static void give_qp(struct rdma_cm_id *id, uint32_t receive_size)
{
	struct ibv_qp_init_attr_ex attr;

	context = id->verbs;
	attr = equip_end(&near);
	MUST(!rdma_create_qp_ex(id, &attr));
	near.qp = id->qp;
	for (int i = 0; i < 2 * ROUNDS; i++)
		post_receive(&near, receive_size);
}

static void take_completions(int count)
{
	while (count--)
		MUST(next_status(&near) == IBV_WC_SUCCESS);
}

NAMED_SITE static void retire_target(struct ibv_mr *mr)
{
	MUST(!ibv_dereg_mr(mr));
}

static void serve(const char *fault, struct sockaddr *address)
{
	struct rdma_conn_param param = { .private_data = &target,
					 .private_data_len = sizeof(target),
					 .rnr_retry_count = 7 };
	struct rdma_cm_id *listener = new_id(), *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	MUST(!rdma_bind_addr(listener, address) && !rdma_listen(listener, 1));
	puts("ready");
	fflush(stdout);
	MUST(next_event() == RDMA_CM_EVENT_CONNECT_REQUEST);
	id = event_id;
	if (!strcmp(fault, "refused"))
		return MUST(!rdma_reject(id, NULL, 0));
	give_qp(id, 64);
	MUST(mr = register_buffer(near.pd, BUFFER_SIZE, ALL_ACCESS));
	target = (struct target){ (uintptr_t)mr->addr, mr->rkey };
	MUST(!rdma_accept(id, &param) && next_event() == RDMA_CM_EVENT_ESTABLISHED);
	for (int round = 1; round <= ROUNDS; round++) {
		take_completions(1);
		if (round == ROUNDS && !strcmp(fault, "rkey_deregistered"))
			retire_target(mr);
		post(&near, work(IBV_WR_SEND, 8));
		take_completions(1);
	}
	if (!strcmp(fault, "peer_killed"))
		raise(SIGKILL);
	await_disconnect();
	rdma_disconnect(id);
	while (ibv_poll_cq(near.cq, 1, &wc) > 0)
		;
}

static enum rdma_cm_event_type dial(struct rdma_cm_id *id, struct sockaddr *address)
{
	struct rdma_conn_param param = { .retry_count = 3, .rnr_retry_count = 7 };
	uint8_t ack_timeout = 17;

	if (rdma_resolve_addr(id, NULL, address, TIMEOUT_MS) ||
	    next_event() != RDMA_CM_EVENT_ADDR_RESOLVED)
		return RDMA_CM_EVENT_ADDR_ERROR;
	MUST(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1));
	MUST(!rdma_resolve_route(id, TIMEOUT_MS) && next_event() == RDMA_CM_EVENT_ROUTE_RESOLVED);
	give_qp(id, 64);
	if (!rdma_connect(id, &param))
		return next_event();
	MUST(is_iwarp() && errno == ECONNREFUSED);
	return RDMA_CM_EVENT_REJECTED;
}

static void call(const char *fault, struct sockaddr *address)
{
	struct rdma_cm_id *id = new_id();
	enum rdma_cm_event_type outcome = dial(id, address);
	struct work write;
	int refusal;

	if (!strcmp(fault, "cm_unresolved"))
		return MUST(outcome == RDMA_CM_EVENT_ADDR_ERROR);
	for (int i = 0; i < 2 && !strcmp(fault, "cm_rejected"); i++)
		outcome = dial(new_id(), address);
	if (!strcmp(fault, "cm_rejected") || !strcmp(fault, "refused"))
		return MUST(outcome == RDMA_CM_EVENT_REJECTED);
	MUST(outcome == RDMA_CM_EVENT_ESTABLISHED);
	write = work(IBV_WR_RDMA_WRITE, 64);
	write.remote_addr = target.addr;
	write.rkey = target.rkey;
	for (int round = 1; round <= ROUNDS; round++) {
		succeed(write);
		post(&near, work(IBV_WR_SEND, 8));
		take_completions(2);
	}
	if (!strcmp(fault, "peer_killed")) {
		/* An empty write needs no key, so it does not matter whether the MR or the QP goes
		 * first. */
		write.sge.length = 0;
		do
			refusal = try_post(&near, write);
		while (!refusal && next_status(&near) == IBV_WC_SUCCESS);
		/* siw refuses a post while it closes the connection. */
		return MUST(!refusal || (is_iwarp() && refusal == ENOTCONN));
	}
	if (!strcmp(fault, "rkey_deregistered"))
		fail(write);
	else if (!strcmp(fault, "receive_too_small"))
		fail(work(IBV_WR_SEND, 128));
	/* On iWARP it fails if the connection has ended. */
	MUST(!rdma_disconnect(id) || is_iwarp());
	await_disconnect();
	MUST(next_status(&near) == IBV_WC_WR_FLUSH_ERR);
}

static struct sockaddr *resolve(const char *address, const char *port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	static struct addrinfo *found;

	MUST(!getaddrinfo(address, port, &hints, &found));
	return found->ai_addr;
}

void connect_through_cm(void)
{
	struct rdma_conn_param param = { .responder_resources = 4, .initiator_depth = 4 };
	struct rdma_cm_id *listener, *id;

	MUST(channel = rdma_create_event_channel());
	listener = new_id();
	id = new_id();
	MUST(!rdma_bind_addr(listener, resolve(getenv("LAB_ADDR"), "0")) &&
	     !rdma_listen(listener, 1));
	MUST(!rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener), TIMEOUT_MS) &&
	     next_event() == RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(!rdma_resolve_route(id, TIMEOUT_MS) && next_event() == RDMA_CM_EVENT_ROUTE_RESOLVED);
	param.qp_num = near.qp->qp_num;
	MUST(!rdma_connect(id, &param) && next_event() == RDMA_CM_EVENT_CONNECT_REQUEST);
	param.qp_num = far.qp->qp_num;
	MUST(!rdma_accept(event_id, &param));
	for (int i = 0; i < 2; i++)
		MUST(next_event() == RDMA_CM_EVENT_ESTABLISHED);
}

int run_cm_role(const char *role, const char *fault, const char *address, const char *port)
{
	MUST(channel = rdma_create_event_channel());
	(strcmp(role, "server") ? call : serve)(fault, resolve(address, port));
	return 0;
}

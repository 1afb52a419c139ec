/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios of rdma_cm in one process, which is both client and server at $LAB_ADDR. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>
#include "workloads/scenario.h"

enum {
	NVME_PORT = 4420,
	TIMEOUT_MS = 60000,
};

static struct rdma_event_channel *clients, *servers;
static struct rdma_cm_id *listener;
static struct sockaddr_in address = { .sin_family = AF_INET };

static struct rdma_cm_id *new_id(struct rdma_event_channel **channel)
{
	struct rdma_cm_id *id;

	MUST((*channel = *channel ?: rdma_create_event_channel()) &&
	     !rdma_create_id(*channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

/* An id that outlives its connection by a second gets TIMEWAIT_EXIT, between any two events. */
static struct rdma_cm_event *take(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	MUST(!rdma_get_cm_event(channel, &event));
	while (event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT)
		MUST(!rdma_ack_cm_event(event) && !rdma_get_cm_event(channel, &event));
	MUST(event->event == type);
	return event;
}

/* A port of 0 is any. */
static void listen_on(uint16_t port)
{
	MUST(inet_pton(AF_INET, getenv("LAB_ADDR") ?: "", &address.sin_addr) == 1);
	address.sin_port = htons(port);
	listener = new_id(&servers);
	MUST(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 4));
	address.sin_port = rdma_get_src_port(listener);
}

NAMED_SITE static struct rdma_cm_id *new_client(void)
{
	struct rdma_cm_id *id;

	MUST((clients = clients ?: rdma_create_event_channel()) &&
	     !rdma_create_id(clients, &id, NULL, RDMA_PS_TCP));
	MUST(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, TIMEOUT_MS));
	rdma_ack_cm_event(take(clients, RDMA_CM_EVENT_ADDR_RESOLVED));
	MUST(!rdma_resolve_route(id, TIMEOUT_MS));
	rdma_ack_cm_event(take(clients, RDMA_CM_EVENT_ROUTE_RESOLVED));
	return id;
}

static struct rdma_cm_id *client_with_qp(void)
{
	struct rdma_cm_id *id = new_client();

	MUST(!rdma_create_qp(
		id, NULL,
		&(struct ibv_qp_init_attr){ .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1, 0 } }));
	return id;
}

/* Returns the server's id for it. */
static struct rdma_cm_id *request(struct rdma_cm_id *client)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(!rdma_connect(client, &(struct rdma_conn_param){ .responder_resources = 16,
							      .initiator_depth = 1 }));
	event = take(servers, RDMA_CM_EVENT_CONNECT_REQUEST);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void be_rejected(uint16_t port, const void *data, uint8_t size)
{
	listen_on(port);
	MUST(!rdma_reject(request(client_with_qp()), data, size));
	rdma_ack_cm_event(take(clients, RDMA_CM_EVENT_REJECTED));
}

SCENARIO(rejected_by_nvme_target)
{
	be_rejected(NVME_PORT, (uint8_t[]){ 0, 0, 8, 0 }, 4);
}

SCENARIO(rejected_with_data)
{
	be_rejected(0, (uint8_t[]){ 0, 0, 8, 0, 0xff }, 5);
}

SCENARIO(request_unanswered)
{
	listen_on(0);
	request(client_with_qp());
	expect_to_hang(4);
	pause();
}

SCENARIO(cm_event_unacknowledged)
{
	struct rdma_cm_id *client;

	listen_on(0);
	client = new_id(&clients);
	MUST(!rdma_resolve_addr(client, NULL, (struct sockaddr *)&address, TIMEOUT_MS));
	take(clients, RDMA_CM_EVENT_ADDR_RESOLVED);
	expect_to_hang(3);
	rdma_destroy_id(client);
}

SCENARIO(pd_of_other_context)
{
	struct ibv_qp_init_attr_ex attr = equip_end(&near);

	listen_on(0);
	MUST(rdma_create_qp(new_client(), near.pd, (struct ibv_qp_init_attr *)&attr));
	give_up();
}

SCENARIO(connect_depth_over_device)
{
	listen_on(0);
	MUST(rdma_connect(client_with_qp(),
			  &(struct rdma_conn_param){
				  .initiator_depth = device_limits().max_qp_init_rd_atom + 16 }));
	give_up();
}

SCENARIO(address_in_use)
{
	listen_on(0);
	MUST(rdma_bind_addr(new_id(&clients), (struct sockaddr *)&address));
	give_up();
}

/* The client tidies up after each connection, and the server does not. */
SCENARIO(cm_id_leak)
{
	listen_on(0);
	for (int i = 0; i < 20; i++) {
		struct rdma_cm_id *client = client_with_qp(), *served = request(client);

		MUST(!rdma_create_qp(served, NULL,
				     &(struct ibv_qp_init_attr){ .qp_type = IBV_QPT_RC,
								 .cap = { 4, 4, 1, 1, 0 } }));
		MUST(!rdma_accept(served, NULL));
		rdma_ack_cm_event(take(clients, RDMA_CM_EVENT_ESTABLISHED));
		rdma_ack_cm_event(take(servers, RDMA_CM_EVENT_ESTABLISHED));
		MUST(!rdma_disconnect(client));
		rdma_ack_cm_event(take(servers, RDMA_CM_EVENT_DISCONNECTED));
		MUST(!rdma_disconnect(served));
		rdma_ack_cm_event(take(clients, RDMA_CM_EVENT_DISCONNECTED));
		rdma_destroy_qp(served);
		rdma_destroy_ep(client);
	}
}

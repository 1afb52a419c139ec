/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic connections that come and go, as those of a server do. */
#ifndef IBTAP_TEST_CHURN_H
#define IBTAP_TEST_CHURN_H

#include <sys/socket.h>
#include "analysis/script.h"

static inline void own_cq(const struct actor *end, enum ibtap_event_type type)
{
	begin(end, type);
	SET(cq, cq, end->qp_num);
	SET(cq, cqe, 2 * DEPTH);
	emit(end);
}

static inline void step_cm(const struct actor *end, enum ibtap_event_type type, uint32_t kind,
			   bool is_server)
{
	const struct ibtap_endpoint ends[] = {
		{ AF_INET, (uint16_t)(end->qp_num / 2 % 60000 + 1), { 10, 0, 0, 1 } },
		{ AF_INET, 7471, { 10, 0, 0, 2 } },
	};

	begin(end, type);
	SET(cm, id, end->qp_num);
	SET(cm, qp_num, end->qp_num);
	SET(cm, src, ends[is_server]);
	SET(cm, dst, ends[!is_server]);
	if (type == IBTAP_EVENT_cm_event)
		SET(cm, kind, kind);
	emit(end);
}

static inline void make_queues(const struct actor *end)
{
	own_cq(end, IBTAP_EVENT_cq_create);
	begin_qp(end, IBTAP_EVENT_qp_create);
	SET(qp, send_cq, end->qp_num);
	SET(qp, recv_cq, end->qp_num);
	emit(end);
}

static inline void complete_in_own_cq(const struct actor *end, uint64_t wr_id, uint32_t opcode)
{
	begin_completion(end, wr_id, IBTAP_STATUS_SUCCESS);
	SET(completion, cq, end->qp_num);
	SET(completion, opcode, opcode);
	emit(end);
}

/* Each has its own CQs, and its own thread in the server. It sends 64 bytes, and leaves a receive.
 */
static inline void come_and_go(struct actor client, struct actor server, uint32_t number)
{
	client.qp_num = 1000 + 2 * (number % 8000000);
	server.tid = server.qp_num = client.qp_num + 1;
	step_cm(&client, IBTAP_EVENT_cm_create_id, 0, false);
	make_queues(&client);
	step_cm(&client, IBTAP_EVENT_cm_connect, 0, false);
	step_cm(&server, IBTAP_EVENT_cm_event, IBTAP_CM_CONNECT_REQUEST, true);
	make_queues(&server);
	post_receive(&server, 1, 64);
	post_receive(&server, 2, 64);
	connect_to(&server, &client);
	step_cm(&server, IBTAP_EVENT_cm_accept, 0, true);
	connect_to(&client, &server);
	step_cm(&client, IBTAP_EVENT_cm_event, IBTAP_CM_ESTABLISHED, false);
	step_cm(&server, IBTAP_EVENT_cm_event, IBTAP_CM_ESTABLISHED, true);
	post(&client, IBTAP_WR_SEND, 1, SIGNALED, 64);
	complete_in_own_cq(&server, 1, IBTAP_WC_RECV);
	complete_in_own_cq(&client, 1, IBTAP_WC_SEND);
	step_cm(&client, IBTAP_EVENT_cm_disconnect, 0, false);
	step_cm(&server, IBTAP_EVENT_cm_event, IBTAP_CM_DISCONNECTED, true);
	for (int is_server = 0; is_server <= 1; is_server++) {
		const struct actor *end = is_server ? &server : &client;

		qp(end, IBTAP_EVENT_qp_destroy);
		own_cq(end, IBTAP_EVENT_cq_destroy);
		step_cm(end, IBTAP_EVENT_cm_destroy_id, 0, is_server);
	}
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios of UD and UC messages that succeed here, and do not arrive there. */
#include "workloads/scenario.h"

enum {
	GRH_SIZE = 40
};

static void make_end_of_type(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = equip_end(end);

	attr.qp_type = type;
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND;
	MUST(end->qp = ibv_create_qp_ex(context, &attr));
}

static void make_datagram_end(struct end *end)
{
	make_end_of_type(end, IBV_QPT_UD);
	end->attr.qkey = QKEY;
	MUST(!move_end(end, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	MUST(!move_end(end, IBV_QPS_RTR, 0) && !move_end(end, IBV_QPS_RTS, IBV_QP_SQ_PSN));
}

static void prepare(int receives, uint32_t room)
{
	make_datagram_end(&near);
	make_datagram_end(&far);
	while (receives--)
		post_receive(&far, room);
}

static void send_datagrams(int count, uint32_t length, uint32_t qkey)
{
	struct ibv_ah_attr path = path_to_device(context);
	struct ibv_sge sge = work(SEND, length).sge;
	struct ibv_send_wr *bad,
		wr = { .sg_list = &sge,
		       .num_sge = 1,
		       .opcode = SEND,
		       .send_flags = IBV_SEND_SIGNALED,
		       .wr.ud = { ibv_create_ah(near.pd, &path), far.qp->qp_num, qkey } };
	struct ibv_qp_ex *qp = use_wr_api ? ibv_qp_to_qp_ex(near.qp) : NULL;

	while (count--) {
		if (qp) {
			ibv_wr_start(qp);
			qp->wr_flags = IBV_SEND_SIGNALED;
			ibv_wr_send(qp);
			ibv_wr_set_ud_addr(qp, wr.wr.ud.ah, far.qp->qp_num, qkey);
			ibv_wr_set_sge(qp, sge.lkey, sge.addr, length);
		}
		MUST(!(qp ? ibv_wr_complete(qp) : ibv_post_send(near.qp, &wr, &bad)));
		MUST(next_status(&near) == IBV_WC_SUCCESS);
	}
	MUST(!ibv_destroy_ah(wr.wr.ud.ah));
}

static void receive(int count)
{
	while (count--)
		MUST(next_status(&far) == IBV_WC_SUCCESS);
}

SCENARIO(datagram_qkey)
{
	prepare(8, 512);
	send_datagrams(8, 256, QKEY + 1);
}

SCENARIO(datagram_qkey_in_batch)
{
	use_wr_api = true;
	datagram_qkey();
}

SCENARIO(datagram_over_mtu)
{
	struct ibv_port_attr port;

	MUST(!ibv_query_port(context, 1, &port) && 128 << port.active_mtu < BUFFER_SIZE);
	prepare(1, BUFFER_SIZE);
	send_datagrams(1, (128 << port.active_mtu) + 1, QKEY);
}

SCENARIO(datagram_without_room)
{
	prepare(1, 256);
	send_datagrams(1, 256, QKEY);
}

SCENARIO(datagram_without_receive)
{
	prepare(3, 512);
	send_datagrams(8, 256, QKEY);
	receive(3);
	poll_in_vain(far.cq);
}

SCENARIO(uc_without_receive)
{
	int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

	make_end_of_type(&near, IBV_QPT_UC);
	make_end_of_type(&far, IBV_QPT_UC);
	aim_end(&near, &far);
	aim_end(&far, &near);
	for (struct end *end = &near; end; end = end == &near ? &far : NULL)
		MUST(!move_end(end, IBV_QPS_INIT, mask_for(IBV_QPS_INIT)) &&
		     !move_end(end, IBV_QPS_RTR, path) &&
		     !move_end(end, IBV_QPS_RTS, IBV_QP_SQ_PSN));
	succeed(work(SEND, 64));
	poll_in_vain(far.cq);
}

/* One is sent too soon, and again. */
SCENARIO(healthy_datagrams)
{
	prepare(0, 0);
	send_datagrams(1, 256, QKEY);
	poll_in_vain(far.cq);
	for (int i = 0; i < 20; i++) {
		post_receive(&far, 256 + GRH_SIZE);
		send_datagrams(1, 256, QKEY);
		receive(1);
	}
	poll_in_vain(far.cq);
}

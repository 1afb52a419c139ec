/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* On soft-RoCE: a write of 100 bytes with a wrong key, which fails, and four receives that are
 * flushed. */
#include "pair.h"

int main(void)
{
	static char buffer[100];
	struct ibv_context *context = open_first_device();
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, sizeof(buffer), ALL_ACCESS);
	struct ibv_qp_init_attr attr = rc_attributes(ibv_create_cq(context, 16, NULL, NULL, 0));
	struct ibv_qp *qp = ibv_create_qp(pd, &attr), *peer = ibv_create_qp(pd, &attr);
	struct ibv_sge sge = { (uintptr_t)buffer, sizeof(buffer), mr->lkey };
	struct ibv_send_wr *bad_send,
		write = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE };
	struct ibv_recv_wr *bad_recv, receive = { .sg_list = &sge, .num_sge = 1 };
	union ibv_gid gid;
	struct ibv_wc wc;

	MUST(qp && peer && !ibv_query_gid(context, 1, GID_INDEX, &gid));
	connect_qp(ibv_modify_qp, qp, peer, gid);
	connect_qp(ibv_modify_qp, peer, qp, gid);
	for (int i = 0; i < 4; i++)
		MUST(!ibv_post_recv(qp, &receive, &bad_recv));
	MUST(!ibv_post_send(qp, &write, &bad_send));
	for (int left = 5; left > 0;)
		left -= ibv_poll_cq(attr.send_cq, 1, &wc);
	return ibv_close_device(context);
}

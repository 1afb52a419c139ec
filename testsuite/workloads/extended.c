/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A workload for what the stock tools leave out: ibv_wr_*, extended CQs, and the rarer verbs. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include "pair.h"

static char buffer[4096] __attribute__((aligned(8)));
static struct ibv_context *context;
static struct ibv_cq_ex *cq;
static struct ibv_qp *qps[2];
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static union ibv_gid gid;

static struct ibv_qp *make_qp(enum ibv_qp_type type, uint64_t operations)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_cq_ex_to_cq(cq),
		.recv_cq = ibv_cq_ex_to_cq(cq),
		.cap = rc_attributes(NULL).cap,
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = operations,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(context, &attr);

	MUST(qp);
	return qp;
}

static void await_extended(int count)
{
	while (count) {
		int result = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });

		if (result == ENOENT)
			continue;
		MUST(!result && cq->status == IBV_WC_SUCCESS);
		ibv_end_poll(cq);
		count--;
	}
}

static void post_receives(struct ibv_qp *qp, int count)
{
	struct ibv_sge sge = { (uintptr_t)buffer + 2048, 512, mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = 0x99, .sg_list = &sge, .num_sge = 1 };

	while (count--)
		MUST(!ibv_post_recv(qp, &wr, &bad));
}

static struct ibv_qp_ex *numbered(struct ibv_qp_ex *qp, uint64_t wr_id)
{
	qp->wr_id = wr_id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void use_builders(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(qps[0]);
	uint64_t local = (uintptr_t)buffer, remote = local + 1024;
	/* Some releases of rxe take every SGE to be as long as the first, and need the INLINE flag.
	 */
	const struct ibv_sge sges[3] = { { local, 15, mr->lkey }, { local + 16, 15, mr->lkey } };
	const struct ibv_data_buf pieces[] = { { buffer, 3 }, { buffer + 8, 4 } };

	post_receives(qps[1], 3);
	ibv_wr_start(qp);
	ibv_wr_send(numbered(qp, 1));
	ibv_wr_set_sge_list(qp, 2, sges);
	numbered(qp, 2)->wr_flags |= IBV_SEND_INLINE;
	ibv_wr_send_imm(qp, htonl(77));
	ibv_wr_set_inline_data(qp, buffer, 5);
	qp->wr_id = 3;
	ibv_wr_rdma_write(qp, mr->rkey, remote);
	ibv_wr_set_inline_data_list(qp, 2, pieces);
	ibv_wr_rdma_write_imm(numbered(qp, 4), mr->rkey, remote, htonl(88));
	ibv_wr_set_sge(qp, mr->lkey, local, 40);
	ibv_wr_rdma_read(numbered(qp, 5), mr->rkey, remote);
	ibv_wr_set_sge(qp, mr->lkey, local, 50);
	ibv_wr_atomic_fetch_add(numbered(qp, 6), mr->rkey, remote, 1);
	ibv_wr_set_sge(qp, mr->lkey, local, 8);
	ibv_wr_atomic_cmp_swp(numbered(qp, 7), mr->rkey, remote, 1, 2);
	ibv_wr_set_sge(qp, mr->lkey, local, 8);
	MUST(!ibv_wr_complete(qp));
	await_extended(7 + 3);

	ibv_wr_start(qp);
	ibv_wr_send(numbered(qp, 0xab));
	ibv_wr_abort(qp);

	ibv_wr_start(qp);
	ibv_wr_send(numbered(qp, 8));
	ibv_wr_set_sge_list(qp, 3, sges);
	MUST(ibv_wr_complete(qp));
}

static void use_windows(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(qps[0]);
	struct ibv_mw *first = ibv_alloc_mw(pd, IBV_MW_TYPE_1),
		      *second = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind bind = { 9,
				    IBV_SEND_SIGNALED,
				    { mr, (uintptr_t)buffer, 64, IBV_ACCESS_REMOTE_READ } };

	MUST(first && second && !ibv_bind_mw(qps[0], first, &bind));
	ibv_wr_start(qp);
	ibv_wr_bind_mw(numbered(qp, 10), second, ibv_inc_rkey(second->rkey), &bind.bind_info);
	ibv_wr_local_inv(numbered(qp, 11), ibv_inc_rkey(second->rkey));
	MUST(!ibv_wr_complete(qp));
	await_extended(3);
}

static void use_datagrams(void)
{
	struct ibv_qp *qp = make_qp(IBV_QPT_UD, IBV_QP_EX_WITH_SEND);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .qkey = 5, .port_num = 1 };
	struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(qp);
	struct ibv_ah_attr path = path_to(gid);
	struct ibv_ah *ah = ibv_create_ah(pd, &path);

	MUST(ah && !ibv_modify_qp(qp, &attr,
				  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	post_receives(qp, 1);
	ibv_wr_start(extended);
	ibv_wr_send(numbered(extended, 12));
	ibv_wr_set_ud_addr(extended, ah, qp->qp_num, attr.qkey);
	ibv_wr_set_sge(extended, mr->lkey, (uintptr_t)buffer, 60);
	MUST(!ibv_wr_complete(extended));
	await_extended(2);
	MUST(!ibv_destroy_ah(ah) && !ibv_destroy_qp(qp));
}

/* A send takes an SRQ below its limit. */
static void raise_async_event(void)
{
	struct ibv_srq *srq =
		ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { 4, 1, 0 } });
	struct ibv_qp_init_attr attr = rc_attributes(ibv_cq_ex_to_cq(cq));
	struct ibv_send_wr *bad_send, send = { .wr_id = 13, .opcode = IBV_WR_SEND };
	struct ibv_recv_wr *bad_recv, recv = { .wr_id = 14 };
	struct ibv_async_event event;
	struct ibv_qp *qp;

	attr.srq = srq;
	MUST(srq && (qp = ibv_create_qp(pd, &attr)));
	connect_qp(ibv_modify_qp, qp, qp, gid);
	MUST(!ibv_post_srq_recv(srq, &recv, &bad_recv));
	MUST(!ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT));
	MUST(!ibv_post_send(qp, &send, &bad_send));
	MUST(!ibv_get_async_event(context, &event));
	ibv_ack_async_event(&event);
}

static void join_group(const char *address)
{
	struct sockaddr_in local = { .sin_family = AF_INET }, group = local;
	struct rdma_cm_id *id;

	MUST(inet_aton(address, &local.sin_addr) && inet_aton("239.1.2.3", &group.sin_addr));
	MUST(!rdma_create_id(NULL, &id, NULL, RDMA_PS_UDP));
	MUST(!rdma_bind_addr(id, (struct sockaddr *)&local));
	MUST(!rdma_join_multicast(id, (struct sockaddr *)&group, NULL));
	MUST(!rdma_ack_cm_event(id->event));
	id->event = NULL;
	MUST(!rdma_leave_multicast(id, (struct sockaddr *)&group));
	MUST(!rdma_destroy_id(id));
}

static __attribute__((noinline)) void register_too_much(void)
{
	static char large[1 << 20];

	MUST(!ibv_reg_mr(pd, large, sizeof(large), IBV_ACCESS_LOCAL_WRITE));
}

/* Takes the device's IPv4 address, and needs a memlock limit below 1 MiB. */
int main(int argc, char **argv)
{
	const uint64_t operations = (IBV_QP_EX_WITH_SEND_WITH_INV << 1) - 1;

	context = open_first_device();
	MUST(argc == 2 && !ibv_query_gid(context, 1, GID_INDEX, &gid));
	MUST((pd = ibv_alloc_pd(context)));
	MUST((mr = ibv_reg_mr(pd, buffer, sizeof(buffer), ALL_ACCESS | IBV_ACCESS_MW_BIND)));
	MUST(ibv_reg_mr_iova(pd, buffer, 100, 0x5000 + (uintptr_t)buffer % 4096, 0));
	MUST((cq = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = 60 })));
	for (int i = 0; i < 2; i++)
		qps[i] = make_qp(IBV_QPT_RC, operations);
	for (int i = 0; i < 2; i++)
		connect_qp(ibv_modify_qp, qps[i], qps[!i], gid);
	use_builders();
	use_windows();
	use_datagrams();
	raise_async_event();
	join_group(argv[1]);
	register_too_much();
	return 0;
}

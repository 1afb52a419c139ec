/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Scenarios that soft-RoCE cannot run: null MRs, DC, XRC, and mlx5's direct verbs; and datagrams.
 */
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include "workloads/scenario.h"

enum {
	DC_KEY = 0x1234,
};

static struct ibv_ah *address;
static uint32_t destination; /* a QP's number, or an SRQ's */

static void make_address(void)
{
	near.attr.ah_attr = far.attr.ah_attr = path_to_device(context);
	MUST(address = ibv_create_ah(near.pd, &near.attr.ah_attr));
}

/* Posts a signaled request to `destination`, and gives its status. */
static enum ibv_wc_status deliver(struct work work)
{
	static uint64_t id;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(near.qp);

	ibv_wr_start(qp);
	qp->wr_id = ++id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (work.opcode == SEND)
		ibv_wr_send(qp);
	else
		ibv_wr_rdma_write(qp, work.rkey, work.remote_addr);
	if (near.qp->qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, address, destination, QKEY);
	else if (near.qp->qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, destination);
	else
		mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(qp), address, destination,
				      DC_KEY);
	ibv_wr_set_sge(qp, work.sge.lkey, work.sge.addr, work.sge.length);
	MUST(!ibv_wr_complete(qp));
	return next_status(&near);
}

static struct ibv_qp_init_attr_ex equip_sender(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = equip_end(&near);

	near.attr.timeout = 14;
	near.attr.retry_cnt = near.attr.rnr_retry = 1;
	attr.qp_type = type;
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags =
		IBV_QP_EX_WITH_SEND | (type == IBV_QPT_UD ? 0 : IBV_QP_EX_WITH_RDMA_WRITE);
	attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
	return attr;
}

static void use_null_mr(void)
{
	struct ibv_mr *kept, *freed;

	near.attr.timeout = 14;
	connect_both();
	MUST((kept = ibv_alloc_null_mr(near.pd)) && (freed = ibv_alloc_null_mr(far.pd)));
	MUST(kept->lkey == freed->lkey && !ibv_dereg_mr(freed));
	near.mr = kept;
	succeed(work(READ, 64));
}

SCENARIO(healthy_null_mr)
{
	use_null_mr();
	post(&near, WITH(work(WRITE, 64), w.flags = 0));
}

SCENARIO(peer_gone_null_mr)
{
	use_null_mr();
	MUST(!ibv_destroy_qp(far.qp));
	fail(work(READ, 64));
}

static struct ibv_qp *make_dc(struct ibv_qp_init_attr_ex attr, enum mlx5dv_dc_type type)
{
	struct mlx5dv_qp_init_attr vendor = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
		.dc_init_attr = { .dc_type = type,
				  .dct_access_key = type == MLX5DV_DCTYPE_DCT ? DC_KEY : 0 }
	};
	struct ibv_qp *qp;

	attr.qp_type = IBV_QPT_DRIVER;
	MUST(qp = mlx5dv_create_qp(context, &attr, &vendor));
	return qp;
}

static void make_dct(struct ibv_qp_init_attr_ex attr)
{
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	far.qp = make_dc(attr, MLX5DV_DCTYPE_DCT);
	MUST(!move_end(&far, IBV_QPS_INIT, mask_for(IBV_QPS_INIT)));
	MUST(!move_end(&far, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER));
	destination = far.qp->qp_num;
}

/* There are two DCTs, which are both made with the number 0. The second is the destination. */
static void start_dc(void)
{
	struct ibv_qp_init_attr_ex target;

	near.qp = make_dc(equip_sender(IBV_QPT_DRIVER), MLX5DV_DCTYPE_DCI);
	make_address();
	MUST(!move_end(&near, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT));
	MUST(!move_end(&near, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU));
	MUST(!move_end(&near, IBV_QPS_RTS, mask_for(IBV_QPS_RTS)));
	far.has_srq = true;
	target = equip_end(&far);
	make_dct(target);
	make_dct(target);
}

SCENARIO(healthy_dc)
{
	start_dc();
	for (int i = 0; i < 5; i++) {
		post_receive(&far, 64);
		MUST(!deliver(work(SEND, 64)) && !next_status(&far) && !deliver(work(WRITE, 100)));
	}
}

SCENARIO(peer_gone_dc)
{
	healthy_dc();
	MUST(!ibv_destroy_qp(far.qp) && deliver(work(WRITE, 64)));
}

SCENARIO(peer_unreachable_dc)
{
	healthy_dc();
	destination += 1000;
	MUST(deliver(work(WRITE, 64)));
}

SCENARIO(rkey_deregistered_dc)
{
	struct work write;

	healthy_dc();
	write = work(WRITE, 64);
	MUST(!ibv_dereg_mr(far.mr) && deliver(write));
}

SCENARIO(srq_empty_dc)
{
	healthy_dc();
	MUST(deliver(work(SEND, 64)));
}

SCENARIO(receive_too_small_dc)
{
	healthy_dc();
	post_receive(&far, 64);
	MUST(deliver(work(SEND, 128)) && next_status(&far));
}

static struct ibv_srq *make_xrc_srq(struct ibv_xrcd *domain)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 8, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = far.pd,
		.xrcd = domain,
		.cq = far.cq,
	};
	struct ibv_srq *srq;

	MUST(srq = ibv_create_srq_ex(context, &attr));
	return srq;
}

/* One target serves two SRQs in turn. */
SCENARIO(healthy_xrc)
{
	struct ibv_qp_init_attr_ex sender = equip_sender(IBV_QPT_XRC_SEND),
				   target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD };
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_srq *srqs[2];

	equip_end(&far);
	MUST(target.xrcd = ibv_open_xrcd(context, &domain));
	MUST((near.qp = ibv_create_qp_ex(context, &sender)) &&
	     (far.qp = ibv_create_qp_ex(context, &target)));
	MUST(!move_end(&near, IBV_QPS_INIT, mask_for(IBV_QPS_INIT)) &&
	     !move_end(&far, IBV_QPS_INIT, mask_for(IBV_QPS_INIT)));
	aim_end(&near, &far);
	aim_end(&far, &near);
	connect_end(&near);
	MUST(!move_end(&far, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
	for (int i = 0; i < 2; i++)
		srqs[i] = make_xrc_srq(target.xrcd);
	for (int i = 0; i < 7; i++) {
		far.srq = srqs[i % 2];
		post_receive(&far, 64);
		MUST(!ibv_get_srq_num(far.srq, &destination));
		MUST(!deliver(work(SEND, 64)) && !next_status(&far));
	}
}

SCENARIO(srq_empty_xrc)
{
	healthy_xrc();
	MUST(deliver(work(SEND, 64)));
}

SCENARIO(local_out_of_range_datagram)
{
	struct ibv_qp_init_attr_ex attr = equip_sender(IBV_QPT_UD);

	MUST(near.qp = ibv_create_qp_ex(context, &attr));
	make_address();
	MUST(!move_end(&near, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	MUST(!move_end(&near, IBV_QPS_RTR, 0) && !move_end(&near, IBV_QPS_RTS, IBV_QP_SQ_PSN));
	destination = 777;
	MUST(deliver(WITH(work(SEND, 64), w.sge.addr += BUFFER_SIZE - 60)));
}

/*
 * Asks where its rings are, as UCX does, but goes on through verbs, so the trace has the truth to
 * compare with the samples. Leaves 6 completions unpolled, and 3 sends with no receive.
 */
static void fill_rings(void)
{
	struct mlx5dv_qp qp = { 0 };
	struct mlx5dv_cq cq = { 0 };

	connect_both();
	MUST(!mlx5dv_init_obj(
		&(struct mlx5dv_obj){ .qp = { near.qp, &qp }, .cq = { near.cq, &cq } },
		MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ));
	for (int i = 0; i < 5; i++)
		post_receive(&near, 64);
	for (int i = 0; i < 4; i++)
		succeed(work(WRITE, 1));
	for (int i = 1; i <= 6; i++)
		write_byte(i, IBV_SEND_SIGNALED);
	/* It is done after the sixth has its completion, and has none of its own. */
	write_byte(7, 0);
	for (int i = 0; i < 3; i++)
		post(&near, work(SEND, 8));
}

SCENARIO(sampled_at_exit)
{
	fill_rings();
}

/* Until it is killed, so that only samples from outside can tell. */
SCENARIO(sampled_from_outside)
{
	fill_rings();
	printf("%d\n", getpid());
	fflush(stdout);
	pause();
}

/* The model has dropped the path to its peer, which is alive. */
SCENARIO(path_dropped)
{
	near.attr.timeout = 14;
	connect_both();
	succeed(work(WRITE, 64));
	MUST(!system("card-model drop-path 0 0"));
	fail(work(WRITE, 64));
	MUST(!system("card-model restore"));
}

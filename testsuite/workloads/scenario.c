/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The two ends that the fault workload's scenarios use, and their requests. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include "workloads/scenario.h"

enum {
	SGES_MAX = 64,
	PATIENCE_SECONDS = 120,
	GIVEN_UP = 86,
};

#define DEFAULTS                                                          \
	{                                                                 \
		.depth = 400, .cq_size = 1000, .attr = RC_SETTINGS(18, 6) \
	}

struct ibv_context *context;
struct end near = DEFAULTS, far = DEFAULTS;
bool use_wr_api, use_zero_ids;

struct ibv_mr *register_buffer(struct ibv_pd *pd, size_t size, int rights)
{
	void *buffer = aligned_alloc(BUFFER_SIZE, size);

	MUST(buffer);
	return ibv_reg_mr(pd, memset(buffer, 0, size), size, rights);
}

struct ibv_qp_init_attr_ex equip_end(struct end *end)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 8, .max_sge = 1 } };

	MUST(end->pd = ibv_alloc_pd(context));
	if (end->has_channel)
		MUST(end->channel = ibv_create_comp_channel(context));
	MUST(end->cq = ibv_create_cq(context, end->cq_size, NULL, end->channel, 0));
	if (end->has_srq)
		MUST(end->srq = ibv_create_srq(end->pd, &srq));
	MUST(end->mr = register_buffer(end->pd, BUFFER_SIZE, ALL_ACCESS));
	end->buffer = end->mr->addr;
	return (struct ibv_qp_init_attr_ex){
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = { end->depth, end->depth, 2, 2, 32 },
		.qp_type = IBV_QPT_RC,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | (use_wr_api ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = end->pd,
		.send_ops_flags = SEND_OPS,
	};
}

int move_end(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask | IBV_QP_STATE);
}

NAMED_SITE void make_end(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = equip_end(end);

	MUST(end->qp = ibv_create_qp_ex(context, &attr));
	end->granted = attr.cap;
	MUST(!move_end(end, IBV_QPS_INIT, mask_for(IBV_QPS_INIT)));
}

void aim_end(struct end *end, const struct end *peer)
{
	end->attr.dest_qp_num = peer->qp->qp_num;
	end->attr.ah_attr = path_to_device(context);
}

void connect_end(struct end *end)
{
	MUST(!move_end(end, IBV_QPS_RTR, mask_for(IBV_QPS_RTR)));
	MUST(!move_end(end, IBV_QPS_RTS, mask_for(IBV_QPS_RTS)));
}

void aim_both(void)
{
	near.attr.timeout = 10;
	near.attr.retry_cnt = 2;
	make_end(&near);
	make_end(&far);
	aim_end(&near, &far);
	aim_end(&far, &near);
}

void connect_both(void)
{
	make_end(&near);
	make_end(&far);
	if (is_iwarp())
		return connect_through_cm();
	aim_end(&near, &far);
	aim_end(&far, &near);
	connect_end(&near);
	connect_end(&far);
}

struct work work(enum ibv_wr_opcode opcode, uint32_t length)
{
	return (struct work){ .opcode = opcode,
			      .flags = IBV_SEND_SIGNALED,
			      .sge = { (uintptr_t)near.buffer, length, near.mr->lkey },
			      .copies = 1,
			      .remote_addr = (uintptr_t)far.buffer,
			      .rkey = far.mr ? far.mr->rkey : 0 };
}

static uint64_t next_id(void)
{
	static uint64_t id;

	return use_zero_ids ? 0 : ++id;
}

static int post_through_wr_api(struct ibv_qp_ex *qp, const struct work *work,
			       const struct ibv_sge *sges)
{
	ibv_wr_start(qp);
	qp->wr_id = next_id();
	qp->wr_flags = work->flags & ~IBV_SEND_INLINE;
	if (work->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (work->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, work->rkey, work->remote_addr);
	else if (work->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, work->rkey, work->remote_addr);
	else
		ibv_wr_atomic_fetch_add(qp, work->rkey, work->remote_addr, 1);
	if (work->flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sges->addr, sges->length);
	else
		ibv_wr_set_sge_list(qp, work->copies, sges);
	return ibv_wr_complete(qp);
}

int try_post(struct end *end, struct work work)
{
	struct ibv_sge sges[SGES_MAX];
	struct ibv_send_wr *bad, wr = { .sg_list = sges,
					.num_sge = work.copies,
					.opcode = work.opcode,
					.send_flags = work.flags };

	for (int i = 0; i < SGES_MAX; i++)
		sges[i] = work.sge;
	if (use_wr_api)
		return post_through_wr_api(ibv_qp_to_qp_ex(end->qp), &work, sges);
	wr.wr_id = next_id();
	if (work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = work.remote_addr;
		wr.wr.atomic.rkey = work.rkey;
	} else {
		wr.wr.rdma.remote_addr = work.remote_addr;
		wr.wr.rdma.rkey = work.rkey;
	}
	return ibv_post_send(end->qp, &wr, &bad);
}

void post(struct end *end, struct work work)
{
	MUST(!try_post(end, work));
}

int try_post_receive(struct end *end, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->buffer, length, end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = next_id(), .sg_list = &sge, .num_sge = 1 };

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad)
			: ibv_post_recv(end->qp, &wr, &bad);
}

void post_receive(struct end *end, uint32_t length)
{
	MUST(!try_post_receive(end, length));
}

void sleep_ms(int ms)
{
	usleep(ms * 1000);
}

void give_up(void)
{
	exit(GIVEN_UP);
}

void expect_to_hang(int seconds)
{
	alarm(seconds);
}

void poll_in_vain(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (time_t end = time(NULL) + 3; time(NULL) < end; sleep_ms(2))
		MUST(!ibv_poll_cq(cq, 1, &wc));
}

struct ibv_device_attr device_limits(void)
{
	struct ibv_device_attr limits;

	MUST(!ibv_query_device(context, &limits));
	return limits;
}

enum ibv_wc_status next_status(struct end *end)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	struct ibv_wc wc;

	while (ibv_poll_cq(end->cq, 1, &wc) != 1) {
		MUST(time(NULL) < deadline);
		usleep(100);
	}
	return wc.status;
}

void succeed(struct work work)
{
	post(&near, work);
	MUST(next_status(&near) == IBV_WC_SUCCESS);
}

void fail(struct work work)
{
	post(&near, work);
	if (next_status(&near) != IBV_WC_SUCCESS)
		return;
	/* iWARP completes a request once it is sent, and the peer objects by disconnecting. */
	MUST(is_iwarp());
	await_disconnect();
}

void wait_for_far_bytes(int count)
{
	for (int waited = 0; !((volatile char *)far.buffer)[count - 1]; waited++) {
		MUST(waited < PATIENCE_SECONDS * 1000);
		sleep_ms(1);
	}
}

void write_byte(int index, unsigned int flags)
{
	near.buffer[0] = 1;
	post(&near, WITH(work(WRITE, 1), w.flags = flags, w.remote_addr += index));
	wait_for_far_bytes(index + 1);
}

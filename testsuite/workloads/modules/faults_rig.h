/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Two kernel RC QPs for the faults module, and short ways to use them. */
#ifndef IBTAP_TEST_FAULTS_RIG_H
#define IBTAP_TEST_FAULTS_RIG_H

#include "connect.h"

enum {
	DEPTH = 31,
	CQ_SIZE = 15,
	PATIENCE_MS = 30000,
};

static struct end {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	struct ib_qp_attr attr;
	struct scatterlist page;
	char *buffer;
	int rights;
	u32 qp_num;
} near, far;

static struct ib_device *device;
static int surprise; /* the line of the first expectation that failed */
static u64 last_id;

#define expect(condition) ((void)((condition) || surprise || (surprise = __LINE__)))
/* Stores a new object, unless it is an error. */
#define keep(place, call)                             \
	({                                            \
		typeof(place) made = call;            \
		(place) = IS_ERR(made) ? NULL : made; \
	})

static int move_end(struct end *end, enum ib_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ib_modify_qp(end->qp, &end->attr, mask | IB_QP_STATE);
}

static void ignore_event(struct ib_event *event, void *context)
{
}

static bool make_memory(struct end *end)
{
	end->buffer = (char *)get_zeroed_page(GFP_KERNEL);
	if (!end->buffer)
		return false;
	sg_init_one(&end->page, end->buffer, PAGE_SIZE);
	return ib_dma_map_sg(device, &end->page, 1, DMA_BIDIRECTIONAL) == 1 &&
	       keep(end->mr, ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, 1)) &&
	       ib_map_mr_sg(end->mr, &end->page, 1, NULL, PAGE_SIZE) == 1;
}

/* Up to INIT. */
static bool make_end(struct end *end, bool has_srq)
{
	struct ib_cq_init_attr cq = { .cqe = CQ_SIZE };
	struct ib_srq_init_attr srq = { .attr = { .max_wr = 8, .max_sge = 1 } };
	struct ib_qp_init_attr qp = {
		.cap = { .max_send_wr = DEPTH,
			 .max_recv_wr = DEPTH,
			 .max_send_sge = 2,
			 .max_recv_sge = 2 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	end->rights = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC;
	end->attr = (struct ib_qp_attr){ .qp_access_flags = end->rights,
					 .port_num = 1,
					 .path_mtu = IB_MTU_1024,
					 .timeout = 18,
					 .retry_cnt = 6,
					 .rnr_retry = 7,
					 .min_rnr_timer = 12,
					 .max_rd_atomic = 4,
					 .max_dest_rd_atomic = 4 };
	if (!keep(end->pd, ib_alloc_pd(device, 0)) ||
	    !keep(end->cq, ib_create_cq(device, NULL, ignore_event, NULL, &cq)) ||
	    (has_srq && !keep(end->srq, ib_create_srq(end->pd, &srq))))
		return false;
	qp.send_cq = qp.recv_cq = end->cq;
	qp.srq = end->srq;
	if (!keep(end->qp, ib_create_qp(end->pd, &qp)))
		return false;
	end->qp_num = end->qp->qp_num;
	return make_memory(end) && !path_to_self(device, &end->attr.ah_attr) &&
	       !move_end(end, IB_QPS_INIT, INIT_MASK);
}

static void free_end(struct end *end)
{
	if (end->qp)
		ib_destroy_qp(end->qp);
	if (end->mr)
		ib_dereg_mr(end->mr);
	if (end->srq)
		ib_destroy_srq(end->srq);
	if (end->cq)
		ib_destroy_cq(end->cq);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	if (sg_dma_len(&end->page))
		ib_dma_unmap_sg(device, &end->page, 1, DMA_BIDIRECTIONAL);
	free_page((unsigned long)end->buffer);
	memset(end, 0, sizeof(*end));
}

static int post(struct end *end, struct ib_send_wr *wr)
{
	wr->wr_id = ++last_id;
	return ib_post_send(end->qp, wr, NULL);
}

static void post_receive(struct end *end, u32 length)
{
	struct ib_sge sge = { sg_dma_address(&end->page), length, end->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_id = ++last_id, .sg_list = &sge, .num_sge = 1 };

	expect(!(end->srq ? ib_post_srq_recv(end->srq, &wr, NULL)
			  : ib_post_recv(end->qp, &wr, NULL)));
}

/* -1 if none comes. */
static int next_status(struct end *end)
{
	struct ib_wc wc;

	for (int waited = 0; waited < PATIENCE_MS; waited += 4) {
		if (ib_poll_cq(end->cq, 1, &wc) == 1)
			return wc.status;
		msleep(4);
	}
	return -1;
}

static void connect_end(struct end *end)
{
	expect(!move_end(end, IB_QPS_RTR, RTR_MASK));
	expect(!move_end(end, IB_QPS_RTS, RTS_MASK));
}

static void open_memory(struct end *end)
{
	struct ib_reg_wr wr = { .wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
				.mr = end->mr,
				.access = end->rights };

	ib_update_fast_reg_key(end->mr, ib_inc_rkey(end->mr->rkey));
	wr.key = end->mr->rkey;
	expect(!post(end, &wr.wr) && next_status(end) == IB_WC_SUCCESS);
}

static void connect_both(void)
{
	connect_end(&near);
	connect_end(&far);
	open_memory(&near);
	open_memory(&far);
}

/* A signaled request from the near buffer, valid until the next call. */
static struct ib_rdma_wr *work(enum ib_wr_opcode opcode, u32 length)
{
	static struct ib_sge sges[3];
	static struct ib_rdma_wr wr;

	for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = (struct ib_sge){ sg_dma_address(&near.page), length,
					   near.pd->local_dma_lkey };
	wr = (struct ib_rdma_wr){ .wr = { .opcode = opcode,
					  .send_flags = IB_SEND_SIGNALED,
					  .sg_list = sges,
					  .num_sge = 1 } };
	return &wr;
}

static void succeed(struct ib_rdma_wr *wr)
{
	expect(!post(&near, &wr->wr) && next_status(&near) == IB_WC_SUCCESS);
}

static void fail(struct ib_rdma_wr *wr)
{
	expect(!post(&near, &wr->wr) && next_status(&near) > IB_WC_SUCCESS);
}

/* Waits for the byte to arrive, which shows progress without a poll. */
static void write_byte(int index, int flags)
{
	struct ib_rdma_wr *wr = work(IB_WR_RDMA_WRITE, 1);

	near.buffer[0] = 1;
	wr->wr.send_flags = flags;
	wr->rkey = far.mr->rkey;
	wr->remote_addr = far.mr->iova + index;
	expect(!post(&near, &wr->wr));
	for (int waited = 0; !surprise && !READ_ONCE(far.buffer[index]); waited += 4) {
		expect(waited < PATIENCE_MS);
		msleep(4);
	}
}

#endif

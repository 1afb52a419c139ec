/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The poster's PD, memory and QPs on rxe. Each QP is connected to itself. */
#ifndef IBTAP_TEST_POSTER_QUEUES_H
#define IBTAP_TEST_POSTER_QUEUES_H

#include <linux/delay.h>
#include "connect.h"

#define POSTER_QKEY 0x11223344

static struct ib_device *device;
static struct ib_pd *pd;
static char *memory; /* one page */

struct queue {
	struct ib_cq *cq;
	struct ib_qp *qp;
};

static int adopt_device(struct ib_device *candidate)
{
	if (device || strcmp(candidate->name, "rxe0"))
		return -EOPNOTSUPP;
	pd = ib_alloc_pd(candidate, IB_PD_UNSAFE_GLOBAL_RKEY);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	device = candidate;
	return 0;
}

static void release_device(struct ib_device *adopted, void *data)
{
	ib_dealloc_pd(pd);
	device = NULL;
}

static struct ib_client client = { .name = "poster",
				   .add = adopt_device,
				   .remove = release_device };

static struct ib_sge sge_at(u32 offset, u32 length)
{
	return (struct ib_sge){ (uintptr_t)memory + offset, length, pd->local_dma_lkey };
}

static int connect_to_self(struct ib_qp *qp)
{
	const int reliable[] = { INIT_MASK, RTR_MASK, RTS_MASK };
	const int datagram[] = { IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY, 0, IB_QP_SQ_PSN };
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qkey = POSTER_QKEY,
		.qp_access_flags =
			IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.timeout = 22,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	int error = path_to_self(device, &attr.ah_attr), step;

	for (step = 0; step < 3 && !error; step++) {
		attr.qp_state = IB_QPS_INIT + step;
		error = ib_modify_qp(
			qp, &attr,
			IB_QP_STATE | (qp->qp_type == IB_QPT_UD ? datagram : reliable)[step]);
	}
	return error;
}

static void close_queue(struct queue *queue)
{
	if (!IS_ERR_OR_NULL(queue->qp))
		ib_destroy_qp(queue->qp);
	if (!IS_ERR_OR_NULL(queue->cq))
		ib_destroy_cq(queue->cq);
}

/* The caller closes the queue even if this fails. */
static int open_queue(struct queue *queue, enum ib_qp_type type, u32 depth, struct ib_srq *srq)
{
	struct ib_cq_init_attr cq_attr = { .cqe = min(2 * depth, 16000u) };
	struct ib_qp_init_attr init = {
		.qp_type = type,
		.srq = srq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = depth,
			 .max_recv_wr = min(depth, 1000u),
			 .max_send_sge = 2,
			 .max_recv_sge = 2,
			 .max_inline_data = 32 },
	};

	queue->qp = NULL;
	queue->cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	if (IS_ERR(queue->cq))
		return PTR_ERR(queue->cq);
	init.send_cq = init.recv_cq = queue->cq;
	queue->qp = ib_create_qp(pd, &init);
	return IS_ERR(queue->qp) ? PTR_ERR(queue->qp) : connect_to_self(queue->qp);
}

/* Polls until so many completions have come, all of them successes. */
static int await_completions(struct queue *queue, int count)
{
	unsigned long deadline = jiffies + 120 * HZ;
	struct ib_wc wc[4];

	while (count > 0) {
		int got = ib_poll_cq(queue->cq, min_t(int, count, ARRAY_SIZE(wc)), wc);

		if (!got && time_after(jiffies, deadline))
			return -ETIMEDOUT;
		if (!got)
			usleep_range(200, 400);
		for (count -= got; got > 0; got--)
			if (wc[got - 1].status != IB_WC_SUCCESS)
				return -EIO;
	}
	return 0;
}

static struct ib_rdma_wr rdma_request(u64 id, enum ib_wr_opcode opcode, struct ib_sge *sges,
				      int count)
{
	return (struct ib_rdma_wr){
		.wr = { .wr_id = id, .opcode = opcode, .sg_list = sges, .num_sge = count },
		.remote_addr = (uintptr_t)memory + 2048,
		.rkey = pd->unsafe_global_rkey,
	};
}

#endif

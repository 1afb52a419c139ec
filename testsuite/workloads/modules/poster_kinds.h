/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* One request of each kind, and requests that the driver refuses. Their wr_ids tell them apart. */
#ifndef IBTAP_TEST_POSTER_KINDS_H
#define IBTAP_TEST_POSTER_KINDS_H

#include <linux/scatterlist.h>

#include "poster_queues.h"

static int post_and_await(struct queue *queue, struct ib_send_wr *wr, int completions)
{
	wr->send_flags |= IB_SEND_SIGNALED;
	return ib_post_send(queue->qp, wr, NULL) ?: await_completions(queue, completions);
}

static int post_messages(struct queue *queue)
{
	struct ib_sge room[] = { sge_at(1024, 100), sge_at(1280, 200), sge_at(1536, 300) };
	struct ib_recv_wr second = { .wr_id = 0xa2, .sg_list = room + 2, .num_sge = 1 };
	struct ib_recv_wr first = { .next = &second, .wr_id = 0xa1, .sg_list = room, .num_sge = 2 };
	struct ib_sge text = sge_at(0, 20);
	struct ib_send_wr send = { .wr_id = 0xb1,
				   .opcode = IB_WR_SEND_WITH_IMM,
				   .sg_list = &text,
				   .num_sge = 1,
				   .send_flags = IB_SEND_FENCE | IB_SEND_INLINE,
				   .ex.imm_data = cpu_to_be32(0x01020304) };
	struct ib_rdma_wr write = rdma_request(0xb2, IB_WR_RDMA_WRITE_WITH_IMM, &text, 1);

	write.wr.ex.imm_data = cpu_to_be32(0xfffffffe);
	return ib_post_recv(queue->qp, &first, NULL)	?:
	       post_and_await(queue, &send, 2)		?:
							  post_and_await(queue, &write.wr, 2);
}

/* Opens an MR, adds to a word in it, reads through its lkey, and closes it. */
static int post_through_mr(struct queue *queue, struct ib_mr *mr)
{
	struct ib_sge result = sge_at(512, 8);
	struct ib_reg_wr open = { .wr = { .wr_id = 0xb3, .opcode = IB_WR_REG_MR },
				  .mr = mr,
				  .key = mr->rkey,
				  .access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC };
	struct ib_atomic_wr add = { .wr = { .wr_id = 0xb4,
					    .opcode = IB_WR_ATOMIC_FETCH_AND_ADD,
					    .sg_list = &result,
					    .num_sge = 1 },
				    .remote_addr = mr->iova + 3072,
				    .compare_add = 7,
				    .rkey = mr->rkey };
	struct ib_sge in_mr = { mr->iova + 256, 16, mr->lkey };
	struct ib_rdma_wr read = rdma_request(0xb5, IB_WR_RDMA_READ, &in_mr, 1);
	struct ib_send_wr close = { .wr_id = 0xb6,
				    .opcode = IB_WR_LOCAL_INV,
				    .ex.invalidate_rkey = mr->rkey };
	struct ib_send_wr *steps[] = { &open.wr, &add.wr, &read.wr, &close };
	int error = 0, i;

	for (i = 0; i < ARRAY_SIZE(steps) && !error; i++)
		error = post_and_await(queue, steps[i], 1);
	return error;
}

static int post_reliable_kinds(u32 *rkey)
{
	struct ib_mr *mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1);
	struct scatterlist page;
	struct queue queue;
	int error;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	*rkey = mr->rkey;
	sg_init_one(&page, memory, PAGE_SIZE);
	ib_dma_map_sg(device, &page, 1, DMA_BIDIRECTIONAL);
	error = open_queue(&queue, IB_QPT_RC, 8, NULL) ?: post_messages(&queue);
	if (!error && ib_map_mr_sg(mr, &page, 1, NULL, PAGE_SIZE) != 1)
		error = -EIO;
	error = error ?: post_through_mr(&queue, mr);
	close_queue(&queue);
	ib_dereg_mr(mr);
	return error;
}

static int post_datagram(struct queue *queue, struct ib_srq *srq)
{
	struct ib_sge room = sge_at(1024, 400), text = sge_at(0, 5);
	struct ib_recv_wr receive = { .wr_id = 0xa3, .sg_list = &room, .num_sge = 1 };
	struct ib_ud_wr send = {
		.wr = { .wr_id = 0xb7, .opcode = IB_WR_SEND, .sg_list = &text, .num_sge = 1 },
		.remote_qpn = queue->qp->qp_num,
		.remote_qkey = POSTER_QKEY,
	};
	struct rdma_ah_attr path;
	int error = path_to_self(device, &path) ?: ib_post_srq_recv(srq, &receive, NULL);

	if (error)
		return error;
	send.ah = rdma_create_ah(pd, &path, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(send.ah))
		return PTR_ERR(send.ah);
	error = post_and_await(queue, &send.wr, 2);
	rdma_destroy_ah(send.ah, RDMA_DESTROY_AH_SLEEPABLE);
	return error;
}

static int post_datagram_kinds(void)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 5, .max_sge = 1 } };
	struct ib_srq *srq = ib_create_srq(pd, &init);
	struct queue queue;
	int error;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	error = open_queue(&queue, IB_QPT_UD, 8, srq) ?: post_datagram(&queue, srq);
	close_queue(&queue);
	ib_destroy_srq(srq);
	return error;
}

/* Succeeds if the driver refuses each of these. */
static int post_refused_kinds(void)
{
	struct ib_sge sges[] = { sge_at(0, 1), sge_at(0, 2), sge_at(0, 4) };
	struct ib_recv_wr too_wide = { .wr_id = 0xc2, .sg_list = sges, .num_sge = 3 };
	struct ib_recv_wr fine = {
		.next = &too_wide, .wr_id = 0xc1, .sg_list = sges, .num_sge = 1
	};
	struct ib_rdma_wr huge = rdma_request(0xc3, IB_WR_RDMA_WRITE, sges, INT_MAX);
	struct ib_recv_wr loop = { .next = &loop, .wr_id = 0xc4, .sg_list = sges, .num_sge = 1 };
	const struct ib_recv_wr *bad;
	struct queue queue;
	int error = open_queue(&queue, IB_QPT_RC, 8, NULL);

	if (!error &&
	    (!ib_post_recv(queue.qp, &fine, &bad) || !ib_post_send(queue.qp, &huge.wr, NULL) ||
	     !ib_post_recv(queue.qp, &loop, &bad)))
		error = -EIO;
	close_queue(&queue);
	return error;
}

/*
 * An accepted request may be reused before the call returns. Here the driver itself overwrites the
 * first one's link, since that is where it is told to put the refused one.
 */
static int post_and_reuse(void)
{
	struct ib_sge sge = sge_at(0, 10);
	struct ib_rdma_wr chain[] = { rdma_request(0xd1, IB_WR_RDMA_WRITE, &sge, 1),
				      rdma_request(0xd2, IB_WR_RDMA_WRITE, &sge, 1),
				      rdma_request(0xd3, IB_WR_RDMA_WRITE, &sge, INT_MAX) };
	struct queue queue;
	int error = open_queue(&queue, IB_QPT_RC, 8, NULL);

	chain[0].wr.next = &chain[1].wr;
	chain[1].wr.next = &chain[2].wr;
	if (!error && !ib_post_send(queue.qp, &chain[0].wr, (void *)&chain[0].wr.next))
		error = -EIO;
	close_queue(&queue);
	return error;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One rank of a ring in NCCL's manner: no GRH on InfiniBand, PSN 0, moves to RTR that are retried,
 * unsignaled writes with wr_id 0 to a FIFO, and a flush QP that is its own peer.
 */
#ifndef IBTAP_TEST_RING_H
#define IBTAP_TEST_RING_H

#include <errno.h>
#include <unistd.h>

#include "workloads/pair.h"

enum {
	CHUNK = 4096,
	FIFO_ENTRY = 64,
	SIGNAL_EVERY = 16,
	RTR_ATTEMPTS = 35,
};

/* What a rank tells its neighbours. */
struct card {
	struct ibv_ah_attr path;
	uint64_t buffer;
	uint32_t rkey, sender, receiver;
};

/* What is sent; where data arrives; and where the FIFO's entries do. */
static char buffer[3 * CHUNK];
static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_qp *sender, *receiver, *flusher;
static uint8_t retries = 7; /* which on a software device means for ever */

static struct ibv_qp *make_qp(void)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);
	struct ibv_qp *qp = ibv_create_qp(mr->pd, &attr);

	MUST(qp);
	return qp;
}

static void connect_to(struct ibv_qp *qp, const struct card *card, uint32_t qp_num)
{
	struct ibv_qp_attr attr = RC_SETTINGS(14, retries);
	int error, attempts = 0;

	attr.ah_attr = card->path;
	attr.dest_qp_num = qp_num;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		while ((error = ibv_modify_qp(qp, &attr, mask_for(attr.qp_state))))
			MUST(error == ETIMEDOUT && ++attempts < RTR_ATTEMPTS);
}

static void post(struct ibv_qp *qp, const struct card *card, enum ibv_wr_opcode opcode,
		 uint64_t wr_id, uint32_t length, unsigned int flags)
{
	uint64_t target = card->buffer + (qp == receiver ? 2 * CHUNK : CHUNK);
	struct ibv_sge sge = { (uintptr_t)buffer, length, mr->lkey };
	struct ibv_send_wr *bad, wr = { .wr_id = wr_id,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = flags,
					.wr.rdma = { target, card->rkey } };

	MUST(!ibv_post_send(qp, &wr, &bad));
}

/* There are more ranks than CPUs, so it must not spin. */
static inline void await(int count, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	while (count--) {
		while (!ibv_poll_cq(cq, 1, &wc))
			usleep(50);
		MUST(wc.status == status);
	}
}

static struct card open_rank(struct ibv_context *context)
{
	MUST(context && (cq = ibv_create_cq(context, 64, NULL, NULL, 0)));
	MUST(mr = ibv_reg_mr(ibv_alloc_pd(context), buffer, sizeof(buffer), ALL_ACCESS));
	sender = make_qp();
	receiver = make_qp();
	flusher = make_qp();
	return (struct card){ path_to_device(context), (uintptr_t)buffer, mr->rkey, sender->qp_num,
			      receiver->qp_num };
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A workload for memcheck: reads bytes that the device wrote, and bytes that nobody did. */
#include "pair.h"

#define HALF 256

static volatile int sink;

/* Memcheck's reports name these functions. */
#define READER(name)                                              \
	static __attribute__((noipa)) void name(const char *byte) \
	{                                                         \
		if (*byte == 'x')                                 \
			sink = __LINE__;                          \
	}

READER(use_received)
READER(use_beyond_received)
READER(use_read)
READER(use_beyond_read)

int main(void)
{
	static char source[HALF];
	struct ibv_context *context = open_first_device();
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	char *target = malloc(2 * HALF);
	struct ibv_mr *from = ibv_reg_mr(pd, source, HALF, ALL_ACCESS);
	struct ibv_mr *to = ibv_reg_mr_iova2(pd, target, 2 * HALF, (uintptr_t)target, ALL_ACCESS);
	struct ibv_qp_init_attr attr = rc_attributes(cq);
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);
	struct ibv_sge pieces[] = { { (uintptr_t)target, 60, to->lkey },
				    { (uintptr_t)target + 60, HALF - 60, to->lkey } };
	struct ibv_recv_wr *bad_recv, recv = { .sg_list = pieces, .num_sge = 2 };
	struct ibv_send_wr send = { .sg_list =
					    &(struct ibv_sge){ (uintptr_t)source, 100, from->lkey },
				    .num_sge = 1,
				    .opcode = IBV_WR_SEND,
				    .send_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE };
	/* Unsignaled: only the send's completion tells that it is done. */
	struct ibv_send_wr *bad,
		read = { .next = &send,
			 .sg_list = &(struct ibv_sge){ (uintptr_t)target + HALF, 50, to->lkey },
			 .num_sge = 1,
			 .opcode = IBV_WR_RDMA_READ,
			 .wr.rdma = { (uintptr_t)source, from->rkey } };
	union ibv_gid gid = { 0 };

	MUST(qp && !ibv_query_gid(context, 1, GID_INDEX, &gid));
	connect_qp(ibv_modify_qp, qp, qp, gid);
	MUST(!ibv_post_recv(qp, &recv, &bad_recv) && !ibv_post_send(qp, &read, &bad));
	await_success(cq, 2);
	use_received(target + 99);
	use_beyond_received(target + 100);
	use_read(target + HALF + 49);
	use_beyond_read(target + HALF + 50);
	MUST(!ibv_dereg_mr(to));
	free(target);
	return 0;
}

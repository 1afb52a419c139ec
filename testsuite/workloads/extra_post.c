/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Preloaded before ibtap's library, it posts a program's first RDMA write twice, behind its back.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

static int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

static int post_one_more(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	static bool has_done_so;

	if (wr->opcode == IBV_WR_RDMA_WRITE && wr->sg_list->length == 4096 && !has_done_so) {
		struct ibv_send_wr extra = *wr;

		extra.send_flags = 0;
		has_done_so = !post_send(qp, &extra, bad);
	}
	return post_send(qp, wr, bad);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context =
		((__typeof__(&ibv_open_device))dlsym(RTLD_NEXT, "ibv_open_device"))(device);

	if (context) {
		post_send = context->ops.post_send;
		context->ops.post_send = post_one_more;
	}
	return context;
}

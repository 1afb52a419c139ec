/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The same few verbs and three writes, through whichever functions are given. */
#ifndef IBTAP_TEST_PLUGIN_H
#define IBTAP_TEST_PLUGIN_H

#include <rdma/rdma_cma.h>
#include "pair.h"

#undef ibv_reg_mr
#undef ibv_get_device_list

/* X(result, function, parameters, arguments) */
/* clang-format off */
#define PLUGIN_VERBS(X) \
	X(int, ibv_fork_init, (void), ()) \
	X(struct ibv_device **, ibv_get_device_list, (int *count), (count)) \
	X(struct ibv_context *, ibv_open_device, (struct ibv_device *device), (device)) \
	X(struct ibv_pd *, ibv_alloc_pd, (struct ibv_context *context), (context)) \
	X(struct ibv_mr *, ibv_reg_mr, (struct ibv_pd *pd, void *at, size_t size, int access), (pd, at, size, access)) \
	X(struct ibv_qp *, ibv_create_qp, (struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (pd, attr)) \
	X(struct rdma_event_channel *, rdma_create_event_channel, (void), ()) \
	X(int, rdma_create_id, \
	  (struct rdma_event_channel *channel, struct rdma_cm_id **id, void *data, enum rdma_port_space space), \
	  (channel, id, data, space)) \
	X(int, rdma_listen, (struct rdma_cm_id *id, int backlog), (id, backlog))

#define VERB_MEMBER(result, name, parameters, arguments) __typeof__(&name) name;
struct verbs {
	PLUGIN_VERBS(VERB_MEMBER)
};
/* clang-format on */

static inline void use_device(const struct verbs *verbs)
{
	struct ibv_qp_init_attr attr = rc_attributes(NULL);
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE };
	struct ibv_pd *pd;
	struct ibv_qp *qp;

	MUST((pd = verbs->ibv_alloc_pd(
		      verbs->ibv_open_device(verbs->ibv_get_device_list(NULL)[0]))));
	MUST(verbs->ibv_reg_mr(pd, &wr, sizeof(wr), 0) && (qp = verbs->ibv_create_qp(pd, &attr)));
	for (int i = 0; i < 3; i++)
		MUST(!ibv_post_send(qp, &wr, &bad));
}

static inline void use_all(const struct verbs *verbs)
{
	struct rdma_cm_id *ids[2];

	MUST(!verbs->ibv_fork_init());
	use_device(verbs);
	MUST(!verbs->rdma_create_id(verbs->rdma_create_event_channel(), &ids[0], NULL,
				    RDMA_PS_TCP));
	MUST(!verbs->rdma_create_id(NULL, &ids[1], NULL, RDMA_PS_TCP));
	MUST(!verbs->rdma_listen(ids[0], 1) && !verbs->rdma_listen(ids[1], 1));
}

#endif

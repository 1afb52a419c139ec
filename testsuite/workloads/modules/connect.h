/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How the modules connect an RC QP to another on the same port. */
#ifndef IBTAP_TEST_CONNECT_H
#define IBTAP_TEST_CONNECT_H

#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define GID_INDEX 1

/* What a move to INIT, RTR and RTS needs. */
#define INIT_MASK (IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS)
#define RTR_MASK                                                                                \
	(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | \
	 IB_QP_MIN_RNR_TIMER)
#define RTS_MASK \
	(IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)

static int path_to_self(struct ib_device *device, struct rdma_ah_attr *path)
{
	const struct ib_gid_attr *self = rdma_get_gid_attr(device, 1, GID_INDEX);
	int error;

	if (IS_ERR(self))
		return PTR_ERR(self);
	*path = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	rdma_ah_set_grh(path, (union ib_gid *)&self->gid, 0, GID_INDEX, 64, 0);
	/* The core finds the MAC address only for programs. */
	error = rdma_read_gid_l2_fields(self, NULL, path->roce.dmac);
	rdma_put_gid_attr(self);
	return error;
}

#endif

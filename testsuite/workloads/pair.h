/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How every workload opens a device and connects a pair of RC QPs. Any surprise exits. */
#ifndef IBTAP_TEST_PAIR_H
#define IBTAP_TEST_PAIR_H

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(condition)    \
	((condition)       \
		 ? (void)0 \
		 : (fprintf(stderr, "%s:%d: %s: %m\n", __FILE__, __LINE__, #condition), exit(1)))

#define GID_INDEX 1
#define ALL_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

typedef int qp_modifier(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);

static inline struct ibv_ah_attr path_to(union ibv_gid gid)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = gid, .sgid_index = GID_INDEX, .hop_limit = 1 },
		.is_global = 1,
		.port_num = 1
	};
}

/* As most programs do it: by LID alone on InfiniBand, and by GID on Ethernet. */
static inline struct ibv_ah_attr path_to_device(struct ibv_context *device)
{
	struct ibv_port_attr port;
	union ibv_gid gid;

	MUST(!ibv_query_port(device, 1, &port) && !ibv_query_gid(device, 1, GID_INDEX, &gid));
	return port.link_layer == IBV_LINK_LAYER_ETHERNET
		       ? path_to(gid)
		       : (struct ibv_ah_attr){ .dlid = port.lid, .port_num = 1 };
}

/* Fit for every step, once the peer and the path are set. */
#define RC_SETTINGS(ack_timeout, retries)                                                          \
	{                                                                                          \
		.qp_access_flags = ALL_ACCESS, .port_num = 1, .path_mtu = IBV_MTU_1024,            \
		.timeout = ack_timeout, .retry_cnt = retries, .rnr_retry = 7, .min_rnr_timer = 12, \
		.max_rd_atomic = 4, .max_dest_rd_atomic = 4                                        \
	}

static inline void aim_at(struct ibv_qp_attr *attr, const struct ibv_qp *peer, union ibv_gid gid)
{
	attr->dest_qp_num = peer->qp_num;
	attr->ah_attr = path_to(gid);
}

/* What a move to INIT, RTR or RTS needs. */
static inline int mask_for(enum ibv_qp_state state)
{
	if (state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	if (state == IBV_QPS_RTR)
		return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	return IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
	       IBV_QP_MAX_QP_RD_ATOMIC;
}

static inline void connect_qp(qp_modifier *modify, struct ibv_qp *qp, const struct ibv_qp *peer,
			      union ibv_gid gid)
{
	struct ibv_qp_attr attr = RC_SETTINGS(20, 7);

	aim_at(&attr, peer, gid);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(!modify(qp, &attr, mask_for(attr.qp_state)));
}

static inline struct ibv_qp_init_attr rc_attributes(struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr){
		.send_cq = cq, .recv_cq = cq, .cap = { 30, 30, 2, 2, 32 }, .qp_type = IBV_QPT_RC
	};
}

static inline void await_success(struct ibv_cq *cq, int count)
{
	while (count) {
		struct ibv_wc wc;
		int found = ibv_poll_cq(cq, 1, &wc);

		MUST(!found || (found == 1 && wc.status == IBV_WC_SUCCESS));
		count -= found;
	}
}

static inline struct ibv_context *open_first_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	MUST(devices && devices[0] && (context = ibv_open_device(devices[0])));
	ibv_free_device_list(devices);
	return context;
}

static inline struct ibv_context *open_card(int card)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	char name[16];

	snprintf(name, sizeof(name), "mlx5_%d", card);
	while (devices && *devices && strcmp(ibv_get_device_name(*devices), name))
		devices++;
	MUST(devices && *devices);
	return ibv_open_device(*devices);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The QPs and DC targets that DEVX makes and changes, recorded as the verbs' own are. */
#include "preload/verbs/mlx5.h"

#include "preload/counting/count.h"

/* The fields of a QP's context, which all commands about a QP have at the same place. */
#define QP_OPTIONAL_RIGHTS 156, 3
#define QP_SERVICE 200, 8
#define QP_PD 232, 24
#define QP_MTU 256, 3
#define QP_LOG_RECEIVES 265, 4
#define QP_LOG_RECEIVE_SEGMENTS 269, 3
#define QP_HAS_NO_SENDS 272, 1
#define QP_LOG_SLOTS 273, 4
#define QP_PEER 360, 24
#define QP_PKEY_INDEX 400, 16
#define QP_HAS_GRH 424, 1
#define QP_LID 432, 16
#define QP_TIMEOUT 448, 5
#define QP_GID_INDEX 456, 8
#define QP_TRAFFIC_CLASS 484, 8
#define QP_GID_BIT 512
#define QP_DSCP 650, 6
#define QP_PORT 680, 8
#define QP_PEERS_MAC 688, 48
#define QP_LOG_READS 1096, 3
#define QP_RETRIES 1101, 3
#define QP_RNR_RETRIES 1104, 3
#define QP_SEND_PSN 1160, 24
#define QP_SEND_CQ 1192, 24
#define QP_LOG_PEERS_READS 1352, 3
#define QP_RIGHTS 1360, 3
#define QP_RNR_TIMER 1379, 5
#define QP_RECEIVE_PSN 1384, 24
#define QP_RECEIVE_CQ 1448, 24
#define QP_QKEY 1536, 32
#define QP_RECEIVE_KIND 1573, 3
#define QP_SRQ 1576, 24

enum {
	OWN_RECEIVES = 0,
	SHARED_RECEIVES = 1,
};

static uint32_t type_of(const struct command *command)
{
	static const uint8_t types[] = { [0] = IBTAP_QPT_RC,
					 [1] = IBTAP_QPT_UC,
					 [2] = IBTAP_QPT_UD,
					 [3] = IBTAP_QPT_XRC_INI,
					 [5] = IBTAP_QPT_DRIVER };

	/* The rest are the card's own. As for raw packets, a request says nothing that we can read.
	 */
	return (IN(QP_SERVICE) < sizeof(types) ? types[IN(QP_SERVICE)] : 0) ?: IBTAP_QPT_RAW_PACKET;
}

/* The bits are for reads, writes and atomics, from the highest. */
static unsigned int rights_of(uint32_t bits)
{
	return (bits & 4 ? IBV_ACCESS_REMOTE_READ : 0) | (bits & 2 ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (bits & 1 ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* The objects that a command names. Each is NULL if it is not known. */
struct parts {
	const struct object *pd, *send_cq, *recv_cq, *srq;
};

static void begin_qp(struct ibtap_qp_record *record, const struct command *command, uint32_t type,
		     const struct parts *parts, const void *made)
{
	RECORD_BEGIN(record, qp, qp_create, command->context);
	IBTAP_SET(record, qp, error, error_unless(made));
	IBTAP_SET(record, qp, qp_type, type);
	IBTAP_SET(record, qp, sq_sig_all, 0);
	if (made)
		IBTAP_SET(record, qp, qp_num, OUT(NUMBER));
	if (parts->pd)
		IBTAP_SET(record, qp, pd, parts->pd->id);
	if (parts->send_cq)
		IBTAP_SET(record, qp, send_cq, parts->send_cq->id);
	if (parts->recv_cq)
		IBTAP_SET(record, qp, recv_cq, parts->recv_cq->id);
	if (parts->srq)
		IBTAP_SET(record, qp, srq, parts->srq->id);
}

/* Returns its object, with a description of its rings that lacks their places; or NULL. */
static struct object *end_qp(const struct ibtap_qp_record *record, const struct command *command,
			     const struct parts *parts, void *made)
{
	struct object *qp =
		made ? object_add(made, OBJECT_QP, command->context, record->qp_num) : NULL;
	struct ibtap_direct_qp_record *rings = qp ? &qp->qp.rings : NULL;

	object_list(qp, &record->head, IBTAP_EVENT_qp_existing);
	emit(&record->head);
	if (made && !qp)
		emit_not_visible(command->context, &record->qp_num,
				 "a QP is not traced: out of memory");
	if (!qp)
		return NULL;
	qp->qp.is_from_devx = true;
	count_qp_created(command->context, record->qp_num, 0);
	RECORD_BEGIN(rings, direct_qp, direct_qp, command->context);
	IBTAP_SET(rings, direct_qp, qp_num, record->qp_num);
	IBTAP_SET(rings, direct_qp, qp_type, record->qp_type);
	IBTAP_SET(rings, direct_qp, slots, record->max_send_wr);
	IBTAP_SET(rings, direct_qp, has_receives, !!record->max_recv_wr);
	if (parts->send_cq) {
		qp->qp.send_cq = parts->send_cq->number.owner;
		IBTAP_SET(rings, direct_qp, send_cq, record->send_cq);
	}
	if (parts->recv_cq) {
		qp->qp.recv_cq = parts->recv_cq->number.owner;
		IBTAP_SET(rings, direct_qp, recv_cq, record->recv_cq);
	}
	return qp;
}

/* A program may prepare a CQ's ring after making it, as UCX does, but not once a QP can use it. */
static void follow_cq_of_qp(struct object_ticket ticket)
{
	struct object *cq = ticket.object;

	if (cq && cq->serial == ticket.serial && cq->cq.ring.ring &&
	    !__atomic_test_and_set(&cq->cq.is_told, __ATOMIC_RELAXED))
		mlx5_follow_cq(cq, &cq->cq.ring);
}

static void follow(struct object *qp)
{
	if (!qp->qp.rings.head.size)
		return;
	follow_cq_of_qp(qp->qp.send_cq);
	follow_cq_of_qp(qp->qp.recv_cq);
	mlx5_follow_qp(qp, &qp->qp.rings);
}

static bool is_out_of_sight(struct object_ticket cq)
{
	return cq.object && cq.object->cq.ring.head.size && !cq.object->cq.ring.ring;
}

static void hide(const struct command *command, struct object *qp)
{
	qp->qp.rings.head.size = 0;
	emit_not_visible(
		command->context, &qp->id,
		"the traffic of a QP is not visible: its rings are not in the host's memory, "
		"as when a GPU drives it");
}

void devx_made_qp(const struct command *command, void *made, const struct frame *caller)
{
	const struct ibv_context *context = command->context;
	struct parts parts = { number_find(context, NUMBER_PD, IN(QP_PD)),
			       number_find(context, NUMBER_CQ, IN(QP_SEND_CQ)),
			       number_find(context, NUMBER_CQ, IN(QP_RECEIVE_CQ)),
			       IN(QP_RECEIVE_KIND) == SHARED_RECEIVES
				       ? number_find(context, NUMBER_SRQ, IN(QP_SRQ))
				       : NULL };
	uint32_t slots = IN(QP_HAS_NO_SENDS) ? 0 : 1 << IN(QP_LOG_SLOTS);
	uint32_t receives = IN(QP_RECEIVE_KIND) == OWN_RECEIVES ? 1 << IN(QP_LOG_RECEIVES) : 0;
	uint64_t before_sends = (uint64_t)receives * 16 << IN(QP_LOG_RECEIVE_SEGMENTS), ring;
	struct ibtap_qp_record record;
	struct object *qp;

	(void)caller;
	begin_qp(&record, command, type_of(command), &parts, made);
	IBTAP_SET(&record, qp, asked_send_wr, slots);
	IBTAP_SET(&record, qp, asked_recv_wr, receives);
	if (made) {
		IBTAP_SET(&record, qp, max_send_wr, slots);
		IBTAP_SET(&record, qp, max_recv_wr, receives);
	}
	qp = end_qp(&record, command, &parts, made);
	if (!qp)
		return;
	ring = devx_place(command, 2112, 2048, before_sends + (uint64_t)slots * MLX5_ENTRY_SIZE);
	IBTAP_SET(&qp->qp.rings, direct_qp, ring, ring + before_sends);
	IBTAP_SET(&qp->qp.rings, direct_qp, doorbell, devx_place(command, 2016, 1472, 8));
	if (!ring || !qp->qp.rings.doorbell || is_out_of_sight(qp->qp.send_cq))
		hide(command, qp);
}

/* It is ready as soon as it is made. */
void devx_made_dct(const struct command *command, void *made, const struct frame *caller)
{
	const struct object *cq = number_find(command->context, NUMBER_CQ, IN(200, 24));
	struct parts parts = { number_find(command->context, NUMBER_PD, IN(328, 24)), cq, cq,
			       number_find(command->context, NUMBER_SRQ, IN(296, 24)) };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .qp_access_flags = rights_of(IN(236, 3)),
				    .min_rnr_timer = IN(275, 5),
				    .path_mtu = IN(453, 3),
				    .port_num = IN(456, 8) };
	struct ibtap_qp_change_record change;
	struct ibtap_qp_record record;
	struct object *qp;

	begin_qp(&record, command, IBTAP_QPT_DRIVER, &parts, made);
	qp = end_qp(&record, command, &parts, made);
	if (!qp)
		return;
	begin_change(&change, command->context, IBTAP_QPT_DRIVER, &attr,
		     IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MTU |
			     IBV_QP_PORT);
	IBTAP_SET(&change, qp_change, qp_num, qp->id);
	IBTAP_SET(&change, qp_change, error, 0);
	emit_with_stack(&change.head, caller);
	if (is_out_of_sight(qp->qp.recv_cq))
		hide(command, qp);
	devx_changed(qp, &change);
}

int devx_state_after(const struct command *command)
{
	switch (IN(OPCODE)) {
	case QP_TO_INIT:
	case QP_INIT_TO_INIT:
		return IBV_QPS_INIT;
	case QP_TO_RTR:
		return IBV_QPS_RTR;
	case QP_TO_RTS:
	case QP_RTS_TO_RTS:
		return IBV_QPS_RTS;
	case QP_TO_ERR:
		return IBV_QPS_ERR;
	case QP_TO_RESET:
		return IBV_QPS_RESET;
	}
	return -1;
}

/* Each step sets its own part of the context. */
static int mask_of(const struct command *command, uint32_t type)
{
	bool is_reliable = type == IBTAP_QPT_RC || type == IBTAP_QPT_XRC_INI;
	bool has_peer = is_reliable || type == IBTAP_QPT_UC;

	switch (IN(OPCODE)) {
	case QP_TO_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (type == IBTAP_QPT_UD ? IBV_QP_QKEY : 0) |
		       (has_peer ? IBV_QP_ACCESS_FLAGS : 0);
	case QP_TO_RTR:
		return (type == IBTAP_QPT_UD ? 0 : IBV_QP_PATH_MTU) |
		       (has_peer ? IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN : 0) |
		       (is_reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	case QP_TO_RTS:
		return IBV_QP_SQ_PSN | (is_reliable || type == IBTAP_QPT_DRIVER
						? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
							  IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
						: 0);
	}
	return 0;
}

/* A step may set rights that its mask of optional fields names, and leaves the others alone. */
static int optional_rights(const struct command *command, const struct object *qp,
			   struct ibv_qp_attr *attr)
{
	const struct ibtap_qp_change_record *before = (const void *)&qp->listing.settings;
	uint32_t named = IN(QP_OPTIONAL_RIGHTS);
	unsigned int changed = (named & 1 ? IBV_ACCESS_REMOTE_READ : 0) |
			       (named & 2 ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
			       (named & 4 ? IBV_ACCESS_REMOTE_WRITE : 0);

	if (IN(OPCODE) == QP_TO_INIT || !changed)
		return 0;
	attr->qp_access_flags = (attr->qp_access_flags & changed) | (before->access & ~changed);
	return IBV_QP_ACCESS_FLAGS;
}

void devx_begin_change(struct ibtap_qp_change_record *record, const struct command *command,
		       const struct object *qp)
{
	const struct ibtap_qp_change_record *before = (const void *)&qp->listing.settings;
	uint32_t type = qp->listing.existing.qp.qp_type;
	bool is_roce = IN(QP_PEERS_MAC);
	struct ibv_qp_attr attr = {
		.qp_state = devx_state_after(command),
		.qp_access_flags = rights_of(IN(QP_RIGHTS)),
		.pkey_index = IN(QP_PKEY_INDEX),
		.port_num = IN(QP_PORT),
		.qkey = IN(QP_QKEY),
		.path_mtu = IN(QP_MTU),
		.dest_qp_num = IN(QP_PEER),
		.rq_psn = IN(QP_RECEIVE_PSN),
		.sq_psn = IN(QP_SEND_PSN),
		.max_dest_rd_atomic = 1 << IN(QP_LOG_PEERS_READS),
		.max_rd_atomic = 1 << IN(QP_LOG_READS),
		.min_rnr_timer = IN(QP_RNR_TIMER),
		.timeout = IN(QP_TIMEOUT),
		.retry_cnt = IN(QP_RETRIES),
		.rnr_retry = IN(QP_RNR_RETRIES),
		/* RoCE has a UDP port in the LID's place. */
		.ah_attr = { .dlid = is_roce ? 0 : IN(QP_LID),
			     .is_global = is_roce || IN(QP_HAS_GRH),
			     .port_num = IN(QP_PORT) ?: before->port,
			     .grh = { .sgid_index = IN(QP_GID_INDEX),
				      .traffic_class = IN(QP_TRAFFIC_CLASS) ?: IN(QP_DSCP) << 2 } },
	};
	int mask = IBV_QP_STATE | mask_of(command, type) | optional_rights(command, qp, &attr);

	for (unsigned int i = 0; i < sizeof(attr.ah_attr.grh.dgid); i++)
		attr.ah_attr.grh.dgid.raw[i] = IN(QP_GID_BIT + 8 * i, 8);
	begin_change(record, command->context, type, &attr, mask);
	IBTAP_SET(record, qp_change, qp_num, qp->id);
	IBTAP_SET(record, qp_change, old_state, qp->qp.state);
}

void devx_changed(struct object *qp, const struct ibtap_qp_change_record *record)
{
	list_change(qp, record);

	/* Only the verbs clear a QP's rings when they make it. */
	if (qp->qp.is_from_devx && record->new_state == IBTAP_QPS_RTR)
		follow(qp);
	if (!qp->qp.is_from_devx && record->new_state == IBTAP_QPS_RESET)
		mlx5_follow_again(qp->key);
}

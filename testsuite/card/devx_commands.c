/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The firmware's part of DEVX. It makes the same objects as the kernel's commands do. */
#include <string.h>
#include "card/devx.h"

/* The fields of a QP's context, which all commands about a QP have at the same place. */
#define QP_STATE 192, 4
#define QP_SERVICE 200, 8
#define QP_PD 232, 24
#define QP_MTU 256, 3
#define QP_LOG_RECEIVES 265, 4
#define QP_LOG_RECEIVE_SEGMENTS 269, 3
#define QP_HAS_NO_SENDS 272, 1
#define QP_LOG_SLOTS 273, 4
#define QP_USER_INDEX 328, 24
#define QP_PEER 360, 24
#define QP_HAS_GRH 424, 1
#define QP_LID 432, 16
#define QP_TIMEOUT 448, 5
#define QP_GID_INDEX 456, 8
#define QP_GID_BYTE 64
#define QP_PORT 680, 8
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
#define QP_RECEIVE_KIND 1573, 3
#define QP_SRQ 1576, 24

#define OPCODE 0, 16
#define NUMBER 72, 24
#define CAPABILITY(at) (128 + (at))

enum {
	SERVICE_RC = 0,
	SERVICE_DCI = 5,
	OWN_RECEIVES = 0,
	SHARED_RECEIVES = 1,
	GENERAL_CAPABILITIES = 0,
	ATOMIC_CAPABILITIES = 3,
	FIXED_SIZE_ENTRIES = 3, /* a key that leads to other keys */
	FIRST_KEY_ENTRY = 2176,
	KEY_ENTRY_BITS = 128,
};

static void give_capabilities(struct mailbox *box, unsigned int page)
{
	if (page == GENERAL_CAPABILITIES) {
		OUT(CAPABILITY(155), 5, __builtin_ctz(OBJECTS_MAX)); /* QPs */
		OUT(CAPABILITY(264), 1, true);			     /* FIXED_SIZE_ENTRIES */
		OUT(CAPABILITY(298), 6, __builtin_ctz(READS_MAX));   /* of a DCI */
		OUT(CAPABILITY(451), 5, __builtin_ctz(MESSAGE_MAX));
		OUT(CAPABILITY(508), 4, 1);			     /* the CQEs' version */
		OUT(CAPABILITY(512), 1, true);			     /* short addresses */
		OUT(CAPABILITY(538), 1, true);			     /* DC */
		OUT(CAPABILITY(542), 1, true);			     /* atomics */
		OUT(CAPABILITY(899), 5, __builtin_ctz(OBJECTS_MAX)); /* RMPs */
	} else if (page == ATOMIC_CAPABILITIES) {
		OUT(CAPABILITY(64), 2, 1);	 /* a result of 8 bytes is in the host's order */
		OUT(CAPABILITY(144), 16, 0xf);	 /* both operations, plain and masked */
		OUT(CAPABILITY(176), 16, 4 | 8); /* their sizes on RC */
		OUT(CAPABILITY(208), 16, 4 | 8); /* and on DC */
	}
}

enum status devx_query(struct mailbox *box)
{
	static const uint8_t states[] = {
		[IBV_QPS_INIT] = 1, [IBV_QPS_RTR] = 2, [IBV_QPS_RTS] = 3,
		[IBV_QPS_SQE] = 4,  [IBV_QPS_SQD] = 5, [IBV_QPS_ERR] = 6
	};
	const struct qp *qp = (const struct qp *)box->object;

	if (IN(OPCODE) == QUERY_HCA_CAP)
		give_capabilities(box, IN(48, 15));
	if (IN(OPCODE) != QUERY_QP)
		return IN(OPCODE) == QUERY_HCA_CAP || IN(OPCODE) == QUERY_LAG ? DONE : BAD_OPCODE;
	if (!qp || qp->object.kind != KIND_QP)
		return BAD_RESOURCE;
	OUT(QP_STATE, states[qp->attr.qp_state]);
	OUT(QP_PEER, qp->attr.dest_qp_num);
	OUT(QP_LID, qp->attr.dest.dlid);
	OUT(QP_PORT, qp->attr.port_num);
	memcpy(box->out + QP_GID_BYTE, qp->attr.dest.dgid, sizeof(qp->attr.dest.dgid));
	return DONE;
}

/* Commands name objects by the card's numbers, and not by their handles. */
static void *numbered(const struct mailbox *box, enum kind kind, uint32_t number)
{
	struct object *object;

	for_each_object(object, box->context, kind)
		if (object->number == number)
			return object;
	return NULL;
}

/* The address of so many bytes in a umem, whose number and offset are at these bits; or 0. */
static uint64_t place(const struct mailbox *box, unsigned int umem_at, unsigned int offset_at,
		      uint64_t size)
{
	const struct umem *umem = numbered(box, KIND_UMEM, IN(umem_at, 32));
	uint64_t offset = IN(offset_at, 64);

	return umem && offset <= umem->length && size <= umem->length - offset
		       ? umem->start + offset
		       : 0;
}

static enum status made(struct mailbox *box, struct object *object, uint32_t number)
{
	object->is_devx = true;
	box->object = object;
	OUT(NUMBER, number);
	return DONE;
}

static enum status make_cq(struct mailbox *box)
{
	uint32_t entries = 1u << IN(227, 5), entry_size = 64 << IN(136, 3);
	uint64_t ring = place(box, 704, 640, (uint64_t)entries * entry_size);
	uint64_t doorbell = place(box, 160, 576, 8);
	bool is_compressed = IN(145, 1);
	struct cq *cq;

	if (!ring || !doorbell || entries - 1 > COMPLETIONS_MAX || is_compressed)
		return BAD_PARAMETER;
	cq = cq_new(box->context, ring, doorbell, entries, entry_size);
	cq->ignores_overrun = IN(142, 1);
	return made(box, &cq->object, cq->object.number);
}

/* An RMP is an SRQ. */
static enum status make_rmp(struct mailbox *box)
{
	struct object *pd = numbered(box, KIND_PD, IN(712, 24));
	uint32_t entries = 1u << IN(923, 5), stride = 1u << IN(908, 4);
	uint64_t ring = place(box, 992, 1024, (uint64_t)entries * stride);
	uint64_t doorbell = place(box, 960, 768, 4);
	struct srq *srq;

	if (!pd || !ring || !doorbell || entries > DEPTH_MAX || stride < 32 || stride > WQE_MAX)
		return pd ? BAD_PARAMETER : BAD_RESOURCE;
	srq = srq_new(pd, ring, doorbell, entries - 1);
	srq->stride = stride;
	return made(box, &srq->object, srq->object.number);
}

static enum status make_qp(struct mailbox *box)
{
	struct object *pd = numbered(box, KIND_PD, IN(QP_PD));
	struct cq *send_cq = numbered(box, KIND_CQ, IN(QP_SEND_CQ));
	struct cq *recv_cq = numbered(box, KIND_CQ, IN(QP_RECEIVE_CQ));
	bool shares = IN(QP_RECEIVE_KIND) == SHARED_RECEIVES;
	struct srq *srq = shares ? numbered(box, KIND_SRQ, IN(QP_SRQ)) : NULL;
	uint32_t receives = IN(QP_RECEIVE_KIND) == OWN_RECEIVES ? 1 << IN(QP_LOG_RECEIVES) : 0;
	uint32_t stride = 16 << IN(QP_LOG_RECEIVE_SEGMENTS);
	uint32_t slots = IN(QP_HAS_NO_SENDS) ? 0 : 1 << IN(QP_LOG_SLOTS);
	uint64_t ring = place(box, 2112, 2048, receives * stride + slots * MLX5_SEND_WQE_BB);
	uint64_t doorbell = place(box, 2016, 1472, 8);
	struct qp *qp;

	if (!pd || !send_cq || !recv_cq || (shares && !srq))
		return BAD_RESOURCE;
	if (!ring || !doorbell || (IN(QP_SERVICE) != SERVICE_RC && IN(QP_SERVICE) != SERVICE_DCI))
		return BAD_PARAMETER;
	qp = qp_new(pd, IN(QP_SERVICE) == SERVICE_RC ? IBV_QPT_RC : QPT_DCI, send_cq, recv_cq, srq);
	qp->user_index = IN(QP_USER_INDEX);
	give_rings(qp, ring, doorbell, receives, stride, slots);
	return made(box, &qp->object, qp->qp_num);
}

/* The bits are for reads, writes and atomics, from the highest. */
static uint32_t rights_of(uint32_t bits)
{
	return (bits & 4 ? IBV_ACCESS_REMOTE_READ : 0) | (bits & 2 ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (bits & 1 ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* It is ready as soon as it is made. */
static enum status make_dct(struct mailbox *box)
{
	struct object *pd = numbered(box, KIND_PD, IN(328, 24));
	struct cq *cq = numbered(box, KIND_CQ, IN(200, 24));
	struct srq *srq = numbered(box, KIND_SRQ, IN(296, 24));
	struct qp *qp;

	if (!pd || !cq || !srq)
		return BAD_RESOURCE;
	qp = qp_new(pd, QPT_DCT, cq, cq, srq);
	qp->user_index = IN(168, 24);
	qp->dc_key = IN(384, 64);
	qp->attr.qp_access_flags = rights_of(IN(236, 3));
	qp->attr.min_rnr_timer = IN(275, 5);
	change_qp(qp, &(struct ib_uverbs_modify_qp){ .attr_mask = IBV_QP_STATE,
						     .qp_state = IBV_QPS_INIT });
	change_qp(qp, &(struct ib_uverbs_modify_qp){ .attr_mask = IBV_QP_STATE,
						     .qp_state = IBV_QPS_RTR });
	return made(box, &qp->object, qp->qp_num);
}

/* Only a second name for one stretch of one MR. */
static enum status make_key(struct mailbox *box)
{
	struct object *pd = numbered(box, KIND_PD, IN(232, 24));
	uint32_t entries = IN(768, 32), target = IN(FIRST_KEY_ENTRY + 32, 32);
	struct mr *mr;

	if (IN(150, 2) != FIXED_SIZE_ENTRIES || entries > 16)
		return BAD_PARAMETER;
	for (uint32_t i = 1; i < entries; i++)
		if (IN(FIRST_KEY_ENTRY + i * KEY_ENTRY_BITS + 32, 32) != target)
			return BAD_PARAMETER;
	if (!pd || !(mr = mr_new(pd, IN(184, 8))))
		return BAD_RESOURCE;
	mr->access = (IN(145, 1) ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
		     (IN(146, 1) ? IBV_ACCESS_REMOTE_WRITE : 0) |
		     (IN(147, 1) ? IBV_ACCESS_REMOTE_READ : 0) |
		     (IN(148, 1) ? IBV_ACCESS_LOCAL_WRITE : 0);
	mr->iova = IN(256, 64);
	mr->length = IN(320, 64);
	mr->target = target;
	mr->start = IN(FIRST_KEY_ENTRY + 64, 64);
	return made(box, &mr->object, mr->key >> 8);
}

enum status devx_create(struct mailbox *box)
{
	switch (IN(OPCODE)) {
	case CREATE_MKEY:
		return make_key(box);
	case CREATE_CQ:
		return make_cq(box);
	case CREATE_QP:
		return make_qp(box);
	case CREATE_DCT:
		return make_dct(box);
	case CREATE_RMP:
		return make_rmp(box);
	}
	return BAD_OPCODE;
}

/* Each step sets its own part of the context. */
static uint32_t mask_of(const struct qp *qp, uint8_t state)
{
	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	if (state == IBV_QPS_RTR && qp->type == QPT_DCI)
		return IBV_QP_PATH_MTU;
	if (state == IBV_QPS_RTR)
		return IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER | IBV_QP_ACCESS_FLAGS;
	return state == IBV_QPS_RTS ? IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					      IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
				    : 0;
}

static int state_after(uint16_t opcode)
{
	if (opcode >= RST2INIT_QP && opcode <= RTR2RTS_QP)
		return IBV_QPS_INIT + opcode - RST2INIT_QP;
	return opcode == TO_ERR_QP ? IBV_QPS_ERR : opcode == TO_RST_QP ? IBV_QPS_RESET : -1;
}

enum status devx_change(struct mailbox *box)
{
	struct qp *qp = (struct qp *)box->object;
	int state = state_after(IN(OPCODE));
	struct ib_uverbs_modify_qp asked = {
		.dest = { .dlid = IN(QP_LID),
			  .sgid_index = IN(QP_GID_INDEX),
			  .is_global = IN(QP_HAS_GRH) || fabric.is_roce,
			  .port_num = IN(QP_PORT) },
		.qp_state = state,
		.port_num = IN(QP_PORT),
		.qp_access_flags = rights_of(IN(QP_RIGHTS)),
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
	};

	if (state < 0)
		return BAD_OPCODE;
	if (qp->object.kind != KIND_QP || qp->qp_num != IN(NUMBER))
		return BAD_RESOURCE;
	if (state >= IBV_QPS_INIT && state <= IBV_QPS_RTS && state != qp->attr.qp_state + 1)
		return BAD_STATE;
	memcpy(asked.dest.dgid, box->in + QP_GID_BYTE, sizeof(asked.dest.dgid));
	asked.attr_mask = IBV_QP_STATE | mask_of(qp, state);
	return change_qp(qp, &asked) ? BAD_PARAMETER : DONE;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The responder: checks a message, carries it out, and gives the answer that the requester gets. */
#include <string.h>
#include "card/card.h"

#define SYNDROME(name) MLX5_CQE_SYNDROME_##name
#define PSN_MASK 0xffffff
#define WITH_GRH (1 << 28)
#define OVER_UDP_AND_IPV4 (0xa << 24) /* on RoCE, in the service level's place */

/* A receive that has been taken off its queue. */
struct receive {
	struct mlx5_wqe_data_seg sges[WQE_MAX / sizeof(struct mlx5_wqe_data_seg)];
	unsigned int count;
	uint16_t counter;
};

/* The vendor's codes are those that reports of real cards show with each status. */
struct mlx5_cqe64 error_cqe(uint8_t syndrome)
{
	static const uint8_t vendor_codes[256] = {
		[SYNDROME(LOCAL_PROT_ERR)] = 0x52,	    [SYNDROME(WR_FLUSH_ERR)] = 0xf9,
		[SYNDROME(TRANSPORT_RETRY_EXC_ERR)] = 0x81, [SYNDROME(RNR_RETRY_EXC_ERR)] = 0x87,
		[SYNDROME(REMOTE_ACCESS_ERR)] = 0x88,	    [SYNDROME(REMOTE_OP_ERR)] = 0x89,
		[SYNDROME(REMOTE_INVAL_REQ_ERR)] = 0x8a,
	};
	union {
		struct mlx5_err_cqe error;
		struct mlx5_cqe64 cqe;
	} both = { .error = { .syndrome = syndrome, .vendor_err_synd = vendor_codes[syndrome] } };

	return both.cqe;
}

static bool take_shared_receive(struct srq *srq, struct receive *receive)
{
	const struct context *context = srq->object.context;
	uint64_t entry = srq->ring + srq->head * srq->stride;
	struct mlx5_wqe_srq_next_seg link;
	__be32 posted;

	receive->count = (srq->stride - sizeof(link)) / sizeof(*receive->sges);
	if (!dma_read(context, srq->doorbell, &posted, sizeof(posted)) ||
	    (uint16_t)be32toh(posted) == srq->taken ||
	    !dma_read(context, entry, &link, sizeof(link)) ||
	    !dma_read(context, entry + sizeof(link), receive->sges, srq->stride - sizeof(link)))
		return false;
	receive->counter = srq->head;
	srq->head = be16toh(link.next_wqe_index);
	if ((uint16_t)(be32toh(posted) - ++srq->taken) < srq->limit) {
		srq->limit = 0;
		raise_event(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	return true;
}

static bool take_own_receive(struct qp *qp, struct receive *receive)
{
	__be32 posted;

	receive->count = qp->recv_stride / sizeof(*receive->sges);
	if (!qp->recv_entries ||
	    !dma_read(qp->object.context, qp->doorbell, &posted, sizeof(posted)) ||
	    (uint16_t)be32toh(posted) == qp->next_recv ||
	    !dma_read(qp->object.context,
		      qp->recv_ring + qp->next_recv % qp->recv_entries * qp->recv_stride,
		      receive->sges, qp->recv_stride))
		return false;
	receive->counter = qp->next_recv++;
	return true;
}

/* With XRC, the SRQ has the CQ. */
static void complete(const struct qp *qp, const struct srq *srq, const struct receive *receive,
		     struct mlx5_cqe64 cqe, uint8_t opcode, bool is_solicited)
{
	struct cq *cq = qp->recv_cq;

	cqe.srqn_uidx = htobe32(qp->user_index);
	if (srq && srq->cq) {
		cq = srq->cq;
		cqe.srqn_uidx = htobe32(srq->user_index);
	}
	cqe.sop_drop_qpn = htobe32(qp->qp_num);
	cqe.wqe_counter = htobe16(receive->counter);
	add_completion(cq, cqe, opcode, is_solicited);
}

void flush_receives(struct qp *qp)
{
	struct receive receive;

	while (take_own_receive(qp, &receive))
		complete(qp, NULL, &receive, error_cqe(SYNDROME(WR_FLUSH_ERR)), MLX5_CQE_RESP_ERR,
			 true);
}

/* Only a reliable connection breaks. A DCT serves many, and goes on. */
static bool breaks_on_errors(const struct qp *qp)
{
	return is_reliable(qp) && qp->type != QPT_DCT;
}

static unsigned int refuse(struct qp *qp, uint8_t syndrome)
{
	if (!breaks_on_errors(qp))
		return syndrome;
	raise_event(&qp->object, syndrome == SYNDROME(REMOTE_ACCESS_ERR) ? IBV_EVENT_QP_ACCESS_ERR
									 : IBV_EVENT_QP_REQ_ERR);
	enter_error(qp);
	return syndrome;
}

/* Gives the receive's syndrome. */
static uint8_t scatter(const struct object *pd, const struct receive *receive, uint8_t *data,
		       uint32_t length)
{
	for (unsigned int i = 0; i < receive->count && length; i++) {
		struct mlx5_wqe_data_seg sge = receive->sges[i];
		uint32_t part = be32toh(sge.byte_count) < length ? be32toh(sge.byte_count) : length;

		if (be32toh(sge.lkey) == MLX5_INVALID_LKEY)
			break;
		sge.byte_count = htobe32(part);
		if (!copy_by_key(pd, &sge, IBV_ACCESS_LOCAL_WRITE, data, true))
			return SYNDROME(LOCAL_PROT_ERR);
		data += part;
		length -= part;
	}
	return length ? SYNDROME(LOCAL_LENGTH_ERR) : 0;
}

/* A datagram's receive begins with room for the GRH. */
static uint8_t scatter_datagram(const struct object *pd, const struct receive *receive,
				const struct message *message)
{
	uint8_t packet[GRH_SIZE + MTU_BYTES(PORT_MTU)] = { 0 };

	if (message->has_grh)
		make_grh(packet, message->from->object.context->card, message->card);
	memcpy(packet + GRH_SIZE, message->data, message->length);
	return scatter(pd, receive, packet, GRH_SIZE + message->length);
}

static unsigned int take_message(struct qp *qp, struct srq *srq, const struct object *pd,
				 const struct message *message)
{
	bool is_datagram = qp->type == IBV_QPT_UD;
	struct mlx5_cqe64 cqe = {
		.byte_cnt = htobe32(message->length + (is_datagram ? GRH_SIZE : 0)),
		.imm_inval_pkey = message->immediate,
		.slid = htobe16(lid_of(message->from->object.context->card)),
		.flags_rqpn = htobe32(message->from->qp_num | (message->has_grh ? WITH_GRH : 0) |
				      (fabric.is_roce ? OVER_UDP_AND_IPV4 : 0)),
	};
	uint8_t opcode =
		message->opcode == MLX5_OPCODE_SEND ? MLX5_CQE_RESP_SEND : MLX5_CQE_RESP_SEND_IMM;
	struct receive receive;
	uint8_t syndrome = 0;

	if (srq ? !take_shared_receive(srq, &receive) : !take_own_receive(qp, &receive))
		return NOT_READY + qp->attr.min_rnr_timer % 32;
	if (!is_send(message->opcode)) {
		copy_by_key(pd, &message->remote, IBV_ACCESS_REMOTE_WRITE, message->data, true);
		opcode = MLX5_CQE_RESP_WR_IMM;
	} else {
		syndrome = is_datagram ? scatter_datagram(pd, &receive, message)
				       : scatter(pd, &receive, message->data, message->length);
	}
	if (!syndrome) {
		complete(qp, srq, &receive, cqe, opcode, message->is_solicited);
		return ACK;
	}
	if (breaks_on_errors(qp))
		enter_error(qp);
	complete(qp, srq, &receive, error_cqe(syndrome), MLX5_CQE_RESP_ERR, true);
	return syndrome == SYNDROME(LOCAL_LENGTH_ERR) ? SYNDROME(REMOTE_INVAL_REQ_ERR)
						      : SYNDROME(REMOTE_OP_ERR);
}

/* Memory is in the host's order, which is little-endian. A result of 4 bytes is big-endian. */
static void run_atomic(const struct object *pd, const struct message *message)
{
	uint64_t value = 0, result, mask = message->atomic.swap_mask;

	copy_by_key(pd, &message->remote, IBV_ACCESS_REMOTE_ATOMIC, &value, false);
	result = message->atomic.size == sizeof(__be32) ? htobe32(value) : value;
	memcpy(message->data, &result, message->atomic.size);
	if (message->opcode == MLX5_OPCODE_ATOMIC_FA ||
	    message->opcode == MLX5_OPCODE_ATOMIC_MASKED_FA)
		value += message->atomic.swap_or_add;
	else if (!((value ^ message->atomic.compare) & message->atomic.compare_mask))
		value = (value & ~mask) | (message->atomic.swap_or_add & mask);
	else
		return;
	copy_by_key(pd, &message->remote, IBV_ACCESS_REMOTE_ATOMIC, &value, true);
}

static uint32_t right_for(uint8_t opcode)
{
	if (is_fetch(opcode))
		return is_atomic(opcode) ? IBV_ACCESS_REMOTE_ATOMIC : IBV_ACCESS_REMOTE_READ;
	return is_send(opcode) ? 0 : IBV_ACCESS_REMOTE_WRITE;
}

static bool is_valid(const struct qp *qp, const struct message *message)
{
	uint8_t near = qp->attr.path_mtu, far = message->from->attr.path_mtu;

	if (right_for(message->opcode) & ~qp->attr.qp_access_flags ||
	    (is_atomic(message->opcode) && be64toh(message->remote.addr) % message->atomic.size))
		return false;
	if (qp->type == IBV_QPT_UD || qp->type == QPT_DCT)
		return true;
	/* Each packet but the last must fill the MTU, as both ends know it. */
	return (near == far || message->length <= MTU_BYTES(near < far ? near : far)) &&
	       (!is_fetch(message->opcode) || qp->attr.max_dest_rd_atomic);
}

static struct srq *find_xrc_srq(const struct qp *qp, uint32_t number)
{
	const struct context *context;
	struct srq *srq;

	LIST_FOREACH(context, &fabric.contexts, link)
		for_each_object(srq, context, KIND_SRQ)
			if (context->card == qp->object.context->card && srq->cq &&
			    srq->object.number == number)
				return srq;
	return NULL;
}

static unsigned int respond(struct qp *qp, const struct message *message)
{
	bool is_xrc = qp->type == IBV_QPT_XRC_RECV;
	struct srq *srq = is_xrc ? find_xrc_srq(qp, message->srq_num) : qp->srq;
	uint32_t right = right_for(message->opcode);
	const struct object *pd;

	if ((is_xrc && !srq) || !is_valid(qp, message))
		return refuse(qp, SYNDROME(REMOTE_INVAL_REQ_ERR));
	pd = is_xrc ? srq->pd : qp->pd;
	if (right && !key_allows(pd, &message->remote, right))
		return refuse(qp, SYNDROME(REMOTE_ACCESS_ERR));
	if (!right || message->opcode == MLX5_OPCODE_RDMA_WRITE_IMM)
		return take_message(qp, srq, srq && !right ? srq->pd : pd, message);
	if (is_atomic(message->opcode))
		run_atomic(pd, message);
	else
		copy_by_key(pd, &message->remote, right, message->data,
			    right == IBV_ACCESS_REMOTE_WRITE);
	return ACK;
}

/* A connected QP answers only to its peer, and only at the packet number that it expects. */
static bool is_listening(const struct qp *qp, const struct message *message)
{
	const struct qp *from = message->from;

	if (qp->attr.qp_state < IBV_QPS_RTR || qp->attr.qp_state == IBV_QPS_ERR)
		return false;
	if (from->type == IBV_QPT_UD)
		return qp->type == IBV_QPT_UD && qp->attr.qkey == message->access_key;
	if (from->type == QPT_DCI)
		return qp->type == QPT_DCT && qp->dc_key == message->access_key;
	return qp->type == (from->type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : from->type) &&
	       qp->attr.dest_qp_num == from->qp_num &&
	       card_at(qp->attr.dest.dlid, qp->attr.dest.dgid) == from->object.context->card &&
	       !((qp->attr.rq_psn ^ from->attr.sq_psn) & PSN_MASK);
}

unsigned int deliver(const struct message *message)
{
	struct qp *qp = can_reach(message->from->object.context->card, message->card)
				? message->card->qps[message->qp_num % OBJECTS_MAX]
				: NULL;

	return qp && qp->qp_num == message->qp_num && is_listening(qp, message)
		       ? respond(qp, message)
		       : NO_ANSWER;
}

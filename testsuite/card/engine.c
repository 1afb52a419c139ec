/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The requester: reads doorbells and requests, retries them, and completes them in order. */
#include <limits.h>
#include <string.h>
#include <sys/uio.h>
#include "card/card.h"

#define ACK_TIMEOUT_UNIT_NS 4096ull
#define SYNDROME(name) MLX5_CQE_SYNDROME_##name

enum {
	SEGMENT = 16,
	RETRY_FOR_EVER = 7,
	REQUESTS_PER_TURN = 64,
	SHORT_ADDRESS_SIZE = 16,
};

/* A request as it lies in the ring: a control segment, more by its transport and opcode, data. */
struct wqe {
	union {
		struct mlx5_wqe_ctrl_seg control;
		uint8_t bytes[WQE_MAX + sizeof(struct mlx5_wqe_av)];
	};
	unsigned int blocks, size, data_at;
};

void enter_error(struct qp *qp)
{
	if (qp->attr.qp_state != IBV_QPS_ERR && qp->srq)
		raise_event(&qp->object, IBV_EVENT_QP_LAST_WQE_REACHED);
	qp->attr.qp_state = IBV_QPS_ERR;
	qp->retry_at = 0;
	qp->is_unanswered = false;
}

static bool read_wqe(const struct qp *qp, uint16_t slot, struct wqe *wqe)
{
	wqe->blocks = 1;
	for (unsigned int i = 0; i < wqe->blocks; i++) {
		uint32_t block = (slot + i) % qp->send_blocks;

		if (!dma_read(qp->object.context, qp->send_ring + block * MLX5_SEND_WQE_BB,
			      wqe->bytes + i * MLX5_SEND_WQE_BB, MLX5_SEND_WQE_BB))
			return false;
		wqe->size = (be32toh(wqe->control.qpn_ds) & 0x3f) * SEGMENT;
		wqe->blocks = (wqe->size + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB ?: 1;
	}
	return true;
}

static const void *take_segment(struct wqe *wqe, size_t size)
{
	wqe->data_at += size;
	return wqe->bytes + wqe->data_at - size;
}

static void read_address(const struct qp *qp, struct wqe *wqe, struct message *message)
{
	const struct mlx5_wqe_av *address = take_segment(wqe, SHORT_ADDRESS_SIZE);
	bool is_long = be32toh(address->dqp_dct) & MLX5_EXTENDED_UD_AV;

	if (is_long)
		take_segment(wqe, sizeof(*address) - SHORT_ADDRESS_SIZE);
	message->card = card_at(be16toh(address->rlid), address->rgid);
	message->qp_num = be32toh(address->dqp_dct) & 0xffffff;
	message->has_grh = fabric.is_roce || (is_long && be32toh(address->grh_gid_fl) >> 30);
	message->access_key = qp->type == QPT_DCI ? be64toh(address->key.dc_key)
						  : be32toh(address->key.qkey.qkey);
}

static uint64_t take_operand(struct wqe *wqe, uint32_t size)
{
	const void *operand = take_segment(wqe, size);

	return size == sizeof(__be32) ? be32toh(*(const __be32 *)operand)
				      : be64toh(*(const __be64 *)operand);
}

/* A masked request gives its size in its modifier. We ignore the fields of a masked addition. */
static void read_operands(struct wqe *wqe, struct message *message)
{
	bool is_masked = message->opcode >= MLX5_OPCODE_ATOMIC_MASKED_CS;
	bool has_masks = message->opcode == MLX5_OPCODE_ATOMIC_MASKED_CS;
	uint32_t size = is_masked && !(be32toh(wqe->control.opmod_idx_opcode) >> 24 & 1) ? 4 : 8;

	message->atomic.size = size;
	message->atomic.swap_or_add = take_operand(wqe, size);
	message->atomic.compare = take_operand(wqe, size);
	message->atomic.swap_mask = has_masks ? take_operand(wqe, size) : UINT64_MAX;
	message->atomic.compare_mask = has_masks ? take_operand(wqe, size) : UINT64_MAX;
	take_segment(wqe, -wqe->data_at % SEGMENT);
}

static struct message read_headers(struct qp *qp, struct wqe *wqe)
{
	struct message message = {
		.from = qp,
		.opcode = be32toh(wqe->control.opmod_idx_opcode),
		.is_solicited = wqe->control.fm_ce_se & MLX5_WQE_CTRL_SOLICITED,
		.immediate = wqe->control.imm,
		.card = card_at(qp->attr.dest.dlid, qp->attr.dest.dgid),
		.qp_num = qp->attr.dest_qp_num,
	};

	wqe->data_at = sizeof(wqe->control);
	if (qp->type == IBV_QPT_UD || qp->type == QPT_DCI)
		read_address(qp, wqe, &message);
	if (qp->type == IBV_QPT_XRC_SEND)
		message.srq_num = be32toh(*(const __be32 *)take_segment(wqe, SEGMENT));
	if (!is_send(message.opcode)) {
		const struct mlx5_wqe_raddr_seg *remote = take_segment(wqe, SEGMENT);

		message.remote.addr = remote->raddr;
		message.remote.lkey = remote->rkey;
	}
	if (is_atomic(message.opcode))
		read_operands(wqe, &message);
	return message;
}

enum pass {
	MEASURE,
	GATHER,
	SCATTER
};

/* Walks the data segments, and adds up their lengths. Returns false if a key forbids it. */
static bool walk_data(const struct wqe *wqe, struct message *message, enum pass pass)
{
	uint32_t rights = is_fetch(message->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;
	uint64_t total = 0;

	for (unsigned int at = wqe->data_at; at < wqe->size;) {
		const struct mlx5_wqe_data_seg *sge = (const void *)(wqe->bytes + at);
		uint32_t length = be32toh(sge->byte_count);

		if (length & MLX5_INLINE_SEG) {
			length &= WQE_MAX - 1;
			if (at + sizeof(sge->byte_count) + length > wqe->size)
				return false;
			if (pass == GATHER)
				memcpy(message->data + total, &sge->lkey, length);
			at += (sizeof(sge->byte_count) + length + SEGMENT - 1) / SEGMENT * SEGMENT;
		} else {
			if (pass == MEASURE ? !key_allows(message->from->pd, sge, rights)
					    : !copy_by_key(message->from->pd, sge, rights,
							   message->data + total, pass == SCATTER))
				return false;
			at += SEGMENT;
		}
		total += length;
	}
	message->length = total < UINT32_MAX ? total : UINT32_MAX;
	return true;
}

static bool is_supported(const struct qp *qp, uint8_t opcode)
{
	if (opcode == MLX5_OPCODE_RDMA_WRITE || opcode == MLX5_OPCODE_RDMA_WRITE_IMM)
		return qp->type != IBV_QPT_UD;
	return is_send(opcode) || (is_fetch(opcode) && is_reliable(qp));
}

/* One attempt. Gives an answer, or a syndrome. */
static unsigned int transmit(const struct wqe *wqe, struct message *message)
{
	const struct qp *qp = message->from;
	unsigned int answer;

	if (message->opcode == MLX5_OPCODE_NOP)
		return ACK;
	if (!is_supported(qp, message->opcode))
		return SYNDROME(LOCAL_QP_OP_ERR);
	if (!walk_data(wqe, message, MEASURE))
		return SYNDROME(LOCAL_PROT_ERR);
	if (message->length > (qp->type == IBV_QPT_UD ? MTU_BYTES(PORT_MTU) : MESSAGE_MAX) ||
	    (is_atomic(message->opcode) && message->length != message->atomic.size))
		return SYNDROME(LOCAL_LENGTH_ERR);
	message->remote.byte_count = htobe32(message->length);
	if (!(message->data = malloc(message->length + 1)))
		abort();
	if (!is_fetch(message->opcode))
		walk_data(wqe, message, GATHER);
	answer = deliver(message);
	if (answer == ACK && is_fetch(message->opcode))
		walk_data(wqe, message, SCATTER);
	free(message->data);
	return is_reliable(qp) ? answer : ACK;
}

/* The codes go 0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12 ... ms, and 0 comes after 31. */
static uint64_t rnr_wait(unsigned int code)
{
	code = code ?: 32;
	return NS_PER_US * (code == 1 ? 10 : (code % 2 ? 15ull : 10ull) << code / 2);
}

/* Gives the request's syndrome, or NO_ANSWER if it must wait until `retry_at`. */
static unsigned int try_request(struct qp *qp, const struct wqe *wqe, struct message *message)
{
	const struct ib_uverbs_modify_qp *attr = &qp->attr;
	unsigned int answer;

	if (attr->qp_state != IBV_QPS_RTS)
		return SYNDROME(WR_FLUSH_ERR);
	if (qp->is_unanswered)
		count_timeout(qp->object.context->card);
	qp->is_unanswered = false;
	if (qp->timeouts > attr->retry_cnt)
		return SYNDROME(TRANSPORT_RETRY_EXC_ERR);
	answer = transmit(wqe, message);
	if (answer < NO_ANSWER)
		return answer;
	if (answer == NO_ANSWER) {
		qp->timeouts++;
		qp->is_unanswered = true;
		qp->retry_at = attr->timeout
				       ? fabric.now + (ACK_TIMEOUT_UNIT_NS << attr->timeout % 32)
				       : UINT64_MAX;
	} else if (attr->rnr_retry != RETRY_FOR_EVER && qp->rnr_naks++ == attr->rnr_retry) {
		return SYNDROME(RNR_RETRY_EXC_ERR);
	} else {
		qp->retry_at = fabric.now + rnr_wait(answer - NOT_READY);
	}
	return NO_ANSWER;
}

static void complete(struct qp *qp, const struct message *message, uint8_t syndrome)
{
	struct mlx5_cqe64 cqe = error_cqe(syndrome);

	cqe.srqn_uidx = htobe32(qp->user_index);
	cqe.sop_drop_qpn = htobe32((uint32_t)message->opcode << 24 | qp->qp_num);
	cqe.wqe_counter = htobe16(qp->next_send);
	cqe.byte_cnt = htobe32(message->length);
	add_completion(qp->send_cq, cqe, syndrome ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ, syndrome);
}

/* Returns whether the oldest request was finished. */
static bool run_request(struct qp *qp)
{
	struct message message;
	unsigned int syndrome;
	struct wqe wqe;

	if (!read_wqe(qp, qp->next_send, &wqe))
		return false;
	message = read_headers(qp, &wqe);
	syndrome = try_request(qp, &wqe, &message);
	if (syndrome == NO_ANSWER)
		return false;
	/* An unreliable QP goes on receiving. */
	if (syndrome && is_reliable(qp))
		enter_error(qp);
	else if (syndrome && qp->attr.qp_state == IBV_QPS_RTS)
		qp->attr.qp_state = IBV_QPS_SQE;
	if (syndrome || wqe.control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
		complete(qp, &message, syndrome);
	end_transfer(qp, &message, wqe.blocks);
	qp->next_send += wqe.blocks;
	qp->timeouts = qp->rnr_naks = 0;
	return true;
}

/* Puts the new requests on their way. Returns whether the oldest has arrived, or must be flushed.
 */
static bool is_oldest_due(struct qp *qp)
{
	uint16_t slot;
	struct wqe wqe;

	if (!fabric.is_timed || qp->attr.qp_state != IBV_QPS_RTS)
		return true;
	while ((slot = qp->next_send + qp->timed.blocks) !=
		       (uint16_t)be32toh(qp->rung[MLX5_SND_DBR]) &&
	       read_wqe(qp, slot, &wqe)) {
		struct message message = read_headers(qp, &wqe);

		walk_data(&wqe, &message, MEASURE);
		if (!start_transfer(qp, &message, wqe.blocks))
			break;
	}
	return qp->timed.count && qp->timed.due[qp->timed.first] <= fabric.now;
}

static bool run_qp(struct qp *qp)
{
	uint8_t state = qp->attr.qp_state;
	unsigned int done = 0;

	if (state == IBV_QPS_ERR && (uint16_t)be32toh(qp->rung[MLX5_RCV_DBR]) != qp->next_recv)
		flush_receives(qp);
	if (state < IBV_QPS_RTS || state == IBV_QPS_SQD || !qp->send_blocks)
		return false;
	while ((uint16_t)be32toh(qp->rung[MLX5_SND_DBR]) != qp->next_send &&
	       qp->retry_at <= fabric.now && done < REQUESTS_PER_TURN && is_oldest_due(qp) &&
	       run_request(qp))
		done++;
	return done;
}

/* A card is rung through a register. We read all of a program's doorbell records instead. */
static void read_doorbells(const struct context *context)
{
	struct iovec ours[IOV_MAX], theirs[IOV_MAX];
	size_t count = 0;

	for (uint32_t handle = 0; handle < context->end; handle++) {
		struct qp *qp = object_at(context, handle, KIND_QP);
		struct cq *cq = object_at(context, handle, KIND_CQ);

		if (qp ? qp->doorbell : cq && cq->object.channel) {
			ours[count] =
				(struct iovec){ qp ? qp->rung : cq->rung, 2 * sizeof(__be32) };
			theirs[count++] =
				(struct iovec){ (void *)(qp ? qp->doorbell : cq->doorbell),
						2 * sizeof(__be32) };
		}
		if (count == IOV_MAX || (count && handle + 1 == context->end)) {
			process_vm_readv(context->pid, ours, count, theirs, count, 0);
			count = 0;
		}
	}
}

bool run_queues(struct context *context)
{
	bool was_busy = false;
	struct qp *qp;
	struct cq *cq;

	read_doorbells(context);
	for_each_object(cq, context, KIND_CQ)
		if (cq->object.channel)
			notice_arming(cq);
	for_each_object(qp, context, KIND_QP)
		was_busy |= run_qp(qp);
	return was_busy;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Posts to records. This is the hot path: interrupts must be off, and each instruction counts. */
#ifndef IBTAP_KERNEL_CAPTURE_POSTS_C
#define IBTAP_KERNEL_CAPTURE_POSTS_C

#include "numbers.h"
#include "queues.h"

#define _IB_SEND_OPTIONS                                                                    \
	(IBTAP_BIT(send, remote_addr) | IBTAP_BIT(send, rkey) | IBTAP_BIT(send, imm_data) | \
	 IBTAP_BIT(send, remote_qpn) | IBTAP_BIT(send, mr_length) | IBTAP_BIT(send, access))
#define _IB_SGES_ROOM (IBTAP_SGES_MAX * sizeof(struct ibtap_sge))

static noinline __cold void _ib_note_endless_chain(void)
{
	_ib_push_notice(
		IBTAP_NOTICE_CUT, NULL,
		"a chain was cut after " __stringify(_IB_CHAIN_MAX) " requests: does it loop?");
}

/* Copies a request's first SGEs and adds up all. Returns how many it copied, or -1 if it cannot. */
static __always_inline int _ib_copy_sges(struct ibtap_sge *to, const struct ib_recv_wr *wr,
					 u32 count, u64 *length)
{
	const struct ib_sge *from = _IB_LOAD(wr->sg_list);
	u64 sum = 0;
	u32 i;

	if (likely(count == 1)) {
		to->addr = _IB_GET(from, addr);
		*length = to->length = _IB_LOAD(from->length);
		to->lkey = _IB_LOAD(from->lkey);
		return 1;
	}
	if (unlikely(count > _IB_NUM_SGE_MAX))
		goto fault;
	if (count)
		_IB_CHECK(from);
	for (i = 0; i < count; i++) {
		u32 bytes = _IB_LOAD(from[i].length);

		sum += bytes;
		if (i >= IBTAP_SGES_MAX)
			continue;
		to[i].addr = _IB_LOAD(from[i].addr);
		to[i].length = bytes;
		to[i].lkey = _IB_LOAD(from[i].lkey);
	}
	*length = sum;
	return min_t(u32, count, IBTAP_SGES_MAX);
fault:
	*length = 0;
	return -1;
}

static noinline void _ib_publish_without(struct _ib_cpu *cpu, struct ibtap_record *head,
					 enum ibtap_event_type event, u32 size, u32 fields)
{
	head->absent |= fields;
	_ib_publish(cpu, IBTAP_RING_DATA, head, event, size);
}

/* `copied` is the result of _ib_copy_sges. */
#define _IB_PUBLISH_REQUEST(cpu, record, layout, event, copied)                          \
	(likely((copied) >= 0)                                                           \
		 ? _ib_publish(cpu, IBTAP_RING_DATA, &(record)->head, event,             \
			       sizeof(*(record)) + (copied) * sizeof((record)->sges[0])) \
		 : _ib_publish_without(cpu, &(record)->head, event, sizeof(*(record)),   \
				       IBTAP_BIT(layout, length)))

static noinline bool _ib_describe_registration(struct ibtap_send_record *record,
					       const struct ib_reg_wr *wr)
{
	const struct ib_mr *mr = _IB_LOAD(wr->mr);
	u64 length = _IB_GET(mr, length);

	IBTAP_SET(record, send, remote_addr, _IB_LOAD(mr->iova));
	IBTAP_SET(record, send, rkey, _IB_LOAD(wr->key));
	IBTAP_SET(record, send, access, _IB_LOAD(wr->access));
	if (length <= U32_MAX)
		IBTAP_SET(record, send, mr_length, length);
	return true;
fault:
	return false;
}

static __always_inline void _ib_clear_options(struct ibtap_send_record *record)
{
	record->head.absent = _IB_SEND_OPTIONS;
	record->remote_addr = 0;
	record->rkey = record->imm_data = record->remote_qpn = 0;
	record->mr_length = record->access = 0;
}

/* Sets the fields that depend on the opcode. */
static __always_inline bool _ib_describe_operation(struct ibtap_send_record *record, bool datagram,
						   const struct ib_send_wr *wr, int opcode)
{
	enum _ib_shape shape = _ib_shape_of(opcode);
	/* Read ahead, so that the compiler sets each field once. */
	u64 target = shape == _IB_SHAPE_RDMA ? _IB_LOAD(rdma_wr(wr)->remote_addr) : 0;
	u32 rkey = shape == _IB_SHAPE_RDMA ? _IB_LOAD(rdma_wr(wr)->rkey) : 0;

	_ib_clear_options(record);
	switch (shape) {
	case _IB_SHAPE_RDMA:
		IBTAP_SET(record, send, remote_addr, target);
		IBTAP_SET(record, send, rkey, rkey);
		break;
	case _IB_SHAPE_ATOMIC:
		IBTAP_SET(record, send, remote_addr, _IB_LOAD(atomic_wr(wr)->remote_addr));
		IBTAP_SET(record, send, rkey, _IB_LOAD(atomic_wr(wr)->rkey));
		return true;
	case _IB_SHAPE_REGISTER:
		return _ib_describe_registration(record, reg_wr(wr));
	case _IB_SHAPE_INVALIDATE:
		IBTAP_SET(record, send, rkey, _IB_LOAD(wr->ex.invalidate_rkey));
		return true;
	case _IB_SHAPE_PLAIN:
		if (opcode == IB_WR_SEND_WITH_INV)
			IBTAP_SET(record, send, rkey, _IB_LOAD(wr->ex.invalidate_rkey));
		else if (datagram)
			IBTAP_SET(record, send, remote_qpn, _IB_LOAD(ud_wr(wr)->remote_qpn));
		break;
	}
	if (opcode == IB_WR_SEND_WITH_IMM || opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		IBTAP_SET(record, send, imm_data, be32_to_cpu(_IB_LOAD(wr->ex.imm_data)));
	return true;
fault:
	return false;
}

static __always_inline bool _ib_finish_send(struct _ib_cpu *cpu, struct ibtap_send_record *record,
					    bool datagram, const struct ib_send_wr *wr, int opcode,
					    int count)
{
	int sges = 0;

	record->opcode = _ib_record_wr_opcode(opcode);
	if (unlikely(!_ib_describe_operation(record, datagram, wr, opcode)))
		return false;
	if (_ib_moves_data(_ib_shape_of(opcode))) {
		record->num_sge = count;
		sges = _ib_copy_sges(record->sges, (const void *)wr, count, &record->length);
	} else {
		record->num_sge = 0;
		record->length = 0;
	}
	_IB_PUBLISH_REQUEST(cpu, record, send, IBTAP_EVENT_post_send, sges);
	return true;
}

/* For this and _ib_capture_recv, `wr` has passed _ib_is_kernel_address. */
static __always_inline bool _ib_capture_send(struct _ib_cpu *cpu, u64 time,
					     const struct _ib_queue *qp,
					     const struct ib_send_wr *wr, u32 index)
{
	struct ibtap_send_record *record =
		_ib_begin_data(cpu, sizeof(*record) + _IB_SGES_ROOM, time, qp);
	int count;

	record->index = index;
	record->qp_num = qp->number;
	record->wr_id = _IB_LOAD(wr->wr_id);
	record->send_flags = _IB_LOAD(wr->send_flags);
	count = _IB_LOAD(wr->num_sge);
	/* Given constants, the compiler makes a short copy for each of the usual requests. */
	if (likely(count == 1)) {
		int opcode = _IB_LOAD(wr->opcode);

		if (likely(opcode == IB_WR_RDMA_WRITE))
			return _ib_finish_send(cpu, record, false, wr, IB_WR_RDMA_WRITE, 1);
		if (likely(opcode == IB_WR_SEND))
			return _ib_finish_send(cpu, record, qp->datagram, wr, IB_WR_SEND, 1);
		if (likely(opcode == IB_WR_RDMA_READ))
			return _ib_finish_send(cpu, record, false, wr, IB_WR_RDMA_READ, 1);
	}
	return _ib_finish_send(cpu, record, qp->datagram, wr, _IB_LOAD(wr->opcode), count);
fault:
	return false;
}

static __always_inline bool _ib_capture_recv(struct _ib_cpu *cpu, u64 time, bool shared,
					     const struct _ib_queue *queue,
					     const struct ib_recv_wr *wr, u32 index)
{
	struct ibtap_recv_record *record =
		_ib_begin_data(cpu, sizeof(*record) + _IB_SGES_ROOM, time, queue);
	int count, sges;

	record->head.absent = shared ? IBTAP_BIT(recv, qp_num) : IBTAP_BIT(recv, srq);
	record->srq = shared ? queue->number : 0;
	record->qp_num = shared ? 0 : queue->number;
	record->index = index;
	record->wr_id = _IB_LOAD(wr->wr_id);
	count = _IB_LOAD(wr->num_sge);
	record->num_sge = count;
	sges = _ib_copy_sges(record->sges, wr, count, &record->length);
	_IB_PUBLISH_REQUEST(cpu, record, recv,
			    shared ? IBTAP_EVENT_post_srq_recv : IBTAP_EVENT_post_recv, sges);
	return true;
fault:
	return false;
}

static noinline void _ib_capture_doorbell(struct _ib_cpu *cpu, const struct ib_qp *qp, int queue)
{
	struct ibtap_doorbell_record *record =
		_IB_BEGIN(cpu, IBTAP_RING_DATA, doorbell, _IB_QP, qp);

	IBTAP_SET(record, doorbell, qp_num, _IB_LOAD(qp->qp_num));
	IBTAP_SET(record, doorbell, queue, queue);
	_ib_end(cpu, IBTAP_RING_DATA, record, IBTAP_EVENT_doorbell, sizeof(*record),
		record->qp_num);
	return;
fault:
	_ib_note_skipped(cpu);
}

/*
 * A record for each request of a call. `queue` is a constant, so that each kind gets its own code.
 */
static __always_inline void _ib_capture_chain(int queue, const void *object,
					      const struct ib_recv_wr *wr)
{
	struct _ib_cpu *cpu = _ib_this_cpu();
	bool shared = queue == IBTAP_QUEUE_SRQ;
	struct _ib_queue known;
	u32 index = 0;
	u64 time;

	if (unlikely(!cpu))
		return;
	if (unlikely(!wr)) {
		if (!shared)
			_ib_capture_doorbell(cpu, object, queue);
		return;
	}
	time = _ib_now(&cpu->clock);
	known = _ib_know_queue(cpu, shared ? _IB_SRQ : _IB_QP, object, NULL);
	if (unlikely(!known.origin))
		return;
	while (likely(_ib_is_kernel_address(wr))) {
		if (queue == IBTAP_QUEUE_SEND
			    ? !_ib_capture_send(cpu, time, &known, (const void *)wr, index)
			    : !_ib_capture_recv(cpu, time, shared, &known, wr, index))
			goto fault;
		wr = _IB_LOAD(wr->next);
		if (likely(!wr))
			return;
		if (unlikely(++index == _IB_CHAIN_MAX))
			return _ib_note_endless_chain();
	}
fault:
	_ib_note_skipped(cpu);
}

static noinline __maybe_unused void _ib_capture_refusal(int queue, const void *object,
							struct _ib_chain chain, const void *first,
							const void *const *bad_wr, int result)
{
	bool shared = queue == IBTAP_QUEUE_SRQ;
	struct _ib_cpu *cpu = _ib_this_cpu();
	struct ibtap_refusal_record *record;
	const struct ib_recv_wr *refused;
	u64 index;

	if (!cpu || (!shared && _ib_is_echo(object, NULL)))
		return;
	record = _IB_BEGIN(cpu, IBTAP_RING_DATA, refusal, shared ? _IB_SRQ : _IB_QP, object);
	IBTAP_SET(record, refusal, queue, queue);
	IBTAP_SET(record, refusal, error, abs(result));
	if (shared)
		IBTAP_SET(record, refusal, srq, _IB_SRQ_ID(object));
	else
		IBTAP_SET(record, refusal, qp_num,
			  _IB_LOAD(((const struct ib_qp *)object)->qp_num));
	if (chain.requests)
		IBTAP_SET(record, refusal, requests, chain.requests);
	refused = _ib_refused_request(chain, first, bad_wr, &index);
	if (refused) {
		IBTAP_SET(record, refusal, index, index);
		IBTAP_SET(record, refusal, wr_id, _IB_LOAD(refused->wr_id));
	}
	_ib_end(cpu, IBTAP_RING_DATA, record, IBTAP_EVENT_post_refused, sizeof(*record),
		shared ? _IB_NO_QP : record->qp_num);
	return;
fault:
	_ib_note_skipped(cpu);
}

#endif

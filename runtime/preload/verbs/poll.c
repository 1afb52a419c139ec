/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Polling, plain and extended, and a CQ's events. */
#include <limits.h>

#include "preload/counting/count.h"
#include "preload/verbs/requests.h"

#define ERROR_ABSENT                                                       \
	(IBTAP_ALL_FIELDS(completion) &                                    \
	 ~(IBTAP_BIT(completion, wr_id) | IBTAP_BIT(completion, cq) |      \
	   IBTAP_BIT(completion, qp_num) | IBTAP_BIT(completion, status) | \
	   IBTAP_BIT(completion, vendor_err)))
#define SUCCESS_ABSENT                                        \
	((ERROR_ABSENT | IBTAP_BIT(completion, vendor_err)) & \
	 ~(IBTAP_BIT(completion, opcode) | IBTAP_BIT(completion, wc_flags)))

/*
 * The poll_cq of the first provider met. Most processes have no other, and an empty poll then needs
 * no lookup of its context.
 */
static int (*first_poll_cq)(struct ibv_cq *cq, int entries, struct ibv_wc *wc);

HOT bool count_is_due(struct object *cq)
{
	return !__atomic_sub_fetch(&cq->polls_left, 1, __ATOMIC_RELAXED);
}

HOT void put_success(struct ibtap_completion_record *record, const struct object *cq,
		     const struct ibv_wc *wc)
{
	uint32_t opcode = wc->opcode;

	record->opcode = opcode;
	record->wc_flags = wc->wc_flags;
	if (ibtap_is_receive(opcode)) {
		IBTAP_SET(record, completion, length, wc->byte_len);
		if (wc->wc_flags & IBV_WC_WITH_IMM)
			IBTAP_SET(record, completion, imm_data, be32toh(wc->imm_data));
		else if (wc->wc_flags & IBV_WC_WITH_INV)
			IBTAP_SET(record, completion, invalidated_rkey, wc->invalidated_rkey);
		if (cq->cq.serves_datagrams && !cq->cq.serves_others)
			IBTAP_SET(record, completion, src_qp, wc->src_qp);
	} else if (completion_has_length(opcode)) {
		IBTAP_SET(record, completion, length, wc->byte_len);
	}
}

/* `unknown` fields hold 0 in wc. */
HOT void record_completion(struct ring *ring, uint64_t ts, const struct object *cq,
			   const struct ibv_wc *wc, uint32_t unknown)
{
	union record_space spare;
	struct ibtap_completion_record *record = ring_reserve(ring, sizeof(*record), &spare);

	fill_head(&record->head, ts, IBTAP_EVENT_completion, sizeof(*record), SUCCESS_ABSENT,
		  cq->device);
	memset(&record->head + 1, 0, sizeof(*record) - sizeof(record->head));
	record->wr_id = wc->wr_id;
	record->cq = cq->id;
	record->qp_num = wc->qp_num;
	if (likely(wc->status == IBV_WC_SUCCESS)) {
		put_success(record, cq, wc);
	} else {
		record->head.absent = ERROR_ABSENT;
		record->status = wc->status;
		record->vendor_err = wc->vendor_err;
	}
	record->head.absent |= unknown;
	MARKER(completion, &cq->device[0], record->qp_num, record->wr_id, record->status,
	       record->opcode, record->length, record->vendor_err, record->cq);
	ring_commit(ring, sizeof(*record));
}

/* The time of a poll that has found something. */
HOT uint64_t end_of_wait(struct ring *ring, const struct object *cq)
{
	uint64_t ts = ring_time(ring);

	if (unlikely(self.first_empty_ts))
		end_poll_wait(ring, ts, cq);
	return ts;
}

/* All that follows a poll, but for the plain count of an empty one. Returns `found`. */
static OUT_OF_LINE int after_poll(struct object *cq, const struct ibv_wc *wc, int found)
{
	struct ring *ring;
	uint64_t ts;

	if (unlikely(is_checking))
		check_poll(cq->context, wc, found);
	if (unlikely(found <= 0)) {
		if (cq->polls_left <= 0)
			check_empty_polls(cq);
		return found;
	}
	cq->cq.patience = 0;
	for (int i = 0; i < found; i++)
		tally_completion(tally_of(cq->context, wc[i].qp_num, false), &wc[i]);
	ring = ring_enter(IBTAP_RING_DATA);
	ts = end_of_wait(ring, cq);
	for (int i = 0; i < found; i++)
		record_completion(ring, ts, cq, &wc[i], 0);
	ring_leave(ring);
	return found;
}

/* Serves any provider, and a CQ that was made out of our sight. */
static OUT_OF_LINE int poll_any(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	struct object *object = object_find(cq, OBJECT_CQ) ?: cq_add(cq);
	int found = object_of(cq->context)->provider.poll_cq(cq, entries, wc);

	if (unlikely(!object)) {
		if (found > 0) {
			count_skipped();
			count_one(cq->context, IBTAP_SKIPPED);
		}
		return found;
	}
	return !found && !count_is_due(object) ? 0 : after_poll(object, wc, found);
}

/* As a record would have them: what a completion does not define is 0. */
#define MARK_COMPLETION(opcode, length, vendor_err)                                                \
	MARKER(completion, &context->device[0], wc->qp_num, wc->wr_id, wc->status, opcode, length, \
	       vendor_err, make_id(context->id, cq->handle))

static OUT_OF_LINE int count_polled_alone(const struct ibv_cq *cq, const struct ibv_wc *wc,
					  int found)
{
	const struct object *context = object_of(cq->context);

	for (int left = found; left; left--, wc++) {
		if (unlikely(wc->status != IBV_WC_SUCCESS))
			MARK_COMPLETION(0u, 0u, wc->vendor_err);
		else
			MARK_COMPLETION(wc->opcode,
					completion_has_length(wc->opcode) ? wc->byte_len : 0, 0u);
		tally_completion(tally_of(cq->context, wc->qp_num, false), wc);
	}
	return found;
}

static OUT_OF_LINE int poll_first_provider(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	size_t home = object_home(cq, 0);
	struct object *object;
	/* On the stack this costs an empty poll one instruction, and in a register three. */
	struct ibv_wc *volatile kept = wc;
	int found;

	/* An atomic load would cost an instruction more than this fence. */
	if (unlikely(object_first_level[home].key != cq))
		return poll_any(cq, entries, wc);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	object = object_first_level[home].object;
	found = first_poll_cq(cq, entries, wc);
	/* Only 0 passes, but so the compiler does not set it again. */
	if (likely(!(found & INT_MAX) && !count_is_due(object)))
		return found;
	return after_poll(object, kept, found);
}

/* With no puller, nobody wants the count of empty polls. */
static int poll_counting_alone(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	int found;

	if (unlikely(control_block.wants_records))
		return poll_first_provider(cq, entries, wc);
	found = first_poll_cq(cq, entries, wc);
	return found > 0 ? count_polled_alone(cq, wc, found) : found;
}

/* Reads only what the CQ was made to give, and only what this completion defines. */
static uint32_t read_extended(struct ibv_cq_ex *cq, uint64_t readable, struct ibv_wc *wc)
{
	uint32_t unknown = 0;

	if (readable & IBV_WC_EX_WITH_QP_NUM)
		wc->qp_num = ibv_wc_read_qp_num(cq);
	else
		unknown |= IBTAP_BIT(completion, qp_num);
	if (wc->status != IBV_WC_SUCCESS) {
		wc->vendor_err = ibv_wc_read_vendor_err(cq);
		return unknown;
	}
	wc->opcode = ibv_wc_read_opcode(cq);
	wc->wc_flags = ibv_wc_read_wc_flags(cq);
	if (wc->opcode == IBV_WC_SEND || wc->opcode == IBV_WC_RDMA_WRITE)
		return unknown;
	if (readable & IBV_WC_EX_WITH_BYTE_LEN)
		wc->byte_len = ibv_wc_read_byte_len(cq);
	else
		unknown |= IBTAP_BIT(completion, length);
	if (!(readable & IBV_WC_EX_WITH_IMM))
		unknown |=
			IBTAP_BIT(completion, imm_data) | IBTAP_BIT(completion, invalidated_rkey);
	else if (wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV))
		wc->imm_data = ibv_wc_read_imm_data(cq);
	if (!(readable & IBV_WC_EX_WITH_SRC_QP))
		unknown |= IBTAP_BIT(completion, src_qp);
	else if (ibtap_is_receive(wc->opcode))
		wc->src_qp = ibv_wc_read_src_qp(cq);
	return unknown;
}

static OUT_OF_LINE int after_extended_poll(struct ibv_cq_ex *cq, struct object *object, int result)
{
	struct ibv_wc wc = { 0 };
	struct ring *ring;
	uint32_t unknown, qp_num;

	if (result) {
		if (unlikely(is_checking))
			check_poll(object->context, NULL, 0);
		if (object->polls_left <= 0)
			check_empty_polls(object);
		return result;
	}
	object->cq.patience = 0;
	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	unknown = read_extended(cq, object->cq.readable, &wc);
	if (unlikely(is_checking))
		check_poll(object->context, &wc, 1);
	qp_num = unknown & IBTAP_BIT(completion, qp_num) ? IBTAP_NO_QP : wc.qp_num;
	tally_completion(tally_of(object->context, qp_num, false), &wc);
	if (unknown & IBTAP_BIT(completion, length) && wc.opcode == IBV_WC_RECV)
		count_one(object->context, IBTAP_SKIPPED);
	ring = ring_enter(IBTAP_RING_DATA);
	record_completion(ring, end_of_wait(ring, object), object, &wc, unknown);
	ring_leave(ring);
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct object *object = object_of(cq);
	int result = object->cq.start_poll(cq, attr);

	if (likely(result == ENOENT && !count_is_due(object)))
		return result;
	/* The key is `cq`. Taking it from the object saves an empty poll a register. */
	return after_extended_poll((struct ibv_cq_ex *)object->key, object, result);
}

/* ENOENT after some completions does not count as an empty poll. end_poll needs no hook. */
static int next_poll(struct ibv_cq_ex *cq)
{
	struct object *object = object_of(cq);

	return object->cq.next_poll(cq) ?: after_extended_poll(cq, object, 0);
}

void hook_extended_poll(struct ibv_cq_ex *cq, struct object *object, uint64_t readable)
{
	object->cq.readable = readable;
	if (!cq->read_qp_num)
		object->cq.readable &= ~IBV_WC_EX_WITH_QP_NUM;
	if (!cq->read_byte_len)
		object->cq.readable &= ~IBV_WC_EX_WITH_BYTE_LEN;
	if (!cq->read_imm_data)
		object->cq.readable &= ~IBV_WC_EX_WITH_IMM;
	if (!cq->read_src_qp)
		object->cq.readable &= ~IBV_WC_EX_WITH_SRC_QP;
	if (!cq->read_opcode || !cq->read_wc_flags || !cq->read_vendor_err) {
		emit_not_visible(cq->context, NULL, "an extended CQ's completions cannot be read");
		return;
	}
	HOOK(cq->start_poll, object->cq.start_poll, start_poll);
	HOOK(cq->next_poll, object->cq.next_poll, next_poll);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	const struct object *context = object_of(cq->context);
	struct object *object = object_find(cq, OBJECT_CQ);
	struct ibtap_cq_call_record record;
	int result;

	if (object)
		emit_empty_polls(object);
	RECORD_BEGIN(&record, cq_call, req_notify_cq, cq->context);
	IBTAP_SET(&record, cq_call, cq, make_id(context->id, cq->handle));
	IBTAP_SET(&record, cq_call, solicited_only, !!solicited_only);
	if (cq->channel)
		IBTAP_SET(&record, cq_call, channel, (uintptr_t)cq->channel);
	result = context->provider.req_notify_cq(cq, solicited_only);
	IBTAP_SET(&record, cq_call, error, error_of(result));
	emit(&record.head);
	/* The next empty poll proves that no completion missed the arming. */
	if (object)
		tell_next_empty_poll(object);
	return result;
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct ibtap_cq_call_record record;
	int result;

	RECORD_BEGIN(&record, cq_call, cq_wait, channel->context);
	IBTAP_SET(&record, cq_call, channel, (uintptr_t)channel);
	emit(&record.head);
	result = REAL_FOR(channel->context, ibv_get_cq_event)(channel, cq, cq_context);
	/* After a failure the channel may be gone: that is one way to end a wait. */
	record.head.type = IBTAP_EVENT_cq_event;
	record.head.ts = timestamp();
	IBTAP_SET(&record, cq_call, error, error_of(result));
	if (!result) {
		IBTAP_SET(&record, cq_call, cq, handle_id((*cq)->context, (*cq)->handle));
		count_one((*cq)->context, IBTAP_CQ_INTERRUPTS);
		count_event(*cq, false);
	}
	emit(&record.head);
	return result;
}

void hook_polls(struct ibv_context *context, struct context_state *provider)
{
	__typeof__(first_poll_cq) first = NULL;

	if (__atomic_compare_exchange_n(&first_poll_cq, &first, context->ops.poll_cq, false,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
	    first == context->ops.poll_cq)
		HOOK(context->ops.poll_cq, provider->poll_cq,
		     control_block.wants_records ? poll_first_provider : poll_counting_alone);
	else
		HOOK(context->ops.poll_cq, provider->poll_cq, poll_any);
	HOOK(context->ops.req_notify_cq, provider->req_notify_cq, req_notify_cq);
}

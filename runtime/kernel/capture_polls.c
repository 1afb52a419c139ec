/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Completions to records. Interrupts must be off. */
#ifndef IBTAP_KERNEL_CAPTURE_POLLS_C
#define IBTAP_KERNEL_CAPTURE_POLLS_C

#include "capture_posts.c"

#define _IB_COMPLETION_OPTIONS                                               \
	(IBTAP_BIT(completion, handler) | IBTAP_BIT(completion, opcode) |    \
	 IBTAP_BIT(completion, length) | IBTAP_BIT(completion, vendor_err) | \
	 IBTAP_BIT(completion, wc_flags) | IBTAP_BIT(completion, imm_data) | \
	 IBTAP_BIT(completion, invalidated_rkey) | IBTAP_BIT(completion, src_qp))

static __always_inline bool _ib_describe_success(struct ibtap_completion_record *record,
						 bool datagram, const struct ib_wc *wc)
{
	int opcode = _IB_LOAD(wc->opcode), flags;

	IBTAP_SET(record, completion, opcode, _ib_record_wc_opcode(opcode));
	if (_ib_completion_has_length(opcode))
		IBTAP_SET(record, completion, length, _IB_LOAD(wc->byte_len));
	if (!(opcode & IB_WC_RECV))
		return true;
	flags = _IB_LOAD(wc->wc_flags);
	IBTAP_SET(record, completion, wc_flags, _ib_record_wc_flags(flags));
	if (flags & IB_WC_WITH_IMM)
		IBTAP_SET(record, completion, imm_data, be32_to_cpu(_IB_LOAD(wc->ex.imm_data)));
	if (flags & IB_WC_WITH_INVALIDATE)
		IBTAP_SET(record, completion, invalidated_rkey, _IB_LOAD(wc->ex.invalidate_rkey));
	if (datagram)
		IBTAP_SET(record, completion, src_qp, _IB_LOAD(wc->src_qp));
	return true;
fault:
	return false;
}

static __always_inline bool _ib_capture_completion(struct _ib_cpu *cpu, const struct ib_cq *cq,
						   const struct ib_wc *wc)
{
	u64 time = _ib_now(&cpu->clock);
	struct _ib_queue qp = _ib_know_queue(cpu, _IB_QP, _IB_GET(wc, qp), cq);
	struct ibtap_completion_record *record;
	const void *handler;
	int status;

	if (unlikely(!qp.origin))
		return true;
	record = _ib_begin_data(cpu, sizeof(*record), time, &qp);
	record->handler = 0;
	record->opcode = record->length = record->vendor_err = record->wc_flags = 0;
	record->imm_data = record->invalidated_rkey = record->src_qp = 0;
	record->head.absent = _IB_COMPLETION_OPTIONS;
	record->wr_id = _IB_LOAD(wc->wr_id);
	record->cq = _IB_GET(cq, res.id);
	record->qp_num = qp.number;
	status = _IB_LOAD(wc->status);
	record->status = _ib_record_wc_status(status);
	handler = _ib_handler_of(cq, wc);
	if (handler)
		IBTAP_SET(record, completion, handler, (uintptr_t)handler);
	if (status != IB_WC_SUCCESS)
		IBTAP_SET(record, completion, vendor_err, _IB_LOAD(wc->vendor_err));
	else if (!_ib_describe_success(record, qp.datagram, wc))
		return false;
	_ib_publish(cpu, IBTAP_RING_DATA, &record->head, IBTAP_EVENT_completion, sizeof(*record));
	return true;
fault:
	return false;
}

/* With `only_user`, leaves out the completions of a shared CQ's other users. */
static __always_inline void _ib_capture_batch(const struct ib_cq *cq, const struct ib_wc *wc,
					      int count, const char *only_user)
{
	struct _ib_cpu *cpu = _ib_this_cpu();

	for (; cpu && count > 0; count--, wc++) {
		if (only_user && !_ib_belongs_to_user(_IB_WC, wc, only_user))
			continue;
		if (unlikely(!_ib_capture_completion(cpu, cq, wc)))
			_ib_note_skipped(cpu);
	}
}

#endif

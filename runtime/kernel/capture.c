/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ib_trace(): sends the running probe's event to the code that makes its records. */
#ifndef IBTAP_KERNEL_CAPTURE_C
#define IBTAP_KERNEL_CAPTURE_C

#include "capture_cm.c"
#include "capture_polls.c"
#include "command.h"
#include "session.c"

static __always_inline int _ib_queue_of(enum ibtap_event_type post)
{
	if (post == IBTAP_EVENT_post_send)
		return IBTAP_QUEUE_SEND;
	return post == IBTAP_EVENT_post_recv ? IBTAP_QUEUE_RECV : IBTAP_QUEUE_SRQ;
}

static bool _ib_capture_call(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	switch (ibtap_traits(call->event)->layout) {
	case IBTAP_LAYOUT_none:
		return _ib_capture_device(cpu, call);
	case IBTAP_LAYOUT_pd:
		return _ib_capture_pd(cpu, call);
	case IBTAP_LAYOUT_cq:
		return _ib_capture_cq(cpu, call);
	case IBTAP_LAYOUT_srq:
		return _ib_capture_srq(cpu, call);
	case IBTAP_LAYOUT_qp:
		return _ib_capture_qp(cpu, call);
	case IBTAP_LAYOUT_qp_change:
		return _ib_capture_qp_change(cpu, call);
	case IBTAP_LAYOUT_mr:
		return _ib_capture_mr(cpu, call);
	case IBTAP_LAYOUT_map:
		return _ib_capture_map(cpu, call);
	case IBTAP_LAYOUT_async:
		return _ib_capture_async(cpu, call);
	case IBTAP_LAYOUT_cm:
		return _ib_capture_reject_reason(cpu, call) && _ib_capture_cm(cpu, call);
	default:
		return false;
	}
}

static noinline void _ib_trace_call(const struct _ib_hit *hit, struct pt_regs *regs,
				    const struct _ib_entry *saved)
{
	struct _ib_entry entry = {};
	struct _ib_call call = { hit->event, hit->object, saved ?: &entry, saved,
				 saved ? regs_return_value(regs) : 0 };
	struct _ib_cpu *cpu = _ib_this_cpu();
	unsigned int i;

	for (i = 0; !saved && i < ARRAY_SIZE(entry.arguments); i++)
		entry.arguments[i] = regs_get_kernel_argument(regs, i);
	if (cpu && !_ib_capture_call(cpu, &call))
		_ib_note_skipped(cpu);
}

/* NULL stands for a command that cannot be read. */
static void _ib_capture_command(const struct _ib_command *command)
{
	struct _ib_cpu *cpu = _ib_this_cpu();
	struct ibtap_command_record *record;
	struct _ib_queue known;
	u64 time;

	if (!cpu)
		return;
	if (!command)
		return _ib_note_skipped(cpu);
	time = _ib_now(&cpu->clock);
	known = _ib_know_queue(cpu, _IB_QP, command->qp, NULL);
	if (!known.origin)
		return;
	record = _ib_begin_data(cpu, sizeof(*record), time, &known);
	_ib_copy_command(record, command);
	_ib_publish(cpu, IBTAP_RING_DATA, &record->head, command->record.head.type,
		    sizeof(*record));
}

/* Set if the recorder counts. */
static void (*_ib_in_place_of_trace)(const struct _ib_hit *hit, struct pt_regs *regs,
				     const struct _ib_entry *saved);

/* `saved` is NULL unless the probe is on a return. */
static __maybe_unused void _ib_trace(const struct _ib_hit *hit, struct pt_regs *regs,
				     const struct _ib_entry *saved)
{
	const void *second =
		(const void *)(saved ? saved->arguments[1] : regs_get_kernel_argument(regs, 1));
	int result = regs_return_value(regs);

	if (unlikely(_ib_in_place_of_trace))
		_ib_in_place_of_trace(hit, regs, saved);
	else if (hit->event == IBTAP_EVENT_completion && hit->index >= 0)
		_ib_capture_batch(hit->object,
				  (const struct ib_wc *)saved->arguments[2] + hit->index, 1, NULL);
	else if (hit->event == IBTAP_EVENT_completion)
		_ib_capture_batch(hit->object, (const void *)saved->arguments[2], result,
				  hit->only_user[0] ? hit->only_user : NULL);
	else if (_ib_command_of(hit))
		_ib_capture_command(hit->object);
	else if (!ibtap_is_post(hit->event))
		_ib_trace_call(hit, regs, saved);
	else if (saved && result)
		_ib_capture_refusal(_ib_queue_of(hit->event), hit->object, saved->chain, second,
				    (const void *)saved->arguments[2], result);
	else if (!saved && hit->event == IBTAP_EVENT_post_send)
		_ib_capture_chain(IBTAP_QUEUE_SEND, hit->object, second);
	else if (!saved)
		_ib_capture_chain(_ib_queue_of(hit->event), hit->object, second);
}

#endif

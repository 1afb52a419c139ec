/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What the hot path needs to know of a QP or SRQ. Finding the owner, copying two names and asking
 * the filters would be a third of the cost of a post, so each CPU remembers its latest queues. It
 * does so only while its clock keeps one base, 100 us, which no queue is made anew in.
 */
#ifndef IBTAP_KERNEL_QUEUES_H
#define IBTAP_KERNEL_QUEUES_H

#include <linux/hash.h>

#include "push.h"
#include "requests.h"

static __always_inline bool _ib_queue_number(enum _ib_object kind, const void *queue, u32 *number)
{
	*number = kind == _IB_SRQ ? _IB_LOAD(((const struct ib_srq *)queue)->res.id)
				  : _IB_LOAD(((const struct ib_qp *)queue)->qp_num);
	return true;
fault:
	return false;
}

static noinline bool _ib_learn_queue(struct _ib_cpu *cpu, struct _ib_queue *known,
				     enum _ib_object kind, const void *queue,
				     const struct ib_cq *polled)
{
	const struct ib_qp *qp = kind == _IB_QP ? queue : NULL;
	struct _ib_whose whose;
	bool wanted;
	int type;

	known->wanted_at = known->unwanted_at = 0;
	if (!_ib_whose(kind, queue, &whose) || !_ib_set_origin(&known->origin, &whose) ||
	    !_ib_queue_number(kind, queue, &known->number))
		goto fault;
	type = qp ? _IB_LOAD(qp->qp_type) : IB_QPT_MAX;
	known->datagram = type == IB_QPT_UD || (qp && known->number <= 1);
	wanted = _ib_passes(&known->origin, qp ? known->number : _IB_NO_QP, IBTAP_RING_DATA);
	/* Only some of its events are wanted, so it is learnt anew for each. */
	if (qp && _ib_is_echo(qp, NULL))
		return wanted && !_ib_is_echo(qp, polled);
	known->queue = queue;
	*(wanted ? &known->wanted_at : &known->unwanted_at) = cpu->clock.base_ns;
	return wanted;
fault:
	_ib_note_skipped(cpu);
	return false;
}

static __always_inline bool _ib_is_known(const struct _ib_cpu *cpu, const struct _ib_queue *known,
					 const u64 *learnt_at, enum _ib_object kind,
					 const void *queue)
{
	u32 number;

	return likely(known->queue == queue) && likely(*learnt_at == cpu->clock.base_ns) &&
	       _ib_queue_number(kind, queue, &number) && likely(number == known->number);
}

/*
 * Call after _ib_now, with a completion's CQ. NULL if the event is not to be recorded, or the queue
 * is counted as unreadable.
 */
static __always_inline const struct _ib_queue *_ib_know_queue(struct _ib_cpu *cpu,
							      enum _ib_object kind,
							      const void *queue,
							      const struct ib_cq *polled)
{
	/* Queues are large allocations, so the low bits of their addresses say little. */
	u32 hash = (u32)(uintptr_t)queue * GOLDEN_RATIO_32 >> (32 - _IB_QUEUE_BITS);
	struct _ib_queue *known = &cpu->queues[hash];

	/* Without this, the compiler works the address out again for each member. */
	OPTIMIZER_HIDE_VAR(known);
	_IB_NEVER_NULL(known);
	if (likely(_ib_is_known(cpu, known, &known->wanted_at, kind, queue)))
		return known;
	if (_ib_is_known(cpu, known, &known->unwanted_at, kind, queue))
		return NULL;
	return _ib_learn_queue(cpu, known, kind, queue, polled) ? known : NULL;
}

static __always_inline void *_ib_begin_data(struct _ib_cpu *cpu, u32 room, u64 time,
					    const struct _ib_queue *known)
{
	struct ibtap_record *head = tracebuf_reserve(&cpu->rings[IBTAP_RING_DATA], room);

	head->ts = time;
	head->origin = known->origin;
	return head;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What the hot path needs to know of a QP or SRQ. Copying two names and asking the filters would be
 * a third of the cost of a post. The result is the same for all queues of one module on one device,
 * however many, so each CPU remembers it for those, until its clock begins a new period.
 */
#ifndef IBTAP_KERNEL_QUEUES_H
#define IBTAP_KERNEL_QUEUES_H

#include <linux/hash.h>

#include "push.h"
#include "requests.h"

struct _ib_queue {
	const struct ibtap_origin *origin;
	u32 number;
	bool datagram;
};

/* What tells origins apart. `module` is NULL if a process owns the queue, or nobody does. */
static __always_inline struct _ib_origin_key _ib_key_of(enum _ib_object kind, const void *queue)
{
	const struct ib_srq *srq = queue;
	const struct ib_qp *qp = queue;
	const struct ib_pd *pd = _IB_LOAD(*(kind == _IB_SRQ ? &srq->pd : &qp->pd));
	const struct ib_device *device = _IB_GET(pd, device);
	struct _ib_origin_key key;

	key.module = _IB_LOAD(pd->res.kern_name);
	/* A new device may get an old one's address, but not its index. */
	key.device = _IB_GET(device, index);
	return key;
fault:
	return (struct _ib_origin_key){ NULL };
}

static __always_inline struct _ib_known_origin *_ib_place_of(struct _ib_cpu *cpu,
							     struct _ib_origin_key key)
{
	/* One module's devices get neighbouring places, and so never displace each other. */
	u32 place = hash_32((uintptr_t)key.module, _IB_ORIGIN_BITS) + key.device;
	struct _ib_known_origin *known = &cpu->origins[place % ARRAY_SIZE(cpu->origins)];

	/* Without this, the compiler works the address out again for each member. */
	OPTIMIZER_HIDE_VAR(known);
	_IB_NEVER_NULL(known);
	return known;
}

static __always_inline bool _ib_is_known(const struct _ib_cpu *cpu,
					 const struct _ib_known_origin *known,
					 struct _ib_origin_key key)
{
	return likely(known->key.module == key.module) && likely(known->key.device == key.device) &&
	       likely(known->learnt_at == cpu->clock.period_ns);
}

/* The whole way to a queue's origin. NULL if the event is not wanted, or cannot be read. */
static noinline const struct ibtap_origin *_ib_learn_origin(struct _ib_cpu *cpu,
							    enum _ib_object kind, const void *queue,
							    const struct ib_cq *polled)
{
	struct _ib_origin_key key = _ib_key_of(kind, queue);
	struct _ib_known_origin *known = key.module ? _ib_place_of(cpu, key) : &cpu->other_origin;
	const struct ib_qp *qp = queue;
	struct _ib_whose whose;

	if (!key.module || !_ib_is_known(cpu, known, key)) {
		known->learnt_at = 0;
		if (!_ib_whose(kind, queue, &whose) || !_ib_set_origin(&known->origin, &whose))
			goto fault;
		known->key = key;
		known->learnt_at = cpu->clock.period_ns;
		known->is_wanted = _ib_passes(&known->origin, _IB_NO_QP, IBTAP_RING_DATA);
		known->is_all_wanted = known->is_wanted && !_ib_qp_count;
	}
	if (!known->is_wanted)
		return NULL;
	if (kind == _IB_QP && (!_ib_number_passes(_IB_LOAD(qp->qp_num), _ib_qps, _ib_qp_count) ||
			       _ib_is_echo(qp, polled)))
		return NULL;
	return &known->origin;
fault:
	_ib_note_skipped(cpu);
	return NULL;
}

/*
 * Call after _ib_now, with a completion's CQ. The origin is NULL if the event is not to be
 * recorded, or the queue is counted as unreadable.
 */
static __always_inline struct _ib_queue _ib_know_queue(struct _ib_cpu *cpu, enum _ib_object kind,
						       const void *queue,
						       const struct ib_cq *polled)
{
	const struct _ib_known_origin *known;
	const struct ib_qp *qp = queue;
	struct _ib_queue found = {};
	struct _ib_origin_key key;

	if (kind == _IB_SRQ) {
		found.number = _IB_SRQ_ID(queue);
	} else {
		found.number = _IB_GET(qp, qp_num);
		found.datagram = _IB_LOAD(qp->qp_type) == IB_QPT_UD || found.number <= 1;
	}
	key = _ib_key_of(kind, queue);
	known = _ib_place_of(cpu, key);
	/* Only a datagram QP can be an echo. */
	if (likely(_ib_is_known(cpu, known, key) && known->is_all_wanted && !found.datagram))
		found.origin = &known->origin;
	else
		found.origin = _ib_learn_origin(cpu, kind, queue, polled);
	return found;
fault:
	_ib_note_skipped(cpu);
	return (struct _ib_queue){ NULL };
}

static __always_inline void *_ib_begin_data(struct _ib_cpu *cpu, u32 room, u64 time,
					    const struct _ib_queue *known)
{
	struct ibtap_record *head = tracebuf_reserve(&cpu->rings[IBTAP_RING_DATA], room);

	head->ts = time;
	head->origin = *known->origin;
	return head;
}

#endif

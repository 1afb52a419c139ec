/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Each kernel QP's sends that have not completed, in the order of their posting. A post or a
 * completion takes only its QP's own lock. Interrupts must be off.
 */
#ifndef IBTAP_KERNEL_SEND_QUEUES_H
#define IBTAP_KERNEL_SEND_QUEUES_H

#include <linux/bitmap.h>

#include "calls.h"
#include "slots.h"

#define _IB_SEND_QUEUE_BITS 14
/* A QP's ring doubles as it fills, in units of so many sends, from one pool. */
#define _IB_SEND_UNIT 16
#define _IB_SEND_UNITS 32768
#define _IB_SENDS_OF_A_QP_MAX 65536

struct _ib_send {
	u64 wr_id;
	u64 stamp; /* the time, with bit 0 set if it is signaled; 0 once it has ended */
};

struct _ib_send_queue {
	arch_spinlock_t lock;
	u32 head, tail, size;
	u32 outstanding, signaled;
	int misses;   /* _ib_listeners_missed, when that was last compared */
	bool is_lost; /* it had a send that could not be noted */
	struct _ib_send *ring;
} ____cacheline_aligned;

static struct _ib_sends {
	u64 qps[_IB_SLOTS_OF(_IB_SEND_QUEUE_BITS)];
	struct _ib_send_queue queues[_IB_SLOTS_OF(_IB_SEND_QUEUE_BITS)];
	struct _ib_send pool[_IB_SEND_UNITS][_IB_SEND_UNIT];
	DECLARE_BITMAP(used_units, _IB_SEND_UNITS);
} * _ib_sends;

/* Taken only when a ring grows or is freed. */
static DEFINE_RAW_SPINLOCK(_ib_send_pool_lock);
/* A QP's ring could not grow; a QP got no slot. */
static bool _ib_has_lost_a_queue, _ib_has_lost_a_qp;

static struct _ib_send *_ib_allocate_sends(u32 count)
{
	u32 units = count / _IB_SEND_UNIT, first;

	raw_spin_lock(&_ib_send_pool_lock);
	first = bitmap_find_next_zero_area(_ib_sends->used_units, _IB_SEND_UNITS, 0, units,
					   units - 1);
	if (first < _IB_SEND_UNITS)
		bitmap_set(_ib_sends->used_units, first, units);
	raw_spin_unlock(&_ib_send_pool_lock);
	return first < _IB_SEND_UNITS ? _ib_sends->pool[first] : NULL;
}

static void _ib_free_sends(const struct _ib_send_queue *queue)
{
	if (!queue->ring)
		return;
	raw_spin_lock(&_ib_send_pool_lock);
	bitmap_clear(_ib_sends->used_units, (queue->ring - _ib_sends->pool[0]) / _IB_SEND_UNIT,
		     queue->size / _IB_SEND_UNIT);
	raw_spin_unlock(&_ib_send_pool_lock);
}

static noinline void _ib_empty_queue(struct _ib_send_queue *queue)
{
	_ib_free_sends(queue);
	queue->ring = NULL;
	queue->head = queue->tail = queue->size = queue->outstanding = queue->signaled = 0;
}

static noinline void _ib_lose_queue(struct _ib_send_queue *queue)
{
	_ib_empty_queue(queue);
	queue->is_lost = true;
	WRITE_ONCE(_ib_has_lost_a_queue, true);
}

static __always_inline struct _ib_send *_ib_send_at(const struct _ib_send_queue *queue, u32 place)
{
	return &queue->ring[place & (queue->size - 1)];
}

static noinline bool _ib_grow_queue(struct _ib_send_queue *queue)
{
	u32 size = 2 * queue->size ?: _IB_SEND_UNIT, place;
	struct _ib_send *ring =
		queue->is_lost || size > _IB_SENDS_OF_A_QP_MAX ? NULL : _ib_allocate_sends(size);

	if (!ring)
		return false;
	for (place = queue->head; place != queue->tail; place++)
		ring[place & (size - 1)] = *_ib_send_at(queue, place);
	_ib_free_sends(queue);
	queue->ring = ring;
	queue->size = size;
	return true;
}

/* After a missed poll, a send that has ended would be taken for the next one with its wr_id. */
static __always_inline struct _ib_send_queue *_ib_lock_queue(int slot)
{
	struct _ib_send_queue *queue = &_ib_sends->queues[slot];
	int misses = atomic_read(&_ib_listeners_missed);

	arch_spin_lock(&queue->lock);
	if (unlikely(queue->misses != misses)) {
		queue->misses = misses;
		_ib_empty_queue(queue);
	}
	return queue;
}

static __always_inline int _ib_slot_of_qp(const struct ib_qp *qp)
{
	return _ib_find_slot(_ib_sends->qps, _IB_SEND_QUEUE_BITS, (uintptr_t)qp);
}

static __always_inline void _ib_note_sends(const struct ib_qp *qp, const struct ib_send_wr *wr)
{
	int slot = _ib_get_slot(_ib_sends->qps, _IB_SEND_QUEUE_BITS, (uintptr_t)qp);
	u64 now = ktime_get_mono_fast_ns() & ~1ull;
	struct _ib_send_queue *queue;
	u32 count = 0;

	if (unlikely(slot < 0)) {
		WRITE_ONCE(_ib_has_lost_a_qp, true);
		return;
	}
	queue = _ib_lock_queue(slot);
	do {
		bool is_signaled = _IB_GET(wr, send_flags) & IB_SEND_SIGNALED;
		u64 wr_id = _IB_LOAD(wr->wr_id);

		if (unlikely(++count > _IB_CHAIN_MAX) ||
		    (unlikely(queue->tail - queue->head == queue->size) && !_ib_grow_queue(queue)))
			goto fault;
		*_ib_send_at(queue, queue->tail++) = (struct _ib_send){ wr_id, now | is_signaled };
		queue->outstanding++;
		queue->signaled += is_signaled;
	} while ((wr = _IB_LOAD(wr->next)));
	arch_spin_unlock(&queue->lock);
	return;
fault:
	_ib_lose_queue(queue);
	arch_spin_unlock(&queue->lock);
}

/* From `place` up to, but not including, `end`. */
static __always_inline void _ib_end_sends(struct _ib_send_queue *queue, u32 place, u32 end)
{
	for (; place != end; place++) {
		struct _ib_send *send = _ib_send_at(queue, place);

		queue->outstanding -= !!send->stamp;
		queue->signaled -= send->stamp & 1;
		send->stamp = 0;
	}
	while (queue->head != queue->tail && !_ib_send_at(queue, queue->head)->stamp)
		queue->head++;
}

/* Another CPU's chain may lie behind the refused requests, so the search is from the tail. */
static noinline void _ib_refuse_sends(const struct ib_qp *qp, struct _ib_chain chain,
				      const void *first, const void *bad_wr)
{
	int slot = _ib_slot_of_qp(qp);
	const struct ib_send_wr *refused;
	struct _ib_send_queue *queue;
	u32 count, place;
	u64 index, wr_id;

	if (slot < 0)
		return;
	queue = _ib_lock_queue(slot);
	refused = _ib_refused_request(chain, first, bad_wr, &index);
	wr_id = _IB_GET(refused, wr_id);
	count = chain.requests - index;
	for (place = queue->tail - count; (s32)(place - queue->head) >= 0; place--) {
		const struct _ib_send *send = _ib_send_at(queue, place);

		if (send->stamp && send->wr_id == wr_id) {
			_ib_end_sends(queue, place, place + count);
			break;
		}
	}
	arch_spin_unlock(&queue->lock);
	return;
fault:
	_ib_lose_queue(queue);
	arch_spin_unlock(&queue->lock);
}

/*
 * Ends the send with this wr_id and the unsignaled ones just before it, and returns its stamp, or
 * 0. A signaled send that it passes stays: two CPUs may reach the driver in the other order.
 * An unsignaled send completes too, if it fails or if its QP signals all.
 */
static __always_inline u64 _ib_complete_send(struct _ib_send_queue *queue, u64 wr_id, bool failed)
{
	u32 place, first = queue->head, found = 0, first_found = 0;
	u64 stamp = 0;

	for (place = queue->head; place != queue->tail; place++) {
		const struct _ib_send *send = _ib_send_at(queue, place);
		bool is_signaled = send->stamp & 1;

		if (send->wr_id == wr_id && send->stamp && (is_signaled || !stamp)) {
			stamp = send->stamp;
			found = place;
			first_found = first;
			if (is_signaled || failed || !queue->signaled)
				break;
		}
		if (is_signaled)
			first = place + 1;
	}
	if (stamp)
		_ib_end_sends(queue, first_found, found + 1);
	return stamp;
}

/* The time since the completion's send was posted, or -1. */
static s64 _ib_note_completion(const struct ib_cq *cq, const struct ib_wc *wc)
{
	const struct ib_qp *qp = _IB_GET(wc, qp);
	bool failed = _IB_LOAD(wc->status);
	u64 wr_id = _IB_LOAD(wc->wr_id), stamp;
	struct _ib_send_queue *queue;
	int slot;

	/* After an error the opcode has no meaning. */
	if (failed ? _IB_GET(qp, send_cq) != cq : _IB_LOAD(wc->opcode) & IB_WC_RECV)
		return -1;
	slot = _ib_slot_of_qp(qp);
	if (slot < 0)
		return -1;
	queue = _ib_lock_queue(slot);
	stamp = _ib_complete_send(queue, wr_id, failed);
	arch_spin_unlock(&queue->lock);
	return stamp ? max_t(s64, ktime_get_mono_fast_ns() - stamp, 0) : -1;
fault:
	return -1;
}

/* For a QP that is reset or destroyed. */
static void _ib_forget_sends(const struct ib_qp *qp)
{
	struct _ib_send_queue *queue;
	int slot;

	while ((slot = _ib_slot_of_qp(qp)) >= 0) {
		queue = _ib_lock_queue(slot);
		_ib_empty_queue(queue);
		queue->is_lost = false;
		_ib_release_slot(_ib_sends->qps, slot);
		arch_spin_unlock(&queue->lock);
	}
}

/* -1 if it is not known. It takes no lock, since any probe may ask, even one in an NMI. */
static __maybe_unused s64 _ib_count_sends(const struct ib_qp *qp)
{
	int slot = _ib_slot_of_qp(qp);
	const struct _ib_send_queue *queue;

	if (slot < 0)
		return READ_ONCE(_ib_has_lost_a_qp) ? -1 : 0;
	queue = &_ib_sends->queues[slot];
	if (READ_ONCE(queue->is_lost))
		return -1;
	return READ_ONCE(queue->misses) == atomic_read(&_ib_listeners_missed)
		       ? READ_ONCE(queue->outstanding)
		       : 0;
}

#endif

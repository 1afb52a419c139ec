/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A ring takes a page when it first writes there. So that a quiet program keeps to its first pages,
 * a ring that nears the end of those starts over as soon as the puller has read all that it holds.
 * That leaves the whole ring free for a burst.
 */
#include "preload/core/rings.h"

#include "preload/core/sandbox.h"
#include "tracebuf/tracebuf_layout.h"

enum {
	GROWTH_STEP = 4096
};

/* From this offset on, each record looks for its chance to start over. */
static uint32_t watchful_from(const struct ring *ring)
{
	return ring->grown < tracebuf_capacity(&ring->ctx)
		       ? ring->grown - ring_first_bytes(ring->size) / 2
		       : UINT32_MAX;
}

static uint32_t end_of_record(const struct ring *ring, uint32_t size)
{
	return tracebuf_offset(&ring->ctx, ring->ctx.position) + tracebuf_message_size(size);
}

static bool starts_over(const struct ring *ring, uint32_t size)
{
	uint32_t end = end_of_record(ring, size);
	uint64_t allowance;

	if (end <= watchful_from(ring))
		return false;
	allowance = __atomic_load_n(&ring->memory->allowance, __ATOMIC_RELAXED);
	return __atomic_load_n(&ring->memory->drained, __ATOMIC_RELAXED) == ring->ctx.position ||
	       (allowance && end > allowance && end > ring->grown);
}

/*
 * A puller that was killed has had no chance to say so, and a ring must not grow with nobody
 * reading. If the puller is only out of reach, it restores the allowance at its next pass.
 */
static void stop_growing_if_unread(struct ring *ring)
{
	UNOBTRUSIVE();

	if (!is_sandboxed() && puller_offer(0, IBTAP_OFFER_NOTHING, false, -1, 0) == ECONNREFUSED)
		__atomic_store_n(&ring->memory->allowance, 1, __ATOMIC_RELAXED);
}

static void grow(struct ring *ring, uint32_t end)
{
	bool has_doubled = __builtin_clz(end + GROWTH_STEP) < __builtin_clz(ring->grown);

	ring->grown = end + GROWTH_STEP;
	__atomic_store_n(&ring->memory->grown, ring->grown, __ATOMIC_RELAXED);
	if (has_doubled && ring->grown < ring->size)
		stop_growing_if_unread(ring);
}

void ring_make_room(struct ring *ring, uint32_t size)
{
	struct tracectx *ctx = &ring->ctx;
	uint64_t watchful;

	if (starts_over(ring, size))
		tracebuf_end_lap(ctx, size);
	else
		tracebuf_reserve(ctx, size);
	if (end_of_record(ring, size) > ring->grown)
		grow(ring, end_of_record(ring, size));
	watchful = (ctx->position & ~ctx->mask) + watchful_from(ring);
	ring->free_until = watchful < ctx->limit ? watchful : ctx->limit;
}

size_t ring_spare_bytes(unsigned int kind)
{
	struct ring *ring = ring_enter(kind);
	uint64_t drained, unread, size;

	if (!ring)
		return 0;
	drained = __atomic_load_n(&ring->memory->drained, __ATOMIC_RELAXED);
	size = tracebuf_capacity(&ring->ctx);
	unread = tracebuf_offset(&ring->ctx, ring->ctx.position);
	if (tracebuf_same_lap(&ring->ctx, drained, ring->ctx.position))
		unread = ring->ctx.position - drained;
	else if (!tracebuf_same_lap(&ring->ctx, tracebuf_next_lap(&ring->ctx, drained),
				    ring->ctx.position))
		unread = size;
	else if (ring->grown >= size) /* Otherwise it has started over, with nothing unread. */
		unread += size - tracebuf_offset(&ring->ctx, drained);
	ring_leave(ring);
	return unread < size ? size - unread : 0;
}

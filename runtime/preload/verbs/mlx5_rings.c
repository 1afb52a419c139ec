/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Tells the puller where the rings are that a program drives itself. The puller reads them from
 * outside, but would come too late for their end, so that is copied here. We never call
 * mlx5dv_init_obj ourselves: it turns off the provider's cleaning of a CQ.
 */
#include "preload/verbs/mlx5.h"

#include <stdlib.h>
#include <unistd.h>

#include "preload/core/memcheck.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"
#include "preload/counting/count.h"

enum {
	COPY_ROOM = 128 << 10,
	/* So much of a send queue, which is twice UCX's default depth. */
	SLOTS_ROOM = 512 * MLX5_ENTRY_SIZE,
	PIECE_ENTRIES = IBTAP_TEXT_MAX / MLX5_ENTRY_SIZE,
};

/* A child of fork has its parent's objects, and perhaps not their memory. */
static pid_t rings_pid;

/* At exit another thread may be freeing the rings, so no read may fault. */
static bool read_own(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	(void)memory;
	return peek(to, from, size);
}

/* For a call that the program makes on the queue, which keeps its rings alive. */
static bool read_live(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	(void)memory;
	memcpy(to, (const void *)(uintptr_t)from, size);
	memcheck_defined(to, size);
	return true;
}

/* NULL unless it still exists, and its ring can be read. */
static struct object *cq_with_ring(struct object_ticket ticket)
{
	struct object *cq = ticket.object;

	return cq && ticket.serial && cq->serial == ticket.serial && cq->listing.direct.cq.ring
		       ? cq
		       : NULL;
}

static uint64_t fence_of(struct object_ticket ticket)
{
	const struct mlx5_memory memory = { read_live };
	const struct object *cq = cq_with_ring(ticket);
	uint8_t entry[2 * MLX5_ENTRY_SIZE];
	struct mlx5_copy copy = { .entries = entry };

	if (!cq)
		return 0;
	mlx5_find_completions(&memory, &cq->listing.direct.cq, (struct mlx5_place){ 0 }, &copy);
	mlx5_copy_completions(&memory, &cq->listing.direct.cq, cq->listing.direct.cq.entry_size,
			      &copy);
	return copy.first == copy.end ? 0 : mlx5_fence(copy.entries);
}

static uint32_t count_change(void)
{
	return __atomic_add_fetch(&control_block.ring_changes, 1, __ATOMIC_SEQ_CST);
}

static void list_rings(struct object *object, const struct ibtap_record *record)
{
	rings_pid = getpid();
	emit(record);
	memcpy(&object->listing.direct, record, record->size);
	object->listing.direct.head.ts = count_change();
	count_change();
	count_flag(IBTAP_SLOT_DIRECT);
}

void mlx5_follow_qp(struct object *qp, const struct ibtap_direct_qp_record *rings)
{
	UNOBTRUSIVE();
	struct ibtap_direct_qp_record record = *rings;

	record.head.ts = this_process() ? timestamp() : 0;
	IBTAP_SET(&record, direct_qp, send_fence, fence_of(qp->qp.send_cq));
	IBTAP_SET(&record, direct_qp, recv_fence, fence_of(qp->qp.recv_cq));
	qp->qp.slots_copied = 0;
	qp->qp.rings = record;
	list_rings(qp, &record.head);
}

static uint32_t clock_khz(const struct ibv_context *context)
{
	struct object *object = object_find(context, OBJECT_CONTEXT);
	struct verbs_context *extended =
		verbs_get_ctx_op((struct ibv_context *)context, query_device_ex);
	struct ibv_device_attr_ex attr = { 0 };

	if (object && !object->provider.clock_khz && extended &&
	    !extended->query_device_ex(&extended->context, NULL, &attr, sizeof(attr))) {
		memcheck_defined(&attr, sizeof(attr));
		object->provider.clock_khz = attr.hca_core_clock;
	}
	return object ? object->provider.clock_khz : 0;
}

void mlx5_follow_cq(struct object *cq, const struct ibtap_direct_cq_record *ring)
{
	UNOBTRUSIVE();
	struct ibtap_direct_cq_record record = *ring;
	struct ibtap_card_clock_record clock;

	if (cq->cq.is_compressed || !mlx5_cq_is_readable(ring))
		return emit_not_visible(cq->context, NULL,
					HIDDEN_COMPLETIONS
					": a CQ is compressed, or has over 262,144 entries");
	cq->listing.clock_khz = clock_khz(cq->context);
	RECORD_BEGIN(&clock, card_clock, card_clock, cq->context);
	IBTAP_SET(&clock, card_clock, khz, cq->listing.clock_khz);
	if (clock.khz)
		emit(&clock.head);
	record.head.ts = clock.head.ts;
	list_rings(cq, &record.head);
}

static void emit_copy(struct ibtap_ring_copy_record *piece, const struct mlx5_copy *copy)
{
	uint32_t position = copy->first;

	IBTAP_SET(piece, ring_copy, first, copy->first);
	IBTAP_SET(piece, ring_copy, end, copy->end);
	do {
		uint32_t left = copy->end - position;
		uint32_t count = left < PIECE_ENTRIES ? left : PIECE_ENTRIES;

		IBTAP_SET(piece, ring_copy, position, position);
		emit_with_tail(&piece->head, mlx5_entry(copy, position), count * MLX5_ENTRY_SIZE);
		position += count;
	} while (position != copy->end);
}

/* Copies must not push other records out. The puller counts what they then lack as lost. */
static size_t room_for_copy(size_t most)
{
	size_t room = ring_spare_bytes(IBTAP_RING_CONTROL) / 4;

	return room < most ? room : most;
}

static void copy_cq(const struct mlx5_memory *memory, struct object *cq, uint8_t *room)
{
	struct ibtap_ring_copy_record piece;
	struct mlx5_copy copy = { .entries = room };
	uint32_t polled;

	if (!cq)
		return;
	RECORD_BEGIN(&piece, ring_copy, ring_copy, NULL);
	if (!mlx5_find_completions(memory, &cq->listing.direct.cq, cq->cq.copied, &copy) ||
	    !mlx5_copy_completions(memory, &cq->listing.direct.cq, room_for_copy(COPY_ROOM),
				   &copy) ||
	    !mlx5_read_polled(memory, &cq->listing.direct.cq, &polled))
		return;
	piece.head.origin = cq->listing.direct.head.origin;
	IBTAP_SET(&piece, ring_copy, cq, cq->id);
	IBTAP_SET(&piece, ring_copy, count, polled);
	emit_copy(&piece, &copy);
	if (copy.first != copy.end)
		cq->cq.copied = mlx5_place_after(&copy);
}

static void copy_qp(const struct mlx5_memory *memory, struct object *qp, uint8_t *room,
		    bool is_last)
{
	const struct ibtap_direct_qp_record *rings = &qp->listing.direct.qp;
	struct mlx5_copy copy = { room, qp->qp.slots_copied, qp->qp.slots_copied };
	struct ibtap_ring_copy_record piece;
	struct mlx5_doorbell doorbell;

	RECORD_BEGIN(&piece, ring_copy, ring_copy, NULL);
	if (!mlx5_read_doorbell(memory, rings, &doorbell))
		return;
	copy.end += (uint16_t)(doorbell.slots - copy.first);
	if (!mlx5_copy_slots(memory, rings, room_for_copy(SLOTS_ROOM), &copy))
		return;
	piece.head.origin = rings->head.origin;
	IBTAP_SET(&piece, ring_copy, qp_num, rings->qp_num);
	IBTAP_SET(&piece, ring_copy, count, doorbell.receives);
	IBTAP_SET(&piece, ring_copy, is_last, is_last);
	IBTAP_SET(&piece, ring_copy, uses_verbs, !!find_tally(my_tallies, qp->context, qp->id));
	emit_copy(&piece, &copy);
	qp->qp.slots_copied = copy.end;
}

static OUT_OF_LINE void copy_rings(struct object *qp, bool is_last)
{
	UNOBTRUSIVE();
	const struct mlx5_memory memory = { read_own };
	struct object *send_cq = cq_with_ring(qp->qp.send_cq);
	struct object *recv_cq = cq_with_ring(qp->qp.recv_cq);
	uint8_t *room;

	if (!this_process() || is_sandboxed() || rings_pid != getpid() ||
	    !(room = malloc(COPY_ROOM)))
		return;
	copy_cq(&memory, send_cq, room);
	copy_cq(&memory, recv_cq == send_cq ? NULL : recv_cq, room);
	copy_qp(&memory, qp, room, is_last);
	free(room);
}

static bool is_followed(const struct object *object)
{
	return object && object->kind == OBJECT_QP && object->listing.direct.head.size;
}

void mlx5_copy_rings(const void *qp, bool is_last)
{
	struct object *object = object_lookup(qp);

	if (!is_followed(object))
		return;
	copy_rings(object, is_last);
	if (!is_last)
		return;
	memset(&object->listing.direct, 0, sizeof(object->listing.direct));
	count_change();
}

void mlx5_follow_again(const void *qp)
{
	struct object *object = object_find(qp, OBJECT_QP);

	if (object && object->qp.rings.head.size)
		mlx5_follow_qp(object, &object->qp.rings);
}

/* UCX asks about a QP that has failed, and then aborts. */
EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init)
{
	mlx5_copy_rings(qp, false);
	return REAL_FOR(qp->context, ibv_query_qp)(qp, attr, mask, init);
}

/* A later destructor may still use them. */
static void copy_at_exit(struct object *object, const void *unused)
{
	(void)unused;
	if (is_followed(object))
		copy_rings(object, false);
}

__attribute__((destructor)) static void copy_all_rings(void)
{
	if (rings_pid)
		objects_visit(copy_at_exit, NULL);
}

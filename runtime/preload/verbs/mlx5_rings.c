/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Tells the puller where the rings are that a program drives itself. The puller samples them from
 * outside, but would come too late for their end, so the last look is taken here. We never call
 * mlx5dv_init_obj ourselves: it turns off the provider's cleaning of a CQ.
 */
#include "preload/verbs/hooks.h"

#include <unistd.h>

#include "mlx5/rings.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

/* How struct mlx5dv_qp and struct mlx5dv_cq begin. */
struct qp_layout {
	const void *doorbell;
	struct {
		const void *ring;
		uint32_t entries, stride;
	} sends, receives;
};

struct cq_layout {
	const void *ring, *doorbell;
	uint32_t entries, entry_size;
};

/* Small, since a program's stack may be. */
#define CHUNK_SIZE (8 * MLX5_CHUNK_MIN)

/* A child of fork has its parent's objects, and perhaps not their memory. */
static pid_t rings_pid;

/* At exit another thread may be freeing the rings, so no read may fault. */
static bool read_own(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	(void)memory;
	return peek(to, from, size);
}

#define MEMORY(read) (&(struct mlx5_memory){ read, (uint8_t[CHUNK_SIZE]){ 0 }, CHUNK_SIZE, -1 })

static struct mlx5_cq_view sample_cq(const struct mlx5_memory *memory, const struct ibv_cq *cq,
				     struct ibtap_cq_sample_record *sample)
{
	const struct object *object = object_find(cq, OBJECT_CQ);

	RECORD_BEGIN(sample, cq_sample, cq_sample, NULL);
	if (!object || !object->listing.direct.cq.ring ||
	    !mlx5_sample_cq(memory, &object->listing.direct.cq, 0, sample))
		return (struct mlx5_cq_view){ 0 };
	sample->head.origin = object->listing.direct.cq.head.origin;
	return (struct mlx5_cq_view){ &object->listing.direct.cq, sample->produced };
}

/* For a call that the program makes on the queue, which keeps its rings alive. */
static bool read_live(const struct mlx5_memory *memory, void *to, uint64_t from, size_t size)
{
	(void)memory;
	memcpy(to, (const void *)(uintptr_t)from, size);
	return true;
}

static uint64_t fence_of(const struct ibv_cq *cq)
{
	const struct mlx5_memory *memory = MEMORY(read_live);
	struct ibtap_cq_sample_record sample;

	return mlx5_fence(memory, sample_cq(memory, cq, &sample));
}

static void begin_life(struct object *qp)
{
	struct ibtap_direct_qp_record *record = &qp->listing.direct.qp;

	record->head.ts = this_process() ? timestamp() : 0;
	IBTAP_SET(record, direct_qp, send_fence, fence_of(qp->qp.send_cq));
	IBTAP_SET(record, direct_qp, recv_fence, fence_of(qp->qp.recv_cq));
	qp->qp.told_error = false;
	emit(&record->head);
}

static void note_qp(const struct ibv_qp *qp, const struct qp_layout *layout)
{
	struct object *object = object_find(qp, OBJECT_QP);
	struct ibtap_direct_qp_record record;

	/* A DCT has no rings, and a program may ask twice. */
	if (!object || !layout->doorbell || !qp->send_cq || object->listing.direct.qp.doorbell)
		return;
	RECORD_BEGIN(&record, direct_qp, direct_qp, qp->context);
	IBTAP_SET(&record, direct_qp, ring, (uintptr_t)layout->sends.ring);
	IBTAP_SET(&record, direct_qp, doorbell, (uintptr_t)layout->doorbell);
	IBTAP_SET(&record, direct_qp, qp_num, qp->qp_num);
	IBTAP_SET(&record, direct_qp, qp_type, qp->qp_type);
	IBTAP_SET(&record, direct_qp, slots, layout->sends.entries);
	IBTAP_SET(&record, direct_qp, has_receives, !!layout->receives.entries);
	IBTAP_SET(&record, direct_qp, send_cq, handle_id(qp->context, qp->send_cq->handle));
	if (qp->recv_cq)
		IBTAP_SET(&record, direct_qp, recv_cq, handle_id(qp->context, qp->recv_cq->handle));
	if (!mlx5_qp_is_readable(&record))
		return;
	object->listing.direct.qp = record;
	object->qp.send_cq = qp->send_cq;
	object->qp.recv_cq = qp->recv_cq;
	begin_life(object);
}

static void note_cq(const struct ibv_cq *cq, const struct cq_layout *layout)
{
	struct object *object = object_find(cq, OBJECT_CQ);
	struct ibtap_direct_cq_record record;

	if (!object || object->listing.direct.cq.ring)
		return;
	RECORD_BEGIN(&record, direct_cq, direct_cq, cq->context);
	IBTAP_SET(&record, direct_cq, ring, (uintptr_t)layout->ring);
	IBTAP_SET(&record, direct_cq, doorbell, (uintptr_t)layout->doorbell);
	IBTAP_SET(&record, direct_cq, cq, object->id);
	IBTAP_SET(&record, direct_cq, entries, layout->entries);
	IBTAP_SET(&record, direct_cq, entry_size, layout->entry_size);
	IBTAP_SET(&record, direct_cq, ignores_overrun, object->cq.ignores_overrun);
	if (object->cq.is_compressed || !mlx5_cq_is_readable(&record))
		return emit_not_visible(
			cq->context, NULL,
			"a CQ is not sampled: it is compressed, or has over 262,144 entries");
	object->listing.direct.cq = record;
	emit(&record.head);
}

void mlx5_note_rings(const struct direct_objects *objects, uint64_t kinds)
{
	UNOBTRUSIVE();

	rings_pid = getpid();
	if (kinds & DIRECT_CQ)
		note_cq(objects->cq, objects->cq_layout);
	if (kinds & DIRECT_QP)
		note_qp(objects->qp, objects->qp_layout);
}

static struct mlx5_cq_view look_at_cq(const struct mlx5_memory *memory, const struct ibv_cq *cq)
{
	struct ibtap_cq_sample_record sample;
	struct mlx5_cq_view view = sample_cq(memory, cq, &sample);

	if (view.cq)
		emit(&sample.head);
	return view;
}

static OUT_OF_LINE void look(struct object *object)
{
	UNOBTRUSIVE();
	const struct ibtap_direct_qp_record *qp = &object->listing.direct.qp;
	struct qp_state *state = &object->qp;
	const struct mlx5_memory *memory = MEMORY(read_own);
	struct ibtap_qp_sample_record sample;
	struct mlx5_cq_view sends, receives;
	union mlx5_error error;
	bool has_error;

	if (!this_process() || is_sandboxed() || rings_pid != getpid())
		return;
	sends = look_at_cq(memory, state->send_cq);
	receives = state->recv_cq == state->send_cq ? sends : look_at_cq(memory, state->recv_cq);
	RECORD_BEGIN(&sample, qp_sample, qp_sample, NULL);
	RECORD_BEGIN(&error.record, sampled_error, sampled_error, NULL);
	error.record.head.origin = sample.head.origin = qp->head.origin;
	if (!mlx5_read_doorbell(memory, qp, &sample))
		return;
	has_error = mlx5_examine_qp(memory, qp, sends, receives, &sample, &error);
	emit(&sample.head);
	if (has_error && !__atomic_test_and_set(&state->told_error, __ATOMIC_RELAXED))
		emit(&error.record.head);
}

static void look_if_direct(struct object *object, const void *unused)
{
	(void)unused;
	if (object && object->kind == OBJECT_QP && object->listing.direct.qp.doorbell)
		look(object);
}

void mlx5_look_at(const struct ibv_qp *qp)
{
	look_if_direct(object_lookup(qp), NULL);
}

void mlx5_note_reset(const struct ibv_qp *qp)
{
	UNOBTRUSIVE();
	struct object *object = object_find(qp, OBJECT_QP);

	if (object && object->listing.direct.qp.doorbell)
		begin_life(object);
}

/* UCX asks about a QP that has failed, and then aborts. */
EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init)
{
	mlx5_look_at(qp);
	return REAL_FOR(qp->context, ibv_query_qp)(qp, attr, mask, init);
}

__attribute__((destructor)) static void look_at_all(void)
{
	if (rings_pid)
		objects_visit(look_if_direct, NULL);
}

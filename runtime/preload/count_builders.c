/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The ibv_wr_* calls under COUNTING_ALONE. Of sends, writes and reads with one buffer each, they
 * keep only what the counters and the marker need. Any other call hands its batch to builders.c.
 * A batch stays with its QP: a thread keeps only hints, which a signal handler may change.
 */
#include "count.h"
#include "requests.h"

#include <sys/mman.h>

/* The latest request's stage. An odd one awaits its data, which takes it to the next. */
enum stage {
	NO_REQUEST,
	FIRST_OPEN,
	FIRST_FILLED,
	LATER_OPEN,
	LATER_FILLED,
	HANDED_OVER = 6,
};

static __thread struct object *latest_qp __attribute__((tls_model("initial-exec"))) = &no_object;

HOT struct object *turn_to(const struct ibv_qp_ex *qp)
{
	struct object *object = object_of(qp);

	__atomic_store_n(&latest_qp, object, __ATOMIC_RELAXED);
	return object;
}

static int wr_complete(struct ibv_qp_ex *qp);

/* mlx5 puts in another wr_complete when the QP's state changes, perhaps in another thread. */
HOT void keep_wr_complete(struct ibv_qp_ex *qp, struct qp_state *state)
{
	__typeof__(qp->wr_complete) found = __atomic_load_n(&qp->wr_complete, __ATOMIC_RELAXED);

	while (unlikely(found != wr_complete) && found) {
		state->wr_complete = found;
		if (__atomic_compare_exchange_n(&qp->wr_complete, &found, wr_complete, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED))
			return;
	}
}

static OUT_OF_LINE void hand_over(struct ibv_qp_ex *qp)
{
	struct qp_state *state = &object_of(qp)->qp;
	struct lean_batch *batch = &state->lean;
	uint32_t stage = batch->latest.stage;

	keep_wr_complete(qp, state);
	if (stage != NO_REQUEST && stage != HANDED_OVER) {
		for (const struct lean_request *kept = batch->earlier; kept != batch->next; kept++)
			adopt_request(qp, state, kept, true);
		adopt_request(qp, state, &batch->latest, stage % 2 == 0);
	}
	batch->next = batch->earlier;
	batch->latest.stage = HANDED_OVER;
}

/* Once a QP has shown that it posts several requests at a time. */
static void make_room(struct lean_batch *batch)
{
	UNOBTRUSIVE();
	struct lean_request *room = mmap(NULL, LEAN_BATCH_BYTES, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return;
	batch->earlier = batch->next = room;
	batch->end = room + LEAN_BATCH_BYTES / sizeof(*room);
}

static OUT_OF_LINE void hand_over_at_request(struct ibv_qp_ex *qp)
{
	struct lean_batch *batch = &object_of(qp)->qp.lean;

	if (!batch->earlier && batch->latest.stage == FIRST_FILLED)
		make_room(batch);
	hand_over(qp);
}

HOT void keep(struct lean_request *request, const struct ibv_qp_ex *qp, enum stage stage,
	      uint8_t opcode, uint32_t rkey, uint64_t remote_addr)
{
	request->stage = stage;
	request->wr_id = qp->wr_id;
	request->send_flags = qp->wr_flags;
	request->rkey = rkey;
	request->remote_addr = remote_addr;
	request->opcode = opcode;
}

/* These two return whether they have dealt with the call. */
HOT bool keep_request(const struct ibv_qp_ex *qp, struct lean_batch *batch, uint8_t opcode,
		      uint32_t rkey, uint64_t remote_addr)
{
	struct lean_request *latest = &batch->latest;

	if (unlikely(qp->wr_complete != wr_complete))
		return false;
	if (likely(latest->stage == NO_REQUEST)) {
		keep(latest, qp, FIRST_OPEN, opcode, rkey, remote_addr);
		return true;
	}
	if (unlikely(latest->stage != LATER_FILLED && latest->stage != FIRST_FILLED) ||
	    unlikely(batch->next == batch->end))
		return false;
	*batch->next++ = *latest;
	keep(latest, qp, LATER_OPEN, opcode, rkey, remote_addr);
	return true;
}

HOT bool keep_data(struct lean_batch *batch, size_t length, uint32_t flags)
{
	if (unlikely(batch->latest.stage % 2 == 0 || length > UINT32_MAX))
		return false;
	batch->latest.length = length;
	batch->latest.send_flags |= flags;
	batch->latest.stage++;
	return true;
}

#define GENERAL(hook, name, prepare, parameters, ...) \
	static OUT_OF_LINE void hook parameters       \
	{                                             \
		prepare(qp);                          \
		general_builders.name(__VA_ARGS__);   \
	}

#define RARE(name, parameters, ...) GENERAL(name, name, hand_over, parameters, __VA_ARGS__)

/* Each way out is a tail call, so that the hook needs no frame. */
#define LEAN(name, kept, prepare, parameters, ...)                                             \
	GENERAL(general_##name, name, prepare, parameters, __VA_ARGS__)                        \
	static OUT_OF_LINE void name##_on_other parameters                                     \
	{                                                                                      \
		struct qp_state *state = &turn_to(qp)->qp;                                     \
                                                                                               \
		likely(kept) ? state->name(__VA_ARGS__) : general_##name(__VA_ARGS__);         \
	}                                                                                      \
	static void name parameters                                                            \
	{                                                                                      \
		struct object *object = __atomic_load_n(&latest_qp, __ATOMIC_RELAXED);         \
		struct qp_state *state = &object->qp;                                          \
                                                                                               \
		if (unlikely(object->key != qp))                                               \
			name##_on_other(__VA_ARGS__);                                          \
		else                                                                           \
			likely(kept) ? state->name(__VA_ARGS__) : general_##name(__VA_ARGS__); \
	}

#define REQUEST(name, opcode, rkey, remote_addr, ...)                                    \
	LEAN(name, keep_request(qp, &state->lean, IBTAP_WR_##opcode, rkey, remote_addr), \
	     hand_over_at_request, __VA_ARGS__)

#define DATA(name, is_one, length, flags, ...) \
	LEAN(name, (is_one) && keep_data(&state->lean, length, flags), hand_over, __VA_ARGS__)

/* clang-format off */
#define QP struct ibv_qp_ex *qp
#define TARGET QP, uint32_t rkey, uint64_t addr

REQUEST(wr_send, SEND, 0, 0, (QP), qp)
REQUEST(wr_send_imm, SEND_WITH_IMM, 0, 0, (QP, __be32 imm), qp, imm)
REQUEST(wr_rdma_read, RDMA_READ, rkey, addr, (TARGET), qp, rkey, addr)
REQUEST(wr_rdma_write, RDMA_WRITE, rkey, addr, (TARGET), qp, rkey, addr)
REQUEST(wr_rdma_write_imm, RDMA_WRITE_WITH_IMM, rkey, addr,
	(TARGET, __be32 imm), qp, rkey, addr, imm)

DATA(wr_set_sge, true, length, 0,
     (QP, uint32_t lkey, uint64_t addr, uint32_t length), qp, lkey, addr, length)
DATA(wr_set_sge_list, count == 1 && sges && state->lean.latest.stage % 2, sges->length, 0,
     (QP, size_t count, const struct ibv_sge *sges), qp, count, sges)
DATA(wr_set_inline_data, true, length, IBTAP_SEND_INLINE,
     (QP, void *addr, size_t length), qp, addr, length)

RARE(wr_atomic_cmp_swp, (TARGET, uint64_t compare, uint64_t swap), qp, rkey, addr, compare, swap)
RARE(wr_atomic_fetch_add, (TARGET, uint64_t add), qp, rkey, addr, add)
RARE(wr_atomic_write, (TARGET, const void *value), qp, rkey, addr, value)
RARE(wr_flush, (TARGET, size_t length, uint8_t type, uint8_t level),
     qp, rkey, addr, length, type, level)
RARE(wr_bind_mw, (QP, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *window),
     qp, mw, rkey, window)
RARE(wr_local_inv, (QP, uint32_t rkey), qp, rkey)
RARE(wr_send_inv, (QP, uint32_t rkey), qp, rkey)
RARE(wr_send_tso, (QP, void *header, uint16_t size, uint16_t mss), qp, header, size, mss)
RARE(wr_set_inline_data_list, (QP, size_t count, const struct ibv_data_buf *buffers),
     qp, count, buffers)
/* clang-format on */

/* The provider's call unlocks the queue, so the batch must be ready for the next before it. */
static void end_in_general(struct ibv_qp_ex *qp)
{
	hand_over(qp);
	object_of(qp)->qp.lean.latest.stage = NO_REQUEST;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	end_in_general(qp);
	general_builders.wr_abort(qp);
}

static OUT_OF_LINE int general_wr_complete(struct ibv_qp_ex *qp)
{
	end_in_general(qp);
	return general_builders.wr_complete(qp);
}

/* A marker's arguments cost nothing if they stay in memory. */
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT no

HOT void mark(const struct ibv_qp_ex *qp, const struct tally *tally,
	      const struct lean_request *request)
{
	MARKER(post_send, tally->device, qp->qp_base.qp_num, request->wr_id, request->opcode,
	       request->send_flags, request->length, tally->one, request->remote_addr,
	       request->rkey);
}

static OUT_OF_LINE int complete_several(struct ibv_qp_ex *qp, const struct tally *tally)
{
	struct qp_state *state = &tally->builder->qp;
	struct lean_batch *batch = &state->lean;
	uint64_t bytes[IBV_WR_RDMA_READ + 1] = { 0 };
	int result;

	if (batch->latest.stage != LATER_FILLED)
		return general_wr_complete(qp);
	for (const struct lean_request *kept = batch->earlier; kept != batch->next; kept++) {
		mark(qp, tally, kept);
		bytes[kept->opcode] += kept->length;
	}
	mark(qp, tally, &batch->latest);
	bytes[batch->latest.opcode] += batch->latest.length;
	batch->next = batch->earlier;
	batch->latest.stage = NO_REQUEST;
	result = state->wr_complete(qp);
	for (uint32_t opcode = 0; !result && opcode <= IBV_WR_RDMA_READ; opcode++)
		*tally->bytes_of_opcode[opcode] += bytes[opcode];
	return result;
}

HOT int complete(struct ibv_qp_ex *qp, const struct tally *tally, struct qp_state *state)
{
	struct lean_request *request = &state->lean.latest;
	uint64_t *counter, length;
	int result;

	if (unlikely(request->stage != FIRST_FILLED))
		return complete_several(qp, tally);
	mark(qp, tally, request);
	counter = tally->bytes_of_opcode[request->opcode];
	length = request->length;
	request->stage = NO_REQUEST;
	result = state->wr_complete(qp);
	if (likely(!result))
		*counter += length;
	return result;
}

/* This thread's last batch, if it had one in this process, was on another QP. */
static OUT_OF_LINE int complete_on_other(struct ibv_qp_ex *qp)
{
	struct tally *tally = tally_of(qp->qp_base.context, qp->qp_base.qp_num, true);
	struct object *object = object_of(qp);

	if (unlikely(tally->builder != object)) {
		if (tally->shared || tally->qp_num != qp->qp_base.qp_num)
			return general_wr_complete(qp);
		tally_index_by_opcode(tally);
		tally->device = object->device;
		tally->one = 1;
		__atomic_store_n(&tally->builder, object, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&my_tallies->latest_built, tally, __ATOMIC_RELEASE);
	return complete(qp, tally, &object->qp);
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	const struct tally *tally = __atomic_load_n(&my_tallies->latest_built, __ATOMIC_RELAXED);
	struct object *object;

	if (unlikely(!tally))
		return complete_on_other(qp);
	object = __atomic_load_n(&tally->builder, __ATOMIC_RELAXED);
	if (unlikely(object->key != qp))
		return complete_on_other(qp);
	return complete(qp, tally, &object->qp);
}

void count_qp_modified(struct ibv_qp *qp)
{
	struct object *object = object_find(qp, OBJECT_QP);

	if (object && object->qp.hooks == &lean_builders)
		keep_wr_complete((struct ibv_qp_ex *)qp, &object->qp);
}

const struct builder_hooks lean_builders = { COUNTED_BUILDERS(BUILDER_HOOK)
						     LATE_BUILDERS(BUILDER_HOOK) };

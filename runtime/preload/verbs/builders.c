/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The ibv_wr_* calls. A batch is kept aside, and counted and recorded when ibv_wr_complete posts
 * it.
 */
#define _SDT_HAS_SEMAPHORES 1

#include "preload/counting/count.h"
#include "preload/verbs/requests.h"

#include <sys/mman.h>

#define BATCH_FIRST 4096u
#define BATCH_MAX (64u << 20)

/* enum ibv_qp_create_send_ops_flags, of which older headers lack these. */
#define WITH_FLUSH (1u << 11)
#define WITH_ATOMIC_WRITE (1u << 12)

static int wr_complete(struct ibv_qp_ex *qp);

/* mlx5 puts in another wr_complete when the QP's state changes, perhaps in another thread. */
static OUT_OF_LINE void keep_wr_complete(struct ibv_qp_ex *qp, struct qp_state *state)
{
	__typeof__(qp->wr_complete) found = __atomic_load_n(&qp->wr_complete, __ATOMIC_RELAXED);

	while (found && found != wr_complete) {
		state->wr_complete = found;
		if (__atomic_compare_exchange_n(&qp->wr_complete, &found, wr_complete, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED))
			return;
	}
}

/*
 * A page for each of thousands of QPs would be much memory, and never in the cache. So between its
 * batches a QP leaves the page with the thread's ring. This gives that place; or NULL.
 */
HOT char **spare_batch(void)
{
	struct ring *ring = self.rings[IBTAP_RING_DATA];

	return ring && !self.writing && ring->writer == &self ? &ring->spare_batch : NULL;
}

/* `writing` keeps a signal handler out meanwhile. */
HOT bool move_batch(char **to, char **from)
{
	bool moves;

	self.writing = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	moves = *from && !*to;
	if (moves) {
		*to = *from;
		*from = NULL;
	}
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	self.writing = false;
	return moves;
}

static OUT_OF_LINE bool grow(struct batch *batch)
{
	UNOBTRUSIVE();
	uint32_t capacity = batch->capacity ? batch->capacity * 2 : BATCH_FIRST;
	void *records = MAP_FAILED;

	if (!batch->records)
		records = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			       -1, 0);
	else if (capacity <= BATCH_MAX)
		records = mremap(batch->records, batch->capacity, capacity, MREMAP_MAYMOVE);
	if (records == MAP_FAILED)
		return false;
	batch->records = records;
	batch->capacity = capacity;
	return true;
}

HOT bool make_room(struct batch *batch)
{
	char **spare = spare_batch();

	if (!spare || !move_batch(&batch->records, spare))
		return grow(batch);
	batch->capacity = BATCH_FIRST;
	return true;
}

/* Returns NULL if there is no room for the request, and for all that follow it in the batch. */
static struct ibtap_send_record *add_record(struct ibv_qp_ex *qp, struct qp_state *state,
					    uint32_t opcode)
{
	struct batch *batch = &state->batch;
	struct ibtap_send_record *record;

	if (unlikely(batch->incomplete ||
		     (batch->capacity - batch->used < SEND_RECORD_MAX && !make_room(batch)))) {
		batch->incomplete = true;
		return batch->open = batch->latest = NULL;
	}
	record = (void *)(batch->records + batch->used);
	KEPT_DESTINATION(record) = 0;
	record->head.absent = SEND_OPTIONAL;
	record->head.size = sizeof(*record);
	fill_send(record, &qp->qp_base, qp->wr_id, opcode, qp->wr_flags, batch->requests++);
	record->length = 0;
	record->num_sge = 0;
	batch->used += sizeof(*record);
	return batch->open = batch->latest = record;
}

/* Returns the request's record, or NULL if none is kept. */
HOT struct ibtap_send_record *add_request(struct ibv_qp_ex *qp, struct qp_state *state,
					  uint32_t opcode)
{
	struct batch *batch = &state->batch;
	int counter = ibtap_request_counter(opcode);

	if (unlikely(qp->wr_complete != wr_complete))
		keep_wr_complete(qp, state);
	batch->awaiting = counter < 0 ? NULL : &batch->bytes.of[counter];
	return wants_records(ibtap_post_send_semaphore) ? add_record(qp, state, opcode) : NULL;
}

HOT struct qp_state *state_of(const struct ibv_qp_ex *qp)
{
	return &object_of(qp)->qp;
}

HOT struct ibtap_send_record *add_targeted(struct ibv_qp_ex *qp, struct qp_state *state,
					   uint32_t opcode, uint32_t rkey, uint64_t remote_addr)
{
	struct ibtap_send_record *record = add_request(qp, state, opcode);

	if (likely(record))
		put_target(record, rkey, remote_addr);
	return record;
}

/* A request takes its data once. Any further data belongs to a vendor's builder, unseen by us. */
HOT void count_data(struct batch *batch, uint64_t length)
{
	if (likely(batch->awaiting))
		*batch->awaiting += length;
	batch->awaiting = NULL;
}

/* Likewise for its record. */
HOT struct ibtap_send_record *take_open(struct batch *batch)
{
	struct ibtap_send_record *record = batch->open;

	batch->open = NULL;
	return record;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			      uint64_t compare, uint64_t swap)
{
	struct qp_state *state = state_of(qp);

	add_targeted(qp, state, IBTAP_WR_ATOMIC_CMP_AND_SWP, rkey, remote_addr);
	state->wr_atomic_cmp_swp(qp, rkey, remote_addr, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				uint64_t add)
{
	struct qp_state *state = state_of(qp);

	add_targeted(qp, state, IBTAP_WR_ATOMIC_FETCH_AND_ADD, rkey, remote_addr);
	state->wr_atomic_fetch_add(qp, rkey, remote_addr, add);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			    const void *value)
{
	struct qp_state *state = state_of(qp);

	if (add_targeted(qp, state, IBTAP_WR_ATOMIC_WRITE, rkey, remote_addr))
		take_open(&state->batch)->length = sizeof(uint64_t);
	state->late.wr_atomic_write(qp, rkey, remote_addr, value);
}

static void wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length,
		     uint8_t type, uint8_t level)
{
	struct qp_state *state = state_of(qp);

	if (add_targeted(qp, state, IBTAP_WR_FLUSH, rkey, remote_addr))
		take_open(&state->batch);
	state->late.wr_flush(qp, rkey, remote_addr, length, type, level);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *window)
{
	struct qp_state *state = state_of(qp);

	if (add_request(qp, state, IBTAP_WR_BIND_MW))
		put_window(take_open(&state->batch), rkey, window);
	state->wr_bind_mw(qp, mw, rkey, window);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct qp_state *state = state_of(qp);
	struct ibtap_send_record *record = add_request(qp, state, IBTAP_WR_LOCAL_INV);

	if (take_open(&state->batch))
		IBTAP_SET(record, send, rkey, rkey);
	state->wr_local_inv(qp, rkey);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
	struct qp_state *state = state_of(qp);

	add_targeted(qp, state, IBTAP_WR_RDMA_READ, rkey, remote_addr);
	state->wr_rdma_read(qp, rkey, remote_addr);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
	struct qp_state *state = state_of(qp);

	add_targeted(qp, state, IBTAP_WR_RDMA_WRITE, rkey, remote_addr);
	state->wr_rdma_write(qp, rkey, remote_addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			      __be32 imm_data)
{
	struct qp_state *state = state_of(qp);
	struct ibtap_send_record *record =
		add_targeted(qp, state, IBTAP_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr);

	if (record)
		IBTAP_SET(record, send, imm_data, be32toh(imm_data));
	state->wr_rdma_write_imm(qp, rkey, remote_addr, imm_data);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	struct qp_state *state = state_of(qp);

	add_request(qp, state, IBTAP_WR_SEND);
	state->wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
	struct qp_state *state = state_of(qp);
	struct ibtap_send_record *record = add_request(qp, state, IBTAP_WR_SEND_WITH_IMM);

	if (record)
		IBTAP_SET(record, send, imm_data, be32toh(imm_data));
	state->wr_send_imm(qp, imm_data);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct qp_state *state = state_of(qp);
	struct ibtap_send_record *record = add_request(qp, state, IBTAP_WR_SEND_WITH_INV);

	if (record)
		IBTAP_SET(record, send, rkey, rkey);
	state->wr_send_inv(qp, rkey);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_size, uint16_t mss)
{
	struct qp_state *state = state_of(qp);

	add_request(qp, state, IBTAP_WR_LSO);
	state->wr_send_tso(qp, header, header_size, mss);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t remote_qpn,
			   uint32_t remote_qkey)
{
	struct qp_state *state = state_of(qp);

	keep_destination(&state->batch, ah, remote_qpn, remote_qkey);
	state->wr_set_ud_addr(qp, ah, remote_qpn, remote_qkey);
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t remote_srqn)
{
	struct qp_state *state = state_of(qp);

	if (state->batch.latest)
		KEPT_DESTINATION(state->batch.latest) = remote_srqn;
	state->wr_set_xrc_srqn(qp, remote_srqn);
}

HOT void set_sges(struct ibv_qp_ex *qp, struct batch *batch, const struct ibv_sge *sges, int count)
{
	struct ibtap_send_record *record = take_open(batch);

	batch->used += PUT_SGES(record, send, sges, count, qp, true) - sizeof(*record);
}

static OUT_OF_LINE void record_and_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr,
					   uint32_t length, struct qp_state *state)
{
	set_sges(qp, &state->batch, &(struct ibv_sge){ addr, length, lkey }, 1);
	state->wr_set_sge(qp, lkey, addr, length);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct qp_state *state = state_of(qp);

	count_data(&state->batch, length);
	if (state->batch.open)
		record_and_set_sge(qp, lkey, addr, length, state);
	else
		state->wr_set_sge(qp, lkey, addr, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	struct qp_state *state = state_of(qp);
	int bounded = count < INT32_MAX ? count : INT32_MAX;

	if (state->batch.awaiting)
		count_data(&state->batch, length_of_sges(sges, bounded, state->max_send_sge, qp,
							 &state->batch.bytes.lacks_length));
	if (state->batch.open)
		set_sges(qp, &state->batch, sges, bounded);
	state->wr_set_sge_list(qp, count, sges);
}

/* Inline data looks as it does from ibv_post_send: SGEs with no key, and the INLINE flag. */
HOT void set_inline(struct batch *batch, const struct ibv_data_buf *buffers, size_t count)
{
	struct ibtap_send_record *record = take_open(batch);
	uint64_t length = 0;

	for (size_t i = 0; i < count && (record || batch->awaiting); i++)
		length += buffers[i].length;
	count_data(batch, length);
	if (!record)
		return;
	record->send_flags |= IBTAP_SEND_INLINE;
	record->num_sge = count;
	record->length = length;
	for (size_t i = 0; i < count && i < IBTAP_SGES_MAX; i++) {
		record->sges[i] =
			(struct ibtap_sge){ (uintptr_t)buffers[i].addr, buffers[i].length, 0 };
		record->head.size += SGE_BYTES(1);
		batch->used += SGE_BYTES(1);
	}
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	struct qp_state *state = state_of(qp);

	set_inline(&state->batch, &(struct ibv_data_buf){ addr, length }, 1);
	state->wr_set_inline_data(qp, addr, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *buffers)
{
	struct qp_state *state = state_of(qp);

	set_inline(&state->batch, buffers, count);
	state->wr_set_inline_data_list(qp, count, buffers);
}

HOT void forget_bytes(struct batch *batch)
{
	batch->bytes = (struct posted_bytes){ 0 };
	batch->awaiting = NULL;
}

static void forget_records(struct batch *batch)
{
	char **spare = spare_batch();

	if (spare && batch->capacity == BATCH_FIRST && move_batch(spare, &batch->records))
		batch->capacity = 0;
	batch->used = batch->requests = 0;
	batch->open = batch->latest = NULL;
	batch->incomplete = false;
}

HOT void record_batch(const struct ibv_qp *qp, const struct object *object)
{
	const struct batch *batch = &object->qp.batch;
	struct ring *ring = ring_enter(IBTAP_RING_DATA);
	uint64_t ts = ring_time(ring);
	union record_space spare;

	for (uint32_t at = 0, size; at < batch->used; at += size) {
		const struct ibtap_send_record *kept = (void *)(batch->records + at);
		struct ibtap_send_record *record;

		if (unlikely(KEPT_DESTINATION(kept)))
			record_destination(ring, ts, object->device, qp, KEPT_DESTINATION(kept),
					   KEPT_QKEY(kept));
		record = ring_reserve(ring, SEND_RECORD_MAX, &spare);
		size = kept->head.size;
		fill_head(&record->head, ts, IBTAP_EVENT_post_send, size, kept->head.absent,
			  object->device);
		memcpy(&record->head + 1, &kept->head + 1, sizeof(*kept) - sizeof(kept->head));
		for (uint32_t i = 0; sizeof(*kept) + SGE_BYTES(i) < size; i++)
			record->sges[i] = kept->sges[i];
		observe_send(record, qp, object->device);
		ring_commit(ring, size);
	}
	ring_leave(ring);
	if (unlikely(batch->incomplete))
		count_skipped();
	if (unlikely(is_checking))
		check_posted(qp);
}

static OUT_OF_LINE int record_and_complete(struct ibv_qp_ex *qp, struct object *object)
{
	struct batch *batch = &object->qp.batch;
	const uint32_t requests = batch->requests, first = 0;
	uint64_t wr_id = requests ? ((struct ibtap_send_record *)(void *)batch->records)->wr_id : 0;
	int result;

	record_batch(&qp->qp_base, object);
	forget_records(batch);
	result = object->qp.wr_complete(qp);
	if (unlikely(result))
		post_refused(qp->qp_base.context, qp, IBTAP_QUEUE_SEND, result, requests,
			     requests ? &first : NULL, wr_id);
	return result;
}

/* The provider's call unlocks the queue, so the batch is not ours to touch after it. */
static int wr_complete(struct ibv_qp_ex *qp)
{
	const struct tally *tally = tally_of(qp->qp_base.context, qp->qp_base.qp_num, true);
	struct object *object = object_of(qp);
	struct batch *batch = &object->qp.batch;
	const struct posted_bytes bytes = batch->bytes;
	int result;

	forget_bytes(batch);
	result = control_block.wants_records || batch->requests ? record_and_complete(qp, object)
								: object->qp.wr_complete(qp);
	if (likely(!result))
		tally_posted(tally, &bytes);
	return result;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	struct qp_state *state = state_of(qp);
	struct ibtap_batch_record record;

	RECORD_BEGIN(&record, batch, wr_abort, qp->qp_base.context);
	IBTAP_SET(&record, batch, qp_num, qp->qp_base.qp_num);
	IBTAP_SET(&record, batch, requests, state->batch.requests);
	emit(&record.head);
	forget_bytes(&state->batch);
	forget_records(&state->batch);
	state->wr_abort(qp);
}

void keep_builders_hooked(struct ibv_qp *qp)
{
	struct object *object = object_find(qp, OBJECT_QP);

	if (object && object->qp.wr_complete)
		keep_wr_complete((struct ibv_qp_ex *)qp, &object->qp);
}

void hook_builders(struct ibv_qp_ex *qp, struct object *object, uint64_t send_ops_flags)
{
	struct late_builders *late =
		(void *)((char *)qp + offsetof(struct ibv_qp_ex, wr_abort) + sizeof(qp->wr_abort));
	struct qp_state *state = &object->qp;

#define HOOK_BUILDER(name) HOOK(qp->name, state->name, name);
	BUILDERS(HOOK_BUILDER)
	/* A provider that granted these has a struct long enough to hold them. */
	if (send_ops_flags & WITH_ATOMIC_WRITE)
		HOOK(late->wr_atomic_write, state->late.wr_atomic_write, wr_atomic_write);
	if (send_ops_flags & WITH_FLUSH)
		HOOK(late->wr_flush, state->late.wr_flush, wr_flush);
}

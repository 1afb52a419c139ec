/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An mlx5 QP's doorbell record and send queue. A request is segments of 16 bytes, in slots of 64.
 */
#include <string.h>

#include "mlx5/rings.h"

enum {
	SLOT_SIZE = 64,
	SEGMENT_SIZE = 16,
	OUTSTANDING_MAX = 4096, /* more are not counted, since each takes a read */
	WANTS_COMPLETION = 0x8,
	IS_INLINE = 0x80,
	IS_LONG_ADDRESS = 0x80,
	HAS_GRH = 0x40,
};

/* A request that is being read, segment by segment. */
struct cursor {
	const struct mlx5_memory *memory;
	const struct ibtap_direct_qp_record *qp;
	uint32_t at, end; /* in segments from the ring's start, before wrapping */
	uint8_t segment[SEGMENT_SIZE];
};

bool mlx5_qp_is_readable(const struct ibtap_direct_qp_record *qp)
{
	return qp->slots <= MLX5_SLOTS_MAX && !(qp->slots & (qp->slots - 1));
}

bool mlx5_read_doorbell(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
			struct ibtap_qp_sample_record *sample)
{
	uint8_t doorbell[8];

	if (!memory->read(memory, doorbell, qp->doorbell, sizeof(doorbell)))
		return false;
	IBTAP_SET(sample, qp_sample, qp_num, qp->qp_num);
	IBTAP_SET(sample, qp_sample, slots_posted, mlx5_number(doorbell + 6, 2));
	if (qp->has_receives)
		IBTAP_SET(sample, qp_sample, receives_posted, mlx5_number(doorbell + 2, 2));
	return true;
}

static bool next_segment(struct cursor *cursor)
{
	uint64_t offset = (uint64_t)cursor->at * SEGMENT_SIZE % (cursor->qp->slots * SLOT_SIZE);

	return cursor->at++ < cursor->end &&
	       cursor->memory->read(cursor->memory, cursor->segment, cursor->qp->ring + offset,
				    SEGMENT_SIZE);
}

/* Reads the control segment. Returns the request's slots, or 0 if it is not there any more. */
static unsigned int begin_request(struct cursor *cursor, uint16_t slot)
{
	const uint8_t *control = cursor->segment;
	unsigned int segments;

	cursor->at = slot * (SLOT_SIZE / SEGMENT_SIZE);
	cursor->end = cursor->at + 1;
	if (!cursor->qp->slots || !next_segment(cursor) || mlx5_number(control + 1, 2) != slot ||
	    mlx5_number(control + 4, 3) != cursor->qp->qp_num)
		return 0;
	segments = control[7] & 0x3f;
	cursor->end += segments - 1;
	return (segments * SEGMENT_SIZE + SLOT_SIZE - 1) / SLOT_SIZE;
}

static bool is_signaled(const struct cursor *cursor)
{
	return cursor->segment[11] & WANTS_COMPLETION;
}

static void count_outstanding(const struct mlx5_memory *memory,
			      const struct ibtap_direct_qp_record *qp,
			      const struct mlx5_trail *sends, struct ibtap_qp_sample_record *sample)
{
	struct cursor cursor = { .memory = memory, .qp = qp };
	uint32_t outstanding = 0, unsignaled = 0, slots = 0;
	uint16_t slot = sends->newest;

	if (sends->has_newest ? !(slots = begin_request(&cursor, slot))
			      : !sends->is_whole && sample->slots_posted)
		return;
	for (slot += slots; slot != sample->slots_posted; slot += slots) {
		if ((uint16_t)(sample->slots_posted - slot) > qp->slots ||
		    outstanding++ == OUTSTANDING_MAX || !(slots = begin_request(&cursor, slot)))
			return;
		unsignaled += !is_signaled(&cursor);
	}
	IBTAP_SET(sample, qp_sample, outstanding, outstanding);
	IBTAP_SET(sample, qp_sample, unsignaled, unsignaled);
}

static const struct operation {
	uint8_t code, opcode;
	bool has_target, has_operands;
} operations[] = {
	{ 0x01, IBTAP_WR_SEND_WITH_INV, false, false },
	{ 0x08, IBTAP_WR_RDMA_WRITE, true, false },
	{ 0x09, IBTAP_WR_RDMA_WRITE_WITH_IMM, true, false },
	{ 0x0a, IBTAP_WR_SEND, false, false },
	{ 0x0b, IBTAP_WR_SEND_WITH_IMM, false, false },
	{ 0x10, IBTAP_WR_RDMA_READ, true, false },
	{ 0x11, IBTAP_WR_ATOMIC_CMP_AND_SWP, true, true },
	{ 0x12, IBTAP_WR_ATOMIC_FETCH_AND_ADD, true, true },
};

static const struct operation *operation_of(uint8_t code)
{
	for (size_t i = 0; i < sizeof(operations) / sizeof(*operations); i++)
		if (operations[i].code == code)
			return &operations[i];
	return NULL;
}

/* The short form has only a LID. The long one goes on with two segments, the GID last. */
static bool read_address(struct cursor *cursor, struct ibtap_sampled_error_record *record)
{
	const uint8_t *segment = cursor->segment;
	bool has_gid;

	if (!next_segment(cursor))
		return false;
	IBTAP_SET(record, sampled_error, remote_qpn, mlx5_number(segment + 9, 3));
	IBTAP_SET(record, sampled_error, dlid, mlx5_number(segment + 14, 2));
	if (!(segment[8] & IS_LONG_ADDRESS))
		return true;
	if (!next_segment(cursor))
		return false;
	/* RoCE has a MAC address here, and a UDP port in the LID's place. */
	has_gid = segment[12] & HAS_GRH || mlx5_number(segment + 4, 6);
	if (mlx5_number(segment + 4, 6))
		record->dlid = 0;
	if (!next_segment(cursor))
		return false;
	if (has_gid) {
		memcpy(record->dgid, segment, sizeof(record->dgid));
		record->head.absent &= ~IBTAP_BIT(sampled_error, dgid);
	}
	return true;
}

/* Inline data is measured, and never copied. */
static void read_data(struct cursor *cursor, struct ibtap_sampled_error_record *record)
{
	const uint8_t *segment = cursor->segment;
	unsigned int sges = 0;
	uint64_t total = 0;

	while (next_segment(cursor)) {
		uint32_t length = mlx5_number(segment, 4);

		if (segment[0] & IS_INLINE) {
			length &= 0x3ff;
			cursor->at += (length + 4 - 1) / SEGMENT_SIZE;
		} else if (sges < MLX5_SGES_KEPT) {
			record->sges[sges++] =
				(struct ibtap_sge){ mlx5_number(segment + 8, 8), length,
						    mlx5_number(segment + 4, 4) };
		}
		total += length;
	}
	record->head.size += sges * sizeof(*record->sges);
	if (total && !sges)
		record->send_flags |= IBTAP_SEND_INLINE;
	IBTAP_SET(record, sampled_error, length, total);
}

static void read_request(struct cursor *cursor, struct ibtap_sampled_error_record *record)
{
	const struct operation *operation = operation_of(cursor->segment[3]);
	uint32_t type = cursor->qp->qp_type;

	IBTAP_SET(record, sampled_error, send_flags, is_signaled(cursor) ? IBTAP_SEND_SIGNALED : 0);
	if (!operation || type == IBTAP_QPT_RAW_PACKET ||
	    ((type == IBTAP_QPT_UD || type == IBTAP_QPT_DRIVER) && !read_address(cursor, record)))
		return;
	cursor->at += type == IBTAP_QPT_XRC_INI;
	if (operation->has_target) {
		if (!next_segment(cursor))
			return;
		IBTAP_SET(record, sampled_error, remote_addr, mlx5_number(cursor->segment, 8));
		IBTAP_SET(record, sampled_error, rkey, mlx5_number(cursor->segment + 8, 4));
	}
	cursor->at += operation->has_operands;
	IBTAP_SET(record, sampled_error, opcode, operation->opcode);
	read_data(cursor, record);
}

static void describe_error(const struct mlx5_memory *memory,
			   const struct ibtap_direct_qp_record *qp,
			   const struct mlx5_completion *completion, union mlx5_error *error)
{
	struct ibtap_sampled_error_record *record = &error->record;
	struct cursor cursor = { .memory = memory, .qp = qp };

	IBTAP_SET(record, sampled_error, qp_num, qp->qp_num);
	IBTAP_SET(record, sampled_error, queue,
		  completion->is_send ? IBTAP_QUEUE_SEND : IBTAP_QUEUE_RECV);
	IBTAP_SET(record, sampled_error, status, completion->status);
	IBTAP_SET(record, sampled_error, vendor_err, completion->vendor_err);
	if (!completion->is_send)
		return;
	IBTAP_SET(record, sampled_error, slot, completion->slot);
	if (begin_request(&cursor, completion->slot))
		read_request(&cursor, record);
}

bool mlx5_examine_qp(const struct mlx5_memory *memory, const struct ibtap_direct_qp_record *qp,
		     struct mlx5_cq_view sends, struct mlx5_cq_view receives,
		     struct ibtap_qp_sample_record *sample, union mlx5_error *error)
{
	struct mlx5_trail trail = mlx5_follow(memory, sends, qp->qp_num, true, qp->send_fence);

	count_outstanding(memory, qp, &trail, sample);
	if (!trail.has_error)
		trail = mlx5_follow(memory, receives, qp->qp_num, false, qp->recv_fence);
	if (trail.has_error)
		describe_error(memory, qp, &trail.error, error);
	return trail.has_error;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An mlx5 CQ's ring: how far the card has written, and what it wrote. */
#include "mlx5/rings.h"

/* Places in a CQE, counted back from its end. An entry of 128 bytes ends with its CQE. */
enum {
	VENDOR_ERR_BACK = 10,
	SYNDROME_BACK = 9,
	FENCE_BACK = 8,
	QP_NUM_BACK = 7,
	SLOT_BACK = 4,
	KIND_BACK = 1, /* above the owner bit, which is the lap's parity */
};

enum {
	KIND_SEND = 0,
	KIND_LAST_RECEIVE = 4,
	KIND_SEND_ERROR = 13,
	KIND_RECEIVE_ERROR = 14,
	KIND_UNWRITTEN = 15,
};

bool mlx5_cq_is_readable(const struct ibtap_direct_cq_record *cq)
{
	return (cq->entry_size == 64 || cq->entry_size == 128) && cq->entries > 1 &&
	       cq->entries <= MLX5_CQ_ENTRIES_MAX && !(cq->entries & (cq->entries - 1));
}

/* Whether the card has written this position, counted over two laps, and not yet replaced it. */
static bool is_written(const struct mlx5_memory *memory, const struct ibtap_direct_cq_record *cq,
		       uint32_t position, bool *has_failed)
{
	uint64_t end = cq->ring + (uint64_t)(position % cq->entries + 1) * cq->entry_size;
	uint8_t kind = 0;

	*has_failed |= !memory->read(memory, &kind, end - KIND_BACK, 1);
	return kind >> 4 != KIND_UNWRITTEN && (kind & 1) == position / cq->entries % 2;
}

static uint32_t find_produced(const struct mlx5_memory *memory,
			      const struct ibtap_direct_cq_record *cq, uint32_t hint,
			      bool *has_failed)
{
	uint32_t low, high;

	if (is_written(memory, cq, hint - 1, has_failed) &&
	    !is_written(memory, cq, hint, has_failed))
		return hint;
	low = is_written(memory, cq, 0, has_failed) ? 0 : cq->entries;
	if (low && !is_written(memory, cq, low, has_failed))
		return 0;
	for (high = low + cq->entries; high - low > 1;) {
		uint32_t middle = (low + high) / 2;

		*(is_written(memory, cq, middle, has_failed) ? &low : &high) = middle;
	}
	return high % (2 * cq->entries);
}

bool mlx5_sample_cq(const struct mlx5_memory *memory, const struct ibtap_direct_cq_record *cq,
		    uint32_t hint, struct ibtap_cq_sample_record *sample)
{
	uint8_t doorbell[4] = { 0 };
	bool has_failed = !memory->read(memory, doorbell, cq->doorbell, sizeof(doorbell));
	uint32_t polled = mlx5_number(doorbell, sizeof(doorbell)), unpolled;

	IBTAP_SET(sample, cq_sample, cq, cq->cq);
	IBTAP_SET(sample, cq_sample, entries, cq->entries);
	IBTAP_SET(sample, cq_sample, produced, find_produced(memory, cq, hint, &has_failed));
	unpolled = (sample->produced - polled) % (2 * cq->entries);
	/* UCX has the card ignore overruns, and then never writes how far it has polled. */
	if ((polled || !cq->ignores_overrun) && unpolled <= cq->entries)
		IBTAP_SET(sample, cq_sample, unpolled, unpolled);
	return !has_failed;
}

static uint32_t status_of(uint8_t syndrome)
{
	static const uint8_t statuses[256] = {
		[0x01] = IBTAP_STATUS_LOC_LEN_ERR,    [0x02] = IBTAP_STATUS_LOC_QP_OP_ERR,
		[0x04] = IBTAP_STATUS_LOC_PROT_ERR,   [0x05] = IBTAP_STATUS_WR_FLUSH_ERR,
		[0x06] = IBTAP_STATUS_MW_BIND_ERR,    [0x10] = IBTAP_STATUS_BAD_RESP_ERR,
		[0x11] = IBTAP_STATUS_LOC_ACCESS_ERR, [0x12] = IBTAP_STATUS_REM_INV_REQ_ERR,
		[0x13] = IBTAP_STATUS_REM_ACCESS_ERR, [0x14] = IBTAP_STATUS_REM_OP_ERR,
		[0x15] = IBTAP_STATUS_RETRY_EXC_ERR,  [0x16] = IBTAP_STATUS_RNR_RETRY_EXC_ERR,
		[0x22] = IBTAP_STATUS_REM_ABORT_ERR,
	};

	return statuses[syndrome] ?: IBTAP_STATUS_GENERAL_ERR;
}

/* False for the kinds that belong to no request. */
static bool decode(const uint8_t *end, struct mlx5_completion *completion)
{
	unsigned int kind = end[-KIND_BACK] >> 4;
	bool has_failed = kind == KIND_SEND_ERROR || kind == KIND_RECEIVE_ERROR;

	*completion = (struct mlx5_completion){
		.fence = mlx5_number(end - FENCE_BACK, 8),
		.qp_num = mlx5_number(end - QP_NUM_BACK, 3),
		.status = has_failed ? status_of(end[-SYNDROME_BACK]) : IBTAP_STATUS_SUCCESS,
		.vendor_err = has_failed ? end[-VENDOR_ERR_BACK] : 0,
		.slot = mlx5_number(end - SLOT_BACK, 2),
		.is_send = kind == KIND_SEND || kind == KIND_SEND_ERROR,
	};
	return has_failed || kind <= KIND_LAST_RECEIVE;
}

/* Reads a CQ from its newest completion back. */
struct scan {
	const struct mlx5_memory *memory;
	struct mlx5_cq_view view;
	uint32_t taken, held;
	bool is_whole; /* it has ended at the CQ's first completion */
};

static bool scan_back(struct scan *scan, struct mlx5_completion *completion)
{
	const struct ibtap_direct_cq_record *cq = scan->view.cq;
	const struct mlx5_memory *memory = scan->memory;

	while (cq && scan->taken < cq->entries) {
		uint32_t position = scan->view.produced - ++scan->taken;
		uint32_t after = position % cq->entries + 1,
			 room = memory->chunk_size / cq->entry_size;
		const uint8_t *end;

		if (!scan->held) {
			scan->held = after < room ? after : room;
			if (!memory->read(memory, memory->chunk,
					  cq->ring +
						  (uint64_t)(after - scan->held) * cq->entry_size,
					  (size_t)scan->held * cq->entry_size))
				return false;
		}
		end = memory->chunk + (size_t)scan->held-- * cq->entry_size;
		scan->is_whole = end[-KIND_BACK] >> 4 == KIND_UNWRITTEN;
		/* With the other owner bit, the card has come round to it since. */
		if (scan->is_whole || (end[-KIND_BACK] & 1) != position / cq->entries % 2)
			return false;
		if (decode(end, completion))
			return true;
	}
	return false;
}

uint64_t mlx5_fence(const struct mlx5_memory *memory, struct mlx5_cq_view view)
{
	struct mlx5_completion newest;

	return scan_back(&(struct scan){ .memory = memory, .view = view }, &newest) ? newest.fence
										    : 0;
}

/* A receive whose sender began its message again is aborted, and the program just posts it anew. */
static bool is_error(const struct mlx5_completion *completion)
{
	return completion->status != IBTAP_STATUS_SUCCESS &&
	       completion->status != IBTAP_STATUS_WR_FLUSH_ERR &&
	       (completion->is_send || completion->status != IBTAP_STATUS_REM_ABORT_ERR);
}

bool mlx5_holds_error(const struct mlx5_memory *memory, struct mlx5_cq_view view)
{
	struct scan scan = { .memory = memory, .view = view };
	struct mlx5_completion completion;

	while (scan_back(&scan, &completion))
		if (is_error(&completion))
			return true;
	return false;
}

/* After an error a queue has only flushes, so the first error lies just after its last success. */
struct mlx5_trail mlx5_follow(const struct mlx5_memory *memory, struct mlx5_cq_view view,
			      uint32_t qp_num, bool is_send, uint64_t fence)
{
	struct scan scan = { .memory = memory, .view = view };
	struct mlx5_completion completion;
	struct mlx5_trail trail = { 0 };

	while (scan_back(&scan, &completion) && !(scan.is_whole = completion.fence == fence)) {
		if (completion.qp_num != qp_num || completion.is_send != is_send)
			continue;
		if (!trail.has_newest)
			trail.newest = completion.slot;
		trail.has_newest = true;
		if (completion.status == IBTAP_STATUS_SUCCESS)
			break;
		if (is_error(&completion)) {
			trail.has_error = true;
			trail.error = completion;
		}
	}
	trail.is_whole = scan.is_whole;
	return trail;
}

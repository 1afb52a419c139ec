/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What is counted, by the kernel and by the preloaded library alike. */
#ifndef IBTAP_ABI_COUNTERS_H
#define IBTAP_ABI_COUNTERS_H

#include "records.h"

enum ibtap_counter {
	/* Requests' bytes come first. */
	IBTAP_SEND_BYTES,
	IBTAP_RDMA_WRITE_BYTES,
	IBTAP_RDMA_READ_BYTES,
	IBTAP_RECV_BYTES,
	IBTAP_SEND_COMPLETIONS,
	IBTAP_RECV_COMPLETIONS,
	IBTAP_ERRORS,
	IBTAP_FLUSHES,
	IBTAP_CQ_INTERRUPTS,
	IBTAP_SKIPPED,
	/* These two go up and down. */
	IBTAP_MRS,
	IBTAP_MR_BYTES,
	/* Only the kernel has this. */
	IBTAP_IO_BYTES,
	IBTAP_COUNTERS
};

enum {
	IBTAP_POSTED_COUNTERS = IBTAP_RECV_BYTES,
	IBTAP_RISING_COUNTERS = IBTAP_MRS,
	IBTAP_PROCESS_COUNTERS = IBTAP_IO_BYTES,
};

#define IBTAP_NO_QP 0xffffffffu
/* Stands for the owners or devices that found no room under their own name. */
#define IBTAP_OTHER "_Other"

struct ibtap_counts {
	uint64_t of[IBTAP_COUNTERS];
};

/* The counter for the bytes of a request with this IBTAP_WR_ opcode, or -1. */
static inline int ibtap_request_counter(uint32_t opcode)
{
	/* One more than the counter, so that every other opcode has 0. */
	static const uint8_t counters[] = {
		[IBTAP_WR_RDMA_WRITE] = 1 + IBTAP_RDMA_WRITE_BYTES,
		[IBTAP_WR_RDMA_WRITE_WITH_IMM] = 1 + IBTAP_RDMA_WRITE_BYTES,
		[IBTAP_WR_SEND] = 1 + IBTAP_SEND_BYTES,
		[IBTAP_WR_SEND_WITH_IMM] = 1 + IBTAP_SEND_BYTES,
		[IBTAP_WR_SEND_WITH_INV] = 1 + IBTAP_SEND_BYTES,
		[IBTAP_WR_LSO] = 1 + IBTAP_SEND_BYTES,
		[IBTAP_WR_RDMA_READ] = 1 + IBTAP_RDMA_READ_BYTES,
		[IBTAP_WR_RDMA_READ_WITH_INV] = 1 + IBTAP_RDMA_READ_BYTES,
	};

	return opcode < sizeof(counters) ? counters[opcode] - 1 : -1;
}

/* The counter for a completion. Its opcode means something only after a success. */
static inline int ibtap_completion_counter(uint32_t status, uint32_t opcode)
{
	if (status != IBTAP_STATUS_SUCCESS)
		return status == IBTAP_STATUS_WR_FLUSH_ERR ? IBTAP_FLUSHES : IBTAP_ERRORS;
	return opcode == IBTAP_WC_RDMA_READ || opcode == IBTAP_WC_RECV ||
			       opcode == IBTAP_WC_RECV_RDMA_WITH_IMM
		       ? IBTAP_RECV_COMPLETIONS
		       : IBTAP_SEND_COMPLETIONS;
}

#endif

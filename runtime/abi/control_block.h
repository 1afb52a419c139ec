/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The control block: the part of the preloaded library's data that ibtap reads and writes through
 * /proc/PID/mem, to record a process that is already running. That works across all namespaces, and
 * while the process is stopped. ibtap finds it by searching the library's writable mapping.
 *
 * To invite, ibtap writes `invitation`, then a new `serial`, then `wants_records`. Each thread
 * then hands its rings over at its next call, as in handover.h. To dismiss, it clears the last two.
 */
#ifndef IBTAP_ABI_CONTROL_BLOCK_H
#define IBTAP_ABI_CONTROL_BLOCK_H

#include "handover.h"

#define IBTAP_CONTROL_BLOCK_MAGIC 0x726f6f6470617469ull

struct ibtap_invitation {
	uint32_t uid; /* the puller's, as the process sees it */
	uint32_t buffer_size;
	bool counts_ticks, control_only, no_stacks, checks_memory;
	char secret[IBTAP_SECRET_SIZE + 1];
	char socket[100];
};

/*
 * What a recording that begins later needs to know of a QP, a CQ or an SRQ. A record's size is 0
 * while there is none, and its pid is that of the process that made the object. The list only
 * grows. The time of a `direct` record only tells it from earlier ones.
 */
struct ibtap_listing {
	struct ibtap_listing *next;
	union {
		struct ibtap_record head;
		struct ibtap_qp_record qp;
		struct ibtap_cq_record cq;
		struct ibtap_srq_record srq;
	} existing;
	union {
		struct ibtap_record head;
		struct ibtap_direct_qp_record qp;
		struct ibtap_direct_cq_record cq;
	} direct;
	union {
		struct ibtap_record head;
		char bytes[sizeof(struct ibtap_qp_change_record)];
	} settings;
	uint32_t clock_khz; /* of the card, for a CQ that is `direct`; or 0 */
};

struct ibtap_control_block {
	/* These four stand first in every version. The hash is 0 until the library has started. */
	uint64_t magic;
	const struct ibtap_control_block *self;
	uint32_t version, layout_hash;

	bool wants_records; /* if not, requests are only counted */
	bool needs_records; /* for memcheck, whatever ibtap does */
	bool is_bypassed;   /* some of its queues are driven out of the library's sight */
	uint32_t rank;	    /* plus 1; or 0 */
	uint32_t serial;    /* of the invitation; 0 while there is none */
	uint32_t serials;   /* the latest that ibtap has given */
	struct ibtap_invitation invitation;
	struct ibtap_listing *listings;
	/* Opens of devices that have begun, and those that have failed or been closed again. */
	uint32_t opens, closes;
	/* Counts after a `direct` record is set, and after it is cleared, which is before its ring
	 * goes. */
	uint32_t ring_changes;
};

#endif

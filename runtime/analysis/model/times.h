/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The part of an analysis's results that says where the time went. */
#ifndef IBTAP_ANALYSIS_MODEL_TIMES_H
#define IBTAP_ANALYSIS_MODEL_TIMES_H

#include "util/arena.h"

/* X(constant, name) */
/* clang-format off */
#define TIME_PARTS(X) \
	X(OWN, own) X(WAITING, waiting) X(TRANSFER, transfer) X(CONTROL, control) X(UNSEEN, unseen)
#define FLOW_LIMITS(X) \
	X(SENDER, sender) X(DEPTH, depth) X(RECEIVER, receiver) X(POLLER, poller) X(LOSS, loss) \
	X(LINK, link) X(UNSEEN, unseen)

#define NUMBER_PART(constant, name) TIME_##constant,
#define NUMBER_LIMIT(constant, name) LIMIT_##constant,
enum time_part { TIME_PARTS(NUMBER_PART) TIME_PART_COUNT };
enum flow_limit { FLOW_LIMITS(NUMBER_LIMIT) LIMIT_COUNT };
/* clang-format on */

extern const char *const time_part_names[TIME_PART_COUNT], *const limit_names[LIMIT_COUNT];

enum {
	WAITED_FOR_KEPT = 4
};

/* A process's control calls of one function, from one site. */
struct control_time {
	const char *function;
	const char *site; /* or NULL */
	uint64_t count, ns;
};

/* All of a process's time, from its first use of RDMA to its end or that of its recording. */
struct time_budget {
	uint64_t total_ns; /* 0 for a kernel user */
	uint64_t ns[TIME_PART_COUNT];
	/* The longest first. A wait for one that was itself waiting counts against its cause. */
	struct waited_for {
		const struct owner_summary *owner; /* NULL in an unused place */
		uint64_t ns;
	} waited_for[WAITED_FOR_KEPT];
	uint64_t cost_others_ns;
	LIST_OF(struct control_time) calls; /* the longest first */
	bool is_approximate;		    /* polls do not tell its waits from its own time */
};

/* What a QP's send queue has moved, from its first post to its last completion. */
struct flow {
	uint64_t bytes, read_bytes; /* the second is a part of the first */
	uint64_t requests, completions;
	uint64_t total_ns, ns[LIMIT_COUNT];
	uint32_t window; /* the most requests that were in flight */
	/* Its settings. Each may be UNKNOWN. */
	uint32_t path_mtu, max_rd_atomic, traffic_class;
};

#endif

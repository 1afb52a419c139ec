/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What a recorder loaded with ibtap_count=1 exports in place of rings. It lies in the session's
 * mapping, at IBTAP_KERNEL_COUNTERS_AT.
 */
#ifndef IBTAP_ABI_COUNTERS_KERNEL_H
#define IBTAP_ABI_COUNTERS_KERNEL_H

#include "counters.h"

#define IBTAP_KERNEL_COUNTERS_AT 4096u
#define IBTAP_KERNEL_COUNTERS_MAGIC 0x32746e636b617469ull /* "itakcnt2" */
/* The owner of the interrupts of a CQ from the core's pool, which serves several at once. */
#define IBTAP_POOLED_CQS "_PooledCQs"

enum {
	IBTAP_ACCOUNTS = 256,
	IBTAP_KERNEL_QPS_MAX = 8192,
};

/*
 * One kernel user on one device. It is never freed. The first one takes the counts of those that
 * find no room.
 */
struct ibtap_account {
	ibtap_name device, owner;
};

struct ibtap_kernel_qp {
	uint64_t serial; /* 0 while free; written last */
	uint32_t account;
	uint32_t qp_num;
};

struct ibtap_kernel_counts {
	uint64_t of[IBTAP_RISING_COUNTERS];
	uint64_t io_bytes;
};

struct ibtap_kernel_counters {
	uint64_t magic;
	uint32_t cpus, qp_count;
	uint32_t accounts_used;
	uint32_t qps_left_out; /* 1 once a QP has found no slot; its account still counts it */
	struct ibtap_account accounts[IBTAP_ACCOUNTS];
	struct ibtap_kernel_qp qps[IBTAP_KERNEL_QPS_MAX];
	/* For each CPU: IBTAP_ACCOUNTS of these, then qp_count. An event goes into both. */
	struct ibtap_kernel_counts counts[] __attribute__((aligned(128)));
};

static inline size_t ibtap_counts_per_cpu(uint32_t qp_count)
{
	return (size_t)IBTAP_ACCOUNTS + qp_count;
}

#endif

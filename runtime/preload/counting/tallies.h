/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A table of tallies that grows. Only one thread changes it, and that thread reads it with no lock.
 */
#ifndef IBTAP_PRELOAD_COUNTING_TALLIES_H
#define IBTAP_PRELOAD_COUNTING_TALLIES_H

#include "abi/counters_user.h"
#include "preload/core/objects.h"

/* Where one thread counts for one QP, or for none. */
struct tally {
	struct ibtap_process_counts *counts; /* NULL if there is nowhere to count */
	const struct ibv_context *context;   /* NULL once the QP has gone */
	uint32_t qp_num, max_send_sge;
	bool shared; /* `counts` is not this thread's alone */
	uint8_t device_index;
	uint32_t hash;
	struct tally *next;	 /* in its bucket, or among the spare ones */
	struct ibtap_cell *cell; /* NULL if `counts` is borrowed */
	struct tally *next_retired;
};

/* The kernel zeroes this in a forked child, which leaves an empty table with no `user`. */
struct tally_table {
	size_t mask, count;
	struct counting_thread *user;
	struct tally *buckets[1]; /* and `mask` more */
};

/* A device numbers its QPs in turn, so neighbours in time are neighbours in memory. */
HOT uint32_t tally_hash(const struct ibv_context *context, uint32_t qp_num)
{
	return qp_num ^ (uint32_t)(uintptr_t)context;
}

HOT struct tally *find_tally(const struct tally_table *table, const struct ibv_context *context,
			     uint32_t qp_num)
{
	struct tally *const *buckets = table->buckets;
	struct tally *tally = buckets[tally_hash(context, qp_num) & table->mask];

	while (likely(tally) && unlikely(tally->qp_num != qp_num || tally->context != context))
		tally = tally->next;
	return tally;
}

/* These two give NULL if there is no memory, or a seccomp filter may forbid it. */
void *map_wiped_on_fork(size_t size);
struct tally_table *tallies_create(void);
/* Returns the table to use from now on. */
struct tally_table *tallies_add(struct tally_table *table, struct tally *tally);
void tallies_remove(struct tally_table *table, struct tally *tally);

#endif

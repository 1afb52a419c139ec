/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Counts the traffic of the mlx5 queues that processes drive themselves, by following their rings.
 */
#ifndef IBTAP_COUNTERS_RINGS_H
#define IBTAP_COUNTERS_RINGS_H

#include "capture/follower/pace.h"
#include "counters/sample.h"

/* Start with it zeroed. */
struct ring_counts {
	struct followed_process **processes;
	size_t count, capacity;
	struct sample devices; /* a ROW_DEVICE for each, with all that was ever counted there */
	bool has_begun;	       /* the processes that are met from now on are new */
	struct look_pace pace;
	uint64_t due;
};

/* Takes up the processes that are ROW_DIRECT in a sample with QPs, and lets go of those not in it.
 */
void ring_counts_meet(struct ring_counts *rings, const struct sample *sample);
/* Looks if that is due. Returns when the next look is, or UINT64_MAX. */
uint64_t ring_counts_tend(struct ring_counts *rings);
/* Adds the counts to the sample that ring_counts_meet has just had, for sample_settle to add up. */
void ring_counts_add(struct ring_counts *rings, struct sample *sample);
void ring_counts_free(struct ring_counts *rings);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Overlaps of one kind that may have given wrong data. */
#ifndef IBTAP_ANALYSIS_CAUSES_MEMORY_RACES_H
#define IBTAP_ANALYSIS_CAUSES_MEMORY_RACES_H

#include "analysis/causes/candidates.h"

/* What shows that the earlier one was still in flight when the later one began; the best last. */
enum proof {
	PROOF_NONE,
	PROOF_NOT_AWAITED, /* nothing had told the program otherwise */
	PROOF_SAME_CALL,
	PROOF_UNPOLLED,	 /* it is a receive, whose data the program had yet to see */
	PROOF_OVERTAKEN, /* the later one came out of their CQ first */
	PROOF_PENDING,	 /* its completion had not come */
};

struct race {
	struct overlap
		overlap; /* the one with the best proof; its parties in the order of their starts */
	enum proof proof;
	uint64_t count, last_ts;
};

static inline uint64_t slack_between(const struct party *a, const struct party *b)
{
	return a->owner->host == b->owner->host ? 0 : a->owner->host->clock_error;
}

void word_race(struct finding *finding, const struct race *race, const struct habit *habit);

#endif

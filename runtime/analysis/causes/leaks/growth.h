/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How the objects of one call site have grown. A leak grows for as long as its program works. */
#ifndef IBTAP_ANALYSIS_CAUSES_LEAKS_GROWTH_H
#define IBTAP_ANALYSIS_CAUSES_LEAKS_GROWTH_H

#include "analysis/causes/candidates.h"

struct growth {
	uint64_t first_ts, last_ts, first_work, last_work;
	uint64_t steps; /* objects that were made after other work, unlike those of a pool */
};

/* One more object, when the program has done so much work. */
static inline void grow(struct growth *growth, uint64_t ts, uint64_t work, bool may_be_step)
{
	if (!growth->first_ts)
		*growth = (struct growth){ ts, ts, work, work, 0 };
	growth->steps += may_be_step && work > growth->last_work;
	growth->last_ts = ts;
	growth->last_work = work;
}

/* Whether it grew in steps, and until near the end. A `strictness` above 1 asks more of both. */
static inline bool has_grown_with_work(const struct growth *growth, uint64_t work,
				       uint64_t strictness)
{
	return growth->steps >= LEAK_STEPS_MIN * strictness &&
	       (work - growth->last_work) * strictness * strictness <=
		       growth->last_work - growth->first_work;
}

#endif

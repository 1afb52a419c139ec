/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What differs between two runs, the largest effect first. */
#ifndef IBTAP_ANALYSIS_DIFF_H
#define IBTAP_ANALYSIS_DIFF_H

#include "analysis/analysis.h"

enum run_role {
	GOOD,
	BAD,
	RUN_ROLES
};

/* X(constant, name) */
#define DIFFERENCE_KINDS(X) \
	X(FINDING, finding) \
	X(SETTING, setting) X(FACT, fact) X(SIZE, size) X(TIME, time) X(LIMIT, limit)
#define NUMBER_KIND(constant, name) DIFFERENCE_##constant,
enum difference_kind {
	DIFFERENCE_KINDS(NUMBER_KIND)
};

struct difference {
	enum difference_kind kind;
	const char *what;
	const char *values[RUN_ROLES];
	/*
	 * How much longer it makes the bad run, for the bad run's bytes; or 0. That of a setting, a
	 * fact or a size is the most that it can explain of the change in the time that it governs.
	 */
	int64_t effect_ns;
	size_t serial;
};

struct run_figures {
	uint64_t bytes, ns; /* of all flows; and from the first post to the last completion */
};

struct diff {
	struct run_figures runs[RUN_ROLES];
	double scale; /* the good run's times are multiplied by this, to match the bad run's bytes
		       */
	LIST_OF(struct difference) differences;
	struct arena arena;
};

/* Start with zeros, and end with arena_free. Errors follow ibtap.h. */
int diff_runs(struct diff *diff, struct analysis *const runs[RUN_ROLES]);

#endif

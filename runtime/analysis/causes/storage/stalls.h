/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands of one host to one target that have waited at one time. */
#ifndef IBTAP_ANALYSIS_CAUSES_STORAGE_STALLS_H
#define IBTAP_ANALYSIS_CAUSES_STORAGE_STALLS_H

#include "analysis/causes/candidates.h"

/* One try of a command. */
struct command_try {
	struct slow_command facts;
	struct qp *qp;
	enum command_turn turn;
	uint64_t away_ns; /* from its post to its end */
};

struct stall {
	struct command_try witness; /* that the finding tells of */
	struct command_try longest; /* whose I/O has waited longest */
	struct qp *qp;		    /* of the first I/O's first try */
	LIST_OF(struct qp) hit;
	uint64_t ts, onset_ts, last_ts;
	uint64_t cancelled_ts; /* of the first that was */
	uint64_t turns[COMMAND_TURNS], cancelled;
	uint64_t identity;
	bool is_open;
	bool has_stood_still; /* for some I/O, no other was answered meanwhile */
	bool was_asked_for;
};

/* stall_words.c */
void raise_command_stall(struct model *model, const struct stall *stall);

#endif

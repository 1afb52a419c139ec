/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What each process is doing, and which processes work together. */
#ifndef IBTAP_ANALYSIS_MODEL_ACTIVITY_H
#define IBTAP_ANALYSIS_MODEL_ACTIVITY_H

#include "analysis/model/results.h"

/* The IBTAP_ACTIVITY_ flags of which a state has one. */
#define ACTIVITY_KINDS 0xff

enum {
	STACK_LOOKS = 3,
	CALLERS_SHOWN = 4,
};

/* Where a process was at one look. */
struct place {
	uint64_t ts;
	uint64_t id; /* equal in all processes that are at this place */
	const char *text, *function;
	const char *callers[CALLERS_SHOWN]; /* its own frames, innermost first; then NULL */
	const char *call;		    /* the MPI or NCCL function that it is in; or NULL */
	uint8_t interest;		    /* of the thread, against the others of that look */
	bool is_in_library, is_in_gpu_call; /* that thread, or another of the program's */
};

struct code_file {
	uint64_t start, end;
	uint8_t kind;
};

/* "Moving" is posting or completing work, as opposed to keep-alives and set-up datagrams. */
struct activity {
	struct group *group;	   /* NULL unless the process is watched from outside */
	size_t index;		   /* in its group's `living` */
	const struct input *input; /* that records it now; or NULL */
	uint32_t parent;
	uint64_t began_ts, end_ts; /* of that recording; and when it was first seen to be ending */
	bool is_cut_off;	   /* its file breaks off */

	uint64_t moved_ts;
	uint64_t wait_ts, polled_ts; /* its first empty poll since then, or 0; and its latest */
	uint64_t asleep_ns;	     /* since then, until `state_ts` */
	uint64_t neglect_ns;	     /* since then, the longest that a sampled completion waited */
	bool has_connected_traffic;
	bool has_samples;

	uint32_t state;		      /* IBTAP_ACTIVITY_*; 0 until it is known */
	uint64_t state_ts, looked_ts; /* when its kind last changed, and was last confirmed */
	char sleeps_in[64];

	bool is_inspected, shows_progress, moved_in_inspection, has_just_woken;
	uint64_t inspected_ts, stack_ts;
	struct place places[STACK_LOOKS];
	LIST_OF(struct code_file) files;
};

/* Watched processes that have connections to one another, or are ranks of one job. */
struct group {
	LIST_OF(struct owner) members, living;
	uint64_t moved_ts, moves;
	size_t links; /* pairs of members that are connected */
	size_t ranks; /* members that have one */
	bool has_twin_ranks;
	size_t index; /* in the model's `groups`, while it has a living member */
};

/* What a QP's counts were at the latest look of an inspection. */
struct progress {
	uint64_t ts, send_bytes, recv_bytes, work;
	uint32_t sq_psn, rq_psn;
	bool has_counts, has_psns;
};

#endif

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
	DELAYS_KEPT = 4,
	EDGES_KEPT = 4,
};

/* Where a process was at one look. */
struct place {
	uint64_t ts;
	uint32_t thread;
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

struct span {
	uint64_t from, to;
};

/* A gap in a process's traffic that it ended by itself. See wait_graph.c. */
struct delay {
	uint64_t number;
	struct span span;
	uint64_t silent_ts; /* of its post before */
	uint64_t told_ts;   /* of the record that ended it */
	uint64_t
		work_ns; /* all of its own time in that gap, also before the messages that it got */
	uint64_t absent_ns; /* how much of that no thread listened */
	uint64_t held_ns;   /* the longest that another process is known to have waited for it */
	bool was_awaited;
	bool is_attended; /* one of its threads listened for messages meanwhile */
	bool is_behind;	  /* it had received more than it had sent */
	bool is_asleep;	  /* for most of `absent_ns` */
};

struct delay_id {
	struct owner *owner;
	uint64_t number, end_ts;
};

/* How often, and for how long, a process has waited for this one. */
struct wait_edge {
	struct owner *owner;
	uint64_t count, ns;
};

/* A process's latest two gaps that look like a step's work. */
struct steps {
	struct span latest, former;
	uint64_t messages, former_messages; /* its count of messages when each was quietest */
	bool has_regular_exchanges;	    /* about as many messages came before each */
	uint64_t
		regular_in_a_row; /* steps that were like the step before, in length and messages */
};

/* How a process keeps up with its peers. */
struct pace {
	uint64_t posted_ts;
	uint64_t absent_ns, asleep_ns; /* of its delays since then, as in struct delay */
	uint64_t polling_ts; /* since when it has polled in vain, with no post and no delay; or 0 */
	uint64_t due_ts;     /* of the first message that was posted to it after its latest move */
	uint64_t written_ts; /* of the latest plain write that was posted to it */
	struct owner *sender; /* of the latest message or write */
	/* The bytes of its messages, less those received; and the least before any of its posts. */
	int64_t lead, lowest_lead;
	uint64_t messages, messages_since_balance, gaps_since_balance;
	uint64_t steps_ahead; /* in a row, that it ended by itself with a lead above 0 */
	bool has_lost_count;  /* a QP of its own is older than the recording */
	struct steps steps;
	uint64_t corrections; /* of the lead, in a row: see balance_before() */
	/* The longest time between two messages since its latest post, and `messages` in it. */
	uint64_t message_ts, quiet_ns, quiet_messages;

	struct routine *routine; /* or NULL */

	uint64_t carried_ts; /* the latest end among `carried` */
	struct delay_id carried[DELAYS_KEPT];
	uint64_t delay_count;
	struct delay delays[DELAYS_KEPT];
	uint64_t waited_ns, waited_ts; /* in all, and until when */
	struct wait_edge edges[EDGES_KEPT];
};

/* "Moving" is posting or completing work, as opposed to keep-alives and set-up datagrams. */
struct activity {
	struct group *group;	   /* NULL unless the process is watched from outside */
	size_t index;		   /* in its group's `living` */
	const struct input *input; /* that records it now; or NULL */
	uint32_t parent;
	uint64_t began_ts, end_ts; /* of that recording; and when it was first seen to be ending */
	bool is_cut_off;	   /* its file breaks off */
	bool has_aborted;	   /* it has called MPI_Abort */
	uint32_t abort_code;
	struct owner *circle; /* leads to one of those that its connections reach; or NULL */

	uint64_t moved_ts;
	uint64_t wait_ts, polled_ts; /* its first empty poll since then, or 0; and its latest */
	uint64_t asleep_ns;	     /* since then, until `state_ts` */
	uint64_t neglect_ns;	     /* since then, the longest that a sampled completion waited */
	bool has_connected_traffic;
	bool has_samples;
	bool is_sampled, is_followed; /* the QP of its latest move is */
	bool uses_events;	      /* the CQ of its latest completion does */
	struct pace pace;

	/* Where its rings are followed. See wakes.c. */
	const struct input *followed_in; /* or NULL */
	struct span look;		 /* the latest that found something */
	uint64_t heard_ts;
	struct wake *wake; /* or NULL */

	bool is_helper_watched;	      /* `state` is not that of its first thread */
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
	bool has_twin_ranks, has_several_hosts;
	bool is_uneven; /* between its steps, some members have sent more than they have received */
	size_t index;	/* in the model's `groups`, while it has a living member */
};

/* What a QP's counts were at the latest look of an inspection. */
struct progress {
	uint64_t ts, send_bytes, recv_bytes, work;
	uint32_t sq_psn, rq_psn;
	bool has_counts, has_psns;
};

#endif

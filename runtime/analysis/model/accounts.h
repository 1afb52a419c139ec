/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the replay keeps while it accounts for the time of processes and flows. */
#ifndef IBTAP_ANALYSIS_MODEL_ACCOUNTS_H
#define IBTAP_ANALYSIS_MODEL_ACCOUNTS_H

#include "analysis/model/activity.h"

enum {
	RETURNS_KEPT = 8
};

struct call_times {
	struct control_time summary;
	const struct site *site;
	uint32_t function;
	/* How often traffic came between two of these calls, and the `moves` at the latest. */
	uint64_t rounds, moves;
	uint64_t longest_ns; /* of what was booked at once */
};

/* A moment in a process's account, from which its own time may turn out to be a call's. */
struct time_mark {
	uint64_t own_ns, moves;
};

/* A call whose own record has come, and which may go on. */
struct recent_call {
	struct call_times *times;
	struct time_mark mark;
	uint64_t ts;
	uint64_t awaited_id; /* the rdma_cm id whose event will end it; or 0 */
};

/* A process's waits for completions that ended after a pause in its polling, and the others. */
struct naps {
	uint64_t count, ns;
	uint64_t asleep, prompt; /* of `count`, those in which it slept; and the other waits */
	uint64_t late_ns;	 /* how long the completions lay there, where that held it up */
	const struct site *cq_site;
};

struct account {
	uint64_t ts; /* its time is booked until then; 0 while it is not recorded */
	uint64_t epoch, closed_ts;
	uint64_t moves, arrivals; /* its posts and completions; and the receives among those */
	struct span traffic;	  /* from its first move to its latest */
	uint64_t posted_ts, received_ts;
	struct span polls;   /* the empty ones, going by a poll_wait for the next completion */
	struct span blocked; /* its latest wait in ibv_get_cq_event */
	uint64_t poll_waits, spins; /* and the long ones in which it polled up to the end */
	uint32_t poster;	    /* the thread of its latest post */
	bool has_listener;	    /* another thread has waited for events */
	/* The end of its latest absence, unless it has since been seen to wait for a completion. */
	uint64_t absent_ts;
	/* Its latest long wait, and the process at the end of that chain of waits. */
	struct span wait;
	struct owner *wait_root;
	uint64_t graph_ns; /* the waits that only the wait graph shows, still booked as own time */
	struct naps naps;
	struct recent_call *returns; /* RETURNS_KEPT of them, or NULL */
	uint64_t return_count;
	uint64_t nodes; /* a bit for each NUMA node that it was seen on */
};

/* Requests that each began where the one before ended, at both ends. */
struct adjoining {
	uint64_t count, bytes, start, former_start;
	uint64_t next_local, next_remote, arrivals;
	uint32_t opcode, rkey;
};

struct flow_account {
	struct span span; /* booked so far */
	uint64_t epoch;
	uint64_t bytes_in_flight, latest_length;
	uint64_t least_latency, fast_requests; /* and those that took little longer */
	uint32_t reads_in_flight;
	bool is_busy; /* a completion is to come */
	/* Parts of the link's time: with more reads than max_rd_atomic, and with a full window. */
	uint64_t reads_held_ns, window_held_ns;
	struct adjoining run;
	uint64_t joinable, joinable_bytes, runs; /* in the runs that have ended */
	const struct site *site, *connect_site;	 /* that made the QP, and that moved it to RTS */
};

#endif

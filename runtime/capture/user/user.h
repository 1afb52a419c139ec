/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the files of the user-side source share. Nothing that a program sends is trusted. */
#ifndef IBTAP_CAPTURE_USER_USER_H
#define IBTAP_CAPTURE_USER_USER_H

#include <sys/socket.h>
#include <sys/un.h>
#include "abi/handover.h"
#include "capture/command/launch.h"
#include "capture/command/misses.h"
#include "capture/follower/follower.h"
#include "capture/follower/pace.h"
#include "capture/user/descendants.h"
#include "capture/user/control_block.h"
#include "capture/user/symbols.h"
#include "capture/user/ticks.h"
#include "capture/user/user_source.h"
#include "util/process.h"

enum {
	WAITING_MAX = 256,   /* connections whose offer has not come */
	PROGRAMS_MAX = 4096, /* at one time */
	ALL_RINGS_MAX = 32768,
	UNSEEN_MAX = 256,
	NETWORKS_MAX = 64, /* namespaces other than our own */
	TIME_SHARE = 20,   /* a kind of look takes at most one part in so many of our time */
};

struct user_ring {
	struct ring_reader reader;
	struct program *program;
	struct user_ring *next;
	struct ibtap_ring_prefix *memory;
	size_t size, grown;
	bool takes_news;  /* we may write to its prefix */
	uint64_t skipped; /* as far as the trace has been told */
	uint64_t opened;
	uint32_t tid; /* of its latest record */
};

/* What activity.c remembers from one look to the next. */
struct activity {
	uint32_t tid, task; /* the thread that it looks at, as the process knows it and as we do */
	uint32_t flags, work;
	uint64_t due, looked, measured, told;
	uint64_t wakeups, file_bytes, thread_ticks, process_ticks;
	uint64_t nodes; /* a bit for each NUMA node that the trace has it on */
};

/* For a program that drives mlx5 queues itself. */
struct following {
	struct follower *follower; /* NULL for any other */
	uint32_t stream;
	int memory; /* its /proc/PID/mem, or -1 */
	bool told_failure;
};

/* The pace of the looks at all such programs. */
struct looks {
	struct puller_watch timer; /* once `ready` is set */
	struct look_pace pace;
	bool is_running; /* the timer is set */
};

/* The sockets in a container's network namespace. */
struct network {
	uint64_t namespace; /* 0 while this is free */
	uint32_t pid;	    /* the first process that was found there */
	struct puller_watch listeners[2];
};

/* One program in one process: an exec ends it. */
struct program {
	struct puller_watch exit_watch; /* a pidfd, or -1 */
	struct user_source *source;
	struct program *next;
	struct user_ring *rings;
	struct code_map *code;
	struct following following;
	struct ibtap_origin origin;
	struct ucred credentials;
	struct activity activity;
	struct control_block control_block; /* open if we have invited it */
	uint64_t image; /* 0 until the first offer of one that was already running */
	uint64_t started, ended, drained;
	uint64_t network;
	int wait_status;   /* or -1 */
	uint64_t rejected; /* records, since the last drain */
	uint64_t troubles; /* that the trace has been told of */
	uint32_t ring_counts[2];
	bool due; /* ended before the latest offers were taken, so none of its own is left */
	bool has_execed, is_dismissed;
	bool told_rejected, told_refused;
};

enum {
	RECENT_EXITS = 256
};

struct user_source {
	struct source base;
	struct user_options options;
	char secret[IBTAP_SECRET_SIZE + 1];
	struct misses misses;
	char socket[sizeof(((struct sockaddr_un *)0)->sun_path) / 2];
	char *environment[PRELOAD_SETTINGS + 6];
	struct puller_watch listeners[4];
	struct network networks[NETWORKS_MAX];
	int waiting[WAITING_MAX];
	size_t waiting_count;

	struct program *programs;
	size_t program_count, ring_count;
	size_t ring_bytes, grown; /* the sums of the rings' sizes, and of what they have taken */
	bool saw_program, told_full, told_no_offer;
	int exit_events; /* a socket, or -1 */
	bool hears_exits;
	size_t exits_heard;
	struct recent_exit {
		uint64_t ts;
		pid_t pid;
		int wait_status;
	} recent_exits[RECENT_EXITS];
	struct symbols *symbols;

	uint64_t started, now;
	bool counts_ticks;
	struct tick_clock clock;

	struct looks looks;

	uint64_t scanned, scan_pause;
	struct relatives relatives;
	size_t unseen_count; /* processes that were reported as out of sight */
};

/* offers.c. offers_take returns whether it took all that there were. */
int offers_listen(struct user_source *source);
/* Also in that process's network namespace. The error's words fit after "process 7 ". */
int offers_listen_beside(struct user_source *source, uint32_t pid);
/* Our sockets would keep a namespace alive, with its devices, after its last process. */
void offers_leave_empty_networks(struct user_source *source);
bool offers_take(struct user_source *source);
void offers_close(struct user_source *source);

/* programs.c. The memfd, or -1, stays the caller's. */
void program_offered(struct user_source *source, const struct ucred *credentials,
		     const struct ibtap_offer *offer, int memfd);
/* NULL past the limit. */
struct program *program_add(struct user_source *source, const struct ucred *credentials,
			    const struct ibtap_offer *offer);
/* The living one with this pid, or NULL. */
struct program *program_find(const struct user_source *source, uint32_t pid);
void program_begin_record(const struct program *program, union ibtap_any_record *record,
			  enum ibtap_event_type type, uint64_t ts);
void program_drain_rings(struct program *program);
void programs_drain(struct user_source *source);
/* Takes every offer that waits, and notes every exit. */
void programs_catch_up(struct user_source *source);
void programs_finish(struct user_source *source);
void programs_free(struct user_source *source);
/* A `loss` or `skipped` record. */
void emit_gap(struct user_source *source, const struct ibtap_origin *origin,
	      enum ibtap_event_type type, uint64_t count, uint64_t since, uint64_t until);

#define PROGRAM_NOTICE(program, kind, format, ...)                                         \
	puller_notice((program)->source->base.puller, IBTAP_SIDE_USER, &(program)->origin, \
		      IBTAP_NOTICE_##kind, "process %u " format, (program)->origin.pid,    \
		      __VA_ARGS__)

/* How long to wait after a look at a program that `began` at this CPU time of ours. */
static inline uint64_t pause_after_look(const struct program *program, uint64_t began,
					uint64_t least)
{
	uint64_t pause = (ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began) * TIME_SHARE *
			 program->source->program_count;

	return pause > least ? pause : least;
}

/* No call takes under a nanosecond, so a count beyond that has been scribbled on. */
static inline bool is_possible_count(const struct user_source *source, uint64_t calls)
{
	return calls <= ibtap_now() - source->started;
}

/* following.c: the mlx5 queues that a program drives itself. See follower_hear(). */
void following_hear(struct program *program, const union ibtap_any_record *record, bool is_older);
/* The last look. The others come by a timer. */
void following_finish(struct program *program);
/* Whether a post that surely came after `ts` has shown in them. */
bool following_saw_post(const struct program *program, uint64_t ts);
void following_end(struct program *program);

/* activity.c: looks at the process if that is due, or if this is the `last` chance. */
void activity_run(struct program *program, bool last);

/* exits.c. The first is called for each new program, with its parent's pid. */
void exits_expect(struct user_source *source, uint32_t parent);
void exits_hear(struct user_source *source);
void exits_close(struct user_source *source);
/* For a program that has ended: whether its status is known, or not worth more waiting. */
bool exit_is_settled(struct program *program);
/* If we were held up, and saw its end late: dates the end by the kernel's event, where there is
 * one. */
void exit_correct_time(struct program *program);
void exit_emit_status(const struct program *program);

/* running.c: for the programs that we have invited. The first notices an exec. */
void running_check(struct program *program);
void running_dismiss(struct program *program);
void running_free_ring(const struct user_ring *ring);

/* vetting.c */
bool vet_record(struct ring_reader *reader, struct ibtap_record *record, uint64_t params);

/* unseen.c. The scan looks among our descendants for RDMA users that the library cannot see. */
void unseen_scan(struct user_source *source);
void unseen_take_reports(struct user_source *source);
void unseen_finish(struct user_source *source);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the files of the user-side source share. Nothing that a program sends is trusted. */
#ifndef IBTAP_CAPTURE_USER_USER_H
#define IBTAP_CAPTURE_USER_USER_H

#include <sys/socket.h>
#include <sys/un.h>
#include "abi/handover.h"
#include "capture/command/launch.h"
#include "capture/command/misses.h"
#include "capture/user/symbols.h"
#include "capture/user/ticks.h"
#include "capture/user/user_source.h"

enum {
	WAITING_MAX = 256,   /* connections whose offer has not come */
	PROGRAMS_MAX = 4096, /* at one time */
	ALL_RINGS_MAX = 32768,
	UNSEEN_MAX = 256,
};

struct user_ring {
	struct ring_reader reader;
	struct program *program;
	struct user_ring *next;
	const struct ibtap_ring_prefix *memory;
	size_t size;
	uint64_t skipped; /* as far as the trace has been told */
};

/* One program in one process: an exec ends it. */
struct program {
	struct puller_watch exit_watch; /* a pidfd, or -1 */
	struct user_source *source;
	struct program *next;
	struct user_ring *rings;
	struct code_map *code;
	struct sampler *sampler; /* NULL unless it drives queues itself */
	struct ibtap_origin origin;
	struct ucred credentials;
	uint64_t image, started, ended, drained;
	uint64_t rejected; /* records, since the last drain */
	uint64_t troubles; /* that the trace has been told of */
	uint32_t ring_counts[2];
	bool due; /* ended before the latest offers were taken, so none of its own is left */
	bool told_rejected, told_refused;
};

struct user_source {
	struct source base;
	struct user_options options;
	char secret[IBTAP_SECRET_SIZE + 1];
	struct misses misses;
	char socket[sizeof(((struct sockaddr_un *)0)->sun_path) / 2];
	char *environment[PRELOAD_SETTINGS + 5];
	struct puller_watch listeners[4];
	int waiting[WAITING_MAX];
	size_t waiting_count;

	struct program *programs;
	size_t program_count, ring_count;
	bool saw_program, told_full, told_no_offer;
	struct symbols *symbols;

	uint64_t started, now;
	bool counts_ticks;
	struct tick_clock clock;

	uint64_t scanned;
	uint32_t unseen[UNSEEN_MAX]; /* processes that were reported as out of sight */
	size_t unseen_count;
};

/* offers.c. offers_take returns whether it took all that there were. */
int offers_listen(struct user_source *source);
bool offers_take(struct user_source *source);
void offers_close(struct user_source *source);

/* programs.c. The memfd, or -1, stays the caller's. */
void program_offered(struct user_source *source, const struct ucred *credentials,
		     const struct ibtap_offer *offer, int memfd);
void programs_drain(struct user_source *source);
/* Takes every offer that waits, and notes every exit. */
void programs_catch_up(struct user_source *source);
void programs_finish(struct user_source *source);
void programs_free(struct user_source *source);
/* A `loss` or `skipped` record. */
void emit_gap(struct user_source *source, const struct ibtap_origin *origin,
	      enum ibtap_event_type type, uint64_t count, uint64_t since, uint64_t until);

/* No call takes under a nanosecond, so a count beyond that has been scribbled on. */
static inline bool is_possible_count(const struct user_source *source, uint64_t calls)
{
	return calls <= ibtap_now() - source->started;
}

/* sampler.c: the mlx5 queues that a program drives itself. It hears each control record. */
void sampler_hear(struct program *program, union ibtap_any_record *record);
/* Looks at them if that is due, or if this is the `last` chance. */
void sampler_run(struct program *program, bool last);
void sampler_free(struct sampler *sampler);

/* vetting.c */
bool vet_record(struct ring_reader *reader, struct ibtap_record *record, uint64_t params);

/* unseen.c. The scan looks among our descendants for RDMA users that the library is not in. */
void unseen_scan(struct user_source *source);
void unseen_take_reports(struct user_source *source);
void unseen_finish(struct user_source *source);

#endif

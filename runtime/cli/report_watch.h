/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* record --until: asks the report, from time to time, whether the recording should end. */
#ifndef IBTAP_CLI_REPORT_WATCH_H
#define IBTAP_CLI_REPORT_WATCH_H

#include "capture/recording.h"
#include "capture/user/confined.h"
#include "capture/user/user_source.h"

#define STALL_DEFAULT_NS (10 * NS_PER_SECOND)

/* What ends a recording. A time is 0 if it was not asked for. */
struct until {
	bool error;
	uint64_t stall_ns, slow_ns;
};

static inline bool has_until(const struct until *until)
{
	return until->error || until->stall_ns || until->slow_ns;
}

struct report_watch {
	struct until until;
	uint64_t failed_at; /* since when each answer has had a failure; or 0 */
	char cause[64];
	uint64_t moves, counted_at, moved_at, busy_at;
	uint64_t asked_at, due;
	struct confined judge; /* its pid is 0 while there is none */
	/* The file by which recorders tell each other of a checkpoint, and its latest time. */
	char sign[PATH_MAX];
	struct timespec sign_time;
	bool has_made_sign;
};

/* `trace` is the path of the recording. */
void report_watch_begin(struct report_watch *watch, const struct until *until, const char *trace);
/* Gives what the recording ends at, as in "a stall"; or NULL. It never waits. Call it after each
 * step. */
const char *report_watch_step(struct report_watch *watch, const struct capture *capture,
			      const struct user_source *programs);
void report_watch_end(struct report_watch *watch);

#endif

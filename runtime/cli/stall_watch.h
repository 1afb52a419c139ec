/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* record --until stall: when traffic has all but ceased, asks the report whether the job hangs. */
#ifndef IBTAP_CLI_STALL_WATCH_H
#define IBTAP_CLI_STALL_WATCH_H

#include "capture/recording.h"
#include "capture/user/confined.h"
#include "capture/user/user_source.h"

struct stall_watch {
	uint64_t patience; /* 0 if it is off */
	uint64_t moves, counted_at, moved_at, busy_at;
	uint64_t asked_at, due;
	struct confined judge; /* its pid is 0 while there is none */
	/* The file by which recorders tell each other of a checkpoint, and its latest time. */
	char sign[PATH_MAX];
	struct timespec sign_time;
	bool has_made_sign;
};

/* `trace` is the path of the recording. */
void stall_watch_begin(struct stall_watch *watch, uint64_t patience, const char *trace);
/* Never waits for the report. Call it after each step. */
bool stall_watch_sees_stall(struct stall_watch *watch, const struct capture *capture,
			    const struct user_source *programs);
void stall_watch_end(struct stall_watch *watch);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* record --until stall: when traffic has all but ceased, asks the report whether the job hangs. */
#ifndef IBTAP_CLI_STALL_WATCH_H
#define IBTAP_CLI_STALL_WATCH_H

#include "capture/recording.h"
#include "capture/user/confined.h"

/* Set the first, and zero the rest. */
struct stall_watch {
	uint64_t patience;
	uint64_t moves, counted_at, busy_at;
	uint64_t asked_at, due;
	struct confined judge; /* its pid is 0 while there is none */
};

/* Never waits. Call it after each step. */
bool stall_watch_sees_stall(struct stall_watch *watch, const struct capture *capture);
void stall_watch_end(struct stall_watch *watch);

#endif

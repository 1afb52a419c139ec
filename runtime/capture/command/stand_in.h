/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A shell or a launcher takes the process that it started for the job. So under `record` and `stat`
 * that process only stands in for COMMAND: it passes signals on, stops when COMMAND stops, and ends
 * the way that COMMAND ended. Its child, the puller, does the verb's work and is COMMAND's parent.
 */
#ifndef IBTAP_CAPTURE_COMMAND_STAND_IN_H
#define IBTAP_CAPTURE_COMMAND_STAND_IN_H

#include <signal.h>
#include <stdbool.h>

struct stand_in {
	pid_t puller;
	int events;	/* gives two ints: COMMAND's pid, and later its wait status */
	int to_witness; /* takes the reports of witness.h */
	bool takes_snapshots;
};

static inline bool asks_for_end(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

/* Call it with every signal blocked. If COMMAND never starts, it ends as the puller does. */
__attribute__((noreturn)) void stand_in_run(const struct stand_in *stand_in);

#endif

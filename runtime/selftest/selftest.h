/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Records traffic whose every request is known, and compares what ibtap makes of it. */
#ifndef IBTAP_SELFTEST_H
#define IBTAP_SELFTEST_H

#include <signal.h>

#include "selftest/plan.h"
#include "util/columns.h"

struct selftest {
	/* Set by the caller. Each text may be "". */
	char device[64], port[16], gid_index[16];
	const char *module; /* or NULL */
	bool leaves_out_kernel;
	const volatile sig_atomic_t *cancelled;

	char card[256]; /* in words */
	char program[PATH_MAX], traffic[PATH_MAX];
	char folder[PATH_MAX]; /* of its traces */
	struct words log;      /* each command, and what it printed */
	struct columns table;
	unsigned int checks, failures;
};

/* What one run of the traffic program said of a scenario. */
struct outcome {
	bool has_run;
	uint32_t pid;
	int status;
	char error[512];
};

/* runs.c */
/* Settles the device and the port. Errors follow ibtap.h. Call selftest_end() in any case. */
int selftest_begin(struct selftest *test);
void selftest_end(struct selftest *test);
/* Starts a command line with ibtap itself, and these words, up to a NULL. */
void command_ibtap(struct command *command, const struct selftest *test, const char *const *words);
#define COMMAND_IBTAP(command, test, ...) \
	command_ibtap(command, test, (const char *[]){ __VA_ARGS__, NULL })
/* Ends a command line with the traffic program. */
void command_traffic(struct command *command, const struct selftest *test, const char *mode);
/* Runs it in the traces' folder, and frees it. Returns its output, which the log keeps. */
const char *selftest_run(struct selftest *test, struct command *command);
/* What follows `start` on the first line that has it, up to the line's end; or NULL. */
const char *find_line(const char *output, const char *start);
struct outcome outcome_of(const char *output, const char *scenario);

/* checks.c: each adds rows to the table. */
void selftest_programs(struct selftest *test);
void selftest_kernel(struct selftest *test);
void selftest_cost(struct selftest *test);

/* file.c */
extern const char selftest_file_holds[];
/* Errors follow ibtap.h. */
int selftest_write_file(struct selftest *test, const char *path);

#define USER_TRACE "programs.ibt"
#define KERNEL_TRACE "kernel.ibt"

#endif

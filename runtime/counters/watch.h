/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What stat, top and serve share: their sources, and the options that choose them. */
#ifndef IBTAP_COUNTERS_WATCH_H
#define IBTAP_COUNTERS_WATCH_H

#include <poll.h>

#include "cli/cli.h"
#include "counters/readers.h"

enum {
	WATCH_KERNEL = 256,
	WATCH_USER,
	WATCH_MODULE,
	WATCH_ATTACH,
	WATCH_OPTIONS_END
};

/* clang-format off */
#define WATCH_OPTIONS \
	{ "kernel", no_argument, NULL, WATCH_KERNEL }, \
	{ "user", no_argument, NULL, WATCH_USER }, \
	{ "module", required_argument, NULL, WATCH_MODULE }, \
	{ "attach", required_argument, NULL, WATCH_ATTACH }
/* clang-format on */

#define WATCH_HELP                                                                        \
	"      --kernel            count the kernel's users, or fail; alone, only them\n" \
	"      --user              count processes; alone, only them\n"                   \
	"      --module FILE       load this recorder, from `ibtap build -o`\n"           \
	"      --attach HOW        direct (the default where it works) or probes\n"

struct watch {
	/* Set before watch_start. */
	bool kernel, user, with_qps, for_command;
	const char *module, *attach;

	int keeper;	    /* for a command: the id that marks its processes */
	char left_out[256]; /* why the kernel side is, unless it was not asked for */
	bool failed;	    /* the recorder has died */
	bool told_resources;
	struct recorder *recorder;
	struct kernel_users *kernel_users;
	struct process_tables *tables;
};

void watch_option(struct watch *watch, int option);
uint64_t watch_interval(const char *text);

/* These say why they fail. */
bool watch_start(struct watch *watch);
bool watch_sample(struct watch *watch, struct sample *sample);
/* Replaces the sample with a new one, compared with it. */
bool watch_advance(struct watch *watch, struct sample *sample);
/* Sleeps until the time, a signal, or input on `fd`, which may be -1. Returns whether input came.
 */
bool watch_wait(struct watch *watch, uint64_t until, int fd);
/* Ends the kernel's counting, after which a sample is final. */
void watch_stop_kernel(struct watch *watch);
/* Returns the exit status. */
int watch_end(struct watch *watch);

#endif

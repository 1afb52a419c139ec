/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What stat, top and serve share: their options, their start and their end. */
#ifndef IBTAP_CLI_COUNTING_H
#define IBTAP_CLI_COUNTING_H

#include "cli/cli.h"
#include "output/counters/view.h"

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

#define VIEW_HELP                                                                    \
	"      --by owner|qp       a row for each owner (the default), or each QP\n" \
	"      --sort COUNTER      name, or a counter (default total_bytes)\n"       \
	"      --totals            show totals in place of rates\n"

enum {
	VIEW_BY = WATCH_OPTIONS_END,
	VIEW_SORT,
	VIEW_TOTALS,
	VIEW_OPTIONS_END
};

/* clang-format off */
#define VIEW_OPTIONS \
	{ "by", required_argument, NULL, VIEW_BY }, \
	{ "sort", required_argument, NULL, VIEW_SORT }, \
	{ "totals", no_argument, NULL, VIEW_TOTALS }
/* clang-format on */

void watch_option(struct watch *watch, int option);
void view_option(struct view *view, int option);
uint64_t watch_interval(const char *text);

/* Each returns an exit status. End it even if it did not start, with the status so far. */
int counting_start(struct watch *watch);
int counting_end(struct watch *watch, int status);

#endif

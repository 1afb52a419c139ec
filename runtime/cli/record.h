/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the user asked of ibtap record. */
#ifndef IBTAP_CLI_RECORD_H
#define IBTAP_CLI_RECORD_H

#include "capture/recording.h"
#include "cli/cli.h"
#include "cli/report_watch.h"
#include "util/process.h"

struct record_options {
	struct destination destination;
	const char *output_dir, *module, *attach;
	bool kernel, user;
	bool kernel_required; /* asked for by name, and not just by default */
	uint32_t buffer_size; /* 0 for the default */
	struct until until;
	bool user_required;
	bool no_stacks, checks_memory, no_report, through_verbs, with_arguments, quiet;
	struct capture_filter filter;
	char **command; /* or NULL */
};

extern const char record_help[];

void record_parse_options(int argc, char **argv, struct record_options *options);

/* Adds the filter as the kernel's module parameters, each "ibtap_NAME=value". */
void record_filter_parameters(const struct capture_filter *filter, struct words *parameters);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The formats of ibtap export. Each takes the operands from optind on, and returns the exit status.
 */
#ifndef IBTAP_OUTPUT_EXPORT_H
#define IBTAP_OUTPUT_EXPORT_H

#include "output/events.h"
#include "util/output_file.h"

int export_ctf(const char *folder, int argc, char **argv);
int export_trace_event(const char *path, int argc, char **argv);

/* Exits through cli_wrong_use if `path` is a trace, or named like one, as after `-o *.ibt`. */
void export_check_name(const char *option, const char *path, const char *const *traces,
		       unsigned int count);

/* A private file, written through stdio. It takes its name only when it is whole. */
struct export_file {
	struct output output;
	FILE *stream;
};

/* Each says why if it fails. Close the file whether or not it opened. */
bool export_open(struct export_file *file, const char *path);
bool export_close(struct export_file *file, bool keep);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A private output file that takes its name only once it is worth more than the file already there.
 */
#ifndef IBTAP_TRACE_OUTPUT_H
#define IBTAP_TRACE_OUTPUT_H

#include "trace/util.h"

struct output {
	int fd;
	char *name;	 /* as the user gave it */
	char *target;	 /* with links followed */
	char *temporary; /* until it is published */
};

/* `path` may be "-", a pipe or a device. Call output_close whether or not this fails. */
int output_open(struct output *output, const char *path);
int output_write(struct output *output, const void *data, size_t size);
int output_publish(struct output *output);
/* Removes a file that was never published. */
int output_close(struct output *output);

#endif

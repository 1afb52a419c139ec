/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A private output file, written under a temporary name until it is published. */
#ifndef IBTAP_UTIL_OUTPUT_FILE_H
#define IBTAP_UTIL_OUTPUT_FILE_H

#include <sys/stat.h>
#include "util/util.h"

/* A file is locked while it is written, and a locked one is never replaced. */
struct output {
	int fd;
	FILE *stream;	   /* from output_open_stream */
	char *name;	   /* as the user gave it, or the one that it took instead */
	char *target;	   /* with links followed */
	char *temporary;   /* until it is published */
	struct stat older; /* what had the name at first; zeros for nothing */
	struct stat own;   /* an earlier file of the same recording, which may be replaced */
	bool yields;
};

/* `path` may be "-", a pipe or a device. Call output_close whether or not this fails. */
int output_open(struct output *output, const char *path);
/*
 * For a recording, which cannot be made again: takes another name where output_open would fail with
 * EBUSY, or if somebody else gives the name to a file meanwhile. `own` may be NULL.
 */
int output_open_yielding(struct output *output, const char *path, const struct output *own);
/*
 * The first name such as trace.TAG1.ibt, for trace.ibt, that is free; to be freed. NULL if out of
 * memory.
 */
char *output_free_name(const char *path, const char *tag);
/* Likewise trace.000001.ibt, which sorts by age. `number` moves on to the one that it took. */
char *output_numbered_name(const char *path, uint32_t *number);
int output_write(struct output *output, const void *data, size_t size);
int output_publish(struct output *output);
/* Removes a file that was never published. */
int output_close(struct output *output);

/*
 * output_open, for a file that is written through stdio and takes its name only when it is whole.
 */
int output_open_stream(struct output *output, const char *path);
/* Publishes the file unless `error` is set, and closes it. Returns the first error. */
int output_finish_stream(struct output *output, int error);
/* Fails for a link or a pipe that belongs to neither us nor root. `found` is from lstat. */
int output_check_owner(const char *path, const struct stat *found);

#endif

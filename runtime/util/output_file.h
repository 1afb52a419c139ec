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
	bool is_plain;	   /* we made the file, so it is no pipe, device or inherited descriptor */
	/* These are for a recording. */
	bool yields, keeps_names;
	struct stat own;  /* an earlier file of the same recording, which may be replaced */
	char *older_name; /* what the older file is renamed to; NULL adds ".old" to its name */
	char *backlog;	  /* the bytes for which the disk has had no space */
	size_t backlog_size;
};

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool is_out_of_space(int error)
{
	return error == -ENOSPC || error == -EDQUOT;
}

/* `path` may be "-", a pipe or a device. Call output_close whether or not this fails. */
int output_open(struct output *output, const char *path);
/*
 * For a recording, which cannot be made again. It takes another name where output_open would fail
 * with EBUSY, or if somebody else gives the name to a file meanwhile. An older file is renamed, or
 * with `keeps_names` left as it is; only the file of `own`, which may be NULL, is replaced. While
 * the disk is full, what is written waits in the backlog.
 */
int output_open_yielding(struct output *output, const char *path, const struct output *own,
			 bool keeps_names);
/* Whether the path is "-", /dev/stdout or /dev/fd/N. If so, it sets `fd`. */
bool output_is_descriptor(const char *path, int *fd);
/* The length of the path without its ".ibt". */
size_t output_stem_length(const char *path);
/*
 * The first name such as trace.TAG1.ibt, for trace.ibt, that is free; to be freed. NULL if out of
 * memory.
 */
char *output_free_name(const char *path, const char *tag);
/* Likewise trace.000001.ibt, which sorts by age. `number` moves on to the one that it took. */
char *output_numbered_name(const char *path, uint32_t *number);
int output_write(struct output *output, const void *data, size_t size);
/* Writes as much of the backlog as fits. Fails if some is left. */
int output_catch_up(struct output *output);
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

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Paths, whole files and folders. These print nothing: a failure leaves errno. */
#ifndef IBTAP_UTIL_FILES_H
#define IBTAP_UTIL_FILES_H

#include <sys/types.h>

#include "util/process.h"

/* Returns `path`. One that is too long becomes empty, and so names no file. */
PRINTF_AT(2) char *path_format(char path[PATH_MAX], const char *format, ...);
const char *path_home(void);
/* Returns `folder`, filled with what precedes the last slash, or with ".". */
char *path_folder(char folder[PATH_MAX], const char *path);
/* What follows the last slash. */
const char *path_name(const char *path);
bool path_exists(const char *path);
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
bool path_same_file(const char *one, const char *other);
/* Searches $PATH, also for a program that this user may not run. A miss leaves `path` empty. */
bool path_find_program(char path[PATH_MAX], const char *name);
/*
 * Whether only root, this user and whoever called sudo can change what `path` leads to. If not,
 * `culprit` names the part at fault.
 */
bool path_is_trusted(const char *path, char culprit[PATH_MAX]);

/* The content with a NUL behind it, to be freed. `size` may be NULL. Refuses more than 256 MiB. */
char *file_read(const char *path, size_t *size);
/* False unless it has read all `size` bytes, as from a process's /proc/PID/mem. */
bool file_read_at(int fd, void *to, uint64_t from, size_t size);
bool file_contains(const char *path, const char *text);
/* Copies what stands between `before` and the next character of `ends`. */
bool file_extract(const char *path, const char *before, const char *ends, char *value, size_t size);
/* Readers see the old content or the new, never a part. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode);

/* Adds the paths of the entries whose names start with `prefix`, sorted. Leaves out dot-files. */
void folder_list(const char *path, const char *prefix, struct words *entries);
int folder_make(const char *path);
/* Has `fill` write a draft, which then gets the name; unless that is there, or comes meanwhile. */
int folder_make_once(const char *path, int (*fill)(const void *data, const char *draft),
		     const void *data);
int folder_copy(const char *from, const char *to);
/* Also takes a file, or a path that does not exist. Follows no link. */
int folder_remove(const char *path);

#endif

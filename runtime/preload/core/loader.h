/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The C library's own dlopen, dlsym and dlvsym, which ours hide, and the files that may hide ours.
 */
#ifndef IBTAP_PRELOAD_CORE_LOADER_H
#define IBTAP_PRELOAD_CORE_LOADER_H

#include <link.h>
#include <stdbool.h>

/* Passing a lookup on without changing its caller takes a few lines of assembly. */
#if defined(__x86_64__) || defined(__aarch64__)
#define WRAPS_DLSYM 1
#endif

typedef void *dlopen_function(const char *path, int flags);
typedef void *dlsym_function(void *handle, const char *name);
typedef void *dlvsym_function(void *handle, const char *name, const char *version);

dlsym_function *loader_dlsym(void);
dlvsym_function *loader_dlvsym(void);

/* Whether the file uses dlsym or dlvsym, as a library must that wraps another's functions. */
bool file_looks_up_symbols(const struct link_map *file);
bool file_is_before_ours(const struct link_map *file);

/* strcmp may belong to a sanitizer that is itself still looking for the real one. */
static inline int same_name(const char *a, const char *b)
{
	for (; *a == *b; a++, b++)
		if (!*a)
			return 1;
	return 0;
}

#endif

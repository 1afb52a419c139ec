/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The C library's own dlsym and dlvsym, which ours hide. */
#ifndef IBTAP_PRELOAD_CORE_LOADER_H
#define IBTAP_PRELOAD_CORE_LOADER_H

/* Passing a lookup on without changing its caller takes a few lines of assembly. */
#if defined(__x86_64__) || defined(__aarch64__)
#define WRAPS_DLSYM 1
#endif

typedef void *dlsym_function(void *handle, const char *name);
typedef void *dlvsym_function(void *handle, const char *name, const char *version);

dlsym_function *loader_dlsym(void);
dlvsym_function *loader_dlvsym(void);

/* strcmp may belong to a sanitizer that is itself still looking for the real one. */
static inline int same_name(const char *a, const char *b)
{
	for (; *a == *b; a++, b++)
		if (!*a)
			return 1;
	return 0;
}

#endif

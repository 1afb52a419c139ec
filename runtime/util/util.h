/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What every folder needs: the basics of libc, the last error, growing arrays, and clocks. */
#ifndef IBTAP_UTIL_UTIL_H
#define IBTAP_UTIL_UTIL_H

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef container_of
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#endif

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_AT(format_at) __attribute__((format(printf, format_at, format_at + 1)))

#define NS_PER_MS 1000000ull
#define NS_PER_SECOND 1000000000ull

/* Public, in ibtap.h too. */
__attribute__((visibility("default"))) const char *ibtap_error(void);
/* Sets what ibtap_error() says, and returns -error. The arguments may include ibtap_error(). */
PRINTF_AT(2) int ibtap_fail(int error, const char *format, ...);
int ibtap_no_memory(void);

/* Makes room for one more item in a malloc'd array. Returns 0 or -ENOMEM. */
#define MAKE_ROOM(items, count, capacity) ibtap_grow(&(items), count, &(capacity), sizeof(*(items)))
int ibtap_grow(void *items, size_t count, size_t *capacity, size_t item_size);

/* asprintf, which leaves NULL if it fails. */
PRINTF_AT(2) int ibtap_format(char **text, const char *format, ...);

/* A small file's first line. False, with errno set and `line` empty, if it cannot be read. */
PRINTF_AT(3) bool ibtap_read_line(char *line, size_t size, const char *path_format, ...);

static inline int compare_uint64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline void sort_numbers(uint64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_uint64);
}

static inline uint64_t ibtap_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t ibtap_now(void)
{
	return ibtap_clock(CLOCK_MONOTONIC);
}

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* 0 if `to` is the earlier. */
static inline uint64_t elapsed(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static inline uint64_t time_apart(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

static inline uint64_t ibtap_add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

#endif

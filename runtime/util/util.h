/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Small tools for the trace code and the program; not installed. */
#ifndef IBTAP_UTIL_UTIL_H
#define IBTAP_UTIL_UTIL_H

#include <string.h>
#include <time.h>
#include "trace/ibtap.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef container_of
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#endif

#define NS_PER_MS 1000000ull
#define NS_PER_SECOND 1000000000ull

/* Sets what ibtap_error() says, and returns -error. The arguments may include ibtap_error(). */
__attribute__((format(printf, 2, 3))) int ibtap_fail(int error, const char *format, ...);
int ibtap_no_memory(void);

/* Makes room for `needed` items in the malloc'd array that `items` points to. */
int ibtap_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

/* asprintf, which leaves NULL if it fails. */
__attribute__((format(printf, 2, 3))) int ibtap_format(char **text, const char *format, ...);

/* A small file's first line. False, with errno set and `line` empty, if it cannot be read. */
__attribute__((format(printf, 3, 4))) bool ibtap_read_line(char *line, size_t size,
							   const char *path_format, ...);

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

static inline uint64_t ibtap_add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Whether two files of one recording, such as two snapshots, cover some of the same time. */
static inline bool ibtap_files_overlap(const struct ibtap_file_info *a,
				       const struct ibtap_file_info *b)
{
	return a->host.start.monotonic == b->host.start.monotonic &&
	       a->host.start.realtime == b->host.start.realtime &&
	       !strcmp(a->host.boot_id, b->host.boot_id) && !strcmp(a->host.name, b->host.name) &&
	       a->events && b->events && a->first_ts <= b->last_ts && b->first_ts <= a->last_ts;
}

#define REPEATED_EVENTS \
	"%s holds events that %s holds too, so they count twice: give only one of them"

/* The sizes that records of one type may have; all 0 for an unknown type. */
struct ibtap_size_rule {
	uint16_t fixed, tail_max, step_mask;
};

extern const struct ibtap_size_rule ibtap_size_rules[256];

static inline bool ibtap_fits_rule(const struct ibtap_size_rule *rule,
				   const struct ibtap_record *record)
{
	uint32_t tail = (uint32_t)record->size - rule->fixed;

	return rule->fixed && tail <= rule->tail_max && !(tail & rule->step_mask) &&
	       record->side <= IBTAP_SIDE_USER;
}

/* Whether the header of a record agrees with its type. */
static inline bool ibtap_well_formed(const struct ibtap_record *record)
{
	return ibtap_fits_rule(&ibtap_size_rules[record->type], record);
}

/* The most bytes in a kind of tail, and what its size is a multiple of. */
#define IBTAP_TAIL_MAX(tail)                                                         \
	((tail) == IBTAP_ENDS_IN_SGES	 ? IBTAP_SGES_MAX * sizeof(struct ibtap_sge) \
	 : (tail) == IBTAP_ENDS_IN_STACK ? IBTAP_STACK_MAX * sizeof(uint64_t)        \
	 : (tail) == IBTAP_ENDS_IN_TEXT	 ? IBTAP_TEXT_MAX                            \
					 : 0)
#define IBTAP_TAIL_STEP(tail) ((tail) == IBTAP_ENDS_IN_SGES ? sizeof(struct ibtap_sge) : 8)

#endif

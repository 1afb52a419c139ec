/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Memory that lives as long as one analysis. Running out jumps to `out_of_memory`. */
#ifndef IBTAP_UTIL_ARENA_H
#define IBTAP_UTIL_ARENA_H

#include <setjmp.h>
#include "util/util.h"

enum {
	ARENA_REUSED_MAX = 1024
};

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
	void *released[ARENA_REUSED_MAX / 8 + 1]; /* lists, by size */
	jmp_buf out_of_memory;
};

/* A growing array of pointers. */
#define LIST_OF(type)                   \
	struct {                        \
		type **at;              \
		size_t count, capacity; \
	}
#define LIST_ADD(arena, list, item)                                                         \
	((list)->at = arena_make_room(arena, (list)->at, (list)->count, &(list)->capacity), \
	 (list)->at[(list)->count++] = (item))
/* Keeps the items for which `keeps` is true, in their order. */
#define LIST_FILTER(list, keeps)                                    \
	do {                                                        \
		size_t kept_ = 0;                                   \
                                                                    \
		for (size_t i_ = 0; i_ < (list).count; i_++)        \
			if (keeps((list).at[i_]))                   \
				(list).at[kept_++] = (list).at[i_]; \
		(list).count = kept_;                               \
	} while (0)
#define LIST_SORT(list, compare) \
	((list).count ? qsort((list).at, (list).count, sizeof(void *), compare) : (void)0)
/* For LIST_SORT's `compare`. */
#define LIST_ITEM(type, pointer) (*(const struct type *const *)(pointer))
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Zeroed. */
void *arena_alloc(struct arena *arena, size_t size);
/* Lets a later arena_alloc of the same size have the memory, which may be NULL. */
void arena_release(struct arena *arena, void *memory, size_t size);
void *arena_make_room(struct arena *arena, void *pointers, size_t count, size_t *capacity);
char *arena_vprintf(struct arena *arena, const char *format, va_list args);
PRINTF_AT(2) char *arena_printf(struct arena *arena, const char *format, ...);
/* Like calloc, for what the caller frees, but it never returns NULL. */
void *arena_lend(struct arena *arena, size_t count, size_t size);
void arena_free(struct arena *arena);

#endif

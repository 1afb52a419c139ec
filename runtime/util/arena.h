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
	struct arena_loan *loans;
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
/* The list may grow meanwhile. `value` gives the item from its index, which is ITEM_index. */
#define for_each_as(item, list, value)                                                             \
	for (size_t item##_index = 0, item##_done = 1; item##_done && item##_index < (list).count; \
	     item##_index++)                                                                       \
		for (__typeof__(value) item = (item##_done = 0, value); !item##_done;              \
		     item##_done = 1)
#define for_each_item(item, list) for_each_as(item, list, (list).at[item##_index])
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
/* arena_free will free what the pointer at `place` holds by then. */
void arena_free_at_end(struct arena *arena, void *place);
void arena_free(struct arena *arena);

#endif

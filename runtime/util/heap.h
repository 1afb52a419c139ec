/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A binary heap that gives the earliest item first. The keys are inside it, to stay in the cache.
 */
#ifndef IBTAP_UTIL_HEAP_H
#define IBTAP_UTIL_HEAP_H

#include "util/util.h"

struct heap_item {
	uint64_t ts, order; /* `order` decides between equal times */
	union {
		void *pointer;
		uint64_t number;
	};
};

/* Free `at` in the end. */
struct heap {
	struct heap_item *at;
	size_t count, capacity;
};

/* Without branches, since which of two children is earlier cannot be predicted. */
static inline bool heap_is_before(const struct heap_item *a, const struct heap_item *b)
{
	return (a->ts < b->ts) | ((a->ts == b->ts) & (a->order < b->order));
}

/* Returns 0 or -ENOMEM. */
static inline int heap_push(struct heap *heap, struct heap_item item)
{
	size_t at = heap->count;

	if (MAKE_ROOM(heap->at, at, heap->capacity))
		return -ENOMEM;
	for (; at && heap_is_before(&item, &heap->at[(at - 1) / 2]); at = (at - 1) / 2)
		heap->at[at] = heap->at[(at - 1) / 2];
	heap->at[at] = item;
	heap->count++;
	return 0;
}

static inline void heap_replace_first(struct heap *heap, struct heap_item item)
{
	struct heap_item *items = heap->at;
	size_t at = 0, count = heap->count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count)
			child += heap_is_before(&items[child + 1], &items[child]);
		if (!heap_is_before(&items[child], &item))
			break;
		items[at] = items[child];
	}
	items[at] = item;
}

static inline struct heap_item heap_pop(struct heap *heap)
{
	struct heap_item first = heap->at[0];

	heap->count--;
	heap_replace_first(heap, heap->at[heap->count]);
	return first;
}

#endif

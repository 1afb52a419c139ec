/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * An interval tree, balanced as a treap. Ranges with one start stay in the order in which they were
 * added, so that no result depends on the tree's shape.
 */
#include "util/ranges.h"
#include "util/hash.h"

static bool outranks(const struct range *a, const struct range *b)
{
	return hash_pair(1, (uintptr_t)a) > hash_pair(1, (uintptr_t)b);
}

/* Returns whether it has changed. */
static bool update_last_end(struct range *range)
{
	uint64_t before = range->last_end;

	range->last_end = range->end;
	for (int side = 0; side < 2; side++)
		if (range->below[side])
			range->last_end = MAX(range->last_end, range->below[side]->last_end);
	return range->last_end != before;
}

static void replace(struct ranges *ranges, const struct range *old, struct range *new)
{
	struct range *parent = old->parent;

	*(parent ? &parent->below[parent->below[1] == old] : &ranges->root) = new;
	if (new)
		new->parent = parent;
}

static void lift(struct ranges *ranges, struct range *range)
{
	struct range *parent = range->parent;
	bool side = parent->below[1] == range;

	replace(ranges, parent, range);
	parent->below[side] = range->below[!side];
	if (parent->below[side])
		parent->below[side]->parent = parent;
	range->below[!side] = parent;
	parent->parent = range;
	range->last_end = parent->last_end;
	update_last_end(parent);
}

void ranges_add(struct ranges *ranges, struct range *range)
{
	struct range **place = &ranges->root, *parent = NULL;

	for (; *place; place = &parent->below[range->start >= parent->start]) {
		parent = *place;
		parent->last_end = MAX(parent->last_end, range->end);
	}
	*range = (struct range){ range->start, range->end, range->end, .parent = parent };
	*place = range;
	while (range->parent && outranks(range, range->parent))
		lift(ranges, range);
}

void ranges_remove(struct ranges *ranges, struct range *range)
{
	while (range->below[0] && range->below[1])
		lift(ranges, range->below[outranks(range->below[1], range->below[0])]);
	replace(ranges, range, range->below[0] ?: range->below[1]);
	for (range = range->parent; range && update_last_end(range);)
		range = range->parent;
}

static size_t find_below(struct range *range, uint64_t start, uint64_t end, struct range **found,
			 size_t most)
{
	size_t count = 0;

	for (; range && range->last_end > start && count < most; range = range->below[1]) {
		if (range->below[0] && range->below[0]->last_end > start)
			count += find_below(range->below[0], start, end, found + count,
					    most - count);
		if (range->start >= end)
			break;
		if (range->end > start && count < most)
			found[count++] = range;
	}
	return count;
}

size_t ranges_find(const struct ranges *ranges, uint64_t start, uint64_t end, struct range **found,
		   size_t most)
{
	return find_below(ranges->root, start, end, found, most);
}

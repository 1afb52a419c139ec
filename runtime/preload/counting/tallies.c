/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Adds tallies to a table and takes them out, so that a signal handler can look it up at any
 * moment. */
#include "preload/counting/tallies.h"

#include <sys/mman.h>

#include "preload/core/memory.h"
#include "preload/core/sandbox.h"

enum {
	FIRST_BUCKETS = 256,
	GROWTH = 8,
};

void *map_wiped_on_fork(size_t size)
{
	void *memory = is_sandboxed() ? NULL : map_private(size);

	return memory && !madvise(memory, size, MADV_WIPEONFORK) ? memory : NULL;
}

static struct tally_table *make_table(size_t buckets)
{
	struct tally_table *table =
		map_wiped_on_fork(sizeof(*table) + buckets * sizeof(struct tally *));

	if (table)
		table->mask = buckets - 1;
	return table;
}

struct tally_table *tallies_create(void)
{
	return make_table(FIRST_BUCKETS);
}

static struct tally **bucket_of(struct tally_table *table, uint32_t hash)
{
	struct tally **buckets = table->buckets;

	return &buckets[hash & table->mask];
}

static void put(struct tally_table *table, struct tally *tally)
{
	struct tally **bucket = bucket_of(table, tally->hash);

	tally->next = *bucket;
	__atomic_store_n(bucket, tally, __ATOMIC_RELEASE);
	table->count++;
}

/* The old table stays mapped, since this may be a signal handler that has interrupted its reader.
 */
static struct tally_table *grow(struct tally_table *old)
{
	struct tally_table *table = make_table((old->mask + 1) * GROWTH);

	if (!table)
		return old;
	table->user = old->user;
	for (size_t i = 0; i <= old->mask; i++)
		for (struct tally **bucket = bucket_of(old, i), *tally; (tally = *bucket);) {
			*bucket = tally->next;
			put(table, tally);
		}
	return table;
}

struct tally_table *tallies_add(struct tally_table *table, struct tally *tally)
{
	/* If it cannot grow now, it tries again after as many more. */
	if (table->count && !(table->count & table->mask))
		table = grow(table);
	tally->hash = tally_hash(tally->context, tally->qp_num);
	put(table, tally);
	return table;
}

void tallies_remove(struct tally_table *table, struct tally *tally)
{
	struct tally **link = bucket_of(table, tally->hash);

	while (*link != tally)
		link = &(*link)->next;
	*link = tally->next;
	table->count--;
}

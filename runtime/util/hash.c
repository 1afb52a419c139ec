/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash table with open addressing, at most half full. */
#include <stdlib.h>
#include "util/hash.h"

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		seed = hash_pair(seed + 1, ((const uint8_t *)bytes)[i]);
	return seed;
}

static void grow(struct arena *arena, struct table *table)
{
	size_t size = table->slots ? table->mask + 1 : 0;
	struct table larger = { .mask = size ? 2 * size - 1 : 15, .count = table->count };

	larger.slots = arena_lend(arena, larger.mask + 1, sizeof(*larger.slots));
	for (size_t i = 0; i < size; i++) {
		const struct table_slot *slot = &table->slots[i];

		if (slot->value)
			*table_slot(&larger, slot->scope, slot->id) = *slot;
	}
	free(table->slots);
	*table = larger;
}

void table_put(struct arena *arena, struct table *table, uint64_t scope, uint64_t id, void *value)
{
	struct table_slot *slot;

	if (table->count * 2 >= table->mask)
		grow(arena, table);
	slot = table_slot(table, scope, id);
	table->count += !slot->value;
	*slot = (struct table_slot){ scope, id, value };
}

void table_remove(struct table *table, uint64_t scope, uint64_t id)
{
	size_t hole;

	if (!table_get(table, scope, id))
		return;
	hole = table_slot(table, scope, id) - table->slots;
	/* Pull back each later entry that the hole would cut off from its home. */
	for (size_t i = hole + 1; table->slots[i & table->mask].value; i++) {
		const struct table_slot *slot = &table->slots[i & table->mask];
		size_t from_home = (i - hash_pair(slot->scope, slot->id)) & table->mask;

		if (from_home >= i - hole) {
			table->slots[hole & table->mask] = *slot;
			hole = i;
		}
	}
	table->slots[hole & table->mask].value = NULL;
	table->count--;
}

void table_free(struct table *table)
{
	free(table->slots);
}

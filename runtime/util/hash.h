/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash table from a pair of numbers to a pointer. */
#ifndef IBTAP_UTIL_HASH_H
#define IBTAP_UTIL_HASH_H

#include <stdint.h>
#include "util/arena.h"

struct table_slot {
	uint64_t scope, id;
	void *value;
};

struct table {
	struct table_slot *slots;
	size_t mask, count;
};

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a * 0x9e3779b97f4a7c15ull ^ b) * 0xd6e8feb86659fd93ull;

	return mixed ^ mixed >> 32;
}

/* The pair's slot, or the empty one where it belongs. */
static inline struct table_slot *table_slot(const struct table *table, uint64_t scope, uint64_t id)
{
	for (size_t i = hash_pair(scope, id);; i++) {
		struct table_slot *slot = &table->slots[i & table->mask];

		if (!slot->value || (slot->scope == scope && slot->id == id))
			return slot;
	}
}

static inline void *table_get(const struct table *table, uint64_t scope, uint64_t id)
{
	return table->slots ? table_slot(table, scope, id)->value : NULL;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
/* Adds or replaces. The value is not NULL. */
void table_put(struct arena *arena, struct table *table, uint64_t scope, uint64_t id, void *value);
void table_remove(struct table *table, uint64_t scope, uint64_t id);
void table_free(struct table *table);

#endif

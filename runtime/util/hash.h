/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash table from a pair of numbers to a pointer. */
#ifndef IBTAP_UTIL_HASH_H
#define IBTAP_UTIL_HASH_H

#include "util/arena.h"

struct hash_slot {
	uint64_t scope, id;
	void *value;
};

struct hash {
	struct hash_slot *slots;
	size_t mask, count;
};

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a * 0x9e3779b97f4a7c15ull ^ b) * 0xd6e8feb86659fd93ull;

	return mixed ^ mixed >> 32;
}

/* The pair's slot, or the empty one where it belongs. */
static inline struct hash_slot *hash_slot(const struct hash *hash, uint64_t scope, uint64_t id)
{
	for (size_t i = hash_pair(scope, id);; i++) {
		struct hash_slot *slot = &hash->slots[i & hash->mask];

		if (!slot->value || (slot->scope == scope && slot->id == id))
			return slot;
	}
}

static inline void *hash_get(const struct hash *hash, uint64_t scope, uint64_t id)
{
	return hash->slots ? hash_slot(hash, scope, id)->value : NULL;
}

#define for_each_slot(slot, hash)                                                                  \
	for (struct hash_slot *slot = (hash)->slots; slot && slot <= (hash)->slots + (hash)->mask; \
	     slot++)                                                                               \
		if (slot->value)

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_text(uint64_t seed, const char *text);
/* Adds or replaces. The value is not NULL. The hash stays in its place until the arena is freed. */
void hash_put(struct arena *arena, struct hash *hash, uint64_t scope, uint64_t id, void *value);
void hash_remove(struct hash *hash, uint64_t scope, uint64_t id);
void hash_filter(struct hash *hash, bool (*keeps)(struct hash_slot *slot));

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash table with open addressing, at most half full. */
#include "util/hash.h"

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		seed = hash_pair(seed + 1, ((const uint8_t *)bytes)[i]);
	return seed;
}

uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text));
}

static void grow(struct arena *arena, struct hash *hash)
{
	size_t size = hash->slots ? hash->mask + 1 : 0;
	struct hash larger = { .mask = size ? 2 * size - 1 : 15, .count = hash->count };

	if (!size)
		arena_free_at_end(arena, &hash->slots);
	larger.slots = arena_lend(arena, larger.mask + 1, sizeof(*larger.slots));
	for (size_t i = 0; i < size; i++) {
		const struct hash_slot *slot = &hash->slots[i];

		if (slot->value)
			*hash_slot(&larger, slot->scope, slot->id) = *slot;
	}
	free(hash->slots);
	*hash = larger;
}

void hash_put(struct arena *arena, struct hash *hash, uint64_t scope, uint64_t id, void *value)
{
	struct hash_slot *slot;

	if (hash->count * 2 >= hash->mask)
		grow(arena, hash);
	slot = hash_slot(hash, scope, id);
	hash->count += !slot->value;
	*slot = (struct hash_slot){ scope, id, value };
}

void hash_remove(struct hash *hash, uint64_t scope, uint64_t id)
{
	size_t hole;

	if (!hash_get(hash, scope, id))
		return;
	hole = hash_slot(hash, scope, id) - hash->slots;
	/* Pull back each later entry that the hole would cut off from its home. */
	for (size_t i = hole + 1; hash->slots[i & hash->mask].value; i++) {
		const struct hash_slot *slot = &hash->slots[i & hash->mask];
		size_t from_home = (i - hash_pair(slot->scope, slot->id)) & hash->mask;

		if (from_home >= i - hole) {
			hash->slots[hole & hash->mask] = *slot;
			hole = i;
		}
	}
	hash->slots[hole & hash->mask].value = NULL;
	hash->count--;
}

void hash_filter(struct hash *hash, bool (*keeps)(struct hash_slot *slot))
{
	/* A removal may move another entry into the slot. */
	for_each_slot(slot, hash)
		while (slot->value && !keeps(slot))
			hash_remove(hash, slot->scope, slot->id);
}

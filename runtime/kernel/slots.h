/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Gives each key a place in an array, without a lock. A key is never 0. */
#ifndef IBTAP_KERNEL_SLOTS_H
#define IBTAP_KERNEL_SLOTS_H

#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "headers.h"

/* A key lies within so many places of its hash. */
#define _IB_SLOT_REACH 32
#define _IB_SLOTS_OF(bits) ((1 << (bits)) + _IB_SLOT_REACH)

/* -1 if it has none. */
static __always_inline int _ib_find_slot(const u64 *keys, int bits, u64 key)
{
	int slot = hash_64(key, bits), end = slot + _IB_SLOT_REACH;

	for (; slot < end; slot++)
		if (READ_ONCE(keys[slot]) == key)
			return slot;
	return -1;
}

static noinline __maybe_unused int _ib_claim_slot(u64 *keys, int bits, u64 key)
{
	int slot = hash_64(key, bits), end = slot + _IB_SLOT_REACH;

	for (; slot < end; slot++) {
		u64 holder = READ_ONCE(keys[slot]) ?: cmpxchg(&keys[slot], 0, key);

		if (!holder || holder == key)
			return slot;
	}
	return -1;
}

/* -1 if it has none, and there is no room. */
static __always_inline int _ib_get_slot(u64 *keys, int bits, u64 key)
{
	int slot = _ib_find_slot(keys, bits, key);

	return likely(slot >= 0) ? slot : _ib_claim_slot(keys, bits, key);
}

/* Reset what is in that place first. */
static __always_inline void _ib_release_slot(u64 *keys, int slot)
{
	smp_store_release(&keys[slot], 0);
}

/* Zeroed. NULL, having said why, if there is no memory. */
static __maybe_unused void *_ib_allocate_table(size_t size, const char *for_what)
{
	void *table = vzalloc(size);

	if (!table)
		_stp_error("ibtap: there is no memory for %s: %zu KiB", for_what, size >> 10);
	return table;
}

#endif

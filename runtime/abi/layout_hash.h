/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A hash of the records' tables, by which a ring's writer and its reader know that they agree. */
#ifndef IBTAP_ABI_LAYOUT_HASH_H
#define IBTAP_ABI_LAYOUT_HASH_H

#include "records.h"

/* clang-format off */
#define IBTAP_SPELL_FIELD(layout, type, name, format, meaning) #type " " #name " " #format ","
#define IBTAP_SPELL_LAYOUT(layout, tail) \
	#layout "{" IBTAP_FIELDS_##layout(IBTAP_SPELL_FIELD, layout) #tail "}"
#define IBTAP_SPELL_EVENT(number, event, layout, meaning) #number "=" #event " " #layout ","
#define IBTAP_SPELL_CONSTANT(name, value) #name "=" #value ","
#define IBTAP_SPELL_ENUM(name, list) #name "{" list(IBTAP_SPELL_CONSTANT) "}"
#define IBTAP_PLACE(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)
/* clang-format on */

/* FNV-1a */
static inline uint32_t ibtap_hash_bytes(uint32_t hash, const void *bytes, size_t size)
{
	size_t i;

	for (i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619u;
	return hash;
}

static inline uint32_t ibtap_layout_hash(void)
{
	/* clang-format off */
	static const char tables[] =
		IBTAP_LAYOUTS(IBTAP_SPELL_LAYOUT) IBTAP_EVENTS(IBTAP_SPELL_EVENT)
		IBTAP_ALL_NAMES(IBTAP_SPELL_ENUM, IBTAP_SPELL_ENUM);
	/* The structs that no table describes. */
	static const uint8_t places[] = {
		IBTAP_PLACE(ibtap_record, ts), IBTAP_PLACE(ibtap_record, absent),
		IBTAP_PLACE(ibtap_record, size), IBTAP_PLACE(ibtap_record, type),
		IBTAP_PLACE(ibtap_record, side), IBTAP_PLACE(ibtap_record, origin),
		IBTAP_PLACE(ibtap_origin, pid), IBTAP_PLACE(ibtap_origin, tid),
		IBTAP_PLACE(ibtap_origin, device), IBTAP_PLACE(ibtap_origin, owner),
		IBTAP_PLACE(ibtap_sge, addr), IBTAP_PLACE(ibtap_sge, length),
		IBTAP_PLACE(ibtap_sge, lkey), IBTAP_PLACE(ibtap_endpoint, family),
		IBTAP_PLACE(ibtap_endpoint, port), IBTAP_PLACE(ibtap_endpoint, address),
	};
	/* clang-format on */

	return ibtap_hash_bytes(ibtap_hash_bytes(2166136261u, tables, sizeof(tables)), places,
				sizeof(places));
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a loaded file's dynamic section says of the symbols that the file defines and uses. */
#ifndef IBTAP_PRELOAD_CORE_DYNAMIC_H
#define IBTAP_PRELOAD_CORE_DYNAMIC_H

#include <link.h>

#include "preload/core/preload.h"

/* The loader has relocated the section's addresses, unless the section is read-only. */
static inline uintptr_t dynamic_address(const struct link_map *file, uintptr_t value)
{
	return value && value < file->l_addr ? value + file->l_addr : value;
}

static inline uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;

	while (*name)
		hash = hash * 33 + (unsigned char)*name++;
	return hash;
}

/* The file that holds the address, or NULL. */
const struct link_map *file_at(const void *address);

/* These read through the kernel, so the file may be unloaded meanwhile. */

/* The entries of a dynamic section that we read. One that is missing is 0. */
struct entries {
	uintptr_t hashes, symbols, names, calls, calls_size, others, others_size, relative_count;
};

/* The caller has asked is_sandboxed(). */
struct entries read_entries(const struct link_map *file);
/* By the name's hash alone. The caller has asked is_sandboxed(). */
bool file_may_define(const struct link_map *file, const char *name);
/* How many of the symbols that the file uses are bound to addresses from `start` up to `end`. */
size_t file_count_bindings(const struct link_map *file, uintptr_t start, uintptr_t end);

static inline bool file_binds(const struct link_map *file, const void *function)
{
	return file && file_count_bindings(file, (uintptr_t)function, (uintptr_t)function + 1);
}

#endif

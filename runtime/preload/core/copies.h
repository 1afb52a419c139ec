/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The loaded files that define our functions. A process may hold several copies of one library,
 * under different names, as Python wheels bring them. A set of copies has one bit for each.
 */
#ifndef IBTAP_PRELOAD_CORE_COPIES_H
#define IBTAP_PRELOAD_CORE_COPIES_H

#include <link.h>

#include "preload/core/functions.h"

#define for_each_copy(number, set)                                                          \
	for (uint64_t rest = (set), number; rest && (number = __builtin_ctzll(rest), true); \
	     rest &= rest - 1)

/* Those that are known to define the function. */
uint64_t copies_with(enum function function);
/* The function's address if it is the same for the whole set, or else NULL. */
void *copies_function(uint64_t set, enum function function);

/* Looks for copies that have been loaded since the latest look for this function. */
void copies_look_for(enum function function);
/* The copies for which the function has this address. Its file becomes known, if it is a copy. */
uint64_t copies_at(const void *address, enum function function);

/* Each of these gives a part of copies_with(function), which is empty if there is no answer. */

/* The copy that this file's calls would reach without our library. */
uint64_t copies_reached_from(const struct link_map *file, enum function function);
/* The copies that are reached from the files whose calls are bound to our wrapper. */
uint64_t copies_of_callers(enum function function);
/* The libibverbs that has listed the device, or the provider that drives it. */
uint64_t copies_of_device(const struct ibv_device *device, enum function function);

#endif

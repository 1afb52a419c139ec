/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The library's mappings, which must not use up the program's limit on locked memory. */
#ifndef IBTAP_PRELOAD_CORE_MEMORY_H
#define IBTAP_PRELOAD_CORE_MEMORY_H

#include "preload/core/preload.h"

/* Each gives NULL on failure, with errno set. */

/* Zeroed, and never unmapped. */
void *map_private(size_t size);
void *map_ring(int memfd, size_t size);

/* For a mapping that was made elsewhere, and stays: keeps it out of mlockall. */
void keep_unlocked(const void *memory, size_t size);

/* mlockall, for all but the library's mappings. */
int lock_all_but_ours(int flags);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells Valgrind's memcheck about the writes that it cannot see: the kernel's and the device's. */
#ifndef IBTAP_PRELOAD_CORE_MEMCHECK_H
#define IBTAP_PRELOAD_CORE_MEMCHECK_H

#include "preload/core/preload.h"

/* Never true in a build without valgrind/memcheck.h. */
extern HIDDEN bool under_memcheck;

void memcheck_start(void);
void memcheck_defined(const void *memory, size_t size);

#endif

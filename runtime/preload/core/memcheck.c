/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* See memcheck.h. */
#include "preload/core/memcheck.h"

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, size) ((void)(memory), (void)(size), 0)
#endif

bool under_memcheck;

void memcheck_start(void)
{
	under_memcheck = RUNNING_ON_VALGRIND;
}

void memcheck_defined(const void *memory, size_t size)
{
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, size);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Checked reads of kernel memory. A read that cannot be made jumps to the label `fault`, which
 * every function that uses these must have. None sleeps, prints or takes a lock.
 */
#ifndef IBTAP_KERNEL_PEEK_H
#define IBTAP_KERNEL_PEEK_H

#include <linux/uaccess.h>

#include "headers.h"

#ifdef CONFIG_X86_64
/* A user or non-canonical address would oops or warn in spite of the exception table. */
#define _ib_is_kernel_address(p) \
	((unsigned long)(p) >= PAGE_OFFSET && (long)(p) < (long)MODULES_END)
#define _ib_load_into(to, from) __get_kernel_nofault(&(to), from, typeof(to), fault)
#else
#define _ib_is_kernel_address(p) ((unsigned long)(p) >= TASK_SIZE)
#define _ib_load_into(to, from)                                        \
	do {                                                           \
		if (copy_from_kernel_nofault(&(to), from, sizeof(to))) \
			goto fault;                                    \
	} while (0)
#endif

#define _IB_CHECK(pointer)                                     \
	do {                                                   \
		if (unlikely(!_ib_is_kernel_address(pointer))) \
			goto fault;                            \
	} while (0)

#define _IB_UNSIGNED_LIKE(scalar)                    \
	typeof(__builtin_choose_expr(                \
		sizeof(scalar) == 1, (u8)0,          \
		__builtin_choose_expr(               \
			sizeof(scalar) == 2, (u16)0, \
			__builtin_choose_expr(sizeof(scalar) == 4, (u32)0, (u64)0))))

/* A scalar inside a struct whose address has passed _IB_CHECK: one instruction. */
#define _IB_LOAD(scalar)                               \
	({                                             \
		_IB_UNSIGNED_LIKE(scalar) _ib_loaded;  \
                                                       \
		_ib_load_into(_ib_loaded, &(scalar));  \
		(typeof(scalar))(uintptr_t)_ib_loaded; \
	})

#define _IB_GET(pointer, member)             \
	({                                   \
		_IB_CHECK(pointer);          \
		_IB_LOAD((pointer)->member); \
	})

static __maybe_unused bool _ib_peek(void *to, const void *from, size_t size)
{
	return _ib_is_kernel_address(from) && !copy_from_kernel_nofault(to, from, size);
}

#define _IB_COPY(to, from)                              \
	do {                                            \
		if (!_ib_peek(&(to), from, sizeof(to))) \
			goto fault;                     \
	} while (0)

/* Copies a string, cut to fit. */
static __maybe_unused bool _ib_peek_string(char *to, const char *from, size_t size)
{
	size_t length = 0;

	_IB_CHECK(from);
	while (length < size - 1 && (to[length] = _IB_LOAD(from[length])))
		length++;
	to[length] = 0;
	return true;
fault:
	to[0] = 0;
	return false;
}

#endif

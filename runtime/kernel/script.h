/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Bodies for the tapset's functions: a bad pointer becomes an error that a script can catch. */
#ifndef IBTAP_KERNEL_SCRIPT_H
#define IBTAP_KERNEL_SCRIPT_H

#include "hit.h"
#include "owner.h"
#include "requests.h"

#define _IB_POINTER(type, value) ((const struct type *)(uintptr_t)(value))

#define _IB_BAD_POINTER(type, value)                                                            \
	STAP_ERROR("cannot read the struct " #type " at 0x%llx%s", (unsigned long long)(value), \
		   (value) || strcmp(#type, "ib_qp")                                            \
			   ? ""                                                                 \
			   : "; if this probe has no `qp`, use ib_current_qp()")

/* Returns an expression that makes checked reads from `it`, the argument as a struct pointer. */
#define _IB_RETURN(type, argument, expression)                       \
	do {                                                         \
		__label__ fault;                                     \
		const struct type *it = _IB_POINTER(type, argument); \
                                                                     \
		_IB_CHECK(it);                                       \
		STAP_RETVALUE = (long)(expression);                  \
		break;                                               \
	fault:                                                       \
		_IB_BAD_POINTER(type, argument);                     \
	} while (0)

#define _IB_RETURN_MEMBER(type, argument, member) _IB_RETURN(type, argument, _IB_LOAD(it->member))

/* The argument as a pointer that can be read. */
#define _IB_REQUIRE_QP(argument)                                                 \
	({                                                                       \
		const struct ib_qp *_ib_qp = _IB_POINTER(ib_qp, argument);       \
		u32 _ib_number;                                                  \
                                                                                 \
		if (!_ib_peek(&_ib_number, &_ib_qp->qp_num, sizeof(_ib_number))) \
			_IB_BAD_POINTER(ib_qp, argument);                        \
		_ib_qp;                                                          \
	})

/* The running probe, for a function that works only in the kernel's ib.* probes. */
#define _IB_REQUIRE_HIT(function)                                                         \
	({                                                                                \
		struct _ib_hit *_ib_running_hit = _IB_HIT();                              \
                                                                                          \
		if (!_ib_running_hit)                                                     \
			STAP_ERROR(function "() works only in the kernel's ib.* probes"); \
		_ib_running_hit;                                                          \
	})

#define _IB_FIND_WHOSE(kind, argument, whose)                                                  \
	do {                                                                                   \
		if (!_ib_find_whose(kind, (const void *)(uintptr_t)(argument), whose))         \
			STAP_ERROR("cannot read the owner of the object at 0x%llx", argument); \
	} while (0)

/* Returns a kernel string, or "" for NULL. */
#define _IB_RETURN_NAME(name, size)                                                           \
	do {                                                                                  \
		if ((name) &&                                                                 \
		    !_ib_peek_string(STAP_RETVALUE, name, min_t(size_t, size, MAXSTRINGLEN))) \
			STAP_ERROR("cannot read the name at 0x%lx", (unsigned long)(name));   \
	} while (0)

/* A function's name without its module's. */
static __maybe_unused void _ib_name_function(char *name, size_t size, const void *function)
{
	snprintf(name, size, "%ps", function);
	*strchrnul(name, ' ') = 0;
}

#endif

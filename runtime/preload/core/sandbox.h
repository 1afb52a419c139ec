/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whether the library may make system calls of its own. See abi/seccomp.h. */
#ifndef IBTAP_PRELOAD_CORE_SANDBOX_H
#define IBTAP_PRELOAD_CORE_SANDBOX_H

#include "preload/core/preload.h"

/* True if this thread is under a seccomp filter that is not known to allow them. */
bool is_sandboxed(void);

#endif

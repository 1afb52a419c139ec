/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Another tool's preloaded wrapper, which prints that it was called. */
#include <dlfcn.h>
#include "pair.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *(*next)(struct ibv_context *) = dlsym(RTLD_NEXT, "ibv_alloc_pd");

	puts("wrapper ibv_alloc_pd");
	return next(context);
}

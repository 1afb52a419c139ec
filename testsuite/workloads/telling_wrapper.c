/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Another tool's preloaded wrapper, which prints that it was called. */
#include <dlfcn.h>
#include "pair.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	puts("wrapper ibv_alloc_pd");
	return ((__typeof__(&ibv_alloc_pd))dlsym(RTLD_NEXT, "ibv_alloc_pd"))(context);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reading NFS/RDMA's private struct rpcrdma_mr, at the offsets that xprtrdma.c finds. */
#ifndef IBTAP_KERNEL_XPRTRDMA_H
#define IBTAP_KERNEL_XPRTRDMA_H

#include "peek.h"

static bool _ib_xprtrdma_known;
static int _ib_xprtrdma_mr_offset, _ib_xprtrdma_direction_offset;

/* NULL while the offsets are unknown, of which the user has been told. */
static __maybe_unused const struct ib_mr *_ib_xprtrdma_mr(const void *private)
{
	const struct ib_mr *mr;

	if (!smp_load_acquire(&_ib_xprtrdma_known) ||
	    !_ib_peek(&mr, (const char *)private + _ib_xprtrdma_mr_offset, sizeof(mr)))
		return NULL;
	return mr;
}

/* An enum dma_data_direction, or -1. */
static __maybe_unused int _ib_xprtrdma_direction(const void *private)
{
	enum dma_data_direction direction;

	if (!_ib_peek(&direction, (const char *)private + _ib_xprtrdma_direction_offset,
		      sizeof(direction)))
		return -1;
	return direction;
}

#endif

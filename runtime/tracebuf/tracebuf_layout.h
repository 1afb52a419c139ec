/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The geometry of a ring, which each side works out for itself from the length alone. */
#ifndef TRACEBUF_LAYOUT_H
#define TRACEBUF_LAYOUT_H

#include "tracebuf.h"

static inline int tracebuf_lay_out(struct tracectx *ctx, void *buffer, uint32_t length)
{
	if (!buffer || ((uintptr_t)buffer & 7) || (length & 7) || length < TRACEBUF_MIN_LENGTH)
		return -EINVAL;

	memset(ctx, 0, sizeof(*ctx));
	ctx->shared = (struct tracebuf *)buffer;
	ctx->begin = (char *)buffer + sizeof(struct tracebuf);
	ctx->end = (char *)buffer + length;
	ctx->origin = (uintptr_t)ctx->begin;
	ctx->length = length;
	ctx->maxsize =
		length / 4 < TRACEBUF_MAX_PAYLOAD ? (length / 4) & ~7u : TRACEBUF_MAX_PAYLOAD;
	while (ctx->mask < tracebuf_capacity(ctx))
		ctx->mask = ctx->mask * 2 + 1;
	return 0;
}

static inline uint32_t tracebuf_offset(const struct tracectx *ctx, uint64_t position)
{
	return (uint32_t)(position & ctx->mask);
}

/* The position at which the following lap starts. */
static inline uint64_t tracebuf_next_lap(const struct tracectx *ctx, uint64_t position)
{
	return (position | ctx->mask) + 1;
}

static inline int tracebuf_same_lap(const struct tracectx *ctx, uint64_t a, uint64_t b)
{
	return (a ^ b) <= ctx->mask;
}

#endif

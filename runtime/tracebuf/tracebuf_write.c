/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The ring's writer. It only ever stores to the shared memory. */
#ifndef TRACEBUF_WRITE_C
#define TRACEBUF_WRITE_C

#include "tracebuf_layout.h"

#define TRACEBUF_MIN_CHUNK 256u

TRACEBUF_API int tracebuf_init(struct tracectx *ctx, void *buffer, uint32_t length)
{
	int error = tracebuf_lay_out(ctx, buffer, length);

	if (error)
		return error;
	memset(ctx->shared, 0, sizeof(*ctx->shared));
	ctx->shared->version = TRACEBUF_VERSION;
	ctx->shared->length = length;
	ctx->shared->maxsize = ctx->maxsize;
	/* Pairs with the acquire in tracebuf_bind. */
	tracebuf_store_release(&ctx->shared->magic, TRACEBUF_MAGIC);
	return 0;
}

/* Rounds an offset up to the end of a chunk. */
static uint32_t tracebuf_chunk_end(const struct tracectx *ctx, uint32_t offset)
{
	uint32_t capacity = tracebuf_capacity(ctx);
	uint32_t chunk = (capacity / TRACEBUF_CHUNKS + 8) & ~7u;
	uint64_t end;

	if (chunk < TRACEBUF_MIN_CHUNK)
		chunk = TRACEBUF_MIN_CHUNK;
	end = (uint64_t)((offset - 1) / chunk + 1) * chunk;
	return end < capacity ? (uint32_t)end : capacity;
}

static uint64_t *tracebuf_mark(struct tracectx *ctx, uint32_t index)
{
	return &ctx->marks[index % TRACEBUF_CHUNKS];
}

/*
 * Drops the marks that writing up to the limit destroys, and marks the position. Each mark
 * that stays was made for a different limit, so there are never more marks than chunks.
 */
static void tracebuf_move_marks(struct tracectx *ctx)
{
	while (ctx->first_mark != ctx->next_mark &&
	       *tracebuf_mark(ctx, ctx->first_mark) + ctx->mask + 1 < ctx->limit)
		ctx->first_mark++;
	*tracebuf_mark(ctx, ctx->next_mark++) = ctx->position;
}

static void tracebuf_claim(struct tracectx *ctx, uint32_t maxlen, int ends_lap)
{
	struct tracebuf *shared = ctx->shared;
	uint32_t size = tracebuf_message_size(maxlen);
	uint64_t previous = ctx->position;
	uint32_t limit, middle;

	if (ends_lap || tracebuf_capacity(ctx) - tracebuf_offset(ctx, previous) < size) {
		ctx->position = tracebuf_next_lap(ctx, previous);
		ctx->origin = (uintptr_t)ctx->begin - (uintptr_t)ctx->position;
	}
	limit = tracebuf_chunk_end(ctx, tracebuf_offset(ctx, ctx->position) + size);
	ctx->limit = (ctx->position & ~ctx->mask) + limit;
	tracebuf_move_marks(ctx);
	middle = ctx->first_mark + (ctx->next_mark - ctx->first_mark - 1) / 2;

	/* These pair with the readers' acquires: neither is ever seen ahead of the position. */
	tracebuf_step(ctx, "push: retire");
	tracebuf_store_release(&shared->oldest, *tracebuf_mark(ctx, ctx->first_mark));
	tracebuf_store_release(&shared->middle, *tracebuf_mark(ctx, middle));
	/* Pairs with the fence in tracebuf_oldest_after_copy: who saw new bytes sees oldest. */
	tracebuf_write_fence();
	if (ctx->position != previous) {
		tracebuf_step(ctx, "push: wrap");
		tracebuf_store(&shared->lap_end, previous);
	}
}

TRACEBUF_API void tracebuf_make_room(struct tracectx *ctx, uint32_t maxlen)
{
	tracebuf_claim(ctx, maxlen, 0);
}

TRACEBUF_API void tracebuf_end_lap(struct tracectx *ctx, uint32_t maxlen)
{
	/* Readers take a lap to hold a message. */
	if (tracebuf_offset(ctx, ctx->position))
		tracebuf_claim(ctx, maxlen, 1);
	else
		tracebuf_reserve(ctx, maxlen);
}

#endif

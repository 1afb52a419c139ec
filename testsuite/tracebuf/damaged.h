/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a reader must do with any bytes at all; shared by the fuzzer and the seeded test. */
#ifndef IBTAP_TEST_TRACEBUF_DAMAGED_H
#define IBTAP_TEST_TRACEBUF_DAMAGED_H

#include "fixture.h"

/* One pull or batch, which must be well formed if it succeeds. */
static inline int pull_damaged(const struct tracectx *ctx, struct pullstate *state, bool batch,
			       uint32_t size)
{
	const struct tracehdr *each;
	struct pullstate before = *state;
	char *buffer = malloc(size ? size : 1);
	uint32_t length = size, walked = 0;
	struct tracehdr hdr;
	int result;

	require(buffer && tracebuf_backlog(ctx, state) <= tracebuf_capacity(ctx));
	result = batch ? tracebuf_pull_batch(ctx, state, buffer, &length)
		       : tracebuf_pull(ctx, state, &hdr, buffer, &length);
	require(length <= size);
	if (result) {
		require(state->position == before.position);
		require(result != -EMSGSIZE || size < tracebuf_message_size(ctx->maxsize));
	} else if (batch) {
		tracebuf_for_each(each, buffer, length) {
			require(each->length <= ctx->maxsize);
			require(!before.started || each->seqid == before.seqid);
			before.started = 1;
			before.seqid = each->seqid + 1;
			walked += tracebuf_message_size(each->length);
		}
		require(walked && walked == length);
	} else {
		require(length <= hdr.length && hdr.length <= ctx->maxsize);
		require(!before.started || hdr.seqid == before.seqid);
	}
	free(buffer);
	return result;
}

/* Reads memory that no longer changes, which must come to an end. Returns the last result. */
static inline int drain_damaged(const struct tracectx *ctx, bool batch, uint32_t size)
{
	struct pullstate state;
	uint32_t calls = 0;
	int result;

	pull_init(ctx, &state);
	while (!(result = pull_damaged(ctx, &state, batch, size)))
		require(++calls <= 2 * ctx->length / sizeof(struct tracehdr));
	/* After -EINTR a caller starts over, and would do so for ever. */
	require(result == -ENOBUFS || result == -EBADMSG || result == -EMSGSIZE);
	return result;
}

/* A healthy ring in its second lap. The caller frees writer->shared. */
static inline void start_wrapped_ring(struct tracectx *writer)
{
	writer->shared = new_ring(writer, 4096);
	for (int i = 0; i < 70; i++)
		push_message(writer, i);
	for (int i = 0; i < 20; i++)
		push_message(writer, 8);
}

#endif

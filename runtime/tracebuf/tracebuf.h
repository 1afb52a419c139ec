/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An overwriting ring of messages: one writer that never waits, any number of read-only readers. */
#ifndef TRACEBUF_H
#define TRACEBUF_H

#include "tracebuf_port.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEBUF_MAGIC 0x46554254u /* "TBUF" */
#define TRACEBUF_VERSION 1u
#define TRACEBUF_MIN_LENGTH 4096u
/* No ring's maxsize is larger, so a batch buffer of 64 KiB takes any message. */
#define TRACEBUF_MAX_PAYLOAD 32768u
/* The writer retires old messages in at most this many steps a lap. */
#define TRACEBUF_CHUNKS 32u
/* The writer asks so many bytes ahead for the cache lines that a reader has taken. */
#define TRACEBUF_AHEAD 2048u

/*
 * The start of the shared memory; messages follow it. A position is a lap number above an
 * offset (see tracectx.mask), so positions only grow. A message never straddles two laps.
 */
struct tracebuf {
	uint32_t magic;
	uint32_t version;
	uint32_t length;  /* of the whole memory */
	uint32_t maxsize; /* the longest payload */
	/* Written once a chunk. */
	uint64_t oldest;  /* what lies before this position may be overwritten */
	uint64_t middle;  /* a message about half way from oldest to position */
	uint64_t lap_end; /* where the previous lap's last message ends */
	uint64_t unused_cold[3];
	/* Written once a message, so on a cache line of their own. */
	uint64_t position; /* where the newest message ends */
	uint64_t seqid;	   /* messages pushed */
	uint64_t unused_hot[6];
} __attribute__((aligned(8)));

struct tracehdr {
	uint64_t params; /* the caller's */
	uint64_t seqid;
	uint32_t length; /* of the payload, without header or padding */
	uint32_t reserved;
};

/* One side's private view. */
struct tracectx {
	struct tracebuf *shared;
	/* The writer's own: it reads nothing back from the shared memory. */
	uintptr_t origin;  /* plus a position of this lap gives its address */
	uint64_t limit;	   /* no reader trusts the bytes from position up to here */
	uint64_t position; /* the next message goes here */
	uint64_t seqid;

	char *begin, *end; /* the message area */
	uint32_t length;
	uint32_t maxsize;
	uint64_t mask; /* the offset bits of a position */

	/* The writer's queue of message boundaries, one a chunk: the future values of oldest. */
	uint32_t first_mark, next_mark;
	uint64_t marks[TRACEBUF_CHUNKS];
};

/* One reader's place. */
struct pullstate {
	uint64_t position;  /* of the next message */
	uint64_t published; /* the writer's position when last looked at */
	uint64_t seqid;	    /* of the next message, once started */
	uint32_t started;   /* a message was delivered since pull_init or pull_resume */
	uint32_t misses;    /* calls of pull_resume in a row with no message between them */
};

#ifdef ENABLE_DEBUG_HOOK
/* Defined by a test; called before each step of a push or a pull. */
void debug_callback(struct tracectx *ctx, const char *prefix);
#endif

/* Formats memory and makes ctx its writer. -EINVAL: misaligned, or under TRACEBUF_MIN_LENGTH. */
TRACEBUF_API int tracebuf_init(struct tracectx *ctx, void *buffer, uint32_t length);

/* The slow path of tracebuf_reserve; not for other callers. */
TRACEBUF_API void tracebuf_make_room(struct tracectx *ctx, uint32_t maxlen);

/* Begins the next lap now, with room for maxlen. The rest of this lap's memory is not touched. */
TRACEBUF_API void tracebuf_end_lap(struct tracectx *ctx, uint32_t maxlen);

/* Makes ctx a reader. -EINVAL: not a ring of this length and version. */
TRACEBUF_API int tracebuf_bind(struct tracectx *ctx, const void *buffer, uint32_t length);

/* Marks the oldest message still held. */
TRACEBUF_API void pull_init(const struct tracectx *ctx, struct pullstate *state);

/*
 * Use after -EINTR in place of pull_init. It does the same, except that a reader which keeps
 * losing the race for the oldest message gets a start of half the ring.
 */
TRACEBUF_API void pull_resume(const struct tracectx *ctx, struct pullstate *state);

/*
 * Copies the next message, its payload cut to *paylen, which becomes the bytes written.
 *   -ENOBUFS  nothing more for now
 *   -EINTR    the writer overtook you: call pull_init or pull_resume
 *   -EAGAIN   try again (allowed for, though this version never needs it)
 *   -EBADMSG  something other than the writer changed the memory: stop for now
 * An error leaves *paylen and the reader's place as they were.
 */
TRACEBUF_API int tracebuf_pull(const struct tracectx *ctx, struct pullstate *state,
			       struct tracehdr *hdr, void *payload, uint32_t *paylen);

/*
 * Copies as many whole messages as fit in *length bytes, which becomes the bytes they take.
 * They are well formed and their seqids consecutive. Returns as tracebuf_pull does, or -EMSGSIZE
 * if not even one fits, which tracebuf_message_size(ctx->maxsize) bytes rule out.
 */
TRACEBUF_API int tracebuf_pull_batch(const struct tracectx *ctx, struct pullstate *state,
				     void *buffer, uint32_t *length);

/* Messages pushed so far, as the shared memory has it. Whatever was pulled is included. */
TRACEBUF_API uint64_t tracebuf_pushed(const struct tracectx *ctx);

/* Bytes by which this reader trails the writer; tracebuf_capacity once it is overtaken. */
TRACEBUF_API uint32_t tracebuf_backlog(const struct tracectx *ctx, const struct pullstate *state);

static inline uint32_t tracebuf_capacity(const struct tracectx *ctx)
{
	return (uint32_t)(ctx->end - ctx->begin);
}

/* Bytes that a message takes in the ring and in a batch. */
static inline uint32_t tracebuf_message_size(uint32_t paylen)
{
	return ((uint32_t)sizeof(struct tracehdr) + paylen + 7) & ~7u;
}

static inline struct tracehdr *tracebuf_next_header(const struct tracectx *ctx)
{
	return (struct tracehdr *)(ctx->origin + (uintptr_t)ctx->position);
}

/* Contiguous, 8-aligned space for a payload. maxlen must not exceed ctx->maxsize. */
static inline void *tracebuf_reserve(struct tracectx *ctx, uint32_t maxlen)
{
	if (__builtin_expect(ctx->position + sizeof(struct tracehdr) + maxlen > ctx->limit, 0))
		tracebuf_make_room(ctx, maxlen);
	return tracebuf_next_header(ctx) + 1;
}

/* Publishes the first length bytes of the latest reservation; length must not exceed its maxlen. */
static inline void tracebuf_commit(struct tracectx *ctx, uint64_t params, uint32_t length)
{
	struct tracehdr *hdr = tracebuf_next_header(ctx);
	struct tracebuf *shared = ctx->shared;
	uint32_t size = tracebuf_message_size(length);
	uint64_t position = ctx->position + size;
	uint64_t seqid = ctx->seqid;
	uint32_t offset;

	tracebuf_step(ctx, "push: header");
	ctx->position = position;
	ctx->seqid = seqid + 1;
	hdr->params = params;
	hdr->seqid = seqid;
	hdr->length = length;
	hdr->reserved = 0;
	tracebuf_step(ctx, "push: count");
	tracebuf_store(&shared->seqid, seqid + 1);
	tracebuf_step(ctx, "push: publish");
	/* Pairs with the acquire in tracebuf_locate: who sees the position sees the message. */
	tracebuf_store_release(&shared->position, position);
	for (offset = 0; offset < size; offset += 64)
		tracebuf_prefetch_to_write((uintptr_t)hdr + TRACEBUF_AHEAD + offset);
}

/* Cuts the payload to maxsize, takes hdr->params, and fills in the rest of hdr. */
static inline void tracebuf_push(struct tracectx *ctx, struct tracehdr *hdr, const void *payload,
				 uint32_t paylen)
{
	/* The first test lets the compiler keep a small constant length constant. */
	uint32_t length =
		paylen <= TRACEBUF_MIN_LENGTH / 4 || paylen < ctx->maxsize ? paylen : ctx->maxsize;
	char *space = (char *)tracebuf_reserve(ctx, length);

	hdr->seqid = ctx->seqid;
	hdr->length = length;
	hdr->reserved = 0;
	tracebuf_step(ctx, "push: payload");
	if (length & 7)
		memset(space + (length & ~7u), 0, 8);
	if (length)
		memcpy(space, payload, length);
	tracebuf_commit(ctx, hdr->params, length);
}

static inline const void *tracebuf_payload(const struct tracehdr *hdr)
{
	return hdr + 1;
}

/* The message after hdr in an 8-aligned batch: the first if hdr is NULL, NULL after the last. */
static inline const struct tracehdr *tracebuf_batch_next(const void *batch, uint32_t length,
							 const struct tracehdr *hdr)
{
	const char *next = (const char *)batch;

	if (hdr)
		next = (const char *)hdr + tracebuf_message_size(hdr->length);
	if (next >= (const char *)batch + length)
		return NULL;
	return (const struct tracehdr *)(const void *)next;
}

#define tracebuf_for_each(hdr, batch, length)                         \
	for ((hdr) = tracebuf_batch_next(batch, length, NULL); (hdr); \
	     (hdr) = tracebuf_batch_next(batch, length, hdr))

#ifdef __cplusplus
}
#endif

#endif

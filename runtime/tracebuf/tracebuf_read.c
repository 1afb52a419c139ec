/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The ring's reader. It copies first, then asks whether the writer got there meanwhile.
 * Anything in the shared memory may be a lie, so only private copies are checked and used.
 */
#ifndef TRACEBUF_READ_C
#define TRACEBUF_READ_C

#include "tracebuf_layout.h"

#define TRACEBUF_MISSES_BEFORE_SKIP 3u

/* The unread bytes: a run from position, then perhaps one from the start of the next lap. */
struct tracebuf_unread {
	uint64_t position;
	uint32_t first, second;
};

TRACEBUF_API int tracebuf_bind(struct tracectx *ctx, const void *buffer, uint32_t length)
{
	struct tracectx view;

	if (tracebuf_lay_out(&view, (void *)(uintptr_t)buffer, length) ||
	    tracebuf_load_acquire(&view.shared->magic) != TRACEBUF_MAGIC ||
	    tracebuf_load(&view.shared->version) != TRACEBUF_VERSION ||
	    tracebuf_load(&view.shared->length) != length ||
	    tracebuf_load(&view.shared->maxsize) != view.maxsize)
		return -EINVAL;
	*ctx = view;
	return 0;
}

static void tracebuf_seek(struct pullstate *state, uint64_t position, uint32_t misses)
{
	memset(state, 0, sizeof(*state));
	state->position = position;
	state->published = position;
	state->misses = misses;
}

TRACEBUF_API void pull_init(const struct tracectx *ctx, struct pullstate *state)
{
	tracebuf_step(ctx, "pull: init");
	tracebuf_seek(state, tracebuf_load_acquire(&ctx->shared->oldest), 0);
}

TRACEBUF_API void pull_resume(const struct tracectx *ctx, struct pullstate *state)
{
	uint32_t misses = state->started ? 0 : state->misses + 1;
	uint64_t oldest, middle;

	tracebuf_step(ctx, "pull: init");
	oldest = tracebuf_load_acquire(&ctx->shared->oldest);
	middle = tracebuf_load_acquire(&ctx->shared->middle);
	if (misses >= TRACEBUF_MISSES_BEFORE_SKIP && middle > oldest)
		tracebuf_seek(state, middle, misses);
	else
		tracebuf_seek(state, oldest, misses);
}

/* Bytes copied from before the position returned may be torn. */
static uint64_t tracebuf_oldest_after_copy(const struct tracectx *ctx)
{
	tracebuf_step(ctx, "pull: validate");
	/* Pairs with the fence in tracebuf_make_room. */
	tracebuf_read_fence();
	return tracebuf_load_acquire(&ctx->shared->oldest);
}

/* Nonsense is what an overtaken reader must expect; for any other it is damage. */
static int tracebuf_explain_nonsense(const struct tracectx *ctx, uint64_t position)
{
	return tracebuf_oldest_after_copy(ctx) > position ? -EINTR : -EBADMSG;
}

static int tracebuf_is_run(const struct tracectx *ctx, uint64_t from, uint64_t to)
{
	return from <= to && tracebuf_same_lap(ctx, from, to) && !((from | to) & 7) &&
	       tracebuf_offset(ctx, to) <= tracebuf_capacity(ctx);
}

/* On success both runs lie inside the ring and the first is not empty. */
static int tracebuf_locate(const struct tracectx *ctx, struct pullstate *state, int look_again,
			   struct tracebuf_unread *unread)
{
	uint64_t from = state->position, next_lap = tracebuf_next_lap(ctx, from);
	uint64_t published = state->published, to;

	/* Every look takes the writer's hottest cache line away from it. */
	if (look_again || published <= from) {
		tracebuf_step(ctx, "pull: position");
		/* Pairs with the release in tracebuf_commit. */
		published = tracebuf_load_acquire(&ctx->shared->position);
	}
	if (published == from)
		return -ENOBUFS;
	if (published < from)
		return tracebuf_explain_nonsense(ctx, from);

	to = published;
	unread->second = 0;
	if (!tracebuf_same_lap(ctx, from, published)) {
		tracebuf_step(ctx, "pull: wrap");
		to = tracebuf_load(&ctx->shared->lap_end);
		if (published <= next_lap || !tracebuf_is_run(ctx, next_lap, published))
			return tracebuf_explain_nonsense(ctx, from);
		unread->second = tracebuf_offset(ctx, published);
	}
	if (!tracebuf_is_run(ctx, from, to))
		return tracebuf_explain_nonsense(ctx, from);

	unread->position = from;
	unread->first = (uint32_t)(to - from);
	if (!unread->first) {
		unread->position = next_lap;
		unread->first = unread->second;
		unread->second = 0;
	}
	state->published = published;
	return 0;
}

/* The clobber keeps the compiler from reading the shared bytes again in place of the copy. */
static void tracebuf_copy_out(void *to, const char *from, uint32_t length)
{
	if (length)
		memcpy(to, from, length);
	__asm__ __volatile__("" : : "r"(to) : "memory");
}

static int tracebuf_is_message(const struct tracectx *ctx, const struct pullstate *state,
			       const struct tracehdr *hdr, uint32_t room)
{
	return hdr->length <= ctx->maxsize && tracebuf_message_size(hdr->length) <= room &&
	       !hdr->reserved && (!state->started || hdr->seqid == state->seqid);
}

static void tracebuf_consume(struct pullstate *state, uint64_t position, const struct tracehdr *hdr)
{
	state->position = position + tracebuf_message_size(hdr->length);
	state->seqid = hdr->seqid + 1;
	state->started = 1;
}

TRACEBUF_API int tracebuf_pull(const struct tracectx *ctx, struct pullstate *state,
			       struct tracehdr *hdr, void *payload, uint32_t *paylen)
{
	struct tracebuf_unread unread;
	struct tracehdr copy;
	const char *message;
	uint32_t length;
	int error = tracebuf_locate(ctx, state, 0, &unread);

	if (error)
		return error;
	if (unread.first < sizeof(copy))
		return tracebuf_explain_nonsense(ctx, unread.position);

	message = ctx->begin + tracebuf_offset(ctx, unread.position);
	tracebuf_step(ctx, "pull: header");
	tracebuf_copy_out(&copy, message, sizeof(copy));
	if (!tracebuf_is_message(ctx, state, &copy, unread.first))
		return tracebuf_explain_nonsense(ctx, unread.position);

	length = copy.length < *paylen ? copy.length : *paylen;
	tracebuf_step(ctx, "pull: payload");
	tracebuf_copy_out(payload, message + sizeof(copy), length);
	if (tracebuf_oldest_after_copy(ctx) > unread.position)
		return -EINTR;

	tracebuf_consume(state, unread.position, &copy);
	*hdr = copy;
	*paylen = length;
	return 0;
}

/* The position of the byte that lies so far into the unread bytes. */
static uint64_t tracebuf_position_at(const struct tracectx *ctx,
				     const struct tracebuf_unread *unread, uint32_t distance)
{
	if (distance < unread->first)
		return unread->position + distance;
	return tracebuf_next_lap(ctx, unread->position) + (distance - unread->first);
}

/* How many of the unread bytes lie before a position; more than there are if it is past them. */
static uint64_t tracebuf_distance_to(const struct tracectx *ctx,
				     const struct tracebuf_unread *unread, uint64_t position)
{
	if (position <= unread->position)
		return 0;
	if (tracebuf_same_lap(ctx, position, unread->position))
		return position - unread->position;
	return unread->first + (position - tracebuf_next_lap(ctx, unread->position));
}

/* Consumes the whole messages in copy[*at..copied), and moves *at past them. */
static int tracebuf_consume_copy(const struct tracectx *ctx, struct pullstate *state,
				 const struct tracebuf_unread *unread, const char *copy,
				 uint32_t copied, uint32_t *at)
{
	while (*at < copied) {
		uint32_t room = (*at < unread->first ? 0 : unread->second) + unread->first - *at;
		struct tracehdr hdr;

		if (room < sizeof(hdr))
			return -EBADMSG;
		if (copied - *at < sizeof(hdr))
			break;
		memcpy(&hdr, copy + *at, sizeof(hdr));
		if (!tracebuf_is_message(ctx, state, &hdr, room))
			return -EBADMSG;
		if (copied - *at < tracebuf_message_size(hdr.length))
			break;
		tracebuf_consume(state, tracebuf_position_at(ctx, unread, *at), &hdr);
		*at += tracebuf_message_size(hdr.length);
	}
	return 0;
}

TRACEBUF_API int tracebuf_pull_batch(const struct tracectx *ctx, struct pullstate *state,
				     void *buffer, uint32_t *length)
{
	struct tracebuf_unread unread;
	char *copy = (char *)buffer;
	uint32_t first, second, at;
	uint64_t torn;
	int error = tracebuf_locate(ctx, state, 1, &unread);

	if (error)
		return error;
	if (tracebuf_load(&ctx->shared->oldest) > unread.position)
		return -EINTR;
	if (unread.second > tracebuf_offset(ctx, unread.position))
		return tracebuf_explain_nonsense(ctx, unread.position);

	first = unread.first < *length ? unread.first : *length;
	second = unread.second < *length - first ? unread.second : *length - first;
	tracebuf_step(ctx, "pull: batch");
	tracebuf_copy_out(copy, ctx->begin + tracebuf_offset(ctx, unread.position), first);
	tracebuf_step(ctx, "pull: batch after wrap");
	tracebuf_copy_out(copy + first, ctx->begin, second);

	/*
	 * A reader that has just been sent to the oldest message is right in front of the writer,
	 * and would never finish a long copy in time. It keeps the part that is still good.
	 */
	torn = tracebuf_distance_to(ctx, &unread, tracebuf_oldest_after_copy(ctx));
	if (torn && (state->started || torn >= first + second))
		return -EINTR;

	at = (uint32_t)torn;
	error = tracebuf_consume_copy(ctx, state, &unread, copy, first + second, &at);
	if (at == torn) {
		if (torn)
			return -EINTR;
		return error ? error : -EMSGSIZE;
	}
	*length = at - (uint32_t)torn;
	if (torn)
		memmove(copy, copy + torn, *length);
	return 0;
}

TRACEBUF_API uint64_t tracebuf_pushed(const struct tracectx *ctx)
{
	return tracebuf_load(&ctx->shared->seqid);
}

TRACEBUF_API uint32_t tracebuf_backlog(const struct tracectx *ctx, const struct pullstate *state)
{
	struct pullstate probe = *state;
	struct tracebuf_unread unread;
	uint32_t capacity = tracebuf_capacity(ctx);
	int error = tracebuf_locate(ctx, &probe, 1, &unread);

	if (error == -ENOBUFS)
		return 0;
	if (error || tracebuf_load(&ctx->shared->oldest) > unread.position ||
	    unread.second > capacity - unread.first)
		return capacity;
	return unread.first + unread.second;
}

#endif

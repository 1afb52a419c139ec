/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic messages that prove their own integrity, and a reader that accounts for each one. */
#ifndef IBTAP_TEST_TRACEBUF_FIXTURE_H
#define IBTAP_TEST_TRACEBUF_FIXTURE_H

#include <stdbool.h>
#include <stdlib.h>

#include "lib/tap.h"
#include "tracebuf/tracebuf.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* For conditions met millions of times: silent when true, the end of the test when false. */
#define require(condition)                                                               \
	do {                                                                             \
		if (!(condition)) {                                                      \
			printf("Bail out! %s:%d: %s\n", __FILE__, __LINE__, #condition); \
			fflush(stdout);                                                  \
			abort();                                                         \
		}                                                                        \
	} while (0)

static inline uint64_t scramble(uint64_t x)
{
	x = (x + 1) * 0x9e3779b97f4a7c15;
	x = (x ^ x >> 31) * 0xd6e8feb86659fd93;
	return x ^ x >> 32;
}

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = scramble(*seed);
	return *seed % bound;
}

/* On the heap, so that the address sanitizer guards both ends. */
static inline void *new_ring(struct tracectx *writer, uint32_t length)
{
	void *memory = malloc(length);

	require(memory);
	memset(memory, 0xa5, length);
	require(tracebuf_init(writer, memory, length) == 0);
	return memory;
}

static inline uint64_t params_for(uint64_t seqid, uint32_t length)
{
	return scramble(seqid) << 16 | length;
}

static inline void fill_payload(void *payload, uint64_t seqid, uint32_t length)
{
	for (uint32_t at = 0; at < length; at += 8) {
		uint64_t word = scramble(seqid << 16 | at);

		memcpy((char *)payload + at, &word, length - at < 8 ? length - at : 8);
	}
}

static inline void push_message(struct tracectx *writer, uint32_t length)
{
	struct tracehdr hdr = { .params = params_for(writer->seqid, length) };
	char payload[TRACEBUF_MAX_PAYLOAD];

	fill_payload(payload, writer->seqid, length);
	tracebuf_push(writer, &hdr, payload, length);
}

/* A reservation that is scribbled over and never committed. */
static inline void abandon_message(struct tracectx *writer, uint32_t maxlen)
{
	memset(tracebuf_reserve(writer, maxlen), 0xee, maxlen);
}

static inline bool is_intact(const struct tracehdr *hdr, const void *payload, uint32_t copied)
{
	char expected[TRACEBUF_MAX_PAYLOAD];

	fill_payload(expected, hdr->seqid, copied);
	return hdr->params == params_for(hdr->seqid, hdr->length) && !hdr->reserved &&
	       !memcmp(payload, expected, copied);
}

struct reader {
	struct tracectx ctx;
	struct pullstate state;
	uint64_t next, received, lost, overruns;
	bool gap_allowed;
};

static inline void reader_start(struct reader *reader, const void *memory, uint32_t length)
{
	*reader = (struct reader){ .gap_allowed = true };
	require(tracebuf_bind(&reader->ctx, memory, length) == 0);
	pull_init(&reader->ctx, &reader->state);
}

static inline void reader_accept(struct reader *reader, const struct tracehdr *hdr,
				 const void *payload, uint32_t copied)
{
	require(is_intact(hdr, payload, copied));
	require(hdr->seqid == reader->next || (reader->gap_allowed && hdr->seqid > reader->next));
	reader->lost += hdr->seqid - reader->next;
	reader->next = hdr->seqid + 1;
	reader->received++;
	reader->gap_allowed = false;
}

/* One checked pull, or one batch, into size bytes. Resumes if overtaken. */
static inline int reader_pull(struct reader *reader, bool batch, uint32_t size)
{
	void *buffer = malloc(size ? size : 1);
	const struct tracehdr *each;
	struct tracehdr hdr;
	uint32_t length = size;
	int result;

	require(buffer);
	result = batch ? tracebuf_pull_batch(&reader->ctx, &reader->state, buffer, &length)
		       : tracebuf_pull(&reader->ctx, &reader->state, &hdr, buffer, &length);
	if (result) {
		require(length == size);
		require(result == -ENOBUFS || result == -EINTR || (batch && result == -EMSGSIZE));
	} else if (batch) {
		require(length && length <= size);
		tracebuf_for_each(each, buffer, length) {
			reader_accept(reader, each, tracebuf_payload(each), each->length);
		}
	} else {
		require(length == (hdr.length < size ? hdr.length : size));
		reader_accept(reader, &hdr, buffer, length);
	}
	if (result == -EINTR) {
		reader->overruns++;
		reader->gap_allowed = true;
		pull_resume(&reader->ctx, &reader->state);
	}
	free(buffer);
	return result;
}

/* Reads all that a writer at rest has left: that takes one overrun at most. */
static inline void reader_drain(struct reader *reader, bool batch)
{
	uint64_t overruns = reader->overruns;

	while (reader_pull(reader, batch, 2 * reader->ctx.maxsize) != -ENOBUFS)
		require(reader->overruns <= overruns + 1);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Codes each record as its difference from the one before, and compresses full blocks. */
#include <endian.h>
#include "trace/packer.h"

enum {
	ZSTD_LEVEL = 1,
	/* Of each of a block's two parts. */
	PART_FIRST_SIZE = 2048,
	PART_MAX = BLOCK_RAW_MAX / 2,
	/* The most that one record adds to either part, with what an 8-byte store overshoots. */
	RECORD_CODED_MAX = RECORD_WORDS * 9 + 32,
	/* With thousands of streams, blocks leave early rather than hold more than this. */
	HELD_MAX = 64 << 20,
};

typedef uint64_t __attribute__((may_alias)) record_word;

struct part {
	uint8_t *start, *end;
	uint8_t *limit; /* a record fits while `end` is before this */
};

struct open_block {
	uint32_t stream, count, gaps;
	uint64_t min_ts, max_ts, lost, skipped;
	struct part times, changes;
	struct open_block *next;
	uint64_t *previous[256];
};

static size_t part_length(const struct part *part)
{
	return (size_t)(part->end - part->start);
}

static size_t part_capacity(const struct part *part)
{
	return part->start ? (size_t)(part->limit - part->start) + RECORD_CODED_MAX : 0;
}

static int compress_part(struct packer *packer, ZSTD_outBuffer *out, const void *data, size_t size,
			 ZSTD_EndDirective end)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t left = ZSTD_compressStream2(packer->zstd, out, &in, end);

	return left ? ibtap_fail(ENOMEM, "cannot compress: %s", ZSTD_getErrorName(left)) : 0;
}

/* The two parts are unlike, so each gets its own entropy tables. */
static int compress_and_deliver(struct packer *packer, struct packed_block *block,
				const void *times, const void *rest)
{
	struct block_header *header = &block->header;
	ZSTD_outBuffer out = { .size = BLOCK_STORED_MAX };
	int error = 0;

	if (!packer->zstd)
		packer->zstd = ZSTD_createCCtx();
	if (!packer->stored)
		packer->stored = malloc(BLOCK_STORED_MAX);
	if (!packer->zstd || !packer->stored)
		return ibtap_no_memory();
	out.dst = packer->stored;
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setPledgedSrcSize(packer->zstd, header->raw_size);
	if (header->times_size)
		error = compress_part(packer, &out, times, header->times_size, ZSTD_e_flush);
	if (!error)
		error = compress_part(packer, &out, rest, header->raw_size - header->times_size,
				      ZSTD_e_end);
	if (error)
		return error;
	header->stored_size = (uint32_t)out.pos;
	block->payload = out.dst;
	return packer->deliver(packer, block);
}

int packer_add_text(struct packer *packer, enum block_kind kind, const char *text, size_t size)
{
	struct packed_block block = { .header = { .kind = kind, .raw_size = (uint32_t)size } };

	return compress_and_deliver(packer, &block, NULL, text);
}

static void forget_previous(struct packer *packer, struct open_block *block)
{
	for (size_t type = 0; type < ARRAY_SIZE(block->previous); type++) {
		if (!block->previous[type])
			continue;
		free(block->previous[type]);
		block->previous[type] = NULL;
		packer->held -= IBTAP_RECORD_MAX;
	}
}

static int seal(struct packer *packer, struct open_block *block)
{
	struct packed_block packed = {
		.header = {
			.kind = block->previous[IBTAP_EVENT_symbol] ? BLOCK_SYMBOLS : BLOCK_EVENTS,
			.stream = block->stream,
			.count = block->count,
			.min_ts = block->min_ts,
			.max_ts = block->max_ts,
			.raw_size = (uint32_t)(part_length(&block->times) + part_length(&block->changes)),
			.times_size = (uint32_t)part_length(&block->times),
		},
		.lost = block->lost,
		.skipped = block->skipped,
		.gaps = block->gaps,
	};

	block->count = block->gaps = 0;
	block->lost = block->skipped = 0;
	block->times.end = block->times.start;
	block->changes.end = block->changes.start;
	forget_previous(packer, block);
	return compress_and_deliver(packer, &packed, block->times.start, block->changes.start);
}

static void free_block(struct packer *packer, struct open_block **link)
{
	struct open_block *block = *link;

	*link = block->next;
	packer->latest = NULL;
	packer->held -=
		sizeof(*block) + part_capacity(&block->times) + part_capacity(&block->changes);
	forget_previous(packer, block);
	free(block->times.start);
	free(block->changes.start);
	free(block);
}

/* A stream that was idle since the last flush is forgotten, so streams need no closing. */
static int flush_blocks(struct packer *packer, bool keep_busy)
{
	for (size_t bucket = 0; bucket < PACKER_BUCKETS; bucket++) {
		for (struct open_block **link = &packer->buckets[bucket]; *link;) {
			bool busy = (*link)->count;
			int error = busy ? seal(packer, *link) : 0;

			if (error)
				return error;
			if (busy && keep_busy)
				link = &(*link)->next;
			else
				free_block(packer, link);
		}
	}
	return 0;
}

int packer_flush(struct packer *packer)
{
	return flush_blocks(packer, true);
}

void packer_free(struct packer *packer)
{
	for (size_t bucket = 0; bucket < PACKER_BUCKETS; bucket++)
		while (packer->buckets[bucket])
			free_block(packer, &packer->buckets[bucket]);
	ZSTD_freeCCtx(packer->zstd);
	free(packer->stored);
}

static struct open_block *find_block(struct packer *packer, uint32_t stream)
{
	struct open_block **bucket = &packer->buckets[stream % PACKER_BUCKETS], *block = *bucket;

	while (block && block->stream != stream)
		block = block->next;
	if (block)
		return block;
	block = calloc(1, sizeof(*block));
	if (!block)
		return NULL;
	block->stream = stream;
	block->next = *bucket;
	packer->held += sizeof(*block);
	return *bucket = block;
}

static bool part_has_room(const struct part *part)
{
	return part->end < part->limit;
}

static bool part_is_full(const struct packer *packer, const struct part *part)
{
	size_t capacity = part_capacity(part);

	return !part_has_room(part) &&
	       (capacity == PART_MAX || (packer->block_size && 4 * capacity > packer->block_size));
}

static bool make_room(struct packer *packer, struct part *part)
{
	size_t length = part_length(part), old = part_capacity(part);
	size_t capacity = old ? old * 2 : PART_FIRST_SIZE;
	uint8_t *start;

	if (part_has_room(part))
		return true;
	start = malloc(capacity);
	if (!start)
		return false;
	if (length)
		memcpy(start, part->start, length);
	free(part->start);
	part->start = start;
	part->end = start + length;
	part->limit = start + capacity - RECORD_CODED_MAX;
	packer->held += capacity - old;
	return true;
}

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

/* The sign goes into the lowest bit, so that a small difference has only low bytes. */
static inline uint8_t *put_change(uint8_t *out, size_t index, uint64_t difference)
{
	uint64_t folded = difference << 1 ^ -(difference >> 63);
	size_t last_byte = (size_t)(63 ^ __builtin_clzll(folded)) / 8;

	*out = (uint8_t)(index << TAG_INDEX_SHIFT | last_byte);
	folded = htole64(folded);
	memcpy(out + 1, &folded, sizeof(folded));
	return out + last_byte + 2;
}

/* clang-format off */
#define WORD(i) \
	case i: \
		difference = words[i] - previous[i]; \
		if (__builtin_expect(difference != 0, 0)) { \
			previous[i] += difference; \
			out = put_change(out, i, difference); \
		} \
		__attribute__((fallthrough));

/* Words `last` down to 1. Unrolled, an unchanged word costs three instructions. */
static inline uint8_t *put_changes(uint8_t *out, const record_word *words, uint64_t *previous, size_t last)
{
	uint64_t difference;

	switch (last) {
	default:
	WORD(31) WORD(30) WORD(29) WORD(28) WORD(27) WORD(26) WORD(25) WORD(24)
	WORD(23) WORD(22) WORD(21) WORD(20) WORD(19) WORD(18) WORD(17) WORD(16)
	WORD(15) WORD(14) WORD(13) WORD(12) WORD(11) WORD(10) WORD(9) WORD(8)
	WORD(7) WORD(6) WORD(5) WORD(4) WORD(3) WORD(2) WORD(1)
	case 0:
		return out;
	}
}
/* clang-format on */

static void put_record(struct open_block *block, const struct ibtap_record *record)
{
	const record_word *words = (const record_word *)record;
	uint64_t *previous = block->previous[record->type];
	uint8_t *out = block->changes.end;
	size_t last = record->size / 8u - 1;
	uint64_t step = record->ts - block->max_ts;

	block->max_ts = record->ts;
	block->count++;
	*out++ = record->type;
	block->times.end = put_varint(block->times.end, step);
	for (;;) {
		out = put_changes(out, words, previous, last);
		if (__builtin_expect(last <= TAG_INDEX_MAX, 1))
			break;
		*out++ = TAG_ADVANCE;
		words += TAG_INDEX_MAX;
		previous += TAG_INDEX_MAX;
		last -= TAG_INDEX_MAX;
	}
	*out++ = TAG_END;
	block->changes.end = out;
}

static bool is_bookkeeping(uint8_t type)
{
	return type == IBTAP_EVENT_loss || type == IBTAP_EVENT_skipped ||
	       type == IBTAP_EVENT_symbol;
}

static __attribute__((noinline)) int add_slowly(struct packer *packer, uint32_t stream,
						const struct ibtap_record *record)
{
	const struct ibtap_loss_record *loss = (const void *)record;
	struct open_block *block;
	int error = packer->held > HELD_MAX ? flush_blocks(packer, false) : 0;

	if (error)
		return error;
	if (record->type == IBTAP_EVENT_symbol)
		stream = stream == STREAM_CARRIED ? STREAM_CARRIED_SYMBOLS : STREAM_SYMBOLS;
	block = find_block(packer, stream);
	if (!block)
		return ibtap_no_memory();
	if (block->count && (record->ts < block->max_ts || part_is_full(packer, &block->times) ||
			     part_is_full(packer, &block->changes)))
		error = seal(packer, block);
	if (error)
		return error;
	if (!block->previous[record->type]) {
		block->previous[record->type] = calloc(1, IBTAP_RECORD_MAX);
		if (!block->previous[record->type])
			return ibtap_no_memory();
		packer->held += IBTAP_RECORD_MAX;
	}
	if (!make_room(packer, &block->times) || !make_room(packer, &block->changes))
		return ibtap_no_memory();
	if (!block->count)
		block->min_ts = block->max_ts = record->ts;
	block->gaps += record->type == IBTAP_EVENT_loss || record->type == IBTAP_EVENT_skipped;
	if (record->type == IBTAP_EVENT_loss)
		block->lost = ibtap_add_saturating(block->lost, loss->count);
	if (record->type == IBTAP_EVENT_skipped)
		block->skipped = ibtap_add_saturating(block->skipped, loss->count);
	packer->latest = block;
	put_record(block, record);
	return 0;
}

int packer_add(struct packer *packer, uint32_t stream, const struct ibtap_record *record)
{
	struct open_block *block = packer->latest;

	/* An empty block has no previous record. */
	if (!block || block->stream != stream || !block->previous[record->type] ||
	    record->ts < block->max_ts || !part_has_room(&block->times) ||
	    !part_has_room(&block->changes) || is_bookkeeping(record->type))
		return add_slowly(packer, stream, record);
	put_record(block, record);
	return 0;
}

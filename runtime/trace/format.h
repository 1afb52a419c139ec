/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace file's bytes, as docs/trace-format.md describes them. */
#ifndef IBTAP_TRACE_FORMAT_H
#define IBTAP_TRACE_FORMAT_H

#include "trace/schema.h"

#define FILE_MAGIC "\x89IBT\r\n\x1a\n"
#define BLOCK_MAGIC "\xb1IBK"

enum {
	FORMAT_VERSION = 1,
	BLOCK_RAW_MAX = 256 << 10,
	BLOCK_STORED_MAX = BLOCK_RAW_MAX + 4096,
	RECORD_WORDS = IBTAP_RECORD_MAX / 8,
};

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t crc;
};

enum block_kind {
	BLOCK_START = 1, /* the description */
	BLOCK_EVENTS,
	BLOCK_SYMBOLS, /* like BLOCK_EVENTS, and holds every `symbol` record */
	BLOCK_END,     /* the description again, and the totals */
};

struct block_header {
	char magic[4];
	uint32_t kind;
	uint32_t stream;
	uint32_t count;
	uint64_t min_ts, max_ts;
	uint64_t events_before; /* in the file, so that a reader can count what damage took */
	uint32_t stored_size, raw_size;
	uint32_t times_size; /* the raw bytes start with the times; the changes follow */
	uint32_t crc;
};

/*
 * A record is coded as its type, the words that differ from the block's previous record of that
 * type, and TAG_END. A word's tag has its index (from 1) above the number of bytes less one.
 */
enum {
	TAG_END = 0,
	TAG_ADVANCE = 1, /* adds TAG_INDEX_MAX to the indexes that follow */
	TAG_INDEX_SHIFT = 3,
	TAG_INDEX_MAX = 31,
};

/* Of the streams that are no CPU's, the puller gives programs' rings those from 1 to this. */
#define STREAM_RINGS_MAX (1u << 30)
/* What a part of a rotated recording repeats from the parts before it. */
#define STREAM_CARRIED_SYMBOLS 0x7ffffffbu
#define STREAM_CARRIED 0x7ffffffcu
/* The `loss` and `skipped` records that count all that a flight recorder has dropped so far. */
#define STREAM_DROPPED 0x7ffffffeu
#define STREAM_SYMBOLS 0x7fffffffu

static inline bool stream_is_cpu(uint32_t stream)
{
	return stream >= IBTAP_STREAM_CPU(0, 0);
}

static inline int stream_cpu(uint32_t stream)
{
	return stream_is_cpu(stream) ? (int)((stream - IBTAP_STREAM_CPU(0, 0)) >> 1) : -1;
}

/* CRC-32, as in zlib. */
uint32_t format_crc(const void *data, size_t size);

#define HEADER_CRC(header) format_crc(header, sizeof(*(header)) - sizeof((header)->crc))

#endif

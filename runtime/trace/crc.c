/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The headers' CRC, a word at a time: opening a long trace checks millions of them. zlib's crc32()
 * gives the same value, but on a header's 52 bytes it takes four times as long.
 */
#include <endian.h>
#include "trace/format.h"

/* What a byte adds if so many zeros follow it. */
static uint32_t tables[4][256];

static __attribute__((constructor)) void fill_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 32; bit++)
			tables[bit / 8][byte] = crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
	}
}

uint32_t format_crc(const void *data, size_t size)
{
	const uint8_t *at = data;
	uint32_t crc = ~0u, word;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		crc ^= le32toh(word);
		crc = tables[3][crc & 255] ^ tables[2][crc >> 8 & 255] ^
		      tables[1][crc >> 16 & 255] ^ tables[0][crc >> 24];
	}
	while (size--)
		crc = crc >> 8 ^ tables[0][(crc ^ *at++) & 255];
	return ~crc;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Builds trace files block by block, with right checksums around any content. */
#ifndef IBTAP_TEST_FORGE_H
#define IBTAP_TEST_FORGE_H

#include <zstd.h>
#include "trace/format.h"
#include "trace/synthetic.h"

static inline void forge_bytes(const struct memory_file *file, const void *bytes, size_t size)
{
	if (write(file->fd, bytes, size) != (ssize_t)size)
		abort();
}

static inline struct memory_file forge_file(uint32_t version)
{
	struct file_header header = { .version = version };

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.crc = HEADER_CRC(&header);
	return memory_file(&header, sizeof(header));
}

/* A size that the header leaves 0 gets the true value. */
static inline void forge_block(const struct memory_file *file, struct block_header header,
			       const void *raw, size_t size)
{
	static char stored[BLOCK_STORED_MAX];
	size_t stored_size = ZSTD_compress(stored, sizeof(stored), raw, size, 1);

	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	if (!header.raw_size)
		header.raw_size = (uint32_t)size;
	if (!header.stored_size)
		header.stored_size = (uint32_t)stored_size;
	header.crc = HEADER_CRC(&header);
	forge_bytes(file, &header, sizeof(header));
	forge_bytes(file, stored, stored_size);
}

static inline void forge_description(const struct memory_file *file, const char *text)
{
	forge_block(file, (struct block_header){ .kind = BLOCK_START }, text, strlen(text));
}

/* A block of one record, coded against zeros. */
static inline void forge_record(const struct memory_file *file, uint64_t before,
				const union ibtap_any_record *record)
{
	uint8_t raw[2 * IBTAP_RECORD_MAX] = { 0, record->head.type }, *out = raw + 2;

	for (size_t i = 1; i < record->head.size / 8u && i <= TAG_INDEX_MAX; i++) {
		uint64_t folded = record->words[i] << 1 ^ -(record->words[i] >> 63);

		*out++ = (uint8_t)(i << TAG_INDEX_SHIFT | 7);
		out = mempcpy(out, &folded, sizeof(folded));
	}
	forge_block(file,
		    (struct block_header){ .kind = BLOCK_EVENTS,
					   .count = 1,
					   .times_size = 1,
					   .min_ts = record->head.ts,
					   .max_ts = record->head.ts,
					   .events_before = before },
		    raw, (size_t)(out + 1 - raw));
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A libFuzzer target: patches a healthy ring with the input, then reads it every way. */
#include "damaged.h"

struct patch {
	uint16_t word;
	uint64_t value;
} __attribute__((packed));

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tracectx writer, ctx;
	uint64_t *words;
	uint16_t buffer_size = 4096;
	struct patch patch;

	start_wrapped_ring(&writer);
	words = (uint64_t *)writer.shared;
	for (; size >= sizeof(patch); data += sizeof(patch), size -= sizeof(patch)) {
		memcpy(&patch, data, sizeof(patch));
		/* Half of the patches go to the shared header, where each word counts. */
		words[patch.word / 2 % (patch.word & 1 ? 10 : 4096 / 8)] = patch.value;
	}
	if (size >= sizeof(buffer_size))
		memcpy(&buffer_size, data, sizeof(buffer_size));

	if (tracebuf_bind(&ctx, words, 4096) == 0) {
		drain_damaged(&ctx, false, buffer_size % 8192);
		drain_damaged(&ctx, true, buffer_size % 8192);
	}
	free(words);
	return 0;
}

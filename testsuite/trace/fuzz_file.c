/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A libFuzzer target for the reader. Checksums would stop almost any mutation at once, so an
 * input is a recipe: it gives the content of blocks, which get right checksums, and then damage.
 */
#include "trace/description.h"
#include "trace/forge.h"

struct step {
	uint8_t action, size, count, times_size, min_ts, length, stream, before;
};

enum {
	CURRENT_DESCRIPTION,
	OWN_DESCRIPTION,
	EVENTS,
	SYMBOLS,
	END,
	LOOSE_BYTES,
	REMOVE_BYTES,
	ACTIONS
};

static void take_step(const struct memory_file *file, const struct step *step, const uint8_t *bytes,
		      size_t size)
{
	static char *current;
	struct block_header header = {
		.stream = (uint32_t)step->stream << 24,
		.min_ts = step->min_ts,
		.events_before = step->before,
		.max_ts = step->length == 255 ? UINT64_MAX : (uint64_t)step->min_ts + step->length,
	};
	off_t end = lseek(file->fd, 0, SEEK_END);

	switch (step->action % ACTIONS) {
	case CURRENT_DESCRIPTION:
		if (!current)
			current = description_format(&(struct description){ 0 });
		forge_description(file, current);
		return;
	case LOOSE_BYTES:
		forge_bytes(file, bytes, size);
		return;
	case REMOVE_BYTES:
		if (end > step->count && ftruncate(file->fd, end - step->count))
			abort();
		return;
	case OWN_DESCRIPTION:
	case END:
		header.kind = step->action % ACTIONS == END ? BLOCK_END : BLOCK_START;
		break;
	default:
		header.kind = step->action % ACTIONS == EVENTS ? BLOCK_EVENTS : BLOCK_SYMBOLS;
		header.count = step->count;
		header.times_size = step->times_size;
	}
	forge_block(file, header, bytes, size);
}

/* What a consumer relies on: order, sizes, and fields that can be formatted. */
static void consume(struct ibtap_reader *reader)
{
	const struct ibtap_record *record;
	char text[IBTAP_VALUE_SIZE];

	for (uint64_t ts = 0; ibtap_reader_next(reader, &record) > 0; ts = record->ts) {
		const struct ibtap_layout *layout = ibtap_event(record->type)->layout;

		if (record->ts < ts || !ibtap_record_valid(record, record->size))
			abort();
		for (unsigned int i = 0; i < layout->field_count; i++)
			ibtap_format_field(text, record, &layout->fields[i]);
		ibtap_reader_symbol(reader, 0, record->side, 0, 0, record->ts);
	}
	ibtap_reader_problem(reader, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	struct memory_file file = forge_file(FORMAT_VERSION);
	const char *path = file.path;
	struct ibtap_reader *reader;

	while (size >= sizeof(struct step)) {
		const struct step *step = (const void *)input;
		size_t left = size - sizeof(*step), taken = step->size < left ? step->size : left;

		take_step(&file, step, input + sizeof(*step), taken);
		input += sizeof(*step) + taken;
		size = left - taken;
	}
	if (!ibtap_reader_open(&reader, &path, 1))
		consume(reader);
	ibtap_reader_close(reader);
	close(file.fd);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Decodes one block, checking every record. The inverse of packer.c. */
#include <endian.h>
#include "trace/reader.h"

static int charge(struct cursor *cursor, size_t bytes)
{
	cursor->memory += bytes;
	cursor->file->memory += bytes;
	if (cursor->file->memory <= READER_MEMORY_MAX)
		return 0;
	return ibtap_fail(
		EFBIG,
		"%s is refused: its blocks that overlap in time need more than the limit of %d MiB",
		cursor->file->info.path, READER_MEMORY_MAX >> 20);
}

void cursor_free(struct cursor *cursor)
{
	if (!cursor)
		return;
	for (size_t type = 0; type < ARRAY_SIZE(cursor->previous); type++)
		if (cursor->previous[type])
			free(cursor->previous[type]);
	cursor->file->memory -= cursor->memory;
	free(cursor->raw);
	free(cursor);
}

int read_block_payload(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset,
		       const struct block_header *header, uint8_t **raw)
{
	size_t stored = read_at(reader, file, reader->stored, header->stored_size,
				offset + sizeof(*header));

	*raw = malloc(header->raw_size + RAW_PADDING);
	if (!*raw)
		return ibtap_no_memory();
	memset(*raw + header->raw_size, 0, RAW_PADDING);
	if (stored == header->stored_size &&
	    ZSTD_decompressDCtx(reader->zstd, *raw, header->raw_size, reader->stored, stored) ==
		    header->raw_size)
		return 0;
	free(*raw);
	*raw = NULL;
	return reader->failure ?: -EBADMSG;
}

int cursor_open(struct ibtap_reader *reader, const struct block_entry *entry,
		struct cursor **result)
{
	struct cursor *cursor = *result = calloc(1, sizeof(*cursor));
	struct block_header *header;
	int error;

	if (!cursor)
		return ibtap_no_memory();
	header = &cursor->header;
	cursor->file = entry->file;
	cursor->clock_offset = entry->file->info.clock_offset;
	cursor->translations = entry->file->description.vocabulary->translations;
	if (!read_block_header(reader, cursor->file, entry->offset, header))
		return file_has_changed(reader, cursor->file);
	cursor->file_ts = header->min_ts;
	cursor->left = header->count;
	if (entry->kind == ENTRY_GAP) {
		/* The events that damage hid have no known owner, and no known start. */
		cursor->left = entry->gap;
		cursor->file_ts = 0;
		header->kind = 0;
	}
	error = charge(cursor, sizeof(*cursor));
	if (error || entry->kind != ENTRY_EVENTS)
		return error;

	error = charge(cursor, header->raw_size);
	if (!error)
		error = read_block_payload(reader, cursor->file, entry->offset, header,
					   &cursor->raw);
	if (error)
		return error == -EBADMSG ? 0 : error;
	cursor->times = cursor->raw;
	cursor->changes = cursor->times_end = cursor->raw + header->times_size;
	cursor->changes_end = cursor->raw + header->raw_size;
	return 0;
}

static __attribute__((cold)) int give_up(struct cursor *cursor)
{
	struct ibtap_loss_record *loss = &cursor->damage;
	uint32_t stream = cursor->header.stream;
	bool knows_stream = cursor->header.kind;

	cursor->ts = on_common_clock(cursor->file, cursor->header.max_ts);
	loss->head = (struct ibtap_record){
		.ts = cursor->ts,
		.absent = IBTAP_ALL_FIELDS(loss),
		.size = sizeof(*loss),
		.type = IBTAP_EVENT_loss,
		.side = knows_stream && !stream_is_cpu(stream) ? IBTAP_SIDE_USER
							       : IBTAP_SIDE_KERNEL,
	};
	IBTAP_SET(loss, loss, count, cursor->left);
	if (knows_stream)
		IBTAP_SET(loss, loss, since, on_common_clock(cursor->file, cursor->file_ts));
	else
		cursor->header.stream = 0;
	if (knows_stream && stream_is_cpu(stream)) {
		IBTAP_SET(loss, loss, ring, stream & 1);
		IBTAP_SET(loss, loss, cpu, (uint32_t)stream_cpu(stream));
	}
	cursor->file->info.damaged_events += cursor->left;
	cursor->left = 0;
	cursor->record = &loss->head;
	cursor->translation = NULL;
	return 1;
}

static inline bool take_time(struct cursor *cursor)
{
	const uint8_t *in = cursor->times;
	uint64_t step = *in & 0x7f;

	for (unsigned int shift = 7; *in++ & 0x80; shift += 7) {
		if (shift > 63)
			return false;
		step |= (uint64_t)(*in & 0x7f) << shift;
	}
	cursor->times = in;
	if (in > cursor->times_end || step > cursor->header.max_ts - cursor->file_ts)
		return false;
	cursor->file_ts += step;
	return true;
}

static inline bool take_changes(struct cursor *cursor, uint64_t *words)
{
	const uint8_t *in = cursor->changes + 1;
	size_t base = 0;

	for (unsigned int tag; (tag = *in++) != TAG_END;) {
		size_t index = base + (tag >> TAG_INDEX_SHIFT);
		uint64_t folded;

		if (__builtin_expect(index == base || index >= RECORD_WORDS, 0)) {
			if (tag != TAG_ADVANCE)
				return false;
			base += TAG_INDEX_MAX;
			continue;
		}
		memcpy(&folded, in, sizeof(folded));
		folded = le64toh(folded) & (UINT64_MAX >> (~tag & 7) * 8);
		in += (tag & 7) + 1;
		words[index] += folded >> 1 ^ -(folded & 1);
	}
	cursor->changes = in;
	return in <= cursor->changes_end;
}

static __attribute__((cold)) int meet_type(struct cursor *cursor, uint8_t type)
{
	cursor->previous[type] = calloc(1, IBTAP_RECORD_MAX);
	return cursor->previous[type] ? charge(cursor, IBTAP_RECORD_MAX) : ibtap_no_memory();
}

int cursor_advance(struct cursor *cursor)
{
	while (cursor->left) {
		const struct translation *translation;
		struct ibtap_record *record;
		uint8_t type;

		if (!cursor->raw || !take_time(cursor))
			return give_up(cursor);
		type = *cursor->changes;
		if (!cursor->previous[type]) {
			int error = meet_type(cursor, type);

			if (error)
				return error;
		}
		if (!take_changes(cursor, cursor->previous[type]))
			return give_up(cursor);
		/* The words were just written as numbers, and are now read as a record. */
		__asm__ __volatile__("" : : : "memory");
		record = (struct ibtap_record *)cursor->previous[type];
		translation = &cursor->translations[type];
		if (record->type != type)
			return give_up(cursor);
		if (translation->identical && ibtap_well_formed(record))
			translation = NULL;
		else if (!ibtap_fits_rule(&translation->rule, record))
			return give_up(cursor);
		cursor->left--;
		if (translation && !translation->type) {
			cursor->file->info.unknown_events++;
			continue;
		}
		record->ts = cursor->ts =
			ibtap_add_saturating(cursor->file_ts, cursor->clock_offset);
		cursor->record = record;
		cursor->translation = translation;
		return 1;
	}
	return 0;
}

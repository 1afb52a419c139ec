/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds a file's blocks from their headers, and finds its way back after damage. */
#include "trace/reader.h"

enum {
	/* A record takes a byte of time, its type and TAG_END. */
	RECORD_CODED_MIN = 3,
	SPAN_BLOCKS = 1024,
};

/* A walk from block to block. It goes the same way when a span is read as when it was indexed. */
struct walk {
	struct ibtap_reader *reader;
	struct trace_file *file;
	uint64_t offset, next;
	uint64_t expected; /* the events before this block, had none gone missing */
	struct block_header header, next_header;
};

static bool header_is_intact(const struct block_header *header)
{
	return !memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) &&
	       header->crc == HEADER_CRC(header);
}

static bool header_is_sane(const struct block_header *header)
{
	return header->stored_size <= BLOCK_STORED_MAX && header->raw_size <= BLOCK_RAW_MAX &&
	       header->times_size <= header->raw_size && header->min_ts <= header->max_ts &&
	       header->count <= header->raw_size / RECORD_CODED_MIN;
}

static bool read_intact_header(struct ibtap_reader *reader, const struct trace_file *file,
			       uint64_t offset, struct block_header *header)
{
	return read_at(reader, file, header, sizeof(*header), offset) == sizeof(*header) &&
	       header_is_intact(header);
}

bool read_block_header(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset,
		       struct block_header *header)
{
	return read_intact_header(reader, file, offset, header) && header_is_sane(header);
}

/* The offset of the first intact header in [from, to), or `to`. */
static uint64_t search_header(const struct walk *walk, uint64_t from, uint64_t to,
			      struct block_header *header)
{
	char window[4096];

	for (; from < to && !walk->reader->failure; from += sizeof(window) - sizeof(*header) + 1) {
		const char *end =
			window + read_at(walk->reader, walk->file, window, sizeof(window), from);

		for (const char *at = window;
		     (at = memmem(at, (size_t)(end - at), BLOCK_MAGIC, sizeof(header->magic))) &&
		     (size_t)(end - at) >= sizeof(*header);
		     at++) {
			memcpy(header, at, sizeof(*header));
			if (header_is_intact(header))
				return from + (uint64_t)(at - window);
		}
	}
	return to;
}

static uint64_t end_of_block(const struct walk *walk)
{
	return walk->offset + sizeof(walk->header) + walk->header.stored_size;
}

/* Bytes may be missing from this block, so the search starts inside it. */
static void find_next(struct walk *walk)
{
	walk->next = end_of_block(walk);
	if (!read_intact_header(walk->reader, walk->file, walk->next, &walk->next_header))
		walk->next = search_header(walk, walk->offset + sizeof(walk->header),
					   walk->file->size, &walk->next_header);
}

static void step(struct walk *walk)
{
	walk->expected = walk->header.events_before + walk->header.count;
	walk->offset = walk->next;
	walk->header = walk->next_header;
}

static bool holds_records(const struct block_header *header)
{
	return header->kind == BLOCK_EVENTS || header->kind == BLOCK_SYMBOLS;
}

static uint32_t gap_before(const struct walk *walk)
{
	uint64_t before = walk->header.events_before;

	if (before <= walk->expected)
		return 0;
	return before - walk->expected < UINT32_MAX ? (uint32_t)(before - walk->expected)
						    : UINT32_MAX;
}

int visit_span(struct ibtap_reader *reader, const struct span *span, entry_visitor *visit)
{
	struct walk walk = { reader, &reader->files[span->file], span->offset,
			     .expected = span->expected };
	int error = 0;

	if (!read_block_header(reader, walk.file, walk.offset, &walk.header))
		return file_has_changed(reader, walk.file);
	for (unsigned int left = span->blocks; left-- && !error; step(&walk)) {
		struct block_entry entry = { walk.file, walk.offset, ENTRY_GAP, gap_before(&walk) };

		if (walk.offset >= walk.file->size || !header_is_sane(&walk.header))
			return file_has_changed(reader, walk.file);
		find_next(&walk);
		if (entry.gap)
			error = visit(reader, &entry, &walk.header);
		entry.kind = walk.next < end_of_block(&walk) ? ENTRY_CUT : ENTRY_EVENTS;
		if (!error && holds_records(&walk.header))
			error = visit(reader, &entry, &walk.header);
	}
	return reader->failure ?: error;
}

static int read_description(const struct walk *walk)
{
	struct trace_file *file = walk->file;
	struct description description;
	uint8_t *text;
	int error = read_block_payload(walk->reader, file, walk->offset, &walk->header, &text);
	bool is_good;

	if (error && error != -EBADMSG)
		return error;
	is_good = !error &&
		  description_parse(&description, (char *)text, &walk->reader->vocabularies);
	free(text);
	if (!is_good) {
		if (end_of_block(walk) <= file->size)
			file->info.damaged_bytes += end_of_block(walk) - walk->offset;
		return 0;
	}
	file->description = description;
	file->info.host = description.host;
	if (walk->header.kind == BLOCK_END) {
		file->info.complete = true;
		file->info.totals = description.totals;
		file->info.end = description.end;
	}
	return 0;
}

static enum span_content content_of(const struct block_header *header)
{
	if (header->kind == BLOCK_SYMBOLS)
		return header->stream == STREAM_CARRIED_SYMBOLS ? SPAN_CARRIED_SYMBOLS
								: SPAN_SYMBOLS;
	return header->stream == STREAM_CARRIED ? SPAN_CARRIED : SPAN_EVENTS;
}

/* `is_open` says whether the latest span ends with the block before. */
static int add_to_span(const struct walk *walk, bool is_open)
{
	const struct block_header *header = &walk->header;
	struct ibtap_reader *reader = walk->reader;
	struct span *span = is_open ? &reader->spans[reader->span_count - 1] : NULL;

	if (!span || span->blocks == SPAN_BLOCKS || span->content != content_of(header)) {
		if (MAKE_ROOM(reader->spans, reader->span_count, reader->span_capacity))
			return -ENOMEM;
		span = &reader->spans[reader->span_count++];
		*span = (struct span){ .min_ts = UINT64_MAX,
				       .offset = walk->offset,
				       .expected = walk->expected,
				       .file = (uint32_t)(walk->file - reader->files),
				       .content = content_of(header) };
	}
	span->blocks++;
	span->min_ts = header->min_ts < span->min_ts ? header->min_ts : span->min_ts;
	span->max_ts = header->max_ts > span->max_ts ? header->max_ts : span->max_ts;
	return 0;
}

static void count_block(struct trace_file *file, const struct block_header *header)
{
	if (!file->info.events || header->min_ts < file->first_ts)
		file->first_ts = header->min_ts;
	if (header->max_ts > file->last_ts)
		file->last_ts = header->max_ts;
	file->info.events += header->count;
}

static int index_block(const struct walk *walk, bool *is_span_open)
{
	const struct block_header *header = &walk->header;
	bool is_needed = holds_records(header) || gap_before(walk);
	int error;

	if (!header_is_sane(header))
		return ibtap_fail(
			EFBIG,
			"%s is refused: the block at byte %llu claims %u events in %u bytes, stored in %u; the limit is %u bytes",
			walk->file->info.path, (unsigned long long)walk->offset, header->count,
			header->raw_size, header->stored_size, BLOCK_RAW_MAX);
	walk->file->has_gaps |= !!gap_before(walk);
	if (holds_records(header))
		count_block(walk->file, header);
	error = is_needed ? add_to_span(walk, *is_span_open) : 0;
	*is_span_open = is_needed;
	if (!error && (header->kind == BLOCK_START || header->kind == BLOCK_END))
		return read_description(walk);
	return error;
}

static int index_blocks(struct walk *walk)
{
	struct trace_file *file = walk->file;

	for (bool is_span_open = false;; step(walk)) {
		uint64_t end = end_of_block(walk);
		int error = index_block(walk, &is_span_open);

		if (error)
			return error;
		if (walk->header.kind == BLOCK_END) {
			file->ignored_bytes = end < file->size ? file->size - end : 0;
			return 0;
		}
		find_next(walk);
		if (walk->next >= end &&
		    (walk->next < file->size || walk->next - end >= sizeof(walk->header)))
			file->info.damaged_bytes += walk->next - end;
		if (walk->next >= file->size)
			return 0;
		/* Another trace starts, whose records may be laid out otherwise. */
		if (walk->next_header.kind == BLOCK_START) {
			file->ignored_bytes = file->size - walk->next;
			return 0;
		}
	}
}

int index_file(struct ibtap_reader *reader, struct trace_file *file)
{
	struct walk walk = { .reader = reader, .file = file };
	struct file_header start = { 0 };
	bool has_magic, intact;
	uint64_t within;
	int error = open_trace_file(reader, file);

	if (error)
		return error;
	if (!read_at(reader, file, &start, sizeof(start), 0) && file->size)
		return reader->failure ?: ibtap_fail(errno, "cannot read %s: %m", file->info.path);
	has_magic = !memcmp(start.magic, FILE_MAGIC, sizeof(start.magic));
	intact = has_magic && start.crc == HEADER_CRC(&start);
	if (has_magic && start.crc == __builtin_bswap32(HEADER_CRC(&start)) && !intact)
		return ibtap_fail(ENOTSUP, "%s is from a machine of the other byte order",
				  file->info.path);
	if (intact && start.version != FORMAT_VERSION)
		return ibtap_fail(ENOTSUP,
				  "%s has format version %u, and this ibtap reads version %u",
				  file->info.path, start.version, FORMAT_VERSION);

	within = has_magic || file->size < FIRST_BLOCK_WITHIN ? file->size : FIRST_BLOCK_WITHIN;
	walk.offset = search_header(&walk, 0, within, &walk.header);
	if (walk.offset >= within && !has_magic)
		return not_a_trace(file);
	if (walk.offset < within) {
		file->info.damaged_bytes =
			walk.offset - (intact && walk.offset >= sizeof(start) ? sizeof(start) : 0);
		error = index_blocks(&walk);
	}
	if (!error && !file->description.vocabulary)
		return ibtap_fail(
			EBADMSG,
			"%s is cut short or damaged in its description, so no event can be read",
			file->info.path);
	return reader->failure ?: error;
}

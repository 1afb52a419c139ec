/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The names of code addresses. They are loaded first, since they may have been written last. */
#include "trace/reader.h"

/* The parts of a recording share theirs. */
static uint64_t scope_of(const struct ibtap_reader *reader, const struct trace_file *file,
			 enum ibtap_side side, uint32_t pid)
{
	return (uint64_t)(file->first_part - reader->files) << 33 |
	       (side == IBTAP_SIDE_USER ? 1ull << 32 | pid : 0);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->scope != b->scope)
		return a->scope < b->scope ? -1 : 1;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->ts > b->ts) - (a->ts < b->ts);
}

static int add_symbol(struct ibtap_reader *reader, struct trace_file *file,
		      const struct ibtap_symbol_record *record)
{
	size_t length;
	const char *text = ibtap_record_tail(&record->head, &length);
	struct symbol *symbol;

	/* With the array's room to grow, and malloc's own. */
	file->symbol_memory += 3 * sizeof(struct symbol) + length;
	file->lacks_symbols = file->symbol_memory > READER_MEMORY_MAX;
	if (file->lacks_symbols)
		return 0;
	if (MAKE_ROOM(reader->symbols, reader->symbol_count, reader->symbol_capacity))
		return -ENOMEM;
	symbol = &reader->symbols[reader->symbol_count++];
	*symbol =
		(struct symbol){ scope_of(reader, file, record->head.side, record->head.origin.pid),
				 record->address, record->head.ts - file->info.clock_offset,
				 strndup(text, length) };
	return symbol->name ? 0 : ibtap_no_memory();
}

static int load_block(struct ibtap_reader *reader, const struct block_entry *entry,
		      const struct block_header *header)
{
	struct cursor *cursor;
	int status;

	(void)header;
	if (entry->kind != ENTRY_EVENTS || entry->file->lacks_symbols)
		return 0;
	status = cursor_open(reader, entry, &cursor);
	while (!status && (status = cursor_advance(cursor)) > 0) {
		const struct ibtap_record *record = cursor_record(reader, cursor);

		status = record->type == IBTAP_EVENT_symbol
				 ? add_symbol(reader, entry->file, (const void *)record)
				 : 0;
	}
	cursor_free(cursor);
	return status;
}

int load_symbols(struct ibtap_reader *reader)
{
	for (size_t i = 0; i < reader->span_count; i++) {
		const struct span *span = &reader->spans[i];
		bool is_wanted =
			(span->content == SPAN_SYMBOLS || span->content == SPAN_CARRIED_SYMBOLS) &&
			!repeats_symbols(&reader->files[span->file], span);
		int error = is_wanted ? visit_span(reader, span, load_block) : 0;

		if (error)
			return error;
	}
	if (reader->symbol_count)
		qsort(reader->symbols, reader->symbol_count, sizeof(struct symbol),
		      compare_symbols);
	return 0;
}

const char *ibtap_reader_symbol(const struct ibtap_reader *reader, unsigned int file,
				enum ibtap_side side, uint32_t pid, uint64_t address, uint64_t ts)
{
	struct symbol wanted = { .address = address };
	size_t low = 0, high = reader->symbol_count;
	const struct symbol *found;

	if (file >= reader->file_count || ts < reader->files[file].info.clock_offset)
		return NULL;
	wanted.scope = scope_of(reader, &reader->files[file], side, pid);
	wanted.ts = ts - reader->files[file].info.clock_offset;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_symbols(&reader->symbols[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	found = &reader->symbols[low - 1];
	return found->scope == wanted.scope && found->address == address ? found->name : NULL;
}

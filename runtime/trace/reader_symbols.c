/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The names of code addresses. They are loaded first, since they may have been written last. */
#include "trace/reader.h"

static uint64_t scope_of(unsigned int file, enum ibtap_side side, uint32_t pid)
{
	return (uint64_t)file << 33 | (side == IBTAP_SIDE_USER ? 1ull << 32 | pid : 0);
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

static int add_symbol(struct ibtap_reader *reader, unsigned int file,
		      const struct ibtap_symbol_record *record)
{
	size_t length;
	const char *text = ibtap_record_tail(&record->head, &length);
	struct symbol *symbol;

	/* With the array's room to grow, and malloc's own. */
	reader->symbol_memory += 3 * sizeof(struct symbol) + length;
	if (reader->symbol_memory > READER_MEMORY_MAX)
		return ibtap_fail(EFBIG,
				  "%s is refused: its symbols need more than the limit of %d MiB",
				  reader->files[file].info.path, READER_MEMORY_MAX >> 20);
	if (MAKE_ROOM(reader->symbols, reader->symbol_count, reader->symbol_capacity))
		return -ENOMEM;
	symbol = &reader->symbols[reader->symbol_count++];
	*symbol = (struct symbol){ scope_of(file, record->head.side, record->head.origin.pid),
				   record->address, record->head.ts, strndup(text, length) };
	return symbol->name ? 0 : ibtap_no_memory();
}

static int load_block(struct ibtap_reader *reader, const struct index_entry *entry)
{
	struct cursor *cursor;
	int status = cursor_open(reader, entry, &cursor);

	while (!status && (status = cursor_advance(reader, cursor)) > 0) {
		const struct ibtap_record *record = cursor_record(reader, cursor);

		status = record->type == IBTAP_EVENT_symbol
				 ? add_symbol(reader, entry->file, (const void *)record)
				 : 0;
	}
	cursor_free(reader, cursor);
	return status;
}

int load_symbols(struct ibtap_reader *reader)
{
	for (size_t i = 0; i < reader->entry_count; i++) {
		const struct index_entry *entry = &reader->entries[i];
		int error = entry->kind == ENTRY_SYMBOLS ? load_block(reader, entry) : 0;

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
	const struct symbol wanted = { scope_of(file, side, pid), address, ts, NULL }, *found;
	size_t low = 0, high = reader->symbol_count;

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

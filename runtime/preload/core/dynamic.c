/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* See dynamic.h. */
#include "preload/core/dynamic.h"

#include <dlfcn.h>

#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

const struct link_map *file_at(const void *address)
{
	void *file = NULL;
	Dl_info unused;

	return address && dladdr1(address, &unused, &file, RTLD_DL_LINKMAP) ? file : NULL;
}

struct entries read_entries(const struct link_map *file)
{
	struct entries entries = { 0 };
	struct window window = { 0 };
	ElfW(Dyn) entry;

	for (uintptr_t at = (uintptr_t)file->l_ld;
	     peek_through(&window, &entry, at, sizeof(entry)) && entry.d_tag != DT_NULL;
	     at += sizeof(entry)) {
		uintptr_t value = entry.d_un.d_val;

		if (entry.d_tag == DT_GNU_HASH)
			entries.hashes = dynamic_address(file, value);
		else if (entry.d_tag == DT_SYMTAB)
			entries.symbols = dynamic_address(file, value);
		else if (entry.d_tag == DT_STRTAB)
			entries.names = dynamic_address(file, value);
		else if (entry.d_tag == DT_JMPREL)
			entries.calls = dynamic_address(file, value);
		else if (entry.d_tag == DT_PLTRELSZ)
			entries.calls_size = value;
		else if (entry.d_tag == DT_RELA)
			entries.others = dynamic_address(file, value);
		else if (entry.d_tag == DT_RELASZ)
			entries.others_size = value;
		else if (entry.d_tag == DT_RELACOUNT)
			entries.relative_count = value;
	}
	return entries;
}

bool file_may_define(const struct link_map *file, const char *name)
{
	uintptr_t table = read_entries(file).hashes, buckets;
	uint32_t hash = gnu_hash(name), index, link = 0;
	struct window window = { 0 };
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} head;

	if (!table)
		return true;
	if (!peek(&head, table, sizeof(head)) || !head.bucket_count)
		return false;
	buckets = table + sizeof(head) + head.filter_words * sizeof(ElfW(Addr));
	if (!peek(&index, buckets + hash % head.bucket_count * sizeof(index), sizeof(index)) ||
	    !index)
		return false;
	/* The lowest bit of a hash ends its chain. */
	for (uintptr_t at =
		     buckets + (head.bucket_count + index - head.first_symbol) * sizeof(link);
	     !(link & 1) && peek_through(&window, &link, at, sizeof(link)); at += sizeof(link))
		if ((link | 1) == (hash | 1))
			return true;
	return false;
}

static size_t count_in_table(const struct link_map *file, uintptr_t table, uintptr_t table_end,
			     uintptr_t start, uintptr_t end)
{
	struct window rows = { 0 }, slots = { 0 };
	ElfW(Rela) row;
	uintptr_t target;
	size_t count = 0;

	for (; table < table_end && peek_through(&rows, &row, table, sizeof(row));
	     table += sizeof(row))
		count += peek_through(&slots, &target, file->l_addr + row.r_offset,
				      sizeof(target)) &&
			 target >= start && target < end;
	return count;
}

size_t file_count_bindings(const struct link_map *file, uintptr_t start, uintptr_t end)
{
	struct entries entries;

	if (is_sandboxed())
		return 0;
	entries = read_entries(file);
	/* The relocations that name no symbol come first. */
	return count_in_table(file, entries.calls, entries.calls + entries.calls_size, start, end) +
	       count_in_table(file, entries.others + entries.relative_count * sizeof(ElfW(Rela)),
			      entries.others + entries.others_size, start, end);
}

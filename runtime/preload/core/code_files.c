/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * See code_files.h. The loader's list is read without its lock, which a forked child may find held
 * for ever. So it may change meanwhile, and every read is checked.
 */
#include "preload/core/code_files.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "abi/build_id.h"
#include "preload/core/emit.h"
#include "preload/core/peek.h"

enum {
	SEGMENTS_MAX = 64,
	NOTES_SIZE_MAX = 4096,
};

static void find_build_id(struct window *window, struct ibtap_module_record *record,
			  const ElfW(Phdr) * segment)
{
	uintptr_t notes = record->bias + segment->p_vaddr;
	size_t pad = segment->p_align == 8 ? 7 : 3;
	struct {
		ElfW(Nhdr) head;
		char name[sizeof("GNU")];
	} note;
	uint8_t id[24];

	for (size_t at = 0; at + sizeof(note) <= segment->p_memsz && at < NOTES_SIZE_MAX &&
			    peek_through(window, &note, notes + at, sizeof(note));) {
		size_t value = (at + sizeof(note.head) + note.head.n_namesz + pad) & ~pad;
		uint32_t size = note.head.n_descsz;

		if (note.head.n_type == NT_GNU_BUILD_ID && note.head.n_namesz == sizeof("GNU") &&
		    !memcmp(note.name, "GNU", sizeof("GNU")) &&
		    peek_through(window, id, notes + value, size < sizeof(id) ? size : sizeof(id)))
			ibtap_put_build_id(record, id, size);
		at = (value + size + pad) & ~pad;
	}
}

/* The loaded file that starts nearest below the address. The first link is the program's. */
static bool find_link(uintptr_t address, struct link_map *nearest)
{
	struct link_map link = { .l_next = _r_debug.r_map };
	bool found = false;

	for (int i = 0; i < LINKS_MAX && peek_next_link(&link); i++) {
		if (link.l_addr <= address && (!found || link.l_addr > nearest->l_addr)) {
			*nearest = link;
			found = true;
		}
	}
	return found;
}

/* Returns how many program headers there are. */
static size_t find_segments(struct window *window, const struct link_map *link, uintptr_t *first)
{
	ElfW(Ehdr) header;

	if (!link->l_prev) {
		*first = getauxval(AT_PHDR);
		return getauxval(AT_PHNUM);
	}
	if (!peek_through(window, &header, link->l_addr, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG))
		return 0;
	*first = link->l_addr + header.e_phoff;
	return header.e_phnum;
}

static bool read_segments(const struct link_map *link, uintptr_t address,
			  struct ibtap_module_record *record, struct code_range *code)
{
	struct window window = { 0 };
	uintptr_t first = 0;
	size_t count = find_segments(&window, link, &first);
	ElfW(Phdr) segment;

	*code = (struct code_range){ 0 };
	IBTAP_SET(record, module, bias, link->l_addr);
	for (size_t i = 0; i < count && i < SEGMENTS_MAX; i++) {
		uintptr_t start;

		if (!peek_through(&window, &segment, first + i * sizeof(segment), sizeof(segment)))
			return false;
		start = link->l_addr + segment.p_vaddr;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - start < segment.p_memsz) {
			IBTAP_SET(record, module, start, code->start = start);
			IBTAP_SET(record, module, end, code->end = start + segment.p_memsz);
		}
		if (segment.p_type == PT_GNU_EH_FRAME)
			code->frame_index = start;
		if (segment.p_type == PT_NOTE)
			find_build_id(&window, record, &segment);
	}
	return code->end;
}

/* The loader's name is empty for the program, and may be relative for a library. */
static size_t full_path(uintptr_t name, char *path, size_t size)
{
	ssize_t length = 0;
	char first = 0;

	if (!peek(&first, name, 1))
		return 0;
	if (!first) {
		length = readlink("/proc/thread-self/exe", path, size);
		return length > 0 ? length : 0;
	}
	if (first != '/' && getcwd(path, size - 1)) {
		length = strlen(path);
		path[length++] = '/';
	}
	return length + peek_text(path + length, name, size - length);
}

static bool learn_code_file(struct process *process, uintptr_t address, struct code_range *code)
{
	struct ibtap_module_record record;
	struct link_map link = { 0 };
	char path[IBTAP_TEXT_MAX];
	uint32_t index;

	RECORD_BEGIN(&record, module, module, NULL);
	if (!find_link(address, &link) || !read_segments(&link, address, &record, code))
		return false;
	if (__atomic_load_n(&process->code_file_count, __ATOMIC_RELAXED) >= CODE_FILES_MAX)
		return true;
	emit_with_tail(&record.head, path, full_path((uintptr_t)link.l_name, path, sizeof(path)));
	index = __atomic_fetch_add(&process->code_file_count, 1, __ATOMIC_RELAXED);
	if (index < CODE_FILES_MAX) {
		process->code_files[index].start = code->start;
		process->code_files[index].frame_index = code->frame_index;
		__atomic_store_n(&process->code_files[index].end, code->end, __ATOMIC_RELEASE);
	}
	return true;
}

bool find_code_file(struct process *process, uintptr_t address, struct code_range *code)
{
	uint32_t count = __atomic_load_n(&process->code_file_count, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < count && i < CODE_FILES_MAX; i++) {
		if (address < __atomic_load_n(&process->code_files[i].end, __ATOMIC_ACQUIRE) &&
		    address >= process->code_files[i].start) {
			*code = process->code_files[i];
			return true;
		}
	}
	return learn_code_file(process, address, code);
}

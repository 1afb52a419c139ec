/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Call stacks, as addresses, and the module records from which the recorder names them. */
#include "emit.h"

#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#define OWN_FRAMES_MAX 8

struct module_search {
	uintptr_t address;
	struct ibtap_module_record record;
	char name[IBTAP_TEXT_MAX];
};

static void put_build_id(struct ibtap_module_record *record, const uint8_t *id, uint32_t size)
{
	uint64_t words[3] = { 0 };

	for (uint32_t i = 0; i < size && i < sizeof(words); i++)
		words[i / 8] |= (uint64_t)id[i] << (56 - i % 8 * 8);
	IBTAP_SET(record, module, build_id_0, words[0]);
	IBTAP_SET(record, module, build_id_1, words[1]);
	IBTAP_SET(record, module, build_id_2, words[2]);
	IBTAP_SET(record, module, build_id_size, size);
}

static void find_build_id(struct ibtap_module_record *record, const ElfW(Phdr) * segment)
{
	const uint8_t *notes = (const uint8_t *)(uintptr_t)(record->bias + segment->p_vaddr);
	size_t pad = segment->p_align == 8 ? 7 : 3;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t value = (at + sizeof(*note) + note->n_namesz + pad) & ~pad;

		if (value + note->n_descsz > segment->p_memsz)
			return;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
		    !memcmp(note + 1, "GNU", sizeof("GNU")))
			put_build_id(record, notes + value, note->n_descsz);
		at = (value + note->n_descsz + pad) & ~pad;
	}
}

static int match_module(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module_search *search = data;
	struct ibtap_module_record *record = &search->record;

	(void)size;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
			IBTAP_SET(record, module, start, start);
			IBTAP_SET(record, module, end, start + segment->p_memsz);
			IBTAP_SET(record, module, bias, info->dlpi_addr);
		}
	}
	if (!IBTAP_HAS(record, module, start))
		return 0;
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_NOTE)
			find_build_id(record, &info->dlpi_phdr[i]);
	snprintf(search->name, sizeof(search->name), "%s", info->dlpi_name);
	return 1;
}

/* The loader's name is empty for the program, and may be relative for a library. */
static size_t full_path(const char *name, char *path, size_t size)
{
	ssize_t length = 0;

	if (!name[0]) {
		length = readlink("/proc/self/exe", path, size);
		return length > 0 ? length : 0;
	}
	if (name[0] != '/' && getcwd(path, size - 1)) {
		length = strlen(path);
		path[length++] = '/';
	}
	for (; *name && (size_t)length < size; name++)
		path[length++] = *name;
	return length;
}

static void announce_module(struct process *process, uintptr_t address)
{
	uint32_t count = __atomic_load_n(&process->module_count, __ATOMIC_RELAXED);
	struct module_search search = { .address = address };
	char path[IBTAP_TEXT_MAX];

	for (uint32_t i = 0; i < count && i < MODULES_MAX; i++)
		if (address < __atomic_load_n(&process->modules[i].end, __ATOMIC_ACQUIRE) &&
		    address >= process->modules[i].start)
			return;
	RECORD_BEGIN(&search.record, module, module, NULL);
	if (count >= MODULES_MAX || !dl_iterate_phdr(match_module, &search))
		return;
	emit_with_tail(&search.record.head, path, full_path(search.name, path, sizeof(path)));
	count = __atomic_fetch_add(&process->module_count, 1, __ATOMIC_RELAXED);
	if (count < MODULES_MAX) {
		process->modules[count].start = search.record.start;
		__atomic_store_n(&process->modules[count].end, search.record.end, __ATOMIC_RELEASE);
	}
}

void emit_with_stack(const struct ibtap_record *head, const void *call_site)
{
	UNOBTRUSIVE();
	struct process *process = this_process();
	void *frames[OWN_FRAMES_MAX + IBTAP_STACK_MAX];
	uint64_t stack[IBTAP_STACK_MAX] = { (uintptr_t)call_site };
	int count, at = 0, depth = 1;

	if (!process || process->recorder_gone)
		return;
	count = backtrace(frames, sizeof(frames) / sizeof(*frames));
	while (at < count && frames[at] != call_site)
		at++;
	while (++at < count && depth < IBTAP_STACK_MAX)
		stack[depth++] = (uintptr_t)frames[at];
	for (int i = 0; i < depth; i++)
		announce_module(process, stack[i] - 1);
	emit_with_tail(head, stack, depth * sizeof(*stack));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Hooks functions of the C library in the tables through which other files call them. To export
 * them would not do: UCX, libfabric and Open MPI patch whichever code dlsym gives them, and would
 * then miss the C library's own calls. A slot that holds somebody else's hook is left alone.
 */
#include "preload/checking/pages.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/core/dynamic.h"
#include "preload/core/sandbox.h"

struct file {
	size_t skipped; /* files that come before it */
	char path[PATH_MAX];
	struct dl_phdr_info info;
	void *handle;
	const struct link_map *map;
};

void *find_bound_function(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name), *entry = NULL;
	const ElfW(Sym) * symbol;
	Dl_info unused;

	if (function)
		dladdr1(function, &unused, &entry, RTLD_DL_SYMENT);
	symbol = entry;
	/* A program that is not position-independent may give the address of its own stub. */
	return symbol && symbol->st_shndx == SHN_UNDEF ? dlsym(RTLD_NEXT, name) : function;
}

static const ElfW(Phdr) * segment_at(const struct file *file, uint32_t type, uintptr_t address)
{
	for (size_t i = 0; i < file->info.dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &file->info.dlpi_phdr[i];

		if (segment->p_type == type &&
		    address - file->info.dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

/* The loader makes a page read-only if the page's end lies in that segment. */
static bool write_slot(const struct file *file, void **slot, void *old, void *new)
{
	const ElfW(Phdr) *segment = segment_at(file, PT_LOAD, (uintptr_t)slot);
	uintptr_t size = getpagesize(), page = (uintptr_t)slot & -size;
	bool is_protected = segment_at(file, PT_GNU_RELRO, page + size - 1), is_written;

	if (!segment || !(segment->p_flags & PF_W) ||
	    (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE)))
		return false;
	is_written = __atomic_compare_exchange_n(slot, &old, new, false, __ATOMIC_SEQ_CST,
						 __ATOMIC_SEQ_CST);
	if (is_protected)
		mprotect((void *)page, size, PROT_READ);
	return is_written;
}

/* Until its first call, a slot points into its own file. With RTLD_DEEPBIND it may then bind
 * elsewhere. */
static bool will_bind(const struct file *file, const struct binding *binding, const void *target)
{
	return segment_at(file, PT_LOAD, (uintptr_t)target) &&
	       (!file->path[0] ||
		(dlsym(file->handle, binding->name) ?: *binding->real) == *binding->real);
}

/* Returns whether each call is hooked. A table that is not for calls may hold any pointers. */
static bool rebind_table(const struct file *file, const struct entries *entries, bool is_for_calls,
			 const struct binding *bindings, size_t count)
{
	const ElfW(Rela) *rows = (const void *)(is_for_calls ? entries->calls : entries->others);
	size_t end = (is_for_calls ? entries->calls_size : entries->others_size) / sizeof(*rows);
	bool is_whole = true;

	for (size_t i = is_for_calls ? 0 : entries->relative_count; i < end; i++) {
		const ElfW(Sym) *symbol =
			(const ElfW(Sym) *)entries->symbols + ELF64_R_SYM(rows[i].r_info);
		void **slot = (void **)(file->info.dlpi_addr + rows[i].r_offset);
		const struct binding *binding = bindings;
		void *target;

		while (binding < bindings + count &&
		       strcmp(binding->name, (const char *)entries->names + symbol->st_name))
			binding++;
		if (binding == bindings + count || !*binding->real ||
		    symbol->st_shndx != SHN_UNDEF || (uintptr_t)slot % sizeof(*slot) ||
		    (target = *slot) == binding->hook)
			continue;
		if (target == *binding->real || (is_for_calls && will_bind(file, binding, target)))
			is_whole &= write_slot(file, slot, target, binding->hook);
		else
			is_whole &= !is_for_calls;
	}
	return is_whole;
}

static int find_file(struct dl_phdr_info *info, size_t size, void *data)
{
	struct file *file = data;

	(void)size;
	if (file->skipped--)
		return 0;
	file->info = *info;
	*stpncpy(file->path, info->dlpi_name, sizeof(file->path) - 1) = 0;
	return 1;
}

static bool rebind_file(struct file *file, const struct binding *bindings, size_t count)
{
	struct entries entries;

	if (dlinfo(file->handle, RTLD_DI_LINKMAP, &file->map) ||
	    file->map->l_addr != file->info.dlpi_addr ||
	    file->map == file_at(gnu_get_libc_version()) || file->map == file_at(rebind_calls))
		return true;
	entries = read_entries(file->map);
	return !entries.symbols || !entries.names ||
	       rebind_table(file, &entries, true, bindings, count) &
		       rebind_table(file, &entries, false, bindings, count);
}

void rebind_calls(const struct binding *bindings, size_t count)
{
	static unsigned long long loads_seen;
	static bool is_busy, has_told;
	struct file file = { 0 };
	unsigned long long loads;
	bool is_whole = true;

	dl_iterate_phdr(find_file, &file);
	loads = file.info.dlpi_adds;
	/* To wait for another thread could deadlock, since this one may hold the loader's lock. */
	if (loads == __atomic_load_n(&loads_seen, __ATOMIC_RELAXED) || is_sandboxed() ||
	    __atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE))
		return;
	for (size_t i = 0; (file.skipped = i, dl_iterate_phdr(find_file, &file)); i++) {
		/* That keeps the file loaded meanwhile. */
		file.handle = dlopen(file.path[0] ? file.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
		if (!file.handle)
			continue;
		is_whole &= rebind_file(&file, bindings, count);
		dlclose(file.handle);
	}
	dlerror();
	if (!is_whole && !has_told)
		tell_unchecked(
			"some calls that give pages up are not checked, since another library has hooked them in the same way");
	has_told |= !is_whole;
	__atomic_store_n(&loads_seen, loads, __ATOMIC_RELAXED);
	__atomic_clear(&is_busy, __ATOMIC_RELEASE);
}

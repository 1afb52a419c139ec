/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* See copies.h. A copy stays loaded once it is known, since we keep its functions' addresses. */
#include "preload/core/copies.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "preload/core/dynamic.h"
#include "preload/core/loader.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

enum {
	COPIES_MAX = 64
};

static struct copy {
	const struct link_map *file;
	bool is_complete;
	void *functions[FUNCTION_COUNT];
} copies[COPIES_MAX];

static uint64_t definers[FUNCTION_COUNT];

uint64_t copies_with(enum function function)
{
	return __atomic_load_n(&definers[function], __ATOMIC_ACQUIRE);
}

void *copies_function(uint64_t set, enum function function)
{
	void *address = NULL;

	for_each_copy(number, set) {
		if (address && address != copies[number].functions[function])
			return NULL;
		address = copies[number].functions[function];
	}
	return address;
}

static uint64_t copy_in(const struct link_map *file)
{
	for (int i = 0; file && i < COPIES_MAX; i++)
		if (__atomic_load_n(&copies[i].is_complete, __ATOMIC_ACQUIRE) &&
		    copies[i].file == file)
			return 1ull << i;
	return 0;
}

/*
 * The wrapper's version comes first: before glibc 2.36, dlsym gives a library's oldest version of
 * the function, which takes other structs.
 */
static void *look_in(void *handle, const struct function_row *row)
{
	void *found = row->version[0] ? loader_dlvsym()(handle, row->name, row->version) : NULL;

	found = found ?: loader_dlsym()(handle, row->name);
	return found == row->wrapper ? NULL : found;
}

/* Another preloaded library's wrapper, which every call must pass through; or NULL. */
static void *interposer_of(const struct function_row *row)
{
	void *next = loader_dlsym()(RTLD_NEXT, row->name);
	const struct link_map *file = file_at(next);

	if (!file || file_looks_up_symbols(file))
		return next;
	return row->version[0] && file_at(look_in(RTLD_NEXT, row)) != file ? next : NULL;
}

/* Threads that find a file at the same time share its entry, and fill it with the same values. */
static struct copy *claim_copy(const struct link_map *file)
{
	for (struct copy *copy = copies; copy < copies + COPIES_MAX; copy++) {
		const struct link_map *holder = NULL;

		if (__atomic_compare_exchange_n(&copy->file, &holder, file, false, __ATOMIC_ACQ_REL,
						__ATOMIC_ACQUIRE) ||
		    holder == file)
			return copy;
	}
	return NULL;
}

/*
 * Finds all the file's functions now. Their first call may come in a forked child, whose loader
 * another thread of the parent has left locked or half way through a change.
 */
static void add_copy(const struct link_map *file)
{
	void *handle;
	struct copy *copy;

	/* A preloaded wrapper that stands before ours would call ours again. */
	if (!file || !file->l_name[0] || copy_in(file) ||
	    (file_is_before_ours(file) && file_looks_up_symbols(file)))
		return;
	handle = dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	if (!handle)
		return;
	copy = claim_copy(file);
	for (enum function function = 0; copy && function < FUNCTION_COUNT; function++) {
		const struct function_row *row = &function_rows[function];
		void *own = look_in(handle, row);

		if (file_at(own) != file)
			continue;
		copy->functions[function] = interposer_of(row) ?: own;
		__atomic_fetch_or(&definers[function], 1ull << (copy - copies), __ATOMIC_RELEASE);
	}
	if (copy)
		__atomic_store_n(&copy->is_complete, true, __ATOMIC_RELEASE);
	dlclose(handle);
	dlerror();
}

uint64_t copies_at(const void *address, enum function function)
{
	uint64_t set = 0;

	add_copy(file_at(address));
	for_each_copy(number, copies_with(function))
		if (copies[number].functions[function] == address)
			set |= 1ull << number;
	return set;
}

/* The copy that a lookup in the file and its dependencies finds. */
static uint64_t copies_below(const char *path, enum function function)
{
	void *handle = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	uint64_t set = handle ? copies_at(look_in(handle, &function_rows[function]), function) : 0;

	if (handle)
		dlclose(handle);
	dlerror();
	return set;
}

static uint64_t global_copies(enum function function)
{
	uint64_t set = copies_at(look_in(RTLD_NEXT, &function_rows[function]), function);

	dlerror();
	return set;
}

static bool is_known(const struct link_map *link)
{
	for (int i = 0; i < COPIES_MAX; i++)
		if (__atomic_load_n(&copies[i].is_complete, __ATOMIC_ACQUIRE) &&
		    copies[i].file->l_ld == link->l_ld)
			return true;
	return false;
}

/* Takes no lock, and calls the loader only for a new copy: a forked child may find it locked. */
static void look_unlocked(enum function function)
{
	static uint64_t lists_seen[FUNCTION_COUNT];
	struct link_map link = { .l_next = _r_debug.r_map };
	char path[PATH_MAX];
	uint64_t list = 0;

	for (int i = 0; i < LINKS_MAX && peek_next_link(&link); i++)
		list = list * 31 + (uintptr_t)link.l_ld;
	if (list == __atomic_load_n(&lists_seen[function], __ATOMIC_ACQUIRE))
		return;
	link.l_next = _r_debug.r_map;
	for (int i = 0; i < LINKS_MAX && peek_next_link(&link); i++) {
		if (is_known(&link) || !file_may_define(&link, function_rows[function].name))
			continue;
		path[peek_text(path, (uintptr_t)link.l_name, sizeof(path) - 1)] = 0;
		copies_below(path, function);
	}
	__atomic_store_n(&lists_seen[function], list, __ATOMIC_RELEASE);
}

struct nth_library {
	unsigned int skip;
	char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *data)
{
	struct nth_library *library = data;

	(void)size;
	if (!info->dlpi_name[0] || library->skip--)
		return 0;
	snprintf(library->path, sizeof(library->path), "%s", info->dlpi_name);
	return 1;
}

/* Not inlined, so that a small stack never holds two paths. */
static OUT_OF_LINE void look_locked(enum function function)
{
	struct nth_library library;

	for (unsigned int n = 0; library.skip = n, dl_iterate_phdr(copy_nth_path, &library); n++)
		copies_below(library.path, function);
}

void copies_look_for(enum function function)
{
	if (!is_sandboxed())
		look_unlocked(function);
	if (!copies_with(function) && !global_copies(function) && function_rows[function].wrapper)
		look_locked(function);
}

/*
 * The copy that the loader has bound most of the file's symbols to. Those are the functions that we
 * do not wrap, so they show the loader's own choice, whatever the file's scope was at that time.
 */
static uint64_t copies_bound_to(const struct link_map *file, enum function function)
{
	uint64_t best = 0;
	size_t most = 0;

	for_each_copy(number, copies_with(function)) {
		const struct link_map *copy = copies[number].file;
		/* A file's code lies before its dynamic section. */
		size_t count = file_count_bindings(file, copy->l_addr, (uintptr_t)copy->l_ld);

		if (count > most) {
			most = count;
			best = 1ull << number;
		}
	}
	return best;
}

uint64_t copies_reached_from(const struct link_map *file, enum function function)
{
	if (!file)
		return 0;
	return copies_bound_to(file, function) ?: global_copies(function) ?: copies_below(file->l_name, function);
}

uint64_t copies_of_callers(enum function function)
{
	struct link_map link = { .l_next = is_sandboxed() ? NULL : _r_debug.r_map };
	uint64_t set = 0;

	for (int i = 0; i < LINKS_MAX && peek_next_link(&link); i++) {
		const struct link_map *file;

		if (!file_binds(&link, function_rows[function].wrapper))
			continue;
		file = file_at(link.l_ld);
		if (!(copy_in(file) & copies_with(function)))
			set |= copies_reached_from(file, function);
	}
	return set;
}

/* In rdma-core, a device is allocated, and is followed by a pointer to its provider's table. */
uint64_t copies_of_device(const struct ibv_device *device, enum function function)
{
	const struct link_map *provider = file_at(device);
	const void *table;

	if (device && !provider && !is_sandboxed() &&
	    peek(&table, (uintptr_t)(device + 1), sizeof(table)))
		provider = file_at(table);
	if (!provider)
		return 0;
	return (copy_in(provider) & copies_with(function)) ?: copies_bound_to(provider, function);
}

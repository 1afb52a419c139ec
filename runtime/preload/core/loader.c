/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the loader's functions without calling any of them, and puts ours in front of them. */
#include "preload/core/preload.h"

#include <dlfcn.h>
#include <link.h>

#include "preload/core/dynamic.h"
#include "preload/core/loader.h"
#include "preload/core/no_rdma.h"

static uintptr_t dynamic_value(const struct link_map *map, long tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static const void *dynamic_table(const struct link_map *map, long tag)
{
	return (void *)dynamic_address(map, dynamic_value(map, tag));
}

bool file_looks_up_symbols(const struct link_map *file)
{
	const char *names = dynamic_table(file, DT_STRTAB);
	size_t size = dynamic_value(file, DT_STRSZ);

	return memmem(names, size, "dlsym", sizeof("dlsym")) ||
	       memmem(names, size, "dlvsym", sizeof("dlvsym"));
}

/* The files before ours were all loaded at the start, and are never unloaded. */
static const struct link_map *our_file(void)
{
	const struct link_map *ours = _r_debug.r_map;

	while (ours->l_ld != _DYNAMIC && ours->l_next)
		ours = ours->l_next;
	return ours;
}

bool file_is_before_ours(const struct link_map *file)
{
	const struct link_map *map = our_file();

	while (map && map != file)
		map = map->l_prev;
	return map;
}

static void *function_in(const struct link_map *map, const char *name)
{
	const uint32_t *table = dynamic_table(map, DT_GNU_HASH), *buckets, *chain;
	const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
	const char *names = dynamic_table(map, DT_STRTAB);
	uint32_t index;

	if (!table || !symbols || !names || !table[0])
		return NULL;
	buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(*table));
	chain = buckets + table[0];
	index = buckets[gnu_hash(name) % table[0]];
	if (!index || index < table[1])
		return NULL;
	do {
		const ElfW(Sym) *symbol = &symbols[index];

		if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    same_name(names + symbol->st_name, name))
			return (void *)(map->l_addr + symbol->st_value);
	} while (!(chain[index++ - table[1]] & 1));
	return NULL;
}

/* Takes the first definition after ours. The C library is never unloaded, so this needs no lock. */
static void *next_definition(void **cache, const char *name)
{
	void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
	const struct link_map *ours, *map;

	if (found)
		return found;
	ours = our_file();
	for (map = ours->l_next; map && !found; map = map->l_next)
		found = function_in(map, name);
	for (map = ours->l_prev; map && !found; map = map->l_prev)
		found = function_in(map, name);
	__atomic_store_n(cache, found, __ATOMIC_RELAXED);
	return found;
}

struct listing {
	int (*callback)(struct dl_phdr_info *info, size_t size, void *data);
	void *data;
	bool wants_ours;
};

static int list_some(struct dl_phdr_info *info, size_t size, void *data)
{
	const struct listing *listing = data;

	return (info->dlpi_addr == our_file()->l_addr) == listing->wants_ours
		       ? listing->callback(info, size, listing->data)
		       : 0;
}

extern void __asan_init(void) __attribute__((weak));

/*
 * AddressSanitizer ends the program unless its runtime is the first library in this list, lest
 * another library hide its malloc. Ours hides none, so it goes last. No option could be relied on
 * for this: a script may replace ASAN_OPTIONS, and a program __asan_default_options.
 */
EXPORT int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *info, size_t size, void *data),
			   void *data)
{
	static void *cache;
	__typeof__(&dl_iterate_phdr) iterate = next_definition(&cache, "dl_iterate_phdr");

	if (!__asan_init)
		return iterate(callback, data);
	return iterate(list_some, &(struct listing){ callback, data, false })
		       ?: iterate(list_some, &(struct listing){ callback, data, true });
}

#ifdef WRAPS_DLSYM

dlsym_function *loader_dlsym(void)
{
	static void *cache;

	return (dlsym_function *)next_definition(&cache, "dlsym");
}

dlvsym_function *loader_dlvsym(void)
{
	static void *cache;

	return (dlvsym_function *)next_definition(&cache, "dlvsym");
}

__attribute__((used)) dlopen_function *route_dlopen(const char *path, int flags)
{
	static void *cache;

	note_library_search(path, flags);
	return (dlopen_function *)next_definition(&cache, "dlopen");
}

/*
 * Where dlopen searches, and what RTLD_NEXT and RTLD_DEFAULT find, depends on the return address.
 * So each entry point asks route_NAME which function should answer, and jumps there with the stack
 * as it found it.
 */
/* clang-format off */
#ifdef __x86_64__
#define JUMP_TO_ROUTE(name) \
	"endbr64\n" \
	"push %rdi\n .cfi_adjust_cfa_offset 8\n" \
	"push %rsi\n .cfi_adjust_cfa_offset 8\n" \
	"push %rdx\n .cfi_adjust_cfa_offset 8\n" \
	"call route_" name "\n" \
	"pop %rdx\n .cfi_adjust_cfa_offset -8\n" \
	"pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
	"pop %rdi\n .cfi_adjust_cfa_offset -8\n" \
	"jmp *%rax\n"
#else
#define JUMP_TO_ROUTE(name) \
	"hint 34\n" /* bti c */ \
	"stp x0, x1, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n" \
	"stp x2, x30, [sp, 16]\n .cfi_rel_offset x30, 24\n" \
	"bl route_" name "\n" \
	"mov x16, x0\n" \
	"ldp x2, x30, [sp, 16]\n .cfi_restore x30\n" \
	"ldp x0, x1, [sp], 32\n .cfi_adjust_cfa_offset -32\n" \
	"br x16\n"
#endif

#define ENTRY_POINT(name) \
	__asm__(".pushsection .text\n .p2align 4\n .globl " name "\n .type " name ", %function\n" \
		name ":\n .cfi_startproc\n" JUMP_TO_ROUTE(name) ".cfi_endproc\n" \
		".size " name ", . - " name "\n .popsection\n")
/* clang-format on */

ENTRY_POINT("dlopen");
ENTRY_POINT("dlsym");
ENTRY_POINT("dlvsym");

#else

dlsym_function *loader_dlsym(void)
{
	return dlsym;
}

dlvsym_function *loader_dlvsym(void)
{
	return dlvsym;
}

#endif

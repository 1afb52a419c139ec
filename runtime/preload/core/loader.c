/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the C library's dlsym and dlvsym without calling either, and puts ours in front of them. */
#include "preload/core/preload.h"

#include <dlfcn.h>
#include <link.h>

#include "preload/core/loader.h"

#ifdef WRAPS_DLSYM

static const void *dynamic_table(const struct link_map *map, long tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		ElfW(Addr) address = entry->d_un.d_ptr;

		/* The loader has relocated these, unless the section is read-only. */
		if (entry->d_tag == tag)
			return (void *)(address < map->l_addr ? address + map->l_addr : address);
	}
	return NULL;
}

static void *function_in(const struct link_map *map, const char *name)
{
	const uint32_t *table = dynamic_table(map, DT_GNU_HASH), *buckets, *chain;
	const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
	const char *names = dynamic_table(map, DT_STRTAB);
	uint32_t hash = 5381, index;

	if (!table || !symbols || !names || !table[0])
		return NULL;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (unsigned char)*c;
	buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(*table));
	chain = buckets + table[0];
	index = buckets[hash % table[0]];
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
	const struct link_map *ours = _r_debug.r_map, *map;

	if (found)
		return found;
	while (ours->l_ld != _DYNAMIC && ours->l_next)
		ours = ours->l_next;
	for (map = ours->l_next; map && !found; map = map->l_next)
		found = function_in(map, name);
	for (map = ours->l_prev; map && !found; map = map->l_prev)
		found = function_in(map, name);
	__atomic_store_n(cache, found, __ATOMIC_RELAXED);
	return found;
}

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

/*
 * What RTLD_NEXT and RTLD_DEFAULT find depends on the return address. So each entry point asks
 * route_NAME which function should answer, and jumps there with the stack as it found it.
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

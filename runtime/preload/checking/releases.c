/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The calls with which a program gives pages up. Any other allocator makes such calls itself. The C
 * library's makes them out of sight, so after its calls we ask the kernel which pages are left.
 */
#include "preload/checking/pages.h"

#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "preload/core/dynamic.h"

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

/* The C library's heaps, other than the first, have this size and alignment. */
#define HEAP_SIZE ((uintptr_t)64 << 20)

#define SYSTEM_CALLS(X) X(munmap) X(mmap) X(mmap64) X(mremap) X(madvise) X(shmdt) X(sbrk) X(brk)
#define ALLOCATOR_CALLS(X) X(free) X(realloc) X(malloc_trim)
#define DECLARE_REAL(name) static __typeof__(name) *real_##name;
SYSTEM_CALLS(DECLARE_REAL)
ALLOCATOR_CALLS(DECLARE_REAL)

#define LOSS(how)                                                     \
	{                                                             \
		IBTAP_PAGES_##how, count_registrations(), CALL_SITE() \
	}

static struct bytes bytes_at(const void *start, size_t size)
{
	return (struct bytes){ (uintptr_t)start, (uintptr_t)start + size };
}

static int hook_munmap(void *start, size_t size)
{
	const struct loss loss = LOSS(UNMAPPED);
	int result = real_munmap(start, size);

	if (!result)
		lose_pages(&loss, bytes_at(start, size));
	return result;
}

static void *mapped(const struct loss *loss, void *result, size_t size, int flags)
{
	if (result != MAP_FAILED && flags & MAP_FIXED)
		lose_pages(loss, bytes_at(result, size));
	return result;
}

static void *hook_mmap(void *start, size_t size, int rights, int flags, int fd, off_t offset)
{
	const struct loss loss = LOSS(REMAPPED);

	return mapped(&loss, real_mmap(start, size, rights, flags, fd, offset), size, flags);
}

static void *hook_mmap64(void *start, size_t size, int rights, int flags, int fd, off64_t offset)
{
	const struct loss loss = LOSS(REMAPPED);

	return mapped(&loss, real_mmap64(start, size, rights, flags, fd, offset), size, flags);
}

static void *hook_mremap(void *start, size_t size, size_t new_size, int flags, ...)
{
	const struct loss loss = LOSS(REMAPPED);
	size_t kept = (new_size + getpagesize() - 1) & -(size_t)getpagesize();
	va_list rest;
	void *result;

	va_start(rest, flags);
	result = real_mremap(start, size, new_size, flags,
			     flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL);
	va_end(rest);
	if (result != MAP_FAILED)
		lose_pages(&loss, (struct bytes){ (uintptr_t)start + (result == start ? kept : 0),
						  (uintptr_t)start + size });
	return mapped(&loss, result, new_size, flags & MREMAP_FIXED ? MAP_FIXED : 0);
}

/* MADV_FREE never takes a page that is pinned. */
static int hook_madvise(void *start, size_t size, int advice)
{
	const struct loss loss = LOSS(DROPPED);
	int result = real_madvise(start, size, advice);

	if (!result &&
	    (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_REMOVE))
		lose_pages(&loss, bytes_at(start, size));
	return result;
}

static int hook_shmdt(const void *start)
{
	const struct loss loss = LOSS(UNMAPPED);
	const struct bytes above = { (uintptr_t)start, UINTPTR_MAX };
	int result;

	suspect_pages(above);
	result = real_shmdt(start);
	look_for_lost_pages(&loss, above, false);
	return result;
}

static uintptr_t heap_end(void)
{
	return ((uintptr_t)sbrk(0) + getpagesize() - 1) & -(uintptr_t)getpagesize();
}

/* Makes the call, and tells of the pages that the first heap has shrunk by. */
#define SHRINKING(loss, call)                                        \
	({                                                           \
		uintptr_t end = heap_end();                          \
		__auto_type outcome = call;                          \
                                                                     \
		lose_pages(loss, (struct bytes){ heap_end(), end }); \
		outcome;                                             \
	})

static void *hook_sbrk(intptr_t change)
{
	const struct loss loss = LOSS(UNMAPPED);

	return SHRINKING(&loss, real_sbrk(change));
}

static int hook_brk(void *new_end)
{
	const struct loss loss = LOSS(UNMAPPED);

	return SHRINKING(&loss, real_brk(new_end));
}

static struct bytes before_free(void *block)
{
	struct bytes bytes = bytes_at(block, malloc_usable_size(block));

	if (block)
		suspect_pages(bytes);
	return bytes;
}

/* A block above the first heap has a mapping of its own, or lies in another heap. */
static void after_free(const struct loss *loss, struct bytes block)
{
	uintptr_t heap = block.start & -HEAP_SIZE;

	if (block.start < heap_end())
		return;
	look_for_lost_pages(loss, block, false);
	look_for_lost_pages(loss, (struct bytes){ heap, heap + HEAP_SIZE }, true);
}

static void hook_free(void *block)
{
	const struct loss loss = LOSS(FREED);
	struct bytes bytes = before_free(block);

	SHRINKING(&loss, (real_free(block), 0));
	after_free(&loss, bytes);
}

static void *hook_realloc(void *block, size_t size)
{
	const struct loss loss = LOSS(FREED);
	struct bytes bytes = before_free(block);
	void *result = SHRINKING(&loss, real_realloc(block, size));

	after_free(&loss, bytes);
	return result;
}

static int hook_malloc_trim(size_t kept)
{
	const struct loss loss = LOSS(FREED);
	int result = SHRINKING(&loss, real_malloc_trim(kept));

	look_for_lost_pages(&loss, ALL_BYTES, false);
	return result;
}

#define FIND_REAL(name) real_##name = find_bound_function(#name);

static void find_real_functions(void)
{
	const struct link_map *libc = file_at(gnu_get_libc_version());

	SYSTEM_CALLS(FIND_REAL)
	if (file_at(find_bound_function("free")) != libc ||
	    file_at(find_bound_function("malloc_usable_size")) != libc)
		return;
	ALLOCATOR_CALLS(FIND_REAL)
}

void hook_releases(void)
{
#define BINDING(name) { #name, hook_##name, (void **)&real_##name },
	static const struct binding bindings[] = { SYSTEM_CALLS(BINDING) ALLOCATOR_CALLS(BINDING) };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	UNOBTRUSIVE();

	pthread_once(&once, find_real_functions);
	rebind_calls(bindings, ARRAY_SIZE(bindings));
}

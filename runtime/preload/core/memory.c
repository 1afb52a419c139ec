/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes the library's mappings, and keeps them out of mlockall. */
#include "preload/core/memory.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "abi/counters_user.h"
#include "abi/handover.h"
#include "preload/core/loader.h"
#include "preload/core/sandbox.h"

/*
 * The first ones, which include the largest. Rings and the counters' segment are known by their
 * names.
 */
static uintptr_t private_mappings[16];
static unsigned int private_count;
static bool has_mappings;

void keep_unlocked(const void *memory, size_t size)
{
	munlock(memory, size);
	has_mappings = true;
}

/* After mlockall(MCL_FUTURE) a new mapping is locked, but one that grows stays as it is. */
static void *map_unlocked(size_t size, int flags, int fd)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, flags, fd, 0), *memory;

	if (page == MAP_FAILED)
		return NULL;
	keep_unlocked(page, 1);
	memory = mremap(page, 1, size, MREMAP_MAYMOVE);
	if (memory != MAP_FAILED)
		return memory;
	munmap(page, 1);
	return NULL;
}

void *map_private(size_t size)
{
	void *memory = map_unlocked(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	unsigned int index = __atomic_fetch_add(&private_count, 1, __ATOMIC_RELAXED);

	if (index < ARRAY_SIZE(private_mappings))
		private_mappings[index] = (uintptr_t)memory;
	return memory;
}

void *map_ring(int memfd, size_t size)
{
	return map_unlocked(size, MAP_SHARED, memfd);
}

static bool is_ours(uintptr_t start, size_t size, const char *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(private_mappings); i++)
		if (private_mappings[i] == start && start)
			return true;
	return strstr(line, "/memfd:" IBTAP_RING_NAME) || strstr(line, "/" IBTAP_PRELOAD_FILE) ||
	       (strstr(line, " /SYSV") && size - IBTAP_SEGMENT_SIZE < (size_t)getpagesize());
}

enum treatment {
	MEASURE,
	LOCK_THEIRS,
	UNLOCK_OURS
};

/* Returns the size of the program's own mappings, or SIZE_MAX if they cannot be listed. */
static size_t treat_mappings(enum treatment treatment, int flags)
{
	FILE *maps = fopen("/proc/thread-self/maps", "re");
	size_t total = 0, room = 0;
	uintptr_t start, end;
	char *line = NULL;

	if (!maps)
		return SIZE_MAX;
	while (getline(&line, &room, maps) > 0 &&
	       sscanf(line, "%" SCNxPTR "-%" SCNxPTR, &start, &end) == 2) {
		bool ours = is_ours(start, end - start, line);

		if (!ours && !strstr(line, "[vsyscall]"))
			total += end - start;
		/* Like mlockall, this passes over what cannot be locked. */
		if (!ours && treatment == LOCK_THEIRS)
			mlock2((void *)start, end - start, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
		if (ours && treatment == UNLOCK_OURS && !strstr(line, "/" IBTAP_PRELOAD_FILE))
			munlock((void *)start, end - start);
	}
	free(line);
	fclose(maps);
	return total;
}

static bool fits_without_us(void)
{
	UNOBTRUSIVE();
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) && treat_mappings(MEASURE, 0) <= limit.rlim_cur;
}

/* The kernel holds the whole address space against the limit, even what is not to be locked. */
int lock_all_but_ours(int flags)
{
	int (*real)(int) = (int (*)(int))loader_dlsym()(RTLD_NEXT, "mlockall");
	int before = errno, result = real(flags);
	bool too_large = result && errno == ENOMEM;

	if (!(flags & MCL_CURRENT) || !(too_large || (!result && has_mappings)) || is_sandboxed())
		return result;
	if (too_large && (!fits_without_us() || (flags & MCL_FUTURE && real(flags & ~MCL_CURRENT))))
		return -1;
	errno = before;
	UNOBTRUSIVE();
	treat_mappings(too_large ? LOCK_THEIRS : UNLOCK_OURS, flags);
	return 0;
}

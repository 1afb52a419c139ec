/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Libraries fall back to TCP without a word, so the trace says what they lacked. The result of a
 * search is out of sight. What it has loaded shows once the program goes on to load something else,
 * or ends.
 */
#include "preload/core/no_rdma.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "preload/core/sandbox.h"

enum {
	DEVICES_MAX = 256
};

/* The IBTAP_LACK_ that the latest search may have run into; or 0. */
static uint32_t suspected;
static bool has_looked_for_devices;

/* UCX loads the verbs through a module of its own. */
static const char *const ways_to_verbs[] = { "libibverbs", "librdmacm", "libuct_ib", NULL };
static const char *const verbs[] = { "libibverbs", NULL };
/* A program may also be linked with a provider, by its plain name. */
static const char *const providers[] = { "-rdmav", "libmlx", "libefa", "libhns", "libmana", NULL };

static bool has_any(const char *path, const char *const *words)
{
	while (*words && !strstr(path, *words))
		words++;
	return *words;
}

static int is_named(struct dl_phdr_info *file, size_t size, void *words)
{
	(void)size;
	return file->dlpi_name && has_any(file->dlpi_name, words);
}

/* `caller` may be NULL. */
static void emit_lack(uint32_t lack, const struct frame *caller)
{
	struct ibtap_no_rdma_record record;

	RECORD_BEGIN(&record, no_rdma, no_rdma, NULL);
	IBTAP_SET(&record, no_rdma, lack, lack);
	if (caller)
		emit_with_stack(&record.head, caller);
	else
		emit(&record.head);
}

__attribute__((destructor)) static void check_suspicion(void)
{
	UNOBTRUSIVE();
	uint32_t lack = __atomic_exchange_n(&suspected, 0, __ATOMIC_RELAXED);

	if (lack &&
	    !dl_iterate_phdr(is_named, (void *)(lack == IBTAP_LACK_LIBRARY ? verbs : providers)))
		emit_lack(lack, NULL);
}

void note_library_search(const char *path, int flags)
{
	if (!path || flags & RTLD_NOLOAD || has_any(path, providers))
		return;
	if (!has_any(path, ways_to_verbs))
		check_suspicion();
	else if (!__atomic_load_n(&has_looked_for_devices, __ATOMIC_RELAXED))
		__atomic_store_n(&suspected, IBTAP_LACK_LIBRARY, __ATOMIC_RELAXED);
}

static bool has_device_file(const char *folder, unsigned int number)
{
	struct stat file;
	char path[64];

	snprintf(path, sizeof(path), "%s/uverbs%u", folder, number);
	return !stat(path, &file);
}

/*
 * libibverbs lists a device if it has a node in /dev, and a provider takes it. Reading the folder
 * would need a system call that a service's seccomp filter may not allow.
 */
static uint32_t find_lack(void)
{
	uint32_t lack = IBTAP_LACK_DEVICE;

	for (unsigned int number = 0; number < DEVICES_MAX && lack != IBTAP_LACK_PROVIDER; number++)
		if (has_device_file("/sys/class/infiniband_verbs", number))
			lack = has_device_file("/dev/infiniband", number) ? IBTAP_LACK_PROVIDER
									  : IBTAP_LACK_DEVICE_NODE;
	return lack;
}

bool note_device_search(const struct frame *caller)
{
	UNOBTRUSIVE();
	uint32_t lack;

	if (__atomic_exchange_n(&has_looked_for_devices, true, __ATOMIC_RELAXED))
		return false;
	lack = this_process() && !is_sandboxed() ? find_lack() : 0;
	__atomic_store_n(&suspected, lack == IBTAP_LACK_PROVIDER ? lack : 0, __ATOMIC_RELAXED);
	if (!lack || lack == IBTAP_LACK_PROVIDER)
		return false;
	emit_lack(lack, caller);
	return true;
}

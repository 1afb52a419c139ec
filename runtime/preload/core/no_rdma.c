/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Libraries fall back to TCP without a word, so the trace says what they lacked. */
#include "preload/core/no_rdma.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "preload/core/sandbox.h"

/* A dlopen has asked for the verbs. Its result is out of sight, since it returns to its caller. */
static bool is_library_wanted;

/* A `lack` of 0 is unknown, and `caller` may be NULL. */
static void emit_lack(uint32_t lack, const struct frame *caller)
{
	struct ibtap_no_rdma_record record;

	RECORD_BEGIN(&record, no_rdma, no_rdma, NULL);
	if (lack)
		IBTAP_SET(&record, no_rdma, lack, lack);
	if (caller)
		emit_with_stack(&record.head, caller);
	else
		emit(&record.head);
}

static int is_libibverbs(struct dl_phdr_info *file, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	return file->dlpi_name && strstr(file->dlpi_name, "libibverbs");
}

/* The program has gone on to other libraries, or it ends. */
__attribute__((destructor)) static void check_library(void)
{
	UNOBTRUSIVE();

	if (__atomic_exchange_n(&is_library_wanted, false, __ATOMIC_RELAXED) &&
	    !dl_iterate_phdr(is_libibverbs, NULL))
		emit_lack(IBTAP_LACK_LIBRARY, NULL);
}

void note_library_search(const char *path, int flags)
{
	if (!path || flags & RTLD_NOLOAD)
		return;
	/* UCX loads the verbs through a module of its own. */
	if (strstr(path, "libibverbs") || strstr(path, "librdmacm") || strstr(path, "libuct_ib"))
		__atomic_store_n(&is_library_wanted, true, __ATOMIC_RELAXED);
	else
		check_library();
}

/* libibverbs lists a device if it has a node in /dev, and a provider takes it. */
static uint32_t find_lack(void)
{
	DIR *devices = opendir("/sys/class/infiniband_verbs");
	uint32_t lack = IBTAP_LACK_DEVICE;
	const struct dirent *entry;
	char node[sizeof("/dev/infiniband/") + sizeof(entry->d_name)];

	while (devices && lack != IBTAP_LACK_PROVIDER && (entry = readdir(devices))) {
		if (strncmp(entry->d_name, "uverbs", strlen("uverbs")))
			continue;
		snprintf(node, sizeof(node), "/dev/infiniband/%s", entry->d_name);
		lack = access(node, F_OK) ? IBTAP_LACK_DEVICE_NODE : IBTAP_LACK_PROVIDER;
	}
	if (devices)
		closedir(devices);
	return lack;
}

void note_device_search(bool has_found_any, const struct frame *caller)
{
	UNOBTRUSIVE();

	__atomic_store_n(&is_library_wanted, false, __ATOMIC_RELAXED);
	if (!has_found_any && this_process())
		emit_lack(is_sandboxed() ? 0 : find_lack(), caller);
}

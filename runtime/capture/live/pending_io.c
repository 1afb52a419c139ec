/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whether an NVMe-oF host or an NFS/RDMA client has I/O in flight. sysfs tells that much, and no
 * age. */
#include <glob.h>

#include "capture/live/inspection.h"
#include "util/files.h"

static uint64_t count_nvme_io(const char *file)
{
	char folder[PATH_MAX], line[64], *writes;
	uint64_t reads;

	if (!file_contains(path_format(folder, "%s/../transport",
				       path_folder((char[PATH_MAX]){ 0 }, file)),
			   "rdma") ||
	    !ibtap_read_line(line, sizeof(line), "%s", file))
		return 0;
	reads = strtoull(line, &writes, 10);
	return reads + strtoull(writes, NULL, 10);
}

static uint64_t count_nfs_calls(const char *file)
{
	char count[32];

	return file_extract(file, "tasks_queuelen=", "\n", count, sizeof(count))
		       ? strtoull(count, NULL, 10)
		       : 0;
}

static uint64_t add_up(const char *pattern, uint64_t (*count)(const char *file))
{
	uint64_t sum = 0;
	glob_t files;

	if (glob(pattern, GLOB_NOSORT, NULL, &files))
		return 0;
	for (size_t i = 0; i < files.gl_pathc; i++)
		sum += count(files.gl_pathv[i]);
	globfree(&files);
	return sum;
}

uint64_t count_pending_io(void)
{
	return add_up(NVME_SYSFS "/nvme*/nvme*/inflight", count_nvme_io) +
	       add_up("/sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/xprt_info", count_nfs_calls);
}

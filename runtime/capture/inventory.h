/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What was there before the recording: ports and GIDs from sysfs, and the kernel's objects. */
#ifndef IBTAP_CAPTURE_INVENTORY_H
#define IBTAP_CAPTURE_INVENTORY_H

#include "capture/kernel_source.h"

#define NVME_SYSFS "/sys/class/nvme"

struct port_source;

/* Emits every port and GID at `ts`, and adds a source, which the puller owns, for later changes. */
int port_source_add(struct port_source **source, struct puller *puller, const char *sysfs,
		    enum ibtap_side side, uint64_t ts);
/* Notes the port that the record uses. If it tells of a change, the ports are read again soon. */
void port_source_see(struct port_source *source, const struct ibtap_record *record);
/* Reads again those that follow an interface whose link or addresses have changed. */
void port_source_see_interface(struct port_source *source, unsigned int interface,
			       bool is_infiniband);
/* At once if the port's state is no longer the one that was emitted. */
void port_source_check_state(struct port_source *source, const char *device, uint32_t port);
/* Whether the recorded traffic goes through this port. */
bool port_source_is_used(const struct port_source *source, const char *device, uint32_t port);
/* A number that rises whenever another port may have come into use. */
size_t port_source_uses(const struct port_source *source);
/* Adds a source that samples the counters and the states of the ports that are in use. */
int counter_source_add(struct puller *puller, struct port_source *ports, const char *sysfs,
		       enum ibtap_side side);

/* Adds a source for the kernel's log, if that can be read. With `older_ts`, its recent lines come
 * at that time. */
int log_source_add(struct puller *puller, enum ibtap_side side, uint64_t older_ts);
bool parse_log_entry(const char *entry, union ibtap_any_record *record, uint64_t *logged_ns);
/* Emits the NVMe host's paths at `ts`, and adds a source for their changes. */
int nvme_path_source_add(struct puller *puller, const char *sysfs, uint64_t ts);

/* Emits a *_existing record at `ts` for each object but those whose making the session has seen. */
int inventory_objects(struct puller *puller, struct kernel_source *kernel, uint64_t ts);

/* Of all that, has the recorder tell only the storage QPs' roles and their commands in flight. */
int inventory_commands(struct puller *puller, struct kernel_source *kernel);

struct connection_survey {
	bool is_first;
	bool (*wants)(void *data, uint32_t pid); /* 0 is a kernel user */
	void *data;
};

/* Emits each wanted QP's progress; the first time, also the QPs and connection ids themselves. */
int inventory_connections(struct puller *puller, const struct connection_survey *survey);

#endif

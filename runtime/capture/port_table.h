/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* One port and its GIDs, from sysfs, which needs no root. */
#ifndef IBTAP_CAPTURE_PORT_TABLE_H
#define IBTAP_CAPTURE_PORT_TABLE_H

#include <limits.h>

#include "capture/puller.h"

union port_record {
	struct ibtap_record head;
	struct ibtap_port_record port;
	struct ibtap_gid_record gid;
	struct ibtap_port_facts_record facts;
};

/* As last emitted. To begin with, all is zero but the device and the number. */
struct port_table {
	char device[NAME_MAX + 1];
	uint32_t number, state;
	bool is_infiniband;
	union port_record *records;
	size_t count, capacity;
	unsigned int *interfaces; /* each that a GID has ever named, by index */
	size_t interface_count, interface_capacity;
};

/* Reads the port, and emits at `ts` what differs. A port that has gone has lost its GIDs. */
void port_table_read(struct port_table *table, struct puller *puller, const char *sysfs,
		     enum ibtap_side side, uint64_t ts);
bool port_table_names(const struct port_table *table, unsigned int interface);
void port_table_free(struct port_table *table);
/* port_facts.c: fills in a record whose fields are all absent. */
void read_port_facts(struct ibtap_port_facts_record *facts, const struct port_table *table,
		     const char *sysfs);

#endif

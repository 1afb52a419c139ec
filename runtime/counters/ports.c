/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Follows the ports' counters from reading to reading. */
#include "counters/ports.h"

#include "util/rdma_netlink.h"

static const struct watched_port *find_port(const struct watched_ports *ports,
					    const struct port_reading *wanted)
{
	for (size_t i = 0; i < ports->count; i++)
		if (is_same_port(&ports->at[i].now, wanted))
			return &ports->at[i];
	return NULL;
}

static void compare(struct watched_port *port, const struct watched_port *before)
{
	for (int i = 0; i < PORT_COUNTERS; i++) {
		port->lately[i] = port_gain(&before->now, &port->now, i);
		port->gained[i] = ibtap_add_saturating(before->gained[i], port->lately[i]);
	}
}

void watched_ports_read(struct watched_ports *ports, bool is_last)
{
	struct watched_ports next = { 0 };
	struct port_reading *listed;
	uint64_t slowest = 0;
	size_t count;

	if (ibtap_now() < ports->due && !is_last)
		return;
	count = ports_list(RDMA_SYSFS, &listed);
	next.at = calloc(count + 1, sizeof(*next.at));
	for (; next.at && next.count < count; next.count++) {
		struct watched_port *port = &next.at[next.count];
		const struct watched_port *before = find_port(ports, &listed[next.count]);

		port->now = listed[next.count];
		port_read_counters(RDMA_SYSFS, &port->now, &slowest);
		if (before)
			compare(port, before);
	}
	/* A little early, so that a watch with the same interval misses no turn. */
	next.due = ibtap_now() + port_rest_ns(slowest) / 10 * 9;
	free(listed);
	free(ports->at);
	*ports = next;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The ports' counters, as they were when a watch began and as they are. */
#ifndef IBTAP_COUNTERS_PORTS_H
#define IBTAP_COUNTERS_PORTS_H

#include "util/port_counters.h"

struct watched_port {
	struct port_reading now;
	uint64_t gained[PORT_COUNTERS]; /* since the watch began */
	uint64_t lately[PORT_COUNTERS]; /* between the last two readings */
};

/* Zeroed, it has read nothing. */
struct watched_ports {
	struct watched_port *at;
	size_t count;
	uint64_t due;
};

/* Does nothing while the cards' firmware has its rest, unless the reading is the last. */
void watched_ports_read(struct watched_ports *ports, bool is_last);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The counters of the RDMA ports that tell of loss, congestion and the link. They need no root. */
#ifndef IBTAP_UTIL_PORT_COUNTERS_H
#define IBTAP_UTIL_PORT_COUNTERS_H

#include "util/json.h"

/* What a counter counts, whichever driver names it. */
enum port_topic {
	PORT_TIMEOUTS,	      /* this port sent again, for lack of an acknowledgement */
	PORT_SEQUENCE_NAKS,   /* its peer has missed a packet */
	PORT_OUT_OF_SEQUENCE, /* it has missed one itself */
	PORT_DUPLICATES,
	PORT_NOT_READY,
	PORT_ECN_MARKS,
	PORT_CNPS_SENT,
	PORT_CNPS_HANDLED,
	PORT_SEND_WAITS,
	PORT_LINK_ERRORS,
	PORT_DISCARDS,
	PORT_DOWNS,
	PORT_OTHER_TROUBLES, /* which are shown, and decide nothing */
	PORT_PACKETS_SENT,
	PORT_PACKETS_RECEIVED,
	PORT_WORDS_SENT,
	PORT_TOPICS
};

#define PORT_TOPIC(name) (1u << PORT_##name)
#define PORT_RESENDS                                                                      \
	(PORT_TOPIC(TIMEOUTS) | PORT_TOPIC(SEQUENCE_NAKS) | PORT_TOPIC(OUT_OF_SEQUENCE) | \
	 PORT_TOPIC(DUPLICATES))
#define PORT_CONGESTION                                                             \
	(PORT_TOPIC(ECN_MARKS) | PORT_TOPIC(CNPS_SENT) | PORT_TOPIC(CNPS_HANDLED) | \
	 PORT_TOPIC(SEND_WAITS))
/* Those that stand still on a fabric that is well. */
#define PORT_TROUBLES (PORT_TOPIC(PACKETS_SENT) - 1)

struct port_counter {
	const char *folder, *name;
	enum port_topic topic;
	uint64_t most; /* at which it sticks until it is reset; or 0 */
};

enum {
	PORT_COUNTERS = 31 /* at most 32, for the masks */
};

extern const struct port_counter port_counters[PORT_COUNTERS];

/* Its index, or -1. The name ends at a NUL or after `size` bytes. */
int port_counter_named(const char *name, size_t size);
/* As in "packet_seq_err +3, link_downed +1", for these topics; empty if none rose. See units.h. */
char *port_format_gains(char *text, const uint64_t gains[PORT_COUNTERS], uint32_t topics);
/* As in "port_xmit_wait is stuck at its maximum", for the counters in the mask; or empty. */
char *port_format_stuck(char *text, uint32_t stuck);
/* The object "counters", with each counter that has its bit in `found`; and the list "stuck". */
void port_put_gains(struct json *json, uint32_t found, uint32_t stuck,
		    const uint64_t gains[PORT_COUNTERS]);

static inline bool port_counter_is_stuck(int counter, uint64_t value)
{
	return value && value == port_counters[counter].most;
}

struct port_reading {
	char device[NAME_MAX + 1];
	uint32_t port;
	uint32_t found,
		stuck; /* a bit for each counter that could be read, and that is at its most */
	uint64_t ts, values[PORT_COUNTERS];
};

/* Every port under `sysfs`, with no counter read yet. The list is to be freed. */
size_t ports_list(const char *sysfs, struct port_reading **ports);
/* Raises *slowest to the time that it takes. */
void port_read_counters(const char *sysfs, struct port_reading *port, uint64_t *slowest);

static inline bool is_same_port(const struct port_reading *one, const struct port_reading *other)
{
	return one->port == other->port && !strcmp(one->device, other->device);
}

/* 0 too if either reading lacks the counter, or it was reset in between. */
static inline uint64_t port_gain(const struct port_reading *before,
				 const struct port_reading *after, int counter)
{
	return (before->found & after->found) >> counter & 1 &&
			       after->values[counter] > before->values[counter]
		       ? after->values[counter] - before->values[counter]
		       : 0;
}

/*
 * A card's firmware answers each read, and serves everybody in turn. This is how long to leave a
 * port alone after a reading that took so long.
 */
uint64_t port_rest_ns(uint64_t reading_ns);

#endif

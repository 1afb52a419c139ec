/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the ports' counters from sysfs. */
#include "util/port_counters.h"

#include <glob.h>

#include "util/units.h"

/* Readings take no more than one part in this many of a port's time. */
#define REST_FACTOR 100
#define REST_MIN_NS NS_PER_SECOND
/* A reading may also be slow because the reader was held up. */
#define REST_MAX_NS (10 * NS_PER_SECOND)

const struct port_counter port_counters[PORT_COUNTERS] = {
	/* mlx5 */
	{ "hw_counters", "local_ack_timeout_err", PORT_TIMEOUTS, 0 },
	{ "hw_counters", "roce_adp_retrans", PORT_TIMEOUTS, 0 },
	{ "hw_counters", "packet_seq_err", PORT_SEQUENCE_NAKS, 0 },
	{ "hw_counters", "out_of_sequence", PORT_OUT_OF_SEQUENCE, 0 },
	{ "hw_counters", "duplicate_request", PORT_DUPLICATES, 0 }, /* soft-RoCE has it too */
	{ "hw_counters", "out_of_buffer", PORT_NOT_READY, 0 },
	{ "hw_counters", "rnr_nak_retry_err", PORT_NOT_READY, 0 },
	{ "hw_counters", "np_ecn_marked_roce_packets", PORT_ECN_MARKS, 0 },
	{ "hw_counters", "np_cnp_sent", PORT_CNPS_SENT, 0 },
	{ "hw_counters", "rp_cnp_handled", PORT_CNPS_HANDLED, 0 },
	/* Soft-RoCE */
	{ "hw_counters", "completer_retry_err", PORT_TIMEOUTS, 0 },
	{ "hw_counters", "rcvd_seq_err", PORT_SEQUENCE_NAKS, 0 },
	{ "hw_counters", "out_of_seq_request", PORT_OUT_OF_SEQUENCE, 0 },
	{ "hw_counters", "rcvd_rnr_err", PORT_NOT_READY, 0 },
	{ "hw_counters", "send_rnr_err", PORT_NOT_READY, 0 },
	{ "hw_counters", "sent_pkts", PORT_PACKETS_SENT, 0 },
	{ "hw_counters", "rcvd_pkts", PORT_PACKETS_RECEIVED, 0 },
	/* The specification's. Soft-RoCE keeps link_downed with its own. */
	{ "counters", "port_xmit_wait", PORT_SEND_WAITS, UINT32_MAX },
	{ "counters", "symbol_error", PORT_LINK_ERRORS, UINT16_MAX },
	{ "counters", "port_rcv_errors", PORT_LINK_ERRORS, UINT16_MAX },
	{ "counters", "port_xmit_discards", PORT_DISCARDS, UINT16_MAX },
	{ NULL, "link_downed", PORT_DOWNS, UINT8_MAX },
	{ "counters", "port_xmit_packets", PORT_PACKETS_SENT, UINT32_MAX },
	{ "counters", "port_rcv_packets", PORT_PACKETS_RECEIVED, UINT32_MAX },
	{ "counters", "port_xmit_data", PORT_WORDS_SENT, UINT32_MAX },
	/* EFA */
	{ "hw_counters", "retrans_timeout_events", PORT_TIMEOUTS, 0 },
	{ "hw_counters", "retrans_pkts", PORT_OTHER_TROUBLES, 0 },
	{ "hw_counters", "unresponsive_remote_events", PORT_OTHER_TROUBLES, 0 },
	{ "hw_counters", "rx_drops", PORT_DISCARDS, 0 },
	{ "hw_counters", "tx_pkts", PORT_PACKETS_SENT, 0 },
	{ "hw_counters", "rx_pkts", PORT_PACKETS_RECEIVED, 0 },
};

int port_counter_named(const char *name, size_t size)
{
	size_t length = strnlen(name, size);

	for (int i = 0; i < PORT_COUNTERS; i++)
		if (strlen(port_counters[i].name) == length &&
		    !memcmp(port_counters[i].name, name, length))
			return i;
	return -1;
}

char *port_format_gains(char *text, const uint64_t gains[PORT_COUNTERS], uint32_t topics)
{
	size_t length = 0;

	for (int i = 0; i < PORT_COUNTERS && length < PHRASE_SIZE; i++)
		if (gains[i] && topics >> port_counters[i].topic & 1)
			length += snprintf(text + length, PHRASE_SIZE - length, "%s%s +%" PRIu64,
					   length ? ", " : "", port_counters[i].name, gains[i]);
	return text;
}

char *port_format_stuck(char *text, uint32_t stuck)
{
	size_t length = 0;

	for (int i = 0; i < PORT_COUNTERS && length < PHRASE_SIZE; i++)
		if (stuck >> i & 1)
			length += snprintf(text + length, PHRASE_SIZE - length, "%s%s",
					   length ? ", " : "", port_counters[i].name);
	if (length && length < PHRASE_SIZE)
		snprintf(text + length, PHRASE_SIZE - length,
			 stuck & (stuck - 1) ? " are stuck at their maximum"
					     : " is stuck at its maximum");
	return text;
}

void port_put_gains(struct json *json, uint32_t found, uint32_t stuck,
		    const uint64_t gains[PORT_COUNTERS])
{
	json_open(json, "counters", '{');
	for (int i = 0; i < PORT_COUNTERS; i++)
		if (found >> i & 1)
			json_uint(json, port_counters[i].name, gains[i]);
	json_close(json, '}');
	if (!stuck)
		return;
	json_open(json, "stuck", '[');
	for (int i = 0; i < PORT_COUNTERS; i++)
		if (stuck >> i & 1)
			json_text(json, NULL, port_counters[i].name);
	json_close(json, ']');
}

size_t ports_list(const char *sysfs, struct port_reading **ports)
{
	char pattern[PATH_MAX];
	glob_t folders = { 0 };
	size_t count = 0;

	snprintf(pattern, sizeof(pattern), "%s/*/ports/*", sysfs);
	glob(pattern, 0, NULL, &folders);
	*ports = calloc(folders.gl_pathc + 1, sizeof(**ports));
	for (; *ports && count < folders.gl_pathc; count++) {
		const char *device = folders.gl_pathv[count] + strlen(sysfs) + 1;
		struct port_reading *port = &(*ports)[count];

		snprintf(port->device, sizeof(port->device), "%.*s", (int)strcspn(device, "/"),
			 device);
		port->port = (uint32_t)strtoul(strrchr(device, '/') + 1, NULL, 10);
	}
	globfree(&folders);
	return count;
}

/* A file may also say "N/A", or be one that the firmware refuses. */
static bool read_value(const char *sysfs, struct port_reading *port, const char *folder, int index)
{
	char line[32], *end;
	uint64_t value;

	if (!ibtap_read_line(line, sizeof(line), "%s/%s/ports/%u/%s/%s", sysfs, port->device,
			     port->port, folder, port_counters[index].name))
		return false;
	value = strtoull(line, &end, 10);
	if (end == line || *end)
		return false;
	port->values[index] = value;
	port->stuck |= (uint32_t)port_counter_is_stuck(index, value) << index;
	return true;
}

void port_read_counters(const char *sysfs, struct port_reading *port, uint64_t *slowest)
{
	uint64_t began = ibtap_now();

	port->found = port->stuck = 0;
	for (int i = 0; i < PORT_COUNTERS; i++) {
		const char *folder = port_counters[i].folder;

		if (read_value(sysfs, port, folder ?: "counters", i) ||
		    (!folder && read_value(sysfs, port, "hw_counters", i)))
			port->found |= 1u << i;
	}
	port->ts = ibtap_now();
	if (port->ts - began > *slowest)
		*slowest = port->ts - began;
}

uint64_t port_rest_ns(uint64_t reading_ns)
{
	uint64_t rest = reading_ns * REST_FACTOR;

	return rest < REST_MIN_NS ? REST_MIN_NS : rest > REST_MAX_NS ? REST_MAX_NS : rest;
}

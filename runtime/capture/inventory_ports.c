/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ports and GIDs, from sysfs, which needs no root. */
#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include "capture/inventory.h"
#include "util/files.h"
#include "util/port_counters.h"

enum {
	/* A table has up to a thousand entries, a file each, and fills from the front. */
	EMPTY_GIDS_MAX = 64,
	/* A new device's files and GIDs come a little after its event, so it is read twice. */
	FIRST_READING_MS = 20,
	SECOND_READING_MS = 1000,
};

union port_record {
	struct ibtap_record head;
	struct ibtap_port_record port;
	struct ibtap_gid_record gid;
};

struct reading {
	union port_record *records;
	size_t count, capacity;
};

struct port_source {
	struct source source;
	struct puller_watch addresses;
	const char *sysfs;
	enum ibtap_side side;
	struct reading earlier, latest;
	uint64_t ts, first_due, second_due; /* 0 if not due */
};

struct port_place {
	const char *folder;
	const char *device;
	uint32_t number;
};

/* Emits the record unless the reading before had the same. */
static void found(struct port_source *ports, const struct port_place *place,
		  union ibtap_any_record *record)
{
	struct reading *latest = &ports->latest;

	ibtap_set_name(record->head.origin.device, place->device, SIZE_MAX);
	if (!MAKE_ROOM(latest->records, latest->count, latest->capacity))
		memcpy(&latest->records[latest->count++], record, record->head.size);
	for (size_t i = 0; i < ports->earlier.count; i++)
		if (ports->earlier.records[i].head.type == record->head.type &&
		    !memcmp(&ports->earlier.records[i], record, record->head.size))
			return;
	record->head.ts = ports->ts;
	puller_emit(ports->source.puller, &record->head);
}

/* A software device sits on an interface, whose own driver is not the one meant. */
static bool read_driver(const struct port_place *place, char *driver)
{
	char path[PATH_MAX], text[PATH_MAX], *name = text;
	ssize_t length;

	ibtap_read_line(text, sizeof(text), "%s/../../node_desc", place->folder);
	path_format(path, "%s/../../parent", place->folder);
	if (!access(path, F_OK)) {
		strcpy(text, "rxe");
	} else if (strstr(text, "Software iWARP")) {
		strcpy(text, "siw");
	} else {
		path_format(path, "%s/../../device/driver", place->folder);
		length = readlink(path, text, sizeof(text) - 1);
		if (length <= 0)
			return false;
		text[length] = 0;
		name = basename(text);
	}
	ibtap_set_name(driver, name, SIZE_MAX);
	return true;
}

static bool read_port(struct port_source *ports, const struct port_place *place)
{
	union ibtap_any_record record;
	struct ibtap_port_record *port = &record.port;
	char line[64];

	ibtap_record_init(&record, IBTAP_EVENT_port, ports->side, 0);
	IBTAP_SET(port, port, port, place->number);
	if (read_driver(place, port->driver))
		port->head.absent &= ~IBTAP_BIT(port, driver);
	if (ibtap_read_line(line, sizeof(line), "%s/state", place->folder))
		IBTAP_SET(port, port, state, (uint32_t)strtoul(line, NULL, 10));
	ibtap_read_line(line, sizeof(line), "%s/link_layer", place->folder);
	if (!strcmp(line, "Ethernet"))
		IBTAP_SET(port, port, link_layer, IBTAP_LINK_ETHERNET);
	if (!strcmp(line, "InfiniBand")) {
		IBTAP_SET(port, port, link_layer, IBTAP_LINK_INFINIBAND);
		if (ibtap_read_line(line, sizeof(line), "%s/lid", place->folder))
			IBTAP_SET(port, port, lid, (uint32_t)strtoul(line, NULL, 16));
	}
	found(ports, place, &record);
	return port->link_layer == IBTAP_LINK_INFINIBAND;
}

/* An unused entry is all zeros, or on InfiniBand the subnet's prefix alone. */
static bool is_unused(const uint8_t *gid, bool is_infiniband)
{
	static const ibtap_gid zeros;
	size_t skipped = is_infiniband ? sizeof(zeros) / 2 : 0;

	return !memcmp(gid + skipped, zeros, sizeof(zeros) - skipped);
}

static void read_gids(struct port_source *ports, const struct port_place *place, bool is_infiniband)
{
	for (uint32_t index = 0, unused = 0; unused < EMPTY_GIDS_MAX; index++) {
		union ibtap_any_record record;
		struct ibtap_gid_record *gid = &record.gid;
		char line[64];

		ibtap_record_init(&record, IBTAP_EVENT_gid, ports->side, 0);
		ibtap_read_line(line, sizeof(line), "%s/gids/%u", place->folder, index);
		if (inet_pton(AF_INET6, line, gid->gid) != 1 ||
		    is_unused(gid->gid, is_infiniband)) {
			unused++;
			continue;
		}
		unused = 0;
		gid->head.absent &= ~IBTAP_BIT(gid, gid);
		IBTAP_SET(gid, gid, port, place->number);
		IBTAP_SET(gid, gid, gid_index, index);
		ibtap_read_line(line, sizeof(line), "%s/gid_attrs/types/%u", place->folder, index);
		if (is_infiniband)
			IBTAP_SET(gid, gid, gid_type, IBTAP_GID_IB);
		else if (strstr(line, "RoCE v"))
			IBTAP_SET(gid, gid, gid_type,
				  strstr(line, "v2") ? IBTAP_GID_ROCE_V2 : IBTAP_GID_ROCE_V1);
		if (ibtap_read_line(line, sizeof(line), "%s/gid_attrs/ndevs/%u", place->folder,
				    index)) {
			ibtap_set_name(gid->netdev, line, SIZE_MAX);
			gid->head.absent &= ~IBTAP_BIT(gid, netdev);
		}
		found(ports, place, &record);
	}
}

static bool has_entry(const struct reading *reading, const struct ibtap_gid_record *entry)
{
	for (size_t i = 0; i < reading->count; i++) {
		const struct ibtap_gid_record *gid = &reading->records[i].gid;

		if (gid->head.type == IBTAP_EVENT_gid && gid->port == entry->port &&
		    gid->gid_index == entry->gid_index &&
		    !memcmp(gid->head.origin.device, entry->head.origin.device, IBTAP_NAME_SIZE))
			return true;
	}
	return false;
}

static void emit_removed_gids(struct port_source *ports)
{
	for (size_t i = 0; i < ports->earlier.count; i++) {
		struct ibtap_gid_record gid = ports->earlier.records[i].gid;

		if (gid.head.type != IBTAP_EVENT_gid || has_entry(&ports->latest, &gid))
			continue;
		gid.head.type = IBTAP_EVENT_gid_removed;
		gid.head.ts = ports->ts;
		puller_emit(ports->source.puller, &gid.head);
	}
}

static void read_ports(struct port_source *ports, uint64_t ts)
{
	struct reading spare = ports->earlier;
	struct port_reading *listed;
	size_t count = ports_list(ports->sysfs, &listed);

	ports->earlier = ports->latest;
	ports->latest = spare;
	ports->latest.count = 0;
	ports->ts = ts;
	for (size_t i = 0; i < count; i++) {
		char folder[PATH_MAX];
		struct port_place place = { folder, listed[i].device, listed[i].port };

		path_format(folder, "%s/%s/ports/%u", ports->sysfs, place.device, place.number);
		read_gids(ports, &place, read_port(ports, &place));
	}
	free(listed);
	emit_removed_gids(ports);
}

/* A device that comes back under its old name is a new one, and its ports are news. */
static void forget_device(struct reading *reading, const char *device)
{
	for (size_t i = 0; i < reading->count; i++)
		if (!memcmp(reading->records[i].head.origin.device, device, IBTAP_NAME_SIZE))
			reading->records[i].head.type = 0;
}

static void read_soon(struct port_source *ports)
{
	uint64_t now = ibtap_now();

	/* In a storm of events, the reading that is already due serves them all. */
	if (!ports->second_due) {
		ports->first_due = now + FIRST_READING_MS * NS_PER_MS;
		ports->second_due = now + SECOND_READING_MS * NS_PER_MS;
	} else if (!ports->first_due) {
		ports->first_due = ports->second_due;
		ports->second_due += SECOND_READING_MS * NS_PER_MS;
	}
}

void port_source_see(struct port_source *ports, const struct ibtap_record *record)
{
	const struct ibtap_async_record *async = (const void *)record;

	if (record->type == IBTAP_EVENT_device_remove)
		forget_device(&ports->latest, record->origin.device);
	if (record->type == IBTAP_EVENT_device_add ||
	    (record->type == IBTAP_EVENT_async_event &&
	     (async->kind == IBTAP_ASYNC_GID_CHANGE || async->kind == IBTAP_ASYNC_LID_CHANGE ||
	      async->kind == IBTAP_ASYNC_PORT_ACTIVE || async->kind == IBTAP_ASYNC_PORT_ERR)))
		read_soon(ports);
}

void port_source_check_state(struct port_source *ports, const char *device, uint32_t number)
{
	char line[64];

	if (!ibtap_read_line(line, sizeof(line), "%s/%s/ports/%u/state", ports->sysfs, device,
			     number))
		return;
	for (size_t i = 0; i < ports->latest.count; i++) {
		const struct ibtap_port_record *port = &ports->latest.records[i].port;

		if (port->head.type == IBTAP_EVENT_port && port->port == number &&
		    ibtap_name_is(port->head.origin.device, device) &&
		    port->state != strtoul(line, NULL, 10))
			return read_ports(ports, ibtap_now());
	}
}

static void hear_of_addresses(struct puller_watch *watch)
{
	char unread;

	/*
	 * The messages are not read: any message, or an overflow, means that a link or its
	 * addresses have changed.
	 */
	if (recv(watch->fd, &unread, sizeof(unread), 0) >= 0 || errno == ENOBUFS)
		read_soon(container_of(watch, struct port_source, addresses));
}

/* RoCE's ports follow their interfaces, and a program hears of a change only if it asks. */
static void watch_addresses(struct port_source *ports)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
				      .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
						   RTMGRP_IPV6_IFADDR };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);

	ports->addresses = (struct puller_watch){ fd, hear_of_addresses };
	if (fd >= 0 && !bind(fd, (struct sockaddr *)&groups, sizeof(groups)))
		puller_watch(ports->source.puller, &ports->addresses);
}

static void drain(struct source *source)
{
	struct port_source *ports = container_of(source, struct port_source, source);
	uint64_t *due = ports->first_due ? &ports->first_due : &ports->second_due;

	if (!*due || ibtap_now() < *due)
		return;
	*due = 0;
	read_ports(ports, ibtap_now());
}

static void finish(struct source *source)
{
	struct port_source *ports = container_of(source, struct port_source, source);

	if (ports->second_due)
		read_ports(ports, ibtap_now());
}

static void destroy(struct source *source)
{
	struct port_source *ports = container_of(source, struct port_source, source);

	if (ports->addresses.fd >= 0)
		close(ports->addresses.fd);
	free(ports->earlier.records);
	free(ports->latest.records);
	free(ports);
}

int port_source_add(struct port_source **result, struct puller *puller, const char *sysfs,
		    enum ibtap_side side, uint64_t ts)
{
	struct port_source *ports = *result = calloc(1, sizeof(*ports));

	if (!ports)
		return ibtap_no_memory();
	ports->source = (struct source){ .drain = drain, .finish = finish, .destroy = destroy };
	ports->sysfs = sysfs;
	ports->side = side;
	puller_add_source(puller, &ports->source);
	watch_addresses(ports);
	read_ports(ports, ts);
	return 0;
}

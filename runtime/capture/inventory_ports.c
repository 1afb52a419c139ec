/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Decides when each port is read. A host may have hundreds, and reading one takes half a
 * millisecond away from the rings. So a change rereads only the ports that it concerns, one a pass.
 */
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include "capture/inventory.h"
#include "capture/port_table.h"
#include "trace/meaning.h"
#include "util/files.h"
#include "util/port_counters.h"

enum {
	/* A new device's files and GIDs come a little after its event, so it is read twice. */
	FIRST_READING_MS = 20,
	SECOND_READING_MS = 1000,
	/* The kernel's limit for interfaces on top of each other. */
	STACKING_MAX = 8,
	/* A program can put any name into its records. */
	USES_MAX = 4096,
};

struct due {
	uint64_t first, second; /* 0 if not due */
};

struct port {
	struct port_table table;
	struct due due;
};

/* A port that the recorded traffic goes through. */
struct port_use {
	ibtap_name device;
	uint32_t number; /* 0 if the record did not say which */
};

struct port_source {
	struct source source;
	struct puller_watch addresses;
	const char *sysfs;
	enum ibtap_side side;
	struct port *ports;
	size_t count, capacity;
	struct due listing;
	struct port_use *uses;
	size_t use_count, use_capacity;
};

static void make_due(struct due *due)
{
	uint64_t now = ibtap_now();

	/* In a storm of events, the reading that is already due serves them all. */
	if (!due->second) {
		due->first = now + FIRST_READING_MS * NS_PER_MS;
		due->second = now + SECOND_READING_MS * NS_PER_MS;
	} else if (!due->first) {
		due->first = due->second;
		due->second += SECOND_READING_MS * NS_PER_MS;
	}
}

static bool take_if_due(struct due *due, uint64_t now)
{
	uint64_t *next = due->first ? &due->first : &due->second;

	if (!*next || now < *next)
		return false;
	*next = 0;
	return true;
}

static void read_port(struct port_source *source, struct port *port, uint64_t ts)
{
	port_table_read(&port->table, source->source.puller, source->sysfs, source->side, ts);
}

static struct port *find_port(struct port_source *source, const char *device, uint32_t number)
{
	for (size_t i = 0; i < source->count; i++)
		if (source->ports[i].table.number == number &&
		    !strcmp(source->ports[i].table.device, device))
			return &source->ports[i];
	return NULL;
}

static void drop_port(struct port_source *source, struct port *port)
{
	port_table_free(&port->table);
	*port = source->ports[--source->count];
}

/* Ends the ports that have gone, and makes new ones due at once. */
static void list_ports(struct port_source *source)
{
	struct port_reading *listed;
	size_t count = ports_list(source->sysfs, &listed);
	uint64_t now = ibtap_now();

	for (size_t i = source->count; i--;) {
		struct port *port = &source->ports[i];
		char folder[PATH_MAX];

		if (path_exists(path_format(folder, "%s/%s", source->sysfs, port->table.device)))
			continue;
		read_port(source, port, now);
		drop_port(source, port);
	}
	for (size_t i = 0; i < count; i++) {
		struct port port = { .table.number = listed[i].port,
				     .due = { now, now + SECOND_READING_MS * NS_PER_MS } };

		strcpy(port.table.device, listed[i].device);
		if (!find_port(source, listed[i].device, listed[i].port) &&
		    !MAKE_ROOM(source->ports, source->count, source->capacity))
			source->ports[source->count++] = port;
	}
	free(listed);
}

static bool changes_ports(const struct ibtap_record *record)
{
	const struct ibtap_async_record *async = (const void *)record;

	return record->type == IBTAP_EVENT_device_add ||
	       (record->type == IBTAP_EVENT_async_event &&
		(async->kind == IBTAP_ASYNC_GID_CHANGE || async->kind == IBTAP_ASYNC_LID_CHANGE ||
		 async->kind == IBTAP_ASYNC_PORT_ACTIVE || async->kind == IBTAP_ASYNC_PORT_ERR));
}

/*
 * A port is in use from when a QP is bound to it, which is before that QP can have traffic. To open
 * a device or to make a QP is no use yet: UCX does both on every device, to learn what it can do.
 */
static bool shows_use(const struct port_source *source, const union ibtap_any_record *record,
		      uint32_t *port)
{
	const struct ibtap_qp_change_record *change = &record->qp_change;
	uint32_t qp_num;

	switch (record->head.type) {
	case IBTAP_EVENT_port:
		/* The kernel side records every user of the ports that pass the filter. */
		*port = record->port.port;
		return source->side == IBTAP_SIDE_KERNEL;
	case IBTAP_EVENT_modify_qp:
		*port = IBTAP_HAS(change, qp_change, port) ? change->port : 0;
		/* UCX also binds a DC target to every port, but no QP that could send. */
		return !change->error && ((*port && change->qp_type != IBTAP_QPT_DRIVER) ||
					  change->new_state == IBTAP_QPS_RTS);
	case IBTAP_EVENT_qp_existing:
		*port = IBTAP_HAS(&record->qp, qp, port) ? record->qp.port : 0;
		return !is_management_qp(record->qp.qp_num);
	case IBTAP_EVENT_qp_progress:
	case IBTAP_EVENT_notice: /* about a QP whose traffic is out of sight */
		*port = 0;
		return record_qp_num(&record->head, &qp_num) && !is_management_qp(qp_num);
	}
	return false;
}

static void note_use(struct port_source *source, const struct ibtap_record *record)
{
	struct port_use use;

	if (!shows_use(source, (const void *)record, &use.number))
		return;
	memcpy(use.device, record->origin.device, sizeof(use.device));
	for (size_t i = 0; i < source->use_count; i++)
		if (!memcmp(&source->uses[i], &use, sizeof(use)))
			return;
	if (source->use_count == USES_MAX ||
	    MAKE_ROOM(source->uses, source->use_count, source->use_capacity))
		return;
	source->uses[source->use_count++] = use;
	/* The first reading of its counters is the baseline, so it must not wait. */
	puller_hurry(source->source.puller);
}

size_t port_source_uses(const struct port_source *source)
{
	return source->use_count;
}

/* If no record has said which of a device's ports is in use, any may be. */
bool port_source_is_used(const struct port_source *source, const char *device, uint32_t number)
{
	bool uses_device = false, uses_other_port = false;

	for (const struct port_use *use = source->uses; use < source->uses + source->use_count;
	     use++) {
		if (!ibtap_name_is(use->device, device))
			continue;
		if (use->number == number)
			return true;
		uses_device = true;
		uses_other_port |= use->number != 0;
	}
	return uses_device && !uses_other_port;
}

void port_source_see(struct port_source *source, const struct ibtap_record *record)
{
	bool is_removal = record->type == IBTAP_EVENT_device_remove;

	note_use(source, record);
	if (!is_removal && !changes_ports(record))
		return;
	make_due(&source->listing);
	for (size_t i = source->count; i--;) {
		struct port *port = &source->ports[i];

		if (!ibtap_name_is(record->origin.device, port->table.device))
			continue;
		/* A device that comes back under its old name is new, and so are its ports. */
		if (is_removal)
			drop_port(source, port);
		else
			make_due(&port->due);
	}
}

void port_source_check_state(struct port_source *source, const char *device, uint32_t number)
{
	struct port *port = find_port(source, device, number);
	char line[64];

	if (port &&
	    ibtap_read_line(line, sizeof(line), "%s/%s/ports/%u/state", source->sysfs, device,
			    number) &&
	    port->table.state != strtoul(line, NULL, 10))
		read_port(source, port, ibtap_now());
}

/* An address on a VLAN or a bond gives a GID to the ports under it. */
static void follow_interface(struct port_source *source, unsigned int interface, int depth)
{
	char name[IF_NAMESIZE], folder[PATH_MAX], line[16];
	struct words lower = {};

	for (size_t i = 0; i < source->count; i++)
		if (port_table_names(&source->ports[i].table, interface))
			make_due(&source->ports[i].due);
	if (depth == STACKING_MAX || !if_indextoname(interface, name))
		return;
	folder_list(path_format(folder, "%s/../net/%s", source->sysfs, name), "lower_", &lower);
	for (size_t i = 0; i < lower.count; i++)
		if (ibtap_read_line(line, sizeof(line), "%s/ifindex", lower.at[i]))
			follow_interface(source, (unsigned int)strtoul(line, NULL, 10), depth + 1);
	words_free(&lower);
}

void port_source_see_interface(struct port_source *source, unsigned int interface,
			       bool is_infiniband)
{
	make_due(&source->listing);
	follow_interface(source, interface, 0);
	/* A port whose interface is unknown may follow any of its kind. */
	for (size_t i = 0; i < source->count; i++)
		if (!source->ports[i].table.interface_count &&
		    source->ports[i].table.is_infiniband == is_infiniband)
			make_due(&source->ports[i].due);
}

static int take_message(const struct nlmsghdr *message, void *source)
{
	const struct ifaddrmsg *address = mnl_nlmsg_get_payload(message);
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK)
		port_source_see_interface(source, (unsigned int)link->ifi_index,
					  link->ifi_type == ARPHRD_INFINIBAND);
	else
		port_source_see_interface(source, address->ifa_index, false);
	return MNL_CB_OK;
}

static void hear_of_addresses(struct puller_watch *watch)
{
	struct port_source *source = container_of(watch, struct port_source, addresses);
	_Alignas(struct nlmsghdr) char messages[32 << 10];
	ssize_t size = recv(watch->fd, messages, sizeof(messages), MSG_TRUNC);

	if (size >= 0 && (size_t)size <= sizeof(messages)) {
		mnl_cb_run(messages, (size_t)size, 0, 0, take_message, source);
	} else if (size >= 0 || errno == ENOBUFS) {
		/* What was lost may have been about any. */
		make_due(&source->listing);
		for (size_t i = 0; i < source->count; i++)
			make_due(&source->ports[i].due);
	}
}

/* RoCE's ports follow their interfaces, and a program hears of a change only if it asks. */
static void watch_addresses(struct port_source *source)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
				      .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
						   RTMGRP_IPV6_IFADDR };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);

	source->addresses = (struct puller_watch){ fd, hear_of_addresses, false };
	if (fd >= 0 && !bind(fd, (struct sockaddr *)&groups, sizeof(groups)))
		puller_watch(source->source.puller, &source->addresses);
}

static void drain(struct source *own)
{
	struct port_source *source = container_of(own, struct port_source, source);
	uint64_t now = ibtap_now();

	if (take_if_due(&source->listing, now))
		list_ports(source);
	for (size_t i = 0; i < source->count; i++) {
		if (!take_if_due(&source->ports[i].due, now))
			continue;
		read_port(source, &source->ports[i], now);
		return puller_hurry(own->puller);
	}
}

static void read_all_due(struct port_source *source, uint64_t ts)
{
	for (size_t i = 0; i < source->count; i++) {
		if (source->ports[i].due.second)
			read_port(source, &source->ports[i], ts);
		source->ports[i].due = (struct due){};
	}
}

static void finish(struct source *own)
{
	struct port_source *source = container_of(own, struct port_source, source);

	if (source->listing.second)
		list_ports(source);
	read_all_due(source, ibtap_now());
}

static void destroy(struct source *own)
{
	struct port_source *source = container_of(own, struct port_source, source);

	if (source->addresses.fd >= 0)
		close(source->addresses.fd);
	while (source->count)
		drop_port(source, source->ports);
	free(source->ports);
	free(source->uses);
	free(source);
}

int port_source_add(struct port_source **result, struct puller *puller, const char *sysfs,
		    enum ibtap_side side, uint64_t ts)
{
	struct port_source *source = *result = calloc(1, sizeof(*source));

	if (!source)
		return ibtap_no_memory();
	source->source = (struct source){ .drain = drain, .finish = finish, .destroy = destroy };
	source->sysfs = sysfs;
	source->side = side;
	puller_add_source(puller, &source->source);
	watch_addresses(source);
	list_ports(source);
	read_all_due(source, ts);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
#include <arpa/inet.h>
#include <net/if.h>
#include "capture/port_table.h"
#include "util/files.h"

enum {
	/* A table has up to a thousand entries, a file each, and fills from the front. */
	EMPTY_GIDS_MAX = 64,
};

/* One reading of a port. */
struct pass {
	struct port_table *table;
	struct puller *puller;
	enum ibtap_side side;
	uint64_t ts;
	char folder[PATH_MAX];
	union port_record *earlier;
	size_t earlier_count;
};

/* Emits the record unless the reading before had the same. */
static void found(struct pass *pass, union ibtap_any_record *record)
{
	struct port_table *table = pass->table;

	ibtap_set_name(record->head.origin.device, table->device, SIZE_MAX);
	if (!MAKE_ROOM(table->records, table->count, table->capacity))
		memcpy(&table->records[table->count++], record, record->head.size);
	for (size_t i = 0; i < pass->earlier_count; i++)
		if (pass->earlier[i].head.type == record->head.type &&
		    !memcmp(&pass->earlier[i], record, record->head.size))
			return;
	record->head.ts = pass->ts;
	puller_emit(pass->puller, &record->head);
}

bool port_table_names(const struct port_table *table, unsigned int interface)
{
	for (size_t i = 0; i < table->interface_count; i++)
		if (table->interfaces[i] == interface)
			return true;
	return false;
}

static void note_interface(struct port_table *table, unsigned int interface)
{
	if (interface && !port_table_names(table, interface) &&
	    !MAKE_ROOM(table->interfaces, table->interface_count, table->interface_capacity))
		table->interfaces[table->interface_count++] = interface;
}

/* A software device sits on an interface, whose own driver is not the one meant. */
static bool read_driver(const struct pass *pass, char *driver)
{
	char path[PATH_MAX], text[PATH_MAX], *name = text;
	ssize_t length;

	ibtap_read_line(text, sizeof(text), "%s/../../node_desc", pass->folder);
	path_format(path, "%s/../../parent", pass->folder);
	if (!access(path, F_OK)) {
		strcpy(text, "rxe");
	} else if (strstr(text, "Software iWARP")) {
		strcpy(text, "siw");
	} else {
		path_format(path, "%s/../../device/driver", pass->folder);
		length = readlink(path, text, sizeof(text) - 1);
		if (length <= 0)
			return false;
		text[length] = 0;
		name = basename(text);
	}
	ibtap_set_name(driver, name, SIZE_MAX);
	return true;
}

static bool read_port(struct pass *pass)
{
	union ibtap_any_record record;
	struct ibtap_port_record *port = &record.port;
	char line[64];

	ibtap_record_init(&record, IBTAP_EVENT_port, pass->side, 0);
	IBTAP_SET(port, port, port, pass->table->number);
	if (read_driver(pass, port->driver))
		port->head.absent &= ~IBTAP_BIT(port, driver);
	if (ibtap_read_line(line, sizeof(line), "%s/state", pass->folder))
		IBTAP_SET(port, port, state, (uint32_t)strtoul(line, NULL, 10));
	ibtap_read_line(line, sizeof(line), "%s/link_layer", pass->folder);
	if (!strcmp(line, "Ethernet"))
		IBTAP_SET(port, port, link_layer, IBTAP_LINK_ETHERNET);
	if (!strcmp(line, "InfiniBand")) {
		IBTAP_SET(port, port, link_layer, IBTAP_LINK_INFINIBAND);
		if (ibtap_read_line(line, sizeof(line), "%s/lid", pass->folder))
			IBTAP_SET(port, port, lid, (uint32_t)strtoul(line, NULL, 16));
	}
	found(pass, &record);
	pass->table->state = port->state;
	return port->link_layer == IBTAP_LINK_INFINIBAND;
}

/* An unused entry is all zeros, or on InfiniBand the subnet's prefix alone. */
static bool is_unused(const uint8_t *gid, bool is_infiniband)
{
	static const ibtap_gid zeros;
	size_t skipped = is_infiniband ? sizeof(zeros) / 2 : 0;

	return !memcmp(gid + skipped, zeros, sizeof(zeros) - skipped);
}

static void read_gids(struct pass *pass, bool is_infiniband)
{
	for (uint32_t index = 0, unused = 0; unused < EMPTY_GIDS_MAX; index++) {
		union ibtap_any_record record;
		struct ibtap_gid_record *gid = &record.gid;
		char line[64];

		ibtap_record_init(&record, IBTAP_EVENT_gid, pass->side, 0);
		ibtap_read_line(line, sizeof(line), "%s/gids/%u", pass->folder, index);
		if (inet_pton(AF_INET6, line, gid->gid) != 1 ||
		    is_unused(gid->gid, is_infiniband)) {
			unused++;
			continue;
		}
		unused = 0;
		gid->head.absent &= ~IBTAP_BIT(gid, gid);
		IBTAP_SET(gid, gid, port, pass->table->number);
		IBTAP_SET(gid, gid, gid_index, index);
		ibtap_read_line(line, sizeof(line), "%s/gid_attrs/types/%u", pass->folder, index);
		if (is_infiniband)
			IBTAP_SET(gid, gid, gid_type, IBTAP_GID_IB);
		else if (strstr(line, "RoCE v"))
			IBTAP_SET(gid, gid, gid_type,
				  strstr(line, "v2") ? IBTAP_GID_ROCE_V2 : IBTAP_GID_ROCE_V1);
		if (ibtap_read_line(line, sizeof(line), "%s/gid_attrs/ndevs/%u", pass->folder,
				    index)) {
			ibtap_set_name(gid->netdev, line, SIZE_MAX);
			gid->head.absent &= ~IBTAP_BIT(gid, netdev);
			note_interface(pass->table, if_nametoindex(line));
		}
		found(pass, &record);
	}
}

static bool has_gid(const struct port_table *table, uint32_t index)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->records[i].head.type == IBTAP_EVENT_gid &&
		    table->records[i].gid.gid_index == index)
			return true;
	return false;
}

static void emit_removed_gids(const struct pass *pass)
{
	for (size_t i = 0; i < pass->earlier_count; i++) {
		struct ibtap_gid_record gid = pass->earlier[i].gid;

		if (gid.head.type != IBTAP_EVENT_gid || has_gid(pass->table, gid.gid_index))
			continue;
		gid.head.type = IBTAP_EVENT_gid_removed;
		gid.head.ts = pass->ts;
		puller_emit(pass->puller, &gid.head);
	}
}

void port_table_read(struct port_table *table, struct puller *puller, const char *sysfs,
		     enum ibtap_side side, uint64_t ts)
{
	struct pass pass = {
		table, puller, side, ts, .earlier = table->records, .earlier_count = table->count
	};

	table->records = NULL;
	table->count = table->capacity = 0;
	if (path_exists(path_format(pass.folder, "%s/%s/ports/%u", sysfs, table->device,
				    table->number))) {
		union ibtap_any_record record;

		table->is_infiniband = read_port(&pass);
		ibtap_record_init(&record, IBTAP_EVENT_port_facts, side, 0);
		read_port_facts(&record.port_facts, table, sysfs);
		found(&pass, &record);
		read_gids(&pass, table->is_infiniband);
	}
	emit_removed_gids(&pass);
	free(pass.earlier);
}

void port_table_free(struct port_table *table)
{
	free(table->records);
	free(table->interfaces);
}

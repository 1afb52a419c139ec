/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Chooses the device, the port and the GID. */
#include <netinet/in.h>

#include "selftest/traffic/traffic.h"

static bool find_active_port(struct port *port, const char *wanted)
{
	struct ibv_device_attr device;

	NEED(!ibv_query_device(port->context, &device));
	for (int number = 1; number <= device.phys_port_cnt; number++) {
		port->number = number;
		if ((!wanted[0] || atoi(wanted) == number) &&
		    !ibv_query_port(port->context, number, &port->attributes) &&
		    port->attributes.state == IBV_PORT_ACTIVE)
			return true;
	}
	return false;
}

static bool read_gid(const struct port *port, int index, union ibv_gid *gid)
{
	return !ibv_query_gid(port->context, port->number, index, gid) &&
	       (gid->global.subnet_prefix || gid->global.interface_id);
}

/* The first IPv4 address, or else the first of all. RoCE v2 follows v1 with the same GID. */
static int choose_gid(const struct port *port)
{
	struct in6_addr best = { 0 }, address;
	union ibv_gid gid;
	int chosen = -1;

	for (int index = 0; index < port->attributes.gid_tbl_len; index++) {
		if (!read_gid(port, index, &gid))
			continue;
		memcpy(&address, &gid, sizeof(address));
		if (chosen < 0 || IN6_ARE_ADDR_EQUAL(&address, &best) ||
		    (IN6_IS_ADDR_V4MAPPED(&address) && !IN6_IS_ADDR_V4MAPPED(&best))) {
			best = address;
			chosen = index;
		}
	}
	return chosen;
}

static bool is_ethernet(const struct port *port)
{
	return port->attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
}

/* An InfiniBand port can require a GRH too, as that of a virtual function may. */
static bool needs_grh(const struct port *port)
{
	return is_ethernet(port) || port->attributes.flags & IBV_QPF_GRH_REQUIRED;
}

static void settle_gid(struct port *port, const char *wanted)
{
	port->gid_index = -1;
	if (is_iwarp(port) || (!wanted[0] && !needs_grh(port)))
		return;
	/* On InfiniBand, the first GID is the port's own. */
	port->gid_index = wanted[0] ? atoi(wanted) : is_ethernet(port) ? choose_gid(port) : 0;
	if (port->gid_index < 0 || !read_gid(port, port->gid_index, &port->gid))
		give_up("%s has no GID%s%s", port->context->device->name,
			wanted[0] ? " at index " : "", wanted);
}

void open_port(struct port *port, const char *device, const char *number, const char *gid_index)
{
	struct ibv_device **all = ibv_get_device_list(NULL);
	char names[256] = "";
	bool has_tried = false;

	for (struct ibv_device **one = all; one && *one; one++) {
		size_t length = strlen(names);

		snprintf(names + length, sizeof(names) - length, " %.63s", (*one)->name);
		if (device[0] && strcasecmp(device, (*one)->name))
			continue;
		has_tried = true;
		port->context = ibv_open_device(*one);
		if (!port->context && device[0])
			give_up("cannot open %s: %m", device);
		if (port->context && find_active_port(port, number))
			return settle_gid(port, gid_index);
		if (port->context)
			ibv_close_device(port->context);
	}
	if (!names[0])
		give_up("there is no RDMA device that libibverbs can use; `ibv_devinfo` says more");
	if (!has_tried)
		give_up("there is no device %s; this host has:%s", device, names);
	give_up("no port%s%s is active and can be opened on %s", number[0] ? " " : "", number,
		device[0] ? device : names + 1);
}

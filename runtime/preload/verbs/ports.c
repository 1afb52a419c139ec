/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Asks a device about its ports and GIDs, for the records that depend on them. */
#include "preload/verbs/hooks.h"

#include <net/if.h>

#include "preload/core/memcheck.h"

/* Tables have hundreds of entries, filled from the start. A QP's own GID is always recorded. */
#define GIDS_LISTED 16

bool query_port(struct ibv_context *context, uint32_t port, struct ibv_port_attr *attr)
{
	UNOBTRUSIVE();

	memset(attr, 0, sizeof(*attr));
	if (!this_process() || REAL_FOR(context, ibv_query_port)(context, port, (void *)attr))
		return false;
	memcheck_defined(attr, sizeof(*attr));
	/* Unspecified is how old kernels say InfiniBand. */
	attr->link_layer = attr->link_layer == IBV_LINK_LAYER_ETHERNET ? IBTAP_LINK_ETHERNET
								       : IBTAP_LINK_INFINIBAND;
	return true;
}

bool query_gid(struct ibv_context *context, uint32_t port, uint32_t index, struct source_gid *gid)
{
	UNOBTRUSIVE();
	struct ibv_gid_entry entry = { 0 };
	char netdev[IF_NAMESIZE] = "";
	int error;

	memset(gid, 0, sizeof(*gid));
	if (!this_process())
		return false;
	error = REAL_FOR(context, _ibv_query_gid_ex)(context, port, index, &entry, 0,
						     sizeof(entry));
	gid->has_type = !error;
	if (error == ENOSYS)
		error = REAL_FOR(context, ibv_query_gid)(context, port, index, &entry.gid);
	memcheck_defined(&entry, sizeof(entry));
	if (error || !(entry.gid.global.subnet_prefix | entry.gid.global.interface_id))
		return false;
	memcpy(gid->gid, entry.gid.raw, sizeof(gid->gid));
	gid->type = entry.gid_type;
	if (entry.ndev_ifindex && if_indextoname(entry.ndev_ifindex, netdev))
		ibtap_set_name(gid->netdev, netdev, sizeof(netdev));
	return true;
}

static void emit_gid(struct ibv_context *context, uint32_t port, uint32_t index)
{
	struct ibtap_gid_record record;
	struct source_gid gid;

	if (!query_gid(context, port, index, &gid))
		return;
	RECORD_BEGIN(&record, gid, gid, context);
	IBTAP_SET(&record, gid, port, port);
	IBTAP_SET(&record, gid, gid_index, index);
	SET_SOURCE_GID(&record, gid, gid, &gid);
	emit(&record.head);
}

/* Those that the analysis has rules for. A device's name can be anything. */
static const char *driver_of(const struct ibv_device_attr *device)
{
	enum {
		FIRST_MLX5_PART = 0x1011
	};

	switch (device->vendor_id) {
	case 0x02c9:
		return device->vendor_part_id >= FIRST_MLX5_PART && device->vendor_part_id < 0x5000
			       ? "mlx5_core"
			       : NULL;
	case 0x1d0f:
		return "efa";
	case 0x626d74:
		return "siw";
	}
	return NULL;
}

static bool query_device(struct ibv_context *context, struct ibv_device_attr *device)
{
	memset(device, 0, sizeof(*device));
	if (!this_process() || REAL_FOR(context, ibv_query_device)(context, device))
		return false;
	memcheck_defined(device, sizeof(*device));
	return true;
}

/* Each query may be a command to the card's firmware. */
static bool are_limits_due(const struct ibv_context *context)
{
	struct object *object = object_find(context, OBJECT_CONTEXT);
	uint32_t serial = invitation_serial();

	return object && this_process() &&
	       __atomic_exchange_n(&object->provider.limits_serial, serial, __ATOMIC_RELAXED) !=
		       serial;
}

static void tell_limits(const struct ibv_context *context, const struct ibv_device_attr *device,
			const struct ibv_port_attr *port)
{
	struct ibtap_limits_record record;

	RECORD_BEGIN(&record, limits, device_limits, context);
#define PUT(from, field) IBTAP_SET(&record, limits, field, (from)->field)
	PUT(device, max_mr_size);
	PUT(device, max_qp);
	PUT(device, max_cq);
	PUT(device, max_srq);
	PUT(device, max_mr);
	PUT(device, max_pd);
	PUT(device, max_ah);
	PUT(device, max_qp_wr);
	PUT(device, max_sge);
	PUT(device, max_cqe);
	PUT(device, max_srq_wr);
	PUT(device, max_srq_sge);
	PUT(device, max_qp_rd_atom);
	PUT(device, max_qp_init_rd_atom);
	PUT(device, atomic_cap);
	PUT(device, phys_port_cnt);
	PUT(context, num_comp_vectors);
	PUT(port, max_msg_sz);
	PUT(port, pkey_tbl_len);
#undef PUT
	emit(&record.head);
}

void emit_limits(struct ibv_context *context)
{
	UNOBTRUSIVE();
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	if (are_limits_due(context) && query_device(context, &device) &&
	    query_port(context, 1, &port))
		tell_limits(context, &device, &port);
}

void emit_ports(struct ibv_context *context)
{
	UNOBTRUSIVE();
	struct ibv_device_attr device;

	if (!query_device(context, &device))
		return;
	for (uint32_t port = 1; port <= device.phys_port_cnt; port++) {
		struct ibtap_port_record record;
		struct ibv_port_attr attr;

		if (!query_port(context, port, &attr))
			continue;
		if (port == 1 && are_limits_due(context))
			tell_limits(context, &device, &attr);
		RECORD_BEGIN(&record, port, port, context);
		if (driver_of(&device)) {
			strcpy(record.driver, driver_of(&device));
			MARK_PRESENT(&record, port, driver);
		}
		IBTAP_SET(&record, port, port, port);
		IBTAP_SET(&record, port, state, attr.state);
		IBTAP_SET(&record, port, link_layer, attr.link_layer);
		IBTAP_SET(&record, port, active_mtu, mtu_bytes(attr.active_mtu));
		if (attr.link_layer == IBTAP_LINK_INFINIBAND)
			IBTAP_SET(&record, port, lid, attr.lid);
		emit(&record.head);
		for (int index = 0; index < attr.gid_tbl_len && index < GIDS_LISTED; index++)
			emit_gid(context, port, index);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's RDMA devices and their resources, as `rdma resource` lists them. */
#ifndef IBTAP_UTIL_RDMA_NETLINK_H
#define IBTAP_UTIL_RDMA_NETLINK_H

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include "util/util.h"

#define RDMA_SYSFS "/sys/class/infiniband"
#define ATTR(name) RDMA_NLDEV_ATTR_##name

/* By type. One that is missing is NULL. */
typedef const struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX];

struct rdma_devices {
	struct rdma_device {
		uint32_t index;
		char name[64];
	} * at; /* to be freed, also after a failure */
	size_t count, capacity;
};

/* Each returns 0 or a negative errno. So does `visit`. */
int rdma_list_devices(struct rdma_devices *devices);
/* `command` is a RDMA_NLDEV_CMD_RES_*_GET, and `list` the attribute that holds its entries. */
int rdma_list_resources(const struct rdma_device *device, unsigned int command, unsigned int list,
			int (*visit)(void *data, const struct rdma_device *device,
				     attributes entry),
			void *data);

uint64_t attribute_number(const struct nlattr *attribute);

#endif

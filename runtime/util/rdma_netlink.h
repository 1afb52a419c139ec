/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's RDMA devices and their resources, as `rdma resource` lists them. */
#ifndef IBTAP_UTIL_RDMA_NETLINK_H
#define IBTAP_UTIL_RDMA_NETLINK_H

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include "util/util.h"

#define RDMA_SYSFS "/sys/class/infiniband"
#define ATTR(name) RDMA_NLDEV_ATTR_##name

/* What the headers of Linux 5.10 lack. */
#define RDMA_NLDEV_CMD_RES_SRQ_GET (RDMA_NLDEV_CMD_RES_MR_GET_RAW + 2)
#define RDMA_NLDEV_ATTR_RES_SRQ (RDMA_NLDEV_ATTR_RES_RAW + 3)
#define RDMA_NLDEV_ATTR_RES_SRQN (RDMA_NLDEV_ATTR_RES_RAW + 5)
#define RDMA_NLDEV_ATTR_DRIVER_DETAILS (RDMA_NLDEV_ATTR_RES_RAW + 12)

/* By type. One that is missing is NULL. */
typedef const struct nlattr *attributes[ATTR(DRIVER_DETAILS)];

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

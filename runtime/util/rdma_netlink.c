/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Asks the RDMA core for lists, over netlink. */
#include "util/rdma_netlink.h"

struct listing {
	const struct rdma_device *device; /* NULL to list the devices */
	unsigned int list;
	int (*visit)(void *data, const struct rdma_device *device, attributes entry);
	void *data;
};

uint64_t attribute_number(const struct nlattr *attribute)
{
	switch (mnl_attr_get_payload_len(attribute)) {
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	default:
		return mnl_attr_get_u8(attribute);
	}
}

static int index_attribute(const struct nlattr *attribute, void *data)
{
	const struct nlattr **found = data;

	if (mnl_attr_get_type(attribute) < sizeof(attributes) / sizeof(*found))
		found[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static int show(const struct listing *listing, attributes entry)
{
	int error = listing->visit(listing->data, listing->device, entry);

	errno = -error;
	return error ? MNL_CB_ERROR : MNL_CB_OK;
}

static int take_entry(const struct nlattr *entry, void *listing)
{
	attributes found = { 0 };

	mnl_attr_parse_nested(entry, index_attribute, found);
	return show(listing, found);
}

static int take_message(const struct nlmsghdr *message, void *data)
{
	const struct listing *listing = data;
	attributes found = { 0 };

	mnl_attr_parse(message, 0, index_attribute, found);
	if (!listing->device)
		return show(listing, found);
	return found[listing->list] ? mnl_attr_parse_nested(found[listing->list], take_entry, data)
				    : MNL_CB_OK;
}

/* Both NLMSG_ERROR and NLMSG_DONE begin with a status. libmnl alone takes any DONE for success. */
static int take_end(const struct nlmsghdr *message, void *data)
{
	const int *status = mnl_nlmsg_get_payload(message);

	(void)data;
	if (mnl_nlmsg_get_payload_len(message) < sizeof(*status) || *status >= 0)
		return MNL_CB_STOP;
	errno = -*status;
	return MNL_CB_ERROR;
}

/* A socket for each listing, so that one given up half way leaves nothing for the next. */
static int dump(struct listing *listing, unsigned int command)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	mnl_cb_t ends[] = { [NLMSG_ERROR] = take_end, [NLMSG_DONE] = take_end };
	uint64_t buffer[4096];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int status = MNL_CB_ERROR, error;

	request->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (listing->device)
		mnl_attr_put_u32(request, ATTR(DEV_INDEX), listing->device->index);
	/* Without it, the QPs of a driver's own types, such as SRD and DCI, are left out. */
	if (command == RDMA_NLDEV_CMD_RES_QP_GET)
		mnl_attr_put_u8(request, ATTR(DRIVER_DETAILS), 1);
	if (socket && !mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) &&
	    mnl_socket_sendto(socket, request, request->nlmsg_len) >= 0)
		status = MNL_CB_OK;
	while (status == MNL_CB_OK) {
		ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		status = length < 0 ? MNL_CB_ERROR
				    : mnl_cb_run2(buffer, (size_t)length, 0, 0, take_message,
						  listing, ends, ARRAY_SIZE(ends));
	}
	error = status == MNL_CB_ERROR ? ibtap_fail(errno, "RDMA netlink: %m") : 0;
	if (socket)
		mnl_socket_close(socket);
	return error;
}

static int add_device(void *data, const struct rdma_device *none, attributes found)
{
	struct rdma_devices *devices = data;
	struct rdma_device *device;

	(void)none;
	if (!found[ATTR(DEV_INDEX)] || !found[ATTR(DEV_NAME)])
		return 0;
	if (MAKE_ROOM(devices->at, devices->count, devices->capacity))
		return -ENOMEM;
	device = &devices->at[devices->count++];
	device->index = (uint32_t)attribute_number(found[ATTR(DEV_INDEX)]);
	snprintf(device->name, sizeof(device->name), "%s", mnl_attr_get_str(found[ATTR(DEV_NAME)]));
	return 0;
}

int rdma_list_devices(struct rdma_devices *devices)
{
	*devices = (struct rdma_devices){ 0 };
	/* To open the socket would load the RDMA core, on a machine that does without it. */
	if (access(RDMA_SYSFS, F_OK))
		return 0;
	return dump(&(struct listing){ .visit = add_device, .data = devices }, RDMA_NLDEV_CMD_GET);
}

int rdma_list_resources(const struct rdma_device *device, unsigned int command, unsigned int list,
			int (*visit)(void *data, const struct rdma_device *device,
				     attributes entry),
			void *data)
{
	return dump(&(struct listing){ device, list, visit, data }, command);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's PDs, CQs, SRQs, QPs, MRs and connection ids, as `rdma resource` lists them. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "capture/inventory.h"
#include "capture/object_key.h"

#define ATTR(name) RDMA_NLDEV_ATTR_##name

typedef const struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX];

struct resource_kind {
	const char *plural;
	unsigned int command, table;
	enum ibtap_event_type type;
	/* A field of the record, and the attribute that fills it. */
	struct {
		const char *field;
		unsigned int attribute;
	} numbers[8];
};

static const struct resource_kind kinds[] = {
	{ "PDs",
	  RDMA_NLDEV_CMD_RES_PD_GET,
	  ATTR(RES_PD),
	  IBTAP_EVENT_pd_existing,
	  { { "pd", ATTR(RES_PDN) } } },
	{ "CQs",
	  RDMA_NLDEV_CMD_RES_CQ_GET,
	  ATTR(RES_CQ),
	  IBTAP_EVENT_cq_existing,
	  { { "cq", ATTR(RES_CQN) }, { "cqe", ATTR(RES_CQE) } } },
	{ "SRQs",
	  RDMA_NLDEV_CMD_RES_SRQ_GET,
	  ATTR(RES_SRQ),
	  IBTAP_EVENT_srq_existing,
	  { { "srq", ATTR(RES_SRQN) }, { "pd", ATTR(RES_PDN) } } },
	{ "QPs",
	  RDMA_NLDEV_CMD_RES_QP_GET,
	  ATTR(RES_QP),
	  IBTAP_EVENT_qp_existing,
	  { { "qp_num", ATTR(RES_LQPN) },
	    { "qp_type", ATTR(RES_TYPE) },
	    { "pd", ATTR(RES_PDN) },
	    { "state", ATTR(RES_STATE) },
	    { "port", ATTR(PORT_INDEX) },
	    { "dest_qp_num", ATTR(RES_RQPN) } } },
	{ "MRs",
	  RDMA_NLDEV_CMD_RES_MR_GET,
	  ATTR(RES_MR),
	  IBTAP_EVENT_mr_existing,
	  { { "mr", ATTR(RES_MRN) },
	    { "pd", ATTR(RES_PDN) },
	    { "lkey", ATTR(RES_LKEY) },
	    { "rkey", ATTR(RES_RKEY) },
	    { "length", ATTR(RES_MRLEN) },
	    { "iova", ATTR(RES_IOVA) } } },
	{ "connection ids",
	  RDMA_NLDEV_CMD_RES_CM_ID_GET,
	  ATTR(RES_CM_ID),
	  IBTAP_EVENT_cm_existing,
	  { { "qp_num", ATTR(RES_LQPN) },
	    { "port_space", ATTR(RES_PS) },
	    { "state", ATTR(RES_STATE) } } },
};

struct known_object {
	struct object_key key;
	bool seen_made;
	ibtap_name owner; /* of a QP's connection id */
};

struct inventory {
	struct puller *puller;
	uint64_t ts;
	struct device {
		uint32_t index;
		ibtap_name name;
	} * devices;
	size_t device_count, device_capacity;
	struct ibtap_record **records;
	size_t record_count, record_capacity;
	void *known;
	/* What is being listed. */
	const struct device *device;
	const struct resource_kind *kind;
	/* The latest task looked up: objects come in runs. */
	uint32_t task;
	struct ibtap_origin process;
};

static int index_attribute(const struct nlattr *attribute, void *data)
{
	const struct nlattr **found = data;

	if (mnl_attr_get_type(attribute) < RDMA_NLDEV_ATTR_MAX)
		found[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static uint64_t number_in(const struct nlattr *attribute)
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

static void copy_name(char *name, const struct nlattr *attribute)
{
	ibtap_set_name(name, mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute));
}

static struct known_object *know(struct inventory *inventory, struct object_key key)
{
	struct known_object **found = tfind(&key, &inventory->known, object_key_compare), *object;

	if (found)
		return *found;
	object = calloc(1, sizeof(*object));
	if (!object)
		return NULL;
	object->key = key;
	if (tsearch(object, &inventory->known, object_key_compare))
		return object;
	free(object);
	return NULL;
}

/* The kernel names the thread that made the object; the owner is that thread's process. */
static void look_up_task(struct inventory *inventory, uint32_t task)
{
	char line[256];
	FILE *status;

	inventory->task = inventory->process.pid = task;
	snprintf(line, sizeof(line), "/proc/%u/status", task);
	status = fopen(line, "re");
	while (status && fgets(line, sizeof(line), status))
		if (sscanf(line, "Tgid: %u", &inventory->process.pid) == 1)
			break;
	if (status)
		fclose(status);
	ibtap_read_line(line, sizeof(line), "/proc/%u/comm", inventory->process.pid);
	ibtap_set_name(inventory->process.owner, line, SIZE_MAX);
}

static void fill_origin(struct inventory *inventory, struct ibtap_origin *origin, attributes found)
{
	if (found[ATTR(RES_PID)]) {
		if (number_in(found[ATTR(RES_PID)]) != inventory->task)
			look_up_task(inventory, (uint32_t)number_in(found[ATTR(RES_PID)]));
		*origin = inventory->process;
	} else if (found[ATTR(RES_KERN_NAME)]) {
		copy_name(origin->owner, found[ATTR(RES_KERN_NAME)]);
	}
	memcpy(origin->device, inventory->device->name, IBTAP_NAME_SIZE);
}

static bool fill_endpoint(struct ibtap_endpoint *endpoint, const struct nlattr *attribute)
{
	struct sockaddr_in6 ipv6;
	struct sockaddr_in ipv4;

	if (!attribute || mnl_attr_get_payload_len(attribute) < sizeof(ipv6))
		return false;
	memcpy(&ipv4, mnl_attr_get_payload(attribute), sizeof(ipv4));
	memcpy(&ipv6, mnl_attr_get_payload(attribute), sizeof(ipv6));
	if (ipv4.sin_family == AF_INET)
		memcpy(endpoint->address, &ipv4.sin_addr, sizeof(ipv4.sin_addr));
	else if (ipv4.sin_family == AF_INET6)
		memcpy(endpoint->address, &ipv6.sin6_addr, sizeof(ipv6.sin6_addr));
	else
		return false;
	endpoint->family = ipv4.sin_family;
	endpoint->port = ntohs(ipv4.sin_port);
	return true;
}

static void fill_connection(struct inventory *inventory, struct ibtap_cm_record *cm,
			    attributes found)
{
	struct known_object *qp;

	if (fill_endpoint(&cm->src, found[ATTR(RES_SRC_ADDR)]))
		cm->head.absent &= ~IBTAP_BIT(cm, src);
	if (fill_endpoint(&cm->dst, found[ATTR(RES_DST_ADDR)]))
		cm->head.absent &= ~IBTAP_BIT(cm, dst);
	if (IBTAP_HAS(cm, cm, qp_num) &&
	    (qp = know(inventory, object_key(&cm->head, OBJECT_QP, cm->qp_num))))
		memcpy(qp->owner, cm->head.origin.owner, IBTAP_NAME_SIZE);
}

static void fill_numbers(const struct resource_kind *kind, struct ibtap_record *record,
			 attributes found)
{
	for (size_t i = 0; kind->numbers[i].field; i++) {
		const struct nlattr *attribute = found[kind->numbers[i].attribute];
		const struct ibtap_field *field =
			ibtap_field_named(ibtap_event(kind->type)->layout, kind->numbers[i].field);
		uint64_t wide = attribute ? number_in(attribute) : 0;
		uint32_t word = (uint32_t)wide;

		memcpy((char *)record + field->offset,
		       field->size == sizeof(wide) ? (void *)&wide : &word,
		       field->size == sizeof(wide) ? sizeof(wide) : sizeof(word));
		if (attribute)
			record->absent &= ~(1u << field->index);
	}
}

static int take_entry(const struct nlattr *entry, void *data)
{
	struct inventory *inventory = data;
	union ibtap_any_record record;
	struct ibtap_record *copy;
	attributes found = { 0 };

	mnl_attr_parse_nested(entry, index_attribute, found);
	ibtap_record_init(&record, inventory->kind->type, IBTAP_SIDE_KERNEL, inventory->ts);
	fill_origin(inventory, &record.head.origin, found);
	fill_numbers(inventory->kind, &record.head, found);
	if (record.head.type == IBTAP_EVENT_cm_existing)
		fill_connection(inventory, &record.cm, found);
	if (ibtap_reserve(&inventory->records, &inventory->record_capacity,
			  inventory->record_count + 1, sizeof(copy)) ||
	    !(copy = malloc(record.head.size)))
		return MNL_CB_ERROR;
	memcpy(copy, &record, record.head.size);
	inventory->records[inventory->record_count++] = copy;
	return MNL_CB_OK;
}

static int take_message(const struct nlmsghdr *message, void *data)
{
	struct inventory *inventory = data;
	attributes found = { 0 };
	struct device *device;

	mnl_attr_parse(message, 0, index_attribute, found);
	if (inventory->kind)
		return found[inventory->kind->table]
			       ? mnl_attr_parse_nested(found[inventory->kind->table], take_entry,
						       inventory)
			       : MNL_CB_OK;
	if (!found[ATTR(DEV_INDEX)] || !found[ATTR(DEV_NAME)])
		return MNL_CB_OK;
	if (ibtap_reserve(&inventory->devices, &inventory->device_capacity,
			  inventory->device_count + 1, sizeof(*device)))
		return MNL_CB_ERROR;
	device = &inventory->devices[inventory->device_count++];
	device->index = (uint32_t)number_in(found[ATTR(DEV_INDEX)]);
	copy_name(device->name, found[ATTR(DEV_NAME)]);
	return MNL_CB_OK;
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
static int list(struct inventory *inventory, unsigned int command)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	mnl_cb_t ends[] = { [NLMSG_ERROR] = take_end, [NLMSG_DONE] = take_end };
	uint64_t buffer[4096];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int status = MNL_CB_ERROR, error;

	request->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (inventory->device)
		mnl_attr_put_u32(request, ATTR(DEV_INDEX), inventory->device->index);
	if (socket && !mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) &&
	    mnl_socket_sendto(socket, request, request->nlmsg_len) >= 0)
		status = MNL_CB_OK;
	while (status == MNL_CB_OK) {
		ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		status = length < 0 ? MNL_CB_ERROR
				    : mnl_cb_run2(buffer, (size_t)length, 0, 0, take_message,
						  inventory, ends, ARRAY_SIZE(ends));
	}
	error = status == MNL_CB_ERROR ? errno : 0;
	if (socket)
		mnl_socket_close(socket);
	return error;
}

static void list_resources(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->device_count * ARRAY_SIZE(kinds); i++) {
		int error;

		inventory->device = &inventory->devices[i / ARRAY_SIZE(kinds)];
		inventory->kind = &kinds[i % ARRAY_SIZE(kinds)];
		error = list(inventory, inventory->kind->command);
		if (error)
			puller_notice(
				inventory->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT,
				"the %s that %.*s had before the recording are not all listed: %s",
				inventory->kind->plural, IBTAP_NAME_SIZE, inventory->device->name,
				strerror(error));
	}
}

static void note_if_made(const struct ibtap_record *record, void *inventory)
{
	struct known_object *object;
	struct object_key key;

	if (object_of(record, &key) == IBTAP_LIFE_MAKES && (object = know(inventory, key)))
		object->seen_made = true;
}

static void emit(struct inventory *inventory, struct ibtap_record *record)
{
	static const ibtap_name unknown;
	struct known_object **known = NULL;
	struct object_key key;

	if (object_of(record, &key) == IBTAP_LIFE_MAKES)
		known = tfind(&key, &inventory->known, object_key_compare);
	if (known && (*known)->seen_made)
		return;
	/*
	 * rdma_cm makes QPs for others, and netlink does not give a kernel QP's PD. The module that
	 * made the connection id is the one that made the PD. Without an id, the owner is unknown.
	 */
	if (record->type == IBTAP_EVENT_qp_existing && !record->origin.pid &&
	    !strncmp(record->origin.owner, "rdma_cm", IBTAP_NAME_SIZE))
		memcpy(record->origin.owner, known ? (*known)->owner : unknown, IBTAP_NAME_SIZE);
	puller_emit(inventory->puller, record);
}

static int list_devices(struct inventory *inventory)
{
	/* To open the socket would load the RDMA core, on a machine that does without it. */
	return access(INVENTORY_SYSFS, F_OK) ? 0 : list(inventory, RDMA_NLDEV_CMD_GET);
}

static int finish(struct inventory *inventory, int error)
{
	tdestroy(inventory->known, free);
	free(inventory->records);
	free(inventory->devices);
	return error ? ibtap_fail(error, "RDMA netlink: %s", strerror(error)) : 0;
}

int inventory_objects(struct puller *puller, const struct kernel_source *kernel, uint64_t ts)
{
	struct inventory inventory = { .puller = puller, .ts = ts };
	int error = list_devices(&inventory);

	list_resources(&inventory);
	if (inventory.record_count)
		kernel_source_peek(kernel, note_if_made, &inventory);
	for (size_t i = 0; i < inventory.record_count; i++) {
		emit(&inventory, inventory.records[i]);
		free(inventory.records[i]);
	}
	return finish(&inventory, error);
}

int inventory_visit(enum ibtap_event_type type,
		    void (*visit)(const struct ibtap_record *record, void *data), void *data)
{
	struct inventory inventory = { 0 };
	int error = list_devices(&inventory);

	for (inventory.kind = kinds; inventory.kind->type != type; inventory.kind++)
		;
	for (size_t i = 0; i < inventory.device_count; i++) {
		int failure;

		inventory.device = &inventory.devices[i];
		failure = list(&inventory, inventory.kind->command);
		if (failure)
			error = failure;
	}
	for (size_t i = 0; i < inventory.record_count; i++) {
		visit(inventory.records[i], data);
		free(inventory.records[i]);
	}
	return finish(&inventory, error);
}

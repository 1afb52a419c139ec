/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's PDs, CQs, SRQs, QPs, MRs and connection ids, as `rdma resource` lists them. */
#include <netinet/in.h>
#include <search.h>
#include "capture/inventory.h"
#include "capture/object_key.h"
#include "util/process.h"
#include "util/rdma_netlink.h"

struct resource_kind {
	const char *plural;
	unsigned int command, list;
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
	bool seen_made, is_surveyed;
	ibtap_name owner; /* of a QP's connection id */
};

struct inventory {
	struct puller *puller;
	struct kernel_source *kernel; /* or NULL */
	uint64_t ts;
	const struct connection_survey *survey; /* or NULL */
	struct ibtap_record **records;
	size_t record_count, record_capacity;
	void *known;
	const struct resource_kind *kind; /* that is being listed */
	/* The latest task looked up: objects come in runs. */
	uint32_t task;
	struct process_status process;
};

static struct known_object *known_as(const struct inventory *inventory, struct object_key key)
{
	struct known_object **found = tfind(&key, &inventory->known, object_key_compare);

	return found ? *found : NULL;
}

static struct known_object *know(struct inventory *inventory, struct object_key key)
{
	struct known_object *object = known_as(inventory, key);

	if (object)
		return object;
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
static void fill_owner(struct inventory *inventory, struct ibtap_origin *origin, attributes found)
{
	if (found[ATTR(RES_PID)]) {
		uint32_t task = (uint32_t)attribute_number(found[ATTR(RES_PID)]);

		if (task != inventory->task)
			process_read_status(inventory->task = task, &inventory->process);
		origin->pid = inventory->process.pid;
		ibtap_set_name(origin->owner, inventory->process.name, SIZE_MAX);
	} else if (found[ATTR(RES_KERN_NAME)]) {
		ibtap_set_name(origin->owner, mnl_attr_get_str(found[ATTR(RES_KERN_NAME)]),
			       SIZE_MAX);
	}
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
		uint64_t wide = attribute ? attribute_number(attribute) : 0;
		uint32_t word = (uint32_t)wide;

		memcpy((char *)record + field->offset,
		       field->size == sizeof(wide) ? (void *)&wide : &word,
		       field->size == sizeof(wide) ? sizeof(wide) : sizeof(word));
		if (attribute)
			record->absent &= ~(1u << field->index);
	}
}

static int keep(struct inventory *inventory, const struct ibtap_record *record)
{
	struct ibtap_record *copy;

	if (MAKE_ROOM(inventory->records, inventory->record_count, inventory->record_capacity) ||
	    !(copy = malloc(record->size)))
		return -ENOMEM;
	memcpy(copy, record, record->size);
	inventory->records[inventory->record_count++] = copy;
	return 0;
}

static int keep_numbers(struct inventory *inventory, const struct resource_kind *kind,
			const struct ibtap_origin *origin, attributes found)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, kind->type, IBTAP_SIDE_KERNEL, inventory->ts);
	record.head.origin = *origin;
	fill_numbers(kind, &record.head, found);
	if (kind->type == IBTAP_EVENT_cm_existing)
		fill_connection(inventory, &record.cm, found);
	return keep(inventory, &record.head);
}

/* The peer's number comes with the packet numbers, which tell QPs of equal numbers apart. */
static int survey_qp(struct inventory *inventory, const struct ibtap_origin *origin,
		     attributes found)
{
	static const struct resource_kind settings = { .type = IBTAP_EVENT_qp_settings,
						       .numbers = {
							       { "qp_num", ATTR(RES_LQPN) },
							       { "dest_qp_num", ATTR(RES_RQPN) },
							       { "sq_psn", ATTR(RES_SQ_PSN) },
							       { "rq_psn", ATTR(RES_RQ_PSN) } } };
	static const struct resource_kind progress = { .type = IBTAP_EVENT_qp_progress,
						       .numbers = {
							       { "qp_num", ATTR(RES_LQPN) },
							       { "sq_psn", ATTR(RES_SQ_PSN) },
							       { "rq_psn", ATTR(RES_RQ_PSN) } } };
	const struct nlattr *peer = found[ATTR(RES_RQPN)];
	int error = 0;

	if (inventory->survey->is_first) {
		found[ATTR(RES_RQPN)] = NULL;
		error = keep_numbers(inventory, inventory->kind, origin, found);
		found[ATTR(RES_RQPN)] = peer;
		if (!error && peer && attribute_number(peer))
			error = keep_numbers(inventory, &settings, origin, found);
	}
	return error ?: keep_numbers(inventory, &progress, origin, found);
}

/* The recorder knows more of a QP than netlink tells. Its records come ahead of the entry. */
static int keep_surveyed(struct inventory *inventory)
{
	union ibtap_any_record record;
	struct known_object *qp;
	struct object_key key;

	while (inventory->kernel && kernel_source_next_surveyed(inventory->kernel, &record)) {
		record.head.ts = inventory->ts;
		if (object_of(&record.head, &key) == IBTAP_LIFE_KEPT)
			continue;
		qp = know(inventory, key);
		if (!qp || keep(inventory, &record.head))
			return -ENOMEM;
		qp->is_surveyed = true;
	}
	return 0;
}

static int take_qp(struct inventory *inventory, const struct ibtap_origin *origin, attributes found)
{
	const struct ibtap_record head = { .side = IBTAP_SIDE_KERNEL, .origin = *origin };
	const struct nlattr *number = found[ATTR(RES_LQPN)];
	int error = keep_surveyed(inventory);
	const struct known_object *qp =
		number ? known_as(inventory, object_key(&head, OBJECT_QP, attribute_number(number)))
		       : NULL;

	return error || (qp && qp->is_surveyed)
		       ? error
		       : keep_numbers(inventory, inventory->kind, origin, found);
}

static int take_entry(void *data, const struct rdma_device *device, attributes found)
{
	struct inventory *inventory = data;
	const struct connection_survey *survey = inventory->survey;
	struct ibtap_origin origin = { 0 };

	fill_owner(inventory, &origin, found);
	ibtap_set_name(origin.device, device->name, sizeof(device->name));
	if (survey && !survey->wants(survey->data, origin.pid))
		return 0;
	if (inventory->kind->type == IBTAP_EVENT_qp_existing)
		return (survey ? survey_qp : take_qp)(inventory, &origin, found);
	return keep_numbers(inventory, inventory->kind, &origin, found);
}

static bool is_asked_for(const struct connection_survey *survey, const struct resource_kind *kind)
{
	return !survey || kind->type == IBTAP_EVENT_qp_existing ||
	       (survey->is_first && kind->type == IBTAP_EVENT_cm_existing);
}

static void list_resources(struct inventory *inventory, const struct rdma_device *device)
{
	for (const struct resource_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		int error;

		if (!is_asked_for(inventory->survey, kind))
			continue;
		inventory->kind = kind;
		error = rdma_list_resources(device, kind->command, kind->list, take_entry,
					    inventory);
		if (error)
			puller_notice(
				inventory->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT,
				"the %s that %s had before the recording are not all listed: %s",
				kind->plural, device->name, strerror(-error));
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
	const struct known_object *known = NULL;
	struct object_key key;

	if (object_of(record, &key) != IBTAP_LIFE_KEPT)
		known = known_as(inventory, key);
	if (known && known->seen_made)
		return;
	/*
	 * rdma_cm makes QPs for others, and netlink does not give a kernel QP's PD. The module that
	 * made the connection id is the one that made the PD. Without an id, the owner is unknown.
	 */
	if (record->type == IBTAP_EVENT_qp_existing && !record->origin.pid &&
	    !strncmp(record->origin.owner, "rdma_cm", IBTAP_NAME_SIZE))
		memcpy(record->origin.owner, known ? known->owner : unknown, IBTAP_NAME_SIZE);
	puller_emit(inventory->puller, record);
}

static int take_inventory(struct inventory inventory)
{
	struct rdma_devices devices;
	int error = rdma_list_devices(&devices);

	for (size_t i = 0; i < devices.count; i++)
		list_resources(&inventory, &devices.at[i]);
	if (inventory.record_count && inventory.kernel)
		kernel_source_peek(inventory.kernel, note_if_made, &inventory);
	for (size_t i = 0; i < inventory.record_count; i++) {
		emit(&inventory, inventory.records[i]);
		free(inventory.records[i]);
	}
	tdestroy(inventory.known, free);
	free(inventory.records);
	free(devices.at);
	return error;
}

int inventory_objects(struct puller *puller, struct kernel_source *kernel, uint64_t ts)
{
	return take_inventory((struct inventory){ .puller = puller, .kernel = kernel, .ts = ts });
}

int inventory_connections(struct puller *puller, const struct connection_survey *survey)
{
	return take_inventory(
		(struct inventory){ .puller = puller, .ts = ibtap_now(), .survey = survey });
}

static int take_role(void *data, const struct rdma_device *device, attributes found)
{
	struct inventory *inventory = data;
	union ibtap_any_record record;

	(void)device, (void)found;
	while (kernel_source_next_surveyed(inventory->kernel, &record))
		if (record.head.type == IBTAP_EVENT_qp_role)
			puller_emit(inventory->puller, &record.head);
	return 0;
}

int inventory_commands(struct puller *puller, struct kernel_source *kernel)
{
	struct inventory inventory = { .puller = puller, .kernel = kernel };
	struct rdma_devices devices;
	int error = rdma_list_devices(&devices);

	for (size_t i = 0; i < devices.count; i++)
		rdma_list_resources(&devices.at[i], RDMA_NLDEV_CMD_RES_QP_GET, ATTR(RES_QP),
				    take_role, &inventory);
	free(devices.at);
	return error;
}

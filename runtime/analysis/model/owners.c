/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Devices, the processes and modules that own objects, and the places that they call from. */
#include "analysis/model/addresses.h"
#include "analysis/model/coverage.h"
#include "analysis/model/owners.h"
#include "analysis/model/ports.h"

static uint64_t hash_name(const char *name)
{
	return hash_bytes(0, name, strnlen(name, IBTAP_NAME_SIZE));
}

const char *keep_name(struct model *model, const char *name)
{
	return name[0] ? arena_printf(&model->arena, "%.*s", IBTAP_NAME_SIZE, name) : "unknown";
}

static void set_driver(struct device *device, const char *name)
{
	device->driver = driver_named(name);
	device->is_software = device->driver == DRIVER_RXE || device->driver == DRIVER_SIW;
}

static __attribute__((noinline)) struct device *device_named(struct model *model, const char *name)
{
	struct host *host = model->input->host;
	struct device *device = hash_get(&model->devices, SCOPE(host), hash_name(name));

	if (!device) {
		device = ARENA_NEW(&model->arena, struct device);
		device->host = host;
		memcpy(device->raw_name, name, IBTAP_NAME_SIZE);
		device->name = keep_name(model, name);
		set_driver(device, name);
		hash_put(&model->arena, &model->devices, SCOPE(host), hash_name(name), device);
	}
	return host->latest_device = device;
}

struct device *device_of(struct model *model, const struct ibtap_record *record)
{
	struct device *device = model->input->host->latest_device;

	return device && !memcmp(device->raw_name, record->origin.device, IBTAP_NAME_SIZE)
		       ? device
		       : device_named(model, record->origin.device);
}

void on_port(struct model *model, const struct ibtap_port_record *record)
{
	struct device *device = device_of(model, &record->head);
	struct port *port = port_of(model, device, record->port);

	note_capture_start(model, &record->head);
	if (IBTAP_HAS(record, port, driver))
		set_driver(device, record->driver);
	if (record->lid && record->link_layer == IBTAP_LINK_INFINIBAND)
		learn_lid(model, device, record->lid);
	device->is_ethernet |= record->link_layer == IBTAP_LINK_ETHERNET;
	device->active_mtu = MAX(device->active_mtu, record->active_mtu);
	if (IBTAP_HAS(record, port, driver) && !port->summary.driver)
		port->summary.driver = keep_name(model, record->driver);
	port->summary.link_layer = record->link_layer ?: port->summary.link_layer;
	port->summary.active_mtu = record->active_mtu ?: port->summary.active_mtu;
	if (IBTAP_HAS(record, port, state))
		set_port_state(model, port, record->state);
}

/* Containers on one host use the same pids. */
static uint64_t owner_id(const struct model *model, const struct ibtap_origin *origin)
{
	return origin->pid ? model->input->pid_namespace << 31 ^ origin->pid
			   : hash_name(origin->owner) | 1ull << 63;
}

char *format_on_host(char *text, const char *name, const struct host *host)
{
	if (host->is_only_host)
		return format_phrase(text, "%s", name);
	return format_phrase(text, "%s on %s", name, host->summary.name);
}

void set_rank(struct model *model, struct owner *owner, uint32_t rank)
{
	struct owner_summary *summary = &owner->summary;

	summary->rank = rank;
	summary->label =
		arena_printf(&model->arena, "%s%s", rank == UNKNOWN ? "" : PHRASE("rank %u ", rank),
			     OWNER_LABEL(summary->name, summary->pid));
}

static void name_owner(struct model *model, struct owner *owner, const char *name)
{
	owner->summary.name = keep_name(model, name);
	set_rank(model, owner, owner->summary.rank);
}

static struct owner *new_owner(struct model *model, const struct ibtap_origin *origin)
{
	struct owner *owner = ARENA_NEW(&model->arena, struct owner);

	owner->host = model->input->host;
	owner->first_ts = model->now;
	owner->summary.host = &owner->host->summary;
	owner->summary.pid = origin->pid;
	owner->summary.rank = owner->summary.exit_code = owner->summary.signal = UNKNOWN;
	name_owner(model, owner, origin->owner);
	hash_put(&model->arena, &model->owners, SCOPE(owner->host), owner_id(model, origin), owner);
	return owner;
}

struct owner *owner_of(struct model *model, const struct ibtap_record *record)
{
	const struct ibtap_origin *origin = &record->origin;
	struct owner *owner =
		hash_get(&model->owners, SCOPE(model->input->host), owner_id(model, origin));
	bool creates =
		record->type == IBTAP_EVENT_process_start ||
		record->type == IBTAP_EVENT_qp_create || record->type == IBTAP_EVENT_cq_create ||
		record->type == IBTAP_EVENT_mr_reg || record->type == IBTAP_EVENT_cm_create_id;

	/*
	 * The kernel still tears objects down under an ended process's pid. Making one shows that
	 * the pid was reused.
	 */
	if (!owner || (owner->exit_ts && creates))
		owner = new_owner(model, origin);
	if (is_user_record(record) && !owner->is_preloaded) {
		owner->is_preloaded = true;
		owner->hidden |= model->input->hidden;
		/* The kernel knows a thread's name only. */
		if (origin->owner[0])
			name_owner(model, owner, origin->owner);
	}
	return owner;
}

bool is_echo(struct model *model, const struct ibtap_record *record)
{
	return !is_user_record(record) && record->origin.pid &&
	       owner_of(model, record)->is_preloaded;
}

uint64_t id_scope(struct model *model, const struct ibtap_record *record)
{
	return hash_pair(SCOPE(device_of(model, record)),
			 is_user_record(record) ? SCOPE(owner_of(model, record)) : 0);
}

/* The inline wrappers of libibverbs and librdmacm say nothing of the caller. */
static bool is_wrapper(const char *symbol)
{
	static const char *const prefixes[] = { "ibv_reg_",    "__ibv_reg_",	  "rdma_reg_",
						"rdma_dereg_", "ibv_create_",	  "ibv_alloc_",
						"ibv_post_",   "ibv_wr_complete", "rdma_post_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(symbol, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* "function (file.c:12)" without the place. */
static const char *function_of(struct model *model, const char *frame)
{
	const char *place = strstr(frame, " (");

	return place ? arena_printf(&model->arena, "%.*s", (int)(place - frame), frame) : frame;
}

/* These make, destroy or list objects for their caller, who is then the one to name. */
static bool acts_for_caller(const char *symbol)
{
	static const char *const names[] = { "rdma_create_qp",	"rdma_create_qp_ex",
					     "rdma_create_srq", "rdma_create_srq_ex",
					     "rdma_create_ep",	"rdma_get_request",
					     "rdma_destroy_qp", "rdma_destroy_srq",
					     "rdma_destroy_ep", "ibv_get_device_list" };
	size_t length = strcspn(symbol, " +");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i]) == length && !strncmp(symbol, names[i], length))
			return true;
	return false;
}

static const char *symbol_at(struct model *model, const struct ibtap_record *record,
			     uint64_t address)
{
	return ibtap_reader_symbol(model->reader, model->file, record->side, record->origin.pid,
				   address, record->ts);
}

static void name_site(struct model *model, struct site_summary *site,
		      const struct ibtap_record *record, const uint64_t *stack, size_t depth)
{
	size_t first = 0;

	for (size_t i = 0; i + 1 < depth && i < SITE_FRAMES && is_user_record(record); i++)
		if (acts_for_caller(symbol_at(model, record, stack[i]) ?: ""))
			first = i + 1;
	for (size_t i = first; i < depth && site->frame_count < SITE_FRAMES; i++) {
		const char *symbol = symbol_at(model, record, stack[i]);

		if (!symbol)
			site->frames[site->frame_count++] =
				arena_printf(&model->arena, "%s", MEMORY_TEXT(stack[i]));
		else if (site->frame_count || i + 1 == depth || !is_wrapper(symbol))
			site->frames[site->frame_count++] =
				arena_printf(&model->arena, "%s", symbol);
	}
	if (site->frame_count)
		site->name = function_of(model, site->frames[0]);
}

/* An unrolled loop calls from several addresses on one line. */
static struct site *first_namesake(struct model *model, struct site *site)
{
	const struct site_summary *summary = &site->summary;
	uint64_t scope = SCOPE(site->owner) + 1, id = 0;
	struct site *first;

	for (size_t i = 0; i < summary->frame_count; i++)
		id = hash_text(id + 1, summary->frames[i]);
	first = hash_get(&model->sites, scope, id) ?: site;
	hash_put(&model->arena, &model->sites, scope, id, first);
	return first;
}

struct site *site_of(struct model *model, const struct ibtap_record *record)
{
	struct owner *owner = owner_of(model, record);
	size_t depth;
	const uint64_t *stack = ibtap_record_tail(record, &depth);
	uint64_t id = 0;
	struct site *site;

	for (size_t i = 0; i < depth && i < 2 * SITE_FRAMES; i++)
		id = hash_pair(id + 1, stack[i]);
	site = hash_get(&model->sites, SCOPE(owner), id);
	if (!site) {
		site = ARENA_NEW(&model->arena, struct site);
		site->owner = owner;
		site->summary.owner = &owner->summary;
		name_site(model, &site->summary, record, stack, depth);
		site = first_namesake(model, site);
		hash_put(&model->arena, &model->sites, SCOPE(owner), id, site);
	}
	return site;
}

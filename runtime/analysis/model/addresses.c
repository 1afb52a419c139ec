/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which device has which GID or LID. Unrelated networks can use the same one. */
#include "analysis/model/addresses.h"
#include "analysis/model/gids.h"

/* Stands for the holders of an address that has more than one. */
static struct device several;

static uint64_t gid_id(const uint8_t *gid)
{
	return hash_bytes(0, gid, sizeof(ibtap_gid)) | 1ull << 63;
}

/* With a GRH, the LID may be a router's. */
static uint64_t id_of(const struct address *address)
{
	return address->has_gid ? gid_id(address->gid) : address->lid;
}

static void add_holder(struct model *model, uint64_t scope, uint64_t id, struct device *device)
{
	const struct device *known = hash_get(&model->addresses, scope, id);

	hash_put(&model->arena, &model->addresses, scope, id,
		 known && known != device ? &several : device);
}

void learn_gid(struct model *model, struct device *device, const uint8_t *gid)
{
	uint64_t id = gid_id(gid);

	add_holder(model, SCOPE(device), id, device);
	add_holder(model, SCOPE(device->host), id, device);
	add_holder(model, 0, id, device);
}

/* A host's cards are often in separate subnets, so a LID on the same host is no nearer than any. */
void learn_lid(struct model *model, struct device *device, uint32_t lid)
{
	device->lid = lid;
	model->lid_bits |= lid;
	add_holder(model, SCOPE(device), lid, device);
	add_holder(model, 0, lid, device);
}

static struct device *nearest_holder(const struct model *model, const struct device *from,
				     uint64_t id)
{
	return hash_get(&model->addresses, SCOPE(from), id)
		       ?: hash_get(&model->addresses, SCOPE(from->host), id)
			  ?: hash_get(&model->addresses, 0, id);
}

struct device *device_at(const struct model *model, const struct device *from,
			 const struct address *address)
{
	struct device *device = nearest_holder(model, from, id_of(address));

	return device == &several ? NULL : device;
}

/* With an LMC a port answers to a block of LIDs, whose size divides every port's first LID. */
static bool may_answer_to(const struct model *model, const struct device *device, uint32_t lid)
{
	return !device->lid || lid - device->lid < (model->lid_bits & -model->lid_bits);
}

enum reach reach(const struct model *model, const struct qp *from, const struct qp *to)
{
	const struct address *address = &from->path.to;
	uint64_t id = id_of(address);
	const struct device *holder = nearest_holder(model, from->device, id);

	if (holder == &several)
		return hash_get(&model->addresses, SCOPE(to->device), id) ? REACH_SHARED : REACH_NO;
	if (holder)
		return holder == to->device ? REACH_YES : REACH_NO;
	if (address->has_gid ? to->path.has_sgid
			     : id && !may_answer_to(model, to->device, address->lid))
		return REACH_NO;
	return REACH_UNKNOWN;
}

/* A listener on IPv6's wildcard knows an IPv4 peer by a mapped address. */
uint64_t hash_ip_address(const struct ibtap_endpoint *endpoint)
{
	uint8_t address[sizeof(endpoint->address)] = { 0 };
	size_t skipped = is_ipv4_gid(endpoint->address) ? sizeof(address) - 4 : 0;

	memcpy(address, endpoint->address + skipped, sizeof(address) - skipped);
	return hash_bytes(0, address, sizeof(address));
}

uint64_t hash_endpoint(const struct ibtap_endpoint *endpoint)
{
	return hash_pair(hash_ip_address(endpoint), endpoint->port);
}

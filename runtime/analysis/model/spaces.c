/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whose memory an address under a key is. */
#include "analysis/model/access.h"

struct location location_in(const struct key *key, uint64_t scope, uint32_t value, uint64_t address)
{
	if (!key)
		return (struct location){ NULL, NULL, scope, value, address };
	if (key->has_address)
		return (struct location){ key, key->owner, 0, value,
					  address - key->base + key->address };
	return (struct location){ key, NULL, hash_pair(SCOPE(key), key->opened_ts), value,
				  address };
}

struct location locate_sge(const struct model *model, const struct device *device,
			   const struct ibtap_sge *sge)
{
	return location_in(live_key(model, device, sge->lkey, false), SCOPE(device), sge->lkey,
			   sge->addr);
}

struct location locate_target(const struct model *model, const struct qp *qp,
			      const struct qp *target, const struct request *request)
{
	const struct address *to = qp->transport->is_addressed && request->destination
					   ? &request->destination->address
					   : &qp->path.to;
	uint64_t scope = target			  ? SCOPE(target->device)
			 : to->has_gid || to->lid ? hash_bytes(0, to, sizeof(*to))
						  : SCOPE(qp);

	return location_in(target ? live_key(model, target->device, request->rkey, true) : NULL,
			   scope, request->rkey, request->remote_addr);
}

struct space *find_space(const struct model *model, const struct location *location)
{
	return location->owner ? &location->owner->memory.space
			       : hash_get(&model->spaces, location->scope, location->value);
}

struct space *space_of(struct model *model, const struct location *location)
{
	struct space *space = find_space(model, location);

	if (!space) {
		space = ARENA_NEW(&model->arena, struct space);
		space->scope = location->scope;
		space->key = location->value;
		hash_put(&model->arena, &model->spaces, space->scope, space->key, space);
	}
	space->owner = location->owner;
	return space;
}

void leave_space(struct model *model, struct access *access)
{
	struct space *space = access->space;

	if (!space)
		return;
	access->space = NULL;
	ranges_remove(&space->accesses[is_writing(access->kind)], &access->range);
	if (space->owner || space->accesses[0].root || space->accesses[1].root)
		return;
	hash_remove(&model->spaces, space->scope, space->key);
	arena_release(&model->arena, space, sizeof(*space));
}

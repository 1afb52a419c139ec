/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* MRs, and the history of their keys. */
#include "analysis/model/accesses.h"
#include "analysis/model/keys.h"
#include "analysis/model/owners.h"

static struct key *newest_key(const struct model *model, const struct device *device,
			      uint32_t value, bool is_remote)
{
	struct key *key = is_remote ? hash_get(&model->remote_keys, SCOPE(device), value) : NULL;

	return key ?: hash_get(&model->keys, SCOPE(device), value);
}

const struct key *key_at(const struct model *model, const struct device *device, uint32_t value,
			 bool is_remote, uint64_t ts)
{
	const struct key *key = newest_key(model, device, value, is_remote);

	while (key && key->opened_ts > ts && key->older)
		key = key->older;
	return key && (is_remote ? key->rkey : key->lkey) == value ? key : NULL;
}

const struct key *live_key(const struct model *model, const struct device *device, uint32_t value,
			   bool is_remote)
{
	const struct key *key = newest_key(model, device, value, is_remote);

	return key && !key_closed_ts(key) ? key : NULL;
}

void key_use(struct model *model, const struct device *device, uint32_t lkey)
{
	struct key *key = newest_key(model, device, lkey, false);

	if (!key || !key->site || key->closed_ts)
		return;
	ANNOUNCE(model, KEY_USED, .key = key);
	key->registrations_at_use = key->site->summary.registered;
}

uint64_t key_closed_ts(const struct key *key)
{
	return key->is_shared ? 0 : key->closed_ts ?: key->owner->exit_ts;
}

bool key_covers(const struct key *key, uint64_t addr, uint64_t length)
{
	return !key->has_range || (addr >= key->base && length <= key->length &&
				   addr - key->base <= key->length - length);
}

static void forget_oldest(struct model *model, struct key_history *history)
{
	struct key *key = history->oldest;

	history->oldest = key->next_closed;
	history->count--;
	history->has_forgotten = true;
	if (key->older)
		key->older->newer = key->newer;
	if (key->newer)
		key->newer->older = key->older;
	else if (key->older)
		hash_put(&model->arena, &model->keys, SCOPE(key->device), key->lkey, key->older);
	else
		hash_remove(&model->keys, SCOPE(key->device), key->lkey);
	if (hash_get(&model->remote_keys, SCOPE(key->device), key->rkey) == key)
		hash_remove(&model->remote_keys, SCOPE(key->device), key->rkey);
	arena_release(&model->arena, key, sizeof(*key));
}

static void close_key(struct model *model, struct key *key, enum key_end end)
{
	struct key_history *history = &model->closed_keys[key->is_fast];

	if (key->closed_ts)
		return;
	key->closed_ts = key->owner->exit_ts ?: model->now;
	key->end = key->owner->exit_ts ? KEY_OWNER_EXITED : end;
	if (history->count == KEY_HISTORY)
		forget_oldest(model, history);
	*(history->count++ ? &history->newest->next_closed : &history->oldest) = key;
	history->newest = key;
}

static struct key *open_key(struct model *model, const struct key *described)
{
	struct key *older = newest_key(model, described->device, described->lkey, false), *key;

	if (older)
		close_key(model, older, older->is_fast ? KEY_INVALIDATED : KEY_DEREGISTERED);
	key = ARENA_NEW(&model->arena, struct key);
	*key = *described;
	key->opened_ts = model->now;
	key->older = older;
	if (older)
		older->newer = key;
	hash_put(&model->arena, &model->keys, SCOPE(key->device), key->lkey, key);
	if (key->rkey != key->lkey)
		hash_put(&model->arena, &model->remote_keys, SCOPE(key->device), key->rkey, key);
	return key;
}

void key_open_fast(struct model *model, struct qp *qp, const struct ibtap_send_record *record)
{
	if (!IBTAP_HAS(record, send, rkey))
		return;
	open_key(model,
		 &(struct key){
			 .device = qp->device,
			 .owner = qp->owner,
			 .side = qp->summary.side,
			 .pd = qp->pd,
			 .lkey = record->rkey,
			 .rkey = record->rkey,
			 .access = FIELD(record, send, access),
			 .base = record->access & IBTAP_ACCESS_ZERO_BASED ? 0 : record->remote_addr,
			 .length = record->mr_length,
			 .has_range = IBTAP_HAS(record, send, remote_addr) &&
				      IBTAP_HAS(record, send, mr_length),
			 .is_fast = true,
		 });
}

void key_invalidate(struct model *model, const struct device *device, uint32_t rkey)
{
	struct key *key = newest_key(model, device, rkey, true);

	if (key && key->is_fast)
		close_key(model, key, KEY_INVALIDATED);
}

static bool is_fast_mr(const struct ibtap_mr_record *record)
{
	return IBTAP_HAS(record, mr, mr_type) && !is_user_record(&record->head) &&
	       (record->mr_type == IBTAP_MRT_MEM_REG || record->mr_type == IBTAP_MRT_SG_GAPS ||
		record->mr_type == IBTAP_MRT_INTEGRITY);
}

static void count_registration(struct model *model, struct site *site, uint64_t length)
{
	struct site_summary *summary = &site->summary;

	if (!summary->registered++)
		LIST_ADD(&model->arena, &model->result.sites, summary);
	summary->live_bytes += length;
	if (summary->registered - summary->deregistered > summary->peak)
		summary->peak++;
}

static void count_deregistration(struct site *site, uint64_t length)
{
	if (site->summary.deregistered == site->summary.registered)
		return;
	site->summary.deregistered++;
	site->summary.live_bytes -= length;
	site->owner->work++;
}

/* Its key is the device's, and takes any address in any PD. */
static void register_null_mr(struct model *model, const struct ibtap_mr_record *record)
{
	struct device *device = device_of(model, &record->head);
	const struct key *key = newest_key(model, device, record->lkey, false);

	if (!key || !key->is_shared)
		open_key(model, &(struct key){ .device = device,
					       .owner = owner_of(model, &record->head),
					       .side = IBTAP_SIDE_USER,
					       .pd = UNKNOWN,
					       .lkey = record->lkey,
					       .rkey = record->lkey,
					       .access = UNKNOWN,
					       .is_shared = true });
}

static void register_mr(struct model *model, const struct ibtap_mr_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct key described = {
		.device = device_of(model, head),
		.owner = owner_of(model, head),
		.side = head->side,
		.pd = FIELD(record, mr, pd),
		.lkey = record->lkey,
		.rkey = FIELD_OR(record, mr, rkey, record->lkey),
		.access = FIELD(record, mr, access),
		.base = FIELD_OR(record, mr, iova, record->addr),
		.address = record->addr,
		.length = record->length,
		.has_range = IBTAP_HAS(record, mr, length) && record->length &&
			     (IBTAP_HAS(record, mr, iova) || IBTAP_HAS(record, mr, addr)) &&
			     !(record->access & IBTAP_ACCESS_ZERO_BASED),
		.is_older_than_trace = head->type == IBTAP_EVENT_mr_existing,
	};
	struct key *key = newest_key(model, described.device, record->lkey, false);

	described.has_address =
		described.has_range && IBTAP_HAS(record, mr, addr) && head->origin.pid;
	if (is_user_record(head))
		described.owner->mr_rights |= described.access;
	if (key && !key_closed_ts(key) &&
	    (key->side != head->side || described.is_older_than_trace)) {
		/* The other side's view of the same call. */
		if (!is_user_record(head) || key->side == head->side)
			return;
		if (key->site)
			count_deregistration(key->site, key->length);
		described.older = key->older;
		described.opened_ts = key->opened_ts;
		*key = described;
	} else {
		key = open_key(model, &described);
	}
	if (is_echo(model, head))
		return;
	key->site = site_of(model, head);
	key->site->device = key->device;
	if (!key->is_older_than_trace)
		ANNOUNCE(model, MR_REGISTERED, .key = key);
	count_registration(model, key->site, key->length);
}

static void deregister_mr(struct model *model, const struct ibtap_mr_record *record)
{
	const struct ibtap_record *head = &record->head;
	struct key *key = newest_key(model, device_of(model, head), record->lkey, false);

	if (!key || key->is_shared ||
	    (key->owner->summary.pid != head->origin.pid && key->side == head->side))
		return;
	close_key(model, key, KEY_DEREGISTERED);
	/* What the kernel frees for a program that has ended is still that program's leftover. */
	if (key->side != head->side || key->closing_site)
		return;
	key->closing_site = site_of(model, head);
	if (!key->owner->exit_ts)
		overlap_by_deregistration(model, key);
	if (key->site)
		count_deregistration(key->site, key->length);
}

void on_mr(struct model *model, const struct ibtap_mr_record *record)
{
	bool is_end = record->head.type == IBTAP_EVENT_mr_dereg;

	if (record->error)
		return;
	if (is_fast_mr(record) && is_end)
		count_deregistration(site_of(model, &record->head), 0);
	else if (is_fast_mr(record))
		count_registration(model, site_of(model, &record->head), 0);
	if (!IBTAP_HAS(record, mr, lkey))
		return;
	if (is_end)
		deregister_mr(model, record);
	else if (is_user_record(&record->head) && record->mr_type == IBTAP_MRT_DMA)
		register_null_mr(model, record);
	else if (!is_fast_mr(record))
		register_mr(model, record);
}

void on_pages(struct model *model, const struct ibtap_pages_record *record)
{
	struct key *key = newest_key(model, device_of(model, &record->head), record->lkey, false);

	if (key && record->head.type == IBTAP_EVENT_pages_lost)
		key->has_lost_pages = key->owner->memory.has_lost_pages = true;
}

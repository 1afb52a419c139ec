/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* See address_filter.h. */
#include "output/address_filter.h"
#include "abi/traits.h"

/* In place of a QP's number, since an SRQ's receive may complete on any. */
#define ANY_QP UINT32_MAX

/* The requests of one queue with one wr_id, which complete in the order of their posts. */
struct namesakes {
	uint64_t posted, completed;
};

static bool covers(uint64_t address, uint64_t start, uint64_t length)
{
	return address >= start && address - start < length;
}

static bool is_covered(const struct address_filter *filter, uint32_t key, uint64_t start,
		       uint64_t length)
{
	const uint64_t *alias = hash_get(&filter->aliases, 0, key);

	return covers(filter->address, start, length) || (alias && covers(*alias, start, length));
}

static bool is_in_sges(const struct address_filter *filter, const struct ibtap_record *record)
{
	size_t count;
	const struct ibtap_sge *sges = ibtap_record_tail(record, &count);

	for (size_t i = 0; i < count; i++)
		if (is_covered(filter, sges[i].lkey, sges[i].addr, sges[i].length))
			return true;
	return false;
}

static bool take_mr(struct address_filter *filter, uint64_t scope,
		    const struct ibtap_mr_record *record)
{
	bool has_addr = IBTAP_HAS(record, mr, addr) &&
			covers(filter->address, record->addr, record->length);
	bool is_picked = has_addr || (IBTAP_HAS(record, mr, iova) &&
				      covers(filter->address, record->iova, record->length));
	uint64_t *alias;

	if (record->head.type == IBTAP_EVENT_mr_dereg) {
		is_picked |= !!hash_get(&filter->keys, scope, record->lkey);
		hash_remove(&filter->keys, scope, record->lkey);
		return is_picked;
	}
	if (!is_picked || record->error)
		return is_picked;
	hash_put(&filter->arena, &filter->keys, scope, record->lkey, filter);
	if (!has_addr || !IBTAP_HAS(record, mr, iova) || record->iova == record->addr)
		return true;
	alias = ARENA_NEW(&filter->arena, uint64_t);
	*alias = filter->address - record->addr + record->iova;
	hash_put(&filter->arena, &filter->aliases, 0, record->lkey, alias);
	hash_put(&filter->arena, &filter->aliases, 0, record->rkey, alias);
	return true;
}

static uint64_t queue_of(uint64_t scope, uint32_t qp_num, bool is_receive)
{
	return hash_pair(scope, 2ull * qp_num + is_receive);
}

static bool expect_completion(struct address_filter *filter, uint64_t queue, uint64_t wr_id,
			      bool is_picked)
{
	struct namesakes *namesakes = hash_get(&filter->requests, queue, wr_id);

	if (!namesakes) {
		namesakes = ARENA_NEW(&filter->arena, struct namesakes);
		hash_put(&filter->arena, &filter->requests, queue, wr_id, namesakes);
	}
	if (is_picked)
		hash_put(&filter->arena, &filter->picked, (uintptr_t)namesakes, namesakes->posted,
			 filter);
	namesakes->posted++;
	return is_picked;
}

/* Returns whether its request was picked, or -1 if the queue has no such request. */
static int complete(struct address_filter *filter, uint64_t queue, uint64_t wr_id)
{
	struct namesakes *namesakes = hash_get(&filter->requests, queue, wr_id);
	bool is_picked;

	if (!namesakes)
		return -1;
	is_picked = hash_get(&filter->picked, (uintptr_t)namesakes, namesakes->completed);
	hash_remove(&filter->picked, (uintptr_t)namesakes, namesakes->completed);
	if (++namesakes->completed == namesakes->posted) {
		hash_remove(&filter->requests, queue, wr_id);
		arena_release(&filter->arena, namesakes, sizeof(*namesakes));
	}
	return is_picked;
}

static bool take_send(struct address_filter *filter, uint64_t scope,
		      const struct ibtap_send_record *record)
{
	bool is_picked = is_in_sges(filter, &record->head) ||
			 (IBTAP_HAS(record, send, remote_addr) &&
			  is_covered(filter, record->rkey, record->remote_addr,
				     record->mr_length ?: record->length));

	if (record->send_flags & IBTAP_SEND_SIGNALED ||
	    hash_get(&filter->signaling_qps, scope, record->qp_num))
		expect_completion(filter, queue_of(scope, record->qp_num, false), record->wr_id,
				  is_picked);
	return is_picked;
}

/* An error has no opcode, so it may be of either queue. */
static bool take_completion(struct address_filter *filter, uint64_t scope,
			    const struct ibtap_completion_record *record)
{
	bool is_known = IBTAP_HAS(record, completion, opcode),
	     is_receive = ibtap_is_receive(record->opcode);
	int outcome = is_receive ? -1
				 : complete(filter, queue_of(scope, record->qp_num, false),
					    record->wr_id);

	if (outcome < 0 && (is_receive || !is_known))
		outcome = complete(filter, queue_of(scope, record->qp_num, true), record->wr_id);
	if (outcome < 0 && (is_receive || !is_known))
		outcome = complete(filter, queue_of(scope, ANY_QP, true), record->wr_id);
	return outcome > 0;
}

static bool is_picked(struct address_filter *filter, uint64_t scope,
		      const union ibtap_any_record *any)
{
	switch (ibtap_traits(any->head.type)->layout) {
	case IBTAP_LAYOUT_send:
		return take_send(filter, scope, &any->send);
	case IBTAP_LAYOUT_recv:
		return expect_completion(filter,
					 queue_of(scope,
						  any->head.type == IBTAP_EVENT_post_recv
							  ? any->recv.qp_num
							  : ANY_QP,
						  true),
					 any->recv.wr_id, is_in_sges(filter, &any->head));
	case IBTAP_LAYOUT_completion:
		return take_completion(filter, scope, &any->completion);
	case IBTAP_LAYOUT_mr:
		return take_mr(filter, scope, &any->mr);
	case IBTAP_LAYOUT_map:
		return covers(filter->address, any->map.iova, any->map.length);
	case IBTAP_LAYOUT_pages:
		return covers(filter->address, any->pages.addr, any->pages.length);
	case IBTAP_LAYOUT_qp:
		hash_remove(&filter->signaling_qps, scope, any->qp.qp_num);
		if (any->qp.sq_sig_all)
			hash_put(&filter->arena, &filter->signaling_qps, scope, any->qp.qp_num,
				 filter);
	}
	return false;
}

int address_filter_take(struct address_filter *filter, const struct ibtap_record *record,
			const char *host)
{
	uint64_t scope = hash_bytes(hash_text(2ull * record->origin.pid + record->side, host),
				    record->origin.device, IBTAP_NAME_SIZE);

	if (setjmp(filter->arena.out_of_memory))
		return ibtap_no_memory();
	return is_picked(filter, scope, (const void *)record);
}

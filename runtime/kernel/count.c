/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the recorder does with ibtap_count=1: it counts, with interrupts off, and has no rings. */
#ifndef IBTAP_KERNEL_COUNT_C
#define IBTAP_KERNEL_COUNT_C

#include "count_slots.c"
#include "survey.c"

static bool _ib_counting;
module_param_named(ibtap_count, _ib_counting, bool, 0);

static_assert(ARRAY_SIZE(((struct _ib_posted *)0)->bytes) == IBTAP_POSTED_COUNTERS);

/* Before the driver has the requests, since they may be freed as soon as it does. */
static __always_inline void _ib_add_up(struct _ib_posted *posted, const struct ib_send_wr *wr)
{
	u32 count = 0;

	*posted = (struct _ib_posted){};
	for (; wr; wr = _IB_LOAD(wr->next)) {
		int counter = ibtap_request_counter(_ib_record_wr_opcode(_IB_GET(wr, opcode)));

		if (unlikely(++count > _IB_CHAIN_MAX))
			goto fault;
		if (counter >= 0 &&
		    _ib_add_bytes((const void *)wr, &posted->bytes[counter]) != _IB_WALKED)
			goto fault;
		if (counter < 0 && _IB_LOAD(wr->opcode) == IB_WR_REG_MR) {
			const struct ib_mr *mr = _IB_LOAD(reg_wr(wr)->mr);

			posted->registered += _IB_GET(mr, length);
		}
	}
	return;
fault:
	posted->incomplete = true;
}

/* The refused requests are still the caller's, so they can be read again. */
static noinline __cold bool _ib_keep_accepted(struct _ib_posted *posted, struct _ib_chain chain,
					      const void *first, const void *bad_wr)
{
	struct _ib_posted refused;
	const void *first_refused;
	u64 index;
	int i;

	first_refused = _ib_refused_request(chain, first, bad_wr, &index);
	/* The driver does not say how many it accepted. */
	if (!first_refused)
		_ib_count_unreadable();
	if (!first_refused || !index)
		return false;
	_ib_add_up(&refused, first_refused);
	for (i = 0; i < IBTAP_POSTED_COUNTERS; i++)
		posted->bytes[i] -= min(posted->bytes[i], refused.bytes[i]);
	posted->registered -= min(posted->registered, refused.registered);
	posted->incomplete &= !refused.incomplete;
	return true;
}

static void _ib_tally_io(struct _ib_tally tally, u64 bytes)
{
	tally.account->io_bytes += bytes;
	if (tally.qp)
		tally.qp->io_bytes += bytes;
}

/* An initiator whose commands cannot be read shows their size by what it registers for them. */
static noinline void _ib_count_registered(struct _ib_tally tally, const struct ib_qp *qp, u64 bytes)
{
	const char *owner = _ib_counters->accounts[tally.account - _ib_my_counts()].owner;

	if (!strcmp(owner, "nvme_rdma") ? !_ib_roles[IBTAP_ROLE_NVME_HOST].is_traced
	    : !strcmp(owner, "rpcrdma")
		    ? !_ib_roles[IBTAP_ROLE_NFS_CLIENT].is_traced && !_ib_is_nfs_server(qp)
		    : !strcmp(owner, "ib_iser") || !strcmp(owner, "ib_srp"))
		_ib_tally_io(tally, bytes);
}

static void _ib_count_command(const struct _ib_command *command)
{
	const struct ibtap_command_record *record;
	struct _ib_tally tally;

	if (!command)
		return _ib_count_unreadable();
	record = &command->record;
	/* An NVMe command with no namespace is the driver's own. */
	if (record->status || record->error || record->is_cancelled || !record->bytes ||
	    (record->role == IBTAP_ROLE_NVME_HOST && !IBTAP_HAS(record, command, nsid)))
		return;
	tally = _ib_tally_of(command->qp, NULL);
	if (tally.account)
		_ib_tally_io(tally, record->bytes);
}

static void _ib_count_post(const struct ib_qp *qp, struct _ib_posted *posted,
			   struct _ib_chain chain, const void *first, const void *bad_wr,
			   int result)
{
	struct _ib_tally tally;
	int i;

	if (!first || (unlikely(result) && !_ib_keep_accepted(posted, chain, first, bad_wr)))
		return;
	tally = _ib_tally_of(qp, NULL);
	if (likely(tally.account)) {
		for (i = 0; i < IBTAP_POSTED_COUNTERS; i++)
			_ib_tally_add(tally, i, posted->bytes[i]);
		if (posted->registered)
			_ib_count_registered(tally, qp, posted->registered);
		if (unlikely(posted->incomplete))
			_ib_tally_add(tally, IBTAP_SKIPPED, 1);
	}
}

static __always_inline void _ib_count_completion(const struct ib_cq *cq, const struct ib_wc *wc)
{
	struct _ib_tally tally = _ib_tally_of(_IB_GET(wc, qp), cq);
	u32 status = _ib_record_wc_status(_IB_LOAD(wc->status));
	u32 opcode = _ib_record_wc_opcode(_IB_LOAD(wc->opcode));

	if (unlikely(!tally.account))
		return;
	_ib_tally_add(tally, ibtap_completion_counter(status, opcode), 1);
	if (status == IBTAP_STATUS_SUCCESS && opcode == IBTAP_WC_RECV)
		_ib_tally_add(tally, IBTAP_RECV_BYTES, _IB_LOAD(wc->byte_len));
	return;
fault:
	_ib_count_unreadable();
}

static noinline void _ib_count_poll(const struct ib_cq *cq, const struct ib_wc *wc, int count)
{
	for (; count > 0; count--, wc++)
		_ib_count_completion(cq, wc);
}

static __maybe_unused void _ib_count_interrupt(const struct ib_cq *cq)
{
	struct _ib_whose whose;

	if (!_ib_counting)
		return;
	if (!_ib_find_whose(_IB_CQ, cq, &whose))
		goto fault;
	/* A bit-field, so a plain read; the search for its owner has shown that the CQ is there. */
	if (cq->shared)
		whose.owner = IBTAP_POOLED_CQS;
	if (!whose.pid)
		_ib_my_counts()[_ib_account_of(&whose)].of[IBTAP_CQ_INTERRUPTS]++;
	return;
fault:
	_ib_count_unreadable();
}

static bool _ib_keep_posted(struct _ib_entry *entry)
{
	_ib_add_up(&entry->posted, (const void *)entry->arguments[1]);
	return _ib_keep_chain(entry);
}

static void _ib_count_hit(const struct _ib_hit *hit, struct pt_regs *regs,
			  const struct _ib_entry *saved)
{
	if (hit->event == IBTAP_EVENT_qp_create || hit->event == IBTAP_EVENT_qp_destroy) {
		_ib_free_slot(hit->object);
	} else if (saved && hit->event == IBTAP_EVENT_completion) {
		_ib_count_poll(hit->object, (const void *)saved->arguments[2],
			       regs_return_value(regs));
	} else if (saved && hit->event == IBTAP_EVENT_post_send) {
		struct _ib_posted posted = saved->posted;

		_ib_count_post(hit->object, &posted, saved->chain,
			       (const void *)saved->arguments[1], (const void *)saved->arguments[2],
			       regs_return_value(regs));
	}
}

/* Matches those of _ib.cq_handler, and no other probe of the recorder. */
static bool _ib_is_cq_handler(const char *function)
{
	return strstr(function, "_completion") || strstr(function, "_cq_handler") ||
	       strstr(function, "_cq_comp_handler");
}

/* Of the functions that are no driver's. */
static bool _ib_counting_needs(const char *function)
{
	return _ib_is_cq_handler(function) || str_has_prefix(function, "ib_create_qp_") ||
	       !strcmp(function, "ib_destroy_qp_user") || !strcmp(function, "ib_register_device");
}

static int _ib_count_start(void)
{
	if (!_ib_counting)
		return 0;
	_ib_size_without_rings = _ib_size_counters();
	_ib_in_place_of_trace = _ib_count_hit;
	_ib_send_keeper = _ib_keep_posted;
	_ib_cm_part = _ib_xprtrdma_part = NULL;
	return 0;
}

static const struct _ib_part *_ib_count_part = &(const struct _ib_part){ .start = _ib_count_start };

#endif

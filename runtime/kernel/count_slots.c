/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds where this CPU counts for a queue. Interrupts must be off. See abi/counters_kernel.h. */
#ifndef IBTAP_KERNEL_COUNT_SLOTS_C
#define IBTAP_KERNEL_COUNT_SLOTS_C

#include <linux/hash.h>

#include "../abi/counters_kernel.h"
#include "push.h"
#include "requests.h"

/* Fewer QPs get a slot if all CPUs' counts would take more than this. */
#define _IB_QP_COUNTS_BYTES (64u << 20)
#define _IB_QP_SLOTS_MIN 256u
/* A QP's slot is one of so many that follow its hash. */
#define _IB_QP_WINDOW 32

/* Written when a QP is first seen and when it goes, so the hot path only reads it. */
static struct _ib_qp_key {
	const struct ib_qp *qp;
	u32 qp_num, account;
} _ib_qp_keys[IBTAP_KERNEL_QPS_MAX];

static struct ibtap_kernel_counters *_ib_counters;
static u32 _ib_qp_slots;
static u64 _ib_qp_serial;
static DEFINE_RAW_SPINLOCK(_ib_counters_lock);

/* `qp` is NULL for a QP that has no slot. */
struct _ib_tally {
	struct ibtap_kernel_counts *account, *qp;
};

static __always_inline struct ibtap_kernel_counts *_ib_counts_on(unsigned int cpu)
{
	return _ib_counters->counts + cpu * ibtap_counts_per_cpu(_ib_qp_slots);
}

static __always_inline struct ibtap_kernel_counts *_ib_my_counts(void)
{
	return _ib_counts_on(raw_smp_processor_id());
}

static __always_inline void _ib_tally_add(struct _ib_tally tally, int counter, u64 amount)
{
	tally.account->of[counter] += amount;
	if (likely(tally.qp))
		tally.qp->of[counter] += amount;
}

static size_t _ib_size_counters(void)
{
	u32 affordable = _IB_QP_COUNTS_BYTES / nr_cpu_ids / sizeof(struct ibtap_kernel_counts);

	_ib_qp_slots = rounddown_pow_of_two(
		clamp_t(u32, affordable, _IB_QP_SLOTS_MIN, IBTAP_KERNEL_QPS_MAX));
	return PAGE_ALIGN(
		IBTAP_KERNEL_COUNTERS_AT +
		struct_size(_ib_counters, counts, nr_cpu_ids * ibtap_counts_per_cpu(_ib_qp_slots)));
}

static void _ib_format_counters(void)
{
	_ib_counters = (void *)((char *)_ib_session + IBTAP_KERNEL_COUNTERS_AT);
	_ib_counters->magic = IBTAP_KERNEL_COUNTERS_MAGIC;
	_ib_counters->cpus = nr_cpu_ids;
	_ib_counters->qp_count = _ib_qp_slots;
	_ib_counters->accounts[0] = (struct ibtap_account){ IBTAP_OTHER, IBTAP_OTHER };
	_ib_counters->accounts_used = 1;
}

/* U32_MAX if there is none. */
static u32 _ib_find_account(const struct ibtap_account *wanted)
{
	u32 used = smp_load_acquire(&_ib_counters->accounts_used), index = 0;

	while (index < used && memcmp(&_ib_counters->accounts[index], wanted, sizeof(*wanted)))
		index++;
	return index == used ? U32_MAX : index;
}

static noinline u32 _ib_account_of(const struct _ib_whose *whose)
{
	struct ibtap_account wanted = {};
	u32 index;

	if (!_ib_copy_name(wanted.device, whose->device) ||
	    !_ib_copy_name(wanted.owner, whose->owner))
		return 0;
	index = _ib_find_account(&wanted);
	if (index != U32_MAX || READ_ONCE(_ib_counters->accounts_used) == IBTAP_ACCOUNTS)
		return index == U32_MAX ? 0 : index;
	raw_spin_lock(&_ib_counters_lock);
	index = _ib_find_account(&wanted);
	if (index == U32_MAX && _ib_counters->accounts_used < IBTAP_ACCOUNTS) {
		index = _ib_counters->accounts_used;
		_ib_counters->accounts[index] = wanted;
		smp_store_release(&_ib_counters->accounts_used, index + 1);
	}
	raw_spin_unlock(&_ib_counters_lock);
	return index == U32_MAX ? 0 : index;
}

/* The first slot in the QP's window that holds `wanted`, which may be NULL; or -1. */
static __always_inline int _ib_find_slot(const struct ib_qp *qp, const struct ib_qp *wanted)
{
	u32 start = hash_ptr(qp, 32), i;

	for (i = 0; i < _IB_QP_WINDOW; i++) {
		u32 slot = (start + i) & (_ib_qp_slots - 1);

		if (smp_load_acquire(&_ib_qp_keys[slot].qp) == wanted)
			return slot;
	}
	return -1;
}

static void _ib_fill_slot(int slot, const struct ib_qp *qp, u32 qp_num, u32 account)
{
	struct ibtap_kernel_qp *shown = &_ib_counters->qps[slot];
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		memset(&_ib_counts_on(cpu)[IBTAP_ACCOUNTS + slot], 0,
		       sizeof(struct ibtap_kernel_counts));
	shown->account = _ib_qp_keys[slot].account = account;
	shown->qp_num = _ib_qp_keys[slot].qp_num = qp_num;
	smp_store_release(&shown->serial, ++_ib_qp_serial);
	smp_store_release(&_ib_qp_keys[slot].qp, qp);
}

/* The owner's account already holds the QP's counts, so the slot is simply freed. */
static void _ib_free_slot(const struct ib_qp *qp)
{
	int slot;

	raw_spin_lock(&_ib_counters_lock);
	slot = _ib_find_slot(qp, qp);
	if (slot >= 0) {
		WRITE_ONCE(_ib_counters->qps[slot].serial, 0);
		smp_store_release(&_ib_qp_keys[slot].qp, NULL);
	}
	raw_spin_unlock(&_ib_counters_lock);
}

static noinline __cold void _ib_count_unreadable(void)
{
	_ib_my_counts()[0].of[IBTAP_SKIPPED]++;
}

static noinline struct _ib_tally _ib_first_tally(const struct ib_qp *qp, u32 qp_num, bool stale,
						 const struct ib_cq *polled)
{
	struct ibtap_kernel_counts *counts = _ib_my_counts();
	struct _ib_whose whose;
	int slot = -1;
	u32 account;

	if (stale)
		_ib_free_slot(qp);
	if (!_ib_find_whose(_IB_QP, qp, &whose)) {
		_ib_count_unreadable();
		return (struct _ib_tally){ NULL };
	}
	/* A process's queues are counted in the process. */
	if (whose.pid || _ib_is_echo(qp, polled))
		return (struct _ib_tally){ NULL };
	account = _ib_account_of(&whose);
	/* With a slot, its echoes would count too. */
	if (_ib_is_echo(qp, NULL))
		return (struct _ib_tally){ counts + account };
	if (_ib_find_slot(qp, NULL) >= 0) {
		raw_spin_lock(&_ib_counters_lock);
		slot = _ib_find_slot(qp, qp);
		if (slot < 0 && (slot = _ib_find_slot(qp, NULL)) >= 0)
			_ib_fill_slot(slot, qp, qp_num, account);
		raw_spin_unlock(&_ib_counters_lock);
	}
	if (slot < 0 && !READ_ONCE(_ib_counters->qps_left_out))
		WRITE_ONCE(_ib_counters->qps_left_out, 1);
	return (struct _ib_tally){ counts + account,
				   slot < 0 ? NULL : counts + IBTAP_ACCOUNTS + slot };
}

/* Its `account` is NULL if the QP is not ours to count. `polled` is a completion's CQ. */
static __always_inline struct _ib_tally _ib_tally_of(const struct ib_qp *qp,
						     const struct ib_cq *polled)
{
	struct ibtap_kernel_counts *counts = _ib_my_counts();
	u32 qp_num = _IB_GET(qp, qp_num);
	int slot = _ib_find_slot(qp, qp);

	if (unlikely(slot < 0 || _ib_qp_keys[slot].qp_num != qp_num))
		return _ib_first_tally(qp, qp_num, slot >= 0, polled);
	return (struct _ib_tally){ counts + _ib_qp_keys[slot].account,
				   counts + IBTAP_ACCOUNTS + slot };
fault:
	_ib_count_unreadable();
	return (struct _ib_tally){ NULL };
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The state that a QP had before a change. Only its driver knows, as the QP may have failed since
 * the last one; most drivers tell ib_modify_qp_is_ok(), from within the modifying task.
 */
#ifndef IBTAP_KERNEL_OLD_STATE_H
#define IBTAP_KERNEL_OLD_STATE_H

#include <linux/hash.h>

#include "headers.h"

#define _IB_OLD_STATE_BITS 8

static struct _ib_old_state {
	const struct task_struct *task;
	u64 time;
	int state;
} _ib_old_states[1 << _IB_OLD_STATE_BITS];

/* Taken only by probe handlers, which run with interrupts off. */
static DEFINE_RAW_SPINLOCK(_ib_old_states_lock);

static __maybe_unused void _ib_note_old_state(int state)
{
	struct _ib_old_state *slot = &_ib_old_states[hash_ptr(current, _IB_OLD_STATE_BITS)];

	raw_spin_lock(&_ib_old_states_lock);
	*slot = (struct _ib_old_state){ current, ktime_get_mono_fast_ns(), state };
	raw_spin_unlock(&_ib_old_states_lock);
}

/* What the driver said in this task since the call began, or -1. */
static __maybe_unused int _ib_old_state(u64 call_began)
{
	const struct _ib_old_state *slot = &_ib_old_states[hash_ptr(current, _IB_OLD_STATE_BITS)];
	int state;

	raw_spin_lock(&_ib_old_states_lock);
	state = slot->task == current && slot->time >= call_began ? slot->state : -1;
	raw_spin_unlock(&_ib_old_states_lock);
	return state;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The life of a script's rings: their export, their state, and the count of skipped calls. */
#ifndef IBTAP_KERNEL_SESSION_C
#define IBTAP_KERNEL_SESSION_C

#include "hooks.c"
#include "push.h"

/* The trace counts skipped calls, so they need not end the script. */
#undef MAXSKIPPED
#define MAXSKIPPED INT_MAX

static int _ib_owner_pid;
module_param_named(ibtap_owner_pid, _ib_owner_pid, int, 0);
static struct pid *_ib_owner;

static void _ib_update_session(void)
{
	u64 skipped = _ib_skipped_calls();
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		skipped += READ_ONCE(per_cpu_ptr(_ib_cpus, cpu)->skipped);
	if (skipped > _ib_session->skipped)
		WRITE_ONCE(_ib_session->skipped, skipped);
	WRITE_ONCE(_ib_session->drivers_armed, _ib_drivers_armed());
	WRITE_ONCE(_ib_session->probes_were_off, _ib_probes_were_off);
}

static bool _ib_owner_is_dead(void)
{
	const struct task_struct *task;
	bool dead;

	rcu_read_lock();
	task = pid_task(_ib_owner, PIDTYPE_TGID);
	dead = !task || !atomic_read(&task->signal->live);
	rcu_read_unlock();
	return dead;
}

static void _ib_session_tick(void)
{
	_ib_update_session();
	if (_ib_owner_pid && _ib_owner_is_dead())
		_stp_exit();
}

static int _ib_session_start(void)
{
	int error = _ib_allocate_rings(_ib_recorder_part);

	if (!error) {
		_ib_session->owner_pid = _ib_owner_pid;
		error = _ib_export_rings();
	}
	if (error) {
		_ib_free_rings();
		return error;
	}
	_ib_owner = find_get_pid(_ib_owner_pid);
	/* stap starts all of a script's probes at once by itself. */
	_ib_set_gate(!_ib_recorder_part);
	return 0;
}

static void _ib_session_armed(void)
{
	if (_ib_recorder_part)
		_ib_set_gate(!_ib_size_without_rings);
	_ib_update_session();
	smp_store_release(&_ib_session->state, IBTAP_SESSION_ARMED);
}

static void _ib_session_disarming(void)
{
	unsigned long flags;

	local_irq_save(flags);
	if (_ib_recorder_part)
		_ib_set_gate(false);
	_ib_push_text(_ib_cpu_with_rings(), IBTAP_EVENT_capture_end, "");
	local_irq_restore(flags);
}

static void _ib_session_stop(void)
{
	bool failed = atomic_read(error_count()) || _ib_session->state != IBTAP_SESSION_ARMED;

	_ib_update_session();
	smp_store_release(&_ib_session->state, failed ? IBTAP_SESSION_FAILED : IBTAP_SESSION_ENDED);
	put_pid(_ib_owner);
	_ib_free_rings();
}

static const struct _ib_part *_ib_session_part = &(const struct _ib_part){
	.start = _ib_session_start,
	.armed = _ib_session_armed,
	.tick = _ib_session_tick,
	.disarming = _ib_session_disarming,
	.stop = _ib_session_stop,
	.notice = _ib_push_notice,
};

#endif

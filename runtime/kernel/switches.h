/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Two switches turn off every probe, while the kernel still lists each as armed. */
#ifndef IBTAP_KERNEL_SWITCHES_H
#define IBTAP_KERNEL_SWITCHES_H

#include <linux/ftrace.h>
#include <linux/slab.h>

#include "parts.h"

static const int *_ib_ftrace_enabled;
static const bool *_ib_kprobes_disarmed;

static bool _ib_ftrace_is_off(void)
{
	return _ib_ftrace_enabled && !READ_ONCE(*_ib_ftrace_enabled);
}

static __maybe_unused bool _ib_kprobes_are_off(void)
{
	return _ib_kprobes_disarmed && READ_ONCE(*_ib_kprobes_disarmed);
}

#ifdef CONFIG_KPROBES_ON_FTRACE
/*
 * A probe that comes off while ftrace is off leaves a flag behind. Whichever tracer ends next then
 * makes the kernel warn, and give up ftrace until it reboots. The kernel refuses to switch ftrace
 * off while it has a permanent callback, so we keep one on a function that nobody calls.
 */
static struct ftrace_ops *_ib_ftrace_hold;
/* Defined again by calls.h, which puts that callback on the probed functions too. */
static void *_ib_ftrace_callback;

static noinline __used void _ib_never_called(void)
{
	barrier();
}

/* Linux 5.10 does not export ftrace_free_filter, but an empty filter takes no memory. */
static void _ib_free_ftrace_ops(struct ftrace_ops *ops)
{
	ftrace_set_filter(ops, NULL, 0, true);
	kfree(ops);
}

static int _ib_hold_ftrace(void)
{
	struct ftrace_ops *ops = kzalloc(sizeof(*ops), GFP_KERNEL);
	int error;

	if (!ops)
		return -ENOMEM;
	ops->func = _ib_ftrace_callback ?: (void *)_ib_never_called;
	ops->flags = FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_SAVE_REGS;
	error = ftrace_set_filter_ip(ops, (unsigned long)_ib_never_called, 0, 0)
			?: register_ftrace_function(ops);
	if (!error) {
		_ib_ftrace_hold = ops;
		return 0;
	}
	_ib_free_ftrace_ops(ops);
	return error;
}

/* A kernel that has given up ftrace cannot take our callback off, and may go on calling it. */
static void _ib_stay_if_ftrace_is_dead(void)
{
	static bool stays;

	if (stays || !_ib_ftrace_hold || !_ib_ftrace_is_off())
		return;
	stays = try_module_get(THIS_MODULE);
	_ib_tell(
		IBTAP_NOTICE_PROBES_OFF, NULL,
		"the kernel has given up ftrace after an error, so this module stays loaded; fix: reboot");
}

/* After the last probe has come off. */
static void _ib_release_ftrace(void)
{
	/* A kernel that has given up ftrace meanwhile keeps the callback on its list. */
	if (!_ib_ftrace_hold || unregister_ftrace_function(_ib_ftrace_hold))
		return;
	_ib_free_ftrace_ops(_ib_ftrace_hold);
	_ib_ftrace_hold = NULL;
}
#else
#define _ib_hold_ftrace() 0
#define _ib_stay_if_ftrace_is_dead() ((void)0)
#define _ib_release_ftrace() ((void)0)
#endif

static int _ib_require_ftrace(void)
{
	int error = _ib_hold_ftrace();

	if (IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))
		_ib_ftrace_enabled = (void *)kallsyms_lookup_name("ftrace_enabled");
	_ib_kprobes_disarmed = (void *)kallsyms_lookup_name("kprobes_all_disarmed");
	if (error == -ENODEV) {
		_stp_error(
			"ibtap: the kernel has given up ftrace after an error, so no probe would fire; fix: reboot");
		return error;
	}
	if (error == -EBUSY || (error && _ib_ftrace_is_off())) {
		_stp_error(
			"ibtap: kernel.ftrace_enabled is 0, so no probe would fire; fix: sudo sysctl kernel.ftrace_enabled=1");
		return -EBUSY;
	}
	if (error)
		_stp_warn(
			"ibtap: cannot keep ftrace on (error %d): do not switch it off during this run",
			-error);
	return 0;
}

#endif

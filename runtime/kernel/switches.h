/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Two switches turn off every probe, while the kernel still lists each as armed. */
#ifndef IBTAP_KERNEL_SWITCHES_H
#define IBTAP_KERNEL_SWITCHES_H

#include "headers.h"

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

/*
 * A probe that comes off while ftrace is off leaves a flag behind. Whichever tracer ends next then
 * makes the kernel warn, and give up ftrace until it reboots.
 */
static int _ib_require_ftrace(void)
{
	if (IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))
		_ib_ftrace_enabled = (void *)kallsyms_lookup_name("ftrace_enabled");
	_ib_kprobes_disarmed = (void *)kallsyms_lookup_name("kprobes_all_disarmed");
	if (!_ib_ftrace_is_off())
		return 0;
	_stp_error(
		"ibtap: kernel.ftrace_enabled is 0, so no probe would fire; cure: sudo sysctl kernel.ftrace_enabled=1");
	return -EBUSY;
}

#endif

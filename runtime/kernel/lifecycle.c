/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Starts and stops the parts around stap's own set-up and tear-down.
 *
 * Begin and end probes cannot sleep, and end probes do not run after an error. But the translator
 * defines systemtap_module_init and _exit after all embedded C. So we define them here, and have
 * macros rename the translator's: its definitions say "(void)", where the runtime's calls say "()".
 */
#ifndef IBTAP_KERNEL_LIFECYCLE_C
#define IBTAP_KERNEL_LIFECYCLE_C

#include <linux/workqueue.h>

#include "interrupts.h"
#include "layout.c"

static int _ib_stap_module_init(void);
static void _ib_stap_module_exit(void);

/* Orders module notifications, which come from any task, with starting and stopping. */
static DEFINE_MUTEX(_ib_parts_lock);
static size_t _ib_parts_started;
static bool _ib_running;

#define _IB_CALL_PARTS(callback, ...)                                   \
	do {                                                            \
		size_t i;                                               \
                                                                        \
		mutex_lock(&_ib_parts_lock);                            \
		for (i = 0; i < _ib_parts_started; i++)                 \
			if (*_ib_parts[i] && (*_ib_parts[i])->callback) \
				(*_ib_parts[i])->callback(__VA_ARGS__); \
		mutex_unlock(&_ib_parts_lock);                          \
	} while (0)

static void _ib_tick(struct work_struct *work)
{
	_ib_prove_layout(true);
	_ib_stay_if_ftrace_is_dead();
	_IB_CALL_PARTS(tick);
	schedule_delayed_work(to_delayed_work(work), HZ / 10);
}

static DECLARE_DELAYED_WORK(_ib_ticker, _ib_tick);

static int _ib_module_notified(struct notifier_block *block, unsigned long state, void *module)
{
	if (!strcmp(((struct module *)module)->name, "ib_core"))
		WRITE_ONCE(_ib_layout_is_settled, false);
	_IB_CALL_PARTS(module_changed, module, state);
	return NOTIFY_DONE;
}

/* Ahead of stap's notifier, and of the tracepoints', which warns about a probe that is left. */
static struct notifier_block _ib_module_notifier = {
	.notifier_call = _ib_module_notified,
	.priority = 100,
};

static void _ib_stop_parts(void)
{
	mutex_lock(&_ib_parts_lock);
	while (_ib_parts_started) {
		const struct _ib_part *part = *_ib_parts[--_ib_parts_started];

		if (part && part->stop)
			part->stop();
	}
	mutex_unlock(&_ib_parts_lock);
	unregister_module_notifier(&_ib_module_notifier);
	_ib_release_ftrace();
}

static int _ib_start_parts(void)
{
	int error = 0;

	mutex_lock(&_ib_parts_lock);
	while (!error && _ib_parts_started < ARRAY_SIZE(_ib_parts)) {
		const struct _ib_part *part = *_ib_parts[_ib_parts_started];

		error = part && part->start ? part->start() : 0;
		_ib_parts_started += !error;
	}
	mutex_unlock(&_ib_parts_lock);
	if (!error && _ib_peers_part)
		_ib_peers_part->survey();
	return error;
}

static int systemtap_module_init(void)
{
	int error = register_module_notifier(&_ib_module_notifier);

	if (error)
		return error;
	/*
	 * Without this address stap leaves "module:function" to the kernel. Its own search never
	 * matches a module's symbol on newer kernels, and says nothing.
	 */
	_stp_kallsyms_on_each_symbol = NULL;
	error = _ib_require_ftrace() ?: _ib_prove_layout(false) ?: _ib_start_parts() ?: _ib_stap_module_init();
	if (error) {
		_ib_stop_parts();
		return error;
	}
	_ib_running = true;
	_IB_CALL_PARTS(armed);
	_ib_tick(&_ib_ticker.work);
	return 0;
}

static void systemtap_module_exit(void)
{
	_ib_running = false;
	cancel_delayed_work_sync(&_ib_ticker);
	_ib_stay_if_ftrace_is_dead();
	_IB_CALL_PARTS(disarming);
	_ib_stap_module_exit();
	_ib_stop_parts();
}

#define systemtap_module_init(parameters) _IB_INIT_##parameters(parameters)
#define systemtap_module_exit(parameters) _IB_EXIT_##parameters(parameters)
#define _IB_INIT_void _ib_stap_module_init
#define _IB_EXIT_void _ib_stap_module_exit
#define _IB_INIT_ systemtap_module_init
#define _IB_EXIT_ systemtap_module_exit

#endif

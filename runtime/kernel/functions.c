/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Attaches handlers to functions, and keeps the kernel's probes on while a function has any. */
#ifndef IBTAP_KERNEL_FUNCTIONS_C
#define IBTAP_KERNEL_FUNCTIONS_C

#include "calls.h"
#include "lifecycle.c"

/* Calls that may be inside one function at once. Those that sleep can be many. */
#define _IB_RETURN_INSTANCES 256
#define _IB_DATA_INSTANCES_MAX 1024

static LIST_HEAD(_ib_functions);
static DEFINE_MUTEX(_ib_functions_lock);

static const char *_ib_function_name(const char *symbol)
{
	return strchr(symbol, ':') + 1;
}

static bool _ib_is_in_module(const char *symbol, const struct module *module)
{
	size_t length = str_has_prefix(symbol, module->name);

	return length && symbol[length] == ':';
}

/* Whether to ask the kernel at all: a search that must fail is slow on older ones. */
static bool _ib_module_is_there(const char *symbol)
{
	char name[MODULE_NAME_LEN];
	struct module *module;
	bool going;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(symbol, ":"), symbol);
	module = _ib_get_module(name, &going);
	module_put(module);
	/*
	 * Once it runs, stap registers probes again only for a module that is loading, and so not
	 * yet listed, or going.
	 */
	return module || (_ib_running && !going);
}

/*
 * stap gives six instances for each CPU, and since Linux 6.7 each CPU has room to list them all:
 * 4 MiB a probe at 256 CPUs. Only the data path runs on all CPUs at once.
 */
static int _ib_instances_for(const struct _ib_handler *handler)
{
	int cpus = num_possible_cpus();
	int needed = handler->function->site.row < 0
			     ? _IB_RETURN_INSTANCES
			     : clamp(2 * cpus, _IB_RETURN_INSTANCES, _IB_DATA_INSTANCES_MAX);
	int asked =
		handler->probe ? container_of(handler->probe, struct kretprobe, kp)->maxactive : 0;

	/* Any other number is the script's own wish. */
	return asked == 6 * cpus ? needed : max(asked, needed);
}

/* Before Linux 5.15, QPs were made in other functions. Returns the symbol to probe. */
static const char *_ib_fit_older_core(struct _ib_function *function)
{
	const char *name = _ib_function_name(function->symbol);
	bool is_for_programs = !strcmp(name, "ib_create_qp_user");

	if ((!is_for_programs && strcmp(name, "ib_create_qp_kernel")) ||
	    kallsyms_lookup_name(function->symbol))
		return function->symbol;
	if (!is_for_programs)
		return kallsyms_lookup_name("ib_core:ib_create_named_qp")
			       ? "ib_core:ib_create_named_qp"
			       : "ib_core:ib_create_qp";
	function->keep = _ib_keep_tracked_qp;
	_ib_tell(
		IBTAP_NOTICE_NOT_COVERED, NULL,
		"this kernel has no ib_create_qp_user, so the kernel side misses the limits of programs' QPs, and their XRC initiators");
	return "ib_core:rdma_restrack_add";
}

static struct kprobe *_ib_kernel_probe(struct _ib_function *function, bool on_return)
{
	return on_return ? &function->exit.kp : &function->entry;
}

/* Gives the kernel the probe that this handler needs. */
static int _ib_arm_function(const struct _ib_handler *handler, bool is_built_in)
{
	struct _ib_function *function = handler->function;
	const char *name = _ib_function_name(function->symbol);
	struct kprobe *probe = _ib_kernel_probe(function, handler->on_return);
	int error;

	function->keep = function->keep ?: _ib_keeper_of(name, function->site);
	if (handler->on_return)
		function->exit = (struct kretprobe){ .entry_handler = _ib_keep_call,
						     .handler = _ib_leave_function,
						     .data_size = sizeof(struct _ib_entry),
						     .maxactive = _ib_instances_for(handler) };
	else
		function->entry = (struct kprobe){ .pre_handler = _ib_enter_function };
	probe->symbol_name = is_built_in ? name : _ib_fit_older_core(function);
	probe->flags = KPROBE_FLAG_DISABLED;
	error = handler->on_return ? register_kretprobe(&function->exit) : register_kprobe(probe);
	if (error)
		return error;
	error = _ib_hear_function(function, probe) ? 0 : enable_kprobe(probe);
	if (!error)
		smp_store_release(&function->is_armed[handler->on_return], true);
	else if (handler->on_return)
		unregister_kretprobe(&function->exit);
	else
		unregister_kprobe(probe);
	return error;
}

static struct _ib_function *_ib_get_function(const char *symbol)
{
	struct _ib_function *function;

	list_for_each_entry(function, &_ib_functions, link)
		if (!strcmp(function->symbol, symbol))
			return function;
	function = kzalloc(sizeof(*function) + strlen(symbol) + 1, GFP_KERNEL);
	if (!function)
		return NULL;
	memcpy(function->symbol, symbol, strlen(symbol));
	function->site = _ib_find_site(_ib_function_name(symbol), false);
	INIT_LIST_HEAD(&function->handlers[false]);
	INIT_LIST_HEAD(&function->handlers[true]);
	list_add(&function->link, &_ib_functions);
	return function;
}

/*
 * stap's probes run in the script's order, even one that is switched off and on. Its array of
 * probes has them in the opposite order.
 */
static void _ib_list_handler(struct _ib_handler *handler)
{
	struct _ib_function *function = handler->function;
	struct list_head *list = &function->handlers[handler->on_return];
	struct _ib_handler *next;

	if (handler->listener)
		return (handler->on_return ? list_add_rcu : list_add_tail_rcu)(&handler->link,
									       list);
	handler->probe->addr = _ib_kernel_probe(function, handler->on_return)->addr;
	list_for_each_entry(next, list, link)
		if (next->listener ? !handler->on_return : next->probe < handler->probe)
			break;
	list_add_tail_rcu(&handler->link, &next->link);
	function->probe_count[handler->on_return]++;
}

static int _ib_attach_locked(struct _ib_handler *handler, const char *symbol, bool is_built_in)
{
	bool is_listed = handler->function;
	int error = 0;

	handler->function = _ib_get_function(symbol);
	if (!handler->function)
		return -ENOMEM;
	if (!handler->function->is_armed[handler->on_return] &&
	    !(handler->on_return && handler->function->is_diverted))
		error = _ib_arm_function(handler, is_built_in);
	if (is_listed)
		return error;
	if (error)
		handler->function = NULL;
	else
		_ib_list_handler(handler);
	return error;
}

/*
 * Puts a handler on "module:function". Call it again when that module is loaded anew. Returns
 * -ENOENT, and says nothing, if the module is not loaded.
 */
static int _ib_attach_handler(struct _ib_handler *handler, const char *symbol)
{
	bool is_there = _ib_module_is_there(symbol);
	int error;

	if (!is_there && (_ib_running || !IS_BUILTIN(CONFIG_INFINIBAND)))
		return -ENOENT;
	mutex_lock(&_ib_functions_lock);
	error = _ib_attach_locked(handler, symbol, !is_there);
	mutex_unlock(&_ib_functions_lock);
	/* Not every driver has every verb; coverage.c judges them by their devices. */
	if (error && is_there && _ib_find_site(_ib_function_name(symbol), false).row < 0)
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "cannot probe %s (error %d): its events will be missing", symbol, -error);
	return error;
}

/* False if the function has a return probe already. */
static __maybe_unused bool _ib_set_diverted(const char *symbol, bool is_diverted)
{
	struct _ib_function *function;
	bool is_free;

	mutex_lock(&_ib_functions_lock);
	function = _ib_get_function(symbol);
	is_free = function && !function->is_armed[true];
	if (is_free) {
		function->is_diverted = is_diverted;
		function->exit.kp.addr = (void *)kallsyms_lookup_name(symbol);
	}
	mutex_unlock(&_ib_functions_lock);
	return is_free;
}

/* The kernel counts a call that it skips in every probe on the function, even a disabled one. */
static u32 _ib_missed_by_kernel(const struct _ib_function *function)
{
	u32 nested = max(function->entry.nmissed, function->exit.kp.nmissed);

	return (function->address ? 0 : nested) +
	       (function->is_armed[true] ? function->exit.nmissed : 0);
}

/* Those that stap's own count lacks. */
static u32 _ib_missed_calls(const struct _ib_function *function)
{
	return atomic_read(&function->missed) + _ib_missed_by_kernel(function) -
	       function->missed_passed_on;
}

/* The handler may still run, until _ib_disarm_functions() has returned. */
static void _ib_detach_handler(struct _ib_handler *handler)
{
	struct _ib_function *function = handler->function;
	u32 missed;

	if (!function)
		return;
	mutex_lock(&_ib_functions_lock);
	list_del_rcu(&handler->link);
	handler->function = NULL;
	if (handler->probe) {
		function->probe_count[handler->on_return]--;
		missed = _ib_missed_calls(function);
		function->missed_passed_on += missed;
		atomic_add(missed, skipped_count());
	}
	mutex_unlock(&_ib_functions_lock);
}

static struct kprobe *_ib_release_probe(struct _ib_function *function, bool on_return)
{
	atomic_add(_ib_missed_by_kernel(function), &function->missed);
	function->entry.nmissed = function->exit.kp.nmissed = function->exit.nmissed = 0;
	WRITE_ONCE(function->is_armed[on_return], false);
	if (!function->is_armed[!on_return])
		_ib_stop_hearing(function);
	return _ib_kernel_probe(function, on_return);
}

/* Each batch waits for one grace period. Returns whether there was any. */
static bool _ib_disarm_batch(bool on_return, const struct module *going)
{
	static struct kprobe *batch[64];
	struct _ib_function *function;
	int count = 0;

	static_assert(!offsetof(struct kretprobe, kp));
	list_for_each_entry(function, &_ib_functions, link)
		if (count < ARRAY_SIZE(batch) && function->is_armed[on_return] &&
		    (going ? _ib_is_in_module(function->symbol, going)
			   : list_empty(&function->handlers[on_return])))
			batch[count++] = _ib_release_probe(function, on_return);
	if (on_return)
		unregister_kretprobes((struct kretprobe **)batch, count);
	else
		unregister_kprobes(batch, count);
	return count;
}

/* Takes the kernel's probes off a module that is going; for NULL, off what has no handler left. */
static void _ib_disarm_functions(const struct module *going)
{
	bool has_waited = false;

	mutex_lock(&_ib_functions_lock);
	while (_ib_disarm_batch(false, going) || _ib_disarm_batch(true, going))
		has_waited = true;
	mutex_unlock(&_ib_functions_lock);
	if (!has_waited && !going)
		synchronize_rcu();
}

static void _ib_functions_module_changed(struct module *module, enum module_state state)
{
	if (state == MODULE_STATE_GOING)
		_ib_disarm_functions(module);
}

static void _ib_functions_tick(void)
{
	static u32 known;
	const struct _ib_function *function;
	u32 missed = 0;

	mutex_lock(&_ib_functions_lock);
	list_for_each_entry(function, &_ib_functions, link)
		missed += _ib_missed_by_kernel(function);
	mutex_unlock(&_ib_functions_lock);
	if (missed > known)
		atomic_inc(&_ib_listeners_missed);
	known = missed;
}

/* By now stap and the other parts have detached their handlers. */
static void _ib_functions_stop(void)
{
	struct _ib_function *function, *next;

	list_for_each_entry_safe(function, next, &_ib_functions, link) {
		list_del(&function->link);
		kfree(function);
	}
}

static const struct _ib_part *_ib_functions_part = &(const struct _ib_part){
	.tick = _ib_functions_tick,
	.stop = _ib_functions_stop,
	.module_changed = _ib_functions_module_changed,
};

/* A listener on a function of the RDMA core. */
struct _ib_listener {
	const char *symbol;
	struct _ib_handler handler;
};

/* On the functions of a module that has come; for NULL, of all that are loaded. */
static __maybe_unused void _ib_listen(struct _ib_listener *listeners, size_t count,
				      const struct module *module)
{
	for (; count--; listeners++)
		if (!module || _ib_is_in_module(listeners->symbol, module))
			_ib_attach_handler(&listeners->handler, listeners->symbol);
}

static __maybe_unused void _ib_stop_listening(struct _ib_listener *listeners, size_t count)
{
	while (count--)
		_ib_detach_handler(&listeners[count].handler);
	_ib_disarm_functions(NULL);
}

#endif

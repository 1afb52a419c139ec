/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Runs the handlers of a probed function, at a call's entry and at its return.
 *
 * On x86-64 the kernel runs a kprobe with interrupts on, and skips every probe that such an
 * interrupt reaches: a poll in softirq, for one. So there the kernel's probes stay disabled, and
 * our own ftrace callback runs them with interrupts off.
 */
#ifndef IBTAP_KERNEL_CALLS_H
#define IBTAP_KERNEL_CALLS_H

#include <linux/hashtable.h>

#include "interrupts.h"
#include "keepers.h"
#include "switches.h"

/* A probe of stap's, which the kernel never gets; or a listener, which is embedded C. */
struct _ib_handler {
	struct list_head link;
	struct _ib_function *function; /* NULL while it is not attached */
	struct kprobe *probe;
	/* It sees a call after the script's probes at the entry, and before them at the return. */
	void (*listener)(const struct _ib_entry *call, struct pt_regs *regs);
	bool on_return;
	bool takes_one; /* on a poll, it runs once for each completion */
};

/* The kernel gets one probe and one return probe on it, however many handlers it has. */
struct _ib_function {
	struct hlist_node by_address;
	unsigned long address; /* 0 unless our ftrace callback is on it */
	/* These three are by on_return. */
	struct list_head handlers[2];
	bool is_armed[2];
	int probe_count[2]; /* the handlers that are stap's */
	bool is_diverted;   /* a direct hook runs its return's handlers, so it needs no return probe
			     */
	struct _ib_site site;
	_ib_keeper *keep;
	struct kprobe entry;
	struct kretprobe exit;
	atomic_t missed;      /* calls, besides those that `entry` and `exit` count */
	u32 missed_passed_on; /* to stap's own count */
	struct list_head link;
	char symbol[]; /* "module:function" */
};

/* It rises whenever a call may have passed a listener by. */
static atomic_t _ib_listeners_missed;

/* Set by untraced.c. It gets each event when the script's probes on it have run. */
static void (*_ib_after_event)(const struct _ib_hit *hit);

/* stap finds its probe through the instance, and tests the kernel for that function. */
#ifdef STAPCONF_GET_KRETPROBE
#define _ib_probe_of(instance) (get_kretprobe)(instance)
#define _ib_lend_instance(instance, probe) __this_cpu_write(_ib_borrower, probe)
#define _ib_take_instance_back(instance, probe) __this_cpu_write(_ib_borrower, NULL)
#define get_kretprobe(instance) (__this_cpu_read(_ib_borrower) ?: _ib_probe_of(instance))
static DEFINE_PER_CPU(struct kretprobe *, _ib_borrower);
#else
#define _ib_probe_of(instance) ((instance)->rp)
#define _ib_lend_instance(instance, probe) ((instance)->rp = (probe))
#define _ib_take_instance_back _ib_lend_instance
#endif

/*
 * A timer probe's embedded C may make a probed call while it holds this CPU's context. stap would
 * count the call once for each probe on it, so we do not run those, and count the call once.
 */
static __always_inline bool _ib_stap_is_busy(void)
{
	struct context *context;

	if (!in_interrupt())
		return false;
	context = _ib_stap_get_context();
	_ib_stap_put_context(context);
	return !context;
}

static noinline __cold __maybe_unused void _ib_miss_call(struct _ib_function *function)
{
	atomic_inc(&function->missed);
	atomic_inc(&_ib_listeners_missed);
}

static __always_inline void _ib_end_event(struct _ib_hit *hit)
{
	if (_ib_after_event && hit->is_event)
		_ib_after_event(hit);
	hit->is_event = false;
}

static __always_inline void _ib_keep_arguments(struct _ib_entry *entry, struct pt_regs *regs)
{
	entry->arguments[0] = regs_get_kernel_argument(regs, 0);
	entry->arguments[1] = regs_get_kernel_argument(regs, 1);
	entry->arguments[2] = regs_get_kernel_argument(regs, 2);
	entry->arguments[3] = regs_get_kernel_argument(regs, 3);
}

static noinline void _ib_tell_of_entry(const struct _ib_handler *handler, struct pt_regs *regs)
{
	struct _ib_entry call;

	_ib_keep_arguments(&call, regs);
	handler->listener(&call, regs);
}

/* Interrupts are off. */
static __always_inline void _ib_run_entry(struct _ib_function *function, struct pt_regs *regs)
{
	bool skips_probes = function->probe_count[false] && _ib_stap_is_busy();
	struct _ib_hit *hit = this_cpu_ptr(&_ib_hits);
	const struct _ib_handler *handler;

	if (unlikely(skips_probes))
		atomic_inc(&function->missed);
	hit->is_running = true;
	hit->is_traced = false;
	list_for_each_entry_lockless(handler, &function->handlers[false], link) {
		if (handler->listener)
			_ib_tell_of_entry(handler, regs);
		else if (!skips_probes)
			handler->probe->pre_handler(handler->probe, regs);
	}
	_ib_end_event(hit);
	hit->is_running = false;
}

/* Where the kernel runs the probe. */
static int _ib_enter_function(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long flags;

	local_irq_save(flags);
	_ib_run_entry(container_of(probe, struct _ib_function, entry), regs);
	local_irq_restore(flags);
	return 0;
}

/* Returns 1 if the return probe is not to run. */
static int _ib_keep_call(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;
	struct kretprobe *probe = _ib_probe_of(instance);
	struct _ib_function *function = container_of(probe, struct _ib_function, exit);

	if (!probe)
		return 1;
	_ib_keep_arguments(entry, regs);
	entry->skips_probes = function->probe_count[true] && _ib_stap_is_busy();
	if (unlikely(entry->skips_probes) && !function->probe_count[false])
		atomic_inc(&function->missed);
	return function->keep && !function->keep(entry);
}

/* Runs the handlers that take one completion at a time, or else the others. */
static __always_inline void _ib_run_returns(struct _ib_function *function, struct _ib_hit *hit,
					    struct kretprobe_instance *instance,
					    struct pt_regs *regs, bool take_one)
{
	const struct _ib_entry *entry = (const struct _ib_entry *)instance->data;
	struct _ib_handler *handler;

	list_for_each_entry_lockless(handler, &function->handlers[true], link) {
		struct kretprobe *probe = container_of(handler->probe, struct kretprobe, kp);

		if (READ_ONCE(handler->takes_one) != take_one)
			continue;
		if (handler->listener) {
			handler->listener(entry, regs);
		} else if (!entry->skips_probes) {
			hit->takes_one = &handler->takes_one;
			_ib_lend_instance(instance, probe);
			probe->handler(instance, regs);
			_ib_take_instance_back(instance, &function->exit);
		}
	}
}

/* Interrupts are off. */
static __always_inline void _ib_run_return(struct _ib_function *function,
					   struct kretprobe_instance *instance,
					   struct pt_regs *regs)
{
	int count = function->site.verb == _IB_POLL_CQ ? regs_return_value(regs) : 0;
	struct _ib_hit *hit = this_cpu_ptr(&_ib_hits);
	bool is_batch_traced;

	hit->is_running = true;
	hit->is_traced = false;
	hit->index = -1;
	_ib_run_returns(function, hit, instance, regs, false);
	is_batch_traced = hit->is_traced;
	while (++hit->index < count) {
		hit->is_traced = is_batch_traced;
		hit->latency_ns = -1;
		_ib_run_returns(function, hit, instance, regs, true);
		_ib_end_event(hit);
	}
	_ib_end_event(hit);
	hit->is_running = false;
}

static int _ib_leave_function(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = _ib_probe_of(instance);
	unsigned long flags;

	if (!probe)
		return 0;
	local_irq_save(flags);
	_ib_run_return(container_of(probe, struct _ib_function, exit), instance, regs);
	local_irq_restore(flags);
	return 0;
}

#ifdef CONFIG_KPROBES_ON_FTRACE
static DEFINE_HASHTABLE(_ib_functions_by_address, 7);
static struct kprobe *__percpu *_ib_running_kprobe;

/*
 * Our return probe would end the kernel's note of which kprobe is running. That is harmless only
 * if the note is of another return probe of ibtap's, the only kind that runs while it is disabled.
 */
static __always_inline bool _ib_is_inside_a_probe(void)
{
	struct kprobe *running = *this_cpu_ptr(_ib_running_kprobe);

	return (running && !kprobe_disabled(running)) || __this_cpu_read(_ib_hits.is_running) ||
	       in_nmi();
}

static notrace void _ib_hear_call(unsigned long address, unsigned long caller,
				  struct ftrace_ops *ops, struct pt_regs *regs)
{
	struct _ib_function *function;
	unsigned long flags;

	if (unlikely(_ib_kprobes_are_off())) {
		atomic_inc(&_ib_listeners_missed);
		return;
	}
	local_irq_save(flags);
	hash_for_each_possible_rcu_notrace(_ib_functions_by_address, function, by_address,
					   address) {
		if (READ_ONCE(function->address) != address)
			continue;
		if (unlikely(_ib_is_inside_a_probe())) {
			_ib_miss_call(function);
			continue;
		}
		if (READ_ONCE(function->is_armed[false]))
			_ib_run_entry(function, regs);
		if (smp_load_acquire(&function->is_armed[true]))
			function->exit.kp.pre_handler(&function->exit.kp, regs);
	}
	local_irq_restore(flags);
}

static void *_ib_ftrace_callback = _ib_hear_call;

static bool _ib_set_ftrace_filter(unsigned long address, bool is_wanted)
{
	const struct _ib_function *other;

	hash_for_each_possible(_ib_functions_by_address, other, by_address, address)
		if (other->address == address)
			return true;
	return !ftrace_set_filter_ip(_ib_ftrace_hold, address, !is_wanted, 0);
}

/* Takes a probe that is registered and disabled. False if the kernel has to run it. */
static bool _ib_hear_function(struct _ib_function *function, struct kprobe *probe)
{
	unsigned long address = (unsigned long)probe->addr;

	if (function->address)
		return true;
	if (!_ib_running_kprobe)
		_ib_running_kprobe =
			(typeof(_ib_running_kprobe))kallsyms_lookup_name("current_kprobe");
	if (!_ib_ftrace_hold || !_ib_running_kprobe || !kprobe_ftrace(probe) ||
	    function->is_armed[false] || function->is_armed[true] ||
	    !_ib_set_ftrace_filter(address, true))
		return false;
	function->address = address;
	hash_add_rcu(_ib_functions_by_address, &function->by_address, address);
	return true;
}

/* The callback may still run, until a grace period has passed. */
static void _ib_stop_hearing(struct _ib_function *function)
{
	unsigned long address = function->address;

	if (!address)
		return;
	hash_del_rcu(&function->by_address);
	WRITE_ONCE(function->address, 0);
	_ib_set_ftrace_filter(address, false);
}
#else
#define _ib_hear_function(function, probe) false
#define _ib_stop_hearing(function) ((void)0)
#endif

#endif

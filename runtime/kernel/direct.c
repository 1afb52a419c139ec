/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Hooks on the drivers' functions for embedded C, at a fraction of the cost of a pair of probes.
 *
 * As a live patch does, an ftrace callback diverts the call to a wrapper. The wrapper runs our code
 * around a direct call to the rest of the function, past its ftrace site, so other tracers see the
 * call once. No table or code of the driver is written to.
 *
 * Another tracer's trampoline may run between the callback and the wrapper, and it preserves only
 * the function's own arguments. So each hooked function has a wrapper of its own, which needs to be
 * told nothing and can call nothing else.
 */
#ifndef IBTAP_KERNEL_DIRECT_C
#define IBTAP_KERNEL_DIRECT_C

#include "hooks.c"

/* One driver passes a fourth argument. */
typedef int _ib_verb_function(void *object, void *second, void *third, unsigned long fourth);

struct _ib_wrapper {
	void (*aim)(_ib_verb_function *body);
	void *divert;
};

#if defined(CONFIG_X86_64) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && \
	defined(CONFIG_HAVE_STATIC_CALL_INLINE)
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/static_call.h>

/* Drivers that can be hooked at once. Any more get probes. */
#define _IB_SLOT_COUNT 4
#define _IB_SLOTS(X, ...) X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__)

/* How far each hook's calls have come. Only a sum over all CPUs has a meaning. */
enum _ib_stage {
	_IB_DIVERTED,
	_IB_ENTERED,
	_IB_RETURNED,
	_IB_STAGES
};

static struct _ib_direct_cpu {
	u64 calls[_IB_STAGES][_IB_SLOT_COUNT * _IB_VERBS];
	/* What a return probe's handler is given. The other registers stay 0. */
	struct pt_regs regs;
	char instance[sizeof(struct kretprobe_instance) + sizeof(struct _ib_entry)];
} __percpu *_ib_direct_cpus;

static int _ib_direct_start(void)
{
	unsigned int cpu;

	_ib_direct_cpus = alloc_percpu(struct _ib_direct_cpu);
	if (!_ib_direct_cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(_ib_direct_cpus, cpu)->regs.cs = __KERNEL_CS;
	return 0;
}

static void _ib_direct_stop(void)
{
	free_percpu(_ib_direct_cpus);
}

static const struct _ib_part *_ib_direct_part = &(const struct _ib_part){
	.start = _ib_direct_start,
	.stop = _ib_direct_stop,
};

#define _IB_REACH(stage, slot, verb) \
	this_cpu_inc(_ib_direct_cpus->calls[stage][slot * _IB_VERBS + verb])

/* A static call, since an indirect one into the middle of a function would trip branch tracking. */
#define _IB_WRAPPER(slot, name, verb, before, after)                                              \
	DEFINE_STATIC_CALL_NULL(name##slot##_body, _ib_verb_function);                            \
	static notrace int name##slot(void *object, void *second, void *third,                    \
				      unsigned long fourth)                                       \
	{                                                                                         \
		const int hook __maybe_unused = slot;                                             \
		struct _ib_posted posted __maybe_unused;                                          \
		struct _ib_chain chain __maybe_unused;                                            \
		unsigned long flags;                                                              \
		int result;                                                                       \
                                                                                                  \
		_IB_REACH(_IB_ENTERED, slot, verb);                                               \
		if (verb != _IB_POLL_CQ)                                                          \
			chain = _ib_survey_chain(second, third);                                  \
		before;                                                                           \
		result = static_call(name##slot##_body)(object, second, third, fourth);           \
		after;                                                                            \
		_IB_REACH(_IB_RETURNED, slot, verb);                                              \
		return result;                                                                    \
	}                                                                                         \
	static void name##slot##_aim(_ib_verb_function *body)                                     \
	{                                                                                         \
		static_call_update(name##slot##_body, body);                                      \
	}                                                                                         \
	static notrace void name##slot##_divert(unsigned long ip, unsigned long parent,           \
						struct ftrace_ops *ops, struct ftrace_regs *regs) \
	{                                                                                         \
		_IB_REACH(_IB_DIVERTED, slot, verb);                                              \
		((struct pt_regs *)regs)->ip = (unsigned long)name##slot;                         \
	}

#define _IB_UNINTERRUPTED(capture)        \
	({                                \
		local_irq_save(flags);    \
		capture;                  \
		local_irq_restore(flags); \
	})

/*
 * Defines `name`, an array with a wrapper for each slot. `before` and `after` can use the call's
 * arguments, `chain`, `posted`, `result`, and the slot as `hook`.
 */
/* clang-format off */
#define _IB_LIST_WRAPPER(slot, name) { name##slot##_aim, name##slot##_divert },
#define _IB_WRAPPERS(name, verb, before, after) \
	_IB_SLOTS(_IB_WRAPPER, name, verb, before, after) \
	static const struct _ib_wrapper name[] = { _IB_SLOTS(_IB_LIST_WRAPPER, name) }
/* clang-format on */

static struct _ib_direct_hook {
	const struct module *module; /* NULL while the hook is free */
	int row;
	u64 bypassed; /* calls that were diverted, and never reached the wrapper */
	struct ftrace_ops ops;
} _ib_direct_hooks[_IB_SLOT_COUNT][_IB_VERBS];

#define _ib_for_each_direct_hook(hook)                                                          \
	for (hook = _ib_direct_hooks[0]; hook < _ib_direct_hooks[ARRAY_SIZE(_ib_direct_hooks)]; \
	     hook++)

static enum _ib_verb _ib_verb_of(const struct _ib_direct_hook *hook)
{
	return (hook - _ib_direct_hooks[0]) % _IB_VERBS;
}

/*
 * Runs the handlers of a diverted function as its return probe would. `frame` is the wrapper's, so
 * that a backtrace starts at the caller. Interrupts are off.
 */
static noinline __maybe_unused void _ib_return_directly(struct _ib_function *function, void *object,
							void *second, void *third, int result,
							const unsigned long *frame)
{
	struct _ib_direct_cpu *state = this_cpu_ptr(_ib_direct_cpus);
	struct kretprobe_instance *instance = (struct kretprobe_instance *)state->instance;
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;
	struct pt_regs *regs = &state->regs;

	if (unlikely(__this_cpu_read(_ib_hits.is_running) || _ib_kprobes_are_off()))
		return _ib_miss_call(function);
	regs->ax = result;
	regs->bp = frame[0];
	regs->ip = frame[1];
	regs->sp = (unsigned long)(frame + 2);
	_stp_ret_addr_r(instance) = (typeof(_stp_ret_addr_r(instance)))regs->ip;
	entry->arguments[0] = (unsigned long)object;
	entry->arguments[1] = (unsigned long)second;
	entry->arguments[2] = (unsigned long)third;
	entry->skips_probes = function->probe_count[true] && _ib_stap_is_busy();
	if (unlikely(entry->skips_probes))
		atomic_inc(&function->missed);
	_ib_run_return(function, instance, regs);
}

static u64 _ib_calls_at(enum _ib_stage stage, const struct _ib_direct_hook *hook)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(_ib_direct_cpus, cpu)
					 ->calls[stage][hook - _ib_direct_hooks[0]]);
	return sum;
}

/*
 * Another tracer may call the function's body itself and so skip our wrapper. We then miss the
 * call, but it still runs.
 */
static void _ib_count_bypassed(struct _ib_direct_hook *hook)
{
	u64 expected = _ib_calls_at(_IB_DIVERTED, hook) - hook->bypassed;
	s64 missing;

	smp_rmb();
	if (_ib_calls_at(_IB_ENTERED, hook) >= expected)
		return;
	/* A task may have been preempted on its way to the wrapper. */
	synchronize_rcu_tasks();
	missing = expected - _ib_calls_at(_IB_ENTERED, hook);
	if (missing <= 0)
		return;
	if (!hook->bypassed)
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "another tracer takes calls of %s past ibtap, so they count as skipped%s",
			 _ib_drivers[hook->row].functions[_ib_verb_of(hook)],
			 _ib_recorder_part ? "; use --attach probes beside it" : "");
	hook->bypassed += missing;
	_ib_bypassed_calls += missing;
	atomic_inc(&_ib_listeners_missed);
}

static void _ib_check_direct_hooks(void)
{
	struct _ib_direct_hook *hook;

	_ib_for_each_direct_hook(hook)
		if (hook->module)
			_ib_count_bypassed(hook);
}

static bool _ib_can_hook_directly(void)
{
#ifdef X86_FEATURE_CALL_DEPTH
	/* That mitigation wants every call to go to the start of a function. */
	if (cpu_feature_enabled(X86_FEATURE_CALL_DEPTH))
		return false;
#endif
	return true;
}

/* The ftrace site is a function's first instruction, or follows its ENDBR, sealed or not. */
static unsigned long _ib_ftrace_site(unsigned long function)
{
	static const u8 nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 }, call = 0xe8;
	u8 code[4 + MCOUNT_INSN_SIZE];
	size_t offset;

	if (!_ib_peek(code, (const void *)function, sizeof(code)))
		return 0;
	for (offset = 0; offset <= 4; offset += 4)
		if (code[offset] == call || !memcmp(code + offset, nop, sizeof(nop)))
			return function + offset;
	return 0;
}

/* Fails if a live patch or another module of ibtap's diverts the function already. */
static void _ib_hook_directly(const struct module *module, int row, enum _ib_verb verb,
			      const struct _ib_wrapper *wrappers)
{
	struct _ib_direct_hook *hook;
	char symbol[_IB_SYMBOL_SIZE];
	unsigned long site;
	size_t slot = 0;

	while (slot < ARRAY_SIZE(_ib_direct_hooks) && _ib_direct_hooks[slot][verb].module)
		slot++;
	site = _ib_ftrace_site(kallsyms_lookup_name(_ib_driver_symbol(symbol, row, verb)));
	if (slot == ARRAY_SIZE(_ib_direct_hooks) || !site || !_ib_can_hook_directly())
		return;
	hook = &_ib_direct_hooks[slot][verb];
	hook->row = row;
	memset(&hook->ops, 0, sizeof(hook->ops));
	hook->ops.func = wrappers[slot].divert;
	/* PERMANENT keeps ftrace from being switched off, which would stop our events unnoticed. */
	hook->ops.flags = FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT;
	if (ftrace_set_filter_ip(&hook->ops, site, 0, 0)) {
		ftrace_free_filter(&hook->ops);
		return;
	}
	wrappers[slot].aim((_ib_verb_function *)(site + MCOUNT_INSN_SIZE));
	if (register_ftrace_function(&hook->ops)) {
		ftrace_free_filter(&hook->ops);
		return;
	}
	hook->module = module;
	atomic_inc(&_ib_hooks_on[row][verb]);
}

static bool _ib_is_hooked_directly(int row, enum _ib_verb verb)
{
	const struct _ib_direct_hook *hook;

	_ib_for_each_direct_hook(hook)
		if (hook->module && hook->row == row && _ib_verb_of(hook) == verb)
			return true;
	return false;
}

/* Takes the hooks off one module, or off all for NULL. */
static void _ib_unhook(const struct module *module)
{
	struct _ib_direct_hook *hook;

	_ib_for_each_direct_hook(hook) {
		if (!hook->module || (module && hook->module != module))
			continue;
		/* This waits for every task that is preempted on its way into a wrapper. */
		unregister_ftrace_function(&hook->ops);
		ftrace_free_filter(&hook->ops);
		/* A driver may sleep in a post. */
		while (_ib_calls_at(_IB_RETURNED, hook) != _ib_calls_at(_IB_ENTERED, hook))
			msleep(10);
		_ib_count_bypassed(hook);
		atomic_dec(&_ib_hooks_on[hook->row][_ib_verb_of(hook)]);
		hook->module = NULL;
	}
}

/* Returns once no task will run this module's code again. */
static void _ib_unhook_all(void)
{
	_ib_unhook(NULL);
	/* Waits for the instructions between a wrapper's last count and its return. */
	synchronize_rcu_tasks();
}
#else
#define _IB_WRAPPERS(name, verb, before, after) static const struct _ib_wrapper name[1]
#define _ib_hook_directly(module, row, verb, wrappers) ((void)(wrappers))
#define _ib_is_hooked_directly(row, verb) false
#define _ib_unhook(module) ((void)0)
#define _ib_unhook_all() ((void)0)
static void _ib_check_direct_hooks(void)
{
}
#endif

#endif

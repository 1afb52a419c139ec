/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The recorder's own hooks on the drivers' functions, at a fraction of the cost of a pair of
 * probes.
 *
 * As a live patch does, an ftrace callback diverts the call to a wrapper. The wrapper runs the same
 * capture code as ib_trace() around a direct call to the rest of the function, past its ftrace
 * site, so other tracers see the call once. No table or code of the driver is written to.
 *
 * Another tracer's trampoline may run between the callback and the wrapper, and it preserves only
 * the function's own arguments. So each hooked function has a wrapper of its own, which needs to be
 * told nothing and can call nothing else.
 */
#ifndef IBTAP_KERNEL_DIRECT_C
#define IBTAP_KERNEL_DIRECT_C

#include "count.c"

#if defined(CONFIG_X86_64) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && \
	defined(CONFIG_HAVE_STATIC_CALL_INLINE)
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/static_call.h>

/* One driver passes a fourth argument. */
typedef int _ib_verb_function(void *object, void *second, void *third, unsigned long fourth);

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

static DEFINE_PER_CPU(u64, _ib_calls[_IB_STAGES][_IB_SLOT_COUNT * _IB_VERBS]);

#define _IB_REACH(stage, slot, verb) this_cpu_inc(_ib_calls[stage][slot * _IB_VERBS + verb])

/* A static call, since an indirect one into the middle of a function would trip branch tracking. */
#define _IB_WRAPPER(slot, name, verb, before, after)                                              \
	DEFINE_STATIC_CALL_NULL(name##slot##_body, _ib_verb_function);                            \
	static notrace int name##slot(void *object, void *second, void *third,                    \
				      unsigned long fourth)                                       \
	{                                                                                         \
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

/* clang-format off */
#define _IB_POST_WRAPPERS(name, verb, queue) \
	_IB_SLOTS(_IB_WRAPPER, name, verb, \
		  _IB_UNINTERRUPTED(_ib_capture_chain(queue, object, second)), \
		  if (unlikely(result)) \
			_IB_UNINTERRUPTED(_ib_capture_refusal(queue, object, chain, second, third, result)))

_IB_POST_WRAPPERS(_ib_send, _IB_POST_SEND, IBTAP_QUEUE_SEND)
_IB_POST_WRAPPERS(_ib_recv, _IB_POST_RECV, IBTAP_QUEUE_RECV)
_IB_POST_WRAPPERS(_ib_srq_recv, _IB_POST_SRQ_RECV, IBTAP_QUEUE_SRQ)
_IB_SLOTS(_IB_WRAPPER, _ib_poll, _IB_POLL_CQ, ,
	  if (result > 0) _IB_UNINTERRUPTED(_ib_capture_batch(object, third, result, NULL)))
_IB_SLOTS(_IB_WRAPPER, _ib_counted_send, _IB_POST_SEND, _ib_add_up(&posted, second),
	  _IB_UNINTERRUPTED(_ib_count_post(object, &posted, chain, second, third, result)))
_IB_SLOTS(_IB_WRAPPER, _ib_counted_poll, _IB_POLL_CQ, ,
	  if (result > 0) _IB_UNINTERRUPTED(_ib_count_poll(object, third, result)))

#define _IB_HOOK(name, slot) { .aim = name##slot##_aim, .divert = name##slot##_divert }
#define _IB_RECORDING_HOOKS(slot, unused) \
	{ _IB_HOOK(_ib_send, slot), _IB_HOOK(_ib_recv, slot), _IB_HOOK(_ib_srq_recv, slot), \
	  _IB_HOOK(_ib_poll, slot) },
#define _IB_COUNTING_HOOKS(slot, unused) \
	{ [_IB_POST_SEND] = _IB_HOOK(_ib_counted_send, slot), \
	  [_IB_POLL_CQ] = _IB_HOOK(_ib_counted_poll, slot) },
/* clang-format on */

static const struct _ib_wrapper {
	void (*aim)(_ib_verb_function *body);
	ftrace_func_t divert;
} _ib_recording_wrappers[_IB_SLOT_COUNT][_IB_VERBS] = { _IB_SLOTS(_IB_RECORDING_HOOKS, ) },
  _ib_counting_wrappers[_IB_SLOT_COUNT][_IB_VERBS] = { _IB_SLOTS(_IB_COUNTING_HOOKS, ) };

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

static u64 _ib_calls_at(enum _ib_stage stage, const struct _ib_direct_hook *hook)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(_ib_calls[stage][hook - _ib_direct_hooks[0]], cpu));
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
			 "another tracer takes calls of %s past ibtap, so they count as skipped; "
			 "use --attach probes beside it",
			 _ib_drivers[hook->row].functions[_ib_verb_of(hook)]);
	hook->bypassed += missing;
	_ib_bypassed_calls += missing;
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

/* Fails if a live patch or another recorder diverts the function already. */
static void _ib_hook_directly(const struct module *module, int row, enum _ib_verb verb)
{
	const struct _ib_wrapper *wrapper;
	struct _ib_direct_hook *hook;
	char symbol[MODULE_NAME_LEN + 64];
	unsigned long site;
	size_t slot = 0;

	while (slot < ARRAY_SIZE(_ib_direct_hooks) && _ib_direct_hooks[slot][verb].module)
		slot++;
	snprintf(symbol, sizeof(symbol), "%s:%s", module->name, _ib_drivers[row].functions[verb]);
	site = _ib_ftrace_site(kallsyms_lookup_name(symbol));
	if (slot == ARRAY_SIZE(_ib_direct_hooks) || !site || !_ib_can_hook_directly())
		return;
	hook = &_ib_direct_hooks[slot][verb];
	wrapper = &(_ib_counting ? _ib_counting_wrappers : _ib_recording_wrappers)[slot][verb];
	memset(&hook->ops, 0, sizeof(hook->ops));
	hook->ops.func = wrapper->divert;
	/* PERMANENT keeps ftrace from being switched off, which would stop our events unnoticed. */
	hook->ops.flags = FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT;
	if (ftrace_set_filter_ip(&hook->ops, site, 0, 0)) {
		ftrace_free_filter(&hook->ops);
		return;
	}
	wrapper->aim((_ib_verb_function *)(site + MCOUNT_INSN_SIZE));
	if (register_ftrace_function(&hook->ops)) {
		ftrace_free_filter(&hook->ops);
		return;
	}
	hook->module = module;
	hook->row = row;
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
#define _ib_hook_directly(module, row, verb) ((void)0)
#define _ib_is_hooked_directly(row, verb) false
#define _ib_unhook(module) ((void)0)
#define _ib_unhook_all() ((void)0)
#define _ib_check_direct_hooks NULL
#endif

#endif

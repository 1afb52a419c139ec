/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Stands between stap and the kernel's kprobe calls. A probe on "module:function" becomes a handler
 * of functions.c, and the others go to the kernel.
 */
#ifndef IBTAP_KERNEL_HOOKS_C
#define IBTAP_KERNEL_HOOKS_C

#include "functions.c"

struct _ib_hook {
	struct list_head link;
	struct _ib_handler handler;
	struct _ib_site site;
};

static LIST_HEAD(_ib_hooks);
static DEFINE_MUTEX(_ib_hooks_lock);
/* Calls that the direct hooks have missed. */
static u64 _ib_bypassed_calls;
/* Set by coverage.c, once the kernel has had all probes switched off. */
static bool _ib_probes_were_off;

static struct _ib_hook *_ib_find_hook(const struct kprobe *probe)
{
	struct _ib_hook *hook, *found = NULL;

	mutex_lock(&_ib_hooks_lock);
	list_for_each_entry(hook, &_ib_hooks, link)
		if (hook->handler.probe == probe)
			found = hook;
	mutex_unlock(&_ib_hooks_lock);
	return found;
}

/* For a probe with a condition, which costs nothing while it is off. */
static int _ib_switch_probe(struct kprobe *probe, bool is_on)
{
	struct _ib_hook *hook = _ib_find_hook(probe);

	if (!hook)
		return is_on ? enable_kprobe(probe) : disable_kprobe(probe);
	probe->flags = is_on ? 0 : KPROBE_FLAG_DISABLED;
	if (is_on)
		return _ib_attach_handler(&hook->handler, probe->symbol_name);
	_ib_detach_handler(&hook->handler);
	_ib_disarm_functions(NULL);
	return 0;
}

static int _ib_add_hook(struct kprobe *probe, bool on_return, struct _ib_site site)
{
	struct _ib_hook *hook = kmalloc(sizeof(*hook), GFP_KERNEL);
	int error;

	if (!hook)
		return -ENOMEM;
	*hook = (struct _ib_hook){ .handler = { .probe = probe, .on_return = on_return },
				   .site = site };
	error = _ib_attach_handler(&hook->handler, probe->symbol_name);
	if (error) {
		kfree(hook);
		return error;
	}
	if (site.row >= 0)
		atomic_inc(&_ib_hooks_on[site.row][site.verb]);
	mutex_lock(&_ib_hooks_lock);
	list_add(&hook->link, &_ib_hooks);
	mutex_unlock(&_ib_hooks_lock);
	return kprobe_disabled(probe) ? _ib_switch_probe(probe, false) : 0;
}

static int _ib_arm(struct kprobe *probe, struct kretprobe *return_probe)
{
	const char *symbol = probe->symbol_name;
	struct _ib_site site;
	int error;

	/* With debuginfo, a script's own probe can lie within a function, or save variables. */
	if (!symbol || !strchr(symbol, ':') || probe->offset ||
	    (return_probe && return_probe->entry_handler)) {
		error = return_probe ? register_kretprobe(return_probe) : register_kprobe(probe);
		/* The kernel refuses a probe with both a name and an address, as this may now be.
		 */
		if (error && symbol)
			probe->addr = NULL;
		return error;
	}
	if (_ib_recorder_part && _ib_recorder_part->replaces(symbol, return_probe))
		return -EALREADY;
	site = _ib_find_site(_ib_function_name(symbol), false);
	if (site.row >= 0)
		_ib_verb_wanted[site.verb] = true;
	if (!_ib_running)
		_IB_CALL_PARTS(probed, _ib_function_name(symbol), return_probe);
	return _ib_add_hook(probe, return_probe, site);
}

/* Calls whose probe did not run. */
static __maybe_unused u64 _ib_skipped_calls(void)
{
	const struct _ib_function *function;
	u64 count;

	mutex_lock(&_ib_functions_lock);
	count = _ib_bypassed_calls + (unsigned int)atomic_read(skipped_count());
	list_for_each_entry(function, &_ib_functions, link)
		if (function->probe_count[false] || function->probe_count[true])
			count += _ib_missed_calls(function);
	mutex_unlock(&_ib_functions_lock);
	return count;
}

/* Overwrites `probes`, which stap makes for this one call. A return probe begins with a probe. */
static __maybe_unused void _ib_disarm(struct kprobe **probes, int count, bool are_returns)
{
	struct _ib_hook *hook, *next;
	int i, others = 0;
	LIST_HEAD(removed);

	for (i = 0; i < count; i++) {
		hook = _ib_find_hook(probes[i]);
		if (!hook) {
			probes[others++] = probes[i];
			continue;
		}
		_ib_detach_handler(&hook->handler);
		if (hook->site.row >= 0)
			atomic_dec(&_ib_hooks_on[hook->site.row][hook->site.verb]);
		mutex_lock(&_ib_hooks_lock);
		list_move(&hook->link, &removed);
		mutex_unlock(&_ib_hooks_lock);
	}
	if (are_returns)
		unregister_kretprobes((struct kretprobe **)probes, others);
	else
		unregister_kprobes(probes, others);
	if (others < count)
		_ib_disarm_functions(NULL);
	list_for_each_entry_safe(hook, next, &removed, link)
		kfree(hook);
}

/* stap's kprobe code is included after all embedded C. */
#define register_kprobe(probe) _ib_arm(probe, NULL)
#define register_kretprobe(probe) _ib_arm(&(probe)->kp, probe)
#define unregister_kprobe(probe) _ib_disarm(&(struct kprobe *){ probe }, 1, false)
#define unregister_kretprobe(probe) _ib_disarm(&(struct kprobe *){ &(probe)->kp }, 1, true)
#define unregister_kprobes(probes, count) _ib_disarm(probes, count, false)
#define unregister_kretprobes(probes, count) _ib_disarm((struct kprobe **)(probes), count, true)
#define enable_kprobe(probe) _ib_switch_probe(probe, true)
#define disable_kprobe(probe) _ib_switch_probe(probe, false)
#define enable_kretprobe(probe) _ib_switch_probe(&(probe)->kp, true)
#define disable_kretprobe(probe) _ib_switch_probe(&(probe)->kp, false)

#endif

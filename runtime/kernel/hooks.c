/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Stands between stap and the kernel's kprobe calls, to learn what stap keeps to itself: which
 * probes are armed, and how many hits the kernel has missed so far. It also makes each return probe
 * keep its call's arguments, since stap's @entry takes one lock for all CPUs and is keyed by
 * thread.
 */
#ifndef IBTAP_KERNEL_HOOKS_C
#define IBTAP_KERNEL_HOOKS_C

#include "drivers.h"
#include "hit.h"
#include "lifecycle.c"

/* Calls that may be inside one function at once. Those that sleep can be many. */
#define _IB_RETURN_INSTANCES 256
#define _IB_DATA_INSTANCES_MAX 1024

/* stap tests the kernel for that function, except the versions that are older than it. */
#ifdef STAPCONF_GET_KRETPROBE
#define _ib_probe_of(instance) get_kretprobe(instance)
#else
#define _ib_probe_of(instance) ((instance)->rp)
#endif

struct _ib_hook {
	struct list_head link;
	struct kprobe *probe;
	struct kretprobe *return_probe; /* that holds `probe`, if one does */
	struct _ib_site site;
};

static LIST_HEAD(_ib_hooks);
static DEFINE_MUTEX(_ib_hooks_lock);
/* Calls that the recorder's direct hooks have missed. */
static u64 _ib_bypassed_calls;
/* Set by coverage.c, once the kernel has had all probes switched off. */
static bool _ib_probes_were_off;

/*
 * An interrupt may come while stap's own code holds this CPU's context. stap would then count the
 * call once for each probe on it. Counted as the kernel's misses are, it counts once.
 */
static bool _ib_misses_call(struct kprobe *probe)
{
	struct context *context;
	unsigned long flags;

	if (!in_interrupt())
		return false;
	local_irq_save(flags);
	context = _stp_runtime_entryfn_get_context();
	_stp_runtime_entryfn_put_context(context);
	local_irq_restore(flags);
	if (!context)
		probe->nmissed++;
	return !context;
}

/* stap has one handler for all its kprobes. */
static kprobe_pre_handler_t _ib_stap_handler;

static int _ib_enter_probe(struct kprobe *probe, struct pt_regs *regs)
{
	return _ib_misses_call(probe) ? 0 : _ib_stap_handler(probe, regs);
}

/* Likewise for its return probes. */
static kretprobe_handler_t _ib_stap_return_handler;

static int _ib_leave_poll(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	int count = regs_return_value(regs);
	unsigned long flags;
	struct _ib_hit *hit;

	local_irq_save(flags);
	hit = this_cpu_ptr(&_ib_hits);
	hit->takes_one = false;
	hit->index = 0;
	do
		_ib_stap_return_handler(instance, regs);
	while (hit->takes_one && ++hit->index < count);
	local_irq_restore(flags);
	return 0;
}

/* Like each keeper, it returns 1 if the return probe is not to run. */
static int _ib_keep_arguments(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;
	struct kretprobe *probe = _ib_probe_of(instance);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(entry->arguments); i++)
		entry->arguments[i] = regs_get_kernel_argument(regs, i);
	return probe && _ib_misses_call(&probe->kp);
}

static int _ib_keep_chain(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	((struct _ib_entry *)instance->data)->chain =
		_ib_survey_chain((const void *)regs_get_kernel_argument(regs, 1),
				 (const void *)regs_get_kernel_argument(regs, 2));
	return _ib_keep_arguments(instance, regs);
}

static int _ib_keep_time(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	((struct _ib_entry *)instance->data)->time = ktime_get_mono_fast_ns();
	return _ib_keep_arguments(instance, regs);
}

/* The driver overwrites the limits asked for with those that it grants. */
static int _ib_keep_asked(struct kretprobe_instance *instance, struct pt_regs *regs, int argument)
{
	const struct ib_qp_init_attr *init = (void *)regs_get_kernel_argument(regs, argument);
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;

	if (_ib_keep_arguments(instance, regs))
		return 1;
	/* So that both ways to create a QP look alike. */
	entry->arguments[1] = (unsigned long)init;
	return !_ib_peek(&entry->asked, &init->cap, sizeof(entry->asked));
}

static int _ib_keep_kernel_qp(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return _ib_keep_asked(instance, regs, 1);
}

static int _ib_keep_user_qp(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return _ib_keep_asked(instance, regs, 2);
}

/* Where there is no ib_create_qp_user, a program's QP is seen as its tracking begins, without its
 * limits. */
static int _ib_keep_tracked_qp(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct rdma_restrack_entry *res = (void *)regs_get_kernel_argument(regs, 0);
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;

	if (_IB_GET(res, type) != RDMA_RESTRACK_QP || !_IB_LOAD(res->user) ||
	    _ib_keep_arguments(instance, regs))
		return 1;
	entry->arguments[0] = (unsigned long)container_of(res, struct ib_qp, res);
	entry->arguments[1] = 0;
	return 0;
fault:
	return 1;
}

static int _ib_keep_srq(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct ib_srq_init_attr *init = (void *)regs_get_kernel_argument(regs, 1);
	struct _ib_entry *entry = (struct _ib_entry *)instance->data;

	entry->asked.max_recv_wr = _IB_GET(init, attr.max_wr);
	entry->asked.max_recv_sge = _IB_LOAD(init->attr.max_sge);
	return _ib_keep_arguments(instance, regs);
fault:
	return 1;
}

/* For a driver's post_send, if more than its chain is wanted. */
static kretprobe_handler_t _ib_send_keeper;

/*
 * stap gives six instances for each CPU, and since Linux 6.7 each CPU has room to list them all:
 * 4 MiB a probe at 256 CPUs. Only the data path runs on all CPUs at once.
 */
static int _ib_instances_for(const struct kretprobe *probe, struct _ib_site site)
{
	int cpus = num_possible_cpus();
	int needed = site.row < 0 ? _IB_RETURN_INSTANCES
				  : clamp(2 * cpus, _IB_RETURN_INSTANCES, _IB_DATA_INSTANCES_MAX);

	/* Any other number is the script's own wish. */
	return probe->maxactive == 6 * cpus ? needed : max(probe->maxactive, needed);
}

static void _ib_prepare_return(struct kretprobe *probe, const char *function, struct _ib_site site)
{
	static const struct {
		const char *function;
		kretprobe_handler_t keep;
	} keepers[] = {
		{ "_ib_modify_qp", _ib_keep_time },
		{ "ib_create_qp_kernel", _ib_keep_kernel_qp },
		{ "ib_create_qp_user", _ib_keep_user_qp },
		{ "ib_create_srq_user", _ib_keep_srq },
	};
	size_t i;

	if (site.row >= 0 && site.verb == _IB_POLL_CQ && probe->handler != _ib_leave_poll) {
		_ib_stap_return_handler = probe->handler;
		probe->handler = _ib_leave_poll;
	}
	/* A script's own probe that saves variables has its own. */
	if (probe->entry_handler)
		return;
	probe->entry_handler = _ib_keep_arguments;
	for (i = 0; i < ARRAY_SIZE(keepers); i++)
		if (!strcmp(function, keepers[i].function))
			probe->entry_handler = keepers[i].keep;
	if (site.row >= 0 && site.verb != _IB_POLL_CQ)
		probe->entry_handler = _ib_keep_chain;
	if (_ib_send_keeper && site.row >= 0 && site.verb == _IB_POST_SEND)
		probe->entry_handler = _ib_send_keeper;
	probe->data_size = sizeof(struct _ib_entry);
	probe->maxactive = _ib_instances_for(probe, site);
}

/* Before Linux 5.15, QPs were made in other functions. */
static void _ib_fit_older_core(struct kretprobe *probe, const char *function)
{
	bool is_for_programs = !strcmp(function, "ib_create_qp_user");

	if ((!is_for_programs && strcmp(function, "ib_create_qp_kernel")) ||
	    kallsyms_lookup_name(probe->kp.symbol_name))
		return;
	if (is_for_programs) {
		probe->kp.symbol_name = "ib_core:rdma_restrack_add";
		probe->entry_handler = _ib_keep_tracked_qp;
		_ib_tell(
			IBTAP_NOTICE_NOT_COVERED, NULL,
			"this kernel has no ib_create_qp_user, so the kernel side misses the limits of programs' QPs, and their XRC initiators");
	} else if (kallsyms_lookup_name("ib_core:ib_create_named_qp")) {
		probe->kp.symbol_name = "ib_core:ib_create_named_qp";
	} else {
		probe->kp.symbol_name = "ib_core:ib_create_qp";
	}
}

static int _ib_register(struct kprobe *probe, struct kretprobe *return_probe)
{
	int error = return_probe ? register_kretprobe(return_probe) : register_kprobe(probe);

	/* The kernel refuses a probe that has both a name and an address, as this one now may. */
	if (error && probe->symbol_name)
		probe->addr = NULL;
	return error;
}

/* Whether to ask the kernel at all: a search that must fail is slow on older ones. */
static bool _ib_module_is_there(const char *symbol, const char *function)
{
	char name[MODULE_NAME_LEN];
	struct module *module;
	bool going;

	snprintf(name, sizeof(name), "%.*s", (int)(function - 1 - symbol), symbol);
	module = _ib_get_module(name, &going);
	module_put(module);
	/*
	 * Once it runs, stap registers probes again only for a module that is loading, and so not
	 * yet listed, or going.
	 */
	return module || (_ib_running && !going);
}

static int _ib_arm(struct kprobe *probe, struct kretprobe *return_probe)
{
	const char *symbol = probe->symbol_name;
	const char *function = symbol ? strchr(symbol, ':') : NULL;
	struct _ib_site site;
	struct _ib_hook *hook;
	bool there;
	int error;

	if (!function)
		return _ib_register(probe, return_probe);
	function++;
	if (_ib_recorder_part && _ib_recorder_part->replaces(symbol, return_probe))
		return -EALREADY;
	site = _ib_find_site(function, false);
	if (site.row >= 0)
		_ib_verb_wanted[site.verb] = true;
	there = _ib_module_is_there(symbol, function);
	if (!there && (_ib_running || !IS_BUILTIN(CONFIG_INFINIBAND)))
		return -ENOENT;
	if (!there)
		probe->symbol_name = function; /* it may be built in */
	if (return_probe)
		_ib_prepare_return(return_probe, function, site);
	if (return_probe && there)
		_ib_fit_older_core(return_probe, function);
	if (!return_probe && probe->pre_handler != _ib_enter_probe) {
		_ib_stap_handler = probe->pre_handler;
		probe->pre_handler = _ib_enter_probe;
	}

	hook = kmalloc(sizeof(*hook), GFP_KERNEL);
	error = hook ? _ib_register(probe, return_probe) : -ENOMEM;
	if (error) {
		kfree(hook);
		probe->symbol_name = symbol;
		/* Not every driver has every verb; coverage.c judges them by their devices. */
		if (there && site.row < 0)
			_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
				 "cannot probe %s (error %d): its events will be missing", symbol,
				 -error);
		return error;
	}
	*hook = (struct _ib_hook){ .probe = probe, .return_probe = return_probe, .site = site };
	if (site.row >= 0)
		atomic_inc(&_ib_hooks_on[site.row][site.verb]);
	mutex_lock(&_ib_hooks_lock);
	list_add(&hook->link, &_ib_hooks);
	mutex_unlock(&_ib_hooks_lock);
	return 0;
}

/*
 * The kernel counts one missed call in every probe on the function; the first one stands for all.
 */
static bool _ib_is_first_at_its_address(const struct _ib_hook *hook)
{
	const struct _ib_hook *other;

	list_for_each_entry(other, &_ib_hooks, link)
		if (other->probe->addr == hook->probe->addr)
			break;
	return other == hook;
}

/* Calls whose probe did not run. May fall short for a moment while probes are being removed. */
static __maybe_unused u64 _ib_skipped_calls(void)
{
	u64 count = _ib_bypassed_calls + (unsigned int)atomic_read(skipped_count());
	const struct _ib_hook *hook;

	mutex_lock(&_ib_hooks_lock);
	list_for_each_entry(hook, &_ib_hooks, link) {
		if (hook->probe->nmissed && _ib_is_first_at_its_address(hook))
			count += hook->probe->nmissed;
		if (hook->return_probe)
			count += hook->return_probe->nmissed;
	}
	mutex_unlock(&_ib_hooks_lock);
	return count;
}

/*
 * stap adds a removed probe's misses to its count, so all but the last on a function drop theirs.
 */
static void _ib_forget(struct kprobe *probe)
{
	struct _ib_hook *hook, *found = NULL;

	mutex_lock(&_ib_hooks_lock);
	list_for_each_entry(hook, &_ib_hooks, link)
		if (hook->probe == probe)
			found = hook;
	if (found) {
		list_del(&found->link);
		list_for_each_entry(hook, &_ib_hooks, link)
			if (hook->probe->addr == probe->addr)
				probe->nmissed = 0;
		if (found->site.row >= 0)
			atomic_dec(&_ib_hooks_on[found->site.row][found->site.verb]);
		kfree(found);
	}
	mutex_unlock(&_ib_hooks_lock);
}

static __maybe_unused void _ib_disarm(struct kprobe **probes, int count)
{
	unregister_kprobes(probes, count);
	while (count--)
		_ib_forget(probes[count]);
}

static __maybe_unused void _ib_disarm_returns(struct kretprobe **probes, int count)
{
	unregister_kretprobes(probes, count);
	while (count--)
		_ib_forget(&probes[count]->kp);
}

/* stap's kprobe code is included after all embedded C. */
#define register_kprobe(probe) _ib_arm(probe, NULL)
#define register_kretprobe(probe) _ib_arm(&(probe)->kp, probe)
#define unregister_kprobe(probe) _ib_disarm(&(struct kprobe *){ probe }, 1)
#define unregister_kretprobe(probe) _ib_disarm_returns(&(struct kretprobe *){ probe }, 1)
#define unregister_kprobes _ib_disarm
#define unregister_kretprobes _ib_disarm_returns

#endif

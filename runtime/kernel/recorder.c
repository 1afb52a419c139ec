/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Chooses, for each of the recorder's hot points, between a direct hook, a probe, and nothing. */
#ifndef IBTAP_KERNEL_RECORDER_C
#define IBTAP_KERNEL_RECORDER_C

#include "count.c"
#include "direct.c"

static char *_ib_attach = "direct";
module_param_named(ibtap_attach, _ib_attach, charp, 0);

/* clang-format off */
#define _IB_POST_WRAPPERS(name, verb, queue) \
	_IB_WRAPPERS(name, verb, _IB_UNINTERRUPTED(_ib_capture_chain(queue, object, second)), \
		     if (unlikely(result)) \
			_IB_UNINTERRUPTED(_ib_capture_refusal(queue, object, chain, second, third, result)))

_IB_POST_WRAPPERS(_ib_send, _IB_POST_SEND, IBTAP_QUEUE_SEND);
_IB_POST_WRAPPERS(_ib_recv, _IB_POST_RECV, IBTAP_QUEUE_RECV);
_IB_POST_WRAPPERS(_ib_srq_recv, _IB_POST_SRQ_RECV, IBTAP_QUEUE_SRQ);
_IB_WRAPPERS(_ib_poll, _IB_POLL_CQ, ,
	     if (result > 0) _IB_UNINTERRUPTED(_ib_capture_batch(object, third, result, NULL)));
_IB_WRAPPERS(_ib_counted_send, _IB_POST_SEND, _ib_add_up(&posted, second),
	     _IB_UNINTERRUPTED(_ib_count_post(object, &posted, chain, second, third, result)));
_IB_WRAPPERS(_ib_counted_poll, _IB_POLL_CQ, ,
	     if (result > 0) _IB_UNINTERRUPTED(_ib_count_poll(object, third, result)));
/* clang-format on */

/* By _ib_counting. */
static const struct _ib_wrapper *const _ib_wrappers[2][_IB_VERBS] = {
	{ _ib_send, _ib_recv, _ib_srq_recv, _ib_poll },
	{ [_IB_POST_SEND] = _ib_counted_send, [_IB_POLL_CQ] = _ib_counted_poll },
};

static void _ib_recorder_module_changed(struct module *module, enum module_state state)
{
	enum _ib_verb verb;
	size_t row;

	if (state == MODULE_STATE_GOING)
		_ib_unhook(module);
	if (state != MODULE_STATE_COMING || _ib_control_only || strcmp(_ib_attach, "direct"))
		return;
	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++) {
		if (strcmp(module->name, _ib_drivers[row].module))
			continue;
		for (verb = 0; verb < _IB_VERBS; verb++)
			if (_ib_verb_wanted[verb] && _ib_drivers[row].functions[verb][0] &&
			    !_ib_is_hooked_directly(row, verb))
				_ib_hook_directly(module, row, verb,
						  _ib_wrappers[_ib_counting][verb]);
	}
}

/* Counting needs only the ends of the initiators' commands. */
static void _ib_want_commands(void)
{
	struct _ib_role *role;

	_ib_take_command = _ib_counting ? _ib_count_command : _ib_capture_command;
	_ib_for_each_role(role) {
		role->is_wanted = !_ib_counting || role == &_ib_roles[IBTAP_ROLE_NVME_HOST] ||
				  role == &_ib_roles[IBTAP_ROLE_NFS_CLIENT];
		role->is_heard[false] = !_ib_control_only && !_ib_counting;
		role->is_heard[true] = !_ib_control_only;
	}
}

static int _ib_recorder_start(void)
{
	enum _ib_verb verb;
	size_t row;

	if (strcmp(_ib_attach, "direct") && strcmp(_ib_attach, "probes")) {
		_stp_error("ibtap: ibtap_attach is direct or probes, not '%s'", _ib_attach);
		return -EINVAL;
	}
	for (verb = 0; verb < _IB_VERBS; verb++)
		_ib_verb_wanted[verb] = _ib_counting ? verb == _IB_POST_SEND || verb == _IB_POLL_CQ
						     : !_ib_control_only;
	if (_ib_counting)
		_ib_format_counters();
	_ib_want_commands();
	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++)
		_ib_replay_load(_ib_drivers[row].module, _ib_recorder_module_changed);
	return 0;
}

static bool _ib_recorder_replaces(const char *symbol, bool on_return)
{
	const char *function = strchr(symbol, ':') + 1;
	struct _ib_site site = _ib_find_site(function, false);

	if (site.row >= 0)
		return !_ib_verb_wanted[site.verb] || _ib_is_hooked_directly(site.row, site.verb) ||
		       (_ib_counting && !on_return);
	if (_ib_counting || _ib_is_cq_handler(function))
		return !_ib_counting || !_ib_counting_needs(function);
	return _ib_control_only &&
	       (!strcmp(function, "ib_map_mr_sg") || str_has_prefix(function, "__traceiter_"));
}

static void _ib_recorder_stop(void)
{
	_ib_unhook_all();
}

static const struct _ib_part *_ib_recorder_part = &(const struct _ib_part){
	.start = _ib_recorder_start,
	.tick = _ib_check_direct_hooks,
	.stop = _ib_recorder_stop,
	.module_changed = _ib_recorder_module_changed,
	.replaces = _ib_recorder_replaces,
};

#endif

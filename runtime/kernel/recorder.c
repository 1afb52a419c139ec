/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Chooses, for each of the recorder's hot points, between a direct hook, a probe, and nothing. */
#ifndef IBTAP_KERNEL_RECORDER_C
#define IBTAP_KERNEL_RECORDER_C

#include "direct.c"

static char *_ib_attach = "direct";
module_param_named(ibtap_attach, _ib_attach, charp, 0);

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
				_ib_hook_directly(module, row, verb);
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
	_ib_take_command = _ib_counting ? _ib_count_command : _ib_capture_command;
	if (_ib_control_only)
		_ib_command_ends_wanted[false] = _ib_command_ends_wanted[true] = false;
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

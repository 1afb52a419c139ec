/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * NFS/RDMA's maps and unmaps. The unmap is inlined, so only the tracepoints see both, and stap
 * finds no tracepoint without debuginfo. But a tracepoint that has two callbacks runs them from a
 * function, __traceiter_NAME, which can be probed. So we give each two that do nothing.
 */
#ifndef IBTAP_KERNEL_XPRTRDMA_C
#define IBTAP_KERNEL_XPRTRDMA_C

#include <linux/tracepoint.h>

#include "btf.c"
#include "lifecycle.c"
#include "xprtrdma.h"

static struct {
	const char *symbol;
	struct tracepoint *tracepoint;
	bool registered[2];
} _ib_xprtrdma_points[] = {
	{ "rpcrdma:__tracepoint_xprtrdma_mr_map" },
	{ "rpcrdma:__tracepoint_xprtrdma_mr_unmap" },
};

static void _ib_xprtrdma_ignore(void *data, const void *mr)
{
}

/* Makes each callback registered or not, as wanted. Returns whether all are. */
static bool _ib_xprtrdma_switch(bool wanted)
{
	bool all = true;
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(_ib_xprtrdma_points); i++) {
		typeof(_ib_xprtrdma_points[0]) *point = &_ib_xprtrdma_points[i];

		if (wanted)
			point->tracepoint = (void *)kallsyms_lookup_name(point->symbol);
		for (j = 0; j < ARRAY_SIZE(point->registered); j++) {
			bool *registered = &point->registered[j];

			if (wanted && !*registered && point->tracepoint) {
				*registered = !tracepoint_probe_register(
					point->tracepoint, _ib_xprtrdma_ignore, registered);
			} else if (!wanted && *registered) {
				tracepoint_probe_unregister(point->tracepoint, _ib_xprtrdma_ignore,
							    registered);
				*registered = false;
			}
			all &= *registered;
		}
	}
	return all;
}

static void _ib_xprtrdma_stop(void)
{
	_ib_xprtrdma_switch(false);
	if (_ib_xprtrdma_known)
		tracepoint_synchronize_unregister();
	_ib_xprtrdma_known = false;
}

static void _ib_xprtrdma_module_changed(struct module *module, enum module_state state)
{
	struct _ib_member members[] = { { "mr_ibmr" }, { "mr_dir" } };
	const char *problem;

	if (strcmp(module->name, "rpcrdma"))
		return;
	if (state == MODULE_STATE_GOING)
		_ib_xprtrdma_stop();
	if (state != MODULE_STATE_LIVE)
		return;
	problem = _ib_btf_offsets(module->name, "rpcrdma_mr", members, ARRAY_SIZE(members));
	if (!problem) {
		_ib_xprtrdma_mr_offset = members[0].offset;
		_ib_xprtrdma_direction_offset = members[1].offset;
		/* Pairs with the acquire in _ib_xprtrdma_mr. */
		smp_store_release(&_ib_xprtrdma_known, true);
		if (_ib_xprtrdma_switch(true))
			return;
		_ib_xprtrdma_stop();
		problem = "its tracepoints xprtrdma_mr_map and xprtrdma_mr_unmap cannot be used";
	}
	_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL, "NFS/RDMA's maps cannot be traced: %s", problem);
}

static int _ib_xprtrdma_start(void)
{
	_ib_replay_load("rpcrdma", _ib_xprtrdma_module_changed);
	return 0;
}

static const struct _ib_part *_ib_xprtrdma_part = &(const struct _ib_part){
	.start = _ib_xprtrdma_start,
	.stop = _ib_xprtrdma_stop,
	.module_changed = _ib_xprtrdma_module_changed,
};

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* NFS/RDMA's maps and unmaps. The unmap is inlined, so only the tracepoints see both. */
#ifndef IBTAP_KERNEL_XPRTRDMA_C
#define IBTAP_KERNEL_XPRTRDMA_C

#include "btf.c"
#include "lifecycle.c"
#include "tracepoints.c"
#include "xprtrdma.h"

static struct _ib_tracepoint _ib_xprtrdma_map = { "rpcrdma", "xprtrdma_mr_map" };
static struct _ib_tracepoint _ib_xprtrdma_unmap = { "rpcrdma", "xprtrdma_mr_unmap" };

static void _ib_xprtrdma_stop(void)
{
	_ib_tracepoint_off(&_ib_xprtrdma_map);
	_ib_tracepoint_off(&_ib_xprtrdma_unmap);
	if (_ib_xprtrdma_known)
		tracepoint_synchronize_unregister();
	_ib_xprtrdma_known = false;
}

static void _ib_xprtrdma_module_changed(struct module *module, enum module_state state)
{
	static const struct _ib_member members[] = {
		{ "rpcrdma_mr", "mr_ibmr", &_ib_xprtrdma_mr_offset },
		{ "rpcrdma_mr", "mr_dir", &_ib_xprtrdma_direction_offset },
	};
	const char *problem;

	if (strcmp(module->name, "rpcrdma"))
		return;
	if (state == MODULE_STATE_GOING)
		_ib_xprtrdma_stop();
	if (state != MODULE_STATE_LIVE)
		return;
	problem = _ib_btf_offsets(module->name, members, ARRAY_SIZE(members));
	if (!problem) {
		/* Pairs with the acquire in _ib_xprtrdma_mr. */
		smp_store_release(&_ib_xprtrdma_known, true);
		if (_ib_tracepoint_on(&_ib_xprtrdma_map, NULL, true) &&
		    _ib_tracepoint_on(&_ib_xprtrdma_unmap, NULL, true))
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

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reading rdma_cm ids. An id's owner is in the private struct around it. */
#ifndef IBTAP_KERNEL_CM_C
#define IBTAP_KERNEL_CM_C

#include "btf.c"
#include "lifecycle.c"
#include "owner.h"

static int _ib_cm_internal_offset;

static void _ib_cm_module_changed(struct module *module, enum module_state state)
{
	int id, owner, internal;
	const struct _ib_member members[] = { { "rdma_id_private", "id", &id },
					      { "rdma_id_private", "res", &owner },
					      { "rdma_id_private", "internal_id", &internal } };
	const char *problem;

	if (state != MODULE_STATE_LIVE || strcmp(module->name, "rdma_cm"))
		return;
	problem = _ib_btf_offsets(module->name, members, ARRAY_SIZE(members));
	/* Some probes get the private struct, and take it for the id. */
	if (!problem && id)
		problem = "an id is not the first member of its private struct";
	if (problem)
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "the owners of rdma_cm ids are unknown: %s", problem);
	_ib_cm_owner_offset = problem ? 0 : owner;
	_ib_cm_internal_offset = problem ? 0 : internal;
}

static int _ib_cm_start(void)
{
	_ib_replay_load("rdma_cm", _ib_cm_module_changed);
	return 0;
}

static const struct _ib_part *_ib_cm_part = &(const struct _ib_part){
	.start = _ib_cm_start,
	.module_changed = _ib_cm_module_changed,
};

/*
 * To listen on all devices, rdma_cm makes an id for each. No user made those calls, so they are
 * left out.
 */
static __maybe_unused bool _ib_cm_is_internal(const void *id)
{
	int internal;

	return _ib_cm_internal_offset &&
	       _ib_peek(&internal, (const char *)id + _ib_cm_internal_offset, sizeof(internal)) &&
	       internal;
}

#endif

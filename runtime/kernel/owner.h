/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Whose an object is. We ask its PD, since a QP made by rdma_cm names rdma_cm, and a pooled CQ the
 * core. The running task may be anybody's.
 */
#ifndef IBTAP_KERNEL_OWNER_H
#define IBTAP_KERNEL_OWNER_H

#include <linux/hash.h>

#include "peek.h"

enum _ib_object {
	_IB_DEVICE,
	_IB_PD,
	_IB_CQ,
	_IB_SRQ,
	_IB_QP,
	_IB_MR,
	_IB_WC,
	_IB_CM_ID
};

/* An older kernel does not number SRQs, so there the number is made from the address. */
#ifdef _IB_SRQS_ARE_UNTRACKED
#define _IB_SRQ_ID(srq)            \
	({                         \
		_IB_CHECK(srq);    \
		hash_ptr(srq, 31); \
	})
#else
#define _IB_SRQ_ID(srq) _IB_GET((const struct ib_srq *)(srq), res.id)
#endif

struct _ib_whose {
	const char *device; /* kernel addresses of names; NULL if there is none */
	const char *owner;
	u32 pid;
};

/* Where an rdma_cm id keeps its owner, counted from the id; 0 until cm.c has found out. */
static int _ib_cm_owner_offset;

static __always_inline bool _ib_owner_in(const struct rdma_restrack_entry *res,
					 struct _ib_whose *whose)
{
	const struct task_struct *task, *leader;

	if (!_IB_LOAD(res->user)) {
		whose->owner = _IB_LOAD(res->kern_name);
		whose->pid = 0;
		return true;
	}
	task = _IB_LOAD(res->task);
	whose->pid = _IB_GET(task, tgid);
	/* The object pins the thread that made it, but not that thread's leader. */
	leader = _IB_LOAD(task->group_leader);
	whose->owner = _IB_GET(leader, pid) == whose->pid ? leader->comm : task->comm;
	return true;
fault:
	return false;
}

/* Finds an object's device, and the entry that names its owner. Either may be NULL. */
static __always_inline bool _ib_locate(enum _ib_object kind, const void *object,
				       const struct ib_device **device,
				       const struct rdma_restrack_entry **res)
{
	const struct ib_pd *pd = NULL;

	_IB_CHECK(object);
	*res = NULL;
	switch (kind) {
	case _IB_DEVICE:
		*device = object;
		break;
	case _IB_PD:
		pd = object;
		*device = _IB_LOAD(pd->device);
		break;
	case _IB_CQ:
		*device = _IB_LOAD(((const struct ib_cq *)object)->device);
		*res = &((const struct ib_cq *)object)->res;
		break;
	case _IB_SRQ:
		*device = _IB_LOAD(((const struct ib_srq *)object)->device);
		pd = _IB_LOAD(((const struct ib_srq *)object)->pd);
		break;
	case _IB_WC:
		object = _IB_LOAD(((const struct ib_wc *)object)->qp);
		_IB_CHECK(object);
		fallthrough;
	case _IB_QP:
		*device = _IB_LOAD(((const struct ib_qp *)object)->device);
		pd = _IB_LOAD(((const struct ib_qp *)object)->pd);
		*res = &((const struct ib_qp *)object)->res; /* an XRC target has no PD */
		break;
	case _IB_MR:
		*device = _IB_LOAD(((const struct ib_mr *)object)->device);
		pd = _IB_LOAD(((const struct ib_mr *)object)->pd);
		break;
	case _IB_CM_ID:
		*device = _IB_LOAD(((const struct rdma_cm_id *)object)->device);
		if (_ib_cm_owner_offset)
			*res = (const void *)((const char *)object + _ib_cm_owner_offset);
		break;
	default:
		goto fault;
	}
	if (likely(_ib_is_kernel_address(pd)))
		*res = &pd->res;
	else if (pd)
		goto fault;
	return true;
fault:
	return false;
}

static __always_inline bool _ib_whose(enum _ib_object kind, const void *object,
				      struct _ib_whose *whose)
{
	const struct rdma_restrack_entry *res;
	const struct ib_device *device;

	*whose = (struct _ib_whose){ NULL };
	if (!_ib_locate(kind, object, &device, &res))
		return false;
	if (kind != _IB_CM_ID || device)
		whose->device = device->name;
	return !res || _ib_owner_in(res, whose);
}

/* The same, out of line, for what is not the data path. */
static noinline __maybe_unused bool _ib_find_whose(enum _ib_object kind, const void *object,
						   struct _ib_whose *whose)
{
	return _ib_whose(kind, object, whose);
}

static __maybe_unused bool _ib_belongs_to_module(enum _ib_object kind, const void *object,
						 const char *module)
{
	char owner[MODULE_NAME_LEN];
	struct _ib_whose whose;

	return _ib_find_whose(kind, object, &whose) && !whose.pid &&
	       _ib_peek_string(owner, whose.owner, sizeof(owner)) && !strcmp(owner, module);
}

/* For a QP of rpcrdma, which is both ends. Only the server gives its QP and CQs one context. */
static __maybe_unused bool _ib_is_nfs_server(const struct ib_qp *qp)
{
	const struct ib_cq *cq = _IB_GET(qp, recv_cq);

	return _IB_GET(cq, cq_context) == _IB_LOAD(qp->qp_context);
fault:
	return false;
}

/* `user` is a module, or one end of rpcrdma: "nfsd" or "nfs_client". Neither has an SRQ. */
static __maybe_unused bool _ib_belongs_to_user(enum _ib_object kind, const void *object,
					       const char *user)
{
	const struct ib_wc *wc = object;

	if (!str_has_prefix(user, "nfs"))
		return _ib_belongs_to_module(kind, object, user);
	return kind != _IB_SRQ && _ib_belongs_to_module(kind, object, "rpcrdma") &&
	       _ib_is_nfs_server(kind == _IB_WC ? _IB_GET(wc, qp) : object) ==
		       !strcmp(user, "nfsd");
fault:
	return false;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What a return probe keeps from its call's entry, besides the arguments. stap's @entry would take
 * one lock for all CPUs, and is keyed by thread.
 */
#ifndef IBTAP_KERNEL_KEEPERS_H
#define IBTAP_KERNEL_KEEPERS_H

#include "drivers.h"

/* The arguments are in the entry already. Returns false if the return probe is not to run. */
typedef bool _ib_keeper(struct _ib_entry *entry);

static bool _ib_keep_chain(struct _ib_entry *entry)
{
	entry->chain = _ib_survey_chain((const void *)entry->arguments[1],
					(const void *)entry->arguments[2]);
	return true;
}

static bool _ib_keep_time(struct _ib_entry *entry)
{
	entry->time = ktime_get_mono_fast_ns();
	return true;
}

/* The driver overwrites the limits asked for with those that it grants. */
static bool _ib_keep_kernel_qp(struct _ib_entry *entry)
{
	const struct ib_qp_init_attr *init = (const void *)entry->arguments[1];

	return _ib_peek(&entry->asked, &init->cap, sizeof(entry->asked));
}

static bool _ib_keep_user_qp(struct _ib_entry *entry)
{
	/* So that both ways to create a QP look alike. */
	entry->arguments[1] = entry->arguments[2];
	return _ib_keep_kernel_qp(entry);
}

/* Without ib_create_qp_user, a program's QP is seen as its tracking begins, and has no limits. */
static bool _ib_keep_tracked_qp(struct _ib_entry *entry)
{
	const struct rdma_restrack_entry *res = (const void *)entry->arguments[0];

	entry->arguments[0] = (unsigned long)container_of(res, struct ib_qp, res);
	entry->arguments[1] = 0;
	return _IB_GET(res, type) == RDMA_RESTRACK_QP && _IB_LOAD(res->user);
fault:
	return false;
}

static bool _ib_keep_srq(struct _ib_entry *entry)
{
	const struct ib_srq_init_attr *init = (const void *)entry->arguments[1];

	entry->asked.max_recv_wr = _IB_GET(init, attr.max_wr);
	entry->asked.max_recv_sge = _IB_LOAD(init->attr.max_sge);
	return true;
fault:
	return false;
}

/* For a driver's post_send. Counting wants more than the chain. */
static _ib_keeper *_ib_send_keeper = _ib_keep_chain;

/* NULL if the arguments are enough. */
static _ib_keeper *_ib_keeper_of(const char *function, struct _ib_site site)
{
	static const struct {
		const char *function;
		_ib_keeper *keep;
	} keepers[] = {
		{ "_ib_modify_qp", _ib_keep_time },
		{ "ib_create_qp_kernel", _ib_keep_kernel_qp },
		{ "ib_create_qp_user", _ib_keep_user_qp },
		{ "ib_create_srq_user", _ib_keep_srq },
	};
	size_t i;

	if (site.row >= 0 && site.verb != _IB_POLL_CQ)
		return site.verb == _IB_POST_SEND ? _ib_send_keeper : _ib_keep_chain;
	for (i = 0; i < ARRAY_SIZE(keepers); i++)
		if (!strcmp(function, keepers[i].function))
			return keepers[i].keep;
	return NULL;
}

#endif

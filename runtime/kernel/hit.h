/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The probe that is running: its event, its object, and the probed call's arguments. */
#ifndef IBTAP_KERNEL_HIT_H
#define IBTAP_KERNEL_HIT_H

#include <linux/ptrace.h>

#include "../abi/traits.h"
#include "requests.h"

/* The bytes of a chain's sends, writes and reads. */
struct _ib_posted {
	u64 bytes[3];
	u64 registered; /* by its REG_MRs */
	bool incomplete;
};

/* What each return-probe instance keeps from its call's entry. */
struct _ib_entry {
	unsigned long arguments[4];
	u64 time;		  /* for ib.modify_qp */
	struct ib_qp_cap asked;	  /* for ib.qp.create and ib.srq.create */
	struct _ib_chain chain;	  /* for a post */
	struct _ib_posted posted; /* for counting */
	bool skips_probes;	  /* stap is busy, so only listeners run */
};

/* Set by each public probe's prologue, for ib_trace() and ib_sg_dump(). */
struct _ib_hit {
	const char *probe_point; /* tells whether the rest is this handler's */
	const void *object;
	enum ibtap_event_type event;
	char only_user[IBTAP_NAME_SIZE]; /* whose completions in a batch are meant; "" for all */
	bool is_event, is_traced;	 /* a prologue has passed it; ib_trace() has pushed it */
	bool is_running;		 /* a handler is, on this CPU */
	/* A probe on a poll first runs for the batch, and may ask to run for each completion. */
	bool *takes_one;
	int index;	/* of the completion; -1 for the batch */
	s64 latency_ns; /* of that completion, if sends.c is embedded */
};

/*
 * All modules share 8 KiB for static per-CPU variables, and none can load once that is used up. So
 * only this small and hot struct is static, and anything larger comes from alloc_percpu().
 */
static DEFINE_PER_CPU(struct _ib_hit, _ib_hits);

/* These are macros because stap defines its context only after all embedded C. */
#define _IB_HIT()                                                                    \
	({                                                                           \
		struct _ib_hit *_ib_latest = this_cpu_ptr(&_ib_hits);                \
                                                                                     \
		_ib_latest->probe_point == CONTEXT->probe_point ? _ib_latest : NULL; \
	})
#define _IB_ENTER(what, whose)                                        \
	do {                                                          \
		struct _ib_hit *_ib_latest = this_cpu_ptr(&_ib_hits); \
                                                                      \
		_ib_latest->probe_point = CONTEXT->probe_point;       \
		_ib_latest->object = whose;                           \
		_ib_latest->event = what;                             \
		_ib_latest->only_user[0] = 0;                         \
		_ib_latest->is_event = true;                          \
	} while (0)
#define _IB_RETURNING() (CONTEXT->probe_type == stp_probe_type_kretprobe)
#define _IB_ENTRY() ((const struct _ib_entry *)CONTEXT->ips.krp.pi->data)
#define _IB_ARGUMENT(n) \
	(_IB_RETURNING() ? _IB_ENTRY()->arguments[n] : regs_get_kernel_argument(CONTEXT->kregs, n))
#define _IB_RESULT() regs_return_value(CONTEXT->kregs)

#endif

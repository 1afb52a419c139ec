/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* stap skips a hit that interrupts its own code on the same CPU. So that code gets interrupts off.
 */
#ifndef IBTAP_KERNEL_INTERRUPTS_H
#define IBTAP_KERNEL_INTERRUPTS_H

#include <linux/irqflags.h>

/* Its handlers. Scripts keep the action limit that they would have had. */
#if INTERRUPTIBLE
enum {
	_IB_MAXACTION = MAXACTION_INTERRUPTIBLE
};
#undef MAXACTION
#define MAXACTION _IB_MAXACTION
#undef INTERRUPTIBLE
#define INTERRUPTIBLE 0
#endif

/*
 * Its channel to stapio holds the CPU's context while it takes a lock, many times a second. That
 * code comes before all embedded C, and gets these two functions. stap's own definitions and the
 * handlers come after it, and are renamed.
 */
static struct context *_ib_stap_get_context(void);
static inline void _ib_stap_put_context(struct context *context);
static DEFINE_PER_CPU(unsigned long, _ib_flags_before_context);

static struct context *_stp_runtime_entryfn_get_context(void)
{
	struct context *context;
	unsigned long flags;

	local_irq_save(flags);
	context = _ib_stap_get_context();
	if (context)
		__this_cpu_write(_ib_flags_before_context, flags);
	else
		local_irq_restore(flags);
	return context;
}

static inline void _stp_runtime_entryfn_put_context(struct context *context)
{
	unsigned long flags;

	if (!context)
		return;
	flags = __this_cpu_read(_ib_flags_before_context);
	_ib_stap_put_context(context);
	local_irq_restore(flags);
}

#define _stp_runtime_entryfn_get_context _ib_stap_get_context
#define _stp_runtime_entryfn_put_context _ib_stap_put_context

#endif

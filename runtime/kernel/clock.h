/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * CLOCK_MONOTONIC for a dozen instructions. Each CPU reads the real clock at most every 100 us, and
 * in between adds the cycles that have passed. So it strays by no more than NTP can slew the clock
 * in that time, 50 ns.
 */
#ifndef IBTAP_KERNEL_CLOCK_H
#define IBTAP_KERNEL_CLOCK_H

#include <linux/timekeeping.h>

struct _ib_clock {
	u64 base_cycles, base_ns;
	u64 window;	  /* cycles for which the base serves; 0 if cycles cannot be trusted */
	u64 ns_per_cycle; /* times 2^32 */
};

#ifdef CONFIG_X86_64
#include <asm/tsc.h>

static noinline u64 _ib_rebase_clock(struct _ib_clock *clock)
{
	bool usable = tsc_khz && !check_tsc_unstable();

	clock->window = usable ? tsc_khz / 10 : 0;
	if (usable && !clock->ns_per_cycle)
		clock->ns_per_cycle = div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz);
	/*
	 * Read in this order, our clock can only lag the real one, so it never steps back when it
	 * is set again.
	 */
	clock->base_ns = ktime_get_mono_fast_ns();
	clock->base_cycles = rdtsc();
	return clock->base_ns;
}

/* Interrupts must be off. */
static __always_inline u64 _ib_now(struct _ib_clock *clock)
{
	u64 cycles = rdtsc() - clock->base_cycles;

	if (unlikely(cycles >= clock->window))
		return _ib_rebase_clock(clock);
	return clock->base_ns + (cycles * clock->ns_per_cycle >> 32);
}
#else
static __always_inline u64 _ib_now(struct _ib_clock *clock)
{
	u64 now = ktime_get_mono_fast_ns();

	if (now - clock->base_ns >= 100 * NSEC_PER_USEC)
		clock->base_ns = now;
	return now;
}
#endif

#endif

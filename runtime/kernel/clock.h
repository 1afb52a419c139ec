/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * CLOCK_MONOTONIC for a dozen instructions. Each CPU reads the real clock now and then, and in
 * between adds the cycles that have passed, at the rate that it has measured. It reads every 100 us
 * at first, and ever more rarely, up to every 3.2 ms, for as long as its own time proves right.
 */
#ifndef IBTAP_KERNEL_CLOCK_H
#define IBTAP_KERNEL_CLOCK_H

#define _IB_CLOCK_PERIOD_NS (100 * NSEC_PER_MSEC)
#define _IB_CLOCK_RIGHT_NS 100
#define _IB_CLOCK_DOUBLINGS 5

struct _ib_clock {
	u64 base_cycles, base_ns;
	u64 window;	  /* cycles for which the base serves; 0 if it serves for none */
	u64 ns_per_cycle; /* times 2^32 */
	/* When the present period began. The rate is measured over the last one. */
	u64 period_cycles, period_ns;
};

#ifdef CONFIG_X86_64
static __always_inline u64 _ib_clock_after(const struct _ib_clock *clock, u64 cycles)
{
	return clock->base_ns + (cycles * clock->ns_per_cycle >> 32);
}

static noinline void _ib_begin_period(struct _ib_clock *clock, u64 now, u64 cycles)
{
	u64 nominal = div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz ?: 1);
	u64 took = now - clock->period_ns;

	/* NTP's steady corrections are within 500 ppm. Anything more will not last. */
	if (clock->period_ns && took <= U32_MAX && cycles > clock->period_cycles)
		clock->ns_per_cycle = clamp(div64_u64(took << 32, cycles - clock->period_cycles),
					    nominal - nominal / 2000, nominal + nominal / 2000);
	else if (!clock->ns_per_cycle)
		clock->ns_per_cycle = nominal;
	clock->period_ns = now;
	clock->period_cycles = cycles;
}

static noinline u64 _ib_rebase_clock(struct _ib_clock *clock)
{
	u64 now = ktime_get_mono_fast_ns(), cycles = rdtsc(), shortest = tsc_khz / 10;
	s64 error = now - _ib_clock_after(clock, cycles - clock->base_cycles);
	u64 latest = _ib_clock_after(clock, clock->window);

	if (unlikely(now - clock->period_ns >= _IB_CLOCK_PERIOD_NS))
		_ib_begin_period(clock, now, cycles);
	/* If we have run ahead, our time waits for the real one rather than step back. */
	if (unlikely(now < latest || check_tsc_unstable()))
		clock->window = 0;
	else if (abs(error) > _IB_CLOCK_RIGHT_NS)
		clock->window = shortest;
	else
		clock->window = clamp(2 * clock->window, shortest, shortest << _IB_CLOCK_DOUBLINGS);
	clock->base_ns = max(now, latest);
	clock->base_cycles = cycles;
	return clock->base_ns;
}

/* Interrupts must be off. */
static __always_inline u64 _ib_now(struct _ib_clock *clock)
{
	u64 cycles = rdtsc() - clock->base_cycles;

	if (unlikely(cycles >= clock->window))
		return _ib_rebase_clock(clock);
	return _ib_clock_after(clock, cycles);
}
#else
static __always_inline u64 _ib_now(struct _ib_clock *clock)
{
	u64 now = ktime_get_mono_fast_ns();

	if (now - clock->period_ns >= _IB_CLOCK_PERIOD_NS)
		clock->period_ns = now;
	return now;
}
#endif

#endif

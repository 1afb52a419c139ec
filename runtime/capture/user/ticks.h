/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Turns TSC ticks into CLOCK_MONOTONIC, between readings of both, so the two never drift apart. */
#ifndef IBTAP_CAPTURE_USER_TICKS_H
#define IBTAP_CAPTURE_USER_TICKS_H

#include "abi/types.h"

enum {
	TICK_READINGS_MAX = 4096,
};

struct tick_reading {
	uint64_t ticks, ns;
};

struct tick_clock {
	/* The stretch between two readings in which the last conversion fell. */
	struct tick_reading from;
	uint64_t span;
	double ns_per_tick;
	size_t count;
	struct tick_reading readings[TICK_READINGS_MAX];
};

/* Only if the kernel keeps its own time by the TSC is it the same on all CPUs, and steady. */
bool ticks_are_usable(void);

void ticks_read(struct tick_clock *clock);
bool ticks_seek(struct tick_clock *clock, uint64_t ticks);

/* False for a time before the first reading, or in the future. */
static inline bool ticks_to_ns(struct tick_clock *clock, uint64_t *time)
{
	if (*time - clock->from.ticks >= clock->span && !ticks_seek(clock, *time))
		return false;
	*time = clock->from.ns +
		(int64_t)((int64_t)(*time - clock->from.ticks) * clock->ns_per_tick);
	return true;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The readings behind ticks.h. */
#include "capture/user/ticks.h"

#include "trace/schema.h"

#define TRIES 4

static uint64_t ticks_now(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

bool ticks_are_usable(void)
{
	char name[32];

	ibtap_read_line(name, sizeof(name), "%s",
			"/sys/devices/system/clocksource/clocksource0/current_clocksource");
	return !strcmp(name, "tsc") && ticks_now();
}

/* Old readings matter only to a call that has blocked for long, so they may lie further apart. */
static void thin_out(struct tick_clock *clock)
{
	size_t kept = 0;

	for (size_t i = 0; i < clock->count; i++)
		if (i % 2 == 0 || i >= clock->count / 2)
			clock->readings[kept++] = clock->readings[i];
	clock->count = kept;
}

void ticks_read(struct tick_clock *clock)
{
	const struct tick_reading *last = clock->count ? &clock->readings[clock->count - 1] : NULL;
	struct tick_reading best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	/* The try that took least was the least disturbed. */
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = ticks_now(), ns = ibtap_now(), width = ticks_now() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct tick_reading){ before + width / 2, ns };
		}
	}
	if (last && (best.ticks <= last->ticks || best.ns < last->ns))
		return;
	if (clock->count == TICK_READINGS_MAX)
		thin_out(clock);
	clock->readings[clock->count++] = best;
}

bool ticks_seek(struct tick_clock *clock, uint64_t ticks)
{
	const struct tick_reading *readings = clock->readings;
	size_t low = 0, high;

	if (ticks >= readings[clock->count - 1].ticks && ticks <= ticks_now())
		ticks_read(clock);
	high = clock->count - 1;
	if (ticks < readings[0].ticks || ticks >= readings[high].ticks)
		return false;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (readings[middle].ticks <= ticks)
			low = middle;
		else
			high = middle;
	}
	clock->from = readings[low];
	clock->span = readings[high].ticks - readings[low].ticks;
	clock->ns_per_tick = (double)(readings[high].ns - readings[low].ns) / clock->span;
	return true;
}

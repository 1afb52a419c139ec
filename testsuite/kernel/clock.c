/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel side's clock, on a modelled TSC and a modelled real clock that NTP steers. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include "lib/tap.h"

/* What the clock takes from the kernel. */
typedef uint64_t u64;
typedef int64_t s64;
#define CONFIG_X86_64
#define NSEC_PER_MSEC 1000000ull
#define U32_MAX UINT32_MAX
#define noinline
#define unlikely(condition) (condition)
#define div_u64(dividend, divisor) ((dividend) / (divisor))
#define div64_u64 div_u64
#define abs llabs
#define max MAX
#define clamp(value, low, high) MIN(MAX(value, low), high)
#define rdtsc() model.cycles
#define check_tsc_unstable() model.is_unstable
#define ktime_get_mono_fast_ns() (model.readings++, (u64)model.ns)

static const unsigned int tsc_khz = 3000000;
static struct {
	u64 cycles, readings;
	double ns;
	bool is_unstable;
} model = { .cycles = 1ull << 40, .ns = 1e12 };

#include "kernel/clock.h"

struct outcome {
	s64 worst_ns;
	u64 readings, steps_back;
};

/* Events about `gap_ns` apart, while the real clock runs fast by `ppm`. */
static struct outcome run(int events, long gap_ns, double ppm)
{
	static struct _ib_clock clock;
	static u64 last;
	struct outcome outcome = {};

	for (model.readings = 0; events--;) {
		long ns = gap_ns / 2 + random() % gap_ns;
		u64 now;

		model.cycles += (u64)ns * (tsc_khz / 1000000);
		model.ns += (double)ns * (1 + ppm / 1e6);
		now = _ib_now(&clock);
		outcome.worst_ns = MAX(outcome.worst_ns, llabs((s64)(now - (u64)model.ns)));
		outcome.steps_back += now < last;
		last = now;
	}
	outcome.readings = model.readings;
	return outcome;
}

static void check(struct outcome outcome, s64 worst_ns, u64 readings, const char *what)
{
	ok(outcome.worst_ns <= worst_ns && outcome.readings <= readings && !outcome.steps_back,
	   "%s: off by %lld ns at most, with %llu readings and %llu steps back", what,
	   (long long)outcome.worst_ns, (unsigned long long)outcome.readings,
	   (unsigned long long)outcome.steps_back);
}

int main(void)
{
	srandom(1);
	check(run(1000000, 1000, 80), 250, 1000, "a busy CPU, 80 ppm off");
	check(run(10000, 120000, 80), 10, 400, "a slow one, once the rate is known");
	check(run(100, 10000000000, 80), 0, 100, "one that is idle for seconds");
	run(10000, 120000, 80);
	check(run(1000000, 1000, -420), 1600, 2000, "NTP slows the clock by 500 ppm at once");
	check(run(1000000, 1000, 80), 1600, 2000, "... and ends that");
	check(run(10000, 1000, -83333), 270000, 2000, "chrony's fastest slew begins");
	check(run(1000000, 1000, -83333), 8500, 100000, "... and goes on");
	model.cycles -= 1ull << 39;
	check(run(100000, 1000, 0), 110000, 2000, "the TSC jumps back");
	model.is_unstable = true;
	run(10000, 1000, 0);
	check(run(1000, 1000, 0), 0, 1000, "a TSC that the kernel distrusts is not used");
	return done_testing();
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each power of two is cut into equal steps, and gets its memory when first used. */
#include "analysis/model/histogram.h"

enum {
	STEP_BITS = 5,
	STEPS = 1 << STEP_BITS,
};

static unsigned int step_shift(unsigned int octave)
{
	return octave > STEP_BITS ? octave - STEP_BITS : 0;
}

static uint64_t *steps_of(struct arena *arena, struct histogram *histogram, unsigned int octave)
{
	if (!histogram->octaves)
		histogram->octaves = arena_alloc(arena, HISTOGRAM_OCTAVES * sizeof(uint64_t *));
	if (!histogram->octaves[octave])
		histogram->octaves[octave] = arena_alloc(arena, STEPS * sizeof(uint64_t));
	return histogram->octaves[octave];
}

static void widen(struct histogram *histogram, uint64_t count, uint64_t min, uint64_t max)
{
	if (!histogram->count || min < histogram->min)
		histogram->min = min;
	histogram->max = MAX(histogram->max, max);
	histogram->count += count;
}

void histogram_add(struct arena *arena, struct histogram *histogram, uint64_t ns)
{
	unsigned int octave = 63 - __builtin_clzll(ns | 1);

	steps_of(arena, histogram, octave)[(ns >> step_shift(octave)) % STEPS]++;
	histogram->sum = ibtap_add_saturating(histogram->sum, ns);
	widen(histogram, 1, ns, ns);
}

void histogram_merge(struct arena *arena, struct histogram *sum, const struct histogram *part)
{
	if (!part->count)
		return;
	for (unsigned int octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (unsigned int step = 0; part->octaves[octave] && step < STEPS; step++)
			steps_of(arena, sum, octave)[step] += part->octaves[octave][step];
	sum->sum = ibtap_add_saturating(sum->sum, part->sum);
	sum->uncertain += part->uncertain;
	widen(sum, part->count, part->min, part->max);
}

void histogram_release(struct arena *arena, struct histogram *histogram)
{
	for (unsigned int octave = 0; histogram->octaves && octave < HISTOGRAM_OCTAVES; octave++)
		arena_release(arena, histogram->octaves[octave], STEPS * sizeof(uint64_t));
	arena_release(arena, histogram->octaves, HISTOGRAM_OCTAVES * sizeof(uint64_t *));
}

static uint64_t middle_of(const struct histogram *histogram, unsigned int octave, uint64_t step)
{
	unsigned int shift = step_shift(octave);
	uint64_t value =
		octave < STEP_BITS ? step : ((STEPS + step) << shift) + (1ull << shift) / 2;

	if (value < histogram->min)
		return histogram->min;
	return value > histogram->max ? histogram->max : value;
}

uint64_t histogram_quantile(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = (histogram->count * per_mille + 999) / 1000, seen = 0;

	if (rank >= histogram->count)
		return histogram->max;
	for (unsigned int octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (unsigned int step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return middle_of(histogram, octave, step);
		}
	return histogram->max;
}

uint64_t histogram_octave(const struct histogram *histogram, unsigned int octave)
{
	uint64_t count = 0;

	if (histogram->count && histogram->octaves[octave])
		for (unsigned int step = 0; step < STEPS; step++)
			count += histogram->octaves[octave][step];
	return count;
}

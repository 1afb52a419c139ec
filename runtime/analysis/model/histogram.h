/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A histogram of times, in bounded memory. Quantiles are right to within 2%. */
#ifndef IBTAP_ANALYSIS_MODEL_HISTOGRAM_H
#define IBTAP_ANALYSIS_MODEL_HISTOGRAM_H

#include "util/arena.h"

enum {
	HISTOGRAM_OCTAVES = 64
};

struct histogram {
	uint64_t count, min, max, sum;
	uint64_t uncertain; /* matched by order alone after a gap, so perhaps too short */
	uint64_t **octaves;
};

void histogram_add(struct arena *arena, struct histogram *histogram, uint64_t ns);
void histogram_merge(struct arena *arena, struct histogram *sum, const struct histogram *part);
void histogram_release(struct arena *arena, struct histogram *histogram);
/* 500 gives the median. 0 if the histogram is empty. */
uint64_t histogram_quantile(const struct histogram *histogram, unsigned int per_mille);
/* How many values are at least 2^octave and below twice that; octave 0 holds 0 too. */
uint64_t histogram_octave(const struct histogram *histogram, unsigned int octave);

#endif

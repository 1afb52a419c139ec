/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A sample in Prometheus's text format. */
#ifndef IBTAP_OUTPUT_COUNTERS_METRICS_H
#define IBTAP_OUTPUT_COUNTERS_METRICS_H

#include "output/counters/view.h"

/* Names the `processes` busiest ones. Returns false if memory has run out. */
bool metrics_write(FILE *out, const struct sample *sample, size_t processes);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The flight recorder: a sink that keeps the latest events, and what explains them, in fixed
 * memory. */
#ifndef IBTAP_TRACE_FLIGHT_H
#define IBTAP_TRACE_FLIGHT_H

#include "trace/puller.h"

#define FLIGHT_SIZE_MIN (64ull << 10)
#define FLIGHT_SIZE_MAX (64ull << 30)

/* `size` is for compressed posts and completions. */
struct sink *flight_create(size_t size);
void flight_destroy(struct sink *flight);

/* While an error is being judged, the events around it must stay: allows some more memory. */
void flight_hold(struct sink *flight, bool hold);

/* Writes what it has as a whole trace, and goes on. `dropped` becomes the events let go so far. */
int flight_save(struct sink *flight, const char *path, uint64_t *dropped);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The flight recorder: a sink that keeps the latest events, and what explains them, in fixed
 * memory.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_FLIGHT_H
#define IBTAP_CAPTURE_FLIGHT_FLIGHT_H

#include "capture/puller.h"

#define FLIGHT_SIZE_MIN (64ull << 10)
#define FLIGHT_SIZE_MAX (64ull << 30)

/*
 * `size` is for compressed posts and completions. With 0 it only counts those, keeps the history of
 * the objects, and gives every event straight to the writer of flight_copy_to.
 */
struct sink *flight_create(size_t size);
/* Changes the size, but never to 0. A saving should then fit in about `room` bytes. */
void flight_resize(struct sink *flight, size_t size, uint64_t room);
void flight_destroy(struct sink *flight);

/* While an error is being judged, the events around it must stay: allows some more memory. */
void flight_hold(struct sink *flight, bool hold);

/* Ends the open blocks. */
int flight_flush(struct sink *flight);
/* Takes in what still waits for earlier events to come, as before a saving that must be whole. */
void flight_settle(struct sink *flight);
/* The clocks at its start, for its files. */
const struct ibtap_host *flight_host(const struct sink *flight);
/* Writes what it has, and goes on. `dropped` becomes the events let go so far. */
int flight_write(struct sink *flight, struct ibtap_writer *writer, uint64_t *dropped);
/*
 * From now on, what it takes in also goes to this writer, whose failure shows when it is flushed.
 */
void flight_copy_to(struct sink *flight, struct ibtap_writer *writer);

#endif

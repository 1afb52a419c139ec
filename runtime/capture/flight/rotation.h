/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A recording in parts. The one being written has the recording's name, and the older ones a
 * number. Each begins with the history of the live objects, so that it stands alone. Errors follow
 * ibtap.h.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_ROTATION_H
#define IBTAP_CAPTURE_FLIGHT_ROTATION_H

#include "capture/destination.h"
#include "trace/schema.h"
#include "util/process.h"

#define ROTATION_SIZE_MIN (4ull << 10)
#define ROTATION_NS_MIN (100 * NS_PER_MS)

struct rotation;

/* Opens the first part. Call rotation_free whether or not this fails. */
int rotation_open(struct rotation **rotation, const struct destination *destination,
		  struct ibtap_writer **writer);
void rotation_free(struct rotation *rotation);

/* These two take what a sink does. */
int rotation_see(struct rotation *rotation, uint32_t stream, const struct ibtap_record *record);
int rotation_settle(struct rotation *rotation, uint64_t settled);

bool rotation_is_due(const struct rotation *rotation, const struct ibtap_writer *writer);
/*
 * Replaces the writer, which must have been flushed. There is still one after a failure. While the
 * disk is full, the part goes on.
 */
int rotation_turn(struct rotation *rotation, struct ibtap_writer **writer);
/* Whether the part must end even before the pass does, or it would not fit in the room. */
bool rotation_is_overdue(const struct rotation *rotation, const struct ibtap_writer *writer);
/* Removes the oldest parts that are too many or too large. Call it often. */
void rotation_remove_surplus(struct rotation *rotation, struct ibtap_writer *writer);
/* Whether a part has been removed for lack of room. */
bool rotation_has_lacked_room(const struct rotation *rotation);
/* Adds the older parts that are still there and were written until `since` or later, oldest first.
 */
void rotation_list(const struct rotation *rotation, uint64_t since, struct words *paths);

#endif

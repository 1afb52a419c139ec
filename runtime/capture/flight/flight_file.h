/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A recording in one plain file. New events are appended, so the file is always up to date. When it
 * has grown too large, it is replaced by one with only what a flight recorder holds. Errors follow
 * ibtap.h.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_FLIGHT_FILE_H
#define IBTAP_CAPTURE_FLIGHT_FLIGHT_FILE_H

#include "capture/destination.h"
#include "capture/flight/flight.h"
#include "capture/flight/room.h"

struct flight_file {
	struct sink *flight;
	struct ibtap_writer *writer;
	size_t size; /* that --flight asked for; with 0, only the room limits the file */
	struct room room;
	uint64_t limit;	      /* that the room sets; 0 while that is far off */
	uint64_t least_limit; /* until the first rewriting, so that the memory has time to fill */
	bool has_lacked_room;
	uint64_t dropped; /* events that the latest rewriting left out */
	uint64_t rewrite_size, retry_at;
};

/* Makes the flight recorder too. Call flight_file_free whether or not this fails. */
int flight_file_open(struct flight_file *file, const struct destination *destination);
void flight_file_free(struct flight_file *file);
/* Sets the file's limit by its share of the disk. Call it often. */
void flight_file_follow_room(struct flight_file *file);
/* Whether the file has reached that limit, so that the next flush rewrites it. */
bool flight_file_is_full(const struct flight_file *file);
/* Brings the file up to date. After a failure, a later call tries a new file. */
int flight_file_flush(struct flight_file *file);
/* Saves a whole trace under another name. */
int flight_file_snapshot(struct flight_file *file, const char *path);
/* The last flush. The caller then takes `writer` and closes it, which shows any failure. */
void flight_file_finish(struct flight_file *file);

#endif

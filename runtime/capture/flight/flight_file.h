/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A flight recorder's file, which is always up to date, so that it survives SIGKILL. New events are
 * appended, and now and then it is replaced by one without the old. Errors follow ibtap.h.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_FLIGHT_FILE_H
#define IBTAP_CAPTURE_FLIGHT_FLIGHT_FILE_H

#include "capture/flight/flight.h"

struct flight_file {
	struct sink *flight;
	struct ibtap_writer *writer;
	uint64_t growth_min, rewrite_size, retry_at;
};

/* Makes the flight recorder too. Call flight_file_free whether or not this fails. */
int flight_file_open(struct flight_file *file, const char *path, size_t size);
void flight_file_free(struct flight_file *file);
/* Brings the file up to date. After a failure, a later call tries a new file. */
int flight_file_flush(struct flight_file *file);
/* Saves a whole trace under another name. */
int flight_file_snapshot(struct flight_file *file, const char *path);
/* The last rewriting, after which the caller may take `writer` and close it. */
int flight_file_finish(struct flight_file *file, uint64_t *dropped);

#endif

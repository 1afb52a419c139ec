/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The disk space that a recording may take. The job needs the disk too, so all the recordings in
 * one folder together take at most half of the space that was free at their start.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_ROOM_H
#define IBTAP_CAPTURE_FLIGHT_ROOM_H

#include "util/util.h"

#define ROOM_UNLIMITED (UINT64_MAX / 4)

struct room {
	char folder[PATH_MAX];
	time_t began;
	uint64_t total, share;
	uint64_t looked_at_size;
};

/* For the folder of this file. Fails with -ENOSPC if no trace would fit. Errors follow ibtap.h. */
int room_measure(struct room *room, const char *path);
/* The share of a recording that has written so many bytes into so many files. */
uint64_t room_share(struct room *room, uint64_t bytes, size_t files);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The older parts of a rotated recording, with those that it wrote before it was restarted. Errors
 * follow ibtap.h.
 */
#ifndef IBTAP_CAPTURE_FLIGHT_SERIES_H
#define IBTAP_CAPTURE_FLIGHT_SERIES_H

#include "capture/destination.h"
#include "util/output_file.h"

struct older_part {
	char *path;
	uint64_t size;
	uint64_t ended_at; /* 0 for a part of an earlier run */
	/* These are only for a part of an earlier run. */
	uint64_t run_began; /* on the wall clock */
	uint32_t place;	    /* in that run */
	bool is_being_written;
};

/* Zeroed, it is empty. */
struct series {
	struct older_part *parts; /* oldest first */
	size_t count, capacity;
	uint64_t size;
	uint32_t number; /* in the name of the latest part */
};

/*
 * Goes on from the earlier runs, before `first` is published. Their parts join the series only if
 * the destination limits the number of files.
 */
int series_take_over(struct series *series, const struct destination *destination,
		     struct output *first);
/* Gives the file the next numbered name. */
int series_add(struct series *series, const char *path, uint64_t size);
void series_remove_oldest(struct series *series);
/* Leaves the files. */
void series_free(struct series *series);

#endif

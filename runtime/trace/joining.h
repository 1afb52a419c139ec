/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How a reader's files stand to one another; not installed. Files are named by their index. */
#ifndef IBTAP_TRACE_JOINING_H
#define IBTAP_TRACE_JOINING_H

#include "trace/schema.h"

#define REPEATED_EVENTS \
	"%s holds events that %s holds too, so they count twice: give only one of them"

/* An earlier file of the same recording that covers some of its time, as snapshots do; or -1. */
int ibtap_reader_repeated(const struct ibtap_reader *reader, unsigned int file);
/* The earliest of the files that are parts of its recording; itself if that was not rotated. */
unsigned int ibtap_reader_first_part(const struct ibtap_reader *reader, unsigned int file);
/* Replaces a file's clock_offset, and rewinds. */
void ibtap_reader_set_offset(struct ibtap_reader *reader, unsigned int file, uint64_t offset);
/*
 * Until the next rewind, the hosts take turns of a millisecond, and events keep their order within
 * a host only. Among many hosts that is several times as fast, since the caches hold one at a time.
 */
void ibtap_reader_take_turns(struct ibtap_reader *reader);
/* Whether the file has no event after those that came before the latest. */
bool ibtap_reader_is_past(const struct ibtap_reader *reader, unsigned int file);

#endif

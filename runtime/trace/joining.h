/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* How a reader's files stand to one another; not installed. Files are named by their index. */
#ifndef IBTAP_TRACE_JOINING_H
#define IBTAP_TRACE_JOINING_H

#include "trace/schema.h"

/*
 * A recording may have several files: rotated parts, snapshots and copies. These two give the one
 * that stands for them all, and the one that goes furthest.
 */
unsigned int ibtap_reader_first_part(const struct ibtap_reader *reader, unsigned int file);
const struct ibtap_file_info *ibtap_reader_last_part(const struct ibtap_reader *reader,
						     unsigned int file);
/* When a recording was last known to run, on the common clock. */
static inline uint64_t ibtap_recording_end(const struct ibtap_reader *reader, unsigned int file)
{
	const struct ibtap_file_info *last = ibtap_reader_last_part(reader, file);
	uint64_t end = ibtap_add_saturating(last->end.monotonic, last->clock_offset);

	return end > last->last_ts ? end : last->last_ts;
}

/*
 * Whether one side's posts and completions are missing between an earlier snapshot and this file.
 * The `loss` that says so comes only at `to`.
 */
bool ibtap_reader_hole(const struct ibtap_reader *reader, unsigned int file, enum ibtap_side side,
		       uint64_t *from, uint64_t *to);
/* Replaces a file's clock_offset, and rewinds. */
void ibtap_reader_set_offset(struct ibtap_reader *reader, unsigned int file, uint64_t offset);
/*
 * Until the next rewind, the hosts take turns of a millisecond, and events keep their order within
 * a host only. Among many hosts that is several times as fast, since the caches hold one at a time.
 */
void ibtap_reader_take_turns(struct ibtap_reader *reader);
/* Whether the file's recording has no event after those that came before the latest. */
bool ibtap_reader_is_past(const struct ibtap_reader *reader, unsigned int file);

#endif

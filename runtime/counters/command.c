/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The summary of one command, from the samples before and after it. */
#include "counters/readers.h"

void command_summarise(struct sample *summary, const struct sample *before,
		       const struct sample *after)
{
	struct row total = user_row(ROW_TOTAL, ALL_PROCESSES);
	struct sample rows = *summary;

	*summary = *after;
	summary->rows = rows.rows;
	summary->count = rows.count;
	summary->capacity = rows.capacity;
	summary->slotless -=
		before->slotless < after->slotless ? before->slotless : after->slotless;
	for (size_t i = 0; i < after->count; i++) {
		struct row row = after->rows[i];
		bool is_user = row.key.side == IBTAP_SIDE_USER;
		bool is_other =
			row.key.level == ROW_OWNER && !row.key.serial && has_counts(&row.gained);

		if (is_user && !(row.flags & ROW_OF_COMMAND) && !is_other)
			continue;
		memcpy(row.counts.of, row.gained.of,
		       IBTAP_RISING_COUNTERS * sizeof(*row.counts.of));
		row.counts.of[IBTAP_IO_BYTES] = row.gained.of[IBTAP_IO_BYTES];
		if (is_user) {
			counts_add(&total.counts, &row.counts);
			total.flags |= row.flags & ROW_LOWER_BOUNDS;
		}
		sample_add(summary, &row);
	}
	total.gained = total.counts;
	if (after->has_processes)
		sample_add(summary, &total);
	resources_drop_counted(summary);
	sample_settle(summary);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of events in time order: those of all connections, and those of one QP. */
#include "output/tables/table.h"

/* A long list keeps its two ends, and the failures between them. */
static void add_events(struct table *table, const struct timeline *timeline, size_t most)
{
	const struct analysis *analysis = table->format->analysis;
	size_t count = timeline->moments.count, failures = 0;
	uint64_t skipped = 0;

	for (size_t i = 0; i < count; i++) {
		const struct moment *event = timeline->moments.at[i];
		bool is_at_an_end = i < most / 2 || i + most / 2 >= count;

		skipped += i == MOMENTS_MAX / 2 ? timeline->omitted : 0;
		if (!is_at_an_end && !(event->is_failure && failures++ < most / 2)) {
			skipped++;
			continue;
		}
		add_row_if(table, true);
		table->row->ts = event->ts;
		table->row->is_failure = event->is_failure;
		table->row->skipped = skipped;
		skipped = 0;
		add_number(table, "Time", TIME_TEXT(analysis, event->ts));
		add_name(table, "Owner",
			 PHRASE("%s%s",
				event->is_of_device ? event->device
						    : OWNER_ON_HOST(analysis, event->owner),
				event->qp_num == UNKNOWN ? "" : PHRASE(" QP %u", event->qp_num)));
		add_prose(table, "Event", event->text);
	}
}

/* The page needs them all, since its timeline takes its marks from these rows. */
void fill_connections(struct table *table, const struct analysis *analysis)
{
	add_events(table, &analysis->connections,
		   table->format->page ? MOMENTS_MAX : table->format->most_rows);
}

void fill_qp_life(struct table *table, const struct analysis *analysis)
{
	table->title = arena_printf(&table->arena, "The life of QP %u", table->format->qp_num);
	add_events(table, &analysis->story, MOMENTS_MAX);
}

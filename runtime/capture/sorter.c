/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Holds copies of the records in a heap. Equal times keep the order of their coming. */
#include "capture/sorter.h"

enum {
	HELD_MAX = 1 << 18
};

struct sorted {
	uint32_t stream;
	struct ibtap_record record[];
};

int sorter_add(struct sorter *sorter, uint32_t stream, const struct ibtap_record *record)
{
	struct sorted *item = malloc(sizeof(*item) + record->size);
	struct heap_item place = { record->ts, sorter->arrivals++, .pointer = item };

	if (!item || heap_push(&sorter->held, place)) {
		free(item);
		return ibtap_no_memory();
	}
	item->stream = stream;
	memcpy(item->record, record, record->size);
	return 0;
}

void sorter_release(struct sorter *sorter, uint64_t settled,
		    void (*take)(void *data, uint32_t stream, const struct ibtap_record *record),
		    void *data)
{
	struct heap *held = &sorter->held;

	while (held->count && (held->at[0].ts <= settled || held->count > HELD_MAX)) {
		struct sorted *item = heap_pop(held).pointer;

		take(data, item->stream, item->record);
		free(item);
	}
}

void sorter_free(struct sorter *sorter)
{
	while (sorter->held.count)
		free(sorter->held.at[--sorter->held.count].pointer);
	free(sorter->held.at);
}

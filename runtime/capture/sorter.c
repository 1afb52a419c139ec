/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A heap of copied records, the earliest first, and equal times in the order of their coming. */
#include "capture/sorter.h"

enum {
	HELD_MAX = 1 << 18
};

struct sorted {
	uint64_t arrival;
	uint32_t stream;
	struct ibtap_record record[];
};

static bool comes_first(const struct sorted *a, const struct sorted *b)
{
	return a->record->ts != b->record->ts ? a->record->ts < b->record->ts
					      : a->arrival < b->arrival;
}

int sorter_add(struct sorter *sorter, uint32_t stream, const struct ibtap_record *record)
{
	struct sorted *item = malloc(sizeof(*item) + record->size);
	size_t at = sorter->count;

	if (!item || MAKE_ROOM(sorter->held, at, sorter->capacity)) {
		free(item);
		return ibtap_no_memory();
	}
	item->arrival = sorter->arrivals++;
	item->stream = stream;
	memcpy(item->record, record, record->size);
	for (; at && comes_first(item, sorter->held[(at - 1) / 2]); at = (at - 1) / 2)
		sorter->held[at] = sorter->held[(at - 1) / 2];
	sorter->held[at] = item;
	sorter->count++;
	return 0;
}

static struct sorted *pop(struct sorter *sorter)
{
	struct sorted **held = sorter->held, *first = held[0], *last = held[--sorter->count];
	size_t hole = 0;

	for (size_t child = 1; child < sorter->count; hole = child, child = 2 * hole + 1) {
		if (child + 1 < sorter->count && comes_first(held[child + 1], held[child]))
			child++;
		if (comes_first(last, held[child]))
			break;
		held[hole] = held[child];
	}
	held[hole] = last;
	return first;
}

void sorter_release(struct sorter *sorter, uint64_t settled,
		    void (*take)(void *data, uint32_t stream, const struct ibtap_record *record),
		    void *data)
{
	while (sorter->count &&
	       (sorter->held[0]->record->ts <= settled || sorter->count > HELD_MAX)) {
		struct sorted *item = pop(sorter);

		take(data, item->stream, item->record);
		free(item);
	}
}

void sorter_free(struct sorter *sorter)
{
	while (sorter->count)
		free(sorter->held[--sorter->count]);
	free(sorter->held);
}

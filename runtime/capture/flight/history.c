/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps each record while its object lives, and then for as long as there is room. */
#include <search.h>
#include "capture/flight/history.h"
#include "capture/object_key.h"

enum {
	/* Of one live object; older changes join the past. */
	CHANGES_MAX = 16,
	/* The first notices say what the whole recording lacks, so they stay. */
	NOTICES_KEPT = 100,
	MALLOC_OVERHEAD = 16,
	TREE_NODE_SIZE = 32,
};

struct kept {
	TAILQ_ENTRY(kept) in_all;
	TAILQ_ENTRY(kept) in_group; /* its object's records, or the past */
	uint32_t stream;
	struct ibtap_record record[];
};

struct live_object {
	struct object_key key;
	TAILQ_ENTRY(live_object) by_age, in_process;
	struct live_object *process;
	struct object_list members; /* of a process: they end with it */
	struct kept_list records;
	unsigned int count;
};

#define OBJECT_SIZE (sizeof(struct live_object) + TREE_NODE_SIZE + MALLOC_OVERHEAD)

void dropped_add(struct dropped *dropped, uint64_t events, uint64_t first_ts, uint64_t last_ts)
{
	if (!dropped->last_ts || first_ts < dropped->first_ts)
		dropped->first_ts = first_ts;
	if (last_ts > dropped->last_ts)
		dropped->last_ts = last_ts;
	dropped->events = ibtap_add_saturating(dropped->events, events);
}

void dropped_count(struct dropped by_side[], const struct ibtap_record *record)
{
	const struct ibtap_loss_record *gap = (const void *)record;
	struct dropped *dropped = &by_side[record->side];

	if (record->type == IBTAP_EVENT_skipped)
		dropped->skipped = ibtap_add_saturating(dropped->skipped, gap->count);
	else
		dropped_add(dropped, record_is_gap(record) ? gap->count : 1, record->ts,
			    record->ts);
}

static int write_gap(struct ibtap_writer *writer, uint32_t stream, enum ibtap_event_type type,
		     enum ibtap_side side, unsigned int ring, const struct dropped *dropped)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, type, side, dropped->last_ts);
	IBTAP_SET(&record.loss, loss, count,
		  type == IBTAP_EVENT_loss ? dropped->events : dropped->skipped);
	IBTAP_SET(&record.loss, loss, since, dropped->first_ts);
	if (type == IBTAP_EVENT_loss)
		IBTAP_SET(&record.loss, loss, ring, ring);
	return record.loss.count ? ibtap_writer_add(writer, stream, &record.head) : 0;
}

int dropped_write(struct ibtap_writer *writer, uint32_t stream, enum ibtap_side side,
		  const struct dropped *control, const struct dropped *data)
{
	int error = write_gap(writer, stream, IBTAP_EVENT_loss, side, IBTAP_RING_CONTROL, control);

	if (!error)
		error = write_gap(writer, stream, IBTAP_EVENT_loss, side, IBTAP_RING_DATA, data);
	return error ?: write_gap(writer, stream, IBTAP_EVENT_skipped, side, 0, data);
}

void history_init(struct history *history, size_t past_max, size_t live_max)
{
	*history = (struct history){ .past_max = past_max, .live_max = live_max };
	TAILQ_INIT(&history->all);
	TAILQ_INIT(&history->past);
	TAILQ_INIT(&history->objects);
}

void history_free(struct history *history)
{
	for (struct kept *kept = TAILQ_FIRST(&history->all), *next; kept; kept = next) {
		next = TAILQ_NEXT(kept, in_all);
		free(kept);
	}
	tdestroy(history->objects_by_key, free);
}

bool history_wants(const struct ibtap_record *record)
{
	const struct ibtap_loss_record *loss = (const void *)record;

	if (record->type == IBTAP_EVENT_loss)
		return loss->ring == IBTAP_RING_CONTROL;
	return ibtap_traits(record->type)->life != IBTAP_LIFE_BRIEF;
}

static size_t size_of(const struct kept *kept)
{
	return sizeof(*kept) + kept->record->size + MALLOC_OVERHEAD;
}

static void add_to_past(struct history *history, struct kept *kept)
{
	TAILQ_INSERT_TAIL(&history->past, kept, in_group);
	history->past_size += size_of(kept);
}

static void retire_record(struct history *history, struct live_object *object, struct kept *kept)
{
	TAILQ_REMOVE(&object->records, kept, in_group);
	object->count--;
	history->live_size -= size_of(kept);
	add_to_past(history, kept);
}

static void retire(struct history *history, struct live_object *object)
{
	while (!TAILQ_EMPTY(&object->members))
		retire(history, TAILQ_FIRST(&object->members));
	while (!TAILQ_EMPTY(&object->records))
		retire_record(history, object, TAILQ_FIRST(&object->records));
	if (object->process)
		TAILQ_REMOVE(&object->process->members, object, in_process);
	TAILQ_REMOVE(&history->objects, object, by_age);
	tdelete(object, &history->objects_by_key, object_key_compare);
	history->live_size -= OBJECT_SIZE;
	free(object);
}

static struct live_object *find(const struct history *history, struct object_key key)
{
	struct live_object **found = tfind(&key, &history->objects_by_key, object_key_compare);

	return found ? *found : NULL;
}

/* NULL if the record belongs to the past, like a symbol of a process that has ended. */
static struct live_object *begin(struct history *history, const struct ibtap_record *record,
				 struct object_key key)
{
	struct live_object *object, *process = NULL;

	if (key.pid && key.kind != OBJECT_PROCESS)
		process = find(history, object_key(record, OBJECT_PROCESS, 0));
	if (key.pid && key.kind == OBJECT_SYMBOL && !process)
		return NULL;
	object = malloc(sizeof(*object));
	if (!object)
		return NULL;
	*object = (struct live_object){ .key = key, .process = process };
	if (!tsearch(object, &history->objects_by_key, object_key_compare)) {
		free(object);
		return NULL;
	}
	TAILQ_INIT(&object->members);
	TAILQ_INIT(&object->records);
	TAILQ_INSERT_TAIL(&history->objects, object, by_age);
	if (process)
		TAILQ_INSERT_TAIL(&process->members, object, in_process);
	history->live_size += OBJECT_SIZE;
	return object;
}

static void place(struct history *history, struct kept *kept)
{
	struct object_key key;
	enum ibtap_life effect = object_of(kept->record, &key);
	struct live_object *object = effect == IBTAP_LIFE_KEPT ? NULL : find(history, key);

	if (object && effect != IBTAP_LIFE_CHANGES) {
		retire(history, object);
		object = NULL;
	}
	if (!object && (effect == IBTAP_LIFE_MAKES || effect == IBTAP_LIFE_CHANGES))
		object = begin(history, kept->record, key);
	if (!object) {
		add_to_past(history, kept);
		return;
	}
	TAILQ_INSERT_TAIL(&object->records, kept, in_group);
	history->live_size += size_of(kept);
	if (++object->count > 1 + CHANGES_MAX)
		retire_record(history, object, TAILQ_NEXT(TAILQ_FIRST(&object->records), in_group));
}

static void drop_oldest(struct history *history)
{
	struct kept *kept = TAILQ_FIRST(&history->past);
	const struct ibtap_loss_record *loss = (const void *)kept->record;
	struct dropped *dropped = &history->dropped[kept->record->side];

	/* Without its symbol, an address is merely shown as a number. */
	if (kept->record->type == IBTAP_EVENT_loss)
		dropped_add(dropped, loss->count, loss->since, loss->head.ts);
	else if (kept->record->type != IBTAP_EVENT_symbol)
		dropped_add(dropped, 1, kept->record->ts, kept->record->ts);
	TAILQ_REMOVE(&history->past, kept, in_group);
	TAILQ_REMOVE(&history->all, kept, in_all);
	history->past_size -= size_of(kept);
	free(kept);
}

/* A process goes last, since all its objects would go with it. */
static struct live_object *oldest_object(struct history *history)
{
	struct live_object *object = TAILQ_FIRST(&history->objects);

	return TAILQ_EMPTY(&object->members) ? object : TAILQ_FIRST(&object->members);
}

int history_add(struct history *history, uint32_t stream, const struct ibtap_record *record)
{
	struct kept *kept = malloc(sizeof(*kept) + record->size);

	if (!kept)
		return ibtap_no_memory();
	kept->stream = stream;
	memcpy(kept->record, record, record->size);
	TAILQ_INSERT_TAIL(&history->all, kept, in_all);
	if (record->type == IBTAP_EVENT_notice && history->notices < NOTICES_KEPT)
		history->notices++;
	else
		place(history, kept);
	while (history->live_size > history->live_max)
		retire(history, oldest_object(history));
	while (history->past_size > history->past_max)
		drop_oldest(history);
	return 0;
}

int history_write(const struct history *history, struct ibtap_writer *writer, uint32_t stream)
{
	int error = 0;

	for (const struct kept *kept = TAILQ_FIRST(&history->all); kept && !error;
	     kept = TAILQ_NEXT(kept, in_all))
		error = ibtap_writer_add(writer, stream ?: kept->stream, kept->record);
	return error;
}

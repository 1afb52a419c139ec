/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Reads overlapping files as one: a flight recorder's file and its snapshots, or a file and a copy.
 * A record that several of them hold is given once. What a flight recorder had dropped when it
 * saved one file counts as lost only if no other file holds it.
 */
#include <search.h>
#include <sys/param.h>
#include "abi/traits.h"
#include "trace/reader.h"

/* A record with the time that the merge has reached. One file may hold it several times. */
struct seen {
	const struct trace_file *group;
	const struct ibtap_record *record;
	const struct trace_file *file; /* the latest that had it */
	uint64_t in_file, given;
};

static int compare_seen(const void *left, const void *right)
{
	const struct seen *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->record->size, b->record->size) ?:
	       memcmp(a->record, b->record, a->record->size);
}

void forget_seen_records(struct ibtap_reader *reader)
{
	tdestroy(reader->seen.tree, free);
	reader->seen.tree = NULL;
	reader->seen.memory = 0;
}

static int add_seen(struct ibtap_reader *reader, const struct trace_file *file,
		    const struct ibtap_record *record)
{
	size_t size = sizeof(struct seen) + record->size;
	struct seen *seen;

	if ((reader->seen.memory += size) > READER_MEMORY_MAX)
		return ibtap_fail(
			EFBIG,
			"%s is refused: its events with one time need more than the limit of %d MiB",
			file->info.path, READER_MEMORY_MAX >> 20);
	seen = malloc(size);
	if (!seen)
		return ibtap_no_memory();
	*seen = (struct seen){ file->group, memcpy(seen + 1, record, record->size), file, 1, 1 };
	if (tsearch(seen, &reader->seen.tree, compare_seen))
		return 0;
	free(seen);
	return ibtap_no_memory();
}

/* 1 if another file of the group has given this record already, 0 if not, or a negative errno. */
static int is_repeated(struct ibtap_reader *reader, const struct trace_file *file,
		       const struct ibtap_record *record)
{
	struct seen wanted = { .group = file->group, .record = record }, **found, *seen;

	if (record->ts != reader->seen.ts)
		forget_seen_records(reader);
	reader->seen.ts = record->ts;
	found = tfind(&wanted, &reader->seen.tree, compare_seen);
	if (!found)
		return add_seen(reader, file, record);
	seen = *found;
	seen->in_file = seen->file == file ? seen->in_file + 1 : 1;
	seen->file = file;
	if (seen->in_file <= seen->given)
		return 1;
	seen->given++;
	return 0;
}

/* NULL for a record that stands for no events. */
static const struct ibtap_loss_record *as_gap(const struct ibtap_record *record)
{
	return ibtap_traits(record->type)->layout == IBTAP_LAYOUT_loss ? (const void *)record
								       : NULL;
}

/* The count that a record adds to when the flight recorder drops it. */
static enum drop_kind drop_kind_of(const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_skipped)
		return DROPPED_SKIPS;
	if (record->type == IBTAP_EVENT_loss)
		return as_gap(record)->ring == IBTAP_RING_CONTROL ? DROPPED_HISTORY : DROPPED_DATA;
	return ibtap_traits(record->type)->life == IBTAP_LIFE_BRIEF ? DROPPED_DATA
								    : DROPPED_HISTORY;
}

static struct tally *tally_of(struct trace_file *file, const struct ibtap_record *record)
{
	return &file->tallies[drop_kind_of(record)][record->side];
}

static bool is_damage(const struct cursor *cursor)
{
	return cursor->record == &cursor->damage.head;
}

static bool tells_of_drops(const struct cursor *cursor, const struct ibtap_record *record)
{
	return cursor->header.stream == STREAM_DROPPED && as_gap(record) && !is_damage(cursor);
}

/* Until the end of another file, the events are either in that file or among its own losses. */
static uint64_t known_until(const struct trace_file *file, uint64_t ts)
{
	uint64_t known = 0;

	for (const struct trace_file *other = file->group; other; other = other->next_in_group)
		if (other->last_ts < ts)
			known = MAX(known, other->last_ts);
	return known;
}

static int64_t unaccounted(const struct trace_file *file, enum drop_kind kind, unsigned int side)
{
	return (int64_t)(file->tallies[kind][side].in_file -
			 file->group->tallies[kind][side].in_group);
}

/*
 * Up to the time of its `loss`, a file accounts for every event: it holds the event, or counts it
 * as dropped. Whatever the group has given by then is not missing. The flight recorder guesses the
 * side of the blocks that it drops, so a surplus on one side makes up for the other.
 */
static void settle_drop(struct trace_file *file, enum drop_kind kind, unsigned int side)
{
	struct tally *tally = &file->tallies[kind][side];
	int64_t own = MAX(unaccounted(file, kind, side), 0);
	int64_t other = kind == DROPPED_HISTORY ? 0 : MIN(unaccounted(file, kind, !side), 0);

	tally->missing = (uint64_t)MAX(own + other, 0);
	tally->known_until = known_until(file, tally->drop_ts);
	tally->is_pending = false;
	file->group->tallies[kind][side].in_group += tally->missing;
}

/* Settles the drops that are older than `ts`. Returns the time of the earliest that is left. */
static uint64_t settle_drops(struct trace_file *group, uint64_t ts)
{
	uint64_t earliest = UINT64_MAX;

	for (struct trace_file *file = group; file; file = file->next_in_group)
		for (unsigned int i = 0; i < DROP_KINDS * 2; i++) {
			const struct tally *tally = &file->tallies[i / 2][i % 2];

			if (tally->is_pending && tally->drop_ts < ts)
				settle_drop(file, i / 2, i % 2);
			else if (tally->is_pending)
				earliest = MIN(earliest, tally->drop_ts);
		}
	return earliest;
}

static int count_record(struct ibtap_reader *reader, const struct cursor *cursor,
			const struct ibtap_record *record)
{
	struct trace_file *file = cursor->file, *group = file->group;
	uint64_t events = as_gap(record) ? as_gap(record)->count : 1;
	struct tally *tally = tally_of(file, record);
	int status;

	if (is_damage(cursor) || record->type == IBTAP_EVENT_symbol)
		return 0;
	if (cursor->file_ts > group->pending_ts)
		group->pending_ts = settle_drops(group, cursor->file_ts);
	tally->in_file += events;
	if (tells_of_drops(cursor, record)) {
		tally->is_pending = true;
		tally->drop_ts = group->pending_ts = cursor->file_ts;
		return 0;
	}
	status = is_repeated(reader, file, record);
	if (!status)
		tally_of(group, record)->in_group += events;
	return MIN(status, 0);
}

static bool is_whole(const struct trace_file *file)
{
	return file->info.complete && !file->info.damaged_events;
}

static bool has_whole_substitute(const struct trace_file *file)
{
	for (const struct trace_file *other = file->group; other; other = other->next_in_group)
		if (other != file && is_whole(other) && other->last_ts >= file->last_ts)
			return true;
	return false;
}

int measure_overlaps(struct ibtap_reader *reader)
{
	struct trace_file *end = reader->files + reader->file_count;
	const struct ibtap_record *record;
	int status;

	reader->is_measuring = true;
	while ((status = ibtap_reader_next(reader, &record)) > 0 &&
	       !(status = count_record(reader, reader->cursors.at[0].pointer, record)))
		;
	reader->is_measuring = false;
	for (struct trace_file *file = reader->files; file < end; file++) {
		if (file->group == file)
			settle_drops(file, UINT64_MAX);
		file->has_substitute = has_whole_substitute(file);
	}
	ibtap_reader_rewind(reader);
	return status;
}

static const struct ibtap_record *narrow_drop(struct ibtap_reader *reader, struct trace_file *file,
					      const struct ibtap_record *record)
{
	const struct tally *tally = tally_of(file, record);
	struct ibtap_loss_record *gap = &reader->translated.loss;

	if (!tally->missing)
		return NULL;
	memmove(gap, record, record->size);
	gap->count = tally->missing;
	if (tally->known_until)
		gap->since = MAX(gap->since, on_common_clock(file, tally->known_until));
	return &gap->head;
}

int remove_overlap(struct ibtap_reader *reader, const struct cursor *cursor,
		   const struct ibtap_record **record)
{
	int status;

	if (tells_of_drops(cursor, *record)) {
		*record = narrow_drop(reader, cursor->file, *record);
		return 0;
	}
	status = is_damage(cursor) && cursor->file->has_substitute
			 ? 1
			 : is_repeated(reader, cursor->file, *record);
	if (status)
		*record = NULL;
	return MIN(status, 0);
}

bool ibtap_reader_hole(const struct ibtap_reader *reader, unsigned int index, enum ibtap_side side,
		       uint64_t *from, uint64_t *to)
{
	const struct trace_file *file = &reader->files[index];
	const struct tally *tally = &file->tallies[DROPPED_DATA][side];

	*from = on_common_clock(file, tally->known_until);
	*to = on_common_clock(file, tally->drop_ts);
	return tally->missing && tally->known_until;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ends one part of a recording, begins the next, and removes the oldest. */
#include <sys/param.h>
#include "capture/flight/rotation.h"
#include "capture/flight/history.h"
#include "capture/flight/room.h"
#include "capture/flight/series.h"
#include "capture/sorter.h"
#include "trace/description.h"
#include "trace/packer.h"
#include "util/files.h"

#define RETRY_NS NS_PER_SECOND

enum {
	/* So many parts at least fit in the room. */
	PARTS_MIN = 4
};

struct rotation {
	struct rotation_limits limits;
	struct ibtap_host host;
	struct recording_file file; /* the part being written */
	uint64_t due_at, first_size, retry_at;
	struct series older;
	struct room room;
	bool has_lacked_room;

	struct sorter sorter;
	struct history history;
	int history_error;
	struct dropped passed[IBTAP_SIDE_USER + 1]; /* what the history does not want */
	uint64_t last_ts;
};

static void set_due(struct rotation *rotation, const struct ibtap_writer *writer)
{
	const struct rotation_limits *limits = &rotation->limits;

	rotation->first_size = ibtap_writer_size(writer);
	rotation->due_at = limits->ns ? ibtap_add_saturating(ibtap_now(), limits->ns) : UINT64_MAX;
}

/* The parts of earlier runs give way to ours, so their space counts as free. */
static int measure_room(struct rotation *rotation, const char *path)
{
	const struct rotation_limits *limits = &rotation->limits;
	struct room *room = &rotation->room;
	int error = room_measure(room, path);

	room->total += rotation->older.size / 2;
	/* Whoever gives both limits has said how much to take. */
	if (limits->size && limits->files && limits->size * limits->files <= 2 * room->total)
		room->total = ROOM_UNLIMITED;
	room->share = room->total;
	return error;
}

int rotation_open(struct rotation **result, const struct destination *destination,
		  struct ibtap_writer **writer)
{
	struct rotation *rotation = *result = calloc(1, sizeof(*rotation));
	int error;

	if (!rotation)
		return ibtap_no_memory();
	rotation->limits = destination->rotation;
	rotation->file =
		(struct recording_file){ .host = &rotation->host,
					 .part = 1,
					 .series = destination->folder ? destination->series : NULL,
					 .keeps_names = destination->folder };
	history_init(&rotation->history, HISTORY_PAST_MIN, HISTORY_LIVE_MAX);
	description_of_this_host(&rotation->host);
	error = ibtap_writer_open_recording(writer, destination->path, &rotation->file)
			?: series_take_over(&rotation->older, destination, ibtap_writer_output(*writer))
			?: measure_room(rotation, ibtap_writer_output(*writer)->target);
	if (!error)
		set_due(rotation, *writer);
	return error;
}

void rotation_free(struct rotation *rotation)
{
	if (!rotation)
		return;
	series_free(&rotation->older);
	sorter_free(&rotation->sorter);
	history_free(&rotation->history);
	free(rotation);
}

int rotation_see(struct rotation *rotation, uint32_t stream, const struct ibtap_record *record)
{
	if (record->ts > rotation->last_ts)
		rotation->last_ts = record->ts;
	if (history_wants(record))
		return sorter_add(&rotation->sorter, stream, record);
	dropped_count(rotation->passed, record);
	return 0;
}

static void add_to_history(void *data, uint32_t stream, const struct ibtap_record *record)
{
	struct rotation *rotation = data;

	if (!rotation->history_error)
		rotation->history_error = history_add(&rotation->history, stream, record);
}

int rotation_settle(struct rotation *rotation, uint64_t settled)
{
	sorter_release(&rotation->sorter, settled, add_to_history, rotation);
	return rotation->history_error;
}

static uint64_t part_size(const struct rotation *rotation)
{
	return MIN(rotation->limits.size ?: UINT64_MAX, rotation->room.share / PARTS_MIN);
}

/* What a part carries over may take up at most half of its size; past that, the part grows. */
bool rotation_is_due(const struct rotation *rotation, const struct ibtap_writer *writer)
{
	uint64_t size = part_size(rotation), now = ibtap_now();

	return now >= rotation->retry_at &&
	       (now >= rotation->due_at ||
		ibtap_writer_size(writer) >= MAX(size, rotation->first_size + size / 2));
}

bool rotation_is_overdue(const struct rotation *rotation, const struct ibtap_writer *writer)
{
	return ibtap_writer_size(writer) >= rotation->room.share / PARTS_MIN &&
	       rotation_is_due(rotation, writer);
}

/*
 * The rings are drained one after another, so a request in this part may have completed in the one
 * before. The loss therefore lasts until the latest event of any ring.
 */
static int carry_over(struct rotation *rotation, struct ibtap_writer *writer)
{
	int error = rotation_settle(rotation, UINT64_MAX)
			    ?: history_write(&rotation->history, writer, STREAM_CARRIED);

	for (int side = IBTAP_SIDE_KERNEL; side <= IBTAP_SIDE_USER && !error; side++) {
		struct dropped data = rotation->passed[side];

		data.last_ts = rotation->last_ts;
		error = dropped_write(writer, STREAM_CARRIED, side,
				      &rotation->history.dropped[side], &data);
	}
	return error ?: ibtap_writer_seal(writer) ?: output_catch_up(ibtap_writer_output(writer));
}

/* So that a reader of this part and a much later one counts only what lies between them. */
static void hand_on(const struct rotation *rotation, struct ibtap_writer *ended)
{
	for (int side = IBTAP_SIDE_KERNEL; side <= IBTAP_SIDE_USER; side++) {
		struct handed_on gaps = { rotation->history.dropped[side].events,
					  rotation->passed[side].events,
					  rotation->passed[side].skipped };

		ibtap_writer_hand_on(ended, side, &gaps);
	}
}

/* The next part is made first, so that nothing changes if that fails. */
static int begin_part(struct rotation *rotation, struct ibtap_writer *ended,
		      struct ibtap_writer **fresh)
{
	struct output *output = ibtap_writer_output(ended);
	struct recording_file next = rotation->file;

	next.part++;
	next.own = ended;
	destination_make_folder(output->target);
	return output_catch_up(output) ?: output_publish(output) ?: ibtap_writer_open_recording(fresh, output->name, &next) ?:
	       carry_over(rotation, *fresh) ?:
	       series_add(&rotation->older, output->target, ibtap_writer_size(ended));
}

int rotation_turn(struct rotation *rotation, struct ibtap_writer **writer)
{
	struct ibtap_writer *ended = *writer, *fresh = NULL;
	int error = begin_part(rotation, ended, &fresh), closing_error = 0;

	if (error) {
		ibtap_writer_discard(fresh);
		rotation->retry_at = ibtap_now() + RETRY_NS;
	} else {
		*writer = fresh;
		rotation->file.part++;
		set_due(rotation, fresh);
		hand_on(rotation, ended);
		error = ibtap_writer_flush(fresh);
		closing_error = ibtap_writer_close(ended);
	}
	if (closing_error)
		error = closing_error;
	return is_out_of_space(error) ? 0 : error;
}

void rotation_remove_surplus(struct rotation *rotation, struct ibtap_writer *writer)
{
	struct series *older = &rotation->older;
	uint64_t size = ibtap_writer_size(writer);
	uint64_t share = room_share(&rotation->room, older->size + size, older->count + 1);

	/* Until the first part has its name, the recording may yet fail to start. */
	if (ibtap_writer_output(writer)->temporary)
		return;
	while (rotation->limits.files && older->count >= rotation->limits.files)
		series_remove_oldest(older);
	/* The part being written will grow and may overshoot, and the next one begins beside it. */
	while (older->count &&
	       older->size + MAX(size, part_size(rotation)) + part_size(rotation) / 2 > share) {
		series_remove_oldest(older);
		rotation->has_lacked_room = true;
	}
	ibtap_writer_set_limit(writer, share - older->size);
}

bool rotation_has_lacked_room(const struct rotation *rotation)
{
	return rotation->has_lacked_room;
}

void rotation_list(const struct rotation *rotation, uint64_t since, struct words *paths)
{
	for (size_t i = 0; i < rotation->older.count; i++) {
		const struct older_part *part = &rotation->older.parts[i];

		if (part->ended_at > since && path_is_file(part->path))
			words_add(paths, "%s", part->path);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ends one part of a recording, begins the next, and removes the oldest. */
#include "capture/flight/rotation.h"
#include "capture/flight/history.h"
#include "capture/sorter.h"
#include "trace/description.h"
#include "trace/packer.h"
#include "util/files.h"
#include "util/message.h"
#include "util/output_file.h"

struct older_part {
	TAILQ_ENTRY(older_part) link;
	uint64_t ended_at;
	char path[];
};

struct rotation {
	struct rotation_limits limits;
	struct ibtap_host host;
	uint32_t part, number; /* the latter is in the name of the latest older part */
	uint64_t due_at, due_size;
	TAILQ_HEAD(, older_part) older;
	size_t older_count;

	struct sorter sorter;
	struct history history;
	int history_error;
	struct dropped passed[IBTAP_SIDE_USER + 1]; /* what the history does not want */
	uint64_t last_ts;
};

/* What a part carries over may take up at most half of its size; past that, the part grows. */
static void set_due(struct rotation *rotation, const struct ibtap_writer *writer)
{
	const struct rotation_limits *limits = &rotation->limits;
	uint64_t least = ibtap_writer_size(writer) + limits->size / 2;

	rotation->due_at = limits->ns ? ibtap_add_saturating(ibtap_now(), limits->ns) : UINT64_MAX;
	rotation->due_size = !limits->size	    ? UINT64_MAX
			     : least > limits->size ? least
						    : limits->size;
}

int rotation_open(struct rotation **result, const struct rotation_limits *limits, const char *path,
		  struct ibtap_writer **writer)
{
	struct rotation *rotation = *result = calloc(1, sizeof(*rotation));
	int error;

	if (!rotation)
		return ibtap_no_memory();
	rotation->limits = *limits;
	TAILQ_INIT(&rotation->older);
	history_init(&rotation->history, HISTORY_PAST_MIN, HISTORY_LIVE_MAX);
	description_of_this_host(&rotation->host);
	error = ibtap_writer_open_part(writer, path, &rotation->host, ++rotation->part);
	if (!error)
		set_due(rotation, *writer);
	return error;
}

static void forget_oldest(struct rotation *rotation)
{
	struct older_part *oldest = TAILQ_FIRST(&rotation->older);

	TAILQ_REMOVE(&rotation->older, oldest, link);
	rotation->older_count--;
	free(oldest);
}

void rotation_free(struct rotation *rotation)
{
	if (!rotation)
		return;
	while (rotation->older_count)
		forget_oldest(rotation);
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

bool rotation_is_due(const struct rotation *rotation, const struct ibtap_writer *writer)
{
	return ibtap_writer_size(writer) >= rotation->due_size || ibtap_now() >= rotation->due_at;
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
	return error ?: ibtap_writer_flush(writer);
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

/* An earlier recording of this name may have left files, which stay. */
static struct older_part *name_older_part(struct rotation *rotation, const char *path)
{
	char *name = output_numbered_name(path, &rotation->number);
	struct older_part *part = name ? malloc(sizeof(*part) + strlen(name) + 1) : NULL;

	if (part) {
		strcpy(part->path, name);
		part->ended_at = ibtap_now();
	}
	free(name);
	return part;
}

static void remove_surplus(struct rotation *rotation)
{
	for (; rotation->limits.files && rotation->older_count >= rotation->limits.files;
	     forget_oldest(rotation)) {
		const char *path = TAILQ_FIRST(&rotation->older)->path;

		if (unlink(path) && errno != ENOENT)
			say_warning("cannot remove %s: %m", path);
	}
}

int rotation_turn(struct rotation *rotation, struct ibtap_writer **writer)
{
	const char *target = ibtap_writer_target(*writer);
	struct older_part *part = name_older_part(rotation, target);
	struct ibtap_writer *ended = *writer, *fresh = NULL;
	int error = part ? 0 : ibtap_no_memory();

	/* Somebody may have taken the file away. */
	if (!error && rename(target, part->path) && errno != ENOENT)
		error = ibtap_fail(errno, "cannot rename %s to %s: %m", target, part->path);
	if (error) {
		free(part);
		return error;
	}
	error = ibtap_writer_open_part(&fresh, ibtap_writer_name(ended), &rotation->host,
				       rotation->part + 1)
			?: carry_over(rotation, fresh);
	if (error) {
		ibtap_writer_discard(fresh);
		rename(part->path, target);
		free(part);
		return error;
	}
	*writer = fresh;
	rotation->part++;
	set_due(rotation, fresh);
	TAILQ_INSERT_TAIL(&rotation->older, part, link);
	rotation->older_count++;
	hand_on(rotation, ended);
	error = ibtap_writer_close(ended);
	remove_surplus(rotation);
	return error;
}

void rotation_list(const struct rotation *rotation, uint64_t since, struct words *paths)
{
	const struct older_part *part;

	TAILQ_FOREACH(part, &rotation->older, link)
		if (part->ended_at >= since && path_is_file(part->path))
			words_add(paths, "%s", part->path);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Appends to a recording's file, and rewrites it when it has grown too large. */
#include <sys/param.h>
#include "capture/flight/flight_file.h"
#include "trace/packer.h"

#define GROWTH_MIN (1u << 20)
/* Without --flight: how much of the newest events a file keeps when it has used up its room. */
#define NEWEST_SIZE (32ull << 20)
#define RETRY_NS (10 * NS_PER_SECOND)

/*
 * The next rewriting waits until the file has at least doubled, so no event is written more than
 * twice on average.
 */
static void plan_rewriting(struct flight_file *file, uint64_t size)
{
	file->rewrite_size =
		file->size ? size + MAX(size, MAX(file->size, GROWTH_MIN)) : UINT64_MAX;
}

int flight_file_open(struct flight_file *file, const struct destination *destination)
{
	int error;

	*file = (struct flight_file){ .flight = flight_create(destination->flight_size),
				      .size = destination->flight_size };
	if (!file->flight)
		return ibtap_no_memory();
	plan_rewriting(file, file->size);
	error = ibtap_writer_open_recording(
		&file->writer, destination->path,
		&(struct recording_file){ .host = flight_host(file->flight),
					  .keeps_names = destination->folder });
	if (error || (error = room_measure(&file->room, ibtap_writer_output(file->writer)->target)))
		return error;
	flight_copy_to(file->flight, file->writer);
	flight_file_follow_room(file);
	return 0;
}

void flight_file_free(struct flight_file *file)
{
	if (file->flight)
		flight_destroy(file->flight);
	ibtap_writer_discard(file->writer);
	*file = (struct flight_file){ 0 };
}

/* A rewriting puts the new file beside the old one. Half of that file is for the newest events. */
static uint64_t room_for_rewriting(const struct flight_file *file)
{
	return file->room.share / 3;
}

static bool is_size_cut(const struct flight_file *file)
{
	return file->size > room_for_rewriting(file) / 2;
}

/* Without --flight, events are held in memory only once the limit comes near. */
void flight_file_follow_room(struct flight_file *file)
{
	uint64_t size = ibtap_writer_size(file->writer), share = room_share(&file->room, size, 1);
	uint64_t newest = file->size ?: NEWEST_SIZE;
	uint64_t limit = share - MIN(room_for_rewriting(file), 8 * newest);

	if (!file->size && !file->limit && size + MAX(size, 2 * newest) < limit)
		return;
	if (!file->limit)
		file->least_limit = size + MIN(newest, room_for_rewriting(file) / 2);
	file->limit = MAX(limit, file->least_limit);
	flight_resize(file->flight, newest, room_for_rewriting(file));
	ibtap_writer_set_limit(file->writer, file->limit);
}

/* A full disk also makes the writer leave blocks out. */
bool flight_file_is_full(const struct flight_file *file)
{
	return file->limit && ibtap_writer_has_left_out(file->writer) &&
	       ibtap_writer_size(file->writer) + BLOCK_STORED_MAX > file->limit;
}

static int rewrite(struct flight_file *file)
{
	const struct output *output = ibtap_writer_output(file->writer);
	const struct recording_file same = { .host = flight_host(file->flight),
					     .own = file->writer,
					     .keeps_names = output->keeps_names };
	struct ibtap_writer *fresh;
	uint64_t dropped;
	int error;

	file->has_lacked_room |= flight_file_is_full(file) || is_size_cut(file);
	destination_make_folder(output->target);
	error = ibtap_writer_open_recording(&fresh, output->name, &same) ?:
		flight_write(file->flight, fresh, &dropped) ?:
		output_catch_up(ibtap_writer_output(fresh)) ?: output_publish(ibtap_writer_output(fresh));
	if (error) {
		ibtap_writer_discard(fresh);
		return error;
	}
	ibtap_writer_discard(file->writer);
	file->writer = fresh;
	file->dropped = dropped;
	file->least_limit = 0;
	flight_copy_to(file->flight, fresh);
	plan_rewriting(file, ibtap_writer_size(fresh));
	ibtap_writer_set_limit(fresh, file->limit);
	return 0;
}

/* On a full disk, a new file would take the last space, and fail all the same. */
static bool needs_rewriting(struct flight_file *file, uint64_t rewrite_size)
{
	return (flight_file_is_full(file) || ibtap_writer_size(file->writer) >= rewrite_size ||
		(file->size && ibtap_writer_has_left_out(file->writer))) &&
	       !ibtap_writer_output(file->writer)->backlog_size;
}

static int flush_and_rewrite(struct flight_file *file, uint64_t rewrite_size)
{
	int error = flight_flush(file->flight) ?: ibtap_writer_flush(file->writer);

	if (!(error ? file->size : needs_rewriting(file, rewrite_size)) ||
	    ibtap_now() < file->retry_at)
		return error;
	error = rewrite(file);
	if (error)
		file->retry_at = ibtap_now() + RETRY_NS;
	return is_out_of_space(error) ? 0 : error;
}

int flight_file_flush(struct flight_file *file)
{
	return flush_and_rewrite(file, file->rewrite_size);
}

int flight_file_snapshot(struct flight_file *file, const char *path)
{
	struct ibtap_writer *snapshot;
	uint64_t dropped;
	int error;

	flight_settle(file->flight);
	error = ibtap_writer_open(&snapshot, path, flight_host(file->flight))
			?: flight_write(file->flight, snapshot, &dropped);
	/* Whoever waits for the snapshot finds its events under both names. */
	ibtap_writer_flush(file->writer);
	if (!error)
		return ibtap_writer_close(snapshot);
	ibtap_writer_discard(snapshot);
	return error;
}

void flight_file_finish(struct flight_file *file)
{
	flight_settle(file->flight);
	file->retry_at = 0;
	flush_and_rewrite(file, file->size && !is_size_cut(file) ? file->size : UINT64_MAX);
	flight_copy_to(file->flight, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Appends to the flight recorder's file, and rewrites it when it has grown too large. */
#include "capture/flight/flight_file.h"
#include "trace/packer.h"

#define GROWTH_MIN (1u << 20)
#define RETRY_NS (10 * NS_PER_SECOND)

int flight_file_open(struct flight_file *file, const char *path, size_t size)
{
	int error;

	*file = (struct flight_file){ .flight = flight_create(size) };
	if (!file->flight)
		return ibtap_no_memory();
	file->rewrite_size = file->growth_min = size > GROWTH_MIN ? size : GROWTH_MIN;
	file->rewrite_size += size;
	error = ibtap_writer_open_recording(&file->writer, path, flight_host(file->flight), NULL);
	flight_copy_to(file->flight, file->writer);
	return error;
}

void flight_file_free(struct flight_file *file)
{
	if (file->flight)
		flight_destroy(file->flight);
	ibtap_writer_discard(file->writer);
	*file = (struct flight_file){ 0 };
}

/*
 * The next one waits until the file has at least doubled, so no event is written more than twice on
 * average.
 */
static int rewrite(struct flight_file *file, uint64_t *dropped)
{
	struct ibtap_writer *fresh;
	uint64_t size;
	int error = ibtap_writer_open_recording(&fresh, ibtap_writer_name(file->writer),
						flight_host(file->flight), file->writer) ?:
		    flight_write(file->flight, fresh, dropped) ?: ibtap_writer_flush(fresh);

	if (error) {
		ibtap_writer_discard(fresh);
		return error;
	}
	ibtap_writer_discard(file->writer);
	file->writer = fresh;
	flight_copy_to(file->flight, fresh);
	size = ibtap_writer_size(fresh);
	file->rewrite_size = size + (size > file->growth_min ? size : file->growth_min);
	return 0;
}

int flight_file_flush(struct flight_file *file)
{
	int error = flight_flush(file->flight) ?: ibtap_writer_flush(file->writer);
	uint64_t dropped;

	if (ibtap_now() < file->retry_at ||
	    (!error && ibtap_writer_size(file->writer) < file->rewrite_size))
		return error;
	error = rewrite(file, &dropped);
	if (error)
		file->retry_at = ibtap_now() + RETRY_NS;
	return error;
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

int flight_file_finish(struct flight_file *file, uint64_t *dropped)
{
	int error;

	flight_settle(file->flight);
	error = rewrite(file, dropped);
	if (error) {
		ibtap_writer_flush(file->writer);
		return error;
	}
	flight_copy_to(file->flight, NULL);
	return 0;
}

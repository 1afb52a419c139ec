/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps the data path's latest blocks in memory, and saves them with the history of the objects. */
#include <sys/mman.h>
#include "trace/description.h"
#include "capture/filter.h"
#include "capture/flight/flight.h"
#include "capture/flight/history.h"
#include "trace/packer.h"
#include "capture/sorter.h"

enum {
	HOLD_EXTRA = 32 << 20,
	/* So many blocks are kept even if they exceed the size. */
	BLOCKS_MIN = 4,
	STREAM_GAPS = STREAM_SYMBOLS - 1,
	STREAM_TRIMMED = STREAM_SYMBOLS - 2,
};

struct held_block {
	struct held_block *next;
	struct packed_block block;
	char payload[];
};

struct flight {
	struct sink sink;
	struct ibtap_host host;
	struct packer packer;
	struct held_block *oldest, **end;
	size_t size, size_max, block_count;
	bool holds;
	struct ibtap_writer *copy;
	struct dropped dropped[IBTAP_SIDE_USER + 1];
	struct sorter sorter;
	struct history history;
	int history_error;
};

static struct flight *flight_of(struct sink *sink)
{
	return container_of(sink, struct flight, sink);
}

static size_t size_of(const struct packed_block *block)
{
	return sizeof(struct held_block) + block->header.stored_size;
}

/* Of the records that a source emits itself, only the kernel's `skipped` are in blocks. */
static void drop_block(struct dropped *by_side, const struct packed_block *block)
{
	const struct block_header *header = &block->header;
	bool is_kernel = stream_is_cpu(header->stream) || !header->stream;
	struct dropped *dropped = &by_side[is_kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER];

	dropped_add(dropped, ibtap_add_saturating(header->count - block->gaps, block->lost),
		    header->min_ts, header->max_ts);
	dropped->skipped = ibtap_add_saturating(dropped->skipped, block->skipped);
}

static void drop_oldest(struct flight *flight)
{
	struct held_block *oldest = flight->oldest;

	drop_block(flight->dropped, &oldest->block);
	flight->oldest = oldest->next;
	flight->size -= size_of(&oldest->block);
	flight->block_count--;
	free(oldest);
}

static int hold_block(struct packer *packer, const struct packed_block *block)
{
	struct flight *flight = container_of(packer, struct flight, packer);
	struct held_block *held = malloc(size_of(block));

	if (!held)
		return ibtap_no_memory();
	if (flight->copy)
		ibtap_writer_put_block(flight->copy, block);
	held->next = NULL;
	held->block = *block;
	held->block.payload = memcpy(held->payload, block->payload, block->header.stored_size);
	*flight->end = held;
	flight->end = &held->next;
	flight->size += size_of(block);
	flight->block_count++;
	while (flight->block_count > BLOCKS_MIN &&
	       flight->size > flight->size_max + (flight->holds ? HOLD_EXTRA : 0))
		drop_oldest(flight);
	return 0;
}

static int write_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	if (history_wants(record))
		return sorter_add(&flight_of(sink)->sorter, stream, record);
	return packer_add(&flight_of(sink)->packer, stream, record);
}

static void add_to_history(void *data, uint32_t stream, const struct ibtap_record *record)
{
	struct flight *flight = data;

	if (flight->copy)
		ibtap_writer_add(flight->copy, stream, record);
	if (!flight->history_error)
		flight->history_error = history_add(&flight->history, stream, record);
}

/* Ending blocks that are still open must not push out the ones before them. */
static int flush_keeping_all(struct flight *flight)
{
	bool held = flight->holds;
	int error;

	flight->holds = true;
	error = packer_flush(&flight->packer);
	flight->holds = held;
	return error;
}

static int end_pass(struct sink *sink, uint64_t settled)
{
	struct flight *flight = flight_of(sink);

	sorter_release(&flight->sorter, settled, add_to_history, flight);
	return flight->history_error;
}

struct sink *flight_create(size_t size)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return NULL;
	flight->sink = (struct sink){ write_event, end_pass };
	flight->packer.deliver = hold_block;
	flight->end = &flight->oldest;
	flight->size_max = size;
	description_of_this_host(&flight->host);
	history_init(&flight->history, size / 4 > HISTORY_PAST_MIN ? size / 4 : HISTORY_PAST_MIN,
		     HISTORY_LIVE_MAX);
	return &flight->sink;
}

void flight_destroy(struct sink *sink)
{
	struct flight *flight = flight_of(sink);

	while (flight->oldest)
		drop_oldest(flight);
	packer_free(&flight->packer);
	sorter_free(&flight->sorter);
	history_free(&flight->history);
	free(flight);
}

void flight_hold(struct sink *sink, bool hold)
{
	flight_of(sink)->holds = hold;
}

int flight_flush(struct sink *sink)
{
	return packer_flush(&flight_of(sink)->packer);
}

void flight_settle(struct sink *sink)
{
	sorter_release(&flight_of(sink)->sorter, UINT64_MAX, add_to_history, flight_of(sink));
}

const struct ibtap_host *flight_host(const struct sink *sink)
{
	return &container_of(sink, struct flight, sink)->host;
}

void flight_copy_to(struct sink *sink, struct ibtap_writer *writer)
{
	flight_of(sink)->copy = writer;
}

/*
 * Streams lose their blocks at different times, and a trace with one queue's completions but not
 * its posts would mislead. So whatever is no later than the last dropped event is left out too.
 */
struct saving {
	const struct flight *flight;
	struct ibtap_writer *writer;
	uint64_t cut; /* 0 if nothing was dropped */
	struct dropped dropped[IBTAP_SIDE_USER + 1];
};

static bool starts_before_cut(const struct saving *saving, const struct held_block *held)
{
	return saving->cut && held->block.header.min_ts <= saving->cut;
}

static int copy_after_cut(struct saving *saving, const char *path)
{
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	int status = ibtap_reader_open(&reader, &path, 1);

	while (!status && (status = ibtap_reader_next(reader, &record)) > 0) {
		int cpu = ibtap_reader_cpu(reader);

		status = 0;
		if (record->ts > saving->cut)
			status = ibtap_writer_add(saving->writer,
						  cpu < 0 ? STREAM_TRIMMED
							  : IBTAP_STREAM_CPU(cpu, IBTAP_RING_DATA),
						  record);
		else
			dropped_count(saving->dropped, record);
	}
	ibtap_reader_close(reader);
	return status ? status : ibtap_writer_seal(saving->writer);
}

/* The blocks across the cut are decoded as a small trace of their own. */
static int write_trimmed_blocks(struct saving *saving)
{
	int error, fd = memfd_create("ibtap-flight", MFD_CLOEXEC);
	struct ibtap_writer *scratch;
	char path[32];

	if (fd < 0)
		return ibtap_fail(errno, "cannot save the flight recorder: %m");
	snprintf(path, sizeof(path), "/dev/fd/%d", fd);
	error = ibtap_writer_open(&scratch, path, &saving->flight->host);
	for (const struct held_block *held = saving->flight->oldest; held && !error;
	     held = held->next)
		if (starts_before_cut(saving, held))
			error = ibtap_writer_put_block(scratch, &held->block);
	ibtap_writer_discard(scratch);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!error)
		error = copy_after_cut(saving, path);
	close(fd);
	return error;
}

static int write_gaps(struct saving *saving, uint64_t *total)
{
	int error = 0;

	*total = 0;
	for (int side = IBTAP_SIDE_KERNEL; side <= IBTAP_SIDE_USER && !error; side++) {
		const struct dropped *control = &saving->flight->history.dropped[side];
		struct dropped *data = &saving->dropped[side];

		data->last_ts = saving->cut;
		*total = ibtap_add_saturating(*total,
					      ibtap_add_saturating(data->events, control->events));
		error = dropped_write(saving->writer, STREAM_GAPS, side, control, data);
	}
	return error;
}

static int write_all(struct saving *saving, uint64_t *dropped)
{
	const struct flight *flight = saving->flight;
	int error = history_write(&flight->history, saving->writer, 0);

	if (!error)
		error = saving->cut ? write_trimmed_blocks(saving)
				    : ibtap_writer_seal(saving->writer);
	for (const struct held_block *held = flight->oldest; held && !error; held = held->next)
		if (!starts_before_cut(saving, held))
			error = ibtap_writer_put_block(saving->writer, &held->block);
	if (!error)
		error = write_gaps(saving, dropped);
	return error ? error : ibtap_writer_seal(saving->writer);
}

int flight_write(struct sink *sink, struct ibtap_writer *writer, uint64_t *dropped)
{
	struct flight *flight = flight_of(sink);
	struct saving saving = { .flight = flight, .writer = writer };
	int error = flush_keeping_all(flight);

	memcpy(saving.dropped, flight->dropped, sizeof(saving.dropped));
	for (size_t side = 0; side < ARRAY_SIZE(saving.dropped); side++)
		if (saving.dropped[side].last_ts > saving.cut)
			saving.cut = saving.dropped[side].last_ts;
	return error ? error : write_all(&saving, dropped);
}

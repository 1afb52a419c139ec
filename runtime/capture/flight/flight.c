/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Keeps the data path's latest blocks in memory, and saves them with the history of the objects. */
#include <sys/mman.h>
#include <sys/param.h>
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
	TAILQ_ENTRY(held_block) link;
	struct packed_block block;
	char payload[];
};

struct flight {
	struct sink sink;
	struct ibtap_host host;
	struct packer packer;
	TAILQ_HEAD(held_blocks, held_block) blocks; /* by the time of their last event */
	size_t size, size_max, hold_extra, block_count;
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
	struct held_block *oldest = TAILQ_FIRST(&flight->blocks);

	drop_block(flight->dropped, &oldest->block);
	TAILQ_REMOVE(&flight->blocks, oldest, link);
	flight->size -= size_of(&oldest->block);
	flight->block_count--;
	free(oldest);
}

/*
 * While the puller is behind, its own records are far newer than those that it drains. To drop one
 * of those in its turn would move the cut past everything that came after it.
 */
static void insert_by_time(struct flight *flight, struct held_block *held)
{
	struct held_block *before = TAILQ_LAST(&flight->blocks, held_blocks);

	while (before && before->block.header.max_ts > held->block.header.max_ts)
		before = TAILQ_PREV(before, held_blocks, link);
	if (before)
		TAILQ_INSERT_AFTER(&flight->blocks, before, held, link);
	else
		TAILQ_INSERT_HEAD(&flight->blocks, held, link);
}

static int hold_block(struct packer *packer, const struct packed_block *block)
{
	struct flight *flight = container_of(packer, struct flight, packer);
	struct held_block *held = malloc(size_of(block));

	if (!held)
		return ibtap_no_memory();
	if (flight->copy)
		ibtap_writer_put_block(flight->copy, block);
	held->block = *block;
	held->block.payload = memcpy(held->payload, block->payload, block->header.stored_size);
	insert_by_time(flight, held);
	flight->size += size_of(block);
	flight->block_count++;
	while (flight->block_count > BLOCKS_MIN &&
	       flight->size > flight->size_max + (flight->holds ? flight->hold_extra : 0))
		drop_oldest(flight);
	return 0;
}

static int write_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct flight *flight = flight_of(sink);

	return history_wants(record) ? sorter_add(&flight->sorter, stream, record)
				     : packer_add(&flight->packer, stream, record);
}

static __attribute__((noinline)) int pass_rare_event(struct flight *flight, uint32_t stream,
						     const struct ibtap_record *record)
{
	int error = 0;

	if (history_wants(record))
		error = sorter_add(&flight->sorter, stream, record);
	else
		dropped_count(flight->dropped, record);
	return error ?: ibtap_writer_add_checked(flight->copy, stream, record);
}

/* With a size of 0. Every event of a plain recording comes through here. */
static int pass_event(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct flight *flight = flight_of(sink);
	struct dropped *dropped = &flight->dropped[record->side];

	if (ibtap_traits(record->type)->life != IBTAP_LIFE_BRIEF || record_is_gap(record) ||
	    record->ts < dropped->first_ts || !dropped->first_ts)
		return pass_rare_event(flight, stream, record);
	dropped->events++;
	dropped->last_ts = MAX(dropped->last_ts, record->ts);
	return ibtap_writer_add_checked(flight->copy, stream, record);
}

static void add_to_history(void *data, uint32_t stream, const struct ibtap_record *record)
{
	struct flight *flight = data;

	if (flight->copy && flight->size_max)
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

static size_t past_size_for(size_t size)
{
	return MAX(size / 4, HISTORY_PAST_MIN);
}

struct sink *flight_create(size_t size)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return NULL;
	flight->sink = (struct sink){ size ? write_event : pass_event, end_pass };
	flight->packer.deliver = hold_block;
	TAILQ_INIT(&flight->blocks);
	flight->size_max = size;
	flight->hold_extra = HOLD_EXTRA;
	description_of_this_host(&flight->host);
	history_init(&flight->history, past_size_for(size), HISTORY_LIVE_MAX);
	return &flight->sink;
}

/* The history takes several times less space in a file than in memory. */
void flight_resize(struct sink *sink, size_t size, uint64_t room)
{
	struct flight *flight = flight_of(sink);

	if (!flight->size_max)
		flight_settle(sink);
	sink->write = write_event;
	flight->size_max = MIN(size, room / 2);
	flight->hold_extra = MIN(HOLD_EXTRA, room / 2 - flight->size_max);
	flight->packer.block_size = flight->size_max / BLOCKS_MIN;
	flight->history.past_max = MIN(past_size_for(size), room);
	flight->history.live_max = MIN(HISTORY_LIVE_MAX, room);
}

void flight_destroy(struct sink *sink)
{
	struct flight *flight = flight_of(sink);

	while (flight->block_count)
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
	for (const struct held_block *held = TAILQ_FIRST(&saving->flight->blocks); held && !error;
	     held = TAILQ_NEXT(held, link))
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
	for (const struct held_block *held = TAILQ_FIRST(&flight->blocks); held && !error;
	     held = TAILQ_NEXT(held, link))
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

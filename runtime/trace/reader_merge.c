/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Merges the blocks of several files in time order, holding only those that overlap. */
#include <search.h>
#include "abi/traits.h"
#include "trace/reader.h"

/* With turns, a cursor's order is its boot, its time within the turn, and when it was opened. */
enum {
	TURN_BITS = 20,
	OPENING_BITS = 64 - READER_FILE_BITS - TURN_BITS,
};

static void keep_number(void *number)
{
	(void)number;
}

void ibtap_reader_seek(struct ibtap_reader *reader, uint64_t from, uint64_t to)
{
	reader->from = from;
	reader->to = to;
	reader->turn_mask = 0;
	if (!reader->has_begun)
		return;
	while (reader->cursors.count)
		cursor_free(reader->cursors.at[--reader->cursors.count].pointer);
	reader->waiting_spans.count = reader->waiting_blocks.count = 0;
	reader->waiting_ts = 0;
	tdestroy(reader->streams_past_end, keep_number);
	reader->streams_past_end = NULL;
	forget_seen_records(reader);
	reader->has_begun = reader->top_delivered = false;
	for (struct trace_file *file = reader->files; file < reader->files + reader->file_count;
	     file++)
		file->info.damaged_events = file->info.unknown_events = file->unread = 0;
}

void ibtap_reader_rewind(struct ibtap_reader *reader)
{
	ibtap_reader_seek(reader, 0, UINT64_MAX);
}

void ibtap_reader_take_turns(struct ibtap_reader *reader)
{
	ibtap_reader_rewind(reader);
	reader->turn_mask = (1u << TURN_BITS) - 1;
}

/* `order` is the cursor's own, or that of its earlier place. */
static inline struct heap_item place_of(const struct ibtap_reader *reader, struct cursor *cursor,
					uint64_t order)
{
	uint64_t mask = reader->turn_mask;

	order = (order & ~(mask << OPENING_BITS)) | (cursor->ts & mask) << OPENING_BITS;
	return (struct heap_item){ cursor->ts & ~mask, order, .pointer = cursor };
}

/* What a part carries over is not wanted if an earlier part has had it. */
static uint64_t wanted_from(const struct ibtap_reader *reader, const struct trace_file *file,
			    bool is_carried)
{
	uint64_t known = is_carried && file->earlier_part
				 ? on_common_clock(file, file->earlier_part->last_ts)
				 : 0;

	return known && known >= reader->from ? ibtap_add_saturating(known, 1) : reader->from;
}

static bool may_have_losses(const struct trace_file *file)
{
	return !file->info.complete || file->info.totals.lost || file->info.totals.skipped ||
	       file->has_gaps;
}

static int queue_spans(struct ibtap_reader *reader)
{
	reader->has_begun = true;
	for (size_t i = 0; i < reader->span_count; i++) {
		struct span *span = &reader->spans[i];
		struct trace_file *file = &reader->files[span->file];
		struct heap_item item = { on_common_clock(file, span->min_ts), i, .pointer = span };

		if (repeats_symbols(file, span) || (reader->is_measuring && !file->group) ||
		    on_common_clock(file, span->max_ts) < reader->from ||
		    (item.ts > reader->to && !may_have_losses(file)))
			continue;
		if (heap_push(&reader->waiting_spans, item))
			return -ENOMEM;
		file->first_part->unread++;
	}
	return 0;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

/*
 * A loss stands at the end of the time that it took events from, so one after `to` may reach back.
 * A ring's reaches only to that ring's latest event.
 */
static bool may_reach_back(struct ibtap_reader *reader, const struct block_entry *entry,
			   uint32_t stream)
{
	void *key = (void *)((uintptr_t)(entry->file - reader->files) << 32 | stream);

	if (!may_have_losses(entry->file))
		return false;
	if (entry->kind == ENTRY_GAP || !stream ||
	    (stream > STREAM_RINGS_MAX && !stream_is_cpu(stream)))
		return true;
	if (tfind(key, &reader->streams_past_end, compare_numbers))
		return false;
	tsearch(key, &reader->streams_past_end, compare_numbers);
	return true;
}

/* Equal times keep the order of the files, and then of each file. */
static uint64_t order_of(const struct ibtap_reader *reader, const struct block_entry *entry)
{
	return ((uint64_t)(entry->file - reader->files) << READER_OFFSET_BITS | entry->offset)
		       << 1 |
	       (entry->kind != ENTRY_GAP);
}

static int queue_block(struct ibtap_reader *reader, const struct block_entry *entry,
		       const struct block_header *header)
{
	struct trace_file *file = entry->file;
	bool is_carried = entry->kind != ENTRY_GAP && header->stream == STREAM_CARRIED;
	struct heap_item item = { on_common_clock(file, header->min_ts), order_of(reader, entry),
				  .number = (uint64_t)entry->kind << 32 | entry->gap };

	if (on_common_clock(file, header->max_ts) < wanted_from(reader, file, is_carried) ||
	    (item.ts > reader->to && !may_reach_back(reader, entry, header->stream)))
		return 0;
	file->first_part->unread++;
	return heap_push(&reader->waiting_blocks, item);
}

static int open_span(struct ibtap_reader *reader)
{
	const struct span *span = heap_pop(&reader->waiting_spans).pointer;

	reader->files[span->file].first_part->unread--;
	return visit_span(reader, span, queue_block);
}

static int open_block(struct ibtap_reader *reader)
{
	struct heap_item item = heap_pop(&reader->waiting_blocks);
	struct block_entry entry = { &reader->files[item.order >> (READER_OFFSET_BITS + 1)],
				     item.order >> 1 & ((1ull << READER_OFFSET_BITS) - 1),
				     item.number >> 32, (uint32_t)item.number };
	struct cursor *cursor = NULL;
	int status = cursor_open(reader, &entry, &cursor);

	while (!status && (status = cursor_advance(cursor)) > 0 &&
	       cursor->ts <
		       wanted_from(reader, entry.file, cursor->header.stream == STREAM_CARRIED))
		status = 0;
	if (reader->turn_mask)
		item.order = (uint64_t)entry.file->boot << (64 - READER_FILE_BITS) |
			     reader->cursors_opened++ % (1u << OPENING_BITS);
	if (status > 0 &&
	    !(status = heap_push(&reader->cursors, place_of(reader, cursor, item.order))))
		return 0;
	cursor_free(cursor);
	entry.file->first_part->unread--;
	return status;
}

static uint64_t first_time(const struct heap *heap)
{
	return heap->count ? heap->at[0].ts : UINT64_MAX;
}

/* Opens whatever begins no later than the earliest record that is at hand. */
static __attribute__((noinline)) int open_what_is_due(struct ibtap_reader *reader)
{
	const struct heap *spans = &reader->waiting_spans, *blocks = &reader->waiting_blocks;
	int status = reader->has_begun ? 0 : queue_spans(reader);

	while (!status) {
		bool is_span = spans->count && first_time(spans) <= first_time(blocks);

		reader->waiting_ts = first_time(is_span ? spans : blocks) & ~reader->turn_mask;
		if ((!is_span && !blocks->count) ||
		    reader->waiting_ts > first_time(&reader->cursors))
			break;
		status = is_span ? open_span(reader) : open_block(reader);
	}
	return status;
}

static inline int advance_top(struct ibtap_reader *reader)
{
	struct heap_item top = reader->cursors.at[0];
	struct cursor *cursor = top.pointer;
	int status = cursor_advance(cursor);

	reader->top_delivered = false;
	if (status > 0) {
		heap_replace_first(&reader->cursors, place_of(reader, cursor, top.order));
		return 0;
	}
	heap_pop(&reader->cursors);
	cursor->file->first_part->unread--;
	cursor_free(cursor);
	return status;
}

static bool has_second_time(uint8_t type)
{
	unsigned int layout = ibtap_traits(type)->layout;

	return layout == IBTAP_LAYOUT_loss || layout == IBTAP_LAYOUT_port_counter ||
	       layout == IBTAP_LAYOUT_sampled_error;
}

/* The copy keeps the decoder's own record as the file has it. */
static __attribute__((noinline)) const struct ibtap_record *
shift_second_time(struct ibtap_reader *reader, const struct ibtap_record *record, uint64_t offset)
{
	const struct ibtap_field *field =
		ibtap_field_named(ibtap_event(record->type)->layout, "since");
	uint64_t since = ibtap_add_saturating(ibtap_field_value(record, field), offset);

	if (!ibtap_field_present(record, field))
		return record;
	memmove(&reader->translated, record, record->size);
	memcpy((char *)&reader->translated + field->offset, &since, sizeof(since));
	return &reader->translated.head;
}

/* A carried gap counts from the recording's start. Returns what an earlier part leaves, or NULL. */
static __attribute__((noinline)) const struct ibtap_record *
narrow_carried_gap(struct ibtap_reader *reader, const struct trace_file *earlier,
		   const struct ibtap_record *record)
{
	struct ibtap_loss_record *gap = &reader->translated.loss;
	const struct handed_on *gaps;
	uint64_t known;

	if (!earlier || !earlier->info.complete ||
	    ibtap_traits(record->type)->layout != IBTAP_LAYOUT_loss)
		return record;
	memmove(gap, record, record->size);
	gaps = &earlier->description.handed_on[gap->head.side == IBTAP_SIDE_USER];
	known = gap->head.type == IBTAP_EVENT_skipped ? gaps->skipped
		: gap->ring == IBTAP_RING_CONTROL     ? gaps->control
						      : gaps->data;
	if (gap->count <= known)
		return NULL;
	gap->count -= known;
	return &gap->head;
}

static bool reaches_back(const struct ibtap_record *record, uint64_t ts)
{
	return ibtap_traits(record->type)->layout == IBTAP_LAYOUT_loss &&
	       ((const struct ibtap_loss_record *)record)->since <= ts;
}

int ibtap_reader_next(struct ibtap_reader *reader, const struct ibtap_record **record)
{
	const struct cursor *top;

	do {
		int status = reader->top_delivered ? advance_top(reader) : 0;

		if (!status && reader->waiting_ts <= first_time(&reader->cursors))
			status = open_what_is_due(reader);
		if (status || !reader->cursors.count)
			return status;
		top = reader->cursors.at[0].pointer;
		reader->top_delivered = true;
		*record = cursor_record(reader, top);
		if (top->clock_offset && has_second_time((*record)->type) &&
		    top->record != &top->damage.head)
			*record = shift_second_time(reader, *record, top->clock_offset);
		if (top->header.stream == STREAM_CARRIED)
			*record = narrow_carried_gap(reader, top->file->earlier_part, *record);
		if (top->file->group && *record && !reader->is_measuring &&
		    (status = remove_overlap(reader, top, record)))
			return status;
	} while (!*record || (top->ts > reader->to && !reaches_back(*record, reader->to)));
	return 1;
}

static const struct cursor *latest_cursor(const struct ibtap_reader *reader)
{
	return reader->cursors.at[0].pointer;
}

unsigned int ibtap_reader_file(const struct ibtap_reader *reader)
{
	return reader->top_delivered ? (unsigned int)(latest_cursor(reader)->file - reader->files)
				     : 0;
}

int ibtap_reader_cpu(const struct ibtap_reader *reader)
{
	return reader->top_delivered ? stream_cpu(latest_cursor(reader)->header.stream) : -1;
}

bool ibtap_reader_is_past(const struct ibtap_reader *reader, unsigned int file)
{
	return !reader->files[file].first_part->unread;
}

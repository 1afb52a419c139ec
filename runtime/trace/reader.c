/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Merges the blocks of several files in time order, holding only those that overlap. */
#include "trace/reader.h"

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return (a->ts > b->ts) - (a->ts < b->ts);
}

/* When a file's host booted, by its wall clock. Files of one boot share their monotonic clock. */
static uint64_t boot_time(const struct ibtap_reader *reader, unsigned int file)
{
	const struct ibtap_host *host = &reader->files[file].info.host;

	for (unsigned int i = 0; i < file && host->boot_id[0]; i++) {
		if (!strcmp(reader->files[i].info.host.boot_id, host->boot_id)) {
			host = &reader->files[i].info.host;
			break;
		}
	}
	return host->start.realtime > host->start.monotonic
		       ? host->start.realtime - host->start.monotonic
		       : 0;
}

/* The common clock is that of the host that booted first, so that no time falls below zero. */
static void align_clocks(struct ibtap_reader *reader)
{
	uint64_t earliest = UINT64_MAX;

	for (unsigned int i = 0; i < reader->file_count; i++) {
		uint64_t boot = reader->files[i].info.clock_offset = boot_time(reader, i);

		earliest = boot < earliest ? boot : earliest;
	}
	for (unsigned int i = 0; i < reader->file_count; i++) {
		struct ibtap_file_info *info = &reader->files[i].info;

		info->clock_offset -= earliest;
		if (info->events) {
			info->first_ts = ibtap_add_saturating(info->first_ts, info->clock_offset);
			info->last_ts = ibtap_add_saturating(info->last_ts, info->clock_offset);
		}
	}
	for (size_t i = 0; i < reader->entry_count; i++) {
		struct index_entry *entry = &reader->entries[i];

		entry->ts = ibtap_add_saturating(entry->ts,
						 reader->files[entry->file].info.clock_offset);
	}
}

static int open_files(struct ibtap_reader *reader, const char *const *paths, unsigned int count)
{
	if (!count || count > READER_FILES_MAX)
		return ibtap_fail(EINVAL, "from 1 to %d files can be read at once, not %u",
				  READER_FILES_MAX, count);
	reader->files = calloc(count, sizeof(*reader->files));
	reader->zstd = ZSTD_createDCtx();
	reader->stored = malloc(BLOCK_STORED_MAX);
	if (!reader->files || !reader->zstd || !reader->stored)
		return ibtap_no_memory();
	for (unsigned int i = 0; i < count; i++) {
		struct trace_file *file = &reader->files[reader->file_count++];
		int error;

		file->fd = -1;
		file->info.path = strdup(paths[i]);
		error = file->info.path ? index_file(reader, file) : ibtap_no_memory();
		if (error)
			return error;
	}
	align_clocks(reader);
	if (reader->entry_count)
		qsort(reader->entries, reader->entry_count, sizeof(*reader->entries),
		      compare_entries);
	return load_symbols(reader);
}

int ibtap_reader_open(struct ibtap_reader **result, const char *const *paths, unsigned int count)
{
	struct ibtap_reader *reader = calloc(1, sizeof(*reader));
	int error = reader ? open_files(reader, paths, count) : ibtap_no_memory();

	*result = error ? NULL : reader;
	if (error)
		ibtap_reader_close(reader);
	else
		ibtap_reader_rewind(reader);
	return error;
}

void ibtap_reader_rewind(struct ibtap_reader *reader)
{
	while (reader->heap_count)
		cursor_free(reader, reader->heap[--reader->heap_count]);
	reader->next_entry = 0;
	reader->top_delivered = false;
	for (unsigned int i = 0; i < reader->file_count; i++)
		reader->files[i].info.damaged_events = reader->files[i].info.unknown_events = 0;
}

void ibtap_reader_close(struct ibtap_reader *reader)
{
	if (!reader)
		return;
	ibtap_reader_rewind(reader);
	for (unsigned int i = 0; i < reader->file_count; i++) {
		if (reader->files[i].fd >= 0)
			close(reader->files[i].fd);
		description_free(reader->files[i].description);
		free((char *)reader->files[i].info.path);
	}
	for (size_t i = 0; i < reader->symbol_count; i++)
		free(reader->symbols[i].name);
	free(reader->symbols);
	free(reader->files);
	free(reader->entries);
	free(reader->heap);
	free(reader->stored);
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
}

static inline bool is_before(const struct cursor *a, const struct cursor *b)
{
	return a->ts < b->ts || (a->ts == b->ts && a->order < b->order);
}

static inline void sift_down(struct cursor **heap, size_t count)
{
	struct cursor *moving = heap[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static __attribute__((noinline)) int open_next_block(struct ibtap_reader *reader)
{
	struct cursor *cursor = NULL;
	size_t at = reader->heap_count;
	int status = MAKE_ROOM(reader->heap, at, reader->heap_capacity);

	if (!status)
		status = cursor_open(reader, &reader->entries[reader->next_entry], &cursor);
	if (!status)
		status = cursor_advance(reader, cursor);
	reader->next_entry += status >= 0;
	if (status <= 0) {
		cursor_free(reader, cursor);
		return status;
	}
	for (; at && is_before(cursor, reader->heap[(at - 1) / 2]); at = (at - 1) / 2)
		reader->heap[at] = reader->heap[(at - 1) / 2];
	reader->heap[at] = cursor;
	reader->heap_count++;
	return 0;
}

static int advance_top(struct ibtap_reader *reader)
{
	int status = cursor_advance(reader, reader->heap[0]);

	reader->top_delivered = false;
	if (status <= 0) {
		cursor_free(reader, reader->heap[0]);
		reader->heap[0] = reader->heap[--reader->heap_count];
	}
	if (reader->heap_count > 1)
		sift_down(reader->heap, reader->heap_count);
	return status;
}

/*
 * A loss has a second timestamp to shift. The copy keeps the decoder's own record as the file has
 * it.
 */
static const struct ibtap_record *shift_loss(struct ibtap_reader *reader,
					     const struct ibtap_record *record, uint64_t offset)
{
	struct ibtap_loss_record *loss = &reader->translated.loss;

	memmove(loss, record, sizeof(*loss));
	if (IBTAP_HAS(loss, loss, since))
		loss->since = ibtap_add_saturating(loss->since, offset);
	return &loss->head;
}

int ibtap_reader_next(struct ibtap_reader *reader, const struct ibtap_record **record)
{
	int status = reader->top_delivered ? advance_top(reader) : 0;
	const struct cursor *top;

	while (status >= 0 && reader->next_entry < reader->entry_count &&
	       (!reader->heap_count ||
		reader->entries[reader->next_entry].ts <= reader->heap[0]->ts))
		status = open_next_block(reader);
	if (status < 0 || !reader->heap_count)
		return status < 0 ? status : 0;
	top = reader->heap[0];
	reader->top_delivered = true;
	*record = cursor_record(reader, top);
	if (top->file->info.clock_offset && top->record != &top->damage.head &&
	    ((*record)->type == IBTAP_EVENT_loss || (*record)->type == IBTAP_EVENT_skipped))
		*record = shift_loss(reader, *record, top->file->info.clock_offset);
	return 1;
}

unsigned int ibtap_reader_file(const struct ibtap_reader *reader)
{
	return reader->top_delivered ? (unsigned int)(reader->heap[0]->file - reader->files) : 0;
}

int ibtap_reader_cpu(const struct ibtap_reader *reader)
{
	return reader->top_delivered ? stream_cpu(reader->heap[0]->header.stream) : -1;
}

const struct ibtap_file_info *ibtap_reader_info(const struct ibtap_reader *reader,
						unsigned int file)
{
	return file < reader->file_count ? &reader->files[file].info : NULL;
}

static PRINTF_AT(3) void add_problem(struct ibtap_reader *reader, bool applies, const char *format,
				     ...)
{
	size_t length = strlen(reader->problem);
	va_list args;

	if (!applies)
		return;
	if (length)
		length = (size_t)(stpcpy(reader->problem + length, "; ") - reader->problem);
	va_start(args, format);
	vsnprintf(reader->problem + length, sizeof(reader->problem) - length, format, args);
	va_end(args);
}

const char *ibtap_reader_problem(struct ibtap_reader *reader, unsigned int index)
{
	const struct ibtap_file_info *info = ibtap_reader_info(reader, index);

	if (!info)
		return NULL;
	reader->problem[0] = 0;
	add_problem(reader, !info->complete,
		    "cut short: it has no totals, so its last events may be missing");
	add_problem(reader, info->damaged_events,
		    "%" PRIu64 " events are missing, in damaged or cut blocks",
		    info->damaged_events);
	add_problem(reader, info->damaged_bytes, "%" PRIu64 " damaged bytes were skipped",
		    info->damaged_bytes);
	add_problem(reader, info->unknown_events,
		    "%" PRIu64 " events were skipped that only a newer ibtap knows",
		    info->unknown_events);
	add_problem(reader, reader->files[index].ignored_bytes,
		    "%" PRIu64 " bytes after the end of the trace were ignored",
		    reader->files[index].ignored_bytes);
	return reader->problem[0] ? reader->problem : NULL;
}

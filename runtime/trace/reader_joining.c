/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds the files of one boot, which share a clock, and those of one recording. */
#include "trace/reader.h"

#define FILE_AT(pointer) (*(struct trace_file *const *)(pointer))

static int compare_boots(const void *left, const void *right)
{
	const struct trace_file *a = FILE_AT(left), *b = FILE_AT(right);

	return strcmp(a->info.host.boot_id, b->info.host.boot_id) ?: COMPARE(a, b);
}

/* By its wall clock. */
static uint64_t boot_time(const struct ibtap_host *host)
{
	return host->start.realtime > host->start.monotonic
		       ? host->start.realtime - host->start.monotonic
		       : 0;
}

static void set_offset(struct trace_file *file, uint64_t offset)
{
	file->info.clock_offset = offset;
	if (!file->info.events)
		return;
	file->info.first_ts = on_common_clock(file, file->first_ts);
	file->info.last_ts = on_common_clock(file, file->last_ts);
}

/* The common clock is that of the host that booted first, so that no time falls below zero. */
static void align_clocks(struct trace_file **files, unsigned int count)
{
	const struct ibtap_host *first = NULL;
	uint64_t earliest = UINT64_MAX;

	qsort(files, count, sizeof(*files), compare_boots);
	for (unsigned int i = 0; i < count; i++) {
		const struct ibtap_host *host = &files[i]->info.host;

		if (!first || !host->boot_id[0] || strcmp(first->boot_id, host->boot_id))
			first = host;
		if (i)
			files[i]->boot = files[i - 1]->boot +
					 !!strcmp(files[i - 1]->info.host.boot_id, host->boot_id);
		files[i]->info.clock_offset = boot_time(first);
		earliest = boot_time(first) < earliest ? boot_time(first) : earliest;
	}
	for (unsigned int i = 0; i < count; i++)
		set_offset(files[i], files[i]->info.clock_offset - earliest);
}

static int compare_recordings(const struct trace_file *one, const struct trace_file *other)
{
	const struct ibtap_host *a = &one->info.host, *b = &other->info.host;

	return COMPARE(a->start.monotonic, b->start.monotonic) ?:
	       COMPARE(a->start.realtime, b->start.realtime) ?:
	       strcmp(a->boot_id, b->boot_id) ?: strcmp(a->name, b->name);
}

/* Among the files of one part, the one that goes furthest comes first. */
static int compare_parts(const void *left, const void *right)
{
	const struct trace_file *a = FILE_AT(left), *b = FILE_AT(right);

	return compare_recordings(a, b) ?: COMPARE(a->description.part, b->description.part) ?:
	       COMPARE(b->last_ts, a->last_ts) ?: COMPARE(b->info.complete, a->info.complete) ?: COMPARE(a, b);
}

static void relate_files(struct trace_file **files, unsigned int count)
{
	qsort(files, count, sizeof(*files), compare_parts);
	/* `first` is the first file with the recording and the part of the file before. */
	for (unsigned int i = 1, first = 0; i < count; i++) {
		struct trace_file *file = files[i], *before = files[first];
		bool is_same_part = file->description.part == before->description.part;

		if (compare_recordings(file, before) ||
		    !(is_same_part || before->description.part)) {
			first = i;
			continue;
		}
		file->first_part = before->first_part;
		if (is_same_part) {
			file->earlier_part = before->earlier_part;
			file->group = before->group = before;
			files[i - 1]->next_in_group = file;
		} else {
			file->earlier_part = before;
			file->first_part->last_part = file;
			first = i;
		}
	}
}

int join_files(struct ibtap_reader *reader)
{
	struct trace_file **files = calloc(reader->file_count, sizeof(*files));

	if (!files)
		return ibtap_no_memory();
	for (unsigned int i = 0; i < reader->file_count; i++)
		reader->files[i].last_part = reader->files[i].first_part = files[i] =
			&reader->files[i];
	align_clocks(files, reader->file_count);
	relate_files(files, reader->file_count);
	free(files);
	return 0;
}

unsigned int ibtap_reader_first_part(const struct ibtap_reader *reader, unsigned int file)
{
	return (unsigned int)(reader->files[file].first_part - reader->files);
}

const struct ibtap_file_info *ibtap_reader_last_part(const struct ibtap_reader *reader,
						     unsigned int file)
{
	return &reader->files[file].first_part->last_part->info;
}

void ibtap_reader_set_offset(struct ibtap_reader *reader, unsigned int file, uint64_t offset)
{
	set_offset(&reader->files[file], offset);
	ibtap_reader_rewind(reader);
}

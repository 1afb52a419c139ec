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

static int compare_parts(const void *left, const void *right)
{
	const struct trace_file *a = FILE_AT(left), *b = FILE_AT(right);

	return compare_recordings(a, b) ?: COMPARE(a->description.part, b->description.part) ?: COMPARE(a, b);
}

static bool overlap(const struct trace_file *a, const struct trace_file *b)
{
	return a->info.events && b->info.events && a->first_ts <= b->last_ts &&
	       b->first_ts <= a->last_ts;
}

static void follow(struct trace_file *file, const struct trace_file *earlier)
{
	file->earlier_part = earlier;
	file->first_part = earlier->first_part;
}

static void relate_files(struct trace_file **files, unsigned int count)
{
	qsort(files, count, sizeof(*files), compare_parts);
	/* The files from `first` on have the same recording and part. */
	for (unsigned int i = 1, first = 0; i < count; i++) {
		struct trace_file *file = files[i];
		const struct trace_file *before = files[first];

		if (compare_recordings(file, before) ||
		    file->description.part != before->description.part) {
			first = i;
			if (before->description.part && !compare_recordings(file, before))
				follow(file, before);
			continue;
		}
		if (before->earlier_part)
			follow(file, before->earlier_part);
		for (unsigned int other = first; other < i && !file->repeats; other++)
			if (overlap(file, files[other]))
				file->repeats = files[other];
	}
}

int join_files(struct ibtap_reader *reader)
{
	struct trace_file **files = calloc(reader->file_count, sizeof(*files));

	if (!files)
		return ibtap_no_memory();
	for (unsigned int i = 0; i < reader->file_count; i++)
		reader->files[i].first_part = files[i] = &reader->files[i];
	align_clocks(files, reader->file_count);
	relate_files(files, reader->file_count);
	free(files);
	return 0;
}

int ibtap_reader_repeated(const struct ibtap_reader *reader, unsigned int file)
{
	const struct trace_file *repeated = reader->files[file].repeats;

	return repeated ? (int)(repeated - reader->files) : -1;
}

unsigned int ibtap_reader_first_part(const struct ibtap_reader *reader, unsigned int file)
{
	return (unsigned int)(reader->files[file].first_part - reader->files);
}

void ibtap_reader_set_offset(struct ibtap_reader *reader, unsigned int file, uint64_t offset)
{
	set_offset(&reader->files[file], offset);
	ibtap_reader_rewind(reader);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Opens and closes a reader, and says what its files lack. */
#include "trace/reader.h"

static int open_files(struct ibtap_reader *reader, const char *const *paths, unsigned int count)
{
	int error;

	reader->reopened_fd = -1;
	if (!count || count > 1 << READER_FILE_BITS)
		return ibtap_fail(EINVAL, "from 1 to %d files can be read at once, not %u",
				  1 << READER_FILE_BITS, count);
	reader->descriptors_left = descriptors_to_keep();
	reader->files = calloc(count, sizeof(*reader->files));
	reader->zstd = ZSTD_createDCtx();
	reader->stored = malloc(BLOCK_STORED_MAX);
	if (!reader->files || !reader->zstd || !reader->stored)
		return ibtap_no_memory();
	for (unsigned int i = 0; i < count; i++) {
		struct trace_file *file = &reader->files[reader->file_count++];

		file->fd = -1;
		file->info.path = strdup(paths[i]);
		error = file->info.path ? index_file(reader, file) : ibtap_no_memory();
		if (error)
			return error;
	}
	error = join_files(reader) ?: load_symbols(reader);
	/* Loading the symbols has counted the damage to their blocks. */
	reader->has_begun = true;
	ibtap_reader_rewind(reader);
	return error ?: measure_overlaps(reader);
}

int ibtap_reader_open(struct ibtap_reader **result, const char *const *paths, unsigned int count)
{
	struct ibtap_reader *reader = calloc(1, sizeof(*reader));
	int error = reader ? open_files(reader, paths, count) : ibtap_no_memory();

	*result = error ? NULL : reader;
	if (error)
		ibtap_reader_close(reader);
	return error;
}

void ibtap_reader_close(struct ibtap_reader *reader)
{
	if (!reader)
		return;
	ibtap_reader_rewind(reader);
	for (unsigned int i = 0; i < reader->file_count; i++) {
		if (reader->files[i].fd >= 0)
			close(reader->files[i].fd);
		free((char *)reader->files[i].info.path);
	}
	if (reader->reopened_fd >= 0)
		close(reader->reopened_fd);
	for (size_t i = 0; i < reader->symbol_count; i++)
		free(reader->symbols[i].name);
	vocabularies_free(reader->vocabularies);
	free(reader->symbols);
	free(reader->files);
	free(reader->spans);
	free(reader->waiting_spans.at);
	free(reader->waiting_blocks.at);
	free(reader->cursors.at);
	free(reader->stored);
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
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
	const struct trace_file *file;
	uint32_t earlier;

	if (!info || reader->files[index].has_substitute)
		return NULL;
	file = &reader->files[index];
	earlier = file->earlier_part ? file->earlier_part->description.part : 0;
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
	add_problem(reader, file->ignored_bytes,
		    "%" PRIu64 " bytes after the end of the trace were ignored",
		    file->ignored_bytes);
	add_problem(reader, file->lacks_symbols,
		    "its later symbols were left out, past the limit of %d MiB",
		    READER_MEMORY_MAX >> 20);
	add_problem(
		reader, earlier && earlier + 1 != file->description.part,
		"it is part %u of its recording and follows part %u, so the events between them are missing",
		file->description.part, earlier);
	return reader->problem[0] ? reader->problem : NULL;
}

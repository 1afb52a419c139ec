/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds a file's blocks from their headers, and finds its way back after damage. */
#include <fcntl.h>
#include <sys/stat.h>
#include "util/output_file.h"
#include "trace/reader.h"

enum {
	/* A file with no magic is taken for a damaged trace if a block starts this early. */
	FIRST_BLOCK_WITHIN = 512 << 10,
	/* A record takes a byte of time, its type and TAG_END. */
	RECORD_CODED_MIN = 3,
};

static int cannot_read(const struct trace_file *file, int error)
{
	return ibtap_fail(error, "cannot read %s: %s", file->info.path, strerror(error));
}

static int not_a_trace(const struct trace_file *file)
{
	return ibtap_fail(EBADMSG, "%s is not an ibtap trace%s", file->info.path,
			  file->size ? "" : ": it is empty");
}

/* Copies a pipe into a file with no name, but not far if it is no trace. */
static int spool(struct trace_file *file, struct output *copy)
{
	bool has_block = false;
	char buffer[32768];
	size_t kept = 0;

	for (file->size = 0; has_block || file->size < FIRST_BLOCK_WITHIN;) {
		ssize_t length = read(file->fd, buffer + kept, sizeof(buffer) - kept);
		int error;

		if (length < 0 && errno == EINTR)
			continue;
		if (length <= 0)
			return length ? cannot_read(file, errno) : 0;
		error = output_write(copy, buffer + kept, (size_t)length);
		if (error)
			return error;
		file->size += (size_t)length;
		length += (ssize_t)kept;
		has_block = has_block || memmem(buffer, (size_t)length, BLOCK_MAGIC, 4);
		kept = length < 3 ? (size_t)length : 3;
		memmove(buffer, buffer + length - kept, kept);
	}
	return not_a_trace(file);
}

static int make_seekable(struct trace_file *file)
{
	const char *folder = secure_getenv("TMPDIR");
	struct output copy = { 0 };
	int error;

	if (asprintf(&copy.name, "%s/ibtap-XXXXXX", folder && *folder ? folder : "/tmp") < 0)
		return ibtap_no_memory();
	copy.fd = mkostemp(copy.name, O_CLOEXEC);
	if (copy.fd < 0) {
		error = ibtap_fail(errno, "cannot keep a copy of %s in %s: %m", file->info.path,
				   copy.name);
	} else {
		unlink(copy.name);
		error = spool(file, &copy);
		close(file->fd);
		file->fd = copy.fd;
	}
	free(copy.name);
	return error;
}

static int open_file(struct trace_file *file)
{
	struct stat status;

	if (strcmp(file->info.path, "-"))
		file->fd = open(file->info.path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	else
		file->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	if (file->fd < 0 || fstat(file->fd, &status))
		return cannot_read(file, errno);
	if (S_ISDIR(status.st_mode))
		return cannot_read(file, EISDIR);
	if (isatty(file->fd))
		return ibtap_fail(EINVAL, "%s is a terminal, not a trace", file->info.path);
	file->size = (uint64_t)status.st_size;
	return S_ISREG(status.st_mode) ? 0 : make_seekable(file);
}

static bool header_is_intact(const struct block_header *header)
{
	return !memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) &&
	       header->crc == HEADER_CRC(header);
}

static bool header_is_sane(const struct block_header *header)
{
	return header->stored_size <= BLOCK_STORED_MAX && header->raw_size <= BLOCK_RAW_MAX &&
	       header->times_size <= header->raw_size && header->min_ts <= header->max_ts &&
	       header->count <= header->raw_size / RECORD_CODED_MIN;
}

static bool read_intact_header(const struct trace_file *file, uint64_t offset,
			       struct block_header *header)
{
	return pread(file->fd, header, sizeof(*header), (off_t)offset) == sizeof(*header) &&
	       header_is_intact(header);
}

bool read_block_header(const struct trace_file *file, uint64_t offset, struct block_header *header)
{
	return read_intact_header(file, offset, header) && header_is_sane(header);
}

int read_block_payload(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset,
		       const struct block_header *header, uint8_t **raw)
{
	ssize_t stored = pread(file->fd, reader->stored, header->stored_size,
			       (off_t)(offset + sizeof(*header)));

	*raw = malloc(header->raw_size + RAW_PADDING);
	if (!*raw)
		return ibtap_no_memory();
	memset(*raw + header->raw_size, 0, RAW_PADDING);
	if (stored == (ssize_t)header->stored_size &&
	    ZSTD_decompressDCtx(reader->zstd, *raw, header->raw_size, reader->stored,
				header->stored_size) == header->raw_size)
		return 0;
	free(*raw);
	*raw = NULL;
	return -EBADMSG;
}

/* The offset of the first intact header in [from, to), or `to`. */
static uint64_t search_header(const struct trace_file *file, uint64_t from, uint64_t to,
			      struct block_header *header)
{
	char window[4096 + sizeof(*header) - 1];

	for (; from < to; from += 4096) {
		ssize_t length = pread(file->fd, window, sizeof(window), (off_t)from);
		const char *end = window + (length > 0 ? length : 0);

		for (const char *at = window;
		     (at = memmem(at, (size_t)(end - at), BLOCK_MAGIC, sizeof(header->magic))) &&
		     (size_t)(end - at) >= sizeof(*header);
		     at++) {
			memcpy(header, at, sizeof(*header));
			if (header_is_intact(header))
				return from + (uint64_t)(at - window);
		}
	}
	return to;
}

static int add_entry(struct ibtap_reader *reader, const struct trace_file *file,
		     struct index_entry entry)
{
	int error;

	if (reader->entry_count == READER_MEMORY_MAX / 32)
		return ibtap_fail(EFBIG, "%s has too many blocks: the limit is %zu in all files",
				  file->info.path, reader->entry_count);
	error = MAKE_ROOM(reader->entries, reader->entry_count, reader->entry_capacity);
	if (error)
		return error;
	entry.file = (uint16_t)(file - reader->files);
	reader->entries[reader->entry_count++] = entry;
	return 0;
}

static int read_description(struct ibtap_reader *reader, struct trace_file *file, uint64_t offset,
			    const struct block_header *header)
{
	struct description *description;
	uint8_t *text;
	int error = read_block_payload(reader, file, offset, header, &text);

	if (error && error != -EBADMSG)
		return error;
	description = error ? NULL : description_parse((char *)text);
	free(text);
	if (!description) {
		if (offset + sizeof(*header) + header->stored_size <= file->size)
			file->info.damaged_bytes += sizeof(*header) + header->stored_size;
		return 0;
	}
	description_free(file->description);
	file->description = description;
	file->info.host = description->host;
	if (header->kind == BLOCK_END) {
		file->info.complete = true;
		file->info.totals = description->totals;
		file->info.end = description->end;
	}
	return 0;
}

/* `expected` is the number of events in the file before this block, had none gone missing. */
static int add_block(struct ibtap_reader *reader, struct trace_file *file, uint64_t offset,
		     const struct block_header *header, uint64_t expected)
{
	struct index_entry entry = { .ts = header->min_ts, .offset = offset };
	struct ibtap_file_info *info = &file->info;
	int error = 0;

	if (header->events_before > expected) {
		uint64_t gap = header->events_before - expected;

		error = add_entry(
			reader, file,
			(struct index_entry){ header->min_ts, offset,
					      gap < UINT32_MAX ? (uint32_t)gap : UINT32_MAX,
					      .kind = ENTRY_GAP });
	}
	if (error)
		return error;
	if (header->kind == BLOCK_START || header->kind == BLOCK_END)
		return read_description(reader, file, offset, header);
	if (header->kind != BLOCK_EVENTS && header->kind != BLOCK_SYMBOLS)
		return 0;
	if (!info->events || header->min_ts < info->first_ts)
		info->first_ts = header->min_ts;
	if (header->max_ts > info->last_ts)
		info->last_ts = header->max_ts;
	info->events += header->count;
	entry.kind = header->kind == BLOCK_SYMBOLS ? ENTRY_SYMBOLS : ENTRY_EVENTS;
	return add_entry(reader, file, entry);
}

static void mark_cut(struct ibtap_reader *reader, const struct trace_file *file, uint64_t offset)
{
	struct index_entry *last =
		reader->entry_count ? &reader->entries[reader->entry_count - 1] : NULL;

	if (last && &reader->files[last->file] == file && last->offset == offset &&
	    last->kind != ENTRY_GAP)
		last->kind = ENTRY_CUT;
}

static int index_blocks(struct ibtap_reader *reader, struct trace_file *file, uint64_t offset,
			struct block_header header)
{
	uint64_t expected = 0;

	for (;;) {
		uint64_t payload = offset + sizeof(header), end = payload + header.stored_size;
		uint64_t next = end;
		int error;

		if (!header_is_sane(&header))
			return ibtap_fail(
				EFBIG,
				"%s is refused: the block at byte %llu claims %u events in %u bytes, stored in %u; the limit is %u bytes",
				file->info.path, (unsigned long long)offset, header.count,
				header.raw_size, header.stored_size, BLOCK_RAW_MAX);
		error = add_block(reader, file, offset, &header, expected);
		if (error)
			return error;
		if (header.kind == BLOCK_END) {
			file->ignored_bytes = end < file->size ? file->size - end : 0;
			return 0;
		}
		expected = header.events_before + header.count;

		/* Bytes may be missing from this block, so the search starts inside it. */
		if (!read_intact_header(file, end, &header))
			next = search_header(file, payload, file->size, &header);
		if (next < end)
			mark_cut(reader, file, offset);
		else if (next < file->size || next - end >= sizeof(header))
			file->info.damaged_bytes += next - end;
		if (next >= file->size)
			return 0;
		/* Another trace starts, whose records may be laid out otherwise. */
		if (header.kind == BLOCK_START) {
			file->ignored_bytes = file->size - next;
			return 0;
		}
		offset = next;
	}
}

int index_file(struct ibtap_reader *reader, struct trace_file *file)
{
	struct file_header start = { 0 };
	struct block_header header;
	uint64_t first, within;
	bool has_magic, intact;
	int error = open_file(file);

	if (error)
		return error;
	if (pread(file->fd, &start, sizeof(start), 0) < 0)
		return cannot_read(file, errno);
	has_magic = !memcmp(start.magic, FILE_MAGIC, sizeof(start.magic));
	intact = has_magic && start.crc == HEADER_CRC(&start);
	if (has_magic && start.crc == __builtin_bswap32(HEADER_CRC(&start)) && !intact)
		return ibtap_fail(ENOTSUP, "%s is from a machine of the other byte order",
				  file->info.path);
	if (intact && start.version != FORMAT_VERSION)
		return ibtap_fail(ENOTSUP,
				  "%s has format version %u, and this ibtap reads version %u",
				  file->info.path, start.version, FORMAT_VERSION);

	within = has_magic || file->size < FIRST_BLOCK_WITHIN ? file->size : FIRST_BLOCK_WITHIN;
	first = search_header(file, 0, within, &header);
	if (first >= within && !has_magic)
		return not_a_trace(file);
	if (first < within) {
		file->info.damaged_bytes =
			intact && first >= sizeof(start) ? first - sizeof(start) : first;
		error = index_blocks(reader, file, first, header);
	}
	if (!error && !file->description)
		return ibtap_fail(
			EBADMSG,
			"%s is cut short or damaged in its description, so no event can be read",
			file->info.path);
	return error;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Gets at a file's bytes, also among more files than a process may hold open. */
#include <fcntl.h>
#include <sys/stat.h>
#include "util/output_file.h"
#include "trace/reader.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY)

static int cannot_read(const struct trace_file *file, int error)
{
	return ibtap_fail(error, "cannot read %s: %s", file->info.path, strerror(error));
}

int not_a_trace(const struct trace_file *file)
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

/* An open file can still be read after its recording has replaced or removed it. */
unsigned int descriptors_to_keep(void)
{
	return (unsigned int)(sysconf(_SC_OPEN_MAX) / 2);
}

int open_trace_file(struct ibtap_reader *reader, struct trace_file *file)
{
	bool is_stdin = !strcmp(file->info.path, "-");
	struct stat status;

	file->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
			    : open(file->info.path, OPEN_FLAGS);
	if (file->fd < 0 || fstat(file->fd, &status))
		return cannot_read(file, errno);
	if (S_ISDIR(status.st_mode))
		return cannot_read(file, EISDIR);
	if (isatty(file->fd))
		return ibtap_fail(EINVAL, "%s is a terminal, not a trace", file->info.path);
	if (!S_ISREG(status.st_mode))
		return make_seekable(file);
	file->size = (uint64_t)status.st_size;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	if (file->size >> READER_OFFSET_BITS)
		return ibtap_fail(EFBIG, "%s is refused: the limit for one file is %d TiB",
				  file->info.path, 1 << (READER_OFFSET_BITS - 40));
	if (reader->descriptors_left) {
		reader->descriptors_left--;
	} else if (!is_stdin) {
		close(file->fd);
		file->fd = -1;
	}
	return 0;
}

int file_has_changed(const struct ibtap_reader *reader, const struct trace_file *file)
{
	return reader->failure
		       ?: ibtap_fail(EIO, "%s changed while it was being read", file->info.path);
}

static int descriptor_of(struct ibtap_reader *reader, const struct trace_file *file)
{
	struct stat status;

	if (file->fd >= 0)
		return file->fd;
	if (reader->reopened == file)
		return reader->reopened_fd;
	if (reader->reopened_fd >= 0)
		close(reader->reopened_fd);
	reader->reopened = NULL;
	reader->reopened_fd = open(file->info.path, OPEN_FLAGS | O_NONBLOCK);
	if (reader->reopened_fd < 0 || fstat(reader->reopened_fd, &status))
		reader->failure = cannot_read(file, errno);
	else if (status.st_dev != file->device || status.st_ino != file->inode)
		reader->failure = file_has_changed(reader, file);
	else
		reader->reopened = file;
	return reader->reopened ? reader->reopened_fd : -1;
}

static size_t read_directly(struct ibtap_reader *reader, const struct trace_file *file, void *bytes,
			    size_t size, uint64_t offset)
{
	ssize_t length = pread(descriptor_of(reader, file), bytes, size, (off_t)offset);

	return length > 0 ? (size_t)length : 0;
}

size_t read_at(struct ibtap_reader *reader, const struct trace_file *file, void *bytes, size_t size,
	       uint64_t offset)
{
	__typeof__(reader->window) *window = &reader->window;

	if (offset >= file->size)
		return 0;
	if (size > file->size - offset)
		size = file->size - offset;
	if (size > sizeof(window->bytes))
		return read_directly(reader, file, bytes, size, offset);
	if (window->file != file || offset < window->offset ||
	    offset + size > window->offset + window->length) {
		window->file = file;
		window->offset = offset;
		window->length =
			read_directly(reader, file, window->bytes, sizeof(window->bytes), offset);
		size = size < window->length ? size : window->length;
	}
	memcpy(bytes, window->bytes + (offset - window->offset), size);
	return size;
}

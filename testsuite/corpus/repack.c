/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Makes traces smaller, in place, and changes no record. A recorder writes small blocks for each
 * thread several times a second; this puts the same records into a few large ones. The first and
 * the last block, with the host and the totals, stay as they are. Usage: repack TRACE...
 */
#include <err.h>
#include "trace/format.h"
#include "trace/synthetic.h"

/* A file's bytes, and where its blocks of events begin and end. */
struct bytes {
	uint8_t *at;
	size_t size, events_start, events_end;
	/* A rotated part or a flight recorder's file has streams whose numbers mean something. */
	bool has_special_streams;
};

static struct bytes read_bytes(const char *path)
{
	FILE *file = fopen(path, "re");
	struct bytes bytes = { 0 };
	struct block_header header;

	if (!file)
		err(1, "%s", path);
	bytes.at = memory_file_bytes(&(struct memory_file){ .fd = fileno(file) }, &bytes.size);
	fclose(file);
	bytes.events_end = bytes.size;
	for (size_t at = sizeof(struct file_header); at + sizeof(header) <= bytes.size;) {
		memcpy(&header, bytes.at + at, sizeof(header));
		if (header.kind == BLOCK_END)
			bytes.events_end = at;
		bytes.has_special_streams |=
			header.stream >= STREAM_CARRIED_SYMBOLS && header.stream <= STREAM_DROPPED;
		at += sizeof(header) + header.stored_size;
		if (header.kind == BLOCK_START)
			bytes.events_start = at;
	}
	return bytes;
}

static struct bytes pack_events(const char *path)
{
	struct ibtap_reader *reader = open_trace(path);
	struct memory_file file = memory_file(NULL, 0);
	const struct ibtap_record *record;
	struct ibtap_writer *writer;
	struct bytes bytes;

	must(ibtap_writer_open(&writer, file.path, &ibtap_reader_info(reader, 0)->host));
	while (ibtap_reader_next(reader, &record) > 0) {
		int cpu = ibtap_reader_cpu(reader);

		must(ibtap_writer_add(writer, cpu < 0 ? 0 : IBTAP_STREAM_CPU(cpu, 0), record));
	}
	must(ibtap_writer_close(writer));
	ibtap_reader_close(reader);
	bytes = read_bytes(file.path);
	close(file.fd);
	return bytes;
}

static void write_joined(const char *path, const struct bytes *old, const struct bytes *packed)
{
	FILE *file = fopen(path, "we");

	if (!file)
		err(1, "%s", path);
	fwrite(old->at, 1, old->events_start, file);
	fwrite(packed->at + packed->events_start, 1, packed->events_end - packed->events_start,
	       file);
	fwrite(old->at + old->events_end, 1, old->size - old->events_end, file);
	if (ferror(file) || fclose(file))
		err(1, "%s", path);
}

/* NULL at the end. */
static const struct ibtap_record *next_of(struct ibtap_reader *reader, bool is_symbol)
{
	const struct ibtap_record *record;

	while (ibtap_reader_next(reader, &record) > 0)
		if ((record->type == IBTAP_EVENT_symbol) == is_symbol)
			return record;
	return NULL;
}

/* A symbol may change places with an event of the same time. Readers load all symbols first. */
static bool have_same_records(struct ibtap_reader *old, struct ibtap_reader *new, bool of_symbols)
{
	const struct ibtap_record *one, *other;

	ibtap_reader_rewind(old);
	ibtap_reader_rewind(new);
	do {
		one = next_of(old, of_symbols);
		other = next_of(new, of_symbols);
	} while (one && other && one->size == other->size && !memcmp(one, other, one->size));
	return !one && !other;
}

static bool may_replace(const char *path, const char *copy)
{
	struct ibtap_reader *old = open_trace(path), *new = open_trace(copy);
	bool is_same = have_same_records(old, new, true) && have_same_records(old, new, false) &&
		       !ibtap_reader_problem(new, 0);

	ibtap_reader_close(old);
	ibtap_reader_close(new);
	return is_same;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct bytes old = read_bytes(argv[i]), packed = pack_events(argv[i]);
		struct memory_file copy = memory_file(NULL, 0);

		write_joined(copy.path, &old, &packed);
		if (!old.has_special_streams && packed.size < old.size &&
		    may_replace(argv[i], copy.path))
			write_joined(argv[i], &old, &packed);
		close(copy.fd);
		free(old.at);
		free(packed.at);
	}
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes a trace file: its description, the packer's blocks, and the totals. */
#include "trace/description.h"
#include "trace/packer.h"

enum {
	BACKLOG_MAX = 32 << 20,
	BLOCKS_WITHIN_LIMIT = 8,
};

struct ibtap_writer {
	struct packer packer;
	struct output output;
	struct description description;
	uint64_t max_ts, size, limit;
	bool has_left_out;
	int error;
	char *error_text;
};

/* Nothing may follow a block that was cut short: the totals would call the file whole. */
static int remember(struct ibtap_writer *writer, int error)
{
	if (error && !writer->error) {
		writer->error = error;
		writer->error_text = strdup(ibtap_error());
	}
	return error;
}

static int earlier_failure(const struct ibtap_writer *writer)
{
	return ibtap_fail(-writer->error, "%s",
			  writer->error_text ? writer->error_text : strerror(-writer->error));
}

int ibtap_writer_put_block(struct ibtap_writer *writer, const struct packed_block *block)
{
	struct ibtap_totals *totals = &writer->description.totals;
	struct block_header header = block->header;
	int error;

	if (writer->error)
		return earlier_failure(writer);
	if (header.max_ts > writer->max_ts)
		writer->max_ts = header.max_ts;
	if (header.kind == BLOCK_END)
		header.min_ts = header.max_ts = writer->max_ts;
	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	header.events_before = totals->events;
	header.crc = HEADER_CRC(&header);
	totals->events += header.count;
	totals->lost = ibtap_add_saturating(totals->lost, block->lost);
	totals->skipped = ibtap_add_saturating(totals->skipped, block->skipped);
	if (header.count && (writer->output.backlog_size > BACKLOG_MAX ||
			     writer->size + sizeof(header) + header.stored_size > writer->limit)) {
		writer->has_left_out = true;
		return 0;
	}
	writer->size += sizeof(header) + header.stored_size;
	error = output_write(&writer->output, &header, sizeof(header));
	if (!error)
		error = output_write(&writer->output, block->payload, header.stored_size);
	return remember(writer, error);
}

static int deliver(struct packer *packer, const struct packed_block *block)
{
	return ibtap_writer_put_block(container_of(packer, struct ibtap_writer, packer), block);
}

static int put_description(struct ibtap_writer *writer, enum block_kind kind)
{
	char *text = description_format(&writer->description);
	int error;

	if (!text)
		return ibtap_no_memory();
	error = packer_add_text(&writer->packer, kind, text, strlen(text));
	free(text);
	return error;
}

static int start_file(struct ibtap_writer *writer)
{
	struct file_header header = { .version = FORMAT_VERSION };
	int error;

	if (isatty(writer->output.fd))
		return ibtap_fail(EINVAL, "a trace is binary, and %s is a terminal",
				  writer->output.name);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.crc = HEADER_CRC(&header);
	error = output_write(&writer->output, &header, sizeof(header));
	return error ? error : put_description(writer, BLOCK_START);
}

static int open_writer(struct ibtap_writer **result, const char *path,
		       const struct recording_file *file, bool yields)
{
	struct ibtap_writer *writer = calloc(1, sizeof(*writer));
	int error;

	*result = NULL;
	if (!writer)
		return ibtap_no_memory();
	writer->packer.deliver = deliver;
	writer->limit = UINT64_MAX;
	writer->description.part = file->part;
	snprintf(writer->description.series, SERIES_SIZE, "%s", file->series ?: "");
	if (file->host)
		writer->description.host = *file->host;
	else
		description_of_this_host(&writer->description.host);
	error = yields ? output_open_yielding(&writer->output, path,
					      file->own ? &file->own->output : NULL,
					      file->keeps_names)
		       : output_open(&writer->output, path);
	if (!error)
		error = start_file(writer);
	if (error)
		ibtap_writer_discard(writer);
	else
		*result = writer;
	return error;
}

int ibtap_writer_open(struct ibtap_writer **result, const char *path, const struct ibtap_host *host)
{
	return open_writer(result, path, &(struct recording_file){ .host = host }, false);
}

int ibtap_writer_open_recording(struct ibtap_writer **result, const char *path,
				const struct recording_file *file)
{
	return open_writer(result, path, file, true);
}

void ibtap_writer_set_limit(struct ibtap_writer *writer, uint64_t size)
{
	writer->limit = size;
	writer->packer.block_size = size / BLOCKS_WITHIN_LIMIT;
}

bool ibtap_writer_has_left_out(const struct ibtap_writer *writer)
{
	return writer->has_left_out;
}

void ibtap_writer_hand_on(struct ibtap_writer *writer, enum ibtap_side side,
			  const struct handed_on *gaps)
{
	writer->description.handed_on[side] = *gaps;
}

struct output *ibtap_writer_output(struct ibtap_writer *writer)
{
	return &writer->output;
}

uint64_t ibtap_writer_size(const struct ibtap_writer *writer)
{
	return writer->size;
}

int ibtap_writer_add_checked(struct ibtap_writer *writer, uint32_t stream,
			     const struct ibtap_record *record)
{
	return packer_add(&writer->packer, stream, record);
}

int ibtap_writer_add(struct ibtap_writer *writer, uint32_t stream,
		     const struct ibtap_record *record)
{
	if (writer->error)
		return earlier_failure(writer);
	if (!ibtap_well_formed(record))
		return ibtap_fail(EINVAL, "malformed record: type %u, size %u, side %u",
				  record->type, record->size, record->side);
	return remember(writer, packer_add(&writer->packer, stream, record));
}

int ibtap_writer_seal(struct ibtap_writer *writer)
{
	return writer->error ? earlier_failure(writer)
			     : remember(writer, packer_flush(&writer->packer));
}

int ibtap_writer_flush(struct ibtap_writer *writer)
{
	int error = writer->error ? earlier_failure(writer)
				  : output_catch_up(&writer->output) ?: output_publish(&writer->output);

	if (is_out_of_space(error) && writer->output.yields && writer->output.is_plain)
		error = 0;
	return error ? remember(writer, error) : ibtap_writer_seal(writer);
}

/* Another host's clocks cannot be read here, so they are taken to have kept in step. */
static struct ibtap_clocks end_clocks(const struct ibtap_writer *writer)
{
	struct ibtap_clocks start = writer->description.host.start;
	struct ibtap_host here;
	uint64_t length = writer->max_ts > start.monotonic ? writer->max_ts - start.monotonic : 0;

	description_of_this_host(&here);
	if (!strncmp(here.boot_id, writer->description.host.boot_id, sizeof(here.boot_id)))
		return here.start;
	return (struct ibtap_clocks){ start.monotonic + length, start.realtime + length };
}

static int release(struct ibtap_writer *writer)
{
	int error = output_close(&writer->output);

	packer_free(&writer->packer);
	free(writer->error_text);
	free(writer);
	return error;
}

int ibtap_writer_close(struct ibtap_writer *writer)
{
	int error = ibtap_writer_flush(writer), late_error;

	writer->description.has_end = true;
	writer->description.end = end_clocks(writer);
	if (!error)
		error = put_description(writer, BLOCK_END) ?: output_catch_up(&writer->output) ?: output_publish(&writer->output);
	late_error = release(writer);
	return error ? error : late_error;
}

void ibtap_writer_discard(struct ibtap_writer *writer)
{
	if (writer)
		release(writer);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The Common Trace Format, 1.8: a folder with `metadata` and one stream, `events`. */
#include <dirent.h>
#include <search.h>
#include <sys/stat.h>
#include "output/events.h"
#include "output/export.h"
#include "util/files.h"
#include "util/output_file.h"

#define CTF_MAGIC 0xc1fc1fc1u

enum {
	PACKET_SIZE = 256 << 10,
	/*
	 * A whole stack of the longest names, with every byte escaped, and the rest of the event.
	 */
	STRING_MAX = 4 * IBTAP_TEXT_MAX + 1,
	EVENT_MAX = (IBTAP_STACK_MAX + 40) * STRING_MAX,
	CLASSES_MAX = UINT16_MAX,
};

struct __attribute__((packed)) packet_header {
	uint32_t magic;
	uint64_t first_ts, last_ts, content_bits, packet_bits;
};

/* CTF has no absent fields, so each set of present ones is a class of its own, under one name. */
struct event_class {
	uint64_t key; /* the type, above `absent` */
	uint16_t id;
};

struct ctf {
	struct output metadata, events;
	struct printer names;
	void *classes;
	unsigned int class_count;
	struct packet_header header;
	char *end;
	char packet[PACKET_SIZE + EVENT_MAX];
};

static void declare_trace(FILE *out, const struct ibtap_file_info *info)
{
	/* The wall clock's reading when the common clock read 0. */
	uint64_t since_boot = info->host.start.monotonic + info->clock_offset;
	uint64_t origin =
		info->host.start.realtime > since_boot ? info->host.start.realtime - since_boot : 0;

	fputs("/* CTF 1.8 */\n", out);
	for (int bits = 8; bits <= 64; bits *= 2)
		fprintf(out,
			"typealias integer { size = %1$d; align = 8; signed = false; } := u%1$d;\n"
			"typealias integer { size = %1$d; align = 8; signed = true; } := s%1$d;\n"
			"typealias integer { size = %1$d; align = 8; signed = false; base = 16; } := x%1$d;\n",
			bits);
	fprintf(out,
		"trace { major = 1; minor = 8; byte_order = %s; packet.header := struct { u32 magic; }; };\n"
		"env { tracer_name = \"ibtap\"; };\n"
		"clock { name = monotonic; freq = 1000000000; offset_s = %llu; offset = %llu; absolute = true; };\n"
		"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := ts;\n"
		"stream {\n"
		"\tpacket.context := struct { ts timestamp_begin; ts timestamp_end; u64 content_size; u64 packet_size; };\n"
		"\tevent.header := struct { u16 id; ts timestamp; };\n"
		"\tevent.context := struct { string _host; enum : u8 { kernel = 0, user = 1 } _side; s32 _cpu;\n"
		"\t\tstring _device; string _owner; u32 _pid; u32 _tid; };\n"
		"};\n",
		__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "le" : "be", origin / NS_PER_SECOND,
		origin % NS_PER_SECOND);
}

static bool is_number(const struct ibtap_field *field)
{
	if (field->format == IBTAP_FORMAT_NAMED)
		return !ibtap_enum(field->names)->is_flags;
	return field->format == IBTAP_FORMAT_DEC || field->format == IBTAP_FORMAT_HEX ||
	       field->format == IBTAP_FORMAT_ERRNO;
}

/* A reader drops the leading underscore, which keeps a name from being a keyword. */
static void declare_field(FILE *out, const struct ibtap_field *field)
{
	const struct ibtap_enum *names = ibtap_enum(field->names);

	if (!is_number(field)) {
		fprintf(out, "\tstring _%s;\n", field->name);
	} else if (field->names) {
		fprintf(out, "\tenum : u%d {", field->size * 8);
		for (unsigned int i = 0; i < names->count; i++)
			fprintf(out, "%s \"%s\" = %u", i ? "," : "", names->constants[i].name,
				names->constants[i].value);
		fprintf(out, " } _%s;\n", field->name);
	} else {
		fprintf(out, "\t%c%d _%s;\n",
			field->format == IBTAP_FORMAT_HEX ? 'x'
			: field->is_signed		  ? 's'
							  : 'u',
			field->size * 8, field->name);
	}
}

static void declare_class(FILE *out, const struct ibtap_record *record, unsigned int id)
{
	static const char *const tails[] = {
		[IBTAP_ENDS_IN_NONE] = "",
		[IBTAP_ENDS_IN_SGES] =
			"\tu8 _sge_count;\n\tstruct { x64 _addr; u32 _length; x32 _lkey; } _sges[_sge_count];\n",
		[IBTAP_ENDS_IN_STACK] = "\tu8 _depth;\n\tstring _stack[_depth];\n",
		[IBTAP_ENDS_IN_TEXT] = "\tstring _text;\n",
	};
	const struct ibtap_event *event = ibtap_event(record->type);

	fprintf(out, "event { name = \"%s\"; id = %u; fields := struct {\n", event->name, id);
	for (unsigned int i = 0; i < event->layout->field_count; i++)
		if (ibtap_field_present(record, &event->layout->fields[i]))
			declare_field(out, &event->layout->fields[i]);
	fprintf(out, "%s}; };\n", tails[event->layout->tail]);
}

static int compare_classes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(((struct event_class *)NULL)->key));
}

static int class_of(struct ctf *ctf, const struct ibtap_record *record)
{
	struct event_class wanted = { (uint64_t)record->type << 32 | record->absent,
				      (uint16_t)ctf->class_count };
	struct event_class **found = tfind(&wanted, &ctf->classes, compare_classes), *added;

	if (found)
		return (*found)->id;
	if (ctf->class_count == CLASSES_MAX)
		return ibtap_fail(EFBIG, "the events have more than %d different sets of fields",
				  CLASSES_MAX);
	added = malloc(sizeof(*added));
	if (added)
		*added = wanted;
	if (!added || !tsearch(added, &ctf->classes, compare_classes)) {
		free(added);
		return ibtap_no_memory();
	}
	declare_class(ctf->metadata.stream, record, ctf->class_count);
	return (int)ctf->class_count++;
}

static void put(struct ctf *ctf, const void *bytes, size_t size)
{
	ctf->end = mempcpy(ctf->end, bytes, size);
}

/* babeltrace2 prints a string's bytes as they are. */
static void put_string(struct ctf *ctf, const char *text, size_t max)
{
	ctf->end += strlen(text_safe(ctf->end, STRING_MAX, text, max)) + 1;
}

static void put_payload(struct ctf *ctf, const struct ibtap_record *record)
{
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;
	char text[IBTAP_VALUE_SIZE];
	size_t count;
	const void *tail = ibtap_record_tail(record, &count);

	for (unsigned int i = 0; i < layout->field_count; i++) {
		const struct ibtap_field *field = &layout->fields[i];

		if (ibtap_field_present(record, field) && is_number(field))
			put(ctf, (const char *)record + field->offset, field->size);
		else if (ibtap_field_present(record, field))
			put_string(ctf, print_field_text(&ctf->names, record, field, text),
				   SIZE_MAX);
	}
	if (layout->tail == IBTAP_ENDS_IN_TEXT)
		put_string(ctf, tail, count);
	else if (layout->tail != IBTAP_ENDS_IN_NONE)
		put(ctf, &(uint8_t){ (uint8_t)count }, 1);
	if (layout->tail == IBTAP_ENDS_IN_SGES)
		put(ctf, tail, count * sizeof(struct ibtap_sge));
	for (size_t i = 0; layout->tail == IBTAP_ENDS_IN_STACK && i < count; i++)
		put_string(ctf,
			   print_code_name(&ctf->names, record, ((const uint64_t *)tail)[i], text),
			   SIZE_MAX);
}

static void end_packet(struct ctf *ctf)
{
	size_t size = (size_t)(ctf->end - ctf->packet);

	ctf->header.magic = CTF_MAGIC;
	ctf->header.content_bits = ctf->header.packet_bits = 8 * (sizeof(ctf->header) + size);
	fwrite(&ctf->header, sizeof(ctf->header), 1, ctf->events.stream);
	fwrite(ctf->packet, 1, size, ctf->events.stream);
	ctf->end = ctf->packet;
}

static void put_event(struct ctf *ctf, uint16_t id, const struct ibtap_record *record)
{
	const struct ibtap_reader *reader = ctf->names.data;
	int32_t cpu = ibtap_reader_cpu(reader);

	if (ctf->end - ctf->packet >= PACKET_SIZE)
		end_packet(ctf);
	if (ctf->end == ctf->packet)
		ctf->header.first_ts = record->ts;
	ctf->header.last_ts = record->ts;
	put(ctf, &id, sizeof(id));
	put(ctf, &record->ts, sizeof(record->ts));
	put_string(ctf, ibtap_reader_info(reader, ibtap_reader_file(reader))->host.name, SIZE_MAX);
	put(ctf, &record->side, sizeof(record->side));
	put(ctf, &cpu, sizeof(cpu));
	put_string(ctf, record->origin.device, IBTAP_NAME_SIZE);
	put_string(ctf, record->origin.owner, IBTAP_NAME_SIZE);
	put(ctf, &record->origin.pid, sizeof(record->origin.pid));
	put(ctf, &record->origin.tid, sizeof(record->origin.tid));
	put_payload(ctf, record);
}

static int convert(struct ctf *ctf, struct ibtap_reader *reader)
{
	const struct ibtap_record *record;
	int status = 0;

	ctf->names = (struct printer){ .symbol = print_reader_symbol, .data = reader };
	ctf->end = ctf->packet;
	declare_trace(ctf->metadata.stream, ibtap_reader_info(reader, 0));
	while (!ferror(ctf->events.stream) && (status = ibtap_reader_next(reader, &record)) > 0) {
		if (record->type == IBTAP_EVENT_symbol)
			continue;
		status = class_of(ctf, record);
		if (status < 0)
			return status;
		put_event(ctf, (uint16_t)status, record);
	}
	end_packet(ctf);
	return status < 0 ? status : 0;
}

/* A reader takes every file in the folder for a stream, but for hidden ones. */
static int prepare_folder(const char *folder)
{
	const struct dirent *entry;
	struct stat status;
	DIR *listing;
	int error;

	if (!mkdir(folder, 0700))
		return 0;
	if (errno != EEXIST || lstat(folder, &status) || !(listing = opendir(folder)))
		return ibtap_fail(errno, "cannot make the folder %s: %m", folder);
	while ((entry = readdir(listing)) &&
	       (entry->d_name[0] == '.' || !strcmp(entry->d_name, "metadata") ||
		!strcmp(entry->d_name, "events")))
		;
	error = entry ? ibtap_fail(ENOTEMPTY, "%s holds other files, such as %s; name a new folder",
				   folder, entry->d_name)
		      : output_check_owner(folder, &status);
	closedir(listing);
	return error;
}

int export_ctf(const char *folder, struct ibtap_reader *reader)
{
	static struct ctf ctf;
	char path[PATH_MAX];
	int error = prepare_folder(folder);

	if (error)
		return error;
	error = output_open_stream(&ctf.metadata, path_format(path, "%s/metadata", folder));
	if (!error) {
		error = output_open_stream(&ctf.events, path_format(path, "%s/events", folder));
		error = output_finish_stream(&ctf.events, error ?: convert(&ctf, reader));
	}
	tdestroy(ctf.classes, free);
	return output_finish_stream(&ctf.metadata, error);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A user's program. It checks all that its headers say against the library that it runs with, and
 * prints the places of what no table describes. Then it copies the trace IN to OUT.
 */
#include <ibtap/ibtap.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int failures;

static void expect(bool holds, const char *owner, const char *name)
{
	if (!holds)
		failures += printf("%s %s has changed\n", owner, name) > 0;
}

static const struct ibtap_layout *layout_named(const char *name)
{
	static const struct ibtap_layout none;

	for (unsigned int type = 1; type < 256; type++)
		if (ibtap_event(type) && !strcmp(ibtap_event(type)->layout->name, name))
			return ibtap_event(type)->layout;
	return &none;
}

static void check_field(const char *layout, unsigned int index, const char *name, const char *type,
			size_t offset)
{
	const struct ibtap_layout *found = layout_named(layout);
	const struct ibtap_field *field = index < found->field_count ? &found->fields[index] : NULL;

	expect(field && !strcmp(field->name, name) && !strcmp(field->type, type) &&
		       field->offset == offset && field->index == index,
	       layout, name);
}

static void check_constant(enum ibtap_names names, const char *set, const char *name,
			   uint32_t value)
{
	const struct ibtap_enum *found = ibtap_enum(names);
	bool holds = false;

	for (unsigned int i = 0; !strcmp(found->name, set) && i < found->count; i++)
		holds |= !strcmp(found->constants[i].name, name) &&
			 found->constants[i].value == value;
	expect(holds, set, name);
}

/* clang-format off */
#define CHECK_FIELD(layout, type, name, format, meaning) \
	check_field(#layout, IBTAP_INDEX_##layout##_##name, #name, #type, \
		    offsetof(struct ibtap_##layout##_record, name));
#define CHECK_LAYOUT(layout, ending) \
	IBTAP_FIELDS_##layout(CHECK_FIELD, layout) \
	expect(layout_named(#layout)->size == sizeof(struct ibtap_##layout##_record) && \
	       layout_named(#layout)->tail == IBTAP_ENDS_IN_##ending, "layout", #layout);
#define CHECK_EVENT(number, event, its_layout, meaning) \
	expect(ibtap_event(number) && ibtap_event(number) == ibtap_event_named(#event) && \
	       ibtap_event(number)->layout == layout_named(#its_layout), "event", #event);
#define CHECK_CONSTANT(name, value) check_constant(names, set, #name, value);
#define CHECK_ENUM(name, list) names = IBTAP_NAMES_##name, set = #name; list(CHECK_CONSTANT)
#define PLACE(type, member) printf(#type "." #member " %zu\n", offsetof(struct ibtap_##type, member))
#define SIZE(type) printf(#type " %zu\n", sizeof(type))
/* clang-format on */

static void check_tables(void)
{
	enum ibtap_names names;
	const char *set;

	expect(ibtap_layout_signature() == IBTAP_LAYOUT_SIGNATURE, "the", "signature");
	IBTAP_LAYOUTS(CHECK_LAYOUT)
	IBTAP_EVENTS(CHECK_EVENT)
	IBTAP_ENUMS(CHECK_ENUM)
	IBTAP_FLAG_SETS(CHECK_ENUM)
}

/* A struct that the library hands out one at a time may grow at its end; the others may not. */
static void print_places(void)
{
	SIZE(struct ibtap_record), SIZE(union ibtap_any_record), SIZE(struct ibtap_host);
	SIZE(struct ibtap_field), SIZE(struct ibtap_constant), SIZE(char[IBTAP_VALUE_SIZE]);
	PLACE(record, absent), PLACE(record, size), PLACE(record, type), PLACE(record, side);
	PLACE(record, origin.pid), PLACE(record, origin.tid), PLACE(record, origin.device);
	PLACE(record, origin.owner), PLACE(sge, length), PLACE(sge, lkey), PLACE(endpoint, port);
	PLACE(endpoint, address), PLACE(field, format), PLACE(field, names), PLACE(enum, is_flags);
	PLACE(file_info, host.start), PLACE(file_info, last_ts), PLACE(file_info, totals.skipped);
	PLACE(file_info, end), PLACE(file_info, unknown_events);
}

static int copy(const char *in, const char *out)
{
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	struct ibtap_writer *writer;
	uint64_t sent = 0, events = 0;
	int status;

	if (ibtap_reader_open(&reader, &in, 1) ||
	    ibtap_writer_open(&writer, out, &ibtap_reader_info(reader, 0)->host))
		return -1;
	while ((status = ibtap_reader_next(reader, &record)) > 0) {
		if (record->type == IBTAP_EVENT_post_send)
			sent += ((const struct ibtap_send_record *)record)->length;
		events += record->type != IBTAP_EVENT_symbol;
		if (ibtap_writer_add(writer, 0, record))
			return -1;
	}
	printf("%" PRIu64 " events, %" PRIu64 " bytes\n", events, sent);
	ibtap_reader_close(reader);
	return status ?: ibtap_writer_close(writer);
}

int main(int argc, char **argv)
{
	check_tables();
	print_places();
	if (argc == 3 && !copy(argv[1], argv[2]))
		return failures != 0;
	puts(ibtap_error());
	return 1;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An event as a line of text or of JSON, driven by the tables of fields. */
#include "output/events.h"
#include "trace/meaning.h"

static void put(FILE *out, const char *text)
{
	while (*text)
		putc_unlocked(*text++, out);
}

static void put_if_any(struct json *json, const char *key, const char *text, size_t max)
{
	if (max && text && *text)
		json_text_within(json, key, text, max);
}

const char *print_reader_symbol(const struct printer *printer, const struct ibtap_record *record,
				uint64_t address)
{
	return ibtap_reader_symbol(printer->data, ibtap_reader_file(printer->data), record->side,
				   record->origin.pid, address, record->ts);
}

const char *print_code_name(const struct printer *printer, const struct ibtap_record *record,
			    uint64_t address, char *text)
{
	const char *name = printer->symbol ? printer->symbol(printer, record, address) : NULL;

	if (name)
		return name;
	sprintf(text, "0x%" PRIx64, address);
	return text;
}

const char *print_field_text(const struct printer *printer, const struct ibtap_record *record,
			     const struct ibtap_field *field, char *text)
{
	if (field->format == IBTAP_FORMAT_CODE)
		return print_code_name(printer, record, ibtap_field_value(record, field), text);
	return ibtap_format_field(text, record, field);
}

/* Many readers of JSON keep numbers in doubles, which would round a 64-bit id. */
static bool is_json_number(const struct ibtap_field *field)
{
	return field->format == IBTAP_FORMAT_DEC || field->format == IBTAP_FORMAT_ERRNO ||
	       (field->format == IBTAP_FORMAT_HEX && field->size < 8);
}

static void put_json_field(struct json *json, const struct printer *printer,
			   const struct ibtap_record *record, const struct ibtap_field *field)
{
	uint64_t value = ibtap_field_value(record, field);
	char text[IBTAP_VALUE_SIZE];

	if (!is_json_number(field))
		json_text(json, field->name, print_field_text(printer, record, field, text));
	else if (field->is_signed)
		json_int(json, field->name, (int64_t)value);
	else
		json_uint(json, field->name, value);
	if (field->format == IBTAP_FORMAT_ERRNO && value)
		json_text(json, PHRASE("%s_name", field->name), ERRNO_TEXT((int)value));
}

static void put_json_sge(struct json *json, const struct ibtap_sge *sge)
{
	json_open(json, NULL, '{');
	json_hex(json, "addr", sge->addr);
	json_uint(json, "length", sge->length);
	json_uint(json, "lkey", sge->lkey);
	json_close(json, '}');
}

static void put_json_tail(struct json *json, const struct printer *printer,
			  const struct ibtap_record *record, enum ibtap_tail kind)
{
	size_t count;
	const void *tail = ibtap_record_tail(record, &count);
	const struct ibtap_sge *sges = tail;
	const uint64_t *stack = tail;
	char text[IBTAP_VALUE_SIZE];

	if (kind == IBTAP_ENDS_IN_TEXT || !count) {
		put_if_any(json, "text", tail, count);
		return;
	}
	json_open(json, kind == IBTAP_ENDS_IN_SGES ? "sges" : "stack", '[');
	for (size_t i = 0; i < count; i++) {
		if (kind == IBTAP_ENDS_IN_SGES)
			put_json_sge(json, &sges[i]);
		else
			json_text(json, NULL, print_code_name(printer, record, stack[i], text));
	}
	json_close(json, ']');
}

void print_json_members(struct json *json, const struct printer *printer,
			const struct ibtap_record *record)
{
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;

	json_text(json, "side", side_name(record->side));
	put_if_any(json, "host", printer->host, SIZE_MAX);
	/* A loss has a field of this name. */
	if (printer->cpu >= 0 && !record_is_gap(record))
		json_uint(json, "cpu", (uint64_t)printer->cpu);
	put_if_any(json, "device", record->origin.device, IBTAP_NAME_SIZE);
	put_if_any(json, "owner", record->origin.owner, IBTAP_NAME_SIZE);
	json_uint(json, "pid", record->origin.pid);
	if (record->origin.tid)
		json_uint(json, "tid", record->origin.tid);
	for (unsigned int i = 0; i < layout->field_count; i++)
		if (ibtap_field_present(record, &layout->fields[i]))
			put_json_field(json, printer, record, &layout->fields[i]);
	put_json_tail(json, printer, record, layout->tail);
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name))
		names++;
	return *names;
}

static bool has_failed(const struct ibtap_record *record, const struct ibtap_layout *layout)
{
	if (record->type == IBTAP_EVENT_completion)
		return ((const struct ibtap_completion_record *)record)->status;
	for (unsigned int i = 0; i < layout->field_count; i++)
		if (layout->fields[i].format == IBTAP_FORMAT_ERRNO &&
		    ibtap_field_value(record, &layout->fields[i]))
			return true;
	return false;
}

/* What is usual, or told by the other fields, would only make the line longer. */
static bool is_worth_showing(const struct ibtap_record *record, const struct ibtap_field *field)
{
	static const char *const dull[] = { "num_sge", "attr_mask", "since", "remote_addr", NULL };
	static const char *const dull_if_zero[] = { "index", "error", "vendor_err", NULL };

	if (is_one_of(field->name, dull) || !strncmp(field->name, "asked_", 6))
		return false;
	if (record->type == IBTAP_EVENT_completion && !strcmp(field->name, "cq"))
		return false;
	return ibtap_field_value(record, field) ||
	       !(is_one_of(field->name, dull_if_zero) || ibtap_enum(field->names)->is_flags);
}

/* These come first, and their values need no label. */
static bool is_headline(const struct ibtap_field *field)
{
	static const char *const names[] = { "opcode", "status", "kind", "send_flags", NULL };

	return field->format == IBTAP_FORMAT_NAMED && is_one_of(field->name, names);
}

static void put_text_fields(const struct printer *printer, const struct ibtap_record *record,
			    const struct ibtap_layout *layout, bool in_full)
{
	char text[IBTAP_VALUE_SIZE];
	FILE *out = printer->out;
	uint32_t qp_num;

	if (record_qp_num(record, &qp_num))
		fprintf(out, " qp=%u", qp_num);
	for (int headlines = 1; headlines >= 0; headlines--) {
		for (unsigned int i = 0; i < layout->field_count; i++) {
			const struct ibtap_field *field = &layout->fields[i];
			const char *value;

			if (!ibtap_field_present(record, field) ||
			    is_headline(field) != headlines || !strcmp(field->name, "qp_num") ||
			    !(in_full || is_worth_showing(record, field)))
				continue;
			value = print_field_text(printer, record, field, text);
			put(out, " ");
			if (!headlines || *value <= '9') {
				put(out, field->name);
				put(out, "=");
			}
			text_put(out, value, SIZE_MAX);
		}
	}
}

static void put_text_tail(const struct printer *printer, const struct ibtap_record *record,
			  enum ibtap_tail kind, bool in_full)
{
	size_t count;
	const void *tail = ibtap_record_tail(record, &count);
	const struct ibtap_sge *sges = tail;
	const uint64_t *stack = tail;
	char text[IBTAP_VALUE_SIZE];
	FILE *out = printer->out;

	if (kind == IBTAP_ENDS_IN_TEXT && count) {
		put(out, " ");
		text_put(out, tail, count);
	}
	for (size_t i = 0; kind == IBTAP_ENDS_IN_SGES && in_full && i < count; i++)
		fprintf(out, " sge=0x%" PRIx64 "+%u/0x%x", sges[i].addr, sges[i].length,
			sges[i].lkey);
	for (size_t i = 0; kind == IBTAP_ENDS_IN_STACK && i < count && (in_full || !i); i++) {
		put(out, i ? " < " : " at ");
		text_put(out, print_code_name(printer, record, stack[i], text), SIZE_MAX);
	}
}

static void put_text_head(const struct printer *printer, const struct ibtap_record *record)
{
	const struct ibtap_origin *origin = &record->origin;
	bool is_early = record->ts < printer->start;
	uint64_t time = is_early ? printer->start - record->ts : record->ts - printer->start;
	const char *owner =
		OWNER_LABEL(*origin->owner ? SAFE_NAME(origin->owner) : "-", origin->pid);
	int width = text_width(owner, SIZE_MAX);
	char side[16] = "u";

	if (record->side == IBTAP_SIDE_KERNEL)
		sprintf(side, printer->cpu < 0 ? "k" : "k%d", printer->cpu);
	fprintf(printer->out, "%s%" PRIu64 ".%09" PRIu64 " ", is_early ? "-" : "",
		(uint64_t)(time / NS_PER_SECOND), (uint64_t)(time % NS_PER_SECOND));
	if (printer->host) {
		text_put(printer->out, printer->host, SIZE_MAX);
		put(printer->out, " ");
	}
	fprintf(printer->out, "%-2s %-4s %s%*s %-10s", side,
		*origin->device ? SAFE_NAME(origin->device) : "-", owner,
		width < 10 ? 10 - width : 0, "", ibtap_event(record->type)->name);
}

static void print_text(const struct printer *printer, const struct ibtap_record *record)
{
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;
	bool failed = has_failed(record, layout);
	bool stands_out = failed || record_is_gap(record);
	FILE *out = printer->out;

	if (stands_out)
		put(out, colour_code(out, failed ? COLOUR_RED : COLOUR_YELLOW));
	put_text_head(printer, record);
	put_text_fields(printer, record, layout, printer->verbose || failed);
	put_text_tail(printer, record, layout->tail, printer->verbose);
	if (stands_out)
		put(out, colour_code(out, COLOUR_PLAIN));
	put(out, "\n");
}

void print_event(const struct printer *printer, const struct ibtap_record *record)
{
	struct json json = { .out = printer->out };

	if (!printer->json) {
		print_text(printer, record);
		return;
	}
	json_open(&json, NULL, '{');
	json_uint(&json, "ts", record->ts);
	json_text(&json, "event", ibtap_event(record->type)->name);
	print_json_members(&json, printer, record);
	json_close(&json, '}');
	putc_unlocked('\n', json.out);
}

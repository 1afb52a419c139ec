/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* An event as a line of text or of JSON, driven by the tables of fields. */
#include <inttypes.h>
#include <string.h>
#include "output/events.h"
#include "trace/meaning.h"
#include "trace/words.h"

static void put(FILE *out, const char *text)
{
	while (*text)
		putc_unlocked(*text++, out);
}

static void put_number(FILE *out, uint64_t value)
{
	char digits[24], *at = digits + sizeof(digits) - 1;

	*at = 0;
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	put(out, at);
}

static void put_key(FILE *out, const char *key)
{
	put(out, ",\"");
	put(out, key);
	put(out, "\":");
}

static void put_json_text(FILE *out, const char *key, const char *text, size_t max)
{
	if (!max || !text || !*text)
		return;
	put_key(out, key);
	text_put_json(out, text, max);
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

static void put_json_field(const struct printer *printer, const struct ibtap_record *record,
			   const struct ibtap_field *field)
{
	uint64_t value = ibtap_field_value(record, field);
	char text[IBTAP_VALUE_SIZE];
	FILE *out = printer->out;

	put_key(out, field->name);
	if (!is_json_number(field))
		text_put_json(out, print_field_text(printer, record, field, text), SIZE_MAX);
	else if (field->is_signed)
		fprintf(out, "%" PRId64, (int64_t)value);
	else
		put_number(out, value);
	if (field->format == IBTAP_FORMAT_ERRNO && value)
		fprintf(out, ",\"%s_name\":\"%s\"", field->name,
			ibtap_format_errno(text, (int)value));
}

static void put_json_tail(const struct printer *printer, const struct ibtap_record *record,
			  enum ibtap_tail kind)
{
	size_t count;
	const void *tail = ibtap_record_tail(record, &count);
	const struct ibtap_sge *sges = tail;
	const uint64_t *stack = tail;
	char text[IBTAP_VALUE_SIZE];
	FILE *out = printer->out;

	if (kind == IBTAP_ENDS_IN_TEXT || !count) {
		put_json_text(out, "text", tail, count);
		return;
	}
	put_key(out, kind == IBTAP_ENDS_IN_SGES ? "sges" : "stack");
	for (size_t i = 0; i < count; i++) {
		put(out, i ? "," : "[");
		if (kind == IBTAP_ENDS_IN_SGES)
			fprintf(out, "{\"addr\":\"0x%" PRIx64 "\",\"length\":%u,\"lkey\":%u}",
				sges[i].addr, sges[i].length, sges[i].lkey);
		else
			text_put_json(out, print_code_name(printer, record, stack[i], text),
				      SIZE_MAX);
	}
	put(out, "]");
}

void print_json_members(const struct printer *printer, const struct ibtap_record *record)
{
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;
	FILE *out = printer->out;

	put(out, record->side == IBTAP_SIDE_KERNEL ? "\"side\":\"kernel\"" : "\"side\":\"user\"");
	put_json_text(out, "host", printer->host, SIZE_MAX);
	/* A loss has a field of this name. */
	if (printer->cpu >= 0 && !record_is_gap(record)) {
		put_key(out, "cpu");
		put_number(out, (uint64_t)printer->cpu);
	}
	put_json_text(out, "device", record->origin.device, IBTAP_NAME_SIZE);
	put_json_text(out, "owner", record->origin.owner, IBTAP_NAME_SIZE);
	put_key(out, "pid");
	put_number(out, record->origin.pid);
	if (record->origin.tid) {
		put_key(out, "tid");
		put_number(out, record->origin.tid);
	}
	for (unsigned int i = 0; i < layout->field_count; i++)
		if (ibtap_field_present(record, &layout->fields[i]))
			put_json_field(printer, record, &layout->fields[i]);
	put_json_tail(printer, record, layout->tail);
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

	if (record_qp_num(record, &qp_num)) {
		put(out, " qp=");
		put_number(out, qp_num);
	}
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
	char side[16] = "u", owner[128];
	int length;

	if (record->side == IBTAP_SIDE_KERNEL)
		sprintf(side, printer->cpu < 0 ? "k" : "k%d", printer->cpu);
	length = sprintf(owner, "%s", *origin->owner ? SAFE_NAME(origin->owner) : "-");
	if (origin->pid)
		sprintf(owner + length, ":%u", origin->pid);
	fprintf(printer->out, "%s%" PRIu64 ".%09" PRIu64 " ", is_early ? "-" : "",
		(uint64_t)(time / NS_PER_SECOND), (uint64_t)(time % NS_PER_SECOND));
	if (printer->host) {
		text_put(printer->out, printer->host, SIZE_MAX);
		put(printer->out, " ");
	}
	fprintf(printer->out, "%-2s %-4s %-10s %-10s", side,
		*origin->device ? SAFE_NAME(origin->device) : "-", owner,
		ibtap_event(record->type)->name);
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
	FILE *out = printer->out;

	if (!printer->json) {
		print_text(printer, record);
		return;
	}
	put(out, "{\"ts\":");
	put_number(out, record->ts);
	put(out, ",\"event\":\"");
	put(out, ibtap_event(record->type)->name);
	put(out, "\",");
	print_json_members(printer, record);
	put(out, "}\n");
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes JSON. The libraries build a tree first, which is too slow for millions of events. */
#include "util/json.h"
#include "util/text.h"

static void put(FILE *out, const char *text)
{
	while (*text)
		putc_unlocked(*text++, out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	if (!key)
		return;
	putc_unlocked('"', json->out);
	put(json->out, key);
	put(json->out, "\":");
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->needs_comma = true;
}

void json_new_line(struct json *json)
{
	put(json->out, json->needs_comma ? ",\n" : "\n");
	json->needs_comma = false;
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	char digits[24], *at = digits + sizeof(digits) - 1;

	*at = 0;
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	begin_value(json, key);
	put(json->out, at);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	json_number(json, key, "%" PRId64, value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	put(json->out, value ? "true" : "false");
}

void json_number(struct json *json, const char *key, const char *format, ...)
{
	va_list args;

	begin_value(json, key);
	va_start(args, format);
	vfprintf(json->out, format, args);
	va_end(args);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "\"0x%" PRIx64 "\"", value);
}

void json_text(struct json *json, const char *key, const char *text)
{
	if (text)
		json_text_within(json, key, text, SIZE_MAX);
}

void json_text_within(struct json *json, const char *key, const char *text, size_t max)
{
	FILE *out = json->out;

	begin_value(json, key);
	putc_unlocked('"', out);
	for (size_t at = 0; at < max && text[at];) {
		uint32_t code = (unsigned char)text[at];
		bool is_plain = code >= ' ' && code <= '~';
		size_t length = is_plain ? 1 : text_decode(text + at, max - at, &code);

		if (!length)
			fputs("\\ufffd", out);
		else if (!is_plain && text_is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", code);
		else
			for (size_t i = 0; i < length; i++)
				putc_unlocked(text[at + i], out);
		at += length ?: 1;
	}
	putc_unlocked('"', out);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes text of any bytes so that it stays text, in JSON and on a terminal. */
#include <string.h>
#include "util/text.h"

/* The bytes in the first character, or 0 if they are not UTF-8. */
static size_t decode(const char *text, size_t max, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code > 0xf4 || length > max)
		return 0;
	*code &= 0x7fu >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Controls, line separators, and what is invisible or turns the direction of the text after it. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c ||
	       (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

size_t text_printable(const char *text, size_t max)
{
	uint32_t code;
	size_t length = decode(text, max, &code);

	return length && !is_control(code) ? length : 0;
}

void text_put_json(FILE *stream, const char *text, size_t max)
{
	putc_unlocked('"', stream);
	for (size_t at = 0; at < max && text[at];) {
		uint32_t code;
		size_t length = decode(text + at, max - at, &code);

		if (!length)
			fputs("\\ufffd", stream);
		else if (is_control(code))
			fprintf(stream, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(stream, "\\%c", code);
		else
			for (size_t i = 0; i < length; i++)
				putc_unlocked(text[at + i], stream);
		at += length ? length : 1;
	}
	putc_unlocked('"', stream);
}

/* Puts the first character's safe form in `safe`, and returns the bytes that it stands for. */
static size_t make_safe(char safe[static 5], const char *text, size_t max)
{
	size_t length = text_printable(text, max);

	if (!length) {
		sprintf(safe, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	if (*text == '\\')
		strcpy(safe, "\\\\");
	else
		*(char *)mempcpy(safe, text, length) = 0;
	return length;
}

void text_put(FILE *stream, const char *text, size_t max)
{
	char safe[5];

	for (size_t at = 0; at < max && text[at];) {
		at += make_safe(safe, text + at, max - at);
		for (const char *byte = safe; *byte; byte++)
			putc_unlocked(*byte, stream);
	}
}

char *text_safe(char *buffer, size_t size, const char *text, size_t max)
{
	char safe[5], *end = buffer;

	*end = 0;
	for (size_t at = 0; at < max && text[at];) {
		at += make_safe(safe, text + at, max - at);
		if (strlen(safe) >= size - (size_t)(end - buffer))
			break;
		end = stpcpy(end, safe);
	}
	return buffer;
}

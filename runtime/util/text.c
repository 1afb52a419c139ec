/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes text of any bytes so that it stays text on a terminal. */
#include <locale.h>
#include <wchar.h>
#include "util/text.h"

size_t text_decode(const char *text, size_t max, uint32_t *code)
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

bool text_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c ||
	       (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

size_t text_printable(const char *text, size_t max)
{
	uint32_t code;
	size_t length = text_decode(text, max, &code);

	return length && !text_is_control(code) ? length : 0;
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

/* Our output is UTF-8 in any locale, so the user's own must not decide. */
static int character_width(uint32_t code)
{
	static locale_t utf8;
	locale_t usual;
	int width;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
	usual = uselocale(utf8);
	width = wcwidth(code);
	uselocale(usual);
	return width < 0 ? 1 : width;
}

int text_width(const char *text, size_t max)
{
	int width = 0;

	for (size_t at = 0; at < max && text[at];) {
		uint32_t code;
		size_t length = text_decode(text + at, max - at, &code);

		width += length > 1 ? character_width(code) : 1;
		at += length ?: 1;
	}
	return width;
}

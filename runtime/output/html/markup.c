/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Writes HTML in which text from a trace stays text, and shows no address.
 *
 * An address's value does not tell whose it is, so each is cut to its offset in a page. The
 * analysis writes an address with at least 12 digits, and any other number with at most 8.
 */
#include "util/units.h"
#include "output/html/markup.h"
#include "util/text.h"

#define ELLIPSIS "\xe2\x80\xa6"

enum {
	OFFSET_DIGITS = 3,
	COUNTER_DIGITS = 6, /* a wr_id this short is no pointer */
	NUMBER_DIGITS = 8,
	POINTER_DIGITS = 16,
};

/* The kernel's own messages print pointers without 0x. */
static bool is_address(const char *text, const char *at, size_t digits)
{
	if (at - text >= 2 && !strncasecmp(at - 2, "0x", 2))
		return digits > NUMBER_DIGITS;
	return digits >= POINTER_DIGITS && strspn(at, "0123456789") < digits;
}

static void put_escaped(FILE *out, const char *text, size_t length)
{
	for (const char *end = text + length; text < end;) {
		const char *plain = text;

		while (text < end && !strchr("&<>\"'", *text))
			text++;
		text_put(out, plain, text - plain);
		if (text < end)
			fprintf(out, "&#%d;", *text++);
	}
}

static void put_without_addresses(FILE *out, const char *text)
{
	const char *pending = text, *at = text;

	while (*at) {
		size_t digits = strspn(at, "0123456789abcdefABCDEF");

		if (digits && is_address(text, at, digits)) {
			put_escaped(out, pending, at - pending);
			fputs(ELLIPSIS, out);
			pending = at + digits - OFFSET_DIGITS;
		}
		at += digits ?: 1;
	}
	put_escaped(out, pending, at - pending);
}

void markup(FILE *out, const char *template, ...)
{
	const size_t slot_length = strlen("{name}");
	va_list args;

	va_start(args, template);
	for (const char *slot; (slot = strchr(template, '{')); template = slot + slot_length) {
		const char *text = va_arg(args, const char *);

		fwrite(template, 1, slot - template, out);
		if (!strncmp(slot, "{name}", slot_length))
			put_escaped(out, text, strlen(text));
		else
			put_without_addresses(out, text);
	}
	fputs(template, out);
	va_end(args);
}

char *markup_format_wr_id(char *text, uint64_t wr_id)
{
	if (wr_id >> 4 * COUNTER_DIGITS)
		return format_phrase(text, "0x" ELLIPSIS "%0*x", OFFSET_DIGITS,
				     (unsigned int)wr_id % (1u << 4 * OFFSET_DIGITS));
	return format_phrase(text, "0x%" PRIx64, wr_id);
}

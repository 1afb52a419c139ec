/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Times, sizes and counts in words. */
#include "util/units.h"

char *format_phrase(char *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, PHRASE_SIZE, format, args);
	va_end(args);
	return text;
}

static char *three_digits(char *text, double value, const char *unit)
{
	return format_phrase(text, "%.*f %s", value < 9.995 ? 2 : value < 99.95, value, unit);
}

char *format_duration(char *text, uint64_t ns)
{
	if (ns < 1000)
		return format_phrase(text, "%" PRIu64 " ns", ns);
	if (ns < 999500)
		return three_digits(text, ns / 1e3, "us");
	if (ns < 999500000)
		return three_digits(text, ns / 1e6, "ms");
	if (ns < 600e9)
		return three_digits(text, ns / 1e9, "s");
	if (ns < 7200e9)
		return three_digits(text, ns / 60e9, "min");
	return three_digits(text, ns / 3600e9, "h");
}

char *format_size(char *text, uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double value = bytes / 1024.0;
	unsigned int unit = 0;

	if (bytes < 1024)
		return format_phrase(text, "%" PRIu64 " B", bytes);
	for (; value >= 1024; value /= 1024)
		unit++;
	if (value == (unsigned int)value)
		return format_phrase(text, "%.0f %s", value, units[unit]);
	return three_digits(text, value, units[unit]);
}

char *format_count(char *text, uint64_t count, const char *noun)
{
	int length = strcspn(noun, "|");

	if (count != 1 && noun[length])
		return format_phrase(text, "%" PRIu64 " %s", count, noun + length + 1);
	return format_phrase(text, "%" PRIu64 " %.*s%s", count, length, noun,
			     count == 1 ? "" : "s");
}

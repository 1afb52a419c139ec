/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Numbers, sizes, times and names, as people type them. */
#include <ctype.h>
#include <strings.h>
#include "cli/cli.h"

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "b", 1 },
	{ "k", 1ull << 10 },
	{ "kb", 1ull << 10 },
	{ "kib", 1ull << 10 },
	{ "m", 1ull << 20 },
	{ "mb", 1ull << 20 },
	{ "mib", 1ull << 20 },
	{ "g", 1ull << 30 },
	{ "gb", 1ull << 30 },
	{ "gib", 1ull << 30 },
	{ "t", 1ull << 40 },
	{ "tb", 1ull << 40 },
	{ "tib", 1ull << 40 },
	{ NULL, 0 },
};

static const struct unit time_units[] = {
	{ "", NS_PER_SECOND },
	{ "ns", 1 },
	{ "us", 1000 },
	{ "\xc2\xb5s", 1000 },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_SECOND },
	{ "sec", NS_PER_SECOND },
	{ "m", 60 * NS_PER_SECOND },
	{ "min", 60 * NS_PER_SECOND },
	{ "h", 3600 * NS_PER_SECOND },
	{ "d", 86400 * NS_PER_SECOND },
	{ NULL, 0 },
};

static bool is_hex(const char *text)
{
	return !strncasecmp(text, "0x", 2);
}

/* A leading 0 does not mean octal: perftest and others pad numbers with zeros. */
static bool parse_number(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, is_hex(text) ? 16 : base);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

/* In integers: a double would round a time in ns. */
static bool parse_scaled(const char *text, const struct unit *unit, uint64_t *value)
{
	uint64_t whole = 0, fraction = 0, divisor = 1;
	const char *at = text;

	for (; isdigit((unsigned char)*at); at++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *at - '0', &whole))
			return false;
	if (*at == '.' && isdigit((unsigned char)at[1]))
		for (at++; isdigit((unsigned char)*at); at++)
			if (divisor < NS_PER_SECOND) {
				fraction = fraction * 10 + (uint64_t)(*at - '0');
				divisor *= 10;
			}
	if (at == text)
		return false;
	at += *at == ' ';
	while (unit->name && strcasecmp(unit->name, at))
		unit++;
	fraction = unit->scale / divisor * fraction + unit->scale % divisor * fraction / divisor;
	return unit->name && !__builtin_mul_overflow(whole, unit->scale, value) &&
	       !__builtin_add_overflow(*value, fraction, value);
}

uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (!parse_number(text, 10, &value) || value < min || value > max)
		cli_wrong_use("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			      min, max, text);
	return value;
}

uint64_t cli_address(const char *option, const char *text)
{
	uint64_t value;

	if (!parse_number(text, strpbrk(text, "abcdefABCDEF") ? 16 : 10, &value))
		cli_wrong_use("%s takes an address, as in 0x7f3b89303040, not '%s'", option, text);
	return value;
}

static const char *format_size(char text[static 32], uint64_t size)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T" };
	size_t power = 0;

	for (; size && size % 1024 == 0 && power + 1 < ARRAY_SIZE(suffixes); power++)
		size /= 1024;
	sprintf(text, "%" PRIu64 "%s", size, suffixes[power]);
	return text;
}

uint64_t cli_size(const char *option, const char *text, uint64_t min, uint64_t max)
{
	char low[32], high[32];
	uint64_t value;

	if (!(is_hex(text) ? parse_number(text, 10, &value)
			   : parse_scaled(text, size_units, &value)))
		cli_wrong_use("%s takes a size such as 4096, 512K or 64M, not '%s'", option, text);
	if (value < min || value > max)
		cli_wrong_use("%s takes a size from %s to %s, not '%s'", option,
			      format_size(low, min), format_size(high, max), text);
	return value;
}

uint64_t cli_duration(const char *option, const char *text)
{
	uint64_t value;

	if (!parse_scaled(text, time_units, &value))
		cli_wrong_use("%s takes a time such as 2, 1.5s, 250ms or 10us, not '%s'", option,
			      text);
	return value;
}

bool cli_is_duration(const char *option, const char *text)
{
	uint64_t value;
	bool is_size = parse_scaled(text, size_units, &value);
	bool is_time = parse_scaled(text, time_units, &value) && !strchr(text, 'M');

	if (!is_size && !parse_scaled(text, time_units, &value))
		cli_wrong_use("%s takes a size such as 100M or a time such as 30min, not '%s'",
			      option, text);
	if (is_size && is_time)
		cli_wrong_use(
			"%s cannot tell whether '%s' is a size or a time: write %.*sM or %.*smin",
			option, text, (int)strcspn(text, " m"), text, (int)strcspn(text, " m"),
			text);
	return !is_size;
}

/* Skips what the kernel, libibverbs and librdmacm put before a constant's name. */
static const char *without_prefix(const char *text)
{
	static const char *const libraries[] = { "IBV_", "IB_", "RDMA_CM_" };

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		size_t length = strlen(libraries[i]);

		if (!strncasecmp(text, libraries[i], length) && strchr(text + length, '_'))
			return strchr(text + length, '_') + 1;
	}
	return text;
}

static void append_choice(char *list, size_t size, const char *choice)
{
	size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length ? ", " : "", choice);
}

uint32_t cli_constant(const char *option, const char *text, enum ibtap_names names)
{
	const struct ibtap_enum *table = ibtap_enum(names);
	char known[1024] = "";
	uint64_t value;

	if (parse_number(text, 10, &value) && value <= UINT32_MAX)
		return (uint32_t)value;
	for (unsigned int i = 0; i < table->count; i++) {
		if (!strcasecmp(table->constants[i].name, without_prefix(text)))
			return table->constants[i].value;
		append_choice(known, sizeof(known), table->constants[i].name);
	}
	cli_wrong_use("%s does not know '%s'; it takes a number or one of: %s", option, text,
		      known);
}

unsigned int cli_choice(const char *option, const char *text, const char *const *choices)
{
	char known[2048] = "";

	for (unsigned int i = 0; choices[i]; i++) {
		if (!strcasecmp(choices[i], text))
			return i;
		append_choice(known, sizeof(known), choices[i]);
	}
	cli_wrong_use("%s does not know '%s'; it takes one of: %s", option, text, known);
}

char *cli_next_item(const char *option, char **list)
{
	char *item = strsep(list, ",");

	if (item && !*item)
		cli_wrong_use("%s was given an empty value", option);
	return item;
}

/* Whether the text is one or more digits, and then exactly `ending`. */
static bool is_number_before(const char *text, const char *ending)
{
	size_t digits = strspn(text, "0123456789");

	return digits && !strcmp(text + digits, ending);
}

char *cli_device(char *text)
{
	char *port = text + strcspn(text, ":/");

	if (port > text && *port && is_number_before(port + 1, ""))
		*port = 0;
	return text;
}

/* The kernel's threads have names such as kworker/0:1. */
char *cli_owner(char *text)
{
	char *pid = strrchr(text, '['), *slash = strrchr(text, '/');

	if (pid && pid > text && is_number_before(pid + 1, "]"))
		*pid = 0;
	return slash && slash[1] && strncmp(text, "kworker/", 8) ? slash + 1 : text;
}

const char *cli_folder(const char *text)
{
	if (!*text)
		cli_wrong_use("--output-dir was given an empty name");
	return text;
}

const char *cli_attachment(const char *text)
{
	static const char *const ways[] = { "direct", "probes", NULL };

	return ways[cli_choice("--attach", text, ways)];
}

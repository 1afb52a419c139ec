/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Describes this machine and this version's records, a line of tab-separated words for each fact.
 */
#include <sys/utsname.h>
#include "trace/description.h"

/* The best of a few tries, since the thread may lose its CPU between two readings. */
static struct ibtap_clocks read_clocks(void)
{
	struct ibtap_clocks best = { 0 };
	uint64_t shortest = UINT64_MAX;

	for (int attempt = 0; attempt < 3; attempt++) {
		uint64_t before = ibtap_now(), realtime = ibtap_clock(CLOCK_REALTIME);
		uint64_t taken = ibtap_now() - before;

		if (taken < shortest) {
			shortest = taken;
			best = (struct ibtap_clocks){ before + taken / 2, realtime };
		}
	}
	return best;
}

void description_of_this_host(struct ibtap_host *host)
{
	struct utsname system = { 0 };

	uname(&system);
	snprintf(host->name, sizeof(host->name), "%s", system.nodename);
	snprintf(host->kernel, sizeof(host->kernel), "%s", system.release);
	ibtap_read_line(host->boot_id, sizeof(host->boot_id), "/proc/sys/kernel/random/boot_id");
	host->start = read_clocks();
}

const char *description_tail_word(enum ibtap_tail tail)
{
	static const char *const words[] = { "NONE", "SGES", "STACK", "TEXT" };

	return tail < ARRAY_SIZE(words) ? words[tail] : NULL;
}

const char *description_format_word(const struct ibtap_field *field)
{
	static const char *const words[] = { "DEC",  "HEX", "ERRNO",	"CODE",
					     "TEXT", "GID", "ENDPOINT", "PAD" };

	if (field->names == IBTAP_NAMES_GID)
		return "GID_TYPE";
	return field->names ? ibtap_enum(field->names)->name : words[field->format];
}

static void put_fact(FILE *out, const char *key, const char *text, size_t size)
{
	fprintf(out, "%s\t", key);
	for (size_t i = 0; i < size && text[i]; i++)
		fputc(text[i] == '\t' || text[i] == '\n' ? ' ' : text[i], out);
	fputc('\n', out);
}

static void put_handed_on(FILE *out, const struct handed_on *by_side)
{
	fputs("handed_on", out);
	for (const struct handed_on *gaps = by_side; gaps <= &by_side[IBTAP_SIDE_USER]; gaps++)
		fprintf(out, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, gaps->control, gaps->data,
			gaps->skipped);
	fputc('\n', out);
}

static void put_events(FILE *out)
{
	for (unsigned int type = 0; type < 256; type++) {
		const struct ibtap_event *event = ibtap_event(type);
		const struct ibtap_layout *layout;

		if (!event)
			continue;
		layout = event->layout;
		fprintf(out, "event\t%u\t%s\t%u\t%s\n", type, event->name, layout->size,
			description_tail_word(layout->tail));
		for (unsigned int i = 0; i < layout->field_count; i++) {
			const struct ibtap_field *field = &layout->fields[i];

			fprintf(out, "field\t%s\t%s\t%u\t%u\t%s\n", field->name, field->type,
				field->offset, field->size, description_format_word(field));
		}
	}
}

static void put_enums(FILE *out)
{
	for (int names = IBTAP_NAMES_NONE + 1; names < IBTAP_NAMES_COUNT; names++) {
		const struct ibtap_enum *list = ibtap_enum(names);

		fprintf(out, "%s\t%s\n", list->is_flags ? "flags" : "enum",
			description_format_word(&(struct ibtap_field){ .names = names }));
		for (unsigned int i = 0; i < list->count; i++)
			fprintf(out, "value\t%s\t%u\n", list->constants[i].name,
				list->constants[i].value);
	}
}

char *description_format(const struct description *description)
{
	const struct ibtap_totals *totals = &description->totals;
	const struct ibtap_host *host = &description->host;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool failed;

	if (!out)
		return NULL;
	put_fact(out, "host", host->name, sizeof(host->name));
	put_fact(out, "kernel", host->kernel, sizeof(host->kernel));
	put_fact(out, "boot_id", host->boot_id, sizeof(host->boot_id));
	fprintf(out, "start\t%" PRIu64 "\t%" PRIu64 "\n", host->start.monotonic,
		host->start.realtime);
	if (description->part)
		fprintf(out, "part\t%u\n", description->part);
	if (*description->series)
		put_fact(out, "series", description->series, sizeof(description->series));
	if (description->has_end)
		fprintf(out,
			"end\t%" PRIu64 "\t%" PRIu64 "\ntotals\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
			"\n",
			description->end.monotonic, description->end.realtime, totals->events,
			totals->lost, totals->skipped);
	if (description->has_end && description->part)
		put_handed_on(out, description->handed_on);
	put_events(out);
	put_enums(out);
	failed = ferror(out);
	if (!fclose(out) && !failed)
		return text;
	free(text);
	return NULL;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A sample as a table of text, or as JSON. */
#include "output/counters/stat_print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "util/text.h"

#define SHOWN MEASURE_SKIPPED /* that one is a note */

static void widen(int *width, int needed)
{
	if (needed > *width)
		*width = needed;
}

static void print_row(const struct view *view, const struct sample *sample, const struct row *row,
		      int label_width, const int *widths)
{
	char label[LABEL_SIZE], figure[FIGURE_SIZE];

	view_label(label, row);
	printf("%s%*s", label, label_width - text_width(label), "");
	for (size_t i = 0; i < SHOWN && !(row->flags & ROW_NOT_VISIBLE); i++)
		printf("  %*s", widths[i],
		       view_figure(figure, view, sample, row, &measures[i], true));
	printf("%s%s\n", *view_remark(row) ? "  " : "", view_remark(row));
}

bool stat_print_text(const struct view *view, const struct sample *sample)
{
	char label[LABEL_SIZE], figure[FIGURE_SIZE], notes[NOTES_MAX][NOTE_SIZE];
	const char *title = view->totals ? "TOTALS" : "PER SECOND";
	const struct row **rows = view_rows(view, sample);
	int label_width = (int)strlen(title), widths[SHOWN];

	if (!rows)
		return false;
	for (size_t i = 0; i < SHOWN; i++)
		widths[i] = view->totals ? 0 : 5;
	for (const struct row **row = rows; *row; row++) {
		widen(&label_width, text_width(view_label(label, *row)));
		for (size_t i = 0; i < SHOWN; i++)
			widen(&widths[i], (int)strlen(view_figure(figure, view, sample, *row,
								  &measures[i], true)));
	}
	printf("%s%-*s", colour_code(stdout, COLOUR_BOLD), label_width, title);
	for (size_t i = 0; i < SHOWN; i++) {
		widen(&widths[i], (int)strlen(measures[i].heading));
		printf("  %*s", widths[i], measures[i].heading);
	}
	printf("%s\n", colour_code(stdout, COLOUR_PLAIN));
	for (const struct row **row = rows; *row; row++)
		print_row(view, sample, *row, label_width, widths);
	for (size_t i = 0, count = view_notes(notes, sample); i < count; i++)
		printf("note: %s\n", notes[i]);
	free(rows);
	return true;
}

static void put_counters(const struct sample *sample, const struct row *row)
{
	for (const struct measure *measure = measures; measure < measures + MEASURES; measure++)
		printf(",\"%s\":%" PRIu64, measure->name, measure_value(measure, &row->counts));
	if (!sample->elapsed)
		return;
	printf(",\"per_second\":");
	for (const struct measure *measure = measures; measure < measures + MEASURES; measure++)
		if (!measure->is_level)
			printf("%c\"%s\":%.3f", measure == measures ? '{' : ',', measure->name,
			       view_rate(sample, row, measure));
	putchar('}');
}

static void put_row(const struct sample *sample, const struct row *row)
{
	printf("{\"name\":");
	text_put_json(stdout, row->key.name, IBTAP_NAME_SIZE);
	if (row->key.side == IBTAP_SIDE_USER && row->key.serial)
		printf(",\"pid\":%u,\"uid\":%u", row->pid, row->uid);
	if (row->key.level == ROW_QP) {
		printf(",\"side\":\"%s\",\"qp_num\":%u,\"device\":",
		       row->key.side == IBTAP_SIDE_USER ? "user" : "kernel", row->key.qp_num);
		text_put_json(stdout, row->key.device, IBTAP_NAME_SIZE);
	}
	if (row->flags & (ROW_BYPASSED | ROW_SPILLED))
		printf(",\"partial\":true");
	if (!(row->flags & ROW_NOT_VISIBLE))
		put_counters(sample, row);
	putchar('}');
}

enum group {
	PROCESSES,
	NOT_VISIBLE,
	KERNEL_USERS,
	QPS,
	GROUPS
};

static enum group group_of(const struct row *row)
{
	if (row->flags & ROW_NOT_VISIBLE)
		return NOT_VISIBLE;
	if (row->key.level != ROW_OWNER)
		return row->key.level == ROW_QP ? QPS : GROUPS;
	return row->key.side == IBTAP_SIDE_USER ? PROCESSES : KERNEL_USERS;
}

static void put_group(const struct sample *sample, const struct row **rows, const char *name,
		      enum group group)
{
	const char *separator = "";

	printf(",\"%s\":[", name);
	for (; *rows; rows++) {
		if (group_of(*rows) != group)
			continue;
		fputs(separator, stdout);
		put_row(sample, *rows);
		separator = ",";
	}
	putchar(']');
}

bool stat_print_json(const struct view *view, const struct sample *sample, const char *left_out)
{
	const struct row **chosen = view_rows(view, sample), **owners;
	char notes[NOTES_MAX][NOTE_SIZE];
	size_t count = view_notes(notes, sample);
	struct view by_owner = *view;

	by_owner.level = ROW_OWNER;
	owners = chosen ? view_rows(&by_owner, sample) : NULL;
	if (!owners) {
		free(chosen);
		return false;
	}
	printf("{\"time\":%.3f,\"seconds\":%.6f",
	       (double)ibtap_clock(CLOCK_REALTIME) / NS_PER_SECOND,
	       (double)sample->elapsed / NS_PER_SECOND);
	if (sample->has_processes) {
		put_group(sample, owners, "processes", PROCESSES);
		put_group(sample, owners, "not_visible", NOT_VISIBLE);
		printf(",\"slotless\":%" PRIu64, sample->slotless);
	}
	if (sample->has_kernel)
		put_group(sample, owners, "kernel", KERNEL_USERS);
	if (view->level == ROW_QP)
		put_group(sample, chosen, "qps", QPS);
	for (const struct row **row = owners; *row; row++) {
		if ((*row)->key.level != ROW_TOTAL)
			continue;
		printf(",\"%s\":", (*row)->key.side == IBTAP_SIDE_USER ? "total" : "kernel_total");
		put_row(sample, *row);
	}
	if (*left_out)
		snprintf(notes[count++], NOTE_SIZE, "%s", left_out);
	printf(",\"notes\":[");
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "," : "", stdout);
		text_put_json(stdout, notes[i], NOTE_SIZE);
	}
	puts("]}");
	free(owners);
	free(chosen);
	return true;
}

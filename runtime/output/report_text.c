/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report as text: on one screen, in full, or for one QP. A table with no rows is left out. */
#include <ctype.h>
#include "output/findings.h"
#include "output/tables/table.h"
#include "util/columns.h"

enum {
	ROWS_SHOWN = 40,
	ROWS_IN_BRIEF = 3,
	BAR_WIDTH = 40,
};

static void print_title(const struct table *table)
{
	printf("\n%s%s%s%s%s\n", colour_code(stdout, COLOUR_BOLD), table->title,
	       colour_code(stdout, COLOUR_PLAIN), table->hint ? "; " : "", table->hint ?: "");
}

static void add_line(struct columns *columns, const struct table_row *row)
{
	char line[row->cells.count * 2 * PHRASE_SIZE], *end = line;

	for_each_item(cell, row->cells) {
		/* Colour codes would count in the width of any column but the last. */
		bool is_red = row->is_failure && cell->kind == CELL_PROSE &&
			      cell == row->cells.at[row->cells.count - 1];

		end += sprintf(end, "\t%s%s%s", is_red ? colour_code(stdout, COLOUR_RED) : "",
			       SAFE(cell->text), is_red ? colour_code(stdout, COLOUR_PLAIN) : "");
	}
	if (row->skipped)
		columns_add(columns, "...\t(%" PRIu64 " more)", row->skipped);
	columns_add(columns, "%s%s%s", line + 1, row->note ? "\n" : "", SAFE(row->note ?: ""));
}

static void print_rows(const struct table *table)
{
	size_t count = table->row->cells.count;
	char alignment[count + 1], headings[count * PHRASE_SIZE], *end = headings;
	struct columns columns = { .alignment = alignment, .indent = "  " };

	for (size_t i = 0; i < count; i++) {
		alignment[i] = table->row->cells.at[i]->kind == CELL_NUMBER ? 'r' : 'l';
		end += sprintf(end, "\t%s", table->row->cells.at[i]->heading);
	}
	alignment[count] = 0;
	for (char *letter = headings; letter < end; letter++)
		*letter = toupper(*letter);
	columns_add(&columns, "%s", headings + 1);
	for_each_item(row, table->rows)
		add_line(&columns, row);
	columns_print(&columns);
}

static void print_histogram(const struct histogram *latency)
{
	unsigned int first = 63 - __builtin_clzll(latency->min | 1),
		     last = 63 - __builtin_clzll(latency->max | 1);
	uint64_t most = 1;

	for (unsigned int octave = first; octave <= last; octave++)
		if (histogram_octave(latency, octave) > most)
			most = histogram_octave(latency, octave);
	putchar('\n');
	for (unsigned int octave = first; octave <= last; octave++) {
		uint64_t count = histogram_octave(latency, octave);

		printf("  from %8s %10" PRIu64 "%s", DURATION(1ull << octave), count,
		       count ? " " : "");
		for (uint64_t i = 0; i * most < count * BAR_WIDTH; i++)
			putchar('#');
		putchar('\n');
	}
}

static void print_table(const struct table *table)
{
	print_title(table);
	if (table->rows.count)
		print_rows(table);
	if (table->omitted)
		printf("  and %" PRIu64 " more, which %s lists\n", table->omitted,
		       OPTION_FOR_MORE(table));
	if (table->not_kept && !table->format->is_brief)
		printf("  and %" PRIu64 " more, which the report does not keep\n", table->not_kept);
	if (table->footnote)
		printf("  %s\n", table->footnote);
	if (table->histogram)
		print_histogram(table->histogram);
}

static void print_sentences(const struct table *table)
{
	print_title(table);
	for_each_item(row, table->rows) {
		fputs("  ", stdout);
		text_put(stdout, row->cells.at[0]->text, SIZE_MAX);
		text_put(stdout, row->note ?: "", SIZE_MAX);
		putchar('\n');
	}
}

void report_text(const struct analysis *analysis, uint32_t qp_num)
{
	struct table_format format = { analysis, qp_num, .most_rows = ROWS_SHOWN };

	print_findings(stdout, analysis, qp_num);
	show_tables(&format,
		    PART_RUNS | (qp_num == UNKNOWN ? PART_STORAGE | PART_DETAILS : PART_ONE_QP),
		    print_table);
	show_tables(&format, PART_COVERAGE, print_sentences);
}

void report_brief(const struct analysis *analysis)
{
	struct table_format format = { analysis, UNKNOWN, .most_rows = ROWS_IN_BRIEF,
				       .is_brief = true };

	print_verdict(stdout, analysis);
	show_tables(&format, PART_RUNS, print_table);
	print_findings_in_brief(analysis);
	show_tables(&format, PART_BRIEF, print_table);
	show_tables(&format, PART_COVERAGE, print_sentences);
	printf("\n--all adds each QP, queue, %sconnection and call site.\n",
	       analysis->refusals.count ? "refused call, " : "");
}

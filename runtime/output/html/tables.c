/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report's tables as HTML. One with no rows is left out, and a long one is folded. */
#include "output/html/page.h"

enum {
	ROWS_MAX = QP_LANES_MAX,
	ROWS_UNFOLDED = 20,
};

static const char *const classes[] = {
	[CELL_NAME] = "", [CELL_NUMBER] = " class=\"n\"", [CELL_PROSE] = " class=\"long\""
};

void page_put_link(const struct page *page, const struct timeline_link *link, const char *text)
{
	const struct lane *lane = lane_of(link->qp);
	uint64_t from = link->from, to = link->to, margin;

	if (link->is_to_slowest_send) {
		lane = lane_of(link->qp ?: slowest_qp_of(page->analysis, link->owner));
		if (!lane || !lane->slowest_count)
			return markup(page->out, "{name}", text);
		from = lane->slowest[0].post_ts;
		to = lane->slowest[0].completion_ts;
	}
	margin = (to - from) / 4 + 1;
	markup(page->out,
	       "<a href=\"#from={name}&amp;to={name}{name}\" title=\"Show on the timeline\">{name}</a>",
	       DIGITS(page_time(page, from > margin ? from - margin : 0)),
	       DIGITS(page_time(page, to + margin)),
	       lane ? PHRASE("&lane=%td", lane - page->plot->lanes) : "", text);
}

static void put_row(const struct page *page, const struct table_row *row, bool has_notes)
{
	fprintf(page->out, "<tr%s%s>", row->is_failure ? " class=\"bad\"" : "",
		row->ts ? PHRASE(" data-time=\"%" PRIu64 "\"", page_time(page, row->ts)) : "");
	for_each_item(cell, row->cells) {
		fprintf(page->out, "<td%s>", classes[cell->kind]);
		if (cell->link.qp || cell->link.is_to_slowest_send)
			page_put_link(page, &cell->link, cell->text);
		else
			markup(page->out, cell->kind == CELL_PROSE ? "{text}" : "{name}",
			       cell->text);
	}
	markup(page->out, has_notes ? "<td class=\"long\">{text}\n" : "\n", row->note ?: "");
}

static void put_rows(const struct page *page, const struct table *table)
{
	bool has_notes = false;

	for_each_item(row, table->rows)
		has_notes = has_notes || row->note;
	fputs("<div class=\"scroll\"><table>\n<thead><tr>", page->out);
	for_each_item(cell, table->row->cells)
		fprintf(page->out, "<th%s>%s", classes[cell->kind], cell->heading);
	fputs(has_notes ? "<th>Notes<tbody>\n" : "<tbody>\n", page->out);
	for_each_item(row, table->rows)
		put_row(page, row, has_notes);
	fputs("</table></div>\n", page->out);
}

static void put_table(const struct table *table)
{
	const struct page *page = table->format->page;
	uint64_t shown = table->rows.count, total = shown + table->omitted + table->not_kept;

	for_each_item(row, table->rows)
		total += row->skipped;
	markup(page->out,
	       "<details id=\"{name}\" class=\"table\"{name}><summary><h2>{name}</h2> <span>{name}{name}{name}</span></summary>\n",
	       table->id, shown <= ROWS_UNFOLDED ? " open" : "", table->title,
	       shown < total ? PHRASE("%" PRIu64 " of %" PRIu64, shown, total) : DIGITS(shown),
	       table->hint ? "; " : "", table->hint ?: "");
	if (shown)
		put_rows(page, table);
	markup(page->out, table->footnote ? "<p>{name}</p></details>\n" : "</details>\n",
	       table->footnote);
}

/* This table starts folded, so that the findings are still at the top of the page. */
static void put_runs(const struct table *table)
{
	const struct page *page = table->format->page;

	markup(page->out,
	       "<details id=\"{name}\"><summary class=\"caveat\">Of the files given, {name}; {name}.</summary>\n",
	       table->id, format_chosen_run(SCRATCH_TEXT, page->analysis->choice), table->hint);
	put_rows(page, table);
	fputs("</details>\n", page->out);
}

static void put_sentences(const struct table *table)
{
	FILE *out = table->format->page->out;

	markup(out, "<section id=\"{name}\">\n<h2>{name}</h2>\n<ul>\n", table->id, table->title);
	for_each_item(row, table->rows)
		markup(out, "<li>{name}{text}</li>\n", row->cells.at[0]->text, row->note ?: "");
	fputs("</ul>\n</section>\n", out);
}

/* Thousands of QPs may fail, so only one table lists them all. */
static bool has_room_for_qp(const struct table *table, const struct qp_summary *qp)
{
	return lane_of(qp) || (table->lists_failed_qps && has_qp_failed(qp));
}

static void put_part(const struct page *page, enum report_part part,
		     void (*put)(const struct table *table))
{
	struct table_format format = { page->analysis, UNKNOWN, ROWS_MAX, .page = page,
				       .has_room_for_qp = has_room_for_qp };

	show_tables(&format, part, put);
}

void page_put_runs(const struct page *page)
{
	put_part(page, PART_RUNS, put_runs);
}

void page_put_storage(const struct page *page)
{
	put_part(page, PART_STORAGE, put_table);
}

void page_put_coverage(const struct page *page)
{
	put_part(page, PART_COVERAGE, put_sentences);
}

void page_put_tables(const struct page *page)
{
	put_part(page, PART_DETAILS, put_table);
}

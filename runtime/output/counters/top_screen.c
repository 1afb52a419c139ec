/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Lays a sample out for the terminal's present size. */
#include "output/counters/top_screen.h"

#include <curses.h>
#include "util/text.h"

enum {
	FIGURE_WIDTH = 8,
	LABEL_WIDTH_MIN = 12,
	HEAD_LINES = 2,
};

/* The columns that a narrow terminal keeps, first. */
static const enum measure_index by_importance[] = {
	MEASURE_TOTAL_BYTES, MEASURE_SEND_BYTES,       MEASURE_RECV_BYTES,
	MEASURE_WRITE_BYTES, MEASURE_READ_BYTES,       MEASURE_TOTAL_COMPLETIONS,
	MEASURE_ERRORS,	     MEASURE_IO_BYTES,	       MEASURE_INTERRUPTS,
	MEASURE_FLUSHES,     MEASURE_SEND_COMPLETIONS, MEASURE_RECV_COMPLETIONS,
	MEASURE_MRS,	     MEASURE_MR_BYTES,	       MEASURE_SKIPPED,
};

struct layout {
	const struct view *view;
	const struct sample *sample;
	int label_width;
	bool shown[MEASURES];
};

/* Cuts the end off, a character at a time, until it fits. */
static void put_text(int line, int column, int width, const char *text)
{
	char cut[NOTE_SIZE];
	size_t length = (size_t)snprintf(cut, sizeof(cut), "%.*s", (int)sizeof(cut) - 1, text);

	while (length && text_width(cut, SIZE_MAX) > width) {
		while (--length && (cut[length] & 0xc0) == 0x80)
			;
		cut[length] = 0;
	}
	if (line >= 0 && line < LINES && column < COLS)
		mvaddstr(line, column, cut);
}

/* The pid and the QP say more than the end of a name. */
static void put_label(int line, int width, const struct row *row)
{
	char label[LABEL_SIZE];
	struct row shortened = *row;

	for (size_t length = IBTAP_NAME_SIZE;
	     text_width(view_label(label, &shortened), SIZE_MAX) > width && length > 2;) {
		shortened.key.name[--length] = 0;
		if (shortened.key.name[length - 1])
			shortened.key.name[length - 1] = '~';
	}
	put_text(line, 0, width, label);
}

static void lay_out(struct layout *layout, const struct row **rows)
{
	unsigned int sort = layout->view->sort;
	char label[LABEL_SIZE];
	bool has_io = false;
	int room;

	layout->label_width = LABEL_WIDTH_MIN;
	for (; *rows; rows++) {
		int width = text_width(view_label(label, *rows), SIZE_MAX) + !!*view_remark(*rows);

		if (width > layout->label_width)
			layout->label_width = width;
		has_io |= (*rows)->counts.of[IBTAP_IO_BYTES] != 0;
	}
	if (layout->label_width > COLS / 2)
		layout->label_width = COLS / 2;
	room = (COLS - layout->label_width) / FIGURE_WIDTH;
	if (sort != SORT_BY_NAME && room-- > 0)
		layout->shown[sort] = true;
	/* It is the only column that has a storage initiator's data. */
	if (has_io && sort != MEASURE_IO_BYTES && room-- > 0)
		layout->shown[MEASURE_IO_BYTES] = true;
	for (size_t i = 0; i < ARRAY_SIZE(by_importance) && room > 0; i++) {
		room -= !layout->shown[by_importance[i]];
		layout->shown[by_importance[i]] = true;
	}
}

static void draw_heading(const struct layout *layout)
{
	int column = layout->label_width;

	mvhline(1, 0, ' ' | A_REVERSE, COLS);
	attrset(A_REVERSE | (layout->view->sort == SORT_BY_NAME ? A_BOLD | A_UNDERLINE : 0));
	put_text(1, 0, column, layout->view->level == ROW_QP ? "OWNER DEV/QP" : "OWNER");
	for (unsigned int i = 0; i < MEASURES; i++) {
		if (!layout->shown[i])
			continue;
		column += FIGURE_WIDTH;
		attrset(A_REVERSE | (layout->view->sort == i ? A_BOLD | A_UNDERLINE : 0));
		put_text(1, column - (int)strlen(measures[i].heading), FIGURE_WIDTH,
			 measures[i].heading);
	}
	attrset(A_NORMAL);
}

static void draw_row(const struct layout *layout, int line, const struct row *row)
{
	bool partial = *view_remark(row) && !(row->flags & ROW_NOT_VISIBLE);
	int column = layout->label_width;
	char figure[FIGURE_SIZE];

	put_label(line, column - partial, row);
	if (partial)
		put_text(line, getcurx(stdscr), 1, "*");
	if (row->flags & ROW_NOT_VISIBLE) {
		put_text(line, column + 2, COLS - column - 2, view_remark(row));
		return;
	}
	for (size_t i = 0; i < MEASURES; i++) {
		if (!layout->shown[i])
			continue;
		column += FIGURE_WIDTH;
		view_figure(figure, layout->view, layout->sample, row, &measures[i], false);
		put_text(line, column - (int)strlen(figure), FIGURE_WIDTH, figure);
	}
}

/* Returns the first line that they take. */
static int draw_notes(const struct screen *screen, const struct sample *sample)
{
	char notes[NOTES_MAX][NOTE_SIZE], port[PHRASE_SIZE];
	size_t count = view_notes(notes, sample);
	bool partial = false;
	int line = LINES;

	for (size_t i = 0; i < sample->count; i++)
		partial |= sample->rows[i].flags & ROW_PARTIAL;
	if (partial)
		strcpy(notes[count++], "* partly visible, or read from rings");
	attrset(A_DIM);
	if (line > 8)
		put_text(--line, 0, COLS,
			 "q quit  v owner/QP  t totals/rates  < > sort  r reverse  arrows scroll");
	attrset(A_NORMAL);
	if (screen->message[0] && line > 5)
		put_text(--line, 0, COLS, screen->message);
	if (view_legend(sample) && line > 5)
		put_text(--line, 0, COLS, view_legend(sample));
	while (count && line > 5)
		put_text(--line, 0, COLS, notes[--count]);
	attrset(A_BOLD);
	for (size_t i = sample->ports ? sample->ports->count : 0; i-- && line > LINES / 2;)
		if (view_port(port, &sample->ports->at[i], screen->view.totals))
			put_text(--line, 0, COLS, port);
	attrset(A_NORMAL);
	return line;
}

void screen_draw(struct screen *screen, const struct sample *sample)
{
	const struct view *view = &screen->view;
	struct layout layout = { .view = view, .sample = sample };
	const struct row **rows = view_rows(view, sample);
	int line = HEAD_LINES;
	char title[NOTE_SIZE];
	long count = 0;

	if (!rows)
		return;
	erase();
	lay_out(&layout, rows);
	draw_heading(&layout);
	while (rows[count] && rows[count]->key.level != ROW_TOTAL)
		count++;
	attrset(A_BOLD);
	for (const struct row **total = rows + count; *total; total++)
		draw_row(&layout, line++, *total);
	screen->page = draw_notes(screen, sample) - line;
	if (screen->first > count - screen->page)
		screen->first = count - screen->page;
	if (screen->first < 0)
		screen->first = 0;
	for (long i = screen->first; i < count && i < screen->first + screen->page; i++)
		draw_row(&layout, line++, rows[i]);
	snprintf(title, sizeof(title), "ibtap top: %s, by %s%s; %ld %s",
		 view->totals ? "totals" : "per second",
		 view->sort == SORT_BY_NAME ? "name" : measures[view->sort].name,
		 view->reversed ? ", reversed" : "", count, count == 1 ? "row" : "rows");
	put_text(0, 0, COLS, title);
	refresh();
	free(rows);
}

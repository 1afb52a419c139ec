/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Rows as people see them, for stat and top. */
#ifndef IBTAP_OUTPUT_COUNTERS_VIEW_H
#define IBTAP_OUTPUT_COUNTERS_VIEW_H

#include "counters/watch.h"

enum {
	LABEL_SIZE = 8 * IBTAP_NAME_SIZE + 32,
	FIGURE_SIZE = 24,
	NOTE_SIZE = 256,
	NOTES_MAX = 9,
	SORT_BY_NAME = MEASURES,
};

struct view {
	enum row_level level; /* ROW_OWNER or ROW_QP */
	unsigned int sort;    /* a measure, or SORT_BY_NAME */
	bool reversed, totals;
};

#define VIEW_HELP                                                                    \
	"      --by owner|qp       a row for each owner (the default), or each QP\n" \
	"      --sort COUNTER      name, or a counter (default total_bytes)\n"       \
	"      --totals            show totals in place of rates\n"

enum {
	VIEW_BY = WATCH_OPTIONS_END,
	VIEW_SORT,
	VIEW_TOTALS,
	VIEW_OPTIONS_END
};

/* clang-format off */
#define VIEW_OPTIONS \
	{ "by", required_argument, NULL, VIEW_BY }, \
	{ "sort", required_argument, NULL, VIEW_SORT }, \
	{ "totals", no_argument, NULL, VIEW_TOTALS }
/* clang-format on */

void view_option(struct view *view, int option);

/* The view's rows in order, then the totals, then NULL; to be freed. NULL if memory has run out. */
const struct row **view_rows(const struct view *view, const struct sample *sample);
/* name:pid or [module], and for a QP its device and number. Safe for a terminal. */
char *view_label(char label[LABEL_SIZE], const struct row *row);
/* What a row's figures do not say, or "". */
const char *view_remark(const struct row *row);
double view_rate(const struct sample *sample, const struct row *row, const struct measure *measure);
/* In at most six characters, but for exact totals. */
char *view_figure(char figure[FIGURE_SIZE], const struct view *view, const struct sample *sample,
		  const struct row *row, const struct measure *measure, bool exact);
/* What the whole sample lacks. Returns how many notes there are. */
size_t view_notes(char notes[NOTES_MAX][NOTE_SIZE], const struct sample *sample);

/* Columns on a terminal, for safe text. */
int text_width(const char *text);

#endif

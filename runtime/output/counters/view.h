/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Rows as people see them, for stat and top. */
#ifndef IBTAP_OUTPUT_COUNTERS_VIEW_H
#define IBTAP_OUTPUT_COUNTERS_VIEW_H

#include "counters/watch.h"
#include "util/units.h"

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

/* The view's rows in order, then the totals, then NULL; to be freed. NULL if memory has run out. */
const struct row **view_rows(const struct view *view, const struct sample *sample);
/* The owner, and for a QP its device and number. Safe for a terminal. */
char *view_label(char label[LABEL_SIZE], const struct row *row);
/* What a row's figures do not say, or "". */
const char *view_remark(const struct row *row);
double view_rate(const struct sample *sample, const struct row *row, const struct measure *measure);
/* In at most seven characters, but for exact totals. A lower bound ends in "+". */
char *view_figure(char figure[FIGURE_SIZE], const struct view *view, const struct sample *sample,
		  const struct row *row, const struct measure *measure, bool exact);
/* What the marks on the figures mean; or NULL if no row has one. */
const char *view_legend(const struct sample *sample);
/* "mlx5_0/1: packet_seq_err +3", with what its error counters have gained; or NULL if nothing. */
char *view_port(char text[PHRASE_SIZE], const struct watched_port *port, bool totals);
/* What the whole sample lacks. Returns how many notes there are. */
size_t view_notes(char notes[NOTES_MAX][NOTE_SIZE], const struct sample *sample);

#endif

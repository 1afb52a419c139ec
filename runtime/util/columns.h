/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Rows of text, in columns that fit their contents. */
#ifndef IBTAP_UTIL_COLUMNS_H
#define IBTAP_UTIL_COLUMNS_H

#include "util/process.h"

/* Zero it, and set the first three. The first row is the heading. */
struct columns {
	const char *alignment; /* 'l' or 'r' for each column */
	const char *indent;
	bool has_bold_heading;
	struct words rows;
};

/*
 * Safe text, with tabs between the cells. What follows a newline is a remark, outside the columns.
 */
#define columns_add(columns, ...) words_add(&(columns)->rows, __VA_ARGS__)
/* Prints the rows on stdout, and frees them. */
void columns_print(struct columns *columns);

#endif

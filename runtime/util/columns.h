/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A table of text whose columns fit their contents. */
#ifndef IBTAP_UTIL_COLUMNS_H
#define IBTAP_UTIL_COLUMNS_H

#include "output/report.h"

enum {
	COLUMNS_MAX = 12,
	ROWS_MAX = 40,
	ROW_SIZE = 1024,
};

struct columns {
	const char *title;
	const char *alignment; /* 'l' or 'r' for each column */
	unsigned int count;
	uint64_t omitted;
	char rows[ROWS_MAX + 1][ROW_SIZE];
};

/* Cells are parted by tabs, here and in each row. */
void columns_start(struct columns *columns, const char *title, const char *alignment,
		   const char *heading);
/* Whether another row fits. If not, it is counted as omitted. */
bool columns_have_room(struct columns *columns);
PRINTF_AT(2) void columns_add(struct columns *columns, const char *format, ...);
/* Prints nothing if there are no rows. */
void columns_print(const struct columns *columns);
void print_title(const char *title);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A table of text whose columns fit their contents. */
#include <string.h>
#include "util/columns.h"

void columns_start(struct columns *columns, const char *title, const char *alignment,
		   const char *heading)
{
	columns->title = title;
	columns->alignment = alignment;
	columns->count = columns->omitted = 0;
	columns_add(columns, "%s", heading);
}

bool columns_have_room(struct columns *columns)
{
	columns->omitted += columns->count > ROWS_MAX;
	return columns->count <= ROWS_MAX;
}

void columns_add(struct columns *columns, const char *format, ...)
{
	va_list args;

	if (!columns_have_room(columns))
		return;
	va_start(args, format);
	vsnprintf(columns->rows[columns->count++], ROW_SIZE, format, args);
	va_end(args);
}

void print_title(const char *title)
{
	printf("\n%s%s%s\n", colour_code(stdout, COLOUR_BOLD), title,
	       colour_code(stdout, COLOUR_PLAIN));
}

static void print_row(const char *cell, const char *alignment, const int *widths)
{
	for (size_t i = 0; *cell && alignment[i]; i++) {
		int length = strcspn(cell, "\t"), width = widths[i];

		if (alignment[i] == 'l')
			width = cell[length] ? -width : 0;
		printf("  %*.*s", width, length, cell);
		cell += length + !!cell[length];
	}
	putchar('\n');
}

void columns_print(const struct columns *columns)
{
	int widths[COLUMNS_MAX] = { 0 };

	if (columns->count == 1)
		return;
	for (unsigned int row = 0; row < columns->count; row++) {
		const char *cell = columns->rows[row];

		for (size_t i = 0; *cell && i < COLUMNS_MAX; i++) {
			int length = strcspn(cell, "\t");

			if (length > widths[i])
				widths[i] = length;
			cell += length + !!cell[length];
		}
	}
	print_title(columns->title);
	for (unsigned int row = 0; row < columns->count; row++)
		print_row(columns->rows[row], columns->alignment, widths);
	if (columns->omitted)
		printf("  and %" PRIu64 " more, which --json lists\n", columns->omitted);
}

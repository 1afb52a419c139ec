/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Rows of text, in columns that fit their contents. */
#include "util/columns.h"
#include "util/message.h"
#include "util/text.h"

enum {
	COLUMNS_MAX = 32
};

/* The length of the next cell, which is then left behind. */
static size_t take_cell(const char **row, const char **cell)
{
	size_t length = strcspn(*row, "\t\n");

	*cell = *row;
	*row += length + ((*row)[length] == '\t');
	return length;
}

static bool has_cell(const struct columns *columns, const char *row, size_t column)
{
	return *row && *row != '\n' && column < COLUMNS_MAX && columns->alignment[column];
}

static void print_row(const struct columns *columns, const char *row, const int *widths)
{
	const char *cell;

	for (size_t i = 0; has_cell(columns, row, i); i++) {
		int length = take_cell(&row, &cell), padding = widths[i] - text_width(cell, length);
		bool is_left = columns->alignment[i] == 'l';

		printf("%s%*s%.*s%*s", i ? "  " : columns->indent, is_left ? 0 : padding, "",
		       length, cell, is_left && *row ? padding : 0, "");
	}
	if (row[0] == '\n' && row[1])
		printf("  %s", row + 1);
}

void columns_print(struct columns *columns)
{
	int widths[COLUMNS_MAX] = { 0 };

	for (size_t line = 0; line < columns->rows.count; line++) {
		const char *row = columns->rows.at[line], *cell;

		for (size_t i = 0; has_cell(columns, row, i); i++) {
			size_t length = take_cell(&row, &cell);

			if (text_width(cell, length) > widths[i])
				widths[i] = text_width(cell, length);
		}
	}
	for (size_t line = 0; line < columns->rows.count; line++) {
		bool is_bold = !line && columns->has_bold_heading;

		fputs(is_bold ? colour_code(stdout, COLOUR_BOLD) : "", stdout);
		print_row(columns, columns->rows.at[line], widths);
		puts(is_bold ? colour_code(stdout, COLOUR_PLAIN) : "");
	}
	words_free(&columns->rows);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sections of the report as text. */
#include "output/text_page.h"

void print_title(const char *title)
{
	printf("\n%s%s%s\n", colour_code(stdout, COLOUR_BOLD), title,
	       colour_code(stdout, COLOUR_PLAIN));
}

void begin_section(struct page *page, const char *title, const char *alignment, const char *heading)
{
	page->title = title;
	page->columns = (struct columns){ .alignment = alignment, .indent = "  " };
	page->omitted = 0;
	columns_add(&page->columns, "%s", heading);
}

bool has_room(struct page *page)
{
	page->omitted += page->columns.rows.count > page->most_rows;
	return !page->omitted;
}

void end_section(struct page *page)
{
	if (page->columns.rows.count == 1)
		return words_free(&page->columns.rows);
	print_title(page->title);
	columns_print(&page->columns);
	if (page->omitted)
		printf("  and %" PRIu64 " more, which %s lists\n", page->omitted,
		       page->is_brief ? "--all" : "--json");
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The text report's sections about processes and jobs. */
#include "output/text_page.h"

/* One plain program that ends well needs no row. */
static bool is_worth_a_row(const struct analysis *analysis, const struct owner_summary *process)
{
	return analysis->has_inspection || process->rank != UNKNOWN || process->signal != UNKNOWN;
}

void print_processes(struct page *page)
{
	const struct analysis *analysis = page->analysis;

	begin_section(page, "Processes", "ll", "PROCESS\tLAST SEEN");
	for (size_t i = 0; i < analysis->processes.count; i++) {
		const struct owner_summary *process = analysis->processes.at[i];

		if (is_worth_a_row(analysis, process) && has_room(page))
			columns_add(&page->columns, "%s\t%s", OWNER_TEXT(analysis, process),
				    SAFE(STATE_TEXT(process, "?")));
	}
	end_section(page);
}

void print_stacks(struct page *page)
{
	begin_section(page, "Processes by call stack", "rll", "COUNT\tPROCESSES\tSTACK");
	for (size_t i = 0; i < page->analysis->stacks.count; i++) {
		const struct stack_group *group = page->analysis->stacks.at[i];

		if (has_room(page))
			columns_add(&page->columns, "%" PRIu64 "\t%s\t%s", group->count,
				    SAFE(group->processes), SAFE(group->stack));
	}
	end_section(page);
}

void print_pauses(struct page *page)
{
	begin_section(page, "Pauses that are no finding", "rrl", "AT\tLENGTH\tWHAT");
	for (size_t i = 0; i < page->analysis->pauses.count; i++) {
		const struct pause *pause = page->analysis->pauses.at[i];

		if (has_room(page))
			columns_add(&page->columns, "%s s\t%s%s\t%s",
				    MOMENT(page->analysis, pause->ts),
				    pause->is_open ? "at least " : "", DURATION(pause->duration),
				    SAFE(pause->text));
	}
	end_section(page);
}

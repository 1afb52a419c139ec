/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sections of the report as text. One with no rows is left out. */
#ifndef IBTAP_OUTPUT_TEXT_PAGE_H
#define IBTAP_OUTPUT_TEXT_PAGE_H

#include "output/report.h"
#include "util/columns.h"

enum {
	ROWS_SHOWN = 40
};

struct page {
	const struct analysis *analysis;
	uint32_t qp_num;
	size_t most_rows; /* of a section */
	bool is_brief;
	/* The section that is being filled. */
	const char *title;
	struct columns columns;
	uint64_t omitted;
};

void print_title(const char *title);
void begin_section(struct page *page, const char *title, const char *alignment,
		   const char *heading);
/* Whether another row fits. If not, it is counted as omitted. */
bool has_room(struct page *page);
void end_section(struct page *page);

/* report_jobs.c: the processes, their stacks and their pauses. */
void print_processes(struct page *page);
void print_stacks(struct page *page);
void print_pauses(struct page *page);
/* report_runs.c */
void print_runs(struct page *page);
/* report_coverage.c */
void print_coverage(const struct page *page);
/* report_storage.c */
void print_commands(struct page *page);
void print_slowest(struct page *page);
void print_ports(struct page *page);

#endif

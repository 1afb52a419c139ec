/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sections of the page. All but the timeline can be read without scripts. */
#ifndef IBTAP_OUTPUT_HTML_PAGE_H
#define IBTAP_OUTPUT_HTML_PAGE_H

#include "output/html/markup.h"
#include "output/html/plot.h"
#include "output/tables/table.h"

struct page {
	FILE *out;
	const struct analysis *analysis;
	const struct plot *plot;
};

/* The scripts count in ns from the trace's first event. */
static inline uint64_t page_time(const struct page *page, uint64_t ts)
{
	return ts > page->analysis->first_ts ? ts - page->analysis->first_ts : 0;
}

/* Strings for markup(). Each lasts to the end of the block. */
#define SECONDS(page, ts) TIME_TEXT((page)->analysis, ts)
#define OWNER_NAME(page, owner) OWNER_ON_HOST((page)->analysis, owner)

/* "mlx5_0 QP 18 of rank 1 job[80]@node", as far as that is known; or nothing. */
char *page_format_peer(char *text, const struct page *page, const struct qp_summary *qp);

/* summary.c */
void page_put_header(const struct page *page);
void page_put_findings(const struct page *page);
/* timeline.c */
void page_put_timeline(const struct page *page);
void page_put_timeline_data(const struct page *page);
/* tables.c */
/* `text` as a link to the timeline; or plain, if the timeline does not have that request. */
void page_put_link(const struct page *page, const struct timeline_link *link, const char *text);
void page_put_runs(const struct page *page);
void page_put_coverage(const struct page *page);
void page_put_storage(const struct page *page);
void page_put_tables(const struct page *page);
/* matrix.c */
void page_put_matrix(const struct page *page);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sections of the page. All but the timeline can be read without scripts. */
#ifndef IBTAP_OUTPUT_HTML_PAGE_H
#define IBTAP_OUTPUT_HTML_PAGE_H

#include "output/html/markup.h"
#include "output/html/plot.h"
#include "output/report.h"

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
#define DIGITS(number) PHRASE("%" PRIu64, (uint64_t)(number))
#define SECONDS(page, ts) PHRASE("%.6f s", page_time(page, ts) / 1e9)
#define OWNER_NAME(page, owner) OWNER_ON_HOST((page)->analysis, owner)
#define QP_TITLE(qp) PHRASE("%s QP %u", (qp)->device, (qp)->qp_num)

/* summary.c */
void page_put_header(const struct page *page);
void page_put_findings(const struct page *page);
void page_put_coverage(const struct page *page);
/* timeline.c */
void page_put_timeline(const struct page *page);
void page_put_timeline_data(const struct page *page);
/* tables.c */
void page_put_tables(const struct page *page);

#endif

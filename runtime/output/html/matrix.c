/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* For a job: how many bytes went from each rank to each other. */
#include <sys/param.h>
#include "output/html/page.h"

enum {
	SIDE_MAX = 64,	   /* past this, neighbouring ranks share a row */
	LABELLED_MAX = 12, /* past this, a cell has no room for its figure */
	SHADES = 5,
};

struct matrix {
	uint32_t side, ranks_per_row, highest;
	uint64_t most;
	struct cell {
		struct amount amount;
		bool has_failed;
	} cells[SIDE_MAX][SIDE_MAX];
};

static bool joins_ranks(const struct qp_summary *qp)
{
	return qp->peer && qp->owner->rank != UNKNOWN && qp->peer->owner->rank != UNKNOWN;
}

static void add_qp(struct matrix *matrix, const struct qp_summary *qp)
{
	uint32_t near = qp->owner->rank / matrix->ranks_per_row,
		 far = qp->peer->owner->rank / matrix->ranks_per_row;
	struct cell *out = &matrix->cells[near][far], *in = &matrix->cells[far][near];

	out->amount.bytes += qp->traffic.send_bytes + qp->traffic.rdma_write_bytes;
	in->amount.bytes += qp->traffic.rdma_read_bytes;
	out->has_failed |= qp->finding ? qp->finding->qp == qp : has_qp_failed(qp);
	out->amount.is_lower_bound |= qp->traffic.lacks_requests;
	matrix->most = MAX(matrix->most, MAX(out->amount.bytes, in->amount.bytes));
}

static char *format_ranks_of(char *text, const struct matrix *matrix, uint32_t row)
{
	uint64_t first = (uint64_t)row * matrix->ranks_per_row,
		 last = MIN(first + matrix->ranks_per_row - 1, matrix->highest);

	return first == last ? format_phrase(text, "%" PRIu64, first)
			     : format_phrase(text, "%" PRIu64 "-%" PRIu64, first, last);
}

#define RANKS(matrix, row) format_ranks_of(SCRATCH_TEXT, matrix, row)

static void put_cell(const struct page *page, const struct matrix *matrix, uint32_t from,
		     uint32_t to)
{
	const struct cell *cell = &matrix->cells[from][to];
	uint64_t bytes = cell->amount.bytes;
	bool is_hidden = !bytes && cell->amount.is_lower_bound;
	const char *figure = bytes || is_hidden ? AMOUNT_TEXT(cell->amount) : "";
	unsigned int shade = bytes ? 1 + (double)bytes / matrix->most * (SHADES - 1) : 0;

	if (!*figure && !cell->has_failed)
		return (void)fputs("<td>", page->out);
	markup(page->out,
	       "<td class=\"shade-{name}{name}\" title=\"{name} to {name}: {name}{name}\">{name}",
	       DIGITS(shade), cell->has_failed ? " broken" : "", RANKS(matrix, from),
	       RANKS(matrix, to), is_hidden ? "not visible" : AMOUNT_TEXT(cell->amount),
	       cell->has_failed ? "; a QP failed" : "",
	       matrix->side <= LABELLED_MAX || is_hidden ? figure : "");
}

void page_put_matrix(const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	struct matrix matrix = { 0 };

	for (size_t i = 0; i < analysis->qps.count; i++)
		if (joins_ranks(analysis->qps.at[i]))
			matrix.highest =
				MAX(matrix.highest, MAX(analysis->qps.at[i]->owner->rank,
							analysis->qps.at[i]->peer->owner->rank));
	if (!matrix.highest)
		return;
	matrix.ranks_per_row = matrix.highest / SIDE_MAX + 1;
	matrix.side = matrix.highest / matrix.ranks_per_row + 1;
	for (size_t i = 0; i < analysis->qps.count; i++)
		if (joins_ranks(analysis->qps.at[i]))
			add_qp(&matrix, analysis->qps.at[i]);
	markup(page->out,
	       "<section id=\"matrix\">\n<h2>Rank by rank</h2>\n<p class=\"hint\">Bytes from the row's rank to the column's, "
	       "over connected QPs whose two ends were recorded. A red frame marks a QP that failed.{name}</p>\n"
	       "<div class=\"scroll\"><table class=\"{name}\">\n<tr><td>",
	       analysis->folded_qps ? PHRASE(" It lacks %s that ended long before the others.",
					     COUNT(analysis->folded_qps, "QP"))
				    : "",
	       matrix.side <= LABELLED_MAX ? "labelled" : "dense");
	for (uint32_t to = 0; to < matrix.side; to++)
		markup(page->out, "<th scope=\"col\">{name}", RANKS(&matrix, to));
	for (uint32_t from = 0; from < matrix.side; from++) {
		markup(page->out, "\n<tr><th scope=\"row\">{name}", RANKS(&matrix, from));
		for (uint32_t to = 0; to < matrix.side; to++)
			put_cell(page, &matrix, from, to);
	}
	fputs("\n</table></div>\n</section>\n", page->out);
}

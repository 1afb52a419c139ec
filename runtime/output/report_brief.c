/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report on one screen: the verdict, the findings, a row for each user, and what was not seen.
 */
#include "output/findings.h"
#include "output/text_page.h"

enum {
	USERS_SHOWN = 16,
	ROWS_IN_BRIEF = 3,
};

static bool is_involved(const struct analysis *analysis, const struct owner_summary *owner)
{
	for (size_t i = 0; i < analysis->findings.count && i < FINDINGS_IN_BRIEF; i++)
		if ((analysis->findings.at[i]->culprit ?: analysis->findings.at[i]->owner) == owner)
			return true;
	return false;
}

static char *format_figures(char *text, const struct owner_summary *owner)
{
	const struct traffic *traffic = &owner->traffic;

	return format_phrase(
		text, "%s\t%s\t%s\t%s\t%s\t%s", AMOUNT_TEXT(amount_out(traffic)),
		AMOUNT_TEXT(amount_in(traffic)),
		traffic->is_visible ? PHRASE("%" PRIu64, traffic->errors + traffic->refused) : "-",
		QUANTILE_TEXT(&traffic->latency, 500), QUANTILE_TEXT(&traffic->latency, 990),
		traffic->is_visible ? PHRASE("%" PRIu64, traffic->latency.count) : "-");
}

/* Ranks first, in their order; then the other users, the busiest first. NULL for an index to skip.
 */
static const struct owner_summary *user_at(const struct analysis *analysis, size_t index)
{
	const struct owner_summary *user;

	if (index >= analysis->processes.count) {
		user = analysis->owners.at[index - analysis->processes.count];
		return user->rank == UNKNOWN || !user->is_watched ? user : NULL;
	}
	user = analysis->processes.at[index];
	return user->rank != UNKNOWN || (!user->qps &&
					 (analysis->has_inspection || is_involved(analysis, user)))
		       ? user
		       : NULL;
}

/* Those that a finding names get their rows, wherever they stand. */
static void print_users(struct page *page)
{
	const struct analysis *analysis = page->analysis;
	size_t count = analysis->processes.count + analysis->owners.count, reserved = 0;
	bool has_traffic = analysis->total.is_visible;

	for (size_t i = 0; i < count && reserved < USERS_SHOWN; i++)
		reserved += user_at(analysis, i) && is_involved(analysis, user_at(analysis, i));
	if (has_traffic)
		begin_section(
			page,
			"Users; the latency is from post to completion, of so many signaled sends",
			"lrrrrrrrl", "OWNER\tQPS\tOUT\tIN\tERRORS\tP50\tP99\tOF\tLAST SEEN");
	else
		begin_section(page, "Users", "lrl", "OWNER\tQPS\tLAST SEEN");
	for (size_t i = 0, others = USERS_SHOWN - reserved; i < count; i++) {
		const struct owner_summary *user = user_at(analysis, i);
		size_t *room =
			user && reserved && is_involved(analysis, user) ? &reserved : &others;

		page->omitted += user && !*room;
		if (!user || !*room)
			continue;
		--*room;
		columns_add(&page->columns, "%s\t%" PRIu64 "%s%s\t%s", OWNER_TEXT(analysis, user),
			    user->used_qps, has_traffic ? "\t" : "",
			    has_traffic ? format_figures(SCRATCH_TEXT, user) : "",
			    SAFE(STATE_TEXT(user, "-")));
	}
	end_section(page);
}

void report_brief(const struct analysis *analysis)
{
	struct page page = { .analysis = analysis,
			     .qp_num = UNKNOWN,
			     .most_rows = ROWS_IN_BRIEF,
			     .is_brief = true };

	print_verdict(stdout, analysis);
	print_runs(&page);
	print_findings_in_brief(analysis);
	print_users(&page);
	print_stacks(&page);
	if (!analysis->findings.count)
		print_pauses(&page);
	print_commands(&page);
	print_coverage(&page);
	printf("\n--all adds each QP, queue, %sconnection and call site.\n",
	       analysis->refusals.count ? "refused call, " : "");
}

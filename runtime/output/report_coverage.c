/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The text report's last section: what the traces do not show. */
#include "output/text_page.h"

static void print_clock(const struct host_summary *host, const struct host_summary *first)
{
	uint64_t correction =
		host->correction < 0 ? -(uint64_t)host->correction : (uint64_t)host->correction;

	printf("  The clock of %s ", SAFE(host->name));
	if (correction)
		printf("was %s %s %s's and has been corrected; it now ", DURATION(correction),
		       host->correction < 0 ? "ahead of" : "behind", SAFE(first->name));
	if (host->is_bounded)
		printf("agrees with %s's to within %s, going by their traffic.\n",
		       SAFE(first->name), DURATION(host->error));
	else
		printf("cannot be checked against %s's: that takes a connection that both files hold.\n",
		       SAFE(first->name));
}

/* Of many hosts, the one whose clock is least known stands for all. */
static void print_clocks(const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	const struct host_summary *worst = NULL;

	for (size_t i = 1; i < analysis->hosts.count; i++) {
		const struct host_summary *host = analysis->hosts.at[i];

		if (!page->is_brief)
			print_clock(host, analysis->hosts.at[0]);
		else if (!worst ||
			 (worst->is_bounded && (!host->is_bounded || host->error > worst->error)))
			worst = host;
	}
	if (worst)
		print_clock(worst, analysis->hosts.at[0]);
}

static void print_rest(const struct page *page, uint64_t count, const char *noun)
{
	if (count > page->most_rows)
		printf("  and %s, which %s lists\n", COUNT(count - page->most_rows, noun),
		       page->is_brief ? "--all" : "--json");
}

static void print_unrecorded_peers(const struct page *page)
{
	const struct analysis *analysis = page->analysis;

	if (analysis->missing_ranks)
		printf("  Not in these files: %s.\n", analysis->missing_ranks);
	for (size_t i = 0; i < analysis->unrecorded_peers.count && i < page->most_rows; i++) {
		const struct unrecorded_peer *peer = analysis->unrecorded_peers.at[i];

		printf("  Not recorded: the peer of %s%s%s.\n", COUNT(peer->qps, "QP"),
		       peer->address ? PHRASE(", at %s", peer->address) : "",
		       peer->host ? SAFE(PHRASE(" (%s on %s)", peer->device, peer->host->name))
				  : "");
	}
	print_rest(page, analysis->unrecorded_peers.count, "more such address|more such addresses");
}

static void print_problems(const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	size_t problems = 0;

	for (size_t i = 0; i < analysis->files.count; i++)
		if (analysis->files.at[i]->problem && problems++ < page->most_rows)
			printf("  %s\n", SAFE(FILE_PROBLEM(analysis, analysis->files.at[i])));
	print_rest(page, problems, "more such file");
}

static void print_unreadable_files(const struct page *page)
{
	size_t count = count_unreadable_files(page->analysis);

	for (size_t i = 0; i < count && i < page->most_rows; i++)
		printf("  Left out: %s\n", SAFE(page->analysis->choice->unreadable.problems.at[i]));
	print_rest(page, count, "more unreadable file");
}

/* Returns the number of notices printed so far. */
static size_t print_some_notices(const struct page *page, bool are_early_ends, size_t printed)
{
	const struct analysis *analysis = page->analysis;

	for (size_t i = 0; i < analysis->notices.count && printed < page->most_rows; i++) {
		const struct notice_summary *notice = analysis->notices.at[i];

		if ((notice->kind == IBTAP_NOTICE_ENDED_EARLY) != are_early_ends)
			continue;
		printf("  %s: ", NAMED(NOTICE, notice->kind));
		text_put(stdout, notice->text, SIZE_MAX);
		putchar('\n');
		printed++;
	}
	return printed;
}

/* An early end comes first, since it limits all the rest. */
static void print_notices(const struct page *page)
{
	const struct analysis *analysis = page->analysis;

	print_some_notices(page, false, print_some_notices(page, true, 0));
	print_rest(page, analysis->notices.count, "more notice");
	if (analysis->omitted_notices)
		printf("  and %s, which ibtap dump shows\n",
		       COUNT(analysis->omitted_notices, "more notice"));
}

void print_coverage(const struct page *page)
{
	const struct analysis *analysis = page->analysis;

	print_title("Coverage");
	printf("  %s over %s; %" PRIu64 " lost.\n", COUNT(analysis->events, "event"),
	       DURATION(analysis->last_ts - analysis->first_ts), analysis->lost);
	if (analysis->skipped)
		printf("  %s went unrecorded, each with an unknown number of events.\n",
		       COUNT(analysis->skipped, "call"));
	if (analysis->total.unmatched)
		printf("  The trace lacks the request for %s.\n",
		       COUNT(analysis->total.unmatched, "completion"));
	if (analysis->has_inspection)
		puts("  An inspection sees states and progress from outside, and no requests.");
	if (analysis->unrecorded_qps && analysis->has_recording)
		printf("  The traffic of %s is not visible. To see a program's, start it with ibtap record -- COMMAND.\n",
		       COUNT(analysis->unrecorded_qps, "QP"));
	if (analysis->bypassed_qps)
		printf("  The traffic of %s is not visible. " BYPASS_CURE "\n",
		       COUNT(analysis->bypassed_qps, "QP"));
	if (has_lower_bounds(&analysis->total))
		puts("  " LOWER_BOUNDS_EXPLAINED);
	if (analysis->folded_qps)
		printf("  %s with no finding, and count in the sums only.\n",
		       COUNT(analysis->folded_qps, "QP ended or fell idle|QPs ended or fell idle"));
	print_unrecorded_peers(page);
	if (analysis->ambiguous_qps)
		printf("  The peer of %s is not named: several fit, and no address tells them apart.\n",
		       COUNT(analysis->ambiguous_qps, "QP"));
	print_clocks(page);
	print_unreadable_files(page);
	print_problems(page);
	print_notices(page);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report's last section: what the traces do not show. */
#include "output/tables/table.h"

/* `quote` is what a trace itself says, or NULL. It comes last, and the page cuts its addresses. */
PRINTF_AT(3) static void add_quote(struct table *table, const char *quote, const char *format, ...)
{
	va_list args;

	add_row_if(table, true);
	table->row->note = quote;
	va_start(args, format);
	add_name(table, NULL, arena_vprintf(&table->arena, format, args));
	va_end(args);
}

#define add_sentence(table, ...) add_quote(table, NULL, __VA_ARGS__)

/* Counts one more item of a list. After the list, add_rest tells of those that had no room. */
static bool has_room(const struct table *table, size_t *count)
{
	return ++*count <= table->format->most_rows;
}

static void add_rest(struct table *table, uint64_t count, const char *noun)
{
	if (count > table->format->most_rows)
		add_sentence(table, "and %s, which %s lists",
			     COUNT(count - table->format->most_rows, noun), OPTION_FOR_MORE(table));
}

static void add_clock(struct table *table, const struct host_summary *host, const char *first)
{
	uint64_t by =
		host->correction < 0 ? -(uint64_t)host->correction : (uint64_t)host->correction;
	const char *corrected =
		PHRASE("was %s %s %s's and has been corrected; it now ", DURATION(by),
		       host->correction < 0 ? "ahead of" : "behind", first);
	const char *agreement =
		host->is_bounded
			? PHRASE("agrees with %s's to within %s, going by their traffic", first,
				 DURATION(host->error))
			: PHRASE("cannot be checked against %s's: that takes a connection that both files hold",
				 first);

	add_sentence(table, "The clock of %s %s%s.", host->name, by ? corrected : "", agreement);
}

/* On the first screen, the host whose clock is least known stands for all. */
static void add_clocks(struct table *table, const struct analysis *analysis)
{
	const struct host_summary *worst = NULL;

	for (size_t i = 1; i < analysis->hosts.count; i++) {
		const struct host_summary *host = analysis->hosts.at[i];

		if (!table->format->is_brief)
			add_clock(table, host, analysis->hosts.at[0]->name);
		else if (!worst ||
			 (worst->is_bounded && (!host->is_bounded || host->error > worst->error)))
			worst = host;
	}
	if (worst)
		add_clock(table, worst, analysis->hosts.at[0]->name);
}

static void add_unrecorded_peers(struct table *table, const struct analysis *analysis)
{
	size_t count = 0;

	if (analysis->missing_ranks)
		add_sentence(table, "Not in these files: %s.", analysis->missing_ranks);
	for_each_item(peer, analysis->unrecorded_peers)
		if (has_room(table, &count))
			add_sentence(
				table, "Not recorded: the peer of %s%s%s.", COUNT(peer->qps, "QP"),
				peer->address ? PHRASE(", at %s", peer->address) : "",
				peer->host ? PHRASE(" (%s on %s)", peer->device, peer->host->name)
					   : "");
	add_rest(table, count, "more such address|more such addresses");
}

/* The page is made to be passed on, so it names a file without its folder. */
static const char *file_name(const struct table *table, const char *path)
{
	return table->format->page ? basename(path) : path;
}

static void add_unreadable_files(struct table *table, const struct analysis *analysis)
{
	size_t count = count_unreadable_files(analysis);

	for (size_t i = 0; i < count && i < table->format->most_rows; i++) {
		const char *path = analysis->choice->unreadable.paths.at[i];
		const char *problem = analysis->choice->unreadable.problems.at[i];
		const char *named = strstr(problem, path);

		add_quote(table, named ? named + strlen(path) : problem, "Left out: %.*s%s%s",
			  named ? (int)(named - problem) : 0, problem, file_name(table, path),
			  named ? "" : ": ");
	}
	add_rest(table, count, "more unreadable file");
}

static void add_file_problems(struct table *table, const struct analysis *analysis)
{
	size_t count = 0;

	/* The problem of a repeated file names that file already. */
	for_each_item(file, analysis->files)
		if (file->problem && has_room(table, &count))
			add_quote(table, file->problem, "%s",
				  file->repeats ? ""
						: PHRASE("%s: ", file_name(table, file->path)));
	add_rest(table, count, "more such file");
}

/* An early end comes first, since it limits all the rest. */
static void add_notices(struct table *table, const struct analysis *analysis)
{
	size_t count = 0;

	for_each_item(notice, analysis->notices)
		if (notice->kind == IBTAP_NOTICE_ENDED_EARLY && has_room(table, &count))
			add_quote(table, notice->text, "%s: ", NAMED(NOTICE, notice->kind));
	for_each_item(notice, analysis->notices)
		if (notice->kind != IBTAP_NOTICE_ENDED_EARLY && has_room(table, &count))
			add_quote(table, notice->text, "%s: ", NAMED(NOTICE, notice->kind));
	add_rest(table, count, "more notice");
	if (analysis->omitted_notices)
		add_sentence(table, "and %s, which ibtap dump shows",
			     COUNT(analysis->omitted_notices, "more notice"));
}

static bool has_approximate_times(const struct analysis *analysis)
{
	for_each_item(process, analysis->processes)
		if (process->time.is_approximate)
			return true;
	return false;
}

void fill_coverage(struct table *table, const struct analysis *analysis)
{
	add_sentence(table, "%s over %s; %" PRIu64 " lost.", COUNT(analysis->events, "event"),
		     DURATION(analysis->last_ts - analysis->first_ts), analysis->lost);
	if (analysis->lost && table->format->page)
		add_note(table, " Figures are too low where the timeline is shaded.");
	if (analysis->skipped)
		add_sentence(table, "%s went unrecorded, each with an unknown number of events.",
			     COUNT(analysis->skipped, "call"));
	if (analysis->total.older && !table->format->is_brief)
		add_sentence(table, "%s of requests from before the recording, as is normal.",
			     COUNT(analysis->total.older, "completion was|completions were"));
	if (analysis->total.unmatched > analysis->total.older)
		add_sentence(
			table, "The trace lacks the request for %s.",
			COUNT(analysis->total.unmatched - analysis->total.older, "completion"));
	if (analysis->total.latency.uncertain)
		add_sentence(
			table,
			"%s may be too short: the sends share a wr_id, on a queue whose history has a gap.",
			COUNT(analysis->total.latency.uncertain, "latency|latencies"));
	if (analysis->uncompared_buffers)
		add_sentence(table,
			     "%s not checked for races, since too many others were in flight.",
			     COUNT(analysis->uncompared_buffers, "buffer was|buffers were"));
	if (analysis->has_inspection)
		add_sentence(
			table,
			"An inspection sees states and progress from outside, and no requests.");
	if (analysis->unrecorded_qps && analysis->has_recording)
		add_sentence(
			table,
			"The traffic of %s is not visible. To see a program's, start it with ibtap record -- COMMAND.",
			COUNT(analysis->unrecorded_qps, "QP"));
	if (analysis->bypassed_qps)
		add_sentence(table, "The traffic of %s is not visible. " BYPASS_FIX,
			     COUNT(analysis->bypassed_qps, "QP"));
	if (analysis->followed_qps)
		add_sentence(
			table,
			"The traffic of %s read from rings that the program drives itself. Its times are approximate, at worst to %s, and its polls, posted receives and latencies are not known.",
			COUNT(analysis->followed_qps, "QP was|QPs was"),
			DURATION(analysis->longest_look));
	if (has_approximate_times(analysis))
		add_sentence(
			table,
			"Where polls do not tell a wait from work, a long gap counts as own time unless the order of messages shows a wait.");
	if (has_lower_bounds(&analysis->total))
		add_sentence(
			table,
			"Bytes marked >= are lower bounds, and - means that none were seen: some requests, of that end or of its peer, are not in the trace.");
	if (analysis->folded_qps)
		add_sentence(table, "%s with no finding, and count in the sums only.",
			     COUNT(analysis->folded_qps,
				   "QP ended or fell idle|QPs ended or fell idle"));
	add_unrecorded_peers(table, analysis);
	if (analysis->ambiguous_qps)
		add_sentence(
			table,
			"The peer of %s is not named: several fit, and no address tells them apart.",
			COUNT(analysis->ambiguous_qps, "QP"));
	add_clocks(table, analysis);
	add_unreadable_files(table, analysis);
	add_file_problems(table, analysis);
	add_notices(table, analysis);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a reader needs first: what was traced, the findings, and what the traces lack. */
#include "output/html/page.h"
#include "trace/words.h"

static bool has_blind_spots(const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->files.count; i++)
		if (analysis->files.at[i]->problem)
			return true;
	return analysis->lost || analysis->skipped || analysis->notices.count ||
	       analysis->unrecorded_qps || analysis->bypassed_qps || analysis->ambiguous_qps ||
	       analysis->qps_to_unrecorded || analysis->missing_ranks ||
	       count_unreadable_files(analysis);
}

static void put_figure(const struct page *page, const char *id, const char *label,
		       const char *value, bool is_bad)
{
	markup(page->out,
	       "<div id=\"{name}\" class=\"{name}\"><dt>{name}</dt><dd>{name}</dd></div>\n", id,
	       is_bad ? "bad" : "", label, value);
}

static void put_files(const struct page *page)
{
	enum {
		UNFOLDED = 2
	};
	const struct analysis *analysis = page->analysis;
	bool is_folded = analysis->files.count > UNFOLDED;

	if (is_folded)
		markup(page->out,
		       "<details id=\"files\"><summary class=\"file\">{name} from {name}, recorded at {name}</summary>\n",
		       COUNT(analysis->files.count, "file"), COUNT(analysis->hosts.count, "host"),
		       format_date(SCRATCH_TEXT, analysis->files.at[0]->described.start.realtime));
	for (size_t i = 0; i < analysis->files.count; i++) {
		const struct file_summary *file = analysis->files.at[i];

		markup(page->out,
		       "<p class=\"file\"><b>{name}</b>, recorded on {name} (Linux {name}) at {name}</p>\n",
		       basename(file->path), file->host->name, file->described.kernel,
		       format_date(SCRATCH_TEXT, file->described.start.realtime));
	}
	if (is_folded)
		fputs("</details>\n", page->out);
}

static void put_runs(const struct page *page)
{
	const struct file_choice *choice = page->analysis->choice;

	markup(page->out,
	       "<details id=\"runs\"><summary class=\"caveat\">Of the files given, {name}. Choose with "
	       "<code>--run N</code>, or join them with <code>--run all</code>.</summary>\n",
	       format_chosen_run(SCRATCH_TEXT, choice));
	for (size_t i = 0; i < choice->run_count; i++) {
		const struct run *run = &choice->runs[i];

		markup(page->out,
		       "<p class=\"file\"><b>Run {name}</b>, {name} from {name}: {name}</p>\n",
		       DIGITS(i + 1), COUNT(run->paths.count, "file"),
		       format_date(SCRATCH_TEXT, run->start_realtime),
		       format_run_findings(SCRATCH_TEXT, run));
	}
	fputs("</details>\n", page->out);
}

static void put_latency(const struct page *page)
{
	const struct histogram *latency = &page->analysis->total.latency;

	markup(page->out,
	       "<div id=\"latency\"><dt>Latency of {name}: p50 / p99 / max</dt><dd>{name} / {name} / ",
	       COUNT(latency->count, "signaled send"), QUANTILE_TEXT(latency, 500),
	       QUANTILE_TEXT(latency, 990));
	page_put_maximum(page, slowest_qp_of(page->analysis, NULL));
	fputs("</dd></div>\n", page->out);
}

void page_put_header(const struct page *page)
{
	const struct analysis *analysis = page->analysis;
	const struct traffic *total = &analysis->total;
	uint64_t bytes = traffic_bytes(total) + total->deduced_bytes;
	bool is_lower_bound = !total->is_visible || has_lower_bounds(total);
	uint64_t findings = analysis->findings.count + analysis->omitted_findings;

	fputs("<header>\n<h1>RDMA trace report</h1>\n", page->out);
	put_files(page);
	if (has_several_runs(analysis))
		put_runs(page);
	fputs("<dl class=\"figures\">\n", page->out);
	put_figure(page, "finding-count", "Findings", DIGITS(findings), findings);
	put_figure(page, "duration", "Duration", DURATION(page->plot->span), false);
	put_figure(page, "event-count", "Events", DIGITS(analysis->events), false);
	put_figure(page, "lost-count", "Events lost", DIGITS(analysis->lost), analysis->lost);
	put_figure(page, "qp-count", "QPs", DIGITS(analysis->qps.count + analysis->folded_qps),
		   false);
	put_figure(page, "bytes", is_lower_bound && bytes ? "Traffic, at least" : "Traffic",
		   is_lower_bound && !bytes ? "none visible" : SIZE(bytes), false);
	if (total->latency.count)
		put_latency(page);
	fputs("</dl>\n</header>\n", page->out);
}

static void put_fact(const struct page *page, const char *label, const char *text)
{
	if (text && *text)
		markup(page->out, "<dt>{name}</dt><dd>{text}</dd>\n", label, text);
}

static void put_finding(const struct page *page, size_t index)
{
	const struct finding *finding = page->analysis->findings.at[index];
	const struct lane *lane = page->plot->finding_lanes[index];
	const char *certainty = finding->is_observed ? "observed" : "inferred";
	const char *number = DIGITS(index + 1);

	markup(page->out,
	       "<article class=\"finding {name}\" id=\"finding-{name}\" data-time=\"{name}\" data-lane=\"{name}\" "
	       "data-request=\"{name}\" data-key=\"{name}\">\n"
	       "<h3><span class=\"number\">{name}</span> <span class=\"cause\">{name}</span> "
	       "<span class=\"certainty\">{name}</span> <span class=\"where\">{name}{name}{name}</span> "
	       "<a class=\"moment\" href=\"#moment-{name}\" title=\"Show on the timeline\">at {name}</a></h3>\n"
	       "<p>{text}</p>\n<dl>\n",
	       certainty, number, DIGITS(page_time(page, finding->ts)),
	       lane ? DIGITS(lane - page->plot->lanes) : "-1",
	       finding->request_ts ? DIGITS(page_time(page, finding->request_ts)) : "-1",
	       finding->key ?: "", number, finding->cause, certainty,
	       OWNER_NAME(page, finding->owner),
	       finding->device ? PHRASE(", %s", finding->device) : "",
	       finding->qp_num == UNKNOWN ? "" : PHRASE(" QP %u", finding->qp_num), number,
	       SECONDS(page, finding->ts), finding->text);
	put_fact(page, "Request", finding->request);
	put_fact(page, "Result", finding->result);
	if (finding->flushes)
		put_fact(page, "Flushed", COUNT(finding->flushes, "request"));
	if (finding->count > 1)
		put_fact(page, "Repeats",
			 PHRASE("%" PRIu64 " times in all, the last at %s", finding->count,
				SECONDS(page, finding->last_ts)));
	for (unsigned int i = 0; i < finding->evidence_count; i++)
		markup(page->out, i ? "<dd>{text}</dd>\n" : "<dt>Evidence</dt><dd>{text}</dd>\n",
		       finding->evidence[i]);
	for (unsigned int i = 0; i < finding->citation_count; i++)
		markup(page->out, "<dd class=\"cited\" data-time=\"{name}\" hidden>{text}</dd>\n",
		       DIGITS(page_time(page, finding->citations[i].ts)),
		       finding->citations[i].text);
	put_fact(page, "Change", finding->advice);
	fputs("</dl>\n</article>\n", page->out);
}

void page_put_findings(const struct page *page)
{
	enum {
		UNFOLDED = 5
	};
	const struct analysis *analysis = page->analysis;
	size_t count = analysis->findings.count;

	fputs("<section id=\"findings\">\n<h2>Findings</h2>\n", page->out);
	for (size_t i = 0; i < count; i++) {
		if (i == UNFOLDED)
			markup(page->out, "<details><summary>{name}</summary>\n",
			       COUNT(count - i, "more finding"));
		put_finding(page, i);
	}
	if (count > UNFOLDED)
		fputs("</details>\n", page->out);
	/* It holds only our own words and numbers. */
	if (!count) {
		fputs("<p class=\"none\">", page->out);
		print_verdict(page->out, analysis);
		fputs("</p>\n", page->out);
	}
	if (analysis->omitted_findings)
		markup(page->out, "<p class=\"caveat\">{name} did not fit in the report.</p>\n",
		       COUNT(analysis->omitted_findings, "more finding"));
	if (has_blind_spots(analysis))
		fputs("<p class=\"caveat\">The trace does not show everything that happened: see "
		      "<a href=\"#coverage\">what was not visible</a>.</p>\n",
		      page->out);
	fputs("</section>\n", page->out);
}

static void put_count(const struct page *page, const char *template, uint64_t count,
		      const char *noun)
{
	if (count)
		markup(page->out, template, COUNT(count, noun));
}

static void put_clock(const struct page *page, const struct host_summary *host)
{
	const char *first = page->analysis->hosts.at[0]->name;

	if (host->is_bounded)
		markup(page->out,
		       "<li>Times of {name} are within {name} of those of {name}.</li>\n",
		       host->name, DURATION(host->error), first);
	else
		markup(page->out,
		       "<li>The clock of {name} could not be checked against that of {name}.</li>\n",
		       host->name, first);
}

/* The page names files without their folders. */
static void put_unreadable_file(const struct page *page, const char *path, const char *problem)
{
	const char *named = strstr(problem, path);

	markup(page->out, "<li>Left out: {name}{name}{text}</li>\n",
	       named ? PHRASE("%.*s", (int)(named - problem), problem) : "", basename(path),
	       named ? named + strlen(path) : PHRASE(": %s", problem));
}

void page_put_coverage(const struct page *page)
{
	const struct analysis *analysis = page->analysis;

	fputs("<section id=\"coverage\">\n<h2>What was not visible</h2>\n<ul>\n", page->out);
	if (!has_blind_spots(analysis))
		fputs("<li>No event was lost, and the recording gave no warning.</li>\n",
		      page->out);
	put_count(page,
		  "<li>Lost: {name}. Figures are too low where the timeline is shaded.</li>\n",
		  analysis->lost, "event");
	put_count(page, "<li>Unrecorded: {name}, each with an unknown number of events.</li>\n",
		  analysis->skipped, "call");
	put_count(page, "<li>The trace lacks the request for {name}.</li>\n",
		  analysis->total.unmatched, "completion");
	put_count(page,
		  "<li>On queues whose history is incomplete, {name} may be too short.</li>\n",
		  analysis->total.latency.uncertain, "latency|latencies");
	put_count(page,
		  "<li>The traffic of {name} is not visible. To see a program's, start it with "
		  "<code>ibtap record -- COMMAND</code>.</li>\n",
		  analysis->unrecorded_qps, "QP");
	put_count(page, "<li>The traffic of {name} is not visible. " BYPASS_CURE "</li>\n",
		  analysis->bypassed_qps, "QP");
	put_count(
		page,
		"<li>The peer of {name} is not named: several fit, and no address tells them apart.</li>\n",
		analysis->ambiguous_qps, "QP");
	if (has_lower_bounds(&analysis->total))
		markup(page->out, "<li>{name}</li>\n", LOWER_BOUNDS_EXPLAINED);
	if (analysis->missing_ranks)
		markup(page->out, "<li>Not in these files: {name}.</li>\n",
		       analysis->missing_ranks);
	put_count(page, "<li>The peer of {name} was not recorded.</li>\n",
		  analysis->qps_to_unrecorded, "QP");
	for (size_t i = 1; i < analysis->hosts.count; i++)
		put_clock(page, analysis->hosts.at[i]);
	for (size_t i = 0; i < count_unreadable_files(analysis); i++)
		put_unreadable_file(page, analysis->choice->unreadable.paths.at[i],
				    analysis->choice->unreadable.problems.at[i]);
	for (size_t i = 0; i < analysis->files.count; i++)
		if (analysis->files.at[i]->problem)
			markup(page->out, "<li>{name}: {text}</li>\n",
			       basename(analysis->files.at[i]->path),
			       analysis->files.at[i]->problem);
	for (size_t i = 0; i < analysis->notices.count; i++)
		markup(page->out, "<li><code>{name}</code> {text}</li>\n",
		       NAMED(NOTICE, analysis->notices.at[i]->kind), analysis->notices.at[i]->text);
	put_count(page, "<li>And {name}, which <code>ibtap dump</code> shows.</li>\n",
		  analysis->omitted_notices, "more notice");
	fputs("</ul>\n</section>\n", page->out);
}

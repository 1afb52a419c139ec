/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a reader needs first: what was traced, and the findings. */
#include "output/html/page.h"

static bool has_blind_spots(const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->files.count; i++)
		if (analysis->files.at[i]->problem)
			return true;
	return analysis->lost || analysis->skipped || analysis->notices.count ||
	       analysis->unrecorded_qps || analysis->bypassed_qps || analysis->followed_qps ||
	       analysis->ambiguous_qps || analysis->qps_to_unrecorded || analysis->missing_ranks ||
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

static void put_latency(const struct page *page)
{
	const struct histogram *latency = &page->analysis->total.latency;

	markup(page->out,
	       "<div id=\"latency\"><dt>Latency of {name}: p50 / p99 / max</dt><dd>{name} / {name} / ",
	       COUNT(latency->count, "signaled send"), QUANTILE_TEXT(latency, 500),
	       QUANTILE_TEXT(latency, 990));
	page_put_link(page, &(struct timeline_link){ .is_to_slowest_send = true },
		      DURATION(latency->max));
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
	page_put_runs(page);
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

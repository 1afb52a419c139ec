/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report as text. A section with nothing to say is left out. */
#include "output/findings.h"
#include "output/text_page.h"

#define NUMBER(value) ((value) == UNKNOWN ? "?" : PHRASE("%u", value))
#define NAME_OR_UNKNOWN(names, value) ((value) == UNKNOWN ? "?" : NAMED(names, value))
#define QP_NAME(qp) PHRASE("%s/%u", SAFE((qp)->device), (qp)->qp_num)
#define TRAFFIC_HEADING "COMPLETIONS\tSENT\tRECEIVED\tWRITTEN\tREAD\tERRORS\tOUT\tIN"

enum {
	BAR_WIDTH = 40,
	MOMENTS_SHOWN = 40,
};

/* The next QP that the page is about. */
static const struct qp_summary *next_qp(const struct page *page, size_t *index)
{
	while (*index < page->analysis->qps.count) {
		const struct qp_summary *qp = page->analysis->qps.at[(*index)++];

		if (page->qp_num == UNKNOWN ? is_qp_used(qp) : qp->qp_num == page->qp_num)
			return qp;
	}
	return NULL;
}

static char *format_own_traffic(char *text, const struct traffic *traffic)
{
	if (!traffic->is_visible)
		return format_phrase(text, "not visible\t\t\t\t\t");
	return format_phrase(text, "%" PRIu64 "\t%s\t%s\t%s\t%s\t%" PRIu64, traffic->completions,
			     OWN_BYTES(traffic, send_bytes), OWN_BYTES(traffic, recv_bytes),
			     OWN_BYTES(traffic, rdma_write_bytes),
			     OWN_BYTES(traffic, rdma_read_bytes),
			     traffic->errors + traffic->refused);
}

static char *format_traffic(char *text, const struct traffic *traffic)
{
	return format_phrase(text, "%s\t%s\t%s", format_own_traffic(SCRATCH_TEXT, traffic),
			     AMOUNT_TEXT(amount_out(traffic)), AMOUNT_TEXT(amount_in(traffic)));
}

static void print_owners(struct page *page)
{
	begin_section(page, "Traffic by owner", "lrrrrrrrrr", "OWNER\tQPS\t" TRAFFIC_HEADING);
	for (size_t i = 0; i < page->analysis->owners.count; i++) {
		const struct owner_summary *owner = page->analysis->owners.at[i];

		if ((!page->analysis->has_inspection || owner->traffic.is_visible) &&
		    has_room(page))
			columns_add(&page->columns, "%s\t%" PRIu64 "\t%s",
				    OWNER_TEXT(page->analysis, owner), owner->qps,
				    format_traffic(SCRATCH_TEXT, &owner->traffic));
	}
	end_section(page);
}

static char *format_peer(char *text, const struct analysis *analysis, const struct qp_summary *qp)
{
	const struct qp_summary *peer = qp->peer;

	if (!peer)
		return format_phrase(text, "%s",
				     qp->dest_qp_num == UNKNOWN ? "-" : NUMBER(qp->dest_qp_num));
	if (peer->owner == qp->owner)
		return format_phrase(text, "%s", QP_NAME(peer));
	return format_phrase(text, "%s %s", QP_NAME(peer), OWNER_TEXT(analysis, peer->owner));
}

static void print_qps(struct page *page)
{
	const struct qp_summary *qp;
	size_t unused = 0;

	begin_section(page, "Traffic by QP", "llllrrrrrrrr",
		      "QP\tOWNER\tTYPE\tPEER\t" TRAFFIC_HEADING);
	for (size_t i = 0; (qp = next_qp(page, &i));)
		if (has_room(page))
			columns_add(&page->columns, "%s\t%s\t%s\t%s\t%s\n%s%s", QP_NAME(qp),
				    OWNER_TEXT(page->analysis, qp->owner),
				    NAME_OR_UNKNOWN(QPT, qp->qp_type),
				    format_peer(SCRATCH_TEXT, page->analysis, qp),
				    format_traffic(SCRATCH_TEXT, &qp->traffic), qp->name ?: "",
				    qp->name && qp->peer_address
					    ? PHRASE(", to %s", qp->peer_address)
					    : "");
	end_section(page);
	for (size_t i = 0; i < page->analysis->qps.count; i++)
		unused += !is_qp_used(page->analysis->qps.at[i]);
	if (unused && page->qp_num == UNKNOWN)
		printf("  %s carried nothing; --json lists them\n", COUNT(unused, "other QP"));
}

static void add_latency(struct page *page, const char *name, const struct histogram *latency)
{
	columns_add(&page->columns, "%s\t%" PRIu64 "\t%s\t%s\t%s\t%s", name, latency->count,
		    DURATION(histogram_quantile(latency, 500)),
		    DURATION(histogram_quantile(latency, 990)),
		    DURATION(histogram_quantile(latency, 999)), DURATION(latency->max));
}

static void print_histogram(const struct histogram *latency)
{
	unsigned int first = 63 - __builtin_clzll(latency->min | 1),
		     last = 63 - __builtin_clzll(latency->max | 1);
	uint64_t most = 1;

	for (unsigned int octave = first; octave <= last; octave++)
		if (histogram_octave(latency, octave) > most)
			most = histogram_octave(latency, octave);
	putchar('\n');
	for (unsigned int octave = first; octave <= last; octave++) {
		uint64_t count = histogram_octave(latency, octave);

		printf("  from %8s %10" PRIu64 "%s", DURATION(1ull << octave), count,
		       count ? " " : "");
		for (uint64_t i = 0; i * most < count * BAR_WIDTH; i++)
			putchar('#');
		putchar('\n');
	}
	if (latency->uncertain)
		printf("  %" PRIu64
		       " of these share a wr_id on a queue whose history has a gap, and may be too short.\n",
		       latency->uncertain);
}

static void print_latency(struct page *page)
{
	const struct histogram *drawn = NULL;
	const struct qp_summary *qp;

	begin_section(page, "Latency from post to completion, of signaled sends", "lrrrrr",
		      "QP\tCOUNT\tP50\tP99\tP99.9\tMAX");
	if (page->qp_num == UNKNOWN && page->analysis->total.latency.count) {
		drawn = &page->analysis->total.latency;
		add_latency(page, "all", drawn);
	}
	for (size_t i = 0; (qp = next_qp(page, &i));) {
		if (!qp->traffic.latency.count || !has_room(page))
			continue;
		add_latency(page,
			    PHRASE("%s %s", QP_NAME(qp), OWNER_TEXT(page->analysis, qp->owner)),
			    &qp->traffic.latency);
		drawn = drawn ?: &qp->traffic.latency;
	}
	end_section(page);
	if (drawn)
		print_histogram(drawn);
}

static void add_queue(struct page *page, const char *name, const struct owner_summary *owner,
		      const struct queue_summary *queue, uint64_t end_ts)
{
	if (!queue->peak || queue->peak == UNKNOWN || !has_room(page))
		return;
	/* Nothing tells when an unsignaled send is done, so those at the end do not count as
	 * waiting. */
	columns_add(&page->columns, "%s\t%s\t%s\t%u\t%u%s", name, OWNER_TEXT(page->analysis, owner),
		    NUMBER(queue->depth), queue->peak, queue->outstanding - queue->unsignaled,
		    !queue->awaited_ts
			    ? ""
			    : PHRASE("\t%s s%s", MOMENT(page->analysis, queue->awaited_ts),
				     end_ts ? PHRASE("; destroyed at %s s",
						     MOMENT(page->analysis, end_ts))
					    : ""));
}

static void print_queues(struct page *page)
{
	const struct qp_summary *qp;

	begin_section(page, "Queues", "llrrrl", "QUEUE\tOWNER\tDEPTH\tPEAK\tAWAITED\tSINCE");
	for (size_t i = 0; i < page->analysis->srqs.count && page->qp_num == UNKNOWN; i++) {
		const struct srq_summary *srq = page->analysis->srqs.at[i];

		add_queue(page, PHRASE("%s SRQ %u", SAFE(srq->device), srq->srq), srq->owner,
			  &srq->recv, 0);
	}
	for (size_t i = 0; (qp = next_qp(page, &i));) {
		add_queue(page, PHRASE("%s send", QP_NAME(qp)), qp->owner, &qp->send,
			  qp->destroyed_ts);
		add_queue(page, PHRASE("%s recv", QP_NAME(qp)), qp->owner, &qp->recv,
			  qp->destroyed_ts);
	}
	end_section(page);
}

static void print_samples(struct page *page)
{
	begin_section(
		page,
		"Sampled queues, which their programs drive themselves; counts are lower bounds",
		"llrrrrrl",
		"QP\tOWNER\tSLOTS POSTED\tLAST PROGRESS\tOUTSTANDING\tUNSIGNALED\tUNPOLLED\tFIRST ERROR");
	for (size_t i = 0; i < page->analysis->sampled_qps.count; i++) {
		const struct qp_summary *qp = page->analysis->sampled_qps.at[i];
		const struct qp_samples *samples = &qp->samples;

		if ((page->qp_num == UNKNOWN || qp->qp_num == page->qp_num) && has_room(page))
			columns_add(
				&page->columns, "%s\t%s\t%" PRIu64 "\t%s\t%s\t%s\t%s\t%s",
				QP_NAME(qp), OWNER_TEXT(page->analysis, qp->owner), samples->slots,
				samples->moved_ts
					? PHRASE("%s s", MOMENT(page->analysis, samples->moved_ts))
					: "-",
				NUMBER(samples->outstanding), NUMBER(samples->unsignaled),
				NUMBER(unpolled_of(samples)),
				samples->status ? NAMED(STATUS, samples->status) : "-");
	}
	end_section(page);
}

static void print_sites(struct page *page)
{
	begin_section(page, "MRs by call site", "lrrrrl",
		      "OWNER\tREGISTERED\tPEAK\tLIVE\tLIVE BYTES\tSITE");
	for (size_t i = 0; i < page->analysis->sites.count; i++) {
		const struct site_summary *site = page->analysis->sites.at[i];

		if (has_room(page))
			columns_add(&page->columns,
				    "%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s",
				    OWNER_TEXT(page->analysis, site->owner), site->registered,
				    site->peak, site->registered - site->deregistered,
				    SIZE(site->live_bytes),
				    site->name ? SAFE(site->frames[0]) : "(no stack)");
	}
	end_section(page);
}

/* A long one keeps its two ends, and the failures between them. */
static void print_timeline(const struct analysis *analysis, const char *title,
			   const struct timeline *timeline, size_t most)
{
	size_t count = timeline->moments.count, failures = 0;
	uint64_t skipped = 0;

	if (count)
		print_title(title);
	for (size_t i = 0; i < count; i++) {
		const struct moment *moment = timeline->moments.at[i];

		skipped += i == MOMENTS_MAX / 2 ? timeline->omitted : 0;
		if (i >= most / 2 && i + most / 2 < count &&
		    !(moment->is_failure && failures++ < most / 2)) {
			skipped++;
			continue;
		}
		if (skipped)
			printf("  %12s  (%" PRIu64 " more)\n", "...", skipped);
		skipped = 0;
		printf("  %10s s  %s%s: %s%s%s\n", MOMENT(analysis, moment->ts),
		       moment->is_of_device ? SAFE(moment->device)
					    : OWNER_TEXT(analysis, moment->owner),
		       moment->qp_num == UNKNOWN ? "" : PHRASE(" QP %u", moment->qp_num),
		       colour_code(stdout, moment->is_failure ? COLOUR_RED : COLOUR_PLAIN),
		       SAFE(moment->text), colour_code(stdout, COLOUR_PLAIN));
	}
}

static void print_refusals(struct page *page)
{
	begin_section(page, "Refused calls", "lllrll",
		      "OWNER\tCALL\tERRNO\tCOUNT\tSITE\tRECOVERED");
	for (size_t i = 0; i < page->analysis->refusals.count; i++) {
		const struct refusal_summary *row = page->analysis->refusals.at[i];

		if (has_room(page))
			columns_add(&page->columns, "%s\t%s\t%s\t%" PRIu64 "\t%s\t%s\n%s",
				    OWNER_TEXT(page->analysis, row->owner), row->function,
				    ERRNO_TEXT(row->error), row->count, SAFE(row->site ?: "-"),
				    row->has_recovered ? "yes" : "no", SAFE(row->fault ?: ""));
	}
	end_section(page);
}

void report_text(const struct analysis *analysis, uint32_t qp_num)
{
	struct page page = { .analysis = analysis, .qp_num = qp_num, .most_rows = ROWS_SHOWN };

	print_findings(stdout, analysis, qp_num);
	print_runs(&page);
	if (qp_num == UNKNOWN) {
		print_refusals(&page);
		print_processes(&page);
		print_stacks(&page);
		print_pauses(&page);
		print_commands(&page);
		print_slowest(&page);
		print_ports(&page);
		print_owners(&page);
	} else {
		print_timeline(analysis, PHRASE("The life of QP %u", qp_num), &analysis->story,
			       MOMENTS_MAX);
	}
	print_qps(&page);
	print_latency(&page);
	print_queues(&page);
	print_samples(&page);
	if (qp_num == UNKNOWN) {
		print_sites(&page);
		print_timeline(analysis, "Connections and events", &analysis->connections,
			       MOMENTS_SHOWN);
	}
	print_coverage(&page);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The timeline's frame, and its data. The data holds nothing that a traced program wrote. */
#include "output/html/page.h"

static const char frame[] =
	"<section id=\"timeline\">\n<h2>Timeline</h2>\n"
	"<p id=\"no-script\" class=\"caveat\">The timeline needs JavaScript. If this is a preview, "
	"download the file and open it in a browser.</p>\n"
	"<div id=\"viewer\" hidden>\n<div class=\"toolbar\">\n"
	"<button id=\"zoom-all\">Whole trace</button>"
	"<button id=\"zoom-out\" aria-label=\"Zoom out\">&minus;</button>"
	"<button id=\"zoom-in\" aria-label=\"Zoom in\">+</button>"
	"<button id=\"pan-left\" aria-label=\"Earlier\">&larr;</button>"
	"<button id=\"pan-right\" aria-label=\"Later\">&rarr;</button>\n"
	"<output id=\"range\"></output>\n"
	"<span id=\"scope\"></span><button id=\"all-qps\" hidden>All QPs</button>\n</div>\n"
	"<div id=\"rows\">\n"
	"<div class=\"row\"><div class=\"label\">Findings and events</div>"
	"<canvas id=\"ruler\" class=\"plot\"></canvas></div>\n"
	"<div id=\"charts\"></div>\n<div id=\"lanes\">\n";

static const char frame_end[] =
	"</div>\n<div id=\"band\" hidden></div>\n</div>\n<div class=\"toolbar\">"
	"<button id=\"all-lanes\" hidden></button>\n<span class=\"keys\">"
	"<span class=\"key send\">send</span><span class=\"key receive\">receive</span>"
	"<span class=\"key failed\">error</span><span class=\"key flushed\">flush</span>"
	"<span class=\"key unfinished\">no completion</span>"
	"<span class=\"key loss\">events lost</span></span>\n"
	"<span class=\"hint\">Drag to zoom, Shift-drag to move, click a QP for its requests.</span>"
	"</div>\n<details id=\"requests\" hidden><summary></summary><div class=\"scroll\"><table>"
	"<thead><tr><th class=\"n\">Posted<th>Request<th class=\"n\">Size<th class=\"n\">wr_id"
	"<th class=\"n\">Took<th>Outcome<tbody></table></div></details>\n"
	"<div id=\"tooltip\" hidden></div>\n</div>\n</section>\n";

void page_put_timeline(const struct page *page)
{
	fputs(frame, page->out);
	for (size_t i = 0; i < page->plot->lane_count; i++) {
		const struct qp_summary *qp = page->plot->lanes[i].qp;

		markup(page->out,
		       "<div class=\"row lane\"><button class=\"label\"><b>{name}</b> {name}</button>"
		       "<canvas class=\"plot\"></canvas></div>\n",
		       qp ? QP_TITLE(qp) : COUNT(page->plot->qp_count - QP_LANES_MAX, "other QP"),
		       qp ? OWNER_NAME(page, qp->owner) : "");
	}
	fputs(frame_end, page->out);
}

#define COMMA(index) ((index) ? "," : "")
#define TRUTH(value) ((value) ? "true" : "false")

/* The columns of samples and requests are those that data.js reads. */
static void put_samples(const struct page *page, const struct lane *lane)
{
	uint64_t before = 0;

	fputs("\"samples\":[", page->out);
	for (size_t i = 0; i < lane->sample_count; i++) {
		const struct sample *sample = &lane->samples[i];
		uint64_t start = page_time(page, sample->first_ts);

		fprintf(page->out,
			"%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId64 ",%" PRId64
			",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId64 ",%" PRId64 ",%" PRId64
			",%" PRId64 "]",
			COMMA(i), start - before, sample->last_ts - sample->first_ts,
			sample->events, sample->errors, sample->bytes_out, sample->bytes_in,
			sample->timed, sample->timed ? sample->latency_sum / sample->timed : 0,
			sample->latency_max, sample->sends, sample->receives, sample->most_sends,
			sample->fewest_receives);
		before = start;
	}
	fputc(']', page->out);
}

static void put_requests(const struct page *page, const struct lane *lane)
{
	fputs("\"requests\":[", page->out);
	for (size_t i = 0; i < lane->request_count; i++) {
		const struct matched_request *request = &lane->requests[i];
		uint64_t start = page_time(page, request->post_ts);
		uint64_t end = page_time(page, request->completion_ts);

		fprintf(page->out, "%s[%" PRIu64 ",%" PRIu64 ",%d,%d,%d,%" PRIu64 ",%d,\"%s\"]",
			COMMA(i), start, end > start ? end - start : 0,
			request->queue == IBTAP_QUEUE_SEND, (int)request->opcode,
			(int)request->status, request->bytes, request->is_signaled,
			markup_format_wr_id(SCRATCH_TEXT, request->wr_id));
	}
	fputc(']', page->out);
}

static void put_lane(const struct page *page, const struct lane *lane, bool is_visible)
{
	const struct qp_summary *qp = lane->qp;

	fprintf(page->out,
		"{\"from\":%" PRIu64 ",\"to\":%" PRIu64
		",\"isVisible\":%s,\"hasAllRequests\":%s,\"usesSrq\":%s,",
		qp ? page_time(page, qp->created_ts) : 0,
		qp && qp->destroyed_ts ? page_time(page, qp->destroyed_ts) : page->plot->span,
		TRUTH(is_visible), TRUTH(lane->keeps_all_requests),
		TRUTH(qp && qp->srq != UNKNOWN));
	put_samples(page, lane);
	fputc(',', page->out);
	put_requests(page, lane);
	fputs("}\n", page->out);
}

static void put_losses(const struct page *page)
{
	size_t count = 0;

	fputs("\"losses\":[", page->out);
	for (const struct loss_span *loss = page->plot->losses;
	     loss < page->plot->losses + LOSS_SLICES; loss++)
		if (loss->lost || loss->skipped)
			fprintf(page->out,
				"%s{\"from\":%" PRIu64 ",\"to\":%" PRIu64 ",\"lost\":%" PRIu64
				",\"skipped\":%" PRIu64 "}",
				COMMA(count++), page_time(page, loss->from),
				page_time(page, loss->to), loss->lost, loss->skipped);
	fputs("],\n", page->out);
}

static void put_names(const struct page *page, const char *key, enum ibtap_names names)
{
	const struct ibtap_enum *list = ibtap_enum(names);

	fprintf(page->out, "\"%s\":{", key);
	for (unsigned int i = 0; i < list->count; i++)
		fprintf(page->out, "%s\"%u\":\"%s\"", COMMA(i), list->constants[i].value,
			list->constants[i].name);
	fputs("},\n", page->out);
}

void page_put_timeline_data(const struct page *page)
{
	const struct plot *plot = page->plot;

	fprintf(page->out,
		"<script type=\"application/json\" id=\"data\">\n{\"span\":%" PRIu64 ",\n",
		plot->span);
	put_names(page, "opcodes", IBTAP_NAMES_WR);
	put_names(page, "statuses", IBTAP_NAMES_STATUS);
	put_losses(page);
	fputs("\"total\":", page->out);
	put_lane(page, &plot->total, page->analysis->total.is_visible);
	fputs(",\"lanes\":[", page->out);
	for (size_t i = 0; i < plot->lane_count; i++) {
		const struct lane *lane = &plot->lanes[i];

		fputs(COMMA(i), page->out);
		put_lane(page, lane, lane->qp ? lane->qp->traffic.is_visible : lane->sample_count);
	}
	fputs("]}\n</script>\n", page->out);
}

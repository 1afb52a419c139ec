/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The timeline's frame, and its data. The data holds nothing that a traced program wrote. */
#include "output/html/page.h"
#include "util/json.h"

static const char frame[] =
	"<section id=\"timeline\">\n<h2>Timeline</h2>\n"
	"<p id=\"no-script\" class=\"caveat\">The timeline needs JavaScript. If this is a preview, "
	"download the file and open it in a browser.</p>\n"
	"<div id=\"viewer\" hidden>\n"
	"<div id=\"rows\" tabindex=\"0\" role=\"group\" aria-label=\"Timeline\" aria-describedby=\"hint\">\n"
	"<div id=\"head\">\n<div class=\"toolbar\">\n"
	"<button id=\"zoom-all\">Whole trace</button>"
	"<button id=\"zoom-out\" aria-label=\"Zoom out\">&minus;</button>"
	"<button id=\"zoom-in\" aria-label=\"Zoom in\">+</button>"
	"<button id=\"pan-left\" aria-label=\"Earlier\">&larr;</button>"
	"<button id=\"pan-right\" aria-label=\"Later\">&rarr;</button>\n"
	"<output id=\"range\"></output>\n"
	"<span id=\"scope\"></span><button id=\"all-qps\" hidden>All QPs</button>\n</div>\n"
	"<div class=\"row\"><div class=\"label\">Findings and events</div>"
	"<canvas id=\"ruler\" class=\"plot\"></canvas></div>\n</div>\n"
	"<div id=\"charts\"></div>\n<div class=\"toolbar\" id=\"lane-tools\">"
	"<input id=\"filter\" type=\"search\" placeholder=\"Filter by host, rank, QP or peer\" "
	"aria-label=\"Filter the lanes\"><output id=\"matches\"></output>"
	"<button id=\"all-lanes\" hidden></button></div>\n<div id=\"lanes\">\n";

static const char frame_end[] =
	"</div>\n<div id=\"band\" hidden></div>\n</div>\n<div class=\"toolbar\"><span class=\"keys\">"
	"<span class=\"key send\">send</span> <span class=\"key receive\">receive</span> "
	"<span class=\"key failed\">error</span> <span class=\"key flushed\">flush</span> "
	"<span class=\"key unfinished\">no completion</span> "
	"<span class=\"key loss\">events lost</span></span>\n"
	"<span class=\"hint\" id=\"hint\">Drag to zoom, Shift-drag to move, click a QP for its requests. "
	"Keys: + &minus; &larr; &rarr; 0.</span>"
	"</div>\n<details id=\"requests\" hidden><summary></summary><div class=\"scroll\"><table>"
	"<thead><tr><th class=\"n\">Posted<th>Request<th class=\"n\">Size<th class=\"n\">wr_id"
	"<th class=\"n\">Took<th>Outcome<tbody></table></div></details>\n"
	"<div id=\"tooltip\" hidden></div>\n</div>\n</section>\n";

char *page_format_peer(char *text, const struct page *page, const struct qp_summary *qp)
{
	if (qp->peer)
		return format_phrase(text, "%s of %s", QP_TITLE(qp->peer),
				     OWNER_NAME(page, qp->peer->owner));
	if (qp->dest_qp_num == UNKNOWN)
		return format_phrase(text, "%s", qp->peer_address ?: "");
	return format_phrase(text, "QP %u%s%s", qp->dest_qp_num, qp->peer_address ? " at " : "",
			     qp->peer_address ?: "");
}

/* By host, then by rank or owner; within those, in the plot's order. */
static int compare_lanes(const void *left, const void *right)
{
	const struct lane *one = LIST_ITEM(lane, left), *other = LIST_ITEM(lane, right);
	const struct owner_summary *a, *b;

	if (!one->qp || !other->qp)
		return !one->qp - !other->qp;
	a = one->qp->owner;
	b = other->qp->owner;
	return strverscmp(a->host->name, b->host->name)
		       ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name) ?: COMPARE(one, other);
}

static void put_lane_row(const struct page *page, const struct lane *lane)
{
	const struct qp_summary *qp = lane->qp;
	const char *peer = qp ? page_format_peer(SCRATCH_TEXT, page, qp) : "";

	markup(page->out,
	       "<div class=\"row lane\" data-lane=\"{name}\"><button class=\"label\"><b>{name}</b> {name} "
	       "<span class=\"peer\">{name}{name}</span></button><canvas class=\"plot\"></canvas></div>\n",
	       DIGITS(lane - page->plot->lanes),
	       qp ? QP_TITLE(qp) : COUNT(page->plot->qp_count - QP_LANES_MAX, "other QP"),
	       qp && qp->name ? qp->name : "", *peer ? "to " : "", peer);
}

void page_put_timeline(const struct page *page)
{
	const struct lane *sorted[ARRAY_SIZE(page->plot->lanes)] = { 0 };
	size_t count = page->plot->lane_count;

	for (size_t i = 0; i < count; i++)
		sorted[i] = &page->plot->lanes[i];
	qsort(sorted, count, sizeof(*sorted), compare_lanes);
	fputs(frame, page->out);
	for (size_t i = 0; i < count; i++) {
		const struct qp_summary *qp = sorted[i]->qp;

		if (!i || !qp || qp->owner != sorted[i - 1]->qp->owner)
			markup(page->out,
			       i ? "</div>\n<div class=\"group\"><h3>{name} <b>{name}</b></h3>\n"
				 : "<div class=\"group\"><h3>{name} <b>{name}</b></h3>\n",
			       qp ? qp->owner->host->name : "", qp ? qp->owner->label : "The rest");
		put_lane_row(page, sorted[i]);
	}
	fputs(count ? "</div>\n" : "", page->out);
	fputs(frame_end, page->out);
}

static void open_row(struct json *json, const int64_t *values, size_t count)
{
	json_open(json, NULL, '[');
	for (size_t i = 0; i < count; i++)
		json_int(json, NULL, values[i]);
}

/* The columns of periods and requests are those that data.js reads. */
static void put_periods(struct json *json, const struct page *page, const struct lane *lane)
{
	uint64_t before = 0;

	json_open(json, "periods", '[');
	for (size_t i = 0; i < lane->period_count; i++) {
		const struct period *period = &lane->periods[i];
		uint64_t start = page_time(page, period->first_ts);
		const int64_t row[] = { start - before,
					period->last_ts - period->first_ts,
					period->events,
					period->errors,
					period->bytes_out,
					period->bytes_in,
					period->timed,
					period->timed ? period->latency_sum / period->timed : 0,
					period->latency_max,
					period->sends,
					period->receives,
					period->most_sends,
					period->fewest_receives };

		open_row(json, row, ARRAY_SIZE(row));
		json_close(json, ']');
		before = start;
	}
	json_close(json, ']');
}

static void put_requests(struct json *json, const struct page *page, const struct lane *lane)
{
	json_open(json, "requests", '[');
	for (size_t i = 0; i < lane->request_count; i++) {
		const struct matched_request *request = &lane->requests[i];
		uint64_t start = page_time(page, request->post_ts);
		uint64_t end = page_time(page, request->completion_ts);
		const int64_t row[] = { start,
					end > start ? end - start : 0,
					request->queue == IBTAP_QUEUE_SEND,
					(int)request->opcode,
					(int)request->status,
					request->bytes,
					request->is_signaled };

		open_row(json, row, ARRAY_SIZE(row));
		json_text(json, NULL, markup_format_wr_id(SCRATCH_TEXT, request->wr_id));
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void put_lane(struct json *json, const char *key, const struct page *page,
		     const struct lane *lane, bool is_visible)
{
	const struct qp_summary *qp = lane->qp;

	json_new_line(json);
	json_open(json, key, '{');
	json_uint(json, "from", qp ? page_time(page, qp->created_ts) : 0);
	json_uint(json, "to",
		  qp && qp->destroyed_ts ? page_time(page, qp->destroyed_ts) : page->plot->span);
	json_bool(json, "isVisible", is_visible);
	json_bool(json, "hasAllRequests", lane->keeps_all_requests);
	json_bool(json, "usesSrq", qp && qp->srq != UNKNOWN);
	put_periods(json, page, lane);
	put_requests(json, page, lane);
	json_close(json, '}');
}

static void put_losses(struct json *json, const struct page *page)
{
	json_open(json, "losses", '[');
	for (const struct loss_span *loss = page->plot->losses;
	     loss < page->plot->losses + LOSS_SLICES; loss++) {
		if (!loss->lost && !loss->skipped)
			continue;
		json_open(json, NULL, '{');
		json_uint(json, "from", page_time(page, loss->from));
		json_uint(json, "to", page_time(page, loss->to));
		json_uint(json, "lost", loss->lost);
		json_uint(json, "skipped", loss->skipped);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_port_gains(struct json *json, const struct page *page)
{
	json_open(json, "portGains", '[');
	for (const struct gain_span *span = page->plot->gains;
	     span < page->plot->gains + LOSS_SLICES; span++) {
		if (!span->to)
			continue;
		json_open(json, NULL, '{');
		json_uint(json, "from", page_time(page, span->from));
		json_uint(json, "to", page_time(page, span->to));
		json_open(json, "gains", '[');
		for (int curve = 0; curve < PORT_CURVES; curve++)
			json_uint(json, NULL, span->gains[curve]);
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_names(struct json *json, const char *key, enum ibtap_names names)
{
	const struct ibtap_enum *list = ibtap_enum(names);

	json_open(json, key, '{');
	for (unsigned int i = 0; i < list->count; i++)
		json_text(json, PHRASE("%u", list->constants[i].value), list->constants[i].name);
	json_close(json, '}');
}

void page_put_timeline_data(const struct page *page)
{
	const struct plot *plot = page->plot;
	struct json *json = &(struct json){ .out = page->out };

	fputs("<script type=\"application/json\" id=\"data\">\n", page->out);
	json_open(json, NULL, '{');
	json_uint(json, "span", plot->span);
	put_names(json, "opcodes", IBTAP_NAMES_WR);
	put_names(json, "statuses", IBTAP_NAMES_STATUS);
	put_losses(json, page);
	put_port_gains(json, page);
	put_lane(json, "total", page, &plot->total, page->analysis->total.is_visible);
	json_open(json, "lanes", '[');
	for (const struct lane *lane = plot->lanes; lane < plot->lanes + plot->lane_count; lane++)
		put_lane(json, NULL, page, lane,
			 lane->qp ? lane->qp->traffic.is_visible : lane->period_count);
	json_close(json, ']');
	json_close(json, '}');
	fputs("\n</script>\n", page->out);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report as one JSON object. What is unknown is left out, never given as 0. */
#include "output/report.h"
#include "trace/words.h"

static bool needs_comma;

/* `name` is NULL for an array's item. */
static void put_key(const char *name)
{
	if (needs_comma)
		putchar(',');
	if (name)
		printf("\"%s\":", name);
	needs_comma = true;
}

static void open_value(const char *name, char bracket)
{
	put_key(name);
	putchar(bracket);
	needs_comma = false;
}

static void close_value(char bracket)
{
	putchar(bracket);
	needs_comma = true;
}

static void put_number(const char *name, uint64_t value)
{
	put_key(name);
	printf("%" PRIu64, value);
}

static void put_known(const char *name, uint32_t value)
{
	if (value != UNKNOWN)
		put_number(name, value);
}

static void put_time(const char *name, uint64_t ts)
{
	if (ts)
		put_number(name, ts);
}

static void put_flag(const char *name, bool value)
{
	put_key(name);
	fputs(value ? "true" : "false", stdout);
}

static void put_text(const char *name, const char *text)
{
	if (!text)
		return;
	put_key(name);
	text_put_json(stdout, text, SIZE_MAX);
}

static void put_texts(const char *name, const char *const *texts, size_t count)
{
	open_value(name, '[');
	for (size_t i = 0; i < count; i++)
		put_text(NULL, texts[i]);
	close_value(']');
}

#define PUT_OBJECTS_IF(name, list, put, condition)          \
	do {                                                \
		open_value(name, '[');                      \
		for (size_t i = 0; i < (list).count; i++) { \
			if (!(condition))                   \
				continue;                   \
			open_value(NULL, '{');              \
			put((list).at[i]);                  \
			close_value('}');                   \
		}                                           \
		close_value(']');                           \
	} while (0)
#define PUT_OBJECTS(name, list, put) PUT_OBJECTS_IF(name, list, put, true)

static void put_identity(const struct owner_summary *owner)
{
	put_text("host", owner->host->name);
	put_text("owner", owner->name);
	put_number("pid", owner->pid);
}

static void put_finding(const struct finding *finding)
{
	put_text("cause", finding->cause);
	put_text("certainty", finding->is_observed ? "observed" : "inferred");
	put_text("text", finding->text);
	put_number("ts", finding->ts);
	put_identity(finding->owner);
	put_text("device", finding->device);
	put_known("qp_num", finding->qp_num);
	put_text("site", finding->site);
	put_text("request", finding->request);
	put_text("result", finding->result);
	put_texts("evidence", finding->evidence, finding->evidence_count);
	put_text("advice", finding->advice);
	put_number("flushes", finding->flushes);
	put_number("count", finding->count);
	put_number("last_ts", finding->last_ts);
}

static void put_latency(const struct histogram *latency)
{
	open_value("latency", '{');
	put_number("count", latency->count);
	put_number("uncertain", latency->uncertain);
	put_number("min_ns", latency->min);
	put_number("p50_ns", histogram_quantile(latency, 500));
	put_number("p99_ns", histogram_quantile(latency, 990));
	put_number("p999_ns", histogram_quantile(latency, 999));
	put_number("max_ns", latency->max);
	open_value("histogram", '[');
	for (unsigned int octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		uint64_t count = histogram_octave(latency, octave);

		if (!count)
			continue;
		open_value(NULL, '{');
		put_number("from_ns", octave ? 1ull << octave : 0);
		put_number("count", count);
		close_value('}');
	}
	close_value(']');
	close_value('}');
}

static void put_traffic(const struct traffic *traffic)
{
	put_flag("visible", traffic->is_visible);
	if (!traffic->is_visible)
		return;
	put_number("sends", traffic->sends);
	put_number("receives", traffic->receives);
	put_number("completions", traffic->completions);
	put_number("send_bytes", traffic->send_bytes);
	put_number("recv_bytes", traffic->recv_bytes);
	put_number("rdma_write_bytes", traffic->rdma_write_bytes);
	put_number("rdma_read_bytes", traffic->rdma_read_bytes);
	put_number("total_bytes", traffic_bytes(traffic));
	put_number("errors", traffic->errors);
	put_number("flushes", traffic->flushes);
	put_number("refused", traffic->refused);
	put_number("unmatched", traffic->unmatched);
	if (traffic->latency.count)
		put_latency(&traffic->latency);
}

static void put_owner(const struct owner_summary *owner)
{
	put_identity(owner);
	put_number("qps", owner->qps);
	put_traffic(&owner->traffic);
}

static void put_queue(const char *name, const struct queue_summary *queue)
{
	open_value(name, '{');
	put_known("depth", queue->depth);
	put_number("peak", queue->peak);
	put_number("outstanding", queue->outstanding);
	put_number("unsignaled", queue->unsignaled);
	put_time("oldest_ts", queue->outstanding ? queue->oldest_ts : 0);
	close_value('}');
}

static void put_qp(const struct qp_summary *qp)
{
	put_identity(qp->owner);
	put_text("device", qp->device);
	put_number("qp_num", qp->qp_num);
	put_text("side", qp->side == IBTAP_SIDE_USER ? "user" : "kernel");
	put_text("qp_type", ibtap_value_name(IBTAP_NAMES_QPT, qp->qp_type));
	put_text("state", ibtap_value_name(IBTAP_NAMES_QPS, qp->state));
	put_known("dest_qp_num", qp->dest_qp_num);
	put_known("srq", qp->srq);
	put_time("created_ts", qp->created_ts);
	put_time("destroyed_ts", qp->destroyed_ts);
	if (qp->peer) {
		open_value("peer", '{');
		put_identity(qp->peer->owner);
		put_text("device", qp->peer->device);
		put_number("qp_num", qp->peer->qp_num);
		close_value('}');
	}
	put_traffic(&qp->traffic);
	if (qp->traffic.is_visible) {
		put_queue("send_queue", &qp->send);
		if (qp->srq == UNKNOWN)
			put_queue("recv_queue", &qp->recv);
	}
}

static void put_srq(const struct srq_summary *srq)
{
	put_identity(srq->owner);
	put_text("device", srq->device);
	put_number("srq", srq->srq);
	put_queue("recv_queue", &srq->recv);
}

static void put_site(const struct site_summary *site)
{
	put_identity(site->owner);
	put_text("site", site->name);
	put_texts("stack", site->frames, site->frame_count);
	put_number("registered", site->registered);
	put_number("deregistered", site->deregistered);
	put_number("peak", site->peak);
	put_number("live", site->registered - site->deregistered);
	put_number("live_bytes", site->live_bytes);
}

static void put_moment(const struct moment *moment)
{
	put_number("ts", moment->ts);
	put_identity(moment->owner);
	put_text("device", moment->device);
	put_known("qp_num", moment->qp_num);
	put_flag("failure", moment->is_failure);
	put_text("text", moment->text);
}

static void put_notice(const struct notice_summary *notice)
{
	put_number("ts", notice->ts);
	put_text("kind", NAMED(NOTICE, notice->kind));
	put_text("text", notice->text);
	put_number("count", notice->count);
}

static void put_file(const struct file_summary *file)
{
	put_text("path", file->path);
	put_text("host", file->host->name);
	put_number("events", file->events);
	put_number("offset_ns", file->offset);
	put_text("problem", file->problem);
}

static void put_host(const struct host_summary *host)
{
	put_text("host", host->name);
	put_key("clock_correction_ns");
	printf("%" PRId64, host->correction);
	if (host->is_bounded)
		put_number("clock_error_ns", host->error);
}

void report_json(const struct analysis *analysis, uint32_t qp_num)
{
	needs_comma = false;
	open_value(NULL, '{');
	PUT_OBJECTS_IF("findings", analysis->findings, put_finding,
		       finding_concerns(analysis, analysis->findings.at[i], qp_num));
	put_number("events", analysis->events);
	put_number("lost", analysis->lost);
	put_number("skipped", analysis->skipped);
	put_time("first_ts", analysis->first_ts);
	put_time("last_ts", analysis->last_ts);
	open_value("total", '{');
	put_traffic(&analysis->total);
	close_value('}');
	PUT_OBJECTS("owners", analysis->owners, put_owner);
	PUT_OBJECTS_IF("qps", analysis->qps, put_qp,
		       qp_num == UNKNOWN || analysis->qps.at[i]->qp_num == qp_num);
	PUT_OBJECTS("srqs", analysis->srqs, put_srq);
	PUT_OBJECTS("mr_sites", analysis->sites, put_site);
	PUT_OBJECTS("connections", analysis->connections.moments, put_moment);
	if (qp_num != UNKNOWN)
		PUT_OBJECTS("story", analysis->story.moments, put_moment);
	PUT_OBJECTS("notices", analysis->notices, put_notice);
	PUT_OBJECTS("files", analysis->files, put_file);
	PUT_OBJECTS("hosts", analysis->hosts, put_host);
	open_value("omitted", '{');
	put_number("findings", analysis->omitted_findings);
	put_number("connections", analysis->connections.omitted);
	put_number("story", analysis->story.omitted);
	put_number("notices", analysis->omitted_notices);
	close_value('}');
	close_value('}');
	putchar('\n');
}

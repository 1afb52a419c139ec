/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Plans the lanes from a first replay of the traces, and fills them from a second. */
#include <sys/param.h>
#include "output/html/plot.h"

/* The page's budgets. The QPs' lanes share theirs equally. */
enum {
	TOTAL_SLICES = 4096,
	TOTAL_PERIODS = 12000,
	LANE_SLICES = 24000,
	LANE_PERIODS = 24000,
	REQUESTS = 20000,
	NEAR_FINDINGS = 3000, /* on either side, for all findings together */
	REACH_MIN = 3,
	REACH_MAX = 500,
};

/* A QP as of its latest event. */
struct qp_state {
	struct lane *lane;
	uint64_t events, errors, bytes_out, bytes_in;
	uint32_t sends, receives;
};

/* A refused request is two events, and no longer counts as a send or a receive. */
static uint64_t events_of(const struct traffic *traffic)
{
	return traffic->sends + traffic->receives + traffic->completions + 2 * traffic->refused;
}

static uint64_t requests_of(const struct qp_summary *qp)
{
	return qp->traffic.sends + (qp->srq == UNKNOWN && !qp->is_followed
					    ? qp->traffic.receives
					    : qp->traffic.completions);
}

/* QP numbers get reused: this is the latest one to have had it by then. */
static const struct qp_summary *qp_of_finding(const struct analysis *analysis,
					      const struct finding *finding)
{
	const struct qp_summary *found = NULL;

	if (finding->qp)
		return finding->qp;
	for (size_t i = 0; finding->qp_num != UNKNOWN && i < analysis->qps.count; i++) {
		const struct qp_summary *qp = analysis->qps.at[i];

		if (qp->qp_num == finding->qp_num && qp->owner == finding->owner &&
		    (!finding->device || !strcmp(qp->device, finding->device)) &&
		    qp->created_ts <= finding->ts && (!found || qp->serial > found->serial))
			found = qp;
	}
	return found;
}

/* The two replays know a QP by its serial number. */
static struct lane *find_lane(struct plot *plot, const struct qp_summary *qp)
{
	for (size_t i = 0; i < plot->lane_count && i < QP_LANES_MAX; i++)
		if (plot->serials[i] == qp->serial)
			return &plot->lanes[i];
	return NULL;
}

static struct lane *give_lane(struct plot *plot, const struct qp_summary *qp, size_t reach)
{
	struct lane *lane = find_lane(plot, qp);

	if (lane)
		return lane;
	if (plot->lane_count <= QP_LANES_MAX) {
		lane_init(&plot->lanes[plot->lane_count], reach);
		plot->lanes[plot->lane_count].qp = plot->lane_count < QP_LANES_MAX ? qp : NULL;
		plot->serials[plot->lane_count++] = qp->serial;
	}
	return &plot->lanes[plot->lane_count - 1];
}

const struct qp_summary *slowest_qp_of(const struct analysis *analysis,
				       const struct owner_summary *owner)
{
	const struct qp_summary *slowest = NULL;

	for (size_t i = 0; i < analysis->qps.count; i++) {
		const struct qp_summary *qp = analysis->qps.at[i];

		if (qp->traffic.latency.count && (!owner || qp->owner == owner) &&
		    (!slowest || qp->traffic.latency.max > slowest->traffic.latency.max))
			slowest = qp;
	}
	return slowest;
}

static void choose_lanes(struct plot *plot, const struct analysis *analysis)
{
	size_t reach = NEAR_FINDINGS / (analysis->findings.count + 1);

	reach = MAX(REACH_MIN, MIN(reach, REACH_MAX));
	lane_init(&plot->total, reach);
	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];
		const struct qp_summary *qp = qp_of_finding(analysis, finding);

		lane_add_finding(&plot->total, finding->ts);
		if (!qp)
			continue;
		plot->finding_lanes[i] = give_lane(plot, qp, reach);
		lane_add_finding(plot->finding_lanes[i], finding->ts);
		if (qp->peer)
			lane_add_finding(give_lane(plot, qp->peer, reach), finding->ts);
	}
	if (analysis->total.latency.count)
		give_lane(plot, slowest_qp_of(analysis, NULL), reach);
	for (size_t i = 0; i < analysis->qps.count; i++)
		if (has_qp_failed(analysis->qps.at[i]))
			give_lane(plot, analysis->qps.at[i], reach);
	for (size_t i = 0; i < analysis->qps.count && plot->lane_count <= QP_LANES_MAX; i++)
		give_lane(plot, analysis->qps.at[i], reach);
}

static void set_resolution(const struct plot *plot, struct lane *lane, uint64_t events,
			   uint64_t slices, uint64_t periods)
{
	lane->period_width = plot->span / MIN(slices, TOTAL_SLICES) + 1;
	lane->period_events = events / MIN(periods, TOTAL_PERIODS) + 1;
}

static void share_budgets(struct plot *plot, const struct analysis *analysis)
{
	uint64_t events = events_of(&analysis->total), requests = 0;
	size_t count = plot->lane_count;

	set_resolution(plot, &plot->total, events, TOTAL_SLICES, TOTAL_PERIODS);
	for (size_t i = 0; i < count && plot->lanes[i].qp; i++)
		requests += requests_of(plot->lanes[i].qp);
	for (struct lane *lane = plot->lanes; lane < plot->lanes + count; lane++) {
		if (!lane->qp) {
			set_resolution(plot, lane, events, TOTAL_SLICES / 4, TOTAL_SLICES / 4);
			continue;
		}
		set_resolution(plot, lane, events_of(&lane->qp->traffic), LANE_SLICES / count,
			       LANE_PERIODS / count);
		lane->keeps_all_requests =
			requests <= REQUESTS || requests_of(lane->qp) <= REQUESTS / count;
	}
}

static void on_preview(void *data, const struct analysis *analysis)
{
	struct plot *plot = data;

	plot->first_ts = analysis->first_ts;
	plot->span = analysis->last_ts - analysis->first_ts;
	plot->qp_count = analysis->qps.count;
	choose_lanes(plot, analysis);
	share_budgets(plot, analysis);
}

/* NULL for a QP that the preview lacked. */
static struct qp_state *state_of(struct plot *plot, const struct qp_summary *qp)
{
	struct qp_state *state = qp->observed;

	if (!state->lane)
		state->lane = find_lane(plot, qp);
	if (!state->lane && plot->lane_count > QP_LANES_MAX)
		state->lane = &plot->lanes[QP_LANES_MAX];
	return state->lane ? state : NULL;
}

const struct lane *lane_of(const struct qp_summary *qp)
{
	const struct qp_state *state = qp ? qp->observed : NULL;

	return state && state->lane && state->lane->qp ? state->lane : NULL;
}

static void on_request(void *data, const struct matched_request *request)
{
	struct plot *plot = data;
	const struct qp_state *state = state_of(plot, request->qp);

	if (state && state->lane->qp)
		lane_add_request(state->lane, request);
	if (request->queue == IBTAP_QUEUE_SEND && request->status == IBTAP_STATUS_SUCCESS) {
		/* The request that was signaled comes last of those that one completion ends. */
		plot->event.timed = 1;
		plot->event.latency_sum = request->completion_ts - request->post_ts;
	} else {
		plot->event.timed = plot->event.latency_sum = 0;
	}
}

static void on_queues(void *data, const struct qp_summary *qp, uint32_t sends, uint32_t receives,
		      uint64_t ts)
{
	const struct traffic *traffic = &qp->traffic;
	struct plot *plot = data;
	struct qp_state *before = state_of(plot, qp), now = {
		.events = events_of(traffic),
		.errors = traffic->errors + traffic->refused,
		.bytes_out = traffic->send_bytes + traffic->rdma_write_bytes,
		.bytes_in = traffic->recv_bytes + traffic->rdma_read_bytes,
		.sends = sends,
		.receives = receives,
	};
	struct period event = plot->event;

	plot->event = (struct period){ 0 };
	if (!before || (now.events == before->events && sends == before->sends &&
			receives == before->receives && now.bytes_out == before->bytes_out &&
			now.bytes_in == before->bytes_in))
		return;
	event.first_ts = event.last_ts = ts;
	event.events = now.events != before->events;
	event.errors = now.errors - before->errors;
	event.bytes_out = now.bytes_out - before->bytes_out;
	event.bytes_in = now.bytes_in - before->bytes_in;
	event.latency_max = event.latency_sum;
	event.sends = (int64_t)sends - before->sends;
	event.receives = (int64_t)receives - before->receives;
	now.lane = before->lane;
	*before = now;
	lane_add_event(now.lane, event);
	lane_add_event(&plot->total, event);
}

static size_t slice_at(const struct plot *plot, uint64_t ts)
{
	return MIN((MAX(ts, plot->first_ts) - plot->first_ts) / (plot->span / LOSS_SLICES + 1),
		   LOSS_SLICES - 1);
}

static void on_port_gain(void *data, int counter, uint64_t gain, uint64_t from, uint64_t to)
{
	uint32_t topic = 1u << port_counters[counter].topic;
	struct plot *plot = data;
	struct gain_span *span = &plot->gains[slice_at(plot, to)];
	uint64_t *sum = &span->gains[topic & PORT_RESENDS      ? CURVE_RESENDS
				     : topic & PORT_CONGESTION ? CURVE_CONGESTION
							       : CURVE_ERRORS];

	if (!(topic & PORT_TROUBLES))
		return;
	span->from = span->to ? MIN(span->from, from) : from;
	span->to = to;
	*sum = ibtap_add_saturating(*sum, gain);
}

static void on_record(void *data, const struct ibtap_record *record, unsigned int file)
{
	const struct ibtap_loss_record *loss = (const void *)record;
	struct plot *plot = data;
	struct loss_span *span;
	uint64_t ts = MAX(record->ts, plot->first_ts), length, *count;

	(void)file;
	if (record->type != IBTAP_EVENT_loss && record->type != IBTAP_EVENT_skipped)
		return;
	span = &plot->losses[slice_at(plot, ts)];
	length = MIN(record->ts - MIN(loss->since, record->ts), ts - plot->first_ts);
	span->from = span->lost || span->skipped ? MIN(span->from, ts - length) : ts - length;
	span->to = MAX(span->to, ts);
	count = record->type == IBTAP_EVENT_loss ? &span->lost : &span->skipped;
	*count = ibtap_add_saturating(*count, loss->count);
}

/* The lanes still point at the QPs of the preview, which has been freed. */
static bool finish(struct plot *plot, const struct analysis *analysis)
{
	bool is_whole = true;

	for (size_t i = 0; i < analysis->qps.count; i++) {
		const struct qp_state *state = state_of(plot, analysis->qps.at[i]);

		if (state && state->lane->qp)
			state->lane->qp = analysis->qps.at[i];
		/* The bytes of a request that hung are taken back after its QP's last event. */
		plot->event = (struct period){ 0 };
		if (state)
			on_queues(plot, analysis->qps.at[i], state->sends, state->receives,
				  analysis->last_ts);
	}
	for (size_t i = 0; i < plot->lane_count; i++) {
		lane_finish(&plot->lanes[i]);
		is_whole &= !plot->lanes[i].is_out_of_memory;
	}
	lane_finish(&plot->total);
	return is_whole && !plot->total.is_out_of_memory;
}

int plot_run(struct plot **plot, struct analysis **analysis, const char *const *paths,
	     unsigned int count)
{
	struct analysis_options observed = {
		.qp_state_size = sizeof(struct qp_state),
		.on_preview = on_preview,
		.on_record = on_record,
		.on_request = on_request,
		.on_unfinished = on_request,
		.on_queues = on_queues,
		.on_port_gain = on_port_gain,
	};
	int status;

	observed.data = *plot = calloc(1, sizeof(**plot));
	if (!*plot)
		return ibtap_no_memory();
	status = analysis_run(analysis, paths, count, &observed);
	if (status)
		return status;
	if ((*plot)->qp_count != (*analysis)->qps.count)
		status = ibtap_fail(EIO, "a trace changed while it was being read");
	else if (!finish(*plot, *analysis))
		status = ibtap_no_memory();
	if (status)
		analysis_free(*analysis);
	return status;
}

void plot_free(struct plot *plot)
{
	if (!plot)
		return;
	for (size_t i = 0; i < plot->lane_count; i++)
		lane_free(&plot->lanes[i]);
	lane_free(&plot->total);
	free(plot);
}

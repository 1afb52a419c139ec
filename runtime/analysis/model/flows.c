/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * While no completion is to come, a flow waits for its sender. Otherwise the time until the next
 * completion goes to a missing receive, to a late poll, to timeouts, and what is left to the link.
 * Only the whole flow tells how much of that was the link's and how much its depth's.
 */
#include "analysis/model/budget.h"
#include "analysis/model/coverage.h"
#include "analysis/model/facts.h"
#include "analysis/model/flows.h"
#include "analysis/model/holdings.h"
#include "analysis/model/pace.h"
#include "analysis/model/ports.h"

enum {
	SMALL_PAGE = 4096,
	LARGE_PAGE = 65536,
};

/* The time since the flow's latest event, unless events were lost in it. */
static uint64_t take_gap(const struct model *model, struct qp *qp)
{
	struct flow_account *account = &qp->flow;
	uint64_t gap = model->now - account->span.to;
	bool has_lost =
		account->epoch != model->epoch && lost_data_since(qp->owner, account->epoch);

	account->span.to = model->now;
	account->epoch = model->epoch;
	qp->summary.flow.ns[LIMIT_UNSEEN] += has_lost ? gap : 0;
	return has_lost ? 0 : gap;
}

/* perftest goes round and round in one page. */
static bool is_benchmark_cycle(const struct adjoining *run)
{
	return run->start == run->former_start &&
	       (run->bytes <= SMALL_PAGE ||
		(run->bytes <= LARGE_PAGE && run->bytes + run->bytes / run->count > LARGE_PAGE));
}

static void end_run(struct flow_account *account)
{
	struct adjoining *run = &account->run;

	if (run->count > 1 && !is_benchmark_cycle(run)) {
		account->joinable += run->count;
		account->joinable_bytes += run->bytes;
		account->runs++;
	}
	run->former_start = run->start;
	run->count = run->bytes = 0;
}

/* A request that waited for a peer's message or write could not have gone with the one before. */
static void extend_run(struct qp *qp, const struct request *request)
{
	struct adjoining *run = &qp->flow.run;
	uint64_t arrivals = qp->owner->account.arrivals + qp->owner->activity.pace.written_ts;

	if (request->remote_addr != run->next_remote || request->sge.addr != run->next_local ||
	    request->opcode != run->opcode || request->rkey != run->rkey ||
	    arrivals != run->arrivals)
		end_run(&qp->flow);
	if ((request->opcode != IBTAP_WR_RDMA_WRITE && request->opcode != IBTAP_WR_RDMA_READ) ||
	    request->sge_count != 1 || !request->length || request->length > SMALL_REQUEST_MAX)
		return;
	if (!run->count++)
		run->start = request->remote_addr;
	run->bytes += request->length;
	run->next_local = request->sge.addr + request->length;
	run->next_remote = request->remote_addr + request->length;
	run->opcode = request->opcode;
	run->rkey = request->rkey;
	run->arrivals = arrivals;
}

static void begin_flow(struct model *model, struct qp *qp)
{
	const struct held *held =
		held_find(model, qp->owner, qp->device, HELD_QP, qp->summary.qp_num);

	qp->flow.span = (struct span){ model->now, model->now };
	qp->flow.epoch = model->epoch;
	qp->flow.site = held ? held->site : NULL;
}

/* A QP forgets its settings when it is reset, which many programs do at their end. */
static void keep_settings(struct qp *qp)
{
	qp->flow.connect_site = qp->state_site;
	qp->summary.flow.path_mtu = qp->path.mtu;
	qp->summary.flow.max_rd_atomic = qp->path.max_rd_atomic;
	qp->summary.flow.traffic_class = qp->path.traffic_class;
}

void flow_post(struct model *model, struct qp *qp, struct request *request)
{
	struct flow_account *account = &qp->flow;
	struct flow *flow = &qp->summary.flow;

	request->in_flight = account->bytes_in_flight += request->length;
	account->reads_in_flight += brings_data_back(request->opcode);
	if (!account->span.from)
		begin_flow(model, qp);
	if (qp->sends.posted == 1)
		keep_settings(qp);
	if (!account->is_busy || qp->sends.count == 1) {
		uint64_t gap = take_gap(model, qp);
		/* An unsignaled request is taken to move at its port's rate. */
		uint64_t moving =
			account->latest_length
				? MIN(gap, wire_time(port_of_qp(model, qp), account->latest_length))
				: 0;

		flow->ns[LIMIT_LINK] += moving;
		flow->ns[LIMIT_SENDER] += gap - moving;
		account->is_busy = request->is_signaled;
	}
	account->latest_length = request->is_signaled ? 0 : request->length;
	extend_run(qp, request);
}

/* The whole timeouts in a wait that no transfer would need. */
static uint64_t timeouts_in(const struct qp *qp, uint64_t ns)
{
	uint64_t timeout = ack_timeout(qp);

	if (!timeout || ns < timeout ||
	    ns < transfer_time_max(qp->device, qp->flow.bytes_in_flight))
		return 0;
	return ns - ns % timeout;
}

static void book_link(struct qp *qp, uint64_t ns)
{
	struct flow_account *account = &qp->flow;
	struct flow *flow = &qp->summary.flow;

	flow->ns[LIMIT_LINK] += ns;
	if (qp->sends.count > flow->window) {
		flow->window = qp->sends.count;
		account->window_held_ns = 0;
	}
	if (account->reads_in_flight > MAX(qp->path.max_rd_atomic, 1))
		account->reads_held_ns += ns;
	else if (qp->sends.count == flow->window)
		account->window_held_ns += ns;
}

static bool has_signaled_after(const struct queue *queue, uint32_t index)
{
	for (uint32_t i = queue->count; --i > index;)
		if (queue_at(queue, i)->is_signaled)
			return true;
	return false;
}

static bool is_nearly_as_fast(uint64_t latency, uint64_t least)
{
	return latency <= least + least / 4;
}

static void note_latency(struct flow_account *account, uint64_t latency)
{
	if (!is_nearly_as_fast(account->least_latency, latency))
		account->fast_requests = 0;
	account->least_latency = MIN(account->least_latency ?: latency, latency);
	account->fast_requests += is_nearly_as_fast(latency, account->least_latency);
}

void flow_complete(struct model *model, struct qp *qp, uint32_t last)
{
	const struct request *request = queue_at(&qp->sends, last);
	struct flow_account *account = &qp->flow;
	struct flow *flow = &qp->summary.flow;
	uint64_t late = book_send_completion(model, qp, request), from = account->span.to;
	uint64_t gap = take_gap(model, qp), starved = 0, lost;

	if (request->is_starved && qp->peer)
		starved = MIN(gap, elapsed(from, qp->peer->inbox->refill_ts));
	late = MIN(late, gap - starved);
	lost = timeouts_in(qp, gap - starved - late);
	flow->ns[LIMIT_RECEIVER] += starved;
	flow->ns[LIMIT_POLLER] += late;
	flow->ns[LIMIT_LOSS] += lost;
	book_link(qp, gap - starved - late - lost);
	flow->completions++;
	note_latency(account, model->now - request->ts);
	account->is_busy = has_signaled_after(&qp->sends, last);
	if (request->ts >= qp->owner->account.absent_ts && !request->is_starved &&
	    !request->is_stale)
		ANNOUNCE(model, TRANSFER, .qp = qp, .request = request);
}

/* Whether more requests were ready than were in flight. A latency test has one, by its choice. */
static bool fills_window(const struct qp *qp, uint64_t batch)
{
	const struct flow *flow = &qp->summary.flow;

	if (qp->summary.traffic.refused >= ROUNDS_MIN)
		return true;
	if (flow->window < 2 * batch || 2 * qp->flow.window_held_ns < flow->total_ns)
		return false;
	/* Between a request and its answer, the window is only the size of the request. */
	return flow->window >= qp->summary.send.depth ||
	       2 * flow->window * qp->owner->account.arrivals < flow->requests;
}

/*
 * What the link would have needed with any depth. Where it is the limit, requests queue up for it,
 * and so take longer than the fastest, which found it free. If few were as fast, it was never free
 * after the first ones. Reads that wait behind max_rd_atomic are slow even on a free link.
 */
static uint64_t time_of_link(const struct qp *qp, uint64_t window, uint64_t batch)
{
	const struct flow *flow = &qp->summary.flow;
	double queueing = (double)window * (double)flow->ns[LIMIT_LINK] -
			  (double)flow->requests * (double)qp->flow.least_latency;
	uint64_t on_wire = wire_time(qp->port, flow->bytes);

	if (window <= batch || queueing <= 0)
		return on_wire;
	if (qp->flow.fast_requests <= window / batch && !is_held_by_reads(qp))
		return flow->ns[LIMIT_LINK];
	return MAX(on_wire, (uint64_t)MIN(queueing / (double)(window - batch), 1e18));
}

uint64_t spare_time(const struct qp *qp, uint64_t ns)
{
	const struct port *port = qp->port;
	double used = (double)wire_time(port, MAX(port->load[OUTWARD], port->load[INWARD])) /
		      (double)(length_of(port->load_span) ?: 1);

	return used < 1 ? (uint64_t)((double)ns * (1 - used)) : 0;
}

void separate_depth(struct qp *qp)
{
	struct flow *flow = &qp->summary.flow;
	uint64_t batch, held = 0, window = flow->window;

	if (!flow->completions || !flow->requests)
		return;
	batch = flow->requests / flow->completions ?: 1;
	if (is_held_by_reads(qp)) {
		held = qp->flow.reads_held_ns;
		window = MAX(flow->max_rd_atomic, 1);
	} else if (qp->summary.side == IBTAP_SIDE_USER && fills_window(qp, batch)) {
		held = qp->flow.window_held_ns;
	}
	held = MIN(held, spare_time(qp, flow->ns[LIMIT_LINK]));
	flow->ns[LIMIT_DEPTH] =
		MIN(held, elapsed(time_of_link(qp, window, batch), flow->ns[LIMIT_LINK]));
	flow->ns[LIMIT_LINK] -= flow->ns[LIMIT_DEPTH];
}

static void load_port(struct model *model, struct qp *qp)
{
	const struct flow *flow = &qp->summary.flow;
	struct port *port = port_of_qp(model, qp);
	struct port *far = qp->peer ? port_of_qp(model, qp->peer) : NULL;

	qp->summary.port = &port->summary;
	port->load[OUTWARD] += flow->bytes - flow->read_bytes;
	port->load[INWARD] += flow->read_bytes;
	widen_span(&port->load_span, qp->flow.span);
	if (far) {
		widen_span(&far->load_span, qp->flow.span);
		far->load[INWARD] += flow->bytes - flow->read_bytes;
		far->load[OUTWARD] += flow->read_bytes;
	}
	port->summary.cpu_nodes |= qp->owner->account.nodes;
	if (flow->bytes <= port->largest_flow)
		return;
	port->largest_flow = flow->bytes;
	port->summary.path_mtu = flow->path_mtu;
	port->summary.traffic_class = flow->traffic_class;
}

void close_flow(struct model *model, struct qp *qp)
{
	const struct traffic *traffic = &qp->summary.traffic;
	struct analysis *result = &model->result;
	struct flow *flow = &qp->summary.flow;

	if (!traffic->sends)
		return;
	end_run(&qp->flow);
	flow->requests = traffic->sends;
	flow->read_bytes = traffic->rdma_read_bytes;
	flow->bytes = traffic->send_bytes + traffic->rdma_write_bytes + flow->read_bytes;
	flow->total_ns = length_of(qp->flow.span);
	result->first_post_ts = MIN(result->first_post_ts ?: UINT64_MAX, qp->flow.span.from);
	result->last_completion_ts = MAX(result->last_completion_ts, qp->flow.span.to);
	load_port(model, qp);
	if (!is_visible(qp->owner, REQUESTS)) {
		memset(flow->ns, 0, sizeof(flow->ns));
		flow->ns[LIMIT_UNSEEN] = flow->total_ns;
		return;
	}
	/* A long wait is a loss only if the port has counted timeouts. */
	if (!port_of_qp(model, qp)->gained[PORT_TIMEOUTS]) {
		flow->ns[LIMIT_LINK] += flow->ns[LIMIT_LOSS];
		flow->ns[LIMIT_LOSS] = 0;
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Flows that a program holds back: with too few requests in flight, or with too many small ones. */
#include "analysis/causes/speed/price.h"
#include "analysis/model/flows.h"

enum {
	/* What the advice asks for. Every card has that many reads. */
	READ_DEPTH_ADVISED = 16,
	QUEUE_DEPTH_ADVISED = 64,
	POST_NS = 200, /* what one post costs its thread */
};

static struct span traffic_span(const struct qp *qp)
{
	return qp->owner->account.moves ? qp->owner->account.traffic : qp->flow.span;
}

static struct finding *raise_on_flow(struct model *model, struct qp *qp, enum cause cause,
				     uint64_t saving, const struct site *site)
{
	const struct flow *flow = &qp->summary.flow;
	struct span span = traffic_span(qp);
	struct finding *finding =
		raise_on_qp(model, qp, cause, false, span.from, identity_in_job(qp->owner, site));

	set_price(finding, saving, span);
	add_evidence(finding, "it moved %s in %s, at %s%s", SIZE(flow->bytes),
		     COUNT(flow->requests, "request"), RATE_TEXT(flow->bytes, flow->total_ns),
		     !qp->device->is_software && FACT_TEXT(FACT_RATE, &qp->port->summary)
			     ? PHRASE(", on a port of %s", FACT_TEXT(FACT_RATE, &qp->port->summary))
			     : "");
	return finding;
}

static void check_depth(struct model *model, struct qp *qp)
{
	const struct flow *flow = &qp->summary.flow;
	bool is_reads = is_held_by_reads(qp);
	uint64_t depth = is_reads ? MAX(flow->max_rd_atomic, 1) : flow->window;
	uint64_t better = is_reads ? MIN(flow->window, READ_DEPTH_ADVISED) : QUEUE_DEPTH_ADVISED;
	uint64_t busy = flow->ns[LIMIT_DEPTH] + flow->ns[LIMIT_LINK], saving;
	const struct site *site = is_reads ? qp->flow.connect_site : qp->flow.site;
	struct finding *finding;

	if (!flow->ns[LIMIT_DEPTH] || depth > SHALLOW_DEPTH_MAX || depth >= better)
		return;
	saving = MIN(flow->ns[LIMIT_DEPTH], busy - busy / better * depth);
	if (!is_worth_saving(saving, traffic_span(qp)))
		return;
	finding = raise_on_flow(model, qp, CAUSE_DEPTH_LIMITED, saving, site);
	say(finding, "%s. With %" PRIu64 " in flight it would save %s.",
	    is_reads
		    ? PHRASE("the QP had up to %u requests posted, and max_rd_atomic let only %s be in flight",
			     flow->window, COUNT(depth, "read"))
		    : PHRASE("the QP had only %s in flight, and then waited for a round trip",
			     COUNT(depth, "request")),
	    better, PRICE_TEXT(finding));
	add_evidence(finding, "its fastest request took %s, and its bytes need only %s of that",
		     DURATION(qp->flow.least_latency),
		     DURATION(wire_time(qp->port, flow->bytes / flow->requests)));
	set_site(finding, site, is_reads ? "connected" : "made");
	if (is_reads)
		advise(finding,
		       "Raise max_rd_atomic to %" PRIu64
		       ", and the peer's max_dest_rd_atomic too. With rdma_cm, these are initiator_depth and responder_resources.",
		       better);
	else
		advise(finding, "%s",
		       depth >= qp->summary.send.depth
			       ? "Raise max_send_wr, and keep the larger queue filled."
			       : "Post more requests before waiting for the first to complete.");
}

/* Time in which the program computed is not saved, even if a request was in flight. */
static uint64_t cost_of_requests(const struct qp *qp)
{
	const struct flow *flow = &qp->summary.flow;
	uint64_t busy = flow->ns[LIMIT_DEPTH] + flow->ns[LIMIT_LINK];

	return MIN(busy, qp->owner->summary.time.ns[TIME_TRANSFER] + flow->requests * POST_NS);
}

static void check_sizes(struct model *model, struct qp *qp)
{
	const struct flow_account *account = &qp->flow;
	uint64_t spared = account->joinable - account->runs, saving;
	struct finding *finding;

	if (!account->runs || !qp->owner->account.moves)
		return;
	saving = (uint64_t)((double)cost_of_requests(qp) * (double)spared /
			    (double)qp->summary.flow.requests);
	saving = MIN(elapsed(wire_time(qp->port, account->joinable_bytes), saving),
		     spare_time(qp, saving));
	if (!is_worth_saving(saving, traffic_span(qp)))
		return;
	finding = raise_on_flow(model, qp, CAUSE_SMALL_REQUESTS, saving, account->site);
	say(finding,
	    "%s of %s on average each began where the one before had ended, at both ends. As %s they would save %s.",
	    COUNT(account->joinable, "request"), SIZE(account->joinable_bytes / account->joinable),
	    COUNT(account->runs, "request"), PRICE_TEXT(finding));
	set_site(finding, account->site, "the QP was made");
	advise(finding, "Post one request for each stretch of memory that is ready.");
}

/* The times of a followed QP's posts are not exact enough. */
void judge_flows(struct model *model)
{
	for_each_qp(qp, model) {
		if (!qp->summary.flow.requests || qp->summary.is_followed)
			continue;
		check_depth(model, qp);
		check_sizes(model, qp);
	}
}

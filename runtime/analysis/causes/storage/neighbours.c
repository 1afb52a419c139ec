/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Storage whose link another user takes. A send's time holds no disk's, so the sends tell what the
 * link costs: those of the times in which the port carried far more than storage, against the
 * others.
 */
#include "analysis/causes/fabric/outage.h"
#include "analysis/model/command_times.h"
#include "analysis/model/pace.h"

struct sends {
	uint64_t count, ns;
};

struct neighbours {
	struct sends beside, alone;
	struct span span;
	uint64_t ns, intervals, packets, storage_packets;
};

static DEFINE_STATE(neighbours, port);

/* After each timeout or gap, storage may have sent again what it had in flight. */
static uint64_t most_storage_packets(const struct port_interval *interval)
{
	const struct answers *answers = &interval->answers;
	double in_flight = (double)answers->storage_ns / (answers->storage_count ?: 1) /
			   (elapsed(interval->from, interval->to) ?: 1);

	return MIN(answers->storage_packets * (1 + interval->gained[PORT_TIMEOUTS] * in_flight),
		   0x1p62);
}

void watch_neighbours(struct model *model, const struct event *event)
{
	const struct port_interval *interval = &event->port->interval;
	const struct answers *answers = &interval->answers;
	uint64_t packets = ibtap_add_saturating(interval->gained[PORT_PACKETS_SENT],
						interval->gained[PORT_PACKETS_RECEIVED]);
	struct neighbours *neighbours = neighbours_of(model, event->port);
	uint64_t storage_packets = most_storage_packets(interval);
	bool is_shared =
		packets / NEIGHBOUR_PACKETS > storage_packets && packets >= CONGESTION_SIGNS_MIN;
	struct sends *sends = is_shared ? &neighbours->beside : &neighbours->alone;

	if (!answers->storage_packets || is_in_outage(model, event->port) ||
	    (interval->gained[PORT_TIMEOUTS] && (!is_shared || !answers->storage_count)))
		return;
	sends->count += answers->storage_count;
	sends->ns += answers->storage_ns;
	if (!is_shared)
		return;
	neighbours->intervals++;
	neighbours->ns += elapsed(interval->from, interval->to);
	neighbours->packets += packets;
	neighbours->storage_packets += storage_packets;
	widen_span(&neighbours->span, (struct span){ interval->from, interval->to });
}

/* Where both ends are traced, the host tells of it. */
static struct qp *find_sufferer(struct model *model, const struct port *port)
{
	struct qp *busiest = NULL;

	for_each_item(qp, port->device->qps)
		if (qp->storage && port_of_qp(model, qp) == port &&
		    (qp->storage->user->is_initiator || !has_traced_peer(qp)) &&
		    qp->summary.traffic.sends > (busiest ? busiest->summary.traffic.sends : 0))
			busiest = qp;
	return busiest;
}

static void add_other_users(struct model *model, struct finding *finding, const struct port *port,
			    struct span span)
{
	const struct owner *named = NULL;

	for_each_item(qp, port->device->qps) {
		if (qp->storage || qp->owner == named || is_management_qp(qp->summary.qp_num) ||
		    port_of_qp(model, qp) != port || qp->summary.created_ts > span.to ||
		    qp_sight_end(qp) < span.from || finding->evidence_count > 4)
			continue;
		named = qp->owner;
		add_evidence(finding, "%s had a QP on that port then", PROCESS_TEXT(named));
	}
}

void judge_neighbours(struct model *model)
{
	for_each_port(port, model) {
		const struct neighbours *neighbours = neighbours_of(model, port);
		const struct sends *beside = &neighbours->beside, *alone = &neighbours->alone;
		uint64_t slow = beside->ns / (beside->count ?: 1),
			 usual = alone->ns / (alone->count ?: 1);
		uint64_t lost = MIN(elapsed(usual, slow) * beside->count, neighbours->ns);
		const struct qp *qp = neighbours->intervals > 1 ? find_sufferer(model, port) : NULL;
		struct finding *finding;

		if (!qp || !usual || slow / NEIGHBOUR_FACTOR < usual || lost < COST_MIN_NS)
			continue;
		finding = raise_on_qp(model, qp, CAUSE_LINK_TAKEN, false, neighbours->span.from,
				      SCOPE(port));
		say(finding,
		    "another user took the link at %s for %s: the port carried %s, and at most %" PRIu64
		    " were storage's. A send of storage took %s then, and %s at other times.",
		    PORT_TEXT(port), DURATION(neighbours->ns), COUNT(neighbours->packets, "packet"),
		    neighbours->storage_packets, DURATION(slow), DURATION(usual));
		add_other_users(model, finding, port, neighbours->span);
		advise(finding,
		       "Give storage a traffic class or a port of its own, or limit the other user's rate.");
		finding->last_ts = neighbours->span.to;
		finding->lost_ns = lost;
	}
}

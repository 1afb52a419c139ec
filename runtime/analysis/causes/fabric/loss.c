/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Packets that were lost and sent again. The last packet of a burst is missed only when the
 * sender's timer runs out, so its request takes a multiple of the QP's ACK timeout. Any other is
 * missed at once, and only the ports' counters show it.
 */
#include "analysis/causes/fabric/outage.h"

#define LOSS_TOPICS (PORT_RESENDS | PORT_TOPIC(LINK_ERRORS) | PORT_TOPIC(DISCARDS))

struct tally {
	uint64_t waits;		/* of half a timeout or more */
	uint64_t stalls, exact; /* those that fit a multiple of it, roughly and closely */
	uint64_t stalled_ns;
	uint64_t confirmed; /* stalls for which a port counted a timeout at that time */
	uint64_t resends, intervals, packets;
	uint64_t first_ts, last_ts;
};

/* How many resends a port had counted by a time. */
struct reading {
	uint64_t ts, resends;
};

struct port_loss {
	LIST_OF(struct reading) readings;
	struct tally own;
	struct qp *stalled; /* the latest */
	uint64_t counted_until;
	/* Its own and its peers' stalls, since and before its counters were last read. */
	uint64_t unread, unconfirmed, read_ts;
	/* At the end: the ports that lose packets to each other are one finding. */
	struct port *leader;
	struct tally all;
	bool lacks_counters;
};

static DEFINE_STATE(port_loss, port);

static void widen(struct tally *tally, uint64_t first_ts, uint64_t last_ts)
{
	if (first_ts && (!tally->first_ts || first_ts < tally->first_ts))
		tally->first_ts = first_ts;
	tally->last_ts = MAX(tally->last_ts, last_ts);
}

/* Otherwise the completion may have been there all along. */
static bool was_awaited(const struct qp *qp, uint64_t since)
{
	if (qp->storage)
		return true;
	return qp->send_cq && (qp->send_cq->channel || qp->send_cq->empty_ts > since);
}

void watch_stall(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;
	const struct request *request = event->request;
	uint64_t timeout = ack_timeout(qp), wait = model->now - event->ts, count, excess;
	struct port_loss *loss, *far;

	if (!timeout || wait < timeout / 2 || timeout < NS_PER_MS || !qp->transport->is_reliable ||
	    !was_awaited(qp, event->ts) ||
	    (request && (request->is_starved || request->is_early ||
			 (qp->storage && !qp->storage->user->polls_sends))))
		return;
	loss = port_loss_of(model, port_of_qp(model, qp));
	far = qp->peer ? port_loss_of(model, port_of_qp(model, qp->peer)) : loss;
	/* A timer runs out late, and never early; the post is stamped a little before it starts. */
	count = (wait + timeout / 20) / timeout;
	excess = elapsed(count * timeout, wait);
	/* One stall shows at both ends, and on every request behind the one that was lost. */
	if (count > STALL_TIMEOUTS_MAX || loss->counted_until > event->ts + wait / 2)
		return;
	loss->own.waits++;
	if (!count || excess > timeout * 2 / 5)
		return;
	loss->own.stalls++;
	loss->own.exact += excess <= count * timeout / 7;
	loss->own.stalled_ns += model->now - MAX(loss->counted_until, event->ts);
	loss->counted_until = far->counted_until = model->now;
	loss->unread++;
	far->unread += far != loss;
	loss->stalled = keep_qp(qp);
	widen(&loss->own, event->ts, model->now);
}

/* The timeouts of another time, as of an outage, confirm nothing. */
void confirm_stalls(struct model *model, const struct event *event)
{
	const struct ibtap_port_counter_record *record = &event->record->port_counter;
	struct port_loss *loss =
		port_loss_of(model, port_of(model, device_of(model, &record->head), record->port));
	int counter = port_counter_named(record->text, IBTAP_TAIL_BYTES(record));
	uint64_t count;

	if (loss->read_ts != model->now) {
		loss->unconfirmed = loss->unread;
		loss->unread = 0;
		loss->read_ts = model->now;
	}
	if (counter < 0 || port_counters[counter].topic != PORT_TIMEOUTS)
		return;
	count = MIN(record->gained, loss->unconfirmed);
	loss->own.confirmed += count;
	loss->unconfirmed -= count;
}

/* A receiver that is not ready drops packets too, and an outage has its own finding. */
void watch_resends(struct model *model, const struct event *event)
{
	const struct port_interval *interval = &event->port->interval;
	const uint64_t *gained = interval->gained;
	uint64_t resends = ibtap_add_saturating(
		ibtap_add_saturating(gained[PORT_TIMEOUTS], gained[PORT_SEQUENCE_NAKS]),
		gained[PORT_OUT_OF_SEQUENCE]);
	struct port_loss *loss = port_loss_of(model, event->port);
	struct tally *tally = &loss->own;
	struct reading *reading;

	if (!resends || gained[PORT_NOT_READY] || is_in_outage(model, event->port))
		return;
	/* Timeouts with nothing received are those of a peer that is silent. */
	if (event->port->topics & PORT_TOPIC(PACKETS_RECEIVED) &&
	    gained[PORT_PACKETS_RECEIVED] <= resends)
		return;
	tally->resends += resends;
	tally->intervals++;
	tally->packets += gained[PORT_PACKETS_SENT] + gained[PORT_PACKETS_RECEIVED];
	widen(tally, interval->from, interval->to);
	reading = ARENA_NEW(&model->arena, struct reading);
	*reading = (struct reading){ interval->to, tally->resends };
	LIST_ADD(&model->arena, &loss->readings, reading);
}

bool loses_packets(struct model *model, struct qp *qp)
{
	const struct port *own = port_of_qp(model, qp),
			  *far = qp->peer ? port_of_qp(model, qp->peer) : own;

	return port_loss_of(model, own)->own.stalls +
		       (far == own ? 0 : port_loss_of(model, far)->own.stalls) >=
	       STALLS_MIN;
}

static struct port *leader_of(struct model *model, struct port *port)
{
	while (port_loss_of(model, port)->leader)
		port = port_loss_of(model, port)->leader;
	return port;
}

static struct qp *witness_of(struct model *model, const struct port *port)
{
	const struct port_loss *loss = port_loss_of(model, port);

	return loss->stalled ?: loss->own.resends ? busiest_on(model, port) : NULL;
}

static void join_far_port(struct model *model, struct port *port)
{
	struct qp *qp = witness_of(model, port);
	struct port *own = leader_of(model, port),
		    *far = qp && qp->peer ? leader_of(model, port_of_qp(model, qp->peer)) : own;

	if (far != own &&
	    port_loss_of(model, far)->own.stalls > port_loss_of(model, own)->own.stalls)
		port_loss_of(model, own)->leader = far;
	else if (far != own)
		port_loss_of(model, far)->leader = own;
}

static void add_to_leader(struct model *model, struct port *port)
{
	const struct tally *own = &port_loss_of(model, port)->own;
	struct port_loss *leader = port_loss_of(model, leader_of(model, port));

	leader->all.waits += own->waits;
	leader->all.stalls += own->stalls;
	leader->all.exact += own->exact;
	leader->all.stalled_ns += own->stalled_ns;
	leader->all.resends += own->resends;
	leader->all.packets += own->packets;
	leader->all.intervals = MAX(own->intervals, leader->all.intervals);
	widen(&leader->all, own->first_ts, own->last_ts);
	leader->all.confirmed += own->confirmed;
	leader->lacks_counters |= own->stalls && !(port->topics & PORT_TOPIC(TIMEOUTS));
}

static bool is_shown_by_stalls(const struct port_loss *loss)
{
	const struct tally *all = &loss->all;

	if (loss->lacks_counters)
		return all->exact >= STALLS_MIN && all->exact * 4 >= all->waits * 3;
	return all->stalls >= STALLS_MIN && all->confirmed * 2 > all->stalls &&
	       (all->stalls * 2 > all->waits || all->confirmed * 4 >= all->stalls * 3);
}

static bool is_shown_by_counters(const struct tally *all)
{
	return all->resends >= RESENDS_MIN && all->intervals >= RESEND_READINGS_MIN &&
	       all->resends >= all->packets / PACKETS_PER_RESEND;
}

/* When half of the resends had been counted. Only a failure of that time explains them. */
static uint64_t middle_of(const struct port_loss *loss)
{
	for_each_item(reading, loss->readings)
		if (reading->resends >= loss->own.resends / 2)
			return reading->ts;
	return 0;
}

static void add_counters(struct model *model, struct finding *finding, struct port *leader)
{
	for_each_port(port, model) {
		const char *gains =
			leader_of(model, port) == leader ? GAINS_TEXT(port, LOSS_TOPICS) : "";

		if (*gains && finding->evidence_count < 4)
			add_evidence(
				finding, "%s, for all its users: %s%s", PORT_TEXT(port), gains,
				port->gained[PORT_PACKETS_SENT]
					? PHRASE(", with %s sent",
						 COUNT(port->gained[PORT_PACKETS_SENT], "packet"))
					: "");
	}
}

static void raise_loss(struct model *model, struct port *port, struct qp *qp, bool has_stalls)
{
	const struct port_loss *loss = port_loss_of(model, port);
	const struct tally *all = &loss->all;
	struct finding *finding =
		raise_on_qp(model, qp, has_stalls ? CAUSE_PACKET_LOSS : CAUSE_RESENDS,
			    has_stalls && !loss->lacks_counters, all->first_ts, SCOPE(port));
	const char *span = DURATION(elapsed(all->first_ts, all->last_ts));

	if (has_stalls)
		say(finding, "packets were lost between %s and %s: %s for the ACK timeout of %s. They lost %s of the %s in which that went on.",
		    DEVICE_TEXT(qp->device), qp->peer ? DEVICE_TEXT(qp->peer->device) : qp->summary.peer_address ?: PHRASE("the peer%s", ADDRESS_TEXT(&qp->path.to)),
		    COUNT(all->stalls, "request waited|requests waited"), DURATION(ack_timeout(qp)), DURATION(all->stalled_ns), span);
	else
		say(finding,
		    "packets were lost at %s: in %s, its counters and its peers' show %s%s. The trace does not show the time that this cost.",
		    PORT_TEXT(port), span, COUNT(all->resends, "timeout or gap|timeouts or gaps"),
		    all->packets ? PHRASE(" among %s", COUNT(all->packets, "packet")) : "");
	add_counters(model, finding, port);
	if (loss->lacks_counters)
		add_evidence(finding, "the trace has no counter of retransmissions to confirm it");
	advise(finding, "%s",
	       qp->device->lid
		       ? "Look for the link whose symbol or receive errors rise, as with ibqueryerrors."
		       : "Look for drops on the switches and interfaces between the two, and check that PFC or ECN is set alike on all of them for RoCE's priority.");
	add_qp(finding, qp->peer);
	finding->onset_ts = middle_of(loss);
	finding->last_ts = all->last_ts;
	finding->lost_ns = has_stalls ? all->stalled_ns : 0;
}

void judge_loss(struct model *model)
{
	for_each_port(port, model)
		join_far_port(model, port);
	for_each_port(port, model)
		add_to_leader(model, port);
	for_each_port(port, model) {
		const struct port_loss *loss = port_loss_of(model, port);
		bool has_stalls = loss->stalled && is_shown_by_stalls(loss);
		struct qp *qp;

		if (!loss->leader && (has_stalls || is_shown_by_counters(&loss->all)) &&
		    (qp = loss->stalled ?: busiest_on(model, port)))
			raise_loss(model, port, qp, has_stalls);
	}
}

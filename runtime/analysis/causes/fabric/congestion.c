/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A port that the fabric held back. A few marks and waits are how a busy fabric shares its links,
 * so only a large share of them counts, and only if sends then took longer.
 */
#include "analysis/causes/fabric/outage.h"

struct congestion {
	struct answers held, free;
	uint64_t held_ns, first_ts, last_ts, intervals;
	uint64_t marks, notices, waits, received, sent, words;
	bool was_severe;
};

static DEFINE_STATE(congestion, port);

/* How many times past its limit a counter's gain is. */
static double excess_of(uint64_t signs, uint64_t traffic, uint64_t traffic_per_sign, uint64_t ns)
{
	double by_rate = (double)signs * NS_PER_SECOND /
			 ((double)MAX(ns, NS_PER_SECOND) * CONGESTION_SIGNS_MIN);
	double by_share = traffic ? (double)signs * traffic_per_sign / (double)traffic : by_rate;

	return MIN(by_share, by_rate);
}

void watch_congestion(struct model *model, const struct event *event)
{
	const struct port_interval *interval = &event->port->interval;
	const uint64_t *gained = interval->gained;
	uint64_t ns = elapsed(interval->from, interval->to),
		 marks = gained[PORT_ECN_MARKS] ?: gained[PORT_CNPS_SENT];
	double excesses[] = {
		excess_of(marks, gained[PORT_PACKETS_RECEIVED], PACKETS_PER_MARK, ns),
		excess_of(gained[PORT_CNPS_HANDLED], gained[PORT_PACKETS_SENT], PACKETS_PER_MARK, ns),
		excess_of(gained[PORT_SEND_WAITS], gained[PORT_WORDS_SENT], WORDS_PER_WAIT, ns),
	}, worst = 0;
	struct congestion *congestion = congestion_of(model, event->port);
	struct answers *answers;

	for (size_t i = 0; i < ARRAY_SIZE(excesses); i++)
		worst = MAX(excesses[i], worst);
	answers = worst >= 1 ? &congestion->held : &congestion->free;
	answers->count += interval->answers.count;
	answers->bytes += interval->answers.bytes;
	answers->ns += interval->answers.ns;
	if (worst < 1)
		return;
	congestion->held_ns += ns;
	congestion->first_ts = congestion->intervals++ ? congestion->first_ts : interval->from;
	congestion->last_ts = interval->to;
	congestion->was_severe |= worst >= SEVERE_CONGESTION;
	congestion->marks += excesses[0] >= 1 ? marks : 0;
	congestion->notices += excesses[1] >= 1 ? gained[PORT_CNPS_HANDLED] : 0;
	congestion->waits += excesses[2] >= 1 ? gained[PORT_SEND_WAITS] : 0;
	congestion->received += gained[PORT_PACKETS_RECEIVED];
	congestion->sent += gained[PORT_PACKETS_SENT];
	congestion->words += gained[PORT_WORDS_SENT];
}

static char *format_sign(char *text, const struct congestion *congestion)
{
	if (congestion->notices)
		return format_phrase(
			text, "it was told %s to slow down%s", COUNT(congestion->notices, "time"),
			congestion->sent ? PHRASE(", in %s sent", COUNT(congestion->sent, "packet"))
					 : "");
	if (congestion->marks)
		return format_phrase(
			text, "%s with ECN marks%s",
			COUNT(congestion->marks, "packet came|packets came"),
			congestion->received ? PHRASE(", of %" PRIu64, congestion->received) : "");
	return format_phrase(
		text, "the switch held it back for %s%s", COUNT(congestion->waits, "tick"),
		congestion->words ? PHRASE(", while it sent %s", SIZE(congestion->words * 4)) : "");
}

/* The most that its sends could have taken at the pace of other times; 0 if that is not known. */
static double usual_ns(const struct congestion *congestion)
{
	const struct answers *held = &congestion->held, *free = &congestion->free;

	return !free->count
		       ? 0
		       : (double)free->ns * MAX((double)held->count / (double)free->count,
						(double)held->bytes / (double)(free->bytes ?: 1));
}

/* The sends may have overlapped, or have filled only a part of that time. */
static uint64_t time_lost(const struct congestion *congestion)
{
	return (uint64_t)((double)MIN(congestion->held_ns, congestion->held.ns) *
			  (1 - usual_ns(congestion) / (double)congestion->held.ns));
}

/* With nothing to compare, only a port that had to wait is known to have lost time. */
static bool has_cost_time(const struct congestion *congestion)
{
	if (!usual_ns(congestion))
		return congestion->waits;
	return 100 * (double)congestion->held.ns >
		       usual_ns(congestion) * (double)(100 + CONGESTION_PERCENT_MIN) &&
	       time_lost(congestion) >= COST_MIN_NS;
}

static void add_time_lost(struct finding *finding, const struct congestion *congestion)
{
	const struct answers *held = &congestion->held, *free = &congestion->free;

	if (!usual_ns(congestion))
		return add_evidence(
			finding,
			"the trace has no sends both then and at other times, so the time lost is not known");
	finding->lost_ns = time_lost(congestion);
	add_evidence(finding,
		     "a send took %s on average then, and %s at other times: about %s was lost",
		     DURATION(held->ns / held->count), DURATION(free->ns / free->count),
		     DURATION(finding->lost_ns));
}

static bool is_congested(const struct congestion *congestion)
{
	return congestion->intervals > 1 || congestion->was_severe;
}

/* The marks are counted at one end, and the notices that they bring at the other. */
static bool is_told_by_sender(struct model *model, const struct port *port, const struct qp *qp)
{
	const struct congestion *far = qp->peer ? congestion_of(model, port_of_qp(model, qp->peer))
						: NULL,
				*own = congestion_of(model, port);

	return far && far != own && is_congested(far) &&
	       (far->notices + far->waits > own->notices + own->waits ||
		(far->notices + far->waits == own->notices + own->waits && far < own));
}

void judge_congestion(struct model *model)
{
	for_each_port(port, model) {
		const struct congestion *congestion = congestion_of(model, port);
		const struct qp *qp = is_congested(congestion) ? busiest_on(model, port) : NULL;
		const struct port *far = qp && qp->peer ? port_of_qp(model, qp->peer) : port;
		struct finding *finding;

		if (!qp || !has_cost_time(congestion) || is_told_by_sender(model, port, qp))
			continue;
		finding = raise_on_qp(model, qp, CAUSE_CONGESTION, true, congestion->first_ts,
				      SCOPE(port));
		say(finding, "the fabric at %s was congested for %s: %s.", PORT_TEXT(port),
		    DURATION(congestion->held_ns), format_sign(SCRATCH_TEXT, congestion));
		add_time_lost(finding, congestion);
		add_evidence(finding, "for all its users: %s", GAINS_TEXT(port, PORT_CONGESTION));
		if (far != port && is_congested(congestion_of(model, far)))
			add_evidence(finding, "at %s: %s", PORT_TEXT(far),
				     GAINS_TEXT(far, PORT_CONGESTION));
		advise(finding,
		       "Look on the switches for the port that is oversubscribed, and for several senders with one receiver.");
		finding->last_ts = congestion->last_ts;
	}
}

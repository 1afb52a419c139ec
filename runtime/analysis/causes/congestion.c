/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A port that the fabric held back. A few marks and waits are how a busy fabric shares its links,
 * so only a large share of them counts.
 */
#include "analysis/causes/outage.h"

enum {
	SIGNS_MIN = 500, /* in a second */
	PACKETS_PER_MARK = 100,
	/* A wait's tick is about the time that it takes to send a word. */
	WORDS_PER_WAIT = 4,
	/* One interval is enough if it is this many times past the limit. */
	SEVERE = 10,
};

struct span {
	uint64_t ns, answers, answer_ns;
};

struct congestion {
	struct span held, free;
	uint64_t first_ts, last_ts, intervals;
	uint64_t marks, notices, waits, received, sent, words;
	bool was_severe;
};

static DEFINE_STATE(congestion, port);

/* How many times past its limit a counter's gain is. */
static double severity(uint64_t signs, uint64_t traffic, unsigned int traffic_per_sign, uint64_t ns)
{
	double by_rate = (double)signs * NS_PER_SECOND /
			 ((double)(ns > NS_PER_SECOND ? ns : NS_PER_SECOND) * SIGNS_MIN);
	double by_share = traffic ? (double)signs * traffic_per_sign / (double)traffic : by_rate;

	return by_share < by_rate ? by_share : by_rate;
}

void watch_congestion(struct model *model, const struct news *news)
{
	const struct port_interval *interval = &news->port->interval;
	const uint64_t *gained = interval->gained;
	uint64_t ns = elapsed(interval->from, interval->to),
		 marks = gained[PORT_ECN_MARKS] ?: gained[PORT_CNPS_SENT];
	double severities[] = {
		severity(marks, gained[PORT_PACKETS_RECEIVED], PACKETS_PER_MARK, ns),
		severity(gained[PORT_CNPS_HANDLED], gained[PORT_PACKETS_SENT], PACKETS_PER_MARK, ns),
		severity(gained[PORT_SEND_WAITS], gained[PORT_WORDS_SENT], WORDS_PER_WAIT, ns),
	}, worst = 0;
	struct congestion *congestion = congestion_of(model, news->port);
	struct span *span;

	for (size_t i = 0; i < ARRAY_SIZE(severities); i++)
		worst = severities[i] > worst ? severities[i] : worst;
	span = worst >= 1 ? &congestion->held : &congestion->free;
	span->ns += ns;
	span->answers += interval->answers;
	span->answer_ns += interval->answer_ns;
	if (worst < 1)
		return;
	congestion->first_ts = congestion->intervals++ ? congestion->first_ts : interval->from;
	congestion->last_ts = interval->to;
	congestion->was_severe |= worst >= SEVERE;
	congestion->marks += severities[0] >= 1 ? marks : 0;
	congestion->notices += severities[1] >= 1 ? gained[PORT_CNPS_HANDLED] : 0;
	congestion->waits += severities[2] >= 1 ? gained[PORT_SEND_WAITS] : 0;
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
		text, "it waited %s for leave to send%s", COUNT(congestion->waits, "tick"),
		congestion->words ? PHRASE(", while it sent %s", SIZE(congestion->words * 4)) : "");
}

static void add_time_lost(struct model *model, struct finding *finding,
			  const struct congestion *congestion)
{
	const struct span *held = &congestion->held, *free = &congestion->free;
	uint64_t slow = held->answers ? held->answer_ns / held->answers : 0,
		 usual = free->answers ? free->answer_ns / free->answers : 0;

	if (!slow || !usual)
		return add_evidence(
			model, finding,
			"the trace has no sends both then and at other times, so the time lost is not known");
	if (slow > usual && finding->count == 1)
		finding->lost_ns =
			(uint64_t)((double)held->ns * (double)(slow - usual) / (double)slow);
	add_evidence(model, finding, "a send took %s on average then, and %s at other times%s",
		     DURATION(slow), DURATION(usual),
		     finding->lost_ns ? PHRASE(": about %s was lost", DURATION(finding->lost_ns))
				      : "");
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

void judge_congestion(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->result.ports.count; i++) {
		const struct port *port = model_port(model, i);
		const struct congestion *congestion = congestion_of(model, port);
		const struct qp *qp = is_congested(congestion) ? busiest_on(model, port) : NULL;
		const struct port *far = qp && qp->peer ? port_of_qp(model, qp->peer) : port;
		struct finding *finding;

		if (!qp || is_told_by_sender(model, port, qp))
			continue;
		finding = raise_on_qp(model, qp, CAUSE_CONGESTION, true, congestion->first_ts,
				      SCOPE(port));
		say(model, finding, "the fabric at %s was congested for %s: %s.",
		    PORT_TEXT(model, port), DURATION(congestion->held.ns),
		    format_sign(SCRATCH_TEXT, congestion));
		add_time_lost(model, finding, congestion);
		add_evidence(model, finding, "for all its users: %s",
			     GAINS_TEXT(port, PORT_CONGESTION));
		if (far != port && is_congested(congestion_of(model, far)))
			add_evidence(model, finding, "at %s: %s", PORT_TEXT(model, far),
				     GAINS_TEXT(far, PORT_CONGESTION));
		advise(model, finding,
		       "Look on the switches for the port that is oversubscribed, and for several senders with one receiver.");
		finding->last_ts = congestion->last_ts;
	}
}

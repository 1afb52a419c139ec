/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which outages are findings, and each in words. */
#include "analysis/causes/fabric/outage.h"
#include "analysis/model/addresses.h"

#define OWNERS_NAMED 4

void add_hit(struct model *model, struct finding *finding, struct qp *const *hit, size_t count)
{
	char text[PHRASE_SIZE];
	const struct owner *named[OWNERS_NAMED] = { NULL };
	size_t counts[OWNERS_NAMED + 1] = { 0 }, length = 0;

	for (size_t i = 0; i < count; i++) {
		size_t place = 0;

		while (place < OWNERS_NAMED && named[place] && named[place] != hit[i]->owner)
			place++;
		if (place < OWNERS_NAMED)
			named[place] = hit[i]->owner;
		counts[place]++;
		add_broken_qp(model, finding, hit[i]);
	}
	for (size_t i = 0; i <= OWNERS_NAMED && counts[i] && length < PHRASE_SIZE; i++)
		length += snprintf(text + length, PHRASE_SIZE - length, "%s%s of %s", i ? ", " : "",
				   COUNT(counts[i], "QP"),
				   i < OWNERS_NAMED ? PROCESS_TEXT(named[i]) : "others");
	add_evidence(finding, "it hit %s", text);
}

static uint64_t end_of(const struct outage *outage)
{
	return outage->resumed_ts ?: sight_end(outage->first->owner);
}

/* A cable has two ports, which go down together. */
static void join_other_end(struct model *model, struct outage *first, struct outage *second)
{
	if (!first->port || !second->port || first->port == second->port || first->is_other_end ||
	    second->is_other_end || !second->hit.count ||
	    second->start_ts + LINK_DELAY_NS < first->start_ts ||
	    second->start_ts > reach_of(first) || !is_hit(model, first, second->hit.at[0]))
		return;
	first->other_end = second;
	second->is_other_end = true;
	if (first->up_ts)
		first->up_ts = second->up_ts ? MAX(first->up_ts, second->up_ts) : 0;
	if (!first->resumed_ts && first->up_ts) {
		first->resumed_ts = second->resumed_ts;
		first->has_reconnected = second->has_reconnected;
	}
}

static void add_recovery(struct model *model, struct finding *finding, const struct outage *outage,
			 uint64_t end_ts)
{
	add_hit(model, finding, outage->hit.at, outage->hit.count);
	finding->to_ts = reach_of(outage);
	finding->last_ts = MAX(outage->start_ts, end_ts);
	finding->lost_ns = elapsed(outage->start_ts, end_ts);
	finding->recovered_ts = outage->resumed_ts;
	finding->is_ongoing = !outage->resumed_ts && !outage->up_ts;
}

static const char *manner_of(const struct outage *outage)
{
	return outage->has_reconnected ? "on a new connection" : "on the old connections";
}

static struct qp *first_local(const struct outage *outage)
{
	struct qp *best = outage->hit.at[0];

	for (size_t i = 1; i < outage->hit.count; i++)
		if (outage->hit.at[i]->device == outage->near &&
		    outage->hit.at[i]->summary.traffic.sends > best->summary.traffic.sends)
			best = outage->hit.at[i];
	return best;
}

static void raise_port_down(struct model *model, const struct outage *outage)
{
	struct finding *finding = raise_on_qp(model, first_local(outage), CAUSE_PORT_DOWN, true,
					      outage->start_ts, SCOPE(outage->port));
	uint64_t up_ts = outage->up_ts ?: outage->near->host->last_ts;

	say(finding, "%s was down %s%s%s.%s", PORT_TEXT(outage->port),
	    outage->is_older_than_trace ? "when the recording began, and then for "
	    : outage->is_brief		? "for a moment, within "
					: "for ",
	    DURATION(elapsed(outage->start_ts, up_ts)),
	    outage->up_ts ? "" : ", until the recording ended",
	    outage->resumed_ts
		    ? PHRASE(" Traffic moved again %s after it was back, %s.",
			     DURATION(elapsed(up_ts, outage->resumed_ts)), manner_of(outage))
	    : outage->up_ts ? " No traffic was seen to move after it was back."
			    : "");
	if (outage->other_end)
		add_evidence(finding, "%s, at the other end, was down too",
			     PORT_TEXT(outage->other_end->port));
	add_recovery(model, finding, outage, outage->resumed_ts ?: up_ts);
	advise(finding,
	       "Look in the kernel log and at the switch for why the link went: its cable, its transceiver, or a command that took it down.");
}

static char *format_far_end(char *text, const struct outage *outage)
{
	const struct qp *qp = outage->first;

	if (outage->far)
		return format_phrase(text, "%s%s", DEVICE_TEXT(outage->far),
				     qp->cm_peer.port ? PHRASE(" (%s)", qp->summary.peer_address)
						      : "");
	return format_phrase(text, "%s",
			     qp->summary.peer_address
				     ?: PHRASE("the peer%s", ADDRESS_TEXT(&qp->path.to)));
}

static void add_sizes(struct finding *finding, const struct outage *outage)
{
	enum direction way = outage->stuck[OUTWARD] ? OUTWARD : INWARD;
	const char *direction =
		PHRASE("%s %s", way == OUTWARD ? "from" : "to", DEVICE_TEXT(outage->near));

	if (is_selective(outage) && outage->passed[way])
		add_evidence(finding, "packets %s with up to %s passed, and those with %s did not",
			     direction, COUNT(outage->passed[way], "byte"),
			     COUNT(outage->stuck[way], "byte"));
	else if (is_selective(outage))
		add_evidence(
			finding,
			"packets %s with %s did not pass; acknowledgements did, and the other way packets with up to %s",
			direction, COUNT(outage->stuck[way], "byte"),
			COUNT(outage->passed[!way], "byte"));
	else if (outage->stuck[way] && outage->passed[way] >= outage->stuck[way])
		add_evidence(
			finding,
			"other QPs got packets of that size through meanwhile, as when one of several links has failed");
}

/* Otherwise it is a program's wait, for which its errors or its job may have a better reason. */
static bool is_proven(const struct outage *outage)
{
	return outage->first->storage || outage->has_held;
}

static void raise_lost_path(struct model *model, const struct outage *outage)
{
	struct qp *qp = outage->first;
	bool is_certain = outage->is_peer_seen || outage->has_held || is_selective(outage);
	uint64_t identity = outage->far
				    ? IDENTITY_OF_PATH(qp, qp->peer ?: qp) + 1
				    : hash_pair(SCOPE(outage->near), hash_ip_address(&qp->cm_peer));
	struct finding *finding = raise_on_qp(
		model, qp, is_proven(outage) ? CAUSE_PATH_OUTAGE : CAUSE_PATH_UNANSWERED,
		is_certain, outage->start_ts, identity);
	const char *gains = GAINS_TEXT(port_of_qp(model, qp), PORT_TOPIC(TIMEOUTS));

	say(finding, "the path between %s and %s %s for %s%s%s.%s", DEVICE_TEXT(outage->near),
	    format_far_end(SCRATCH_TEXT, outage),
	    is_selective(outage) ? "dropped large packets" : "was lost",
	    DURATION(elapsed(outage->start_ts, end_of(outage))),
	    outage->resumed_ts ? "" : ", until the recording ended",
	    is_certain	  ? ", though the peer was still there"
	    : qp->storage ? ", or else the peer's host was down"
			  : ", or else the peer has gone",
	    outage->resumed_ts ? PHRASE(" Then traffic moved again, %s.", manner_of(outage)) : "");
	set_request(finding, "%s", outage->request);
	add_sizes(finding, outage);
	add_recovery(model, finding, outage, end_of(outage));
	if (*gains)
		add_evidence(finding, "%s sent again and again: %s", DEVICE_TEXT(qp->device),
			     gains);
	add_path_advice(finding, qp);
	if (is_selective(outage))
		advise(finding, "%s", MTU_ADVICE(qp));
}

static bool is_bad_luck(struct model *model, const struct outage *outage)
{
	return outage->has_held && outage->resumed_ts && !is_selective(outage) &&
	       outage->resumed_ts - outage->start_ts <
		       (UNLUCKY_TIMEOUTS + 1) * ack_timeout(outage->first) &&
	       loses_packets(model, outage->first);
}

/* A card with no acknowledgement sends again. If it did not, nobody polled the completion. */
static bool was_never_resent(struct model *model, const struct outage *outage)
{
	const struct port *port = port_of_qp(model, outage->first);

	return port->topics & PORT_TOPIC(TIMEOUTS) &&
	       port->gained_ts[PORT_TIMEOUTS] < outage->start_ts && ack_timeout(outage->first) &&
	       !outage->first->summary.traffic.errors;
}

void judge_outages(struct model *model)
{
	const struct outages *outages = outages_of(model, model);

	for_each_item(outage, outages->all)
		end_outage(model, outage);
	for_each_item(outage, outages->all) {
		for (size_t j = outage_index + 1; j < outages->all.count; j++)
			join_other_end(model, outage, outages->all.at[j]);
		if (outage->is_other_end || !outage->hit.count)
			continue;
		/* A device takes its ports down as it goes. */
		if (outage->port &&
		    !(outage->near->removed_ts &&
		      time_apart(outage->near->removed_ts, outage->start_ts) < LINK_DELAY_NS))
			raise_port_down(model, outage);
		if (!outage->port && !is_bad_luck(model, outage) &&
		    !was_never_resent(model, outage) &&
		    (is_proven(outage) ||
		     !(outage->first->has_failed || outage->first->peer_end.ts)))
			raise_lost_path(model, outage);
	}
}

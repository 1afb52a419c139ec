/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which outages are findings, and each in words. */
#include "analysis/causes/failure.h"
#include "analysis/causes/outage.h"

enum {
	OWNERS_NAMED = 4,
	/* Plain loss can take so many timeouts in a row. */
	UNLUCKY_TIMEOUTS = 6,
};

char *format_hit(char *text, const struct model *model, struct qp *const *hit, size_t count)
{
	const struct owner *named[OWNERS_NAMED] = { NULL };
	size_t counts[OWNERS_NAMED + 1] = { 0 }, length = 0;

	for (size_t i = 0; i < count; i++) {
		size_t place = 0;

		while (place < OWNERS_NAMED && named[place] && named[place] != hit[i]->owner)
			place++;
		if (place < OWNERS_NAMED)
			named[place] = hit[i]->owner;
		counts[place]++;
	}
	for (size_t i = 0; i <= OWNERS_NAMED && counts[i] && length < PHRASE_SIZE; i++)
		length += snprintf(text + length, PHRASE_SIZE - length, "%s%s of %s", i ? ", " : "",
				   COUNT(counts[i], "QP"),
				   i < OWNERS_NAMED ? PROCESS_TEXT(model, named[i]) : "others");
	return text;
}

static uint64_t end_of(const struct outage *outage)
{
	return outage->resumed_ts ?: sight_end(outage->first->owner, outage->first->summary.side);
}

/* The latest time at which something can still follow from it. */
static uint64_t reach_of(const struct outage *outage)
{
	return outage->resumed_ts ?: outage->up_ts ?: UINT64_MAX;
}

static bool was_in_use(const struct outage *outage, const struct qp *qp)
{
	const struct traffic *traffic = &qp->summary.traffic;
	bool is_connected = is_reliably_connected(qp) &&
			    (qp->summary.dest_qp_num != UNKNOWN || qp->cm_peer.port);

	if (is_management_qp(qp->summary.qp_num) ||
	    (qp->closed_ts && qp->closed_ts + LEAD_NS < outage->start_ts) ||
	    qp->summary.created_ts > (outage->up_ts ?: UINT64_MAX))
		return false;
	/* A QP that was closed just before its port went down did not suffer. */
	if (qp->closed_ts && qp->closed_ts < outage->start_ts && !qp->summary.finding)
		return false;
	return is_connected ||
	       (!outage->is_older_than_trace && (traffic->sends || qp->summary.samples.slots));
}

static bool is_hit(const struct outage *outage, const struct qp *qp)
{
	for (size_t i = 0; i < outage->hit.count; i++)
		if (outage->hit.at[i] == qp)
			return true;
	return false;
}

static void add_hit(struct model *model, struct outage *outage, struct qp *qp)
{
	if (qp && !is_hit(outage, qp))
		LIST_ADD(&model->arena, &outage->hit, qp);
}

static void find_users(struct model *model, struct outage *outage)
{
	/* A device takes its ports down as it goes. */
	if (time_apart(outage->near->removed_ts, outage->start_ts) < LEAD_NS &&
	    outage->near->removed_ts)
		return;
	for (size_t i = 0; i < outage->near->qps.count; i++) {
		struct qp *qp = outage->near->qps.at[i], *peer = mutual_peer(qp);

		if (port_of_qp(model, qp) != outage->port || !was_in_use(outage, qp))
			continue;
		LIST_ADD(&model->arena, &outage->hit, qp);
		if (peer && port_of_qp(model, peer) != outage->port)
			LIST_ADD(&model->arena, &outage->hit, peer);
	}
}

/* A user that gives up closes all its queues, also those that were idle. */
static bool was_given_up(const struct outage *outage, const struct qp *qp)
{
	return qp->storage && qp->summary.created_ts < outage->start_ts &&
	       qp->closed_ts > outage->start_ts && qp->closed_ts <= reach_of(outage) &&
	       way_of(outage, qp) != WAYS;
}

static void find_closed(struct model *model, struct outage *outage)
{
	for (size_t i = 0; i < model->result.qps.count; i++) {
		struct qp *qp = model_qp(model, i);

		if (was_given_up(outage, qp)) {
			add_hit(model, outage, qp);
			add_hit(model, outage, mutual_peer(qp));
		}
	}
}

static void spare_users(struct model *model, const struct outage *outage,
			const struct device *device)
{
	for (size_t i = 0; device && i < device->qps.count; i++) {
		struct qp *qp = device->qps.at[i];

		if (qp->marks.is_folding &&
		    (outage->port ? port_of_qp(model, qp) == outage->port && was_in_use(outage, qp)
				  : was_given_up(outage, qp)))
			keep_qp(qp);
	}
}

void spare_outages(struct model *model, const struct news *news)
{
	const struct outages *outages = outages_of(model, model);

	(void)news;
	for (size_t i = 0; i < outages->all.count; i++) {
		spare_users(model, outages->all.at[i], outages->all.at[i]->near);
		spare_users(model, outages->all.at[i], outages->all.at[i]->far);
	}
}

static bool is_part_of(const struct outage *part, const struct outage *whole)
{
	return part->hit.count && part->start_ts + LEAD_NS >= whole->start_ts &&
	       part->start_ts <= reach_of(whole) && part->port != whole->port &&
	       is_hit(whole, part->hit.at[0]);
}

/* A cable has two ports, and a port that is down cuts its paths. */
static void merge(struct model *model, struct outage *part, struct outage *whole)
{
	part->absorbed_by = whole;
	for (size_t i = 0; !part->port && i < part->hit.count; i++)
		add_hit(model, whole, part->hit.at[i]);
	if (part->port && whole->up_ts && (!part->up_ts || part->up_ts > whole->up_ts))
		whole->up_ts = part->up_ts;
	if (!whole->resumed_ts && whole->up_ts) {
		whole->resumed_ts = part->resumed_ts;
		whole->has_reconnected = part->has_reconnected;
	}
}

static void add_recovery(struct model *model, struct finding *finding, const struct outage *outage,
			 uint64_t end_ts)
{
	add_evidence(model, finding, "it hit %s",
		     format_hit(SCRATCH_TEXT, model, outage->hit.at, outage->hit.count));
	absorb_consequences(model, finding, outage->hit.at, outage->hit.count,
			    outage->port ? outage->near : NULL, outage->start_ts, reach_of(outage));
	add_repeats(finding, 0, end_ts);
	finding->lost_ns += elapsed(outage->start_ts, end_ts);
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
	const struct outages *outages = outages_of(model, model);
	struct finding *finding = raise_on_qp(model, first_local(outage), CAUSE_PORT_DOWN, true,
					      outage->start_ts, SCOPE(outage->port));
	uint64_t up_ts = outage->up_ts ?: outage->near->host->last_ts;

	say(model, finding, "%s was down %s%s%s.%s", PORT_TEXT(model, outage->port),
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
	for (size_t i = 0; i < outages->all.count; i++)
		if (outages->all.at[i]->absorbed_by == outage && outages->all.at[i]->port &&
		    finding->evidence_count < 2)
			add_evidence(model, finding, "%s, at the other end, was down too",
				     PORT_TEXT(model, outages->all.at[i]->port));
	add_recovery(model, finding, outage, outage->resumed_ts ?: up_ts);
	advise(model, finding,
	       "Look in the kernel log and at the switch for why the link went: its cable, its transceiver, or a command that took it down.");
}

static char *format_far_end(char *text, const struct model *model, const struct outage *outage)
{
	const struct qp *qp = outage->first;

	if (outage->far)
		return format_phrase(text, "%s%s", DEVICE_TEXT(model, outage->far),
				     qp->cm_peer.port ? PHRASE(" (%s)", qp->summary.peer_address)
						      : "");
	return format_phrase(text, "%s",
			     qp->summary.peer_address
				     ?: PHRASE("the peer%s", ADDRESS_TEXT(&qp->path.to)));
}

static void add_sizes(struct model *model, struct finding *finding, const struct outage *outage)
{
	enum way way = outage->stuck[OUTWARD] ? OUTWARD : INWARD;
	const char *direction =
		PHRASE("%s %s", way == OUTWARD ? "from" : "to", DEVICE_TEXT(model, outage->near));

	if (is_selective(outage) && outage->passed[way])
		add_evidence(model, finding,
			     "packets %s with up to %s passed, and those with %s did not",
			     direction, COUNT(outage->passed[way], "byte"),
			     COUNT(outage->stuck[way], "byte"));
	else if (is_selective(outage))
		add_evidence(
			model, finding,
			"packets %s with %s did not pass; acknowledgements did, and the other way packets with up to %s",
			direction, COUNT(outage->stuck[way], "byte"),
			COUNT(outage->passed[!way], "byte"));
	else if (outage->stuck[way] && outage->passed[way] >= outage->stuck[way])
		add_evidence(
			model, finding,
			"other QPs got packets of that size through meanwhile, as when one of several links has failed");
}

static void raise_lost_path(struct model *model, const struct outage *outage)
{
	struct qp *qp = outage->first;
	bool is_certain = outage->is_peer_seen || outage->has_held || is_selective(outage);
	uint64_t root = outage->far ? root_of_path(qp, qp->peer ?: qp) + 1
				    : hash_pair(SCOPE(outage->near), hash_ip_address(&qp->cm_peer));
	struct finding *finding =
		raise_on_qp(model, qp, CAUSE_PATH_LOST, is_certain, outage->start_ts, root);
	const char *gains = GAINS_TEXT(port_of_qp(model, qp), PORT_TOPIC(TIMEOUTS));

	say(model, finding, "the path between %s and %s %s for %s%s%s.%s",
	    DEVICE_TEXT(model, outage->near), format_far_end(SCRATCH_TEXT, model, outage),
	    is_selective(outage) ? "dropped large packets" : "was lost",
	    DURATION(elapsed(outage->start_ts, end_of(outage))),
	    outage->resumed_ts ? "" : ", until the recording ended",
	    is_certain	  ? ", though the peer was still there"
	    : qp->storage ? ", or else the peer's host was down"
			  : ", or else the peer has gone",
	    outage->resumed_ts ? PHRASE(" Then traffic moved again, %s.", manner_of(outage)) : "");
	set_request(model, finding, "%s", outage->request);
	add_sizes(model, finding, outage);
	add_recovery(model, finding, outage, end_of(outage));
	if (*gains)
		add_evidence(model, finding, "%s sent again and again: %s",
			     DEVICE_TEXT(model, qp->device), gains);
	add_path_advice(model, finding, qp);
	if (is_selective(outage))
		advise(model, finding,
		       "Check the MTU of every interface and switch port on the way: each must hold the path MTU, %s, and RoCE's headers.",
		       SETTING(qp->path.mtu));
}

static bool is_bad_luck(struct model *model, const struct outage *outage)
{
	return outage->has_held && outage->resumed_ts && !is_selective(outage) &&
	       outage->resumed_ts - outage->start_ts <
		       (UNLUCKY_TIMEOUTS + 1) * ack_timeout(outage->first) &&
	       loses_packets(model, outage->first);
}

/* A card that has no acknowledgement sends again. If it did not, the completion was only not
 * polled. */
static bool was_never_resent(struct model *model, const struct outage *outage)
{
	const struct port *port = port_of_qp(model, outage->first);

	return port->topics & PORT_TOPIC(TIMEOUTS) &&
	       port->gained_ts[PORT_TIMEOUTS] < outage->start_ts && ack_timeout(outage->first) &&
	       !outage->first->summary.traffic.errors;
}

/* A program's connection that did not outlast it is judged with its errors and its job. */
static bool is_judged_elsewhere(const struct model *model, const struct outage *outage)
{
	const struct qp *qp = outage->first;

	if (qp->storage || outage->has_held)
		return false;
	for (size_t i = 0; i < model->result.findings.count; i++) {
		const struct finding *finding = model->result.findings.at[i];

		if (!finding->is_withdrawn && finding->kind != CAUSE_HANG &&
		    finding->last_ts + LEAD_NS >= outage->start_ts &&
		    container_of(finding->owner, struct owner, summary)->conduct.group ==
			    qp->owner->conduct.group)
			return true;
	}
	return qp->has_failed || qp->peer_closed_ts;
}

void judge_outages(struct model *model, const struct news *news)
{
	const struct outages *outages = outages_of(model, model);
	struct outage *const *all = outages->all.at;

	(void)news;
	for (size_t i = 0; i < outages->all.count; i++)
		(all[i]->port ? find_users : find_closed)(model, all[i]);
	for (size_t i = 0; i < outages->all.count; i++)
		for (size_t j = 0; all[i]->port && !all[i]->absorbed_by && j < outages->all.count;
		     j++)
			if (!all[j]->absorbed_by && (!all[j]->port || j > i) &&
			    is_part_of(all[j], all[i]))
				merge(model, all[j], all[i]);
	for (size_t i = 0; i < outages->all.count; i++) {
		if (all[i]->absorbed_by || !all[i]->hit.count)
			continue;
		if (all[i]->port)
			raise_port_down(model, all[i]);
		else if (!is_bad_luck(model, all[i]) && !was_never_resent(model, all[i]) &&
			 !is_judged_elsewhere(model, all[i]))
			raise_lost_path(model, all[i]);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A connection that had worked gets no answer: its peer is gone, or the path is lost. */
#include "analysis/causes/calls/arguments.h"
#include "analysis/model/connections.h"
#include "analysis/model/listening.h"

/* siw fails the request that it was sending when the socket closed. */
static bool lost_send_with_peer(const struct failure *own)
{
	return (has_lost_peer(own) && own->has_lost_send) ||
	       (own->status == IBTAP_STATUS_LOC_QP_OP_ERR && was_abandoned(own->qp));
}

const struct request *unanswered(const struct failure *own)
{
	if (got_no_answer(own))
		return first_suspect(&own->sends);
	for_each_suspect(request, &own->sends)
		if (request->is_signaled)
			return is_hung(own, request) || lost_send_with_peer(own) ? request : NULL;
	return NULL;
}

void add_patience(struct finding *finding, const struct qp *qp)
{
	const struct path *path = &qp->path;

	if (path->timeout > 31 || path->retry_cnt == UNKNOWN)
		return;
	if (!path->timeout)
		add_evidence(finding, "timeout 0 waits for an answer for ever");
	else if (qp->device->is_software && path->retry_cnt == RETRY_FOR_EVER)
		add_evidence(finding,
			     "on a software device, retry_cnt 7 retries for ever, every %s",
			     DURATION(ack_timeout(qp)));
	else
		add_evidence(finding, "timeout %u (%s) and retry_cnt %u give up after %s",
			     path->timeout, DURATION(ack_timeout(qp)), path->retry_cnt,
			     DURATION(ack_timeout(qp) * (path->retry_cnt + 1)));
}

void add_route(struct finding *finding, const struct qp *qp)
{
	const struct path *path = &qp->path;

	if (path->has_sgid)
		add_evidence(finding, "it sends from GID %s, index %s%s%s", GID_TEXT(path->sgid),
			     SETTING(path->gid_index),
			     path->gid_type == UNKNOWN
				     ? ""
				     : PHRASE(", type %s", NAMED(GID, path->gid_type)),
			     path->netdev[0] ? PHRASE(", on %s", path->netdev) : "");
	if (qp->device->port_down_ts > qp->summary.created_ts)
		add_evidence(finding, "a port of %s went down during its life", qp->device->name);
}

char *format_peer(char *text, const struct qp *qp)
{
	if (qp->path.endpoint.port)
		return ibtap_format_endpoint(text, &qp->path.endpoint);
	return format_phrase(text, "QP %s%s", SETTING(qp->summary.dest_qp_num),
			     ADDRESS_TEXT(&qp->path.to));
}

char *format_target(char *text, const struct failure *own)
{
	const struct destination *destination = own->destination;

	return destination ? format_phrase(text, "QP %u%s", destination->qp_num,
					   ADDRESS_TEXT(&destination->address))
			   : format_peer(text, own->qp);
}

uint64_t identity_of_port(const struct failure *own)
{
	const struct address *address =
		own->destination ? &own->destination->address : &own->qp->path.to;

	if (address->has_gid)
		return hash_bytes(SCOPE(own->qp->owner), address->gid, sizeof(address->gid));
	return address->lid ? hash_pair(SCOPE(own->qp->owner), address->lid) : 0;
}

static char *format_history(char *text, const struct failure *own)
{
	if (own->is_sampled)
		return own->has_worked ? format_phrase(text, " It had worked until then.") : text;
	if (!own->successes)
		return format_phrase(text, " Nothing had completed %s yet.",
				     own->destination ? "there" : "on it");
	return format_phrase(text, " It had worked until then: %s, the last %s before.",
			     COUNT(own->successes, "completion"),
			     DURATION(elapsed(own->success_ts, own->ts)));
}

static void blame_dead_peer(struct finding *finding, const struct owner *peer)
{
	if (!peer->exit_ts)
		return;
	finding->culprit = &peer->summary;
	add_evidence(finding, "%s %s", PROCESS_TEXT(peer), ENDING_TEXT(peer));
}

/* Soft-RoCE may flush the receives first, and a program may then stop polling. */
static bool has_given_up(const struct failure *failure)
{
	const struct qp *qp = failure->qp;
	const struct request *oldest = failure->sends.count ? queue_at(&failure->sends, 0) : NULL;

	if (failure->status == qp->transport->no_answer || failed_at_resend(failure))
		return true;
	return failure->status == IBTAP_STATUS_WR_FLUSH_ERR && has_broken(failure) &&
	       qp->device->is_software && qp->transport->no_answer && oldest && ack_timeout(qp) &&
	       qp->path.retry_cnt && qp->path.retry_cnt < RETRY_FOR_EVER &&
	       elapsed(oldest->ts, failure->ts) >= ack_timeout(qp) * qp->path.retry_cnt;
}

/* Then it may have ended for that, and its end explains nothing. */
static bool has_peer_given_up(struct model *model, const struct failure *own)
{
	const struct owner *owner = peer_of(own)->owner;

	for_each_item(qp, owner->qps) {
		const struct qp_faults *faults = qp_faults_of(model, qp);

		if (owner != own->qp->owner && qp->peer && qp->peer->owner == own->qp->owner &&
		    (faults->has_given_up || (faults->failure && has_given_up(faults->failure))))
			return true;
	}
	return false;
}

/* A launcher ends the others for one process's error, or they exit when they see that it has gone.
 */
static bool has_peer_followed(const struct failure *own)
{
	const struct owner *failed = own->qp->owner, *peer = peer_of(own)->owner;
	uint64_t end_ts = peer->activity.end_ts + clock_slack(own->qp, peer_of(own));

	if (end_ts <= own->ts)
		return false;
	return was_asked_to_end(peer) ||
	       (peer != failed && peer->summary.exit_code != UNKNOWN && failed->activity.end_ts &&
		failed->activity.end_ts < end_ts + ORDER_DOUBT_NS);
}

/* Whether the peer ended too late to be the reason. */
static bool has_peer_outlasted(struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct activity *far = &peer->owner->activity;
	const struct path *path = &qp->path;
	uint64_t error_ts = own->ts + clock_slack(qp, peer);

	if (has_peer_given_up(model, own))
		return true;
	if ((peer->end.ts && !was_torn_down(peer)) || !got_no_answer(own))
		return false;
	if (has_peer_followed(own) ||
	    (peer->end.how == END_WITH_PROCESS && far->looked_ts > error_ts))
		return true;
	return !own->is_sampled && path->timeout <= 31 && path->retry_cnt != UNKNOWN &&
	       far->polled_ts && far->polled_ts + ack_timeout(qp) * path->retry_cnt / 2 > error_ts;
}

struct finding *explain_closed_peer(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct request *request = unanswered(own);
	uint64_t closed_ts = own->target ? peer->end.ts : qp->peer_end.ts, slack;
	bool has_ended = has_status(own) || has_lost_peer(own), is_certain, has_exited;
	struct finding *finding;

	if (!closed_ts || (!request && !got_no_answer(own) && !lost_send_with_peer(own)) ||
	    has_broken(other) || has_peer_outlasted(model, own))
		return NULL;
	slack = clock_slack(qp, peer);
	is_certain = has_ended
			     ? closed_ts <= (own->is_sampled ? own->sampled_since : own->ts) + slack
			     : request && closed_ts + slack < request->ts;
	/* The recorder notices a killed process a little late. */
	has_exited = peer->owner != qp->owner && peer->end.how == END_WITH_PROCESS;
	if (!is_certain && !(has_ended && (has_exited || closed_ts <= own->ts)))
		return NULL;
	finding =
		blame_any(model, own, request, CAUSE_PEER_GONE, is_certain && !qp->is_peer_assumed,
			  peer->owner->exit_ts && peer->owner != qp->owner
				  ? hash_pair(SCOPE(qp->owner), SCOPE(peer->owner))
				  : 0);
	say(finding, "the peer, %s, %s %s, so %s got no answer.%s", QP_TEXT(peer),
	    own->target ? peer->end.text : qp->peer_end.text,
	    request && closed_ts < request->ts
		    ? PHRASE("%s before the %s", DURATION(request->ts - closed_ts),
			     moment_of(request))
	    : closed_ts < own->ts ? PHRASE("%s before the error", DURATION(own->ts - closed_ts))
				  : "at about that time",
	    ANY_SUSPECT(own, request), format_history(SCRATCH_TEXT, own));
	cite(finding, closed_ts, "the peer %s", own->target ? peer->end.text : qp->peer_end.text);
	if (has_exited || peer->end.how == END_BY_KERNEL)
		blame_dead_peer(finding, peer->owner);
	add_patience(finding, qp);
	advise(finding,
	       "Find out why the peer left. If it meant to, have both ends agree before either closes.");
	return finding;
}

/* The kernel can free a dying process's MRs before its QPs, which then refuse good keys. */
struct finding *explain_dying_peer(struct model *model, const struct failure *own,
				   const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct request *request = first_suspect(&own->sends);
	struct finding *finding;

	if (own->status != IBTAP_STATUS_REM_ACCESS_ERR || !request || !peer ||
	    peer->owner == qp->owner || !peer->owner->exit_ts || has_broken(other))
		return NULL;
	finding = blame_any(model, own, request, CAUSE_PEER_GONE, peer->owner->exit_ts <= own->ts,
			    hash_pair(SCOPE(qp->owner), SCOPE(peer->owner)));
	say(finding,
	    "the peer, %s, ended with its process at about that time, and its memory went first, so %s was refused.%s",
	    QP_TEXT(peer), ANY_SUSPECT(own, request), format_history(SCRATCH_TEXT, own));
	blame_dead_peer(finding, peer->owner);
	advise(finding, "Find out why the peer's process ended.");
	return finding;
}

/* Where only small requests have passed, an MTU on the way may be too small. */
void add_passed_sizes(struct finding *finding, const struct qp *qp, const struct request *request)
{
	uint64_t packet =
		request && qp->path.mtu != UNKNOWN ? MIN(request->length, qp->path.mtu) : 0;

	if (!qp->longest_success || packet <= MAX(qp->longest_success, SMALLEST_MTU) ||
	    !qp->summary.created_ts ||
	    !was_visible(qp->owner, REQUESTS, qp->summary.created_ts, request->ts))
		return;
	say(finding,
	    "%s Only requests of up to %s had ever passed, and this one needs packets of %s.",
	    finding->text, COUNT(qp->longest_success, "byte"), COUNT(packet, "byte"));
	advise(finding, "%s %s", MTU_ADVICE(qp), finding->advice);
}

struct finding *explain_no_answer(struct model *model, const struct failure *own,
				  const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	struct finding *finding;

	if (!got_no_answer(own) || (has_broken(other) && other->status != own->status))
		return NULL;
	if (never_worked(own))
		return blame_unreachable(model, own, NULL);
	/* A traced peer that is still there leaves only the path. */
	if (!own->has_worked || (peer && was_visible(peer->owner, CALLS, own->success_ts, own->ts)))
		return NULL;
	finding = blame_any(model, own, unanswered(own), CAUSE_PEER_GONE, false,
			    identity_of_port(own));
	say(finding, "%s stopped answering: either it is gone, or the path to it is.%s",
	    format_target(SCRATCH_TEXT, own), format_history(SCRATCH_TEXT, own));
	add_route(finding, qp);
	add_patience(finding, qp);
	advise(finding,
	       "Look at the peer's process and link at that time. Recording the peer too tells the two apart.");
	add_passed_sizes(finding, qp, unanswered(own));
	return finding;
}

void add_path_advice(struct finding *finding, const struct qp *qp)
{
	add_route(finding, qp);
	add_patience(finding, qp);
	advise(finding,
	       "Look at the links, switches and routes between the two, and at their error counters.");
	add_lost_address(finding, qp);
}

struct finding *explain_lost_path(struct model *model, const struct failure *own,
				  const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct request *request = unanswered(own);
	struct finding *finding;
	bool is_peer_seen;

	if (!has_given_up(own) || !own->has_worked || !peer ||
	    (has_broken(other) && !has_given_up(other)))
		return NULL;
	if (!has_peer_outlasted(model, own) &&
	    ((peer->owner->activity.end_ts && peer->owner->activity.end_ts <= own->ts) ||
	     (peer->end.ts && peer->end.ts <= own->ts)))
		return NULL;
	qp_faults_of(model, qp)->has_given_up = qp_faults_of(model, peer)->has_given_up = true;
	/* A QP that had failed by itself would not answer either, and its CQ would show that. */
	is_peer_seen =
		has_broken(other) || (request && is_watched_since(peer->recv_cq, request->ts));
	finding = blame_any(model, own, request, CAUSE_PATH_LOST,
			    has_status(own) && is_peer_seen && !qp->is_peer_assumed,
			    IDENTITY_OF_PATH(qp, peer));
	say(finding,
	    "the path between %s and %s was lost: %s got no answer from %s, which was still there.%s",
	    DEVICE_TEXT(qp->device), DEVICE_TEXT(peer->device), ANY_SUSPECT(own, request),
	    QP_TEXT(peer), format_history(SCRATCH_TEXT, own));
	add_path_advice(finding, qp);
	add_passed_sizes(finding, qp, unanswered(own));
	return finding;
}

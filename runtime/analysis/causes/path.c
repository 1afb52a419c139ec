/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes between the two ends: a peer that is gone or was never reached, and a path that is lost.
 */
#include "analysis/causes/arguments.h"

/* siw fails the request that it was sending when the socket closed. */
static bool lost_send_with_peer(const struct failure *own)
{
	return (has_lost_peer(own) && own->has_lost_send) ||
	       (own->status == IBTAP_STATUS_LOC_QP_OP_ERR && was_abandoned(own->qp));
}

/* The request that got no answer: by its status, or because it has hung. */
static const struct request *unanswered(const struct failure *own)
{
	const struct request *request;

	if (got_no_answer(own))
		return first_suspect(&own->sends);
	for_each_suspect(request, &own->sends)
		if (request->is_signaled)
			return is_hung(own, request) || lost_send_with_peer(own) ? request : NULL;
	return NULL;
}

static void add_patience(struct model *model, struct finding *finding, const struct qp *qp)
{
	const struct path *path = &qp->path;

	if (path->timeout > 31 || path->retry_cnt == UNKNOWN)
		return;
	if (!path->timeout)
		add_evidence(model, finding, "timeout 0 waits for an answer for ever");
	else if (qp->device->is_software && path->retry_cnt == RETRY_FOR_EVER)
		add_evidence(model, finding,
			     "on a software device, retry_cnt 7 retries for ever, every %s",
			     DURATION(ack_timeout(qp)));
	else
		add_evidence(model, finding, "timeout %u (%s) and retry_cnt %u give up after %s",
			     path->timeout, DURATION(ack_timeout(qp)), path->retry_cnt,
			     DURATION(ack_timeout(qp) * (path->retry_cnt + 1)));
}

static void add_route(struct model *model, struct finding *finding, const struct qp *qp)
{
	const struct path *path = &qp->path;

	if (path->has_sgid)
		add_evidence(model, finding, "it sends from GID %s, index %s%s%s",
			     GID_TEXT(path->sgid), SETTING(path->gid_index),
			     path->gid_type == UNKNOWN
				     ? ""
				     : PHRASE(", type %s", NAMED(GID, path->gid_type)),
			     path->netdev[0] ? PHRASE(", on %s", path->netdev) : "");
	if (qp->device->port_down_ts > qp->summary.created_ts)
		add_evidence(model, finding, "a port of %s went down during its life",
			     qp->device->name);
}

static char *format_peer(char *text, const struct qp *qp)
{
	if (qp->path.endpoint.port)
		return ibtap_format_endpoint(text, &qp->path.endpoint);
	return format_phrase(text, "QP %s%s", SETTING(qp->summary.dest_qp_num),
			     ADDRESS_TEXT(&qp->path.to));
}

static char *format_destination(char *text, const struct failure *own)
{
	const struct destination *destination = own->destination;

	return destination ? format_phrase(text, "QP %u%s", destination->qp_num,
					   ADDRESS_TEXT(&destination->address))
			   : format_peer(text, own->qp);
}

/* All of an owner's failures towards one port are one finding. 0 if the port is not known. */
static uint64_t root_of_port(const struct failure *own)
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

static void blame_dead_peer(struct model *model, struct finding *finding, const struct owner *peer)
{
	if (!peer->exit_ts)
		return;
	finding->culprit = finding->culprit ?: &peer->summary;
	add_evidence(model, finding, "%s %s", PROCESS_TEXT(model, peer), ENDING_TEXT(peer));
}

/* Soft-RoCE may flush the receives first, and a program may then stop polling. */
static bool has_given_up(const struct failure *failure)
{
	const struct qp *qp = failure->qp;
	const struct request *oldest = failure->sends.count ? queue_at(&failure->sends, 0) : NULL;

	if (failure->status == qp->transport->no_answer)
		return true;
	return failure->status == IBTAP_STATUS_WR_FLUSH_ERR && has_broken(failure) &&
	       qp->device->is_software && qp->transport->no_answer && oldest && qp->path.timeout &&
	       qp->path.timeout <= 31 && qp->path.retry_cnt &&
	       qp->path.retry_cnt < RETRY_FOR_EVER &&
	       elapsed(oldest->ts, failure->ts) >= ack_timeout(qp) * qp->path.retry_cnt;
}

/* Then it may have ended for that, and its end explains nothing. */
static bool has_peer_given_up(struct model *model, const struct failure *own)
{
	const struct owner *owner = peer_of(own)->owner;

	for (size_t i = 0; i < owner->qps.count && owner != own->qp->owner; i++) {
		const struct qp *qp = owner->qps.at[i];
		const struct charges *charges = charges_of(model, qp);

		if (qp->peer && qp->peer->owner == own->qp->owner &&
		    (charges->finding ? charges->finding->kind == CAUSE_PATH_LOST
				      : charges->failure && has_given_up(charges->failure)))
			return true;
	}
	return false;
}

/* Whether the peer's end came too late to be the reason, as when a launcher ends it for our error.
 */
static bool has_peer_outlasted(struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct path *path = &qp->path;
	bool was_closed = peer->closed_ts && !peer->has_ended_with_process && !peer->is_torn_down;

	if (has_peer_given_up(model, own))
		return true;
	return !was_closed && got_no_answer(own) && !own->is_sampled && path->timeout <= 31 &&
	       path->retry_cnt != UNKNOWN &&
	       peer->owner->conduct.polled_ts + ack_timeout(qp) * path->retry_cnt / 2 >
		       own->ts + clock_slack(model, qp, peer) &&
	       peer->owner->conduct.polled_ts;
}

struct finding *explain_closed_peer(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct request *request = unanswered(own);
	uint64_t closed_ts = own->target ? peer->closed_ts : qp->peer_closed_ts, slack;
	bool has_ended = has_status(own) || has_lost_peer(own), is_certain, has_exited;
	struct finding *finding;

	if (!closed_ts || (!request && !got_no_answer(own) && !lost_send_with_peer(own)) ||
	    has_broken(other) || has_peer_outlasted(model, own))
		return NULL;
	slack = clock_slack(model, qp, peer);
	is_certain = has_ended
			     ? closed_ts <= (own->is_sampled ? own->sampled_since : own->ts) + slack
			     : request && closed_ts + slack < request->ts;
	/* The recorder notices a killed process a little late. */
	has_exited = peer->owner != qp->owner && peer->has_ended_with_process;
	if (!is_certain && !(has_ended && (has_exited || closed_ts <= own->ts)))
		return NULL;
	finding =
		blame_any(model, own, request, CAUSE_PEER_GONE, is_certain && !qp->is_peer_assumed,
			  peer->owner->exit_ts && peer->owner != qp->owner
				  ? hash_pair(SCOPE(qp->owner), SCOPE(peer->owner))
				  : 0);
	say(model, finding, "the peer, %s, %s %s, so %s got no answer.%s", QP_TEXT(model, peer),
	    own->target ? peer->closed_how : qp->peer_closed_how,
	    request && closed_ts < request->ts
		    ? PHRASE("%s before the %s", DURATION(request->ts - closed_ts),
			     moment_of(request))
	    : closed_ts < own->ts ? PHRASE("%s before the error", DURATION(own->ts - closed_ts))
				  : "at about that time",
	    ANY_SUSPECT(own, request), format_history(SCRATCH_TEXT, own));
	cite(model, finding, closed_ts, "the peer %s",
	     own->target ? peer->closed_how : qp->peer_closed_how);
	if (has_exited || peer->is_torn_down)
		blame_dead_peer(model, finding, peer->owner);
	add_patience(model, finding, qp);
	advise(model, finding,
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
	say(model, finding,
	    "the peer, %s, ended with its process at about that time, and its memory went first, so %s was refused.%s",
	    QP_TEXT(model, peer), ANY_SUSPECT(own, request), format_history(SCRATCH_TEXT, own));
	blame_dead_peer(model, finding, peer->owner);
	advise(model, finding, "Find out why the peer's process ended.");
	return finding;
}

/* Its error may be polled long after its retries have run out, and after the peer has got ready. */
static bool was_peer_late(const struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp;
	const struct request *request = unanswered(own);
	uint64_t retrying =
		qp->path.retry_cnt == UNKNOWN ? 0 : ack_timeout(qp) * qp->path.retry_cnt / 2;
	uint64_t over_ts = got_no_answer(own) && request->ts + retrying < own->ts
				   ? request->ts + retrying
				   : own->ts;

	return qp->peer && qp->peer->connected_ts > over_ts + clock_slack(model, qp, qp->peer);
}

static char *format_lateness(char *text, const struct model *model, const struct qp *peer,
			     uint64_t post_ts)
{
	return format_phrase(text,
			     "%s reached RTR only %s after the post, when the retries had run out",
			     QP_TEXT(model, peer), DURATION(elapsed(post_ts, peer->connected_ts)));
}

/* What the trace shows to be wrong with a connection that never worked, or NULL. */
static char *format_mismatch(char *text, const struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp, *peer = qp->peer, *suitor = qp->suitor;
	const struct qp *addressee = peer ?: addressee_of(model, qp);

	if (format_disagreement(text, model, qp))
		return text;
	if (was_peer_late(model, own))
		return format_lateness(text, model, peer, unanswered(own)->ts);
	if (peer || qp->summary.is_peer_ambiguous)
		return NULL;
	if (suitor && suitor->summary.dest_qp_num == qp->summary.qp_num)
		return format_phrase(
			text, "the QP that expects it is %s%s", QP_TEXT(model, suitor),
			suitor->path.has_sgid ? PHRASE(", at GID %s", GID_TEXT(suitor->path.sgid))
			: suitor->device->lid ? PHRASE(", at LID %u", suitor->device->lid)
					      : "");
	if (!addressee || !addressee->summary.created_ts ||
	    (addressee->summary.destroyed_ts &&
	     addressee->summary.destroyed_ts < qp->summary.created_ts))
		return NULL;
	if (!addressee->connected_ts)
		return format_phrase(text, "%s was never moved to RTR", QP_TEXT(model, addressee));
	return format_phrase(text, "%s answers to %s instead", QP_TEXT(model, addressee),
			     format_peer(SCRATCH_TEXT, addressee));
}

static bool never_worked(const struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp;

	/* The trace has no successes of a sampled queue, and counts a destination's only by name.
	 */
	if (qp->transport->is_addressed && (own->is_sampled || !own->destination))
		return false;
	return !own->has_worked && qp->summary.created_ts &&
	       !has_gap(model, qp->owner, qp->summary.side, IBTAP_RING_DATA, qp->summary.created_ts,
			own->ts);
}

/* The finding which says that this QP was never moved to RTR. */
struct laggard {
	struct finding *finding;
	const struct qp *sender;
};

static DEFINE_ATTACHMENT(laggard, qp);

#define UNREACHABLE_TEXT "the %s never worked: no answer came from %s%s%s."

void watch_laggard(struct model *model, const struct news *news)
{
	const struct qp *qp = news->qp;
	struct laggard *laggard =
		qp->peer && qp->peer->summary.finding ? laggard_of(model, qp) : NULL;

	if (!laggard || !laggard->finding || laggard->sender != qp->peer)
		return;
	say(model, laggard->finding, UNREACHABLE_TEXT, "connection",
	    format_peer(SCRATCH_TEXT, qp->peer), ", and ",
	    format_lateness(SCRATCH_TEXT, model, qp,
			    laggard->finding->request_ts ?: laggard->finding->ts));
	cite(model, laggard->finding, model->now, "the peer reached RTR");
	laggard->finding = NULL;
}

static struct finding *blame_unreachable(struct model *model, const struct failure *own,
					 const char *mismatch)
{
	const struct qp *qp = own->qp, *addressee = addressee_of(model, qp);
	struct finding *finding = blame_any(model, own, unanswered(own), CAUSE_PEER_UNREACHABLE,
					    mismatch, mismatch ? 0 : root_of_port(own));

	say(model, finding, UNREACHABLE_TEXT, own->destination ? "destination" : "connection",
	    format_destination(SCRATCH_TEXT, own), mismatch ? ", and " : "", mismatch ?: "");
	if (mismatch && addressee && !addressee->connected_ts)
		*laggard_of(model, addressee) = (struct laggard){ finding, qp };
	if (mismatch && was_peer_late(model, own))
		cite(model, finding, qp->peer->connected_ts, "the peer reached RTR");
	add_route(model, finding, qp);
	add_patience(model, finding, qp);
	advise(model, finding,
	       mismatch
		       ? "Check what the two ends exchange (QP number, LID or GID, PSN), and that both reach RTR before either sends."
	       : qp->device->lid
		       ? "Check the peer's QP number and LID, and that both ports are in one subnet and partition. Recording the peer too shows whether its QP agrees."
		       : "Check the peer's QP number, both GID indexes and the route between the two addresses. Recording the peer too shows whether its QP agrees.");
	return finding;
}

struct finding *explain_wrong_path(struct model *model, const struct failure *own,
				   const struct failure *other)
{
	const struct qp *qp = own->qp;
	const char *mismatch;

	if (!unanswered(own) || own->has_worked ||
	    (has_broken(other) && other->status != IBTAP_STATUS_RETRY_EXC_ERR))
		return NULL;
	mismatch = format_mismatch(SCRATCH_TEXT, model, own);
	if (!mismatch || !never_worked(model, own) ||
	    has_gap(model, qp->owner, qp->summary.side, IBTAP_RING_CONTROL, qp->summary.created_ts,
		    own->ts))
		return NULL;
	return blame_unreachable(model, own, mismatch);
}

struct finding *explain_no_answer(struct model *model, const struct failure *own,
				  const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	struct finding *finding;

	if (!got_no_answer(own) || (has_broken(other) && other->status != own->status))
		return NULL;
	if (never_worked(model, own))
		return blame_unreachable(model, own, NULL);
	/* A traced peer that is still there leaves only the path. */
	if (!own->has_worked || (peer && !has_gap(model, peer->owner, peer->summary.side,
						  IBTAP_RING_CONTROL, own->success_ts, own->ts)))
		return NULL;
	finding = blame_any(model, own, unanswered(own), CAUSE_PEER_GONE, false, root_of_port(own));
	say(model, finding, "%s stopped answering: either it is gone, or the path to it is.%s",
	    format_destination(SCRATCH_TEXT, own), format_history(SCRATCH_TEXT, own));
	add_route(model, finding, qp);
	add_patience(model, finding, qp);
	advise(model, finding,
	       "Look at the peer's process and link at that time. Recording the peer too tells the two apart.");
	return finding;
}

/* Both directions between two devices are one path. */
uint64_t root_of_path(const struct qp *qp, const struct qp *peer)
{
	return SCOPE(qp->device) + SCOPE(peer->device);
}

void add_path_advice(struct model *model, struct finding *finding, const struct qp *qp)
{
	add_route(model, finding, qp);
	add_patience(model, finding, qp);
	advise(model, finding,
	       "Look at the links, switches and routes between the two, and at their error counters.");
	add_lost_address(model, finding, qp);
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
	    ((peer->owner->conduct.end_ts && peer->owner->conduct.end_ts <= own->ts) ||
	     (peer->closed_ts && peer->closed_ts <= own->ts)))
		return NULL;
	/* A QP that had failed by itself would not answer either, and its CQ would show that. */
	is_peer_seen = has_broken(other) ||
		       (request && peer->recv_cq && peer->recv_cq->empty_ts > request->ts);
	finding = blame_any(model, own, request, CAUSE_PATH_LOST,
			    has_status(own) && is_peer_seen && !qp->is_peer_assumed,
			    root_of_path(qp, peer));
	say(model, finding,
	    "the path between %s and %s was lost: %s got no answer from %s, which was still there.%s",
	    DEVICE_TEXT(model, qp->device), DEVICE_TEXT(model, peer->device),
	    ANY_SUSPECT(own, request), QP_TEXT(model, peer), format_history(SCRATCH_TEXT, own));
	add_path_advice(model, finding, qp);
	return finding;
}

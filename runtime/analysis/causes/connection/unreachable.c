/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A connection that never worked. */
#include "analysis/causes/calls/arguments.h"
#include "analysis/model/peers.h"

/* Its error may be polled long after its retries have run out, and after the peer has got ready. */
static bool was_peer_late(const struct failure *own)
{
	const struct qp *qp = own->qp;
	const struct request *request = unanswered(own);
	uint64_t retrying =
		qp->path.retry_cnt == UNKNOWN ? 0 : ack_timeout(qp) * qp->path.retry_cnt / 2;
	uint64_t over_ts = got_no_answer(own) && request->ts + retrying < own->ts
				   ? request->ts + retrying
				   : own->ts;

	return qp->peer && qp->peer->connected_ts > over_ts + clock_slack(qp, qp->peer);
}

static char *format_lateness(char *text, const struct qp *peer, uint64_t post_ts)
{
	return format_phrase(text,
			     "%s reached RTR only %s after the post, when the retries had run out",
			     QP_TEXT(peer), DURATION(elapsed(post_ts, peer->connected_ts)));
}

/* What the trace shows to be wrong with a connection that never worked, or NULL. */
static char *format_mismatch(char *text, const struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp, *peer = qp->peer, *claimant = qp->claimant;
	const struct qp *addressee = peer ?: addressee_of(model, qp);

	if (format_bad_address(text, qp) || format_disagreement(text, qp))
		return text;
	if (peer && format_bad_address(SCRATCH_TEXT, peer))
		return format_phrase(text, "%s cannot answer: %s", QP_TEXT(peer),
				     format_bad_address(SCRATCH_TEXT, peer));
	if (was_peer_late(own))
		return format_lateness(text, peer, unanswered(own)->ts);
	if (peer || qp->summary.is_peer_ambiguous)
		return NULL;
	if (claimant && claimant->summary.dest_qp_num == qp->summary.qp_num)
		return format_phrase(text, "the QP that expects it is %s%s", QP_TEXT(claimant),
				     claimant->path.has_sgid
					     ? PHRASE(", at GID %s", GID_TEXT(claimant->path.sgid))
				     : claimant->device->lid
					     ? PHRASE(", at LID %u", claimant->device->lid)
					     : "");
	if (!addressee || !addressee->summary.created_ts ||
	    (addressee->summary.destroyed_ts &&
	     addressee->summary.destroyed_ts < qp->summary.created_ts))
		return NULL;
	if (!addressee->connected_ts)
		return format_phrase(text, "%s was never moved to RTR", QP_TEXT(addressee));
	return format_phrase(text, "%s answers to %s instead", QP_TEXT(addressee),
			     format_peer(SCRATCH_TEXT, addressee));
}

bool never_worked(const struct failure *own)
{
	const struct qp *qp = own->qp;

	/* A destination's successes are known only where the posts are, and name it. */
	if (qp->transport->is_addressed && (own->is_sampled || !own->destination))
		return false;
	return !own->has_worked && qp->summary.created_ts &&
	       was_visible(qp->owner, REQUESTS, qp->summary.created_ts, own->ts);
}

/* The finding which says that this QP was never moved to RTR. */
struct late_peer {
	struct finding *finding;
	const struct qp *sender;
};

static DEFINE_ATTACHMENT(late_peer, qp);

#define UNREACHABLE_TEXT "the %s never worked: no answer came from %s%s%s."

void watch_late_peer(struct model *model, const struct event *event)
{
	const struct qp *qp = event->qp;
	struct late_peer *late_peer =
		qp->peer && qp_has_failed(model, qp->peer) ? late_peer_of(model, qp) : NULL;

	if (!late_peer || !late_peer->finding || late_peer->sender != qp->peer)
		return;
	say(late_peer->finding, UNREACHABLE_TEXT, "connection", format_peer(SCRATCH_TEXT, qp->peer),
	    ", and ",
	    format_lateness(SCRATCH_TEXT, qp,
			    late_peer->finding->request_ts ?: late_peer->finding->ts));
	cite(late_peer->finding, model->now, "the peer reached RTR");
	late_peer->finding = NULL;
}

static void check_gid_index(struct finding *finding, const struct qp *qp)
{
	if (qp && qp->port && qp->path.has_sgid)
		add_replaced_gid(finding,
				 &(struct route){ qp->device, qp->connected_ts,
						  qp->port->summary.port, qp->path.gid_index,
						  .sgid = qp->path.sgid },
				 qp);
}

struct finding *blame_unreachable(struct model *model, const struct failure *own,
				  const char *mismatch)
{
	const struct qp *qp = own->qp, *addressee = addressee_of(model, qp);
	bool is_misaddressed = format_bad_address(SCRATCH_TEXT, qp);
	struct finding *finding = blame_any(model, own, unanswered(own), CAUSE_PEER_UNREACHABLE,
					    mismatch, mismatch ? 0 : identity_of_port(own));

	say(finding, UNREACHABLE_TEXT, own->destination ? "destination" : "connection",
	    format_target(SCRATCH_TEXT, own), mismatch ? ", and " : "", mismatch ?: "");
	if (mismatch && !is_misaddressed && addressee && !addressee->connected_ts)
		*late_peer_of(model, addressee) = (struct late_peer){ finding, keep_qp(qp) };
	if (mismatch && was_peer_late(own))
		cite(finding, qp->peer->connected_ts, "the peer reached RTR");
	check_gid_index(finding, qp);
	check_gid_index(finding, qp->peer ?: qp->claimant);
	add_route(finding, qp);
	add_patience(finding, qp);
	advise(finding,
	       is_misaddressed
		       ? "Fill ah_attr in with the address of the peer's port: its LID on InfiniBand, and on RoCE a GID of the same family as one's own."
	       : mismatch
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

	if (!unanswered(own) || !never_worked(own) ||
	    (has_broken(other) && other->status != IBTAP_STATUS_RETRY_EXC_ERR))
		return NULL;
	mismatch = format_mismatch(SCRATCH_TEXT, model, own);
	if (!mismatch || !was_visible(qp->owner, CALLS, qp->summary.created_ts, own->ts))
		return NULL;
	return blame_unreachable(model, own, mismatch);
}

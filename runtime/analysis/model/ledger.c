/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The messages that a QP has posted, and how many of them have arrived and were polled. */
#include "analysis/model/ledger.h"
#include "analysis/model/objects.h"
#include "analysis/model/pace.h"
#include "analysis/model/peers.h"
#include "analysis/model/posts.h"
#include "analysis/model/wait_graph.h"

enum {
	LOOP_IN_FLIGHT_MAX = 64 /* packets */
};

static bool is_recorded(const struct qp *qp)
{
	return qp->summary.side == IBTAP_SIDE_USER && !qp->summary.is_bypassed &&
	       !qp->is_only_inspected && is_visible(qp->owner, EVERY_REQUEST);
}

static bool is_whole(const struct qp *qp, const struct qp *peer)
{
	if ((peer->owner->unrecorded_ts && qp->message_ts > peer->owner->unrecorded_ts) ||
	    (qp->owner->unrecorded_ts && peer->received_ts > qp->owner->unrecorded_ts))
		return false;
	return !qp->sends.is_unsure && peer->summary.created_ts &&
	       (peer->summary.is_followed ? !lost_data_since(peer->owner, 0)
					  : !peer->inbox->queue.is_unsure);
}

uint64_t unpolled_from(struct model *model, struct qp *qp)
{
	struct qp *peer = mutual_peer(qp);
	uint64_t slack;

	if (!peer || !is_reliably_connected(qp) || qp->has_failed || qp->end.ts || peer->end.ts)
		return 0;
	if (!is_recorded(qp) || !is_recorded(peer))
		return qp->progress.has_counts && peer->progress.has_counts &&
		       qp->progress.send_bytes > peer->progress.recv_bytes;
	qp_cross_gap(model, qp);
	qp_cross_gap(model, peer);
	if (is_whole(qp, peer))
		return elapsed(peer->messages_received, qp->messages);
	/* Without the totals: the latest message is unpolled if nothing came after it. */
	slack = clock_slack(qp, peer) +
		(qp->summary.is_followed ? length_of(qp->owner->activity.look) : 0);
	return qp->message_ts > peer->received_ts + slack &&
	       qp->message_ts > peer->owner->activity.began_ts + slack &&
	       was_visible(peer->owner, REQUESTS, qp->message_ts, model->now);
}

bool awaits_answer(const struct qp *qp)
{
	const struct qp *peer = mutual_peer(qp);

	return peer && peer->owner != qp->owner && qp->has_spoken_first && !qp->end.ts &&
	       !peer->end.ts && qp->messages == peer->messages + 1 && peer->messages >= MOVES_MIN &&
	       is_recorded(qp) && is_recorded(peer) && is_whole(qp, peer);
}

void close_ledger(struct qp *qp)
{
	const struct qp *peer = mutual_peer(qp);
	struct ledger *ledger = &qp->summary.messages;

	ledger->is_known = peer && is_reliably_connected(qp) && is_recorded(qp) &&
			   is_recorded(peer) && !peer->summary.is_followed && is_whole(qp, peer);
	if (!ledger->is_known)
		return;
	ledger->posted = qp->messages;
	ledger->polled = peer->messages_received;
	/* On iWARP a success says only that it has left. */
	ledger->arrived =
		qp->messages_arrived > ledger->polled && !qp->transport->succeeds_unconfirmed
			? qp->messages_arrived
			: ledger->polled;
}

/* Netlink gives no address, so this is all that shows of NCCL's QPs that are their own peers. */
static bool seems_looped(const struct qp *qp)
{
	return qp->is_only_inspected && qp->summary.dest_qp_num == qp->summary.qp_num &&
	       qp->path.sq_psn != UNKNOWN && qp->path.sq_psn - qp->path.rq_psn < LOOP_IN_FLIGHT_MAX;
}

bool leads_out_of_sight(const struct model *model, const struct qp *qp)
{
	const struct qp_summary *summary = &qp->summary;
	bool was_used = summary->traffic.sends || qp->messages_received || summary->samples.slots ||
			!summary->created_ts;

	if (qp->peer || summary->is_peer_ambiguous || qp->transport->is_addressed || !was_used)
		return false;
	if (summary->dest_qp_num == UNKNOWN)
		return qp->path.endpoint.port;
	return !addressee_of(model, qp) && !seems_looped(qp);
}

void on_qp_progress(struct model *model, const struct ibtap_qp_progress_record *record)
{
	struct qp *qp = qp_find(model, device_of(model, &record->head), record->qp_num);
	struct progress *progress = qp ? &qp->progress : NULL;
	bool has_moved = false;

	if (!qp || is_datagram_qp(qp))
		return;
	/* What an earlier inspection saw is no baseline for this one. */
	if (progress->ts < qp->owner->activity.inspected_ts)
		*progress = (struct progress){ 0 };
	progress->ts = model->now;
	if (IBTAP_HAS(record, qp_progress, work)) {
		has_moved |= progress->has_counts && progress->work != record->work;
		progress->send_bytes = record->send_bytes;
		progress->recv_bytes = record->recv_bytes;
		progress->work = record->work;
		progress->has_counts = true;
	}
	if (IBTAP_HAS(record, qp_progress, sq_psn) && IBTAP_HAS(record, qp_progress, rq_psn)) {
		has_moved |= progress->has_psns && (progress->sq_psn != record->sq_psn ||
						    progress->rq_psn != record->rq_psn);
		progress->sq_psn = record->sq_psn;
		progress->rq_psn = record->rq_psn;
		progress->has_psns = true;
	}
	/* A driver that leaves the packet numbers at 0, as iWARP's do, shows nothing. */
	qp->owner->activity.shows_progress |=
		progress->work || progress->sq_psn || progress->rq_psn;
	if (has_moved)
		note_sampled_move(model, qp, 1);
}

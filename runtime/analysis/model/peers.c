/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Joins the two ends of a connection, on one host or two. QP numbers coincide across cards, so a
 * join that no address proves is undone when another QP turns out to fit as well.
 */
#include "analysis/model/model.h"

enum {
	CANDIDATES_MAX = 256
};

/* In the list of the QPs that have one number, and want a peer with another. */
struct candidate {
	struct candidate *next;
	struct qp *qp;
};

struct qp *addressee_of(const struct model *model, const struct qp *qp)
{
	return qp_find(model, device_at(model, qp->device, &qp->path.to), qp->summary.dest_qp_num);
}

/* With its clock still unchecked, another host's QP can seem to be over before it began. */
static bool is_over(const struct model *model, const struct qp *qp, const struct qp *asker)
{
	return qp->summary.destroyed_ts &&
	       !(model->is_surveying && qp->device->host != asker->device->host);
}

static unsigned int psns_agree(const struct qp *a, const struct qp *b)
{
	return (a->path.rq_psn != UNKNOWN && a->path.rq_psn == b->path.sq_psn) ||
	       (b->path.rq_psn != UNKNOWN && b->path.rq_psn == a->path.sq_psn);
}

/* How well two QPs fit each other; 0 if they cannot be peers. */
static unsigned int fit(const struct model *model, const struct qp *qp, const struct qp *other)
{
	if (other == qp || other->summary.dest_qp_num != qp->summary.qp_num ||
	    qp->summary.dest_qp_num != other->summary.qp_num)
		return 0;
	return reach(model, qp, other) * reach(model, other, qp) * (1 + psns_agree(qp, other));
}

static void join(struct model *model, struct qp *qp, struct qp *peer, bool is_assumed)
{
	qp->peer = peer;
	qp->summary.peer = &peer->summary;
	qp->summary.is_peer_ambiguous = false;
	qp->suitor = NULL;
	qp->is_peer_assumed = is_assumed;
	qp->peer_closed_ts = peer->closed_ts;
	qp->peer_closed_how = peer->closed_how;
	peer->inbox->demand += qp->messages;
	group_link(model, qp->owner, peer->owner);
	tell(model, qp, "its peer is %s", QP_TEXT(model, peer));
}

/* What was expected of its receives came from the wrong QP. */
static void part(struct model *model, struct qp *qp)
{
	tell(model, qp, "that peer was a guess, and another QP fits too");
	qp->summary.peer = NULL;
	qp->peer = NULL;
	qp->peer_closed_ts = 0;
	qp->inbox->queue.is_unsure |= !!qp->inbox->demand;
}

static void leave_undecided(struct qp *qp, unsigned int tied_fit)
{
	qp->tied_fit = tied_fit;
	qp->summary.is_peer_ambiguous = true;
}

/* Returns false if `best` has a suitor that fits as well or better. */
static bool outbid(struct model *model, struct qp *qp, struct qp *best, unsigned int bid)
{
	struct qp *rival = best->peer;
	unsigned int standing = rival ? fit(model, best, rival) : best->tied_fit;

	if (bid < standing)
		return false;
	if (rival) {
		part(model, best);
		if (rival->peer == best)
			part(model, rival);
	}
	if (bid > standing)
		return true;
	leave_undecided(qp, bid);
	leave_undecided(best, bid);
	if (rival)
		leave_undecided(rival, bid);
	return false;
}

static unsigned int bid_for(const struct model *model, const struct qp *qp, const struct qp *other)
{
	bool is_taken = other->peer && (!other->is_peer_assumed || other->peer_closed_ts);

	return is_taken || is_over(model, other, qp) ? 0 : fit(model, qp, other);
}

/* `qp` fits several equally well, which puts their own guesses in doubt too. */
static void spread_tie(struct model *model, struct qp *qp, struct candidate *at, unsigned int bid)
{
	leave_undecided(qp, bid);
	for (unsigned int tried = 0; at && tried < CANDIDATES_MAX; at = at->next, tried++)
		if (bid_for(model, qp, at->qp) == bid && outbid(model, qp, at->qp, bid))
			leave_undecided(at->qp, bid);
}

/* NULL if there is none, or a tie. A list too long to try counts as one. */
static struct qp *best_candidate(struct model *model, struct qp *qp)
{
	struct candidate *first =
		hash_get(&model->unpaired, qp->summary.dest_qp_num, qp->summary.qp_num);
	struct candidate *at = first;
	unsigned int best_bid = 0, equals = 0;
	struct qp *best = NULL;

	for (unsigned int tried = 0; at && tried < CANDIDATES_MAX; at = at->next, tried++) {
		unsigned int bid = at->qp == best ? 0 : bid_for(model, qp, at->qp);

		equals = bid > best_bid ? 0 : equals + (bid && bid == best_bid);
		if (bid > best_bid) {
			best = at->qp;
			best_bid = bid;
		}
	}
	if (!equals && !(best && at && reach(model, best, qp) != REACH_YES))
		return best;
	spread_tie(model, qp, first, best_bid);
	return NULL;
}

static void add_candidate(struct model *model, struct qp *qp)
{
	uint32_t own = qp->summary.qp_num, wanted = qp->summary.dest_qp_num;
	struct candidate *first = hash_get(&model->unpaired, own, wanted), *added;

	/* Numbers are used again and again, and the dead must not fill the list. */
	while (first && (first->qp == qp || is_over(model, first->qp, qp)))
		first = first->next;
	added = ARENA_NEW(&model->arena, struct candidate);
	*added = (struct candidate){ first, qp };
	hash_put(&model->arena, &model->unpaired, own, wanted, added);
}

void find_peer(struct model *model, struct qp *qp)
{
	struct qp *addressee = addressee_of(model, qp), *best;

	if (qp->peer || qp->summary.dest_qp_num == UNKNOWN || qp->transport->is_addressed ||
	    is_management_qp(qp->summary.qp_num))
		return;
	if (addressee == qp)
		return join(model, qp, qp, false);
	best = addressee && bid_for(model, qp, addressee) ? addressee : best_candidate(model, qp);
	if (best && outbid(model, qp, best, fit(model, qp, best))) {
		bool is_assumed =
			reach(model, qp, best) != REACH_YES && reach(model, best, qp) != REACH_YES;

		join(model, qp, best, is_assumed);
		join(model, best, qp, is_assumed);
	}
	if (!qp->peer && addressee && !addressee->peer)
		addressee->suitor = qp;
	if (!qp->peer || qp->is_peer_assumed)
		add_candidate(model, qp);
}

static uint64_t hash_connection(const struct ibtap_endpoint *from, const struct ibtap_endpoint *to)
{
	return hash_pair(hash_endpoint(from), hash_endpoint(to));
}

void find_peer_by_endpoints(struct model *model, struct qp *qp, const struct cm_id *id)
{
	/* Every host has 127.0.0.1. */
	uint64_t scope = hash_ip_address(&id->src) == hash_ip_address(&id->dst)
				 ? SCOPE(qp->device->host)
				 : 0;
	uint64_t reverse = hash_connection(&id->dst, &id->src);
	struct qp *peer = hash_get(&model->endpoints, scope, reverse);

	if (qp->peer || !id->src.port || !id->dst.port)
		return;
	qp->path.endpoint = id->dst;
	if (!peer || peer->peer || is_over(model, peer, qp))
		return hash_put(&model->arena, &model->endpoints, scope,
				hash_connection(&id->src, &id->dst), qp);
	hash_remove(&model->endpoints, scope, reverse);
	qp->summary.dest_qp_num = peer->summary.qp_num;
	peer->summary.dest_qp_num = qp->summary.qp_num;
	join(model, qp, peer, false);
	join(model, peer, qp, false);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Joins the two ends of a connection, on one host or two. QP numbers coincide across cards, so a
 * join that no address proves is undone when another QP turns out to fit as well.
 */
#include "analysis/model/addresses.h"
#include "analysis/model/connections.h"
#include "analysis/model/groups.h"
#include "analysis/model/objects.h"
#include "analysis/model/peers.h"
#include "analysis/model/traffic.h"

enum {
	CANDIDATES_MAX = 32 /* of one list */
};

/*
 * A QP that lacks a peer is listed under its own number and the one that it wants. Thousands of
 * hosts may have the same two, so it is also listed under each of its packet numbers.
 */
enum listing {
	BY_NUMBERS,
	BY_SQ_PSN,
	BY_RQ_PSN,
};

struct candidate {
	struct candidate *next;
	struct qp *qp;
};

struct shortlist {
	struct qp *at[2 * CANDIDATES_MAX + 1];
	size_t count;
	bool is_cut; /* more would fit */
};

/* Stands for an empty list, which the hash cannot hold. */
static struct candidate no_candidate;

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
	qp->claimant = NULL;
	qp->is_peer_assumed = is_assumed;
	qp->peer_end = peer->end;
	peer->inbox->demand += qp->messages;
	credit_peer(qp, false);
	group_link(model, qp->owner, peer->owner);
	add_to_story(model, qp, "its peer is %s", QP_TEXT(peer));
}

/* What was expected of its receives came from the wrong QP. */
static void part(struct model *model, struct qp *qp)
{
	add_to_story(model, qp, "that peer was a guess, and another QP fits too");
	qp->summary.peer = NULL;
	credit_peer(qp, true);
	qp->peer = NULL;
	qp->peer_end = (struct qp_end){ 0 };
	qp->inbox->queue.is_unsure |= !!qp->inbox->demand;
}

static void leave_undecided(struct qp *qp, unsigned int tied_fit)
{
	qp->tied_fit = tied_fit;
	qp->summary.is_peer_ambiguous = true;
}

/* Returns false if `best` has a claimant that fits as well or better. */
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
	bool is_taken = other->peer && (!other->is_peer_assumed || other->peer_end.ts);

	return is_taken || is_over(model, other, qp) ? 0 : fit(model, qp, other);
}

static uint64_t scope_of(uint32_t own, uint32_t wanted)
{
	return (uint64_t)own << 32 | wanted;
}

static uint64_t id_of(enum listing listing, uint32_t psn)
{
	return (uint64_t)listing << 32 | psn;
}

/* Returns the next. */
static struct candidate *drop_candidate(struct model *model, struct candidate *candidate)
{
	struct candidate *next = candidate->next;

	arena_release(&model->arena, candidate, sizeof(*candidate));
	return next;
}

/* Numbers are used again and again, and those that are dead or joined must not fill a list. */
static bool is_spent(const struct model *model, const struct qp *qp, const struct qp *asker)
{
	return is_over(model, qp, asker) || (qp->peer && !qp->is_peer_assumed);
}

/* Adds those of one list that might be the QP's peer. */
static void gather(struct model *model, const struct qp *qp, uint64_t id, struct shortlist *found)
{
	struct candidate *at = hash_get(&model->unpaired,
					scope_of(qp->summary.dest_qp_num, qp->summary.qp_num), id);

	for (size_t tried = 0; at && tried < CANDIDATES_MAX; at = at->next, tried++) {
		found->at[found->count++] = at->qp;
		while (at->next && is_spent(model, at->next->qp, qp))
			at->next = drop_candidate(model, at->next);
	}
	found->is_cut |= !!at;
}

/* `qp` fits several equally well, which puts their own guesses in doubt too. */
static void spread_tie(struct model *model, struct qp *qp, const struct shortlist *rivals,
		       unsigned int bid)
{
	leave_undecided(qp, bid);
	for (size_t i = 0; i < rivals->count; i++)
		if (bid_for(model, qp, rivals->at[i]) == bid &&
		    outbid(model, qp, rivals->at[i], bid))
			leave_undecided(rivals->at[i], bid);
}

/* NULL if there is none, or a tie. A list too long to try counts as one. */
static struct qp *choose(struct model *model, struct qp *qp, const struct shortlist *rivals)
{
	unsigned int best_bid = 0, equals = 0;
	struct qp *best = NULL;

	for (size_t i = 0; i < rivals->count; i++) {
		unsigned int bid = rivals->at[i] == best ? 0 : bid_for(model, qp, rivals->at[i]);

		equals = bid > best_bid ? 0 : equals + (bid && bid == best_bid);
		if (bid > best_bid) {
			best = rivals->at[i];
			best_bid = bid;
		}
	}
	if (!equals && !(best && rivals->is_cut && reach(model, best, qp) != REACH_YES))
		return best;
	spread_tie(model, qp, rivals, best_bid);
	return NULL;
}

static struct qp *best_candidate(struct model *model, struct qp *qp)
{
	struct shortlist all = { .count = 0 }, likely = { .count = 0 };

	gather(model, qp, id_of(BY_NUMBERS, 0), &all);
	if (!all.is_cut)
		return choose(model, qp, &all);
	if (qp->claimant)
		likely.at[likely.count++] = qp->claimant;
	gather(model, qp, id_of(BY_SQ_PSN, qp->path.rq_psn), &likely);
	gather(model, qp, id_of(BY_RQ_PSN, qp->path.sq_psn), &likely);
	return choose(model, qp, &likely) ?: choose(model, qp, &all);
}

static void list_candidate(struct model *model, struct qp *qp, enum listing listing, uint32_t psn)
{
	uint64_t scope = scope_of(qp->summary.qp_num, qp->summary.dest_qp_num);
	struct candidate *first = hash_get(&model->unpaired, scope, id_of(listing, psn)), *added;

	if (psn == UNKNOWN)
		return;
	while (first && (first->qp == qp || is_spent(model, first->qp, qp)))
		first = drop_candidate(model, first);
	added = ARENA_NEW(&model->arena, struct candidate);
	*added = (struct candidate){ first, qp };
	hash_put(&model->arena, &model->unpaired, scope, id_of(listing, psn), added);
}

static void add_candidate(struct model *model, struct qp *qp)
{
	list_candidate(model, qp, BY_NUMBERS, 0);
	list_candidate(model, qp, BY_SQ_PSN, qp->path.sq_psn);
	list_candidate(model, qp, BY_RQ_PSN, qp->path.rq_psn);
}

static bool is_not_emptied(struct hash_slot *slot)
{
	return slot->value != &no_candidate;
}

void forget_folding_candidates(struct model *model)
{
	for_each_slot(slot, &model->unpaired) {
		struct candidate *first = slot->value;

		for (struct candidate **link = &first; *link;)
			if ((*link)->qp->marks.is_folding)
				*link = drop_candidate(model, *link);
			else
				link = &(*link)->next;
		slot->value = first ?: &no_candidate;
	}
	hash_filter(&model->unpaired, is_not_emptied);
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
		addressee->claimant = qp;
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

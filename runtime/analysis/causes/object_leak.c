/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Objects that pile up at one site. Many live ones are no leak by themselves: a server has a QP for
 * each client. So only those count that show themselves to be of no more use.
 */
#include "analysis/causes/failure.h"

enum {
	LEAK_MIN = 16,
	STEPS_MIN = 8,
};

/* The objects of one kind that one site has made. */
struct pile {
	const struct site *site;
	const struct device *device;
	enum held_kind kind;
	uint64_t made, first_ts, last_ts;
	uint64_t first_doings, last_doings;
	uint64_t steps; /* how many were made after other work, and not in one go as a pool is */
	/* As of the latest count. */
	uint64_t live, abandoned, spare;
};

struct piles {
	LIST_OF(struct pile) all;
	uint64_t counts;
	bool has_finding;
};

/* What one count has seen of a CQ, SRQ, PD or context, or of a destination. */
struct mark {
	uint64_t count;
};

static DEFINE_STATE(piles, owner);

static uint64_t doings_of(const struct owner *owner)
{
	return owner->work + owner->endings;
}

static struct pile *pile_of(struct model *model, const struct owner *owner, const struct held *held)
{
	static char key;

	return model_state(model, &key, hash_pair(SCOPE(owner) + held->kind, SCOPE(held->site)),
			   sizeof(struct pile));
}

void watch_pile(struct model *model, const struct news *news)
{
	const struct held *held = news->held;
	uint64_t doings = doings_of(news->owner);
	struct pile *pile;

	if (held->kind == HELD_MR || !news->owner->is_preloaded)
		return;
	pile = pile_of(model, news->owner, held);
	if (!pile->made++) {
		*pile = (struct pile){ held->site, held->device, held->kind, 1,		model->now,
				       0,	   doings,	 doings,     .steps = 0 };
		LIST_ADD(&model->arena, &piles_of(model, news->owner)->all, pile);
	}
	pile->steps += doings > pile->last_doings;
	pile->last_doings = doings;
	pile->last_ts = model->now;
}

/* Marks something as seen in this count, and returns whether it had been. */
static bool mark(struct model *model, struct piles *piles, enum held_kind kind, uint64_t id,
		 bool sets)
{
	struct mark *seen =
		model_state(model, piles, hash_pair(kind, id), sets ? sizeof(*seen) : 0);
	bool was_seen = seen && seen->count == piles->counts;

	if (sets)
		seen->count = piles->counts;
	return was_seen;
}

static uint64_t first_of(uint64_t one, uint64_t other)
{
	return one && (!other || one < other) ? one : other;
}

/* Its connection was over, or never began, and its site went on making others. */
static bool is_dead_qp(const struct qp *qp, const struct pile *pile)
{
	uint64_t over_ts = first_of(qp->closed_ts, qp->peer_closed_ts);

	return (over_ts && over_ts < pile->last_ts) ||
	       (qp->summary.created_ts < pile->last_ts && !qp->successes &&
		(qp->summary.state <= IBTAP_QPS_INIT || qp->has_failed));
}

/* It fell idle, and a newer one leads to the same process. */
static bool is_replaced_qp(struct model *model, struct piles *piles, const struct qp *qp,
			   const struct pile *pile)
{
	return qp->peer &&
	       mark(model, piles, HELD_QP, hash_pair(SCOPE(pile), SCOPE(qp->peer->owner)), true) &&
	       qp->successes && qp->success_ts < pile->last_ts;
}

static void mark_needs(struct model *model, struct piles *piles, const struct held *held)
{
	const struct qp *qp = held->qp;

	mark(model, piles, HELD_PD, held->pd, true);
	mark(model, piles, HELD_CONTEXT, context_of(held), true);
	if (!qp)
		return;
	mark(model, piles, HELD_SRQ, qp->summary.srq, true);
	mark(model, piles, HELD_CQ, qp->send_cq ? qp->send_cq->id : UNKNOWN, true);
	mark(model, piles, HELD_CQ, qp->recv_cq ? qp->recv_cq->id : UNKNOWN, true);
}

static void count_qps(struct model *model, struct owner *owner, struct piles *piles)
{
	const struct held *held;

	for_each_held(held, owner)
	{
		struct pile *pile = pile_of(model, owner, held);
		bool is_dead = held->qp && is_dead_qp(held->qp, pile);
		bool is_replaced =
			held->qp && !is_dead && is_replaced_qp(model, piles, held->qp, pile);

		pile->abandoned += is_dead;
		pile->spare += is_replaced;
		if (held->qp && !is_dead && !is_replaced)
			mark_needs(model, piles, held);
	}
}

static void count_objects(struct model *model, struct owner *owner, struct piles *piles)
{
	const struct held *held;

	piles->counts++;
	for (size_t i = 0; i < piles->all.count; i++)
		piles->all.at[i]->live = piles->all.at[i]->abandoned = piles->all.at[i]->spare = 0;
	count_qps(model, owner, piles);
	for_each_held(held, owner)
	{
		struct pile *pile = pile_of(model, owner, held);

		pile->live++;
		if (held->kind == HELD_CM_ID)
			pile->abandoned += held->over_ts && held->over_ts < pile->last_ts;
		else if (held->kind == HELD_AH)
			pile->abandoned += mark(model, piles, HELD_AH, held->place, true);
		else if (held->kind != HELD_QP)
			pile->abandoned += !mark(model, piles, held->kind, held->id, false);
	}
}

/*
 * A leak grows for as long as the program works. An orderly end destroys the QPs first, so the rest
 * counts as unused only if the program had destroyed or abandoned others all along.
 */
static bool is_leak(const struct owner *owner, const struct pile *pile)
{
	uint64_t useless = pile->abandoned + pile->spare;

	return pile->abandoned + pile->spare / 2 >= LEAK_MIN && 2 * useless >= pile->live &&
	       pile->steps >= STEPS_MIN && 2 * pile->steps >= useless / 2 &&
	       doings_of(owner) - pile->last_doings <= pile->last_doings - pile->first_doings;
}

static char *format_sign(char *text, const struct pile *pile)
{
	uint64_t count = pile->abandoned >= pile->spare ? pile->abandoned : pile->spare;

	if (pile->kind == HELD_QP && pile->spare > pile->abandoned)
		return format_phrase(
			text,
			"%" PRIu64 " of them fell idle, and a newer one leads to the same process",
			count);
	if (pile->kind == HELD_QP || pile->kind == HELD_CM_ID)
		return format_phrase(
			text,
			"%" PRIu64
			" of them had lost their connection, or never had one, while it went on making others",
			count);
	if (pile->kind == HELD_AH)
		return format_phrase(text, "%" PRIu64 " of them lead where a newer one does",
				     count);
	return format_phrase(text, "%" PRIu64 " of them serve no QP that is in use", count);
}

static void explain_pile(struct model *model, struct owner *owner, const struct pile *pile)
{
	const struct piles *piles = piles_of(model, owner);
	uint64_t span = pile->last_ts - pile->first_ts;
	struct finding *finding = raise_finding(
		model,
		&(struct claim){ CAUSE_OBJECT_LEAK,
				 pile->abandoned >= LEAK_MIN && pile->kind <= HELD_CM_ID,
				 pile->last_ts, owner, pile->device, UNKNOWN, SCOPE(owner) });

	say(model, finding, "%s %s %s and destroyed %" PRIu64 ", which left %" PRIu64 ": %s.",
	    pile->site && pile->site->summary.name ? pile->site->summary.name
						   : owner->summary.label,
	    pile->site ? "made" : "was given", COUNT(pile->made, held_noun(pile->kind)),
	    pile->made - pile->live, pile->live, format_sign(SCRATCH_TEXT, pile));
	add_evidence(model, finding, "growth: %.1f a second, over %s",
		     pile->live * 1e9 / (span + 1), DURATION(span));
	set_site(model, finding, pile->site, "made");
	for (size_t i = 0; i < piles->all.count; i++)
		if (piles->all.at[i] != pile && is_leak(owner, piles->all.at[i]))
			add_evidence(
				model, finding, "%s piled up too, made%s",
				COUNT(piles->all.at[i]->live, held_noun(piles->all.at[i]->kind)),
				SITE_TEXT(piles->all.at[i]->site)[0]
					? SITE_TEXT(piles->all.at[i]->site)
					: " by requests to connect");
	advise(model, finding,
	       pile->kind == HELD_AH
		       ? "Keep one handle for each destination, or destroy each once its send has completed."
		       : "Destroy all that a connection has made when it ends or fails, on error paths too.");
}

/* A leaked connection takes its CQ and its PD with it, so an owner gets one finding. */
static void check_owner(struct model *model, struct owner *owner)
{
	struct piles *piles = piles_of(model, owner);
	const struct pile *worst = NULL;
	uint64_t live = 0;

	for (enum held_kind kind = 0; kind < HELD_KINDS; kind++)
		live += kind == HELD_MR ? 0 : owner->held[kind];
	if (piles->has_finding || live < LEAK_MIN || owner->host->is_partial ||
	    has_gap(model, owner, IBTAP_SIDE_USER, IBTAP_RING_CONTROL, owner->first_ts, model->now))
		return;
	count_objects(model, owner, piles);
	for (size_t i = 0; i < piles->all.count; i++) {
		const struct pile *pile = piles->all.at[i];

		if (is_leak(owner, pile) &&
		    (!worst || pile->kind < worst->kind ||
		     (pile->kind == worst->kind && pile->live > worst->live)))
			worst = pile;
	}
	piles->has_finding = worst;
	if (worst)
		explain_pile(model, owner, worst);
}

/* Closing the last context frees all that has leaked. */
void check_piles_at_close(struct model *model, const struct news *news)
{
	const struct call *call = news->call;

	if (call->function == IBTAP_CALL_IBV_CLOSE_DEVICE && !call->error &&
	    call->owner->held[HELD_CONTEXT] == 1)
		check_owner(model, call->owner);
}

void check_piles(struct model *model, const struct news *news)
{
	check_owner(model, news->owner);
}

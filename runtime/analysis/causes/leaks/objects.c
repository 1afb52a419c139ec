/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Objects that pile up at one site. Many live ones are no leak by themselves: a server has a QP for
 * each client. So only those count that show themselves to be of no more use.
 */
#include "analysis/causes/leaks/growth.h"
#include "analysis/model/groups.h"
#include "analysis/model/holdings.h"

/* The objects of one kind that one site has made. */
struct pile {
	const struct site *site;
	const struct device *device;
	enum held_kind kind;
	uint64_t made;
	struct growth growth;
	/* As of the latest count. */
	uint64_t live, abandoned, spare;
};

struct piles {
	LIST_OF(struct pile) all;
	uint64_t counts;
	bool has_finding;
};

static DEFINE_STATE(piles, owner);

static uint64_t work_of(const struct owner *owner)
{
	return owner->work + owner->endings;
}

static struct pile *pile_of(struct model *model, const struct owner *owner, const struct held *held)
{
	return model_state(model, OWN_KEY, hash_pair(SCOPE(owner) + held->kind, SCOPE(held->site)),
			   sizeof(struct pile));
}

void watch_new_object(struct model *model, const struct event *event)
{
	const struct held *held = event->held;
	struct pile *pile;

	if (held->kind == HELD_MR || !event->owner->is_preloaded)
		return;
	pile = pile_of(model, event->owner, held);
	if (!pile->made++) {
		*pile = (struct pile){ held->site, held->device, held->kind, .made = 1 };
		LIST_ADD(&model->arena, &piles_of(model, event->owner)->all, pile);
	}
	grow(&pile->growth, model->now, work_of(event->owner), true);
}

/* Whether this count has seen an object or a destination. If it `sets`, it has from now on. */
static bool mark(struct model *model, struct piles *piles, enum held_kind kind, uint64_t id,
		 bool sets)
{
	uint64_t *seen = model_state(model, piles, hash_pair(kind, id), sets ? sizeof(*seen) : 0);
	bool was_seen = seen && *seen == piles->counts;

	if (sets)
		*seen = piles->counts;
	return was_seen;
}

/* Its connection was over, or never began, and its site went on making others. */
static bool is_dead_qp(const struct qp *qp, const struct pile *pile)
{
	return MIN(qp->end.ts ?: UINT64_MAX, qp->peer_end.ts ?: UINT64_MAX) <
		       pile->growth.last_ts ||
	       (qp->summary.created_ts < pile->growth.last_ts && !qp->successes &&
		(qp->summary.state <= IBTAP_QPS_INIT || qp->has_failed));
}

/*
 * It fell idle, and a newer one leads to the same process. Between ranks that is just another
 * communicator, which may be used again at any time.
 */
static bool is_replaced_qp(struct model *model, struct piles *piles, const struct qp *qp,
			   const struct pile *pile)
{
	return qp->peer && !(has_fellow_ranks(qp->owner) && has_fellow_ranks(qp->peer->owner)) &&
	       mark(model, piles, HELD_QP, hash_pair(SCOPE(pile), SCOPE(qp->peer->owner)), true) &&
	       qp->successes && qp->success_ts < pile->growth.last_ts;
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
	for_each_held(held, owner) {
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
	piles->counts++;
	for_each_item(pile, piles->all)
		pile->live = pile->abandoned = pile->spare = 0;
	count_qps(model, owner, piles);
	for_each_held(held, owner) {
		struct pile *pile = pile_of(model, owner, held);

		pile->live++;
		if (held->kind == HELD_CM_ID)
			pile->abandoned += held->over_ts && held->over_ts < pile->growth.last_ts;
		else if (held->kind == HELD_AH)
			pile->abandoned += mark(model, piles, HELD_AH, held->place, true);
		else if (held->kind != HELD_QP)
			pile->abandoned += !mark(model, piles, held->kind, held->id, false);
	}
}

/*
 * An orderly end destroys the QPs first, so the rest counts as unused only if the program had
 * destroyed or abandoned others all along.
 */
static bool is_leak(const struct owner *owner, const struct pile *pile)
{
	uint64_t useless = pile->abandoned + pile->spare;

	return pile->abandoned + pile->spare / 2 >= LEAK_MIN && 2 * useless >= pile->live &&
	       2 * pile->growth.steps >= useless / 2 &&
	       has_grown_with_work(&pile->growth, work_of(owner), 1);
}

static const char *sign_of(const struct pile *pile)
{
	if (pile->kind == HELD_QP && pile->spare > pile->abandoned)
		return "fell idle, and a newer one leads to the same process";
	if (pile->kind == HELD_QP || pile->kind == HELD_CM_ID)
		return "had lost their connection, or never had one, while it went on making others";
	return pile->kind == HELD_AH ? "lead where a newer one does" : "serve no QP that is in use";
}

static void explain_pile(struct model *model, struct owner *owner, const struct pile *pile)
{
	const struct piles *piles = piles_of(model, owner);
	uint64_t span = pile->growth.last_ts - pile->growth.first_ts;
	struct finding *finding = raise_finding(
		model, owner, pile->device, CAUSE_OBJECT_LEAK,
		pile->abandoned >= LEAK_MIN && pile->kind <= HELD_CM_ID, pile->growth.last_ts, 0);

	say(finding,
	    "%s %s %s and destroyed %" PRIu64 ", which left %" PRIu64 ": %" PRIu64 " of them %s.",
	    pile->site && pile->site->summary.name ? pile->site->summary.name
						   : owner->summary.label,
	    pile->site ? "made" : "was given", COUNT(pile->made, held_noun(pile->kind)),
	    pile->made - pile->live, pile->live, MAX(pile->abandoned, pile->spare), sign_of(pile));
	add_evidence(finding, "growth: %.1f a second, over %s", pile->live * 1e9 / (span + 1),
		     DURATION(span));
	set_site(finding, pile->site, "made");
	for_each_item(other, piles->all)
		if (other != pile && is_leak(owner, other))
			add_evidence(finding, "%s piled up too, made%s",
				     COUNT(other->live, held_noun(other->kind)),
				     SITE_TEXT(other->site)[0] ? SITE_TEXT(other->site)
							       : " by requests to connect");
	advise(finding,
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
	if (piles->has_finding || live < LEAK_MIN ||
	    !was_visible(owner, CALLS | EVERY_OBJECT, owner->first_ts, model->now))
		return;
	count_objects(model, owner, piles);
	for_each_item(pile, piles->all)
		if (is_leak(owner, pile) &&
		    (!worst || pile->kind < worst->kind ||
		     (pile->kind == worst->kind && pile->live > worst->live)))
			worst = pile;
	piles->has_finding = worst;
	if (worst)
		explain_pile(model, owner, worst);
}

/* Closing the last context frees all that has leaked. */
void check_for_leaks_at_close(struct model *model, const struct event *event)
{
	const struct call *call = event->call;

	if (call->function == IBTAP_CALL_IBV_CLOSE_DEVICE && !call->error &&
	    call->owner->held[HELD_CONTEXT] == 1)
		check_owner(model, call->owner);
}

void check_for_leaks(struct model *model, const struct event *event)
{
	check_owner(model, event->owner);
}

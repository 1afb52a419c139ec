/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Each gap between two of a process's events is booked when it ends. The part in which the process
 * listened for a completion is a transfer if the data was on its way, and else a wait for the peer.
 * The rest is its own time, of which control_times.c then takes the control calls.
 */
#include "analysis/model/budget.h"
#include "analysis/model/coverage.h"
#include "analysis/model/facts.h"
#include "analysis/model/holdings.h"
#include "analysis/model/listening.h"
#include "analysis/model/owners.h"
#include "analysis/model/pace.h"

#define GAP_MIN_NS (GAP_MIN_US * 1000)
#define NAME_OF(constant, name) #name,

const char *const time_part_names[] = { TIME_PARTS(NAME_OF) };
const char *const limit_names[] = { FLOW_LIMITS(NAME_OF) };

/* Some thread of such a process always listens, or its polls are not known. */
static bool needs_wait_graph(const struct owner *owner)
{
	return owner->activity.is_followed ||
	       (owner->summary.rank != UNKNOWN &&
		(owner->activity.is_helper_watched || owner->account.has_listener));
}

static bool is_in_sight(const struct model *model, struct owner *owner)
{
	bool has_lost = owner->account.epoch != model->epoch &&
			lost_data_since(owner, owner->account.epoch);

	owner->account.epoch = model->epoch;
	return !has_lost && !(owner->hidden & (REQUESTS | EVERY_REQUEST)) &&
	       !owner->activity.is_sampled &&
	       (!(owner->hidden & EVERY_QUEUE) || owner->activity.followed_in ||
		shows_polls(owner));
}

/* Each process keeps those that it has waited for longest. */
static void add_waited_for(struct owner *waiter, struct owner *late, uint64_t ns)
{
	struct waited_for *all = waiter->summary.time.waited_for, *place = all;

	for (struct waited_for *each = all; each < all + WAITED_FOR_KEPT; each++)
		if (place->owner != &late->summary &&
		    (each->owner == &late->summary || each->ns < place->ns))
			place = each;
	late->summary.time.cost_others_ns += ns;
	if (place->owner == &late->summary)
		place->ns += ns;
	else if (ns > place->ns)
		*place = (struct waited_for){ &late->summary, ns };
}

/* While the sender was itself waiting, the wait counts against the one that it waited for. */
static void blame_wait(struct owner *waiter, struct owner *sender, struct span wait)
{
	struct account *own = &waiter->account;
	const struct account *far = &sender->account;
	uint64_t ns = length_of(wait), passed_on = 0;

	if (far->wait_root && far->wait_root != waiter)
		passed_on = overlap_of(wait, far->wait);
	if (passed_on)
		add_waited_for(waiter, far->wait_root, passed_on);
	add_waited_for(waiter, sender, ns - passed_on);
	if (4 * ns < length_of(own->wait) && wait.from < own->wait.to + length_of(own->wait))
		return;
	own->wait = wait;
	own->wait_root = 2 * passed_on > ns ? far->wait_root : sender;
}

/*
 * Books the gap that ends now. In its part `listened`, the process waited for `peer`, which may be
 * NULL, and from `sent_ts` on for a transfer.
 */
static void book_gap(struct model *model, struct owner *owner, struct span listened,
		     struct owner *peer, uint64_t sent_ts)
{
	struct account *account = &owner->account;
	struct span gap = { account->ts, model->now };
	struct span wait = { MAX(listened.from, gap.from), MIN(listened.to, sent_ts) };
	uint64_t *ns = owner->summary.time.ns, listening = overlap_of(listened, gap);

	account->ts = model->now;
	if (length_of(gap) >= GAP_MIN_NS)
		account->absent_ts = model->now;
	if (!is_in_sight(model, owner)) {
		ns[TIME_UNSEEN] += length_of(gap);
		return;
	}
	if (length_of(wait) >= PAUSE_MIN_NS && needs_wait_graph(owner)) {
		owner->summary.time.is_approximate = true;
		listening -= length_of(wait);
		wait.to = 0;
	}
	ns[TIME_OWN] += length_of(gap) - listening;
	ns[TIME_WAITING] += length_of(wait);
	ns[TIME_TRANSFER] += listening - length_of(wait);
	if (length_of(wait) && peer && peer != owner)
		blame_wait(owner, peer, wait);
}

/* What the counts of empty polls show, which are far apart. One alone may only drain the CQ. */
static struct span polling_by_counts(const struct model *model, const struct owner *owner)
{
	const struct activity *activity = &owner->activity;
	const struct account *account = &owner->account;
	struct span span = { activity->wait_ts, activity->polled_ts };

	if (!span.from || span.from == span.to)
		return (struct span){ 0 };
	if (span.from < account->ts + POLL_RECORD_DELAY_NS)
		span.from = account->ts;
	if (length_of(span) >= POLL_RECORD_DELAY_NS && is_polling(model, activity))
		span.to = model->now;
	return span;
}

void book_own_step(struct model *model, struct owner *owner)
{
	if (owner->account.ts)
		book_gap(model, owner, polling_by_counts(model, owner), NULL, UINT64_MAX);
}

/* Set-up datagrams go on beside the work. */
static bool has_account(const struct qp *qp)
{
	return qp->owner->account.ts && qp->summary.side == IBTAP_SIDE_USER &&
	       !(is_datagram_qp(qp) && qp->owner->activity.has_connected_traffic);
}

static void count_move(const struct model *model, struct account *account)
{
	account->moves++;
	account->traffic = (struct span){ account->traffic.from ?: model->now, model->now };
}

void book_post(struct model *model, struct qp *qp, const struct request *request)
{
	struct owner *owner = qp->owner;
	const struct pace *pace = &owner->activity.pace;
	struct account *account = &owner->account;

	if (!has_account(qp))
		return;
	/* It may have watched its memory for a peer's write, which no record shows. */
	if (pace->written_ts > account->ts &&
	    model->now - pace->written_ts <= WRITE_REACTION_US * 1000)
		book_gap(model, owner, (struct span){ account->ts, model->now }, pace->sender,
			 pace->written_ts);
	else
		book_own_step(model, owner);
	count_move(model, account);
	account->posted_ts = model->now;
	account->poster = request->tid;
}

void on_poll_wait(struct model *model, const struct ibtap_poll_wait_record *record)
{
	struct account *account = &owner_of(model, &record->head)->account;

	account->polls = (struct span){ elapsed(record->since_first, model->now),
					elapsed(record->since_last, model->now) };
	account->poll_waits++;
	account->spins += record->since_last < GAP_MIN_NS && record->since_first >= GAP_MIN_NS;
}

void book_cq_wait(struct model *model, const struct ibtap_record *record)
{
	struct account *account = &owner_of(model, record)->account;

	account->has_listener |= account->poster && record->origin.tid != account->poster;
	if (record->type == IBTAP_EVENT_cq_event)
		account->blocked.to = model->now;
	else if (account->blocked.to <= account->ts)
		account->blocked.from = model->now;
}

/* A call that returns at once follows a sleep in poll() on the channel, or else some work. */
static struct span listening_for_event(const struct model *model, const struct owner *owner)
{
	const struct account *account = &owner->account;
	bool has_slept_in_poll = length_of(account->blocked) < GAP_MIN_NS &&
				 !(owner->activity.state & IBTAP_ACTIVITY_RUNNING);

	return (struct span){ has_slept_in_poll ? account->ts : account->blocked.from, model->now };
}

/* One that spins through many of its waits does its sleeping elsewhere. */
static bool sleeps(const struct owner *owner)
{
	return owner->activity.state & (IBTAP_ACTIVITY_NAPPING | IBTAP_ACTIVITY_ASLEEP) &&
	       NAPS_PER_PROMPT_POLL * owner->account.spins <= owner->account.poll_waits;
}

static void count_nap(const struct model *model, const struct qp *qp, const struct cq *cq,
		      uint64_t ns)
{
	struct owner *owner = qp->owner;
	struct naps *naps = &owner->account.naps;
	const struct held *held;

	if (ns < MAX(NAP_MIN_US * 1000, usual_latency(qp->device))) {
		naps->prompt++;
		return;
	}
	held = cq && !naps->count ? held_find(model, owner, cq->device, HELD_CQ, cq->id) : NULL;
	naps->cq_site = held ? held->site : naps->cq_site;
	naps->count++;
	naps->ns += ns;
	naps->asleep += sleeps(owner);
}

/*
 * It stopped polling some time before it found the completion. That came at `due_ts`, unless a
 * later poll was still empty: then any moment of the pause is as likely as another.
 */
static struct span listening_by_polls(const struct model *model, const struct owner *owner,
				      uint64_t due_ts)
{
	const struct account *account = &owner->account;
	struct span span = { account->polls.from, model->now };
	uint64_t last = account->polls.to;
	bool has_polled_again = span.from < last;
	bool is_due_known = due_ts > last || (due_ts && !has_polled_again);

	if (span.from < account->ts + GAP_MIN_NS)
		span.from = account->ts;
	/* One that was spinning has only been preempted. */
	if (model->now - last >= GAP_MIN_NS && (!has_polled_again || sleeps(owner)))
		span.to = is_due_known ? MIN(MAX(due_ts, last), model->now)
				       : last + (model->now - last) / 2;
	return span;
}

/* Whether the gap before a completion is too short to be looked into. */
static bool is_prompt(const struct model *model, const struct qp *qp)
{
	return model->now - qp->owner->account.ts < GAP_MIN_NS || qp->summary.is_followed;
}

/* When the process listened before this completion, which could not come before `due_ts`. */
static struct span listening_before(const struct model *model, const struct qp *qp,
				    const struct cq *cq, uint64_t due_ts)
{
	const struct owner *owner = qp->owner;
	const struct account *account = &owner->account;
	struct span span;

	if (account->blocked.to > account->ts)
		return listening_for_event(model, owner);
	if (account->polls.to > account->ts) {
		count_nap(model, qp, cq, model->now - account->polls.to);
		return listening_by_polls(model, owner, due_ts);
	}
	if (account->poll_waits)
		return (struct span){ 0 };
	/* Without any poll_wait, the counts must do, and a short wait has none of its own. */
	if (cq && cq->empty_ts + POLL_RECORD_DELAY_NS > account->ts &&
	    model->now < account->ts + 2 * POLL_RECORD_DELAY_NS)
		return (struct span){ account->ts, model->now };
	span = polling_by_counts(model, owner);
	return (struct span){ span.from, span.from ? model->now : 0 };
}

/* Returns how long the completion had been there. `holds_up` says that this cost time. */
static uint64_t book_completion(struct model *model, struct qp *qp, const struct cq *cq,
				struct owner *peer, uint64_t sent_ts, uint64_t bytes, bool holds_up)
{
	struct account *account = &qp->owner->account;
	struct span listened = { account->ts, model->now };
	bool was_there = account->polls.to + GAP_MIN_NS > model->now ||
			 account->blocked.to > account->ts || qp->summary.is_followed;
	uint64_t late = 0;

	if (!is_prompt(model, qp)) {
		uint64_t due_ts =
			sent_ts == UINT64_MAX ? 0 : sent_ts + usual_time(model, qp, bytes);

		listened = listening_before(model, qp, cq, due_ts);
		late = elapsed(listened.to ?: MAX(due_ts, account->ts), model->now);
		account->naps.late_ns += holds_up && listened.to ? late : 0;
	}
	book_gap(model, qp->owner, listened, peer, sent_ts);
	if (was_there)
		account->absent_ts = 0;
	count_move(model, account);
	return late;
}

void book_receive(struct model *model, struct qp *qp, uint64_t length)
{
	const struct pace *pace = &qp->owner->activity.pace;
	struct account *account = &qp->owner->account;
	const struct qp *peer = mutual_peer(qp);
	uint64_t sent_ts = peer ? peer->unpolled_ts : pace->due_ts;

	if (!has_account(qp))
		return;
	/* In a stream that it does not answer, a late poll holds nobody up. */
	book_completion(model, qp, qp->recv_cq,
			peer	  ? peer->owner
			: sent_ts ? pace->sender
				  : NULL,
			sent_ts ?: UINT64_MAX, length, account->posted_ts >= account->received_ts);
	account->arrivals++;
	account->received_ts = model->now;
}

uint64_t book_send_completion(struct model *model, struct qp *qp, const struct request *request)
{
	uint64_t sent_ts = MAX(request->ts, qp->send_completion_ts);
	bool has_waited = request->is_starved && qp->peer;

	if (!has_account(qp))
		return 0;
	return book_completion(model, qp, qp->send_cq, has_waited ? qp->peer->owner : NULL,
			       has_waited ? MAX(sent_ts, qp->peer->inbox->refill_ts) : sent_ts,
			       qp->flow.bytes_in_flight, true);
}

void book_graph_wait(struct owner *waiter, struct owner *late, uint64_t ns)
{
	if (!waiter->account.ts || !needs_wait_graph(waiter))
		return;
	waiter->account.graph_ns += ns;
	add_waited_for(waiter, late, ns);
}

void open_account(struct model *model, struct owner *owner)
{
	struct account *account = &owner->account;

	book_own_step(model, owner);
	if (!account->ts && account->closed_ts)
		owner->summary.time.ns[TIME_UNSEEN] += model->now - account->closed_ts;
	account->ts = model->now;
	account->epoch = model->epoch;
}

/* Only the end of a gap tells whether a process that always listens was waiting. */
void close_account(struct model *model, struct owner *owner)
{
	struct account *account = &owner->account;

	if (!account->ts)
		return;
	if (needs_wait_graph(owner) && model->now - account->ts >= GIVE_UP_MIN_NS)
		owner->summary.time.ns[TIME_UNSEEN] += model->now - account->ts;
	else if (account->blocked.from > account->blocked.to)
		book_gap(model, owner, (struct span){ account->blocked.from, model->now }, NULL,
			 UINT64_MAX);
	else
		book_own_step(model, owner);
	account->closed_ts = model->now;
	account->ts = 0;
}

static int compare_waits(const void *a, const void *b)
{
	return COMPARE(((const struct waited_for *)b)->ns, ((const struct waited_for *)a)->ns);
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(LIST_ITEM(control_time, b)->ns, LIST_ITEM(control_time, a)->ns);
}

void summarize_budgets(struct model *model)
{
	for_each_item(owner, model->processes) {
		struct time_budget *time = &owner->summary.time;
		uint64_t waits;

		close_account(model, owner);
		waits = MIN(owner->account.graph_ns, time->ns[TIME_OWN]);
		time->ns[TIME_OWN] -= waits;
		time->ns[TIME_WAITING] += waits;
		for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
			time->total_ns += time->ns[part];
		qsort(time->waited_for, WAITED_FOR_KEPT, sizeof(*time->waited_for), compare_waits);
		LIST_SORT(time->calls, compare_calls);
	}
}

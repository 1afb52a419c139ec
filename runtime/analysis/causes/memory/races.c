/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Decides which overlaps are races. A request has often landed long before its program polls the
 * completion, and programs learn of that from a reply or by watching memory. So an overlap counts
 * only if the earlier request is shown to have been in flight, or if nothing can have told
 * otherwise.
 */
#include "analysis/causes/memory/races.h"

DEFINE_LIST(races, race);

/* Its completion comes with an acknowledgement, some time after its bytes were touched. */
static bool is_acknowledged(const struct party *party)
{
	return party->kind < ACCESS_FETCHED;
}

/* Whether the later one may have been begun on hearing that the earlier one had landed. */
static bool may_follow(const struct overlap *overlap)
{
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];

	if (second->kind == ACCESS_RECEIVED)
		return true;
	if (first->owner != second->owner)
		return overlap->follows_arrival;
	/* Only its completion tells that a read is over. */
	return overlap->follows_arrival && !brings_data_back(first->request.opcode);
}

static enum proof find_proof(const struct overlap *overlap)
{
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];
	uint64_t ts = second->start.to + slack_between(first, second);
	uint64_t flight = FLIGHT_NS + transfer_time_max(first->device, first->request.in_flight);
	bool is_explained = may_follow(overlap),
	     is_exact = !is_explained || !is_acknowledged(first);

	if (ts > first->done_ts || first->kind >= REQUEST_ACCESSES)
		return PROOF_NONE;
	if (first->kind == ACCESS_RECEIVED)
		return PROOF_UNPOLLED;
	if (first->pending_ts > ts + (is_exact ? 0 : ACK_LAG_NS))
		return PROOF_PENDING;
	if (first->request.has_slot || second->request.has_slot)
		return PROOF_NONE;
	if (is_exact && first->cq && first->cq == second->cq && !overlap->last_done)
		return PROOF_OVERTAKEN;
	if (first->owner == second->owner && first->start.to == second->start.from)
		return PROOF_SAME_CALL;
	return !is_explained && (first->awaited_ts <= ts || ts - first->start.from <= flight)
		       ? PROOF_NOT_AWAITED
		       : PROOF_NONE;
}

/* On two QPs, flags overlap by design, and only one that was held up for long is a fault. */
static bool is_about_flags(const struct overlap *overlap)
{
	const struct party *first = &overlap->parties[0], *second = &overlap->parties[1];

	return first->is_flag && (second->is_flag || second->kind == ACCESS_CHANGED) &&
	       !overlap->is_in_one_queue && first->pending_ts < first->start.to + ACK_LAG_NS;
}

/* A receive begins with its message, which may come after the other request was posted. */
static struct overlap in_order_of_starts(const struct overlap *overlap)
{
	struct overlap sorted = *overlap;

	if (overlap->parties[0].kind == ACCESS_RECEIVED &&
	    overlap->parties[0].start.to > overlap->parties[1].start.to) {
		sorted.parties[0] = overlap->parties[1];
		sorted.parties[1] = overlap->parties[0];
		sorted.last_done = !overlap->last_done;
	}
	return sorted;
}

static bool was_all_visible(const struct overlap *overlap)
{
	const struct party *first = &overlap->parties[0];

	return was_visible(first->owner, REQUESTS | EVERY_REQUEST, first->request.ts,
			   first->done_ts) &&
	       was_visible(overlap->parties[1].owner, REQUESTS | EVERY_REQUEST, first->request.ts,
			   first->done_ts);
}

void watch_overlap(struct model *model, const struct event *event)
{
	struct overlap overlap = in_order_of_starts(event->overlap);
	const struct party *first = &overlap.parties[0], *second = &overlap.parties[1];
	enum proof proof = find_proof(&overlap);
	struct race *race;

	if (!proof || is_about_flags(&overlap) ||
	    (proof == PROOF_NOT_AWAITED && !was_all_visible(&overlap)))
		return;
	race = model_state(
		model, OWN_KEY,
		hash_pair(SCOPE(first->habit), second->site ? SCOPE(second->site) : second->kind),
		sizeof(*race));
	if (!race->count++)
		LIST_ADD(&model->arena, &races_of(model, model)->all, race);
	race->last_ts = second->start.to;
	if (proof <= race->proof)
		return;
	race->overlap = overlap;
	race->proof = proof;
}

static const struct habit *habit_of(const struct party *party)
{
	const struct habit *habit = party->habit;

	return habit && habit->rounds >= HABIT_ROUNDS_MIN &&
			       habit->overlapped * 100 >= habit->accesses * HABIT_PERCENT_MIN
		       ? habit
		       : NULL;
}

static void judge_race(struct model *model, const struct race *race)
{
	const struct party *first = &race->overlap.parties[0], *second = &race->overlap.parties[1];
	const struct party *poster = second->kind < REQUEST_ACCESSES ? second : first;
	const struct habit *habit = habit_of(first) ?: habit_of(second);
	bool is_observed = race->proof > PROOF_NOT_AWAITED &&
			   !(race->proof == PROOF_PENDING && may_follow(&race->overlap) &&
			     is_acknowledged(first));
	struct finding *finding;

	/* Benchmarks, and the verbs' own examples, post one buffer for all their receives. */
	if (habit && (first->kind == ACCESS_RECEIVED || second->kind == ACCESS_RECEIVED))
		return;
	finding = raise_finding(
		model, second->owner, second->owner == poster->owner ? poster->device : NULL,
		habit ? CAUSE_BUFFER_HABIT : CAUSE_BUFFER_RACE, is_observed, second->start.to,
		hash_pair(hash_pair(habit ? 1 : SCOPE(second->owner), first->kind), second->kind));
	add_repeats(finding, race->count - 1, race->last_ts);
	finding->to_ts = MAX(race->last_ts, first->done_ts);
	if (second->owner == poster->owner)
		finding->qp_num = poster->qp_num;
	finding->request_ts = poster->request.ts;
	set_request(finding, "%s", REQUEST_TEXT(&poster->request));
	word_race(finding, race, habit);
}

void judge_races(struct model *model)
{
	for_each_item(race, races_of(model, model)->all)
		judge_race(model, race);
}

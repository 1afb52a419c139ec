/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whom a group waits for. Where a healthy program would look the same, it is nobody. */
#include "analysis/causes/jobs/stall.h"
#include "analysis/model/destinations.h"
#include "analysis/model/ledger.h"
#include "analysis/model/routine.h"

static bool is_in_sight(const struct owner *owner, bool in_inspection)
{
	return owner->activity.end_ts ||
	       (in_inspection ? owner->activity.is_inspected : !!owner->activity.input);
}

static bool leads_to_unwatched(const struct model *model, const struct qp *qp)
{
	const struct qp *peer = qp->peer;

	if (!qp->transport->is_addressed || is_datagram_qp(qp) || !qp->linked)
		return peer ? !peer->owner->activity.group : leads_out_of_sight(model, qp);
	peer = qp_at(model, qp, qp->linked);
	return !peer || !peer->owner->activity.group;
}

/* Whether a connection of a living member leads to a process that is not being watched. */
static bool has_unrecorded_peers(const struct model *model, const struct group *group,
				 bool in_inspection)
{
	for_each_item(owner, group->living) {
		if (!is_in_sight(owner, in_inspection))
			return true;
		for_each_item(qp, owner->qps)
			if (!qp->end.ts && leads_to_unwatched(model, qp))
				return true;
	}
	return false;
}

static bool owes_answer(const struct owner *owner)
{
	for_each_item(qp, owner->qps)
		if (qp->peer && awaits_answer(qp->peer))
			return true;
	return false;
}

static void describe(const struct census *census, struct diagnosis *diagnosis)
{
	struct model *model = census->model;
	const struct group *group = census->group;

	*diagnosis = (struct diagnosis){
		.is_job = is_job(group),
		.has_unrecorded_peers = has_unrecorded_peers(model, group, census->in_inspection),
		.in_inspection = census->in_inspection,
		.present = census->present,
		.waiting = census->count[MEMBER_WAITING],
		.restless = census->count[MEMBER_RESTLESS],
	};
	for_each_item(member, group->living)
		diagnosis->unpolled_elsewhere += unpolled_at(model, member);
	format_members(diagnosis->waiters, census, BIT(WAITING) | BIT(RESTLESS), NULL);
}

/* The place that the others all share, or NULL. */
static const struct place *common_place(const struct census *census, const struct owner *except)
{
	const struct place *common = NULL;

	for_each_item(owner, census->group->living) {
		const struct place *place = steady_place(census, owner);

		if (owner == except || wait_state_of(census, owner) == MEMBER_ABSENT)
			continue;
		if (!place || (common && common->id != place->id))
			return NULL;
		common = place;
	}
	return common;
}

void accuse(const struct census *census, struct owner *culprit, enum suspicion suspicion,
	    struct diagnosis *diagnosis)
{
	enum wait_state state = wait_state_of(census, culprit);
	unsigned int looks;

	diagnosis->suspicion = suspicion;
	diagnosis->culprit = culprit;
	diagnosis->unpolled = unpolled_at(census->model, culprit);
	diagnosis->unpolled_elsewhere -= diagnosis->unpolled;
	diagnosis->is_answer_owed =
		!diagnosis->unpolled && !diagnosis->is_job && owes_answer(culprit);
	diagnosis->waiting -= state == MEMBER_WAITING;
	diagnosis->restless -= state == MEMBER_RESTLESS;
	if (has_fresh_stacks(census, culprit))
		diagnosis->place = usual_place(culprit, &looks);
	diagnosis->others_place = common_place(census, culprit);
	format_activity(diagnosis->activity, &culprit->activity);
	format_members(diagnosis->waiters, census, BIT(WAITING) | BIT(RESTLESS), culprit);
}

static bool has_any(const struct census *census, bool (*test)(const struct owner *owner))
{
	for_each_item(member, census->group->living)
		if (test(member))
			return true;
	return false;
}

static bool has_moved_in_inspection(const struct owner *owner)
{
	return owner->activity.moved_in_inspection;
}

/* A job that is suspended, or checkpointed from outside, has all its processes stopped. */
void diagnose_stop(const struct census *census, struct owner *stopped, struct diagnosis *diagnosis)
{
	const struct activity *activity = &stopped->activity;
	size_t others =
		census->present - census->count[MEMBER_STOPPED] - census->count[MEMBER_UNKNOWN];
	bool is_silent = census->in_inspection
				 ? !has_any(census, has_moved_in_inspection)
				 : 2 * elapsed(census->group->moved_ts, activity->looked_ts) >=
					   activity->looked_ts - activity->state_ts;

	describe(census, diagnosis);
	if (wait_state_of(census, stopped) != MEMBER_STOPPED ||
	    (!others &&
	     (census->present > 1 || !(diagnosis->has_unrecorded_peers || diagnosis->is_job))))
		return;
	accuse(census, stopped, SUSPECT_STOPPED, diagnosis);
	if (!diagnosis->is_job && !diagnosis->unpolled && !is_silent)
		diagnosis->suspicion = SUSPECT_NOBODY;
	diagnosis->is_observed = diagnosis->unpolled || (diagnosis->is_job && diagnosis->waiting);
	format_members(diagnosis->detail, census, BIT(STOPPED), stopped);
}

/* The one member with such a state, and if asked, with messages to poll; or NULL. */
static struct owner *only_member(const struct census *census, unsigned int states, bool is_due)
{
	struct owner *found = NULL;

	for_each_item(owner, census->group->living) {
		if (!(states >> wait_state_of(census, owner) & 1) ||
		    (is_due && !unpolled_at(census->model, owner)))
			continue;
		if (found)
			return NULL;
		found = owner;
	}
	return found;
}

/* While they set a job up, all ranks talk to one another. */
static bool has_waiting_partner(const struct census *census, const struct owner *owner)
{
	uint64_t halfway = (owner->activity.began_ts + owner->activity.moved_ts) / 2;

	for_each_item(qp, owner->qps)
		if (qp->peer && MAX(qp->message_ts, qp->received_ts) > halfway &&
		    (BIT(WAITING) | BIT(RESTLESS)) >> wait_state_of(census, qp->peer->owner) & 1)
			return true;
	return false;
}

/* The absent members that some waiter works with. Those of another communicator may be done. */
static size_t count_missed(const struct census *census)
{
	size_t count = 0;

	for_each_item(owner, census->group->living)
		count += (BIT(BUSY) | BIT(ASLEEP)) >> wait_state_of(census, owner) & 1 &&
			 has_waiting_partner(census, owner);
	return count;
}

/* A rank may also wait by spinning on memory, which looks busy. So the only sleeper comes first. */
static struct owner *choose_absentee(const struct census *census)
{
	size_t busy = census->count[MEMBER_BUSY], absent = busy + census->count[MEMBER_ASLEEP];
	size_t waiters = census->count[MEMBER_WAITING] + census->count[MEMBER_RESTLESS];
	struct owner *due;

	if (absent == 1)
		return only_member(census, BIT(BUSY) | BIT(ASLEEP), false);
	if (census->count[MEMBER_ASLEEP] == 1 && waiters >= busy)
		return only_member(census, BIT(ASLEEP), false);
	due = only_member(census, BIT(BUSY) | BIT(ASLEEP), true);
	return due && (waiters >= absent ||
		       (has_waiting_partner(census, due) && waiters > count_missed(census)))
		       ? due
		       : NULL;
}

bool has_worked_together(const struct census *census)
{
	return census->in_inspection || census->group->moves >= MOVES_MIN * census->present;
}

static void diagnose_absence(const struct census *census, struct diagnosis *diagnosis)
{
	struct owner *culprit = choose_absentee(census);
	size_t asleep = census->count[MEMBER_ASLEEP];
	bool is_job = diagnosis->is_job && has_worked_together(census), is_due;

	if (!culprit) {
		format_members(diagnosis->absent, census, BIT(ASLEEP), NULL);
		if (is_job && !census->count[MEMBER_BUSY] && 2 * asleep <= diagnosis->waiting)
			diagnosis->suspicion = SUSPECT_SEVERAL;
		return;
	}
	is_due = unpolled_at(census->model, culprit);
	/* Those that are merely awake may be computing, and then wait for no busy process. */
	if (!diagnosis->waiting && wait_state_of(census, culprit) != MEMBER_ASLEEP)
		return;
	/* A second's sleep means little by itself. */
	if (census->in_inspection && !is_due && !has_fresh_stacks(census, culprit) &&
	    !(culprit->activity.state & IBTAP_ACTIVITY_IN_KERNEL))
		return;
	if (!is_due && !is_job && (diagnosis->is_job || !owes_answer(culprit)))
		return;
	accuse(census, culprit, SUSPECT_ELSEWHERE, diagnosis);
	diagnosis->is_observed = is_job && is_due && !census->in_inspection &&
				 diagnosis->waiting + 1 == census->present;
}

void diagnose_neglect(const struct census *census, struct owner *owner, struct diagnosis *diagnosis)
{
	describe(census, diagnosis);
	accuse(census, owner, SUSPECT_ELSEWHERE, diagnosis);
}

/* The one rank that is at another place than all the rest; or NULL. */
static struct owner *find_odd_one(const struct census *census)
{
	struct owner *first = NULL, *candidates[2] = { NULL };
	const struct place *place;

	/* It is the first member, or else the first that differs from that. */
	for (size_t i = 0; i < census->group->living.count && !candidates[1]; i++) {
		struct owner *owner = census->group->living.at[i];

		if (wait_state_of(census, owner) == MEMBER_ABSENT)
			continue;
		place = steady_place(census, owner);
		if (!place)
			return NULL;
		first = candidates[0] = first ?: owner;
		if (place->id != steady_place(census, first)->id)
			candidates[1] = owner;
	}
	for (size_t i = 0; i < 2 && candidates[1] && census->present > 2; i++)
		if (common_place(census, candidates[i]))
			return candidates[i];
	return NULL;
}

/* A progress thread polls while the others compute. */
static bool runs_other_threads(const struct owner *owner)
{
	return owner->activity.state & IBTAP_ACTIVITY_OTHERS_RUN;
}

static bool may_be_in_exchange(const struct owner *owner)
{
	return !is_between_steps(owner);
}

/* Gloo's thread listens also while no message is due. */
static bool awaits_no_message(const struct owner *owner)
{
	return owner->activity.uses_events &&
	       (is_between_steps(owner) || turn_of(owner) != TURN_OTHERS);
}

static bool may_move_unseen(const struct owner *owner)
{
	return !is_visible(owner, EVERY_REQUEST) ||
	       (!shows_polls(owner) && !owner->activity.has_samples);
}

static bool is_followed(const struct owner *owner)
{
	return owner->activity.is_followed;
}

static bool has_followed_exchange(const struct owner *owner)
{
	return is_followed(owner) && is_mid_exchange(owner);
}

static bool hides_progress(const struct owner *owner)
{
	return !owner->activity.shows_progress;
}

static bool is_awaiting_answer(const struct owner *owner)
{
	for_each_item(qp, owner->qps)
		if (awaits_answer(qp))
			return true;
	return false;
}

/* Processes without ranks that all wait are most likely just idle. */
static bool is_deadlock(const struct census *census, const struct diagnosis *diagnosis)
{
	if (census->present == 1 && !diagnosis->has_unrecorded_peers)
		return false;
	/* Whether they poll does not show, but an exchange that they have begun does. */
	if (diagnosis->restless)
		return !census->in_inspection && diagnosis->is_job && census->group->ranks &&
		       has_worked_together(census) && has_any(census, has_followed_exchange);
	if (!diagnosis->is_job || !census->group->ranks)
		return !census->in_inspection && has_any(census, is_awaiting_answer);
	if (census->in_inspection)
		return !diagnosis->has_unrecorded_peers && !has_any(census, hides_progress) &&
		       !has_any(census, runs_other_threads);
	return has_worked_together(census) &&
	       (has_any(census, is_mid_exchange) ||
		(diagnosis->has_unrecorded_peers && !has_any(census, awaits_no_message)) ||
		!(has_any(census, runs_other_threads) || has_any(census, listens_aside)));
}

static void diagnose_deadlock(const struct census *census, struct diagnosis *diagnosis)
{
	size_t count = 0;

	if (has_long_transfer(census))
		return;
	if (is_deadlock(census, diagnosis))
		diagnosis->suspicion = SUSPECT_DEADLOCK;
	else if (!census->in_inspection && diagnosis->is_job && diagnosis->waiting &&
		 has_any(census, listens_aside))
		diagnosis->suspicion = SUSPECT_UNCLEAR;
	else
		return;
	diagnosis->may_be_computing =
		diagnosis->suspicion == SUSPECT_UNCLEAR && !has_any(census, may_be_in_exchange);
	diagnosis->others_place = common_place(census, NULL);
	if (census->in_inspection || census->group->living.count > LAST_ACTS_MAX)
		return;
	for_each_item(member, census->group->living)
		diagnosis->last_acts[count++] =
			arena_printf(&census->model->arena, "%s %s", PROCESS_TEXT(member),
				     format_last_act(SCRATCH_TEXT, census->model, member));
}

/* The ranks may then wait for a lost path, each at its own place. */
static bool has_stuck_sample(const struct owner *owner)
{
	for_each_item(qp, owner->qps) {
		const struct qp_samples *samples = &qp->summary.samples;

		if (!qp->end.ts && !is_datagram_qp(qp) && samples->outstanding != UNKNOWN &&
		    samples->outstanding > samples->unsignaled)
			return true;
	}
	return false;
}

/* Ranks that all sleep at one place wait there, whatever their library. Ranks that run may work. */
static bool may_be_out_of_step(const struct census *census, const struct diagnosis *diagnosis,
			       bool has_absent)
{
	if (!diagnosis->is_job || !census->group->ranks || !has_worked_together(census) ||
	    has_any(census, has_stuck_sample))
		return false;
	return has_absent ? census->in_inspection && census->count[MEMBER_BUSY] <= 1
			  : !has_long_transfer(census);
}

/* Samples do not show whether messages arrive, and a lost one stops each rank at its own call of
 * one function. */
static bool may_wait_for_path(const struct census *census, const struct owner *odd)
{
	const char *call = steady_place(census, odd)->call,
		   *others = common_place(census, odd)->call;

	return odd->activity.has_samples && !odd->activity.is_followed && call && others &&
	       !strcmp(call, others);
}

void diagnose_silence(const struct census *census, struct diagnosis *diagnosis)
{
	struct owner *odd;
	bool has_absent;

	describe(census, diagnosis);
	if (has_any(census, census->in_inspection ? has_moved_in_inspection : may_move_unseen))
		return;
	diagnosis->is_still = !census->in_inspection || !has_any(census, hides_progress);
	diagnosis->sender = keep_qp(find_lost_path(census, diagnosis));
	if (diagnosis->sender) {
		diagnosis->receiver = keep_qp(diagnosis->sender->peer);
		diagnosis->suspicion = SUSPECT_PATH;
		return;
	}
	if (census->count[MEMBER_UNKNOWN] || census->count[MEMBER_STOPPED] ||
	    census->count[MEMBER_FILE_IO])
		return;
	has_absent = census->count[MEMBER_BUSY] || census->count[MEMBER_ASLEEP];
	if (has_absent && diagnosis->waiting + diagnosis->restless)
		diagnose_absence(census, diagnosis);
	if (diagnosis->culprit)
		return;
	odd = may_be_out_of_step(census, diagnosis, has_absent) ? find_odd_one(census) : NULL;
	if (odd && !may_wait_for_path(census, odd))
		return accuse(census, odd, SUSPECT_OUT_OF_STEP, diagnosis);
	if (!diagnosis->waiting && !(diagnosis->restless && has_any(census, is_followed)))
		return;
	diagnose_turn(census, diagnosis);
	if (!diagnosis->suspicion && !has_absent)
		diagnose_deadlock(census, diagnosis);
}

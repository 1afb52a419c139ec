/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Whom a group waits for. Where a healthy program would look the same, it is nobody. */
#include "analysis/causes/stall.h"

#define BIT(stance) (1u << STANCE_##stance)

enum {
	/* With less traffic than this for each process, a job may talk through shared memory. */
	MOVES_MIN = 4,
};

static void describe(const struct census *census, struct diagnosis *diagnosis)
{
	struct model *model = census->model;
	const struct group *group = census->group;

	*diagnosis = (struct diagnosis){
		.is_job = is_job(group),
		.has_strangers = has_strangers(model, group, census->in_inspection),
		.in_inspection = census->in_inspection,
		.present = census->present,
		.waiting = census->count[STANCE_WAITING],
		.restless = census->count[STANCE_RESTLESS],
	};
	for (size_t i = 0; i < group->living.count; i++)
		diagnosis->unpolled_elsewhere += unpolled_at(model, group->living.at[i]);
	format_members(diagnosis->waiters, census, BIT(WAITING) | BIT(RESTLESS), NULL);
}

/* The place that the others all share, or NULL. */
static const struct place *common_place(const struct census *census, const struct owner *except)
{
	const struct place *common = NULL;

	for (size_t i = 0; i < census->group->living.count; i++) {
		struct owner *owner = census->group->living.at[i];
		const struct place *place = steady_place(census, owner);

		if (owner == except || stance_of(census, owner) == STANCE_ABSENT)
			continue;
		if (!place || (common && common->id != place->id))
			return NULL;
		common = place;
	}
	return common;
}

static void accuse(const struct census *census, struct owner *culprit, enum suspicion suspicion,
		   struct diagnosis *diagnosis)
{
	enum stance stance = stance_of(census, culprit);
	unsigned int looks;

	diagnosis->suspicion = suspicion;
	diagnosis->culprit = culprit;
	diagnosis->unpolled = unpolled_at(census->model, culprit);
	diagnosis->unpolled_elsewhere -= diagnosis->unpolled;
	diagnosis->waiting -= stance == STANCE_WAITING;
	diagnosis->restless -= stance == STANCE_RESTLESS;
	if (has_fresh_stacks(census, culprit))
		diagnosis->place = usual_place(culprit, &looks);
	diagnosis->others_place = common_place(census, culprit);
	format_activity(diagnosis->activity, &culprit->conduct);
	format_members(diagnosis->waiters, census, BIT(WAITING) | BIT(RESTLESS), culprit);
}

static bool has_any(const struct census *census, bool (*test)(const struct owner *owner))
{
	for (size_t i = 0; i < census->group->living.count; i++)
		if (test(census->group->living.at[i]))
			return true;
	return false;
}

static bool has_moved_in_inspection(const struct owner *owner)
{
	return owner->conduct.moved_in_inspection;
}

/* A job that is suspended, or checkpointed from outside, has all its processes stopped. */
void diagnose_stop(const struct census *census, struct owner *stopped, struct diagnosis *diagnosis)
{
	const struct conduct *conduct = &stopped->conduct;
	size_t others =
		census->present - census->count[STANCE_STOPPED] - census->count[STANCE_UNKNOWN];
	bool is_silent = census->in_inspection
				 ? !has_any(census, has_moved_in_inspection)
				 : 2 * elapsed(census->group->moved_ts, conduct->looked_ts) >=
					   conduct->looked_ts - conduct->activity_ts;

	describe(census, diagnosis);
	if (stance_of(census, stopped) != STANCE_STOPPED ||
	    (!others && (census->present > 1 || !(diagnosis->has_strangers || diagnosis->is_job))))
		return;
	accuse(census, stopped, SUSPECT_STOPPED, diagnosis);
	if (!diagnosis->is_job && !diagnosis->unpolled && !is_silent)
		diagnosis->suspicion = SUSPECT_NOBODY;
	diagnosis->is_observed = diagnosis->unpolled || (diagnosis->is_job && diagnosis->waiting);
	format_members(diagnosis->detail, census, BIT(STOPPED), stopped);
}

/* The one member with such a stance, and if asked, with messages to poll; or NULL. */
static struct owner *only_member(const struct census *census, unsigned int stances, bool is_owed)
{
	struct owner *found = NULL;

	for (size_t i = 0; i < census->group->living.count; i++) {
		struct owner *owner = census->group->living.at[i];

		if (!(stances >> stance_of(census, owner) & 1) ||
		    (is_owed && !unpolled_at(census->model, owner)))
			continue;
		if (found)
			return NULL;
		found = owner;
	}
	return found;
}

/* A rank may also wait by spinning on memory, which looks busy. So the only sleeper comes first. */
static struct owner *choose_absentee(const struct census *census)
{
	size_t busy = census->count[STANCE_BUSY], absent = busy + census->count[STANCE_ASLEEP];
	size_t waiters = census->count[STANCE_WAITING] + census->count[STANCE_RESTLESS];

	if (absent == 1)
		return only_member(census, BIT(BUSY) | BIT(ASLEEP), false);
	if (census->count[STANCE_ASLEEP] == 1 && waiters >= busy)
		return only_member(census, BIT(ASLEEP), false);
	return waiters >= absent ? only_member(census, BIT(BUSY) | BIT(ASLEEP), true) : NULL;
}

static bool has_worked_together(const struct census *census)
{
	return census->in_inspection || census->group->moves >= MOVES_MIN * census->present;
}

static void diagnose_absence(const struct census *census, struct diagnosis *diagnosis)
{
	struct owner *culprit = choose_absentee(census);
	size_t asleep = census->count[STANCE_ASLEEP];
	bool is_job = diagnosis->is_job && has_worked_together(census), is_owed;

	if (!culprit) {
		format_members(diagnosis->absent, census, BIT(ASLEEP), NULL);
		if (is_job && !census->count[STANCE_BUSY] && 2 * asleep <= diagnosis->waiting)
			diagnosis->suspicion = SUSPECT_SEVERAL;
		return;
	}
	is_owed = unpolled_at(census->model, culprit);
	/* Those that are merely awake may be computing, and then wait for no busy process. */
	if (!diagnosis->waiting && stance_of(census, culprit) != STANCE_ASLEEP)
		return;
	/* A second's sleep means little by itself. */
	if (census->in_inspection && !is_owed && !has_fresh_stacks(census, culprit) &&
	    !(culprit->conduct.activity & IBTAP_ACTIVITY_IN_KERNEL))
		return;
	if (!is_owed && !is_job)
		return;
	accuse(census, culprit, SUSPECT_ELSEWHERE, diagnosis);
	diagnosis->is_observed = is_job && is_owed && !census->in_inspection &&
				 diagnosis->waiting + 1 == census->present;
}

/* The one rank that is at another place than all the rest; or NULL. */
static struct owner *find_odd_one(const struct census *census)
{
	struct owner *first = NULL, *candidates[2] = { NULL };
	const struct place *place;

	/* It is the first member, or else the first that differs from that. */
	for (size_t i = 0; i < census->group->living.count && !candidates[1]; i++) {
		struct owner *owner = census->group->living.at[i];

		if (stance_of(census, owner) == STANCE_ABSENT)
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
	return owner->conduct.activity & IBTAP_ACTIVITY_OTHERS_RUN;
}

static bool may_move_unseen(const struct owner *owner)
{
	return owner->host->hides_traffic ||
	       (owner->conduct.hides_queues && !owner->conduct.has_samples);
}

static bool hides_progress(const struct owner *owner)
{
	return !owner->conduct.shows_progress;
}

/* Processes without ranks that all wait are most likely just idle. */
static void diagnose_deadlock(const struct census *census, struct diagnosis *diagnosis)
{
	struct owner *odd = find_odd_one(census);

	if (!diagnosis->is_job || !census->group->ranks || !has_worked_together(census))
		return;
	if (odd)
		return accuse(census, odd, SUSPECT_OUT_OF_STEP, diagnosis);
	if (diagnosis->restless || has_any(census, runs_other_threads) ||
	    (census->present == 1 && !diagnosis->has_strangers) ||
	    (census->in_inspection &&
	     (diagnosis->has_strangers || has_any(census, hides_progress))))
		return;
	diagnosis->suspicion = SUSPECT_DEADLOCK;
	diagnosis->others_place = common_place(census, NULL);
}

void diagnose_silence(const struct census *census, struct diagnosis *diagnosis)
{
	describe(census, diagnosis);
	if (has_any(census, census->in_inspection ? has_moved_in_inspection : may_move_unseen))
		return;
	diagnosis->is_still = !census->in_inspection || !has_any(census, hides_progress);
	diagnosis->dark = find_dark_path(census, diagnosis);
	if (diagnosis->dark) {
		diagnosis->dark_peer = diagnosis->dark->peer;
		keep_qp(diagnosis->dark);
		keep_qp(diagnosis->dark_peer);
		diagnosis->suspicion = SUSPECT_PATH;
		return;
	}
	if (census->count[STANCE_UNKNOWN] || census->count[STANCE_STOPPED] ||
	    census->count[STANCE_FILE_IO] || !(diagnosis->waiting + diagnosis->restless))
		return;
	if (census->count[STANCE_BUSY] || census->count[STANCE_ASLEEP])
		diagnose_absence(census, diagnosis);
	else if (!has_long_transfer(census))
		diagnose_deadlock(census, diagnosis);
}

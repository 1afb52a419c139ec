/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Watches each group for times in which nothing moves. Only its end tells a hang from a checkpoint,
 * so a silence that the job gets over is no finding, unless a process was stopped or a path was
 * lost.
 */
#include "analysis/causes/jobs/stall.h"

enum {
	STALLS_MAX = 10000
};

/* A group's present silence. */
struct silence {
	uint64_t since;	     /* the group's `moved_ts`, to which the rest belongs */
	uint64_t due;	     /* of the next look */
	bool is_over;	     /* a member has ended it, and nothing has moved since */
	bool has_lost_sight; /* a member's recording has ended in it */
	struct diagnosis *diagnosis;
	struct stall *left_open; /* by a member's recording that has ended; or NULL */
	struct stall *given_up;	 /* by a waiting member that ended early in it; or NULL */
	/* The longest suspicious one that the group has got over. */
	uint64_t habit;
};

/* A process's latest stop. */
struct stop {
	struct stall *stall;
	uint64_t due;
};

static DEFINE_STATE(silence, group);
static DEFINE_STATE(stop, owner);
/* Those that wait for the end of the trace, where exits have their statuses. */
DEFINE_LIST(stalls, stall);

struct stall *keep_stall(struct model *model, struct owner *member,
			 const struct diagnosis *diagnosis, uint64_t from, uint64_t to)
{
	struct stall *stall = ARENA_NEW(&model->arena, struct stall);

	*stall = (struct stall){ member, from, to, from, *diagnosis, .is_ongoing = false };
	LIST_ADD(&model->arena, &stalls_of(model, model)->all, stall);
	return stall;
}

bool has_room(struct model *model)
{
	bool is_full = stalls_of(model, model)->all.count >= STALLS_MAX;

	model->result.omitted_pauses += is_full;
	return !is_full;
}

/* The looks grow further apart as a wait goes on. */
static uint64_t next_look(const struct model *model, uint64_t since)
{
	return model->now + MAX((model->now - since) / 8, LOOK_MIN_NS);
}

void watch_stop(struct model *model, const struct event *event)
{
	struct owner *owner = event->owner;
	const struct activity *activity = &owner->activity;
	struct stop *stop = stop_of(model, owner);
	struct diagnosis diagnosis;
	struct census census;

	if (model->input->is_inspection)
		return;
	if (stop->stall) {
		stop->stall->end_ts = model->now;
		stop->stall->is_ongoing = activity->state & IBTAP_ACTIVITY_STOPPED;
	}
	if (!(activity->state & IBTAP_ACTIVITY_STOPPED)) {
		*stop = (struct stop){ 0 };
		return;
	}
	if (model->now - activity->state_ts < STOP_MIN_NS || model->now < stop->due)
		return;
	stop->due = next_look(model, activity->state_ts);
	census = take_census(model, activity->group, false);
	diagnose_stop(&census, owner, &diagnosis);
	/* Once the others are killed, or their recordings end, there is less to see. */
	if (stop->stall && diagnosis.suspicion &&
	    diagnosis.waiting >= stop->stall->diagnosis.waiting &&
	    diagnosis.present >= stop->stall->diagnosis.present)
		stop->stall->diagnosis = diagnosis;
	if (!stop->stall && diagnosis.suspicion && has_room(model)) {
		stop->stall = keep_stall(model, owner, &diagnosis, activity->state_ts, model->now);
		stop->stall->is_ongoing = true;
	}
}

/* NULL unless the group has been silent for so long. */
static struct silence *present_silence(struct model *model, struct group *group, uint64_t length)
{
	struct silence *silence;

	if (!group || !group->moved_ts || model->now - group->moved_ts < length)
		return NULL;
	silence = silence_of(model, group);
	if (silence->since != group->moved_ts)
		*silence = (struct silence){ .since = group->moved_ts,
					     .diagnosis = silence->diagnosis,
					     .habit = silence->habit };
	return silence->is_over ? NULL : silence;
}

static void look(struct model *model, struct group *group, struct silence *silence)
{
	struct census census = take_census(model, group, false);
	struct diagnosis fresh;

	diagnose_silence(&census, &fresh);
	silence->diagnosis = silence->diagnosis ?: ARENA_NEW(&model->arena, struct diagnosis);
	/* Once the waiters' recordings have ended, there is less to see. */
	if (!silence->has_lost_sight || fresh.suspicion || !silence->diagnosis->culprit)
		*silence->diagnosis = fresh;
	silence->due = next_look(model, silence->since);
}

void watch_silences(struct model *model, const struct event *event)
{
	(void)event;
	for_each_item(group, model->groups) {
		struct silence *silence = present_silence(model, group, SILENCE_MIN_NS);

		if (silence && model->now >= silence->due)
			look(model, group, silence);
	}
}

void look_again(struct model *model, const struct event *event)
{
	struct silence *silence =
		present_silence(model, event->owner->activity.group, SILENCE_MIN_NS);

	if (silence)
		silence->due = 0;
}

/* That is worth a line even where nobody is suspected. */
static bool is_standstill(const struct diagnosis *diagnosis)
{
	return diagnosis->is_still && diagnosis->waiting + diagnosis->restless;
}

static struct stall *keep_silence(struct model *model, struct owner *member,
				  const struct silence *silence)
{
	const struct owner *culprit = silence->diagnosis->culprit;
	struct stall *neglect = culprit ? present_neglect(model, culprit) : NULL;
	struct stall *stall =
		keep_stall(model, member, silence->diagnosis, silence->since, model->now);

	stall->is_usual = DURATION_OF(stall) <
			  2 * MAX(silence->habit, length_of(member->activity.pace.steps.latest));
	stall->was_waiting = is_attentive(model, &member->activity);
	/* This one tells the same, and more. */
	if (neglect && DURATION_OF(stall) >= SILENCE_MIN_NS)
		neglect->is_replaced = true;
	if (silence->given_up && silence->given_up->diagnosis.culprit == culprit &&
	    silence->diagnosis->suspicion)
		silence->given_up->is_replaced = true;
	return stall;
}

/* NULL if there is nothing to tell of it. */
static struct stall *end_silence(struct model *model, struct owner *member, bool is_for_good)
{
	struct silence *silence = present_silence(model, member->activity.group, SILENCE_MIN_NS);

	if (!silence)
		return NULL;
	if (silence->due < silence->since + SILENCE_MIN_NS)
		look(model, member->activity.group, silence);
	silence->is_over = true;
	if (!(silence->diagnosis->suspicion ||
	      (is_for_good && is_standstill(silence->diagnosis))) ||
	    !has_room(model))
		return NULL;
	return keep_silence(model, member, silence);
}

/* A shorter silence goes on. It counts if the member that leaves it turns out to have given up. */
static void leave_silence(struct model *model, struct owner *member, bool is_for_good)
{
	struct silence *silence;

	end_silence(model, member, is_for_good);
	silence = present_silence(model, member->activity.group, GIVE_UP_MIN_NS);
	if (!silence || silence->given_up || !is_attentive(model, &member->activity))
		return;
	if (model->now >= silence->due)
		look(model, member->activity.group, silence);
	if (silence->diagnosis->suspicion && has_room(model))
		silence->given_up = keep_silence(model, member, silence);
}

void end_silence_by_move(struct model *model, const struct event *event)
{
	struct stall *stall = end_silence(model, event->owner, false);
	struct silence *silence = silence_of(model, event->owner->activity.group);

	/* The recordings that go on show that the group got over it. */
	if (!stall && silence->left_open &&
	    event->owner->activity.began_ts < silence->left_open->end_ts) {
		stall = silence->left_open;
		stall->is_ongoing = false;
		stall->end_ts = model->now;
	}
	silence->left_open = NULL;
	if (!stall)
		return;
	stall->has_recovered = true;
	/* A job's start is slow in ways of its own. */
	if (stall->diagnosis.culprit && DURATION_OF(stall) > silence->habit)
		silence->habit = DURATION_OF(stall);
}

void end_silence_by_close(struct model *model, const struct event *event)
{
	const struct qp *qp = event->qp;

	if (qp->owner->activity.input && (qp->summary.traffic.sends || qp->summary.samples.slots))
		leave_silence(model, qp->owner, false);
}

void end_silence_by_exit(struct model *model, const struct event *event)
{
	leave_silence(model, event->owner, true);
}

void end_silence_with_recording(struct model *model, const struct event *event)
{
	struct group *group = event->owner->activity.group;
	struct stall *stall = end_silence(model, event->owner, true);
	struct silence *short_one = present_silence(model, group, GIVE_UP_MIN_NS);

	if (short_one && !short_one->has_lost_sight) {
		look(model, group, short_one);
		short_one->has_lost_sight = true;
	}
	if (!stall)
		return;
	stall->is_ongoing = true;
	silence_of(model, group)->left_open = stall;
}

static void inspect_group(struct model *model, struct group *group)
{
	struct census census = take_census(model, group, true);
	struct owner *member = NULL;
	struct diagnosis diagnosis;
	struct stall *stall;

	for_each_item(owner, group->living) {
		const struct activity *activity = &owner->activity;
		enum wait_state state = wait_state_of(&census, owner);

		if (state == MEMBER_STOPPED &&
		    activity->looked_ts - activity->state_ts >= STOP_MIN_NS) {
			member = owner;
			break;
		}
		if (state != MEMBER_ABSENT && activity->inspected_ts > group->moved_ts)
			member = owner;
	}
	if (!member || !has_room(model))
		return;
	if (wait_state_of(&census, member) == MEMBER_STOPPED)
		diagnose_stop(&census, member, &diagnosis);
	else
		diagnose_silence(&census, &diagnosis);
	if (!diagnosis.suspicion && !is_standstill(&diagnosis))
		return;
	if (diagnosis.culprit)
		member = diagnosis.culprit;
	stall = keep_stall(model, member, &diagnosis, member->activity.inspected_ts,
			   member->activity.looked_ts);
	stall->is_ongoing = true;
	/* A recording of the same silence has its say first. */
	if (group->moved_ts && group->moved_ts < stall->ts)
		stall->quiet_ts = group->moved_ts;
}

void judge_inspections(struct model *model, const struct event *event)
{
	(void)event;
	for (size_t i = 0; model->result.has_inspection && i < model->groups.count; i++)
		inspect_group(model, model->groups.at[i]);
}

/* Ranks may wait outside RDMA for one that writes the results, and then all end. */
static bool has_ended_well(const struct stall *stall)
{
	const struct group *group = stall->member->activity.group;

	for_each_item(member, group->members) {
		if (member->summary.has_outlived_recording && !stall->is_ongoing)
			continue;
		if (!member->activity.end_ts || has_ended_badly(member))
			return false;
	}
	return true;
}

static bool is_finding(const struct stall *stall, bool is_well)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;

	if (diagnosis->suspicion == SUSPECT_STOPPED || diagnosis->suspicion == SUSPECT_PATH)
		return true;
	return diagnosis->suspicion && !stall->has_recovered && !stall->is_usual &&
	       ((diagnosis->is_job && diagnosis->unpolled) || !is_well);
}

static bool has_another_given_up(const struct owner *member)
{
	for_each_item(other, member->activity.group->members)
		if (other != member && may_have_given_up(other) &&
		    time_apart(other->activity.end_ts, member->activity.end_ts) < ENDED_TOGETHER_NS)
			return true;
	return false;
}

/* A process that ends with a status of its own, when it was its turn, has simply failed. */
static bool was_given_up(const struct stall *stall)
{
	const struct owner *member = stall->member;

	return stall->was_waiting && may_have_given_up(member) && !stall->is_usual &&
	       (!stall->diagnosis.may_be_computing || has_another_given_up(member)) &&
	       (stall->diagnosis.culprit != member || member->summary.signal != UNKNOWN);
}

/* The first to die is often the first to lose patience. That makes any silence count. */
static bool is_worth_telling(const struct stall *stall)
{
	const struct diagnosis *diagnosis = &stall->diagnosis;

	return DURATION_OF(stall) >= SILENCE_MIN_NS || diagnosis->in_inspection ||
	       diagnosis->suspicion == SUSPECT_STOPPED ||
	       (diagnosis->suspicion == SUSPECT_PATH && DURATION_OF(stall) >= OUTAGE_MIN_NS) ||
	       (was_given_up(stall) &&
		(diagnosis->culprit || diagnosis->sender || !diagnosis->has_unrecorded_peers));
}

void judge_silences(struct model *model)
{
	for_each_item(stall, stalls_of(model, model)->all) {
		const struct owner *member = stall->member;
		bool is_well = has_ended_well(stall);

		if (member->activity.end_ts && stall->diagnosis.culprit == member &&
		    member->activity.end_ts < stall->end_ts + NOTICE_DELAY_NS)
			stall->is_ongoing = false;
		if (stall->is_replaced || !is_worth_telling(stall))
			continue;
		if (stall->diagnosis.suspicion == SUSPECT_UNCLEAR ? was_given_up(stall)
								  : is_finding(stall, is_well))
			raise_stall(model, stall);
		else if ((stall->diagnosis.suspicion &&
			  stall->diagnosis.suspicion != SUSPECT_UNCLEAR) ||
			 !is_well)
			raise_as_pause(model, stall, !stall->has_recovered && !is_well);
	}
}

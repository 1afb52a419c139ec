/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The process that ended abnormally and first, as opposed to those that were killed for it. */
#include <signal.h>

#include "analysis/causes/jobs/stall.h"
#include "analysis/model/ledger.h"

/* How things stood when a process ended, or its recording did. */
struct ending {
	uint64_t ts;
	uint64_t quiet_ts;  /* since when its group had not moved */
	size_t connections; /* that were still open */
	bool was_working;   /* it had not closed its QPs */
	bool has_unrecorded_peers;
	bool is_order_assumed;
	const char *holdup, *peers; /* what it was waiting for, and what they were doing */
};

/* The peers of a large job are described once for all that end together. */
struct survivors {
	uint64_t ts;
	const char *text;
};

enum {
	SMALL_JOB = 32
};

static DEFINE_STATE(ending, owner);
static DEFINE_STATE(survivors, group);

/* Its peer may hear of its death, and close, just before we learn of it. */
static bool is_open_connection(const struct model *model, const struct qp *qp)
{
	const struct qp *peer = qp->peer;

	if (!peer)
		return leads_out_of_sight(model, qp);
	return peer->owner != qp->owner && !peer->owner->activity.end_ts &&
	       (!peer->end.ts || model->now - peer->end.ts < NOTICE_DELAY_NS);
}

static void describe_ending(struct model *model, struct owner *owner, struct ending *ending)
{
	struct group *group = owner->activity.group;
	struct survivors *survivors = survivors_of(model, group);
	struct census census = { .model = model, .group = group };

	ending->holdup =
		arena_printf(&model->arena, "%s", format_holdup(SCRATCH_TEXT, &census, owner));
	if (!survivors->text || group->living.count <= SMALL_JOB ||
	    model->now - survivors->ts > ENDED_TOGETHER_NS) {
		census = take_census(model, group, false);
		*survivors = (struct survivors){
			model->now, arena_printf(&model->arena, "%s",
						 format_peers(SCRATCH_TEXT, &census, owner))
		};
	}
	ending->peers = survivors->text;
}

void note_ending(struct model *model, const struct event *event)
{
	struct owner *owner = event->owner;
	struct ending *ending = ending_of(model, owner);

	*ending = (struct ending){ .ts = model->now,
				   .quiet_ts = owner->activity.group->moved_ts,
				   .was_working =
					   !has_had_qps(owner) && !is_visible(owner, EVERY_QUEUE) };
	describe_ending(model, owner, ending);
	for_each_item(qp, owner->qps) {
		if (qp->end.ts && !was_torn_down(qp))
			continue;
		ending->was_working = true;
		ending->connections += is_open_connection(model, qp);
		ending->has_unrecorded_peers |=
			leads_out_of_sight(model, qp) ||
			(qp->peer && qp->peer->owner->summary.has_outlived_recording);
	}
}

static bool has_crashed(const struct owner *owner)
{
	uint32_t number = owner->summary.signal;

	return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
	       number == SIGILL || number == SIGSYS || number == SIGTRAP;
}

/* A crash is never meant, also once the connections have closed. */
static bool has_crashed_after_rdma(const struct owner *owner)
{
	return has_crashed(owner) && has_had_qps(owner) && owner->activity.end_ts;
}

/* As by Ctrl-C, a time limit, or a check that fails in every rank. */
static bool has_ended_with_others(struct model *model, const struct owner *first)
{
	for_each_item(other, first->activity.group->members) {
		uint64_t ts = ending_of(model, other)->ts, own = first->activity.end_ts;
		bool is_alike = other->activity.has_aborted == first->activity.has_aborted &&
				other->summary.signal == first->summary.signal &&
				other->summary.exit_code == first->summary.exit_code;

		if (other != first && ts &&
		    time_apart(ts, own) < ENDED_TOGETHER_NS + model->clock_error &&
		    (is_alike || was_asked_to_end(first)))
			return true;
	}
	return false;
}

/* For an end that is not known to be bad: the job came to a stand there, and none ended well. */
static bool was_missed(struct model *model, const struct owner *first, uint64_t ts)
{
	const struct group *group = first->activity.group;
	const struct ending *own = ending_of(model, first);

	if (group->members.count < 2 || group->moved_ts > ts + COASTING_NS ||
	    ts > own->quiet_ts + COASTING_NS)
		return false;
	for_each_item(other, group->members) {
		const struct ending *ending = ending_of(model, other);
		uint64_t wait = other->activity.end_ts ? ENDED_TOGETHER_NS : SILENCE_MIN_NS;
		bool has_missed_it = (has_ended_badly(other) && first->activity.end_ts) ||
				     other->activity.polled_ts >= ts + wait;

		if (other == first)
			continue;
		if (!other->summary.exit_code || !ending->was_working || !has_missed_it)
			return false;
	}
	return true;
}

static void add_survivors(struct model *model, struct finding *finding, const struct owner *first,
			  uint64_t ts)
{
	const struct group *group = first->activity.group;
	struct owner **later = arena_lend(&model->arena, group->members.count, sizeof(void *));
	const struct owner *next = NULL;
	char names[PHRASE_SIZE] = "";
	size_t count = 0;

	for_each_item(other, group->members) {
		if (other == first || other->activity.end_ts < ts || !has_ended_badly(other))
			continue;
		later[count++] = other;
		next = next && next->activity.end_ts <= other->activity.end_ts ? next : other;
	}
	format_processes(names, later, count);
	free(later);
	if (next)
		add_evidence(finding, "%s ended only afterwards; the first of them %s, %s later",
			     names, ENDING_TEXT(next), DURATION(next->activity.end_ts - ts));
}

static const char *advice_for(const struct owner *owner)
{
	if (!owner->activity.end_ts)
		return "Look at that host: it may have crashed, or killed the whole cgroup for lack of memory.";
	if (owner->summary.signal == SIGKILL && !owner->activity.has_aborted)
		return "Look in its host's kernel log for the out-of-memory killer, and in the scheduler's log.";
	if (has_crashed(owner))
		return "Look at that process's own output, and at its core dump.";
	return "Look at that process's own output for why it ended.";
}

/* A member whose recording ended first may have died since. NULL if there is none. */
static const struct owner *find_unseen_member(const struct owner *dead, uint64_t ts)
{
	for_each_item(other, dead->activity.group->members)
		if (other != dead && !other->activity.end_ts && other->unrecorded_ts &&
		    other->unrecorded_ts < ts)
			return other;
	return NULL;
}

static void word_death(struct model *model, struct finding *finding, const struct owner *owner)
{
	const struct ending *ending = ending_of(model, owner);
	const struct owner *unseen =
		finding->kind == CAUSE_PROCESS_DIED ? NULL : find_unseen_member(owner, ending->ts);
	const char *open = ending->connections ? PHRASE(", with %s open",
							COUNT(ending->connections, "connection"))
					       : "";

	if (!owner->activity.end_ts)
		say(finding, "the recording of %s breaks off%s, and the others went on waiting.",
		    PROCESS_TEXT(owner), open);
	else
		say(finding, "%s %s%s%s.", PROCESS_TEXT(owner), ENDING_TEXT(owner), open,
		    ending->is_order_assumed		 ? ", just as the others were ended"
		    : has_fellow_ranks(owner) && !unseen ? ", before any other process of its job"
							 : "");
	add_evidence(finding, "%s", ending->holdup);
	add_evidence(finding, "%s",
		     *ending->peers ? PHRASE("its peers were %s", ending->peers)
				    : "none of its peers was in sight");
	if (!ending->is_order_assumed)
		add_survivors(model, finding, owner, ending->ts);
	if (unseen)
		add_evidence(
			finding,
			"the recording of %s had ended %s earlier, so that process may have ended first",
			PROCESS_TEXT(unseen), DURATION(ending->ts - unseen->unrecorded_ts));
	else if (ending->has_unrecorded_peers)
		add_evidence(finding,
			     "some of its peers were not recorded, and may have ended first");
	advise(finding, "%s", advice_for(owner));
	finding->is_observed = has_ended_badly(owner) && !unseen && !ending->has_unrecorded_peers &&
			       !ending->is_order_assumed;
}

static uint64_t last_sign_of(const struct owner *owner)
{
	return MAX(owner->activity.moved_ts, owner->activity.polled_ts);
}

/* Hydra kills the other ranks within milliseconds of a rank's SIGKILL. They act until then. */
static bool was_outlasted(const struct owner *first)
{
	const struct group *group = first->activity.group;

	for_each_item(other, group->members)
		if (other != first && last_sign_of(other) < last_sign_of(first) + PAUSE_MIN_NS)
			return false;
	return first->summary.signal == SIGKILL && group->members.count > 1 && last_sign_of(first);
}

/* With no other process in sight, a kill may as well be the launcher's. */
static bool is_to_blame(struct model *model, const struct owner *owner)
{
	return has_crashed(owner) ||
	       (owner->activity.has_aborted && owner->activity.group->members.count == 1) ||
	       (owner->activity.group->members.count > 1 && !has_ended_with_others(model, owner));
}

static void raise_ending(struct model *model, const struct owner *owner, bool is_to_blame)
{
	const struct ending *ending = ending_of(model, owner);
	enum cause cause = !is_to_blame			    ? CAUSE_JOB_ENDED
			   : !is_job(owner->activity.group) ? CAUSE_PROCESS_DIED
			   : was_asked_to_end(owner)	    ? CAUSE_RANK_TERMINATED
							    : CAUSE_RANK_DIED;
	/* An error shortly before a job is ended is more likely the reason for that. */
	uint64_t lead = cause == CAUSE_RANK_DIED ? UINT64_MAX : ORDER_DOUBT_NS + model->clock_error;
	struct finding *finding = raise_on_process(model, owner, cause, true, ending->ts);

	finding->from_ts = elapsed(MIN(lead, NOTICE_DELAY_NS), ending->ts);
	finding->to_ts = UINT64_MAX;
	finding->onset_ts = ending->quiet_ts;
	if (is_to_blame)
		word_death(model, finding, owner);
	else
		say(finding, "The job was ended: %s %s along with others.", PROCESS_TEXT(owner),
		    ENDING_TEXT(owner));
}

/* The only one that nobody had asked to end, if it may have gone before `first`; or else that. */
static struct owner *prefer_unasked(struct model *model, struct owner *first)
{
	uint64_t limit = ending_of(model, first)->ts + ORDER_DOUBT_NS + model->clock_error;
	struct owner *unasked = NULL;

	for_each_item(owner, first->activity.group->members) {
		const struct ending *ending = ending_of(model, owner);

		if (!ending->was_working || ending->ts > limit || !has_ended_badly(owner) ||
		    was_asked_to_end(owner))
			continue;
		if (unasked)
			return first;
		unasked = owner;
	}
	if (unasked)
		ending_of(model, unasked)->is_order_assumed = true;
	return unasked ?: first;
}

static void judge_job(struct model *model, const struct group *group)
{
	struct owner *first = NULL, *first_bad = NULL;
	bool is_blamed;

	for_each_item(owner, group->members) {
		const struct ending *ending = ending_of(model, owner);

		if (!(ending->was_working || has_crashed_after_rdma(owner)) ||
		    !(owner->activity.end_ts || owner->activity.is_cut_off))
			continue;
		if (!first || ending->ts < ending_of(model, first)->ts)
			first = owner;
		if (has_ended_badly(owner) &&
		    (!first_bad || ending->ts < ending_of(model, first_bad)->ts))
			first_bad = owner;
	}
	if (first && first != first_bad && was_missed(model, first, ending_of(model, first)->ts))
		return raise_ending(model, first, true);
	if (!first_bad)
		return;
	if (was_asked_to_end(first_bad))
		first_bad = prefer_unasked(model, first_bad);
	is_blamed = is_to_blame(model, first_bad);
	if (!is_blamed && was_outlasted(first_bad))
		is_blamed = ending_of(model, first_bad)->is_order_assumed = true;
	raise_ending(model, first_bad, is_blamed);
}

void judge_endings(struct model *model)
{
	for_each_item(owner, model->processes) {
		const struct group *group = owner->activity.group;

		if (is_job(group) && owner == group->members.at[0])
			judge_job(model, group);
		if (!is_job(group) &&
		    (has_crashed_after_rdma(owner) ||
		     (has_ended_badly(owner) && ending_of(model, owner)->connections &&
		      !was_asked_to_end(owner) && is_to_blame(model, owner))))
			raise_ending(model, owner, true);
	}
}

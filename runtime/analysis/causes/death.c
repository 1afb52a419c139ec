/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The process that ended abnormally and first, as opposed to those that were killed for it. */
#include <signal.h>

#include "analysis/causes/episodes.h"

/* Processes that end this close together were ended together. */
#define TOGETHER_NS (500 * NS_PER_MS)
/* A puller that was kept waiting notices the exits of this long a time in any order. */
#define ORDER_DOUBT_NS (20 * NS_PER_MS)
/* A job that needs the dead process comes to a stand within this time. */
#define COASTING_NS (2 * NS_PER_SECOND)
#define LONG_WAIT_NS (3 * NS_PER_SECOND)
#define CAUSES_OF_DEATH                                                                \
	(CAUSES_OF_ABSENCE | CAUSE_BIT(ENDLESS_WAIT) | CAUSE_BIT(PEER_GONE) |          \
	 CAUSE_BIT(UNEXPLAINED) | CAUSE_BIT(PATH_LOST) | CAUSE_BIT(PEER_UNREACHABLE) | \
	 CAUSE_BIT(CM_REJECTED) | CAUSE_BIT(CM_UNRESOLVED) | CAUSE_BIT(STALLED_PROCESS))

/* How things stood when a process ended, or its recording did. */
struct ending {
	struct episode episode;
	uint64_t ts;
	size_t connections; /* that were still open */
	bool was_working;   /* it had not closed its QPs */
	bool has_strangers, is_observed;
	bool is_order_assumed;
};

static DEFINE_STATE(ending, owner);

/* Its peer may hear of its death, and close, just before we learn of it. */
static bool is_open_connection(const struct model *model, const struct qp *qp)
{
	const struct qp *peer = qp->peer;

	if (!peer)
		return leads_out_of_sight(model, qp);
	return peer->owner != qp->owner && !peer->owner->conduct.end_ts &&
	       (!peer->closed_ts || model->now - peer->closed_ts < NS_PER_SECOND);
}

void note_ending(struct model *model, const struct news *news)
{
	struct owner *owner = news->owner;
	struct ending *ending = ending_of(model, owner);

	*ending = (struct ending){
		.ts = model->now,
		.episode = { .member = owner, .quiet_ts = owner->conduct.group->moved_ts },
		.was_working = !has_had_qps(owner) && owner->conduct.hides_queues
	};
	for (size_t i = 0; i < owner->qps.count; i++) {
		const struct qp *qp = owner->qps.at[i];

		if (qp->closed_ts && !qp->is_torn_down)
			continue;
		ending->was_working = true;
		ending->connections += is_open_connection(model, qp);
		ending->has_strangers |=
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

/* As by Ctrl-C, a time limit, or a check that fails in every rank. */
static bool has_ended_with_others(struct model *model, const struct owner *first)
{
	const struct group *group = first->conduct.group;

	for (size_t i = 0; i < group->members.count; i++) {
		const struct owner *other = group->members.at[i];
		uint64_t ts = ending_of(model, other)->ts, own = first->conduct.end_ts;
		bool is_alike = other->summary.signal == first->summary.signal &&
				other->summary.exit_code == first->summary.exit_code;

		if (other != first && ts &&
		    time_apart(ts, own) < TOGETHER_NS + model->clock_error &&
		    (is_alike || was_asked_to_end(first)))
			return true;
	}
	return false;
}

/* For an end that is not known to be bad: the job came to a stand there, and none ended well. */
static bool was_missed(struct model *model, const struct owner *first, uint64_t ts)
{
	const struct group *group = first->conduct.group;
	const struct ending *own = ending_of(model, first);

	if (group->members.count < 2 || group->moved_ts > ts + COASTING_NS ||
	    ts > own->episode.quiet_ts + COASTING_NS)
		return false;
	for (size_t i = 0; i < group->members.count; i++) {
		const struct owner *other = group->members.at[i];
		const struct ending *ending = ending_of(model, other);
		uint64_t wait = other->conduct.end_ts ? TOGETHER_NS : LONG_WAIT_NS;
		bool has_missed_it = (has_ended_badly(other) && first->conduct.end_ts) ||
				     other->conduct.polled_ts >= ts + wait;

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
	const struct group *group = first->conduct.group;
	struct owner **later = arena_lend(&model->arena, group->members.count, sizeof(void *));
	const struct owner *next = NULL;
	char names[PHRASE_SIZE] = "";
	size_t count = 0;

	for (size_t i = 0; i < group->members.count; i++) {
		struct owner *other = group->members.at[i];

		if (other == first || other->conduct.end_ts < ts || !has_ended_badly(other))
			continue;
		later[count++] = other;
		next = next && next->conduct.end_ts <= other->conduct.end_ts ? next : other;
	}
	format_processes(names, model, later, count);
	free(later);
	if (next)
		add_evidence(model, finding,
			     "%s ended only afterwards; the first of them %s, %s later", names,
			     ENDING_TEXT(next), DURATION(next->conduct.end_ts - ts));
}

static const char *advice_for(const struct owner *owner)
{
	if (!owner->conduct.end_ts)
		return "Look at that host: it may have crashed, or killed the whole cgroup for lack of memory.";
	if (owner->summary.signal == SIGKILL)
		return "Look in its host's kernel log for the out-of-memory killer, and in the scheduler's log.";
	if (has_crashed(owner))
		return "Look at that process's own output, and at its core dump.";
	return "Look at that process's own output for why it ended.";
}

static struct finding *raise_death(struct model *model, const struct episode *episode)
{
	const struct ending *ending = container_of(episode, struct ending, episode);
	struct owner *owner = episode->member;
	struct finding *finding =
		raise_on_process(model, owner, CAUSE_PROCESS_DIED, ending->is_observed, ending->ts);
	const char *open = ending->connections ? PHRASE(", with %s open",
							COUNT(ending->connections, "connection"))
					       : "";

	if (!owner->conduct.end_ts)
		say(model, finding,
		    "the recording of %s breaks off%s, and the others went on waiting.",
		    PROCESS_TEXT(model, owner), open);
	else
		say(model, finding, "%s %s%s%s.", PROCESS_TEXT(model, owner), ENDING_TEXT(owner),
		    open,
		    ending->is_order_assumed ? ", just as the others were asked to end"
		    : is_job(owner->conduct.group) && owner->conduct.group->members.count > 1
			    ? ", before any other process of its job"
			    : "");
	if (!ending->is_order_assumed)
		add_survivors(model, finding, owner, ending->ts);
	if (ending->has_strangers)
		add_evidence(model, finding,
			     "some of its peers were not recorded, and may have ended first");
	advise(model, finding, "%s", advice_for(owner));
	return finding;
}

static bool is_blamed(const struct model *model, const struct owner *owner)
{
	for (size_t i = 0; i < model->result.findings.count; i++)
		if (model->result.findings.at[i]->culprit == &owner->summary)
			return true;
	return false;
}

/* With no other process in sight, a kill may as well be the launcher's. */
static bool is_to_blame(struct model *model, const struct owner *owner)
{
	const struct ending *ending = ending_of(model, owner);

	if (owner->conduct.group->members.count == 1)
		return has_crashed(owner) && ending->connections;
	return has_crashed(owner) || !has_ended_with_others(model, owner);
}

static void add_ending(struct model *model, struct owner *owner, bool is_finding)
{
	struct ending *ending = ending_of(model, owner);
	struct episode *episode = &ending->episode;

	ending->is_observed =
		has_ended_badly(owner) && !ending->has_strangers && !ending->is_order_assumed;
	episode->ts = episode->end_ts = ending->ts;
	episode->first_ts = elapsed(NOTICE_DELAY_NS, ending->ts);
	episode->last_ts = UINT64_MAX;
	episode->consequences = is_job(owner->conduct.group) ? CAUSES_OF_DEATH : 0;
	/* An error shortly before a job is ended is more likely the reason for that. */
	if (!is_finding || was_asked_to_end(owner)) {
		episode->first_ts = elapsed(ORDER_DOUBT_NS + model->clock_error, ending->ts);
		episode->consequences &= ~CAUSE_BIT(PATH_LOST);
	}
	episode->member_suffers_none = true;
	episode->raise = is_finding ? raise_death : NULL;
	add_episode(model, episode);
}

/* The only one that nobody had asked to end, if it may have gone before `first`; or else that. */
static struct owner *prefer_unasked(struct model *model, struct owner *first)
{
	const struct group *group = first->conduct.group;
	uint64_t limit = ending_of(model, first)->ts + ORDER_DOUBT_NS + model->clock_error;
	struct owner *unasked = NULL;

	for (size_t i = 0; i < group->members.count && was_asked_to_end(first); i++) {
		struct owner *owner = group->members.at[i];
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

	for (size_t i = 0; i < group->members.count; i++) {
		struct owner *owner = group->members.at[i];
		const struct ending *ending = ending_of(model, owner);

		if (!ending->was_working || !(owner->conduct.end_ts || owner->conduct.is_cut_off))
			continue;
		if (!first || ending->ts < ending_of(model, first)->ts)
			first = owner;
		if (has_ended_badly(owner) &&
		    (!first_bad || ending->ts < ending_of(model, first_bad)->ts))
			first_bad = owner;
	}
	if (first && first != first_bad && was_missed(model, first, ending_of(model, first)->ts))
		return add_ending(model, first, true);
	if (!first_bad)
		return;
	first_bad = prefer_unasked(model, first_bad);
	add_ending(model, first_bad, is_to_blame(model, first_bad));
}

/* Between a client and its server, the error that the other got has the finding already. */
void judge_endings(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->processes.count; i++) {
		struct owner *owner = model->processes.at[i];
		const struct group *group = owner->conduct.group;

		if (is_job(group) && owner == group->members.at[0])
			judge_job(model, group);
		if (!is_job(group) && has_ended_badly(owner) &&
		    ending_of(model, owner)->connections && !was_asked_to_end(owner) &&
		    !is_blamed(model, owner) && is_to_blame(model, owner))
			add_ending(model, owner, true);
	}
}

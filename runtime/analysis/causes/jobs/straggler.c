/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The processes whose delays hold the others up, again and again. Delays are counted by length, so
 * that short ones, which a busy machine gives to every process, do not hide long ones.
 */
#include "analysis/causes/jobs/stall.h"

#define LENGTHS 16 /* from PAUSE_MIN_NS, each twice the one before */
#define SHORT_LENGTHS 2

/* A process's delays that held another for some length or longer. */
struct tally {
	uint64_t count, ns;
	struct span span;
};

struct lateness {
	struct tally tallies[LENGTHS];
	uint64_t longest;
	uint64_t attended, behind, asleep; /* how many of all its delays were so */
	/* The verdict: its delays that make it late, or NULL; and how many most others have. */
	const struct tally *late;
	uint64_t usual;
	size_t waiters, rivals;
	bool is_told;
};

static DEFINE_STATE(lateness, owner);

void count_delay(struct model *model, const struct event *event)
{
	struct lateness *lateness = lateness_of(model, event->owner);
	const struct delay *delay = event->delay;

	for (unsigned int i = 0; i < LENGTHS && event->ts >= PAUSE_MIN_NS << i; i++) {
		struct tally *tally = &lateness->tallies[i];
		bool is_new = delay->held_ns < PAUSE_MIN_NS << i;

		tally->count += is_new;
		tally->ns += event->ts - (is_new ? 0 : delay->held_ns);
		tally->span.from = tally->span.from ?: delay->span.from;
		tally->span.to = MAX(tally->span.to, delay->span.to);
	}
	lateness->longest = MAX(lateness->longest, event->ts);
	if (delay->held_ns)
		return;
	lateness->attended += 2 * delay->absent_ns < event->ts;
	lateness->behind += delay->is_behind;
	lateness->asleep += delay->is_asleep;
}

/* It sorts them. */
static uint64_t median_of(uint64_t *values, size_t count)
{
	sort_numbers(values, count);
	return values[(count - 1) / 2];
}

static bool is_costly(uint64_t cost, struct span span)
{
	return cost >= COST_MIN_NS && cost >= length_of(span) / 100 * STRAGGLER_PERCENT_MIN;
}

/*
 * The margin is what chance does not give to one of several that take turns. A straggler also
 * stands apart from all that lack the margin. `counts` are sorted.
 */
static uint64_t least_late_count(const uint64_t *counts, size_t count, uint64_t usual,
				 bool is_short)
{
	/* A scheduler gives short pauses to every rank, and far from evenly. */
	uint64_t least = is_short ? STRAGGLER_STEPS_MIN + 4 * usual
				  : MAX(STRAGGLER_STEPS_MIN + 2 * usual, 3 * usual);

	while (counts[count - 1] >= least)
		count--;
	return MAX(least, counts[count - 1] * 3 / 2);
}

/* Of the lengths at which a process is late, the longest that has nearly all its cost says most. */
static void judge_length(struct model *model, const struct group *group, unsigned int length,
			 uint64_t *values)
{
	uint64_t usual, least;

	for_each_item(member, group->members)
		values[member_index] = lateness_of(model, member)->tallies[length].count;
	usual = median_of(values, group->members.count);
	least = least_late_count(values, group->members.count, usual, length < SHORT_LENGTHS);
	for_each_item(member, group->members) {
		struct lateness *lateness = lateness_of(model, member);
		const struct tally *tally = &lateness->tallies[length], *best = lateness->late;

		if (tally->count >= least &&
		    is_costly(tally->ns - lateness->longest, tally->span) &&
		    (!best || tally->ns >= best->ns - best->ns / 8)) {
			lateness->late = tally;
			lateness->usual = usual;
		}
	}
}

/*
 * One that is waited for as often as the late one, or works as long, and itself hardly waits. A
 * followed process's step may have been a wait.
 */
static bool is_rival(const struct wait_edge *other, const struct wait_edge *edge,
		     const struct tally *late)
{
	const struct pace *pace =
		2 * other->count >= STRAGGLER_STEPS_MIN ? &other->owner->activity.pace : NULL;

	return pace && 4 * pace->waited_ns < late->ns &&
	       (2 * other->count >= edge->count ||
		(!other->owner->activity.is_followed &&
		 length_of(pace->steps.latest) >=
			 length_of(edge->owner->activity.pace.steps.latest)));
}

/*
 * Counts those that wait for each late process, and the most others that one of them also keeps
 * waiting for. The master of a pool waits for all its workers, which wait for nobody.
 */
static void count_waiter(struct model *model, const struct owner *waiter)
{
	const struct wait_edge *edges = waiter->activity.pace.edges;

	for (const struct wait_edge *edge = edges; edge < edges + EDGES_KEPT; edge++) {
		struct lateness *lateness = edge->owner ? lateness_of(model, edge->owner) : NULL;
		size_t rivals = 0;

		if (!lateness || !lateness->late || 8 * edge->ns < lateness->late->ns)
			continue;
		for (const struct wait_edge *other = edges; other < edges + EDGES_KEPT; other++)
			rivals += other != edge && is_rival(other, edge, lateness->late);
		lateness->waiters++;
		lateness->rivals = MAX(lateness->rivals, rivals);
	}
}

static bool is_straggler(const struct lateness *lateness)
{
	return lateness->late && lateness->waiters > lateness->rivals;
}

static bool is_mostly(const struct lateness *lateness, uint64_t count)
{
	return 2 * count > lateness->tallies[0].count;
}

/* The less a process looks as if it waited for a node-mate, the higher. */
static int guilt_of(const struct lateness *lateness)
{
	return is_mostly(lateness, lateness->attended) ? 0
						       : 1 + is_mostly(lateness, lateness->asleep);
}

/* It and the node-mates that it may be waiting for. Their states may leave only one. */
static size_t find_suspects(struct model *model, struct owner *late, struct owner **suspects)
{
	const struct lateness *own = lateness_of(model, late);
	size_t count = 0;
	int most = 0;

	for_each_item(mate, late->activity.group->members) {
		struct lateness *lateness = lateness_of(model, mate);
		/* One that leaves all of RDMA to its mates shows no delay. */
		bool is_alike = lateness->late ? 2 * lateness->late->ns > own->late->ns
					       : !guilt_of(own) && !mate->activity.pace.posted_ts;

		if (mate != late && !(is_alike && are_node_mates(model, late, mate)))
			continue;
		lateness->is_told = true;
		if (guilt_of(lateness) > most)
			count = 0;
		most = MAX(most, guilt_of(lateness));
		if (guilt_of(lateness) == most)
			suspects[count++] = mate;
	}
	return count;
}

static const char *manner_of(const struct owner *owner, const struct lateness *lateness)
{
	if (!shows_polls(owner) && !owner->activity.is_followed)
		return "slept or left completions unpolled";
	if (shows_polls(owner) && !is_mostly(lateness, lateness->attended))
		return "paused without polling";
	return is_mostly(lateness, lateness->behind)
		       ? "had received more than it had sent, and paused"
		       : "paused after the others had posted";
}

static void raise_straggler(struct model *model, struct owner *owner, struct owner **suspects)
{
	size_t count = find_suspects(model, owner, suspects);
	const char *names = format_processes(SCRATCH_TEXT, suspects, count);
	const struct lateness *lateness =
		lateness_of(model, owner = count == 1 ? *suspects : owner);
	const struct tally *late = lateness->late;
	bool is_observed =
		shows_polls(owner) && (guilt_of(lateness) || is_mostly(lateness, lateness->behind));
	struct finding *finding = count == 1 ? raise_on_process(model, owner, CAUSE_STRAGGLER,
								is_observed, late->span.from)
					     : raise_on_node(model, suspects, count,
							     CAUSE_STRAGGLER, late->span.from);

	finding->lost_ns = late->ns;
	finding->last_ts = late->span.to;
	say(finding, "%s was the last, step after step, and cost %s about %s of waiting in %s.",
	    count == 1 ? PROCESS_TEXT(owner)
		       : PHRASE("the node %s, with %s,", owner->host->summary.name, names),
	    lateness->waiters == 1 ? "one other process"
				   : PHRASE("each of %zu others", lateness->waiters),
	    DURATION(late->ns), DURATION(length_of(late->span)));
	add_evidence(finding, "it %s %s, and held the others for %s on average",
		     manner_of(owner, lateness), COUNT(late->count, "time"),
		     DURATION(late->ns / late->count));
	add_evidence(finding, "each of those was %s or more; half of all processes had %s",
		     DURATION(PAUSE_MIN_NS << (late - lateness->tallies)),
		     lateness->usual ? PHRASE("at most %" PRIu64 " as long", lateness->usual)
				     : "none as long");
	if (count > 1)
		add_evidence(finding, "%s", NODE_MATES_EVIDENCE);
	if (owner->activity.is_followed)
		add_evidence(
			finding,
			"its messages were read from its rings, so their times are approximate, and its polls are not known");
	else if (!shows_polls(owner))
		add_evidence(
			finding,
			"the queues were only sampled, so ranks that were awake and left nothing unpolled are taken to have waited");
	advise(finding,
	       "Find out what it does between its steps: more work than the others, I/O, a slow GPU, or a CPU that it has to share.");
}

/* Where most members are late now and then, no one is to blame for what that costs. */
static void tell_turns(struct model *model, const struct group *group, uint64_t *values)
{
	struct span span = { UINT64_MAX, 0 };
	size_t late = 0;
	uint64_t cost;

	for_each_item(member, group->members) {
		const struct tally *tally = lateness_of(model, member)->tallies;

		values[member_index] = member->activity.pace.waited_ns;
		if (tally->count < 2)
			continue;
		late++;
		span = (struct span){ MIN(span.from, tally->span.from),
				      MAX(span.to, tally->span.to) };
	}
	cost = median_of(values, group->members.count);
	if (2 * late > group->members.count && is_costly(cost, span))
		say(raise_pause(model, group->members.at[0], span.from, cost, false),
		    "%zu processes took turns at being late, and each waited about that long in %s",
		    late, DURATION(length_of(span)));
}

static void judge_job(struct model *model, const struct group *group)
{
	uint64_t *values = arena_alloc(&model->arena, group->members.count * sizeof(*values));
	struct owner **suspects = arena_alloc(&model->arena, group->members.count * sizeof(void *));
	bool has_straggler = false;

	for (unsigned int length = 0; length < LENGTHS; length++)
		judge_length(model, group, length, values);
	for_each_item(member, group->members)
		count_waiter(model, member);
	for_each_item(member, group->members) {
		const struct lateness *lateness = lateness_of(model, member);

		has_straggler |= is_straggler(lateness);
		if (is_straggler(lateness) && !lateness->is_told)
			raise_straggler(model, member, suspects);
	}
	if (!has_straggler)
		tell_turns(model, group, values);
}

void find_stragglers(struct model *model)
{
	for_each_item(owner, model->processes)
		if (owner == owner->activity.group->members.at[0] && has_fellow_ranks(owner))
			judge_job(model, owner->activity.group);
}

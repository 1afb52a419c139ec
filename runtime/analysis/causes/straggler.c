/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The process that is the last, step after step. The others' pauses are spent waiting, and its own
 * are not. Pauses are counted by length, so that short ones, which a busy machine gives to every
 * process, do not hide long ones.
 */
#include "analysis/causes/episodes.h"

#define COST_MIN_NS (200 * NS_PER_MS)

enum {
	LENGTHS = 16, /* from PAUSE_MIN_NS, each twice the one before */
	STEPS_MIN = 6,
	COST_PERCENT_MIN = 5,
};

/* Each counts the pauses of that length or longer. */
struct tally {
	uint64_t count[LENGTHS], ns[LENGTHS];
};

struct pauses {
	struct tally waits, own;
	uint64_t first_own_ts[LENGTHS], last_own_ts[LENGTHS];
};

struct verdict {
	struct episode episode;
	unsigned int length;
	uint64_t others_waits, cost;
};

static DEFINE_STATE(pauses, owner);

static void add_pause(struct tally *tally, uint64_t ns)
{
	for (unsigned int i = 0; i < LENGTHS && ns >= PAUSE_MIN_NS << i; i++) {
		tally->count[i]++;
		tally->ns[i] += ns;
	}
}

/* A sampled queue shows no empty polls. Its process is taken to wait if awake and attentive. */
void count_pause(struct model *model, const struct news *news)
{
	const struct owner *owner = news->owner;
	const struct conduct *conduct = &owner->conduct;
	uint64_t length = model->now - conduct->moved_ts, waited;
	struct pauses *pauses;

	if (!conduct->moved_ts || !conduct->has_connected_traffic ||
	    conduct->activity & (IBTAP_ACTIVITY_FILE_IO | IBTAP_ACTIVITY_STOPPED) ||
	    has_gap(model, owner, IBTAP_SIDE_USER, IBTAP_RING_DATA, conduct->moved_ts, model->now))
		return;
	if (conduct->hides_queues)
		waited =
			4 * time_asleep(model, owner) >= length || 2 * conduct->neglect_ns >= length
				? 0
				: length;
	else
		waited = conduct->wait_ts ? model->now - conduct->wait_ts : 0;
	pauses = pauses_of(model, owner);
	add_pause(&pauses->waits, waited);
	add_pause(&pauses->own, length - waited);
	for (unsigned int i = 0; i < LENGTHS && length - waited >= PAUSE_MIN_NS << i; i++) {
		pauses->first_own_ts[i] = pauses->first_own_ts[i] ?: conduct->moved_ts;
		pauses->last_own_ts[i] = model->now;
	}
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* What three quarters of the members reach, leaving the lowest out. It sorts them. */
static uint64_t usual_of_others(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_numbers);
	return values[1 + (count - 1) / 4];
}

/* The margin is what chance does not give to one of several ranks that take turns. */
static bool seldom_waits(const struct pauses *pauses, unsigned int length, uint64_t others)
{
	uint64_t waits = pauses->waits.count[length];

	return others >= STEPS_MIN + 2 * waits && others >= 3 * waits &&
	       2 * pauses->own.count[length] >= others && pauses->own.count[length] >= STEPS_MIN;
}

static struct verdict judge_length(struct model *model, const struct group *group,
				   unsigned int length, uint64_t *values)
{
	struct verdict verdict = { .length = length }, none = { 0 };
	size_t count = group->members.count;
	const struct pauses *pauses;
	uint64_t span;

	for (size_t i = 0; i < count; i++)
		values[i] = pauses_of(model, group->members.at[i])->waits.count[length];
	verdict.others_waits = usual_of_others(values, count);
	for (size_t i = 0; i < count; i++) {
		pauses = pauses_of(model, group->members.at[i]);
		values[i] = pauses->waits.ns[length];
		if (!seldom_waits(pauses, length, verdict.others_waits))
			continue;
		if (verdict.episode.member)
			return none;
		verdict.episode.member = group->members.at[i];
	}
	if (!verdict.episode.member)
		return none;
	pauses = pauses_of(model, verdict.episode.member);
	verdict.cost = elapsed(pauses->waits.ns[length], usual_of_others(values, count));
	if (verdict.cost > pauses->own.ns[length])
		verdict.cost = pauses->own.ns[length];
	span = pauses->last_own_ts[length] - pauses->first_own_ts[length];
	return verdict.cost >= COST_MIN_NS && verdict.cost >= span / 100 * COST_PERCENT_MIN
		       ? verdict
		       : none;
}

static struct finding *raise_straggler(struct model *model, const struct episode *episode)
{
	const struct verdict *verdict = container_of(episode, struct verdict, episode);
	struct owner *owner = episode->member;
	const struct pauses *pauses = pauses_of(model, owner);
	unsigned int length = verdict->length;
	bool is_sampled = owner->conduct.hides_queues;
	uint64_t steps = pauses->own.count[length];
	struct finding *finding =
		raise_on_process(model, owner, CAUSE_STRAGGLER, !is_sampled, episode->ts);

	finding->lost_ns = verdict->cost;
	add_repeats(finding, 0, episode->last_ts);
	say(model, finding,
	    "%s was the last, step after step, and cost each of the others about %s of waiting in %s.",
	    PROCESS_TEXT(model, owner), DURATION(verdict->cost),
	    DURATION(episode->last_ts - episode->ts));
	add_evidence(model, finding, "it %s %s, for %s on average",
		     is_sampled ? "slept or left completions unpolled" : "paused without polling",
		     COUNT(steps, "time"), DURATION(pauses->own.ns[length] / steps));
	add_evidence(model, finding,
		     "of waits of %s or more, it had %" PRIu64
		     ", and most others at least %" PRIu64,
		     DURATION(PAUSE_MIN_NS << length), pauses->waits.count[length],
		     verdict->others_waits);
	if (is_sampled)
		add_evidence(
			model, finding,
			"the queues were only sampled, so ranks that were awake and left nothing unpolled are taken to have waited");
	advise(model, finding,
	       "Find out what it does between its steps: more work than the others, I/O, or a CPU that it has to share.");
	return finding;
}

/* Of the lengths at which a straggler shows, the longest that has nearly all its cost says most. */
static void find_straggler(struct model *model, const struct group *group)
{
	uint64_t *values = arena_alloc(&model->arena, group->members.count * sizeof(*values));
	struct verdict best = { 0 }, *kept;
	const struct pauses *pauses;

	for (unsigned int length = 0; length < LENGTHS; length++) {
		struct verdict verdict = judge_length(model, group, length, values);

		if (verdict.cost && verdict.cost >= best.cost - best.cost / 8)
			best = verdict;
	}
	if (!best.cost)
		return;
	kept = ARENA_NEW(&model->arena, struct verdict);
	*kept = best;
	pauses = pauses_of(model, best.episode.member);
	kept->episode.ts = pauses->first_own_ts[best.length];
	kept->episode.first_ts = elapsed(NOTICE_DELAY_NS, kept->episode.ts);
	kept->episode.last_ts = pauses->last_own_ts[best.length];
	kept->episode.consequences = CAUSE_BIT(RNR_STALL);
	kept->episode.raise = raise_straggler;
	add_episode(model, &kept->episode);
}

void find_stragglers(struct model *model, const struct news *news)
{
	(void)news;
	for (size_t i = 0; i < model->processes.count; i++) {
		const struct owner *owner = model->processes.at[i];
		const struct group *group = owner->conduct.group;

		if (owner == group->members.at[0] && group->members.count > 1 && is_job(group) &&
		    !owner->host->hides_traffic)
			find_straggler(model, group);
	}
}

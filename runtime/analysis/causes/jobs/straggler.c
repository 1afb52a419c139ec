/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The process that is the last, step after step. The others' pauses are spent waiting, and its own
 * are not. Pauses are counted by length, so that short ones, which a busy machine gives to every
 * process, do not hide long ones.
 */
#include "analysis/causes/candidates.h"
#include "analysis/model/groups.h"

#define LENGTHS 16 /* from PAUSE_MIN_NS, each twice the one before */

/* Each counts the pauses of that length or longer. */
struct tally {
	uint64_t count[LENGTHS], ns[LENGTHS];
};

struct pauses {
	struct tally waits, own;
	uint64_t first_own_ts[LENGTHS], last_own_ts[LENGTHS];
};

struct verdict {
	const struct owner *straggler;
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
void count_pause(struct model *model, const struct event *event)
{
	const struct owner *owner = event->owner;
	const struct activity *activity = &owner->activity;
	uint64_t length = model->now - activity->moved_ts, waited;
	struct pauses *pauses;

	if (!activity->moved_ts || !activity->has_connected_traffic ||
	    activity->state & (IBTAP_ACTIVITY_FILE_IO | IBTAP_ACTIVITY_STOPPED) ||
	    !was_visible(owner, REQUESTS, activity->moved_ts, model->now))
		return;
	if (!is_visible(owner, EVERY_QUEUE))
		waited = 4 * time_asleep(model, owner) >= length ||
					 2 * activity->neglect_ns >= length
				 ? 0
				 : length;
	else
		waited = activity->wait_ts ? model->now - activity->wait_ts : 0;
	pauses = pauses_of(model, owner);
	add_pause(&pauses->waits, waited);
	add_pause(&pauses->own, length - waited);
	for (unsigned int i = 0; i < LENGTHS && length - waited >= PAUSE_MIN_NS << i; i++) {
		pauses->first_own_ts[i] = pauses->first_own_ts[i] ?: activity->moved_ts;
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

	return others >= STRAGGLER_STEPS_MIN + 2 * waits && others >= 3 * waits &&
	       2 * pauses->own.count[length] >= others &&
	       pauses->own.count[length] >= STRAGGLER_STEPS_MIN;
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
		if (verdict.straggler)
			return none;
		verdict.straggler = group->members.at[i];
	}
	if (!verdict.straggler)
		return none;
	pauses = pauses_of(model, verdict.straggler);
	verdict.cost = elapsed(pauses->waits.ns[length], usual_of_others(values, count));
	if (verdict.cost > pauses->own.ns[length])
		verdict.cost = pauses->own.ns[length];
	span = pauses->last_own_ts[length] - pauses->first_own_ts[length];
	return verdict.cost >= COST_MIN_NS && verdict.cost >= span / 100 * STRAGGLER_PERCENT_MIN
		       ? verdict
		       : none;
}

static void raise_straggler(struct model *model, const struct verdict *verdict)
{
	const struct owner *owner = verdict->straggler;
	const struct pauses *pauses = pauses_of(model, owner);
	unsigned int length = verdict->length;
	bool is_sampled = !is_visible(owner, EVERY_QUEUE);
	uint64_t steps = pauses->own.count[length];
	struct finding *finding = raise_on_process(model, owner, CAUSE_STRAGGLER, !is_sampled,
						   pauses->first_own_ts[length]);

	finding->lost_ns = verdict->cost;
	finding->last_ts = pauses->last_own_ts[length];
	say(finding,
	    "%s was the last, step after step, and cost each of the others about %s of waiting in %s.",
	    PROCESS_TEXT(owner), DURATION(verdict->cost), DURATION(finding->last_ts - finding->ts));
	add_evidence(finding, "it %s %s, for %s on average",
		     is_sampled ? "slept or left completions unpolled" : "paused without polling",
		     COUNT(steps, "time"), DURATION(pauses->own.ns[length] / steps));
	add_evidence(finding,
		     "of waits of %s or more, it had %" PRIu64
		     ", and most others at least %" PRIu64,
		     DURATION(PAUSE_MIN_NS << length), pauses->waits.count[length],
		     verdict->others_waits);
	if (is_sampled)
		add_evidence(
			finding,
			"the queues were only sampled, so ranks that were awake and left nothing unpolled are taken to have waited");
	advise(finding,
	       "Find out what it does between its steps: more work than the others, I/O, or a CPU that it has to share.");
}

/* Of the lengths at which a straggler shows, the longest that has nearly all its cost says most. */
static void find_straggler(struct model *model, const struct group *group)
{
	uint64_t *values = arena_alloc(&model->arena, group->members.count * sizeof(*values));
	struct verdict best = { 0 };

	for (unsigned int length = 0; length < LENGTHS; length++) {
		struct verdict verdict = judge_length(model, group, length, values);

		if (verdict.cost && verdict.cost >= best.cost - best.cost / 8)
			best = verdict;
	}
	if (best.cost)
		raise_straggler(model, &best);
}

void find_stragglers(struct model *model)
{
	for_each_item(owner, model->processes) {
		const struct group *group = owner->activity.group;

		if (owner == group->members.at[0] && has_fellow_ranks(owner) &&
		    is_visible(owner, EVERY_REQUEST))
			find_straggler(model, group);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Adds finished commands up, and splits an initiator's time among host, fabric and target. Each end
 * measures on its own clock, so the clocks need not agree; but either half may then come first.
 */
#include "analysis/model/command_times.h"
#include "analysis/model/command_turns.h"
#include "analysis/model/commands.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/posts.h"
#include "analysis/model/retries.h"

enum {
	WAITING_MAX = 1 << 17 /* halves that wait for the other end's */
};

struct command_summary *command_kind(struct model *model, const struct qp *qp,
				     const char *operation)
{
	const struct kernel_user *user = qp->storage->user;
	uint64_t id = hash_text(SCOPE(user), operation);
	struct command_summary *kind = hash_get(&model->commands.kinds, SCOPE(qp->owner), id);

	if (kind)
		return kind;
	kind = ARENA_NEW(&model->arena, struct command_summary);
	kind->owner = &qp->owner->summary;
	kind->role = user->role;
	kind->kind = arena_printf(&model->arena, "%s", operation);
	kind->is_target = !user->is_initiator;
	hash_put(&model->arena, &model->commands.kinds, SCOPE(qp->owner), id, kind);
	LIST_ADD(&model->arena, &model->result.commands, kind);
	return kind;
}

char *format_command(char *text, const struct slow_command *command)
{
	return format_phrase(text, "%s%s%s%s%s", command->kind->kind,
			     command->bytes ? PHRASE(" of %s", SIZE(command->bytes)) : "",
			     command->nsid == UNKNOWN ? "" : PHRASE(", nsid %u", command->nsid),
			     command->has_lba ? PHRASE(", LBA %" PRIu64, command->lba) : "",
			     command->id == UNKNOWN ? "" : PHRASE(", id 0x%x", command->id));
}

void command_release(struct model *model, struct command *command)
{
	arena_release(&model->arena, command, sizeof(*command));
}

/* The slowest comes first. */
void rank_command(struct model *model, const struct slow_command *command)
{
	struct analysis *result = &model->result;
	struct slow_command *entry;
	size_t place;

	if (result->slowest.count < SLOWEST_MAX)
		LIST_ADD(&model->arena, &result->slowest,
			 ARENA_NEW(&model->arena, struct slow_command));
	else if (command->latency <= result->slowest.at[SLOWEST_MAX - 1]->latency)
		return;
	place = result->slowest.count - 1;
	entry = result->slowest.at[place];
	*entry = *command;
	for (; place && result->slowest.at[place - 1]->latency < entry->latency; place--)
		result->slowest.at[place] = result->slowest.at[place - 1];
	result->slowest.at[place] = entry;
}

bool has_traced_peer(const struct qp *qp)
{
	const struct qp *peer = mutual_peer(qp);

	return peer && peer->storage && peer->storage->has_commands && qp->storage->has_commands;
}

static void add_time(struct model *model, struct histogram *histogram, uint64_t ns)
{
	if (ns != NO_TIME)
		histogram_add(&model->arena, histogram, ns);
}

void count_unanswered(const struct slow_command *facts)
{
	struct command_summary *kind = (struct command_summary *)facts->kind;
	uint64_t wait = facts->latency == NO_TIME ? 0 : facts->latency;

	kind->outstanding += facts->is_outstanding;
	kind->cancelled += facts->is_cancelled;
	kind->unanswered_ns += wait;
	kind->longest_unanswered = MAX(wait, kind->longest_unanswered);
}

static void add_to_path(struct model *model, const struct command *command)
{
	struct path_summary *path = &command->path->summary;

	path->count++;
	path->bytes += command->facts.bytes;
	/* The earlier tries were another path's time. */
	add_time(model, &path->latency,
		 command->facts.retries ? elapsed(command->posted_ts, command->reply_ts)
					: command->facts.latency);
}

static void add_up(struct model *model, const struct command *command)
{
	const struct slow_command *facts = &command->facts;
	struct command_summary *kind = (struct command_summary *)facts->kind;

	/* Where both ends are traced, the initiator's entry says it all. */
	if (facts->latency != NO_TIME && !command->awaits_retry &&
	    (!kind->is_target || !has_traced_peer(command->qp)))
		rank_command(model, facts);
	if (facts->is_outstanding || facts->is_cancelled)
		return count_unanswered(facts);
	if (command->path && !facts->has_failed)
		add_to_path(model, command);
	kind->count++;
	kind->failed += facts->has_failed;
	kind->bytes += facts->has_failed ? 0 : facts->bytes;
	add_time(model, &kind->latency, facts->latency);
	add_time(model, &kind->in_host, facts->in_host);
	add_time(model, &kind->in_fabric, facts->in_fabric);
	add_time(model, &kind->in_target, facts->in_target);
}

/* The time in which a target fetched the command's data belongs to the fabric. */
static uint64_t take_read_time(struct model *model, const struct command *command)
{
	struct hash *times = &model->commands.read_times;
	uint64_t longest = 0;

	for (uint32_t i = 0; i < command->key_count && command->qp->peer; i++) {
		uint64_t ns =
			(uintptr_t)hash_get(times, SCOPE(command->qp->peer), command->keys[i]);

		if (ns)
			hash_remove(times, SCOPE(command->qp->peer), command->keys[i]);
		longest = MAX(ns, longest);
	}
	return longest;
}

/* `served` is the target's half, or NULL. */
static void settle_initiator(struct model *model, struct command *command,
			     const struct command *served)
{
	struct slow_command *facts = &command->facts;
	uint64_t away = elapsed(command->posted_ts, command->reply_ts),
		 read_ns = take_read_time(model, command);

	/* If it took the target longer than it was away, that was another command with its id. */
	if (served && facts->in_host != NO_TIME && served->facts.latency <= away) {
		facts->in_target = elapsed(read_ns, served->facts.latency);
		facts->in_fabric = away -= facts->in_target;
	}
	if (command->posted_ts && !command->is_signaled && !facts->is_cancelled &&
	    away >= NS_PER_MS)
		ANNOUNCE(model, COMMAND_ANSWER, .qp = command->qp, .ts = elapsed(away, model->now));
	add_up(model, command);
	command_release(model, command);
}

static void stop_waiting(struct model *model, struct command *half)
{
	struct commands *all = &model->commands;

	TAILQ_REMOVE(&all->waiting, half, link);
	all->waiting_count--;
	hash_remove(&all->halves, SCOPE(half->qp), half->name);
}

static void give_up(struct model *model, struct command *half)
{
	stop_waiting(model, half);
	if (half->facts.kind->is_target)
		command_release(model, half);
	else
		settle_initiator(model, half, NULL);
}

static void await_other_half(struct model *model, struct command *half)
{
	struct commands *all = &model->commands;
	struct command *other = hash_get(&all->halves, SCOPE(half->qp), half->name);

	if (other)
		give_up(model, other);
	while ((other = TAILQ_FIRST(&all->waiting)) &&
	       (all->waiting_count == WAITING_MAX ||
		other->facts.ts + other->facts.latency + COMMAND_HALF_WAIT_NS < model->now))
		give_up(model, other);
	TAILQ_INSERT_TAIL(&all->waiting, half, link);
	all->waiting_count++;
	hash_put(&model->arena, &all->halves, SCOPE(half->qp), half->name, half);
}

void command_account(struct model *model, struct command *command)
{
	const struct slow_command *facts = &command->facts;
	const struct qp *qp = command->qp;
	bool is_target = facts->kind->is_target;
	bool has_other_half = has_traced_peer(qp) && facts->latency != NO_TIME &&
			      !facts->is_outstanding && !facts->is_cancelled;
	struct command *other =
		has_other_half ? hash_get(&model->commands.halves, SCOPE(qp->peer), command->name)
			       : NULL;

	if (is_target)
		add_up(model, command);
	if (other && other->facts.kind->is_target != is_target) {
		stop_waiting(model, other);
		settle_initiator(model, is_target ? other : command, is_target ? command : other);
		command_release(model, is_target ? command : other);
	} else if (has_other_half && (is_target || qp->device->host != qp->peer->device->host)) {
		await_other_half(model, command);
	} else if (is_target) {
		command_release(model, command);
	} else {
		settle_initiator(model, command, NULL);
	}
}

static void count_outstanding(struct model *model, struct qp *qp)
{
	if (qp->epoch != model->epoch)
		qp_cross_gap(model, qp);
	commands_end(model, qp, !qp->end.ts && !qp->has_failed);
}

static uint64_t time_in(const struct command_summary *kind)
{
	return kind->latency.sum + kind->unanswered_ns;
}

static int compare_kinds(const void *left, const void *right)
{
	const struct command_summary *a = LIST_ITEM(command_summary, left),
				     *b = LIST_ITEM(command_summary, right);

	return COMPARE(a->is_target, b->is_target) ?: COMPARE(time_in(b), time_in(a)) ?: COMPARE(b->count, a->count) ?: strcmp(a->kind, b->kind);
}

void commands_finish(struct model *model)
{
	struct analysis *result = &model->result;
	size_t kept = 0;

	follow_turns(model);
	for_each_storage_qp(model, count_outstanding);
	finish_retries(model);
	while (!TAILQ_EMPTY(&model->commands.waiting))
		give_up(model, TAILQ_FIRST(&model->commands.waiting));
	for_each_item(kind, result->commands)
		if (kind->count || kind->cancelled || kind->outstanding)
			result->commands.at[kept++] = kind;
	result->commands.count = kept;
	LIST_SORT(result->commands, compare_kinds);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which processes work together: those with a connection between them, and the ranks of one job. */
#include "analysis/model/groups.h"
#include "analysis/model/owners.h"

enum {
	LABELS_SHOWN = 3
};

/* What a key of the model's `kin` leads to. */
enum kinship {
	KIN_LINK,      /* two owners that are connected: one of them */
	KIN_SIBLINGS,  /* a parent: its latest child with a rank */
	KIN_NAMESAKES, /* a program's name: its latest rank */
	KIN_CHILD,     /* a parent: its first inspected child */
	KIN_MEMBER,    /* a group and a number: the member with that rank */
};

static struct owner *get_kin(const struct model *model, enum kinship kind, uint64_t a, uint64_t b)
{
	return hash_get(&model->kin, hash_pair(a, kind), b);
}

static void put_kin(struct model *model, enum kinship kind, uint64_t a, uint64_t b,
		    struct owner *owner)
{
	hash_put(&model->arena, &model->kin, hash_pair(a, kind), b, owner);
}

/* No launcher gives two of its children one rank. Such processes have inherited their variable. */
static bool are_workers(const struct owner *a, const struct owner *b)
{
	return a->host == b->host && a->activity.parent > 1 &&
	       (a->activity.parent == b->activity.parent || a->activity.parent == b->summary.pid ||
		a->summary.pid == b->activity.parent);
}

static void add_rank(struct model *model, struct group *group, struct owner *owner)
{
	const struct owner *twin = get_kin(model, KIN_MEMBER, SCOPE(group), owner->summary.rank);

	group->ranks++;
	group->has_twin_ranks |= twin && !twin->activity.end_ts && !are_workers(twin, owner);
	put_kin(model, KIN_MEMBER, SCOPE(group), owner->summary.rank, owner);
}

static void admit(struct model *model, struct group *group, struct owner *owner)
{
	owner->activity.group = group;
	LIST_ADD(&model->arena, &group->members, owner);
	group->has_several_hosts |= owner->host != group->members.at[0]->host;
	if (owner->summary.rank != UNKNOWN)
		add_rank(model, group, owner);
	if (owner->activity.end_ts)
		return;
	if (!group->living.count) {
		group->index = model->groups.count;
		LIST_ADD(&model->arena, &model->groups, group);
	}
	owner->activity.index = group->living.count;
	LIST_ADD(&model->arena, &group->living, owner);
}

void group_add(struct model *model, struct owner *owner)
{
	admit(model, ARENA_NEW(&model->arena, struct group), owner);
	LIST_ADD(&model->arena, &model->processes, owner);
}

void group_remove(struct model *model, struct owner *owner)
{
	struct group *group = owner->activity.group, *last_group;
	struct owner *last = group->living.at[--group->living.count];

	group->living.at[last->activity.index = owner->activity.index] = last;
	if (group->living.count)
		return;
	last_group = model->groups.at[--model->groups.count];
	model->groups.at[last_group->index = group->index] = last_group;
}

static void unite(struct model *model, const struct owner *one, const struct owner *other)
{
	struct group *a = one->activity.group, *b = other->activity.group;
	struct group *kept = a->members.count < b->members.count ? b : a, *gone = kept == a ? b : a;

	if (a == b)
		return;
	for_each_item(member, gone->members) {
		if (!member->activity.end_ts)
			group_remove(model, member);
		admit(model, kept, member);
	}
	kept->moves += gone->moves;
	kept->links += gone->links;
	kept->is_uneven |= gone->is_uneven;
	kept->moved_ts = MAX(kept->moved_ts, gone->moved_ts);
}

static struct owner *circle_of(struct owner *owner)
{
	struct owner **next = &owner->activity.circle;

	for (; *next; owner = *next, next = &owner->activity.circle)
		*next = (*next)->activity.circle ?: *next;
	return owner;
}

static struct owner *link_between(const struct model *model, const struct owner *one,
				  const struct owner *other)
{
	return get_kin(model, KIN_LINK, MIN(SCOPE(one), SCOPE(other)),
		       MAX(SCOPE(one), SCOPE(other)));
}

bool are_node_mates(const struct model *model, struct owner *one, struct owner *other)
{
	return one->host == other->host && one != other && !link_between(model, one, other) &&
	       (one->activity.group->has_several_hosts || circle_of(one) != circle_of(other));
}

void group_link(struct model *model, struct owner *one, struct owner *other)
{
	if (one == other || !one->activity.group || !other->activity.group ||
	    link_between(model, one, other))
		return;
	put_kin(model, KIN_LINK, MIN(SCOPE(one), SCOPE(other)), MAX(SCOPE(one), SCOPE(other)), one);
	if (circle_of(one) != circle_of(other))
		circle_of(one)->activity.circle = circle_of(other);
	unite(model, one, other);
	one->activity.group->links++;
}

static bool may_be_one_job(const struct model *model, const struct group *a, const struct group *b)
{
	if (a->members.count > b->members.count)
		return may_be_one_job(model, b, a);
	for_each_item(member, a->members) {
		const struct owner *twin =
			get_kin(model, KIN_MEMBER, SCOPE(b), member->summary.rank);

		if (twin && (twin->activity.end_ts || !are_workers(twin, member)))
			return false;
	}
	return a->living.count && b->living.count;
}

/* No job id is kept. So a rank joins the job of the one before it, unless both have some rank. */
static void join_latest(struct model *model, struct owner *owner, enum kinship kind, uint64_t a,
			uint64_t b)
{
	const struct owner *latest = get_kin(model, kind, a, b);

	if (latest && latest->activity.group != owner->activity.group &&
	    may_be_one_job(model, latest->activity.group, owner->activity.group))
		unite(model, latest, owner);
	put_kin(model, kind, a, b, owner);
}

/* Some transports show no connections. */
void group_add_rank(struct model *model, struct owner *owner)
{
	add_rank(model, owner->activity.group, owner);
	join_latest(model, owner, KIN_SIBLINGS, SCOPE(owner->host), owner->activity.parent);
	LIST_ADD(&model->arena, &model->new_ranks, owner);
}

void group_namesakes(struct model *model)
{
	for_each_item(owner, model->new_ranks)
		join_latest(model, owner, KIN_NAMESAKES, hash_text(0, owner->summary.name), 0);
	model->new_ranks.count = 0;
}

void group_siblings(struct model *model)
{
	for_each_item(owner, model->processes) {
		struct owner *first;
		uint32_t parent = owner->activity.parent;

		if (!owner->activity.is_inspected || has_had_qps(owner) || parent <= 1 ||
		    owner->summary.rank != UNKNOWN)
			continue;
		first = get_kin(model, KIN_CHILD, SCOPE(owner->host), parent);
		if (first)
			group_link(model, first, owner);
		else
			put_kin(model, KIN_CHILD, SCOPE(owner->host), parent, owner);
	}
}

/* Clients and their server make a tree, which has fewer links than members. */
bool is_job(const struct group *group)
{
	if (group->has_twin_ranks)
		return false;
	return group->ranks == group->members.count || group->ranks > 1 ||
	       group->links >= group->members.count;
}

bool has_fellow_ranks(const struct owner *owner)
{
	const struct group *group = owner->activity.group;

	return group && group->members.count > 1 && is_job(group);
}

int compare_ranks(const void *left, const void *right)
{
	const struct owner_summary *a = LIST_ITEM(owner_summary, left),
				   *b = LIST_ITEM(owner_summary, right);

	return COMPARE(a->rank, b->rank) ?: strcmp(a->host->name, b->host->name) ?: COMPARE(a->pid, b->pid);
}

char *format_ranks(char *text, const uint32_t *ranks, size_t count)
{
	int length = sprintf(text, count == 1 ? "rank" : "ranks");

	for (size_t first = 0, last; first < count; first = last + 1) {
		if (length > PHRASE_SIZE / 3) {
			sprintf(text + length, " and %zu more", count - first);
			break;
		}
		for (last = first; last + 1 < count && ranks[last + 1] - ranks[last] <= 1;)
			last++;
		length += sprintf(text + length, "%s %u", first ? "," : "", ranks[first]);
		if (ranks[last] != ranks[first])
			length += sprintf(text + length, "-%u", ranks[last]);
	}
	return text;
}

char *format_processes(char *text, struct owner **owners, size_t count)
{
	bool are_ranks = count > 1;
	uint32_t *ranks;
	size_t length = 0;

	_Static_assert(!offsetof(struct owner, summary), "an owner sorts as its summary");
	qsort(owners, count, sizeof(*owners), compare_ranks);
	for (size_t i = 1; i < count; i++)
		are_ranks &= owners[i]->summary.rank != UNKNOWN &&
			     owners[i]->summary.rank != owners[i - 1]->summary.rank;
	ranks = are_ranks ? calloc(count, sizeof(*ranks)) : NULL;
	if (ranks) {
		for (size_t i = 0; i < count; i++)
			ranks[i] = owners[i]->summary.rank;
		format_ranks(text, ranks, count);
		free(ranks);
		return text;
	}
	for (size_t i = 0; i < count && i < LABELS_SHOWN; i++)
		length += sprintf(text + length, "%s%.80s", i ? ", " : "", PROCESS_TEXT(owners[i]));
	if (count > LABELS_SHOWN)
		sprintf(text + length, " and %zu more", count - LABELS_SHOWN);
	return text;
}

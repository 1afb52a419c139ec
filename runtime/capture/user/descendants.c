/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* See descendants.h. Only a new process is read, so an update costs little more than a listing. */
#include "capture/user/descendants.h"

#include "capture/command/launch.h"
#include "util/process.h"

enum {
	DEPTH_MAX = 64
};

static int compare_pids(const void *pid, const void *relative)
{
	return (int)*(const uint32_t *)pid - (int)((const struct relative *)relative)->pid;
}

static struct relative *find(const struct relatives *relatives, uint32_t pid)
{
	return relatives->count ? bsearch(&pid, relatives->at, relatives->count,
					  sizeof(*relatives->at), compare_pids)
				: NULL;
}

static uint32_t parent_of(uint32_t pid)
{
	struct process_status status;

	process_read_status(pid, &status);
	return status.parent;
}

/* A process stays undecided while its parent is not in the list. */
static enum kinship decide(const struct relatives *relatives, struct relative *relative,
			   const char *setting, int depth)
{
	uint32_t parent;
	enum kinship parents;

	if (!relative || relative->kinship || depth == DEPTH_MAX)
		return relative ? relative->kinship : KIN_UNDECIDED;
	parent = parent_of(relative->pid);
	if (parent == (uint32_t)getpid())
		return relative->kinship = KIN_DESCENDANT;
	parents = parent ? decide(relatives, find(relatives, parent), setting, depth + 1)
			 : KIN_STRANGER;
	/* /proc may hide the first process, which takes most orphans. */
	if (parents == KIN_ANCESTOR || parent == 1)
		parents =
			process_has_setting(relative->pid, setting) ? KIN_DESCENDANT : KIN_STRANGER;
	return relative->kinship = parents;
}

static void mark_ancestors(const struct relatives *relatives)
{
	struct relative *ancestor = find(relatives, getppid());

	for (int depth = 0; ancestor && depth < DEPTH_MAX; depth++) {
		ancestor->kinship = KIN_ANCESTOR;
		ancestor = find(relatives, parent_of(ancestor->pid));
	}
}

void relatives_update(struct relatives *relatives, const char *setting)
{
	struct relative fresh = { .kinship = relatives->count ? KIN_UNDECIDED : KIN_STRANGER,
				  .found = ibtap_now() };
	struct relatives alive = { 0 };
	size_t capacity = 0;
	DIR *all = NULL;

	while ((fresh.pid = next_process(&all)))
		if (!MAKE_ROOM(alive.at, alive.count, capacity))
			alive.at[alive.count++] = *(find(relatives, fresh.pid) ?: &fresh);
	if (!alive.count)
		return;
	if (!relatives->count)
		mark_ancestors(&alive);
	free(relatives->at);
	*relatives = alive;
	for (size_t i = 0; i < alive.count; i++)
		decide(&alive, &alive.at[i], setting, 0);
}

void relatives_free(struct relatives *relatives)
{
	free(relatives->at);
	*relatives = (struct relatives){ 0 };
}

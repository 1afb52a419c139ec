/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sums about jobs: who was there, where their stacks agree, and who was not seen. */
#include "analysis/model/addresses.h"
#include "analysis/model/groups.h"
#include "analysis/model/job_summary.h"
#include "analysis/model/processes.h"
#include "analysis/model/stacks.h"

enum {
	RANK_MAX = 1 << 20 /* above it, the gaps are not listed */
};

static void summarize_process(struct model *model, struct owner *owner)
{
	const struct activity *activity = &owner->activity;
	unsigned int looks;
	const struct place *place = usual_place(owner, &looks);
	bool is_polling = activity->wait_ts &&
			  elapsed(activity->polled_ts, activity->looked_ts) < NS_PER_SECOND &&
			  activity->state & (IBTAP_ACTIVITY_RUNNING | IBTAP_ACTIVITY_NAPPING);

	if (activity->end_ts)
		owner->summary.state = arena_printf(&model->arena, "%s", ENDING_TEXT(owner));
	else if (activity->state)
		owner->summary.state =
			is_polling ? "polling"
				   : arena_printf(&model->arena, "%s", ACTIVITY_TEXT(owner));
	owner->summary.is_watched = true;
	owner->summary.stack = place ? place->text : NULL;
	LIST_ADD(&model->arena, &model->result.processes, &owner->summary);
}

static uint64_t place_id(const struct owner *owner)
{
	unsigned int looks;
	const struct place *place = usual_place(owner, &looks);

	return place ? place->id | 1 : 0;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(place_id(LIST_ITEM(owner, left)), place_id(LIST_ITEM(owner, right)));
}

static int compare_stack_groups(const void *left, const void *right)
{
	const struct stack_group *a = LIST_ITEM(stack_group, left),
				 *b = LIST_ITEM(stack_group, right);

	return COMPARE(b->count, a->count) ?: strcmp(a->stack, b->stack);
}

static void group_stacks(struct model *model)
{
	struct owner **all = model->processes.at;

	LIST_SORT(model->processes, compare_places);
	for (size_t first = 0, end = 0; first < model->processes.count; first = end) {
		struct stack_group *group;

		while (end < model->processes.count && place_id(all[end]) == place_id(all[first]))
			end++;
		if (!place_id(all[first]))
			continue;
		group = ARENA_NEW(&model->arena, struct stack_group);
		group->count = end - first;
		group->stack = all[first]->summary.stack;
		group->processes =
			arena_printf(&model->arena, "%s",
				     format_processes(SCRATCH_TEXT, all + first, end - first));
		LIST_ADD(&model->arena, &model->result.stacks, group);
	}
	LIST_SORT(model->result.stacks, compare_stack_groups);
}

static void list_missing_ranks(struct model *model)
{
	const struct analysis *result = &model->result;
	size_t ranked = 0, count = 0;
	uint32_t *missing, next = 0;

	while (ranked < result->processes.count && result->processes.at[ranked]->rank < RANK_MAX)
		ranked++;
	if (!ranked)
		return;
	missing = arena_lend(&model->arena, result->processes.at[ranked - 1]->rank + 1,
			     sizeof(*missing));
	for (size_t i = 0; i < ranked; i++) {
		while (next < result->processes.at[i]->rank)
			missing[count++] = next++;
		next = result->processes.at[i]->rank + 1;
	}
	if (count)
		model->result.missing_ranks = arena_printf(
			&model->arena, "%s", format_ranks(SCRATCH_TEXT, missing, count));
	free(missing);
}

void count_unrecorded_peer(struct model *model, const struct qp *qp)
{
	struct ibtap_endpoint endpoint = qp->path.endpoint;
	const struct device *device = device_at(model, qp->device, &qp->path.to);
	struct unrecorded_peer *peer = model_state(
		model, OWN_KEY,
		hash_bytes(hash_ip_address(&endpoint), &qp->path.to, sizeof(qp->path.to)),
		sizeof(*peer));
	const char *address = ADDRESS_TEXT(&qp->path.to);

	model->result.qps_to_unrecorded++;
	if (peer->qps++)
		return;
	if (endpoint.port)
		peer->address = arena_printf(&model->arena, "%s", ENDPOINT_TEXT(&endpoint));
	else if (*address)
		peer->address = arena_printf(&model->arena, "%s", address + strlen(" at "));
	if (device) {
		peer->host = &device->host->summary;
		peer->device = device->name;
	}
	LIST_ADD(&model->arena, &model->result.unrecorded_peers, peer);
}

void summarize_jobs(struct model *model)
{
	for_each_item(process, model->processes)
		summarize_process(model, process);
	LIST_SORT(model->result.processes, compare_ranks);
	group_stacks(model);
	list_missing_ranks(model);
}

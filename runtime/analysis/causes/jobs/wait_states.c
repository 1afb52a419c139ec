/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What each member of a group is doing, as far as waiting goes. */
#include "analysis/causes/jobs/stall.h"
#include "analysis/model/ledger.h"

uint64_t unpolled_at(struct model *model, const struct owner *owner)
{
	uint64_t count = 0, sampled = 0;

	for_each_item(qp, owner->qps) {
		const struct cq *cq = qp->recv_cq;
		struct qp *sender = mutual_peer(qp);

		if (sender && sender->owner != owner && !qp->summary.is_followed)
			count += unpolled_from(model, sender);
		if (!qp->end.ts && cq && cq != qp->send_cq && cq->unpolled_ts &&
		    model->now - cq->unpolled_ts > NEGLECT_NS && cq->samples.unpolled > sampled)
			sampled = cq->samples.unpolled;
	}
	return MAX(count, sampled);
}

bool has_fresh_stacks(const struct census *census, const struct owner *owner)
{
	return owner->activity.stack_ts > census->group->moved_ts;
}

const struct place *steady_place(const struct census *census, const struct owner *owner)
{
	unsigned int looks;
	const struct place *place = usual_place(owner, &looks);

	return has_fresh_stacks(census, owner) && looks == STACK_LOOKS ? place : NULL;
}

static bool is_asleep(const struct activity *activity)
{
	return activity->state & (IBTAP_ACTIVITY_ASLEEP | IBTAP_ACTIVITY_IN_KERNEL) &&
	       !(activity->state & IBTAP_ACTIVITY_OTHERS_RUN);
}

/* A message would have woken it, had it been waiting for that. */
static bool sleeps_on_cq(const struct census *census, const struct owner *owner)
{
	for_each_item(qp, owner->qps)
		if (!qp->end.ts && !is_datagram_qp(qp) &&
		    (awaits_event(qp->recv_cq) || awaits_event(qp->send_cq)))
			return !unpolled_at(census->model, owner);
	return false;
}

/* The program's own loop may poll too, and its looks then seldom fall inside the provider. */
static enum wait_state state_by_stacks(const struct activity *activity)
{
	unsigned int inside = 0, near = 0;

	for (size_t i = 0; i < STACK_LOOKS; i++) {
		inside += activity->places[i].is_in_library;
		near += activity->places[i].is_in_library || activity->places[i].is_in_gpu_call;
	}
	if (inside == STACK_LOOKS)
		return MEMBER_WAITING;
	if (near || activity->state & IBTAP_ACTIVITY_NAPPING)
		return MEMBER_RESTLESS;
	return is_asleep(activity) ? MEMBER_ASLEEP : MEMBER_BUSY;
}

enum wait_state wait_state_of(const struct census *census, struct owner *owner)
{
	const struct activity *activity = &owner->activity;
	uint64_t now = census->model->now;
	bool has_polls = !census->in_inspection && shows_polls(owner);
	enum wait_state state;

	if ((census->in_inspection ? !activity->is_inspected : !activity->input) ||
	    (has_had_qps(owner) && !owner->live_qps))
		return MEMBER_ABSENT;
	if (!activity->state ||
	    (!census->in_inspection && elapsed(activity->looked_ts, now) > STATE_FRESH_NS))
		return MEMBER_UNKNOWN;
	if (activity->state & IBTAP_ACTIVITY_STOPPED)
		return MEMBER_STOPPED;
	if (activity->state & IBTAP_ACTIVITY_FILE_IO && listens_aside(owner))
		return MEMBER_FILE_IO;
	if (has_polls && is_polling(census->model, activity))
		return MEMBER_WAITING;
	if (has_polls &&
	    (is_asleep(activity) || listens_aside(owner) ||
	     activity->state & IBTAP_ACTIVITY_NAPPING) &&
	    !(activity->state & IBTAP_ACTIVITY_FILE_IO) && sleeps_on_cq(census, owner))
		return MEMBER_WAITING;
	if (has_fresh_stacks(census, owner) && !has_polls)
		state = state_by_stacks(activity);
	else
		state = is_asleep(activity) ? MEMBER_ASLEEP
			: has_polls	    ? MEMBER_BUSY
					    : MEMBER_RESTLESS;
	return state != MEMBER_WAITING && activity->state & IBTAP_ACTIVITY_FILE_IO ? MEMBER_FILE_IO
										   : state;
}

struct census take_census(struct model *model, struct group *group, bool in_inspection)
{
	struct census census = { model, group, in_inspection, 0, { 0 } };

	for_each_item(member, group->living)
		census.count[wait_state_of(&census, member)]++;
	census.present = group->living.count - census.count[MEMBER_ABSENT];
	return census;
}

char *format_members(char *text, const struct census *census, unsigned int states,
		     const struct owner *except)
{
	const struct group *group = census->group;
	struct owner **chosen =
		arena_lend(&census->model->arena, group->living.count + 1, sizeof(void *));
	size_t count = 0;

	for_each_item(member, group->living)
		if (member != except && states >> wait_state_of(census, member) & 1)
			chosen[count++] = member;
	*text = 0;
	format_processes(text, chosen, count);
	free(chosen);
	return text;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What each member of a group is doing, as far as waiting goes. */
#include "analysis/causes/stall.h"

/* Both kinds of record come several times in these, also on a busy machine. */
#define POLL_FRESH_NS (1500 * NS_PER_MS)
#define STATE_FRESH_NS (3 * NS_PER_SECOND)
/* Several samples have found the completion still there. */
#define NEGLECT_NS (800 * NS_PER_MS)

uint64_t unpolled_at(struct model *model, const struct owner *owner)
{
	uint64_t count = 0, sampled = 0;

	for (size_t i = 0; i < owner->qps.count; i++) {
		const struct qp *qp = owner->qps.at[i];
		const struct cq *cq = qp->recv_cq;
		struct qp *sender = mutual_peer(qp);

		if (sender && sender->owner != owner)
			count += unpolled_from(model, sender);
		if (!qp->closed_ts && cq && cq != qp->send_cq && cq->unpolled_ts &&
		    model->now - cq->unpolled_ts > NEGLECT_NS && cq->samples.unpolled > sampled)
			sampled = cq->samples.unpolled;
	}
	return count > sampled ? count : sampled;
}

bool has_fresh_stacks(const struct census *census, const struct owner *owner)
{
	return owner->conduct.stack_ts > census->group->moved_ts;
}

const struct place *steady_place(const struct census *census, const struct owner *owner)
{
	unsigned int looks;
	const struct place *place = usual_place(owner, &looks);

	return has_fresh_stacks(census, owner) && looks == STACK_LOOKS ? place : NULL;
}

static bool is_asleep(const struct conduct *conduct)
{
	return conduct->activity & (IBTAP_ACTIVITY_ASLEEP | IBTAP_ACTIVITY_IN_KERNEL) &&
	       !(conduct->activity & IBTAP_ACTIVITY_OTHERS_RUN);
}

static bool awaits_event(const struct cq *cq)
{
	return cq &&
	       (cq->is_armed || (cq->channel && cq->channel->wait_ts && !cq->channel->woken_ts));
}

/* A message would have woken it, had it been waiting for that. */
static bool sleeps_on_cq(const struct census *census, const struct owner *owner)
{
	for (size_t i = 0; i < owner->qps.count; i++) {
		const struct qp *qp = owner->qps.at[i];

		if (!qp->closed_ts && !is_datagram_qp(qp) &&
		    (awaits_event(qp->recv_cq) || awaits_event(qp->send_cq)))
			return !unpolled_at(census->model, owner);
	}
	return false;
}

/* The program's own loop may poll too, and its looks then seldom fall inside the provider. */
static enum stance stance_by_stacks(const struct conduct *conduct)
{
	unsigned int inside = 0, near = 0;

	for (size_t i = 0; i < STACK_LOOKS; i++) {
		inside += conduct->places[i].is_in_library;
		near += conduct->places[i].is_in_library || conduct->places[i].is_in_gpu_call;
	}
	if (inside == STACK_LOOKS)
		return STANCE_WAITING;
	if (near || conduct->activity & IBTAP_ACTIVITY_NAPPING)
		return STANCE_RESTLESS;
	return is_asleep(conduct) ? STANCE_ASLEEP : STANCE_BUSY;
}

enum stance stance_of(const struct census *census, struct owner *owner)
{
	const struct conduct *conduct = &owner->conduct;
	uint64_t now = census->model->now;
	bool shows_polls = !census->in_inspection && !conduct->hides_queues;
	enum stance stance;

	if ((census->in_inspection ? !conduct->is_inspected : !conduct->input) ||
	    (has_had_qps(owner) && !owner->live_qps))
		return STANCE_ABSENT;
	if (!conduct->activity ||
	    (!census->in_inspection && elapsed(conduct->looked_ts, now) > STATE_FRESH_NS))
		return STANCE_UNKNOWN;
	if (conduct->activity & IBTAP_ACTIVITY_STOPPED)
		return STANCE_STOPPED;
	if (shows_polls && conduct->wait_ts && elapsed(conduct->polled_ts, now) < POLL_FRESH_NS)
		return STANCE_WAITING;
	if (shows_polls && is_asleep(conduct) && sleeps_on_cq(census, owner))
		return STANCE_WAITING;
	if (has_fresh_stacks(census, owner) && !shows_polls)
		stance = stance_by_stacks(conduct);
	else
		stance = is_asleep(conduct) ? STANCE_ASLEEP
			 : shows_polls	    ? STANCE_BUSY
					    : STANCE_RESTLESS;
	return stance != STANCE_WAITING && conduct->activity & IBTAP_ACTIVITY_FILE_IO
		       ? STANCE_FILE_IO
		       : stance;
}

struct census take_census(struct model *model, struct group *group, bool in_inspection)
{
	struct census census = { model, group, in_inspection, 0, { 0 } };

	for (size_t i = 0; i < group->living.count; i++)
		census.count[stance_of(&census, group->living.at[i])]++;
	census.present = group->living.count - census.count[STANCE_ABSENT];
	return census;
}

char *format_members(char *text, const struct census *census, unsigned int stances,
		     const struct owner *except)
{
	const struct group *group = census->group;
	struct owner **chosen =
		arena_lend(&census->model->arena, group->living.count + 1, sizeof(void *));
	size_t count = 0;

	for (size_t i = 0; i < group->living.count; i++)
		if (group->living.at[i] != except &&
		    stances >> stance_of(census, group->living.at[i]) & 1)
			chosen[count++] = group->living.at[i];
	*text = 0;
	format_processes(text, census->model, chosen, count);
	free(chosen);
	return text;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How far a process has come in its job's steps. Its lead is the bytes of the messages that it has
 * sent, less those that it has received. In most collectives that is 0 between two exchanges. Where
 * it is not, the gaps in which the process works mark its steps.
 */
#include "analysis/model/coverage.h"
#include "analysis/model/listening.h"
#include "analysis/model/pace.h"
#include "analysis/model/routine.h"

/* Each of its latest steps has ended with a lead, so it sends more than it receives, or less. */
static bool does_lead_drift(const struct pace *pace)
{
	return pace->corrections >= 2;
}

bool has_true_lead(const struct owner *owner)
{
	const struct pace *pace = &owner->activity.pace;

	return !pace->has_lost_count && !owner->activity.group->is_uneven &&
	       pace->gaps_since_balance < UNBALANCED_GAPS_MAX && pace->messages &&
	       4 * pace->messages_since_balance <= pace->messages && !lost_data_since(owner, 0);
}

static void note_quiet(const struct model *model, struct pace *pace)
{
	if (model->now - pace->message_ts < pace->quiet_ns)
		return;
	pace->quiet_ns = model->now - pace->message_ts;
	pace->quiet_messages = pace->messages;
}

/*
 * UCX opens a connection with one message that has no counterpart, and its rings show no polls to
 * go by in place of the lead. So a first message counts only once its size has come again.
 */
static int64_t weight_of(struct qp *qp, int64_t size)
{
	bool is_alone = size > 0 ? !qp->messages : !qp->messages_received;
	int64_t weight = size;

	if (!qp->summary.is_followed || qp->transport->is_addressed)
		return size;
	for (int64_t *first = qp->first_sizes; first < qp->first_sizes + 2; first++)
		if (llabs(*first) == llabs(size)) {
			weight += *first;
			*first = 0;
			is_alone = false;
		}
	if (is_alone && llabs(size) != llabs(qp->latest_size)) {
		qp->first_sizes[size > 0] = size;
		weight = 0;
	}
	qp->latest_size = size;
	return weight;
}

void count_message(struct model *model, struct qp *qp, int64_t size)
{
	struct pace *pace = &qp->owner->activity.pace;

	if (is_datagram_qp(qp))
		return;
	remember_message(model, qp, size);
	note_quiet(model, pace);
	pace->message_ts = model->now;
	if (size > 0)
		pace->quiet_ns = 0;
	pace->has_lost_count |= !qp->summary.created_ts;
	pace->lead += weight_of(qp, size);
	/* Messages may differ by a few bytes, in their headers or from rank to rank. */
	if (qp->summary.is_followed && pace->gaps_since_balance < UNBALANCED_GAPS_MAX &&
	    llabs(pace->lead) < llabs(size) / 32)
		pace->lead = 0;
	pace->messages++;
	pace->messages_since_balance++;
	/* A lead that drifts from step to step passes 0 by chance. */
	if (!pace->lead && !does_lead_drift(pace))
		pace->messages_since_balance = pace->gaps_since_balance = 0;
}

bool came_after(struct span step, uint64_t posted_ts)
{
	uint64_t after = overlap_of(step, (struct span){ posted_ts, UINT64_MAX });

	return after >= PAUSE_MIN_NS && 2 * after >= length_of(step);
}

static bool are_alike(struct span a, struct span b)
{
	return 2 * length_of(a) >= length_of(b) && 2 * length_of(b) >= length_of(a);
}

bool is_step_ahead(const struct owner *witness, const struct owner *owner)
{
	const struct pace *ahead = &witness->activity.pace, *own = &owner->activity.pace;

	return came_after(ahead->steps.latest, own->posted_ts) &&
	       are_alike(ahead->steps.latest, ahead->steps.former) &&
	       2 * overlap_of(ahead->steps.former, own->steps.latest) >=
		       length_of(ahead->steps.former);
}

bool is_mid_step(const struct pace *pace)
{
	return 4 * (pace->messages - pace->steps.messages) <
	       3 * (pace->steps.messages - pace->steps.former_messages);
}

static bool has_regular_steps(const struct pace *pace)
{
	return pace->steps.has_regular_exchanges &&
	       are_alike(pace->steps.latest, pace->steps.former);
}

static bool is_balanced_between_steps(const struct owner *owner)
{
	return has_true_lead(owner) && !does_lead_drift(&owner->activity.pace);
}

bool is_mid_exchange(const struct owner *owner)
{
	const struct pace *pace = &owner->activity.pace;

	return is_balanced_between_steps(owner) ? pace->lead
						: has_regular_steps(pace) && is_mid_step(pace);
}

bool is_between_steps(const struct owner *owner)
{
	return (is_balanced_between_steps(owner) || has_regular_steps(&owner->activity.pace)) &&
	       !is_mid_exchange(owner);
}

struct qp *find_missing_input(const struct owner *owner)
{
	const struct pace *pace = &owner->activity.pace;

	for_each_item(qp, owner->qps)
		if (!qp->end.ts && qp->awaited_ts > pace->steps.latest.from &&
		    qp->awaited_ts <= pace->steps.latest.to && qp->received_ts < pace->posted_ts)
			return qp;
	return NULL;
}

/* A thread that always listens also takes messages in the middle of the program's own work. */
uint64_t work_start(const struct model *model, const struct owner *owner)
{
	const struct activity *activity = &owner->activity;

	if (listens_aside(owner))
		return MAX(activity->pace.posted_ts, activity->pace.waited_ts);
	return is_attentive(model, activity) ? model->now
					     : MAX(activity->moved_ts, activity->polled_ts);
}

/* The longest of its recent stretches of work is taken for a step's. */
void end_work(const struct model *model, struct owner *owner)
{
	struct pace *pace = &owner->activity.pace;
	struct span work = { work_start(model, owner), model->now };
	uint64_t usual = length_of(pace->steps.latest), messages, before;

	if (length_of(work) < PAUSE_MIN_NS || !pace->posted_ts ||
	    (2 * length_of(work) < usual && work.to - pace->steps.latest.to < 4 * usual))
		return;
	/* A helper thread has also taken the first messages of the next exchange. */
	note_quiet(model, pace);
	messages = listens_aside(owner) ? pace->quiet_messages : pace->messages;
	/* The gaps that a busy machine causes come after any number of messages. */
	before = pace->steps.messages - pace->steps.former_messages;
	pace->steps.has_regular_exchanges =
		pace->steps.former.to &&
		4 * time_apart(messages - pace->steps.messages, before) <= before;
	pace->steps.former = pace->steps.latest;
	pace->steps.former_messages = pace->steps.messages;
	pace->steps.latest = work;
	pace->steps.messages = messages;
	pace->steps.regular_in_a_row =
		has_regular_steps(pace) ? pace->steps.regular_in_a_row + 1 : 0;
	/* If one keeps working while it is ahead, then those behind owe it nothing. */
	if (pace->lead > 0 && model->now - owner->activity.moved_ts >= PAUSE_MIN_NS &&
	    has_regular_steps(pace))
		owner->activity.group->is_uneven |= ++pace->steps_ahead >= UNBALANCED_GAPS_MAX;
	else if (pace->lead <= 0)
		pace->steps_ahead = 0;
}

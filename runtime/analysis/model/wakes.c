/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A look at the rings dates a post only to within the look. So a late rank's post and the answers
 * to it look like a waiting rank's message and its reply. A message counts as an answer only if its
 * receiver was plainly behind its sender, or if the cards' time stamps show that a message of the
 * receiver's came first. Otherwise the gap is nobody's delay.
 */
#include "analysis/model/coverage.h"
#include "analysis/model/pace.h"
#include "analysis/model/wakes.h"

static bool is_quiet(const struct model *model, const struct owner *owner)
{
	return owner->activity.moved_ts && model->now - owner->activity.moved_ts >= PAUSE_MIN_NS;
}

bool is_recent(const struct model *model, const struct owner *owner, uint64_t ts)
{
	return elapsed(ts, model->now) <
	       PAUSE_MIN_NS + length_of(owner->activity.look) + owner->host->clock_error;
}

struct wake *recent_wake(const struct model *model, const struct owner *owner)
{
	struct wake *wake = owner->activity.wake;

	return wake && owner->activity.is_followed && is_recent(model, owner, wake->ts) ? wake
											: NULL;
}

uint64_t quiet_since(const struct model *model, const struct owner *owner)
{
	const struct wake *wake = recent_wake(model, owner);

	return wake ? wake->quiet_ts : owner->activity.moved_ts;
}

bool has_woken_by_itself(const struct model *model, const struct owner *owner)
{
	const struct wake *wake = recent_wake(model, owner);

	return wake && wake->has_posted && wake->may_be_own;
}

const struct pace *pace_before_wake(const struct model *model, const struct owner *owner)
{
	const struct wake *wake = recent_wake(model, owner);

	return wake ? &wake->before : &owner->activity.pace;
}

void take_back_step(const struct model *model, struct owner *owner)
{
	const struct wake *wake = recent_wake(model, owner);

	if (wake)
		owner->activity.pace.steps = wake->before.steps;
}

/* Returns the wake, while the process may still turn out to have ended the gap; or NULL. */
static struct wake *wake_up(struct model *model, struct owner *owner)
{
	struct activity *activity = &owner->activity;
	struct wake *wake = activity->wake;

	if (is_quiet(model, owner)) {
		wake = activity->wake = wake ?: ARENA_NEW(&model->arena, struct wake);
		*wake = (struct wake){
			.ts = model->now,
			.quiet_ts = activity->moved_ts,
			.before = activity->pace,
			.heard_ts =
				activity->heard_ts > activity->moved_ts ? activity->heard_ts : 0,
			.may_be_own = true,
		};
	}
	/* What an earlier look found came before this post. */
	return wake && wake->may_be_own && !wake->has_posted && wake->ts >= activity->look.from
		       ? wake
		       : NULL;
}

static bool is_behind_by_lead(const struct model *model, const struct owner *owner,
			      const struct owner *other)
{
	return has_true_lead(owner) && has_true_lead(other) &&
	       owner->activity.wake->before.lead < 0 && pace_before_wake(model, other)->lead > 0;
}

static bool is_answer(const struct model *model, const struct qp *qp, const struct wake *wake)
{
	const struct owner *sender = qp->peer->owner;

	return (wake->heard_ts &&
		wake->heard_ts + STAMP_ERROR_US * 1000 + clock_slack(qp, qp->peer) < wake->ts) ||
	       came_after(pace_before_wake(model, sender)->steps.latest, wake->before.posted_ts) ||
	       is_behind_by_lead(model, qp->owner, sender);
}

/* A message may arrive before the look that finds its post. */
static void note_heard(const struct model *model, const struct qp *qp)
{
	struct owner *sender = qp->peer->owner;
	struct activity *activity = &sender->activity;

	if (qp->peer->summary.is_followed && is_quiet(model, sender) &&
	    activity->heard_ts <= activity->moved_ts &&
	    qp->peer->messages == qp->messages_received && qp->summary.created_ts &&
	    qp->peer->summary.created_ts && !lost_data_since(sender, 0) &&
	    !lost_data_since(qp->owner, 0))
		activity->heard_ts = model->now;
}

void wake_by_arrival(struct model *model, const struct qp *qp)
{
	struct wake *wake = wake_up(model, qp->owner);
	bool has_sender = qp->peer && qp->peer->owner->activity.group;

	if (has_sender)
		note_heard(model, qp);
	if (wake && has_sender)
		wake->may_be_own = is_answer(model, qp, wake);
	else if (wake)
		wake->has_unknown_sender = true;
}

void wake_by_completion(struct model *model, struct owner *owner)
{
	struct wake *wake = wake_up(model, owner);

	if (wake)
		wake->may_be_own = false;
}

static void add_target(struct wake *wake, struct owner *target)
{
	for (struct owner **each = wake->targets; each < wake->targets + WAKE_TARGETS_KEPT; each++)
		if (!*each || *each == target) {
			*each = target;
			return;
		}
}

struct span wake_by_post(struct model *model, struct owner *owner, struct owner *target)
{
	const struct wake *own = wake_up(model, owner);
	struct activity *activity = &owner->activity;

	/* A DC target does not tell who sent a message. */
	if (own && own->has_unknown_sender && !(target && is_behind_by_lead(model, owner, target)))
		own = NULL;
	if (activity->wake) {
		activity->wake->may_be_own &= own || activity->wake->has_posted;
		activity->wake->has_posted = true;
		add_target(activity->wake, target);
	}
	if (!own)
		return (struct span){ 0 };
	return (struct span){ own->quiet_ts, MAX(activity->look.from, own->heard_ts) };
}

/*
 * One uneven exchange, as in MPI_Comm_split, would spoil the lead for good. But a process that went
 * straight from its posts, or from a wait, to a step's work was between two exchanges.
 */
void balance_before(struct owner *owner, struct span gap)
{
	struct wake *wake = owner->activity.wake;
	struct pace *pace = &owner->activity.pace;

	if (length_of(gap) < MAX(WORK_MIN_NS, length_of(pace->steps.latest) / 2) ||
	    gap.from > MAX(wake->before.posted_ts + PAUSE_MIN_NS, pace->waited_ts + WORK_MIN_NS) ||
	    (has_true_lead(owner) && wake->before.lead < 0))
		return;
	pace->corrections = wake->before.lead ? pace->corrections + 1 : 0;
	pace->lead -= wake->before.lead;
	/* If every exchange is uneven, the lead holds only for the one that follows this gap. */
	pace->gaps_since_balance = wake->before.lead ? elapsed(2, UNBALANCED_GAPS_MAX) : 0;
	wake->before.lead = pace->messages_since_balance = 0;
}

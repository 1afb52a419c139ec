/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A connection that stands still, while other traffic keeps its group from falling silent. */
#include "analysis/causes/jobs/stall.h"
#include "analysis/model/ledger.h"

/* The latest time in which a process left a connection unserved. */
struct neglect {
	const struct qp *qp;
	struct stall *stall;
	uint64_t due;
};

static DEFINE_STATE(neglect, owner);

struct stall *present_neglect(struct model *model, const struct owner *owner)
{
	return neglect_of(model, owner)->stall;
}

/* The ranks of a job leave messages for later on purpose, and go on with others. */
static bool should_poll(const struct qp *qp, uint64_t since)
{
	const struct group *group = qp->owner->activity.group;

	if (qp->messages >= MOVES_MIN && (!is_job(group) || group->living.count == 2))
		return true;
	return is_job(group) && qp->messages_received >= MOVES_MIN &&
	       MAX(qp->owner->activity.moved_ts, qp->peer->owner->activity.moved_ts) <
		       since + OVERDUE_NS;
}

/* Since when the QP has had a message to poll, if it has one. */
static uint64_t neglect_start(const struct qp *qp)
{
	return MAX(qp->peer->unpolled_ts, qp->received_ts);
}

/* Its QP with the oldest unpolled message whose sender looks for the answer; or NULL. */
static const struct qp *find_neglected(struct model *model, const struct owner *owner)
{
	const struct qp *oldest = NULL;

	for_each_item(qp, owner->qps) {
		struct qp *sender = qp->owner == owner ? mutual_peer(qp) : NULL;
		uint64_t ts = sender ? neglect_start(qp) : 0;

		if (sender && sender->owner != owner && model->now - ts >= SILENCE_MIN_NS &&
		    should_poll(qp, ts) && qp->recv_cq &&
		    !is_watched_since(qp->recv_cq, ts + OVERDUE_NS) &&
		    is_watched_since(sender->recv_cq, ts + OVERDUE_NS) &&
		    unpolled_from(model, sender) && (!oldest || ts < neglect_start(oldest)))
			oldest = qp;
	}
	return oldest;
}

void watch_neglect(struct model *model, const struct event *event)
{
	struct owner *owner = event->owner;
	struct group *group = owner->activity.group;
	struct neglect *neglect = neglect_of(model, owner);
	struct diagnosis diagnosis;
	struct census census;
	const struct qp *qp;

	if (model->input->is_inspection || model->now < neglect->due || group->living.count < 2)
		return;
	neglect->due = model->now + LOOK_MIN_NS;
	qp = find_neglected(model, owner);
	if (neglect->stall && qp == neglect->qp && qp->received_ts <= neglect->stall->ts) {
		neglect->stall->end_ts = model->now;
		return;
	}
	if (neglect->stall) {
		neglect->stall->has_recovered = neglect->qp->received_ts > neglect->stall->ts;
		neglect->stall->is_ongoing = false;
		neglect->stall = NULL;
	}
	if (!qp || model->now - group->moved_ts >= SILENCE_MIN_NS - NOTICE_DELAY_NS ||
	    owner->activity.state & (IBTAP_ACTIVITY_STOPPED | IBTAP_ACTIVITY_FILE_IO) ||
	    !has_room(model))
		return;
	census = take_census(model, group, false);
	diagnose_neglect(&census, owner, &diagnosis);
	neglect->qp = keep_qp(qp);
	neglect->stall = keep_stall(model, owner, &diagnosis, neglect_start(qp), model->now);
	neglect->stall->is_ongoing = true;
}

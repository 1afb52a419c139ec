/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A gap in a process's traffic that it ends by itself is a delay of its own. Its next messages
 * carry that delay to its peers, and theirs carry it on. Each process that was waiting when a
 * message brought a delay has waited for that delay's owner. So the waits lead back to where they
 * began, in constant memory.
 *
 * A message can also end a gap in which its receiver was computing. waiting_since() tells the
 * two apart.
 */
#include "analysis/model/budget.h"
#include "analysis/model/coverage.h"
#include "analysis/model/destinations.h"
#include "analysis/model/groups.h"
#include "analysis/model/listening.h"
#include "analysis/model/pace.h"
#include "analysis/model/processes.h"
#include "analysis/model/routine.h"
#include "analysis/model/wait_graph.h"
#include "analysis/model/wakes.h"

enum {
	FELLOWS_TOLD = 16, /* of a delay in sampled queues, whose messages are not known */
	HOPS_MAX = 16,
};

/* NULL once its owner has had too many others. */
static struct delay *delay_at(struct delay_id id)
{
	struct delay *delay =
		id.owner ? &id.owner->activity.pace.delays[id.number % DELAYS_KEPT] : NULL;

	return delay && delay->number == id.number ? delay : NULL;
}

static const struct delay *latest_delay(const struct pace *pace)
{
	return &pace->delays[pace->delay_count % DELAYS_KEPT];
}

/* Returns whether it is new to that process. It takes the place of the oldest. */
static bool carry(struct pace *pace, struct delay_id id)
{
	struct delay_id *oldest = pace->carried;

	for (struct delay_id *each = pace->carried; each < pace->carried + DELAYS_KEPT; each++) {
		if (each->owner == id.owner && each->number == id.number)
			return false;
		if (each->end_ts < oldest->end_ts)
			oldest = each;
	}
	*oldest = id;
	pace->carried_ts = MAX(pace->carried_ts, id.end_ts);
	return true;
}

/* A sampled queue shows no empty polls. Its process is taken to wait if awake and attentive. */
static bool seems_to_wait(const struct model *model, const struct owner *owner)
{
	uint64_t gap = model->now - owner->activity.moved_ts;

	return 4 * time_asleep(model, owner) < gap && 2 * owner->activity.neglect_ns < gap;
}

/*
 * Followed rings show no polls. Two ranks that take turns look the same whether each waits or works
 * meanwhile, so only the lead tells. Without it, a process may work from its latest message on.
 */
static uint64_t followed_waiting_since(const struct model *model, const struct owner *waiter,
				       const struct delay *delay)
{
	const struct pace *pace = pace_before_wake(model, waiter);
	uint64_t quiet_ts = quiet_since(model, waiter);

	if (has_true_lead(waiter) && pace->lead > 0)
		return quiet_ts;
	return is_recent(model, waiter, delay->told_ts) && (delay->is_behind || delay->was_awaited)
		       ? quiet_ts + length_of(pace->steps.latest)
		       : 0;
}

/* Since when the waiter is known to have been waiting, if it was; or 0. */
static uint64_t waiting_since(const struct model *model, const struct owner *waiter,
			      const struct delay *delay)
{
	const struct activity *activity = &waiter->activity;
	const struct pace *pace = &activity->pace;

	if (activity->is_followed)
		return followed_waiting_since(model, waiter, delay);
	if (activity->is_sampled &&
	    2 * overlap_of(pace->steps.latest, delay->span) > length_of(delay->span))
		return pace->steps.latest.from;
	if (activity->is_sampled)
		return seems_to_wait(model, waiter) ? activity->moved_ts : 0;
	if (!is_attentive(model, activity) && !listens_aside(waiter))
		return 0;
	/* It polled, and the owner did not. */
	if (!delay->is_attended && !activity->uses_events && pace->polling_ts)
		return pace->polling_ts;
	/* With a thread that always listens, only the messages tell that an exchange had begun. */
	if (has_true_lead(waiter) && pace->lead > 0)
		return pace->posted_ts;
	if (!has_true_lead(waiter) && listens_aside(waiter) &&
	    came_after(pace->steps.latest, delay->silent_ts))
		return pace->posted_ts;
	/* Or it has begun an exchange by itself, and still lacks one of its messages. */
	if (activity->uses_events && came_after(latest_delay(pace)->span, delay->silent_ts) &&
	    turn_of(waiter) == TURN_OTHERS)
		return pace->posted_ts;
	if (!delay->is_behind && !delay->was_awaited)
		return 0;
	/* Others wait for it. This one does so once its own work is done. */
	return pace->posted_ts + (is_mid_step(pace) ? 0 : length_of(pace->steps.latest));
}

/* Each process keeps those that it has waited for longest. */
static struct wait_edge *edge_to(struct pace *pace, struct owner *late)
{
	struct wait_edge *edge = pace->edges;

	for (struct wait_edge *each = edge; each < pace->edges + EDGES_KEPT; each++)
		if (edge->owner != late && (each->owner == late || each->ns < edge->ns))
			edge = each;
	if (edge->owner != late)
		*edge = (struct wait_edge){ .owner = late };
	return edge;
}

static void charge_wait(struct model *model, struct owner *waiter, struct delay_id id)
{
	struct pace *pace = &waiter->activity.pace;
	struct delay *delay = delay_at(id);
	struct span wait = { .to = id.end_ts };
	bool is_counted = waiter->activity.is_followed &&
			  is_recent(model, waiter, delay->told_ts) &&
			  length_of(delay->span) >= WORK_MIN_NS;
	uint64_t held, uncounted;

	if (has_woken_by_itself(model, waiter))
		return;
	/* However long it waited, that is one of those that the waiter depends on. */
	if (is_counted)
		edge_to(pace, id.owner)->count++;
	if (!waiter->activity.moved_ts || !(wait.from = waiting_since(model, waiter, delay)))
		return;
	held = overlap_of(wait, delay->span);
	if (held < PAUSE_MIN_NS || !was_visible(waiter, REQUESTS, wait.from, model->now))
		return;
	delay->was_awaited = true;
	take_back_step(model, waiter);
	uncounted = MIN(held, elapsed(pace->waited_ts, wait.to));
	book_graph_wait(waiter, id.owner, uncounted);
	pace->waited_ns += uncounted;
	pace->waited_ts = MAX(pace->waited_ts, wait.to);
	/* An owner that works no longer than the waiter is late only because it had to wait. */
	if (!waiter->activity.is_sampled &&
	    pace->steps.latest.to + length_of(pace->steps.latest) / 2 > wait.from)
		held = MIN(held, elapsed(length_of(pace->steps.latest), delay->work_ns));
	if (held < PAUSE_MIN_NS)
		return;
	edge_to(pace, id.owner)->ns += held;
	edge_to(pace, id.owner)->count += !is_counted;
	if (held <= delay->held_ns)
		return;
	ANNOUNCE(model, DELAY_HOLDS, .owner = id.owner, .delay = delay, .ts = held);
	delay->held_ns = held;
}

/* Returns whether it is new to the waiter. */
static bool bring_delay(struct model *model, struct owner *waiter, struct delay_id id)
{
	if (!delay_at(id) || id.owner == waiter || !carry(&waiter->activity.pace, id))
		return false;
	charge_wait(model, waiter, id);
	return true;
}

/* A look may have found the waiter's next posts already, which carried the delay on. */
static void send_delay(struct model *model, struct owner *waiter, struct delay_id id,
		       unsigned int hops)
{
	const struct wake *wake = recent_wake(model, waiter);

	if (id.end_ts < pace_before_wake(model, waiter)->posted_ts + PAUSE_MIN_NS ||
	    !bring_delay(model, waiter, id))
		return;
	for (size_t i = 0; wake && hops < HOPS_MAX && i < WAKE_TARGETS_KEPT && wake->targets[i];
	     i++)
		send_delay(model, wake->targets[i], id, hops + 1);
}

/* On a busy machine the records of a polling thread come late, but some has come in this gap. */
static bool was_attended(const struct model *model, const struct owner *owner)
{
	const struct activity *activity = &owner->activity;
	uint64_t since = MAX(activity->pace.posted_ts, latest_delay(&activity->pace)->span.to);

	return is_attentive(model, activity) ||
	       (listens_aside(owner) &&
		4 * elapsed(since, MAX(activity->moved_ts, activity->polled_ts)) >
			model->now - since);
}

/* Reading or writing files, as for a checkpoint, is not being late. */
static struct delay_id add_delay_until(struct model *model, struct owner *owner, uint64_t ts,
				       uint64_t end)
{
	struct activity *activity = &owner->activity;
	struct pace *pace = &activity->pace;
	struct delay_id id = { owner, pace->delay_count + 1, end };
	bool is_attended;

	if (elapsed(ts, end) < PAUSE_MIN_NS || !activity->has_connected_traffic ||
	    !activity->moved_ts ||
	    activity->state & (IBTAP_ACTIVITY_FILE_IO | IBTAP_ACTIVITY_STOPPED) ||
	    !was_visible(owner, REQUESTS | EVERY_REQUEST, ts, model->now))
		return (struct delay_id){ 0 };
	is_attended = was_attended(model, owner);
	if (!is_attended) {
		pace->absent_ns += end - ts;
		pace->asleep_ns += time_asleep(model, owner);
	}
	pace->delays[++pace->delay_count % DELAYS_KEPT] = (struct delay){
		.number = id.number,
		.span = { ts, end },
		.told_ts = model->now,
		.silent_ts = pace->posted_ts,
		.work_ns = end - MIN(ts, work_start(model, owner)),
		.absent_ns = pace->absent_ns,
		.is_attended = is_attended,
		.is_behind = pace_before_wake(model, owner)->lead < 0 && has_true_lead(owner),
		.is_asleep = 2 * pace->asleep_ns > pace->absent_ns,
	};
	pace->polling_ts = 0;
	carry(pace, id);
	return id;
}

static struct delay_id add_delay(struct model *model, struct owner *owner, uint64_t ts)
{
	return add_delay_until(model, owner, ts, model->now);
}

/* Whether the QP's traffic counts. Set-up datagrams go on in a job that hangs. */
static bool counts(const struct qp *qp)
{
	const struct activity *activity = &qp->owner->activity;

	return activity->group && !(is_datagram_qp(qp) && activity->has_connected_traffic);
}

static void move(struct model *model, struct qp *qp, uint32_t requests)
{
	struct activity *activity = &qp->owner->activity;

	if (model->now - activity->moved_ts >= PAUSE_MIN_NS) {
		group_namesakes(model);
		ANNOUNCE(model, OWNER_MOVES, .owner = qp->owner);
	}
	activity->has_connected_traffic |= !is_datagram_qp(qp);
	activity->is_sampled = qp->summary.is_bypassed;
	activity->is_followed = qp->summary.is_followed;
	activity->moved_ts = activity->group->moved_ts = model->now;
	activity->wait_ts = activity->asleep_ns = activity->neglect_ns = 0;
	activity->pace.due_ts = 0;
	activity->group->moves += requests;
}

/* The other member that a request goes to, or NULL. */
static struct owner *target_of(const struct model *model, const struct qp *qp,
			       const struct request *request)
{
	const struct qp *peer = addressee_of(model, qp, request);

	return peer && peer->owner != qp->owner && peer->owner->activity.group ? peer->owner : NULL;
}

static void reach_peer(struct model *model, const struct qp *qp, struct owner *peer,
		       const struct request *request)
{
	const struct pace *pace = &qp->owner->activity.pace;
	struct pace *far = peer ? &peer->activity.pace : NULL;

	if (!peer || brings_data_back(request->opcode))
		return;
	if (takes_receive(request->opcode))
		far->due_ts = far->due_ts ?: model->now;
	else
		far->written_ts = model->now;
	far->sender = qp->owner;
	if (pace->carried_ts < pace_before_wake(model, peer)->posted_ts + PAUSE_MIN_NS)
		return;
	for (const struct delay_id *id = pace->carried; id < pace->carried + DELAYS_KEPT; id++)
		send_delay(model, peer, *id, 0);
}

void note_post(struct model *model, struct qp *qp, const struct request *request)
{
	struct owner *owner = qp->owner;
	struct activity *activity = &owner->activity;
	struct pace *pace = &activity->pace;
	bool is_message = takes_receive(request->opcode);
	/* NCCL's proxy writes its credits at a kernel's launch, in the middle of a step's work. */
	bool ends_work =
		is_message || !pace->messages || !listens_aside(owner) || request->has_slot;
	struct owner *target = target_of(model, qp, request);
	struct span own = { MAX(activity->moved_ts,
				is_attentive(model, activity) ? 0 : activity->polled_ts),
			    model->now };

	if (!activity->group)
		return;
	if (request->has_slot) {
		own = wake_by_post(model, owner, brings_data_back(request->opcode) ? NULL : target);
		balance_before(owner, own);
	}
	if (model->now - pace->posted_ts >= PAUSE_MIN_NS && pace->posted_ts) {
		/* A write may be what it was waiting for, by watching its memory. */
		add_delay_until(model, owner, MAX(own.from, pace->written_ts), own.to);
		if (ends_work)
			end_work(model, owner);
		pace->gaps_since_balance += ends_work;
	}
	if (is_message) {
		pace->lowest_lead = MIN(pace->lowest_lead, pace->lead);
		count_message(model, qp, request->length + 1);
	}
	if (ends_work) {
		pace->posted_ts = model->now;
		pace->absent_ns = pace->asleep_ns = 0;
	}
	pace->polling_ts = 0;
	move(model, qp, 1);
	reach_peer(model, qp, target, request);
}

/*
 * The completion has been there since `ts`, or a transfer later. Slow polls are recorded late, so
 * the time before that may have been a wait.
 */
static void note_completion(struct model *model, struct qp *qp, const struct cq *cq, uint64_t ts,
			    uint64_t length)
{
	struct owner *owner = qp->owner;
	struct activity *activity = &owner->activity;

	activity->uses_events = cq && cq->event_ts > cq->empty_ts;
	if (model->now - activity->moved_ts >= PAUSE_MIN_NS && !listens_aside(owner) &&
	    !qp->summary.is_followed && !is_attentive(model, activity)) {
		if (ts)
			add_delay(model, owner,
				  MAX(ts, activity->polled_ts) +
					  transfer_time_max(qp->device, length));
		end_work(model, owner);
	}
	move(model, qp, 1);
}

void note_send_completion(struct model *model, struct qp *qp, uint64_t length)
{
	if (!qp->owner->activity.group)
		return;
	if (qp->summary.is_followed)
		wake_by_completion(model, qp->owner);
	note_completion(model, qp, qp->send_cq, qp->owner->activity.moved_ts, length);
}

void note_receive(struct model *model, struct qp *qp, uint64_t length)
{
	struct pace *pace = &qp->owner->activity.pace;

	if (!counts(qp))
		return;
	if (qp->summary.is_followed)
		wake_by_arrival(model, qp);
	if (model->now - pace->posted_ts >= PAUSE_MIN_NS)
		qp->awaited_ts = model->now;
	note_completion(model, qp, qp->recv_cq, pace->due_ts, length);
	count_message(model, qp, -(int64_t)length - 1);
}

void note_sampled_move(struct model *model, struct qp *qp, uint32_t requests)
{
	struct owner *owner = qp->owner;
	struct activity *activity = &owner->activity;
	const struct group *group = activity->group;
	struct delay_id id = { 0 };

	if (!group)
		return;
	if (model->input->is_inspection) {
		activity->moved_in_inspection = true;
		return;
	}
	if (activity->moved_ts && model->now - activity->moved_ts >= PAUSE_MIN_NS &&
	    seems_to_wait(model, owner))
		activity->pace.steps.latest = (struct span){ activity->moved_ts, model->now };
	else if (activity->is_sampled)
		id = add_delay(model, owner, activity->moved_ts);
	for (size_t i = 1; id.owner && i < MIN(group->living.count, FELLOWS_TOLD); i++)
		bring_delay(model, group->living.at[(activity->index + i) % group->living.count],
			    id);
	move(model, qp, requests);
}

/* While UCX's program sleeps, a thread of its own still polls for datagrams. */
void note_empty_poll(struct model *model, struct owner *owner, const struct cq *cq)
{
	struct activity *activity = &owner->activity;
	bool is_prompt = model->now - activity->moved_ts < POLL_RECORD_DELAY_NS;

	if (cq && !cq->serves_connections && activity->has_connected_traffic)
		return;
	if (!is_prompt && !activity->wait_ts && activity->group && !listens_aside(owner))
		end_work(model, owner);
	if (!activity->pace.polling_ts)
		activity->pace.polling_ts = is_prompt ? activity->moved_ts : model->now;
	activity->wait_ts = activity->wait_ts ?: model->now;
	activity->polled_ts = model->now;
}

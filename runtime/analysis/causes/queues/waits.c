/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A process that waits, to the end, for a completion that cannot come to the CQ that it watches. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/listening.h"

/* What a process was left waiting for. Its exit status, which comes later, has a say too. */
struct wait {
	struct owner *owner;
	const struct qp *qp;
	const struct cq *watched;
	const struct cq *holder; /* where the completion goes; NULL if there is none */
	char operation[PHRASE_SIZE], request[PHRASE_SIZE];
	uint64_t moved_ts; /* of the standstill that has been looked at */
	uint64_t ts, lasted;
	uint32_t run;
	bool is_asleep, has_signaled;
	bool is_in_poll;      /* where it may as well wait for another descriptor */
	bool may_get_message; /* into a receive or as a write, so it may just be idle */
	bool expects_no_reply, was_written_to;
};

static DEFINE_STATE(wait, owner);
DEFINE_LIST(waits, wait);

static bool sleeps_on(const struct cq *cq, uint64_t since)
{
	const struct activity *activity = &cq->owner->activity;

	return cq->is_armed && awaits_event(cq) &&
	       ((cq->channel->wait_ts >= since && !cq->channel->woken_ts) ||
		(cq->notify_ts + ENDLESS_WAIT_NS >= since && sleeps_in_poll(activity)));
}

/* How long it has been polled in vain, or slept on, from `since` until about `ts`. */
static uint64_t time_watched(const struct cq *cq, uint64_t since, uint64_t ts)
{
	if (sleeps_on(cq, since))
		return elapsed(since, ts);
	/* The last count of empty polls may be written long after the polls. */
	return elapsed(cq->empty_from, ts) < ENDLESS_WAIT_NS ? elapsed(since, cq->empty_from) : 0;
}

static bool is_watched(const struct cq *cq, uint64_t since, uint64_t ts)
{
	return cq && time_watched(cq, since, ts) >= ENDLESS_WAIT_NS;
}

static bool is_written_through(const struct qp *qp)
{
	return qp->peer && qp->peer->owner != qp->owner &&
	       qp->peer->summary.traffic.rdma_write_bytes;
}

/* A job's ranks hand each other credits so, and watch their memory between polls. */
static bool may_await_write(const struct qp *qp)
{
	return is_written_through(qp) || (!qp->peer && qp->owner->summary.rank != UNKNOWN);
}

static void suspect(struct wait *wait, const struct qp *qp, const struct request *request,
		    const struct cq *holder)
{
	if (wait->qp &&
	    (wait->holder ? !holder || wait->ts > request->ts : !holder && wait->ts > request->ts))
		return;
	wait->qp = qp;
	wait->holder = holder;
	wait->ts = request->ts;
	wait->run = request->run;
	wait->has_signaled = qp->has_signaled;
	wait->expects_no_reply = !request->is_message && !qp->messages_received;
	format_operation(wait->operation, request);
	format_request(wait->request, request);
}

static bool is_neglected(const struct cq *cq, uint64_t since)
{
	return cq && cq->polled_ts < since && cq->empty_ts < since;
}

/* False if the process may yet get what it waits for, or has other trouble. */
static bool look_at_qp(struct model *model, struct wait *wait, const struct qp *qp, uint64_t since,
		       uint64_t ts)
{
	const struct request *signaled = first_signaled(&qp->sends);
	const struct request *last =
		qp->sends.count ? queue_at(&qp->sends, qp->sends.count - 1) : NULL;
	const struct request *message =
		qp->peer && qp->peer->sends.count ? queue_at(&qp->peer->sends, 0) : NULL;

	if (qp->sends.is_unsure || qp->signals_all == UNKNOWN || qp_has_failed(model, qp) ||
	    qp_was_refused(model, qp) || (signaled && is_watched(qp->send_cq, since, ts)))
		return false;
	wait->may_get_message |= is_watched(qp->recv_cq, since, ts) &&
				 (qp->inbox->queue.count || qp->inbox->queue.is_unsure);
	wait->may_get_message |= may_await_write(qp);
	wait->was_written_to |= is_written_through(qp);
	if (signaled && !signaled->is_starved && is_neglected(qp->send_cq, signaled->ts))
		suspect(wait, qp, signaled, qp->send_cq);
	else if (qp->due_receives && qp->inbox->queue.count && (!message || !message->is_starved) &&
		 is_neglected(qp->recv_cq, qp->peer->message_ts))
		suspect(wait, qp, queue_at(&qp->inbox->queue, 0), qp->recv_cq);
	else if (last && !signaled && !last->is_starved && is_work(last) &&
		 is_watched(qp->send_cq, since, ts))
		suspect(wait, qp, last, NULL);
	return true;
}

/* The first QP to end after a standstill finds the queues as they were during it. */
void check_wait_at_end(struct model *model, const struct event *event)
{
	struct owner *owner = event->qp->owner;
	uint64_t since = owner->activity.moved_ts;
	struct wait *wait, found = { .owner = owner, .moved_ts = since };

	if (!since || elapsed(since, event->ts) < ENDLESS_WAIT_NS ||
	    !is_visible(owner, EVERY_QUEUE | EVERY_OBJECT) || !shows_polls(owner))
		return;
	wait = wait_of(model, owner);
	if (wait->moved_ts == since)
		return;
	if (!wait->owner)
		LIST_ADD(&model->arena, &waits_of(model, model)->all, wait);
	*wait = found;
	for_each_item(cq, owner->cqs)
		if (is_watched(cq, since, event->ts))
			found.watched = cq;
	for (size_t i = 0; i < owner->qps.count && found.watched; i++)
		if (!owner->qps.at[i]->summary.destroyed_ts &&
		    !look_at_qp(model, &found, owner->qps.at[i], since, event->ts))
			return;
	if (!found.qp || !was_visible(owner, REQUESTS, found.ts, event->ts))
		return;
	if (!found.holder)
		found.watched = found.qp->send_cq;
	found.lasted = time_watched(found.watched, since, event->ts);
	found.is_asleep = sleeps_on(found.watched, since);
	found.is_in_poll = found.is_asleep && sleeps_in_poll(&owner->activity);
	keep_qp(found.qp);
	keep_cq(found.watched);
	keep_cq(found.holder);
	*wait = found;
}

static char *format_wait(char *text, const struct wait *wait)
{
	const char *watching = PHRASE("%s CQ %u for %s", wait->is_asleep ? "slept on" : "polled",
				      wait->watched->id, DURATION(wait->lasted));

	if (wait->holder)
		return format_phrase(
			text,
			"%s %s, but the completion of %s goes to CQ %u, which it did not look at",
			wait->owner->summary.label, watching, wait->operation, wait->holder->id);
	return format_phrase(text, "%s %s after %s, which is unsignaled and so gives no completion",
			     wait->owner->summary.label, watching, wait->operation);
}

static void explain_wait(struct model *model, const struct wait *wait, bool is_observed)
{
	struct finding *finding = raise_on_qp(model, wait->qp, CAUSE_ENDLESS_WAIT, is_observed,
					      wait->ts, SCOPE(wait->owner));

	finding->culprit = &wait->owner->summary;
	finding->request_ts = wait->ts;
	finding->lost_ns = wait->lasted;
	finding->last_ts = wait->moved_ts + wait->lasted;
	say(finding, "%s.", format_wait(SCRATCH_TEXT, wait));
	set_request(finding, "%s", wait->request);
	if (!wait->may_get_message)
		add_evidence(finding, "nothing else was posted that could complete there");
	if (wait->holder)
		return advise(
			finding,
			"Poll the CQ that the QP was made with for that queue, or give both queues one CQ.");
	add_evidence(finding, "the QP has sq_sig_all 0, and %s",
		     wait->has_signaled ? PHRASE("its last %s unsignaled",
						 COUNT(wait->run, "send was|sends were"))
					: "none of its sends was signaled");
	advise(finding,
	       "Set IBV_SEND_SIGNALED on the request that is waited for, such as the last of a batch.");
}

void explain_waits(struct model *model)
{
	for_each_item(wait, waits_of(model, model)->all) {
		bool is_well = !wait->owner->summary.exit_code;
		bool is_plain = wait->holder || !wait->has_signaled;

		if (!wait->qp || wait->owner->activity.moved_ts != wait->moved_ts)
			continue;
		if (wait->is_in_poll && (is_well || !is_plain))
			continue;
		if (!wait->may_get_message && (is_plain || !is_well))
			explain_wait(model, wait, is_plain && !wait->is_in_poll);
		else if (!is_well && !wait->holder && !wait->has_signaled &&
			 wait->expects_no_reply && !wait->was_written_to &&
			 wait->owner->summary.rank == UNKNOWN)
			explain_wait(model, wait, false);
		else if (!is_well && is_plain)
			say(raise_pause(model, wait->owner, wait->moved_ts, wait->lasted, true),
			    "%s; it may as well have waited for a message",
			    format_wait(SCRATCH_TEXT, wait));
	}
}

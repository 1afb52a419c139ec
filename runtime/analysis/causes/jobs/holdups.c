/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What one process is waiting for, and what it did last, in words. */
#include "analysis/causes/jobs/stall.h"

static const char *peer_of_qp(const struct qp *qp, char *text)
{
	return qp->peer ? format_phrase(text, "%s", PROCESS_TEXT(qp->peer->owner))
	       : qp->transport->is_addressed ? "one of its peers"
					     : "a peer that was not recorded";
}
#define PEER_TEXT(qp) peer_of_qp(qp, SCRATCH_TEXT)

/* The QP of its latest message, sent or received; or NULL. */
static const struct qp *latest_qp(const struct owner *owner)
{
	const struct qp *latest = NULL;

	for_each_item(qp, owner->qps)
		if (!is_datagram_qp(qp) &&
		    MAX(qp->message_ts, qp->received_ts) >
			    (latest ? MAX(latest->message_ts, latest->received_ts) : 0))
			latest = qp;
	return latest;
}

char *format_last_act(char *text, const struct model *model, const struct owner *owner)
{
	const struct qp *qp = latest_qp(owner);

	if (!qp)
		return format_phrase(text, "had no message in the trace");
	return format_phrase(
		text, "last %s %s, %s earlier",
		qp->message_ts > qp->received_ts ? "sent a message to" : "received a message from",
		PEER_TEXT(qp), DURATION(model->now - MAX(qp->message_ts, qp->received_ts)));
}

/* The oldest request whose completion it is looking for; or NULL. */
static const struct request *find_awaited(const struct owner *owner, const struct qp **holder)
{
	const struct request *oldest = NULL;

	for_each_item(qp, owner->qps) {
		const struct request *request = qp->end.ts ? NULL : first_signaled(&qp->sends);

		if (request && !request->is_stale && (!oldest || request->ts < oldest->ts) &&
		    is_watched_since(qp->send_cq, request->ts + PAUSE_MIN_NS)) {
			oldest = request;
			*holder = qp;
		}
	}
	return oldest;
}

char *format_holdup(char *text, const struct census *census, struct owner *owner)
{
	const struct model *model = census->model;
	const struct activity *activity = &owner->activity;
	const struct qp *qp = NULL;
	const struct request *request = find_awaited(owner, &qp);
	const char *last_act = format_last_act(SCRATCH_TEXT, model, owner);

	if (request)
		return format_phrase(text, "it had waited %s for the completion of its %s to %s",
				     DURATION(model->now - request->ts), NAMED(WR, request->opcode),
				     PEER_TEXT(qp));
	if (!shows_polls(owner) || !activity->moved_ts)
		return format_phrase(text, "whether it was waiting for RDMA cannot be seen");
	if (wait_state_of(census, owner) != MEMBER_WAITING)
		return format_phrase(text, "it was not waiting for RDMA; it %s", last_act);
	if (listens_aside(owner) &&
	    (is_between_steps(owner) || (has_true_lead(owner) && activity->pace.lead < 0)))
		return format_phrase(text, "a thread of it listened, but no message was due; it %s",
				     last_act);
	qp = find_missing_input(owner);
	return format_phrase(text, "it had waited %s for a message%s; it %s",
			     DURATION(model->now - activity->moved_ts),
			     qp ? PHRASE(" from %s", PEER_TEXT(qp)) : "", last_act);
}

char *format_peers(char *text, const struct census *census, const struct owner *except)
{
	static const char *const doings[WAIT_STATES] = {
		[MEMBER_UNKNOWN] = "in no known state",
		[MEMBER_STOPPED] = "stopped",
		[MEMBER_WAITING] = "waiting for RDMA",
		[MEMBER_RESTLESS] = "awake",
		[MEMBER_BUSY] = "running",
		[MEMBER_ASLEEP] = "asleep",
		[MEMBER_FILE_IO] = "reading or writing files",
	};

	*text = 0;
	for (enum wait_state state = MEMBER_UNKNOWN; state < WAIT_STATES; state++) {
		const char *names = census->count[state] ? format_members(SCRATCH_TEXT, census,
									  1u << state, except)
							 : "";

		if (*names)
			format_phrase(text, "%s%s: %s", *text ? PHRASE("%s; ", text) : "",
				      doings[state], names);
	}
	return text;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows a command that has no reply from its host to its target and back. A connection that is
 * given up flushes all that tells, so the turn is taken while the connection is still whole.
 */
#include "analysis/model/command_times.h"
#include "analysis/model/command_turns.h"
#include "analysis/model/coverage.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/ports.h"

/* An unsignaled send leaves the queue with a later one's completion. */
static bool was_acknowledged(const struct command *command)
{
	const struct queue *sends = &command->qp->sends;

	if (command->facts.is_older)
		return command->is_acknowledged ||
		       command->qp->send_completion_ts > command->posted_ts;
	return !sends->count || queue_at(sends, 0)->ts > command->posted_ts;
}

/* COMMAND_SENT if the target has not shown the command. */
static enum command_turn turn_at_target(const struct model *model, const struct command *command)
{
	const struct qp *qp = command->qp, *peer = qp->peer;
	const struct command *open =
		hash_get(&model->commands.open, SCOPE(peer), command->facts.id);
	const struct command *done = hash_get(&model->commands.halves, SCOPE(peer), command->name);

	if (open && open->name == command->name)
		return COMMAND_IN_TARGET;
	/* One that it has only just answered has been its turn until now. */
	if (done && done->facts.ts + clock_slack(qp, peer) >= command->posted_ts)
		return done->facts.ts + 2 * done->facts.latency < model->now ? COMMAND_ANSWERED
									     : COMMAND_IN_TARGET;
	if (command->latest_turn >= COMMAND_IN_TARGET)
		return command->latest_turn;
	if (!qp->storage->user->is_nvme &&
	    peer->received_ts + clock_slack(qp, peer) >= command->posted_ts)
		return COMMAND_UNSERVED;
	return COMMAND_SENT;
}

static enum command_turn find_turn(struct model *model, const struct command *command)
{
	struct qp *qp = command->qp;
	const struct port *port = port_of_qp(model, qp);
	uint64_t since = command->posted_ts;
	bool sees_target =
		has_traced_peer(qp) && !command->facts.is_older &&
		was_visible(qp->peer->owner, REQUESTS | COMMAND_ENDS, since, model->now) &&
		model->now <= sight_end(qp->peer->owner) + NOTICE_DELAY_NS;
	enum command_turn turn = sees_target ? turn_at_target(model, command) : COMMAND_SENT;

	if (turn != COMMAND_SENT || !since)
		return turn;
	if (was_acknowledged(command))
		return sees_target ? COMMAND_UNPOLLED : COMMAND_ACKNOWLEDGED;
	if (port->gained_ts[PORT_NOT_READY] > since)
		return COMMAND_NO_RECEIVE;
	/* A card with no acknowledgement sends again, which its port's next reading shows. */
	if (port->topics & PORT_TOPIC(TIMEOUTS) && port->gained_ts[PORT_TIMEOUTS] < since)
		return model->now - since < OUTAGE_MIN_NS ? COMMAND_SENT
		       : command->is_signaled		  ? COMMAND_HOST_UNPOLLED
							  : COMMAND_NOT_RESENT;
	return command->is_signaled || port->gained_ts[PORT_TIMEOUTS] > since + NS_PER_SECOND
		       ? COMMAND_NOT_ARRIVED
		       : COMMAND_SENT;
}

static void note_turn(const struct model *model, struct command *command, enum command_turn turn)
{
	if (!command->latest_turn_ts)
		command->latest_turn_ts = sent_ts_of(command);
	else if (turn != command->latest_turn && command->latest_turn != COMMAND_SENT)
		command->latest_turn_ts = model->now;
	command->latest_turn = turn;
	if (model->now - command->latest_turn_ts < command->turn_ns)
		return;
	command->turn = turn;
	command->turn_ns = model->now - command->latest_turn_ts;
}

static void follow_qp(struct model *model, struct qp *qp)
{
	struct command *command;

	if (qp->end.ts || qp->has_failed || !qp->storage->user->is_initiator ||
	    model->now > sight_end(qp->owner) + NOTICE_DELAY_NS)
		return;
	/* They are in order of their tries, and not of their first ones. */
	TAILQ_FOREACH(command, &qp->storage->open, link) {
		if (!command->facts.is_older &&
		    sent_ts_of(command) + COMMAND_OVERDUE_NS > model->now)
			break;
		if (command->facts.id != UNKNOWN)
			note_turn(model, command, find_turn(model, command));
	}
}

void follow_turns(struct model *model)
{
	for_each_storage_qp(model, follow_qp);
}

void end_turns(struct model *model, struct command *command)
{
	const struct slow_command *facts = &command->facts;
	uint64_t *latest_ts = command->volume ? &command->volume->answered_ts
					      : &command->qp->storage->answered_ts;
	uint64_t answered_ts = *latest_ts;

	if (!facts->is_cancelled && !facts->is_outstanding)
		*latest_ts = model->now;
	if ((facts->latency < COMMAND_STALL_NS && !facts->is_cancelled) ||
	    facts->kind->is_by_keys || (facts->kind->is_target && has_traced_peer(command->qp)))
		return;
	if (facts->kind->is_target)
		command->turn = COMMAND_IN_TARGET;
	else if (command->turn == COMMAND_SENT && command->is_acknowledged)
		command->turn = COMMAND_ACKNOWLEDGED;
	command->was_overtaken = answered_ts > facts->ts + facts->latency / 2;
	ANNOUNCE(model, COMMAND_WAITED, .command = command);
}

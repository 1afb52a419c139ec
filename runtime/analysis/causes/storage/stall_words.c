/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A stall of storage commands as a finding, which says whose turn it is. */
#include "analysis/causes/storage/stalls.h"

static const char *far_name(const struct qp *qp)
{
	return qp->storage->user->is_nvme ? "target" : "server";
}

static const char *near_name(const struct qp *qp)
{
	return qp->storage->user->is_nvme ? "host" : "client";
}

static char *format_turn(char *text, const struct qp *qp, enum command_turn turn)
{
	const char *far = far_name(qp), *near = near_name(qp);

	switch (turn) {
	case COMMAND_HELD:
		return format_phrase(
			text,
			"It never left the %s in that time, for want of a usable connection or a free slot",
			near);
	case COMMAND_NOT_ARRIVED:
		return format_phrase(
			text,
			"It never arrived, as far as the %s knows: the %s's card did not acknowledge it",
			near, far);
	case COMMAND_NO_RECEIVE:
		return format_phrase(text, "It never arrived: the %s had no receive posted for it",
				     far);
	case COMMAND_NOT_RESENT:
		return format_phrase(
			text,
			"The %s seems to have it, since the %s's card has not had to send it again, and no answer has come",
			far, near);
	case COMMAND_HOST_UNPOLLED:
		return format_phrase(
			text,
			"The %s seems not to have polled its CQ: the send did not complete, and its card never had to send it again",
			near);
	case COMMAND_ACKNOWLEDGED:
		return format_phrase(
			text,
			"The %s has it, since its card acknowledged it, and no answer has come",
			far);
	case COMMAND_UNPOLLED:
		return format_phrase(
			text, "The %s has not polled it, though its card acknowledged the command",
			far);
	case COMMAND_UNSERVED:
		return format_phrase(
			text,
			"The %s has it and has not answered: it polled the call, and no thread took that up",
			far);
	case COMMAND_IN_TARGET:
		return format_phrase(
			text,
			"The %s has it and has not answered: it took the command up, so the time is its own or its disk's",
			far);
	case COMMAND_ANSWERED:
		return format_phrase(
			text,
			"The %s answered, and the reply did not arrive, or the %s did not poll it",
			far, near);
	default:
		return format_phrase(text, "The trace does not show whether it reached the %s",
				     far);
	}
}

static const char *advice_for(enum command_turn turn)
{
	switch (turn) {
	case COMMAND_HELD:
		return "Look at why the connection was lost, and at the paths' states, as with nvme list-subsys.";
	case COMMAND_NOT_ARRIVED:
	case COMMAND_HOST_UNPOLLED:
	case COMMAND_ANSWERED:
		return "Look at the links and switches between the two, and at the CPUs that poll.";
	case COMMAND_NO_RECEIVE:
		return "Give the target more receives, as with nvmet_rdma's srq_size, or give the hosts shorter queues.";
	case COMMAND_UNPOLLED:
		return "Look on the target for a CPU or a work queue that is blocked.";
	case COMMAND_UNSERVED:
		return "All the server's threads are busy or blocked: look at their stacks, and at the file system behind the export.";
	case COMMAND_SENT:
		return "Look at the other end's log. Recording it too shows where the command waits.";
	default:
		return "Look at the other end's log, and at the disk or the file system behind it.";
	}
}

static char *format_wait(char *text, const struct command_try *sent, uint64_t ns)
{
	const struct slow_command *facts = &sent->facts;
	const struct qp *qp = sent->qp;
	const char *operation = strcmp(facts->kind->kind, "I/O") ? facts->kind->kind : "command";
	const char *command = PHRASE("%s %s%s", strchr("AEIO", *operation) ? "an" : "a", operation,
				     !qp->summary.peer_address ? ""
				     : facts->kind->is_target
					     ? PHRASE(" from %s", qp->summary.peer_address)
					     : PHRASE(" for the %s %s at %s",
						      qp->storage->user->is_nvme ? "NVMe" : "NFS",
						      far_name(qp), qp->summary.peer_address));

	return format_phrase(
		text, "%s %s for %s%s", command,
		sent->turn == COMMAND_HELD ? "was held back" : "had no reply", DURATION(ns),
		facts->is_outstanding ? ", until the recording ended"
		: facts->is_cancelled ? PHRASE(", and the %s gave it up", near_name(qp))
				      : "");
}

static void add_other_turns(struct finding *finding, const struct stall *stall,
			    enum command_turn shown)
{
	uint64_t count = 0;

	for (int turn = 0; turn < COMMAND_TURNS; turn++)
		count += stall->turns[turn];
	if (count > 1)
		add_evidence(finding, "%s waited", COUNT(count, "command"));
	if (stall->turns[COMMAND_UNSERVED] && stall->turns[COMMAND_IN_TARGET])
		add_evidence(finding,
			     "the server's threads were held by %s, and %" PRIu64
			     " more found no thread",
			     COUNT(stall->turns[COMMAND_IN_TARGET], "call"),
			     stall->turns[COMMAND_UNSERVED]);
	else if (shown != COMMAND_IN_TARGET && stall->turns[COMMAND_IN_TARGET])
		add_evidence(finding,
			     "the %s had taken up %" PRIu64 " of them, and had not answered",
			     far_name(stall->qp), stall->turns[COMMAND_IN_TARGET]);
}

/* A port's counters are those of all its users. */
static bool is_known_by_counters(enum command_turn turn)
{
	return turn == COMMAND_NO_RECEIVE || turn == COMMAND_NOT_RESENT ||
	       turn == COMMAND_HOST_UNPOLLED;
}

void raise_command_stall(struct model *model, const struct stall *stall)
{
	const struct slow_command *longest = &stall->longest.facts;
	bool was_held =
		stall->witness.away_ns < COMMAND_OVERDUE_NS && longest->latency >= COMMAND_STALL_NS;
	struct command_try sent = was_held ? stall->longest : stall->witness;
	bool has_failed = stall->cancelled || stall->is_open;
	bool was_cut_short = !was_held && sent.away_ns < COMMAND_OVERDUE_NS;
	struct finding *finding;

	sent.turn = was_held ? COMMAND_HELD : sent.turn;
	finding = raise_on_qp(model, was_held ? stall->qp : sent.qp,
			      has_failed ? CAUSE_COMMAND_STALLED : CAUSE_COMMAND_DELAYED,
			      !is_known_by_counters(sent.turn),
			      MAX(stall->ts, model->result.first_ts), stall->identity);
	say(finding, "%s. %s.",
	    format_wait(SCRATCH_TEXT, &sent, was_held ? longest->latency : sent.away_ns),
	    was_cut_short ? "The target had closed the connection"
			  : format_turn(SCRATCH_TEXT, sent.qp, sent.turn));
	if (sent.facts.id != UNKNOWN)
		set_request(finding, "%s", format_command(SCRATCH_TEXT, &sent.facts));
	if (sent.facts.is_older)
		add_evidence(finding, "it was in flight already when the recording began");
	add_other_turns(finding, stall, sent.turn);
	if (stall->cancelled)
		add_evidence(finding, "the %s gave up %s, and the connection with them",
			     near_name(sent.qp), COUNT(stall->cancelled, "try|tries"));
	if (!was_held && (longest->retries || stall->longest.turn == COMMAND_HELD))
		add_evidence(
			finding, "the application waited up to %s%s", DURATION(longest->latency),
			longest->is_outstanding
				? ", and was still waiting"
				: PHRASE(", over %s", COUNT(longest->retries + 1, "try|tries")));
	advise(finding, "%s", advice_for(was_cut_short ? COMMAND_SENT : sent.turn));
	for_each_item(qp, stall->hit)
		add_qp(finding, qp);
	finding->from_ts = finding->onset_ts = stall->onset_ts;
	finding->last_ts = stall->last_ts;
	finding->lost_ns = longest->latency;
	finding->log_ts = stall->ts;
	finding->is_ongoing = stall->is_open;
	finding->recovered_ts = stall->is_open || longest->is_cancelled ? 0 : stall->last_ts;
}

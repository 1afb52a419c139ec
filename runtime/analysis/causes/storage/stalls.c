/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Storage commands that time out, are cancelled, are held back or have no reply. Those of one host
 * to one target are one stall, until they have been answered promptly for a while.
 */
#include "analysis/causes/storage/stalls.h"
#include "analysis/model/addresses.h"
#include "analysis/model/command_times.h"

/* What an owner has to do with one address. */
struct far_end {
	struct stall *latest;
	uint64_t shutdown_ts;
};

/* An admin queue that has got past enabling its controller. */
struct admin_queue {
	bool is_set_up;
};

DEFINE_LIST(stalls, stall);
static DEFINE_ATTACHMENT(admin_queue, qp);

static struct far_end *far_end_of(struct model *model, const struct qp *qp)
{
	uint64_t address = qp->storage->user->is_initiator ? hash_endpoint(&qp->cm_peer) : 0;

	return model_state(
		model, OWN_KEY,
		hash_pair(hash_pair(SCOPE(qp->owner), SCOPE(qp->storage->user)), address),
		sizeof(struct far_end));
}

/*
 * A host that is asked to reset or to disconnect shuts its controller down. One that recovers from
 * an error does not.
 */
void watch_shutdown(struct model *model, const struct event *event)
{
	const struct ibtap_command_record *record = &event->record->command;
	struct qp *qp = record->role == IBTAP_ROLE_NVME_HOST && !IBTAP_HAS(record, command, nsid)
				? qp_find(model, device_of(model, &record->head), record->qp_num)
				: NULL;
	struct far_end *far;

	if (!qp || !qp->storage)
		return;
	admin_queue_of(model, qp)->is_set_up |=
		!qp->summary.created_ts || is_operation(record, "IDENTIFY");
	if (!admin_queue_of(model, qp)->is_set_up || !is_operation(record, "PROPERTY_SET"))
		return;
	far = far_end_of(model, qp);
	far->shutdown_ts = model->now;
	if (far->latest && far->latest->cancelled_ts > qp->summary.created_ts &&
	    model->now - far->latest->cancelled_ts < AFTERMATH_NS)
		far->latest->was_asked_for = true;
}

static struct stall *stall_for(struct model *model, struct qp *qp, uint64_t ts)
{
	struct far_end *far = far_end_of(model, qp);
	bool was_asked_for =
		far->shutdown_ts > qp->summary.created_ts ||
		(far->shutdown_ts && time_apart(far->shutdown_ts, ts) < COMMAND_STALL_NS);

	if (far->latest &&
	    ts < far->latest->last_ts + (far->latest->was_asked_for ? 0 : AFTERMATH_NS))
		return far->latest;
	if (stalls_of(model, model)->all.count == FINDINGS_LISTED)
		return far->latest;
	far->latest = ARENA_NEW(&model->arena, struct stall);
	*far->latest = (struct stall){ .qp = keep_qp(qp),
				       .ts = ts,
				       .onset_ts = UINT64_MAX,
				       .identity = SCOPE(far),
				       .was_asked_for = was_asked_for };
	LIST_ADD(&model->arena, &stalls_of(model, model)->all, far->latest);
	return far->latest;
}

static void add_hit_qp(struct model *model, struct stall *stall, struct qp *qp)
{
	if (!qp || model_state(model, stall, SCOPE(qp), 0))
		return;
	model_state(model, stall, SCOPE(qp), 1);
	LIST_ADD(&model->arena, &stall->hit, keep_qp(qp));
}

/* Of the tries that have stalled, the first tells how the trouble began. */
static bool is_better_witness(const struct command_try *sent, const struct command_try *witness)
{
	if (MIN(sent->away_ns, witness->away_ns) < COMMAND_STALL_NS)
		return sent->away_ns > witness->away_ns;
	return sent->facts.ts + sent->facts.latency - sent->away_ns <
	       witness->facts.ts + witness->facts.latency - witness->away_ns;
}

static bool was_closed_by_peer(const struct qp *qp)
{
	return qp->end.how == END_CUT_OFF || (qp->peer_end.ts && qp->peer_end.ts <= qp->end.ts);
}

void watch_waiting_command(struct model *model, const struct event *event)
{
	const struct command *command = event->command;
	const struct slow_command *facts = &command->facts;
	uint64_t end_ts = facts->ts + facts->latency;
	struct command_try sent = { *facts, command->qp, command->turn,
				    command->turn == COMMAND_HELD
					    ? 0
					    : elapsed(sent_ts_of(command), end_ts) };
	struct stall *stall;

	/* A signal can end a young NFS call with no reply, and a reset ends any command. */
	if (facts->latency < COMMAND_STALL_NS &&
	    !(command->qp->storage->user->is_nvme &&
	      (sent.away_ns >= COMMAND_OVERDUE_NS || was_closed_by_peer(command->qp))))
		return;
	stall = stall_for(model, command->first_qp ?: command->qp, facts->ts);
	if (!stall)
		return;
	add_hit_qp(model, stall, command->qp);
	add_hit_qp(model, stall, mutual_peer(command->qp));
	if (!stall->witness.qp || is_better_witness(&sent, &stall->witness))
		stall->witness = sent;
	if (facts->latency >= stall->longest.facts.latency)
		stall->longest = sent;
	stall->ts = MIN(facts->ts, stall->ts);
	stall->onset_ts =
		MIN(MIN(facts->ts + COMMAND_STALL_NS, MIN(end_ts, command->qp->end.ts ?: end_ts)),
		    stall->onset_ts);
	stall->last_ts = MAX(end_ts, stall->last_ts);
	stall->turns[command->turn] += !facts->retries && sent.away_ns >= COMMAND_OVERDUE_NS;
	stall->cancelled += facts->is_cancelled;
	if (facts->is_cancelled && !stall->cancelled_ts)
		stall->cancelled_ts = end_ts;
	stall->is_open |= facts->is_outstanding;
	stall->has_stood_still |= !command->was_overtaken;
}

/* A slow disk with a deep queue answers all the while. */
static bool is_long_queue(const struct stall *stall)
{
	const struct slow_command *longest = &stall->longest.facts;

	return !stall->cancelled && !stall->has_stood_still &&
	       longest->latency / STALL_PER_MEDIAN <
		       histogram_quantile(&longest->kind->latency, 500);
}

void judge_stalls(struct model *model)
{
	for_each_item(stall, stalls_of(model, model)->all)
		if (!is_long_queue(stall) &&
		    !(stall->was_asked_for && stall->witness.away_ns < COMMAND_STALL_NS))
			raise_command_stall(model, stall);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A storage target whose SRQ runs dry. Its SRQ is mostly older than the recording, so its depth is
 * not known. But the host's send is then late or fails, while the host's port counts RNR NAKs.
 */
#include "analysis/causes/fabric/outage.h"
#include "analysis/model/pace.h"

/* The latest send of a port's hosts that may have been refused. */
struct late_send {
	struct qp *qp; /* NULL once it has been told of */
	struct span wait;
	bool has_failed;
};

static DEFINE_STATE(late_send, port);

static void raise_dry_srq(struct model *model, struct late_send *late)
{
	struct qp *qp = late->qp, *peer = mutual_peer(qp);
	const struct srq *srq = peer ? peer->srq : NULL;
	struct finding *finding =
		raise_on_qp(model, qp, CAUSE_SRQ_RAN_DRY, false, late->wait.from, SCOPE(late));

	say(finding, "the target at %s had no receive for a command, whose send %s %s. %s.",
	    qp->summary.peer_address ?: format_peer(SCRATCH_TEXT, qp),
	    late->has_failed ? "failed after" : "took", DURATION(length_of(late->wait)),
	    srq ? PHRASE("Its SRQ %u, which %s share, had run dry", srq->summary.srq,
			 COUNT(srq->qps.count, "QP"))
		: "A target lacks receives only if its queues share an SRQ, and that runs dry");
	add_evidence(finding, "%s counted RNR NAKs at that time, for all its users",
		     PORT_TEXT(port_of_qp(model, qp)));
	advise(finding,
	       "Make the target's SRQ larger, as with nvmet_rdma's srq_size, or give the hosts fewer or shorter queues.");
	add_qp(finding, peer);
	finding->last_ts = late->wait.to;
	finding->lost_ns = length_of(late->wait);
	late->qp = NULL;
}

/* NFS's credits see to it that the server has a receive. */
static void note_late_send(struct model *model, struct qp *qp, uint64_t since, bool has_failed)
{
	const struct kernel_user *user = qp->storage ? qp->storage->user : NULL;
	struct late_send *late;

	if (!user || !user->is_initiator || !user->polls_sends || user->calls_by_rpc ||
	    (mutual_peer(qp) && !qp->peer->srq))
		return;
	late = late_send_of(model, port_of_qp(model, qp));
	*late = (struct late_send){ keep_qp(qp), { since, model->now }, has_failed };
	if (port_of_qp(model, qp)->gained_ts[PORT_NOT_READY] > since)
		raise_dry_srq(model, late);
}

void watch_late_command(struct model *model, const struct event *event)
{
	if (model->now - event->ts >= COST_MIN_NS)
		note_late_send(model, event->qp, event->ts, false);
}

void watch_failed_command(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;

	if (!qp->end.ts && !qp->has_failed && qp->sends.count)
		note_late_send(model, qp, queue_at(&qp->sends, 0)->ts, true);
}

void confirm_refusals(struct model *model, const struct event *event)
{
	const struct ibtap_port_counter_record *record = &event->record->port_counter;
	int counter = port_counter_named(record->text, IBTAP_TAIL_BYTES(record));
	struct late_send *late;

	if (counter < 0 || port_counters[counter].topic != PORT_NOT_READY || !record->gained)
		return;
	late = late_send_of(model, port_of(model, device_of(model, &record->head), record->port));
	if (late->qp && late->wait.to > record->since)
		raise_dry_srq(model, late);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* UD and UC messages that succeed at a traced sender, and never arrive at a traced receiver. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/destinations.h"

enum drop {
	DROP_NONE,
	DROP_QKEY,
	DROP_TOO_LONG,
	DROP_NO_ROOM,
	DROP_EARLY,
	DROP_NO_RECEIVE,
	DROPS
};

/* The messages that were dropped for one reason, or for none: how many, and the first. */
struct outcome {
	uint64_t count;
	const struct qp *sender;
	struct request request; /* without its SGEs */
	uint64_t found;		/* the qkey sent, or the size of the receive that it met */
};

/* All that traced senders have sent to one QP. */
struct arrivals {
	struct qp *receiver;
	uint64_t sent, last_ts, pending;
	uint64_t received_before; /* its count of messages, as of `pending` */
	enum drop last;
	struct outcome outcomes[DROPS];
};

static DEFINE_ATTACHMENT(arrivals, qp);

static enum drop predict_drop(const struct event *event, const struct arrivals *arrivals,
			      uint64_t *found)
{
	const struct qp *sender = event->qp, *receiver = arrivals->receiver;
	const struct queue *receives = &receiver->inbox->queue;
	uint64_t length = event->request->length;

	if (is_datagram_qp(sender)) {
		*found = qkey_of(sender, &event->record->send);
		if (*found != UNKNOWN && receiver->path.qkey != UNKNOWN &&
		    *found != receiver->path.qkey)
			return DROP_QKEY;
		if (sender->device->active_mtu && length > sender->device->active_mtu)
			return DROP_TOO_LONG;
	}
	if (receiver->summary.state < IBTAP_QPS_RTR)
		return DROP_EARLY;
	if (receives->is_unsure)
		return DROP_NONE;
	if (receives->count <= arrivals->pending)
		return DROP_NO_RECEIVE;
	*found = queue_at(receives, arrivals->pending)->length;
	return is_datagram_qp(sender) && !receiver->srq && length + GRH_SIZE > *found ? DROP_NO_ROOM
										      : DROP_NONE;
}

void watch_datagram(struct model *model, const struct event *event)
{
	const struct request *request = event->request;
	struct qp *receiver = request->destination ? qp_at(model, event->qp, request->destination)
						   : event->qp->peer;
	struct arrivals *arrivals;
	struct outcome *outcome;
	uint64_t found = 0;

	if (!receiver || receiver->end.ts || receiver->summary.is_bypassed ||
	    receiver->summary.is_followed || receiver->summary.side != IBTAP_SIDE_USER ||
	    event->qp->summary.qp_type == UNKNOWN)
		return;
	arrivals = arrivals_of(model, receiver);
	arrivals->sent++;
	arrivals->receiver = receiver;
	arrivals->pending =
		elapsed(receiver->messages_received - arrivals->received_before, arrivals->pending);
	arrivals->received_before = receiver->messages_received;
	arrivals->last_ts = model->now;
	arrivals->last = predict_drop(event, arrivals, &found);
	arrivals->pending += !arrivals->last;
	outcome = &arrivals->outcomes[arrivals->last];
	if (outcome->count++)
		return;
	*outcome = (struct outcome){ 1, keep_qp(event->qp), *request, found };
	outcome->request.sge_count = 0;
}

static struct finding *raise_drop(struct model *model, const struct arrivals *arrivals,
				  enum drop drop)
{
	const struct outcome *outcome = &arrivals->outcomes[drop];
	struct finding *finding = raise_on_qp(
		model, outcome->sender,
		drop == DROP_NO_ROOM ? CAUSE_RECEIVE_TOO_SMALL : CAUSE_DATAGRAM_DROPPED,
		drop != DROP_NONE, outcome->request.ts,
		hash_pair(SCOPE(outcome->sender->owner) + drop, SCOPE(arrivals->receiver->owner)));

	finding->request_ts = outcome->request.ts;
	add_qp(finding, arrivals->receiver);
	set_request(finding, "%s", REQUEST_TEXT(&outcome->request));
	set_result(finding, "no error at the sender; %s sent to that QP, and it received %" PRIu64,
		   COUNT(arrivals->sent, "message was|messages were"),
		   arrivals->receiver->messages_received);
	return finding;
}

static struct finding *word_no_room(struct model *model, const struct arrivals *arrivals)
{
	const struct outcome *outcome = &arrivals->outcomes[DROP_NO_ROOM];
	struct finding *finding = raise_drop(model, arrivals, DROP_NO_ROOM);

	say(finding,
	    "%s met a receive of %s at %s, and needs %" PRIu64
	    ": a datagram's receive gives its first %d bytes to the GRH.",
	    OPERATION(&outcome->request), COUNT(outcome->found, "byte"),
	    QP_TEXT(arrivals->receiver), outcome->request.length + GRH_SIZE, GRH_SIZE);
	advise(finding, "Make each receive %d bytes larger than the largest datagram.", GRH_SIZE);
	return finding;
}

struct finding *explain_short_datagram(struct model *model, const struct failure *own,
				       const struct failure *other)
{
	(void)other;
	return is_datagram_qp(own->qp) && has_broken(own) &&
			       arrivals_of(model, own->qp)->outcomes[DROP_NO_ROOM].count
		       ? word_no_room(model, arrivals_of(model, own->qp))
		       : NULL;
}

static void word_drop(struct model *model, const struct arrivals *arrivals, enum drop drop,
		      uint64_t missing)
{
	const struct outcome *outcome = &arrivals->outcomes[drop];
	const struct qp *receiver = arrivals->receiver;
	const char *lost =
		PHRASE("%" PRIu64 " of %s to %s",
		       drop && outcome->count < missing ? outcome->count : missing,
		       COUNT(arrivals->sent, is_datagram_qp(receiver) ? "datagram" : "UC message"),
		       QP_TEXT(receiver));
	struct finding *finding = raise_drop(model, arrivals, drop);

	switch (drop) {
	case DROP_QKEY:
		say(finding,
		    "%s were dropped: they carry qkey 0x%" PRIx64 ", and that QP has qkey 0x%x.",
		    lost, outcome->found, receiver->path.qkey);
		return advise(finding, "Set wr.ud.remote_qkey to the receiver's qkey.");
	case DROP_TOO_LONG:
		say(finding,
		    "%s were dropped: the first has %s, and a datagram must fit the port's MTU of %u.",
		    lost, COUNT(outcome->request.length, "byte"),
		    outcome->sender->device->active_mtu);
		return advise(finding, "Split the message to fit the port's active_mtu.");
	case DROP_EARLY:
		say(finding, "%s were dropped: they were sent before that QP was in RTR.", lost);
		return advise(
			finding,
			"Send only once the receiver has said that it is ready, or send again.");
	case DROP_NO_RECEIVE:
		say(finding, "%s were dropped: they found no receive. It had been given %s in all.",
		    lost, COUNT(receiver->inbox->queue.posted, "receive"));
		return advise(
			finding,
			"Post receives first, and send no more than were posted: this transport does not wait for one.");
	default:
		say(finding,
		    "%s never arrived, though it had receives for them and nothing in their settings is wrong.",
		    lost);
		return advise(
			finding,
			"Look at the route between the two, and at the drop counters of the ports and switches.");
	}
}

static bool has_waited(const struct arrivals *arrivals, uint64_t end_ts)
{
	const struct qp *receiver = arrivals->receiver;
	const struct cq *cq = receiver->recv_cq;
	uint64_t since = MAX(receiver->received_ts, arrivals->last_ts) + DATAGRAM_WAIT_NS;

	return cq && end_ts > since &&
	       (cq->empty_from > since ||
		(cq->is_armed && cq->channel->wait_ts && !cq->channel->woken_ts));
}

/* Such a message cannot arrive, however long the receiver waits. */
static bool is_hopeless(enum drop drop)
{
	return drop == DROP_QKEY || drop == DROP_TOO_LONG || drop == DROP_NO_ROOM;
}

static void judge_arrivals(struct model *model, const struct arrivals *arrivals, uint64_t end_ts)
{
	const struct qp *receiver = arrivals->receiver, *sender;
	uint64_t missing = elapsed(receiver->messages_received, arrivals->sent);
	enum drop worst = DROP_NONE;

	for (enum drop drop = DROP_QKEY; drop < DROPS; drop++)
		if (arrivals->outcomes[drop].count > (worst ? arrivals->outcomes[worst].count : 0))
			worst = drop;
	sender = arrivals->outcomes[worst].sender;
	if (!missing || receiver->summary.traffic.errors || sender->has_failed ||
	    sender->summary.traffic.refused ||
	    !was_visible(receiver->owner, REQUESTS | EVERY_OBJECT,
			 arrivals->outcomes[worst].request.ts, end_ts))
		return;
	if ((!arrivals->last && missing * DATAGRAMS_PER_DROP < arrivals->sent) ||
	    !(is_hopeless(worst) || has_waited(arrivals, end_ts)))
		return;
	if (worst == DROP_NO_ROOM)
		word_no_room(model, arrivals);
	else
		word_drop(model, arrivals, worst, missing);
}

void judge_datagrams(struct model *model, const struct event *event)
{
	const struct qp *qp = event->qp;
	struct arrivals *arrivals = qp->transport->is_reliable ? NULL : arrivals_of(model, qp);

	if (!arrivals || !arrivals->sent)
		return;
	judge_arrivals(model, arrivals, qp->end.ts ?: event->ts);
	/* Senders whose datagrams all seemed to arrive may be folded. */
	release_qp(arrivals->outcomes[DROP_NONE].sender);
	arrivals->outcomes[DROP_NONE] = (struct outcome){ 0 };
	if (!qp->summary.traffic.errors)
		*arrivals = (struct arrivals){ 0 };
}

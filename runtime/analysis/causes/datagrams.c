/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* UD and UC messages that succeed at a traced sender, and never arrive at a traced receiver. */
#include "analysis/causes/failure.h"

/* The receiver must have looked for them so long after the last was sent. */
#define WAIT_NS (500 * NS_PER_MS)

enum {
	/* Protocols on datagrams send again, so fewer than one in so many is no finding. */
	LOSS_TOLERATED = 10
};

enum drop {
	DROP_NONE,
	DROP_QKEY,
	DROP_TOO_LONG,
	DROP_NO_ROOM,
	DROP_EARLY,
	DROP_NO_RECEIVE,
	DROPS
};

/* The messages of one fate: how many, and the first. */
struct fate {
	uint64_t count;
	const struct qp *sender;
	struct request request; /* without its SGEs */
	uint64_t found;		/* the qkey sent, or the size of the receive that it met */
};

/* All that traced senders have sent to one QP. */
struct mail {
	struct qp *receiver;
	uint64_t sent, last_ts, pending;
	uint64_t received_before; /* its count of messages, as of `pending` */
	enum drop last;
	struct fate fates[DROPS];
};

struct all_mail {
	LIST_OF(struct mail) list;
};

static DEFINE_ATTACHMENT(mail, qp);
static DEFINE_STATE(all_mail, model);

static enum drop fate_of(const struct news *news, const struct mail *mail, uint64_t *found)
{
	const struct qp *sender = news->qp, *receiver = mail->receiver;
	const struct queue *receives = &receiver->inbox->queue;
	uint64_t length = news->request->length;

	if (is_datagram_qp(sender)) {
		*found = qkey_of(sender, &news->record->send);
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
	if (receives->count <= mail->pending)
		return DROP_NO_RECEIVE;
	*found = queue_at(receives, mail->pending)->length;
	return is_datagram_qp(sender) && !receiver->srq && length + GRH_SIZE > *found ? DROP_NO_ROOM
										      : DROP_NONE;
}

void watch_datagram(struct model *model, const struct news *news)
{
	const struct request *request = news->request;
	struct qp *receiver = request->destination ? qp_at(model, news->qp, request->destination)
						   : news->qp->peer;
	struct mail *mail;
	struct fate *fate;
	uint64_t found = 0;

	if (!receiver || receiver->closed_ts || receiver->summary.is_bypassed ||
	    receiver->summary.side != IBTAP_SIDE_USER || news->qp->summary.qp_type == UNKNOWN)
		return;
	mail = mail_of(model, receiver);
	if (!mail->sent++)
		LIST_ADD(&model->arena, &all_mail_of(model, model)->list, mail);
	mail->receiver = receiver;
	mail->pending = elapsed(receiver->messages_received - mail->received_before, mail->pending);
	mail->received_before = receiver->messages_received;
	mail->last_ts = model->now;
	mail->last = fate_of(news, mail, &found);
	mail->pending += !mail->last;
	fate = &mail->fates[mail->last];
	if (fate->count++)
		return;
	*fate = (struct fate){ 1, news->qp, *request, found };
	fate->request.sge_count = 0;
}

static struct finding *raise_drop(struct model *model, const struct mail *mail, enum drop drop,
				  bool is_observed)
{
	const struct fate *fate = &mail->fates[drop];
	struct finding *finding = raise_on_qp(
		model, fate->sender,
		drop == DROP_NO_ROOM ? CAUSE_RECEIVE_TOO_SMALL : CAUSE_DATAGRAM_DROPPED,
		is_observed, fate->request.ts,
		hash_pair(SCOPE(fate->sender->owner) + drop, SCOPE(mail->receiver->owner)));

	finding->request_ts = finding->request_ts ?: fate->request.ts;
	set_request(model, finding, "%s", REQUEST_TEXT(&fate->request));
	set_result(model, finding,
		   "no error at the sender; %s sent to that QP, and it received %" PRIu64,
		   COUNT(mail->sent, "message was|messages were"),
		   mail->receiver->messages_received);
	return finding;
}

static struct finding *word_no_room(struct model *model, const struct mail *mail)
{
	const struct fate *fate = &mail->fates[DROP_NO_ROOM];
	struct finding *finding = raise_drop(model, mail, DROP_NO_ROOM, true);

	say(model, finding,
	    "%s met a receive of %s at %s, and needs %" PRIu64
	    ": a datagram's receive gives its first %d bytes to the GRH.",
	    OPERATION(&fate->request), COUNT(fate->found, "byte"), QP_TEXT(model, mail->receiver),
	    fate->request.length + GRH_SIZE, GRH_SIZE);
	advise(model, finding, "Make each receive %d bytes larger than the largest datagram.",
	       GRH_SIZE);
	return finding;
}

struct finding *explain_short_datagram(struct model *model, const struct failure *own,
				       const struct failure *other)
{
	(void)other;
	return is_datagram_qp(own->qp) && has_broken(own) &&
			       mail_of(model, own->qp)->fates[DROP_NO_ROOM].count
		       ? word_no_room(model, mail_of(model, own->qp))
		       : NULL;
}

static void word_drop(struct model *model, const struct mail *mail, enum drop drop,
		      uint64_t missing)
{
	const struct fate *fate = &mail->fates[drop];
	const struct qp *receiver = mail->receiver;
	const char *lost = PHRASE(
		"%" PRIu64 " of %s to %s", drop && fate->count < missing ? fate->count : missing,
		COUNT(mail->sent, is_datagram_qp(receiver) ? "datagram" : "UC message"),
		QP_TEXT(model, receiver));
	struct finding *finding = raise_drop(model, mail, drop, drop);

	switch (drop) {
	case DROP_QKEY:
		say(model, finding,
		    "%s were dropped: they carry qkey 0x%" PRIx64 ", and that QP has qkey 0x%x.",
		    lost, fate->found, receiver->path.qkey);
		return advise(model, finding, "Set wr.ud.remote_qkey to the receiver's qkey.");
	case DROP_TOO_LONG:
		say(model, finding,
		    "%s were dropped: the first has %s, and a datagram must fit the port's MTU of %u.",
		    lost, COUNT(fate->request.length, "byte"), fate->sender->device->active_mtu);
		return advise(model, finding, "Split the message to fit the port's active_mtu.");
	case DROP_EARLY:
		say(model, finding, "%s were dropped: they were sent before that QP was in RTR.",
		    lost);
		return advise(
			model, finding,
			"Send only once the receiver has said that it is ready, or send again.");
	case DROP_NO_RECEIVE:
		say(model, finding,
		    "%s were dropped: they found no receive. It had been given %s in all.", lost,
		    COUNT(receiver->inbox->queue.posted, "receive"));
		return advise(
			model, finding,
			"Post receives first, and send no more than were posted: this transport does not wait for one.");
	default:
		say(model, finding,
		    "%s never arrived, though it had receives for them and nothing in their settings is wrong.",
		    lost);
		return advise(
			model, finding,
			"Look at the route between the two, and at the drop counters of the ports and switches.");
	}
}

static bool has_waited(const struct mail *mail)
{
	const struct qp *receiver = mail->receiver;
	const struct cq *cq = receiver->recv_cq;
	uint64_t since =
		(receiver->received_ts > mail->last_ts ? receiver->received_ts : mail->last_ts) +
		WAIT_NS;
	uint64_t end_ts = receiver->closed_ts ?: sight_end(receiver->owner, IBTAP_SIDE_USER);

	return cq && end_ts > since &&
	       (cq->empty_from > since ||
		(cq->is_armed && cq->channel->wait_ts && !cq->channel->woken_ts));
}

/* Such a message cannot arrive, however long the receiver waits. */
static bool is_hopeless(enum drop drop)
{
	return drop == DROP_QKEY || drop == DROP_TOO_LONG || drop == DROP_NO_ROOM;
}

static void judge_mail(struct model *model, const struct mail *mail)
{
	const struct qp *receiver = mail->receiver, *sender;
	uint64_t missing = elapsed(receiver->messages_received, mail->sent);
	enum drop worst = DROP_NONE;

	for (enum drop drop = DROP_QKEY; drop < DROPS; drop++)
		if (mail->fates[drop].count > (worst ? mail->fates[worst].count : 0))
			worst = drop;
	sender = mail->fates[worst].sender;
	if (!missing || receiver->summary.finding || sender->summary.finding ||
	    sender->has_failed || sender->summary.traffic.refused ||
	    receiver->device->host->is_partial ||
	    has_gap(model, receiver->owner, IBTAP_SIDE_USER, IBTAP_RING_DATA,
		    mail->fates[worst].request.ts,
		    receiver->closed_ts ?: sight_end(receiver->owner, IBTAP_SIDE_USER)))
		return;
	if ((!mail->last && missing * LOSS_TOLERATED < mail->sent) ||
	    !(is_hopeless(worst) || has_waited(mail)))
		return;
	if (worst == DROP_NO_ROOM)
		word_no_room(model, mail);
	else
		word_drop(model, mail, worst, missing);
}

static bool may_matter(const struct mail *mail)
{
	return !mail->receiver->marks.is_folding || mail->receiver->messages_received < mail->sent;
}

void spare_mail(struct model *model, const struct news *news)
{
	struct all_mail *all = all_mail_of(model, model);

	(void)news;
	LIST_FILTER(all->list, may_matter);
	for (size_t i = 0; i < all->list.count; i++) {
		spare_qp(all->list.at[i]->receiver);
		for (enum drop drop = DROP_NONE; drop < DROPS; drop++)
			spare_qp(all->list.at[i]->fates[drop].sender);
	}
}

void judge_datagrams(struct model *model, const struct news *news)
{
	const struct all_mail *all = all_mail_of(model, model);

	(void)news;
	for (size_t i = 0; i < all->list.count; i++)
		judge_mail(model, all->list.at[i]);
}

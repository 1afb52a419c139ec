/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes at the receiver: no receive, a late one, or one that is too small. */
#include "analysis/causes/connection/failure.h"

enum {
	DRAINERS_SHOWN = 3,
};

/* The codes go 0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12 ... ms, and 0 comes after 31. */
static uint64_t rnr_timer_ns(uint32_t code)
{
	if (code > 31)
		return 0;
	if (code == 1)
		return 10000;
	code = code ?: 32;
	return (code % 2 ? 15000ull : 10000ull) << code / 2;
}

static void add_rnr_settings(struct finding *finding, const struct qp *qp, const struct qp *peer)
{
	uint32_t code = peer->path.min_rnr_timer, retries = qp->path.rnr_retry;

	if (code != UNKNOWN)
		add_evidence(
			finding,
			"the sender has rnr_retry %s%s; the receiver has min_rnr_timer %u, which means %s",
			SETTING(retries), retries == RETRY_FOR_EVER ? " (for ever)" : "", code,
			DURATION(rnr_timer_ns(code)));
}

/* When a QP's latest stall ended. The requests that waited behind it are part of it. */
struct stall {
	uint64_t ts;
};

static DEFINE_ATTACHMENT(stall, qp);

void check_rnr_stall(struct model *model, const struct event *event)
{
	const struct request *request = event->request;
	const struct qp *qp = event->qp;
	uint64_t timer, late, wait = model->now - request->ts;
	uint64_t silence = elapsed(qp->send_completion_ts, model->now);
	struct finding *finding;

	if (!qp->peer || !is_reliably_connected(qp) || qp->transport->succeeds_unconfirmed ||
	    qp_was_refused(model, qp))
		return;
	timer = rnr_timer_ns(qp->peer->path.min_rnr_timer);
	late = elapsed(request->ts + clock_slack(qp, qp->peer), qp->peer->inbox->refill_ts);
	/* A completion before this one shows that the queue was moving. */
	if (!late || wait < timer - timer / 10 || silence < timer / 2 ||
	    request->ts < stall_of(model, qp)->ts ||
	    (timer < LONG_RNR_TIMER_NS && (late < LATE_RECEIVE_NS || silence < LATE_RECEIVE_NS)) ||
	    !was_visible(qp->peer->owner, REQUESTS, 0, model->now))
		return;
	stall_of(model, qp)->ts = model->now;
	finding = raise_on_qp(model, qp, CAUSE_RNR_STALL, late >= NS_PER_MS, request->ts,
			      hash_pair(SCOPE(qp->owner), SCOPE(qp->peer->owner)));
	say(finding, "%s took %s, because the peer, %s, posted its receive %s late%s.",
	    OPERATION(request), DURATION(wait), QP_TEXT(qp->peer), DURATION(late),
	    timer < LONG_RNR_TIMER_NS ? ""
				      : PHRASE(" and its min_rnr_timer %u makes each retry wait %s",
					       qp->peer->path.min_rnr_timer, DURATION(timer)));
	finding->request_ts = request->ts;
	finding->lost_ns = wait;
	cite(finding, qp->peer->inbox->refill_ts, "the peer posted the receive");
	set_request(finding, "%s", REQUEST_TEXT(request));
	set_result(finding, "SUCCESS, %s after the receive was there",
		   DURATION(elapsed(late, wait)));
	add_rnr_settings(finding, qp, qp->peer);
	advise(finding, "Post receives before the peer sends%s.",
	       timer < LONG_RNR_TIMER_NS
		       ? ""
		       : ", and set the receiver's min_rnr_timer to a short wait, such as 12 (0.64 ms)");
}

static uint64_t messages_taken(const struct qp *qp)
{
	return MAX(qp->peer ? qp->peer->messages : 0, qp->messages_received);
}

static void add_drainers(struct finding *finding, const struct srq *srq)
{
	const struct qp *top[DRAINERS_SHOWN + 1] = { 0 };

	for_each_item(qp, srq->qps) {
		size_t place = DRAINERS_SHOWN;

		for (; place &&
		       (!top[place - 1] || messages_taken(top[place - 1]) < messages_taken(qp));
		     place--)
			top[place] = top[place - 1];
		top[place] = qp;
	}
	for (size_t i = 0; i < DRAINERS_SHOWN && top[i] && messages_taken(top[i]); i++)
		add_evidence(finding, "%s came for its QP %u%s",
			     COUNT(messages_taken(top[i]), "message"), top[i]->summary.qp_num,
			     top[i]->peer ? PHRASE(", from %s", QP_TEXT(top[i]->peer)) : "");
}

/* Only the count of the peer's receives picks one message out of several with the same wr_id. */
#define WAITER(own, request) \
	((request)->is_starved ? OPERATION(request) : ANY_SUSPECT(own, request))

static void word_empty_srq(struct finding *finding, const struct failure *own,
			   const struct request *request)
{
	const struct srq *srq = peer_of(own)->srq;

	say(finding, "%s found SRQ %u of %s empty%s.", WAITER(own, request), srq->summary.srq,
	    srq->owner->summary.label,
	    srq->inbox.queue.is_unsure ? ""
				       : PHRASE(": it had been given %s, and holds %s",
						COUNT(own->peer_receives, "receive"),
						SETTING(srq->summary.recv.depth)));
	add_drainers(finding, srq);
	if (srq->limit != UNKNOWN)
		add_evidence(finding, "its srq_limit is %u%s", srq->limit,
			     srq->limit ? "" : ", so no event warns that it runs low");
	advise(finding,
	       "Refill the SRQ as its receives complete, and size it for the bursts of all its QPs together.");
}

static void word_empty_queue(struct finding *finding, const struct failure *own,
			     const struct request *request)
{
	const struct qp *peer = peer_of(own);

	say(finding, "%s found no receive at the peer, %s%s.", WAITER(own, request), QP_TEXT(peer),
	    request->is_starved
		    ? PHRASE(": it was message %" PRIu64 ", and the peer had posted %s",
			     request->ordinal + 1,
			     COUNT(MIN(own->peer_receives, request->ordinal), "receive"))
		    : "");
	add_evidence(finding, "the peer's receive depth is %s", SETTING(peer->summary.recv.depth));
	advise(finding, "Post receives before the peer sends%s.",
	       own->qp->transport->succeeds_unconfirmed ? ": on iWARP the sender cannot wait"
	       : own->qp->path.rnr_retry == RETRY_FOR_EVER
		       ? ", and send no more than were posted"
		       : ", or raise rnr_retry so that the sender waits");
}

/* A receive that came too late is flushed, where one in time would have had the message. */
static bool was_passed_over(const struct failure *own)
{
	return own->is_after_success && peer_of(own)->summary.traffic.flushes;
}

static const struct request *waiting_message(const struct failure *own)
{
	const struct request *message = NULL;

	for_each_suspect(request, &own->sends) {
		if (request->is_starved &&
		    (peer_of(own)->srq || request->ordinal >= own->peer_receives ||
		     was_passed_over(own)))
			return request;
		if (request->is_message && (!message || request->is_starved > message->is_starved))
			message = request;
	}
	return has_status(own) ? message : NULL;
}

struct finding *explain_no_receive(struct model *model, const struct failure *own,
				   const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = peer_of(own);
	const struct request *request = peer ? waiting_message(own) : NULL;
	bool is_told = own->status == IBTAP_STATUS_RNR_RETRY_EXC_ERR;
	bool has_failed = is_told || ((own->is_after_success || was_cut_short(own)) &&
				      (own->is_peer_starving || was_passed_over(own)));
	bool waits = !has_failed && qp->path.rnr_retry >= RETRY_FOR_EVER;
	struct finding *finding;

	if (!request || (!has_failed &&
			 (!is_hung(own, request) || !own->is_peer_starving || has_broken(other))))
		return NULL;
	if (!is_told && !was_visible(peer->owner, REQUESTS, 0, own->ts))
		return NULL;
	finding = (request->is_starved ? blame : blame_any)(
		model, own, request,
		waits	    ? CAUSE_RNR_HANG
		: peer->srq ? CAUSE_SRQ_EMPTY
			    : CAUSE_NO_RECEIVE_POSTED,
		request->is_starved && (has_failed || waits), SCOPE(peer->srq));
	if (peer->srq)
		word_empty_srq(finding, own, request);
	else
		word_empty_queue(finding, own, request);
	if (own->peer_post_ts > request->ts)
		add_evidence(finding, "the peer's latest receive was posted %s after this request",
			     DURATION(own->peer_post_ts - request->ts));
	add_rnr_settings(finding, qp, peer);
	return finding;
}

const struct request *receive_for(const struct request *message, const struct failure *receiver)
{
	const struct request *receive = first_suspect(&receiver->receives);
	const struct qp *qp = receiver->qp;

	if (!message->is_message || message->opcode == IBTAP_WR_RDMA_WRITE_WITH_IMM)
		return NULL;
	if (qp->srq || receiver->receives.is_unsure || !qp->peer || qp->peer->sends.is_unsure)
		return receive;
	if (!receiver->receives.count)
		return NULL;
	receive = queue_at(&receiver->receives, 0);
	if (message->ordinal - receive->ordinal >= receiver->receives.count)
		return NULL;
	return queue_at(&receiver->receives, message->ordinal - receive->ordinal);
}

static bool may_be_length_error(const struct failure *own, const struct failure *other)
{
	/* siw fails a message whose receiver disconnects while it is still being sent. */
	if (own->status == IBTAP_STATUS_LOC_QP_OP_ERR)
		return own->qp->transport->succeeds_unconfirmed;
	if (has_status(own))
		return own->status == IBTAP_STATUS_REM_INV_REQ_ERR ||
		       own->status == IBTAP_STATUS_REM_OP_ERR;
	return own->is_after_success || has_broken(other);
}

/* The receiver alone knows that the message was longer, but not by how much. */
static struct finding *explain_from_receiver(struct model *model, const struct failure *own)
{
	const struct request *receive = first_suspect(&own->receives);
	struct finding *finding;

	if (own->status != IBTAP_STATUS_LOC_LEN_ERR || !receive || first_suspect(&own->sends))
		return NULL;
	finding = blame(model, own, receive, CAUSE_RECEIVE_TOO_SMALL, false, 0);
	say(finding,
	    "a message was longer than its receive of %s. The trace does not hold the send, so its size is unknown.",
	    COUNT(receive->length, "byte"));
	if (own->qp->summary.qp_type == IBTAP_QPT_UD)
		add_evidence(finding, "a datagram's receive gives its first %d bytes to the GRH",
			     GRH_SIZE);
	advise(finding, "Post larger receives. To see the message's size, record the sender too.");
	return finding;
}

struct finding *explain_short_receive(struct model *model, const struct failure *own,
				      const struct failure *other)
{
	if (!other ||
	    (!qp_is_recorded(other->qp) && !other->is_sampled && !other->qp->inbox->queue.posted))
		return explain_from_receiver(model, own);
	if (!may_be_length_error(own, other))
		return NULL;
	for_each_suspect(message, &own->sends) {
		const struct request *receive = receive_for(message, other);
		const struct inbox *inbox = other->qp->inbox;
		uint64_t room = receive ? receive->length : inbox->largest;
		struct finding *finding;

		if (!message->is_message || message->opcode == IBTAP_WR_RDMA_WRITE_WITH_IMM ||
		    !inbox->queue.posted || message->length <= room)
			continue;
		finding = blame(model, own, message, CAUSE_RECEIVE_TOO_SMALL,
				receive || !inbox->queue.is_unsure, 0);
		say(finding, "%s met a receive of %s%s at the peer, %s.", OPERATION(message),
		    receive ? "" : "at most ", COUNT(room, "byte"), QP_TEXT(other->qp));
		cite(finding, receive ? receive->ts : 0, "the peer posted the receive");
		if (receive)
			add_evidence(finding, "the peer had posted: %s", REQUEST_TEXT(receive));
		advise(finding,
		       "Make each receive as large as the largest message, or split the message.");
		return finding;
	}
	return NULL;
}

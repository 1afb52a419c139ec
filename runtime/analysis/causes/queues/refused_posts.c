/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A post that was refused, and never repeated. A program may well post until its queue is full,
 * poll, and post the same request again.
 */
#include "analysis/causes/queues/requests.h"
#include "analysis/model/posts.h"

/* A queue's latest refused request. Those that are refused while it waits are repeated if it is. */
struct refused_post {
	struct finding *finding;
	struct request request; /* without its further SGEs */
	struct qp *sender;	/* NULL for a receive */
	uint64_t repeat_ts;	/* or 0 */
	uint32_t depth, others; /* the latter are the requests that its thread has posted since */
	uint32_t repeats;	/* of all the queue's refused requests */
};

static DEFINE_STATE(refused_post, queue);

static uint32_t depth_of(const struct refusal *refusal)
{
	return refusal->inbox ? refusal->inbox->summary->depth : refusal->qp->summary.send.depth;
}

static uint32_t run_before(const struct refusal *refusal)
{
	return refusal->first ? queue_at(refusal->queue, refusal->first - 1)->run : 0;
}

static void word_full_send_queue(struct finding *finding, const struct refusal *refusal)
{
	const struct queue *queue = refusal->queue;
	const struct cq *cq = refusal->qp->send_cq;
	const struct request *oldest = queue_at(queue, 0);

	say(finding,
	    "the send queue was full: it was granted depth %s, held %s%s, and was offered %u more.",
	    SETTING(depth_of(refusal)), queue->is_unsure ? "at least " : "",
	    COUNT(refusal->first, "outstanding request"), queue->count - refusal->first);
	if (!refusal->first)
		return advise(finding, "Post shorter chains, or ask for a larger max_send_wr.");
	add_evidence(finding, "the oldest was posted %s earlier%s",
		     DURATION(finding->ts - oldest->ts),
		     oldest->is_starved ? ", and the peer had no receive for it" : "");
	add_evidence(finding, "the unsignaled run at its end is %u long", run_before(refusal));
	if (cq && cq->polled_ts < oldest->ts)
		add_evidence(finding, "no completion was taken from its CQ since then");
	advise(finding,
	       "Check what each post returns. When the queue is full, poll for completions, and post the request again.");
}

static void word_refusal(struct finding *finding, const struct refusal *refusal,
			 const struct request *request)
{
	switch (finding->kind) {
	case CAUSE_UNSIGNALED_OVERFLOW:
		return word_overflow(finding, refusal->qp, run_before(refusal));
	case CAUSE_SEND_QUEUE_FULL:
		return word_full_send_queue(finding, refusal);
	case CAUSE_RECEIVE_QUEUE_FULL:
		say(finding, "the %s was full: it was granted depth %u, and held %s.",
		    refusal->srq ? PHRASE("SRQ %u", refusal->srq->summary.srq) : "receive queue",
		    depth_of(refusal), COUNT(refusal->first, "receive"));
		return advise(
			finding,
			"Post a receive only when one has completed, or ask for a deeper queue.");
	case CAUSE_WRONG_QP_STATE:
		say(finding, "a send was posted in state %s, but needs RTS.",
		    NAMED(QPS, refusal->qp->summary.state));
		return advise(finding, "Move the QP through INIT and RTR to RTS first.");
	default:
		say(finding,
		    "%s was refused with %s, and breaks none of the limits that the trace knows.",
		    request ? OPERATION(request) : "a request", ERRNO_TEXT(refusal->record->error));
		if (refusal->inbox && refusal->qp && refusal->qp->srq)
			add_evidence(finding, "the QP takes its receives from SRQ %u",
				     refusal->qp->summary.srq);
		advise(finding,
		       refusal->queue->is_unsure
			       ? "Start recording before the queue is made, so that its limits are known."
			       : "Check that the device and this type of QP support the opcode, its flags and its length.");
	}
}

/* For requests that break no rule themselves. */
static enum cause cause_of(const struct refusal *refusal)
{
	const struct queue *queue = refusal->queue;
	int error = refusal->record->error;
	bool is_full = queue->count > depth_of(refusal)
			       ? error != EINVAL
			       : !refusal->inbox && queue->count && queue->is_unsure &&
					 (error == ENOMEM || error == ENOSPC);

	/* The kernel side knows no more than this of a program's post. */
	if (refusal->first == queue->count && !refusal->inbox &&
	    refusal->qp->summary.state < IBTAP_QPS_RTS)
		return CAUSE_WRONG_QP_STATE;
	if (!is_full)
		return CAUSE_UNEXPLAINED;
	if (refusal->inbox)
		return CAUSE_RECEIVE_QUEUE_FULL;
	/* A software device frees slots by itself, so there a full queue has really stalled. */
	return !queue->is_unsure && !refusal->qp->device->is_software && refusal->first &&
			       run_before(refusal) >= refusal->first
		       ? CAUSE_UNSIGNALED_OVERFLOW
		       : CAUSE_SEND_QUEUE_FULL;
}

static struct finding *raise_refusal(struct model *model, const struct refusal *refusal,
				     enum cause cause, const struct request *request)
{
	bool is_observed = !refusal->queue->is_unsure ||
			   (cause != CAUSE_SEND_QUEUE_FULL && cause != CAUSE_RECEIVE_QUEUE_FULL);
	struct finding *finding =
		refusal->qp ? raise_on_qp(model, refusal->qp, cause, is_observed, model->now,
					  SCOPE(refusal->queue))
			    : raise_finding(model, refusal->srq->owner,
					    device_of(model, &refusal->record->head), cause,
					    is_observed, model->now, SCOPE(refusal->queue));

	if (request) {
		finding->request_ts = request->ts;
		set_request(finding, "%s", REQUEST_TEXT(request));
	}
	set_result(finding, "the post was refused with %s, and the trace shows no repeat",
		   ERRNO_TEXT(refusal->record->error));
	if (refusal->qp)
		add_to_story(model, refusal->qp, "a post was refused with %s",
			     ERRNO_TEXT(refusal->record->error));
	return finding;
}

/*
 * A ring of buffers comes back to the same request too, but only after a queue's depth of others.
 * Until then, a program that has repeated a request before may still repeat this one.
 */
static void update(struct model *model, struct refused_post *post, struct queue *queue)
{
	queue->is_watched = !post->repeat_ts && post->request.ts && post->others < post->depth;
	post->finding->is_withdrawn = post->repeat_ts || (post->repeats && queue->is_watched);
	if (post->sender)
		qp_faults_of(model, post->sender)->has_refused_send = !post->finding->is_withdrawn;
}

/* A program may count its attempts in wr_id, so that need be the same only after other requests. */
void watch_repeated_post(struct model *model, const struct event *event)
{
	struct refused_post *post = refused_post_of(model, event->queue);
	const struct request *request = event->request, *refused = &post->request;

	if (request->opcode == refused->opcode && request->length == refused->length &&
	    request->sge.addr == refused->sge.addr &&
	    request->remote_addr == refused->remote_addr &&
	    (!post->others || request->wr_id == refused->wr_id)) {
		post->repeat_ts = model->now;
		post->repeats++;
	} else if (request->tid == refused->tid) {
		post->others++;
	}
	update(model, post, event->queue);
}

void watch_refused_post(struct model *model, const struct event *event)
{
	const struct refusal *refusal = event->refusal;
	struct queue *queue = refusal->queue;
	struct qp *qp = keep_qp(refusal->qp);
	struct refused_post *post = refused_post_of(model, queue);
	const struct request *first =
		refusal->first < queue->count ? queue_at(queue, refusal->first) : NULL;
	struct offer offer = { first, qp,
			       refusal->inbox ? refusal->inbox->max_sge
					      : refusal->qp->max_send_sge };
	const struct rule *rule = NULL;
	enum cause cause;

	for (uint32_t i = refusal->first; i < queue->count && !rule; i++) {
		offer.request = queue_at(queue, i);
		rule = broken_rule(&offer);
	}
	offer.request = rule ? offer.request : first;
	cause = rule ? rule->cause : cause_of(refusal);
	/* After a refused change, an error or a close, refusals are only a consequence. */
	if (qp &&
	    (qp_faults_of(model, qp)->bad_change ||
	     (!rule && cause != CAUSE_WRONG_QP_STATE && (qp_has_failed(model, qp) || qp->end.ts))))
		return;
	/* siw refuses sends while its connection is being closed, and flushes them afterwards. */
	if (qp && !rule && qp->transport->ends_with_peer && refusal->record->error == ENOTCONN)
		return note_lost_connection(model, qp, ENOTCONN);
	if (post->finding && post->finding->kind == cause && post->repeats >= REPEATS_TRUSTED)
		return;
	if (post->finding && post->finding->kind == cause &&
	    (!post->repeat_ts || (first && post->repeat_ts >= first->ts))) {
		add_repeats(post->finding, 1, model->now);
		post->others -=
			queue->is_watched ? MIN(post->others, queue->count - refusal->first) : 0;
		post->repeats -= !!post->repeat_ts;
		post->repeat_ts = 0;
		return update(model, post, queue);
	}
	*post = (struct refused_post){ raise_refusal(model, refusal, cause, offer.request),
				       first ? *offer.request : (struct request){ 0 },
				       refusal->inbox ? NULL : qp, .depth = depth_of(refusal),
				       .repeats = post->repeats };
	if (rule)
		rule->word(post->finding, &offer);
	else
		word_refusal(post->finding, refusal, first);
	update(model, post, queue);
}

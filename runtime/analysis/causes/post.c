/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in a request itself, or in how full its queue is. Drivers disagree on the errno. */
#include "analysis/causes/failure.h"

/* A request, and the limits of the queue that it went to. */
struct offer {
	const struct request *request;
	const struct qp *qp; /* NULL for an SRQ */
	uint32_t max_sge;
};

/* What a QP's send queue has been through. */
struct send_history {
	uint64_t run_from, run_to, longest_run; /* of the unsignaled runs that outgrew it */
	bool was_full;
};

static DEFINE_ATTACHMENT(send_history, qp);

static bool is_too_early(const struct offer *offer)
{
	return offer->request->state < IBTAP_QPS_RTS;
}

static void word_too_early(struct model *model, struct finding *finding, const struct offer *offer)
{
	const struct request *request = offer->request;
	const struct qp *qp = offer->qp;
	bool is_receive = request->opcode == UNKNOWN;

	say(model, finding, "%s was posted in state %s, but needs %s.", OPERATION(request),
	    NAMED(QPS, request->state), is_receive ? "INIT or later" : "RTS");
	if (qp->state_ts && qp->state_ts <= request->ts) {
		add_evidence(model, finding, "%s %s%s %s before the post", qp->owner->summary.label,
			     qp->state_site ? PHRASE("moved it to %s", NAMED(QPS, request->state))
					    : "created it",
			     SITE_TEXT(qp->state_site), DURATION(request->ts - qp->state_ts));
		set_site(model, finding, qp->state_site, "the state was set");
	}
	advise(model, finding,
	       is_receive
		       ? "Move the QP to INIT first."
		       : "Move the QP through INIT and RTR to RTS first; with rdma_cm, wait for ESTABLISHED.");
}

static bool has_too_much_inline(const struct offer *offer)
{
	return offer->request->is_inline && !offer->request->is_sampled &&
	       offer->qp->max_inline != UNKNOWN && offer->request->length > offer->qp->max_inline;
}

static void word_inline(struct model *model, struct finding *finding, const struct offer *offer)
{
	say(model, finding, "%s was posted inline, but the QP was granted %s of inline data.",
	    OPERATION(offer->request), COUNT(offer->qp->max_inline, "byte"));
	if (offer->qp->asked_inline != UNKNOWN)
		add_evidence(model, finding, "it was created with max_inline_data %u",
			     offer->qp->asked_inline);
	advise(model, finding,
	       "Ask for more max_inline_data, or post the larger messages from an MR.");
}

static bool has_too_many_sges(const struct offer *offer)
{
	return offer->max_sge != UNKNOWN && (uint32_t)offer->request->num_sge > offer->max_sge;
}

static void word_sges(struct model *model, struct finding *finding, const struct offer *offer)
{
	say(model, finding, "%s has %d SGEs, but its queue was granted %u per request.",
	    OPERATION(offer->request), offer->request->num_sge, offer->max_sge);
	advise(model, finding, "Ask for a larger %s, or split the request.",
	       !offer->qp			   ? "max_sge"
	       : offer->request->opcode == UNKNOWN ? "max_recv_sge"
						   : "max_send_sge");
}

static bool is_misaligned(const struct offer *offer)
{
	return (is_atomic(offer->request->opcode) ||
		offer->request->opcode == IBTAP_WR_ATOMIC_WRITE) &&
	       offer->request->remote_addr % 8;
}

static void word_misaligned(struct model *model, struct finding *finding, const struct offer *offer)
{
	say(model, finding, "%s targets 0x%" PRIx64 ", which is %s past a multiple of 8.",
	    OPERATION(offer->request), offer->request->remote_addr,
	    COUNT(offer->request->remote_addr % 8, "byte"));
	advise(model, finding, "Align the target of an atomic operation to 8 bytes.");
}

static bool needs_answer(uint32_t opcode)
{
	return is_read(opcode) || is_atomic(opcode);
}

/* NULL if the QP's type and settings, and its device, allow the request. */
static char *format_ban(char *text, const struct offer *offer)
{
	const struct request *request = offer->request;
	const struct qp *qp = offer->qp;
	uint32_t opcode = request->opcode, type;
	const struct ibtap_limits_record *limits;

	if (opcode == UNKNOWN)
		return NULL;
	type = qp->summary.qp_type;
	limits = &qp->device->limits;
	if ((type == IBTAP_QPT_UC && needs_answer(opcode)) ||
	    (type == IBTAP_QPT_UD && remote_right(opcode)))
		return format_phrase(text, "a QP of type %s has no such operation",
				     NAMED(QPT, type));
	/* A card takes the depth as a power of two, and so grants one. */
	if (needs_answer(opcode) && !qp->path.max_rd_atomic && qp->device->is_software)
		return format_phrase(
			text, "the QP has max_rd_atomic 0, so no read or atomic can ever start");
	if (needs_answer(opcode) && request->is_inline)
		return format_phrase(
			text,
			"it is posted inline, which only requests that carry data out can be");
	if (is_atomic(opcode) && limits->max_qp && !limits->atomic_cap)
		return format_phrase(text, "the device has no atomics");
	if (type == IBTAP_QPT_UD && qp->device->active_mtu &&
	    request->length > qp->device->active_mtu && opcode != IBTAP_WR_LSO)
		return format_phrase(text, "a datagram must fit the port's MTU of %u",
				     qp->device->active_mtu);
	if (limits->max_msg_sz && request->length > limits->max_msg_sz)
		return format_phrase(text, "the port's max_msg_sz is %u", limits->max_msg_sz);
	if (qp->summary.state == IBTAP_QPS_SQD && qp->state_ts < request->ts)
		return format_phrase(text,
				     "the QP is in state SQD, in which no new request starts");
	return NULL;
}

static bool is_banned(const struct offer *offer)
{
	return format_ban(SCRATCH_TEXT, offer);
}

static void word_ban(struct model *model, struct finding *finding, const struct offer *offer)
{
	say(model, finding, "%s cannot be carried out: %s.", OPERATION(offer->request),
	    format_ban(SCRATCH_TEXT, offer));
	advise(model, finding, "Change that setting, or do without such a request.%s",
	       offer->qp->path.max_rd_atomic
		       ? ""
		       : " With rdma_cm, it comes from initiator_depth and the peer's responder_resources.");
}

static const struct rule {
	enum cause cause;
	bool (*is_broken)(const struct offer *offer);
	void (*word)(struct model *model, struct finding *finding, const struct offer *offer);
} rules[] = {
	{ CAUSE_WRONG_QP_STATE, is_too_early, word_too_early },
	{ CAUSE_REQUEST_NOT_ALLOWED, is_banned, word_ban },
	{ CAUSE_INLINE_TOO_LARGE, has_too_much_inline, word_inline },
	{ CAUSE_TOO_MANY_SGE, has_too_many_sges, word_sges },
	{ CAUSE_ATOMIC_MISALIGNED, is_misaligned, word_misaligned },
};

static const struct rule *broken_rule(const struct model *model, const struct offer *offer)
{
	const struct qp *qp = offer->qp;

	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (!rule->is_broken(offer))
			continue;
		/* The state is known only if no change can have been missed. */
		if (rule->is_broken == is_too_early &&
		    (qp->successes > qp->messages_received ||
		     has_gap(model, qp->owner, qp->summary.side, IBTAP_RING_CONTROL, qp->state_ts,
			     offer->request->ts)))
			continue;
		return rule;
	}
	return NULL;
}

/* Some drivers accept such a request, and it fails later or never starts. */
struct finding *explain_bad_request(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	const struct request *request;

	if (got_no_answer(own) || own->status == IBTAP_STATUS_RNR_RETRY_EXC_ERR)
		return NULL;
	for_each_suspect(request, &own->sends) {
		struct offer offer = { request, own->qp, own->qp->max_send_sge };
		const struct rule *rule = broken_rule(model, &offer);
		struct finding *finding;

		if (!rule || !(has_broken(own) || has_broken(other) ||
			       (rule == rules && !own->is_bystander) ||
			       (rule->is_broken == is_banned && is_hung(own, request))))
			continue;
		finding = blame(model, own, request, rule->cause, true, 0);
		rule->word(model, finding, &offer);
		return finding;
	}
	return NULL;
}

static struct finding *raise_refusal(struct model *model, const struct refusal *refusal,
				     const struct request *request, enum cause cause,
				     bool is_observed)
{
	const struct ibtap_record *head = &refusal->record->head;
	struct owner *owner = refusal->qp ? refusal->qp->owner : refusal->srq->owner;
	struct finding *finding = raise_finding(
		model,
		&(struct claim){ cause, is_observed, model->now, owner, device_of(model, head),
				 refusal->qp ? refusal->qp->summary.qp_num : UNKNOWN,
				 SCOPE(refusal->queue) });

	keep_qp(refusal->qp);
	if (refusal->qp && finding->count == 1)
		finding->qp = &refusal->qp->summary;
	if (request && finding->count == 1)
		finding->request_ts = request->ts;
	if (request)
		set_request(model, finding, "%s", REQUEST_TEXT(request));
	set_result(model, finding, "the post was refused with %s",
		   ERRNO_TEXT(refusal->record->error));
	if (refusal->qp && finding->count == 1)
		tell(model, refusal->qp, "a post was refused with %s",
		     ERRNO_TEXT(refusal->record->error));
	if (refusal->qp && !refusal->inbox)
		charges_of(model, refusal->qp)->refusal = finding;
	return finding;
}

static void word_overflow(struct model *model, struct finding *finding, const struct qp *qp,
			  uint64_t run)
{
	say(model, finding,
	    "%" PRIu64
	    " sends in a row were unsignaled, and the send queue is %u deep. A card frees slots only when a completion is polled, so the queue fills for good%s.",
	    run, qp->summary.send.depth,
	    qp->device->is_software ? ", although this software device lets it pass" : "");
	advise(model, finding, "Signal at least one send in every %u, and poll for it.",
	       qp->summary.send.depth > 1 ? qp->summary.send.depth / 2 : 1);
}

void watch_run(struct model *model, const struct news *news)
{
	struct send_history *history = send_history_of(model, news->qp);
	const struct request *request = news->request;

	if (qp_has_failed(model, news->qp))
		return;
	if (!history->longest_run)
		history->run_from = request->ts;
	if (request->run > history->longest_run)
		history->longest_run = request->run;
	history->run_to = request->ts;
}

void check_runs(struct model *model, const struct news *news)
{
	const struct qp *qp = news->qp;
	struct send_history *history = send_history_of(model, qp);

	if (history->longest_run && !qp_was_refused(model, qp) &&
	    !has_gap(model, qp->owner, qp->summary.side, IBTAP_RING_DATA, qp->summary.created_ts,
		     history->run_to))
		word_overflow(model,
			      raise_on_qp(model, qp, CAUSE_UNSIGNALED_OVERFLOW, true,
					  history->run_from, SCOPE(qp->owner)),
			      qp, history->longest_run);
	history->longest_run = 0;
}

static void explain_full_send_queue(struct model *model, const struct refusal *refusal,
				    const struct request *request)
{
	const struct qp *qp = refusal->qp;
	const struct queue *queue = refusal->queue;
	const struct request *oldest = queue_at(queue, 0);
	uint32_t held = refusal->first, depth = qp->summary.send.depth;
	uint32_t run = held ? queue_at(queue, held - 1)->run : 0;
	struct send_history *history = send_history_of(model, qp);
	bool is_certain = depth != UNKNOWN && queue->count > depth && !queue->is_unsure;
	struct finding *finding = charges_of(model, qp)->refusal;

	if (finding && history->was_full)
		return add_repeats(finding, 1, model->now);
	history->was_full = true;
	/* A software device frees slots by itself, so there a full queue has really stalled. */
	if (is_certain && !qp->device->is_software && run >= held && held) {
		finding = raise_refusal(model, refusal, request, CAUSE_UNSIGNALED_OVERFLOW, true);
		return word_overflow(model, finding, qp, run);
	}
	finding = raise_refusal(model, refusal, request, CAUSE_SEND_QUEUE_FULL, is_certain);
	say(model, finding,
	    "the send queue was full: it was granted depth %s, held %s%s, and was offered %u more.",
	    SETTING(depth), queue->is_unsure ? "at least " : "", COUNT(held, "outstanding request"),
	    queue->count - held);
	if (!held)
		return advise(model, finding,
			      "Post shorter chains, or ask for a larger max_send_wr.");
	add_evidence(model, finding, "the oldest was posted %s earlier%s",
		     DURATION(model->now - oldest->ts),
		     oldest->is_starved ? ", and the peer had no receive for it" : "");
	add_evidence(model, finding, "the unsignaled run at its end is %u long", run);
	if (qp->send_cq && qp->send_cq->polled_ts < oldest->ts)
		add_evidence(model, finding, "no completion was taken from its CQ since then");
	advise(model, finding,
	       "Count outstanding sends, and poll for completions before that count reaches the depth.");
}

void forget_full_queue(struct model *model, const struct news *news)
{
	send_history_of(model, news->qp)->was_full = false;
}

static void explain_full_inbox(struct model *model, const struct refusal *refusal,
			       const struct request *request)
{
	struct finding *finding = raise_refusal(model, refusal, request, CAUSE_RECEIVE_QUEUE_FULL,
						!refusal->queue->is_unsure);

	say(model, finding, "the %s was full: it was granted depth %u, and held %s.",
	    refusal->srq ? PHRASE("SRQ %u", refusal->srq->summary.srq) : "receive queue",
	    refusal->inbox->summary->depth, COUNT(refusal->first, "receive"));
	advise(model, finding,
	       "Post a receive only when one has completed, or ask for a deeper queue.");
}

static bool is_full(const struct refusal *refusal)
{
	int error = refusal->record->error;
	uint32_t depth =
		refusal->inbox ? refusal->inbox->summary->depth : refusal->qp->summary.send.depth;

	if (depth != UNKNOWN && refusal->queue->count > depth)
		return error != EINVAL;
	return !refusal->inbox && refusal->queue->count && refusal->queue->is_unsure &&
	       (error == ENOMEM || error == ENOSPC);
}

/* The kernel side knows no more than this of a program's post. */
static void explain_early_doorbell(struct model *model, const struct refusal *refusal)
{
	struct finding *finding = raise_refusal(model, refusal, NULL, CAUSE_WRONG_QP_STATE, true);

	say(model, finding, "a send was posted in state %s, but needs RTS.",
	    NAMED(QPS, refusal->qp->summary.state));
	advise(model, finding, "Move the QP through INIT and RTR to RTS first.");
}

static uint32_t max_sge_of(const struct refusal *refusal)
{
	return refusal->inbox ? refusal->inbox->max_sge : refusal->qp->max_send_sge;
}

void explain_refusal(struct model *model, const struct news *news)
{
	const struct refusal *refusal = news->refusal;
	const struct queue *queue = refusal->queue;
	const struct request *first =
		refusal->first < queue->count ? queue_at(queue, refusal->first) : NULL;
	struct offer offer = { .qp = refusal->qp, .max_sge = max_sge_of(refusal) };
	struct finding *finding;

	if (refusal->qp && charges_of(model, refusal->qp)->bad_change)
		return;
	for (uint32_t i = refusal->first; i < queue->count; i++) {
		const struct rule *rule;

		offer.request = queue_at(queue, i);
		rule = broken_rule(model, &offer);
		if (rule)
			return rule->word(
				model,
				raise_refusal(model, refusal, offer.request, rule->cause, true),
				&offer);
	}
	if (!first && !refusal->inbox && refusal->qp->summary.state < IBTAP_QPS_RTS)
		return explain_early_doorbell(model, refusal);
	/* After an error or a close, refusals are only a consequence. */
	if (refusal->qp && (qp_has_failed(model, refusal->qp) || refusal->qp->closed_ts))
		return;
	/* siw refuses sends while its connection is being closed, and flushes them afterwards. */
	if (refusal->qp && refusal->qp->transport->ends_with_peer &&
	    refusal->record->error == ENOTCONN)
		return note_lost_connection(model, refusal->qp, ENOTCONN);
	if (is_full(refusal))
		return (refusal->inbox ? explain_full_inbox
				       : explain_full_send_queue)(model, refusal, first);
	finding = raise_refusal(model, refusal, first, CAUSE_UNEXPLAINED, true);
	say(model, finding,
	    "%s was refused with %s, and breaks none of the limits that the trace knows.",
	    first ? OPERATION(first) : "a request", ERRNO_TEXT(refusal->record->error));
	if (refusal->inbox && refusal->qp && refusal->qp->srq)
		add_evidence(model, finding, "the QP takes its receives from SRQ %u",
			     refusal->qp->summary.srq);
	advise(model, finding,
	       queue->is_unsure
		       ? "Start recording before the queue is made, so that its limits are known."
		       : "Check that the device and this type of QP support the opcode, its flags and its length.");
}

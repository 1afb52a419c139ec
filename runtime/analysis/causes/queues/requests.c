/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in a request itself. Drivers disagree on the errno. */
#include "analysis/causes/queues/requests.h"

static bool is_too_early(const struct offer *offer)
{
	return offer->request->state < IBTAP_QPS_RTS;
}

static void word_too_early(struct finding *finding, const struct offer *offer)
{
	const struct request *request = offer->request;
	const struct qp *qp = offer->qp;
	bool is_receive = request->opcode == UNKNOWN;

	say(finding, "%s was posted in state %s, but needs %s.", OPERATION(request),
	    NAMED(QPS, request->state), is_receive ? "INIT or later" : "RTS");
	if (qp->state_ts && qp->state_ts <= request->ts) {
		add_evidence(finding, "%s %s%s %s before the post", qp->owner->summary.label,
			     qp->state_site ? PHRASE("moved it to %s", NAMED(QPS, request->state))
					    : "created it",
			     SITE_TEXT(qp->state_site), DURATION(request->ts - qp->state_ts));
		set_site(finding, qp->state_site, "the state was set");
	}
	advise(finding,
	       is_receive
		       ? "Move the QP to INIT first."
		       : "Move the QP through INIT and RTR to RTS first; with rdma_cm, wait for ESTABLISHED.");
}

static bool has_too_much_inline(const struct offer *offer)
{
	return offer->request->is_inline && !offer->request->is_sampled &&
	       offer->qp->max_inline != UNKNOWN && offer->request->length > offer->qp->max_inline;
}

static void word_inline(struct finding *finding, const struct offer *offer)
{
	say(finding, "%s was posted inline, but the QP was granted %s of inline data.",
	    OPERATION(offer->request), COUNT(offer->qp->max_inline, "byte"));
	if (offer->qp->asked_inline != UNKNOWN)
		add_evidence(finding, "it was created with max_inline_data %u",
			     offer->qp->asked_inline);
	advise(finding, "Ask for more max_inline_data, or post the larger messages from an MR.");
}

static bool has_too_many_sges(const struct offer *offer)
{
	return offer->max_sge != UNKNOWN && (uint32_t)offer->request->num_sge > offer->max_sge;
}

static void word_sges(struct finding *finding, const struct offer *offer)
{
	say(finding, "%s has %d SGEs, but its queue was granted %u per request.",
	    OPERATION(offer->request), offer->request->num_sge, offer->max_sge);
	advise(finding, "Ask for a larger %s, or split the request.",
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

static void word_misaligned(struct finding *finding, const struct offer *offer)
{
	say(finding, "%s targets %s, which is %s past a multiple of 8.", OPERATION(offer->request),
	    MEMORY_TEXT(offer->request->remote_addr),
	    COUNT(offer->request->remote_addr % 8, "byte"));
	advise(finding, "Align the target of an atomic operation to 8 bytes.");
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
	if ((type == IBTAP_QPT_UC && brings_data_back(opcode)) ||
	    (type == IBTAP_QPT_UD && remote_right(opcode)))
		return format_phrase(text, "a QP of type %s has no such operation",
				     NAMED(QPT, type));
	/* A card takes the depth as a power of two, and so grants one. */
	if (brings_data_back(opcode) && !qp->path.max_rd_atomic && qp->device->is_software)
		return format_phrase(
			text, "the QP has max_rd_atomic 0, so no read or atomic can ever start");
	if (brings_data_back(opcode) && request->is_inline)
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

static void word_ban(struct finding *finding, const struct offer *offer)
{
	say(finding, "%s cannot be carried out: %s.", OPERATION(offer->request),
	    format_ban(SCRATCH_TEXT, offer));
	advise(finding, "Change that setting, or do without such a request.%s",
	       offer->qp->path.max_rd_atomic
		       ? ""
		       : " With rdma_cm, it comes from initiator_depth and the peer's responder_resources.");
}

static const struct rule rules[] = {
	{ CAUSE_WRONG_QP_STATE, is_too_early, word_too_early },
	{ CAUSE_REQUEST_NOT_ALLOWED, is_banned, word_ban },
	{ CAUSE_INLINE_TOO_LARGE, has_too_much_inline, word_inline },
	{ CAUSE_TOO_MANY_SGE, has_too_many_sges, word_sges },
	{ CAUSE_ATOMIC_MISALIGNED, is_misaligned, word_misaligned },
};

const struct rule *broken_rule(const struct offer *offer)
{
	const struct qp *qp = offer->qp;

	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (!rule->is_broken(offer))
			continue;
		/* The state is known only if no change can have been missed. */
		if (rule->is_broken == is_too_early &&
		    (qp->successes > qp->messages_received ||
		     !was_visible(qp->owner, CALLS, qp->state_ts, offer->request->ts)))
			continue;
		return rule;
	}
	return NULL;
}

/* Some drivers accept such a request, and it fails later or never starts. */
struct finding *explain_bad_request(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	if (got_no_answer(own) || own->status == IBTAP_STATUS_RNR_RETRY_EXC_ERR)
		return NULL;
	for_each_suspect(request, &own->sends) {
		struct offer offer = { request, own->qp, own->qp->max_send_sge };
		const struct rule *rule = broken_rule(&offer);
		struct finding *finding;

		if (!rule || !(has_broken(own) || has_broken(other) ||
			       (rule == rules && !own->is_bystander) ||
			       (rule->is_broken == is_banned && is_hung(own, request))))
			continue;
		finding = blame(model, own, request, rule->cause, true, 0);
		rule->word(finding, &offer);
		return finding;
	}
	return NULL;
}

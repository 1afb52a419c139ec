/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* When no cause fits the facts: what is known, and what to record next. */
#include "analysis/causes/connection/failure.h"

static const char *meaning_of(uint32_t status)
{
	static const char *const meanings[] = {
		[IBTAP_STATUS_LOC_LEN_ERR] =
			"a message was too long for its buffers or for the port",
		[IBTAP_STATUS_LOC_QP_OP_ERR] = "the device could not carry the request out",
		[IBTAP_STATUS_LOC_PROT_ERR] = "an SGE's key, range or rights were refused",
		[IBTAP_STATUS_MW_BIND_ERR] = "a key could not be bound, registered or invalidated",
		[IBTAP_STATUS_BAD_RESP_ERR] = "the peer's answer did not fit the request",
		[IBTAP_STATUS_LOC_ACCESS_ERR] =
			"the peer's write with immediate data was refused here",
		[IBTAP_STATUS_REM_INV_REQ_ERR] =
			"the peer refused the request's length, alignment or operation",
		[IBTAP_STATUS_REM_ACCESS_ERR] =
			"the peer refused the request's rkey, range or rights",
		[IBTAP_STATUS_REM_OP_ERR] =
			"the peer could not carry the request out, often for a fault in its receive",
		[IBTAP_STATUS_RETRY_EXC_ERR] = "no answer came from the peer",
		[IBTAP_STATUS_RNR_RETRY_EXC_ERR] =
			"the peer had no receive ready, in its QP or its SRQ",
		[IBTAP_STATUS_REM_INV_RD_REQ_ERR] = "the peer refused the request's destination",
		[IBTAP_STATUS_REM_ABORT_ERR] = "the peer broke the request off",
		[IBTAP_STATUS_RESP_TIMEOUT_ERR] = "no answer came from the peer",
	};

	return status < ARRAY_SIZE(meanings) && meanings[status] ? meanings[status]
								 : "the device reported a fault";
}

static bool has_any_gap(const struct qp *qp, uint64_t ts)
{
	return !was_visible(qp->owner, REQUESTS, qp->summary.created_ts, ts) ||
	       !was_visible(qp->owner, CALLS, 0, ts);
}

/* The request never left this end, so nothing at the peer has a part in it. */
static bool is_local_failure(const struct failure *own)
{
	return !first_suspect(&own->receives) &&
	       (own->status == IBTAP_STATUS_LOC_LEN_ERR ||
		own->status == IBTAP_STATUS_LOC_PROT_ERR ||
		own->status == IBTAP_STATUS_MW_BIND_ERR ||
		(own->status == IBTAP_STATUS_LOC_QP_OP_ERR && !own->qp->transport->ends_with_peer));
}

static void say_what_lacks(struct finding *finding, const struct failure *own)
{
	bool is_local = is_local_failure(own);
	const struct qp *qp = own->qp, *peer = is_local ? NULL : peer_of(own);
	const struct qp *unseen = !qp_is_recorded(qp)		  ? qp
				  : peer && !qp_is_recorded(peer) ? peer
								  : NULL;

	if (own->successes)
		add_evidence(finding, "%s succeeded before, the last %s earlier",
			     COUNT(own->successes, "completion"),
			     DURATION(elapsed(own->success_ts, own->ts)));
	if (qp->device->port_down_ts > qp->summary.created_ts)
		add_evidence(finding, "a port of %s went down during its life", qp->device->name);
	if (!peer && !is_local && qp->summary.is_peer_ambiguous) {
		add_evidence(
			finding,
			"several traced QPs have the peer's number, %u, and no address tells them apart",
			qp->summary.dest_qp_num);
		advise(finding, "Give ibtap report only the files of these two ends.");
	} else if (!peer && !is_local && qp->transport->no_answer) {
		add_evidence(finding, "the peer%s is not in the trace",
			     qp->transport->is_addressed
				     ? ""
				     : PHRASE(", %s%s,", qp->path.endpoint.port ? "at " : "",
					      format_peer(SCRATCH_TEXT, qp)));
		advise(finding, "Record the peer too, and give both files to ibtap report.");
	} else if (peer && !is_visible(peer->owner, EVERY_KEY) &&
		   own->status == IBTAP_STATUS_REM_ACCESS_ERR) {
		add_evidence(finding, "%s makes keys that the trace does not show",
			     peer->owner->summary.label);
		advise(finding,
		       "See in that program whether the key was still valid. UCX makes no such keys with UCX_IB_MLX5_DEVX=n.");
	} else if (has_any_gap(qp, own->ts) || (peer && has_any_gap(peer, own->ts))) {
		add_evidence(finding, "events from that time are missing");
		advise(finding, "Record again with a larger --buffer-size, or with a filter.");
	} else if (unseen && unseen->summary.qp_type != IBTAP_QPT_XRC_TGT) {
		add_evidence(finding, "the requests of %s are not visible", QP_TEXT(unseen));
		advise(finding, unseen->summary.is_bypassed
					? BYPASS_FIX
					: "Start that program with ibtap record -- COMMAND.");
	} else if (!qp->summary.created_ts) {
		add_evidence(finding, "the QP is older than the recording");
		advise(finding,
		       "Leave ibtap record --flight 64M --until error running: it will hold the next connection from its start.");
	} else if (is_local) {
		advise(finding,
		       "The fault is at this end. Check the request's opcode, flags, lengths and keys against the QP and its MRs, and see the kernel's log.");
	} else {
		if (peer)
			add_evidence(finding, "nothing in the trace is wrong with the peer, %s",
				     QP_TEXT(peer));
		advise(finding,
		       "Look at the kernel log, and at the error counters of the ports and switches.");
	}
}

struct finding *admit_error(struct model *model, const struct failure *own,
			    const struct failure *other)
{
	const struct qp *qp = own->qp;
	const struct request *request =
		has_status(own) ? first_suspect(&own->sends) ?: first_suspect(&own->receives)
				: NULL;
	struct finding *finding;

	if (!has_broken(own))
		return NULL;
	/* The call that closed it may be among what was lost. */
	if (!has_status(own) && own->async_kind == UNKNOWN &&
	    !was_visible(qp->owner, CALLS, qp->summary.created_ts,
			 own->due_ts < sight_end(qp->owner) ? own->due_ts : own->ts))
		return NULL;
	finding = blame_any(model, own, request, CAUSE_UNEXPLAINED, true,
			    hash_pair(hash_pair(SCOPE(qp->owner) + !other, SCOPE(own->destination)),
				      (uint64_t)own->status << 32 | own->async_kind));
	if (has_status(own))
		say(finding, "%s failed with %s: %s. The trace does not show why.",
		    ANY_SUSPECT(own, request), NAMED(STATUS, own->status), meaning_of(own->status));
	else if (own->async_kind != UNKNOWN)
		say(finding,
		    "the device stopped the QP with %s%s. The trace does not show the request.",
		    NAMED(ASYNC, own->async_kind),
		    own->async_kind == IBTAP_ASYNC_QP_FATAL
			    ? ""
			    : ": it refused a request from the peer");
	else
		say(finding,
		    "the QP %s, although nobody had closed it and none of them got an error. %s",
		    own->refused_with ? "stopped taking requests" : "flushed its requests",
		    qp->transport->ends_with_peer
			    ? "On iWARP the connection ends so when the peer leaves, the path fails, or either end refuses a request."
		    : qp->device->is_software
			    ? "A bad request from the peer does this, and on soft-RoCE so does a packet that the network interface refuses."
			    : "A bad request from the peer does this.");
	say_what_lacks(finding, own);
	return finding;
}

struct finding *admit_silence(struct model *model, const struct failure *own,
			      const struct failure *other)
{
	const struct cq *cq = own->qp->send_cq;
	struct finding *finding;

	if (!cq || cq_had_sleeper(model, cq) || has_broken(other))
		return NULL;
	for_each_suspect(request, &own->sends) {
		if (!request->is_signaled)
			continue;
		/* Without an empty poll, the completion may be there, unpolled. */
		if (!is_hung(own, request) || request->is_passed || own->sends.is_unsure ||
		    cq->empty_from < request->ts || elapsed(request->ts, cq->empty_ts) < HANG_NS)
			return NULL;
		finding =
			blame(model, own, request, CAUSE_UNEXPLAINED, true, SCOPE(own->qp->owner));
		say(finding,
		    "%s never completed, though its CQ was polled for %s. A peer that does not answer, or has no receive, does this when retries are unlimited.",
		    OPERATION(request), DURATION(cq->empty_ts - request->ts));
		add_evidence(finding, "timeout is %s, retry_cnt %s and rnr_retry %s",
			     SETTING(own->qp->path.timeout), SETTING(own->qp->path.retry_cnt),
			     SETTING(own->qp->path.rnr_retry));
		say_what_lacks(finding, own);
		add_passed_sizes(finding, own->qp, request);
		return finding;
	}
	return NULL;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A connection's settings that disagree with its port, or with its peer. */
#include "analysis/causes/calls/arguments.h"

#define FIRST_MULTICAST_LID 0xc000

bool outgrows_port(const struct qp *qp, const struct request *request)
{
	const struct device *far = qp->peer ? qp->peer->device : qp->device;
	uint32_t mtu = MIN(far->active_mtu ?: UNKNOWN, qp->device->active_mtu);

	return mtu && qp->path.mtu != UNKNOWN && qp->path.mtu > mtu && request->length > mtu &&
	       request->length > qp->longest_success && qp->longest_success < qp->path.mtu &&
	       !qp->transport->succeeds_unconfirmed;
}

static struct finding *explain_port_mtu(struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp;
	const struct device *narrow =
		qp->peer && qp->device->active_mtu >= qp->path.mtu ? qp->peer->device : qp->device;
	struct finding *finding;

	for_each_suspect(request, &own->sends) {
		if (!outgrows_port(qp, request) || !(has_broken(own) || is_hung(own, request)))
			continue;
		finding = blame(model, own, request, CAUSE_MTU_MISMATCH, true, SCOPE(qp->owner));
		say(finding,
		    "%s failed because the QP has path MTU %u, and the port of %s has an active MTU of only %u.",
		    OPERATION(request), qp->path.mtu, DEVICE_TEXT(narrow), narrow->active_mtu);
		if (qp->longest_success)
			add_evidence(finding, "requests of up to %s had passed",
				     COUNT(qp->longest_success, "byte"));
		advise(finding,
		       "Take path_mtu from the smaller of the two ports' active_mtu, or raise the MTU of the interfaces and switches.");
		return finding;
	}
	return NULL;
}

static struct finding *explain_peer_mtu(struct model *model, const struct failure *own)
{
	const struct qp *qp = own->qp;
	uint32_t near = qp->path.mtu, far = qp->peer ? qp->peer->path.mtu : UNKNOWN;
	struct finding *finding;

	if (near == UNKNOWN || far == UNKNOWN || near == far)
		return NULL;
	for_each_suspect(request, &own->sends) {
		if (request->length <= near && request->length <= far)
			continue;
		finding = blame(model, own, request, CAUSE_MTU_MISMATCH, !qp->is_peer_assumed, 0);
		say(finding, "%s failed because this QP has path MTU %u and its peer, %s, has %u.",
		    OPERATION(request), near, QP_TEXT(qp->peer), far);
		add_evidence(finding, "a message of up to %u bytes fits both, and passes",
			     MIN(near, far));
		advise(finding,
		       "Give both ends the same path_mtu: the smaller of their ports' active MTUs.");
		return finding;
	}
	return NULL;
}

struct finding *explain_mtu(struct model *model, const struct failure *own,
			    const struct failure *other)
{
	bool is_unanswered = !has_status(own) || got_no_answer(own);

	if (own->status == IBTAP_STATUS_REM_ACCESS_ERR ||
	    own->status == IBTAP_STATUS_RNR_RETRY_EXC_ERR ||
	    (own->qp->peer_end.ts && own->status == IBTAP_STATUS_RETRY_EXC_ERR &&
	     own->qp->peer_end.ts <= own->ts))
		return NULL;
	return (has_status(own) || has_broken(other) ? explain_peer_mtu(model, own) : NULL)
		       ?: is_unanswered ? explain_port_mtu(model, own)
					: NULL;
}

/* A card refuses the first read or atomic that it has no room for. */
struct finding *explain_read_depth(struct model *model, const struct failure *own,
				   const struct failure *other)
{
	const struct qp *qp = own->qp, *peer = qp->peer;
	const struct request *failed = first_suspect(&own->sends);
	struct finding *finding;
	uint32_t reads = 0;

	(void)other;
	if (own->status != IBTAP_STATUS_REM_INV_REQ_ERR || !failed || !peer ||
	    !brings_data_back(failed->opcode) || qp->path.max_rd_atomic == UNKNOWN ||
	    qp->path.max_rd_atomic <= peer->path.max_dest_rd_atomic)
		return NULL;
	for_each_request(request, &own->sends)
		reads += brings_data_back(request->opcode);
	finding = blame_any(model, own, failed, CAUSE_READ_DEPTH_MISMATCH,
			    reads > peer->path.max_dest_rd_atomic && !qp->is_peer_assumed, 0);
	say(finding,
	    "%s was refused: this QP sends up to %u reads at once (max_rd_atomic), and its peer, %s, takes only %u (max_dest_rd_atomic).",
	    ANY_SUSPECT(own, failed), qp->path.max_rd_atomic, QP_TEXT(peer),
	    peer->path.max_dest_rd_atomic);
	add_evidence(finding, "%s still outstanding",
		     COUNT(reads, "read or atomic was|reads and atomics were"));
	advise(finding,
	       "Set max_rd_atomic (initiator_depth) to no more than the peer's max_dest_rd_atomic (responder_resources).");
	return finding;
}

char *format_bad_address(char *text, const struct qp *qp)
{
	const struct path *path = &qp->path;
	bool is_infiniband = qp->device->lid && !qp->device->is_ethernet;

	if (is_infiniband && qp->connected_ts && !path->to.lid)
		return format_phrase(
			text,
			"its ah_attr.dlid is 0, but InfiniBand delivers by LID, also with a GRH");
	if (is_infiniband && path->to.lid >= FIRST_MULTICAST_LID)
		return format_phrase(text, "its ah_attr.dlid is 0x%x, which is no port's LID",
				     path->to.lid);
	if (path->has_sgid && path->to.has_gid &&
	    are_of_two_families(path->sgid, path->gid_type, path->to.gid))
		return format_phrase(text, "its own GID, %s at index %s, is of another IP family",
				     GID_TEXT(path->sgid), SETTING(path->gid_index));
	return NULL;
}

char *format_disagreement(char *text, const struct qp *qp)
{
	const struct path *path = &qp->path;
	const struct qp *peer = qp->peer;

	if (!peer)
		return NULL;
	if (qp->transport->is_reliable != peer->transport->is_reliable &&
	    peer->summary.qp_type != UNKNOWN)
		return format_phrase(text, "it is of type %s, but %s is of type %s",
				     NAMED(QPT, qp->summary.qp_type), QP_TEXT(peer),
				     NAMED(QPT, peer->summary.qp_type));
	if (path->gid_type != UNKNOWN && peer->path.gid_type != UNKNOWN &&
	    path->gid_type != peer->path.gid_type)
		return format_phrase(text, "its GID is of type %s, but that of %s is of type %s",
				     NAMED(GID, path->gid_type), QP_TEXT(peer),
				     NAMED(GID, peer->path.gid_type));
	if (path->sq_psn != UNKNOWN && peer->path.rq_psn != UNKNOWN &&
	    (path->sq_psn ^ peer->path.rq_psn) & 0xffffff)
		return format_phrase(text, "its sq_psn is %u, but %s expects rq_psn %u",
				     path->sq_psn, QP_TEXT(peer), peer->path.rq_psn);
	return NULL;
}

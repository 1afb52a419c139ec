/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The findings and pauses that an outage explains. */
#include "analysis/causes/failure.h"
#include "analysis/causes/outage.h"

/* A connection may break, and an attempt may time out, this long after the outage is over. */
#define AFTERMATH_NS (10 * NS_PER_SECOND)

#define CAUSES_OF_SILENCE                                                            \
	(CAUSE_BIT(PATH_LOST) | CAUSE_BIT(PEER_GONE) | CAUSE_BIT(PEER_UNREACHABLE) | \
	 CAUSE_BIT(CM_REJECTED) | CAUSE_BIT(CM_UNRESOLVED) | CAUSE_BIT(HANG) |       \
	 CAUSE_BIT(UNEXPLAINED) | CAUSE_BIT(DMA_MAP_LEAK) | CAUSE_BIT(RNR_STALL) |   \
	 CAUSE_BIT(DATAGRAM_DROPPED))
/* A kernel user takes its keys and receives back when it gives a connection up. */
#define CAUSES_OF_TEARDOWN                                                                  \
	(CAUSE_BIT(RKEY_DEREGISTERED) | CAUSE_BIT(RKEY_UNKNOWN) | CAUSE_BIT(LKEY_INVALID) | \
	 CAUSE_BIT(NO_RECEIVE_POSTED) | CAUSE_BIT(WRONG_QP_STATE))

static bool is_about(const struct finding *finding, const struct qp *qp)
{
	const struct owner *owner = container_of(finding->owner, struct owner, summary);

	if (qp->summary.finding == finding)
		return true;
	if (finding->remote)
		return qp->cm_peer.port && finding->remote == hash_ip_address(&qp->cm_peer);
	if (finding->kind == CAUSE_HANG)
		return owner->conduct.group == qp->owner->conduct.group;
	return owner == qp->owner &&
	       (finding->kind == CAUSE_DMA_MAP_LEAK ||
		(finding->device == qp->device->name && finding->qp_num == qp->summary.qp_num));
}

static bool may_follow(const struct finding *finding, uint64_t from, uint64_t to)
{
	const struct owner *culprit =
		finding->culprit ? container_of(finding->culprit, struct owner, summary) : NULL;

	if (finding->is_withdrawn || finding->is_outage || finding->ts + LEAD_NS < from ||
	    finding->ts > to || (culprit && culprit->exit_ts && culprit->exit_ts < from))
		return false;
	return (CAUSES_OF_SILENCE | (finding->qp_name ? CAUSES_OF_TEARDOWN : 0)) >> finding->kind &
	       1;
}

static bool follows(const struct finding *finding, struct qp *const *hit, size_t count,
		    const struct device *device)
{
	for (size_t i = 0; i < count; i++)
		if (is_about(finding, hit[i]))
			return true;
	return device && finding->device == device->name;
}

static void drop_pauses(struct model *model, const struct qp *qp, uint64_t from, uint64_t to)
{
	struct analysis *result = &model->result;
	size_t kept = 0;

	for (size_t i = 0; i < result->pauses.count; i++) {
		struct pause *pause = result->pauses.at[i];

		if (time_apart(pause->ts, from) > LEAD_NS || pause->ts > to ||
		    container_of(pause->member, struct owner, summary)->conduct.group !=
			    qp->owner->conduct.group)
			result->pauses.at[kept++] = pause;
	}
	result->pauses.count = kept;
}

void absorb_consequences(struct model *model, struct finding *root, struct qp *const *hit,
			 size_t count, const struct device *device, uint64_t from, uint64_t to)
{
	uint64_t attempts = 0;

	root->is_outage = true;
	for (size_t i = 0; i < model->result.findings.count; i++) {
		struct finding *finding = model->result.findings.at[i];

		if (!may_follow(finding, from, ibtap_add_saturating(to, AFTERMATH_NS)) ||
		    !follows(finding, hit, count, device))
			continue;
		finding->is_withdrawn = true;
		finding->root = root;
		root->flushes += finding->flushes;
		if (finding->is_about_connecting)
			attempts += finding->count;
		else if (finding->result && finding->kind != CAUSE_RNR_STALL && !root->result &&
			 strstr(finding->result, "_ERR"))
			set_result(model, root, "%s", finding->result);
	}
	for (size_t i = 0; i < count; i++) {
		struct charges *charges = charges_of(model, hit[i]);

		hit[i]->summary.finding = hit[i]->summary.finding ?: root;
		root->flushes += charges->loose_flushes;
		charges->loose_flushes = 0;
		drop_pauses(model, hit[i], from, to);
	}
	if (attempts)
		add_evidence(model, root, "%s to connect again failed meanwhile",
			     COUNT(attempts, "attempt"));
}

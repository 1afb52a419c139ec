/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A QP's moves from state to state, and the attributes that come with them. */
#include "analysis/model/addresses.h"
#include "analysis/model/objects.h"
#include "analysis/model/observe.h"
#include "analysis/model/peers.h"
#include "analysis/model/ports.h"
#include "analysis/model/traffic.h"

static void take_attributes(struct model *model, struct qp *qp,
			    const struct ibtap_qp_change_record *record)
{
	struct path *path = &qp->path;

#define TAKE(member, field) (path->member = FIELD_OR(record, qp_change, field, path->member))
	TAKE(mtu, path_mtu);
	TAKE(access, access);
	TAKE(rq_psn, rq_psn);
	TAKE(sq_psn, sq_psn);
	TAKE(timeout, timeout);
	TAKE(retry_cnt, retry_cnt);
	TAKE(rnr_retry, rnr_retry);
	TAKE(min_rnr_timer, min_rnr_timer);
	TAKE(max_rd_atomic, max_rd_atomic);
	TAKE(max_dest_rd_atomic, max_dest_rd_atomic);
	TAKE(gid_index, gid_index);
	TAKE(gid_type, gid_type);
	TAKE(qkey, qkey);
	TAKE(traffic_class, traffic_class);
	TAKE(to.lid, dlid);
#undef TAKE
	if (IBTAP_HAS(record, qp_change, dgid) && record->is_global) {
		path->to.has_gid = true;
		memcpy(path->to.gid, record->dgid, sizeof(path->to.gid));
	}
	if (IBTAP_HAS(record, qp_change, sgid)) {
		path->has_sgid = true;
		memcpy(path->sgid, record->sgid, sizeof(path->sgid));
		learn_gid(model, qp->device, path->sgid);
	}
	if (record->ah_port ?: record->port)
		qp->port = port_of(model, qp->device, record->ah_port ?: record->port);
	if (IBTAP_HAS(record, qp_change, netdev))
		memcpy(path->netdev, record->netdev, IBTAP_NAME_SIZE);
	if (IBTAP_HAS(record, qp_change, dest_qp_num)) {
		qp->summary.dest_qp_num = record->dest_qp_num;
		if (record->head.type == IBTAP_EVENT_modify_qp)
			qp->connected_ts = model->now;
		find_peer(model, qp);
	}
}

/* RESET ends a connection, and the QP may start another. */
static void reset_qp(struct model *model, struct qp *qp, const char *how)
{
	qp_retire(model, qp, model->now);
	observe_queues(model, qp);
	qp_close(model, qp, END_DESTROYED, how);
	ANNOUNCE(model, QP_RESET, .qp = qp);
	reset_traffic(qp);
	qp_forget_path(qp);
	qp->sends = qp->own_inbox.queue = (struct queue){ 0 };
	qp->own_inbox.demand = qp->messages = qp->successes = qp->run = 0;
	qp->messages_arrived = qp->messages_received = 0;
	qp->end = qp->peer_end = (struct qp_end){ 0 };
	qp->peer = qp->claimant = NULL;
	qp->tied_fit = 0;
	qp->slots_posted = qp->receives_posted = (struct wrapping_count){ 0 };
	qp->has_failed = qp->has_sampled_error = qp->is_send_queue_broken = false;
	qp->longest_success = qp->connected_ts = 0;
	if (qp->summary.is_bypassed)
		qp_hide(qp);
	if (qp->summary.is_followed)
		qp_follow(qp);
}

/* ", timeout 14", or nothing for an attribute that was never set. */
#define IF_SET(name, value) ((value) == UNKNOWN ? "" : PHRASE(", %s %u", name, value))

static void add_change_to_story(struct model *model, const struct qp *qp, uint32_t state)
{
	const struct path *path = &qp->path;
	const char *where = SITE_TEXT(qp->state_site);

	if (state == IBTAP_QPS_RTR && qp->connected_ts)
		add_to_story(model, qp, "moved to RTR%s: peer QP %u%s%s%s", where,
			     qp->summary.dest_qp_num, ADDRESS_TEXT(&path->to),
			     IF_SET("path MTU", path->mtu),
			     IF_SET("min_rnr_timer", path->min_rnr_timer));
	else if (state == IBTAP_QPS_RTS && path->timeout != UNKNOWN)
		add_to_story(model, qp, "moved to RTS%s: timeout %u%s%s", where, path->timeout,
			     IF_SET("retry_cnt", path->retry_cnt),
			     IF_SET("rnr_retry", path->rnr_retry));
	else
		add_to_story(model, qp, "moved to %s%s", NAMED(QPS, state), where);
}

void on_modify_qp(struct model *model, const struct ibtap_qp_change_record *record)
{
	const struct ibtap_record *head = &record->head;
	uint32_t state = FIELD(record, qp_change, new_state);
	struct qp *qp;

	/* A DCT has no number before RTR. */
	if (!IBTAP_HAS(record, qp_change, qp_num))
		return;
	qp = qp_of(model, head, record->qp_num);
	/* A recording that saw the QP connect knows better than a later look. */
	if (head->type == IBTAP_EVENT_qp_settings && qp->connected_ts)
		return;
	if (qp->summary.side == IBTAP_SIDE_USER && !is_user_record(head)) {
		/* The kernel's record comes first, and before the flushes. */
		if (!record->error && state == IBTAP_QPS_ERR)
			qp_close(model, qp, END_SHUT_DOWN, record_stops_qp(head));
		return;
	}
	if (qp->summary.qp_type == UNKNOWN)
		qp_set_type(qp, FIELD(record, qp_change, qp_type));
	if (record->error)
		return ANNOUNCE(model, CHANGE_REFUSED, .qp = qp, .record = (const void *)record);
	if (state == IBTAP_QPS_RESET)
		reset_qp(model, qp, record_stops_qp(head));
	take_attributes(model, qp, record);
	ANNOUNCE(model, QP_CHANGED, .qp = qp, .record = (const void *)record);
	if (state == UNKNOWN)
		return;
	qp->summary.state = state;
	qp->state_ts = model->now;
	qp->state_site = site_of(model, head);
	if (has_story(model, qp))
		add_change_to_story(model, qp, state);
	if (state == IBTAP_QPS_ERR)
		qp_close(model, qp, END_SHUT_DOWN, record_stops_qp(head));
}

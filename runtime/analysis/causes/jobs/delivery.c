/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests that do not arrive, though both ends are alive and the receiver has room for them. */
#include "analysis/causes/connection/failure.h"
#include "analysis/causes/jobs/stall.h"
#include "analysis/model/ledger.h"
#include "analysis/model/ports.h"

#define PSN_MASK 0xffffff

enum {
	LARGE_REQUEST = 1 << 20,
	PACKETS_IN_FLIGHT_MAX = 1 << 16,
};

static bool may_be_under_way(const struct model *model, const struct qp *qp)
{
	uint64_t bytes = 0;

	for_each_request(request, &qp->sends)
		if (request->length >= LARGE_REQUEST && !request->is_stale)
			bytes += request->length;
	return transfer_time_max(qp->device, bytes) >
	       model->now - qp->owner->activity.group->moved_ts;
}

/* A QP that has changed hands stays in its former owner's list. */
#define for_each_member_qp(qp, group)          \
	for_each_item(member, (group)->living) \
		for_each_item(qp, member->qps) \
			if (qp->owner == member)

bool has_long_transfer(const struct census *census)
{
	for_each_member_qp(qp, census->group)
		if (may_be_under_way(census->model, qp))
			return true;
	return false;
}

static bool was_polled_after(const struct cq *cq, uint64_t ts)
{
	return is_watched_since(cq, ts + OVERDUE_NS);
}

static bool is_in_order(const struct qp *qp)
{
	return !qp->has_failed && !qp->end.ts && qp->summary.state != IBTAP_QPS_SQD &&
	       qp->summary.state >= IBTAP_QPS_RTR && qp->owner->activity.group;
}

/* Nothing completes for an unsignaled request, but its port counts each timeout. */
static bool has_timed_out(struct model *model, struct qp *qp, const struct request *request)
{
	return ack_timeout(qp) &&
	       port_of_qp(model, qp)->gained_ts[PORT_TIMEOUTS] >
		       MAX(request->ts, qp->owner->activity.group->moved_ts) + ack_timeout(qp) / 2;
}

/* Something other than the path holds it up, and all that are behind it. */
static bool is_held_up(struct model *model, struct qp *qp, const struct request *request)
{
	const struct qp *peer = qp->peer;

	/* A followed QP's receives are not known, but a want of them causes no timeouts. */
	if (request->is_message &&
	    (peer->summary.is_followed ? !has_timed_out(model, qp, request)
				       : peer->inbox->is_starving || !peer->inbox->queue.count))
		return true;
	if (brings_data_back(request->opcode) &&
	    (!qp->path.max_rd_atomic || !peer->path.max_dest_rd_atomic))
		return true;
	return (qp->path.mtu != peer->path.mtu && request->length > SMALLEST_MTU) ||
	       outgrows_port(qp, request);
}

static bool is_acknowledgement_due(const struct qp *qp, const struct request *message)
{
	return message->is_signaled && qp->summary.created_ts && !qp->sends.is_unsure &&
	       message->ordinal < qp->peer->messages_received;
}

/* Its latest request, if that is an unsignaled write to which the peer has not reacted; or NULL. */
static const struct request *last_unanswered_write(const struct qp *qp)
{
	const struct request *last =
		qp->sends.count ? queue_at(&qp->sends, qp->sends.count - 1) : NULL;

	return last && !last->is_stale && !last->is_message && is_work(last) &&
			       !first_signaled(&qp->sends) && qp->peer->owner != qp->owner &&
			       qp->peer->message_ts < last->ts
		       ? last
		       : NULL;
}

const struct owner *find_unconfirmed_writer(struct model *model, const struct owner *owner)
{
	for_each_item(own, owner->qps) {
		struct qp *qp = mutual_peer(own);
		const struct request *write = qp ? last_unanswered_write(qp) : NULL;

		if (write &&
		    !(port_of_qp(model, qp)->topics & PORT_TOPIC(TIMEOUTS) && ack_timeout(qp) &&
		      model->now > write->ts + ack_timeout(qp) + LINK_DELAY_NS))
			return qp->owner;
	}
	return NULL;
}

bool has_undelivered(const struct census *census)
{
	for_each_member_qp(qp, census->group)
		if (unpolled_from(census->model, qp) &&
		    (qp->peer->summary.is_followed ||
		     wait_state_of(census, qp->peer->owner) == MEMBER_WAITING))
			return true;
	return false;
}

/* Its completion is missing, or it is the latest message and its receiver has polled in vain. */
static const struct request *find_overdue(struct model *model, struct qp *qp, bool *was_delivered)
{
	const struct qp *peer = qp->peer;
	bool has_unpolled = unpolled_from(model, qp);

	if (!qp->successes && !peer->messages_received && !qp->messages_received &&
	    qp->summary.created_ts)
		return NULL;
	for_each_request(request, &qp->sends) {
		bool has_arrived = request->is_message && !has_unpolled;

		if (request->is_stale || request->is_passed ||
		    (has_arrived && !is_acknowledgement_due(qp, request)))
			continue;
		if ((!has_arrived && is_held_up(model, qp, request)) ||
		    peer->owner->activity.looked_ts < request->ts + OVERDUE_NS)
			return NULL;
		*was_delivered = has_arrived;
		if (request->is_signaled && was_polled_after(qp->send_cq, request->ts))
			return request;
		if (request->is_message && !has_arrived && request->ordinal + 1 == qp->messages &&
		    was_polled_after(peer->recv_cq, request->ts))
			return request;
	}
	return NULL;
}

/* Looks from two hosts compare only if they were taken at about the same time. */
static uint32_t packets_missing(const struct qp *qp)
{
	const struct progress *own = &qp->progress, *far = &qp->peer->progress;
	uint32_t ahead = (own->sq_psn - far->rq_psn) & PSN_MASK;

	return own->has_psns && far->has_psns && ahead < PACKETS_IN_FLIGHT_MAX &&
			       qp->device != qp->peer->device &&
			       time_apart(own->ts, far->ts) < INSPECTIONS_APART_NS
		       ? ahead
		       : 0;
}

static bool is_path_lost(const struct census *census, struct qp *qp, bool by_counters,
			 struct diagnosis *diagnosis)
{
	const struct request *request;

	if (census->in_inspection) {
		enum wait_state receiver = wait_state_of(census, qp->peer->owner);
		uint32_t missing = packets_missing(qp);

		format_phrase(diagnosis->detail, "%s", COUNT(missing, "packet"));
		/* One that does not wait may simply have run out of receives. */
		return missing && (receiver == MEMBER_WAITING || receiver == MEMBER_RESTLESS);
	}
	request = by_counters ? last_unanswered_write(qp)
			      : find_overdue(census->model, qp, &diagnosis->was_delivered);
	if (request && by_counters && !has_timed_out(census->model, qp, request))
		return false;
	if (!request || may_be_under_way(census->model, qp))
		return false;
	diagnosis->stuck = *request;
	diagnosis->is_observed = !by_counters && !qp->is_peer_assumed &&
				 was_polled_after(qp->peer->recv_cq, request->ts);
	return true;
}

const struct qp *find_lost_path(const struct census *census, struct diagnosis *diagnosis)
{
	for (int by_counters = 0; by_counters < 2; by_counters++)
		for_each_member_qp(qp, census->group)
			if (is_reliably_connected(qp) && mutual_peer(qp) && is_in_order(qp) &&
			    is_in_order(qp->peer) &&
			    is_path_lost(census, qp, by_counters, diagnosis))
				return qp;
	diagnosis->detail[0] = 0;
	return NULL;
}

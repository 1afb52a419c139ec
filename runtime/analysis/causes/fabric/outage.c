/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows outages from their start to their recovery: those of ports, and those of paths. A program
 * need not poll, so here its path is lost only while its port sends again. jobs/delivery.c and
 * connection/peer.c judge it without counters.
 */
#include "analysis/causes/fabric/outage.h"
#include "analysis/model/addresses.h"
#include "analysis/model/kernel_users.h"
#include "analysis/model/listening.h"

struct wait {
	struct outage *outage; /* while it waits */
	struct outage *latest; /* that lists it as hit */
	uint64_t since;
};

DEFINE_STATE(outages, model);
static DEFINE_ATTACHMENT(wait, qp);

static struct outage *begin_outage(struct model *model, struct device *near, struct device *far,
				   uint64_t ts)
{
	struct outages *outages = outages_of(model, model);
	struct outage *outage;

	if (outages->all.count == FINDINGS_LISTED) {
		model->result.omitted_findings++;
		return NULL;
	}
	outage = ARENA_NEW(&model->arena, struct outage);
	*outage = (struct outage){ .near = near, .far = far, .start_ts = ts };
	near->watchers++;
	if (far)
		far->watchers++;
	LIST_ADD(&model->arena, &outages->all, outage);
	LIST_ADD(&model->arena, &outages->open, outage);
	return outage;
}

static bool was_in_use(const struct outage *outage, const struct qp *qp)
{
	const struct traffic *traffic = &qp->summary.traffic;
	bool is_connected = is_reliably_connected(qp) &&
			    (qp->summary.dest_qp_num != UNKNOWN || qp->cm_peer.port);

	if (is_management_qp(qp->summary.qp_num) ||
	    (qp->end.ts && qp->end.ts + LINK_DELAY_NS < outage->start_ts) ||
	    qp->summary.created_ts > (outage->up_ts ?: UINT64_MAX))
		return false;
	/* A QP that was closed just before its port went down did not suffer. */
	if (qp->end.ts && qp->end.ts < outage->start_ts && !qp->summary.traffic.errors)
		return false;
	return is_connected ||
	       (!outage->is_older_than_trace && (traffic->sends || qp->summary.samples.slots));
}

/* A user that gives up closes all its queues, also those that were idle. */
static bool was_given_up(const struct outage *outage, const struct qp *qp)
{
	return qp->storage && qp->summary.created_ts < outage->start_ts &&
	       qp->end.ts > outage->start_ts && qp->end.ts <= reach_of(outage) &&
	       way_of(outage, qp) != DIRECTIONS;
}

bool is_hit(struct model *model, const struct outage *outage, const struct qp *qp)
{
	return model_state(model, outage, SCOPE(qp), 0);
}

static void list_as_hit(struct model *model, struct outage *outage, const struct qp *qp)
{
	if (!qp || is_hit(model, outage, qp))
		return;
	model_state(model, outage, SCOPE(qp), 1);
	LIST_ADD(&model->arena, &outage->hit, keep_qp(qp));
}

static void check_hit(struct model *model, struct outage *outage, struct qp *qp)
{
	if (outage->port ? port_of_qp(model, qp) != outage->port || !was_in_use(outage, qp)
			 : !was_given_up(outage, qp))
		return;
	list_as_hit(model, outage, qp);
	list_as_hit(model, outage, mutual_peer(qp));
}

void end_outage(struct model *model, struct outage *outage)
{
	struct device *ends[] = { outage->near, outage->far };

	for (size_t end = 0; end < ARRAY_SIZE(ends) && ends[end] && !outage->is_over; end++) {
		ends[end]->watchers--;
		for_each_item(qp, ends[end]->qps)
			check_hit(model, outage, qp);
	}
	outage->is_over = true;
}

#define for_each_open_outage(outage, model)                   \
	for_each_item(outage, outages_of(model, model)->open) \
		if (!(outage)->is_over)

bool is_in_outage(struct model *model, const struct port *port)
{
	for_each_open_outage(outage, model)
		if (outage->port ? outage->port == port
				 : outage->near == port->device || outage->far == port->device)
			return true;
	return false;
}

void begin_port_outage(struct model *model, const struct event *event)
{
	struct outage *outage = begin_outage(model, event->port->device, NULL, event->ts);

	if (!outage)
		return;
	/* The port's counter can tell of this failure before its state does. */
	for_each_item(brief, outages_of(model, model)->all)
		if (brief->port == event->port && brief->is_brief && event->ts == model->now &&
		    model->now - brief->up_ts < LINK_DELAY_NS) {
			end_outage(model, brief);
			brief->hit.count = 0;
		}
	outage->port = event->port;
	outage->is_older_than_trace = !event->port->summary.downs;
	outage->is_brief = event->ts < model->now;
}

void note_port_up(struct model *model, const struct event *event)
{
	for_each_open_outage(outage, model)
		if (outage->port == event->port && !outage->up_ts)
			outage->quiet_ts = outage->up_ts = model->now;
}

static bool is_same_address(const struct qp *one, const struct qp *other)
{
	if (one->cm_peer.port && other->cm_peer.port)
		return hash_ip_address(&one->cm_peer) == hash_ip_address(&other->cm_peer);
	return !memcmp(&one->path.to, &other->path.to, sizeof(one->path.to));
}

enum direction way_of(const struct outage *outage, const struct qp *qp)
{
	const struct device *far = qp->peer ? qp->peer->device : NULL;

	if (qp->device == outage->near &&
	    (far && outage->far ? far == outage->far : is_same_address(qp, outage->first)))
		return OUTWARD;
	return qp->device == outage->far && far == outage->near ? INWARD : DIRECTIONS;
}

/*
 * Notes the largest packet of the request, and of the unsignaled ones that were posted with it. A
 * read's data comes the other way.
 */
static void measure(const struct qp *qp, enum direction way, const struct request *request,
		    uint32_t sizes[DIRECTIONS])
{
	uint32_t mtu = qp->path.mtu == UNKNOWN ? 4096 : qp->path.mtu;

	for_each_request(other, &qp->sends) {
		uint32_t *size = &sizes[way ^ is_read(other->opcode)];

		if (other->ts > request->ts)
			break;
		if (other->ts == request->ts && other->length > *size)
			*size = MIN(other->length, mtu);
	}
}

static uint64_t timeout_of(const struct qp *qp)
{
	return ack_timeout(qp) ?: USUAL_ACK_TIMEOUT_NS;
}

static bool is_traced_user(const struct qp *qp)
{
	return qp && qp->storage && (qp->successes || qp->storage->is_described);
}

static bool is_resending(struct model *model, struct qp *qp, uint64_t since)
{
	uint64_t resent_ts = port_of_qp(model, qp)->gained_ts[PORT_TIMEOUTS];

	return resent_ts > since + NS_PER_SECOND &&
	       resent_ts + OUTAGE_MIN_NS + timeout_of(qp) > model->now;
}

/* With no completion to miss, only the far end or the port's retransmissions can tell. */
static bool has_not_arrived(struct model *model, struct qp *qp, const struct request *message)
{
	const struct qp *peer = mutual_peer(qp);

	if (message->ts < qp->success_ts)
		return false;
	if (is_traced_user(peer) && was_visible(peer->owner, REQUESTS, message->ts, model->now))
		return peer->received_ts + clock_slack(qp, peer) < message->ts;
	return is_resending(model, qp, message->ts);
}

/* The oldest request that the peer's card should have acknowledged, and has not; or NULL. */
static const struct request *find_unanswered(struct model *model, struct qp *qp)
{
	for_each_request(request, &qp->sends) {
		if (request->is_stale || request->is_passed || request->is_early)
			continue;
		if (request->is_starved)
			return NULL;
		if (!qp->storage && request->is_signaled)
			return is_watched_since(qp->send_cq, request->ts + OUTAGE_MIN_NS) &&
					       is_resending(model, qp, request->ts)
				       ? request
				       : NULL;
		if (!qp->storage)
			continue;
		if (request->is_signaled && qp->storage->user->polls_sends)
			return request;
		if (request->is_message && has_not_arrived(model, qp, request))
			return request;
	}
	return NULL;
}

static struct outage *outage_on_path(struct model *model, struct qp *qp, uint64_t since)
{
	struct outage *outage;

	for_each_open_outage(open, model)
		if (!open->port && way_of(open, qp) != DIRECTIONS)
			return open;
	outage = begin_outage(model, qp->device, qp->peer ? qp->peer->device : NULL, since);
	if (outage)
		outage->first = keep_qp(qp);
	return outage;
}

static void pass_fresh(struct outage *outage)
{
	for (int way = 0; way < DIRECTIONS; way++) {
		outage->passed[way] = MAX(outage->passed[way], outage->fresh[way]);
		outage->fresh[way] = 0;
	}
	outage->fresh_ts = 0;
}

static void begin_wait(struct model *model, struct qp *qp, const struct request *request,
		       uint64_t since)
{
	struct outage *outage = outage_on_path(model, qp, since);
	struct wait *wait = wait_of(model, qp);
	uint32_t sizes[DIRECTIONS] = { 0 };

	if (!outage)
		return;
	list_as_hit(model, outage, qp);
	*wait = (struct wait){ outage, outage, since };
	outage->waiters++;
	outage->resumed_ts = 0;
	outage->is_peer_seen |= is_traced_user(mutual_peer(qp)) && !qp->is_peer_assumed;
	if (since <= outage->start_ts) {
		outage->start_ts = since;
		outage->request = arena_printf(&model->arena, "%s%s%s", REQUEST_TEXT(request),
					       qp == outage->first ? "" : ", on ",
					       qp == outage->first ? "" : QP_TEXT(qp));
	}
	measure(qp, way_of(outage, qp), request, sizes);
	for (int way = 0; way < DIRECTIONS; way++)
		if (sizes[way] && (!outage->stuck[way] || sizes[way] < outage->stuck[way]))
			outage->stuck[way] = sizes[way];
	if (outage->fresh_ts && outage->fresh_ts <= since)
		pass_fresh(outage);
}

static void end_wait(struct model *model, const struct qp *qp)
{
	struct wait *wait = qp->device->watchers ? wait_of(model, qp) : NULL;

	if (!wait || !wait->outage)
		return;
	wait->outage->waiters--;
	wait->outage->quiet_ts = model->now;
	wait->outage = NULL;
}

/* Begins a wait for a request that had had no answer by `ts`, for at least `patience`. */
static void check_wait(struct model *model, struct qp *qp, uint64_t ts, uint64_t patience)
{
	const struct request *request;
	uint64_t since;

	if (!qp->sends.count || queue_at(&qp->sends, 0)->ts + patience > ts ||
	    qp->send_completion_ts + patience > ts || !(qp->successes || is_traced_user(qp)) ||
	    !is_reliably_connected(qp) || wait_of(model, qp)->outage ||
	    !(request = find_unanswered(model, qp)))
		return;
	since = MAX(request->ts, qp->send_completion_ts);
	/* A wrong MTU, or a peer that has ended or has no receive, is no fault of the path. */
	if (since + patience > ts || (qp->peer_end.ts && qp->peer_end.ts < since + OUTAGE_MIN_NS) ||
	    outgrows_port(qp, request) ||
	    (qp->peer && qp->peer->has_failed && !wait_of(model, qp->peer)->latest) ||
	    port_of_qp(model, qp)->gained_ts[PORT_NOT_READY] > since + NS_PER_SECOND ||
	    !was_visible(qp->owner, REQUESTS, since, ts))
		return;
	begin_wait(model, qp, request, since);
}

static void watch_qp(struct model *model, struct qp *qp)
{
	uint64_t patience = timeout_of(qp) * 5 / 2;
	uint64_t last_ts = sight_end(qp->owner);

	if (qp->device->watchers &&
	    (qp->end.ts || qp->peer_end.ts || qp->has_failed ||
	     (qp->received_ts > wait_of(model, qp)->since && !find_unanswered(model, qp))))
		end_wait(model, qp);
	else if (!qp->end.ts && !qp->peer_end.ts && !qp->has_failed)
		check_wait(model, qp, MIN(model->now, last_ts), MAX(patience, OUTAGE_MIN_NS));
}

static void watch_programs(struct model *model, const struct port *port)
{
	if (!port->gained_ts[PORT_TIMEOUTS] ||
	    port->gained_ts[PORT_TIMEOUTS] + OUTAGE_MIN_NS < model->now)
		return;
	for_each_item(qp, port->device->qps)
		if (qp->summary.side == IBTAP_SIDE_USER && qp->successes &&
		    !qp->summary.destroyed_ts && ack_timeout(qp))
			watch_qp(model, qp);
}

bool is_selective(const struct outage *outage)
{
	bool has_passed = outage->passed[OUTWARD] || outage->passed[INWARD];

	for (int way = 0; way < DIRECTIONS; way++)
		if (outage->stuck[way] && (outage->stuck[way] < SMALLEST_MTU ||
					   outage->passed[way] >= outage->stuck[way]))
			return false;
	return has_passed;
}

void watch_waits(struct model *model, const struct event *event)
{
	struct outages *outages = outages_of(model, model);
	size_t kept = 0;

	(void)event;
	for_each_storage_qp(model, watch_qp);
	for_each_port(port, model)
		watch_programs(model, port);
	for_each_open_outage(outage, model) {
		/* By now every QP that was only waiting for its timer would have had its answer. */
		if (outage->waiters && outage->fresh_ts &&
		    model->now > outage->fresh_ts + timeout_of(outage->first) + NS_PER_SECOND)
			pass_fresh(outage);
		if (!outage->waiters && outage->quiet_ts &&
		    model->now > outage->quiet_ts + OUTAGE_CALM_NS &&
		    (outage->port || outage->resumed_ts))
			end_outage(model, outage);
		else
			outages->open.at[kept++] = outage;
	}
	outages->open.count = kept;
}

/* Its user may give up before our patience would, and so may its card. */
static void check_last_wait(struct model *model, struct qp *qp, bool has_given_up)
{
	if (qp->storage && !qp->has_failed && !qp->summary.destroyed_ts &&
	    (qp->end.ts || has_given_up) && !wait_of(model, qp)->latest)
		check_wait(model, qp, qp->end.ts ?: model->now, has_given_up ? 0 : OUTAGE_MIN_NS);
}

/* Soft-RoCE may flush the receives before it fails the send. */
static bool is_out_of_retries(const struct model *model, const struct qp *qp)
{
	return !qp->end.ts && qp->path.retry_cnt && qp->path.retry_cnt != UNKNOWN &&
	       ack_timeout(qp) &&
	       elapsed(MAX(qp->success_ts, qp->message_ts), model->now) >=
		       ack_timeout(qp) * qp->path.retry_cnt;
}

void end_wait_by_failure(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;

	check_last_wait(model, qp,
			event->record->completion.status == qp->transport->no_answer ||
				is_out_of_retries(model, qp));
	end_wait(model, qp);
}

void end_wait_by_close(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;

	check_last_wait(model, qp, false);
	end_wait(model, qp);
	if (qp->device->watchers)
		for_each_open_outage(outage, model)
			check_hit(model, outage, qp);
}

static void see_path_answer(struct model *model, struct outage *outage, const struct event *answer,
			    enum direction way)
{
	const struct qp *qp = answer->qp;
	bool is_new = qp->summary.created_ts > outage->start_ts, is_whole = false;
	uint32_t sizes[DIRECTIONS] = { 0 };

	measure(qp, way, answer->request, sizes);
	for (way = 0; way < DIRECTIONS; way++)
		is_whole |= outage->stuck[way] && sizes[way] >= outage->stuck[way];
	if (wait_of(model, qp)->outage == outage) {
		outage->has_held = true;
		end_wait(model, qp);
	}
	/* The far end of a connection that has been replaced may wait for ever. */
	if (!outage->waiters || (is_new && is_whole)) {
		if (!outage->resumed_ts || (is_whole && is_selective(outage))) {
			outage->resumed_ts = model->now;
			outage->has_reconnected = is_new;
		}
		if (is_whole)
			return end_outage(model, outage);
	}
	for (way = 0; way < DIRECTIONS; way++)
		outage->fresh[way] = MAX(sizes[way], outage->fresh[way]);
	outage->fresh_ts = outage->fresh_ts ?: model->now;
}

void watch_recovery(struct model *model, const struct event *event)
{
	struct qp *qp = event->qp;

	if (!qp->device->watchers || !qp->transport->is_reliable)
		return;
	for_each_open_outage(outage, model) {
		if (!outage->port && way_of(outage, qp) != DIRECTIONS) {
			see_path_answer(model, outage, event, way_of(outage, qp));
		} else if (outage->up_ts && outage->port == port_of_qp(model, qp)) {
			outage->resumed_ts = model->now;
			outage->has_reconnected = qp->summary.created_ts > outage->start_ts;
			end_outage(model, outage);
		}
	}
}

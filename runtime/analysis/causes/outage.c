/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows outages from their start to their recovery: those of ports, and those of paths. A program
 * need not poll, so here its path is lost only while its port sends again. delivery.c and path.c
 * judge it without counters.
 */
#include "analysis/causes/failure.h"
#include "analysis/causes/outage.h"

/* A wait is an outage once it has lasted this long, and through two retransmissions. */
#define WAIT_MIN_NS (2 * NS_PER_SECOND)
/* What rdma_cm sets on most kernels lies below this. */
#define USUAL_TIMEOUT_NS (1500 * NS_PER_MS)
/* After so long with nothing stuck, a new wait is a new outage. */
#define CALM_NS (60 * NS_PER_SECOND)

enum {
	SMALLEST_MTU = 256
};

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

	if (outages->all.count == FINDINGS_MAX) {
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

static void end_outage(struct outage *outage)
{
	outage->is_over = true;
	outage->near->watchers--;
	if (outage->far)
		outage->far->watchers--;
}

#define for_each_open_outage(outage, outages)                                                  \
	for (size_t index = 0;                                                                 \
	     index < (outages)->open.count && ((outage) = (outages)->open.at[index]); index++) \
		if (!(outage)->is_over)

void begin_port_outage(struct model *model, const struct news *news)
{
	struct outage *outage = begin_outage(model, news->port->device, NULL, news->ts);

	if (!outage)
		return;
	outage->port = news->port;
	outage->is_older_than_trace = !news->port->summary.downs;
	outage->is_brief = news->ts < model->now;
}

void note_port_up(struct model *model, const struct news *news)
{
	const struct outages *outages = outages_of(model, model);
	struct outage *outage;

	for_each_open_outage(outage, outages)
		if (outage->port == news->port && !outage->up_ts)
			outage->quiet_ts = outage->up_ts = model->now;
}

static bool is_same_address(const struct qp *one, const struct qp *other)
{
	if (one->cm_peer.port && other->cm_peer.port)
		return hash_ip_address(&one->cm_peer) == hash_ip_address(&other->cm_peer);
	return !memcmp(&one->path.to, &other->path.to, sizeof(one->path.to));
}

enum way way_of(const struct outage *outage, const struct qp *qp)
{
	const struct device *far = qp->peer ? qp->peer->device : NULL;

	if (qp->device == outage->near &&
	    (far && outage->far ? far == outage->far : is_same_address(qp, outage->first)))
		return OUTWARD;
	return qp->device == outage->far && far == outage->near ? INWARD : WAYS;
}

/*
 * Notes the largest packet of the request, and of the unsignaled ones that were posted with it. A
 * read's data comes the other way.
 */
static void measure(const struct qp *qp, enum way way, const struct request *request,
		    uint32_t sizes[WAYS])
{
	uint32_t mtu = qp->path.mtu == UNKNOWN ? 4096 : qp->path.mtu;
	const struct request *other;

	for_each_request(other, &qp->sends) {
		uint32_t *size = &sizes[way ^ is_read(other->opcode)];

		if (other->ts > request->ts)
			break;
		if (other->ts == request->ts && other->length > *size)
			*size = other->length < mtu ? other->length : mtu;
	}
}

static uint64_t timeout_of(const struct qp *qp)
{
	return ack_timeout(qp) ?: USUAL_TIMEOUT_NS;
}

static bool is_traced_user(const struct qp *qp)
{
	return qp && qp->storage && (qp->successes || qp->storage->is_described);
}

static bool is_resending(struct model *model, struct qp *qp, uint64_t since)
{
	uint64_t resent_ts = port_of_qp(model, qp)->gained_ts[PORT_TIMEOUTS];

	return resent_ts > since + NS_PER_SECOND &&
	       resent_ts + WAIT_MIN_NS + timeout_of(qp) > model->now;
}

/* Whether the program would have had the completion by now. */
static bool is_looked_for(const struct qp *qp, const struct request *request)
{
	const struct cq *cq = qp->send_cq;

	return cq && (cq->empty_ts > request->ts + WAIT_MIN_NS ||
		      (cq->is_armed && !cq->is_solicited_only && cq->channel &&
		       cq->channel->wait_ts && !cq->channel->woken_ts));
}

/* With no completion to miss, only the far end or the port's retransmissions can tell. */
static bool has_not_arrived(struct model *model, struct qp *qp, const struct request *message)
{
	const struct qp *peer = mutual_peer(qp);

	if (message->ts < qp->success_ts)
		return false;
	if (is_traced_user(peer) && !has_gap(model, peer->owner, IBTAP_SIDE_KERNEL, IBTAP_RING_DATA,
					     message->ts, model->now))
		return peer->received_ts + clock_slack(model, qp, peer) < message->ts;
	return is_resending(model, qp, message->ts);
}

/* The oldest request that the peer's card should have acknowledged, and has not; or NULL. */
static const struct request *find_unanswered(struct model *model, struct qp *qp)
{
	const struct request *request;

	for_each_request(request, &qp->sends) {
		if (request->is_stale || request->is_passed || request->is_early)
			continue;
		if (request->is_starved)
			return NULL;
		if (!qp->storage && request->is_signaled)
			return is_looked_for(qp, request) && is_resending(model, qp, request->ts)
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
	const struct outages *outages = outages_of(model, model);
	struct outage *outage;

	for_each_open_outage(outage, outages)
		if (!outage->port && way_of(outage, qp) != WAYS)
			return outage;
	outage = begin_outage(model, qp->device, qp->peer ? qp->peer->device : NULL, since);
	if (outage)
		outage->first = qp;
	return outage;
}

static void pass_fresh(struct outage *outage)
{
	for (int way = 0; way < WAYS; way++) {
		if (outage->fresh[way] > outage->passed[way])
			outage->passed[way] = outage->fresh[way];
		outage->fresh[way] = 0;
	}
	outage->fresh_ts = 0;
}

static void begin_wait(struct model *model, struct qp *qp, const struct request *request,
		       uint64_t since)
{
	struct outage *outage = outage_on_path(model, qp, since);
	struct wait *wait = wait_of(model, qp);
	uint32_t sizes[WAYS] = { 0 };

	if (!outage)
		return;
	keep_qp(qp);
	if (wait->latest != outage)
		LIST_ADD(&model->arena, &outage->hit, qp);
	*wait = (struct wait){ outage, outage, since };
	outage->waiters++;
	outage->resumed_ts = 0;
	outage->is_peer_seen |= is_traced_user(mutual_peer(qp)) && !qp->is_peer_assumed;
	if (since <= outage->start_ts) {
		outage->start_ts = since;
		outage->request = arena_printf(&model->arena, "%s%s%s", REQUEST_TEXT(request),
					       qp == outage->first ? "" : ", on ",
					       qp == outage->first ? "" : QP_TEXT(model, qp));
	}
	measure(qp, way_of(outage, qp), request, sizes);
	for (int way = 0; way < WAYS; way++)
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
	since = request->ts > qp->send_completion_ts ? request->ts : qp->send_completion_ts;
	/* A peer that has closed or failed, or that has no receive, is no fault of the path; nor is
	 * a wrong MTU. */
	if (since + patience > ts ||
	    (qp->peer_closed_ts && qp->peer_closed_ts < since + WAIT_MIN_NS) ||
	    outgrows_port(qp, request) ||
	    (qp->peer && qp->peer->has_failed && !wait_of(model, qp->peer)->latest) ||
	    port_of_qp(model, qp)->gained_ts[PORT_NOT_READY] > since + NS_PER_SECOND ||
	    has_gap(model, qp->owner, qp->summary.side, IBTAP_RING_DATA, since, ts))
		return;
	begin_wait(model, qp, request, since);
}

static void watch_qp(struct model *model, struct qp *qp)
{
	uint64_t patience = timeout_of(qp) * 5 / 2;
	uint64_t last_ts = sight_end(qp->owner, qp->summary.side);

	if (qp->device->watchers &&
	    (qp->closed_ts || qp->peer_closed_ts || qp->has_failed ||
	     (qp->received_ts > wait_of(model, qp)->since && !find_unanswered(model, qp))))
		end_wait(model, qp);
	else if (!qp->closed_ts && !qp->peer_closed_ts && !qp->has_failed)
		check_wait(model, qp, model->now < last_ts ? model->now : last_ts,
			   patience > WAIT_MIN_NS ? patience : WAIT_MIN_NS);
}

static void watch_programs(struct model *model, const struct port *port)
{
	if (!port->gained_ts[PORT_TIMEOUTS] ||
	    port->gained_ts[PORT_TIMEOUTS] + WAIT_MIN_NS < model->now)
		return;
	for (size_t i = 0; i < port->device->qps.count; i++) {
		struct qp *qp = port->device->qps.at[i];

		if (qp->summary.side == IBTAP_SIDE_USER && qp->successes &&
		    !qp->summary.destroyed_ts && ack_timeout(qp))
			watch_qp(model, qp);
	}
}

bool is_selective(const struct outage *outage)
{
	bool has_passed = outage->passed[OUTWARD] || outage->passed[INWARD];

	for (int way = 0; way < WAYS; way++)
		if (outage->stuck[way] && (outage->stuck[way] < SMALLEST_MTU ||
					   outage->passed[way] >= outage->stuck[way]))
			return false;
	return has_passed;
}

void watch_waits(struct model *model, const struct news *news)
{
	struct outages *outages = outages_of(model, model);
	struct outage *outage;
	size_t kept = 0;

	(void)news;
	for_each_storage_qp(model, watch_qp);
	for (size_t i = 0; i < model->result.ports.count; i++)
		watch_programs(model, model_port(model, i));
	for_each_open_outage(outage, outages) {
		/* By now every QP that was only waiting for its timer would have had its answer. */
		if (outage->waiters && outage->fresh_ts &&
		    model->now > outage->fresh_ts + timeout_of(outage->first) + NS_PER_SECOND)
			pass_fresh(outage);
		if (!outage->waiters && outage->quiet_ts &&
		    model->now > outage->quiet_ts + CALM_NS && (outage->port || outage->resumed_ts))
			end_outage(outage);
		else
			outages->open.at[kept++] = outage;
	}
	outages->open.count = kept;
}

/* Its user may give up before our patience would, and so may its card. */
static void check_last_wait(struct model *model, struct qp *qp, bool has_given_up)
{
	if (qp->storage && !qp->has_failed && !qp->summary.destroyed_ts &&
	    (qp->closed_ts || has_given_up) && !wait_of(model, qp)->latest)
		check_wait(model, qp, qp->closed_ts ?: model->now, has_given_up ? 0 : WAIT_MIN_NS);
}

/* Soft-RoCE may flush the receives before it fails the send. */
static bool is_out_of_retries(const struct model *model, const struct qp *qp)
{
	return !qp->closed_ts && qp->path.retry_cnt && qp->path.retry_cnt != UNKNOWN &&
	       ack_timeout(qp) &&
	       elapsed(qp->success_ts > qp->message_ts ? qp->success_ts : qp->message_ts,
		       model->now) >= ack_timeout(qp) * qp->path.retry_cnt;
}

void end_wait_by_failure(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;

	check_last_wait(model, qp,
			news->record->completion.status == qp->transport->no_answer ||
				is_out_of_retries(model, qp));
	end_wait(model, qp);
}

void end_wait_by_close(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;

	check_last_wait(model, qp, false);
	end_wait(model, qp);
}

static void see_path_answer(struct model *model, struct outage *outage, const struct news *answer,
			    enum way way)
{
	const struct qp *qp = answer->qp;
	bool is_new = qp->summary.created_ts > outage->start_ts, is_whole = false;
	uint32_t sizes[WAYS] = { 0 };

	measure(qp, way, answer->request, sizes);
	for (way = 0; way < WAYS; way++)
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
			return end_outage(outage);
	}
	for (way = 0; way < WAYS; way++)
		outage->fresh[way] =
			sizes[way] > outage->fresh[way] ? sizes[way] : outage->fresh[way];
	outage->fresh_ts = outage->fresh_ts ?: model->now;
}

void watch_recovery(struct model *model, const struct news *news)
{
	struct qp *qp = news->qp;
	const struct outages *outages;
	struct outage *outage;

	if (!qp->device->watchers || !qp->transport->is_reliable)
		return;
	outages = outages_of(model, model);
	for_each_open_outage(outage, outages) {
		if (!outage->port && way_of(outage, qp) != WAYS) {
			see_path_answer(model, outage, news, way_of(outage, qp));
		} else if (outage->up_ts && outage->port == port_of_qp(model, qp)) {
			outage->resumed_ts = model->now;
			outage->has_reconnected = qp->summary.created_ts > outage->start_ts;
			end_outage(outage);
		}
	}
}

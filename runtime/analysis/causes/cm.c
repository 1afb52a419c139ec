/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in rdma_cm: a connection that was rejected for good, and an address that did not resolve.
 */
#include "analysis/causes/failure.h"
#include "analysis/causes/outage.h"

/* How far apart a reject and the connection that won over it can be. */
#define TIE_NS (5 * NS_PER_SECOND)

enum {
	REJECT_NO_LISTENER = 8,
	REJECT_BY_PROGRAM = 28,
};

/* Each side counts the attempts that it sees, and the larger count stands. */
struct attempts {
	uint64_t count[2];
};

/* A target has closed a kernel user's connections, and none has been made since. */
struct eviction {
	LIST_OF(struct qp) qps;
	uint64_t ts, recovered_ts;
};

/* An owner's rejected attempts at one address, for one reason, since it last got through. */
struct rejects {
	struct rejects *next;	       /* for another reason */
	struct ibtap_cm_record record; /* the first */
	struct cm_id id;
	struct claim claim;
	struct attempts attempts;
	uint64_t last_ts;
	const struct eviction *eviction; /* that they followed; or NULL */
};

struct all_rejects {
	LIST_OF(struct rejects) list;
};

/* The connections that an owner has accepted from one host. */
struct arrival {
	LIST_ENTRY(arrival) link; /* the newest first */
	const struct qp *qp;	  /* or NULL */
	uint64_t ts;		  /* 0 once it has excused a reject */
};

LIST_HEAD(arrivals, arrival);

static DEFINE_STATE(all_rejects, model);
static DEFINE_ATTACHMENT(arrival, qp);

static struct claim claim_of(struct model *model, const struct cm_id *id,
			     const struct ibtap_cm_record *record, enum cause cause)
{
	struct owner *owner = owner_of(model, &record->head);
	uint64_t root = hash_bytes(
		hash_bytes(SCOPE(owner->host), owner->summary.name, strlen(owner->summary.name)),
		&id->dst, sizeof(id->dst));

	return (struct claim){
		cause,
		true,
		model->now,
		owner,
		device_of(model, &record->head),
		id->qp_num,
		hash_pair(root, record->kind == IBTAP_CM_REJECTED ? (uint32_t)record->status : 0)
	};
}

static struct finding *raise_connecting(struct model *model, const struct claim *claim,
					const struct cm_id *id)
{
	struct finding *finding = raise_finding(model, claim);

	finding->remote = hash_ip_address(&id->dst);
	finding->is_about_connecting = true;
	return finding;
}

/* NULL if the other side has already told of this attempt. */
static struct finding *raise_attempt(struct model *model, const struct cm_id *id,
				     const struct ibtap_cm_record *record, enum cause cause)
{
	struct claim claim = claim_of(model, id, record, cause);
	uint8_t side = record->head.side;
	static char state_owner;
	struct attempts *attempts =
		model_state(model, &state_owner, hash_pair(cause, claim.root), sizeof(*attempts));

	return attempts->count[side]++ < attempts->count[!side]
		       ? NULL
		       : raise_connecting(model, &claim, id);
}

static struct rejects **rejects_at(struct model *model, const struct owner *owner,
				   const struct ibtap_endpoint *listener)
{
	static char state_owner;

	return model_state(model, &state_owner, hash_pair(SCOPE(owner), hash_endpoint(listener)),
			   sizeof(struct rejects *));
}

static struct arrivals *arrivals_from(struct model *model, const struct owner *owner,
				      const struct ibtap_endpoint *peer)
{
	static char state_owner;

	return model_state(model, &state_owner, hash_pair(SCOPE(owner), hash_ip_address(peer)),
			   sizeof(struct arrivals));
}

/* The traced process that has called rdma_reject at that address; or NULL. */
static const struct owner **rejecter_at(struct model *model, const struct ibtap_endpoint *listener)
{
	static char state_owner;

	return model_state(model, &state_owner, hash_endpoint(listener), sizeof(struct owner *));
}

static struct eviction **eviction_at(struct model *model, const struct owner *owner,
				     const struct ibtap_endpoint *listener)
{
	static char state_owner;

	return model_state(model, &state_owner, hash_pair(SCOPE(owner), hash_endpoint(listener)),
			   sizeof(struct eviction *));
}

static void note_eviction(struct model *model, const struct cm_id *id,
			  const struct ibtap_cm_record *record)
{
	struct qp *qp = qp_find(model, device_of(model, &record->head), id->qp_num);
	struct eviction **eviction;

	if (!qp || !qp->storage || !qp->storage->user->is_initiator || qp->closed_ts)
		return;
	eviction = eviction_at(model, qp->owner, &id->dst);
	if (!*eviction) {
		*eviction = ARENA_NEW(&model->arena, struct eviction);
		(*eviction)->ts = model->now;
	}
	keep_qp(qp);
	keep_qp(qp->peer);
	LIST_ADD(&model->arena, &(*eviction)->qps, qp);
	if (mutual_peer(qp))
		LIST_ADD(&model->arena, &(*eviction)->qps, qp->peer);
}

static void note_reject(struct model *model, const struct cm_id *id,
			const struct ibtap_cm_record *record)
{
	struct rejects **link = rejects_at(model, owner_of(model, &record->head), &id->dst);

	while (*link && (*link)->record.status != record->status)
		link = &(*link)->next;
	if (!*link) {
		*link = ARENA_NEW(&model->arena, struct rejects);
		**link =
			(struct rejects){ .record = *record,
					  .id = *id,
					  .claim = claim_of(model, id, record, CAUSE_CM_REJECTED) };
		(*link)->eviction = *eviction_at(model, (*link)->claim.owner, &id->dst);
		LIST_ADD(&model->arena, &all_rejects_of(model, model)->list, *link);
	}
	(*link)->attempts.count[record->head.side]++;
	(*link)->last_ts = model->now;
}

static void note_connection(struct model *model, const struct cm_id *id,
			    const struct ibtap_cm_record *record)
{
	const struct owner *owner = owner_of(model, &record->head);
	const struct qp *qp = qp_find(model, device_of(model, &record->head), id->qp_num);
	struct arrival *arrival;

	if (!id->is_passive) {
		struct eviction **eviction = eviction_at(model, owner, &id->dst);

		/* Getting through does not undo the time without a target. */
		for (struct rejects **first = rejects_at(model, owner, &id->dst); *first;
		     *first = (*first)->next)
			if (!(*first)->eviction)
				(*first)->attempts = (struct attempts){ 0 };
		if (*eviction)
			(*eviction)->recovered_ts = model->now;
		*eviction = NULL;
		return;
	}
	if (is_echo(model, &record->head))
		return;
	arrival = qp ? arrival_of(model, qp) : NULL;
	if (!arrival || arrival->qp) {
		arrival = ARENA_NEW(&model->arena, struct arrival);
		keep_qp(qp);
	}
	*arrival = (struct arrival){ .qp = qp, .ts = model->now };
	LIST_INSERT_HEAD(arrivals_from(model, owner, &id->dst), arrival, link);
}

#define for_each_rival(arrival, model, rejects)                                                    \
	for (struct arrival *arrival =                                                             \
		     LIST_FIRST(arrivals_from(model, (rejects)->claim.owner, &(rejects)->id.dst)); \
	     arrival; arrival = LIST_NEXT(arrival, link))                                          \
		if (arrival->ts && time_apart(arrival->ts, (rejects)->last_ts) <= TIE_NS)

void spare_arrivals(struct model *model, const struct news *news)
{
	const struct all_rejects *all = all_rejects_of(model, model);

	(void)news;
	for (size_t i = 0; i < all->list.count; i++)
		if (all->list.at[i]->attempts.count[0] || all->list.at[i]->attempts.count[1])
			for_each_rival(arrival, model, all->list.at[i])
				spare_qp(arrival->qp);
}

void forget_arrival(struct model *model, const struct news *news)
{
	struct arrival *arrival = arrival_of(model, news->qp);

	if (arrival->qp)
		LIST_REMOVE(arrival, link);
}

/*
 * When two programs connect to each other at once, one rejects and the other accepts. iWARP gives
 * only an errno for a reject, whatever its reason.
 */
static bool was_tie_break(struct model *model, const struct rejects *rejects)
{
	const struct owner *rejecter = *rejecter_at(model, &rejects->id.dst);

	if (rejects->record.status != REJECT_BY_PROGRAM && rejects->record.status >= 0)
		return false;
	for_each_rival(arrival, model, rejects) {
		const struct qp *caller = arrival->qp ? arrival->qp->peer : NULL;

		if (caller && rejecter && caller->owner != rejecter)
			continue;
		arrival->ts = 0;
		return true;
	}
	return false;
}

static void explain_eviction(struct model *model, const struct rejects *rejects, uint64_t count)
{
	const struct eviction *eviction = rejects->eviction;
	uint64_t end_ts =
		eviction->recovered_ts ?: sight_end(rejects->claim.owner, IBTAP_SIDE_KERNEL);
	struct finding *finding = raise_on_qp(model, eviction->qps.at[0], CAUSE_CM_REJECTED, true,
					      eviction->ts, SCOPE(eviction));

	if (finding->count > 1) {
		finding->count = 1;
		return add_evidence(model, finding, "%s more: %s", COUNT(count, "attempt"),
				    CM_STATUS_TEXT(&rejects->id, &rejects->record));
	}
	say(model, finding,
	    "the server at %s closed its connections, and rejected new ones for %s%s: %s.%s",
	    ENDPOINT_TEXT(&rejects->id.dst), DURATION(elapsed(eviction->ts, end_ts)),
	    eviction->recovered_ts ? "" : ", until the recording ended",
	    CM_STATUS_TEXT(&rejects->id, &rejects->record),
	    eviction->recovered_ts ? " Then it accepted again." : "");
	set_result(model, finding, "%s rejected", COUNT(count, "attempt was|attempts were"));
	add_evidence(model, finding, "it hit %s",
		     format_hit(SCRATCH_TEXT, model, eviction->qps.at, eviction->qps.count));
	advise(model, finding,
	       "Look on the server for what removed or restarted its target at that time.");
	finding->last_ts = end_ts;
	finding->lost_ns = elapsed(eviction->ts, end_ts);
	finding->recovered_ts = eviction->recovered_ts;
	finding->is_ongoing = !eviction->recovered_ts;
	absorb_consequences(model, finding, eviction->qps.at, eviction->qps.count, NULL,
			    eviction->ts, end_ts);
}

static void explain_reject(struct model *model, const struct rejects *rejects, uint64_t count)
{
	const struct ibtap_cm_record *record = &rejects->record;
	const struct cm_id *id = &rejects->id;
	struct finding *finding = raise_connecting(model, &rejects->claim, id);

	say(model, finding, "the connection to %s was rejected: %s.", ENDPOINT_TEXT(&id->dst),
	    CM_STATUS_TEXT(id, record));
	set_result(model, finding, "%s%s",
		   record->error ? PHRASE("rdma_connect gave %s", ERRNO_TEXT(record->error))
				 : PHRASE("REJECTED, status %d", record->status),
		   id->step_ts ? PHRASE(", %s after the call",
					DURATION(rejects->claim.ts - id->step_ts))
			       : "");
	if (id->reject_data)
		add_evidence(model, finding,
			     "the reject's private data begins with the bytes %02x %02x %02x %02x",
			     id->reject_data >> 24, id->reject_data >> 16 & 0xff,
			     id->reject_data >> 8 & 0xff, id->reject_data & 0xff);
	if (id->has_depths && record->status != REJECT_NO_LISTENER)
		add_evidence(model, finding,
			     "the request had responder_resources %u and initiator_depth %u",
			     id->responder_resources, id->initiator_depth);
	if (record->status == REJECT_NO_LISTENER || record->status == -ECONNREFUSED)
		advise(model, finding,
		       "Check the port, and that the server listens on this address over RDMA and not only TCP.");
	else
		advise(model, finding, "Look in the server's log for why it refused.");
	add_repeats(finding, count - 1, rejects->last_ts);
}

void explain_rejects(struct model *model, const struct news *news)
{
	const struct all_rejects *all = all_rejects_of(model, model);

	(void)news;
	for (size_t i = 0; i < all->list.count; i++) {
		const struct rejects *rejects = all->list.at[i];
		const uint64_t *counts = rejects->attempts.count;
		uint64_t count = counts[counts[1] > counts[0]];

		if (rejects->eviction)
			explain_eviction(model, rejects, count);
		else if (count && !was_tie_break(model, rejects))
			explain_reject(model, rejects, count);
	}
}

static void explain_unresolved(struct model *model, const struct cm_id *id,
			       const struct ibtap_cm_record *record, bool is_route)
{
	struct finding *finding = raise_attempt(model, id, record, CAUSE_CM_UNRESOLVED);
	int error = record->error ?: (int)-(uint32_t)record->status;

	if (!finding)
		return;
	say(model, finding, "%s failed for %s with %s: %s.",
	    is_route ? "rdma_resolve_route" : "rdma_resolve_addr", ENDPOINT_TEXT(&id->dst),
	    ERRNO_TEXT(error),
	    error == ENODEV || error == ENOENT || error == EADDRNOTAVAIL
		    ? "no RDMA device serves the local interface for that address"
	    : error == ETIMEDOUT			    ? "no answer came in time"
	    : error == ENETUNREACH || error == EHOSTUNREACH ? "there is no route to it"
							    : "the kernel refused the step");
	if (id->timeout_ms != UNKNOWN && error == ETIMEDOUT)
		add_evidence(model, finding, "the call allowed %u ms", id->timeout_ms);
	if (id->src.family)
		add_evidence(model, finding, "the local address is %s", ENDPOINT_TEXT(&id->src));
	advise(model, finding,
	       is_route
		       ? "On InfiniBand, check that a subnet manager runs and knows both ports."
		       : "See which interface `ip route get` picks for the address, and that `rdma link` shows a device on it.");
}

static void explain_no_reply(struct model *model, const struct cm_id *id,
			     const struct ibtap_cm_record *record)
{
	struct finding *finding = raise_attempt(model, id, record, CAUSE_PEER_UNREACHABLE);

	if (!finding)
		return;
	say(model, finding, "the connection never worked: the request to %s got no reply (%s).",
	    ENDPOINT_TEXT(&id->dst), CM_STATUS_TEXT(id, record));
	advise(model, finding,
	       "Check that the peer has an RDMA device on that address, that its program handles connection requests, and that RoCE's UDP port 4791, or iWARP's TCP port, is open.");
}

bool is_connection_error(int error)
{
	return error == ECONNREFUSED || error == ETIMEDOUT || error == EHOSTUNREACH ||
	       error == ENETUNREACH;
}

/* siw makes its TCP connection inside rdma_connect, which so returns what others tell in events. */
static void check_refused_connect(struct model *model, const struct cm_id *id,
				  const struct ibtap_cm_record *record)
{
	struct ibtap_cm_record event = *record;

	event.status = (int32_t) - (uint32_t)record->error;
	event.kind = record->error == ECONNREFUSED ? IBTAP_CM_REJECTED : IBTAP_CM_UNREACHABLE;
	if (record->error == ECONNREFUSED)
		note_reject(model, id, &event);
	else if (is_connection_error(record->error))
		explain_no_reply(model, id, &event);
}

void check_cm(struct model *model, const struct news *news)
{
	const struct ibtap_cm_record *record = &news->record->cm;
	const struct cm_id *id = news->id;
	unsigned int type = record->head.type;
	uint32_t kind = type == IBTAP_EVENT_cm_event ? record->kind : UNKNOWN;

	if (type == IBTAP_EVENT_cm_connect && record->error)
		return check_refused_connect(model, id, record);
	if (kind == IBTAP_CM_ESTABLISHED || kind == IBTAP_CM_CONNECT_RESPONSE)
		note_connection(model, id, record);
	if (type == IBTAP_EVENT_cm_reject)
		*rejecter_at(model, &id->src) = owner_of(model, &record->head);
	/* A listener sees a client give up as a reject, which is the client's failure. */
	if (id->is_passive)
		return;
	if (kind == IBTAP_CM_DISCONNECTED)
		note_eviction(model, id, record);
	else if (kind == IBTAP_CM_REJECTED)
		note_reject(model, id, record);
	else if (kind == IBTAP_CM_ADDR_ERROR ||
		 (type == IBTAP_EVENT_cm_resolve_addr && record->error))
		explain_unresolved(model, id, record, false);
	else if (kind == IBTAP_CM_ROUTE_ERROR ||
		 (type == IBTAP_EVENT_cm_resolve_route && record->error && !id->has_failed))
		explain_unresolved(model, id, record, true);
	else if (kind == IBTAP_CM_UNREACHABLE)
		explain_no_reply(model, id, record);
}

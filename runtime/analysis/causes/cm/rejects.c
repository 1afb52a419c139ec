/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Connections that were rejected for good, and servers that closed theirs and took no new ones. */
#include "analysis/causes/cm/attempts.h"
#include "analysis/causes/fabric/outage.h"

enum {
	REJECT_NO_LISTENER = 8,
	REJECT_BY_PROGRAM = 28,
};

/* A target has closed a kernel user's connections, and none has been made since. */
struct eviction {
	LIST_OF(struct qp) qps;
	uint64_t ts, recovered_ts;
	struct finding *finding;
};

/* An owner's rejected attempts at one address, for one reason, since it last got through. */
struct rejects {
	struct rejects *next;	       /* at the same host */
	struct ibtap_cm_record record; /* the first */
	struct cm_id id;
	struct attempt attempt;
	uint64_t counts[2]; /* by side; the larger stands */
	uint64_t last_ts;
	uint64_t rival_ts;	   /* of a connection that won over it; or 0 */
	struct eviction *eviction; /* that they followed; or NULL */
};

/* When the QP's connection was accepted. */
struct acceptance {
	uint64_t ts;
	struct rejects **rejects; /* of its owner, at the peer's host */
};

DEFINE_LIST(all_rejects, rejects);
static DEFINE_ATTACHMENT(acceptance, qp);

static struct rejects **rejects_at(struct model *model, const struct owner *owner,
				   const struct ibtap_endpoint *peer)
{
	return model_state(model, OWN_KEY, hash_pair(SCOPE(owner), hash_ip_address(peer)),
			   sizeof(struct rejects *));
}

/* The traced process that has called rdma_reject at that address; or NULL. */
static const struct owner **rejecter_at(struct model *model, const struct ibtap_endpoint *listener)
{
	return model_state(model, OWN_KEY, hash_endpoint(listener), sizeof(struct owner *));
}

static struct eviction **eviction_at(struct model *model, const struct attempt *attempt)
{
	return model_state(model, OWN_KEY,
			   hash_pair(SCOPE(attempt->owner), hash_endpoint(&attempt->dst)),
			   sizeof(struct eviction *));
}

static void note_eviction(struct model *model, const struct attempt *attempt, struct qp *qp)
{
	struct eviction **eviction;

	if (!qp || !qp->storage || !qp->storage->user->is_initiator || qp->end.ts)
		return;
	eviction = eviction_at(model, attempt);
	if (!*eviction) {
		*eviction = ARENA_NEW(&model->arena, struct eviction);
		(*eviction)->ts = model->now;
	}
	LIST_ADD(&model->arena, &(*eviction)->qps, keep_qp(qp));
	if (mutual_peer(qp))
		LIST_ADD(&model->arena, &(*eviction)->qps, keep_qp(qp->peer));
}

static void note_reject(struct model *model, const struct attempt *attempt, const struct cm_id *id,
			const struct ibtap_cm_record *record)
{
	struct rejects **link = rejects_at(model, attempt->owner, &id->dst);

	while (*link &&
	       ((*link)->record.status != record->status || (*link)->id.dst.port != id->dst.port))
		link = &(*link)->next;
	if (!*link) {
		*link = ARENA_NEW(&model->arena, struct rejects);
		**link = (struct rejects){ .record = *record,
					   .id = *id,
					   .attempt = *attempt,
					   .eviction = *eviction_at(model, attempt) };
		LIST_ADD(&model->arena, &all_rejects_of(model, model)->all, *link);
	}
	(*link)->counts[record->head.side]++;
	(*link)->last_ts = model->now;
}

/* Getting through does not undo the time without a target. */
static void note_success(struct model *model, const struct attempt *attempt)
{
	struct eviction **eviction = eviction_at(model, attempt);

	for (struct rejects **link = rejects_at(model, attempt->owner, &attempt->dst); *link;) {
		if ((*link)->id.dst.port != attempt->dst.port) {
			link = &(*link)->next;
			continue;
		}
		if (!(*link)->eviction)
			(*link)->counts[0] = (*link)->counts[1] = 0;
		*link = (*link)->next;
	}
	if (*eviction)
		(*eviction)->recovered_ts = model->now;
	*eviction = NULL;
}

/*
 * When two programs connect to each other at once, one rejects and the other accepts. iWARP gives
 * only an errno for a reject, whatever its reason.
 */
static void settle_tie(struct model *model, const struct acceptance *acceptance,
		       const struct qp *caller)
{
	for (struct rejects *rejects = *acceptance->rejects; rejects; rejects = rejects->next) {
		const struct owner *rejecter = *rejecter_at(model, &rejects->id.dst);

		if ((rejects->record.status != REJECT_BY_PROGRAM && rejects->record.status >= 0) ||
		    rejects->rival_ts ||
		    time_apart(acceptance->ts, rejects->last_ts) > CONNECT_TIE_NS ||
		    (caller && rejecter && caller->owner != rejecter))
			continue;
		rejects->rival_ts = acceptance->ts;
		return;
	}
}

/* By now its peer is known. */
void check_tie(struct model *model, const struct event *event)
{
	if (event->qp->cm_peer.port && acceptance_of(model, event->qp)->ts)
		settle_tie(model, acceptance_of(model, event->qp), event->qp->peer);
}

void watch_rejects(struct model *model, const struct event *event)
{
	struct ibtap_cm_record record = as_event(&event->record->cm);
	struct attempt attempt = attempt_of(model, event);
	struct qp *qp = qp_find(model, attempt.device, attempt.qp_num);
	const struct cm_id *id = event->id;

	if (record.head.type == IBTAP_EVENT_cm_reject)
		*rejecter_at(model, &id->src) = attempt.owner;
	if (record.kind == IBTAP_CM_ESTABLISHED || record.kind == IBTAP_CM_CONNECT_RESPONSE) {
		if (!id->is_passive)
			return note_success(model, &attempt);
		if (is_echo(model, &record.head))
			return;
		*acceptance_of(model, qp) =
			(struct acceptance){ model->now,
					     rejects_at(model, attempt.owner, &id->dst) };
		if (!qp)
			settle_tie(model, acceptance_of(model, qp), NULL);
	}
	/* A listener sees a client give up as a reject, which is the client's failure. */
	if (record.kind == IBTAP_CM_DISCONNECTED && !id->is_passive)
		note_eviction(model, &attempt, qp);
	if (record.kind != IBTAP_CM_REJECTED || id->is_passive)
		return;
	note_reject(model, &attempt, id, &record);
	/* The latest connection that was accepted with no QP that the trace knows. */
	if (acceptance_of(model, NULL)->ts)
		settle_tie(model, acceptance_of(model, NULL), NULL);
}

static void explain_eviction(struct model *model, const struct rejects *rejects, uint64_t count)
{
	struct eviction *eviction = rejects->eviction;
	uint64_t end_ts = eviction->recovered_ts ?: sight_end(rejects->attempt.owner);
	struct finding *finding = eviction->finding;

	if (finding)
		return add_evidence(finding, "%s more: %s", COUNT(count, "attempt"),
				    CM_STATUS_TEXT(&rejects->id, &rejects->record));
	finding = eviction->finding = raise_on_qp(model, eviction->qps.at[0],
						  CAUSE_SERVER_WITHDRAWN, true, eviction->ts, 0);
	say(finding,
	    "the server at %s closed its connections, and rejected new ones for %s%s: %s.%s",
	    ENDPOINT_TEXT(&rejects->id.dst), DURATION(elapsed(eviction->ts, end_ts)),
	    eviction->recovered_ts ? "" : ", until the recording ended",
	    CM_STATUS_TEXT(&rejects->id, &rejects->record),
	    eviction->recovered_ts ? " Then it accepted again." : "");
	set_result(finding, "%s rejected", COUNT(count, "attempt was|attempts were"));
	add_hit(model, finding, eviction->qps.at, eviction->qps.count);
	advise(finding,
	       "Look on the server for what removed or restarted its target at that time.");
	finding->last_ts = end_ts;
	finding->lost_ns = elapsed(eviction->ts, end_ts);
	finding->recovered_ts = eviction->recovered_ts;
	finding->is_ongoing = !eviction->recovered_ts;
}

static void explain_reject(struct model *model, const struct rejects *rejects, uint64_t count)
{
	const struct ibtap_cm_record *record = &rejects->record;
	const struct cm_id *id = &rejects->id;
	struct finding *finding =
		raise_attempt(model, &rejects->attempt, CAUSE_CM_REJECTED, record->status);

	say(finding, "the connection to %s was rejected: %s.", ENDPOINT_TEXT(&id->dst),
	    CM_STATUS_TEXT(id, record));
	set_result(finding, "%s%s",
		   record->error ? PHRASE("rdma_connect gave %s", ERRNO_TEXT(record->error))
				 : PHRASE("REJECTED, status %d", record->status),
		   id->step_ts ? PHRASE(", %s after the call",
					DURATION(rejects->attempt.ts - id->step_ts))
			       : "");
	if (id->reject_data)
		add_evidence(finding,
			     "the reject's private data begins with the bytes %02x %02x %02x %02x",
			     id->reject_data >> 24, id->reject_data >> 16 & 0xff,
			     id->reject_data >> 8 & 0xff, id->reject_data & 0xff);
	if (id->has_depths && record->status != REJECT_NO_LISTENER)
		add_evidence(finding,
			     "the request had responder_resources %u and initiator_depth %u",
			     id->responder_resources, id->initiator_depth);
	if (record->status == REJECT_NO_LISTENER || record->status == -ECONNREFUSED)
		advise(finding,
		       "Check the port, and that the server listens on this address over RDMA and not only TCP.");
	else
		advise(finding, "Look in the server's log for why it refused.");
	add_repeats(finding, count - 1, rejects->last_ts);
}

void judge_rejects(struct model *model)
{
	for_each_item(rejects, all_rejects_of(model, model)->all) {
		uint64_t count = MAX(rejects->counts[0], rejects->counts[1]);

		if (rejects->eviction)
			explain_eviction(model, rejects, count);
		else if (count &&
			 (!rejects->rival_ts ||
			  time_apart(rejects->rival_ts, rejects->last_ts) > CONNECT_TIE_NS))
			explain_reject(model, rejects, count);
	}
}

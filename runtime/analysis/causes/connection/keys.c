/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Causes in memory keys: a key that is gone, of another PD, too short, or without the right. */
#include "analysis/causes/connection/failure.h"
#include "analysis/model/keys.h"

/* From the weakest claim to the strongest. */
enum flaw {
	FLAW_NONE,
	FLAW_UNKNOWN_KEY,
	FLAW_CLOSED_IN_FLIGHT,
	FLAW_CLOSED,
	FLAW_PD,
	FLAW_RANGE,
	FLAW_RIGHTS,
};

/* One use of a key by a request, and what is wrong with it. */
struct use {
	const struct failure *failure;
	const struct request *request; /* the one that failed */
	const struct request *user;    /* the one that names the key: the same, or its receive */
	const struct qp *holder;       /* the QP whose PD must hold the key */
	bool is_remote;
	uint32_t value, rights;
	uint64_t addr, length;
	const struct key *key;
	enum flaw flaw;
};

static enum flaw flaw_of(const struct use *use, uint64_t slack)
{
	const struct key *key = use->key;
	uint64_t closed_ts, posted_ts = use->request->ts;

	if (!key || (!key->is_older_than_trace && key->opened_ts > posted_ts + slack))
		return FLAW_UNKNOWN_KEY;
	closed_ts = key_closed_ts(key);
	if (closed_ts && closed_ts + slack < (use->request->is_sampled ? use->failure->sampled_since
								       : posted_ts))
		return FLAW_CLOSED;
	if (key->pd != UNKNOWN && use->holder->pd != UNKNOWN &&
	    key->side == use->holder->summary.side &&
	    (key->pd != use->holder->pd ||
	     (key->side == IBTAP_SIDE_USER && key->owner != use->holder->owner)))
		return FLAW_PD;
	if (!key_covers(key, use->addr, use->length))
		return FLAW_RANGE;
	if (use->rights & ~key->access)
		return FLAW_RIGHTS;
	/* A reply invalidates its key. That is no flaw if only the ACK is missing. */
	if (key->is_fast && !has_status(use->failure) && use->failure->qp->storage)
		return FLAW_NONE;
	return closed_ts && closed_ts <= use->failure->ts + slack ? FLAW_CLOSED_IN_FLIGHT
								  : FLAW_NONE;
}

/* Keeps the first certain flaw, or else the best of the others. */
static void weigh(const struct model *model, struct use *best, struct use use)
{
	uint64_t slack = clock_slack(use.failure->qp, use.holder);

	if (!use.length || best->flaw >= FLAW_CLOSED)
		return;
	use.key = key_at(model, use.holder->device, use.value, use.is_remote,
			 use.request->ts + slack);
	use.flaw = flaw_of(&use, slack);
	if (use.flaw == FLAW_UNKNOWN_KEY && !use.is_remote && use.value == use.holder->good_lkey)
		return;
	if (use.flaw > best->flaw)
		*best = use;
}

static void weigh_sges(const struct model *model, struct use *best, const struct failure *failure,
		       const struct request *request, const struct request *user)
{
	bool is_written = user->opcode == UNKNOWN || brings_data_back(user->opcode);

	for (unsigned int i = 0; i < user->sge_count && !user->is_inline; i++) {
		const struct ibtap_sge *sge = request_sge(user, i);

		weigh(model, best,
		      (struct use){ .failure = failure,
				    .request = request,
				    .user = user,
				    .holder = user == request ? failure->qp : peer_of(failure),
				    .value = sge->lkey,
				    .rights = is_written ? IBTAP_ACCESS_LOCAL_WRITE : 0,
				    .addr = sge->addr,
				    .length = sge->length });
	}
}

static bool is_local_status(uint32_t status)
{
	return status == IBTAP_STATUS_LOC_PROT_ERR || status == IBTAP_STATUS_LOC_QP_OP_ERR ||
	       status == IBTAP_STATUS_LOC_LEN_ERR || status == IBTAP_STATUS_LOC_ACCESS_ERR;
}

static struct use worst_local_use(const struct model *model, const struct failure *own,
				  const struct failure *other)
{
	const struct request *receive;
	struct use best = { 0 };

	if (is_local_status(own->status) ||
	    (!has_status(own) && !own->is_after_success && !(other && has_status(other))))
		for_each_suspect(request, &own->sends)
			weigh_sges(model, &best, own, request, request);
	if (is_local_status(own->status))
		for_each_suspect(request, &own->receives)
			weigh_sges(model, &best, own, request, request);
	if ((own->status == IBTAP_STATUS_REM_OP_ERR || own->is_after_success) && other &&
	    peer_of(own))
		for_each_suspect(request, &own->sends)
			if ((receive = receive_for(request, other)))
				weigh_sges(model, &best, own, request, receive);
	return best;
}

static struct use worst_remote_use(const struct model *model, const struct failure *own)
{
	struct use best = { 0 };

	for_each_suspect(request, &own->sends) {
		uint32_t right = remote_right(request->opcode);
		uint64_t closed_ts = own->qp->peer_end.ts;

		/* A peer that is gone checks no keys. */
		if (!right || (!has_status(own) && closed_ts && closed_ts < request->ts))
			continue;
		weigh(model, &best,
		      (struct use){ .failure = own,
				    .request = request,
				    .user = request,
				    .holder = peer_of(own),
				    .is_remote = true,
				    .value = request->rkey,
				    .rights = right,
				    .addr = request->remote_addr,
				    .length = request->length });
	}
	return best;
}

/* Whether the key could have had another life that the trace lacks. */
static bool is_in_doubt(const struct use *use)
{
	const struct key *key = use->key;
	uint64_t slack = clock_slack(use->failure->qp, use->holder);

	if (!is_visible(key->owner, EVERY_KEY) && key_closed_ts(key))
		return true;
	if (key->older && slack && key_closed_ts(key->older) + slack > use->request->ts)
		return true;
	return !was_visible(key->owner, key->is_fast ? REQUESTS : CALLS,
			    use->flaw == FLAW_CLOSED ? key_closed_ts(key) : key->opened_ts,
			    use->request->ts) ||
	       (use->is_remote && use->failure->qp->is_peer_assumed && use->flaw != FLAW_CLOSED);
}

#define SUBJECT(use)                                            \
	((use)->user == (use)->request ? OPERATION((use)->user) \
				       : PHRASE("at the peer, %s", OPERATION((use)->user)))

static const char *key_word(const struct use *use)
{
	return use->is_remote ? "rkey" : "lkey";
}

static void name_key(struct model *model, struct finding *finding, const struct use *use)
{
	finding->key = arena_printf(&model->arena, "%s 0x%x", key_word(use), use->value);
}

#define RANGE_TEXT(base, length)                                                \
	PHRASE("%s-%s (%s)", MEMORY_TEXT(base), MEMORY_TEXT((base) + (length)), \
	       COUNT(length, "byte"))

static void describe_key(struct finding *finding, const struct use *use)
{
	const struct key *key = use->key;
	const char *when = key->is_older_than_trace
				   ? "before the recording"
				   : PHRASE("%s before the %s",
					    DURATION(elapsed(key->opened_ts, use->request->ts)),
					    moment_of(use->request));

	if (!key->is_older_than_trace)
		cite(finding, key->opened_ts, "the key was registered");
	if (!use->is_remote)
		add_evidence(finding, "the SGE is %s, lkey 0x%x",
			     RANGE_TEXT(use->addr, use->length), use->value);
	add_evidence(finding, "%s registered the key%s %s%s", key->owner->summary.label,
		     use->flaw > FLAW_CLOSED ? "" : SITE_TEXT(key->site), when,
		     key->has_range && use->flaw != FLAW_RANGE
			     ? PHRASE(", for %s", RANGE_TEXT(key->base, key->length))
			     : "");
	if (key->older && !key->is_fast && use->flaw > FLAW_CLOSED)
		add_evidence(
			finding,
			"until %s before the %s the same key named another MR, so the request may hold a stale key",
			DURATION(elapsed(key_closed_ts(key->older), use->request->ts)),
			moment_of(use->request));
}

static void word_closed(struct finding *finding, const struct use *use)
{
	const struct key *key = use->key;
	uint64_t closed_ts = key_closed_ts(key), posted_ts = use->request->ts;
	const char *deed = !key->closed_ts || key->end == KEY_OWNER_EXITED ? "gave up by exiting"
			   : key->end == KEY_INVALIDATED		   ? "invalidated"
									   : "deregistered";

	say(finding, "%s used %s 0x%x, which %s %s%s %s %s the %s.", SUBJECT(use), key_word(use),
	    use->value, key->owner->summary.label, deed, SITE_TEXT(key->closing_site),
	    DURATION(time_apart(closed_ts, posted_ts)), closed_ts < posted_ts ? "before" : "after",
	    use->user == use->request || use->request->is_sampled ? moment_of(use->request)
								  : "send");
	cite(finding, closed_ts, "the key was %s",
	     key->end == KEY_INVALIDATED ? "invalidated" : "deregistered");
	set_site(finding, key->closing_site, "deregistered");
	advise(finding,
	       use->is_remote
		       ? "Keep the MR until the peer has finished with it, or give the peer the new key first."
		       : "Keep the MR until its requests have completed, and take the lkey from the current MR.");
}

static void word_range(struct finding *finding, const struct use *use)
{
	const struct key *key = use->key;
	uint64_t offset = use->addr - key->base;
	const char *miss =
		use->addr < key->base
			? PHRASE("starts %s before", COUNT(-offset, "byte"))
			: PHRASE("ends %s past", COUNT(offset + use->length - key->length, "byte"));

	say(finding, "%s %s the MR of its %s: it needs %s, and the MR covers %s.", SUBJECT(use),
	    miss, key_word(use), RANGE_TEXT(use->addr, use->length),
	    RANGE_TEXT(key->base, key->length));
	set_site(finding, key->site, "registered");
	if (use->addr < key->base && use->addr < key->length)
		advise(finding,
		       "The address looks like an offset: add the MR's own address to it.");
	else
		advise(finding, "Check the address and the length, or register the whole buffer.");
}

static void word_pd(struct finding *finding, const struct use *use)
{
	say(finding, "%s used %s 0x%x, which belongs to PD %u of %s, but %s is in PD %u.",
	    SUBJECT(use), key_word(use), use->value, use->key->pd, use->key->owner->summary.label,
	    QP_TEXT(use->holder), use->holder->pd);
	set_site(finding, use->key->site, "registered");
	advise(finding, "Register the memory in the PD of the %s.",
	       use->is_remote ? "QP that receives the request" : "QP that uses it");
}

static void word_rights(struct finding *finding, const struct use *use)
{
	say(finding, "%s needs %s, but the MR of %s 0x%x has %s.", SUBJECT(use),
	    NAMED(ACCESS, use->rights), key_word(use), use->value,
	    use->key->access ? PHRASE("only %s", NAMED(ACCESS, use->key->access))
			     : "no access flags");
	set_site(finding, use->key->site, "registered");
	advise(finding, "Add %s to the flags that the MR is registered with.",
	       NAMED(ACCESS, use->rights));
}

static const struct {
	enum cause local, remote;
	void (*word)(struct finding *finding, const struct use *use);
} verdicts[] = {
	[FLAW_CLOSED_IN_FLIGHT] = { CAUSE_LKEY_INVALID, CAUSE_RKEY_DEREGISTERED, word_closed },
	[FLAW_CLOSED] = { CAUSE_LKEY_INVALID, CAUSE_RKEY_DEREGISTERED, word_closed },
	[FLAW_PD] = { CAUSE_LKEY_INVALID, CAUSE_RKEY_WRONG_PD, word_pd },
	[FLAW_RANGE] = { CAUSE_LOCAL_OUT_OF_RANGE, CAUSE_REMOTE_OUT_OF_RANGE, word_range },
	[FLAW_RIGHTS] = { CAUSE_LKEY_INVALID, CAUSE_REMOTE_NO_ACCESS, word_rights },
};

static struct finding *give_verdict(struct model *model, const struct use *use, bool has_broken)
{
	struct finding *finding;
	bool is_doubtful;

	if (use->flaw <= FLAW_UNKNOWN_KEY)
		return NULL;
	is_doubtful = is_in_doubt(use);
	if (!has_broken && (is_doubtful || use->flaw < FLAW_CLOSED))
		return NULL;
	finding = blame(model, use->failure, use->request,
			use->is_remote ? verdicts[use->flaw].remote : verdicts[use->flaw].local,
			!is_doubtful && !got_no_answer(use->failure) &&
				(use->flaw >= FLAW_CLOSED ||
				 (has_status(use->failure) && !use->request->is_sampled)),
			hash_pair(SCOPE(use->key->owner) + use->value, use->key->opened_ts));
	name_key(model, finding, use);
	verdicts[use->flaw].word(finding, use);
	describe_key(finding, use);
	if (use->request->is_sampled && use->flaw == FLAW_CLOSED_IN_FLIGHT)
		add_evidence(
			finding,
			"nothing else is wrong with the key, but its end and the error both came between two samples");
	if (is_doubtful)
		add_evidence(finding, "the trace may lack part of the key's history");
	return finding;
}

struct finding *explain_local_key(struct model *model, const struct failure *own,
				  const struct failure *other)
{
	struct use use = worst_local_use(model, own, other);

	return give_verdict(model, &use, has_broken(own));
}

static bool may_be_remote_fault(const struct failure *own)
{
	return peer_of(own) && (!has_status(own) || own->status == IBTAP_STATUS_REM_ACCESS_ERR ||
				own->status == IBTAP_STATUS_REM_INV_REQ_ERR || was_cut_short(own));
}

/* Then the cause is the end of the process, and not of its key. */
static bool went_with_process(const struct use *use)
{
	return (use->flaw == FLAW_CLOSED || use->flaw == FLAW_CLOSED_IN_FLIGHT) &&
	       use->key->owner == use->holder->owner &&
	       use->key->owner != use->failure->qp->owner && use->key->owner->exit_ts &&
	       !use->key->closing_site;
}

/*
 * A QP that has refused a request answers no more. So if the refusal is lost, or as on the
 * soft-RoCE of Linux 5.10 never sent, the request times out.
 */
static struct finding *explain_silent_refusal(struct model *model, const struct failure *own)
{
	const struct qp *peer = peer_of(own);
	struct finding *finding;
	struct use use;

	if (!peer || !own->has_worked || (peer->end.ts && peer->end.ts <= own->ts))
		return NULL;
	use = worst_remote_use(model, own);
	if (use.flaw < FLAW_CLOSED || use.key->is_fast || went_with_process(&use))
		return NULL;
	finding = give_verdict(model, &use, false);
	if (finding)
		add_evidence(finding,
			     "the peer's refusal did not arrive, so the request timed out");
	return finding;
}

struct finding *explain_remote_key(struct model *model, const struct failure *own,
				   const struct failure *other)
{
	struct use use;

	if (got_no_answer(own))
		return explain_silent_refusal(model, own);
	if (!may_be_remote_fault(own))
		return NULL;
	use = worst_remote_use(model, own);
	if (went_with_process(&use))
		return NULL;
	return give_verdict(model, &use, has_status(own) || has_broken(other));
}

/* The QP itself, like the MR, has to allow an operation. */
struct finding *explain_peer_rights(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	struct finding *finding;

	if (!may_be_remote_fault(own) || !(has_status(own) || has_broken(other)))
		return NULL;
	for_each_suspect(request, &own->sends) {
		const struct path *path = &peer_of(own)->path;
		uint32_t right = remote_right(request->opcode);
		bool has_no_room = right > IBTAP_ACCESS_REMOTE_WRITE && !path->max_dest_rd_atomic;

		if (!(right & ~path->access) && !has_no_room)
			continue;
		finding = blame(model, own, request, CAUSE_REMOTE_NO_ACCESS,
				!own->qp->is_peer_assumed, 0);
		say(finding, "%s needs %s, but the peer, %s, has %s.", OPERATION(request),
		    NAMED(ACCESS, right), QP_TEXT(peer_of(own)),
		    has_no_room ? "max_dest_rd_atomic 0"
				: PHRASE("qp_access_flags %s",
					 path->access ? NAMED(ACCESS, path->access) : "0"));
		advise(finding, "On the peer, %s.",
		       has_no_room ? "raise max_dest_rd_atomic (responder_resources with rdma_cm)"
				   : PHRASE("add %s to qp_access_flags", NAMED(ACCESS, right)));
		return finding;
	}
	return NULL;
}

static struct finding *blame_unknown_key(struct model *model, const struct use *use)
{
	const struct qp *holder = use->holder;
	bool is_kernel = !holder->owner->summary.pid;
	struct finding *finding;

	if (!holder->summary.created_ts ||
	    !was_visible(holder->owner, EVERY_KEY | (is_kernel ? REQUESTS : CALLS), 0,
			 use->failure->ts))
		return NULL;
	/* A kernel user's usual lkey has no record, and is known only by having worked. */
	if (is_kernel && !use->is_remote && holder->good_lkey == UNKNOWN &&
	    !has_status(use->failure))
		return NULL;
	finding = blame(model, use->failure, use->request,
			use->is_remote ? CAUSE_RKEY_UNKNOWN : CAUSE_LKEY_INVALID, false, 0);
	say(finding,
	    "%s used %s 0x%x, which no MR of %s had at that time, as far as the trace shows.",
	    SUBJECT(use), key_word(use), use->value, holder->owner->summary.label);
	name_key(model, finding, use);
	add_evidence(finding, "the request needs %s", RANGE_TEXT(use->addr, use->length));
	if (use->value && key_at(model, holder->device, __builtin_bswap32(use->value),
				 use->is_remote, use->request->ts))
		add_evidence(finding, "with its bytes swapped, 0x%x, the key is known",
			     __builtin_bswap32(use->value));
	if (model->closed_keys[is_kernel].has_forgotten)
		add_evidence(finding, "only the latest %d closed keys are remembered", KEY_HISTORY);
	advise(finding,
	       use->is_remote
		       ? "Check how the peer's key gets here: byte order, and which MR it is taken from."
		       : "Set the SGE's lkey from the MR that holds the buffer.");
	return finding;
}

/* On iWARP, the end of the connection is all that tells of a refused key. */
static bool was_refused_by_peer(const struct failure *own, const struct failure *other)
{
	return own->qp->transport->succeeds_unconfirmed &&
	       (!has_status(own) || was_cut_short(own)) &&
	       (own->qp->end.how == END_CUT_OFF || own->qp->peer_end.how == END_CUT_OFF ||
		has_broken(own) || has_broken(other));
}

struct finding *explain_unknown_key(struct model *model, const struct failure *own,
				    const struct failure *other)
{
	bool is_remote = peer_of(own) && (own->status == IBTAP_STATUS_REM_ACCESS_ERR ||
					  was_refused_by_peer(own, other));
	struct use use = is_remote ? worst_remote_use(model, own) : (struct use){ 0 };

	/* siw has one status for a send that was cut short and for a bad lkey. */
	if (is_remote ? !use.flaw && was_cut_short(own) : has_broken(own))
		use = worst_local_use(model, own, other);
	return use.flaw == FLAW_UNKNOWN_KEY ? blame_unknown_key(model, &use) : NULL;
}

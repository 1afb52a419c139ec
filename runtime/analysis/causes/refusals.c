/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Lists every refused control call. It is a finding if the program did not get over it. */
#include "analysis/causes/arguments.h"
#include "analysis/causes/episodes.h"

enum {
	/* The search for what holds an object takes long, so a loop of retries gets only so many.
	 */
	SEARCHES_MAX = 64
};

struct refused {
	struct refusal_summary summary;
	struct call call; /* the latest */
	struct objection objection;
	struct route route; /* of an address handle */
	uint64_t held;	    /* objects of its kind */
	bool is_made_good, has_own_cause;
	bool was_routine;  /* the same site had worked before, and so had the program's traffic */
	bool was_outlived; /* the program had gone on after the same refusal */
};

/* What an owner's calls have come to. */
struct callings {
	LIST_OF(struct refused) open;
	uint64_t built_ts; /* of the latest call that worked, and destroyed nothing */
	uint64_t searches;
	bool has_finding;
};

static DEFINE_STATE(callings, owner);

/* When the function last worked at that site, or with NULL anywhere. */
static uint64_t *success_of(struct model *model, const struct call *call, const struct site *site)
{
	static char key;

	return model_state(model, &key, hash_pair(SCOPE(call->owner) + call->function, SCOPE(site)),
			   sizeof(uint64_t));
}

static bool is_teardown(uint32_t function)
{
	return function_numbered(function)->effect == CALL_DESTROYS ||
	       function == IBTAP_CALL_IBV_DESTROY_COMP_CHANNEL ||
	       function == IBTAP_CALL_IBV_DETACH_MCAST || function == IBTAP_CALL_RDMA_DISCONNECT ||
	       function == IBTAP_CALL_RDMA_REJECT || function == IBTAP_CALL_RDMA_LEAVE_MULTICAST;
}

static bool makes_good(const struct call *call, const struct call *refused)
{
	const struct function *function = function_numbered(call->function);

	if (call->function != refused->function)
		return false;
	if (function->effect == CALL_MAKES)
		return call->site == refused->site;
	/* A new attempt to connect has a new id. */
	return call->object == refused->object ||
	       (function->kind == HELD_CM_ID && function->effect == CALL_OTHER);
}

static void note_success(struct model *model, const struct call *call,
			 const union ibtap_any_record *record)
{
	struct callings *callings = callings_of(model, call->owner);
	size_t kept = 0;

	*success_of(model, call, call->site) = *success_of(model, call, NULL) = model->now;
	if (!is_teardown(call->function) && !record_stops_qp(&record->head))
		callings->built_ts = model->now;
	for (size_t i = 0; i < callings->open.count; i++) {
		struct refused *refused = callings->open.at[i];

		refused->is_made_good = makes_good(call, &refused->call);
		if (!refused->is_made_good)
			callings->open.at[kept++] = refused;
	}
	callings->open.count = kept;
}

static bool has_own_cause(const struct call *call, const union ibtap_any_record *record)
{
	switch (call->function) {
	case IBTAP_CALL_IBV_MODIFY_QP:
	case IBTAP_CALL_RDMA_RESOLVE_ADDR:
	case IBTAP_CALL_RDMA_RESOLVE_ROUTE:
		return true;
	case IBTAP_CALL_RDMA_CONNECT:
		return is_connection_error(call->error);
	case IBTAP_CALL_IBV_REG_MR:
		return is_over_memlock(&record->mr);
	}
	return false;
}

static struct refused *row_for(struct model *model, const struct call *call, const char *argument)
{
	static char key;
	uint64_t id = hash_pair(hash_pair(SCOPE(call->owner) + call->function, SCOPE(call->site)),
				hash_bytes(call->error, argument ?: "", strlen(argument ?: "")));
	struct refused *refused =
		model_state(model, &key, id,
			    model->result.refusals.count < REFUSALS_MAX ? sizeof(*refused) : 0);

	if (!refused || refused->summary.count)
		return refused;
	refused->summary = (struct refusal_summary){
		.owner = &call->owner->summary,
		.function = function_numbered(call->function)->name,
		.device = call->device->raw_name[0] ? call->device->name : NULL,
		.site = call->site ? call->site->summary.name : NULL,
		.argument = argument,
		.error = call->error,
		.ts = model->now,
	};
	refused->is_made_good = true;
	LIST_ADD(&model->arena, &model->result.refusals, &refused->summary);
	return refused;
}

static void note_refusal(struct model *model, const struct call *call,
			 const union ibtap_any_record *record)
{
	struct callings *callings = callings_of(model, call->owner);
	struct objection objection = { 0 };
	struct refused *refused;

	if (call->error != EBUSY || callings->searches++ < SEARCHES_MAX)
		check_call(model, call, record, &objection);
	model->result.refused_calls++;
	refused = row_for(model, call, objection.argument);
	if (!refused) {
		model->result.omitted_refusals++;
		return;
	}
	if (refused->is_made_good)
		LIST_ADD(&model->arena, &callings->open, refused);
	else if (callings->built_ts > refused->call.ts)
		refused->was_outlived = true;
	refused->summary.count++;
	refused->summary.last_ts = model->now;
	refused->summary.fault = objection.argument ? refused->objection.fault : NULL;
	refused->call = *call;
	refused->objection = objection;
	refused->held = call->owner->held[function_numbered(call->function)->kind];
	refused->is_made_good = false;
	refused->has_own_cause = has_own_cause(call, record);
	refused->was_routine =
		call->owner->work && call->site && *success_of(model, call, call->site);
	if (call->function == IBTAP_CALL_IBV_CREATE_AH)
		refused->route = (struct route){ call->device, model->now, .port = record->ah.port,
						 .gid_index = IBTAP_HAS(&record->ah, ah, sgid)
								      ? UNKNOWN
								      : record->ah.gid_index };
}

void watch_call(struct model *model, const struct news *news)
{
	(news->call->error ? note_refusal : note_success)(model, news->call, news->record);
}

static bool has_worked_since(const struct owner *owner, uint64_t ts)
{
	for (size_t i = 0; i < owner->qps.count; i++)
		if (owner->qps.at[i]->success_ts > ts ||
		    owner->qps.at[i]->summary.samples.moved_ts > ts)
			return true;
	return owner->conduct.moved_ts > ts || owner->folded_success_ts > ts;
}

enum outcome {
	RECOVERED,
	MAY_HAVE_FAILED,
	FAILED,
};

static enum outcome outcome_of(struct model *model, const struct refused *refused)
{
	const struct call *call = &refused->call;
	const struct function *function = function_numbered(call->function);
	const struct owner *owner = call->owner;
	bool is_understood = refused->objection.argument && !refused->objection.is_likely_only;
	bool has_given_up = has_ended_badly(owner) && !was_asked_to_end(owner);
	bool has_worked_later = *success_of(model, call, NULL) > call->ts;

	if (refused->is_made_good || call->device->removed_ts ||
	    has_gap(model, owner, owner->is_preloaded, IBTAP_RING_CONTROL, call->ts,
		    sight_end(owner, owner->is_preloaded)))
		return RECOVERED;
	/* Nobody probes with these. But a program disconnects whether it is connected or not. */
	if (is_teardown(call->function))
		return is_understood && function->effect == CALL_DESTROYS ? FAILED : RECOVERED;
	if (!owner->summary.exit_code)
		return RECOVERED;
	/* It has shown that it can take this answer, so a crash has another reason. */
	if (call->error == EOPNOTSUPP && refused->was_outlived && owner->summary.signal != UNKNOWN)
		return RECOVERED;
	/* A server goes on with the connections that it has. */
	if (has_worked_since(owner, call->ts))
		return refused->was_routine && !has_worked_later && function->kind != HELD_MR
			       ? MAY_HAVE_FAILED
			       : RECOVERED;
	if (callings_of(model, owner)->built_ts > call->ts)
		return has_given_up && is_understood && !has_worked_later &&
				       call->error != EOPNOTSUPP
			       ? MAY_HAVE_FAILED
			       : RECOVERED;
	if (has_given_up)
		return FAILED;
	return is_understood && call->error != EOPNOTSUPP ? MAY_HAVE_FAILED : RECOVERED;
}

static char *format_sequel(char *text, struct model *model, const struct refused *refused)
{
	const struct owner *owner = refused->call.owner;

	if (has_ended_badly(owner))
		return format_phrase(text, "; %s later the process %s",
				     DURATION(elapsed(refused->call.ts, owner->conduct.end_ts)),
				     ENDING_TEXT(owner));
	if (is_teardown(refused->call.function))
		return format_phrase(text, ", and the object was never destroyed");
	return format_phrase(text, *success_of(model, &refused->call, NULL) > refused->call.ts
					   ? ""
					   : ", and never worked after that");
}

/* The ranks of a job fail alike, and get one finding. */
static uint64_t root_of(const struct refused *refused)
{
	const struct refusal_summary *row = &refused->summary;
	const char *key = PHRASE("%s %s %d %s %s", row->owner->name, row->function, row->error,
				 row->argument ?: "", row->site ?: "");

	return hash_bytes(row->owner->rank == UNKNOWN ? SCOPE(row->owner) : 0, key, strlen(key));
}

static void explain_refused(struct model *model, const struct refused *refused,
			    enum outcome outcome)
{
	const struct objection *objection = &refused->objection;
	const struct call *call = &refused->call;
	const struct function *function = function_numbered(call->function);
	struct finding *finding = raise_finding(
		model,
		&(struct claim){ objection->is_memlock ? CAUSE_MEMLOCK_LIMIT : CAUSE_CALL_REFUSED,
				 outcome == FAILED && !objection->is_likely_only, call->ts,
				 call->owner, call->device, UNKNOWN, root_of(refused) });

	finding->culprit = finding->culprit ?: &call->owner->summary;
	if (objection->argument)
		say(model, finding, "%s was refused: %s.", function->name, objection->fault);
	else
		say(model, finding,
		    "%s was refused with %s, and breaks none of the limits that the trace knows.",
		    function->name, ERRNO_TEXT(call->error));
	set_result(model, finding, "the call was refused with %s%s", ERRNO_TEXT(call->error),
		   format_sequel(SCRATCH_TEXT, model, refused));
	set_site(model, finding, call->site, "called");
	if (objection->origin)
		add_stack(model, finding, objection->origin, "its user was made");
	if (refused->route.device && objection->argument)
		add_gid_table(model, finding, &refused->route);
	if (!objection->argument && function->effect == CALL_MAKES && refused->held)
		add_evidence(model, finding, "the process held %s",
			     COUNT(refused->held, held_noun(function->kind)));
	advise(model, finding, "%s",
	       objection->cure
		       ?: "Look in the kernel's log for the driver's reason. A card can also run out below its published limits.");
	add_repeats(finding, refused->summary.count - 1, refused->summary.last_ts);
	callings_of(model, call->owner)->has_finding = true;
}

static void mark_owners_with_findings(struct model *model)
{
	for (size_t i = 0; i < model->result.findings.count; i++)
		callings_of(model, container_of(model->result.findings.at[i]->owner, struct owner,
						summary))
			->has_finding = true;
}

/* One whose fault is unknown most likely follows from the owner's other trouble, if it has any. */
void judge_refusals(struct model *model, const struct news *news)
{
	(void)news;
	mark_owners_with_findings(model);
	for (int is_known = 1; is_known >= 0; is_known--)
		for (size_t i = 0; i < model->result.refusals.count; i++) {
			struct refused *refused =
				container_of(model->result.refusals.at[i], struct refused, summary);
			enum outcome outcome;

			if ((refused->objection.argument != NULL) != is_known)
				continue;
			outcome = outcome_of(model, refused);
			refused->summary.has_recovered = refused->has_own_cause
								 ? refused->is_made_good
								 : outcome == RECOVERED;
			if (outcome != RECOVERED && !refused->has_own_cause &&
			    (is_known || !callings_of(model, refused->call.owner)->has_finding))
				explain_refused(model, refused, outcome);
		}
}

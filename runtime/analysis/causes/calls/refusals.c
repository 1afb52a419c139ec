/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Lists every refused control call. It is a finding if the program did not get over it. */
#include <signal.h>

#include "analysis/causes/calls/arguments.h"

enum {
	SEARCHES_MAX = 64 /* for what holds an object, which take long in a loop of retries */
};

struct refused {
	struct refusal_summary summary;
	struct call call; /* the latest */
	struct call_fault fault;
	struct route route; /* of an address handle */
	uint64_t held;	    /* objects of its kind */
	bool is_made_good, has_own_cause, is_probe;
	bool was_routine;  /* the same site had worked before, and so had the program's traffic */
	bool was_outlived; /* the program had gone on after the same refusal */
};

/* What an owner's calls have come to. */
struct call_history {
	LIST_OF(struct refused) open;
	uint64_t built_ts; /* of the latest call that worked, and destroyed nothing */
	uint64_t searches;
};

static DEFINE_STATE(call_history, owner);

/* When the function last worked at that site, or with NULL anywhere. */
static uint64_t *success_of(struct model *model, const struct call *call, const struct site *site)
{
	return model_state(model, OWN_KEY,
			   hash_pair(SCOPE(call->owner) + call->function, SCOPE(site)),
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
	struct call_history *history = call_history_of(model, call->owner);
	size_t kept = 0;

	*success_of(model, call, call->site) = *success_of(model, call, NULL) = model->now;
	if (!is_teardown(call->function) && !record_stops_qp(&record->head))
		history->built_ts = model->now;
	for_each_item(refused, history->open) {
		refused->is_made_good = makes_good(call, &refused->call);
		if (!refused->is_made_good)
			history->open.at[kept++] = refused;
	}
	history->open.count = kept;
}

static bool has_own_cause(const struct call *call, const union ibtap_any_record *record)
{
	switch (call->function) {
	case IBTAP_CALL_DEVX_MODIFY_QP:
		return call->error != EREMOTEIO;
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

/* NCCL and UCX register an empty dma-buf, and try a QP's optional settings, to see the errno. */
static bool is_probe(const struct call *call, const union ibtap_any_record *record)
{
	if (call->function == IBTAP_CALL_IBV_REG_MR)
		return !IBTAP_HAS(&record->mr, mr, addr) &&
		       (!record->mr.length || call->error == EBADF);
	return call->function == IBTAP_CALL_IBV_MODIFY_QP && call->error == EOPNOTSUPP;
}

static struct refused *row_for(struct model *model, const struct call *call, const char *argument)
{
	uint64_t id = hash_pair(
		hash_pair(SCOPE(call->owner) + call->function, SCOPE(call->site)),
		hash_bytes(call->error + hash_pair(call->firmware.command, call->firmware.syndrome),
			   argument ?: "", strlen(argument ?: "")));
	struct refused *refused =
		model_state(model, OWN_KEY, id,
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
	struct call_history *history = call_history_of(model, call->owner);
	struct call_fault fault = { 0 };
	struct refused *refused;

	if (call->error != EBUSY || history->searches++ < SEARCHES_MAX)
		check_call(model, call, record, &fault);
	refused = row_for(model, call, fault.argument);
	if (!refused) {
		model->result.omitted_refusals++;
		return;
	}
	if (refused->is_made_good)
		LIST_ADD(&model->arena, &history->open, refused);
	else if (history->built_ts > refused->call.ts)
		refused->was_outlived = true;
	refused->summary.count++;
	refused->summary.last_ts = model->now;
	refused->summary.fault = fault.argument ? refused->fault.text : NULL;
	refused->call = *call;
	refused->fault = fault;
	refused->held = call->owner->held[function_numbered(call->function)->kind];
	refused->is_made_good = false;
	refused->has_own_cause = has_own_cause(call, record) && !is_probe(call, record);
	refused->is_probe = is_probe(call, record);
	refused->was_routine =
		call->owner->work && call->site && *success_of(model, call, call->site);
	if (call->function == IBTAP_CALL_IBV_CREATE_AH)
		refused->route = (struct route){ call->device, model->now, .port = record->ah.port,
						 .gid_index = IBTAP_HAS(&record->ah, ah, sgid)
								      ? UNKNOWN
								      : record->ah.gid_index };
}

void watch_call(struct model *model, const struct event *event)
{
	(event->call->error ? note_refusal : note_success)(model, event->call, event->record);
}

static bool has_worked_since(const struct owner *owner, uint64_t ts)
{
	for_each_item(qp, owner->qps)
		if (qp->success_ts > ts || qp->summary.samples.moved_ts > ts)
			return true;
	return owner->activity.moved_ts > ts || owner->folded_success_ts > ts;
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
	bool is_understood = refused->fault.argument && !refused->fault.is_likely_only &&
			     !refused->fault.is_from_firmware;
	bool has_given_up = has_ended_badly(owner) && !was_asked_to_end(owner);
	bool has_worked_later = *success_of(model, call, NULL) > call->ts;

	if (refused->is_made_good || refused->is_probe || call->device->removed_ts ||
	    !was_visible(owner, CALLS, call->ts, sight_end(owner)))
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
	if (call_history_of(model, owner)->built_ts > call->ts)
		return has_given_up && owner->summary.signal != SIGKILL && is_understood &&
				       !has_worked_later && call->error != EOPNOTSUPP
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
				     DURATION(elapsed(refused->call.ts, owner->activity.end_ts)),
				     ENDING_TEXT(owner));
	if (is_teardown(refused->call.function))
		return format_phrase(text, ", and the object was never destroyed");
	return format_phrase(text, *success_of(model, &refused->call, NULL) > refused->call.ts
					   ? ""
					   : ", and never worked after that");
}

/* The ranks of a job fail alike, and get one finding. */
static uint64_t identity_of(const struct refused *refused)
{
	const struct refusal_summary *row = &refused->summary;
	const char *key = PHRASE("%s %s %d %s %s", row->owner->name, row->function, row->error,
				 row->argument ?: "", row->site ?: "");

	return hash_text(row->owner->rank == UNKNOWN ? SCOPE(row->owner) : 0, key);
}

static enum cause cause_of(const struct refused *refused)
{
	if (is_teardown(refused->call.function))
		return CAUSE_TEARDOWN_REFUSED;
	if (refused->fault.is_memlock)
		return CAUSE_MEMLOCK_LIMIT;
	return refused->fault.argument ? CAUSE_CALL_REFUSED : CAUSE_CALL_FAILED;
}

static void explain_refused(struct model *model, const struct refused *refused,
			    enum outcome outcome)
{
	const struct call_fault *fault = &refused->fault;
	const struct call *call = &refused->call;
	const struct function *function = function_numbered(call->function);
	struct finding *finding = raise_finding(model, call->owner, call->device, cause_of(refused),
						outcome == FAILED && !fault->is_likely_only,
						call->ts, identity_of(refused));

	finding->culprit = &call->owner->summary;
	if (fault->argument)
		say(finding, "%s was refused: %s.", function->name, fault->text);
	else
		say(finding,
		    "%s was refused with %s, and breaks none of the limits that the trace knows.",
		    function->name, ERRNO_TEXT(call->error));
	set_result(finding, "the call was refused with %s%s", ERRNO_TEXT(call->error),
		   format_sequel(SCRATCH_TEXT, model, refused));
	set_site(finding, call->site, "called");
	add_stack(finding, fault->origin, "its user was made");
	if (refused->route.device && fault->argument)
		add_gid_table(finding, &refused->route);
	if (!fault->argument && function->effect == CALL_MAKES && refused->held)
		add_evidence(finding, "the process held %s",
			     COUNT(refused->held, held_noun(function->kind)));
	advise(finding, "%s",
	       fault->fix
		       ?: "Look in the kernel's log for the driver's reason. A card can also run out below its published limits.");
	add_repeats(finding, refused->summary.count - 1, refused->summary.last_ts);
}

void judge_refusals(struct model *model)
{
	for_each_item(row, model->result.refusals) {
		struct refused *refused = container_of(row, struct refused, summary);
		enum outcome outcome = outcome_of(model, refused);

		refused->summary.has_recovered =
			refused->has_own_cause ? refused->is_made_good : outcome == RECOVERED;
		if (outcome != RECOVERED && !refused->has_own_cause)
			explain_refused(model, refused, outcome);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Refusals because other objects still use this one, or have filled the device. */
#include "analysis/causes/calls/arguments.h"
#include "analysis/model/holdings.h"

static bool is_id(const struct cq *cq, uint64_t id)
{
	return cq && cq->id == id;
}

static bool uses(const struct held *held, enum held_kind kind, uint64_t id)
{
	const struct qp *qp = held->qp;

	if (kind == HELD_PD)
		return held->pd == id;
	if (kind == HELD_CQ)
		return qp && (is_id(qp->send_cq, id) || is_id(qp->recv_cq, id));
	return kind == HELD_SRQ && qp && qp->summary.srq == id;
}

static char *format_holder(char *text, const struct model *model, const struct held *held)
{
	const char *noun = held_noun(held->kind);
	const char *name = held->kind == HELD_QP || held->kind == HELD_SRQ
				   ? PHRASE("%s %" PRIu64, noun, held->id)
				   : PHRASE("an %s", noun);

	if (!held->ts)
		return format_phrase(text, "%s, which is older than the recording", name);
	return format_phrase(text, "%s, made%s %s earlier", name, SITE_TEXT(held->site),
			     DURATION(model->now - held->ts));
}

static bool check_users(struct model *model, const struct call *call, enum held_kind kind,
			struct call_fault *fault)
{
	static const char *const arguments[HELD_KINDS] = {
		[HELD_PD] = "pd", [HELD_CQ] = "cq", [HELD_SRQ] = "srq"
	};
	const char *fix =
		"Destroy objects in this order: QPs, address handles and MRs; then SRQs and CQs; then the PD.";
	const struct held *oldest = NULL;
	uint64_t counts[HELD_KINDS] = { 0 }, all = 0;
	char list[PHRASE_SIZE] = "";

	for_each_held(held, call->owner) {
		if (held->device != call->device || !uses(held, kind, call->object))
			continue;
		counts[held->kind]++;
		all++;
		oldest = held;
	}
	if (!oldest)
		return name_fault(
			fault, arguments[kind], fix,
			"the %s is still used by something that the trace does not show, such as %s an object that is older than the recording",
			held_noun(kind),
			kind == HELD_PD ? "a memory window or" : "a work queue or");
	fault->origin = oldest->site;
	for (enum held_kind each = 0; all > 1 && each < HELD_KINDS; each++)
		if (counts[each])
			format_phrase(list, "%s%s%s", PHRASE("%s", list), *list ? ", " : "",
				      COUNT(counts[each], held_noun(each)));
	return name_fault(fault, arguments[kind], fix, "the %s is still used by %s%s%s",
			  held_noun(kind), list, *list ? "; the oldest is " : "",
			  format_holder(SCRATCH_TEXT, model, oldest));
}

bool check_holders(struct model *model, const struct call *call, struct call_fault *fault)
{
	enum held_kind kind = function_numbered(call->function)->kind;
	const struct held *held = held_find(model, call->owner, call->device, kind, call->object);

	if (kind == HELD_QP && held && held->groups)
		return name_fault(fault, "qp", "Call ibv_detach_mcast first.",
				  "the QP is still attached to %s",
				  COUNT(held->groups, "multicast group"));
	if (call->error != EBUSY)
		return false;
	if (kind == HELD_PD || kind == HELD_CQ || kind == HELD_SRQ)
		return check_users(model, call, kind, fault);
	if (kind == HELD_MR)
		return name_fault(fault, "mr", "Invalidate or free its windows first.",
				  "a memory window is still bound to the MR");
	return call->function == IBTAP_CALL_IBV_DESTROY_COMP_CHANNEL &&
	       name_fault(fault, "channel", "Destroy its CQs first.",
			  "a CQ still uses the channel");
}

/* The limit is for all the device's users together, and the kernel takes a few itself. */
bool check_stock(const struct call *call, struct call_fault *fault)
{
	const struct ibtap_limits_record *limits = &call->device->limits;
	const struct {
		const char *name;
		uint32_t most;
	} stocks[HELD_KINDS] = {
		[HELD_QP] = { "max_qp", limits->max_qp },
		[HELD_SRQ] = { "max_srq", limits->max_srq },
		[HELD_CQ] = { "max_cq", limits->max_cq },
		[HELD_MR] = { "max_mr", limits->max_mr },
		[HELD_AH] = { "max_ah", limits->max_ah },
		[HELD_PD] = { "max_pd", limits->max_pd },
	};
	const struct function *function = function_numbered(call->function);
	uint64_t count = call->owner->held[function->kind], most = stocks[function->kind].most;

	if (function->effect != CALL_MAKES || !most || count < most - most / 8)
		return false;
	fault->is_likely_only = count < most;
	return name_fault(
		fault, stocks[function->kind].name,
		"Destroy those that are no longer used. `rdma resource` shows what all users hold.",
		"the process holds %s; the device allows %" PRIu64 " for all its users (%s)",
		COUNT(count, held_noun(function->kind)), most, stocks[function->kind].name);
}

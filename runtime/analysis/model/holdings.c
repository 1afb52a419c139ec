/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The live objects of each owner, and where it made them. */
#include "analysis/model/holdings.h"
#include "analysis/model/objects.h"

const char *held_noun(enum held_kind kind)
{
	static const char *const nouns[HELD_KINDS] = {
		[HELD_NOTHING] = "object",    [HELD_QP] = "QP", [HELD_CM_ID] = "rdma_cm id",
		[HELD_SRQ] = "SRQ",	      [HELD_CQ] = "CQ", [HELD_MR] = "MR",
		[HELD_AH] = "address handle", [HELD_PD] = "PD", [HELD_CONTEXT] = "device context",
	};

	return nouns[kind];
}

uint64_t object_id_of(const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;
	uint32_t qp_num;

	switch (ibtap_traits(record->type)->layout) {
	case IBTAP_LAYOUT_context:
		return any->context.context;
	case IBTAP_LAYOUT_pd:
		return any->pd.pd;
	case IBTAP_LAYOUT_mr:
		return any->mr.mr;
	case IBTAP_LAYOUT_cq:
		return any->cq.cq;
	case IBTAP_LAYOUT_srq:
		return any->srq.srq;
	case IBTAP_LAYOUT_ah:
		return any->ah.ah;
	case IBTAP_LAYOUT_cm:
		return any->cm.id;
	}
	return record_qp_num(record, &qp_num) ? qp_num : 0;
}

/* An rdma_cm id has no device until it is bound. */
static uint64_t scope_of(const struct owner *owner, const struct device *device,
			 enum held_kind kind)
{
	return hash_pair(SCOPE(owner) + kind, kind == HELD_CM_ID ? 0 : SCOPE(device));
}

struct held *held_find(const struct model *model, const struct owner *owner,
		       const struct device *device, enum held_kind kind, uint64_t id)
{
	return hash_get(&model->holdings, scope_of(owner, device, kind), id);
}

static void release(struct model *model, struct owner *owner, struct held *held)
{
	if (!held)
		return;
	hash_remove(&model->holdings, scope_of(owner, held->device, held->kind), held->id);
	*(held->newer ? &held->newer->older : &owner->newest_held) = held->older;
	if (held->older)
		held->older->newer = held->newer;
	owner->held[held->kind]--;
	owner->endings++;
	arena_release(&model->arena, held, sizeof(*held));
}

static uint32_t pd_of(const union ibtap_any_record *record, enum held_kind kind)
{
	switch (kind) {
	case HELD_QP:
		return FIELD(&record->qp, qp, pd);
	case HELD_SRQ:
		return FIELD(&record->srq, srq, pd);
	case HELD_MR:
		return FIELD(&record->mr, mr, pd);
	case HELD_AH:
		return FIELD(&record->ah, ah, pd);
	default:
		return UNKNOWN;
	}
}

static struct held *hold(struct model *model, enum held_kind kind,
			 const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;
	struct owner *owner = owner_of(model, record);
	struct device *device = device_of(model, record);
	uint64_t id = object_id_of(record);
	struct held *held;

	release(model, owner, held_find(model, owner, device, kind, id));
	held = ARENA_NEW(&model->arena, struct held);
	*held = (struct held){ .older = owner->newest_held,
			       .device = device,
			       .qp = kind == HELD_QP ? qp_find(model, device, id) : NULL,
			       .id = id,
			       .pd = pd_of(any, kind),
			       .kind = kind };
	if (kind == HELD_AH)
		held->place = hash_bytes(hash_pair(held->pd, any->ah.dlid), any->ah.dgid,
					 sizeof(ibtap_gid));
	if (held->older)
		held->older->newer = held;
	owner->newest_held = held;
	owner->held[kind]++;
	hash_put(&model->arena, &model->holdings, scope_of(owner, device, kind), id, held);
	return held;
}

uint32_t context_of(const struct held *held)
{
	if (held->kind == HELD_CONTEXT)
		return held->id;
	if (held->kind == HELD_PD || held->kind == HELD_CQ)
		return held->id >> IBTAP_HANDLE_BITS;
	return held->pd == UNKNOWN ? UNKNOWN : held->pd >> IBTAP_HANDLE_BITS;
}

static void close_context(struct model *model, struct owner *owner, uint32_t context)
{
	for (struct held *held = owner->newest_held, *older; held; held = older) {
		older = held->older;
		if (context_of(held) == context)
			release(model, owner, held);
	}
}

void update_holdings(struct model *model, const struct call *call,
		     const struct ibtap_record *record)
{
	const struct function *function = function_numbered(call->function);
	struct held *held =
		held_find(model, call->owner, call->device, function->kind, call->object);

	/* The kernel's own users do not always free an object under the name that made it. */
	if (!call->owner->summary.pid || (function->kind == HELD_QP && !call->object))
		return;
	if (function->effect == CALL_MAKES) {
		held = hold(model, function->kind, record);
		held->site = call->site;
		held->ts = model->now;
		ANNOUNCE(model, OBJECT_MADE, .owner = call->owner, .held = held);
	} else if (call->function == IBTAP_CALL_IBV_CLOSE_DEVICE) {
		close_context(model, call->owner, call->object);
	} else if (function->effect == CALL_DESTROYS) {
		release(model, call->owner, held);
	} else if (held && call->function == IBTAP_CALL_IBV_ATTACH_MCAST) {
		held->groups++;
	} else if (held && call->function == IBTAP_CALL_IBV_DETACH_MCAST) {
		held->groups -= !!held->groups;
	}
}

static bool ends_connection(const struct ibtap_cm_record *record)
{
	return record_stops_qp(&record->head) || record->error ||
	       (record->head.type == IBTAP_EVENT_cm_event && record->status);
}

void see_held_object(struct model *model, const struct ibtap_record *record)
{
	struct held *held;

	if (!record->origin.pid || is_echo(model, record))
		return;
	if (record->type == IBTAP_EVENT_qp_existing && is_user_record(record))
		hold(model, HELD_QP, record);
	if (record->type == IBTAP_EVENT_srq_existing && is_user_record(record))
		hold(model, HELD_SRQ, record);
	if (ibtap_traits(record->type)->layout != IBTAP_LAYOUT_cm)
		return;
	/* A request brings its own id. */
	if (record->type == IBTAP_EVENT_cm_event &&
	    ((const struct ibtap_cm_record *)record)->kind == IBTAP_CM_CONNECT_REQUEST) {
		held = hold(model, HELD_CM_ID, record);
		held->ts = model->now;
		ANNOUNCE(model, OBJECT_MADE, .owner = owner_of(model, record), .held = held);
	}
	held = held_find(model, owner_of(model, record), NULL, HELD_CM_ID, object_id_of(record));
	if (held && !held->over_ts && ends_connection((const void *)record)) {
		held->over_ts = model->now;
		owner_of(model, record)->endings++;
	}
}

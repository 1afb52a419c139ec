/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Joins the beginning of each control call to its result. Only programs' calls have a beginning. */
#include "analysis/model/model.h"

#define FUNCTION(name, event, effect, kind)                           \
	{                                                             \
		name, IBTAP_EVENT_##event, CALL_##effect, HELD_##kind \
	}

static const struct function functions[] = {
	[IBTAP_CALL_IBV_OPEN_DEVICE] = FUNCTION("ibv_open_device", device_open, MAKES, CONTEXT),
	[IBTAP_CALL_IBV_CLOSE_DEVICE] =
		FUNCTION("ibv_close_device", device_close, DESTROYS, CONTEXT),
	[IBTAP_CALL_IBV_ALLOC_PD] = FUNCTION("ibv_alloc_pd", pd_alloc, MAKES, PD),
	[IBTAP_CALL_IBV_DEALLOC_PD] = FUNCTION("ibv_dealloc_pd", pd_dealloc, DESTROYS, PD),
	[IBTAP_CALL_IBV_REG_MR] = FUNCTION("ibv_reg_mr", mr_reg, MAKES, MR),
	[IBTAP_CALL_IBV_DEREG_MR] = FUNCTION("ibv_dereg_mr", mr_dereg, DESTROYS, MR),
	[IBTAP_CALL_IBV_CREATE_CQ] = FUNCTION("ibv_create_cq", cq_create, MAKES, CQ),
	[IBTAP_CALL_IBV_RESIZE_CQ] = FUNCTION("ibv_resize_cq", cq_resize, OTHER, CQ),
	[IBTAP_CALL_IBV_DESTROY_CQ] = FUNCTION("ibv_destroy_cq", cq_destroy, DESTROYS, CQ),
	[IBTAP_CALL_IBV_CREATE_SRQ] = FUNCTION("ibv_create_srq", srq_create, MAKES, SRQ),
	[IBTAP_CALL_IBV_MODIFY_SRQ] = FUNCTION("ibv_modify_srq", srq_modify, OTHER, SRQ),
	[IBTAP_CALL_IBV_DESTROY_SRQ] = FUNCTION("ibv_destroy_srq", srq_destroy, DESTROYS, SRQ),
	[IBTAP_CALL_IBV_CREATE_QP] = FUNCTION("ibv_create_qp", qp_create, MAKES, QP),
	[IBTAP_CALL_IBV_MODIFY_QP] = FUNCTION("ibv_modify_qp", modify_qp, OTHER, QP),
	[IBTAP_CALL_IBV_DESTROY_QP] = FUNCTION("ibv_destroy_qp", qp_destroy, DESTROYS, QP),
	[IBTAP_CALL_IBV_CREATE_AH] = FUNCTION("ibv_create_ah", ah_create, MAKES, AH),
	[IBTAP_CALL_IBV_DESTROY_AH] = FUNCTION("ibv_destroy_ah", ah_destroy, DESTROYS, AH),
	[IBTAP_CALL_IBV_ATTACH_MCAST] = FUNCTION("ibv_attach_mcast", attach_mcast, OTHER, QP),
	[IBTAP_CALL_IBV_DETACH_MCAST] = FUNCTION("ibv_detach_mcast", detach_mcast, OTHER, QP),
	[IBTAP_CALL_IBV_CREATE_COMP_CHANNEL] =
		FUNCTION("ibv_create_comp_channel", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_IBV_DESTROY_COMP_CHANNEL] =
		FUNCTION("ibv_destroy_comp_channel", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_IBV_FORK_INIT] = FUNCTION("ibv_fork_init", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_IBV_ALLOC_MW] = FUNCTION("ibv_alloc_mw", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_RDMA_CREATE_EVENT_CHANNEL] =
		FUNCTION("rdma_create_event_channel", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_RDMA_CREATE_ID] = FUNCTION("rdma_create_id", cm_create_id, MAKES, CM_ID),
	[IBTAP_CALL_RDMA_CREATE_EP] = FUNCTION("rdma_create_ep", cm_create_id, MAKES, CM_ID),
	[IBTAP_CALL_RDMA_DESTROY_ID] = FUNCTION("rdma_destroy_id", cm_destroy_id, DESTROYS, CM_ID),
	[IBTAP_CALL_RDMA_CREATE_QP] = FUNCTION("rdma_create_qp", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_RDMA_SET_OPTION] = FUNCTION("rdma_set_option", call_refused, OTHER, NOTHING),
	[IBTAP_CALL_RDMA_BIND_ADDR] = FUNCTION("rdma_bind_addr", cm_bind_addr, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_RESOLVE_ADDR] =
		FUNCTION("rdma_resolve_addr", cm_resolve_addr, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_RESOLVE_ROUTE] =
		FUNCTION("rdma_resolve_route", cm_resolve_route, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_LISTEN] = FUNCTION("rdma_listen", cm_listen, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_CONNECT] = FUNCTION("rdma_connect", cm_connect, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_ACCEPT] = FUNCTION("rdma_accept", cm_accept, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_ESTABLISH] = FUNCTION("rdma_establish", cm_establish, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_REJECT] = FUNCTION("rdma_reject", cm_reject, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_DISCONNECT] = FUNCTION("rdma_disconnect", cm_disconnect, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_JOIN_MULTICAST] =
		FUNCTION("rdma_join_multicast", cm_join_multicast, OTHER, CM_ID),
	[IBTAP_CALL_RDMA_LEAVE_MULTICAST] =
		FUNCTION("rdma_leave_multicast", cm_leave_multicast, OTHER, CM_ID),
};

const struct function *function_numbered(uint32_t number)
{
	return &functions[number < ARRAY_SIZE(functions) ? number : 0];
}

static struct caller *caller_of(struct model *model, const struct ibtap_record *record)
{
	uint64_t scope = SCOPE(owner_of(model, record));
	struct caller *caller = hash_get(&model->callers, scope, record->origin.tid);

	if (!caller) {
		caller = ARENA_NEW(&model->arena, struct caller);
		caller->tid = record->origin.tid;
		hash_put(&model->arena, &model->callers, scope, caller->tid, caller);
		TAILQ_INSERT_TAIL(&model->all_callers, caller, link);
	}
	return caller;
}

/* A server may have a thread for each connection. */
static void forget_if_idle(struct model *model, const struct owner *owner, struct caller *caller)
{
	if (caller->depth)
		return;
	hash_remove(&model->callers, SCOPE(owner), caller->tid);
	TAILQ_REMOVE(&model->all_callers, caller, link);
	arena_release(&model->arena, caller, sizeof(*caller));
}

static struct call call_at(struct model *model, const struct ibtap_record *record,
			   uint32_t function)
{
	bool has_stack = ibtap_event(record->type)->layout->tail == IBTAP_ENDS_IN_STACK;

	return (struct call){ .function = function,
			      .ts = model->now,
			      .owner = owner_of(model, record),
			      .device = device_of(model, record),
			      .site = has_stack ? site_of(model, record) : NULL };
}

void on_call_begin(struct model *model, const struct ibtap_call_record *record)
{
	struct caller *caller = caller_of(model, &record->head);
	struct call *call;

	if (!function_numbered(record->function)->name)
		return;
	/* Results have been lost. */
	if (caller->depth == NESTED_CALLS_MAX)
		caller->depth = 0;
	call = &caller->open[caller->depth++];
	*call = call_at(model, &record->head, record->function);
	call->object = record->object;
	call->unacked_events = record->unacked_events;
	call->unacked_async = record->unacked_async;
	call->unacked_kind = FIELD(record, call, unacked_kind);
	caller->detail = NULL;
}

void on_call_detail(struct model *model, const struct ibtap_call_detail_record *record)
{
	struct caller *caller = caller_of(model, &record->head);
	static char key;

	/* The last byte stays 0, and ends the text. */
	caller->detail = model_state(model, &key, SCOPE(caller), IBTAP_RECORD_MAX + 1);
	memset(caller->detail, 0, IBTAP_RECORD_MAX);
	memcpy(caller->detail, record, record->head.size);
}

static uint32_t function_of_result(const struct ibtap_record *record)
{
	if (record->type == IBTAP_EVENT_call_refused)
		return ((const struct ibtap_call_record *)record)->function;
	for (uint32_t number = 1; number < ARRAY_SIZE(functions); number++)
		if (functions[number].result == record->type)
			return number;
	return 0;
}

/* Whatever it had called has returned too. */
static void take_beginning(struct caller *caller, struct call *call, uint8_t result)
{
	for (unsigned int depth = caller->depth; depth--;) {
		if (functions[caller->open[depth].function].result != result)
			continue;
		call->function = caller->open[depth].function;
		call->site = call->site ?: caller->open[depth].site;
		caller->depth = depth;
		break;
	}
	if (caller->detail && call->error)
		call->detail = caller->detail;
	caller->detail = NULL;
}

void see_call_result(struct model *model, const struct ibtap_record *record)
{
	static const struct ibtap_call_detail_record no_detail = { .head.absent = UINT32_MAX };
	uint32_t function = function_of_result(record);
	const struct ibtap_field *error;
	struct caller *caller;
	struct call call;

	if (!function_numbered(function)->name || is_echo(model, record))
		return;
	error = ibtap_field_named(ibtap_event(record->type)->layout, "error");
	call = call_at(model, record, function);
	call.error = (int)ibtap_field_value(record, error);
	call.object = object_id_of(record);
	call.detail = &no_detail;
	if (is_user_record(record)) {
		caller = caller_of(model, record);
		take_beginning(caller, &call, record->type);
		forget_if_idle(model, call.owner, caller);
	}
	ANNOUNCE(model, CALL_RETURNS, .call = &call, .record = (const void *)record);
	if (!call.error)
		update_holdings(model, &call, record);
}

void on_limits(struct model *model, const struct ibtap_limits_record *record)
{
	device_of(model, &record->head)->limits = *record;
}

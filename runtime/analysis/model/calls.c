/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Joins the beginning of each control call to its result. Only programs' calls have a beginning. */
#include "analysis/model/control_times.h"
#include "analysis/model/holdings.h"
#include "analysis/model/owners.h"

#define FUNCTION(call, name, event, effect, kind) \
	[IBTAP_CALL_##call] = { name, IBTAP_EVENT_##event, CALL_##effect, HELD_##kind }

static const struct function functions[] = {
	FUNCTION(IBV_OPEN_DEVICE, "ibv_open_device", device_open, MAKES, CONTEXT),
	FUNCTION(IBV_CLOSE_DEVICE, "ibv_close_device", device_close, DESTROYS, CONTEXT),
	FUNCTION(IBV_ALLOC_PD, "ibv_alloc_pd", pd_alloc, MAKES, PD),
	FUNCTION(IBV_DEALLOC_PD, "ibv_dealloc_pd", pd_dealloc, DESTROYS, PD),
	FUNCTION(IBV_REG_MR, "ibv_reg_mr", mr_reg, MAKES, MR),
	FUNCTION(IBV_DEREG_MR, "ibv_dereg_mr", mr_dereg, DESTROYS, MR),
	FUNCTION(IBV_CREATE_CQ, "ibv_create_cq", cq_create, MAKES, CQ),
	FUNCTION(IBV_RESIZE_CQ, "ibv_resize_cq", cq_resize, OTHER, CQ),
	FUNCTION(IBV_DESTROY_CQ, "ibv_destroy_cq", cq_destroy, DESTROYS, CQ),
	FUNCTION(IBV_CREATE_SRQ, "ibv_create_srq", srq_create, MAKES, SRQ),
	FUNCTION(IBV_MODIFY_SRQ, "ibv_modify_srq", srq_modify, OTHER, SRQ),
	FUNCTION(IBV_DESTROY_SRQ, "ibv_destroy_srq", srq_destroy, DESTROYS, SRQ),
	FUNCTION(IBV_CREATE_QP, "ibv_create_qp", qp_create, MAKES, QP),
	FUNCTION(IBV_MODIFY_QP, "ibv_modify_qp", modify_qp, OTHER, QP),
	FUNCTION(IBV_DESTROY_QP, "ibv_destroy_qp", qp_destroy, DESTROYS, QP),
	FUNCTION(IBV_CREATE_AH, "ibv_create_ah", ah_create, MAKES, AH),
	FUNCTION(IBV_DESTROY_AH, "ibv_destroy_ah", ah_destroy, DESTROYS, AH),
	FUNCTION(IBV_ATTACH_MCAST, "ibv_attach_mcast", attach_mcast, OTHER, QP),
	FUNCTION(IBV_DETACH_MCAST, "ibv_detach_mcast", detach_mcast, OTHER, QP),
	FUNCTION(IBV_CREATE_COMP_CHANNEL, "ibv_create_comp_channel", call_refused, OTHER, NOTHING),
	FUNCTION(IBV_DESTROY_COMP_CHANNEL, "ibv_destroy_comp_channel", call_refused, OTHER,
		 NOTHING),
	FUNCTION(IBV_FORK_INIT, "ibv_fork_init", call_refused, OTHER, NOTHING),
	FUNCTION(IBV_ALLOC_MW, "ibv_alloc_mw", call_refused, OTHER, NOTHING),
	FUNCTION(RDMA_CREATE_EVENT_CHANNEL, "rdma_create_event_channel", call_refused, OTHER,
		 NOTHING),
	FUNCTION(RDMA_CREATE_ID, "rdma_create_id", cm_create_id, MAKES, CM_ID),
	FUNCTION(RDMA_CREATE_EP, "rdma_create_ep", cm_create_id, MAKES, CM_ID),
	FUNCTION(RDMA_DESTROY_ID, "rdma_destroy_id", cm_destroy_id, DESTROYS, CM_ID),
	FUNCTION(RDMA_CREATE_QP, "rdma_create_qp", call_refused, OTHER, NOTHING),
	FUNCTION(RDMA_SET_OPTION, "rdma_set_option", call_refused, OTHER, NOTHING),
	FUNCTION(RDMA_BIND_ADDR, "rdma_bind_addr", cm_bind_addr, OTHER, CM_ID),
	FUNCTION(RDMA_RESOLVE_ADDR, "rdma_resolve_addr", cm_resolve_addr, OTHER, CM_ID),
	FUNCTION(RDMA_RESOLVE_ROUTE, "rdma_resolve_route", cm_resolve_route, OTHER, CM_ID),
	FUNCTION(RDMA_LISTEN, "rdma_listen", cm_listen, OTHER, CM_ID),
	FUNCTION(RDMA_CONNECT, "rdma_connect", cm_connect, OTHER, CM_ID),
	FUNCTION(RDMA_ACCEPT, "rdma_accept", cm_accept, OTHER, CM_ID),
	FUNCTION(RDMA_ESTABLISH, "rdma_establish", cm_establish, OTHER, CM_ID),
	FUNCTION(RDMA_REJECT, "rdma_reject", cm_reject, OTHER, CM_ID),
	FUNCTION(RDMA_DISCONNECT, "rdma_disconnect", cm_disconnect, OTHER, CM_ID),
	FUNCTION(RDMA_JOIN_MULTICAST, "rdma_join_multicast", cm_join_multicast, OTHER, CM_ID),
	FUNCTION(RDMA_LEAVE_MULTICAST, "rdma_leave_multicast", cm_leave_multicast, OTHER, CM_ID),
	FUNCTION(DEVX_CREATE_CQ, "DEVX CREATE_CQ", cq_create, MAKES, CQ),
	FUNCTION(DEVX_DESTROY_CQ, "DEVX DESTROY_CQ", cq_destroy, DESTROYS, CQ),
	FUNCTION(DEVX_CREATE_SRQ, "DEVX CREATE_RMP", srq_create, MAKES, SRQ),
	FUNCTION(DEVX_DESTROY_SRQ, "DEVX DESTROY_RMP", srq_destroy, DESTROYS, SRQ),
	FUNCTION(DEVX_CREATE_QP, "DEVX CREATE_QP", qp_create, MAKES, QP),
	FUNCTION(DEVX_MODIFY_QP, "DEVX MODIFY_QP", modify_qp, OTHER, QP),
	FUNCTION(DEVX_DESTROY_QP, "DEVX DESTROY_QP", qp_destroy, DESTROYS, QP),
	FUNCTION(DEVX_CREATE_KEY, "DEVX CREATE_MKEY", mr_reg, MAKES, MR),
	FUNCTION(DEVX_DESTROY_KEY, "DEVX DESTROY_MKEY", mr_dereg, DESTROYS, MR),
	FUNCTION(DEVX_UMEM_REG, "mlx5dv_devx_umem_reg", call_refused, OTHER, NOTHING),
	FUNCTION(DEVX_COMMAND, "a DEVX command", call_refused, OTHER, NOTHING),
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
	book_call_begin(model, call);
	caller->detail = NULL;
}

void on_call_detail(struct model *model, const struct ibtap_call_detail_record *record)
{
	struct caller *caller = caller_of(model, &record->head);

	/* The last byte stays 0, and ends the text. */
	caller->detail = model_state(model, OWN_KEY, SCOPE(caller), IBTAP_RECORD_MAX + 1);
	memset(caller->detail, 0, IBTAP_RECORD_MAX);
	memcpy(caller->detail, record, record->head.size);
}

void on_firmware_refusal(struct model *model, const struct ibtap_firmware_refusal_record *record)
{
	caller_of(model, &record->head)->firmware =
		(struct firmware_answer){ record->command, FIELD(record, firmware_refusal, status),
					  record->syndrome };
}

char *format_firmware_answer(char *text, const struct firmware_answer *answer)
{
	static const char *const meanings[] = {
		[0x1] = "internal error",   [0x2] = "bad opcode",	  [0x3] = "bad parameter",
		[0x4] = "bad system state", [0x5] = "bad resource",	  [0x6] = "resource busy",
		[0x8] = "limit exceeded",   [0x9] = "bad resource state", [0xa] = "bad index",
		[0xf] = "no resources",	    [0x10] = "bad QP state",
	};
	const char *meaning =
		answer->status < ARRAY_SIZE(meanings) ? meanings[answer->status] : NULL;

	if (answer->status == UNKNOWN)
		return format_phrase(text, "the kernel refused command 0x%x", answer->command);
	return format_phrase(text,
			     "the firmware refused command 0x%x with status 0x%x%s, syndrome 0x%x",
			     answer->command, answer->status,
			     meaning ? PHRASE(" (%s)", meaning) : "", answer->syndrome);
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
		call->began = caller->open[depth].began;
		call->has_begun = caller->open[depth].has_begun;
		caller->depth = depth;
		break;
	}
	if (caller->detail && call->error)
		call->detail = caller->detail;
	if (call->error)
		call->firmware = caller->firmware;
	caller->detail = NULL;
	caller->firmware.command = 0;
}

void see_call_result(struct model *model, const struct ibtap_record *record)
{
	static const struct ibtap_call_detail_record no_detail = { .head.absent = UINT32_MAX };
	uint32_t function = function_of_result(record);
	const struct ibtap_field *error;
	struct caller *caller;
	struct call call;

	if (record->type == IBTAP_EVENT_cm_event && is_user_record(record))
		book_cm_event(model, owner_of(model, record), object_id_of(record));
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
		book_call_result(model, &call, record->ts);
	}
	ANNOUNCE(model, CALL_RETURNS, .call = &call, .record = (const void *)record);
	if (!call.error)
		update_holdings(model, &call, record);
}

void on_limits(struct model *model, const struct ibtap_limits_record *record)
{
	device_of(model, &record->head)->limits = *record;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The beginnings of control calls, and the calls of which only a refusal is recorded. */
#include "preload/verbs/hooks.h"

struct ibtap_call_record call_record(uint32_t function, const struct ibv_context *context)
{
	struct ibtap_call_record record = { 0 };

	RECORD_BEGIN(&record, call, call_begin, context);
	IBTAP_SET(&record, call, function, function);
	return record;
}

/* These can come with every request, and their own records have the whole stack. */
static bool has_own_stack(uint32_t function)
{
	return function == IBTAP_CALL_IBV_REG_MR || function == IBTAP_CALL_IBV_DEREG_MR ||
	       function == IBTAP_CALL_IBV_MODIFY_QP;
}

void emit_call(uint32_t function, const struct ibv_context *context, const struct frame *caller)
{
	struct ibtap_call_record record = call_record(function, context);

	emit_with_frames(&record.head, caller, has_own_stack(function) ? 1 : IBTAP_STACK_MAX);
}

bool enter_call(enum family family, uint32_t function, const struct ibv_context *context,
		const struct frame *caller)
{
	bool outermost = family_enter(family);

	if (outermost)
		emit_call(function, context, caller);
	return outermost;
}

void emit_call_end(const struct ibtap_record *head)
{
	struct ibtap_call_end_record end;

	/* The recording may have begun during the call. */
	if (!head->ts)
		return;
	RECORD_BEGIN(&end, call_end, call_end, NULL);
	memcpy(end.head.origin.device, head->origin.device, IBTAP_NAME_SIZE);
	IBTAP_SET(&end, call_end, took, end.head.ts - head->ts);
	emit(&end.head);
}

void emit_result(const struct ibtap_record *head, const struct frame *caller)
{
	if (caller)
		emit_with_stack(head, caller);
	else
		emit(head);
	emit_call_end(head);
}

void emit_refusal(uint32_t function, const struct ibv_context *context, int error,
		  const struct frame *caller)
{
	struct ibtap_call_record record;

	if (!error)
		return;
	record = call_record(function, context);
	record.head.type = IBTAP_EVENT_call_refused;
	IBTAP_SET(&record, call, error, error);
	emit_with_stack(&record.head, caller);
}

void count_event(const void *key, bool is_async)
{
	struct object *object = key ? object_lookup(key) : NULL;

	if (object)
		__atomic_fetch_add(is_async ? &object->async_events : &object->events, 1,
				   __ATOMIC_RELAXED);
}

void emit_destroy_call(uint32_t function, const struct ibv_context *context, const void *doomed,
		       uint32_t events, uint32_t async_events, const struct frame *caller)
{
	struct ibtap_call_record record = call_record(function, context);
	const struct object *object = object_lookup(doomed);

	if (object) {
		IBTAP_SET(&record, call, object, object->id);
		/* A program that reads the descriptor itself acknowledges more than we count. */
		if ((int32_t)(object->events - events) > 0)
			IBTAP_SET(&record, call, unacked_events, object->events - events);
		if ((int32_t)(object->async_events - async_events) > 0)
			IBTAP_SET(&record, call, unacked_async,
				  object->async_events - async_events);
	}
	emit_with_stack(&record.head, caller);
}

EXPORT int ibv_fork_init(void)
{
	int result = REAL(ibv_fork_init)();

	CALL_REFUSED(IBV_FORK_INIT, NULL, error_of(result));
	return result;
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = REAL_FOR(context, ibv_create_comp_channel)(context);

	CALL_REFUSED(IBV_CREATE_COMP_CHANNEL, context, error_unless(channel));
	return channel;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	int result = REAL_FOR(channel->context, ibv_destroy_comp_channel)(channel);

	if (result)
		CALL_REFUSED(IBV_DESTROY_COMP_CHANNEL, channel->context, error_of(result));
	return result;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *window = object_of(pd->context)->provider.alloc_mw(pd, type);

	CALL_REFUSED(IBV_ALLOC_MW, pd->context, error_unless(window));
	return window;
}

void hook_calls(struct ibv_context *context, struct context_state *provider)
{
	HOOK(context->ops.alloc_mw, provider->alloc_mw, alloc_mw);
}

EXPORT struct rdma_event_channel *rdma_create_event_channel(void)
{
	uint64_t owners = 0;
	struct rdma_event_channel *channel = REAL_OWNED(&owners, NULL, rdma_create_event_channel)();

	set_channel_owners(channel, owners);
	CALL_REFUSED(RDMA_CREATE_EVENT_CHANNEL, NULL, error_unless(channel));
	return channel;
}

EXPORT int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t size)
{
	int result = REAL_CM(id, rdma_set_option)(id, level, name, value, size);

	CALL_REFUSED(RDMA_SET_OPTION, NULL, error_of(result));
	return result;
}

static uint32_t misfits_of(const struct rdma_cm_id *id, const struct ibv_pd *pd)
{
	if (id->qp)
		return IBTAP_MISFIT_HAS_QP;
	if (!id->verbs)
		return IBTAP_MISFIT_NO_DEVICE;
	return pd && pd->context != id->verbs ? IBTAP_MISFIT_FOREIGN_PD : 0;
}

/* Its other refusals are those of the verbs that it calls. */
EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	uint32_t misfits = id ? misfits_of(id, pd) : 0;
	int result = REAL_CM(id, rdma_create_qp)(id, pd, attr);
	struct ibtap_call_detail_record detail;

	if (!result || !misfits)
		return result;
	detail = detail_record(id->verbs);
	IBTAP_SET(&detail, call_detail, misfits, misfits);
	emit(&detail.head);
	CALL_REFUSED(RDMA_CREATE_QP, id->verbs, error_of(result));
	return result;
}

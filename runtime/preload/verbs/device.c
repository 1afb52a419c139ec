/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Opening and closing a device, which is where our hooks go in; PDs; asynchronous events. */
#include "preload/counting/count.h"
#include "preload/verbs/hooks.h"

#include "abi/rank.h"
#include "preload/checking/checking.h"
#include "preload/core/no_rdma.h"

static bool number_taken[CONTEXTS_MAX];

static uint32_t take_number(void)
{
	uint32_t number = 0;

	while (number < CONTEXTS_MAX &&
	       __atomic_test_and_set(&number_taken[number], __ATOMIC_ACQUIRE))
		number++;
	return number;
}

static void return_number(uint32_t number)
{
	if (number < CONTEXTS_MAX)
		__atomic_clear(&number_taken[number], __ATOMIC_RELEASE);
}

/* A parent domain stands for its PD and has its handle, so it is neither made nor freed. */
static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	struct ibv_pd *pd = object_of(context)->provider.alloc_parent_domain(context, attr);

	if (pd)
		object_add(pd, OBJECT_PARENT_DOMAIN, context, 0);
	return pd;
}

void emit_not_visible(const struct ibv_context *context, const uint32_t *qp_num, const char *text)
{
	count_flag(IBTAP_SLOT_BYPASSED);
	control_block.is_bypassed = true;
	emit_notice(context, IBTAP_NOTICE_NOT_VISIBLE, qp_num, text);
}

void emit_keys_hidden(const struct ibv_context *context, const char *text)
{
	struct object *object = object_find(context, OBJECT_CONTEXT);

	if (!object || !__atomic_test_and_set(&object->provider.told_keys_hidden, __ATOMIC_RELAXED))
		emit_notice(context, IBTAP_NOTICE_KEYS_HIDDEN, NULL, text);
}

static struct object *hook_context(struct ibv_context *context, uint64_t owners)
{
	uint32_t number = take_number();
	struct object *object =
		number < CONTEXTS_MAX ? object_add(context, OBJECT_CONTEXT, context, number) : NULL;

	if (!object) {
		return_number(number);
		return NULL;
	}
	object->provider.owners = owners;
	count_device_opened(context);
	hook_posts(context, &object->provider);
	hook_polls(context, &object->provider);
	hook_cqs(context, &object->provider);
	hook_srqs(context, &object->provider);
	hook_qps(context, &object->provider);
	hook_mrs(context, &object->provider);
	hook_calls(context, &object->provider);
	HOOK_EXTENDED(context, &object->provider, alloc_parent_domain);
	return object;
}

/* Read now, since a launcher that forks its ranks sets the variable after the library has loaded.
 */
static void note_rank(void)
{
	UNOBTRUSIVE();
	struct ibtap_rank_record record;
	uint32_t rank;

	if (!ibtap_find_rank(ibtap_own_variable, NULL, &rank))
		return;
	control_block.rank = rank + 1;
	RECORD_BEGIN(&record, rank, process_rank, NULL);
	IBTAP_SET(&record, rank, rank, rank);
	emit(&record.head);
}

/*
 * libibverbs calls this when it is first asked for its devices. ibv_get_device_list itself must
 * stay unwrapped: its result is what tells which copy of the library a program uses.
 */
EXPORT const char *ibv_get_sysfs_path(void)
{
	if (note_device_search(CALL_SITE()))
		note_rank();
	return REAL(ibv_get_sysfs_path)();
}

static bool begin_open(const struct frame *caller)
{
	bool outermost = enter_call(FAMILY_OPEN, IBTAP_CALL_IBV_OPEN_DEVICE, NULL, caller);

	__atomic_fetch_add(&control_block.opens, outermost, __ATOMIC_RELAXED);
	return outermost;
}

static struct ibv_context *opened(const struct ibv_device *device, struct ibv_context *context,
				  uint64_t owners, bool outermost)
{
	struct ibtap_context_record record;
	const struct object *object;

	if (!family_leave(FAMILY_OPEN, outermost))
		return context;
	__atomic_fetch_add(&control_block.closes, !context, __ATOMIC_RELAXED);
	note_rank();
	RECORD_BEGIN(&record, context, device_open, context);
	IBTAP_SET(&record, context, error, error_unless(context));
	if (!context && device)
		ibtap_set_name(record.head.origin.device, device->name, sizeof(device->name));
	checking_start();
	object = context ? hook_context(context, owners) : NULL;
	if (object)
		IBTAP_SET(&record, context, context, object->id);
	emit(&record.head);
	if (context)
		emit_ports(context);
	emit_call_end(&record.head);
	return context;
}

/* Private to rdma-core. Vendors' own open calls come through here. */
EXPORT struct ibv_context *verbs_open_device(struct ibv_device *device, void *private_data)
{
	bool outermost = begin_open(CALL_SITE());
	uint64_t owners = 0;
	struct ibv_context *context =
		REAL_OWNED(&owners, device, verbs_open_device)(device, private_data);

	opened(device, context, owners, outermost);
	if (context && outermost &&
	    bypasses_wrapper(FUNCTION_ibv_open_device, __builtin_return_address(0)))
		emit_notice(
			context, IBTAP_NOTICE_NOT_VISIBLE, NULL,
			"a library calls libibverbs past the preloaded library, as one that was opened with RTLD_DEEPBIND does, so most of its control calls are not visible");
	return context;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	bool outermost = begin_open(CALL_SITE());
	uint64_t owners = 0;
	struct ibv_context *context = REAL_OWNED(&owners, device, ibv_open_device)(device);

	return opened(device, context, owners, outermost);
}

EXPORT struct ibv_context *ibv_import_device(int cmd_fd)
{
	bool outermost = begin_open(CALL_SITE());
	uint64_t owners = 0;
	struct ibv_context *context = REAL_OWNED(&owners, NULL, ibv_import_device)(cmd_fd);

	return opened(NULL, context, owners, outermost);
}

static void copy_rings_of_child(struct object *object, const void *context)
{
	if (object->context == context)
		mlx5_copy_rings(object->key, true);
}

static void settle_child(struct object *object, const void *context)
{
	if (object->context != context || object->kind == OBJECT_CONTEXT)
		return;
	if (object->kind == OBJECT_CQ)
		emit_empty_polls(object);
	object_unlist(object);
	/* The provider may yet use queues of its own while it closes, so their hooks must work. */
	if (is_checking)
		check_forget(object->key);
}

EXPORT int ibv_close_device(struct ibv_context *context)
{
	struct object_ticket ticket = object_ticket(context);
	uint32_t number = ticket.object ? ticket.object->id : CONTEXTS_MAX;
	struct ibtap_context_record record;
	int result;

	objects_visit(copy_rings_of_child, context);
	objects_visit(settle_child, context);
	count_device_closing(context);
	CALL_BEGINS(IBV_CLOSE_DEVICE, context);
	RECORD_BEGIN(&record, context, device_close, context);
	result = REAL_FOR(context, ibv_close_device)(context);
	if (ticket.object)
		IBTAP_SET(&record, context, context, number);
	IBTAP_SET(&record, context, error, error_of(result));
	emit_result(&record.head, NULL);
	if (!result) {
		object_remove(ticket);
		return_number(number);
		__atomic_fetch_add(&control_block.closes, !!ticket.object, __ATOMIC_RELAXED);
	}
	return result;
}

static struct ibv_pd *got_pd(const struct ibv_context *context, struct ibv_pd *pd, uint8_t type)
{
	struct ibtap_pd_record record;

	RECORD_BEGIN(&record, pd, pd_alloc, context);
	record.head.type = type;
	IBTAP_SET(&record, pd, error, error_unless(pd));
	if (pd) {
		object_remove(object_ticket(pd));
		IBTAP_SET(&record, pd, pd, handle_id(context, pd->handle));
	}
	emit(&record.head);
	return pd;
}

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	CALL_BEGINS(IBV_ALLOC_PD, context);
	return got_pd(context, REAL_FOR(context, ibv_alloc_pd)(context), IBTAP_EVENT_pd_alloc);
}

EXPORT struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	return got_pd(context, REAL_FOR(context, ibv_import_pd)(context, handle),
		      IBTAP_EVENT_pd_existing);
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	bool is_parent_domain = object_find(pd, OBJECT_PARENT_DOMAIN);
	struct object_ticket ticket = object_ticket(pd);
	struct ibtap_pd_record record;
	int result;

	if (!is_parent_domain)
		CALL_BEGINS(IBV_DEALLOC_PD, pd->context);
	RECORD_BEGIN(&record, pd, pd_dealloc, pd->context);
	IBTAP_SET(&record, pd, pd, handle_id(pd->context, pd->handle));
	result = REAL_FOR(pd->context, ibv_dealloc_pd)(pd);
	IBTAP_SET(&record, pd, error, error_of(result));
	if (!is_parent_domain)
		emit_result(&record.head, NULL);
	if (!result)
		object_remove(ticket);
	return result;
}

static void put_element(struct ibtap_async_record *record, const struct ibv_context *context,
			const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		IBTAP_SET(record, async, cq, handle_id(context, event->element.cq->handle));
		count_event(event->element.cq, true);
		break;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		IBTAP_SET(record, async, qp_num, event->element.qp->qp_num);
		count_event(event->element.qp, true);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		IBTAP_SET(record, async, srq, handle_id(context, event->element.srq->handle));
		count_event(event->element.srq, true);
		break;
	case IBV_EVENT_PORT_ACTIVE ... IBV_EVENT_SM_CHANGE:
	case IBV_EVENT_CLIENT_REREGISTER:
	case IBV_EVENT_GID_CHANGE:
		IBTAP_SET(record, async, port, event->element.port_num);
		break;
	default:
		break;
	}
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	int result = REAL_FOR(context, ibv_get_async_event)(context, event);
	struct ibtap_async_record record;

	if (result)
		return result;
	RECORD_BEGIN(&record, async, async_event, context);
	IBTAP_SET(&record, async, kind, event->event_type);
	put_element(&record, context, event);
	emit(&record.head);
	return 0;
}

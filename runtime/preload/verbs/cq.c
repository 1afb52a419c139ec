/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making, resizing and destroying CQs. */
#include "preload/verbs/hooks.h"

static struct object *cq_created(struct ibv_context *context, struct ibv_cq *cq, uint32_t asked,
				 int vector)
{
	struct object *object = cq ? cq_add(cq) : NULL;
	struct ibtap_cq_record record;

	if (!cq) {
		struct ibtap_call_detail_record detail = detail_record(context);

		IBTAP_SET(&detail, call_detail, comp_vector, vector);
		emit_detail(&detail, context, errno);
	}
	RECORD_BEGIN(&record, cq, cq_create, context);
	IBTAP_SET(&record, cq, asked_cqe, asked);
	IBTAP_SET(&record, cq, error, error_unless(cq));
	if (cq) {
		IBTAP_SET(&record, cq, cq, handle_id(context, cq->handle));
		IBTAP_SET(&record, cq, cqe, cq->cqe);
	}
	object_list(object, &record.head, IBTAP_EVENT_cq_existing);
	emit(&record.head);
	return object;
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				    struct ibv_comp_channel *channel, int vector)
{
	bool outermost = enter_call(FAMILY_CQ, IBTAP_CALL_IBV_CREATE_CQ, context, CALL_SITE());
	struct ibv_cq *cq =
		REAL_FOR(context, ibv_create_cq)(context, cqe, cq_context, channel, vector);

	if (family_leave(FAMILY_CQ, outermost))
		cq_created(context, cq, cqe, vector);
	return cq;
}

/*
 * A completion is of little use without its QP and length, so we ask for those too. If the provider
 * refuses, the call is made again exactly as the program made it.
 */
struct ibv_cq_ex *cq_create_extended(cq_maker *make, struct ibv_context *context,
				     struct ibv_cq_init_attr_ex *attr, void *vendor, uint32_t size,
				     const struct frame *caller)
{
	bool outermost = enter_call(FAMILY_CQ, IBTAP_CALL_IBV_CREATE_CQ, context, caller);
	struct ibv_cq_init_attr_ex wider = { 0 };
	struct ibv_cq_ex *cq = NULL;
	struct object *object;
	int saved = errno;

	/* The caller's struct ends after the last member that its comp_mask names. */
	memcpy(&wider, attr, offsetof(struct ibv_cq_init_attr_ex, flags));
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		wider.flags = attr->flags;
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		wider.parent_domain = attr->parent_domain;
	wider.wc_flags |= IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN;
	if (wider.wc_flags != attr->wc_flags &&
	    !(attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)))
		cq = make(context, &wider, vendor, size);
	if (!cq) {
		errno = saved;
		wider.wc_flags = attr->wc_flags;
		cq = make(context, attr, vendor, size);
	}
	if (!family_leave(FAMILY_CQ, outermost))
		return cq;
	object = cq_created(context, ibv_cq_ex_to_cq(cq), wider.cqe, wider.comp_vector);
	if (object) {
		object->cq.ignores_overrun = wider.flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
		hook_extended_poll(cq, object, wider.wc_flags);
	} else if (cq) {
		emit_not_visible(context, NULL, "an extended CQ is not traced: out of memory");
	}
	return cq;
}

static struct ibv_cq_ex *make_by_provider(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr, void *vendor,
					  uint32_t size)
{
	(void)vendor;
	(void)size;
	return object_of(context)->provider.create_cq_ex(context, attr);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	return cq_create_extended(make_by_provider, context, attr, NULL, 0, CALL_SITE());
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	struct object *object = object_find(cq, OBJECT_CQ);
	struct ibtap_cq_record record;
	int result;

	CALL_BEGINS(IBV_RESIZE_CQ, cq->context);
	RECORD_BEGIN(&record, cq, cq_resize, cq->context);
	result = REAL_FOR(cq->context, ibv_resize_cq)(cq, cqe);
	if (object && !result) {
		object->listing.existing.cq.cqe = cq->cqe;
		/* Its ring has moved. */
		object->listing.direct.cq.ring = object->listing.direct.head.size = 0;
	}
	IBTAP_SET(&record, cq, cq, handle_id(cq->context, cq->handle));
	IBTAP_SET(&record, cq, cqe, cq->cqe);
	IBTAP_SET(&record, cq, asked_cqe, cqe);
	IBTAP_SET(&record, cq, error, error_of(result));
	emit_result(&record.head, NULL);
	return result;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	struct object_ticket ticket = object_ticket(cq);
	struct ibtap_cq_record record;
	int result;

	if (ticket.object)
		emit_empty_polls(ticket.object);
	emit_destroy_call(IBTAP_CALL_IBV_DESTROY_CQ, cq->context, cq, cq->comp_events_completed,
			  cq->async_events_completed, CALL_SITE());
	RECORD_BEGIN(&record, cq, cq_destroy, cq->context);
	IBTAP_SET(&record, cq, cq, handle_id(cq->context, cq->handle));
	result = REAL_FOR(cq->context, ibv_destroy_cq)(cq);
	IBTAP_SET(&record, cq, error, error_of(result));
	emit_result(&record.head, NULL);
	if (!result)
		object_remove(ticket);
	return result;
}

void hook_cqs(struct ibv_context *context, struct context_state *provider)
{
	HOOK_EXTENDED(context, provider, create_cq_ex);
}

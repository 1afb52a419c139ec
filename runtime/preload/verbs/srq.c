/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making, modifying and destroying SRQs. */
#include "preload/verbs/hooks.h"
#include "preload/checking/checking.h"

static struct ibv_srq *srq_created(struct ibv_context *context, const struct ibv_pd *pd,
				   struct ibv_srq *srq, struct ibv_srq_attr asked,
				   const struct ibv_srq_attr *granted)
{
	struct ibtap_srq_record record;
	struct object *object;

	if (!srq) {
		struct ibtap_call_detail_record detail = detail_record(context);

		emit_detail(&detail, context, errno);
	}
	RECORD_BEGIN(&record, srq, srq_create, context);
	IBTAP_SET(&record, srq, error, error_unless(srq));
	IBTAP_SET(&record, srq, asked_wr, asked.max_wr);
	IBTAP_SET(&record, srq, asked_sge, asked.max_sge);
	if (pd)
		IBTAP_SET(&record, srq, pd, handle_id(context, pd->handle));
	if (srq) {
		IBTAP_SET(&record, srq, srq, handle_id(context, srq->handle));
		IBTAP_SET(&record, srq, max_wr, granted->max_wr);
		IBTAP_SET(&record, srq, max_sge, granted->max_sge);
		object = object_add(srq, OBJECT_SRQ, context, record.srq);
		if (object)
			object->qp.max_recv_sge = granted->max_sge;
		object_list(object, &record.head, IBTAP_EVENT_srq_existing);
	}
	emit(&record.head);
	return srq;
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq_attr asked = init->attr;
	bool outermost =
		enter_call(FAMILY_SRQ, IBTAP_CALL_IBV_CREATE_SRQ, pd->context, CALL_SITE());
	struct ibv_srq *srq = REAL_FOR(pd->context, ibv_create_srq)(pd, init);

	if (!family_leave(FAMILY_SRQ, outermost))
		return srq;
	return srq_created(pd->context, pd, srq, asked, &init->attr);
}

static void emit_xrc(struct ibv_srq *srq, const struct ibv_cq *cq)
{
	UNOBTRUSIVE();
	struct ibtap_xrc_srq_record record;
	uint32_t number;

	RECORD_BEGIN(&record, xrc_srq, xrc_srq, srq->context);
	IBTAP_SET(&record, xrc_srq, srq, handle_id(srq->context, srq->handle));
	IBTAP_SET(&record, xrc_srq, cq, handle_id(srq->context, cq->handle));
	if (!ibv_get_srq_num(srq, &number))
		IBTAP_SET(&record, xrc_srq, srqn, number);
	emit(&record.head);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init)
{
	const struct ibv_pd *pd = init->comp_mask & IBV_SRQ_INIT_ATTR_PD ? init->pd : NULL;
	struct ibv_srq_attr asked = init->attr;
	bool outermost = enter_call(FAMILY_SRQ, IBTAP_CALL_IBV_CREATE_SRQ, context, CALL_SITE());
	struct ibv_srq *srq = object_of(context)->provider.create_srq_ex(context, init);

	if (!family_leave(FAMILY_SRQ, outermost))
		return srq;
	srq_created(context, pd, srq, asked, &init->attr);
	if (srq && init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && init->srq_type == IBV_SRQT_TM)
		emit_not_visible(context, NULL, "an SRQ's tag-matching receives are not visible");
	if (srq && init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && init->srq_type == IBV_SRQT_XRC &&
	    init->comp_mask & IBV_SRQ_INIT_ATTR_CQ && init->cq)
		emit_xrc(srq, init->cq);
	return srq;
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ibtap_srq_record record;
	int result;

	CALL_BEGINS(IBV_MODIFY_SRQ, srq->context);
	RECORD_BEGIN(&record, srq, srq_modify, srq->context);
	IBTAP_SET(&record, srq, srq, handle_id(srq->context, srq->handle));
	if (mask & IBV_SRQ_MAX_WR)
		IBTAP_SET(&record, srq, asked_wr, attr->max_wr);
	if (mask & IBV_SRQ_LIMIT)
		IBTAP_SET(&record, srq, srq_limit, attr->srq_limit);
	result = REAL_FOR(srq->context, ibv_modify_srq)(srq, attr, mask);
	if (!result && mask & IBV_SRQ_MAX_WR)
		IBTAP_SET(&record, srq, max_wr, attr->max_wr);
	IBTAP_SET(&record, srq, error, error_of(result));
	emit_result(&record.head, NULL);
	return result;
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	struct object_ticket ticket = object_ticket(srq);
	struct ibtap_srq_record record;
	int result;

	emit_destroy_call(IBTAP_CALL_IBV_DESTROY_SRQ, srq->context, srq, 0, srq->events_completed,
			  CALL_SITE());
	RECORD_BEGIN(&record, srq, srq_destroy, srq->context);
	IBTAP_SET(&record, srq, srq, handle_id(srq->context, srq->handle));
	result = REAL_FOR(srq->context, ibv_destroy_srq)(srq);
	IBTAP_SET(&record, srq, error, error_of(result));
	emit_result(&record.head, NULL);
	if (result)
		return result;
	if (is_checking)
		check_forget(srq);
	object_remove(ticket);
	return 0;
}

void hook_srqs(struct ibv_context *context, struct context_state *provider)
{
	HOOK_EXTENDED(context, provider, create_srq_ex);
}

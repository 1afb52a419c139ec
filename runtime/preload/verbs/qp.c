/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Making and destroying QPs. */
#include "preload/counting/count.h"
#include "preload/verbs/hooks.h"
#include "preload/checking/checking.h"

struct qp_call qp_call_begin(struct ibv_pd *pd, const struct ibv_qp_init_attr *attr,
			     const struct frame *caller)
{
	return (struct qp_call){
		pd->context, pd,
		attr,	     attr->cap,
		0,	     enter_call(FAMILY_QP, IBTAP_CALL_IBV_CREATE_QP, pd->context, caller)
	};
}

struct qp_call qp_call_begin_extended(struct ibv_context *context,
				      const struct ibv_qp_init_attr_ex *attr,
				      const struct frame *caller)
{
	return (struct qp_call){
		.context = context,
		.pd = attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL,
		.attr = (const void *)attr,
		.asked = attr->cap,
		.send_ops_flags = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS
					  ? attr->send_ops_flags
					  : 0,
		.outermost = enter_call(FAMILY_QP, IBTAP_CALL_IBV_CREATE_QP, context, caller),
	};
}

static void put_asked(struct ibtap_qp_record *record, const struct qp_call *call)
{
	IBTAP_SET(record, qp, qp_type, call->attr->qp_type);
	IBTAP_SET(record, qp, sq_sig_all, !!call->attr->sq_sig_all);
	IBTAP_SET(record, qp, asked_send_wr, call->asked.max_send_wr);
	IBTAP_SET(record, qp, asked_recv_wr, call->asked.max_recv_wr);
	IBTAP_SET(record, qp, asked_send_sge, call->asked.max_send_sge);
	IBTAP_SET(record, qp, asked_recv_sge, call->asked.max_recv_sge);
	IBTAP_SET(record, qp, asked_inline_data, call->asked.max_inline_data);
	if (call->pd)
		IBTAP_SET(record, qp, pd, handle_id(call->context, call->pd->handle));
}

static void put_granted(struct ibtap_qp_record *record, const struct ibv_qp *qp,
			const struct ibv_qp_cap *granted)
{
	if (has_number(qp))
		IBTAP_SET(record, qp, qp_num, qp->qp_num);
	/* The target of XRC has no queues. */
	if (qp->qp_type == IBV_QPT_XRC_RECV)
		return;
	if (qp->send_cq)
		IBTAP_SET(record, qp, send_cq, handle_id(qp->context, qp->send_cq->handle));
	IBTAP_SET(record, qp, max_send_wr, granted->max_send_wr);
	IBTAP_SET(record, qp, max_send_sge, granted->max_send_sge);
	IBTAP_SET(record, qp, max_inline_data, granted->max_inline_data);
	if (qp->qp_type == IBV_QPT_XRC_SEND)
		return;
	if (qp->recv_cq)
		IBTAP_SET(record, qp, recv_cq, handle_id(qp->context, qp->recv_cq->handle));
	if (qp->srq)
		IBTAP_SET(record, qp, srq, handle_id(qp->context, qp->srq->handle));
	IBTAP_SET(record, qp, max_recv_wr, granted->max_recv_wr);
	IBTAP_SET(record, qp, max_recv_sge, granted->max_recv_sge);
}

static void watch_qp(const struct qp_call *call, struct ibv_qp *qp, struct object *object)
{
	struct object *cq = object_find(qp->recv_cq, OBJECT_CQ);
	struct ibv_qp_ex *extended =
		call->send_ops_flags ? REAL_FOR(qp->context, ibv_qp_to_qp_ex)(qp) : NULL;

	if (!object || !object_find(qp->context, OBJECT_CONTEXT))
		emit_not_visible(
			qp->context, &qp->qp_num,
			object ? "its requests are not visible: the device was opened out of sight"
			       : "its requests may not be visible: out of memory");
	if (cq && qp->qp_type == IBV_QPT_UD)
		cq->cq.serves_datagrams = true;
	else if (cq)
		cq->cq.serves_others = true;
	if (!object)
		return;
	object->qp.max_send_sge = call->attr->cap.max_send_sge;
	object->qp.max_recv_sge = call->attr->cap.max_recv_sge;
	if (extended)
		hook_builders(extended, object, call->send_ops_flags);
	if (is_checking)
		check_qp(qp, call->attr->sq_sig_all);
}

static void tell_of_refusal(const struct qp_call *call)
{
	struct ibtap_call_detail_record detail = detail_record(call->context);
	enum ibv_qp_type type = call->attr->qp_type;
	uint32_t misfits =
		call->pd && call->pd->context != call->context ? IBTAP_MISFIT_FOREIGN_PD : 0;

	if (type == IBV_QPT_RC || type == IBV_QPT_UC || type == IBV_QPT_UD)
		misfits |= misfit_of_cq(call->context, call->attr->send_cq) |
			   misfit_of_cq(call->context, call->attr->recv_cq);
	if (misfits)
		IBTAP_SET(&detail, call_detail, misfits, misfits);
	emit_detail(&detail, call->context, errno);
}

struct ibv_qp *qp_call_end(const struct qp_call *call, struct ibv_qp *qp)
{
	struct ibtap_qp_record record;
	struct object *object = NULL;

	if (!family_leave(FAMILY_QP, call->outermost))
		return qp;
	if (!qp)
		tell_of_refusal(call);
	RECORD_BEGIN(&record, qp, qp_create, call->context);
	IBTAP_SET(&record, qp, error, error_unless(qp));
	put_asked(&record, call);
	if (qp) {
		put_granted(&record, qp, &call->attr->cap);
		object = object_add(qp, OBJECT_QP, qp->context, qp->qp_num);
	}
	object_list(object, &record.head, IBTAP_EVENT_qp_existing);
	emit(&record.head);
	if (qp) {
		watch_qp(call, qp, object);
		if (has_number(qp))
			count_qp_created(qp->context, qp->qp_num, call->attr->cap.max_send_sge);
		ring_prepare();
	}
	emit_call_end(&record.head);
	return qp;
}

void qp_numbered(const struct ibv_qp *qp, uint64_t ts)
{
	struct ibtap_qp_record record;

	RECORD_BEGIN(&record, qp, qp_numbered, qp->context);
	record.head.ts = ts;
	IBTAP_SET(&record, qp, qp_type, qp->qp_type);
	IBTAP_SET(&record, qp, pd, handle_id(qp->context, qp->pd->handle));
	put_granted(&record, qp, &(struct ibv_qp_cap){ 0 });
	object_list(object_find(qp, OBJECT_QP), &record.head, IBTAP_EVENT_qp_existing);
	emit(&record.head);
	count_qp_created(qp->context, qp->qp_num, 0);
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct qp_call call = qp_call_begin(pd, attr, CALL_SITE());

	return qp_call_end(&call, REAL_FOR(pd->context, ibv_create_qp)(pd, attr));
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct qp_call call = qp_call_begin_extended(context, attr, CALL_SITE());

	return qp_call_end(&call, object_of(context)->provider.create_qp_ex(context, attr));
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct ibv_qp *qp = object_of(context)->provider.open_qp(context, attr);
	struct ibtap_qp_record record;

	if (!qp)
		return NULL;
	count_qp_created(qp->context, qp->qp_num, 0);
	RECORD_BEGIN(&record, qp, qp_existing, context);
	IBTAP_SET(&record, qp, qp_num, qp->qp_num);
	IBTAP_SET(&record, qp, qp_type, qp->qp_type);
	emit(&record.head);
	return qp;
}

/* Catches a QP that was made by a vendor's call which we do not know. */
EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct ibv_qp_ex *extended = REAL_FOR(qp->context, ibv_qp_to_qp_ex)(qp);
	struct object *object = object_find(qp, OBJECT_QP);

	if (!extended)
		return extended;
	if (!object) {
		object = object_add(qp, OBJECT_QP, qp->context, qp->qp_num);
		if (!object)
			return extended;
		object->qp.max_send_sge = object->qp.max_recv_sge = IBTAP_SGES_MAX;
	}
	hook_builders(extended, object, 0);
	return extended;
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct object_ticket ticket = object_ticket(qp);
	struct ibtap_qp_record record;
	int result;

	mlx5_copy_rings(qp, true);
	emit_destroy_call(IBTAP_CALL_IBV_DESTROY_QP, qp->context, qp, 0, qp->events_completed,
			  CALL_SITE());
	RECORD_BEGIN(&record, qp, qp_destroy, qp->context);
	if (has_number(qp))
		IBTAP_SET(&record, qp, qp_num, qp->qp_num);
	IBTAP_SET(&record, qp, qp_type, qp->qp_type);
	count_qp_going(qp->context, qp->qp_num);
	result = REAL_FOR(qp->context, ibv_destroy_qp)(qp);
	IBTAP_SET(&record, qp, error, error_of(result));
	emit_result(&record.head, NULL);
	if (result)
		return result;
	if (is_checking)
		check_forget(qp);
	object_remove(ticket);
	return 0;
}

void hook_qps(struct ibv_context *context, struct context_state *provider)
{
	HOOK_EXTENDED(context, provider, create_qp_ex);
	HOOK_EXTENDED(context, provider, open_qp);
}

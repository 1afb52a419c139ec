/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* rdma_cm's calls and events, as records. */
#ifndef IBTAP_KERNEL_CAPTURE_CM_C
#define IBTAP_KERNEL_CAPTURE_CM_C

#include "capture_objects.c"
#include "endpoint.h"

static bool _ib_describe_connection(struct ibtap_cm_record *record,
				    const struct rdma_conn_param *from)
{
	struct rdma_conn_param param;

	_IB_COPY(param, from);
	IBTAP_SET(record, cm, responder_resources, param.responder_resources);
	IBTAP_SET(record, cm, initiator_depth, param.initiator_depth);
	IBTAP_SET(record, cm, retry_count, param.retry_count);
	IBTAP_SET(record, cm, rnr_retry_count, param.rnr_retry_count);
	return true;
fault:
	return false;
}

/* Sets the fields that come from the call's further arguments. */
static bool _ib_describe_cm_call(struct ibtap_cm_record *record, const struct _ib_call *call)
{
	const unsigned long *arguments = call->entry->arguments;
	const struct rdma_conn_param *param = (const void *)arguments[1];
	const struct rdma_cm_event *event = (const void *)arguments[1];

	switch (call->event) {
	case IBTAP_EVENT_cm_resolve_addr:
		IBTAP_SET(record, cm, timeout_ms, arguments[3]);
		return true;
	case IBTAP_EVENT_cm_resolve_route:
		IBTAP_SET(record, cm, timeout_ms, arguments[1]);
		return true;
	case IBTAP_EVENT_cm_reject:
		IBTAP_SET(record, cm, status, (u8)arguments[3]);
		return true;
	case IBTAP_EVENT_cm_connect:
	case IBTAP_EVENT_cm_accept:
		if (!param)
			return true;
		/* A program's id has no QP in the kernel, and names it here. */
		if (!IBTAP_HAS(record, cm, qp_num))
			IBTAP_SET(record, cm, qp_num, _IB_GET(param, qp_num));
		return _ib_describe_connection(record, param);
	case IBTAP_EVENT_cm_event:
		IBTAP_SET(record, cm, kind, _ib_record_cm_event(_IB_GET(event, event)));
		IBTAP_SET(record, cm, status, _IB_LOAD(event->status));
		return record->kind != IBTAP_CM_CONNECT_REQUEST ||
		       _ib_describe_connection(record, &event->param.conn);
	default:
		return true;
	}
fault:
	return false;
}

static bool _ib_capture_cm(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const unsigned long *arguments = call->entry->arguments;
	const struct rdma_cm_id *id = call->object;
	struct ibtap_cm_record *record = _IB_BEGIN_CONTROL(cpu, cm, _IB_CM_ID, id);
	const struct ib_qp *qp = _IB_LOAD(id->qp);
	bool failed = call->returned && call->event != IBTAP_EVENT_cm_create_id;

	IBTAP_SET(record, cm, id, (uintptr_t)id);
	IBTAP_SET(record, cm, port_space, _IB_LOAD(id->ps));
	IBTAP_SET(record, cm, error, failed ? abs(call->result) : 0);
	_ib_cm_source(&record->src, call->event, id, arguments[1]);
	_ib_cm_destination(&record->dst, call->event, id, arguments[1], arguments[2]);
	if (record->src.family)
		record->head.absent &= ~IBTAP_BIT(cm, src);
	if (record->dst.family)
		record->head.absent &= ~IBTAP_BIT(cm, dst);
	/* Some users destroy the QP themselves, and leave the id's pointer to it. */
	if (qp && call->event != IBTAP_EVENT_cm_destroy_id && _IB_GET(qp, real_qp) == qp &&
	    _IB_LOAD(qp->res.valid))
		IBTAP_SET(record, cm, qp_num, _IB_LOAD(qp->qp_num));
	if (!_ib_describe_cm_call(record, call))
		return false;
	_IB_END_CONTROL(cpu, call, record,
			IBTAP_HAS(record, cm, qp_num) ? record->qp_num : _IB_NO_QP);
	return true;
fault:
	return false;
}

#endif

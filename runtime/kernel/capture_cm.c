/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* rdma_cm's calls and events, as records. */
#ifndef IBTAP_KERNEL_CAPTURE_CM_C
#define IBTAP_KERNEL_CAPTURE_CM_C

#include "capture_objects.c"
#include "endpoint.h"

#define _IB_SRP_LOGIN_REJECT 0xc2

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

/* Private data is the users' own, so only the reason in those of NVMe and SRP is read. */
static bool _ib_read_reject_reason(const struct rdma_cm_id *id, const u8 *data, u8 length,
				   u32 *reason)
{
	struct {
		__le16 format, status;
	} nvme;
	struct {
		u8 opcode, reserved[3];
		__be32 reason;
	} srp;

	if (_ib_belongs_to_module(_IB_CM_ID, id, "nvme_rdma") ||
	    _ib_belongs_to_module(_IB_CM_ID, id, "nvmet_rdma"))
		*reason = length >= sizeof(nvme) && _ib_peek(&nvme, data, sizeof(nvme)) &&
					  !nvme.format
				  ? le16_to_cpu(nvme.status)
				  : 0;
	else if (_ib_belongs_to_module(_IB_CM_ID, id, "ib_srp") ||
		 _ib_belongs_to_module(_IB_CM_ID, id, "ib_srpt"))
		*reason = length >= sizeof(srp) && _ib_peek(&srp, data, sizeof(srp)) &&
					  srp.opcode == _IB_SRP_LOGIN_REJECT
				  ? be32_to_cpu(srp.reason)
				  : 0;
	else
		return false;
	return *reason;
}

static bool _ib_capture_reject_reason(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct _ib_call own = { .event = IBTAP_EVENT_cm_reject_reason };
	const unsigned long *arguments = call->entry->arguments;
	const struct rdma_cm_event *event = (const void *)arguments[1];
	const void *data = (const void *)arguments[1];
	struct ibtap_reject_reason_record *record;
	u8 length = arguments[2];
	u32 reason;

	if (call->event == IBTAP_EVENT_cm_event &&
	    _IB_GET(event, event) == RDMA_CM_EVENT_REJECTED) {
		data = _IB_LOAD(event->param.conn.private_data);
		length = _IB_LOAD(event->param.conn.private_data_len);
	} else if (call->event != IBTAP_EVENT_cm_reject) {
		return true;
	}
	if (!_ib_read_reject_reason(call->object, data, length, &reason))
		return true;
	record = _IB_BEGIN_CONTROL(cpu, reject_reason, _IB_CM_ID, call->object);
	IBTAP_SET(record, reject_reason, id, (uintptr_t)call->object);
	IBTAP_SET(record, reject_reason, reason, reason);
	_IB_END_CONTROL(cpu, &own, record, _IB_NO_QP);
	return true;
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

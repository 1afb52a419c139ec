/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lives of devices, PDs, CQs, SRQs, QPs and MRs, as records. Each returns false on a fault. */
#ifndef IBTAP_KERNEL_CAPTURE_OBJECTS_C
#define IBTAP_KERNEL_CAPTURE_OBJECTS_C

#include <linux/netdevice.h>

#include "async.h"
#include "hit.h"
#include "numbers.h"
#include "old_state.h"
#include "push.h"
#include "xprtrdma.h"

/* A call that a probe has caught. */
struct _ib_call {
	enum ibtap_event_type event;
	const void *object;
	const struct _ib_entry *entry; /* only the arguments are set unless it has returned */
	bool returned;
	int result;
	bool is_survey; /* its record goes to the survey's ring */
};

#define _IB_BEGIN_CONTROL(cpu, layout, kind, object) \
	_IB_BEGIN(cpu, IBTAP_RING_CONTROL, layout, kind, object)
#define _IB_END_CONTROL(cpu, call, record, qp_num)                                       \
	_ib_end(cpu, (call)->is_survey ? IBTAP_RING_SURVEY : IBTAP_RING_CONTROL, record, \
		(call)->event, sizeof(*(record)), qp_num)

/* Sets a field to the number by which the kernel tracks an object, if there is such an object. */
#define _IB_SET_ID(record, layout, field, object)                                       \
	do {                                                                            \
		typeof(object) _ib_tracked = object;                                    \
                                                                                        \
		if (_ib_tracked)                                                        \
			IBTAP_SET(record, layout, field, _IB_GET(_ib_tracked, res.id)); \
	} while (0)

static bool _ib_capture_device(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	struct ibtap_none_record *record = _IB_BEGIN_CONTROL(cpu, none, _IB_DEVICE, call->object);

	_IB_END_CONTROL(cpu, call, record, _IB_NO_QP);
	return true;
fault:
	return false;
}

static bool _ib_capture_pd(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_pd *pd = call->object;
	struct ibtap_pd_record *record = _IB_BEGIN_CONTROL(cpu, pd, _IB_PD, pd);

	_IB_SET_ID(record, pd, pd, pd);
	IBTAP_SET(record, pd, error, 0);
	_IB_END_CONTROL(cpu, call, record, _IB_NO_QP);
	return true;
fault:
	return false;
}

static bool _ib_capture_cq(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_cq *cq = call->object;
	struct ibtap_cq_record *record = _IB_BEGIN_CONTROL(cpu, cq, _IB_CQ, cq);

	_IB_SET_ID(record, cq, cq, cq);
	IBTAP_SET(record, cq, cqe, _IB_LOAD(cq->cqe));
	IBTAP_SET(record, cq, error, 0);
	_IB_END_CONTROL(cpu, call, record, _IB_NO_QP);
	return true;
fault:
	return false;
}

static bool _ib_capture_srq(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_srq_init_attr *init = (const void *)call->entry->arguments[1];
	const struct ib_srq *srq = call->object;
	struct ibtap_srq_record *record = _IB_BEGIN_CONTROL(cpu, srq, _IB_SRQ, srq);
	const struct ib_pd *pd = _IB_LOAD(srq->pd);

	IBTAP_SET(record, srq, srq, _IB_SRQ_ID(srq));
	_IB_SET_ID(record, srq, pd, pd);
	IBTAP_SET(record, srq, error, 0);
	if (call->event == IBTAP_EVENT_srq_create) {
		IBTAP_SET(record, srq, max_wr, _IB_GET(init, attr.max_wr));
		IBTAP_SET(record, srq, max_sge, _IB_LOAD(init->attr.max_sge));
		IBTAP_SET(record, srq, srq_limit, _IB_LOAD(init->attr.srq_limit));
		IBTAP_SET(record, srq, asked_wr, call->entry->asked.max_recv_wr);
		IBTAP_SET(record, srq, asked_sge, call->entry->asked.max_recv_sge);
	}
	_IB_END_CONTROL(cpu, call, record, _IB_NO_QP);
	return true;
fault:
	return false;
}

static bool _ib_describe_limits(struct ibtap_qp_record *record, const struct ib_qp_cap *limits)
{
	struct ib_qp_cap granted;

	_IB_COPY(granted, limits);
	IBTAP_SET(record, qp, max_send_wr, granted.max_send_wr);
	IBTAP_SET(record, qp, max_send_sge, granted.max_send_sge);
	IBTAP_SET(record, qp, max_inline_data, granted.max_inline_data);
	/* With an SRQ, a query leaves these as they were. */
	if (IBTAP_HAS(record, qp, srq) && IBTAP_HAS(record, qp, state))
		return true;
	IBTAP_SET(record, qp, max_recv_wr, granted.max_recv_wr);
	IBTAP_SET(record, qp, max_recv_sge, granted.max_recv_sge);
	return true;
fault:
	return false;
}

static bool _ib_describe_creation(struct ibtap_qp_record *record, const struct _ib_entry *entry)
{
	const struct ib_qp_init_attr *init = (const void *)entry->arguments[1];

	/* See _ib_keep_tracked_qp. */
	if (!init)
		return true;
	IBTAP_SET(record, qp, sq_sig_all, _IB_GET(init, sq_sig_type) == IB_SIGNAL_ALL_WR);
	IBTAP_SET(record, qp, asked_send_wr, entry->asked.max_send_wr);
	IBTAP_SET(record, qp, asked_recv_wr, entry->asked.max_recv_wr);
	IBTAP_SET(record, qp, asked_send_sge, entry->asked.max_send_sge);
	IBTAP_SET(record, qp, asked_recv_sge, entry->asked.max_recv_sge);
	IBTAP_SET(record, qp, asked_inline_data, entry->asked.max_inline_data);
	return _ib_describe_limits(record, &init->cap);
fault:
	return false;
}

static bool _ib_describe_qp(struct ibtap_qp_record *record, const struct ib_qp *qp)
{
	const struct ib_cq *send_cq = _IB_LOAD(qp->send_cq), *recv_cq = _IB_LOAD(qp->recv_cq);
	const struct ib_srq *srq = _IB_LOAD(qp->srq);
	const struct ib_pd *pd = _IB_LOAD(qp->pd);

	IBTAP_SET(record, qp, qp_num, _IB_LOAD(qp->qp_num));
	IBTAP_SET(record, qp, qp_type, _ib_record_qp_type(_IB_LOAD(qp->qp_type)));
	IBTAP_SET(record, qp, error, 0);
	_IB_SET_ID(record, qp, pd, pd);
	_IB_SET_ID(record, qp, send_cq, send_cq);
	_IB_SET_ID(record, qp, recv_cq, recv_cq);
	if (srq)
		IBTAP_SET(record, qp, srq, _IB_SRQ_ID(srq));
	return true;
fault:
	return false;
}

static bool _ib_capture_qp(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	struct ibtap_qp_record *record = _IB_BEGIN_CONTROL(cpu, qp, _IB_QP, call->object);

	if (!_ib_describe_qp(record, call->object) ||
	    (call->event == IBTAP_EVENT_qp_create && !_ib_describe_creation(record, call->entry)))
		return false;
	_IB_END_CONTROL(cpu, call, record, record->qp_num);
	return true;
fault:
	return false;
}

static bool _ib_describe_source_gid(struct ibtap_qp_change_record *record,
				    const struct ib_gid_attr *source, bool roce)
{
	const struct net_device *netdev = _IB_GET(source, ndev);
	bool udp = _IB_LOAD(source->gid_type) == IB_GID_TYPE_ROCE_UDP_ENCAP;

	_IB_COPY(record->sgid, &source->gid);
	record->head.absent &= ~IBTAP_BIT(qp_change, sgid);
	IBTAP_SET(record, qp_change, gid_type,
		  udp ? IBTAP_GID_ROCE_V2 : (roce ? IBTAP_GID_ROCE_V1 : IBTAP_GID_IB));
	if (netdev && _ib_copy_name_slowly(record->netdev, netdev->name))
		record->head.absent &= ~IBTAP_BIT(qp_change, netdev);
	return true;
fault:
	return false;
}

static bool _ib_describe_path(struct ibtap_qp_change_record *record, const struct ib_qp *qp,
			      const struct rdma_ah_attr *path)
{
	bool roce = path->type == RDMA_AH_ATTR_TYPE_ROCE, global = path->ah_flags & IB_AH_GRH;
	const struct ib_gid_attr *source = _IB_LOAD(qp->av_sgid_attr);

	IBTAP_SET(record, qp_change, ah_port, path->port_num);
	IBTAP_SET(record, qp_change, is_global, global);
	if (path->type != RDMA_AH_ATTR_TYPE_UNDEFINED)
		IBTAP_SET(record, qp_change, link_layer,
			  roce ? IBTAP_LINK_ETHERNET : IBTAP_LINK_INFINIBAND);
	if (!roce)
		IBTAP_SET(record, qp_change, dlid, rdma_ah_get_dlid(path));
	if (!global)
		return true;
	IBTAP_SET(record, qp_change, gid_index, path->grh.sgid_index);
	IBTAP_SET(record, qp_change, traffic_class, path->grh.traffic_class);
	memcpy(record->dgid, &path->grh.dgid, sizeof(record->dgid));
	record->head.absent &= ~IBTAP_BIT(qp_change, dgid);
	/* After a refusal the QP still has its old source GID, which is not the one asked for. */
	return record->error || !source || _ib_describe_source_gid(record, source, roce);
fault:
	return false;
}

static bool _ib_capture_qp_change(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_qp *qp = call->object;
	struct ibtap_qp_change_record *record = _IB_BEGIN_CONTROL(cpu, qp_change, _IB_QP, qp);
	int mask = call->entry->arguments[2], old_state = _ib_old_state(call->entry->time);
	struct ib_qp_attr attr;

	_IB_COPY(attr, (const void *)call->entry->arguments[1]);
	/* The flushes that a change causes may be recorded before it returns. */
	record->head.ts = call->entry->time;
	IBTAP_SET(record, qp_change, qp_num, _IB_LOAD(qp->qp_num));
	IBTAP_SET(record, qp_change, qp_type, _ib_record_qp_type(_IB_LOAD(qp->qp_type)));
	IBTAP_SET(record, qp_change, attr_mask, mask);
	IBTAP_SET(record, qp_change, error, abs(call->result));
	if (old_state >= 0)
		IBTAP_SET(record, qp_change, old_state, _ib_record_qp_state(old_state));

#define _IB_ATTRIBUTE(bit, field, value) \
	(mask & IB_QP_##bit ? IBTAP_SET(record, qp_change, field, value) : 0)
	_IB_ATTRIBUTE(STATE, new_state, _ib_record_qp_state(attr.qp_state));
	_IB_ATTRIBUTE(ACCESS_FLAGS, access, attr.qp_access_flags);
	_IB_ATTRIBUTE(PORT, port, attr.port_num);
	_IB_ATTRIBUTE(PKEY_INDEX, pkey_index, attr.pkey_index);
	_IB_ATTRIBUTE(QKEY, qkey, attr.qkey);
	_IB_ATTRIBUTE(PATH_MTU, path_mtu, max(ib_mtu_enum_to_int(attr.path_mtu), 0));
	_IB_ATTRIBUTE(DEST_QPN, dest_qp_num, attr.dest_qp_num);
	_IB_ATTRIBUTE(RQ_PSN, rq_psn, attr.rq_psn);
	_IB_ATTRIBUTE(SQ_PSN, sq_psn, attr.sq_psn);
	_IB_ATTRIBUTE(TIMEOUT, timeout, attr.timeout);
	_IB_ATTRIBUTE(RETRY_CNT, retry_cnt, attr.retry_cnt);
	_IB_ATTRIBUTE(RNR_RETRY, rnr_retry, attr.rnr_retry);
	_IB_ATTRIBUTE(MIN_RNR_TIMER, min_rnr_timer, attr.min_rnr_timer);
	_IB_ATTRIBUTE(MAX_QP_RD_ATOMIC, max_rd_atomic, attr.max_rd_atomic);
	_IB_ATTRIBUTE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, attr.max_dest_rd_atomic);
#undef _IB_ATTRIBUTE
	if (mask & IB_QP_AV && !_ib_describe_path(record, qp, &attr.ah_attr))
		return false;
	_IB_END_CONTROL(cpu, call, record, record->qp_num);
	return true;
fault:
	return false;
}

static bool _ib_capture_mr(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_mr *mr = call->object;
	struct ibtap_mr_record *record = _IB_BEGIN_CONTROL(cpu, mr, _IB_MR, mr);
	const struct ib_pd *pd = _IB_LOAD(mr->pd);
	u64 length = _IB_LOAD(mr->length);

	_IB_SET_ID(record, mr, mr, mr);
	_IB_SET_ID(record, mr, pd, pd);
	IBTAP_SET(record, mr, lkey, _IB_LOAD(mr->lkey));
	IBTAP_SET(record, mr, rkey, _IB_LOAD(mr->rkey));
	IBTAP_SET(record, mr, mr_type, _ib_record_mr_type(_IB_LOAD(mr->type)));
	IBTAP_SET(record, mr, error, 0);
	/* The core does not note the range of every kind of MR. */
	if (length) {
		IBTAP_SET(record, mr, length, length);
		IBTAP_SET(record, mr, iova, _IB_LOAD(mr->iova));
	}
	_IB_END_CONTROL(cpu, call, record, _IB_NO_QP);
	return true;
fault:
	return false;
}

/* These come with every I/O, so they go to the data ring. */
static bool _ib_capture_map(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	const struct ib_mr *mr = call->object;
	struct ibtap_map_record *record = _IB_BEGIN(cpu, IBTAP_RING_DATA, map, _IB_MR, mr);
	const struct ib_pd *pd = _IB_LOAD(mr->pd);

	_IB_SET_ID(record, map, mr, mr);
	_IB_SET_ID(record, map, pd, pd);
	IBTAP_SET(record, map, lkey, _IB_LOAD(mr->lkey));
	IBTAP_SET(record, map, rkey, _IB_LOAD(mr->rkey));
	IBTAP_SET(record, map, error, max(-call->result, 0));
	if (!record->error) {
		IBTAP_SET(record, map, iova, _IB_LOAD(mr->iova));
		IBTAP_SET(record, map, length, _IB_LOAD(mr->length));
	}
	if (call->event != IBTAP_EVENT_mr_map)
		IBTAP_SET(record, map, direction,
			  _ib_xprtrdma_direction((const void *)call->entry->arguments[1]));
	_ib_end(cpu, IBTAP_RING_DATA, record, call->event, sizeof(*record), _IB_NO_QP);
	return true;
fault:
	return false;
}

static bool _ib_capture_async(struct _ib_cpu *cpu, const struct _ib_call *call)
{
	struct ibtap_async_record *record;
	enum _ib_object subject;
	struct ib_event event;

	_IB_COPY(event, call->object);
	subject = _ib_event_subject(event.event);
	record = _IB_BEGIN_CONTROL(cpu, async, subject,
				   subject == _IB_DEVICE ? (void *)event.device : event.element.qp);
	IBTAP_SET(record, async, kind, _ib_record_event(event.event));
	if (subject == _IB_QP)
		IBTAP_SET(record, async, qp_num, _IB_LOAD(event.element.qp->qp_num));
	else if (subject == _IB_CQ)
		_IB_SET_ID(record, async, cq, event.element.cq);
	else if (subject == _IB_SRQ)
		IBTAP_SET(record, async, srq, _IB_SRQ_ID(event.element.srq));
	else if (_ib_event_has_port(event.event))
		IBTAP_SET(record, async, port, event.element.port_num);
	_IB_END_CONTROL(cpu, call, record, subject == _IB_QP ? record->qp_num : _IB_NO_QP);
	return true;
fault:
	return false;
}

#endif

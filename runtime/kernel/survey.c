/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Describes the QPs that are older than the recording. RDMA netlink queries each QP that it lists,
 * and passes on little of the answer. So when the recorder's owner has them listed, we read the
 * rest. Nothing is asked of a driver that would not be asked anyway.
 */
#ifndef IBTAP_KERNEL_SURVEY_C
#define IBTAP_KERNEL_SURVEY_C

#include "open_commands.c"
#include "path.h"

/* Every driver fills these in for a QP that has a peer's number, whatever it is asked for. */
#define _IB_PATH_ATTRIBUTES                                                                 \
	(IB_QP_ACCESS_FLAGS | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_TIMEOUT |  \
	 IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MIN_RNR_TIMER | IB_QP_MAX_QP_RD_ATOMIC | \
	 IB_QP_MAX_DEST_RD_ATOMIC)

static bool _ib_survey_queues(struct _ib_cpu *cpu, const struct ib_qp *qp,
			      const struct ib_qp_attr *attr)
{
	const struct _ib_call call = { .event = IBTAP_EVENT_qp_existing, .is_survey = true };
	struct ibtap_qp_record *record = _IB_BEGIN_CONTROL(cpu, qp, _IB_QP, qp);

	if (!_ib_describe_qp(record, qp))
		return false;
	IBTAP_SET(record, qp, state, _ib_record_qp_state(_IB_GET(attr, qp_state)));
	if (_IB_LOAD(qp->port))
		IBTAP_SET(record, qp, port, _IB_LOAD(qp->port));
	if (_ib_has_path(qp, attr)) {
		IBTAP_SET(record, qp, dest_qp_num, _IB_LOAD(attr->dest_qp_num));
		IBTAP_SET(record, qp, path_mtu,
			  max(ib_mtu_enum_to_int(_IB_LOAD(attr->path_mtu)), 0));
	}
	/* mlx5 does not know the depth of a program's send queue, and says 0. */
	if (_IB_LOAD(attr->cap.max_send_wr) && !_ib_describe_limits(record, &attr->cap))
		return false;
	_IB_END_CONTROL(cpu, &call, record, record->qp_num);
	return true;
fault:
	return false;
}

/* For a probe on the return of ib_query_qp. */
static __maybe_unused void _ib_survey_qp(const struct _ib_entry *query)
{
	const struct ib_qp *qp = (const void *)query->arguments[0];
	const struct ib_qp_attr *attr = (const void *)query->arguments[1];
	const struct _ib_entry path = { .arguments = { [1] = (uintptr_t)attr, _IB_PATH_ATTRIBUTES },
					.time = U64_MAX };
	const struct _ib_call settings = { IBTAP_EVENT_qp_settings, qp, &path, .is_survey = true };
	struct _ib_cpu *cpu = task_tgid(current) == _ib_owner ? _ib_this_cpu() : NULL;

	/* What cannot be read here is still listed by netlink. */
	if (cpu && _ib_survey_queues(cpu, qp, attr) &&
	    (!_ib_has_path(qp, attr) || _ib_capture_qp_change(cpu, &settings)) &&
	    _ib_capture_role(cpu, qp, true))
		_ib_list_open_commands(cpu, qp);
}

#endif

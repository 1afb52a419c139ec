/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the recorder knows of storage's own structs, as records. Interrupts must be off. */
#ifndef IBTAP_KERNEL_CAPTURE_STORAGE_C
#define IBTAP_KERNEL_CAPTURE_STORAGE_C

#include "capture.c"
#include "commands.c"

static bool _ib_capture_role(struct _ib_cpu *cpu, const struct ib_qp *qp, bool is_survey)
{
	const struct _ib_call call = { .event = IBTAP_EVENT_qp_role, .is_survey = is_survey };
	const struct _ib_role *role = &_ib_roles[_ib_role_of(qp)];
	struct ibtap_qp_role_record *record;

	if (role == _ib_roles)
		return true;
	record = _IB_BEGIN_CONTROL(cpu, qp_role, _IB_QP, qp);
	IBTAP_SET(record, qp_role, qp_num, _IB_LOAD(qp->qp_num));
	IBTAP_SET(record, qp_role, role, role - _ib_roles);
	IBTAP_SET(record, qp_role, has_commands, READ_ONCE(role->is_traced));
	if (role->describe && smp_load_acquire(&role->module) && !role->describe(record, qp))
		return false;
	_IB_END_CONTROL(cpu, &call, record, record->qp_num);
	return true;
fault:
	return false;
}

/* For a probe on rdma_connect or rdma_accept. */
static __maybe_unused void _ib_capture_role_of_id(const struct rdma_cm_id *id)
{
	const struct ib_qp *qp = _IB_GET(id, qp);
	struct _ib_cpu *cpu = qp ? _ib_this_cpu() : NULL;

	if (cpu && !_ib_capture_role(cpu, qp, false))
		_ib_note_skipped(cpu);
fault:
	return;
}

#endif

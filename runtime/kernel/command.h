/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A storage command, as the reader of a tracepoint finds it. */
#ifndef IBTAP_KERNEL_COMMAND_H
#define IBTAP_KERNEL_COMMAND_H

#include "../abi/records.h"
#include "hit.h"

struct _ib_command {
	const struct ib_qp *qp;
	const void *object; /* its struct request, nvmet_req, rpc_task or svc_rqst */
	struct ibtap_command_record record; /* without its time and origin */
};

enum _ib_reading {
	_IB_READ,
	_IB_NOT_RDMA, /* these tracepoints serve other transports too */
	_IB_FAULTED,
};

/* NULL unless the probe is on a command. */
static __maybe_unused const struct _ib_command *_ib_command_of(const struct _ib_hit *hit)
{
	return ibtap_traits(hit->event)->layout == IBTAP_LAYOUT_command ? hit->object : NULL;
}

static __always_inline void _ib_copy_command(struct ibtap_command_record *record,
					     const struct _ib_command *command)
{
	record->head.absent = command->record.head.absent;
	memcpy((char *)record + sizeof(record->head),
	       (const char *)&command->record + sizeof(record->head),
	       sizeof(*record) - sizeof(record->head));
}

/* A member of a private struct, at an offset from BTF. */
#define _IB_AT(type, base, offset)                                          \
	({                                                                  \
		_IB_CHECK(base);                                            \
		_IB_LOAD(*(const type *)((const char *)(base) + (offset))); \
	})
#define _IB_POINTER_AT(base, offset) ((const void *)_IB_AT(unsigned long, base, offset))
#define _IB_NOTE(command, field, value) IBTAP_SET(&(command)->record, command, field, value)

/* A command that fails before it is sent may lead to a QP that is gone. */
static __maybe_unused enum _ib_reading _ib_set_command_qp(struct _ib_command *command,
							  const struct ib_qp *qp)
{
	if (!qp || !_IB_GET(qp, res.valid))
		return _IB_NOT_RDMA;
	command->qp = qp;
	_IB_NOTE(command, qp_num, _IB_LOAD(qp->qp_num));
	return _IB_READ;
fault:
	return _IB_FAULTED;
}

static __maybe_unused void _ib_name_operation(struct _ib_command *command, const char *name)
{
	ibtap_set_name(command->record.operation, name, IBTAP_NAME_SIZE + 1);
	command->record.head.absent &= ~IBTAP_BIT(command, operation);
}

static __maybe_unused void _ib_note_queued(struct _ib_command *command, u64 since)
{
	u64 now = ktime_get_mono_fast_ns();

	if (since && since <= now)
		_IB_NOTE(command, queued_ns, now - since);
}

#endif

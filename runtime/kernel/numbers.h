/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* From the kernel's enum values to the records'. Where they are equal, this costs nothing. */
#ifndef IBTAP_KERNEL_NUMBERS_H
#define IBTAP_KERNEL_NUMBERS_H

#include "../abi/enums.h"
#include "headers.h"

#define _IB_RENUMBER(kernel, record)                                                   \
	if ((int)(kernel) != _IB_MISSING && (kernel) != (record) && value == (kernel)) \
		return record;
#define _IB_RENUMBER_WR(name, number) _IB_RENUMBER(IB_WR_##name, number)
#define _IB_RENUMBER_WC(name, number) _IB_RENUMBER(IB_WC_##name, number)
#define _IB_RENUMBER_QPS(name, number) _IB_RENUMBER(IB_QPS_##name, number)
#define _IB_RENUMBER_QPT(name, number) _IB_RENUMBER(IB_QPT_##name, number)
#define _IB_RENUMBER_MRT(name, number) _IB_RENUMBER(IB_MR_TYPE_##name, number)
#define _IB_RENUMBER_EVENT(name, number) _IB_RENUMBER(IB_EVENT_##name, number)
#define _IB_RENUMBER_CM(name, number) _IB_RENUMBER(RDMA_CM_EVENT_##name, number)
#define _IB_RENUMBERING(function, list, row)           \
	static __always_inline u32 function(int value) \
	{                                              \
		list(row) return value;                \
	}

/* clang-format off */
_IB_RENUMBERING(_ib_record_wr_opcode, IBTAP_WR_OPCODES, _IB_RENUMBER_WR)
_IB_RENUMBERING(_ib_record_wc_opcode, IBTAP_WC_OPCODES, _IB_RENUMBER_WC)
_IB_RENUMBERING(_ib_record_wc_status, IBTAP_WC_STATUSES, _IB_RENUMBER_WC)
_IB_RENUMBERING(_ib_record_qp_state, IBTAP_QP_STATES, _IB_RENUMBER_QPS)
_IB_RENUMBERING(_ib_record_qp_type, IBTAP_QP_TYPES, _IB_RENUMBER_QPT)
_IB_RENUMBERING(_ib_record_mr_type, IBTAP_MR_TYPES, _IB_RENUMBER_MRT)
_IB_RENUMBERING(_ib_record_event, IBTAP_ASYNC_EVENTS, _IB_RENUMBER_EVENT)
_IB_RENUMBERING(_ib_record_cm_event, IBTAP_CM_EVENTS, _IB_RENUMBER_CM)

/* These flags are copied as they are. */
#define _IB_SAME(kernel, record) static_assert((int)(kernel) == _IB_MISSING || (kernel) == (record));
#define _IB_SAME_SEND(name, number) _IB_SAME(IB_SEND_##name, number)
#define _IB_SAME_ACCESS(name, number) _IB_SAME(IB_ACCESS_##name, number)
#define _IB_SAME_ATTR(name, number) _IB_SAME(IB_QP_##name, number)
IBTAP_SEND_FLAGS(_IB_SAME_SEND)
IBTAP_ACCESS_FLAGS(_IB_SAME_ACCESS)
IBTAP_QP_ATTRS(_IB_SAME_ATTR)
/* clang-format on */

static __always_inline u32 _ib_record_wc_flags(int flags)
{
	return (flags & IB_WC_GRH ? IBTAP_WCF_GRH : 0) |
	       (flags & IB_WC_WITH_IMM ? IBTAP_WCF_WITH_IMM : 0) |
	       (flags & IB_WC_IP_CSUM_OK ? IBTAP_WCF_IP_CSUM_OK : 0) |
	       (flags & IB_WC_WITH_INVALIDATE ? IBTAP_WCF_WITH_INV : 0);
}

#endif

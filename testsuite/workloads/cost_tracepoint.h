/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The benchmark's peer: an LTTng-UST tracepoint with the fields of an RDMA write's record. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER cost
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "cost_tracepoint.h"

#if !defined(COST_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define COST_TRACEPOINT_H

#include <infiniband/verbs.h>
#include <lttng/tracepoint.h>

/* clang-format off */
/* cppcheck-suppress unknownMacro */
LTTNG_UST_TRACEPOINT_EVENT(cost, post_send,
	LTTNG_UST_TP_ARGS(const struct ibv_qp *, posted_to, const struct ibv_send_wr *, wr),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(device, posted_to->context->device->name)
		lttng_ust_field_integer(uint32_t, qp_num, posted_to->qp_num)
		lttng_ust_field_integer(uint64_t, wr_id, wr->wr_id)
		lttng_ust_field_integer(uint32_t, opcode, wr->opcode)
		lttng_ust_field_integer(uint32_t, send_flags, wr->send_flags)
		lttng_ust_field_integer(int32_t, num_sge, wr->num_sge)
		lttng_ust_field_integer(uint64_t, remote_addr, wr->wr.rdma.remote_addr)
		lttng_ust_field_integer(uint32_t, rkey, wr->wr.rdma.rkey)
		lttng_ust_field_integer(uint64_t, addr, wr->sg_list->addr)
		lttng_ust_field_integer(uint32_t, length, wr->sg_list->length)
		lttng_ust_field_integer(uint32_t, lkey, wr->sg_list->lkey)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>

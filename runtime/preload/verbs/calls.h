/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What is recorded around a control call: that it begins, and what helps to explain its refusal. */
#ifndef IBTAP_PRELOAD_VERBS_CALLS_H
#define IBTAP_PRELOAD_VERBS_CALLS_H

#include "preload/core/emit.h"

/* Comes before the call's own record is stamped. That record must follow, or the call seems stuck.
 */
#define CALL_BEGINS(function, context) emit_call(IBTAP_CALL_##function, context, CALL_SITE())
/* For a call that has no record of its own. An error of 0 does nothing. */
#define CALL_REFUSED(function, context, error) \
	emit_refusal(IBTAP_CALL_##function, context, error, CALL_SITE())

void emit_call(uint32_t function, const struct ibv_context *context, const struct frame *caller);
void emit_refusal(uint32_t function, const struct ibv_context *context, int error,
		  const struct frame *caller);
/*
 * For the record of a call that has just returned, if it was stamped before the call or gets the
 * stack of a `caller`. A call_end follows, so that the trace has the length that the program saw.
 */
void emit_result(const struct ibtap_record *head, const struct frame *caller);
/* The latter alone, where the library has work to do between the two. */
void emit_call_end(const struct ibtap_record *head);
/* family_enter, and emit_call if this is the outermost. */
bool enter_call(enum family family, uint32_t function, const struct ibv_context *context,
		const struct frame *caller);
struct ibtap_call_record call_record(uint32_t function, const struct ibv_context *context);

/* A destroy call waits until `events` and `async_events`, those acknowledged, match those read. */
void emit_destroy_call(uint32_t function, const struct ibv_context *context, const void *doomed,
		       uint32_t events, uint32_t async_events, const struct frame *caller);
/* Counts an event that the program has read of a CQ, SRQ or QP. */
void count_event(const void *key, bool is_async);

/* refusals.c */
struct memlock {
	uint64_t limit, pinned;
	bool has_limit, has_pinned;
};

/* False if nothing may be read, or nobody wants it. */
bool read_memlock(struct memlock *memlock);
/* To be filled in, and given to emit_detail just before the refused call's record is stamped. */
struct ibtap_call_detail_record detail_record(const struct ibv_context *context);
/* Adds what the errno calls for, and the device's limits if this recording lacks them. */
void emit_detail(struct ibtap_call_detail_record *record, struct ibv_context *context, int error);
/* For an MR that was refused with EFAULT. */
void emit_bad_mapping(const struct ibv_context *context, uint64_t addr, uint64_t length,
		      bool is_written);
/* The IBTAP_MISFIT_ flag of a CQ that a QP of this context cannot use, or 0. */
uint32_t misfit_of_cq(const struct ibv_context *context, const struct ibv_cq *cq);

/* ports.c: once for each recording. */
void emit_limits(struct ibv_context *context);

/* cm_events.c: rdma_destroy_id waits for the events that are not yet acknowledged. */
struct rdma_cm_event;
struct rdma_cm_id;
void hold_cm_event(const struct rdma_cm_event *event);
void put_held_cm_events(struct ibtap_call_record *record, const struct rdma_cm_id *id);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes the records that are built on the stack: all but requests and completions. */
#ifndef IBTAP_PRELOAD_CORE_EMIT_H
#define IBTAP_PRELOAD_CORE_EMIT_H

#include "preload/core/rings.h"

/* Stamps the record with the present time, and marks every field absent. */
#define RECORD_BEGIN(record, layout, event, context)                          \
	record_begin(&(record)->head, sizeof(*(record)), IBTAP_EVENT_##event, \
		     IBTAP_ALL_FIELDS(layout), context)

void record_begin(struct ibtap_record *head, size_t size, uint8_t type, uint32_t fields,
		  const struct ibv_context *context);

/* The registers of a function at the moment of its call. */
struct frame {
	uintptr_t pc, sp, fp;
};

/*
 * Those of the running function's caller. Asking for the frame's address makes it save `fp` there.
 */
#define CALL_SITE()                                               \
	(&(struct frame){ (uintptr_t)__builtin_return_address(0), \
			  (uintptr_t)__builtin_dwarf_cfa(),       \
			  *(uintptr_t *)__builtin_frame_address(0) })

/* Each writes to the ring that the table of events names, and leaves errno alone. */
void emit(const struct ibtap_record *head);
void emit_with_tail(const struct ibtap_record *head, const void *tail, size_t size);
void emit_with_frames(const struct ibtap_record *head, const struct frame *caller, size_t most);
/* `qp_num` may be NULL. */
void emit_notice(const struct ibv_context *context, uint32_t kind, const uint32_t *qp_num,
		 const char *text);
/* Returns the depth. Afterwards the puller can name the addresses, in any record's tail. */
size_t take_stack(const struct frame *caller, uint64_t *addresses, size_t most);

static inline void emit_with_stack(const struct ibtap_record *head, const struct frame *caller)
{
	emit_with_frames(head, caller, IBTAP_STACK_MAX);
}

/* One verb may call another of its family, as ibv_reg_mr calls ibv_reg_mr_iova2. */
enum family {
	FAMILY_OPEN = 1,
	FAMILY_MR = 2,
	FAMILY_CQ = 4,
	FAMILY_SRQ = 8,
	FAMILY_QP = 16,
};

/* Returns whether this is the outermost call of its family, which alone is recorded. */
static inline bool family_enter(enum family family)
{
	bool outermost = !(self.inside & family);

	self.inside |= family;
	return outermost;
}

static inline bool family_leave(enum family family, bool outermost)
{
	if (outermost)
		self.inside &= ~family;
	return outermost;
}

#endif

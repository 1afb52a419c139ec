/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where a function keeps its caller's registers, by the .eh_frame that compilers write for all. */
#ifndef IBTAP_PRELOAD_CORE_FRAMES_H
#define IBTAP_PRELOAD_CORE_FRAMES_H

#include "preload/core/preload.h"

enum frame_base {
	BASE_UNKNOWN, /* the stack ends here, as far as we can tell */
	BASE_SP,
	BASE_FP,
	BASE_SAVED, /* a realigned frame: the pointer is stored at the frame pointer plus `size` */
};

/* In place of an offset. */
enum {
	REGISTER_UNCHANGED = 1,
	REGISTER_LOST = 3,
	REGISTER_AT_FP = 5,
};

/*
 * The caller's stack pointer is `base` plus `size`. The two registers are saved relative to that.
 */
struct frame_rule {
	uint32_t base;
	int32_t size, return_offset, fp_offset;
};

/* The rule at the instruction `pc`. `index` is the address of its file's .eh_frame_hdr. */
struct frame_rule frame_rule_at(uintptr_t index, uintptr_t pc);

#endif

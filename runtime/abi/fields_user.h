/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The records that only the preloaded library makes. See records.h. */
#ifndef IBTAP_ABI_FIELDS_USER_H
#define IBTAP_ABI_FIELDS_USER_H

/* clang-format off */
#define IBTAP_FIELDS_process(F, L) \
	F(L, u32, parent, DEC, "its parent's pid") \
	F(L, u32, uid, DEC, "its user")

#define IBTAP_FIELDS_cq_call(F, L) \
	F(L, u64, channel, HEX, "the completion channel") \
	F(L, u64, count, DEC, "for empty_polls, polls that found nothing since the last such event") \
	F(L, u32, cq, DEC, "the CQ") \
	F(L, u32, solicited_only, DEC, "for req_notify_cq, 1 if only solicited completions wake") \
	F(L, s32, error, ERRNO, "0, or why the call failed") \
	F(L, u32, unused, PAD, "")

#define IBTAP_USER_LAYOUTS(X) \
	X(process, TEXT) \
	X(cq_call, NONE)

#define IBTAP_USER_EVENTS(X) \
	X(96, process_start, process, "a process, or a new program in it, came under the library") \
	X(97, process_exit, process, "it ended, or ran another program") \
	X(98, req_notify_cq, cq_call, "a CQ was armed") \
	X(99, cq_wait, cq_call, "a thread began to wait in ibv_get_cq_event") \
	X(100, cq_event, cq_call, "that call returned") \
	X(101, empty_polls, cq_call, "a count of polls that found nothing")
/* clang-format on */

#endif

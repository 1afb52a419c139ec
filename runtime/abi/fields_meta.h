/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fields of the records about the recording itself. See records.h. */
#ifndef IBTAP_ABI_FIELDS_META_H
#define IBTAP_ABI_FIELDS_META_H

/* clang-format off */
#define IBTAP_FIELDS_none(F, L)

#define IBTAP_FIELDS_loss(F, L) \
	F(L, u64, count, DEC, "how many") \
	F(L, u64, since, DEC, "the time after which it happened") \
	F(L, u32, ring, RING, "the kind of ring that was overwritten; QUEUE is a program's own, and counts slots and completions") \
	F(L, u32, cpu, DEC, "that ring's CPU, in the kernel")

#define IBTAP_FIELDS_notice(F, L) \
	F(L, u32, kind, NOTICE, "what the trace lacks, or what changed in its reach") \
	F(L, u32, qp_num, DEC, "the QP, if it is about one")

#define IBTAP_FIELDS_kernel_log(F, L) \
	F(L, u64, line, DEC, "its number in the log") \
	F(L, u64, age_ns, DEC, "about how old it is, if it is older than the recording") \
	F(L, u32, omitted, DEC, "how many such lines before it were left out, since they came too fast") \
	F(L, u32, is_of_storage, DEC, "1 if it is about a storage protocol, and not about a driver")

#define IBTAP_FIELDS_symbol(F, L) \
	F(L, u64, address, HEX, "the code address named, on this side and in this process")

#define IBTAP_FIELDS_value(F, L) \
	F(L, s64, value, DEC, "the number")
/* clang-format on */

#endif

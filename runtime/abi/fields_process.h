/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fields of the records about whole processes, mostly as seen from outside. See records.h. */
#ifndef IBTAP_ABI_FIELDS_PROCESS_H
#define IBTAP_ABI_FIELDS_PROCESS_H

/* clang-format off */
#define IBTAP_FIELDS_rank(F, L) \
	F(L, u32, rank, DEC, "from the launcher's variable") \
	F(L, u32, unused, PAD, "")

/* The tail is the kernel's function in which the thread sleeps. */
#define IBTAP_FIELDS_process_state(F, L) \
	F(L, u32, thread, DEC, "the thread that makes most of its requests, or else its first") \
	F(L, u32, activity, ACTIVITY, "what that thread has done since the look before")

#define IBTAP_FIELDS_process_node(F, L) \
	F(L, u32, last_cpu, DEC, "the CPU on which it last ran") \
	F(L, u32, numa_node, DEC, "that CPU's node")

#define IBTAP_FIELDS_exit_status(F, L) \
	F(L, u32, code, DEC, "what it gave to exit") \
	F(L, u32, signal, DEC, "or the signal that killed it")

#define IBTAP_FIELDS_thread_stack(F, L) \
	F(L, u32, thread, DEC, "the thread") \
	F(L, u32, look, DEC, "which of the looks at its process this is, from 0")

/* The tail has a line for each frame, the innermost first. */
#define IBTAP_FIELDS_python_stack(F, L) IBTAP_FIELDS_thread_stack(F, L)

#define IBTAP_FIELDS_qp_progress(F, L) \
	F(L, u64, send_bytes, DEC, "bytes of the sends posted so far, by its process's counters") \
	F(L, u64, recv_bytes, DEC, "likewise of the receives polled") \
	F(L, u64, work, DEC, "all its bytes and completions, added up") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, sq_psn, DEC, "the next packet number to send, by RDMA netlink") \
	F(L, u32, rq_psn, DEC, "the next one expected") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_viewpoint(F, L) \
	F(L, u64, pid_namespace, DEC, "that of this file's pids, unless it is the host's own") \
	F(L, u32, is_inspection, DEC, "1 if the file is a short look from outside, with no requests") \
	F(L, u32, unused, PAD, "")

#define IBTAP_PROCESS_LAYOUTS(X) \
	X(rank, NONE) \
	X(process_state, TEXT) \
	X(exit_status, NONE) \
	X(thread_stack, STACK) \
	X(qp_progress, NONE) \
	X(viewpoint, NONE)
/* clang-format on */

#endif

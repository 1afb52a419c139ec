/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fields of the records about control calls as such, and what limits them. See records.h. */
#ifndef IBTAP_ABI_FIELDS_CALLS_H
#define IBTAP_ABI_FIELDS_CALLS_H

/* clang-format off */
#define IBTAP_FIELDS_call(F, L) \
	F(L, u64, object, HEX, "the CQ, SRQ, QP or rdma_cm id that is to be destroyed") \
	F(L, u32, function, CALL, "what was called") \
	F(L, u32, unacked_events, DEC, "its completion or rdma_cm events that were read and not acknowledged") \
	F(L, u32, unacked_async, DEC, "likewise its asynchronous events") \
	F(L, u32, unacked_kind, CM, "what one of those rdma_cm events was") \
	F(L, s32, error, ERRNO, "for call_refused, why") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_call_end(F, L) \
	F(L, u64, took, DEC, "the nanoseconds since the call's own record")

/* The tail is the name of the mapping at `address`. */
#define IBTAP_FIELDS_call_detail(F, L) \
	F(L, u64, address, HEX, "the first byte of an MR's range that is not mapped with the rights that it needs") \
	F(L, u64, memlock_limit, DEC, "the process's limit; absent if it has none") \
	F(L, u64, pinned, DEC, "the bytes that the process had pinned") \
	F(L, u32, protection, PROT, "the mapping at `address`; absent if there is none") \
	F(L, u32, misfits, MISFIT, "objects that were missing, or of another context") \
	F(L, s32, comp_vector, DEC, "the completion vector that a CQ was asked for") \
	F(L, u32, unused, PAD, "")

/* The names are those of struct ibv_device_attr, ibv_context and ibv_port_attr. */
#define IBTAP_FIELDS_limits(F, L) \
	F(L, u64, max_mr_size, DEC, "bytes of an MR") \
	F(L, u32, max_qp, DEC, "QPs") \
	F(L, u32, max_cq, DEC, "CQs") \
	F(L, u32, max_srq, DEC, "SRQs") \
	F(L, u32, max_mr, DEC, "MRs") \
	F(L, u32, max_pd, DEC, "PDs") \
	F(L, u32, max_ah, DEC, "address handles") \
	F(L, u32, max_qp_wr, DEC, "depth of a QP's queue") \
	F(L, u32, max_sge, DEC, "SGEs of a request") \
	F(L, u32, max_cqe, DEC, "entries of a CQ") \
	F(L, u32, max_srq_wr, DEC, "depth of an SRQ") \
	F(L, u32, max_srq_sge, DEC, "SGEs of its receives") \
	F(L, u32, max_qp_rd_atom, DEC, "reads and atomics in flight from a QP's peer") \
	F(L, u32, max_qp_init_rd_atom, DEC, "reads and atomics in flight to it") \
	F(L, u32, atomic_cap, DEC, "0 if the device has no atomics") \
	F(L, u32, phys_port_cnt, DEC, "ports") \
	F(L, u32, num_comp_vectors, DEC, "completion vectors") \
	F(L, u32, max_msg_sz, DEC, "bytes of a message, on the first port") \
	F(L, u32, pkey_tbl_len, DEC, "partition keys, on the first port")

#define IBTAP_FIELDS_reject_data(F, L) \
	F(L, u64, id, HEX, "the rdma_cm id's address") \
	F(L, u32, size, DEC, "bytes of private data, which the receiver gets padded") \
	F(L, u32, start, HEX, "the first four, the first one highest")

#define IBTAP_FIELDS_firmware_refusal(F, L) \
	F(L, u32, command, HEX, "the command's opcode") \
	F(L, u32, status, HEX, "the firmware's verdict; absent if the kernel refused the command") \
	F(L, u32, syndrome, HEX, "the firmware's own code for the reason") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_no_rdma(F, L) \
	F(L, u32, lack, LACK, "what was missing") \
	F(L, u32, unused, PAD, "")

#define IBTAP_CALL_LAYOUTS(X) \
	X(call, STACK) \
	X(call_detail, TEXT) \
	X(limits, NONE) \
	X(reject_data, NONE)
/* clang-format on */

#endif

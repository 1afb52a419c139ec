/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fields of the data path's records: requests and completions. See records.h. */
#ifndef IBTAP_ABI_FIELDS_DATA_H
#define IBTAP_ABI_FIELDS_DATA_H

/* clang-format off */
#define IBTAP_FIELDS_send(F, L) \
	F(L, u64, wr_id, HEX, "the caller's id; in the kernel often an address") \
	F(L, u64, remote_addr, HEX, "the target of an RDMA or atomic request; the iova of a REG_MR") \
	F(L, u64, length, DEC, "bytes in all SGEs, or inline") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, opcode, WR, "the operation") \
	F(L, u32, send_flags, SEND, "as posted") \
	F(L, s32, num_sge, DEC, "as posted, which may be more than `sges` holds") \
	F(L, u32, index, DEC, "the request's place in its call, from 0") \
	F(L, u32, rkey, HEX, "the remote key, or the key that is registered, bound or invalidated") \
	F(L, u32, imm_data, HEX, "immediate data, in host order") \
	F(L, u32, remote_qpn, DEC, "a datagram's destination") \
	F(L, u32, mr_length, DEC, "bytes that a REG_MR or BIND_MW opens") \
	F(L, u32, access, ACCESS, "rights that a REG_MR or BIND_MW grants")

#define IBTAP_FIELDS_recv(F, L) \
	F(L, u64, wr_id, HEX, "the caller's id; in the kernel often an address") \
	F(L, u64, length, DEC, "bytes in all SGEs") \
	F(L, u32, srq, DEC, "the SRQ, for post_srq_recv") \
	F(L, u32, qp_num, DEC, "the QP, for post_recv") \
	F(L, s32, num_sge, DEC, "as posted, which may be more than `sges` holds") \
	F(L, u32, index, DEC, "the request's place in its call, from 0")

#define IBTAP_FIELDS_refusal(F, L) \
	F(L, u64, wr_id, HEX, "the first request that was not accepted") \
	F(L, u32, queue, QUEUE, "the queue posted to") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, srq, DEC, "the SRQ") \
	F(L, s32, error, ERRNO, "what the call returned") \
	F(L, u32, index, DEC, "that request's place in the call; absent if the driver did not say") \
	F(L, u32, requests, DEC, "requests in the call; those from `index` on were not accepted")

#define IBTAP_FIELDS_doorbell(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, queue, QUEUE, "the queue that has new work")

#define IBTAP_FIELDS_completion(F, L) \
	F(L, u64, wr_id, HEX, "the request's id") \
	F(L, u64, handler, CODE, "the `done` callback of a kernel request") \
	F(L, u32, cq, DEC, "the CQ that was polled") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, status, STATUS, "the outcome") \
	F(L, u32, opcode, WC, "the operation; absent on an error") \
	F(L, u32, length, DEC, "byte_len, where it is defined: receives, reads and atomics") \
	F(L, u32, vendor_err, HEX, "the card's own code, on an error") \
	F(L, u32, wc_flags, WCF, "absent on an error") \
	F(L, u32, imm_data, HEX, "immediate data, in host order") \
	F(L, u32, invalidated_rkey, HEX, "the key that the sender invalidated") \
	F(L, u32, src_qp, DEC, "a datagram's source")

#define IBTAP_FIELDS_map(F, L) \
	F(L, u64, iova, HEX, "the address that requests use") \
	F(L, u64, length, DEC, "bytes mapped") \
	F(L, u32, mr, DEC, "the MR") \
	F(L, u32, pd, DEC, "its PD") \
	F(L, u32, lkey, HEX, "its local key; a REG_MR may still change the low byte") \
	F(L, u32, rkey, HEX, "its remote key, likewise") \
	F(L, u32, direction, DMA, "for NFS/RDMA's maps") \
	F(L, s32, error, ERRNO, "0, or why the mapping failed")

#define IBTAP_FIELDS_change(F, L) \
	F(L, u64, wr_id, HEX, "the request's id") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, later, DEC, "requests that were posted to its send queue after it")

#define IBTAP_FIELDS_pages(F, L) \
	F(L, u64, addr, HEX, "where the bytes are in their process") \
	F(L, u64, length, DEC, "how many") \
	F(L, u32, lkey, HEX, "the MR's local key") \
	F(L, u32, how, PAGES, "for pages_lost, what became of them")
/* clang-format on */

#endif

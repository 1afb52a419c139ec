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

/* A thread that spins reads the clock once in many polls, so these may be 50 us too short. */
#define IBTAP_FIELDS_poll_wait(F, L) \
	F(L, u64, since_first, DEC, "the nanoseconds since its first poll that found nothing") \
	F(L, u64, since_last, DEC, "those since its last")

#define IBTAP_FIELDS_context(F, L) \
	F(L, u32, context, DEC, "the context's number in its process") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_ah(F, L) \
	F(L, u64, ah, HEX, "the address handle's address") \
	F(L, gid, dgid, GID, "the destination's GID") \
	F(L, gid, sgid, GID, "the source GID at that moment") \
	F(L, name, netdev, TEXT, "the source GID's network interface") \
	F(L, u32, gid_type, GID_TYPE, "the source GID's protocol") \
	F(L, u32, gid_index, DEC, "its place in the port's table") \
	F(L, u32, is_global, DEC, "1 if the path has a GRH, which RoCE needs") \
	F(L, u32, pd, DEC, "its PD") \
	F(L, u32, port, DEC, "the path's port") \
	F(L, u32, dlid, DEC, "the destination's LID") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_mcast(F, L) \
	F(L, gid, group, GID, "the group's GID") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, dlid, DEC, "the group's LID") \
	F(L, s32, error, ERRNO, "0, or why the call failed") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_batch(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, requests, DEC, "requests that were built, and never posted")

/* The tail is the file's path. */
#define IBTAP_FIELDS_module(F, L) \
	F(L, u64, start, HEX, "the first address of its code") \
	F(L, u64, end, HEX, "the address after its code") \
	F(L, u64, bias, HEX, "what was added to the file's own addresses") \
	F(L, u64, build_id_0, HEX, "the build id's first eight bytes, the first one highest") \
	F(L, u64, build_id_1, HEX, "the next eight, padded with zeros") \
	F(L, u64, build_id_2, HEX, "the next eight, likewise") \
	F(L, u32, build_id_size, DEC, "the build id's bytes, of which at most 24 are kept") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_destination(F, L) \
	F(L, u64, ah, HEX, "the address handle, for UD, DC and SRD") \
	F(L, u32, qp_num, DEC, "the QP that sends") \
	F(L, u32, remote_srqn, DEC, "the number of the peer's SRQ, for XRC") \
	F(L, u32, remote_qkey, HEX, "a datagram's key; with the top bit set, the QP's own is sent") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_xrc_srq(F, L) \
	F(L, u32, srq, DEC, "the SRQ") \
	F(L, u32, srqn, DEC, "the number that senders know it by") \
	F(L, u32, cq, DEC, "the CQ of its receives") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_direct_qp(F, L) \
	F(L, u64, ring, HEX, "the address of its send queue") \
	F(L, u64, doorbell, HEX, "the address of its doorbell record") \
	F(L, u64, send_fence, HEX, "the last eight bytes of the newest completion that its send CQ already held") \
	F(L, u64, recv_fence, HEX, "likewise for its receive CQ") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, qp_type, QPT, "its transport") \
	F(L, u32, slots, DEC, "the send queue's size, in slots of 64 bytes") \
	F(L, u32, send_cq, DEC, "the CQ of its sends") \
	F(L, u32, recv_cq, DEC, "the CQ of its receives") \
	F(L, u32, has_receives, DEC, "1 if it has a receive queue of its own")

#define IBTAP_FIELDS_direct_cq(F, L) \
	F(L, u64, ring, HEX, "the address of its entries") \
	F(L, u64, doorbell, HEX, "the address of its doorbell record") \
	F(L, u32, cq, DEC, "the CQ") \
	F(L, u32, entries, DEC, "how many it has") \
	F(L, u32, entry_size, DEC, "64 or 128 bytes") \
	F(L, u32, ignores_overrun, DEC, "1 if the program need not tell the card how far it has polled")

#define IBTAP_FIELDS_qp_sample(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, slots_posted, DEC, "slots of the send queue filled so far, modulo 65,536") \
	F(L, u32, receives_posted, DEC, "likewise for receives") \
	F(L, u32, outstanding, DEC, "requests after the last one that has a completion") \
	F(L, u32, unsignaled, DEC, "those of them that will get none") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_cq_sample(F, L) \
	F(L, u32, cq, DEC, "the CQ") \
	F(L, u32, entries, DEC, "its size") \
	F(L, u32, produced, DEC, "completions so far, modulo twice its size") \
	F(L, u32, unpolled, DEC, "those that the program has not taken")

/* The request's fields are absent for a receive, and if its slot has been used again. */
#define IBTAP_FIELDS_sampled_error(F, L) \
	F(L, u64, since, DEC, "the time of the last look that did not find it") \
	F(L, u64, remote_addr, HEX, "the target of an RDMA or atomic request") \
	F(L, u64, length, DEC, "bytes in all SGEs, and inline") \
	F(L, gid, dgid, GID, "a datagram's or a DC request's destination") \
	F(L, u32, dlid, DEC, "its LID") \
	F(L, u32, remote_qpn, DEC, "its QP") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, queue, QUEUE, "the queue that failed") \
	F(L, u32, status, STATUS, "the outcome") \
	F(L, u32, vendor_err, HEX, "the card's own code") \
	F(L, u32, opcode, WR, "the operation") \
	F(L, u32, send_flags, SEND, "as posted") \
	F(L, u32, rkey, HEX, "the remote key") \
	F(L, u32, slot, DEC, "the request's first slot, counted as in slots_posted")

#define IBTAP_FIELDS_ring_look(F, L) \
	F(L, u64, span, DEC, "the nanoseconds from this record's time in which all that the look found happened")

#define IBTAP_FIELDS_address(F, L) \
	F(L, gid, dgid, GID, "the destination's GID") \
	F(L, u32, dlid, DEC, "its LID") \
	F(L, u32, qp_num, DEC, "the QP that sends")

#define IBTAP_FIELDS_card_clock(F, L) \
	F(L, u64, khz, DEC, "ticks in a millisecond")

/* The tail is entries of 64 bytes. They may hold a message's data. */
#define IBTAP_FIELDS_ring_copy(F, L) \
	F(L, u32, qp_num, DEC, "the QP whose send queue was copied") \
	F(L, u32, cq, DEC, "or the CQ") \
	F(L, u32, first, DEC, "the position of the copy's first entry") \
	F(L, u32, end, DEC, "the position after its last") \
	F(L, u32, position, DEC, "that of this record's first entry") \
	F(L, u32, count, DEC, "the QP's receives so far, or the completions that were polled") \
	F(L, u32, is_last, DEC, "1 if the QP is about to be reset or destroyed") \
	F(L, u32, uses_verbs, DEC, "1 if the thread has used the QP through the verbs too")

#define IBTAP_USER_LAYOUTS(X) \
	X(process, TEXT) \
	X(context, NONE) \
	X(ah, NONE) \
	X(mcast, NONE) \
	X(batch, NONE) \
	X(module, TEXT) \
	X(cq_call, NONE) \
	X(destination, NONE) \
	X(xrc_srq, NONE) \
	X(direct_qp, NONE) \
	X(direct_cq, NONE) \
	X(qp_sample, NONE) \
	X(cq_sample, NONE) \
	X(sampled_error, SGES)
/* clang-format on */

#endif

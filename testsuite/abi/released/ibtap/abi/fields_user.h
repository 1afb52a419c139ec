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

#define IBTAP_USER_LAYOUTS(X) \
	X(process, TEXT) \
	X(context, NONE) \
	X(ah, NONE) \
	X(mcast, NONE) \
	X(batch, NONE) \
	X(module, TEXT) \
	X(cq_call, NONE)

#define IBTAP_USER_EVENTS(X) \
	X(96, process_start, process, "a process, or a new program in it, came under the library") \
	X(97, process_exit, process, "it ended, or ran another program") \
	X(98, req_notify_cq, cq_call, "a CQ was armed") \
	X(99, cq_wait, cq_call, "a thread began to wait in ibv_get_cq_event") \
	X(100, cq_event, cq_call, "that call returned") \
	X(101, empty_polls, cq_call, "a count of polls that found nothing") \
	X(102, device_open, context, "a process opened a device") \
	X(103, device_close, context, "it closed the device, and with it what it had made there") \
	X(104, ah_create, ah, "an address handle was made") \
	X(105, ah_destroy, ah, "an address handle was destroyed") \
	X(106, attach_mcast, mcast, "a QP was attached to a multicast group") \
	X(107, detach_mcast, mcast, "a QP was detached from one") \
	X(108, wr_abort, batch, "ibv_wr_abort dropped a batch") \
	X(109, cm_bind_addr, cm, "rdma_bind_addr was called") \
	X(110, cm_establish, cm, "rdma_establish was called") \
	X(111, module, module, "a file of code that a call stack passes through")
/* clang-format on */

#endif

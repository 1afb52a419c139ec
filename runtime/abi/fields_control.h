/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Fields of the records about objects and connections. See records.h.
 *
 * `pd`, `cq`, `srq` and `mr` are unique among the live objects of their kind on one device: in the
 * kernel they are the numbers that `rdma resource` shows, and on the user side they hold within one
 * process. A record with a nonzero `error` is a refused call, which changed nothing.
 */
#ifndef IBTAP_ABI_FIELDS_CONTROL_H
#define IBTAP_ABI_FIELDS_CONTROL_H

/* clang-format off */
#define IBTAP_FIELDS_port(F, L) \
	F(L, name, driver, TEXT, "the device's driver") \
	F(L, u32, port, DEC, "the port's number") \
	F(L, u32, state, PORT, "its state") \
	F(L, u32, link_layer, LINK, "InfiniBand, or Ethernet for RoCE and iWARP") \
	F(L, u32, lid, DEC, "its LID, on InfiniBand") \
	F(L, u32, active_mtu, DEC, "in bytes")

#define IBTAP_FIELDS_port_facts(F, L) \
	F(L, name, firmware, TEXT, "the version of the card's firmware") \
	F(L, name, driver_version, TEXT, "that of its driver, or of the kernel if the driver has none") \
	F(L, u32, port, DEC, "the port's number") \
	F(L, u32, rate_mbps, DEC, "the link's rate, in Mbit/s") \
	F(L, u32, netdev_mtu, DEC, "the MTU of its network interface, on Ethernet") \
	F(L, u32, pci_id, HEX, "the card's vendor and model") \
	F(L, u32, pcie_width, DEC, "the PCIe lanes in use") \
	F(L, u32, pcie_max_width, DEC, "those that the card has") \
	F(L, u32, pcie_mts, DEC, "the speed of a lane, in MT/s") \
	F(L, u32, pcie_max_mts, DEC, "the card's highest") \
	F(L, u32, numa_node, DEC, "the card's NUMA node") \
	F(L, u32, traffic_class, DEC, "the class that the driver forces on all QPs") \
	F(L, u32, has_peer_memory, DEC, "1 if a module is loaded that lets cards reach a GPU's memory") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_gid(F, L) \
	F(L, gid, gid, GID, "the address") \
	F(L, name, netdev, TEXT, "its network interface") \
	F(L, u32, port, DEC, "the port") \
	F(L, u32, gid_index, DEC, "its place in the port's table") \
	F(L, u32, gid_type, GID_TYPE, "its protocol")

#define IBTAP_FIELDS_pd(F, L) \
	F(L, u32, pd, DEC, "the PD") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_cq(F, L) \
	F(L, u32, cq, DEC, "the CQ") \
	F(L, u32, cqe, DEC, "entries granted") \
	F(L, u32, asked_cqe, DEC, "entries asked for") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_srq(F, L) \
	F(L, u32, srq, DEC, "the SRQ") \
	F(L, u32, pd, DEC, "its PD") \
	F(L, u32, max_wr, DEC, "depth granted") \
	F(L, u32, max_sge, DEC, "SGEs granted") \
	F(L, u32, srq_limit, DEC, "the depth below which it raises an event") \
	F(L, u32, asked_wr, DEC, "depth asked for") \
	F(L, u32, asked_sge, DEC, "SGEs asked for") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_qp(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, qp_type, QPT, "its transport") \
	F(L, u32, pd, DEC, "its PD") \
	F(L, u32, send_cq, DEC, "the CQ of its sends") \
	F(L, u32, recv_cq, DEC, "the CQ of its receives") \
	F(L, u32, srq, DEC, "its SRQ") \
	F(L, u32, sq_sig_all, DEC, "1 if every send is signaled") \
	F(L, u32, max_send_wr, DEC, "send depth granted") \
	F(L, u32, max_recv_wr, DEC, "receive depth granted") \
	F(L, u32, max_send_sge, DEC, "SGEs granted per send") \
	F(L, u32, max_recv_sge, DEC, "SGEs granted per receive") \
	F(L, u32, max_inline_data, DEC, "inline bytes granted") \
	F(L, u32, asked_send_wr, DEC, "send depth asked for") \
	F(L, u32, asked_recv_wr, DEC, "receive depth asked for") \
	F(L, u32, asked_send_sge, DEC, "SGEs asked for per send") \
	F(L, u32, asked_recv_sge, DEC, "SGEs asked for per receive") \
	F(L, u32, asked_inline_data, DEC, "inline bytes asked for") \
	F(L, u32, state, QPS, "the state of an existing QP") \
	F(L, u32, port, DEC, "the port of an existing QP") \
	F(L, u32, dest_qp_num, DEC, "the peer of an existing QP") \
	F(L, u32, path_mtu, DEC, "the path MTU of an existing QP, in bytes") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

/* An attribute is present only if attr_mask names it. */
#define IBTAP_FIELDS_qp_change(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, qp_type, QPT, "its transport") \
	F(L, u32, old_state, QPS, "its state before the call") \
	F(L, u32, new_state, QPS, "the state asked for") \
	F(L, u32, attr_mask, ATTR, "the attributes given") \
	F(L, s32, error, ERRNO, "0, or why the change was refused") \
	F(L, u32, access, ACCESS, "what the peer may do") \
	F(L, u32, port, DEC, "the port") \
	F(L, u32, pkey_index, DEC, "the partition") \
	F(L, u32, qkey, HEX, "a datagram QP's key") \
	F(L, u32, path_mtu, DEC, "in bytes; 0 if the caller's value is no MTU") \
	F(L, u32, dest_qp_num, DEC, "the peer") \
	F(L, u32, rq_psn, DEC, "the first packet number expected") \
	F(L, u32, sq_psn, DEC, "the first packet number sent") \
	F(L, u8, timeout, DEC, "the ACK timeout: 4.096 us times 2 to this power; 0 is none") \
	F(L, u8, retry_cnt, DEC, "retries after a timeout") \
	F(L, u8, rnr_retry, DEC, "retries after receiver-not-ready; 7 is for ever") \
	F(L, u8, min_rnr_timer, DEC, "the code of the wait that this QP asks of its peer") \
	F(L, u8, max_rd_atomic, DEC, "reads and atomics in flight to the peer") \
	F(L, u8, max_dest_rd_atomic, DEC, "reads and atomics in flight from the peer") \
	F(L, u8, is_global, DEC, "1 if the path has a GRH, which RoCE needs") \
	F(L, u8, gid_index, DEC, "the source GID's place in the port's table") \
	F(L, u32, ah_port, DEC, "the path's port") \
	F(L, u32, dlid, DEC, "the peer's LID") \
	F(L, u32, link_layer, LINK, "the path's port's link layer") \
	F(L, gid, dgid, GID, "the peer's GID") \
	F(L, gid, sgid, GID, "the source GID at that moment") \
	F(L, u32, gid_type, GID_TYPE, "the source GID's protocol") \
	F(L, name, netdev, TEXT, "the source GID's network interface") \
	F(L, u32, traffic_class, DEC, "the GRH's traffic class")

#define IBTAP_FIELDS_mr(F, L) \
	F(L, u64, addr, HEX, "where the memory is in its process") \
	F(L, u64, iova, HEX, "the address that requests use for its first byte") \
	F(L, u64, length, DEC, "its size") \
	F(L, u64, memlock_limit, DEC, "on failure, the process's limit; absent if it has none") \
	F(L, u64, pinned, DEC, "on failure, the bytes that the process had pinned") \
	F(L, u32, mr, DEC, "the MR") \
	F(L, u32, pd, DEC, "its PD") \
	F(L, u32, lkey, HEX, "its local key") \
	F(L, u32, rkey, HEX, "its remote key") \
	F(L, u32, access, ACCESS, "its rights") \
	F(L, u32, mr_type, MRT, "USER, or MEM_REG for one that the kernel maps per I/O") \
	F(L, u32, uid, DEC, "on failure, the caller's user id") \
	F(L, s32, error, ERRNO, "0, or why the call failed")

#define IBTAP_FIELDS_async(F, L) \
	F(L, u32, kind, ASYNC, "what happened") \
	F(L, u32, port, DEC, "the port that it happened to") \
	F(L, u32, qp_num, DEC, "or the QP") \
	F(L, u32, cq, DEC, "or the CQ") \
	F(L, u32, srq, DEC, "or the SRQ") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_cm(F, L) \
	F(L, u64, id, HEX, "the rdma_cm id's address") \
	F(L, endpoint, src, ENDPOINT, "the local address") \
	F(L, endpoint, dst, ENDPOINT, "the remote address, or the multicast group") \
	F(L, u32, kind, CM, "for cm_event, what happened") \
	F(L, s32, status, DEC, "for cm_event, a negative errno or the reason for a reject") \
	F(L, s32, error, ERRNO, "0, or why the call failed") \
	F(L, u32, qp_num, DEC, "the id's QP") \
	F(L, u32, port_space, HEX, "0x106 is TCP and 0x111 UDP") \
	F(L, u32, state, CMS, "the state of an existing id") \
	F(L, u32, timeout_ms, DEC, "the time allowed for resolving") \
	F(L, u8, responder_resources, DEC, "reads and atomics accepted from the peer") \
	F(L, u8, initiator_depth, DEC, "reads and atomics sent to the peer") \
	F(L, u8, retry_count, DEC, "retries after a timeout") \
	F(L, u8, rnr_retry_count, DEC, "retries that the peer makes after receiver-not-ready")
/* clang-format on */

#endif

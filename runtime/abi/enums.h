/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Each enum's names, listed once, with the numbers that records store. These never change. They
 * equal libibverbs' and librdmacm's where those have the name; kernel code maps by name, since the
 * kernel's own numbers have moved.
 */
#ifndef IBTAP_ABI_ENUMS_H
#define IBTAP_ABI_ENUMS_H

/* clang-format off */
#define IBTAP_WR_OPCODES(X) \
	X(RDMA_WRITE, 0) \
	X(RDMA_WRITE_WITH_IMM, 1) \
	X(SEND, 2) \
	X(SEND_WITH_IMM, 3) \
	X(RDMA_READ, 4) \
	X(ATOMIC_CMP_AND_SWP, 5) \
	X(ATOMIC_FETCH_AND_ADD, 6) \
	X(LOCAL_INV, 7) \
	X(BIND_MW, 8) \
	X(SEND_WITH_INV, 9) \
	X(LSO, 10) \
	X(RDMA_READ_WITH_INV, 11) \
	X(MASKED_ATOMIC_CMP_AND_SWP, 12) \
	X(MASKED_ATOMIC_FETCH_AND_ADD, 13) \
	X(FLUSH, 14) \
	X(ATOMIC_WRITE, 15) \
	X(REG_MR, 32) \
	X(REG_MR_INTEGRITY, 33) \
	X(RESERVED1, 240) \
	X(RESERVED2, 241) \
	X(RESERVED3, 242) \
	X(RESERVED4, 243) \
	X(RESERVED5, 244) \
	X(RESERVED6, 245) \
	X(RESERVED7, 246) \
	X(RESERVED8, 247) \
	X(RESERVED9, 248) \
	X(RESERVED10, 249)

#define IBTAP_WC_OPCODES(X) \
	X(SEND, 0) \
	X(RDMA_WRITE, 1) \
	X(RDMA_READ, 2) \
	X(COMP_SWAP, 3) \
	X(FETCH_ADD, 4) \
	X(BIND_MW, 5) \
	X(LOCAL_INV, 6) \
	X(LSO, 7) \
	X(FLUSH, 8) \
	X(ATOMIC_WRITE, 9) \
	X(REG_MR, 10) \
	X(MASKED_COMP_SWAP, 11) \
	X(MASKED_FETCH_ADD, 12) \
	X(RECV, 128) \
	X(RECV_RDMA_WITH_IMM, 129)

/* Only programs have the rest. */
#define IBTAP_ALL_WC_OPCODES(X) \
	IBTAP_WC_OPCODES(X) \
	X(TM_ADD, 130) \
	X(TM_DEL, 131) \
	X(TM_SYNC, 132) \
	X(TM_RECV, 133) \
	X(TM_NO_TAG, 134) \
	X(DRIVER1, 135) \
	X(DRIVER2, 136) \
	X(DRIVER3, 137)

#define IBTAP_WC_STATUSES(X) \
	X(SUCCESS, 0) \
	X(LOC_LEN_ERR, 1) \
	X(LOC_QP_OP_ERR, 2) \
	X(LOC_EEC_OP_ERR, 3) \
	X(LOC_PROT_ERR, 4) \
	X(WR_FLUSH_ERR, 5) \
	X(MW_BIND_ERR, 6) \
	X(BAD_RESP_ERR, 7) \
	X(LOC_ACCESS_ERR, 8) \
	X(REM_INV_REQ_ERR, 9) \
	X(REM_ACCESS_ERR, 10) \
	X(REM_OP_ERR, 11) \
	X(RETRY_EXC_ERR, 12) \
	X(RNR_RETRY_EXC_ERR, 13) \
	X(LOC_RDD_VIOL_ERR, 14) \
	X(REM_INV_RD_REQ_ERR, 15) \
	X(REM_ABORT_ERR, 16) \
	X(INV_EECN_ERR, 17) \
	X(INV_EEC_STATE_ERR, 18) \
	X(FATAL_ERR, 19) \
	X(RESP_TIMEOUT_ERR, 20) \
	X(GENERAL_ERR, 21)

#define IBTAP_QP_STATES(X) \
	X(RESET, 0) \
	X(INIT, 1) \
	X(RTR, 2) \
	X(RTS, 3) \
	X(SQD, 4) \
	X(SQE, 5) \
	X(ERR, 6)

#define IBTAP_QP_TYPES(X) \
	X(SMI, 0) \
	X(GSI, 1) \
	X(RC, 2) \
	X(UC, 3) \
	X(UD, 4) \
	X(RAW_IPV6, 5) \
	X(RAW_ETHERTYPE, 6) \
	X(RAW_PACKET, 8) \
	X(XRC_INI, 9) \
	X(XRC_TGT, 10) \
	X(DRIVER, 255) \
	X(RESERVED1, 4096) \
	X(RESERVED2, 4097) \
	X(RESERVED3, 4098) \
	X(RESERVED4, 4099) \
	X(RESERVED5, 4100) \
	X(RESERVED6, 4101) \
	X(RESERVED7, 4102) \
	X(RESERVED8, 4103) \
	X(RESERVED9, 4104) \
	X(RESERVED10, 4105)

#define IBTAP_ASYNC_EVENTS(X) \
	X(CQ_ERR, 0) \
	X(QP_FATAL, 1) \
	X(QP_REQ_ERR, 2) \
	X(QP_ACCESS_ERR, 3) \
	X(COMM_EST, 4) \
	X(SQ_DRAINED, 5) \
	X(PATH_MIG, 6) \
	X(PATH_MIG_ERR, 7) \
	X(DEVICE_FATAL, 8) \
	X(PORT_ACTIVE, 9) \
	X(PORT_ERR, 10) \
	X(LID_CHANGE, 11) \
	X(PKEY_CHANGE, 12) \
	X(SM_CHANGE, 13) \
	X(SRQ_ERR, 14) \
	X(SRQ_LIMIT_REACHED, 15) \
	X(QP_LAST_WQE_REACHED, 16) \
	X(CLIENT_REREGISTER, 17) \
	X(GID_CHANGE, 18) \
	X(WQ_FATAL, 19) \
	X(DEVICE_SPEED_CHANGE, 20)

#define IBTAP_CM_EVENTS(X) \
	X(ADDR_RESOLVED, 0) \
	X(ADDR_ERROR, 1) \
	X(ROUTE_RESOLVED, 2) \
	X(ROUTE_ERROR, 3) \
	X(CONNECT_REQUEST, 4) \
	X(CONNECT_RESPONSE, 5) \
	X(CONNECT_ERROR, 6) \
	X(UNREACHABLE, 7) \
	X(REJECTED, 8) \
	X(ESTABLISHED, 9) \
	X(DISCONNECTED, 10) \
	X(DEVICE_REMOVAL, 11) \
	X(MULTICAST_JOIN, 12) \
	X(MULTICAST_ERROR, 13) \
	X(ADDR_CHANGE, 14) \
	X(TIMEWAIT_EXIT, 15) \
	X(ADDRINFO_RESOLVED, 16) \
	X(ADDRINFO_ERROR, 17) \
	X(USER, 18) \
	X(INTERNAL, 19)

#define IBTAP_CM_STATES(X) \
	X(IDLE, 0) \
	X(ADDR_QUERY, 1) \
	X(ADDR_RESOLVED, 2) \
	X(ROUTE_QUERY, 3) \
	X(ROUTE_RESOLVED, 4) \
	X(CONNECT, 5) \
	X(DISCONNECT, 6) \
	X(ADDR_BOUND, 7) \
	X(LISTEN, 8) \
	X(DEVICE_REMOVAL, 9) \
	X(DESTROYING, 10)

#define IBTAP_MR_TYPES(X) \
	X(MEM_REG, 0) \
	X(SG_GAPS, 1) \
	X(DM, 2) \
	X(USER, 3) \
	X(DMA, 4) \
	X(INTEGRITY, 5)

#define IBTAP_DMA_DIRECTIONS(X) \
	X(BIDIRECTIONAL, 0) \
	X(TO_DEVICE, 1) \
	X(FROM_DEVICE, 2) \
	X(NONE, 3)

#define IBTAP_PORT_STATES(X) \
	X(NOP, 0) \
	X(DOWN, 1) \
	X(INIT, 2) \
	X(ARMED, 3) \
	X(ACTIVE, 4) \
	X(ACTIVE_DEFER, 5)

#define IBTAP_LINK_LAYERS(X) \
	X(INFINIBAND, 1) \
	X(ETHERNET, 2)

#define IBTAP_GID_TYPES(X) \
	X(IB, 0) \
	X(ROCE_V1, 1) \
	X(ROCE_V2, 2)

#define IBTAP_QUEUES(X) \
	X(SEND, 0) \
	X(RECV, 1) \
	X(SRQ, 2)

#define IBTAP_RING_KINDS(X) \
	X(DATA, 0) \
	X(CONTROL, 1)

#define IBTAP_ROLES(X) \
	X(NVME_HOST, 1) \
	X(NVME_TARGET, 2) \
	X(NFS_CLIENT, 3) \
	X(NFS_SERVER, 4)

#define IBTAP_NOTICES(X) \
	X(NOT_COVERED, 1) \
	X(NOT_VISIBLE, 2) \
	X(LEFT_OUT, 3) \
	X(FILTERED, 4) \
	X(CUT, 5) \
	X(UNREADABLE, 6) \
	X(ENDED_EARLY, 7) \
	X(DRIVER_ARMED, 8) \
	X(DRIVER_GONE, 9) \
	X(PROBES_OFF, 10) \
	X(PROBES_ON, 11) \
	X(NO_MATCH, 12) \
	X(KEYS_HIDDEN, 13)

#define IBTAP_SEND_FLAGS(X) \
	X(FENCE, 0x1) \
	X(SIGNALED, 0x2) \
	X(SOLICITED, 0x4) \
	X(INLINE, 0x8) \
	X(IP_CSUM, 0x10)

#define IBTAP_WC_FLAGS(X) \
	X(GRH, 0x1) \
	X(WITH_IMM, 0x2) \
	X(IP_CSUM_OK, 0x4) \
	X(WITH_INV, 0x8)

#define IBTAP_ACCESS_FLAGS(X) \
	X(LOCAL_WRITE, 0x1) \
	X(REMOTE_WRITE, 0x2) \
	X(REMOTE_READ, 0x4) \
	X(REMOTE_ATOMIC, 0x8) \
	X(MW_BIND, 0x10) \
	X(ZERO_BASED, 0x20) \
	X(ON_DEMAND, 0x40) \
	X(HUGETLB, 0x80) \
	X(FLUSH_GLOBAL, 0x100) \
	X(FLUSH_PERSISTENT, 0x200) \
	X(RELAXED_ORDERING, 0x100000)

#define IBTAP_QP_ATTRS(X) \
	X(STATE, 0x1) \
	X(CUR_STATE, 0x2) \
	X(EN_SQD_ASYNC_NOTIFY, 0x4) \
	X(ACCESS_FLAGS, 0x8) \
	X(PKEY_INDEX, 0x10) \
	X(PORT, 0x20) \
	X(QKEY, 0x40) \
	X(AV, 0x80) \
	X(PATH_MTU, 0x100) \
	X(TIMEOUT, 0x200) \
	X(RETRY_CNT, 0x400) \
	X(RNR_RETRY, 0x800) \
	X(RQ_PSN, 0x1000) \
	X(MAX_QP_RD_ATOMIC, 0x2000) \
	X(ALT_PATH, 0x4000) \
	X(MIN_RNR_TIMER, 0x8000) \
	X(SQ_PSN, 0x10000) \
	X(MAX_DEST_RD_ATOMIC, 0x20000) \
	X(PATH_MIG_STATE, 0x40000) \
	X(CAP, 0x80000) \
	X(DEST_QPN, 0x100000) \
	X(RATE_LIMIT, 0x2000000)

/* One of the first six, with any of the rest. */
#define IBTAP_ACTIVITY_FLAGS(X) \
	X(RUNNING, 0x1) \
	X(NAPPING, 0x2) \
	X(ASLEEP, 0x4) \
	X(IN_KERNEL, 0x8) \
	X(STOPPED, 0x10) \
	X(EXITING, 0x20) \
	X(OTHERS_RUN, 0x100) \
	X(FILE_IO, 0x200)

/* X(name, list): the list gives the constants IBTAP_name_VALUE, such as IBTAP_WR_SEND. */
#define IBTAP_ENUMS(X) \
	X(WR, IBTAP_WR_OPCODES) \
	X(WC, IBTAP_ALL_WC_OPCODES) \
	X(STATUS, IBTAP_WC_STATUSES) \
	X(QPS, IBTAP_QP_STATES) \
	X(QPT, IBTAP_QP_TYPES) \
	X(ASYNC, IBTAP_ASYNC_EVENTS) \
	X(CM, IBTAP_CM_EVENTS) \
	X(CMS, IBTAP_CM_STATES) \
	X(MRT, IBTAP_MR_TYPES) \
	X(DMA, IBTAP_DMA_DIRECTIONS) \
	X(PORT, IBTAP_PORT_STATES) \
	X(LINK, IBTAP_LINK_LAYERS) \
	X(GID, IBTAP_GID_TYPES) \
	X(QUEUE, IBTAP_QUEUES) \
	X(RING, IBTAP_RING_KINDS) \
	X(NOTICE, IBTAP_NOTICES)

#define IBTAP_FLAG_SETS(X) \
	X(SEND, IBTAP_SEND_FLAGS) \
	X(WCF, IBTAP_WC_FLAGS) \
	X(ACCESS, IBTAP_ACCESS_FLAGS) \
	X(ATTR, IBTAP_QP_ATTRS) \
	X(ACTIVITY, IBTAP_ACTIVITY_FLAGS)

/* Programs hold each list's place in this order, so a new enum goes at the end. */
#define IBTAP_ALL_NAMES(ENUM, FLAG_SET) \
	IBTAP_ENUMS(ENUM) IBTAP_FLAG_SETS(FLAG_SET) \
	ENUM(ROLE, IBTAP_ROLES)

#define IBTAP_DEFINE_WR(name, value) IBTAP_WR_##name = value,
#define IBTAP_DEFINE_WC(name, value) IBTAP_WC_##name = value,
#define IBTAP_DEFINE_STATUS(name, value) IBTAP_STATUS_##name = value,
#define IBTAP_DEFINE_QPS(name, value) IBTAP_QPS_##name = value,
#define IBTAP_DEFINE_QPT(name, value) IBTAP_QPT_##name = value,
#define IBTAP_DEFINE_ASYNC(name, value) IBTAP_ASYNC_##name = value,
#define IBTAP_DEFINE_CM(name, value) IBTAP_CM_##name = value,
#define IBTAP_DEFINE_CMS(name, value) IBTAP_CMS_##name = value,
#define IBTAP_DEFINE_MRT(name, value) IBTAP_MRT_##name = value,
#define IBTAP_DEFINE_DMA(name, value) IBTAP_DMA_##name = value,
#define IBTAP_DEFINE_PORT(name, value) IBTAP_PORT_##name = value,
#define IBTAP_DEFINE_LINK(name, value) IBTAP_LINK_##name = value,
#define IBTAP_DEFINE_GID(name, value) IBTAP_GID_##name = value,
#define IBTAP_DEFINE_QUEUE(name, value) IBTAP_QUEUE_##name = value,
#define IBTAP_DEFINE_RING(name, value) IBTAP_RING_##name = value,
#define IBTAP_DEFINE_NOTICE(name, value) IBTAP_NOTICE_##name = value,
#define IBTAP_DEFINE_ROLE(name, value) IBTAP_ROLE_##name = value,
#define IBTAP_DEFINE_SEND(name, value) IBTAP_SEND_##name = value,
#define IBTAP_DEFINE_WCF(name, value) IBTAP_WCF_##name = value,
#define IBTAP_DEFINE_ACCESS(name, value) IBTAP_ACCESS_##name = value,
#define IBTAP_DEFINE_ATTR(name, value) IBTAP_ATTR_##name = value,
#define IBTAP_DEFINE_ACTIVITY(name, value) IBTAP_ACTIVITY_##name = value,
#define IBTAP_DEFINE_ENUM(name, list) enum { list(IBTAP_DEFINE_##name) };

IBTAP_ALL_NAMES(IBTAP_DEFINE_ENUM, IBTAP_DEFINE_ENUM)
/* clang-format on */

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The records, described once. The structs, the trace file's self-description, every output format
 * and the format's page are made from these tables.
 *
 * A record is a header, the fields of its layout, and a tail that fills the rest of its size.
 * F(layout, type, name, format, meaning) is one field. A format is DEC, HEX, ERRNO (positive),
 * CODE (an address that a symbol record names), TEXT, GID, ENDPOINT, PAD, or the name of an enum or
 * flag set in enums.h (GID_TYPE for GID). Add fields and events freely, but never rename one or
 * reuse an event's number: old traces are matched by name.
 */
#ifndef IBTAP_ABI_RECORDS_H
#define IBTAP_ABI_RECORDS_H

#include "types.h"
#include "enums.h"
#include "fields_control.h"
#include "fields_data.h"
#include "fields_meta.h"
#include "fields_user.h"

/* clang-format off */
/* X(layout, tail). The tail is NONE, SGES, STACK (code addresses, innermost first) or TEXT. */
#define IBTAP_LAYOUTS(X) \
	X(send, SGES) \
	X(recv, SGES) \
	X(refusal, NONE) \
	X(doorbell, NONE) \
	X(completion, NONE) \
	X(map, NONE) \
	X(port, NONE) \
	X(gid, NONE) \
	X(pd, NONE) \
	X(cq, NONE) \
	X(srq, NONE) \
	X(qp, NONE) \
	X(qp_change, STACK) \
	X(mr, STACK) \
	X(async, NONE) \
	X(cm, NONE) \
	X(none, TEXT) \
	X(loss, NONE) \
	X(notice, TEXT) \
	X(symbol, TEXT) \
	IBTAP_USER_LAYOUTS(X)

/* X(number, event, layout, meaning) */
#define IBTAP_EVENTS(X) \
	X(1, post_send, send, "a request was handed to a send queue") \
	X(2, post_recv, recv, "a request was handed to a receive queue") \
	X(3, post_srq_recv, recv, "a request was handed to an SRQ") \
	X(4, post_refused, refusal, "the call that posted the latest requests failed") \
	X(5, doorbell, doorbell, "a program told a software driver of requests in shared memory") \
	X(6, completion, completion, "a poll returned a completion") \
	X(7, mr_map, map, "the kernel pointed an MR at memory") \
	X(8, dma_map, map, "NFS/RDMA mapped an MR") \
	X(9, dma_unmap, map, "NFS/RDMA unmapped an MR") \
	X(16, port, port, "a port, as the recording found it") \
	X(17, gid, gid, "an entry of a port's GID table") \
	X(18, device_add, none, "a device came") \
	X(19, device_remove, none, "a device is going") \
	X(20, pd_alloc, pd, "a PD was made") \
	X(21, pd_dealloc, pd, "a PD was freed") \
	X(22, pd_existing, pd, "a PD is older than the recording") \
	X(24, cq_create, cq, "a CQ was made") \
	X(25, cq_resize, cq, "a CQ was resized") \
	X(26, cq_destroy, cq, "a CQ was destroyed") \
	X(27, cq_existing, cq, "a CQ is older than the recording") \
	X(28, srq_create, srq, "an SRQ was made") \
	X(29, srq_modify, srq, "an SRQ's depth or limit was set") \
	X(30, srq_destroy, srq, "an SRQ was destroyed") \
	X(31, srq_existing, srq, "an SRQ is older than the recording") \
	X(32, qp_create, qp, "a QP was made") \
	X(33, modify_qp, qp_change, "a QP was modified, or the change refused") \
	X(34, qp_destroy, qp, "a QP was destroyed") \
	X(35, qp_existing, qp, "a QP is older than the recording") \
	X(36, mr_reg, mr, "memory was registered") \
	X(37, mr_dereg, mr, "memory was deregistered") \
	X(38, mr_existing, mr, "an MR is older than the recording") \
	X(40, async_event, async, "an asynchronous event") \
	X(48, cm_create_id, cm, "an rdma_cm id was made") \
	X(49, cm_destroy_id, cm, "an rdma_cm id was destroyed") \
	X(50, cm_resolve_addr, cm, "rdma_resolve_addr was called") \
	X(51, cm_resolve_route, cm, "rdma_resolve_route was called") \
	X(52, cm_listen, cm, "rdma_listen was called") \
	X(53, cm_connect, cm, "rdma_connect was called") \
	X(54, cm_accept, cm, "rdma_accept was called") \
	X(55, cm_reject, cm, "rdma_reject was called") \
	X(56, cm_disconnect, cm, "rdma_disconnect was called") \
	X(57, cm_join_multicast, cm, "rdma_join_multicast was called") \
	X(58, cm_leave_multicast, cm, "rdma_leave_multicast was called") \
	X(59, cm_event, cm, "rdma_cm delivered an event") \
	X(60, cm_existing, cm, "an rdma_cm id is older than the recording") \
	X(80, mark, none, "a script's note") \
	X(81, loss, loss, "events were overwritten before they were read, just before this point") \
	X(82, skipped, loss, "calls went unrecorded, each with an unknown number of events") \
	X(83, notice, notice, "something that the recording cannot see, in words") \
	X(84, symbol, symbol, "the name of a code address") \
	IBTAP_USER_EVENTS(X)
/* clang-format on */

enum {
	IBTAP_NAME_SIZE = 20,	 /* a longer name is cut, and ends in '~' */
	IBTAP_RECORD_MAX = 1024, /* fits the smallest ring */
	IBTAP_SGES_MAX = 32,
	IBTAP_STACK_MAX = 32,
	IBTAP_TEXT_MAX = 512,
};

enum ibtap_side {
	IBTAP_SIDE_KERNEL,
	IBTAP_SIDE_USER
};

/* An address family as in sockaddr (0 if unset), a port in host order, and the address's bytes. */
struct ibtap_endpoint {
	uint16_t family;
	uint16_t port;
	uint8_t address[16];
};

struct ibtap_sge {
	uint64_t addr;
	uint32_t length;
	uint32_t lkey;
};

typedef uint8_t ibtap_u8;
typedef uint32_t ibtap_u32;
typedef int32_t ibtap_s32;
typedef uint64_t ibtap_u64;
typedef uint8_t ibtap_gid[16];
typedef struct ibtap_endpoint ibtap_endpoint;
typedef char ibtap_name[IBTAP_NAME_SIZE]; /* padded with NULs; a full one has none */

/* Whose queue an event is about. An empty name is unknown. */
struct ibtap_origin {
	uint32_t pid; /* the owning process; 0 for a kernel user */
	uint32_t tid; /* the calling thread, on the user side */
	ibtap_name device;
	ibtap_name owner;
};

struct ibtap_record {
	uint64_t ts;	 /* CLOCK_MONOTONIC, in ns */
	uint32_t absent; /* bit n: field n is unknown or does not apply, and holds 0 */
	uint16_t size;	 /* of the whole record, a multiple of 8; a TEXT tail is padded with NULs */
	uint8_t type;	 /* enum ibtap_event_type */
	uint8_t side;	 /* enum ibtap_side */
	struct ibtap_origin origin;
};

/* clang-format off */
#define IBTAP_DEFINE_EVENT(number, event, layout, meaning) IBTAP_EVENT_##event = number,
enum ibtap_event_type { IBTAP_EVENTS(IBTAP_DEFINE_EVENT) };

#define IBTAP_TAIL_NONE
#define IBTAP_TAIL_SGES struct ibtap_sge sges[];
#define IBTAP_TAIL_STACK uint64_t stack[];
#define IBTAP_TAIL_TEXT char text[];
#define IBTAP_DEFINE_MEMBER(layout, type, name, format, meaning) ibtap_##type name;
#define IBTAP_DEFINE_INDEX(layout, type, name, format, meaning) IBTAP_INDEX_##layout##_##name,
#define IBTAP_ADD_SIZE(layout, type, name, format, meaning) + sizeof(ibtap_##type)

/* Defines struct ibtap_LAYOUT_record. A hole in one would leak kernel memory. */
#define IBTAP_DEFINE_LAYOUT(layout, tail) \
	struct ibtap_##layout##_record { \
		struct ibtap_record head; \
		IBTAP_FIELDS_##layout(IBTAP_DEFINE_MEMBER, layout) \
		IBTAP_TAIL_##tail \
	}; \
	enum { IBTAP_FIELDS_##layout(IBTAP_DEFINE_INDEX, layout) IBTAP_FIELD_COUNT_##layout }; \
	typedef char ibtap_##layout##_has_no_hole_and_at_most_32_fields[ \
		sizeof(struct ibtap_##layout##_record) == \
		sizeof(struct ibtap_record) IBTAP_FIELDS_##layout(IBTAP_ADD_SIZE, layout) && \
		IBTAP_FIELD_COUNT_##layout <= 32 ? 1 : -1];
IBTAP_LAYOUTS(IBTAP_DEFINE_LAYOUT)

/* Changes when a layout does, so that a ring's writer and reader can tell that they disagree. */
#define IBTAP_MIX_FIELD(layout, type, name, format, meaning) \
	+ offsetof(struct ibtap_##layout##_record, name) * sizeof(#layout #name #name)
#define IBTAP_MIX_LAYOUT(layout, tail) IBTAP_FIELDS_##layout(IBTAP_MIX_FIELD, layout)
enum { IBTAP_LAYOUT_SIGNATURE = sizeof(struct ibtap_record) IBTAP_LAYOUTS(IBTAP_MIX_LAYOUT) };
/* clang-format on */

#define IBTAP_BIT(layout, field) (1u << IBTAP_INDEX_##layout##_##field)
#define IBTAP_ALL_FIELDS(layout) ((uint32_t)((1ull << IBTAP_FIELD_COUNT_##layout) - 1))
#define IBTAP_HAS(record, layout, field) (!((record)->head.absent & IBTAP_BIT(layout, field)))
#define IBTAP_SET(record, layout, field, value) \
	((record)->field = (value), (record)->head.absent &= ~IBTAP_BIT(layout, field))
#define IBTAP_TAIL_BYTES(record) ((record)->head.size - sizeof(*(record)))

/* Copies a name of at most `size` bytes into a record's field. */
static inline void ibtap_set_name(char *field, const char *name, size_t size)
{
	size_t length = 0;

	for (; length < IBTAP_NAME_SIZE && length < size && name[length]; length++)
		field[length] = name[length];
	if (length == IBTAP_NAME_SIZE && length < size && name[length])
		field[length - 1] = '~';
	while (length < IBTAP_NAME_SIZE)
		field[length++] = 0;
}

static inline int ibtap_name_letter(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A' + 'a';
	return letter == '-' ? '_' : letter;
}

/* Whether a record's field holds a name as someone typed it: in either case, with '-' for '_'. */
static inline bool ibtap_name_is(const char *field, const char *typed)
{
	size_t i;

	for (i = 0; i < IBTAP_NAME_SIZE; i++) {
		if (ibtap_name_letter(field[i]) != ibtap_name_letter(typed[i]))
			return i == IBTAP_NAME_SIZE - 1 && field[i] == '~' && typed[i];
		if (!field[i])
			return true;
	}
	return true;
}

#endif

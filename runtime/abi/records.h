/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The records, described once. The structs, the trace file's self-description, every output format
 * and the format's page are made from these tables.
 *
 * A record is a header, the fields of its layout, and a tail that fills the rest of its size.
 * F(layout, type, name, format, meaning) is one field. A format is DEC, HEX, ERRNO (positive),
 * CODE (an address that a symbol record names), TEXT, GID, ENDPOINT, PAD, or the name of an enum or
 * flag set in enums.h (GID_TYPE for GID). Add layouts and events freely. Never change a released
 * layout, rename an event or reuse its number: programs hold the structs, and traces the names.
 */
#ifndef IBTAP_ABI_RECORDS_H
#define IBTAP_ABI_RECORDS_H

#include "types.h"
#include "enums.h"
#include "fields_calls.h"
#include "fields_control.h"
#include "fields_data.h"
#include "fields_meta.h"
#include "fields_process.h"
#include "fields_storage.h"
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
	IBTAP_USER_LAYOUTS(X) \
	IBTAP_PROCESS_LAYOUTS(X) \
	IBTAP_STORAGE_LAYOUTS(X) \
	IBTAP_CALL_LAYOUTS(X) \
	X(value, TEXT) \
	X(python_stack, TEXT) \
	X(ring_look, NONE) \
	X(address, NONE) \
	X(card_clock, NONE) \
	X(ring_copy, TEXT) \
	X(firmware_refusal, NONE) \
	X(call_end, NONE) \
	X(poll_wait, NONE) \
	X(port_facts, NONE) \
	X(process_node, NONE) \
	X(no_rdma, STACK) \
	X(kernel_log, TEXT) \
	X(nvme_path, NONE) \
	X(pages, STACK) \
	X(change, STACK)

/*
 * ROW(X, number, event, layout, ring, side, life, meaning)
 *
 * ring: DATA is the data path, which --control-only leaves out. EITHER may come with every request,
 *   so it shares the data ring if there is one. The rest is CONTROL.
 * side: whose rings may hold it: KERNEL, USER or BOTH. With NEITHER, only the puller makes it.
 * life: it MAKES, CHANGES or ENDS the object that it names, and the flight recorder keeps it while
 *   that lives. Otherwise it is KEPT while there is room, or too frequent for that and so BRIEF.
 */
#define IBTAP_EVENT_TABLE(ROW, X) \
	ROW(X, 1, post_send, send, DATA, BOTH, BRIEF, "a request was handed to a send queue") \
	ROW(X, 2, post_recv, recv, DATA, BOTH, BRIEF, "a request was handed to a receive queue") \
	ROW(X, 3, post_srq_recv, recv, DATA, BOTH, BRIEF, "a request was handed to an SRQ") \
	ROW(X, 4, post_refused, refusal, DATA, BOTH, BRIEF, "the call that posted the latest requests failed") \
	ROW(X, 5, doorbell, doorbell, DATA, KERNEL, BRIEF, "a program told a software driver of requests in shared memory") \
	ROW(X, 6, completion, completion, DATA, BOTH, BRIEF, "a poll returned a completion") \
	ROW(X, 7, mr_map, map, DATA, KERNEL, BRIEF, "the kernel pointed an MR at memory") \
	ROW(X, 8, dma_map, map, DATA, KERNEL, BRIEF, "NFS/RDMA mapped an MR") \
	ROW(X, 9, dma_unmap, map, DATA, KERNEL, BRIEF, "NFS/RDMA unmapped an MR") \
	ROW(X, 10, command_start, command, DATA, KERNEL, BRIEF, "an NVMe command or an NFS call began at this end") \
	ROW(X, 11, command_done, command, DATA, KERNEL, BRIEF, "this end finished it") \
	ROW(X, 12, command_existing, command, EITHER, KERNEL, BRIEF, "a host's command is older than the recording; queued_ns is its age, and an NVMe command has a wr_id until its send has completed") \
	ROW(X, 13, nvme_path, nvme_path, CONTROL, NEITHER, MAKES, "a controller's way to a namespace: at the start, and when it has changed") \
	ROW(X, 14, kernel_log, kernel_log, CONTROL, NEITHER, KEPT, "a line of the kernel's log about an RDMA driver or one of its users") \
	ROW(X, 15, port_counter, port_counter, CONTROL, NEITHER, BRIEF, "a port's counter: at the start, and when it has changed") \
	ROW(X, 16, port, port, CONTROL, USER, MAKES, "a port, as the recording found it") \
	ROW(X, 17, gid, gid, CONTROL, USER, MAKES, "an entry of a port's GID table") \
	ROW(X, 18, device_add, none, CONTROL, KERNEL, KEPT, "a device came") \
	ROW(X, 19, device_remove, none, CONTROL, KERNEL, KEPT, "a device is going") \
	ROW(X, 20, pd_alloc, pd, CONTROL, BOTH, MAKES, "a PD was made") \
	ROW(X, 21, pd_dealloc, pd, CONTROL, BOTH, ENDS, "a PD was freed") \
	ROW(X, 22, pd_existing, pd, CONTROL, USER, MAKES, "a PD is older than the recording") \
	ROW(X, 23, gid_removed, gid, CONTROL, NEITHER, ENDS, "an entry has left a port's GID table") \
	ROW(X, 24, cq_create, cq, CONTROL, BOTH, MAKES, "a CQ was made") \
	ROW(X, 25, cq_resize, cq, CONTROL, BOTH, CHANGES, "a CQ was resized") \
	ROW(X, 26, cq_destroy, cq, CONTROL, BOTH, ENDS, "a CQ was destroyed") \
	ROW(X, 27, cq_existing, cq, CONTROL, NEITHER, MAKES, "a CQ is older than the recording") \
	ROW(X, 28, srq_create, srq, CONTROL, BOTH, MAKES, "an SRQ was made") \
	ROW(X, 29, srq_modify, srq, CONTROL, BOTH, CHANGES, "an SRQ's depth or limit was set") \
	ROW(X, 30, srq_destroy, srq, CONTROL, BOTH, ENDS, "an SRQ was destroyed") \
	ROW(X, 31, srq_existing, srq, CONTROL, NEITHER, MAKES, "an SRQ is older than the recording") \
	ROW(X, 32, qp_create, qp, CONTROL, BOTH, MAKES, "a QP was made") \
	ROW(X, 33, modify_qp, qp_change, CONTROL, BOTH, CHANGES, "a QP was modified, or the change refused") \
	ROW(X, 34, qp_destroy, qp, CONTROL, BOTH, ENDS, "a QP was destroyed") \
	ROW(X, 35, qp_existing, qp, CONTROL, BOTH, MAKES, "a QP is older than the recording") \
	ROW(X, 36, mr_reg, mr, CONTROL, BOTH, MAKES, "memory was registered") \
	ROW(X, 37, mr_dereg, mr, CONTROL, BOTH, ENDS, "memory was deregistered") \
	ROW(X, 38, mr_existing, mr, CONTROL, USER, MAKES, "an MR is older than the recording") \
	ROW(X, 39, qp_role, qp_role, CONTROL, KERNEL, CHANGES, "what a QP of NVMe-oF or NFS is for") \
	ROW(X, 40, async_event, async, CONTROL, BOTH, KEPT, "an asynchronous event") \
	ROW(X, 48, cm_create_id, cm, CONTROL, BOTH, MAKES, "an rdma_cm id was made") \
	ROW(X, 49, cm_destroy_id, cm, CONTROL, BOTH, ENDS, "an rdma_cm id was destroyed") \
	ROW(X, 50, cm_resolve_addr, cm, CONTROL, BOTH, CHANGES, "rdma_resolve_addr was called") \
	ROW(X, 51, cm_resolve_route, cm, CONTROL, BOTH, CHANGES, "rdma_resolve_route was called") \
	ROW(X, 52, cm_listen, cm, CONTROL, BOTH, CHANGES, "rdma_listen was called") \
	ROW(X, 53, cm_connect, cm, CONTROL, BOTH, CHANGES, "rdma_connect was called") \
	ROW(X, 54, cm_accept, cm, CONTROL, BOTH, CHANGES, "rdma_accept was called") \
	ROW(X, 55, cm_reject, cm, CONTROL, BOTH, CHANGES, "rdma_reject was called") \
	ROW(X, 56, cm_disconnect, cm, CONTROL, BOTH, CHANGES, "rdma_disconnect was called") \
	ROW(X, 57, cm_join_multicast, cm, CONTROL, BOTH, KEPT, "rdma_join_multicast was called") \
	ROW(X, 58, cm_leave_multicast, cm, CONTROL, BOTH, KEPT, "rdma_leave_multicast was called") \
	ROW(X, 59, cm_event, cm, CONTROL, BOTH, CHANGES, "rdma_cm delivered an event") \
	ROW(X, 60, cm_existing, cm, CONTROL, NEITHER, KEPT, "an rdma_cm id is older than the recording") \
	ROW(X, 61, cm_reject_reason, reject_reason, CONTROL, KERNEL, KEPT, "why NVMe or SRP made the reject that follows") \
	ROW(X, 80, mark, none, CONTROL, KERNEL, BRIEF, "a script's note") \
	ROW(X, 81, loss, loss, CONTROL, NEITHER, KEPT, "events were overwritten before they were read, just before this point") \
	ROW(X, 82, skipped, loss, CONTROL, NEITHER, BRIEF, "calls went unrecorded, each with an unknown number of events") \
	ROW(X, 83, notice, notice, CONTROL, BOTH, KEPT, "something that the recording cannot see, in words") \
	ROW(X, 84, symbol, symbol, CONTROL, NEITHER, MAKES, "the name of a code address") \
	ROW(X, 85, capture_end, none, CONTROL, KERNEL, BRIEF, "the kernel side stopped recording; unloading it may take seconds more") \
	ROW(X, 86, value, value, EITHER, KERNEL, BRIEF, "a script's number, with its name as the text") \
	IBTAP_USER_EVENT_TABLE(ROW, X)

#define IBTAP_USER_EVENT_TABLE(ROW, X) \
	ROW(X, 96, process_start, process, CONTROL, NEITHER, MAKES, "a process, or a new program in it, came under the library") \
	ROW(X, 97, process_exit, process, CONTROL, NEITHER, ENDS, "it ended, or ran another program") \
	ROW(X, 98, req_notify_cq, cq_call, EITHER, USER, BRIEF, "a CQ was armed") \
	ROW(X, 99, cq_wait, cq_call, EITHER, USER, BRIEF, "a thread began to wait in ibv_get_cq_event") \
	ROW(X, 100, cq_event, cq_call, EITHER, USER, BRIEF, "that call returned") \
	ROW(X, 101, empty_polls, cq_call, EITHER, USER, BRIEF, "a count of polls that found nothing") \
	ROW(X, 102, device_open, context, CONTROL, USER, KEPT, "a process opened a device") \
	ROW(X, 103, device_close, context, CONTROL, USER, KEPT, "it closed the device, and with it what it had made there") \
	ROW(X, 104, ah_create, ah, CONTROL, USER, MAKES, "an address handle was made") \
	ROW(X, 105, ah_destroy, ah, CONTROL, USER, ENDS, "an address handle was destroyed") \
	ROW(X, 106, attach_mcast, mcast, CONTROL, USER, KEPT, "a QP was attached to a multicast group") \
	ROW(X, 107, detach_mcast, mcast, CONTROL, USER, KEPT, "a QP was detached from one") \
	ROW(X, 108, wr_abort, batch, EITHER, USER, BRIEF, "ibv_wr_abort dropped a batch") \
	ROW(X, 109, cm_bind_addr, cm, CONTROL, USER, CHANGES, "rdma_bind_addr was called") \
	ROW(X, 110, cm_establish, cm, CONTROL, USER, CHANGES, "rdma_establish was called") \
	ROW(X, 111, module, module, CONTROL, USER, KEPT, "a file of code that a call stack passes through") \
	ROW(X, 112, destination, destination, DATA, USER, BRIEF, "where the thread's next request on this QP goes") \
	ROW(X, 113, qp_numbered, qp, CONTROL, USER, MAKES, "a DCT, which is made without a number, got one") \
	ROW(X, 114, xrc_srq, xrc_srq, CONTROL, USER, CHANGES, "the SRQ that was just made is for XRC") \
	ROW(X, 115, direct_qp, direct_qp, CONTROL, USER, BRIEF, "a program learnt where an mlx5 QP's ring is, or reset that QP") \
	ROW(X, 116, direct_cq, direct_cq, CONTROL, USER, BRIEF, "a program learnt where an mlx5 CQ's ring is") \
	ROW(X, 117, qp_sample, qp_sample, CONTROL, USER, BRIEF, "such a QP was looked at") \
	ROW(X, 118, cq_sample, cq_sample, CONTROL, USER, BRIEF, "such a CQ was looked at") \
	ROW(X, 119, sampled_error, sampled_error, CONTROL, USER, KEPT, "such a CQ held a QP's first error") \
	ROW(X, 120, process_rank, rank, CONTROL, USER, CHANGES, "a process is a rank of a job") \
	ROW(X, 121, process_state, process_state, CONTROL, NEITHER, BRIEF, "what a process is doing: at each change, and once a second") \
	ROW(X, 122, exit_status, exit_status, CONTROL, NEITHER, KEPT, "how the process ended, just before its process_exit") \
	ROW(X, 123, thread_stack, thread_stack, CONTROL, NEITHER, BRIEF, "where a thread was") \
	ROW(X, 124, qp_progress, qp_progress, CONTROL, NEITHER, BRIEF, "how far a QP's traffic had come") \
	ROW(X, 125, qp_settings, qp_change, CONTROL, KERNEL, CHANGES, "the attributes of a QP that is older than the recording") \
	ROW(X, 126, viewpoint, viewpoint, CONTROL, NEITHER, MAKES, "how the file was made, if not by recording on the host itself") \
	ROW(X, 127, call_begin, call, CONTROL, USER, BRIEF, "a thread entered a control call, whose own record follows when it returns") \
	ROW(X, 128, call_refused, call, CONTROL, USER, KEPT, "a control call that has no record of its own failed") \
	ROW(X, 129, call_detail, call_detail, CONTROL, USER, KEPT, "more about the thread's refused call, whose record follows") \
	ROW(X, 130, device_limits, limits, CONTROL, USER, MAKES, "what a device allows") \
	ROW(X, 131, cm_reject_data, reject_data, CONTROL, USER, KEPT, "how the private data of the reject that follows begins") \
	ROW(X, 132, job_abort, exit_status, CONTROL, USER, KEPT, "the process called MPI_Abort, with this code") \
	ROW(X, 133, python_stack, python_stack, CONTROL, NEITHER, BRIEF, "where a thread's Python code was, after its thread_stack") \
	ROW(X, 134, ring_look, ring_look, DATA, NEITHER, BRIEF, "the process's next requests and completions of thread 0 were read from its rings") \
	ROW(X, 135, address, address, DATA, NEITHER, BRIEF, "where the next such request on this QP goes") \
	ROW(X, 136, card_clock, card_clock, CONTROL, USER, BRIEF, "how fast the clock runs that stamps a device's completions") \
	ROW(X, 137, ring_copy, ring_copy, CONTROL, USER, BRIEF, "the end of such a ring, for the puller alone: no trace holds it") \
	ROW(X, 138, firmware_refusal, firmware_refusal, CONTROL, USER, KEPT, "the DEVX command of the thread's refused call, whose record follows") \
	ROW(X, 139, call_end, call_end, CONTROL, USER, BRIEF, "a control call returned to the program, some time after its own record") \
	ROW(X, 140, poll_wait, poll_wait, DATA, USER, BRIEF, "the thread had polled in vain before its next completion") \
	ROW(X, 141, port_facts, port_facts, CONTROL, NEITHER, MAKES, "what decides a port's speed") \
	ROW(X, 142, process_node, process_node, CONTROL, NEITHER, CHANGES, "the thread that makes most of a process's requests was first seen on this NUMA node") \
	ROW(X, 143, no_rdma, no_rdma, CONTROL, USER, KEPT, "a program looked for RDMA, and found no library or no device") \
	ROW(X, 144, pages_lost, pages, CONTROL, USER, KEPT, "under --check-memory: a program gave up pages that an MR still holds") \
	ROW(X, 145, stale_post, pages, CONTROL, USER, KEPT, "likewise: the stack of the thread's latest post, which was the first to name such pages") \
	ROW(X, 146, fork_fault, pages, CONTROL, USER, KEPT, "likewise: a child touched a page that fork protection had kept from it") \
	ROW(X, 147, buffer_changed, change, EITHER, USER, BRIEF, "likewise: the data of a request in flight is not what it was at its post, whose stack this is")

/* X(number, event, layout, meaning) */
#define IBTAP_EVENTS(X) IBTAP_EVENT_TABLE(IBTAP_EVENT_IN_BRIEF, X)
#define IBTAP_USER_EVENTS(X) IBTAP_USER_EVENT_TABLE(IBTAP_EVENT_IN_BRIEF, X)
#define IBTAP_EVENT_IN_BRIEF(X, number, event, layout, ring, side, life, meaning) \
	X(number, event, layout, meaning)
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
typedef int64_t ibtap_s64;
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

/* clang-format on */

/* It never changes: a released struct keeps its layout, and new facts go into new records. */
enum {
	IBTAP_LAYOUT_SIGNATURE = 384700
};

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

/*
 * Whether a record's field holds a name as someone typed it: in either case, with '-' for '_', and
 * perhaps in full, though the kernel keeps only 15 characters of a program's name.
 */
static inline bool ibtap_name_is(const char *field, const char *typed)
{
	size_t i;

	for (i = 0; i < IBTAP_NAME_SIZE; i++) {
		if (ibtap_name_letter(field[i]) != ibtap_name_letter(typed[i]))
			return (i == 15 && !field[i]) ||
			       (i == IBTAP_NAME_SIZE - 1 && field[i] == '~' && typed[i]);
		if (!field[i])
			return true;
	}
	return true;
}

#endif

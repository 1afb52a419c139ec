/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What ibv_post_send and the ibv_wr_* builders share, and the SDT markers. */
#ifndef IBTAP_PRELOAD_VERBS_REQUESTS_H
#define IBTAP_PRELOAD_VERBS_REQUESTS_H

#include <endian.h>

#include "preload/verbs/hooks.h"
#include "preload/checking/checking.h"
#include "preload/core/memcheck.h"

/* tapset/ofed_user.stp.in names the markers' arguments. */
#ifdef HAVE_SYS_SDT_H
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define MARKER(name, ...) STAP_PROBEV(ibtap, name, __VA_ARGS__)
#else
/* Never called: it only makes a marker's arguments count as used. */
int no_marker(const char *device, ...);
#define MARKER(name, ...) ((void)sizeof(no_marker(__VA_ARGS__)))
#endif

/* A tracer raises one while it probes that marker. sys/sdt.h sets their names. */
extern HIDDEN unsigned short ibtap_post_send_semaphore, ibtap_post_recv_semaphore;

/* For a recording, memcheck or a marker. If not, a post is only counted. */
HOT bool wants_records(unsigned short marker_semaphore)
{
	return control_block.wants_records || marker_semaphore;
}

/* No send queue is deeper. The provider would refuse a circular chain; we must not hang on it. */
#define CHAIN_MAX (1u << 16)

#define SGE_BYTES(count) ((uint32_t)(count) * (uint32_t)sizeof(struct ibtap_sge))
#define SEND_RECORD_MAX (sizeof(struct ibtap_send_record) + SGE_BYTES(IBTAP_SGES_MAX))

/* The fields that only some opcodes have. */
#define SEND_OPTIONAL                                                                       \
	(IBTAP_BIT(send, remote_addr) | IBTAP_BIT(send, rkey) | IBTAP_BIT(send, imm_data) | \
	 IBTAP_BIT(send, remote_qpn) | IBTAP_BIT(send, mr_length) | IBTAP_BIT(send, access))

HOT void fill_send(struct ibtap_send_record *record, const struct ibv_qp *qp, uint64_t wr_id,
		   uint32_t opcode, uint32_t flags, uint32_t index)
{
	record->wr_id = wr_id;
	record->remote_addr = 0;
	record->qp_num = qp->qp_num;
	record->opcode = opcode;
	record->send_flags = flags;
	record->index = index;
	memset(&record->rkey, 0, sizeof(*record) - offsetof(struct ibtap_send_record, rkey));
}

HOT void put_target(struct ibtap_send_record *record, uint32_t rkey, uint64_t remote_addr)
{
	IBTAP_SET(record, send, rkey, rkey);
	IBTAP_SET(record, send, remote_addr, remote_addr);
}

static inline void put_window(struct ibtap_send_record *record, uint32_t rkey,
			      const struct ibv_mw_bind_info *window)
{
	put_target(record, rkey, window->addr);
	if (window->length <= UINT32_MAX)
		IBTAP_SET(record, send, mr_length, window->length);
	IBTAP_SET(record, send, access, window->mw_access_flags);
}

/* What copy_sges found. A length of SGES_UNREADABLE is unknown. */
struct sge_summary {
	uint64_t length;
	uint32_t kept;
};

#define SGES_UNREADABLE UINT64_MAX

struct sge_summary copy_many_sges(struct ibtap_sge *to, const struct ibv_sge *from, int count,
				  const void *queue, bool sending);

/* Keeps the first IBTAP_SGES_MAX, and adds up the lengths of all. */
HOT struct sge_summary copy_sges(struct ibtap_sge *to, const struct ibv_sge *from, int count,
				 const void *queue, bool sending)
{
	if (unlikely(count != 1 || !from))
		return copy_many_sges(to, from, count, queue, sending);
	memcpy(to, from, sizeof(*to));
	return (struct sge_summary){ from->length, 1 };
}

uint64_t length_of_doubtful_sges(const struct ibv_sge *sges, int count, const void *qp,
				 bool *lacks_length);

/*
 * Of a send. The provider reads up to `granted` SGEs, so that many are safe to read. If the length
 * cannot be had, gives 0 and sets `lacks_length`.
 */
HOT uint64_t length_of_sges(const struct ibv_sge *sges, uint32_t count, uint32_t granted,
			    const void *qp, bool *lacks_length)
{
	uint64_t length = 0;

	if (unlikely(count > granted || !sges))
		return count ? length_of_doubtful_sges(sges, count, qp, lacks_length) : 0;
	for (const struct ibv_sge *end = sges + count; sges < end; sges++)
		length += sges->length;
	return length;
}

/* Completes a send or recv record that has its head, and returns its size. */
#define PUT_SGES(record, layout, from, count, queue, sending)                     \
	({                                                                        \
		struct sge_summary copied =                                       \
			copy_sges((record)->sges, from, count, queue, sending);   \
                                                                                  \
		(record)->num_sge = (count);                                      \
		(record)->length = copied.length;                                 \
		if (unlikely(copied.length == SGES_UNREADABLE)) {                 \
			(record)->length = 0;                                     \
			(record)->head.absent |= IBTAP_BIT(layout, length);       \
		}                                                                 \
		(record)->head.size = sizeof(*(record)) + SGE_BYTES(copied.kept); \
	})

/* It comes just before its request. `value` is an SRQ's number on XRC, else an address handle. */
void record_destination(struct ring *ring, uint64_t ts, const char *device, const struct ibv_qp *qp,
			uint64_t value, uint32_t qkey);
/* A request in a batch has no time yet, and keeps that value in its place; 0 is none. */
#define KEPT_DESTINATION(record) ((record)->head.ts)
#define KEPT_QKEY(record) ((record)->head.origin.tid)

static inline void keep_destination(struct batch *batch, const struct ibv_ah *ah,
				    uint32_t remote_qpn, uint32_t qkey)
{
	if (!batch->latest)
		return;
	IBTAP_SET(batch->latest, send, remote_qpn, remote_qpn);
	KEPT_DESTINATION(batch->latest) = (uintptr_t)ah;
	KEPT_QKEY(batch->latest) = qkey;
}

/* Every send request passes here before the provider has it, with or without a puller. */
HOT void observe_send(const struct ibtap_send_record *record, const struct ibv_qp *qp,
		      const char *device)
{
	MARKER(post_send, device, record->qp_num, record->wr_id, record->opcode, record->send_flags,
	       record->length, record->num_sge, record->remote_addr, record->rkey);
	if (unlikely(is_checking))
		check_send(qp, record);
}

HOT bool completion_has_length(uint32_t opcode)
{
	return ibtap_is_receive(opcode) ||
	       (opcode >= IBV_WC_RDMA_READ && opcode <= IBV_WC_FETCH_ADD);
}

/* Every call that the provider refuses ends here. `index` is NULL if it did not say where. */
void post_refused(const struct ibv_context *context, const void *queue, uint32_t kind, int result,
		  uint32_t requests, const uint32_t *index, uint64_t wr_id);

#endif

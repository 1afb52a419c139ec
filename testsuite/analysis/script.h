/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes synthetic traces of a card, one short call per event. */
#ifndef IBTAP_TEST_SCRIPT_H
#define IBTAP_TEST_SCRIPT_H

#include <endian.h>
#include "trace/synthetic.h"

#define US 1000ull
#define MS 1000000ull
#define SIGNALED IBTAP_SEND_SIGNALED

enum {
	BASE = 0x100000, /* of every MR */
	MR_SIZE = 4096,
	DEPTH = 16,
	ALL_RIGHTS = 0xf,
	LAUNCHER = 99,
	/* Of the two ends that start_pair() makes. */
	NEAR_KEY = 0x100,
	FAR_KEY = 0x200,
};

struct trace {
	struct ibtap_writer *writer;
	struct memory_file file;
};

/* A process with one PD and one CQ, and the QP that the calls below are about. */
struct actor {
	struct trace *trace;
	uint32_t pid, tid, qp_num;
	uint32_t address;
	const char *device;
	uint32_t qp_type;
};

static uint64_t now = NS_PER_SECOND;
static union ibtap_any_record record;

#define SET(layout, field, value) IBTAP_SET(&record.layout, layout, field, value)

/* With no path, the file is in memory. */
static inline void open_script(struct trace *trace, const char *path, const char *host_name,
			       int64_t clock_skew)
{
	struct ibtap_host host = { .start = { now,
					      1700000000 * NS_PER_SECOND + now + clock_skew } };

	strcpy(host.name, host_name);
	strcpy(host.boot_id, host_name);
	if (!path)
		trace->file = memory_file(NULL, 0);
	must(ibtap_writer_open(&trace->writer, path ?: trace->file.path, &host));
}

static inline void begin(const struct actor *actor, enum ibtap_event_type type)
{
	ibtap_record_init(&record, type, actor->pid ? IBTAP_SIDE_USER : IBTAP_SIDE_KERNEL,
			  now += US);
	record.head.origin = (struct ibtap_origin){ actor->pid, actor->tid, "", "synthetic" };
	strcpy(record.head.origin.device, actor->device);
}

static inline void emit(const struct actor *actor)
{
	must(ibtap_writer_add(actor->trace->writer, 0, &record.head));
}

/* A rank of UINT32_MAX is none. */
static inline void start_process(const struct actor *actor, uint32_t rank)
{
	begin(actor, IBTAP_EVENT_process_start);
	SET(process, parent, LAUNCHER);
	emit(actor);
	if (rank == UINT32_MAX)
		return;
	begin(actor, IBTAP_EVENT_process_rank);
	SET(rank, rank, rank);
	emit(actor);
}

static inline void mr(const struct actor *actor, enum ibtap_event_type type, uint32_t key,
		      uint64_t addr)
{
	begin(actor, type);
	SET(mr, iova, addr);
	SET(mr, length, MR_SIZE);
	SET(mr, pd, 1);
	SET(mr, lkey, key);
	SET(mr, rkey, key);
	SET(mr, access, ALL_RIGHTS);
	emit(actor);
}

static inline void begin_qp(const struct actor *actor, enum ibtap_event_type type)
{
	begin(actor, type);
	SET(qp, qp_num, actor->qp_num);
	SET(qp, qp_type, actor->qp_type);
	SET(qp, pd, 1);
	SET(qp, send_cq, 1);
	SET(qp, recv_cq, 1);
	SET(qp, sq_sig_all, 0);
	SET(qp, max_send_wr, DEPTH);
	SET(qp, max_recv_wr, DEPTH);
	SET(qp, max_send_sge, 1);
	SET(qp, max_inline_data, 64);
}

static inline void qp(const struct actor *actor, enum ibtap_event_type type)
{
	begin_qp(actor, type);
	emit(actor);
}

static inline void begin_change(const struct actor *actor, uint32_t state)
{
	begin(actor, IBTAP_EVENT_modify_qp);
	SET(qp_change, qp_num, actor->qp_num);
	SET(qp_change, new_state, state);
}

static inline void move(const struct actor *actor, uint32_t state)
{
	begin_change(actor, state);
	emit(actor);
}

static inline void put_address(uint8_t *gid, uint32_t address)
{
	address = htobe32(address);
	memcpy(gid + 12, &address, sizeof(address));
}

static inline void begin_connection(const struct actor *actor, const struct actor *peer)
{
	begin_change(actor, IBTAP_QPS_RTS);
	SET(qp_change, dest_qp_num, peer->qp_num);
	SET(qp_change, is_global, 1);
	SET(qp_change, path_mtu, 1024);
	SET(qp_change, min_rnr_timer, 12);
	SET(qp_change, rnr_retry, 7);
	put_address(record.qp_change.sgid, actor->address);
	put_address(record.qp_change.dgid, peer->address);
	record.head.absent &= ~(IBTAP_BIT(qp_change, sgid) | IBTAP_BIT(qp_change, dgid));
}

static inline void connect_to(const struct actor *actor, const struct actor *peer)
{
	begin_connection(actor, peer);
	emit(actor);
}

static inline void connect_pair(const struct actor *near, const struct actor *far)
{
	qp(near, IBTAP_EVENT_qp_create);
	qp(far, IBTAP_EVENT_qp_create);
	connect_to(near, far);
	connect_to(far, near);
}

static inline void start_pair(const struct actor *near, const struct actor *far)
{
	mr(near, IBTAP_EVENT_mr_reg, NEAR_KEY, BASE);
	mr(far, IBTAP_EVENT_mr_reg, FAR_KEY, BASE);
	connect_pair(near, far);
}

/* From NEAR_KEY's memory to FAR_KEY's; change `record` before emit(). */
static inline void begin_post(const struct actor *actor, uint32_t opcode, uint64_t wr_id,
			      uint32_t flags, uint32_t length)
{
	begin(actor, IBTAP_EVENT_post_send);
	SET(send, qp_num, actor->qp_num);
	SET(send, opcode, opcode);
	SET(send, wr_id, wr_id);
	SET(send, send_flags, flags);
	SET(send, length, length);
	SET(send, num_sge, 1);
	SET(send, rkey, FAR_KEY);
	SET(send, remote_addr, BASE);
	ibtap_record_set_tail(&record, &(struct ibtap_sge){ BASE, length, NEAR_KEY },
			      sizeof(struct ibtap_sge));
}

static inline void post(const struct actor *actor, uint32_t opcode, uint64_t wr_id, uint32_t flags,
			uint32_t length)
{
	begin_post(actor, opcode, wr_id, flags, length);
	emit(actor);
}

static inline void post_write(const struct actor *actor, uint64_t wr_id, uint32_t flags)
{
	post(actor, IBTAP_WR_RDMA_WRITE, wr_id, flags, 64);
}

static inline void post_receive(const struct actor *actor, uint64_t wr_id, uint32_t length)
{
	begin(actor, IBTAP_EVENT_post_recv);
	SET(recv, qp_num, actor->qp_num);
	SET(recv, wr_id, wr_id);
	SET(recv, length, length);
	emit(actor);
}

static inline void begin_completion(const struct actor *actor, uint64_t wr_id, uint32_t status)
{
	begin(actor, IBTAP_EVENT_completion);
	SET(completion, qp_num, actor->qp_num);
	SET(completion, cq, 1);
	SET(completion, wr_id, wr_id);
	SET(completion, status, status);
}

static inline void complete(const struct actor *actor, uint64_t wr_id, uint32_t opcode)
{
	begin_completion(actor, wr_id, IBTAP_STATUS_SUCCESS);
	SET(completion, opcode, opcode);
	emit(actor);
}

static inline void complete_write(const struct actor *actor, uint64_t wr_id)
{
	complete(actor, wr_id, IBTAP_WC_RDMA_WRITE);
}

static inline void complete_badly(const struct actor *actor, uint64_t wr_id, uint32_t status)
{
	begin_completion(actor, wr_id, status);
	SET(completion, vendor_err, 0x88);
	emit(actor);
}

static inline void refuse(const struct actor *actor, int error, uint32_t index, uint32_t requests)
{
	begin(actor, IBTAP_EVENT_post_refused);
	SET(refusal, qp_num, actor->qp_num);
	SET(refusal, queue, IBTAP_QUEUE_SEND);
	SET(refusal, error, error);
	SET(refusal, index, index);
	SET(refusal, requests, requests);
	emit(actor);
}

static inline void lose(const struct actor *actor, uint32_t ring)
{
	begin(actor, IBTAP_EVENT_loss);
	SET(loss, count, 10);
	SET(loss, since, now - US);
	SET(loss, ring, ring);
	emit(actor);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The requests that a send or receive queue holds, oldest first. */
#ifndef IBTAP_ANALYSIS_MODEL_QUEUE_H
#define IBTAP_ANALYSIS_MODEL_QUEUE_H

#include "analysis/model/results.h"

enum {
	QUEUE_MAX = 1 << 17, /* past this the oldest request is forgotten */
	RECENT_MAX = 256,
};

/* Of a port. Two that are equal are equal as bytes. */
struct address {
	ibtap_gid gid;
	uint32_t has_gid;
	uint32_t lid; /* 0 for none */
};

/* Where UD, DC or SRD requests go from one device; for XRC, an SRQ at the peer. */
struct destination {
	struct address address; /* all 0 if the trace lacks it */
	uint32_t qp_num, srq_num;
	uint64_t successes, success_ts;
};

struct request {
	uint64_t ts, wr_id, remote_addr, length;
	uint64_t ordinal;   /* of a receive, or of the receive that a message needs */
	uint64_t in_flight; /* the bytes in its send queue after its post */
	struct ibtap_sge sge, *more_sges;
	struct destination *destination; /* or NULL */
	struct access *accesses;	 /* a copy of a request has none */
	uint32_t rkey, opcode, tid;
	uint32_t run; /* unsignaled requests in a row, this one included */
	int32_t num_sge;
	uint8_t sge_count; /* those that the trace holds */
	uint8_t state;	   /* the QP's at the time, if known and too early; else RTS */
	bool is_signaled : 1, is_inline : 1;
	bool is_message : 1;  /* it takes a receive at the peer */
	bool is_starved : 1;  /* and none was posted for it yet */
	bool is_due : 1;      /* counted in its CQ's `due` */
	bool is_repeated : 1; /* a neighbour has the same wr_id */
	bool is_stale : 1;    /* older than a gap, in which it may have completed */
	bool is_early : 1;    /* from before the polls are known to have been hooked */
	bool is_passed : 1;   /* a later one has completed */
	bool is_sampled : 1;  /* read from a ring: it has no wr_id, and `ts` is when it was read */
	bool has_slot : 1;    /* read from a ring that is followed: `wr_id` is its slot */
	bool is_marked : 1;   /* free for whoever holds a copy of the queue */
};

struct queue {
	struct request *slots;
	uint32_t head, count, capacity;
	bool is_unsure;	 /* requests or completions may be missing */
	bool is_watched; /* a listener wants EVENT_POSTED_AGAIN */
	bool reuses_ids; /* wr_id has not always risen */
	uint64_t posted, last_wr_id;
};

static inline struct request *queue_at(const struct queue *queue, uint32_t index)
{
	return &queue->slots[(queue->head + index) & (queue->capacity - 1)];
}

static inline const struct ibtap_sge *request_sge(const struct request *request, unsigned int index)
{
	return index ? &request->more_sges[index - 1] : &request->sge;
}

/* UCX's keep-alive is an empty write. */
static inline bool is_work(const struct request *request)
{
	return request->length || !(request->opcode == IBTAP_WR_RDMA_WRITE ||
				    (request->has_slot && request->opcode == UNKNOWN));
}

#define for_each_request(request, queue) \
	for_each_as(request, *(queue), queue_at(queue, request##_index))

static inline const struct request *first_signaled(const struct queue *queue)
{
	for_each_request(request, queue)
		if (request->is_signaled)
			return request;
	return NULL;
}

/* accesses.c */
void release_accesses(struct request *request);
/* A new, zeroed request at the tail. */
struct request *queue_push(struct arena *arena, struct queue *queue);
void request_set_sges(struct arena *arena, struct request *request, const struct ibtap_sge *sges,
		      size_t count);
void queue_push_copy(struct arena *arena, struct queue *queue, const struct request *request);
void queue_remove(struct queue *queue, uint32_t index, uint32_t count);
/* Frees the requests, and keeps the counts. */
void queue_release(struct queue *queue);

#endif

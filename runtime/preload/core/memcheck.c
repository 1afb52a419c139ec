/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows each request to its completion, and then marks what the device wrote as defined.
 * Valgrind runs one thread at a time, and slowly, so lists and a lock are good enough here.
 */
#include "preload/core/memcheck.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, size) ((void)(memory), (void)(size), 0)
#endif

#define GRH_SIZE 40

struct request {
	TAILQ_ENTRY(request) link;
	uint64_t wr_id;
	bool signaled;
	uint32_t count; /* of SGEs that the device writes to */
	struct ibtap_sge sges[];
};

TAILQ_HEAD(requests, request);

struct queue {
	LIST_ENTRY(queue) link;
	const void *key, *srq;
	const struct ibv_context *context; /* NULL for an SRQ */
	uint32_t qp_num;
	bool signals_all, datagrams;
	struct requests sends, receives;
};

/* An MR whose requests do not use the process's own addresses. */
struct region {
	LIST_ENTRY(region) link;
	const struct ibv_context *context;
	uint32_t lkey;
	bool mapped;
	uint64_t shift;
};

bool under_memcheck;

static LIST_HEAD(queue_list, queue) queues;
static LIST_HEAD(region_list, region) regions;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void unlock(const int *lock_error)
{
	if (!*lock_error)
		pthread_mutex_unlock(&lock);
}

/* A signal handler that finds its own thread holding the lock goes without. */
#define LOCKED()                                                                           \
	UNOBTRUSIVE();                                                                     \
	const int lock_error __attribute__((cleanup(unlock))) = pthread_mutex_lock(&lock); \
	if (lock_error)                                                                    \
	return

void memcheck_start(void)
{
	under_memcheck = RUNNING_ON_VALGRIND;
}

void memcheck_defined(const void *memory, size_t size)
{
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory, size);
}

static struct queue *find_queue(const void *key)
{
	struct queue *queue = LIST_FIRST(&queues);

	while (queue && queue->key != key)
		queue = LIST_NEXT(queue, link);
	return queue;
}

static struct queue *need_queue(const void *key)
{
	struct queue *queue = find_queue(key);

	if (queue || !(queue = calloc(1, sizeof(*queue))))
		return queue;
	queue->key = key;
	TAILQ_INIT(&queue->sends);
	TAILQ_INIT(&queue->receives);
	LIST_INSERT_HEAD(&queues, queue, link);
	return queue;
}

static void drop(struct requests *requests, struct request *request)
{
	TAILQ_REMOVE(requests, request, link);
	free(request);
}

static void drop_newest(struct requests *requests, uint32_t count)
{
	for (; count && !TAILQ_EMPTY(requests); count--)
		drop(requests, TAILQ_LAST(requests, requests));
}

void memcheck_qp(const struct ibv_qp *qp, bool signals_all)
{
	LOCKED();
	struct queue *queue = need_queue(qp);

	if (!queue)
		return;
	queue->srq = qp->srq;
	queue->context = qp->context;
	queue->qp_num = qp->qp_num;
	queue->signals_all = signals_all;
	queue->datagrams = qp->qp_type == IBV_QPT_UD;
}

void memcheck_forget(const void *key)
{
	LOCKED();
	struct queue *queue = find_queue(key);

	if (!queue)
		return;
	drop_newest(&queue->sends, UINT32_MAX);
	drop_newest(&queue->receives, UINT32_MAX);
	LIST_REMOVE(queue, link);
	free(queue);
}

static struct region *find_region(const struct ibv_context *context, uint32_t lkey)
{
	struct region *region = LIST_FIRST(&regions);

	while (region && (region->context != context || region->lkey != lkey))
		region = LIST_NEXT(region, link);
	return region;
}

void memcheck_region(const struct ibv_context *context, const struct ibtap_mr_record *record)
{
	LOCKED();
	bool mapped = IBTAP_HAS(record, mr, addr) && IBTAP_HAS(record, mr, iova);
	struct region *region = find_region(context, record->lkey);

	if (region) {
		LIST_REMOVE(region, link);
		free(region);
	}
	if (record->head.type == IBTAP_EVENT_mr_dereg || (mapped && record->addr == record->iova))
		return;
	region = malloc(sizeof(*region));
	if (!region)
		return;
	*region = (struct region){ .context = context,
				   .lkey = record->lkey,
				   .mapped = mapped,
				   .shift = record->addr - record->iova };
	LIST_INSERT_HEAD(&regions, region, link);
}

static void add(struct requests *requests, uint64_t wr_id, bool signaled,
		const struct ibtap_sge *sges, size_t bytes)
{
	struct request *request = malloc(sizeof(*request) + bytes);

	if (!request)
		return;
	*request = (struct request){ .wr_id = wr_id,
				     .signaled = signaled,
				     .count = bytes / sizeof(*sges) };
	memcpy(request->sges, sges, bytes);
	/*
	 * A program that does not use wr_id may leave it unset, so memcheck must not report our
	 * reading it.
	 */
	memcheck_defined(request, sizeof(*request));
	TAILQ_INSERT_TAIL(requests, request, link);
}

void memcheck_send(const struct ibv_qp *qp, const struct ibtap_send_record *record)
{
	LOCKED();
	struct queue *queue = find_queue(qp);
	bool writes = record->opcode >= IBTAP_WR_RDMA_READ &&
		      record->opcode <= IBTAP_WR_ATOMIC_FETCH_AND_ADD;

	if (queue)
		add(&queue->sends, record->wr_id,
		    queue->signals_all || record->send_flags & IBTAP_SEND_SIGNALED, record->sges,
		    writes ? IBTAP_TAIL_BYTES(record) : 0);
}

void memcheck_receive(const void *key, const struct ibtap_recv_record *record)
{
	LOCKED();
	struct queue *queue = need_queue(key);

	if (queue)
		add(&queue->receives, record->wr_id, true, record->sges, IBTAP_TAIL_BYTES(record));
}

void memcheck_refused(const void *key, uint32_t kind, uint32_t requests)
{
	LOCKED();
	struct queue *queue = find_queue(key);

	if (queue)
		drop_newest(kind == IBTAP_QUEUE_SEND ? &queue->sends : &queue->receives, requests);
}

/* Marks the bytes from `from` up to `to` of the request's SGEs, taken as one run. */
static void mark(const struct ibv_context *context, const struct request *request, uint64_t from,
		 uint64_t to)
{
	uint64_t at = 0;

	for (uint32_t i = 0; i < request->count && at < to; at += request->sges[i++].length) {
		const struct ibtap_sge *sge = &request->sges[i];
		const struct region *region = find_region(context, sge->lkey);
		uint64_t first = from > at ? from - at : 0;
		uint64_t last = to - at < sge->length ? to - at : sge->length;
		uintptr_t start = sge->addr + (region ? region->shift : 0);

		if (first < last && (!region || region->mapped))
			memcheck_defined((void *)(start + first), last - first);
	}
}

static struct request *find_request(struct requests *requests, uint64_t wr_id)
{
	struct request *request = TAILQ_FIRST(requests);

	while (request && !(request->signaled && request->wr_id == wr_id))
		request = TAILQ_NEXT(request, link);
	return request;
}

/* A send's completion means that the unsignaled requests before it have completed too. */
static void complete_sends(struct queue *queue, uint64_t wr_id)
{
	const struct request *last = find_request(&queue->sends, wr_id);
	bool done = !last;

	while (!done) {
		struct request *request = TAILQ_FIRST(&queue->sends);

		done = request == last;
		if (done || !request->signaled)
			mark(queue->context, request, 0, UINT64_MAX);
		drop(&queue->sends, request);
	}
}

static void complete_receive(struct queue *queue, const struct ibtap_completion_record *record)
{
	struct queue *holder = queue->srq ? find_queue(queue->srq) : queue;
	struct request *request = holder ? find_request(&holder->receives, record->wr_id) : NULL;
	bool lacks_grh = queue->datagrams && !(record->wc_flags & IBTAP_WCF_GRH);

	if (!request)
		return;
	if (record->opcode == IBTAP_WC_RECV)
		mark(queue->context, request, lacks_grh ? GRH_SIZE : 0, record->length);
	drop(&holder->receives, request);
}

void memcheck_completion(const struct ibv_context *context,
			 const struct ibtap_completion_record *record)
{
	LOCKED();
	struct queue *queue = LIST_FIRST(&queues);

	while (queue && (queue->context != context || queue->qp_num != record->qp_num))
		queue = LIST_NEXT(queue, link);
	if (!queue)
		return;
	if (record->status != IBTAP_STATUS_SUCCESS) {
		/*
		 * The QP has failed, so the requests that it still holds may not have written
		 * anything.
		 */
		drop_newest(&queue->sends, UINT32_MAX);
		if (!queue->datagrams)
			drop_newest(&queue->receives, UINT32_MAX);
	} else if (ibtap_is_receive(record->opcode)) {
		complete_receive(queue, record);
	} else {
		complete_sends(queue, record->wr_id);
	}
}

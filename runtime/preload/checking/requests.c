/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Follows each request to its completion. Under memcheck, what the device wrote is then marked as
 * defined. Under --check-memory, what it has sent is compared with what was posted. Both are slow
 * anyway, so lists and a lock are good enough here.
 */
#include "preload/checking/checking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "preload/checking/pages.h"
#include "preload/core/memcheck.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

#define GRH_SIZE 40
#define STACK_KEPT 12

struct request {
	TAILQ_ENTRY(request) link, fresh_link;
	const struct queue *queue;
	uint64_t wr_id;
	uint64_t hash; /* of the data to be sent; 0 if that is not watched */
	uint64_t stack[STACK_KEPT];
	uint32_t serial, depth, count;
	bool signaled, is_written, is_fresh, is_posted;
	struct ibtap_sge sges[];
};

TAILQ_HEAD(requests, request);

struct queue {
	LIST_ENTRY(queue) link;
	const void *key, *srq;
	const struct ibv_context *context; /* NULL for an SRQ */
	uint32_t qp_num, sends_posted;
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

bool is_checking;

static LIST_HEAD(queue_list, queue) queues;
static LIST_HEAD(region_list, region) regions;
static struct requests fresh =
	TAILQ_HEAD_INITIALIZER(fresh); /* watched, and posted since the last poll */
/* Of a call under way. Its size is 0 if there is none. */
static struct ibtap_pages_record stale_post;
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

/* A child has no use of its parent's queues, and may lack the lock's holder. */
static void forget_parent(void)
{
	lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	LIST_INIT(&queues);
	LIST_INIT(&regions);
	TAILQ_INIT(&fresh);
}

void checking_start(void)
{
	memcheck_start();
	if ((under_memcheck || control_block.invitation.checks_memory) &&
	    !__atomic_exchange_n(&is_checking, true, __ATOMIC_RELAXED))
		pthread_atfork(NULL, NULL, forget_parent);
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

static void leave_fresh(struct request *request)
{
	if (request->is_fresh)
		TAILQ_REMOVE(&fresh, request, fresh_link);
	request->is_fresh = false;
}

static void drop(struct requests *requests, struct request *request)
{
	leave_fresh(request);
	TAILQ_REMOVE(requests, request, link);
	free(request);
}

static void drop_newest(struct requests *requests, uint32_t count)
{
	for (; count && !TAILQ_EMPTY(requests); count--)
		drop(requests, TAILQ_LAST(requests, requests));
}

void check_qp(const struct ibv_qp *qp, bool signals_all)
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

void check_forget(const void *key)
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

static void note_shift(const struct ibv_context *context, const struct ibtap_mr_record *record)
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

void check_region(const struct ibv_context *context, const struct ibtap_mr_record *record)
{
	note_shift(context, record);
	if (control_block.invitation.checks_memory)
		(record->head.type == IBTAP_EVENT_mr_dereg ? remove_pinned : add_pinned)(context,
											 record);
}

/* Empty if they have no address in the process. */
static struct bytes bytes_of(const struct ibv_context *context, const struct ibtap_sge *sge)
{
	const struct region *region = find_region(context, sge->lkey);
	uintptr_t start = sge->addr + (region ? region->shift : 0);

	return (struct bytes){ start, start + (!region || region->mapped ? sge->length : 0) };
}

/* Any change of one word changes the result. */
static uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count)
{
	uint64_t lanes[4] = { hash, 1, 2, 3 };

	for (size_t i = 0; i < count; i++) {
		uint64_t mixed = (lanes[i % 4] ^ words[i]) * 0x9e3779b97f4a7c15ull;

		lanes[i % 4] = mixed ^ mixed >> 32;
	}
	return lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

/* 0 if the data cannot be read, as in a GPU. */
static uint64_t hash_data(const struct request *request)
{
	static uint64_t words[8192];
	uint64_t hash = 0;

	if (is_sandboxed())
		return 0;
	for (uint32_t i = 0; i < request->count; i++) {
		struct bytes bytes = bytes_of(request->queue->context, &request->sges[i]);

		for (size_t size; bytes.start < bytes.end; bytes.start += size) {
			size = MIN(bytes.end - bytes.start, sizeof(words));
			words[(size - 1) / 8] = 0;
			if (!peek(words, bytes.start, size))
				return 0;
			hash = hash_words(hash, words, (size + 7) / 8);
		}
	}
	return hash;
}

static void compare_data(struct request *request)
{
	const struct queue *queue = request->queue;
	struct ibtap_change_record record;

	leave_fresh(request);
	if (!request->hash || (hash_data(request) ?: request->hash) == request->hash)
		return;
	request->hash = 0;
	RECORD_BEGIN(&record, change, buffer_changed, queue->context);
	IBTAP_SET(&record, change, wr_id, request->wr_id);
	IBTAP_SET(&record, change, qp_num, queue->qp_num);
	IBTAP_SET(&record, change, later, queue->sends_posted - request->serial);
	emit_with_tail(&record.head, request->stack, request->depth * sizeof(*request->stack));
}

static void look_for_stale_use(const struct ibv_context *context, const struct ibtap_sge *sges,
			       size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(*sges) && !stale_post.head.size; i++)
		is_first_stale_use(context, sges[i].lkey, bytes_of(context, &sges[i]), &stale_post);
}

static struct request *add(struct requests *requests, const struct request *described,
			   const struct ibtap_sge *sges, size_t bytes)
{
	struct request *request = malloc(sizeof(*request) + bytes);

	if (!request)
		return NULL;
	*request = *described;
	request->count = bytes / sizeof(*sges);
	memcpy(request->sges, sges, bytes);
	/*
	 * A program that does not use wr_id may leave it unset, so memcheck must not report our
	 * reading it.
	 */
	memcheck_defined(request, sizeof(*request));
	TAILQ_INSERT_TAIL(requests, request, link);
	return request;
}

void check_send(const struct ibv_qp *qp, const struct ibtap_send_record *record)
{
	LOCKED();
	struct queue *queue = find_queue(qp);
	size_t bytes = record->send_flags & IBTAP_SEND_INLINE ? 0 : IBTAP_TAIL_BYTES(record);
	struct request *request;

	if (!queue)
		return;
	request = add(
		&queue->sends,
		&(struct request){ .queue = queue,
				   .wr_id = record->wr_id,
				   .serial = ++queue->sends_posted,
				   .signaled = queue->signals_all ||
					       record->send_flags & IBTAP_SEND_SIGNALED,
				   .is_written = record->opcode >= IBTAP_WR_RDMA_READ &&
						 record->opcode <= IBTAP_WR_ATOMIC_FETCH_AND_ADD },
		record->sges, bytes);
	if (!request || !control_block.invitation.checks_memory)
		return;
	look_for_stale_use(qp->context, record->sges, bytes);
	request->hash = request->is_written ? 0 : hash_data(request);
	request->is_fresh = request->hash;
	if (request->is_fresh)
		TAILQ_INSERT_TAIL(&fresh, request, fresh_link);
}

void check_receive(const struct ibv_context *context, const void *key,
		   const struct ibtap_recv_record *record)
{
	LOCKED();
	struct queue *queue = under_memcheck ? need_queue(key) : NULL;

	if (queue)
		add(&queue->receives,
		    &(struct request){
			    .wr_id = record->wr_id, .signaled = true, .is_written = true },
		    record->sges, IBTAP_TAIL_BYTES(record));
	look_for_stale_use(context, record->sges, IBTAP_TAIL_BYTES(record));
}

/* The stack of the program's call, without the frames of this library. */
static size_t take_programs_stack(uint64_t stack[STACK_KEPT])
{
	extern HIDDEN const char __ehdr_start[], etext[];
	uint64_t addresses[STACK_KEPT + 4];
	size_t depth = take_stack(CALL_SITE(), addresses, ARRAY_SIZE(addresses)), own = 0;

	while (own < depth && addresses[own] >= (uintptr_t)__ehdr_start &&
	       addresses[own] <= (uintptr_t)etext)
		own++;
	depth = MIN(depth - own, STACK_KEPT);
	memcpy(stack, addresses + own, depth * sizeof(*stack));
	return depth;
}

void check_posted(const void *key)
{
	LOCKED();
	struct queue *queue = find_queue(key);
	struct request *request = queue ? TAILQ_LAST(&queue->sends, requests) : NULL;
	uint64_t stack[STACK_KEPT];
	size_t depth = stale_post.head.size ? take_programs_stack(stack) : 0;

	if (stale_post.head.size) {
		stale_post.head.ts = timestamp();
		emit_with_tail(&stale_post.head, stack, depth * sizeof(*stack));
		stale_post.head.size = 0;
	}
	for (; request && !request->is_posted; request = TAILQ_PREV(request, requests, link)) {
		request->is_posted = true;
		if (!request->hash)
			continue;
		request->depth = depth = depth ?: take_programs_stack(stack);
		memcpy(request->stack, stack, depth * sizeof(*stack));
	}
}

void check_refused(const void *key, uint32_t kind, uint32_t requests)
{
	LOCKED();
	struct queue *queue = find_queue(key);

	if (!queue)
		return;
	drop_newest(kind == IBTAP_QUEUE_SEND ? &queue->sends : &queue->receives, requests);
	if (kind == IBTAP_QUEUE_SEND)
		queue->sends_posted -= requests;
}

/* Marks the bytes from `from` up to `to` of the request's SGEs, taken as one run. */
static void mark(const struct ibv_context *context, const struct request *request, uint64_t from,
		 uint64_t to)
{
	uint64_t at = 0;

	for (uint32_t i = 0; request->is_written && i < request->count && at < to;
	     at += request->sges[i++].length) {
		struct bytes bytes = bytes_of(context, &request->sges[i]);
		uint64_t first = from > at ? from - at : 0,
			 last = MIN(to - at, bytes.end - bytes.start);

		if (first < last)
			memcheck_defined((void *)(bytes.start + first), last - first);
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
		if (done || !request->signaled) {
			mark(queue->context, request, 0, UINT64_MAX);
			compare_data(request);
		}
		drop(&queue->sends, request);
	}
}

static void complete_receive(struct queue *queue, const struct ibv_wc *wc)
{
	struct queue *holder = queue->srq ? find_queue(queue->srq) : queue;
	struct request *request = holder ? find_request(&holder->receives, wc->wr_id) : NULL;
	bool lacks_grh = queue->datagrams && !(wc->wc_flags & IBV_WC_GRH);

	if (!request)
		return;
	if (wc->opcode == IBV_WC_RECV)
		mark(queue->context, request, lacks_grh ? GRH_SIZE : 0, wc->byte_len);
	drop(&holder->receives, request);
}

static void complete(const struct ibv_context *context, const struct ibv_wc *wc)
{
	struct queue *queue = LIST_FIRST(&queues);

	while (queue && (queue->context != context || queue->qp_num != wc->qp_num))
		queue = LIST_NEXT(queue, link);
	if (!queue)
		return;
	if (wc->status != IBV_WC_SUCCESS) {
		/* The QP has failed, so the requests that it still holds may not have written
		 * anything. */
		drop_newest(&queue->sends, UINT32_MAX);
		if (!queue->datagrams)
			drop_newest(&queue->receives, UINT32_MAX);
	} else if (ibtap_is_receive(wc->opcode)) {
		complete_receive(queue, wc);
	} else {
		complete_sends(queue, wc->wr_id);
	}
}

/* A change that the first poll finds was made before any reply can have allowed it. */
void check_poll(const struct ibv_context *context, const struct ibv_wc *wc, int found)
{
	LOCKED();

	while (!TAILQ_EMPTY(&fresh) && TAILQ_FIRST(&fresh)->is_posted)
		compare_data(TAILQ_FIRST(&fresh));
	for (int i = 0; i < found; i++)
		complete(context, &wc[i]);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Polls that find nothing are counted, and their records also show when a thread waits. The first
 * comes a few milliseconds after a completion, and the rest ever further apart. A completion that
 * ends a wait gets one more record, with the length of that wait.
 */
#include "preload/verbs/hooks.h"

#include <unistd.h>

#define PATIENCE_STEP_NS 2000000u
#define PATIENCE_MAX_NS 250000000u
/* The clock is read once in so many polls; more often if they would take longer than this. */
#define POLLS_PER_CHECK_MAX 256
#define CHECK_INTERVAL_NS 50000u
/* A shorter wait gets no record, which a latency test would notice. */
#define WAIT_MIN_NS 20000u

static bool has_cqs;

struct object *cq_add(struct ibv_cq *cq)
{
	struct object *object =
		object_add(cq, OBJECT_CQ, cq->context, handle_id(cq->context, cq->handle));

	if (object) {
		object->cq.pid = getpid();
		object->cq.polls_granted = object->polls_left = 1;
		has_cqs = true;
	}
	return object;
}

/* Several threads may poll one CQ, and the sum stays exact. */
static void grant_polls(struct object *cq, int64_t polls)
{
	int64_t used = __atomic_exchange_n(&cq->cq.polls_granted, polls, __ATOMIC_RELAXED) -
		       __atomic_exchange_n(&cq->polls_left, polls, __ATOMIC_RELAXED);

	__atomic_fetch_add(&cq->cq.polls_untold, used, __ATOMIC_RELAXED);
}

static void tell_polls(struct object *cq)
{
	struct ibtap_cq_call_record record;
	int64_t count = __atomic_exchange_n(&cq->cq.polls_untold, 0, __ATOMIC_RELAXED);

	if (count <= 0) {
		__atomic_fetch_add(&cq->cq.polls_untold, count, __ATOMIC_RELAXED);
		return;
	}
	RECORD_BEGIN(&record, cq_call, empty_polls, NULL);
	memcpy(record.head.origin.device, cq->device, IBTAP_NAME_SIZE);
	IBTAP_SET(&record, cq_call, cq, cq->id);
	IBTAP_SET(&record, cq_call, count, count);
	emit(&record.head);
}

void emit_empty_polls(struct object *cq)
{
	grant_polls(cq, 1);
	tell_polls(cq);
}

void tell_next_empty_poll(struct object *cq)
{
	cq->cq.told_at = 0;
}

/* It ticks every few milliseconds, and never takes a system call. */
static uint64_t coarse_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

void check_empty_polls(struct object *object)
{
	struct cq_state *cq = &object->cq;
	uint64_t ts = timestamp(), now = coarse_ns();
	int64_t polls = ts - cq->checked_at < CHECK_INTERVAL_NS ? 2 * cq->polls_granted
								: cq->polls_granted / 8 + 1;

	grant_polls(object, polls < POLLS_PER_CHECK_MAX ? polls : POLLS_PER_CHECK_MAX);
	cq->checked_at = self.last_empty_ts = ts;
	self.first_empty_ts = self.first_empty_ts ?: ts;
	if (now - cq->told_at <= cq->patience)
		return;
	cq->told_at = now;
	cq->patience = 2 * cq->patience + PATIENCE_STEP_NS;
	if (cq->patience > PATIENCE_MAX_NS)
		cq->patience = PATIENCE_MAX_NS;
	tell_polls(object);
}

void end_poll_wait(struct ring *ring, uint64_t ts, const struct object *cq)
{
	struct ibtap_poll_wait_record *record;
	uint64_t first = self.first_empty_ts;

	self.first_empty_ts = 0;
	if (!ring || ts < first + WAIT_MIN_NS)
		return;
	record = ring_space(ring, sizeof(*record));
	fill_head(&record->head, ts, IBTAP_EVENT_poll_wait, sizeof(*record), 0, cq->device);
	record->since_first = ts - first;
	record->since_last = ts - self.last_empty_ts;
	ring_commit(ring, sizeof(*record));
}

static void emit_own_empty_polls(struct object *object, const void *unused)
{
	(void)unused;
	if (object->kind == OBJECT_CQ && object->cq.pid == getpid())
		emit_empty_polls(object);
}

__attribute__((destructor)) static void emit_last_empty_polls(void)
{
	if (has_cqs)
		objects_visit(emit_own_empty_polls, NULL);
}

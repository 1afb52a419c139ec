/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Drains rings into a sink, marks each loss where it happened, and paces itself. */
#include <sys/epoll.h>
#include "capture/filter.h"
#include "trace/format.h"

enum {
	BATCH_SIZE = 64 << 10,
	/* Of one ring in one pass, so that the others get their turn. */
	BATCHES_PER_PASS = 32,
	WATCHES_PER_PASS = 256,
	NAP_MAX_MS = 50,
	/*
	 * Bytes a millisecond that a burst may bring. A nap is no longer than it takes to fill a
	 * ring.
	 */
	KERNEL_DATA_BURST = 2 << 20,
	USER_DATA_BURST = 4 << 20,
	CONTROL_BURST = 64 << 10,
	/* A record is stamped before it is pushed, and its thread may be held up in between. */
	SETTLING_MS = 100,
	STREAM_EMITTED = 0,
};

struct puller {
	struct sink *sink;
	struct source *sources;
	struct capture_filter filter;
	bool filters;
	int epoll, error, nap_ms;
	char *error_text;
	uint32_t rings_bound;
	uint64_t began, settled;
	struct ibtap_totals totals;
	uint64_t batch[BATCH_SIZE / 8];
};

int puller_create(struct puller **result, struct sink *sink, const struct capture_filter *filter)
{
	struct puller *puller = *result = calloc(1, sizeof(*puller));

	if (!puller)
		return ibtap_no_memory();
	puller->sink = sink;
	puller->began = ibtap_now();
	puller->filters = filter && filter_is_set(filter);
	if (filter)
		puller->filter = *filter;
	puller->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (puller->epoll >= 0)
		return 0;
	free(puller);
	*result = NULL;
	return ibtap_fail(errno, "cannot wait for events: %m");
}

void puller_destroy(struct puller *puller)
{
	if (!puller)
		return;
	for (struct source *source; (source = puller->sources);) {
		puller->sources = source->next;
		source->destroy(source);
	}
	close(puller->epoll);
	free(puller->error_text);
	free(puller);
}

void puller_add_source(struct puller *puller, struct source *source)
{
	struct source **last = &puller->sources;

	while (*last)
		last = &(*last)->next;
	source->puller = puller;
	source->next = NULL;
	*last = source;
}

int puller_watch(struct puller *puller, struct puller_watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	if (epoll_ctl(puller->epoll, EPOLL_CTL_ADD, watch->fd, &event))
		return ibtap_fail(errno, "cannot wait for events: %m");
	return 0;
}

void puller_unwatch(struct puller *puller, struct puller_watch *watch)
{
	epoll_ctl(puller->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

void puller_hurry(struct puller *puller)
{
	puller->nap_ms = 0;
	puller->settled = 0;
}

const struct ibtap_totals *puller_totals(const struct puller *puller)
{
	return &puller->totals;
}

static __attribute__((cold)) void remember_failure(struct puller *puller, int error)
{
	puller->error = error;
	puller->error_text = strdup(ibtap_error());
}

static __attribute__((cold)) void count_gap(struct puller *puller,
					    const struct ibtap_record *record)
{
	uint64_t *total =
		record->type == IBTAP_EVENT_loss ? &puller->totals.lost : &puller->totals.skipped;

	*total = ibtap_add_saturating(*total, ((const struct ibtap_loss_record *)record)->count);
}

static inline void deliver(struct puller *puller, uint32_t stream,
			   const struct ibtap_record *record)
{
	int error;

	if (puller->error)
		return;
	puller->totals.events++;
	if (record_is_gap(record))
		count_gap(puller, record);
	error = puller->sink->write(puller->sink, stream, record);
	if (error)
		remember_failure(puller, error);
}

uint32_t puller_new_stream(struct puller *puller)
{
	return 1 + puller->rings_bound++ % STREAM_RINGS_MAX;
}

void puller_emit_in(struct puller *puller, uint32_t stream, const struct ibtap_record *record)
{
	if (ibtap_well_formed(record) && filter_passes(&puller->filter, record))
		deliver(puller, stream, record);
}

void puller_emit(struct puller *puller, const struct ibtap_record *record)
{
	puller_emit_in(puller, STREAM_EMITTED, record);
}

void puller_notice(struct puller *puller, enum ibtap_side side, const struct ibtap_origin *origin,
		   unsigned int kind, const char *format, ...)
{
	union ibtap_any_record record;
	char text[IBTAP_TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	ibtap_record_init(&record, IBTAP_EVENT_notice, side, ibtap_now());
	if (origin)
		record.head.origin = *origin;
	IBTAP_SET(&record.notice, notice, kind, kind);
	ibtap_record_set_tail(&record, text, strlen(text));
	puller_emit(puller, &record.head);
}

int puller_bind_ring(struct puller *puller, struct ring_reader *ring, const void *memory,
		     uint32_t length, enum ibtap_side side, unsigned int kind)
{
	if (tracebuf_bind(&ring->ctx, memory, length))
		return ibtap_fail(EINVAL, "not a tracebuf of this version and of %u bytes", length);
	pull_init(&ring->ctx, &ring->state);
	ring->side = side;
	ring->kind = (uint8_t)kind;
	ring->cpu = -1;
	ring->stream = puller_new_stream(puller);
	return 0;
}

static uint32_t stream_of(const struct ring_reader *ring)
{
	return ring->cpu < 0 ? ring->stream : IBTAP_STREAM_CPU(ring->cpu, ring->kind);
}

static __attribute__((cold)) void report_loss(struct puller *puller, struct ring_reader *ring,
					      uint64_t ts)
{
	union ibtap_any_record record;

	ibtap_record_init(&record, IBTAP_EVENT_loss, ring->side, ts);
	record.head.origin = ring->origin;
	IBTAP_SET(&record.loss, loss, count, ring->unreported);
	IBTAP_SET(&record.loss, loss, ring, ring->kind);
	if (ring->last_ts)
		IBTAP_SET(&record.loss, loss, since, ring->last_ts < ts ? ring->last_ts : ts);
	if (ring->cpu >= 0)
		IBTAP_SET(&record.loss, loss, cpu, (uint32_t)ring->cpu);
	ring->unreported = 0;
	deliver(puller, stream_of(ring), &record.head);
}

static __attribute__((cold)) void report_damage(struct puller *puller, struct ring_reader *ring)
{
	if (!ring->damaged)
		puller_notice(puller, ring->side, &ring->origin, IBTAP_NOTICE_UNREADABLE,
			      "something wrote over a ring, so events may be missing");
	ring->damaged = true;
}

static void reach_seqid(struct puller *puller, struct ring_reader *ring, uint64_t seqid)
{
	if (seqid == ring->next_seqid)
		return;
	/* A program's ring is no older than the puller, and no event takes under a nanosecond. */
	if (seqid < ring->next_seqid ||
	    (ring->side == IBTAP_SIDE_USER && seqid > ibtap_now() - puller->began))
		report_damage(puller, ring);
	else
		ring->unreported = ibtap_add_saturating(ring->unreported, seqid - ring->next_seqid);
	ring->next_seqid = seqid;
}

static void move_batch(struct puller *puller, struct ring_reader *ring, uint32_t length)
{
	bool filters = puller->filters && ring->side != IBTAP_SIDE_KERNEL;
	char *at = (char *)puller->batch, *end = at + length;
	uint32_t stream = stream_of(ring);

	/* A batch's seqids are consecutive. */
	reach_seqid(puller, ring, ((const struct tracehdr *)(void *)at)->seqid);
	ring->next_seqid = ring->state.seqid;
	while (at < end) {
		struct tracehdr *hdr = (void *)at;
		struct ibtap_record *record = (void *)(hdr + 1);

		at += tracebuf_message_size(hdr->length);
		if (hdr->length < sizeof(*record) || record->size != hdr->length ||
		    !ibtap_well_formed(record)) {
			ring->unreported = ibtap_add_saturating(ring->unreported, 1);
			continue;
		}
		if (ring->adopt && !ring->adopt(ring, record, hdr->params))
			continue;
		if (ring->unreported)
			report_loss(puller, ring, record->ts);
		ring->last_ts = record->ts;
		if (!filters || filter_passes(&puller->filter, record))
			deliver(puller, stream, record);
	}
}

/* Returns the bytes moved, and -1 if more may be waiting. */
static int64_t move_batches(struct puller *puller, struct ring_reader *ring, unsigned int batches)
{
	int64_t moved = 0;

	while (batches--) {
		uint32_t length = sizeof(puller->batch);
		int error = tracebuf_pull_batch(&ring->ctx, &ring->state, puller->batch, &length);

		if (error == -ENOBUFS)
			return moved;
		if (error == -EBADMSG)
			report_damage(puller, ring);
		if (error == -EINTR || error == -EAGAIN) {
			pull_resume(&ring->ctx, &ring->state);
			continue;
		}
		/* The reader waits at the damage until the writer laps it. */
		if (error)
			return moved;
		move_batch(puller, ring, length);
		moved += length;
		/* Reading right behind the writer would only take its cache lines away. */
		if (length < BATCH_SIZE / 2)
			return moved;
	}
	return -1;
}

static uint32_t burst_of(const struct ring_reader *ring)
{
	if (ring->kind != IBTAP_RING_DATA)
		return CONTROL_BURST;
	return ring->side == IBTAP_SIDE_USER ? USER_DATA_BURST : KERNEL_DATA_BURST;
}

void puller_drain(struct puller *puller, struct ring_reader *ring)
{
	uint32_t capacity = tracebuf_capacity(&ring->ctx);
	int nap = (int)(capacity / burst_of(ring));
	int64_t moved = move_batches(puller, ring, BATCHES_PER_PASS);

	if (moved < 0 && ring->last_ts < puller->settled)
		puller->settled = ring->last_ts;
	if (moved < 0 || moved > capacity / 4)
		nap = 0;
	else if (moved > capacity / 32 || !nap)
		nap = 1;
	if (nap < puller->nap_ms)
		puller->nap_ms = nap;
}

void puller_end_ring(struct puller *puller, struct ring_reader *ring)
{
	/* The writer may still be running: what it pushes from now on is after the recording. */
	uint64_t pushed = tracebuf_pushed(&ring->ctx), now = ibtap_now();
	unsigned int tries = 2 * (tracebuf_capacity(&ring->ctx) / BATCH_SIZE) + BATCHES_PER_PASS;

	while (tries-- && move_batches(puller, ring, 1) && ring->next_seqid < pushed)
		;
	reach_seqid(puller, ring, pushed > ring->next_seqid ? pushed : ring->next_seqid);
	if (ring->unreported)
		report_loss(puller, ring, now > ring->last_ts ? now : ring->last_ts);
}

static int end_pass(struct puller *puller, uint64_t settled)
{
	int error = puller->error ? 0 : puller->sink->tick(puller->sink, settled);

	if (error)
		remember_failure(puller, error);
	if (!puller->error)
		return 0;
	return ibtap_fail(-puller->error, "%s",
			  puller->error_text ? puller->error_text : strerror(-puller->error));
}

void puller_save(struct puller *puller)
{
	end_pass(puller, UINT64_MAX);
}

int puller_step(struct puller *puller)
{
	uint64_t now = ibtap_now(), end = now + puller->nap_ms * NS_PER_MS;
	int timeout = puller->nap_ms;
	struct epoll_event event;

	puller->nap_ms = NAP_MAX_MS;
	/* One at a time, since a watch may free another. Each pass serves only so many. */
	for (int served = 0;
	     served < WATCHES_PER_PASS && epoll_wait(puller->epoll, &event, 1, timeout) == 1;
	     served++) {
		struct puller_watch *watch = event.data.ptr;
		bool is_brief = watch->is_brief;

		watch->ready(watch);
		timeout = is_brief && timeout ? elapsed(ibtap_now(), end) / NS_PER_MS : 0;
	}
	now = ibtap_now();
	puller->settled = now > SETTLING_MS * NS_PER_MS ? now - SETTLING_MS * NS_PER_MS : 0;
	for (struct source *source = puller->sources; source; source = source->next)
		source->drain(source);
	return end_pass(puller, puller->settled);
}

void puller_catch_up(struct puller *puller)
{
	for (struct source *source = puller->sources; source; source = source->next)
		if (source->catch_up)
			source->catch_up(source);
}

int puller_finish(struct puller *puller)
{
	for (struct source *source = puller->sources; source; source = source->next)
		source->finish(source);
	return end_pass(puller, UINT64_MAX);
}

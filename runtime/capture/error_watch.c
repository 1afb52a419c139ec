/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells errors from the flushes of a QP that was stopped on purpose. */
#include <stdlib.h>
#include <string.h>
#include "capture/error_watch.h"
#include "capture/filter.h"
#include "capture/sorter.h"

enum {
	/* Destroyed QPs stay marked, for completions polled late, until another takes the slot. */
	STOPPED_SLOTS = 1 << 18,
};

struct error_watch {
	struct sorter sorter;
	size_t unjudged;
	bool found;
	union ibtap_any_record error;
	uint64_t stopped[STOPPED_SLOTS];
};

struct error_watch *error_watch_create(void)
{
	return calloc(1, sizeof(struct error_watch));
}

void error_watch_destroy(struct error_watch *watch)
{
	if (watch)
		sorter_free(&watch->sorter);
	free(watch);
}

static bool is_fatal(uint32_t kind)
{
	return kind == IBTAP_ASYNC_CQ_ERR || kind == IBTAP_ASYNC_QP_FATAL ||
	       kind == IBTAP_ASYNC_QP_REQ_ERR || kind == IBTAP_ASYNC_QP_ACCESS_ERR ||
	       kind == IBTAP_ASYNC_DEVICE_FATAL || kind == IBTAP_ASYNC_SRQ_ERR ||
	       kind == IBTAP_ASYNC_WQ_FATAL;
}

static bool is_suspect(const union ibtap_any_record *record)
{
	switch (record->head.type) {
	case IBTAP_EVENT_completion:
		return record->completion.status != IBTAP_STATUS_SUCCESS;
	case IBTAP_EVENT_async_event:
		return IBTAP_HAS(&record->async, async, kind) && is_fatal(record->async.kind);
	default:
		return record->head.type == IBTAP_EVENT_post_refused;
	}
}

enum intent {
	NO_NEWS,
	STOPS,
	STARTS
};

static enum intent intent_of(const union ibtap_any_record *record)
{
	const struct ibtap_qp_change_record *change = &record->qp_change;

	switch (record->head.type) {
	case IBTAP_EVENT_modify_qp:
		if (change->error || !IBTAP_HAS(change, qp_change, new_state))
			return NO_NEWS;
		return change->new_state == IBTAP_QPS_ERR || change->new_state == IBTAP_QPS_RESET
			       ? STOPS
			       : STARTS;
	case IBTAP_EVENT_qp_existing:
		return record->qp.state == IBTAP_QPS_ERR ? STOPS : NO_NEWS;
	case IBTAP_EVENT_qp_create:
		return record->qp.error ? NO_NEWS : STARTS;
	case IBTAP_EVENT_cm_event:
		return record->cm.kind == IBTAP_CM_DISCONNECTED ? STOPS : NO_NEWS;
	case IBTAP_EVENT_cm_disconnect:
	case IBTAP_EVENT_qp_destroy:
		return STOPS;
	default:
		return NO_NEWS;
	}
}

int error_watch_see(struct error_watch *watch, const struct ibtap_record *record)
{
	bool suspect = is_suspect((const void *)record);

	if (watch->found || (!suspect && intent_of((const void *)record) == NO_NEWS))
		return 0;
	watch->unjudged += suspect;
	return sorter_add(&watch->sorter, 0, record);
}

/* The same on both sides, and never 0. */
static uint64_t qp_identity(const struct ibtap_record *record, uint32_t qp_num)
{
	uint32_t device = 0;

	for (size_t i = 0; i < IBTAP_NAME_SIZE && record->origin.device[i]; i++)
		device = (device + (uint8_t)record->origin.device[i]) * 0x9e3779b1u;
	return 1ull << 63 | (uint64_t)device << 31 | (uint32_t)(qp_num + (device >> 8));
}

static void judge(void *data, uint32_t stream, const struct ibtap_record *head)
{
	const union ibtap_any_record *record = (const void *)head;
	struct error_watch *watch = data;
	uint32_t qp_num;
	uint64_t identity = record_qp_num(head, &qp_num) ? qp_identity(head, qp_num) : 0;
	uint64_t *mark = &watch->stopped[identity % STOPPED_SLOTS];
	bool follows_from_stop;

	(void)stream;
	if (!is_suspect(record)) {
		if (identity && (intent_of(record) == STOPS || *mark == identity))
			*mark = intent_of(record) == STOPS ? identity : 0;
		return;
	}
	watch->unjudged--;
	follows_from_stop = head->type == IBTAP_EVENT_completion &&
			    record->completion.status == IBTAP_STATUS_WR_FLUSH_ERR;
	if (watch->found || (follows_from_stop && identity && *mark == identity))
		return;
	watch->found = true;
	memcpy(&watch->error, head, head->size);
}

const struct ibtap_record *error_watch_judge(struct error_watch *watch, uint64_t settled)
{
	sorter_release(&watch->sorter, settled, judge, watch);
	return watch->found ? &watch->error.head : NULL;
}

bool error_watch_is_uneasy(const struct error_watch *watch)
{
	return watch->found || watch->unjudged;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The rdma_cm events that the program holds. Past the table's size, some go uncounted. */
#include "preload/verbs/hooks.h"

enum {
	HELD_MAX = 128
};

/* The thread that has claimed a slot with `event` writes the rest. */
static struct {
	const struct rdma_cm_event *event;
	const struct rdma_cm_id *id;
	uint32_t kind;
} held[HELD_MAX];

void hold_cm_event(const struct rdma_cm_event *event)
{
	/* A request counts against the listener. */
	const struct rdma_cm_id *id =
		event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? event->listen_id : event->id;

	for (size_t i = 0; i < HELD_MAX; i++) {
		const struct rdma_cm_event *none = NULL;

		if (!__atomic_compare_exchange_n(&held[i].event, &none, event, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		held[i].kind = event->event;
		__atomic_store_n(&held[i].id, id, __ATOMIC_RELEASE);
		return;
	}
}

EXPORT int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	for (size_t i = 0; event && i < HELD_MAX; i++) {
		if (__atomic_load_n(&held[i].event, __ATOMIC_RELAXED) != event)
			continue;
		__atomic_store_n(&held[i].id, NULL, __ATOMIC_RELAXED);
		__atomic_store_n(&held[i].event, NULL, __ATOMIC_RELEASE);
		break;
	}
	/* The new id of a connection request may be destroyed by now, but not its listener. */
	return REAL_CM(event ? event->listen_id ?: event->id : NULL, rdma_ack_cm_event)(event);
}

void put_held_cm_events(struct ibtap_call_record *record, const struct rdma_cm_id *id)
{
	for (size_t i = 0; i < HELD_MAX; i++) {
		/* librdmacm itself acknowledges the event that an id without a channel keeps. */
		if (__atomic_load_n(&held[i].id, __ATOMIC_ACQUIRE) != id ||
		    held[i].event == id->event)
			continue;
		IBTAP_SET(record, call, unacked_events, record->unacked_events + 1);
		IBTAP_SET(record, call, unacked_kind, held[i].kind);
	}
}

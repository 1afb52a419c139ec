/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Tells errors from the flushes of a QP that was stopped on purpose.
 *
 * It cannot ask the analysis, which replays whole files. On a busy recording that takes seconds, in
 * which a rotation or the flight recorder may drop the error. Both take their rules from
 * trace/meaning.h and trace/transport.h, and testsuite/capture/in_flight.c compares their verdicts.
 */
#include "capture/error_watch.h"
#include "capture/sorter.h"
#include "trace/meaning.h"
#include "trace/transport.h"

enum {
	/* Destroyed QPs stay marked, for completions polled late, until another takes the slot. */
	STOPPED_SLOTS = 1 << 18,
	/* No QP has this number, so its mark says that the device was removed. */
	WHOLE_DEVICE = 1 << 24,
	/* And this one's, that the device is an EFA. */
	EFA_DEVICE,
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
	case IBTAP_EVENT_command_done:
		/* A host sends any other NVMe command again. */
		return has_command_failed(&record->command) &&
		       (record->command.error || record->command.status & NVME_DO_NOT_RETRY);
	case IBTAP_EVENT_async_event:
		return IBTAP_HAS(&record->async, async, kind) && is_fatal(record->async.kind);
	default:
		return record->head.type == IBTAP_EVENT_post_refused ||
		       record->head.type == IBTAP_EVENT_sampled_error;
	}
}

/* Whether the record makes a QP, or moves it to a state in which it works. */
static bool starts_qp(const union ibtap_any_record *record)
{
	if (record->head.type == IBTAP_EVENT_modify_qp)
		return !record->qp_change.error &&
		       IBTAP_HAS(&record->qp_change, qp_change, new_state) &&
		       !record_stops_qp(&record->head);
	return record->head.type == IBTAP_EVENT_qp_create && !record->qp.error;
}

static bool changes_marks(const struct ibtap_record *record)
{
	return record->type == IBTAP_EVENT_device_remove || record->type == IBTAP_EVENT_port ||
	       record_stops_qp(record) || starts_qp((const void *)record);
}

int error_watch_see(struct error_watch *watch, const struct ibtap_record *record)
{
	bool suspect = is_suspect((const void *)record);

	if (watch->found || (!suspect && !changes_marks(record)))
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

static void set_mark(struct error_watch *watch, const struct ibtap_record *record, uint32_t qp_num,
		     bool stopped)
{
	uint64_t identity = qp_identity(record, qp_num);
	uint64_t *mark = &watch->stopped[identity % STOPPED_SLOTS];

	if (stopped || *mark == identity)
		*mark = stopped ? identity : 0;
}

static bool has_mark(const struct error_watch *watch, const struct ibtap_record *record,
		     uint32_t qp_num)
{
	uint64_t identity = qp_identity(record, qp_num);

	return watch->stopped[identity % STOPPED_SLOTS] == identity;
}

static bool is_harmless_flush(const struct error_watch *watch, const union ibtap_any_record *record)
{
	const struct ibtap_record *head = &record->head;
	uint32_t qp_num;

	return head->type == IBTAP_EVENT_completion &&
	       record->completion.status == IBTAP_STATUS_WR_FLUSH_ERR &&
	       record_qp_num(head, &qp_num) &&
	       (is_management_qp(qp_num) || has_mark(watch, head, qp_num) ||
		has_mark(watch, head, WHOLE_DEVICE));
}

/* Of EFA's transports, only SRD has RNR errors. */
static bool is_routine(const struct error_watch *watch, const struct ibtap_record *record)
{
	return has_mark(watch, record, EFA_DEVICE) &&
	       is_back_pressure(transport_of(DRIVER_EFA, IBTAP_QPT_DRIVER), record);
}

static void judge(void *data, uint32_t stream, const struct ibtap_record *head)
{
	const union ibtap_any_record *record = (const void *)head;
	struct error_watch *watch = data;
	uint32_t qp_num;

	(void)stream;
	if (!is_suspect(record)) {
		if (head->type == IBTAP_EVENT_device_remove || head->type == IBTAP_EVENT_qp_create)
			set_mark(watch, head, WHOLE_DEVICE,
				 head->type == IBTAP_EVENT_device_remove);
		if (head->type == IBTAP_EVENT_port)
			set_mark(watch, head, EFA_DEVICE,
				 driver_named(record->port.driver) == DRIVER_EFA);
		if (record_qp_num(head, &qp_num))
			set_mark(watch, head, qp_num, record_stops_qp(head));
		return;
	}
	watch->unjudged--;
	if (watch->found || is_harmless_flush(watch, record) || is_routine(watch, head))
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

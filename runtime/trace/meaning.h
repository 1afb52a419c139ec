/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a record means, where capture, the analysis and the formats must agree. */
#ifndef IBTAP_TRACE_MEANING_H
#define IBTAP_TRACE_MEANING_H

#include "abi/traits.h"
#include "trace/schema.h"

#define NVME_CODE(status) ((status)&0x7ff)
#define NVME_DO_NOT_RETRY 0x4000
#define NVME_FABRICS 0x7f
/* The kernel's own; glibc has no name for it. */
#define ESERVERFAULT 526

/* False if the record names no QP. */
bool record_qp_num(const struct ibtap_record *record, uint32_t *qp_num);

/*
 * How the record stops its QP on purpose, such as "disconnected"; or NULL. The flushes that follow
 * are harmless, as are all those of a removed device or a management QP.
 */
const char *record_stops_qp(const struct ibtap_record *record);

/* Whether the command was answered with an error that is no ordinary answer. */
bool has_command_failed(const struct ibtap_command_record *record);

static inline bool is_operation(const struct ibtap_command_record *record, const char *name)
{
	return !strncmp(record->operation, name, IBTAP_NAME_SIZE);
}

/* This one waits for an event, for as long as its connection lives. */
static inline bool is_async_event_request(const struct ibtap_command_record *record)
{
	return record->opcode == 0x0c && !IBTAP_HAS(record, command, nsid);
}

/* The kernel stops these by itself, with no call that we see. */
static inline bool is_management_qp(uint32_t qp_num)
{
	return qp_num <= 1;
}

static inline bool record_is_data_path(const struct ibtap_record *record)
{
	return ibtap_traits(record->type)->ring == IBTAP_RING_DATA;
}

/* A loss, or calls that went unrecorded: no filter may hide these. */
static inline bool record_is_gap(const struct ibtap_record *record)
{
	return ibtap_traits(record->type)->layout == IBTAP_LAYOUT_loss;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which records a capture filter passes. */
#ifndef IBTAP_CAPTURE_FILTER_H
#define IBTAP_CAPTURE_FILTER_H

#include "capture/puller.h"

bool filter_is_set(const struct capture_filter *filter);
bool filter_passes(const struct capture_filter *filter, const struct ibtap_record *record);
/* Takes the values that this record has off the lists. Returns whether any value is left. */
bool filter_strike_matches(struct capture_filter *unmatched, const struct ibtap_record *record);

/* False if the record names no QP. */
bool record_qp_num(const struct ibtap_record *record, uint32_t *qp_num);

/* Posts, completions and per-I/O maps. */
static inline bool record_is_data_path(const struct ibtap_record *record)
{
	return record->type < IBTAP_EVENT_port;
}

/* A loss, or calls that went unrecorded: no filter may hide these. */
static inline bool record_is_gap(const struct ibtap_record *record)
{
	return record->type == IBTAP_EVENT_loss || record->type == IBTAP_EVENT_skipped;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which records a capture filter passes. */
#ifndef IBTAP_CAPTURE_FILTER_H
#define IBTAP_CAPTURE_FILTER_H

#include "capture/puller.h"
#include "trace/meaning.h"

bool filter_is_set(const struct capture_filter *filter);
bool filter_passes(const struct capture_filter *filter, const struct ibtap_record *record);
/* Takes the values that this record has off the lists. Returns whether any value is left. */
bool filter_strike_matches(struct capture_filter *unmatched, const struct ibtap_record *record);

#endif

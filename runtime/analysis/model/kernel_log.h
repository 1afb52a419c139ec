/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The lines that a trace has of each host's kernel log. */
#ifndef IBTAP_ANALYSIS_MODEL_KERNEL_LOG_H
#define IBTAP_ANALYSIS_MODEL_KERNEL_LOG_H

#include "analysis/model/model.h"

struct log_line {
	uint64_t ts; /* when it was logged, which may be before the recording */
	const char *text;
	bool is_of_storage;
};

/* The index of the host's first line at that time or later. */
size_t find_log_line(const struct host *host, uint64_t ts);

#endif

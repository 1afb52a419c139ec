/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What can be wrong with a request itself. */
#ifndef IBTAP_ANALYSIS_CAUSES_QUEUES_REQUESTS_H
#define IBTAP_ANALYSIS_CAUSES_QUEUES_REQUESTS_H

#include "analysis/causes/connection/failure.h"

/* A request, and the limits of the queue that it went to. */
struct offer {
	const struct request *request;
	const struct qp *qp; /* NULL for an SRQ */
	uint32_t max_sge;
};

struct rule {
	enum cause cause;
	bool (*is_broken)(const struct offer *offer);
	void (*word)(struct finding *finding, const struct offer *offer);
};

/* NULL if it breaks none. */
const struct rule *broken_rule(const struct offer *offer);
/* unsignaled.c */
void word_overflow(struct finding *finding, const struct qp *qp, uint64_t run);

#endif

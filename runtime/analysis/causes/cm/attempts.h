/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Attempts to connect through rdma_cm. */
#ifndef IBTAP_ANALYSIS_CAUSES_CM_ATTEMPTS_H
#define IBTAP_ANALYSIS_CAUSES_CM_ATTEMPTS_H

#include "analysis/causes/calls/arguments.h"
#include "analysis/model/addresses.h"
#include "analysis/model/connections.h"

struct attempt {
	const struct owner *owner;
	const struct device *device;
	struct ibtap_endpoint dst;
	uint32_t qp_num;
	uint64_t ts;
};

struct attempt attempt_of(struct model *model, const struct event *step);
/* A program's attempts from one host at one address are one finding, for each cause and reason. */
struct finding *raise_attempt(struct model *model, const struct attempt *attempt, enum cause cause,
			      int32_t reason);
/* The step as an event. siw's rdma_connect returns what others tell in events. */
struct ibtap_cm_record as_event(const struct ibtap_cm_record *record);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The live objects of each process. */
#ifndef IBTAP_ANALYSIS_MODEL_HOLDINGS_H
#define IBTAP_ANALYSIS_MODEL_HOLDINGS_H

#include "analysis/model/model.h"

uint64_t object_id_of(const struct ibtap_record *record);
struct held *held_find(const struct model *model, const struct owner *owner,
		       const struct device *device, enum held_kind kind, uint64_t id);
/* Its context's number in its process, or UNKNOWN. */
uint32_t context_of(const struct held *held);
void update_holdings(struct model *model, const struct call *call,
		     const struct ibtap_record *record);
/* For what no call's result shows: old objects, and the events of rdma_cm. */
void see_held_object(struct model *model, const struct ibtap_record *record);
#define for_each_held(item, owner) \
	for (const struct held *item = (owner)->newest_held; item; (item) = (item)->older)

#endif

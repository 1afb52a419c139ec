/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Calls the options' on_queues, on_request and on_unfinished. */
#ifndef IBTAP_ANALYSIS_MODEL_OBSERVE_H
#define IBTAP_ANALYSIS_MODEL_OBSERVE_H

#include "analysis/model/model.h"

void observe_queues(const struct model *model, const struct qp *qp);
void observe_queues_after(struct model *model, const struct ibtap_record *record);
void observe_request(const struct model *model, const struct qp *qp, const struct request *request,
		     uint32_t status, uint64_t bytes);
void observe_unfinished(const struct model *model, const struct qp *qp, uint64_t ts);

#endif

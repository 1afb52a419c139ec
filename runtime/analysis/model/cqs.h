/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* CQs. */
#ifndef IBTAP_ANALYSIS_MODEL_CQS_H
#define IBTAP_ANALYSIS_MODEL_CQS_H

#include "analysis/model/model.h"

struct cq *cq_of(struct model *model, const struct ibtap_record *record, uint32_t id);
/* A posted request will bring a completion; and one was polled. */
void cq_expect(struct model *model, struct cq *cq);
void cq_take(struct model *model, struct cq *cq);

#endif

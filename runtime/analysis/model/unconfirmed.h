/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests that succeeded here, and that an iWARP peer may yet refuse. */
#ifndef IBTAP_ANALYSIS_MODEL_UNCONFIRMED_H
#define IBTAP_ANALYSIS_MODEL_UNCONFIRMED_H

#include "analysis/model/model.h"

void note_unconfirmed(struct model *model, struct qp *qp, const struct request *request);
/* How many at the head of such a queue the peer is known to have accepted. */
uint32_t count_confirmed(const struct queue *queue, const struct qp *peer);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Books every moment of a QP's send queue to what limited it. */
#ifndef IBTAP_ANALYSIS_MODEL_FLOWS_H
#define IBTAP_ANALYSIS_MODEL_FLOWS_H

#include "analysis/model/model.h"

void flow_post(struct model *model, struct qp *qp, struct request *request);
/* The request at this index has succeeded, and is still in the queue. */
void flow_complete(struct model *model, struct qp *qp, uint32_t last);
/* Once for each QP, when nothing more can happen to it. */
void close_flow(struct model *model, struct qp *qp);
/* Once for each QP that was not folded, when all flows have been closed. */
void separate_depth(struct qp *qp);
/* The part of so much time in which a closed flow's port had room for more. */
uint64_t spare_time(const struct qp *qp, uint64_t ns);

/* Before a request leaves its queue, for any reason. */
static inline void flow_drop(struct flow_account *account, const struct request *request)
{
	account->bytes_in_flight -= request->length;
	account->reads_in_flight -= brings_data_back(request->opcode);
}

/* Whether max_rd_atomic held it back, rather than the number of requests in its queue. */
static inline bool is_held_by_reads(const struct qp *qp)
{
	return qp->flow.reads_held_ns > qp->flow.window_held_ns;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Who waits for whom, going by the order of messages. */
#ifndef IBTAP_ANALYSIS_MODEL_WAIT_GRAPH_H
#define IBTAP_ANALYSIS_MODEL_WAIT_GRAPH_H

#include "analysis/model/model.h"

/* Each is called for work alone, and before the QP's own counts and times take it in. */
void note_post(struct model *model, struct qp *qp, const struct request *request);
void note_send_completion(struct model *model, struct qp *qp, uint64_t length);
void note_receive(struct model *model, struct qp *qp, uint64_t length);
/* Traffic that only a sample or an inspection shows. */
void note_sampled_move(struct model *model, struct qp *qp, uint32_t requests);
void note_empty_poll(struct model *model, struct owner *owner, const struct cq *cq);

#endif

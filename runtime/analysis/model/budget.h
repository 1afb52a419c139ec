/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Books every moment of a process as own time, waiting, transfer, control or unseen. */
#ifndef IBTAP_ANALYSIS_MODEL_BUDGET_H
#define IBTAP_ANALYSIS_MODEL_BUDGET_H

#include "analysis/model/model.h"

/* Its recording begins, or goes on after a break; and it ends, or the process does. */
void open_account(struct model *model, struct owner *owner);
void close_account(struct model *model, struct owner *owner);
/* Books the time until now, where the process has just done something of its own accord. */
void book_own_step(struct model *model, struct owner *owner);

/* Each comes before the wait graph takes the event in. */
void book_post(struct model *model, struct qp *qp, const struct request *request);
void book_receive(struct model *model, struct qp *qp, uint64_t length);
/* Returns about how long the completion had lain in its CQ. */
uint64_t book_send_completion(struct model *model, struct qp *qp, const struct request *request);
/* Takes a cq_wait or a cq_event. */
void book_cq_wait(struct model *model, const struct ibtap_record *record);
/* A wait that the wait graph has found. */
void book_graph_wait(struct owner *waiter, struct owner *late, uint64_t ns);

/* Closes the accounts that are still open, and puts the budgets in order. */
void summarize_budgets(struct model *model);

#endif

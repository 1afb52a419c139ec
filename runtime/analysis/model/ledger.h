/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The messages of a connection that were posted and polled. */
#ifndef IBTAP_ANALYSIS_MODEL_LEDGER_H
#define IBTAP_ANALYSIS_MODEL_LEDGER_H

#include "analysis/model/model.h"

/* At least so many messages of the QP are not yet polled by its peer. */
uint64_t unpolled_from(struct model *model, struct qp *qp);
/* Whether its peer answered each of its messages with one, and owes the answer to the latest. */
bool awaits_answer(const struct qp *qp);
/* Whether it was used, and its peer is in none of the files. */
bool leads_out_of_sight(const struct model *model, const struct qp *qp);
void close_ledger(struct qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sums at the end of the replay. */
#ifndef IBTAP_ANALYSIS_MODEL_SUMMARY_H
#define IBTAP_ANALYSIS_MODEL_SUMMARY_H

#include "analysis/model/model.h"

/* Adds a QP that is over to the sums. */
void add_up_qp(struct model *model, struct qp *qp);
void summarize(struct model *model);

#endif

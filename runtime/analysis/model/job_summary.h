/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The sums about jobs. */
#ifndef IBTAP_ANALYSIS_MODEL_JOB_SUMMARY_H
#define IBTAP_ANALYSIS_MODEL_JOB_SUMMARY_H

#include "analysis/model/model.h"

void count_unrecorded_peer(struct model *model, const struct qp *qp);
void summarize_jobs(struct model *model);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Freeing the QPs and CQs that ended long ago. */
#ifndef IBTAP_ANALYSIS_MODEL_FOLDING_H
#define IBTAP_ANALYSIS_MODEL_FOLDING_H

#include "analysis/model/model.h"

void fold_ended(struct model *model);
/* At birth: recognizes a QP that was folded while it was only idle. */
void recall_idle_qp(struct model *model, struct qp *qp);
/* A cause stores only the pointers that these return, which are never folded. NULL stays NULL. */
struct qp *keep_qp(const struct qp *qp);
struct cq *keep_cq(const struct cq *cq);
/* Undoes one keep_qp. */
void release_qp(const struct qp *qp);
bool has_ended_long_ago(const struct model *model, const struct qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's users of RDMA. */
#ifndef IBTAP_ANALYSIS_MODEL_KERNEL_USERS_H
#define IBTAP_ANALYSIS_MODEL_KERNEL_USERS_H

#include "analysis/model/model.h"

/* Gives the QP its `storage`, if its owner is one of the table's. */
void recognize_user(struct model *model, struct qp *qp);
void set_role(struct model *model, struct qp *qp, uint32_t role);
/* Calls the function for each that still lives. */
void for_each_storage_qp(struct model *model, void (*visit)(struct model *model, struct qp *qp));
/* NULL if the owner has no private data that we know, or the reason is none of its protocol's. */
const char *reject_reason_of(const char *owner, uint32_t reason);

#endif

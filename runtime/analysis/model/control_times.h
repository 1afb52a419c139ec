/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The time that a process spends in control calls, by function and site. */
#ifndef IBTAP_ANALYSIS_MODEL_CONTROL_TIMES_H
#define IBTAP_ANALYSIS_MODEL_CONTROL_TIMES_H

#include "analysis/model/model.h"

void book_call_begin(struct model *model, struct call *call);
/* `ts` is that of the call's own record. */
void book_call_result(struct model *model, const struct call *call, uint64_t ts);
/* A step of rdma_cm lasts until the program has its event. */
void book_cm_event(struct model *model, struct owner *owner, uint64_t id);
/* The process ends, or its recording does, inside the calls that are still open. */
void book_open_calls(struct model *model, struct owner *owner);

#endif

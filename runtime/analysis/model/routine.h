/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The order of a rank's latest messages, which repeats from step to step. */
#ifndef IBTAP_ANALYSIS_MODEL_ROUTINE_H
#define IBTAP_ANALYSIS_MODEL_ROUTINE_H

#include "analysis/model/model.h"

/* Of what its QPs say, the first in this order holds. */
enum turn {
	TURN_UNKNOWN, /* its posts do not repeat */
	TURN_OTHERS,  /* it lacks a message that has always come before its next post */
	TURN_OWN,
};

/* `size` is below 0 for a message that is received. */
void remember_message(struct model *model, const struct qp *qp, int64_t size);
enum turn turn_of(const struct owner *owner);

#endif

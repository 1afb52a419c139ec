/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Takes each QP of a survey at its end, and then fills each host's summary. */
#ifndef IBTAP_ANALYSIS_MODEL_CLOCKS_H
#define IBTAP_ANALYSIS_MODEL_CLOCKS_H

#include "analysis/model/model.h"

void note_clock_bounds(struct model *survey, const struct qp *qp);
void compare_clocks(struct model *survey);

#endif

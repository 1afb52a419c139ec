/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Sets the causes to work on a model. */
#ifndef IBTAP_ANALYSIS_CAUSES_VERDICTS_H
#define IBTAP_ANALYSIS_CAUSES_VERDICTS_H

#include "analysis/model/model.h"

void causes_listen(struct model *model);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The files of a replay. */
#ifndef IBTAP_ANALYSIS_MODEL_INPUTS_H
#define IBTAP_ANALYSIS_MODEL_INPUTS_H

#include "analysis/model/model.h"

/* `survey` is the pass that has measured those, or NULL. */
void add_inputs(struct model *model, const struct model *survey);
/* The file's recording has no more records. */
void finish_recording(struct model *model, unsigned int file);

#endif

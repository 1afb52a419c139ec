/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The replay of merged files. */
#ifndef IBTAP_ANALYSIS_MODEL_REPLAY_H
#define IBTAP_ANALYSIS_MODEL_REPLAY_H

#include "analysis/model/model.h"

/* `listen` adds the listeners, before each pass that gives results. */
int model_replay(struct analysis **result, const char *const *paths, unsigned int count,
		 const struct analysis_options *options, void (*listen)(struct model *model));
void model_free(struct model *model);

#endif

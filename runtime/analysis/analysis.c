/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Joins the model and the causes. */
#include "analysis/analysis.h"
#include "analysis/causes/verdicts.h"

int analysis_run(struct analysis **analysis, const char *const *paths, unsigned int count,
		 const struct analysis_options *options)
{
	return model_replay(analysis, paths, count, options, causes_listen);
}

void analysis_free(struct analysis *analysis)
{
	if (analysis)
		model_free(container_of(analysis, struct model, result));
}

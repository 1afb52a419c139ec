/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Replays traces through a model of their objects, and gives findings and figures. */
#ifndef IBTAP_ANALYSIS_ANALYSIS_H
#define IBTAP_ANALYSIS_ANALYSIS_H

#include "analysis/causes/findings.h"

/* `options` may be NULL. Returns 0, or a negative errno with the cause in ibtap_error(). */
int analysis_run(struct analysis **analysis, const char *const *paths, unsigned int count,
		 const struct analysis_options *options);
void analysis_free(struct analysis *analysis);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where an inspected process is. */
#ifndef IBTAP_ANALYSIS_MODEL_STACKS_H
#define IBTAP_ANALYSIS_MODEL_STACKS_H

#include "analysis/model/model.h"

/* The function, or else the call site, that sets a place apart from the other. */
char *format_difference(char *text, const struct place *place, const struct place *other);
/* Where most looks found it, and how many did; NULL without stacks. */
const struct place *usual_place(const struct owner *owner, unsigned int *looks);

#endif

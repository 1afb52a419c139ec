/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The difference between two runs, as text on one screen or as JSON. */
#ifndef IBTAP_OUTPUT_DIFF_H
#define IBTAP_OUTPUT_DIFF_H

#include "analysis/diff.h"

/* `names` are the operands as typed. */
void diff_text(const struct diff *diff, char *const names[RUN_ROLES],
	       struct analysis *const runs[RUN_ROLES]);
void diff_json(const struct diff *diff, char *const names[RUN_ROLES],
	       struct analysis *const runs[RUN_ROLES]);

#endif

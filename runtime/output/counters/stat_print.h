/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A sample on stdout. Errors follow ibtap.h. */
#ifndef IBTAP_OUTPUT_COUNTERS_STAT_PRINT_H
#define IBTAP_OUTPUT_COUNTERS_STAT_PRINT_H

#include "output/counters/view.h"

int stat_print_text(const struct view *view, const struct sample *sample);
/* One line. `left_out` says why the kernel side is, or is "". */
int stat_print_json(const struct view *view, const struct sample *sample, const char *left_out);

#endif

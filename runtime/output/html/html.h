/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report as one self-contained page. */
#ifndef IBTAP_OUTPUT_HTML_H
#define IBTAP_OUTPUT_HTML_H

#include "analysis/runs.h"

/*
 * Analyses the traces, judges the runs and writes the page to `path`. The caller frees the
 * analysis. Errors follow ibtap.h, and leave a file at `path` as it was.
 */
int html_report(const char *path, struct analysis **analysis, const char *const *traces,
		unsigned int count, struct file_choice *choice);

#endif

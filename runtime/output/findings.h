/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Findings as text. */
#ifndef IBTAP_OUTPUT_FINDINGS_H
#define IBTAP_OUTPUT_FINDINGS_H

#include <stdio.h>

enum {
	FINDINGS_IN_BRIEF = 5
};

struct analysis;

/*
 * A trace file's findings, or one line that there are none. Errors follow ibtap.h.
 */
int print_findings_of(FILE *stream, const char *const *paths, unsigned int count);
/* Those of one QP only, if `qp_num` is not UINT32_MAX. */
void print_findings_in_brief(const struct analysis *analysis);
/* What each finding took in, and by which relation. */
void print_reasons(const struct analysis *analysis, unsigned int qp_num);
void print_findings(FILE *stream, const struct analysis *analysis, unsigned int qp_num);

#endif

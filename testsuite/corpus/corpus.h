/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The recorded traces in testsuite/corpus/traces/, and the verdicts that they should get. */
#ifndef IBTAP_TEST_CORPUS_H
#define IBTAP_TEST_CORPUS_H

#include <glob.h>
#include "analysis/analysis.h"
#include "util/arena.h"

/* An expected finding. Its certainty and its culprit may be "?", which fits any. */
struct verdict {
	char cause[64], certainty[16], culprit[16];
};

/* One run of a workload within a case. The scenario "*" has the findings that no other one has. */
struct scenario {
	char name[128];
	uint32_t ids[2]; /* its processes, or for a kernel module its QPs; 0 if unused */
	LIST_OF(struct verdict) verdicts;
};

/* Traces that are analysed together. */
struct corpus_case {
	const char *name; /* as in "card-jobs/proxy.stop" */
	glob_t traces;
	LIST_OF(struct scenario) scenarios; /* "*" is the first */
};

struct corpus {
	LIST_OF(struct corpus_case) cases;
};

/* Reads the `expected` files below $SRCDIR, or else the current folder. Exits if one is wrong. */
const struct corpus *load_corpus(void);
/* Exits if the traces cannot be read. */
struct analysis *analyse_traces(char *const *paths, size_t count);

static inline struct analysis *analyse_case(const struct corpus_case *kept)
{
	return analyse_traces(kept->traces.gl_pathv, kept->traces.gl_pathc);
}

const struct scenario *scenario_of(const struct corpus_case *kept, const struct finding *finding);
void print_finding(FILE *stream, const char *prefix, const struct corpus_case *kept,
		   const struct finding *finding);
/* How many findings are missing or not expected. Each gets a line on `stream`, unless it is NULL.
 */
unsigned int count_wrong_verdicts(const struct corpus_case *kept, const struct analysis *analysis,
				  FILE *stream);

#endif

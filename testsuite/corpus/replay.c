/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Each case of the corpus gets its expected verdicts, and no other finding.
 *
 * Usage: replay [--print] [WORD...], for the cases whose name holds one of the words (default: all)
 *   --print  checks nothing, and prints a line for each finding
 */
#include <err.h>
#include "corpus/corpus.h"
#include "lib/tap.h"

static bool is_chosen(const struct corpus_case *kept, char **words)
{
	for (char **word = words; *word; word++)
		if (strstr(kept->name, *word))
			return true;
	return !*words;
}

static void print_case(const struct corpus_case *kept, const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->findings.count; i++)
		print_finding(stdout, "", kept, analysis->findings.at[i]);
	if (!analysis->findings.count)
		printf("%s * none\n", kept->name);
}

/* A trace that has lost its events has no finding either. */
static void check_case(const struct corpus_case *kept, const struct analysis *analysis)
{
	struct analysis *folded;

	/* Under the sanitizers, this shows a cause that holds a QP or a CQ which folding frees. */
	if (analysis_run(&folded, (const char *const *)kept->traces.gl_pathv, kept->traces.gl_pathc,
			 &(struct analysis_options){ .ended_qps_kept = 1 }))
		errx(1, "%s", ibtap_error());
	analysis_free(folded);
	ok(!count_wrong_verdicts(kept, analysis, stderr) && analysis->events, "%s", kept->name);
}

int main(int argc, char **argv)
{
	bool prints = argc > 1 && !strcmp(argv[1], "--print");
	const struct corpus *corpus = load_corpus();
	size_t chosen = 0;

	for (size_t i = 0; i < corpus->cases.count; i++) {
		const struct corpus_case *kept = corpus->cases.at[i];
		struct analysis *analysis;

		if (!is_chosen(kept, argv + 1 + prints))
			continue;
		chosen++;
		analysis = analyse_case(kept);
		(prints ? print_case : check_case)(kept, analysis);
		analysis_free(analysis);
	}
	if (!chosen)
		errx(2, "no case has such a name");
	return prints ? 0 : done_testing();
}

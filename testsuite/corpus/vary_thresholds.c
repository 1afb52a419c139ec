/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Halves and doubles each threshold of the analysis, and prints a line for each that then changes a
 * verdict of the corpus: "NAME halved|doubled CASE...". The analysis must be compiled with
 * variables for its thresholds, as thresholds.slow does.
 */
#define THRESHOLD(name, value) uint64_t name = value;
#include "analysis/model/thresholds.h"
#include "corpus/corpus.h"

static void replay(const struct corpus *corpus, const char *name, const char *change)
{
	size_t changed = 0;

	for_each_item(kept, corpus->cases) {
		struct analysis *analysis = analyse_case(kept);

		if (count_wrong_verdicts(kept, analysis, NULL)) {
			if (!changed++)
				printf("%s %s", name, change);
			printf(" %s", kept->name);
		}
		analysis_free(analysis);
	}
	if (changed)
		putchar('\n');
}

static void vary(const struct corpus *corpus, const char *name, uint64_t *threshold)
{
	uint64_t usual = *threshold;

	*threshold = usual / 2;
	replay(corpus, name, "halved");
	*threshold = usual * 2;
	replay(corpus, name, "doubled");
	*threshold = usual;
}

int main(void)
{
	const struct corpus *corpus = load_corpus();

	replay(corpus, "every threshold", "as it is");
#undef THRESHOLD
#define THRESHOLD(name, value) vary(corpus, #name, &name);
	THRESHOLDS(SKIP, AS_TIME, AS_NUMBER)
	return 0;
}

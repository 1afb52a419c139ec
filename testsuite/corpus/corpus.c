/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the corpus's expected verdicts, and compares findings with them. */
#include <err.h>
#include <libgen.h>
#include "corpus/corpus.h"

static struct arena arena;

static FILE *open_text(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		err(1, "%s", path);
	return file;
}

/* The scenario "post/healthy_pool" has the line "healthy_pool STATUS ID..." in post.runs. */
static void read_ids(struct scenario *scenario, const char *folder)
{
	const char *name = strchrnul(scenario->name, '/');
	const char *path = arena_printf(&arena, "%s/%.*s.runs", folder,
					(int)(name - scenario->name), scenario->name);
	FILE *file = open_text(path);
	char line[256], first[128];

	while (!scenario->ids[0] && *name && fgets(line, sizeof(line), file)) {
		uint32_t ids[2] = { 0 };

		if (sscanf(line, "%127s %*d %u %u", first, &ids[0], &ids[1]) >= 2 &&
		    !strcmp(first, name + 1))
			memcpy(scenario->ids, ids, sizeof(ids));
	}
	fclose(file);
	if (!scenario->ids[0])
		errx(1, "%s has no run of %s", path, scenario->name);
}

static struct scenario *scenario_named(struct corpus_case *kept, const char *name,
				       const char *folder)
{
	struct scenario *scenario;

	for (size_t i = 0; i < kept->scenarios.count; i++)
		if (!strcmp(kept->scenarios.at[i]->name, name))
			return kept->scenarios.at[i];
	scenario = LIST_ADD(&arena, &kept->scenarios, ARENA_NEW(&arena, struct scenario));
	snprintf(scenario->name, sizeof(scenario->name), "%s", name);
	if (strcmp(name, "*"))
		read_ids(scenario, folder);
	return scenario;
}

/* "NAME TRACE...", where a trace is a file, a folder or a pattern. */
static struct corpus_case *read_case(char *words, const char *folder)
{
	struct corpus_case *kept = ARENA_NEW(&arena, struct corpus_case);

	kept->name = arena_printf(&arena, "%s/%s", strrchr(folder, '/') + 1, strsep(&words, " "));
	scenario_named(kept, "*", folder);
	for (const char *trace; (trace = strsep(&words, " "));) {
		const char *pattern = arena_printf(&arena, "%s/%s%s", folder, trace,
						   strstr(trace, "ibt") ? "" : "/*.ibt");

		if (glob(pattern, kept->traces.gl_pathc ? GLOB_APPEND : 0, NULL, &kept->traces))
			errx(1, "%s: there is no %s", kept->name, pattern);
	}
	return kept;
}

/* "SCENARIO CAUSE CERTAINTY CULPRIT", or "SCENARIO none". */
static bool read_verdict(struct corpus_case *kept, const char *line, const char *folder)
{
	struct verdict *verdict = ARENA_NEW(&arena, struct verdict);
	struct scenario *scenario;
	char name[128];
	int words = sscanf(line, "%127s %63s %15s %15s", name, verdict->cause, verdict->certainty,
			   verdict->culprit);

	if (words != (strcmp(verdict->cause, "none") ? 4 : 2))
		return false;
	scenario = scenario_named(kept, name, folder);
	if (words == 4)
		LIST_ADD(&arena, &scenario->verdicts, verdict);
	return true;
}

static void read_expected(struct corpus *corpus, const char *path)
{
	const char *folder = dirname(arena_printf(&arena, "%s", path));
	struct corpus_case *kept = NULL;
	FILE *file = open_text(path);

	for (char line[1024]; fgets(line, sizeof(line), file);) {
		*strchrnul(line, '\n') = 0;
		if (!strncmp(line, "case ", 5))
			kept = LIST_ADD(&arena, &corpus->cases, read_case(line + 5, folder));
		else if (!kept || !read_verdict(kept, line, folder))
			errx(1, "%s: this is neither a case nor a verdict: %s", path, line);
	}
	fclose(file);
}

const struct corpus *load_corpus(void)
{
	struct corpus *corpus = ARENA_NEW(&arena, struct corpus);
	const char *pattern = arena_printf(&arena, "%s/testsuite/corpus/traces/*/expected",
					   getenv("SRCDIR") ?: ".");
	glob_t files;

	if (glob(pattern, 0, NULL, &files))
		errx(1, "there is no %s; set SRCDIR to the checkout", pattern);
	for (size_t i = 0; i < files.gl_pathc; i++)
		read_expected(corpus, files.gl_pathv[i]);
	globfree(&files);
	return corpus;
}

struct analysis *analyse_traces(char *const *paths, size_t count)
{
	struct analysis *analysis;

	if (analysis_run(&analysis, (const char *const *)paths, count, NULL))
		errx(1, "%s", ibtap_error());
	return analysis;
}

const struct scenario *scenario_of(const struct corpus_case *kept, const struct finding *finding)
{
	uint32_t id = finding->owner && finding->owner->pid ? finding->owner->pid : finding->qp_num;

	for (size_t i = 1; id && i < kept->scenarios.count; i++)
		if (kept->scenarios.at[i]->ids[0] == id || kept->scenarios.at[i]->ids[1] == id)
			return kept->scenarios.at[i];
	return kept->scenarios.at[0];
}

/* A culprit goes by its part in the scenario, which is the same in every recording. */
static struct verdict verdict_of(const struct scenario *scenario, const struct finding *finding)
{
	const struct owner_summary *culprit = finding->culprit;
	struct verdict verdict;

	snprintf(verdict.cause, sizeof(verdict.cause), "%s", finding->cause);
	strcpy(verdict.certainty, finding->is_observed ? "observed" : "inferred");
	if (!culprit)
		strcpy(verdict.culprit, "nobody");
	else if (culprit->rank != UNKNOWN)
		sprintf(verdict.culprit, "rank%u", culprit->rank);
	else if (culprit->pid && culprit->pid == scenario->ids[0])
		strcpy(verdict.culprit, "self");
	else if (culprit->pid && culprit->pid == scenario->ids[1])
		strcpy(verdict.culprit, "server");
	else
		strcpy(verdict.culprit, culprit == finding->owner ? "self" : "other");
	return verdict;
}

void print_finding(FILE *stream, const char *prefix, const struct corpus_case *kept,
		   const struct finding *finding)
{
	const struct scenario *scenario = scenario_of(kept, finding);
	struct verdict verdict = verdict_of(scenario, finding);

	fprintf(stream, "%s%s %s %s %s %s pid=%u qp=%d count=%" PRIu64 " ts=%" PRIu64 "\n", prefix,
		kept->name, scenario->name, verdict.cause, verdict.certainty, verdict.culprit,
		finding->owner ? finding->owner->pid : 0, (int)finding->qp_num,
		(uint64_t)finding->count, finding->ts);
}

static bool fits(const char *got, const char *expected)
{
	return !strcmp(expected, "?") || !strcmp(got, expected);
}

/* Marks a finding that fits the verdict, and that no other verdict has taken. */
static bool take_finding(const struct corpus_case *kept, const struct scenario *scenario,
			 const struct verdict *expected, const struct analysis *analysis,
			 bool *is_taken)
{
	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];
		struct verdict got;

		if (is_taken[i] || strcmp(finding->cause, expected->cause) ||
		    scenario_of(kept, finding) != scenario)
			continue;
		got = verdict_of(scenario, finding);
		if (fits(got.certainty, expected->certainty) &&
		    fits(got.culprit, expected->culprit))
			return is_taken[i] = true;
	}
	return false;
}

unsigned int count_wrong_verdicts(const struct corpus_case *kept, const struct analysis *analysis,
				  FILE *stream)
{
	bool is_taken[analysis->findings.count + 1];
	unsigned int wrong = 0;

	memset(is_taken, 0, sizeof(is_taken));
	for (size_t i = 0; i < kept->scenarios.count; i++) {
		const struct scenario *scenario = kept->scenarios.at[i];

		for (size_t j = 0; j < scenario->verdicts.count; j++) {
			const struct verdict *verdict = scenario->verdicts.at[j];

			if (take_finding(kept, scenario, verdict, analysis, is_taken))
				continue;
			wrong++;
			if (stream)
				fprintf(stream, "# missing:    %s %s %s %s %s\n", kept->name,
					scenario->name, verdict->cause, verdict->certainty,
					verdict->culprit);
		}
	}
	for (size_t i = 0; i < analysis->findings.count; i++) {
		wrong += !is_taken[i];
		if (stream && !is_taken[i])
			print_finding(stream, "# unexpected: ", kept, analysis->findings.at[i]);
	}
	return wrong;
}

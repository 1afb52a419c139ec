/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Findings as text. */
#include "output/findings.h"
#include "output/report.h"

enum {
	WIDTH = 100,
	LABEL_WIDTH = 12,
	SHOWN_AFTER_RECORDING = 10,
	WHOLE_IN_BRIEF = 2,
};

/* Folds at spaces, and starts each line at `indent`, the first with the label. */
static void print_folded(FILE *stream, const char *label, int indent, const char *text)
{
	size_t room = WIDTH - indent;

	do {
		size_t length = strlen(text);

		if (length > room) {
			const char *space = memrchr(text, ' ', room + 1);

			length = space && space > text ? (size_t)(space - text)
						       : strcspn(text + 1, " ") + 1;
		}
		fprintf(stream, "  %s%-*s%s", colour_code(stream, COLOUR_DIM), indent - 2, label,
			colour_code(stream, COLOUR_PLAIN));
		text_put(stream, text, length);
		fputc('\n', stream);
		text += length + (text[length] == ' ');
		label = "";
	} while (*text);
}

static void print_headline(FILE *stream, const struct analysis *analysis,
			   const struct finding *finding)
{
	fprintf(stream, "%s%s%s%s (%s%s) at %s s: %s", colour_code(stream, COLOUR_BOLD),
		colour_code(stream, finding->is_observed && finding->severity == SEVERITY_FAILURE
					    ? COLOUR_RED
					    : COLOUR_YELLOW),
		finding->cause, colour_code(stream, COLOUR_PLAIN),
		finding->is_observed ? "observed" : "inferred",
		finding->severity == SEVERITY_FAILURE
			? ""
			: PHRASE(", %s", severity_name(finding->severity)),
		MOMENT(analysis, finding->ts), OWNER_TEXT(analysis, finding->owner));
	if (finding->device)
		fprintf(stream, ", %s", SAFE(finding->device));
	if (finding->qp_num != UNKNOWN)
		fprintf(stream, " QP %u", finding->qp_num);
	if (finding->qp_name)
		fprintf(stream, " (%s)", finding->qp_name);
	fputc('\n', stream);
	print_folded(stream, "", 2, finding->text);
}

static void print_finding(FILE *stream, const struct analysis *analysis,
			  const struct finding *finding)
{
	const char *flushes = COUNT(finding->flushes, "flush|flushes");

	print_headline(stream, analysis, finding);
	if (finding->request)
		print_folded(stream, "request", LABEL_WIDTH, finding->request);
	if (finding->result && finding->flushes)
		print_folded(stream, "result", LABEL_WIDTH,
			     PHRASE("%s; %s in all", finding->result, flushes));
	else if (finding->result || finding->flushes)
		print_folded(stream, "result", LABEL_WIDTH, finding->result ?: flushes);
	if (finding->count > 1)
		print_folded(stream, "repeats", LABEL_WIDTH,
			     PHRASE("%" PRIu64 " times in all, the last at %s s", finding->count,
				    MOMENT(analysis, finding->last_ts)));
	for (unsigned int i = 0; i < finding->evidence_count; i++)
		print_folded(stream, "evidence", LABEL_WIDTH, finding->evidence[i]);
	print_folded(stream, "change", LABEL_WIDTH, finding->advice);
}

bool finding_concerns(const struct analysis *analysis, const struct finding *finding,
		      uint32_t qp_num)
{
	if (qp_num == UNKNOWN || finding->qp_num == qp_num)
		return true;
	for (size_t i = 0; i < analysis->qps.count; i++)
		if (analysis->qps.at[i]->qp_num == qp_num &&
		    analysis->qps.at[i]->finding == finding)
			return true;
	return false;
}

static void print_some(FILE *stream, const struct analysis *analysis, uint32_t qp_num, size_t most)
{
	uint64_t shown = 0, more = qp_num == UNKNOWN ? analysis->omitted_findings : 0;

	for (size_t i = 0; i < analysis->findings.count; i++) {
		if (!finding_concerns(analysis, analysis->findings.at[i], qp_num))
			continue;
		if (shown == most) {
			more++;
			continue;
		}
		if (shown++)
			fputc('\n', stream);
		print_finding(stream, analysis, analysis->findings.at[i]);
	}
	if (more)
		fprintf(stream, "\n%s%s.\n", COUNT(more, "more finding"),
			most < FINDINGS_MAX ? ": see ibtap report --all"
					    : " did not fit in the report");
	if (!shown && qp_num != UNKNOWN)
		fprintf(stream, "No findings for QP %u.\n", qp_num);
	else if (!shown)
		print_verdict(stream, analysis);
}

void print_findings(FILE *stream, const struct analysis *analysis, unsigned int qp_num)
{
	print_some(stream, analysis, qp_num, FINDINGS_MAX);
}

/* Cut to one line, after a whole word. */
static void print_minor(const struct finding *finding)
{
	size_t room = WIDTH - strlen(" (minor): ...") - strlen(finding->cause),
	       length = strlen(finding->text);
	const char *space = length > room ? memrchr(finding->text, ' ', room + 1) : NULL;

	printf("%s (minor): ", finding->cause);
	text_put(stdout, finding->text, space ? (size_t)(space - finding->text) : length);
	puts(space ? "..." : "");
}

/* The more there are, the less each gets. */
void print_findings_in_brief(const struct analysis *analysis)
{
	size_t count = analysis->findings.count, major = 0, shown = MIN(count, FINDINGS_IN_BRIEF);

	while (major < count && analysis->findings.at[major]->severity != SEVERITY_MINOR)
		major++;
	for (size_t i = 0; i < shown; i++) {
		if (i <= major)
			putchar('\n');
		if (i >= major)
			print_minor(analysis->findings.at[i]);
		else
			(!i || major <= WHOLE_IN_BRIEF ? print_finding : print_headline)(
				stdout, analysis, analysis->findings.at[i]);
	}
	if (count > shown)
		printf("\n%s: see ibtap report --all.\n",
		       COUNT(count - shown + analysis->omitted_findings, "more finding"));
	else if (count > major)
		puts("ibtap report --all shows a minor finding whole.");
}

static void print_reasons_of(const struct analysis *analysis, const struct finding *root)
{
	putchar('\n');
	print_headline(stdout, analysis, root);
	for (size_t i = 0; i < root->consequences.count; i++) {
		const struct consequence *consequence = root->consequences.at[i];
		const struct finding *first = consequence->first;

		print_folded(stdout, "took in", LABEL_WIDTH,
			     PHRASE("%" PRIu64 " of %s, the first at %s s in %s",
				    consequence->count, first->cause, MOMENT(analysis, first->ts),
				    OWNER_ON_HOST(analysis, first->owner)));
		print_folded(stdout, "", LABEL_WIDTH, first->text);
		print_folded(stdout, "because", LABEL_WIDTH,
			     first->explainer->relation
				     ? PHRASE("%s; that followed from the %s", first->relation,
					      first->explainer->cause)
				     : first->relation);
	}
	if (!root->consequences.count)
		puts("  It took nothing in.");
}

void print_reasons(const struct analysis *analysis, unsigned int qp_num)
{
	if (!analysis->findings.count && !analysis->dismissed.count)
		return (void)puts("\nNothing was taken in, as there is no finding.");
	puts("\nWhat each finding took in");
	for (size_t i = 0; i < analysis->findings.count; i++)
		if (finding_concerns(analysis, analysis->findings.at[i], qp_num))
			print_reasons_of(analysis, analysis->findings.at[i]);
	for (size_t i = 0; i < analysis->dismissed.count; i++)
		print_reasons_of(analysis, analysis->dismissed.at[i]);
}

int print_findings_of(FILE *stream, const char *const *paths, unsigned int count)
{
	struct analysis *analysis;
	int error = analysis_run(&analysis, paths, count, NULL);

	if (error)
		return error;
	print_some(stream, analysis, UNKNOWN, SHOWN_AFTER_RECORDING);
	analysis_free(analysis);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Findings as text. */
#include "output/findings.h"
#include "output/report.h"

enum {
	WIDTH = 100,
	LABEL_WIDTH = 12,
	SHOWN_AFTER_RECORDING = 10,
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

static void print_finding(FILE *stream, const struct analysis *analysis,
			  const struct finding *finding)
{
	const char *flushes = COUNT(finding->flushes, "flush|flushes");

	fprintf(stream, "%s%s%s%s (%s) at %s s: %s", colour_code(stream, COLOUR_BOLD),
		colour_code(stream, finding->is_observed ? COLOUR_RED : COLOUR_YELLOW),
		finding->cause, colour_code(stream, COLOUR_PLAIN),
		finding->is_observed ? "observed" : "inferred", MOMENT(analysis, finding->ts),
		OWNER_TEXT(analysis, finding->owner));
	if (finding->device)
		fprintf(stream, ", %s", SAFE(finding->device));
	if (finding->qp_num != UNKNOWN)
		fprintf(stream, " QP %u", finding->qp_num);
	if (finding->qp_name)
		fprintf(stream, " (%s)", finding->qp_name);
	fputc('\n', stream);
	print_folded(stream, "", 2, finding->text);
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

static void print_notices_in_brief(FILE *stream, const struct analysis *analysis)
{
	static const char *const phrases[] = {
		[IBTAP_NOTICE_NO_MATCH] = "a filter matched nothing",
		[IBTAP_NOTICE_FILTERED] = "a filter was on",
		[IBTAP_NOTICE_PROBES_OFF] = "the kernel's probes were switched off",
		[IBTAP_NOTICE_ENDED_EARLY] = "the recording ended before what it watched",
		[IBTAP_NOTICE_NOT_VISIBLE] = "not every program was in sight",
		[IBTAP_NOTICE_NOT_COVERED] = "not every driver was covered",
		[IBTAP_NOTICE_KEYS_HIDDEN] = "not every key was in sight",
		[IBTAP_NOTICE_LEFT_OUT] = "some of it is left out",
	};
	bool said[ARRAY_SIZE(phrases)] = { false };

	for (size_t i = 0; i < analysis->notices.count; i++) {
		uint32_t kind = analysis->notices.at[i]->kind;

		if (kind >= ARRAY_SIZE(phrases) || !phrases[kind] || said[kind])
			continue;
		fprintf(stream, "; %s", phrases[kind]);
		said[kind] = true;
	}
}

static void print_open_commands(FILE *stream, const struct analysis *analysis)
{
	uint64_t cancelled = 0;

	for (size_t i = 0; i < analysis->commands.count; i++)
		cancelled += analysis->commands.at[i]->cancelled;
	if (cancelled)
		fprintf(stream, "; %s with no reply",
			COUNT(cancelled, "storage command ended|storage commands ended"));
	for (size_t i = 0; i < analysis->slowest.count; i++) {
		const struct slow_command *command = analysis->slowest.at[i];

		if (command->is_outstanding && command->latency >= NS_PER_SECOND) {
			fprintf(stream, "; a storage command had waited %s at the end",
				DURATION(command->latency));
			return;
		}
	}
}

static void print_open_ends(FILE *stream, const struct analysis *analysis)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < analysis->pauses.count; i++)
		if (analysis->pauses.at[i]->is_open && analysis->pauses.at[i]->duration > longest)
			longest = analysis->pauses.at[i]->duration;
	if (longest)
		fprintf(stream, "; some traffic stood still for the last %s", DURATION(longest));
	print_open_commands(stream, analysis);
	if (analysis->has_inspection && !analysis->stacks.count && analysis->processes.count)
		fputs("; inspect --stacks would show where each process is", stream);
	if (analysis->has_inspection && !analysis->processes.count && !analysis->qps.count)
		fputs("; nothing uses RDMA that this user can see", stream);
	if (analysis->qps_to_unrecorded)
		fprintf(stream, "; %s not recorded",
			COUNT(analysis->qps_to_unrecorded, "QP's peer was|QPs' peers were"));
	if (analysis->missing_ranks)
		fprintf(stream, "; the files lack %s", analysis->missing_ranks);
}

/* "No findings" must not pass for "all is well" if the trace saw little. */
static void print_none(FILE *stream, const struct analysis *analysis)
{
	size_t hidden = analysis->unrecorded_qps + analysis->bypassed_qps, cut = 0, repeated = 0;

	for (size_t i = 0; i < analysis->files.count; i++) {
		const struct file_summary *file = analysis->files.at[i];

		repeated += !!file->repeats;
		cut += file->problem && !file->repeats;
	}
	fprintf(stream, "No findings in %s", COUNT(analysis->events, "event"));
	if (analysis->lost)
		fprintf(stream, "; %" PRIu64 " more are missing", analysis->lost);
	if (analysis->skipped)
		fprintf(stream, "; %s went unrecorded", COUNT(analysis->skipped, "call"));
	if (hidden)
		fprintf(stream, "; the traffic of %s is not visible", COUNT(hidden, "QP"));
	if (analysis->sampled_qps.count)
		fprintf(stream, "; %s only sampled",
			COUNT(analysis->sampled_qps.count, "QP was|QPs were"));
	print_open_ends(stream, analysis);
	print_notices_in_brief(stream, analysis);
	if (repeated)
		fputs("; some events count twice", stream);
	fprintf(stream, "%s.\n", cut ? "; the trace is not whole" : "");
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
			most < FINDINGS_MAX ? ": see ibtap report" : " did not fit in the report");
	if (!shown && qp_num != UNKNOWN)
		fprintf(stream, "No findings for QP %u.\n", qp_num);
	else if (!shown)
		print_none(stream, analysis);
}

void print_findings(FILE *stream, const struct analysis *analysis, unsigned int qp_num)
{
	print_some(stream, analysis, qp_num, FINDINGS_MAX);
}

int print_findings_of(FILE *stream, const char *path)
{
	struct analysis *analysis;
	int error = analysis_run(&analysis, &path, 1, NULL);

	if (error)
		return error;
	print_some(stream, analysis, UNKNOWN, SHOWN_AFTER_RECORDING);
	analysis_free(analysis);
	return 0;
}

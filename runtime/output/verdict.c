/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The first line of a report. */
#include "output/report.h"

static void print_notices_in_brief(FILE *stream, const struct analysis *analysis)
{
	static const char *const phrases[] = {
		[IBTAP_NOTICE_NO_MATCH] = "a filter matched nothing",
		[IBTAP_NOTICE_FILTERED] = "a filter was on",
		[IBTAP_NOTICE_PROBES_OFF] = "the kernel's probes were switched off",
		[IBTAP_NOTICE_ENDED_EARLY] = "the recording ended before what it watched",
		[IBTAP_NOTICE_NOT_VISIBLE] = "not every program was in sight",
		[IBTAP_NOTICE_NOT_COVERED] = "not all of the kernel side was covered",
		[IBTAP_NOTICE_KEYS_HIDDEN] = "not every key was in sight",
		[IBTAP_NOTICE_LEFT_OUT] = "some of it is left out",
		[IBTAP_NOTICE_SENDS_UNTRACED] = "the script did not trace every kind of event",
	};
	bool said[ARRAY_SIZE(phrases)] = { false };

	for (size_t i = 0; i < analysis->notices.count; i++) {
		uint32_t kind = analysis->notices.at[i]->kind;

		if (kind > IBTAP_NOTICE_SENDS_UNTRACED && kind <= IBTAP_NOTICE_OBJECTS_UNTRACED)
			kind = IBTAP_NOTICE_SENDS_UNTRACED;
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
	uint64_t longest = 0, refused = analysis->omitted_refusals;

	for (size_t i = 0; i < analysis->pauses.count; i++)
		if (analysis->pauses.at[i]->is_ongoing && analysis->pauses.at[i]->lost_ns > longest)
			longest = analysis->pauses.at[i]->lost_ns;
	if (longest)
		fprintf(stream, "; some traffic stood still for the last %s", DURATION(longest));
	print_open_commands(stream, analysis);
	if (analysis->longest_unpolled >= NS_PER_SECOND)
		fprintf(stream, "; a send's completion had not been polled after %s",
			DURATION(analysis->longest_unpolled));
	/* Libraries probe with calls that they expect to be refused. */
	for (size_t i = 0; i < analysis->refusals.count; i++)
		refused += analysis->refusals.at[i]->has_recovered
				   ? 0
				   : analysis->refusals.at[i]->count;
	if (refused)
		fprintf(stream, "; %s refused", COUNT(refused, "call was|calls were"));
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

static void print_causes(FILE *stream, const struct analysis *analysis)
{
	enum {
		CAUSES_NAMED = 4
	};
	struct words causes = { 0 };

	list_causes(&causes, analysis);
	for (size_t i = 0; i < causes.count && i <= CAUSES_NAMED; i++)
		fprintf(stream, "%s%s", i ? ", " : ": ",
			i < CAUSES_NAMED ? causes.at[i] : "and others");
	words_free(&causes);
}

/* "No findings" must not pass for "all is well" if the trace saw little. */
void print_verdict(FILE *stream, const struct analysis *analysis)
{
	uint64_t findings = analysis->findings.count + analysis->omitted_findings;
	size_t hidden = analysis->unrecorded_qps + analysis->bypassed_qps, cut = 0, repeated = 0;

	for (size_t i = 0; i < analysis->files.count; i++) {
		const struct file_summary *file = analysis->files.at[i];

		repeated += !!file->repeats;
		cut += file->problem && !file->repeats;
	}
	fprintf(stream, "%s in %s", findings ? COUNT(findings, "finding") : "No findings",
		COUNT(analysis->events, "event"));
	print_causes(stream, analysis);
	if (analysis->lost)
		fprintf(stream, "; %" PRIu64 " more are missing", analysis->lost);
	if (analysis->skipped)
		fprintf(stream, "; %s went unrecorded", COUNT(analysis->skipped, "call"));
	if (hidden)
		fprintf(stream, "; the traffic of %s is not visible", COUNT(hidden, "QP"));
	if (analysis->sampled_qps.count)
		fprintf(stream, "; %s only sampled",
			COUNT(analysis->sampled_qps.count, "QP was|QPs were"));
	if (!findings)
		print_open_ends(stream, analysis);
	print_notices_in_brief(stream, analysis);
	if (repeated)
		fputs("; some events count twice", stream);
	if (cut)
		fputs("; the trace is not whole", stream);
	if (count_unreadable_files(analysis))
		fprintf(stream, "; %s could not be read",
			COUNT(count_unreadable_files(analysis), "file"));
	if (has_several_runs(analysis))
		fprintf(stream, "; %s", format_chosen_run(SCRATCH_TEXT, analysis->choice));
	fputs(".\n", stream);
}

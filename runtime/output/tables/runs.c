/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a report says of the runs among its files. */
#include "output/tables/table.h"

char *format_date(char *text, uint64_t realtime)
{
	time_t seconds = realtime / NS_PER_SECOND;
	struct tm date;

	if (!gmtime_r(&seconds, &date) || !strftime(text, PHRASE_SIZE, "%F %T UTC", &date))
		strcpy(text, "an unknown time");
	return text;
}

char *format_chosen_run(char *text, const struct file_choice *choice)
{
	size_t with_findings = 0, unreadable = 0;

	if (choice->chosen == ALL_RUNS)
		return format_phrase(text, "these are %zu runs together", choice->run_count);
	for (size_t i = 0; i < choice->run_count; i++) {
		with_findings += i + 1 != choice->chosen && choice->runs[i].findings;
		unreadable += choice->runs[i].is_unreadable;
	}
	return format_phrase(
		text, "this is %s of %zu runs, and %s",
		choice->chosen == choice->run_count ? "the latest"
						    : PHRASE("run %zu", choice->chosen),
		choice->run_count,
		with_findings ? PHRASE("%s findings",
				       COUNT(with_findings, "other run has|other runs have"))
		: unreadable  ? PHRASE("%s could not be read", COUNT(unreadable, "other run"))
			      : "no other run has findings");
}

/* "2 findings: hang, process-died" */
static char *format_run_findings(char *text, const struct run *run)
{
	const struct words *causes = &run->causes;

	if (run->is_unreadable)
		return format_phrase(text, "could not be read");
	if (!causes->count)
		return format_phrase(text, "%s",
				     run->findings ? COUNT(run->findings, "finding")
						   : "no findings");
	return format_phrase(text, "%s: %s%s%s%s", COUNT(run->findings, "finding"), causes->at[0],
			     causes->count > 1 ? ", " : "", causes->count > 1 ? causes->at[1] : "",
			     causes->count > 2 ? ", and others" : "");
}

/* The latest come first. Where not all fit, those without findings make room. */
void fill_runs(struct table *table, const struct analysis *analysis)
{
	const struct file_choice *choice = analysis->choice;
	size_t count = has_several_runs(analysis) ? choice->run_count : 0;
	size_t most = table->format->most_rows;

	for (size_t number = count; number; number--) {
		const struct run *run = &choice->runs[number - 1];
		bool is_wanted = count <= most || run->findings || number == choice->chosen;

		if (!add_row_if(table, is_wanted && table->rows.count < most))
			continue;
		add_count(table, "Run", number);
		add_name(table, "Started", format_date(SCRATCH_TEXT, run->start_realtime));
		add_count(table, "Files", run->paths.count);
		add_name(table, "Result",
			 PHRASE("%s%s", format_run_findings(SCRATCH_TEXT, run),
				number == choice->chosen ? " (this report)" : ""));
	}
}

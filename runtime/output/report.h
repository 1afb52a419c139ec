/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The report's formats, and what they share. */
#ifndef IBTAP_OUTPUT_REPORT_H
#define IBTAP_OUTPUT_REPORT_H

#include "analysis/runs.h"
#include "trace/words.h"
#include "util/message.h"
#include "util/text.h"

/* Text from a trace, for printf; it lasts to the end of the block. */
#define SAFE(text) text_safe(SCRATCH_TEXT, IBTAP_VALUE_SIZE, text, SIZE_MAX)
/* Seconds since the trace's first event. */
#define MOMENT(analysis, ts) \
	PHRASE("%.6f", (ts) > (analysis)->first_ts ? ((ts) - (analysis)->first_ts) / 1e9 : 0)
#define TIME_TEXT(analysis, ts) PHRASE("%s s", MOMENT(analysis, ts))
#define DIGITS(number) PHRASE("%" PRIu64, (uint64_t)(number))
#define QP_TITLE(qp) PHRASE("%s QP %u", (qp)->device, (qp)->qp_num)
/* server[80], and its host if there are several. */
#define OWNER_ON_HOST(analysis, owner)                                                      \
	((analysis)->hosts.count > 1 ? PHRASE("%s@%s", (owner)->label, (owner)->host->name) \
				     : (owner)->label)
#define OWNER_TEXT(analysis, owner) SAFE(OWNER_ON_HOST(analysis, owner))
/* "4 KiB"; ">=4 KiB" for a lower bound; and "-" if nothing of it was seen. */
#define AMOUNT_TEXT(amount) format_amount(SCRATCH_TEXT, amount)
#define QUANTILE_TEXT(histogram, per_mille) \
	((histogram)->count ? DURATION(histogram_quantile(histogram, per_mille)) : "-")

static inline char *format_amount(char *text, struct amount amount)
{
	if (!amount.is_lower_bound)
		return format_phrase(text, "%s", SIZE(amount.bytes));
	return amount.bytes ? format_phrase(text, ">=%s", SIZE(amount.bytes))
			    : format_phrase(text, "-");
}

static inline bool has_lower_bounds(const struct traffic *traffic)
{
	return traffic->is_visible &&
	       (amount_out(traffic).is_lower_bound || amount_in(traffic).is_lower_bound);
}

/* That of a repeated file names it already. */
#define FILE_PROBLEM(analysis, file)                                   \
	((analysis)->files.count > 1 && !(file)->repeats               \
		 ? PHRASE("%.200s: %s", (file)->path, (file)->problem) \
		 : (file)->problem)

/* `qp_num` is UNKNOWN for the whole report. */
void report_text(const struct analysis *analysis, uint32_t qp_num);
void report_brief(const struct analysis *analysis);
void report_json(const struct analysis *analysis, uint32_t qp_num);

/* verdict.c: one line that counts the findings, with all that could make the count too low. */
void print_verdict(FILE *stream, const struct analysis *analysis);

static inline bool has_several_runs(const struct analysis *analysis)
{
	return analysis->choice && analysis->choice->runs;
}

static inline size_t count_unreadable_files(const struct analysis *analysis)
{
	return analysis->choice ? analysis->choice->unreadable.paths.count : 0;
}

/* tables/runs.c; each text is PHRASE_SIZE long. */
char *format_date(char *text, uint64_t realtime);
/* "this is the latest of 3 runs, and 1 other run has findings" */
char *format_chosen_run(char *text, const struct file_choice *choice);

/* tables/storage.c */
const char *command_outcome(const struct slow_command *command);

/* Whether the finding is about the QP, or about its peer. */
bool finding_concerns(const struct analysis *analysis, const struct finding *finding,
		      uint32_t qp_num);

#endif

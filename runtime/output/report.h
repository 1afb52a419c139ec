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
/* server[80], and its host if there are several. */
#define OWNER_ON_HOST(analysis, owner)                                                      \
	((analysis)->hosts.count > 1 ? PHRASE("%s@%s", (owner)->label, (owner)->host->name) \
				     : (owner)->label)
#define OWNER_TEXT(analysis, owner) SAFE(OWNER_ON_HOST(analysis, owner))
/* What a process was last seen doing, or else `unknown`. */
#define STATE_TEXT(owner, unknown)                  \
	PHRASE("%s%s", (owner)->state ?: (unknown), \
	       (owner)->has_outlived_recording ? "; its recording ended early" : "")
/* "4 KiB"; ">=4 KiB" for a lower bound; and "-" if nothing of it was seen. */
#define AMOUNT_TEXT(amount) format_amount(SCRATCH_TEXT, amount)
#define OWN_BYTES(traffic, field) AMOUNT_TEXT(own_amount(traffic, (traffic)->field))
#define LOWER_BOUNDS_EXPLAINED \
	"Bytes marked >= are lower bounds, and - means that none were seen: some requests, of that end or of its peer, are not in the trace."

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

/* report_runs.c; each text is PHRASE_SIZE long. */
char *format_date(char *text, uint64_t realtime);
/* "this is the latest of 3 runs, and 1 other run has findings" */
char *format_chosen_run(char *text, const struct file_choice *choice);
/* "2 findings: hang, process-died" */
char *format_run_findings(char *text, const struct run *run);

/* report_storage.c; each text is PHRASE_SIZE long, and may hold what a trace's writer chose. */
const char *command_outcome(const struct slow_command *command);
/* "READ of 4 KiB, nsid 1, LBA 80, id 0x12" */
char *format_command(char *text, const struct slow_command *command);
/* "-" for NO_TIME, and for a histogram that is empty. */
#define PART_TEXT(ns) ((ns) == NO_TIME ? "-" : DURATION(ns))
#define QUANTILE_TEXT(histogram, per_mille) \
	((histogram)->count ? DURATION(histogram_quantile(histogram, per_mille)) : "-")
/* "mlx5_0/1", and its host if there are several. */
char *format_port_name(char *text, const struct analysis *analysis,
		       const struct port_summary *port);

/* Whether the finding is about the QP, or about its peer. */
bool finding_concerns(const struct analysis *analysis, const struct finding *finding,
		      uint32_t qp_num);

#endif

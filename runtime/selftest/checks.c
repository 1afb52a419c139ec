/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The self-test's checks: counts, causes, the kernel side, and the cost. */
#include "analysis/analysis.h"
#include "capture/command/launch.h"
#include "selftest/selftest.h"
#include "stap/module.h"
#include "stap/recorder.h"
#include "util/files.h"
#include "util/text.h"
#include "util/units.h"

#define PLANNED_REQUESTS (PLANNED_SENDS + PLANNED_WRITES + PLANNED_READS)

static void add_row(struct selftest *test, const char *result, const char *check, const char *seen)
{
	char safe[1024];

	columns_add(&test->table, "%s\t%s\t%s", result, check,
		    text_safe(safe, sizeof(safe), seen, SIZE_MAX));
}

static void judge(struct selftest *test, bool holds, const char *check, const char *seen)
{
	test->checks++;
	test->failures += !holds;
	add_row(test, holds ? "ok" : "FAILED", check, seen);
}

static void compare(struct selftest *test, const char *check, uint64_t seen, uint64_t expected)
{
	judge(test, seen == expected, check,
	      seen == expected ? PHRASE("%" PRIu64, seen)
			       : PHRASE("%" PRIu64 ", and not %" PRIu64, seen, expected));
}

/* Otherwise it has got its row. */
static bool is_to_be_judged(struct selftest *test, const char *check, const struct outcome *outcome)
{
	if (outcome->status == SCENARIO_UNSUPPORTED)
		add_row(test, "skipped", check, "this provider does not have it");
	else if (outcome->status == SCENARIO_UNPUNISHED)
		add_row(test, "skipped", check, "the device did not fail the request");
	else if (outcome->status != SCENARIO_DONE)
		judge(test, false, check, outcome->error);
	return outcome->status == SCENARIO_DONE;
}

/* The causes that were found in that process, with commas. */
static char *format_causes(char *text, const struct analysis *analysis, uint32_t pid)
{
	for (size_t i = 0; i < analysis->findings.count; i++) {
		const struct finding *finding = analysis->findings.at[i];
		size_t length = strlen(text);

		if (finding->owner && finding->owner->pid == pid)
			snprintf(text + length, PHRASE_SIZE - length, "%s%s", length ? ", " : "",
				 finding->cause);
	}
	return text;
}

static void check_causes(struct selftest *test, const struct analysis *analysis, const char *check,
			 uint32_t pid, const char *expected)
{
	const char *causes = format_causes(SCRATCH_TEXT, analysis, pid);

	judge(test, !strcmp(causes, expected), check, causes[0] ? causes : "no finding");
}

static void check_counts(struct selftest *test, const struct analysis *analysis, const char *calls,
			 struct outcome outcome)
{
	static const struct traffic none;
	const struct traffic *seen = &none;

	if (!is_to_be_judged(test, calls, &outcome))
		return;
	for (size_t i = 0; i < analysis->owners.count; i++)
		if (analysis->owners.at[i]->pid == outcome.pid)
			seen = &analysis->owners.at[i]->traffic;
	compare(test, PHRASE("%s: requests", calls), seen->sends + seen->receives,
		PLANNED_REQUESTS + PLANNED_SENDS);
	compare(test, PHRASE("%s: matched completions", calls), seen->completions - seen->unmatched,
		PLANNED_REQUESTS + PLANNED_SENDS);
	compare(test, PHRASE("%s: bytes sent", calls), seen->send_bytes,
		PLANNED_SENDS * PLANNED_SEND_SIZE);
	compare(test, PHRASE("%s: bytes received", calls), seen->recv_bytes,
		PLANNED_SENDS * PLANNED_SEND_SIZE);
	compare(test, PHRASE("%s: bytes written", calls), seen->rdma_write_bytes,
		PLANNED_WRITES * PLANNED_WRITE_SIZE);
	compare(test, PHRASE("%s: bytes read", calls), seen->rdma_read_bytes,
		PLANNED_READS * PLANNED_READ_SIZE);
	check_causes(test, analysis, PHRASE("%s: sound traffic", calls), outcome.pid, "");
}

static void check_fault(struct selftest *test, const struct analysis *analysis, const char *cause,
			struct outcome outcome)
{
	const char *check = PHRASE("fault: %s", cause);

	if (!outcome.has_run)
		judge(test, false, check, "not tried, since the others took too long");
	else if (is_to_be_judged(test, check, &outcome))
		check_causes(test, analysis, check, outcome.pid, cause);
}

void selftest_programs(struct selftest *test)
{
	struct command record = { 0 };
	char path[PATH_MAX];
	const char *trace = path_format(path, "%s/" USER_TRACE, test->folder), *output;
	struct analysis *analysis;
	struct outcome traffic;

	COMMAND_IBTAP(&record, test, "record", "--user", "--no-report", "-o", USER_TRACE);
	command_traffic(&record, test, "all");
	output = selftest_run(test, &record);
	traffic = outcome_of(output, "traffic");
	if (!is_to_be_judged(test, "traffic in loopback", &traffic))
		return;
	if (analysis_run(&analysis, &trace, 1, NULL))
		return judge(test, false, "reading the trace", ibtap_error());
	check_counts(test, analysis, "ibv_post_send", traffic);
	check_counts(test, analysis, "ibv_wr_*", outcome_of(output, "builders"));
#define CHECK_FAULT(function, cause) check_fault(test, analysis, cause, outcome_of(output, cause));
	PLANNED_FAULTS(CHECK_FAULT)
	compare(test, "events lost or skipped", analysis->lost + analysis->skipped, 0);
	analysis_free(analysis);
}

/* Of the kernel's records of a type, those whose field has a value that the program saw too. */
static uint64_t count_agreeing(struct ibtap_reader *reader, uint32_t pid,
			       enum ibtap_event_type type, const char *name)
{
	const struct ibtap_field *field = ibtap_field_named(ibtap_event(type)->layout, name);
	uint64_t values[2][4 * PLANNED_ENDS], agreeing = 0;
	const struct ibtap_record *record;
	size_t counts[2] = { 0 };

	ibtap_reader_rewind(reader);
	while (ibtap_reader_next(reader, &record) > 0) {
		bool is_kernels = record->side == IBTAP_SIDE_KERNEL;

		if (record->type == type && record->origin.pid == pid &&
		    ibtap_field_present(record, field) && counts[is_kernels] < ARRAY_SIZE(*values))
			values[is_kernels][counts[is_kernels]++] = ibtap_field_value(record, field);
	}
	for (size_t kernel = 0; kernel < counts[true]; kernel++)
		for (size_t user = 0; user < counts[false]; user++)
			agreeing += values[true][kernel] == values[false][user];
	return agreeing;
}

static void check_objects(struct selftest *test, struct ibtap_reader *reader, uint32_t pid)
{
	static const struct {
		const char *check;
		enum ibtap_event_type type;
		const char *field;
	} rows[] = {
		{ "kernel: QPs made, by number", IBTAP_EVENT_qp_create, "qp_num" },
		{ "kernel: QPs destroyed", IBTAP_EVENT_qp_destroy, "qp_num" },
		{ "kernel: MRs registered, by rkey", IBTAP_EVENT_mr_reg, "rkey" },
		{ "kernel: MRs deregistered", IBTAP_EVENT_mr_dereg, "rkey" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		compare(test, rows[i].check,
			count_agreeing(reader, pid, rows[i].type, rows[i].field), PLANNED_ENDS);
}

/* Compiles here and not under `record`, so that the user sees why it takes long. */
static bool may_record_kernel(struct selftest *test)
{
	struct toolchain tools;
	struct verdict verdict;
	char path[PATH_MAX];

	toolchain_inspect(&tools, NULL);
	if (test->leaves_out_kernel)
		add_row(test, "skipped", "kernel", "--user leaves it out");
	else if (!recorder_may_start(&tools, test->module, &verdict))
		add_row(test, "skipped", "kernel", verdict.finding);
	else if (test->module || !module_compile(&tools, path, test->cancelled))
		return true;
	else if (!checks_pass(&tools, NEED_COMPILE, &verdict))
		add_row(test, "skipped", "kernel", verdict.finding);
	else
		judge(test, false, "kernel", "the recorder does not compile");
	return false;
}

void selftest_kernel(struct selftest *test)
{
	struct command record = { 0 };
	char path[PATH_MAX];
	const char *trace = path_format(path, "%s/" KERNEL_TRACE, test->folder);
	struct ibtap_reader *reader;
	struct outcome traffic;

	if (!may_record_kernel(test))
		return;
	/* The filter keeps everyone else out of the file. */
	COMMAND_IBTAP(&record, test, "record", "--kernel", "--user", "--control-only",
		      "--no-report", "--owner", TRAFFIC_PROGRAM, "--device", test->device, "-o",
		      KERNEL_TRACE, test->module ? "--module" : NULL, test->module);
	command_traffic(&record, test, "traffic");
	traffic = outcome_of(selftest_run(test, &record), "traffic");
	if (!is_to_be_judged(test, "kernel", &traffic))
		return;
	if (ibtap_reader_open(&reader, &trace, 1))
		return judge(test, false, "kernel", ibtap_error());
	check_objects(test, reader, traffic.pid);
	ibtap_reader_close(reader);
}

/* Returns the time of a post, or 0. */
static uint64_t measure(struct selftest *test, const char *how, struct command *command,
			uint64_t untraced)
{
	const char *check = PHRASE("one post, %s", how), *output, *cost;
	struct outcome outcome;
	uint64_t ns;

	command_traffic(command, test, "cost");
	output = selftest_run(test, command);
	outcome = outcome_of(output, "cost");
	cost = find_line(output, "cost ");
	if (!is_to_be_judged(test, check, &outcome) || !cost)
		return 0;
	ns = strtoull(cost, NULL, 10);
	add_row(test, "measured", check,
		untraced ? PHRASE("%" PRIu64 " ns (%+" PRId64 ")", ns, (int64_t)(ns - untraced))
			 : PHRASE("%" PRIu64 " ns", ns));
	return ns;
}

void selftest_cost(struct selftest *test)
{
	struct command plain = { 0 }, counted = { 0 }, recorded = { 0 };
	char *settings[PRELOAD_SETTINGS] = { 0 };
	uint64_t untraced = measure(test, "untraced", &plain, 0);

	if (untraced && !preload_settings(settings)) {
		for (size_t i = 0; i < PRELOAD_SETTINGS; i++)
			words_add(&counted.environment, "%s", settings[i]);
		measure(test, "counted", &counted, untraced);
		COMMAND_IBTAP(&recorded, test, "record", "--user", "--no-report", "-o", "cost.ibt");
		measure(test, "recorded", &recorded, untraced);
	}
	for (size_t i = 0; i < PRELOAD_SETTINGS; i++)
		free(settings[i]);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap report: explains the failures in traces, and sums their traffic up. */
#include <ctype.h>
#include "cli/cli.h"
#include "cli/traces.h"
#include "output/findings.h"
#include "output/html/html.h"
#include "output/report.h"

enum {
	FILES_WARNED_OF = 3
};

static const char help[] =
	"Usage: ibtap report [--all] [--json] [--html OUT] [--qp N] [--run N|all] [--why] FILE...\n"
	"\n"
	"Names the cause of each failure in the traces, with the request, the evidence and what to\n"
	"change. Then come a row for each rank or kernel user, and what the traces lack.\n"
	"Files from several processes or hosts are joined, so that one end can explain the other.\n"
	"A folder stands for its .ibt files. Where a rank occurs twice, the latest run is reported.\n"
	"Among several files, one that cannot be read is named and left out.\n"
	"Exits with 0 if the files could be read, with findings or without.\n"
	"\n"
	"Options:\n"
	"      --all       every table: refused calls, QPs, latency, queues, MRs, connections\n"
	"      --json      print one JSON object, with every row\n"
	"      --html OUT  write a page with a timeline, to pass on; it shows no addresses\n"
	"      --qp N      tell the life story of each QP with this number\n"
	"      --run N     report this run, from 1 for the oldest; 'all' joins all the runs\n"
	"      --why       also list what each finding took in, and by which relation\n"
	"\n"
	"Examples:\n"
	"  ibtap report trace.ibt\n"
	"  ibtap report client.ibt server.ibt\n"
	"  ibtap report traces/\n"
	"  ibtap report --run 1 traces/\n"
	"  ibtap report --html report.html trace.ibt\n"
	"  ibtap report --qp 17 trace.ibt\n"
	"  ibtap report --json trace.ibt | jq -r '.findings[].cause'\n";

static bool has_qp(const struct analysis *analysis, uint32_t qp_num)
{
	for (size_t i = 0; i < analysis->qps.count; i++)
		if (analysis->qps.at[i]->qp_num == qp_num)
			return true;
	return false;
}

/* A launcher that kills a job may cut every rank's file short. */
static void warn_of_files(const struct analysis *analysis)
{
	size_t count = 0;

	for (size_t i = 0; i < analysis->files.count; i++)
		if (analysis->files.at[i]->problem && count++ < FILES_WARNED_OF)
			say_warning("%s", FILE_PROBLEM(analysis, analysis->files.at[i]));
	if (count > FILES_WARNED_OF)
		say_warning("and %zu more files like those, which --json lists",
			    count - FILES_WARNED_OF);
}

/* `wanted` is the value of --run, or NULL. Exits if there is no such run. */
static size_t choose_run(const char *wanted, size_t count)
{
	size_t number;

	if (!wanted)
		return count;
	if (!strcmp(wanted, "all"))
		return ALL_RUNS;
	if (!isdigit((unsigned char)*wanted))
		cli_wrong_use("--run takes a number or 'all', not '%s'", wanted);
	number = cli_number("--run", wanted, 1, UINT32_MAX);
	if (number > count)
		exit(say_error("there is no run %zu: the files hold %s", number,
			       COUNT(count, "run")));
	return number;
}

static int run(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "html", required_argument, NULL, 'H' },
		{ "qp", required_argument, NULL, 'q' },
		{ "run", required_argument, NULL, 'r' },
		{ "why", no_argument, NULL, 'w' },
		{ 0 },
	};
	struct analysis_options options = { .story_qp = UNKNOWN };
	struct file_choice choice = { 0 };
	struct analysis *analysis;
	const char *const *paths, *page = NULL, *wanted_run = NULL;
	bool as_json = false, shows_all = false, says_why = false, is_folder;
	unsigned int count;
	int option, status = EXIT_SUCCESS;

	while ((option = cli_option(argc, argv, "", longs)) != -1) {
		if (option == 'j') {
			as_json = true;
		} else if (option == 'a') {
			shows_all = true;
		} else if (option == 'w') {
			says_why = true;
		} else if (option == 'H') {
			page = optarg;
		} else if (option == 'r') {
			wanted_run = optarg;
		} else {
			options.has_story = true;
			options.story_qp = cli_number("--qp", optarg, 0, 0xffffff);
		}
	}
	if (optind == argc)
		cli_wrong_use("name at least one trace file");
	if (page && options.has_story)
		cli_wrong_use("--html shows every QP, so it does not go with --qp");
	if (page && says_why && !as_json)
		cli_wrong_use("--why is for the text report, so it does not go with --html");
	if (page && as_json && (!strcmp(page, "-") || !strcmp(page, "/dev/stdout")))
		cli_wrong_use("--json and --html cannot both go to standard output");
	is_folder = argc - optind == 1 && path_is_folder(argv[optind]);
	argc = cli_list_readable_traces(argc, &argv, &choice.unreadable);
	paths = (const char *const *)argv + optind;
	count = argc - optind;
	if (page)
		cli_check_output("--html", page, argc, argv);
	if (cli_status(find_runs(&choice, paths, count, is_folder)))
		return EXIT_FAILURE;
	choice.chosen = choose_run(wanted_run, choice.run_count);
	if (choice.runs && choice.chosen != ALL_RUNS) {
		paths = (const char *const *)choice.runs[choice.chosen - 1].paths.at;
		count = choice.runs[choice.chosen - 1].paths.count;
	}
	if (cli_status(page ? html_report(page, &analysis, paths, count, &choice)
			    : analysis_run(&analysis, paths, count, &options)))
		return EXIT_FAILURE;
	if (!page)
		judge_runs(&choice, analysis);
	warn_of_files(analysis);
	if (options.has_story && !has_qp(analysis, options.story_qp))
		status = say_error("the trace has no QP %u; report --all lists its QPs",
				   options.story_qp);
	else if (as_json)
		report_json(analysis, options.story_qp);
	else if (!page && (shows_all || options.has_story))
		report_text(analysis, options.story_qp);
	else if (!page)
		report_brief(analysis);
	if (says_why && !as_json && !status)
		print_reasons(analysis, options.story_qp);
	analysis_free(analysis);
	file_choice_free(&choice);
	return status;
}

CLI_VERB(report, "explain failures, and sum up traffic and latency", help, run);

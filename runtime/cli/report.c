/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap report: explains the failures in traces, and sums their traffic up. */
#include "cli/cli.h"
#include "output/html/html.h"
#include "output/report.h"

enum {
	FILES_WARNED_OF = 3
};

static const char help[] =
	"Usage: ibtap report [--all] [--json] [--html OUT] [--qp N] FILE...\n"
	"\n"
	"Names the cause of each failure in the traces, with the request, the evidence and what to\n"
	"change. Then come a row for each rank or kernel user, and what the traces lack.\n"
	"Files from several processes or hosts are joined, so that one end can explain the other.\n"
	"A folder stands for its .ibt files.\n"
	"Exits with 0 if the files could be read, with findings or without.\n"
	"\n"
	"Options:\n"
	"      --all       every table: refused calls, QPs, latency, queues, MRs, connections\n"
	"      --json      print one JSON object, with every row\n"
	"      --html OUT  write a page with a timeline, to pass on; it shows no addresses\n"
	"      --qp N      tell the life story of each QP with this number\n"
	"\n"
	"Examples:\n"
	"  ibtap report trace.ibt\n"
	"  ibtap report client.ibt server.ibt\n"
	"  ibtap report traces/\n"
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

static int run(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "html", required_argument, NULL, 'H' },
		{ "qp", required_argument, NULL, 'q' },
		{ 0 },
	};
	struct analysis_options options = { .story_qp = UNKNOWN };
	struct analysis *analysis;
	const char *const *paths, *page = NULL;
	bool as_json = false, shows_all = false;
	int option, status = EXIT_SUCCESS;

	while ((option = cli_option(argc, argv, "", longs)) != -1) {
		if (option == 'j') {
			as_json = true;
		} else if (option == 'a') {
			shows_all = true;
		} else if (option == 'H') {
			page = optarg;
		} else {
			options.has_story = true;
			options.story_qp = cli_number("--qp", optarg, 0, 0xffffff);
		}
	}
	if (optind == argc)
		cli_wrong_use("name at least one trace file");
	if (page && options.has_story)
		cli_wrong_use("--html shows every QP, so it does not go with --qp");
	if (page && as_json && (!strcmp(page, "-") || !strcmp(page, "/dev/stdout")))
		cli_wrong_use("--json and --html cannot both go to standard output");
	argc = cli_list_traces(argc, &argv);
	paths = (const char *const *)argv + optind;
	if (page)
		cli_check_output("--html", page, argc, argv);
	if (cli_status(page ? html_report(page, &analysis, paths, argc - optind)
			    : analysis_run(&analysis, paths, argc - optind, &options)))
		return EXIT_FAILURE;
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
	analysis_free(analysis);
	return status;
}

CLI_VERB(report, "explain failures, and sum up traffic and latency", help, run);

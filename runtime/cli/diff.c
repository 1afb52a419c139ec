/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap diff: what differs between two runs. */
#include "cli/cli.h"
#include "cli/traces.h"
#include "output/diff.h"

static const char help[] =
	"Usage: ibtap diff [--json] GOOD BAD\n"
	"\n"
	"Lists what differs between two runs, the largest effect first: findings, settings, the\n"
	"hosts' facts, the sizes of requests, and where the time went. The runs may be of different\n"
	"programs, and may have moved different amounts.\n"
	"Each run is a trace or a folder. Of a folder with several runs, the latest is taken.\n"
	"Exits with 0 if both could be read, whether or not they differ.\n"
	"\n"
	"Options:\n"
	"      --json  print one JSON object, with every difference\n"
	"\n"
	"Examples:\n"
	"  ibtap diff yesterday/ today/\n"
	"  ibtap diff perftest.ibt mine.ibt\n";

static int analyse_operand(struct analysis **analysis, struct file_choice *choice, char *operand)
{
	struct words paths = { 0 };
	const struct words *chosen = &paths;
	int error;

	cli_list_operand(&paths, operand, &choice->unreadable);
	error = find_runs(choice, (const char *const *)paths.at, paths.count,
			  path_is_folder(operand));
	choice->chosen = choice->run_count;
	if (!error && choice->runs)
		chosen = &choice->runs[choice->chosen - 1].paths;
	error = error
			?: analysis_run(analysis, (const char *const *)chosen->at, chosen->count,
					NULL);
	if (!error)
		judge_runs(choice, *analysis);
	words_free(&paths);
	return error;
}

static int run(int argc, char **argv)
{
	static const struct option longs[] = { { "json", no_argument, NULL, 'j' }, { 0 } };
	struct file_choice choices[RUN_ROLES] = { 0 };
	struct analysis *runs[RUN_ROLES] = { NULL };
	struct diff diff = { 0 };
	bool as_json = false;
	int status = EXIT_SUCCESS;

	while (cli_option(argc, argv, "", longs) != -1)
		as_json = true;
	if (argc - optind != RUN_ROLES)
		cli_wrong_use(
			"name two runs, the good one first; for a run of several files, name their folder");
	for (enum run_role role = GOOD; role < RUN_ROLES && !status; role++)
		status = cli_status(
			analyse_operand(&runs[role], &choices[role], argv[optind + role]));
	status = status ?: cli_status(diff_runs(&diff, runs));
	if (!status)
		(as_json ? diff_json : diff_text)(&diff, argv + optind, runs);
	arena_free(&diff.arena);
	for (enum run_role role = GOOD; role < RUN_ROLES; role++) {
		analysis_free(runs[role]);
		file_choice_free(&choices[role]);
	}
	return status;
}

CLI_VERB(diff, "show what differs between a good run and a bad one", help, run);

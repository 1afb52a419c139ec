/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap examples and ibtap example: list, describe and run the bundled scripts. */
#include "cli/cli.h"
#include "stap/examples.h"

static const char examples_help[] =
	"Usage: ibtap examples [NAME]\n\n"
	"Lists the bundled scripts, each with the question that it answers. With NAME, shows that\n"
	"one's description, its options, where its script is, and a sample of its output.\n\n"
	"Examples:\n"
	"  ibtap examples\n"
	"  ibtap examples latency\n";

static const char example_help[] =
	"Usage: ibtap example NAME [ARGUMENT...]\n\n"
	"Runs a bundled script until Ctrl-C, as 'ibtap stap' would. Every ARGUMENT goes to stap, and\n"
	"the exit status is stap's. 'ibtap examples' lists the names.\n\n"
	"Options:\n"
	"  -G NAME=VALUE  set one of the script's options\n"
	"  -T SECONDS     end after so long\n"
	"  -c COMMAND     run COMMAND, and end when it does\n\n"
	"Examples:\n"
	"  sudo ibtap example top\n"
	"  sudo ibtap example latency -G only_owner=nvmet_rdma -T 10\n";

static bool find(char stem[PATH_MAX], const char *name)
{
	int found = example_find(stem, name);

	if (!found)
		cli_wrong_use("there is no example '%s'; 'ibtap examples' lists them", name);
	return found > 0;
}

static int run_examples(int argc, char **argv)
{
	static const struct option none[] = { { 0 } };
	char stem[PATH_MAX];

	cli_option(argc, argv, "", none);
	if (argc - optind > 1)
		cli_wrong_use("name one example at most");
	if (optind == argc)
		return examples_list() ? EXIT_FAILURE : EXIT_SUCCESS;
	return !find(stem, argv[optind]) || example_describe(stem) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_example(int argc, char **argv)
{
	char stem[PATH_MAX];

	if (argc < 2 || argv[1][0] == '-')
		cli_wrong_use("name an example first; 'ibtap examples' lists them");
	if (find(stem, argv[1]))
		example_run(stem, argv + 2);
	return EXIT_FAILURE;
}

CLI_VERB(examples, "list the bundled scripts", examples_help, run_examples);
CLI_VERB(example, "run a bundled script", example_help, run_example);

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
	"  -c COMMAND     run COMMAND, and end when it does\n"
	"  --module PATH  run what 'ibtap build --examples' has put into this folder or file. That\n"
	"                 needs only staprun, and takes only the options above\n\n"
	"Examples:\n"
	"  sudo ibtap example top\n"
	"  sudo ibtap example latency -G only_owner=nvmet_rdma -T 10\n"
	"  sudo ibtap example latency --module modules -G interval=1\n";

bool cli_find_example(char *stem, const char *name)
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
	return !cli_find_example(stem, argv[optind]) || example_describe(stem) ? EXIT_FAILURE
									       : EXIT_SUCCESS;
}

static bool names_a_module(char *const *arguments)
{
	for (; *arguments; arguments++)
		if (!strcmp(*arguments, "--module") || !strncmp(*arguments, "--module=", 9))
			return true;
	return false;
}

/* Makes staprun's options of stap's. */
static void run_module(const char *stem, int argc, char **argv)
{
	static const struct option options[] = { { "module", required_argument, NULL, 'm' },
						 { 0 } };
	struct words arguments = { 0 };
	const char *path = "";
	int option, endings = 0;

	while ((option = cli_option(argc, argv, "G:T:c:", options)) != -1) {
		endings += option == 'T' || option == 'c';
		if (option == 'm')
			path = optarg;
		else if (option == 'c')
			words_add(&arguments, "-c%s", optarg);
		else if (option == 'T')
			words_add(&arguments, "-csleep %" PRIu64,
				  cli_number("-T", optarg, 1, INT_MAX));
		else if (strchr(optarg, '=') && optarg[0] != '-')
			words_add(&arguments, "%s", optarg);
		else
			cli_wrong_use("-G takes NAME=VALUE, not '%s'", optarg);
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	if (endings > 1)
		cli_wrong_use("with --module, give -T or -c once, and not both");
	example_run_module(stem, path, arguments.at ?: (char *[]){ NULL });
	words_free(&arguments);
}

static int run_example(int argc, char **argv)
{
	char stem[PATH_MAX];

	if (argc < 2 || argv[1][0] == '-')
		cli_wrong_use("name an example first; 'ibtap examples' lists them");
	if (!cli_find_example(stem, argv[1]))
		return EXIT_FAILURE;
	if (names_a_module(argv + 2))
		run_module(stem, argc - 1, argv + 1);
	else
		example_run(stem, argv + 2);
	return EXIT_FAILURE;
}

CLI_VERB(examples, "list the bundled scripts", examples_help, run_examples);
CLI_VERB(example, "run a bundled script", example_help, run_example);

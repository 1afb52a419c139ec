/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap selftest: proves ibtap on this host's card, and writes one file to send back. */
#include "selftest/selftest.h"

#include <libgen.h>

#include "capture/command/command.h"
#include "cli/cli.h"
#include "util/files.h"
#include "util/text.h"
#include "util/units.h"

static const char help[] =
	"Usage: ibtap selftest [OPTION...]\n\n"
	"Connects QPs of its own through one port, in loopback. It sends known traffic, provokes\n"
	"seven faults that break only those QPs, and checks ibtap's counts and causes; as root, the\n"
	"kernel side too. Then it times a post, and writes a text file to attach to a bug report.\n"
	"The port's error counters rise by a few. It takes seconds, once the recorder is compiled.\n"
	"The exit status is 1 if a check fails.\n\n"
	"Options:\n"
	"  --device NAME      the device, or NAME:PORT (default: the first with an active port)\n"
	"  --gid-index N      the GID to use (default on RoCE: the first IPv4 one, as RoCE v2)\n"
	"  --user             leave out the kernel side\n"
	"  --module FILE.ko   use a recorder from 'ibtap build'\n"
	"  -o, --output FILE  the file (default: ibtap-selftest.txt)\n\n"
	"Examples:\n"
	"  ibtap selftest\n"
	"  sudo ibtap selftest --device mlx5_1\n";

/* As UCX and NCCL spell it, mlx5_0:1, or as `rdma link` does, mlx5_0/1. */
static void take_device(struct selftest *test, const char *text)
{
	char port[16] = "", rest;
	int length = 0;

	sscanf(text, " %63[^:/, \t\r\n]%n%*1[:/]%15[0-9]%n", test->device, &length, port, &length);
	if (!length || sscanf(text + length, " %c", &rest) == 1)
		cli_wrong_use("--device takes one device's name, or NAME:PORT, not '%s'", text);
	test->port[0] = '\0';
	if (port[0])
		sprintf(test->port, "%" PRIu64, cli_number("--device's port", port, 1, 255));
}

static const char *parse(int argc, char **argv, struct selftest *test)
{
	static const struct option longs[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "gid-index", required_argument, NULL, 'g' },
		{ "user", no_argument, NULL, 'u' },
		{ "module", required_argument, NULL, 'm' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	const char *output = "ibtap-selftest.txt";
	static char module[PATH_MAX];

	for (int option; (option = cli_option(argc, argv, "o:", longs)) != -1;) {
		test->leaves_out_kernel |= option == 'u';
		if (option == 'd')
			take_device(test, optarg);
		else if (option == 'g')
			sprintf(test->gid_index, "%" PRIu64,
				cli_number("--gid-index", optarg, 0, 255));
		else if (option == 'o')
			output = optarg;
		else if (option == 'm' && !(test->module = realpath(optarg, module)))
			exit(say_error("cannot read %s: %m", optarg));
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'; name a device with --device",
			      argv[optind]);
	cli_check_output("-o", output, argc, argv);
	return output;
}

static int conclude(struct selftest *test, const char *output)
{
	int status = cli_status(selftest_write_file(test, output));

	columns_print(&test->table);
	if (test->failures)
		printf("\n%u of %u checks failed.\n", test->failures, test->checks);
	else
		printf("\nAll %u checks passed.\n", test->checks);
	if (!status)
		printf("Wrote %s. Please attach it to a bug report, also if all passed on a real card.\n",
		       text_safe((char[PATH_MAX]){ 0 }, PATH_MAX, output, SIZE_MAX));
	return status ?: test->failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct selftest test = { .cancelled = &stop_signal };
	const char *output = parse(argc, argv, &test);
	char folder[PATH_MAX];
	int status;

	if (path_exists(output) && !path_is_file(output))
		return say_error("cannot write %s: it is not a regular file", output);
	if (access(dirname(path_format(folder, "%s", output)), W_OK))
		return say_error("cannot write %s: %m", output);
	signals_catch();
	status = cli_status(selftest_begin(&test));
	if (!status) {
		text_put(stdout,
			 PHRASE("Testing %s port %s: %s.", test.device, test.port, test.card),
			 SIZE_MAX);
		printf("\n\nThe file for a bug report will hold\n%s\n\n", selftest_file_holds);
		fflush(stdout);
		selftest_programs(&test);
		selftest_kernel(&test);
		selftest_cost(&test);
		status = stop_signal ? 128 + stop_signal : conclude(&test, output);
	}
	selftest_end(&test);
	return status;
}

CLI_VERB(selftest, "prove ibtap on this host's card, and write a file to send back", help, run);

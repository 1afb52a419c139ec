/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap export: traces in the formats of other viewers. */
#include "cli/cli.h"
#include "output/export.h"

static const char help[] =
	"Usage: ibtap export --format FORMAT -o OUT FILE...\n\n"
	"Converts traces, or a folder of them, for another viewer. Like a trace, the result holds keys\n"
	"and addresses, so only you can read it.\n\n"
	"Options:\n"
	"  --format FORMAT   ctf: every event, for babeltrace2 and Trace Compass; OUT is a folder\n"
	"                    trace-event: a slice for each request, for Perfetto; OUT is a JSON file\n"
	"  -o, --output OUT  where to write\n\n"
	"Examples:\n"
	"  ibtap export --format ctf -o trace.ctf ibtap.ibt && babeltrace2 trace.ctf\n"
	"  ibtap export --format trace-event -o trace.json client.ibt server.ibt\n";

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	static const char *const formats[] = { "ctf", "trace-event", NULL };
	const char *format = NULL, *output = NULL;
	struct ibtap_reader *reader;
	bool is_ctf;

	for (int option; (option = cli_option(argc, argv, "o:", options)) != -1;)
		*(option == 'f' ? &format : &output) = optarg;
	if (!format)
		cli_wrong_use("choose --format ctf or --format trace-event");
	is_ctf = cli_choice("--format", format, formats) == 0;
	if (!output)
		cli_wrong_use("name the output with -o");
	cli_check_output("-o", output, argc, argv);
	if (optind == argc)
		cli_wrong_use("name the trace to export");
	argc = cli_list_traces(argc, &argv);
	if (!is_ctf)
		return cli_status(export_trace_event(output, (const char *const *)argv + optind,
						     argc - optind));
	if (!strcmp(output, "-"))
		cli_wrong_use("a CTF trace is a folder, and cannot go to standard output");
	reader = cli_open_traces(argc, argv);
	return reader ? cli_close_traces(reader, export_ctf(output, reader)) : EXIT_FAILURE;
}

CLI_VERB(export, "convert a trace for babeltrace2 or Perfetto", help, run);

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap export: traces in the formats of other viewers. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include "output/export.h"
#include "util/files.h"
#include "trace/format.h"

static const char help[] =
	"Usage: ibtap export --format FORMAT -o OUT FILE...\n\n"
	"Converts one or more traces for another viewer. Like a trace, the result holds keys and\n"
	"addresses, so only you can read it.\n\n"
	"Options:\n"
	"  --format FORMAT   ctf: every event, for babeltrace2 and Trace Compass; OUT is a folder\n"
	"                    trace-event: a slice for each request, for Perfetto; OUT is a JSON file\n"
	"  -o, --output OUT  where to write\n\n"
	"Examples:\n"
	"  ibtap export --format ctf -o trace.ctf ibtap.ibt && babeltrace2 trace.ctf\n"
	"  ibtap export --format trace-event -o trace.json client.ibt server.ibt\n";

bool export_open(struct export_file *file, const char *path)
{
	file->stream = NULL;
	if (output_open(&file->output, path))
		say_error("%s", ibtap_error());
	else if (!(file->stream = fdopen(fcntl(file->output.fd, F_DUPFD_CLOEXEC, 3), "w")))
		say_error("cannot write %s: %s", path, strerror(errno));
	return file->stream;
}

bool export_close(struct export_file *file, bool keep)
{
	bool failed = !file->stream || ferror(file->stream);

	if (file->stream && (fclose(file->stream) || failed) && keep) {
		say_error("cannot write %s: %s", file->output.name, strerror(errno));
		failed = true;
	}
	keep = keep && !failed;
	if (keep && output_publish(&file->output))
		keep = !say_error("%s", ibtap_error());
	if (output_close(&file->output) && keep)
		keep = !say_error("%s", ibtap_error());
	return keep;
}

static bool is_trace(const char *path)
{
	char start[sizeof(FILE_MAGIC) - 1];
	struct stat status;
	bool has_magic;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

	if (!file)
		return false;
	has_magic =
		fread(start, sizeof(start), 1, file) && !memcmp(start, FILE_MAGIC, sizeof(start));
	fclose(file);
	return has_magic;
}

void export_check_name(const char *option, const char *path, const char *const *traces,
		       unsigned int count)
{
	bool is_input = false;

	for (unsigned int i = 0; i < count; i++)
		is_input |= path_same_file(path, traces[i]);
	if (is_input || is_trace(path))
		cli_wrong_use("%s would replace the trace %s", option, path);
	if (!strcasecmp(strrchr(path, '.') ?: "", ".ibt"))
		cli_wrong_use("%s takes the name of the output, and %s is that of a trace", option,
			      path);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	static const char *const formats[] = { "ctf", "trace-event", NULL };
	static int (*const exporters[])(const char *, int, char **) = { export_ctf,
									export_trace_event };
	const char *format = NULL, *output = NULL;
	unsigned int chosen;

	for (int option; (option = cli_option(argc, argv, "o:", options)) != -1;)
		*(option == 'f' ? &format : &output) = optarg;
	if (!format)
		cli_wrong_use("choose --format ctf or --format trace-event");
	chosen = cli_choice("--format", format, formats);
	if (!output)
		cli_wrong_use("name the output with -o");
	export_check_name("-o", output, (const char *const *)argv + optind, argc - optind);
	if (optind == argc)
		cli_wrong_use("name the trace to export");
	argc = cli_drop_copies(argc, argv);
	return exporters[chosen](output, argc, argv);
}

CLI_VERB(export, "convert a trace for babeltrace2 or Perfetto", help, run);

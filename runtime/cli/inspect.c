/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap inspect: a short look at what uses RDMA now, and the report on it. */
#include <sys/mman.h>

#include "capture/command/command.h"
#include "capture/live/inspection.h"
#include "cli/cli.h"
#include "counters/readers.h"
#include "output/report.h"
#include "stap/recorder.h"
#include "util/files.h"
#include "util/units.h"

static const char help[] =
	"Usage: ibtap inspect [OPTION...] [PID...]\n\n"
	"Looks for a second or two at the RDMA processes and kernel users that run now, and prints the\n"
	"report. They need not have been started under ibtap. It sees your own processes, and as root\n"
	"all. Files from several hosts join in ibtap report.\n\n"
	"Options:\n"
	"      --stacks          group the processes by call stack\n"
	"      --all             print every table, and not one screen\n"
	"      --json            print the report as one JSON object\n"
	"  -o, --output FILE     keep the trace\n"
	"      --output-dir DIR  keep it there, named after the host and the pid\n"
	"  -q, --quiet           with a file to keep, print errors only\n\n"
	"Examples:\n"
	"  ibtap inspect --stacks\n"
	"  pdsh -w 'node[1-8]' ibtap inspect --stacks --quiet --output-dir \"$PWD/hang\"\n";

struct inspect_options {
	struct destination destination;
	const char *output, *output_dir;
	bool all, json, quiet;
	uint32_t *pids;
	size_t pid_capacity;
};

static void parse(int argc, char **argv, struct inspect_options *options,
		  struct inspection *inspection)
{
	static const struct option longs[] = {
		{ "stacks", no_argument, NULL, 's' },
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "output", required_argument, NULL, 'o' },
		{ "output-dir", required_argument, NULL, 'O' },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};

	for (int option; (option = cli_option(argc, argv, "o:q", longs)) != -1;) {
		inspection->takes_stacks |= option == 's';
		options->all |= option == 'a';
		options->json |= option == 'j';
		options->quiet |= option == 'q';
		if (option == 'o')
			options->output = optarg;
		if (option == 'O')
			options->output_dir = cli_folder(optarg);
	}
	for (; optind < argc; optind++)
		for (const char *item; (item = cli_next_item("PID", &argv[optind]));) {
			if (MAKE_ROOM(options->pids, inspection->pid_count, options->pid_capacity))
				exit(say_error("out of memory"));
			options->pids[inspection->pid_count++] =
				cli_number("PID", item, 1, INT32_MAX);
		}
	inspection->pids = options->pids;
	if (options->output && options->output_dir)
		cli_wrong_use("give either -o or --output-dir");
	if (options->quiet && (options->json || !(options->output || options->output_dir)))
		cli_wrong_use(
			"--quiet prints no report, so it needs -o or --output-dir, and no --json");
	options->destination.path = options->output;
	if (options->output_dir)
		destination_in_folder(&options->destination, options->output_dir, ".inspect", "");
	options->output = options->destination.path;
}

static void read_counters(struct inspection *inspection)
{
	struct sample sample = { 0 };

	process_segments_read(inspection->data, &sample, true);
	sample_settle(&sample);
	for (const struct row *row = sample.rows; row < sample.rows + sample.count; row++)
		if (row->key.level == ROW_QP)
			inspection_count_qp(inspection, row->pid, row->key.device, row->key.qp_num,
					    &row->counts);
	sample_free(&sample);
}

/* Only the kernel knows a command's age. An inspection is quick, so it never compiles the recorder.
 */
static void list_commands(struct capture *capture, uint64_t count)
{
	struct recorder_options how = { .is_ready_made = true,
					.cancelled = &stop_signal,
					.open_session = capture_open_session,
					.data = capture };
	struct recorder *recorder = NULL;
	char left_out[LEFT_OUT_SIZE];

	words_add(&how.parameters, "ibtap_control_only=1");
	words_add(&how.parameters, "ibtap_pid=0");
	recorder_start(&recorder, &how, left_out);
	words_free(&how.parameters);
	if (!recorder || inventory_commands(capture->puller, capture->kernel))
		puller_notice(capture->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT,
			      "%s in flight; sudo ibtap record --kernel lists them with their ages",
			      COUNT(count, "storage command is|storage commands are"));
	recorder_stop(recorder);
}

static int print_report(const char *path, const struct inspect_options *options)
{
	struct analysis *analysis;

	if (cli_status(analysis_run(&analysis, &path, 1, NULL)))
		return EXIT_FAILURE;
	if (options->json || options->all)
		(options->json ? report_json : report_text)(analysis, UNKNOWN);
	else
		report_brief(analysis);
	analysis_free(analysis);
	return EXIT_SUCCESS;
}

static int inspect(struct inspection *inspection, const struct inspect_options *options)
{
	struct capture *capture = inspection->capture;
	int scratch = options->output ? -1 : memfd_create("ibtap-inspection", MFD_CLOEXEC);
	const struct destination in_memory = { .path = PHRASE("/dev/fd/%d", scratch) };
	bool had_pending_io = !inspection->pid_count && count_pending_io();
	uint64_t pending;
	int status;

	/* The report has the notices too. */
	say_errors_only();
	signals_catch();
	if (capture_open(capture, options->output ? &options->destination : &in_memory, NULL))
		return say_error("%s", ibtap_error());
	status = cli_status(inspection_run(inspection));
	if (!status && had_pending_io && (pending = count_pending_io()))
		list_commands(capture, pending);
	if (status || stop_signal) {
		capture_abandon(capture);
		return status ?: 128 + stop_signal;
	}
	if (cli_status(capture_close(capture, NULL)))
		return EXIT_FAILURE;
	/* A trace that went into a pipe cannot be read again. */
	if (options->quiet || (options->output && !path_is_file(capture->path)))
		return EXIT_SUCCESS;
	return print_report(options->output ? capture->path : PHRASE("/proc/self/fd/%d", scratch),
			    options);
}

static int run(int argc, char **argv)
{
	struct inspect_options options = { 0 };
	struct capture capture;
	struct inspection inspection = { .capture = &capture, .read_counters = read_counters };
	int status;

	parse(argc, argv, &options, &inspection);
	inspection.data = process_segments_create(-1);
	status = inspection.data ? inspect(&inspection, &options) : say_error("out of memory");
	process_segments_free(inspection.data);
	free(options.pids);
	return status;
}

CLI_VERB(inspect, "look at a running job, and say whom it waits for", help, run);

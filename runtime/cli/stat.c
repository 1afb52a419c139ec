/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap stat: the counters at intervals, or a summary of one command. */
#include "abi/counters_user.h"
#include "capture/command/command.h"
#include "cli/counting.h"
#include "output/counters/stat_print.h"
#include "capture/command/launch.h"
#include "capture/command/misses.h"
#include "trace/words.h"

#define LOOK_EVERY_NS (500 * NS_PER_MS)

static const char help[] =
	"Usage: ibtap stat [OPTION...] [-- COMMAND [ARG...]]\n\n"
	"Prints the counters of each process and kernel user, at intervals. With COMMAND, runs it\n"
	"with the library preloaded, prints one summary of its processes and of the kernel's users\n"
	"meanwhile on stderr, and ends the way that it ended. Other processes count if they were\n"
	"started with the library in LD_PRELOAD. The kernel side needs root, and counts from now on.\n\n"
	"Options:\n"
	"      --json              print an object a line on stdout, with totals and rates\n"
	"  -i, --interval TIME     between reports (default 1s)\n"
	"  -n, --count N           end after N reports\n"
	"      --once              print the totals so far, at once\n" VIEW_HELP WATCH_HELP "\n"
	"Examples:\n"
	"  ibtap stat -i 5\n"
	"  ibtap stat --json -- ib_write_bw server\n"
	"  ibtap stat --user --once --by qp\n";

struct stat_run {
	struct watch watch;
	struct view view;
	bool json, once;
	uint64_t interval, count;
	char **command;
	struct misses misses;
	char keeper[64];
};

static void parse(int argc, char **argv, struct stat_run *run)
{
	enum {
		JSON = VIEW_OPTIONS_END,
		ONCE
	};
	static const struct option options[] = { { "json", no_argument, NULL, JSON },
						 { "once", no_argument, NULL, ONCE },
						 { "interval", required_argument, NULL, 'i' },
						 { "count", required_argument, NULL, 'n' },
						 VIEW_OPTIONS,
						 WATCH_OPTIONS,
						 { 0 } };

	for (int option; (option = cli_option(argc, argv, "+i:n:", options)) != -1;) {
		run->json |= option == JSON;
		run->once |= option == ONCE;
		if (option == 'i')
			run->interval = watch_interval(optarg);
		if (option == 'n')
			run->count = cli_number("--count", optarg, 1, UINT32_MAX);
		view_option(&run->view, option);
		watch_option(&run->watch, option);
	}
	run->command = optind < argc ? argv + optind : NULL;
	if (!!run->command + run->once + (run->interval || run->count) > 1)
		cli_wrong_use("choose one of COMMAND, --once, and --interval or --count");
	if (run->command && run->view.level == ROW_QP)
		cli_wrong_use("--by qp shows living QPs, and COMMAND's end with it");
	run->view.totals |= run->command || run->once;
	run->watch.with_qps = run->view.level == ROW_QP;
	run->watch.for_command = run->command;
}

/* main() tells a closed pipe from a failure to write. */
static int print(const struct stat_run *run, const struct sample *sample)
{
	int error = run->json ? stat_print_json(&run->view, sample, run->watch.left_out)
			      : stat_print_text(&run->view, sample);

	flush_stdout();
	return cli_status(error);
}

static int report_at_intervals(struct stat_run *run, struct sample *sample)
{
	uint64_t interval = run->interval ?: NS_PER_SECOND, due = sample->time;

	for (uint64_t done = 0; !run->count || done < run->count; done++) {
		due = (due + interval > ibtap_now() ? due : ibtap_now()) + interval;
		while (!stop_signal && ibtap_now() < due)
			watch_wait(&run->watch, due, -1);
		if (stop_signal)
			break;
		if (cli_status(watch_advance(&run->watch, sample)))
			return EXIT_FAILURE;
		if (done && !run->json)
			putchar('\n');
		if (print(run, sample))
			return EXIT_FAILURE;
		if (ferror(stdout))
			break;
	}
	return EXIT_SUCCESS;
}

static int start_command(struct stat_run *run)
{
	char count[] = IBTAP_COUNT_VARIABLE "=1";
	char *environment[] = {
		[PRELOAD_SETTINGS] = run->keeper, count, run->misses.setting, NULL
	};
	const char *obstacle = run->watch.user ? preload_obstacle(run->command[0]) : NULL;
	int status;

	if (obstacle)
		say_warning("%s %s, so its verbs calls are not visible", run->command[0], obstacle);
	snprintf(run->keeper, sizeof(run->keeper), IBTAP_KEEPER_VARIABLE "=%d", run->watch.keeper);
	if (run->watch.user && (misses_open(&run->misses) || preload_settings(environment)))
		status = say_error("%s", ibtap_error());
	else
		status = cli_status(traced_command_start(environment));
	for (int i = 0; i < PRELOAD_SETTINGS; i++)
		free(environment[i]);
	return status;
}

static void take_misses(struct stat_run *run)
{
	struct ibtap_miss_report report;
	char reason[MISS_TEXT_SIZE];

	while (run->watch.user && misses_next(&run->misses, &report))
		if (!report.calls && run->misses.programs[report.miss] == 1)
			say_warning("process %u (%s) is not counted: %s", report.pid,
				    SAFE_NAME(report.owner),
				    miss_reason(reason, report.miss, report.error));
}

static void note_survivor(void *data, const struct ibtap_origin *origin)
{
	struct sample *summary = data;

	if (!summary->survivors++)
		say_warning("process %u (%s) " SURVIVOR_EXPLANATION, origin->pid,
			    SAFE_NAME(origin->owner));
}

static void note_unseen(struct stat_run *run, struct sample *summary)
{
	take_misses(run);
	summary->uncounted = run->misses.programs[IBTAP_MISS_SANDBOX] +
			     run->misses.programs[IBTAP_MISS_NO_SEGMENT];
	find_survivors(run->keeper, note_survivor, summary);
	if (traced_command_status() == 128 + SIGSYS)
		say_warning("%s " SIGSYS_EXPLANATION, run->command[0]);
}

/* A process without the library leaves no counts, so it is looked for while the command runs. */
static void await_command(struct stat_run *run, struct sample *summary)
{
	for (uint64_t due = 0; !traced_command_is_over(); watch_wait(&run->watch, due, -1)) {
		struct sample seen = { 0 };

		take_misses(run);
		if (ibtap_now() < due)
			continue;
		resources_read(&seen, run->watch.user, false);
		for (size_t i = 0; i < seen.count; i++)
			if (seen.rows[i].flags & ROW_OF_COMMAND)
				sample_add(summary, &seen.rows[i]);
		/* A container's counters go with its last process, unless we hold them by then. */
		if (run->watch.user && !geteuid())
			process_segments_read(run->watch.segments, &seen, false);
		sample_free(&seen);
		sample_settle(summary);
		due = ibtap_now() + LOOK_EVERY_NS;
	}
}

static int report_on_command(struct stat_run *run, const struct sample *before)
{
	struct sample summary = { 0 }, after;
	int status = start_command(run);
	uint64_t ended;

	if (status)
		return status;
	/* A script may be reading the command's output. */
	if (!run->json)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	await_command(run, &summary);
	ended = ibtap_now();
	watch_stop_kernel(&run->watch);
	status = cli_status(watch_sample(&run->watch, &after));
	if (!status) {
		after.time = ended;
		sample_compare(&after, before);
		command_summarise(&summary, before, &after);
		if (run->watch.user)
			note_unseen(run, &summary);
		/* The command's last line may lack its end. */
		putchar('\n');
		status = summary.error ? say_error("out of memory") : print(run, &summary);
	}
	sample_free(&after);
	sample_free(&summary);
	return status;
}

static int run_stat(int argc, char **argv)
{
	struct stat_run run = { .view.sort = MEASURE_TOTAL_BYTES };
	struct sample sample = { 0 };
	int status;

	parse(argc, argv, &run);
	if (run.command && cli_status(traced_command_prepare(run.command, false)))
		return EXIT_FAILURE;
	if (counting_start(&run.watch) || cli_status(watch_sample(&run.watch, &sample)))
		status = stop_signal ? 128 + stop_signal : EXIT_FAILURE;
	else if (run.command)
		status = report_on_command(&run, &sample);
	else if (run.once)
		status = print(&run, &sample);
	else
		status = report_at_intervals(&run, &sample);
	sample_free(&sample);
	misses_close(&run.misses);
	return counting_end(&run.watch, status);
}

CLI_VERB(stat, "print the counters of each process and kernel user", help, run_stat);

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap record: arms the kernel and user sides, runs COMMAND, and writes the trace. */
#include "output/events.h"
#include "cli/record.h"
#include "output/findings.h"
#include "stap/recorder.h"
#include "capture/command/command.h"
#include "capture/user/user_source.h"
#include "util/files.h"
#include "util/output_file.h"
#include "util/units.h"

struct recording {
	struct record_options options;
	struct capture capture;
	struct recorder *recorder;
	struct puller_watch recorder_watch;
	struct user_source *user;
	struct report_watch watch;
	const char *ended_at; /* what --until has seen; or NULL */
	bool recorder_gone, failed;
};

static void hear_recorder(struct puller_watch *watch)
{
	struct recording *recording = container_of(watch, struct recording, recorder_watch);

	if (!recorder_alive(recording->recorder))
		recording->recorder_gone = true;
}

/* The session's mapping stays, for the last drain. */
static void stop_recorder(struct recording *recording)
{
	if (!recording->recorder)
		return;
	puller_unwatch(recording->capture.puller, &recording->recorder_watch);
	recording->failed |= recorder_stop(recording->recorder) != 0;
	recording->recorder = NULL;
}

static int start_kernel_side(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct capture *capture = &recording->capture;
	struct recorder_options how = { .module = options->module,
					.attach = options->attach,
					.is_required = options->kernel_required,
					.cancelled = &stop_signal,
					.open_session = capture_open_session,
					.data = capture };
	char left_out[LEFT_OUT_SIZE];
	int failed;

	record_filter_parameters(&options->filter, &how.parameters);
	if (options->buffer_size)
		words_add(&how.parameters, "ibtap_buffer_size=%u", options->buffer_size);
	failed = recorder_start(&recording->recorder, &how, left_out);
	words_free(&how.parameters);
	if (failed)
		return EXIT_FAILURE;
	if (!recording->recorder) {
		puller_notice(capture->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT, "%s",
			      left_out);
		return 0;
	}
	recording->recorder_watch =
		(struct puller_watch){ recorder_fd(recording->recorder), hear_recorder, false };
	return cli_status(puller_watch(capture->puller, &recording->recorder_watch));
}

/* A process that lacks the library is left to the kernel side, which is then all that there is. */
static int invite_processes(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	const struct number_list *pids = &options->filter.pids;

	for (unsigned int i = 0; i < pids->count; i++) {
		uint32_t pid = pids->numbers[i];

		if (!pid || !user_source_invite(recording->user, pid))
			continue;
		if (options->user_required || !recording->capture.kernel)
			return say_error("cannot record process %u: it %s", pid, ibtap_error());
		puller_notice(
			recording->capture.puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_NOT_VISIBLE,
			"the verbs calls of process %u are not visible: it %s", pid, ibtap_error());
	}
	if (user_source_has_programs(recording->user))
		return 0;
	recording->user = NULL;
	return recording->capture.kernel
		       ? 0
		       : say_error("--pid 0 is the kernel's, and needs the kernel side");
}

static int start_user_side(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	const struct user_options settings = {
		.buffer_size = options->buffer_size,
		.control_only = options->filter.control_only,
		.no_stacks = options->no_stacks,
		.checks_memory = options->checks_memory,
		.through_verbs = options->through_verbs,
		.with_arguments = options->with_arguments,
		.purpose = options->command ? USER_RECORDS_COMMAND : USER_RECORDS_RUNNING,
	};

	if (user_source_add(recording->capture.puller, &settings, &recording->user))
		return say_error("cannot record the user side: %s", ibtap_error());
	if (!options->command)
		return invite_processes(recording);
	user_source_check_command(recording->user, options->command[0]);
	return 0;
}

static void note_filter(struct recording *recording)
{
	struct words parameters = { 0 };

	record_filter_parameters(&recording->options.filter, &parameters);
	for (size_t i = 0; i < parameters.count; i++)
		puller_notice(recording->capture.puller,
			      recording->capture.kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER, NULL,
			      IBTAP_NOTICE_FILTERED, "recorded with the filter %s",
			      parameters.at[i] + strlen("ibtap_"));
	words_free(&parameters);
}

/* Returns 0 once armed and with COMMAND running, else the exit status. */
static int start(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct capture *capture = &recording->capture;

	if (options->until.stall_ns && !destination_is_plain(options->destination.path))
		return say_error(
			"--until stall reads the trace as it grows, so %s must be a plain file",
			options->destination.path);
	if (options->user)
		capture_tell_viewpoint(capture, false);
	if ((options->kernel && start_kernel_side(recording)) || stop_signal)
		return stop_signal ? 128 + stop_signal : EXIT_FAILURE;
	/* A running process's connections are matched by the addresses of the ports. */
	capture_take_inventory(capture);
	if (options->user && start_user_side(recording))
		return EXIT_FAILURE;
	note_filter(recording);
	/* A command may yet fail to start, and an older trace must outlive that. */
	if (!options->command)
		capture_publish(capture);
	say_note("armed: recording %s to %s%s",
		 !capture->kernel  ? "the user side"
		 : recording->user ? "both sides"
				   : "the kernel side",
		 capture->path, options->command ? "" : " until Ctrl-C");
	if (!options->command)
		return 0;
	return cli_status(traced_command_start(
		recording->user ? user_source_environment(recording->user) : NULL));
}

static void announce_event(const char *what, const struct ibtap_record *event)
{
	char line[1024] = "";
	struct printer printer = { fmemopen(line, sizeof(line) - 1, "w"), .start = event->ts,
				   .cpu = -1 };

	if (printer.out) {
		print_event(&printer, event);
		fclose(printer.out);
	}
	line[strcspn(line, "\n")] = 0;
	say_note("the recording ends at %s:%s", what, line + strcspn(line, " "));
}

/* What --until was waiting for, once that has come; or NULL. */
static const char *find_ending(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	const char *what = capture->first_error ? "the first error" : "a slow storage command";

	if (capture->first_error || capture->slow_command) {
		announce_event(what, capture->first_error ?: &capture->slow_command->head);
		if (capture->slow_command)
			puller_emit(capture->puller, &capture->slow_command->head);
		return what;
	}
	what = report_watch_step(&recording->watch, capture, recording->user);
	if (what)
		say_note("the recording ends at %s", what);
	return what;
}

static bool goes_on(struct recording *recording)
{
	struct capture *capture = &recording->capture;

	if (has_until(&recording->options.until) && (recording->ended_at = find_ending(recording)))
		return false;
	if (snapshot_asked) {
		/* A pass that began after the signal has all that came before it. */
		bool has_stepped = capture_step(capture);

		/* Only now, since pkill reaches us both directly and through the stand-in. */
		snapshot_asked = 0;
		if (has_stepped && capture_snapshot(capture))
			say_error("no snapshot, and the recording goes on: %s", ibtap_error());
	}

	if (recording->recorder && (recording->recorder_gone ||
				    kernel_source_state(capture->kernel) != IBTAP_SESSION_ARMED)) {
		puller_notice(capture->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_ENDED_EARLY,
			      "the kernel's recorder ended early");
		recording->failed |= !stop_signal;
		stop_recorder(recording);
	}
	if (!recording->recorder && !recording->user)
		return false;
	if (recording->options.command)
		return !traced_command_is_over();
	return !stop_signal && (recording->recorder || user_source_has_programs(recording->user));
}

/* Silence after the end of a recording must not pass for the job's own. */
static void note_end(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	bool is_over = options->command && traced_command_is_over();
	bool has_job = options->command || recording->user;

	if (traced_command_status() >= 0 && recording->user)
		user_source_command_ended(recording->user, options->command[0],
					  traced_command_status());
	if (traced_command_status() < 0 && has_job && (is_over || recording->ended_at))
		puller_notice(recording->capture.puller,
			      recording->user ? IBTAP_SIDE_USER : IBTAP_SIDE_KERNEL, NULL,
			      IBTAP_NOTICE_ENDED_EARLY, "the recording ended before its job: %s",
			      recording->ended_at
				      ? PHRASE("at %s, as --until asked", recording->ended_at)
				      : "ibtap was killed");
}

/* On stderr, since stdout is the command's. */
static void print_conclusion(const struct record_options *options, const struct words *files)
{
	const char *path = files->at[files->count - 1];

	if ((!options->command && !has_until(&options->until)) || options->quiet ||
	    options->no_report || !strcmp(path, "-") || !path_is_file(path))
		return;
	/* A large trace takes a while, and Ctrl-C should end that. */
	if (!options->command || traced_command_is_over())
		signal(SIGINT, SIG_DFL);
	cli_status(print_findings_of(stderr, (const char *const *)files->at, files->count));
}

static int record(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct capture *capture = &recording->capture;
	struct words files = { 0 };
	int status;

	if ((options->until.error && !(capture->errors = error_watch_create())) ||
	    (options->until.slow_ns &&
	     !(capture->slow = slow_watch_create(options->until.slow_ns))))
		status = say_error("out of memory");
	else
		status = start(recording);
	while (!status && capture_step(capture) && goes_on(recording))
		;
	report_watch_end(&recording->watch);
	stop_recorder(recording);
	if (status) {
		capture_abandon(capture);
		return status;
	}
	note_end(recording);
	status = cli_status(capture_close(capture, &files));
	if (!status)
		print_conclusion(options, &files);
	words_free(&files);
	return status ?: recording->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Once the command has started, ibtap ends as the command does, whatever this returns. */
static int run(int argc, char **argv)
{
	struct recording recording = { 0 };
	struct record_options *options = &recording.options;
	int error, status;

	record_parse_options(argc, argv, options);
	report_watch_begin(&recording.watch, &options->until, options->destination.path);
	if (options->quiet)
		say_errors_only();
	if (options->command &&
	    cli_status(traced_command_prepare(options->command, options->destination.flight_size)))
		return EXIT_FAILURE;
	signals_catch();
	error = capture_open(&recording.capture, &options->destination, &options->filter);
	if (is_out_of_space(error) && options->command) {
		say_error("%s; the command runs without a recording", ibtap_error());
		status = cli_status(traced_command_start(NULL));
	} else {
		status = cli_status(error) ?: record(&recording);
	}
	traced_command_await();
	return status;
}

CLI_VERB(record, "record the kernel's and programs' RDMA events", record_help, run);

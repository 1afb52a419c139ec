/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap record: arms the kernel and user sides, runs COMMAND, and writes the trace. */
#include <string.h>
#include <sys/stat.h>
#include "output/events.h"
#include "cli/record.h"
#include "output/findings.h"
#include "stap/recorder.h"
#include "capture/command/command.h"
#include "capture/user/user_source.h"

struct recording {
	struct record_options options;
	struct capture capture;
	struct recorder *recorder;
	struct puller_watch recorder_watch;
	struct user_source *user;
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

static bool load_recorder(struct recording *recording, const struct recorder_options *how)
{
	struct capture *capture = &recording->capture;

	recording->recorder = recorder_start(how);
	if (!recording->recorder)
		return false;
	recording->recorder_watch =
		(struct puller_watch){ recorder_fd(recording->recorder), hear_recorder };
	if (!puller_watch(capture->puller, &recording->recorder_watch) &&
	    !kernel_source_attach(&capture->kernel, capture->puller,
				  recorder_session_path(recording->recorder)))
		return true;
	say_error("%s", ibtap_error());
	stop_recorder(recording);
	return false;
}

static bool start_kernel_side(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct record_parameters parameters = { 0 };
	struct recorder_options how;
	const char *obstacle;

	record_filter_parameters(&options->filter, &parameters);
	if (options->buffer_size)
		record_add_parameter(&parameters, "ibtap_buffer_size=%u", options->buffer_size);
	if (options->attach)
		record_add_parameter(&parameters, "ibtap_attach=%s", options->attach);
	how = (struct recorder_options){ options->module, parameters.list, parameters.count,
					 &stop_signal };

	/* Where it is required, the attempt itself names the cause and the cure. */
	obstacle = options->kernel_required ? NULL : recorder_obstacle(&how);
	if (!obstacle && load_recorder(recording, &how))
		return true;
	if (options->kernel_required || stop_signal)
		return false;
	puller_notice(recording->capture.puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_LEFT_OUT,
		      "the kernel side is left out: %s",
		      obstacle ? obstacle : "its recorder did not start");
	return true;
}

static bool start_user_side(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	const struct user_options settings = { options->buffer_size, options->filter.control_only,
					       options->no_stacks };

	if (user_source_add(recording->capture.puller, &settings, &recording->user))
		return !say_error("cannot record the user side: %s", ibtap_error());
	user_source_check_command(recording->user, options->command[0]);
	return true;
}

static void note_filter(struct recording *recording)
{
	struct record_parameters parameters = { 0 };

	record_filter_parameters(&recording->options.filter, &parameters);
	for (size_t i = 0; i < parameters.count; i++)
		puller_notice(recording->capture.puller,
			      recording->capture.kernel ? IBTAP_SIDE_KERNEL : IBTAP_SIDE_USER, NULL,
			      IBTAP_NOTICE_FILTERED, "recorded with the filter %s",
			      parameters.list[i] + strlen("ibtap_"));
}

/* Returns 0 once armed and with COMMAND running, else the exit status. */
static int start(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct capture *capture = &recording->capture;

	if ((options->kernel && !start_kernel_side(recording)) || stop_signal)
		return stop_signal ? 128 + stop_signal : EXIT_FAILURE;
	if (options->user && !start_user_side(recording))
		return EXIT_FAILURE;
	note_filter(recording);
	capture_take_inventory(capture);
	/* A command may yet fail to start, and an older trace must outlive that. */
	if (!options->command)
		capture_publish(capture);
	say_note("armed: recording %s to %s%s",
		 !capture->kernel ? "the user side"
		 : options->user  ? "both sides"
				  : "the kernel side",
		 capture->path, options->command ? "" : " until Ctrl-C");
	if (!options->command)
		return 0;
	return traced_command_start(
		options->command, recording->user ? user_source_environment(recording->user) : NULL,
		options->flight_size);
}

static void announce_error(const struct ibtap_record *error)
{
	char line[1024] = "";
	struct printer printer = { fmemopen(line, sizeof(line) - 1, "w"), .start = error->ts,
				   .cpu = -1 };

	if (printer.out) {
		print_event(&printer, error);
		fclose(printer.out);
	}
	line[strcspn(line, "\n")] = 0;
	say_note("the recording ends at the first error:%s", line + strcspn(line, " "));
}

static bool goes_on(struct recording *recording)
{
	struct capture *capture = &recording->capture;

	if (capture->first_error) {
		announce_error(capture->first_error);
		return false;
	}
	if (snapshot_asked) {
		snapshot_asked = 0;
		/* A pass that began after the signal has all that came before it. */
		if (capture_step(capture))
			capture_snapshot(capture);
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
	return recording->options.command ? traced_command_status(false) < 0 : !stop_signal;
}

/* On stderr, since stdout is the command's. */
static void print_conclusion(const struct record_options *options, const char *path)
{
	struct stat status;

	if ((!options->command && !options->until_error) || !strcmp(path, "-") ||
	    stat(path, &status) || !S_ISREG(status.st_mode))
		return;
	/* A large trace takes a while, and Ctrl-C should end that. */
	if (!options->command || traced_command_status(false) >= 0)
		signal(SIGINT, SIG_DFL);
	print_findings_of(stderr, path);
}

static int run(int argc, char **argv)
{
	struct recording recording = { 0 };
	struct record_options *options = &recording.options;
	struct capture *capture = &recording.capture;
	int status;

	record_parse_options(argc, argv, options);
	signals_catch();
	if (options->flight_size ? capture_open_flight(capture, options->output,
						       options->flight_size, &options->filter)
				 : capture_open(capture, options->output, NULL, &options->filter))
		return EXIT_FAILURE;
	if (options->until_error && !(capture->errors = error_watch_create()))
		status = say_error("out of memory");
	else
		status = start(&recording);
	while (!status && capture_step(capture) && goes_on(&recording))
		;
	stop_recorder(&recording);
	if (status) {
		capture_abandon(capture);
		return status;
	}
	if (recording.user && traced_command_status(false) >= 0)
		user_source_command_ended(recording.user, options->command[0],
					  traced_command_status(false));
	if (capture_close(capture))
		recording.failed = true;
	else
		print_conclusion(options, capture->path);

	/* A failure of ours does not end the command. */
	status = options->command ? traced_command_status(true) : 0;
	return status ? status : recording.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

CLI_VERB(record, "record the kernel's and programs' RDMA events", record_help, run);

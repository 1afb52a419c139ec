/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap pull: drains the tracebufs of a running script or recorder. */
#include <glob.h>
#include "capture/recording.h"
#include "cli/live.h"
#include "stap/loaded.h"
#include "capture/command/command.h"

static const char help[] =
	"Usage: ibtap pull [OPTION...]\n\n"
	"Drains the events of a running script that calls ib_trace(), or of a recorder, from the\n"
	"oldest that its rings still hold, until it ends or Ctrl-C. Prints them unless a file is named.\n\n"
	"Options:\n"
	"  -o, --output FILE  write a trace file\n"
	"  --json             print a JSON object for each event\n"
	"  -v, --verbose      print every field as text\n"
	"  --session NAME     choose among several: a module's name, or its file in /proc\n"
	"  --wait             wait for the script to start\n\n"
	"Examples:\n"
	"  ibtap stap -e 'probe ib.post_send { ib_trace() }' &\n"
	"  ibtap pull --wait\n"
	"  ibtap pull --session nvme_posts -o posts.ibt\n";

#define SESSION_PATH "/proc/" IBTAP_SESSION_PREFIX

struct pull {
	const char *output, *session;
	bool json, verbose, wait;
	char path[PATH_MAX];
};

static void parse_options(int argc, char **argv, struct pull *pull)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },  { "json", no_argument, NULL, 'j' },
		{ "verbose", no_argument, NULL, 'v' },	     { "wait", no_argument, NULL, 'w' },
		{ "session", required_argument, NULL, 's' }, { 0 },
	};

	for (int option; (option = cli_option(argc, argv, "o:v", options)) != -1;) {
		if (option == 'o')
			pull->output = optarg;
		else if (option == 's')
			pull->session = optarg;
		pull->json |= option == 'j';
		pull->verbose |= option == 'v';
		pull->wait |= option == 'w';
	}
	if (optind < argc)
		cli_wrong_use("unexpected '%s': name a file with -o, or a session with --session",
			      argv[optind]);
	if (pull->output && (pull->json || pull->verbose))
		cli_wrong_use(
			"--json and --verbose are for printed events; with -o, give them to 'ibtap dump'");
}

static bool is_chosen(const struct pull *pull, const char *path)
{
	return !pull->session || !strcmp(pull->session, path + strlen(SESSION_PATH)) ||
	       !strcmp(pull->session, path + strlen("/proc/"));
}

/* The recorder behind stat, top or serve has no rings. */
static bool only_counts(const char *path)
{
	struct ibtap_session session;

	return !loaded_read_session(path, &session) && !session.ring_count;
}

static int find_session(struct pull *pull)
{
	char names[768] = "";
	size_t chosen = 0;
	glob_t found = { 0 };

	if (pull->session && strchr(pull->session, '/')) {
		snprintf(pull->path, sizeof(pull->path), "%s", pull->session);
		return 0;
	}
	glob(SESSION_PATH "*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t length = strlen(names);

		if (only_counts(found.gl_pathv[i]))
			continue;
		snprintf(names + length, sizeof(names) - length, "%s%s", length ? ", " : "",
			 found.gl_pathv[i] + strlen(SESSION_PATH));
		if (is_chosen(pull, found.gl_pathv[i]) && !chosen++)
			snprintf(pull->path, sizeof(pull->path), "%s", found.gl_pathv[i]);
	}
	globfree(&found);
	if (chosen > 1)
		return ibtap_fail(
			EINVAL, "several sessions are running: %s; choose one with --session NAME",
			names);
	if (!chosen && pull->session)
		return ibtap_fail(ENOENT, "no session is named '%s'; running: %s", pull->session,
				  *names ? names : "none");
	if (!chosen)
		return ibtap_fail(
			ENOENT,
			"no script that calls ib_trace() is running; start one with 'ibtap stap', or wait for it with --wait");
	return 0;
}

static int attach(struct pull *pull, struct capture *capture)
{
	for (bool said = false; !stop_signal; said = true) {
		int error = find_session(pull);

		if (!error)
			error = kernel_source_attach(&capture->kernel, capture->puller, pull->path);
		if (!error)
			return EXIT_SUCCESS;
		if (error == -EACCES || error == -EPERM)
			return say_error(
				"%s; run as root, or start the script with -G ibtap_group=GID to let a group read it",
				ibtap_error());
		if (error != -EAGAIN && !(error == -ENOENT && pull->wait))
			return say_error("%s", ibtap_error());
		if (!said)
			say_note("waiting for a session to start");
		usleep(20000);
	}
	return 128 + stop_signal;
}

static int pull_session(struct pull *pull, struct capture *capture)
{
	int status = attach(pull, capture);
	bool script_failed;

	if (status) {
		capture_abandon(capture);
		return status;
	}
	if (pull->output)
		capture_take_inventory(capture);
	capture_publish(capture);
	say_note("attached to %s", pull->path);
	while (capture_step(capture) && !stop_signal &&
	       kernel_source_state(capture->kernel) == IBTAP_SESSION_ARMED)
		;
	script_failed = kernel_source_state(capture->kernel) == IBTAP_SESSION_FAILED;
	if (script_failed)
		puller_notice(capture->puller, IBTAP_SIDE_KERNEL, NULL, IBTAP_NOTICE_ENDED_EARLY,
			      "an error ended the script");
	return cli_status(capture_close(capture, NULL)) || script_failed ? EXIT_FAILURE
									 : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct pull pull = { 0 };
	struct capture capture;
	struct sink *live = NULL;
	int status;

	parse_options(argc, argv, &pull);
	signals_catch();
	if (!pull.output && !(live = live_create(pull.json, pull.verbose)))
		return say_error("out of memory");
	status = cli_status(
		live ? capture_open_sink(&capture, live)
		     : capture_open(&capture, &(struct destination){ .path = pull.output }, NULL));
	if (!status)
		status = pull_session(&pull, &capture);
	if (live)
		live_destroy(live);
	return status;
}

CLI_VERB(pull, "drain the events of a running script", help, run);

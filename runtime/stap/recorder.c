/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starts the recorder under staprun, watches it, and stops it. */
#include "stap/recorder.h"

#include <grp.h>
#include <poll.h>
#include <sys/wait.h>

#include "stap/cache.h"
#include "util/files.h"
#include "stap/loaded.h"
#include "util/message.h"

#define MODULE_FIX "copy it with `sudo install -m 644 FILE.ko /root`, and name the copy"

enum {
	ARM_POLL_MS = 5,
	ARM_LIMIT_MS = 180000,
	STOP_LIMIT_MS = 60000,
	LINGER_LIMIT_MS = 2000,
	ERRORS_KEPT = 20,
};

struct recorder {
	struct toolchain tools;
	char name[MODULE_NAME_SIZE];
	char session[PATH_MAX];
	char staged[PATH_MAX]; /* the folder from which staprun reads the module */
	pid_t staprun;	       /* it turns into stapio, under the same pid */
	int output;
	bool armed, ended;
	const volatile sig_atomic_t *cancelled;
	char line[1024];
	size_t line_length;
	struct words errors;
};

bool recorder_may_start(struct toolchain *tools, const char *module, struct verdict *verdict)
{
	/* The start will look; until then, the module may well be signed. */
	tools->signed_module = module;
	return checks_pass(tools, module ? NEED_LOAD : NEED_LOAD | NEED_TRANSLATE | NEED_CHOOSE,
			   verdict);
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->output;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Errors wait for the end, where their cause is known. */
static void take_line(struct recorder *recorder)
{
	const char *line = recorder->line, *text;

	recorder->line[recorder->line_length] = '\0';
	recorder->line_length = 0;
	if ((text = after_prefix(line, "WARNING: ")))
		say_warning("%s", after_prefix(text, "ibtap: ") ?: text);
	else if (line[0] && recorder->errors.count < ERRORS_KEPT)
		words_add(&recorder->errors, "%s", after_prefix(line, "ERROR: ibtap: ") ?: after_prefix(line, "ERROR: ") ?: line);
}

bool recorder_alive(struct recorder *recorder)
{
	char text[512];
	ssize_t count;

	while ((count = read(recorder->output, text, sizeof(text))) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			if (text[i] == '\n')
				take_line(recorder);
			else if (recorder->line_length < sizeof(recorder->line) - 1)
				recorder->line[recorder->line_length++] = text[i];
		}
	}
	if (count == 0) {
		take_line(recorder);
		recorder->ended = true;
	}
	return !recorder->ended;
}

static void wait_for_output(const struct recorder *recorder, int milliseconds)
{
	struct pollfd wanted = { .fd = recorder->output, .events = POLLIN };

	poll(&wanted, 1, milliseconds);
}

/*
 * Returns staprun's wait status. Once the probes are off, stapio has nothing left to do that we
 * cannot. It sleeps by the wall clock, so after a step back it would linger for as long.
 */
static int end_staprun(struct recorder *recorder)
{
	long long deadline = monotonic_ms() + STOP_LIMIT_MS;
	bool probes_are_off = false;
	int status;

	kill(recorder->staprun, SIGTERM);
	/* A stopped stapio would never see it. */
	kill(recorder->staprun, SIGCONT);
	while (recorder_alive(recorder) && monotonic_ms() < deadline) {
		if (!probes_are_off && recorder->armed && !path_exists(recorder->session)) {
			probes_are_off = true;
			deadline = monotonic_ms() + LINGER_LIMIT_MS;
		}
		wait_for_output(recorder, 100);
	}
	if (!recorder->ended)
		kill(recorder->staprun, SIGKILL);
	close(recorder->output);
	status = command_wait(recorder->staprun);
	if (probes_are_off && !recorder->ended)
		return W_EXITCODE(recorder->errors.count ? 1 : 0, 0);
	return status;
}

static void explain_end(const struct recorder *recorder, int status)
{
	if (WIFSIGNALED(status))
		say_error("the recorder's helper, stapio, was killed by signal %d (%s)",
			  WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (recorder->errors.count)
		checks_explain_staprun(&recorder->errors);
	else
		say_error("the recorder ended before it was told to");
}

static void free_recorder(struct recorder *recorder)
{
	folder_remove(recorder->staged);
	words_free(&recorder->errors);
	free(recorder);
}

static bool name_was_taken(const struct recorder *recorder)
{
	return recorder->errors.count && strstr(recorder->errors.at[0], strerror(EEXIST));
}

static int shut_down(struct recorder *recorder, bool quietly)
{
	/* A service manager's SIGTERM reaches stapio as well as us. */
	bool expected = recorder->armed && recorder->cancelled && *recorder->cancelled;
	bool ended_early =
		!recorder_alive(recorder) || (recorder->armed && !path_exists(recorder->session));
	int status = end_staprun(recorder);
	int result = (ended_early && !expected) || status ? -1 : 0;

	if (result && !quietly)
		explain_end(recorder, status);
	if (!name_was_taken(recorder) && loaded_remove(&recorder->tools, recorder->name))
		result = -1;
	free_recorder(recorder);
	return result;
}

int recorder_stop(struct recorder *recorder)
{
	return recorder ? shut_down(recorder, false) : 0;
}

static bool parameters_are_sound(const struct recorder_options *options)
{
	for (size_t i = 0; i < options->parameters.count; i++) {
		const char *parameter = options->parameters.at[i];

		/* staprun joins them with spaces, and the kernel splits them again. */
		if (strpbrk(parameter, " \t\n\v\f\r\xa0\"")) {
			say_error("the recorder takes no space or quote in '%s'", parameter);
			return false;
		}
	}
	return true;
}

static int obtain_module(struct toolchain *tools, const struct recorder_options *options,
			 struct module *module)
{
	char path[PATH_MAX];

	if (!options->module) {
		if (!checks_require(tools, NEED_TRANSLATE | NEED_LOAD) ||
		    module_compile(tools, path, options->cancelled))
			return -1;
		return module_read(module, path, tools->running);
	}
	/* Resolved once, so that no link can lead elsewhere between the check and the reading. */
	if (!realpath(options->module, path)) {
		say_error("cannot read %s: %m", options->module);
		return -1;
	}
	if (!cache_trusts(path, MODULE_FIX) || module_read(module, path, tools->running))
		return -1;
	tools->signed_module = module->is_signed;
	return checks_require(tools, NEED_LOAD) ? 0 : -1;
}

/* Writes the module, under its own new name, to where nobody else can change it. */
static int stage(struct recorder *recorder, struct module *module, char file[PATH_MAX])
{
	char staging[PATH_MAX] = "/run/ibtap";

	if (geteuid() != 0 && cache_open(staging))
		return -1;
	loaded_clear_orphans(&recorder->tools, staging);
	loaded_new_name(recorder->name);
	path_format(recorder->staged, "%s/%s", staging, recorder->name);
	/* A new name would break the signature. */
	if (module->is_signed)
		strcpy(recorder->name, RECORDER_NAME);
	else
		strcpy(module->name, recorder->name);
	loaded_session_path(recorder->session, recorder->name);
	path_format(file, "%s/%s.ko", recorder->staged, recorder->name);
	if (folder_make(recorder->staged) ||
	    file_replace(file, module->image, module->size, 0600)) {
		say_error("cannot write %s: %m", file);
		return -1;
	}
	return cache_trusts(file, "sudo rm -r /run/ibtap") ? 0 : -1;
}

/* Unless told otherwise, staprun changes two settings of the whole machine, and leaves them so. */
static void spare_settings(const struct toolchain *tools, struct command *staprun)
{
	struct verdict verdict;

	/* debug.kprobes-optimization */
	words_add(&staprun->environment, "STAP_PR13193_OVERRIDE=1");
	check_kptr_restrict(tools, &verdict);
	if (verdict.level == LEVEL_OK)
		words_add(&staprun->environment, "STAP_BZ1552745_OVERRIDE=1");
	else
		say_warning("%s; %s", verdict.finding, verdict.fix);
}

static int launch(struct recorder *recorder, const struct recorder_options *options,
		  const char *file)
{
	const struct group *developers = geteuid() ? getgrnam("stapdev") : NULL;
	struct command staprun = { .own_session = true, .folder = "/" };

	spare_settings(&recorder->tools, &staprun);
	words_add(&staprun.words, "%s", recorder->tools.staprun);
	words_add(&staprun.words, "%s", file);
	words_add(&staprun.words, "ibtap_owner_pid=%d", getpid());
	/* That group's members may load any module, so reading gives them nothing new. */
	if (developers)
		words_add(&staprun.words, "ibtap_group=%u", developers->gr_gid);
	for (size_t i = 0; i < options->parameters.count; i++)
		words_add(&staprun.words, "%s", options->parameters.at[i]);
	if (options->attach)
		words_add(&staprun.words, "ibtap_attach=%s", options->attach);
	recorder->staprun = command_start(&staprun, &recorder->output);
	if (recorder->staprun < 0)
		say_error("%s", ibtap_error());
	command_free(&staprun);
	return recorder->staprun < 0 ? -1 : 0;
}

static bool is_armed(const struct recorder *recorder)
{
	struct ibtap_session session;

	/* A signed recorder shares its name, and so its path, with any other. */
	return !loaded_read_session(recorder->session, &session) &&
	       session.state == IBTAP_SESSION_ARMED &&
	       (strcmp(recorder->name, RECORDER_NAME) || session.owner_pid == (uint32_t)getpid());
}

static struct recorder *await_arming(struct recorder *recorder,
				     const volatile sig_atomic_t *cancelled)
{
	long long deadline = monotonic_ms() + ARM_LIMIT_MS;

	while (!(cancelled && *cancelled) && recorder_alive(recorder)) {
		if (is_armed(recorder)) {
			recorder->armed = true;
			recorder->cancelled = cancelled;
			folder_remove(recorder->staged);
			return recorder;
		}
		if (monotonic_ms() > deadline) {
			say_error("the recorder was not armed within %d s: %s %s",
				  ARM_LIMIT_MS / 1000, recorder->session,
				  path_exists(recorder->session) ? "cannot be read, or is not ready"
								 : "did not appear");
			break;
		}
		wait_for_output(recorder, ARM_POLL_MS);
	}
	shut_down(recorder, cancelled && *cancelled);
	return NULL;
}

static struct recorder *load(const struct toolchain *tools, const struct recorder_options *options)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct module module = { 0 };
	char file[PATH_MAX];
	bool launched;

	if (!recorder) {
		say_error("out of memory");
		return NULL;
	}
	recorder->tools = *tools;
	launched = parameters_are_sound(options) &&
		   !obtain_module(&recorder->tools, options, &module) &&
		   !stage(recorder, &module, file) && !launch(recorder, options, file);
	free(module.image);
	if (launched)
		return await_arming(recorder, options->cancelled);
	free_recorder(recorder);
	return NULL;
}

int recorder_start(struct recorder **recorder, const struct recorder_options *options,
		   char left_out[LEFT_OUT_SIZE])
{
	struct toolchain tools;
	struct verdict verdict;
	bool is_tried;

	*recorder = NULL;
	*left_out = 0;
	toolchain_inspect(&tools, NULL);
	/* Where it is required, the attempt itself names the cause and the fix. */
	is_tried = options->is_required || recorder_may_start(&tools, options->module, &verdict);
	if (is_tried && options->is_ready_made && !module_is_compiled(&tools))
		return 0;
	*recorder = is_tried ? load(&tools, options) : NULL;
	if (*recorder) {
		if (!options->open_session(options->data, (*recorder)->session))
			return 0;
		say_error("%s", ibtap_error());
		recorder_stop(*recorder);
		*recorder = NULL;
	}
	if (options->is_required || (options->cancelled && *options->cancelled))
		return -1;
	if (snprintf(left_out, LEFT_OUT_SIZE, "the kernel side is left out: %s%s%s",
		     is_tried ? "its recorder did not start" : verdict.finding,
		     is_tried ? "" : "; fix: ", is_tried ? "" : verdict.fix) >= LEFT_OUT_SIZE)
		strcpy(left_out + LEFT_OUT_SIZE - sizeof("..."), "...");
	return 0;
}

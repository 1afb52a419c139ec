/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Command lines, and the children that run them. */
#include "util/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include "util/message.h"

enum {
	WAKE_MS = 100,
	PROGRESS_MS = 15000,
};

void words_add(struct words *words, const char *format, ...)
{
	char **larger = reallocarray(words->at, words->count + 2, sizeof(*larger));
	va_list arguments;

	va_start(arguments, format);
	if (!larger || vasprintf(&larger[words->count], format, arguments) < 0) {
		say_error("out of memory");
		exit(EXIT_FAILURE);
	}
	va_end(arguments);
	larger[++words->count] = NULL;
	words->at = larger;
}

void words_free(struct words *words)
{
	while (words->count)
		free(words->at[--words->count]);
	free(words->at);
	words->at = NULL;
}

void command_free(struct command *command)
{
	words_free(&command->words);
	words_free(&command->environment);
}

void close_from(int lowest)
{
	DIR *all = opendir("/proc/self/fd");
	const struct dirent *entry;

	while (all && (entry = readdir(all)))
		if (atoi(entry->d_name) >= lowest && atoi(entry->d_name) != dirfd(all))
			close(atoi(entry->d_name));
	if (all)
		closedir(all);
}

int command_exec(const struct command *command)
{
	for (size_t i = 0; i < command->environment.count; i++)
		putenv(command->environment.at[i]);
	if (!command->folder || !chdir(command->folder))
		execv(command->words.at[0], command->words.at);
	return ibtap_fail(errno, "cannot run %s: %m", command->words.at[0]);
}

/*
 * A helper ignores SIGPIPE, since staprun must still unload its module after we have died. The
 * others are signals that a scheduler sends to a whole cgroup and means for the job.
 */
static bool is_not_for_helpers(int number)
{
	return number == SIGPIPE || number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM ||
	       number == SIGXCPU || number >= SIGRTMIN;
}

static void become_child(const struct command *command, pid_t parent, int output)
{
	sigset_t none;

	if (command->own_session)
		setsid();
	for (int number = 1; number < NSIG; number++)
		signal(number,
		       command->own_session && is_not_for_helpers(number) ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		return;
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	close_from(STDERR_FILENO + 1);
	/* Its messages are matched against known ones. */
	setenv("LC_ALL", "C", 1);
	command_exec(command);
	say_error("%s", ibtap_error());
}

pid_t command_start(const struct command *command, int *output)
{
	pid_t parent = getpid(), child;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return ibtap_fail(errno, "cannot make a pipe: %m");
	fflush(NULL);
	child = fork();
	if (child == 0) {
		become_child(command, parent, ends[1]);
		_exit(127);
	}
	close(ends[1]);
	if (child < 0) {
		child = ibtap_fail(errno, "cannot start %s: %m", command->words.at[0]);
		close(ends[0]);
		return child;
	}
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	*output = ends[0];
	return child;
}

char *command_output(const struct command *command, int *status)
{
	char *text = NULL;
	size_t size = 0;
	int output, ending;
	pid_t child = command_start(command, &output);
	FILE *stream;

	if (child < 0)
		return NULL;
	fcntl(output, F_SETFL, 0);
	stream = fdopen(output, "r");
	if (stream && getdelim(&text, &size, 0, stream) < 0) {
		free(text);
		text = strdup("");
	}
	stream ? fclose(stream) : close(output);
	ending = command_wait(child);
	if (status)
		*status = ending;
	return text;
}

int command_log(const struct command *command, FILE *log, const volatile sig_atomic_t *cancelled,
		const char *progress)
{
	struct pollfd output = { .events = POLLIN };
	pid_t child = command_start(command, &output.fd);
	long long start = monotonic_ms(), shown = start;
	char text[4096];
	ssize_t count;

	if (child < 0)
		return child;
	while ((count = read(output.fd, text, sizeof(text)))) {
		if (cancelled && *cancelled) {
			kill(child, SIGTERM);
			break;
		}
		if (count > 0)
			fwrite(text, 1, count, log);
		else
			poll(&output, 1, WAKE_MS);
		if (progress && monotonic_ms() - shown >= PROGRESS_MS) {
			shown = monotonic_ms();
			say_note("%s (%lld s)", progress, (shown - start) / 1000);
		}
	}
	close(output.fd);
	return command_wait(child);
}

int command_wait(pid_t child)
{
	int status = 0;

	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	return status;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Passes signals on to the command, so that it ends as it would without us. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "cli/cli.h"
#include "cli/signals.h"

volatile sig_atomic_t stop_signal, snapshot_asked;

static const int caught[] = {
	SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ
};
static struct sigaction inherited[ARRAY_SIZE(caught)];
static volatile sig_atomic_t command_pid;
static int command_exit = -1;

static void ask_to_stop(int number)
{
	static volatile uint64_t first_asked;

	if (!stop_signal) {
		first_asked = ibtap_now();
		stop_signal = number;
	} else if (number == SIGINT && ibtap_now() - first_asked > 2 * NS_PER_SECOND) {
		/* We seem stuck, perhaps on a full pipe. */
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (number == SIGUSR1) {
		snapshot_asked = 1;
	} else if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ) {
		/* It has cut the puller's sleep short, or the write will fail. */
	} else if (!command_pid) {
		ask_to_stop(number);
	} else if (info->si_pid != command_pid &&
		   (info->si_code != SI_KERNEL || number == SIGHUP)) {
		/* What is typed at the terminal has reached the command already. */
		kill(command_pid, number);
	}
	errno = saved;
}

void signals_catch(void)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		sigaction(caught[i], NULL, &inherited[i]);
		if (caught[i] != SIGHUP || inherited[i].sa_handler != SIG_IGN)
			sigaction(caught[i], &action, NULL);
	}
}

static __attribute__((noreturn)) void become(char *const *argv, char *const *environment,
					     const sigset_t *mask, int report)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i], &inherited[i], NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	for (; environment && *environment; environment++)
		putenv(*environment);
	execvp(argv[0], argv);
	_exit(write(report, &errno, sizeof(errno)) < 0 ? 126 : 127);
}

/* Returns the errno of the fork or of the exec, whose success closes the pipe. */
static int spawn(char *const *argv, char *const *environment)
{
	int report[2], error = 0;
	sigset_t all, mask;
	pid_t pid;

	if (pipe2(report, O_CLOEXEC))
		return errno;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	pid = fork();
	if (!pid)
		become(argv, environment, &mask, report[1]);
	if (pid < 0)
		error = errno;
	else
		command_pid = pid;
	if (pid > 0 && stop_signal)
		kill(pid, stop_signal);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	close(report[1]);
	if (read(report[0], &error, sizeof(error)) > 0)
		traced_command_status(true);
	close(report[0]);
	return error;
}

int traced_command_start(char *const *argv, char *const *environment)
{
	int error = spawn(argv, environment);

	if (!error)
		return 0;
	cli_error("cannot run %s: %s", argv[0], strerror(error));
	return error == ENOENT ? 127 : 126;
}

int traced_command_status(bool wait)
{
	siginfo_t info = { 0 };
	pid_t pid = command_pid;

	if (!pid || waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | (wait ? 0 : WNOHANG)) ||
	    !info.si_pid)
		return command_exit;
	/* Before the pid is freed for another process to take. */
	command_pid = 0;
	waitpid(pid, NULL, 0);
	command_exit = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
	return command_exit;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Catches a verb's signals, starts its command, and tells the stand-in how that ended. */
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "util/own_files.h"
#include "util/process.h"
#include "capture/command/command.h"
#include "capture/command/stand_in.h"
#include "capture/command/witness.h"

/* Whoever kills a whole job may reach the stand-in this long before the command. */
#define KILLING_NS NS_PER_SECOND

volatile sig_atomic_t stop_signal, snapshot_asked;

static struct sigaction inherited[NSIG];
static sigset_t inherited_mask;
static volatile sig_atomic_t command_pid, usr1_is_commands;
static char *const *command_argv;
static char witness_path[PATH_MAX];
static pid_t stand_in, witness, ended_pid;
static int ended_status = -1, to_stand_in = -1, reports = -1;

static void ask_to_stop(int number)
{
	static volatile uint64_t first_asked;

	if (!stop_signal)
		stop_signal = number;
	if (command_pid)
		return;
	if (!first_asked) {
		first_asked = ibtap_now();
	} else if (number == SIGINT && ibtap_now() - first_asked > 2 * NS_PER_SECOND) {
		/* We seem stuck, perhaps on a full pipe. */
		signal(number, SIG_DFL);
		raise(number);
	}
}

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (is_fault(number) && info->si_code > 0) {
		signal(number, SIG_DFL);
		raise(number);
	}
	if (number == SIGUSR1 && !usr1_is_commands)
		snapshot_asked = 1;
	if (asks_for_end(number) && (number != SIGHUP || inherited[number].sa_handler != SIG_IGN))
		ask_to_stop(number);
	errno = saved;
}

static void catch (int number)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

void signals_catch(void)
{
	static const int caught[] = { SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT,
				      SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ };
	static bool are_caught;

	if (are_caught)
		return;
	are_caught = true;
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &inherited[number]);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		catch (caught[i]);
}

static void change_all_signals(int how, sigset_t *before)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(how, &all, before);
}

int traced_command_prepare(char *const *argv, bool takes_snapshots)
{
	int events[2], signals[2], error = own_helper(witness_path, ".", WITNESS_FILE);
	pid_t child;

	if (error)
		return error;
	if (pipe2(events, O_CLOEXEC | O_NONBLOCK) || pipe2(signals, O_CLOEXEC | O_NONBLOCK))
		return ibtap_fail(errno, "cannot make a pipe: %m");
	command_argv = argv;
	usr1_is_commands = !takes_snapshots;
	stand_in = getpid();
	change_all_signals(SIG_BLOCK, &inherited_mask);
	signals_catch();
	child = fork();
	if (child < 0)
		return ibtap_fail(errno, "cannot start a process: %m");
	close(events[!!child]);
	close(signals[!child]);
	if (child)
		stand_in_run(&(struct stand_in){ child, events[0], signals[1], takes_snapshots });
	to_stand_in = events[1];
	reports = signals[0];
	prctl(PR_SET_NAME, "ibtap-puller");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* A signal that a scheduler sends to every process of the job must not end us. */
	for (int number = 1; number < NSIG; number++)
		catch (number);
	/* Outside the command's process group, our messages come from the terminal's background. */
	signal(SIGTTOU, SIG_IGN);
	change_all_signals(SIG_UNBLOCK, NULL);
	return 0;
}

static void tell_stand_in(int value)
{
	(void)!write(to_stand_in, &value, sizeof(value));
}

/* It waits for a byte from its parent. If the exec fails, it answers with the errno. */
static __attribute__((noreturn)) void become(char *const *environment, int parent)
{
	int error;

	tell_stand_in(getpid());
	(void)!read(parent, &error, 1);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &inherited[number], NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
	for (; environment && *environment; environment++)
		putenv(*environment);
	execvp(command_argv[0], command_argv);
	error = errno;
	(void)!write(parent, &error, sizeof(error));
	_exit(error == ENOENT ? 127 : 126);
}

/*
 * Started after the command, or it would see signals that came before the command could get them.
 */
static void start_witness(void)
{
	struct words words = { 0 };

	words_add(&words, WITNESS_FILE);
	words_add(&words, "%d", stand_in);
	words_add(&words, "%d", command_pid);
	for (char *const *word = command_argv; *word; word++)
		words_add(&words, "%s", *word);
	witness = fork();
	if (!witness) {
		dup2(reports, STDIN_FILENO);
		close_from(STDIN_FILENO + 1);
		execve(witness_path, words.at, (char *[]){ NULL });
		_exit(127);
	}
	words_free(&words);
	close(reports);
}

/*
 * Job control treats a group differently if no member has a parent elsewhere in the session. That
 * is so for the group of a session's leader, and must stay so.
 */
static void leave_process_group(void)
{
	if (getsid(0) == getpgrp())
		setsid();
	else
		setpgid(0, 0);
}

/* Returns the errno of the fork or of the exec, whose success closes the socket. */
static int spawn(char *const *environment)
{
	int ends[2], error;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	change_all_signals(SIG_BLOCK, NULL);
	pid = fork();
	error = pid < 0 ? errno : 0;
	close(ends[!!pid]);
	if (!pid)
		become(environment, ends[1]);
	if (pid > 0) {
		command_pid = pid;
		start_witness();
		leave_process_group();
		(void)!write(ends[0], "", 1);
	}
	change_all_signals(SIG_UNBLOCK, NULL);
	if (read(ends[0], &error, sizeof(error)) > 0)
		traced_command_await();
	close(ends[0]);
	return error;
}

int traced_command_start(char *const *environment)
{
	int error = spawn(environment);

	return error ? ibtap_fail(error, "cannot run %s: %s", command_argv[0], strerror(error)) : 0;
}

static bool has_ended(void)
{
	siginfo_t info = { 0 };
	pid_t pid = command_pid;

	if (!pid || waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT | WNOHANG) || !info.si_pid)
		return !pid;
	/* Before the pid is freed for another process to take. */
	command_pid = 0;
	tell_stand_in(info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status);
	if (witness > 0 && !kill(witness, SIGKILL))
		command_wait(witness);
	ended_pid = waitpid(pid, &ended_status, 0);
	return true;
}

bool traced_command_is_over(void)
{
	static uint64_t alone_since;

	if (has_ended())
		return true;
	if (getppid() == stand_in)
		return false;
	alone_since = alone_since ?: ibtap_now();
	return ibtap_now() - alone_since > KILLING_NS && process_has_memory(command_pid);
}

/* SIGCHLD ends the nap. */
void traced_command_await(void)
{
	while (!traced_command_is_over())
		poll(NULL, 0, 100);
}

int traced_command_status(void)
{
	return ended_status < 0		 ? -1
	       : WIFEXITED(ended_status) ? WEXITSTATUS(ended_status)
					 : 128 + WTERMSIG(ended_status);
}

int traced_command_wait_status(pid_t pid)
{
	return pid == ended_pid ? ended_status : -1;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Passes signals on to the command, so that it fares as it would without us. */
#include <fcntl.h>
#include <sys/wait.h>
#include "util/own_files.h"
#include "util/process.h"
#include "capture/command/command.h"
#include "capture/command/witness.h"
#include "capture/command/launch.h"

volatile sig_atomic_t stop_signal, snapshot_asked;

static struct sigaction inherited[NSIG];
static volatile sig_atomic_t command_pid, usr1_is_commands, suspension_asked;
static pid_t catcher, witness, ended_pid;
static int command_exit = -1, ended_status, to_witness = -1;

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

/* From a handler: takes the signal as we would have without one. */
static void take_as_inherited(int number)
{
	struct sigaction ours;
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &inherited[number], &ours);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	sigaction(number, &ours, NULL);
}

static bool command_is_stopped(void)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, (id_t)command_pid, &info, WSTOPPED | WNOWAIT | WNOHANG) &&
	       info.si_pid;
}

/*
 * A shell thinks that the job has stopped when we stop. So after SIGTSTP we stop only once the
 * command has.
 */
static void follow_job_control(int number)
{
	if (number == SIGTSTP || number == SIGCONT)
		suspension_asked = number == SIGTSTP;
	if (number == SIGTTIN || number == SIGTTOU) {
		take_as_inherited(number);
	} else if (suspension_asked && (!command_pid || command_is_stopped())) {
		suspension_asked = false;
		take_as_inherited(SIGTSTP);
	}
}

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS;
}

/* Such as the SIGPIPE of a write of ours, which has then failed, or SIGCHLD. */
static bool is_about_us(int number, const siginfo_t *info)
{
	if (info->si_code <= 0)
		return info->si_pid == getpid();
	return number == SIGCHLD || number == SIGXCPU;
}

static void pass_on(int number, const siginfo_t *info)
{
	struct signal_report report = { number, info->si_code == SI_QUEUE,
					info->si_code <= 0 && info->si_pid == command_pid,
					number == SIGUSR1 && !usr1_is_commands, info->si_value };

	/*
	 * If the witness has been killed, the signal is passed on even though it may then arrive
	 * twice.
	 */
	if (write(to_witness, &report, sizeof(report)) < 0 && !report.is_from_command &&
	    !report.is_ibtaps)
		kill(command_pid, number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (is_fault(number) && info->si_code > 0)
		take_as_inherited(number);
	/* A forked helper has the handlers too. */
	if (command_pid && getpid() == catcher && !is_about_us(number, info))
		pass_on(number, info);
	if (number == SIGUSR1 && !usr1_is_commands)
		snapshot_asked = 1;
	if (number == SIGINT || number == SIGTERM || number == SIGQUIT ||
	    (number == SIGHUP && inherited[number].sa_handler != SIG_IGN))
		ask_to_stop(number);
	follow_job_control(number);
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

	catcher = getpid();
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &inherited[number]);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		catch (caught[i]);
}

static __attribute__((noreturn)) void become(char *const *argv, char *const *environment,
					     const sigset_t *mask, int report)
{
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &inherited[number], NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	for (; environment && *environment; environment++)
		putenv(*environment);
	execvp(argv[0], argv);
	_exit(write(report, &errno, sizeof(errno)) < 0 ? 126 : 127);
}

/*
 * Started after the command, or it would see signals that came before the command could get them.
 */
static void start_witness(const char *path, char *const *argv)
{
	struct words words = { 0 };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return;
	words_add(&words, WITNESS_FILE);
	words_add(&words, "%d", command_pid);
	for (; *argv; argv++)
		words_add(&words, "%s", *argv);
	witness = fork();
	if (!witness) {
		dup2(ends[0], STDIN_FILENO);
		close_from(STDIN_FILENO + 1);
		execve(path, words.at, (char *[]){ NULL });
		_exit(127);
	}
	words_free(&words);
	close(ends[0]);
	to_witness = ends[1];
}

/* Returns the errno of the fork or of the exec, whose success closes the pipe. */
static int spawn(char *const *argv, char *const *environment, const char *witness_path)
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
	error = pid < 0 ? errno : 0;
	close(report[1]);
	if (pid > 0) {
		command_pid = pid;
		start_witness(witness_path, argv);
		for (int number = 1; number < NSIG; number++)
			catch (number);
		if (stop_signal)
			kill(pid, stop_signal);
	}
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	if (read(report[0], &error, sizeof(error)) > 0)
		traced_command_status(true);
	close(report[0]);
	return error;
}

int traced_command_start(char *const *argv, char *const *environment, bool takes_snapshots)
{
	char witness_path[PATH_MAX];
	int error;

	if (own_helper(witness_path, ".", WITNESS_FILE))
		return -ENOPKG;
	usr1_is_commands = !takes_snapshots;
	error = spawn(argv, environment, witness_path);
	return error ? ibtap_fail(error, "cannot run %s: %s", argv[0], strerror(error)) : 0;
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
	if (witness > 0 && !kill(witness, SIGKILL))
		command_wait(witness);
	ended_pid = waitpid(pid, &ended_status, 0);
	command_exit = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
	return command_exit;
}

int traced_command_wait_status(pid_t pid)
{
	return pid == ended_pid ? ended_status : -1;
}

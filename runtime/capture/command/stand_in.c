/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes the first ibtap process look like COMMAND to whoever started it. See stand_in.h. */
#include "capture/command/stand_in.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include "capture/command/signal_handling.h"
#include "capture/command/witness.h"
#include "util/files.h"
#include "util/message.h"
#include "util/units.h"

enum {
	/* COMMAND is not our child, so we learn of its state only by looking. */
	LOOK_EVERY_MS = 20
};

static struct stand_in given;
static pid_t command;
static int command_status = -1, puller_status = -1;
static int early_signal; /* that asked for an end before COMMAND started */
static bool suspension_asked, is_interrupted_late;

static bool knows_command(void)
{
	return command || read(given.events, &command, sizeof(command)) > 0;
}

static bool command_runs(void)
{
	return knows_command() && command_status < 0;
}

static void take_signal(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

/* Such as the SIGPIPE of a write of ours, which has then failed, or SIGCHLD. */
static bool is_about_us(const struct signalfd_siginfo *info)
{
	if (info->ssi_code <= 0)
		return info->ssi_pid == (uint32_t)getpid();
	return info->ssi_signo == SIGCHLD || info->ssi_signo == SIGXCPU;
}

/* A report that is written before COMMAND starts waits in the pipe. */
static void pass_on(const struct signalfd_siginfo *info)
{
	struct signal_report report = {
		.number = info->ssi_signo,
		.is_queued = info->ssi_code == SI_QUEUE,
		.is_from_command =
			command && info->ssi_code <= 0 && info->ssi_pid == (uint32_t)command,
		.is_ibtaps = info->ssi_signo == SIGUSR1 && given.takes_snapshots &&
			     !(command && process_expects_signal(command, SIGUSR1)),
		.value.sival_ptr = (void *)(uintptr_t)info->ssi_ptr,
	};

	/*
	 * If the witness has been killed, the signal is passed on even though it may then arrive
	 * twice.
	 */
	if (write(given.to_witness, &report, sizeof(report)) < 0 && command &&
	    !report.is_from_command && !report.is_ibtaps)
		kill(command, report.number);
}

static void hear_signal(const struct signalfd_siginfo *info)
{
	int number = info->ssi_signo;
	bool ends_puller = !command_runs() && asks_for_end(number);

	if (is_about_us(info))
		return;
	if (puller_status < 0 && (ends_puller || (number == SIGUSR1 && given.takes_snapshots)))
		kill(given.puller, number);
	if (ends_puller && !command)
		early_signal = early_signal ?: number;
	is_interrupted_late |= number == SIGINT && command_status >= 0;
	if (command_status < 0)
		pass_on(info);
	if (number == SIGTSTP || number == SIGCONT)
		suspension_asked = number == SIGTSTP;
	if (number == SIGTTIN || number == SIGTTOU)
		take_signal(number);
}

/* A shell thinks that the job has stopped when we stop. So we stop only once COMMAND has. */
static void follow_suspension(void)
{
	char *stat = command_runs() ? file_read(PHRASE("/proc/%d/stat", command), NULL) : NULL;

	if (!stat || *stat_field(stat, 3) == 'T') {
		suspension_asked = false;
		take_signal(SIGTSTP);
	}
	free(stat);
}

/* As a container's first process, we are also given every orphan. */
static void reap_children(void)
{
	int status;

	for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
		if (child == given.puller)
			puller_status = status;
		else if (child == command && command_status < 0)
			command_status = status;
}

/* COMMAND's wait status, once; otherwise -1. */
static int read_status(void)
{
	int status = -1;

	if (knows_command())
		(void)!read(given.events, &status, sizeof(status));
	return status;
}

/* If the puller has died, the job must not seem to have ended. */
static bool is_over(void)
{
	unsigned long long start;

	return puller_status >= 0 && !(command_runs() && process_start_time(command, &start));
}

static void serve(int signals)
{
	struct pollfd wanted[] = { { signals, POLLIN, 0 }, { given.events, POLLIN, 0 } };
	struct signalfd_siginfo info;

	while (!is_over()) {
		int status;

		poll(wanted, ARRAY_SIZE(wanted),
		     suspension_asked || puller_status >= 0 ? LOOK_EVERY_MS : -1);
		if (wanted[1].revents == POLLHUP)
			wanted[1].fd = -1;
		/* A signal that is still unread may be what ended COMMAND, so it goes first. */
		status = read_status();
		while (read(signals, &info, sizeof(info)) == sizeof(info))
			hear_signal(&info);
		command_status = status < 0 ? command_status : status;
		if (suspension_asked)
			follow_suspension();
		reap_children();
	}
}

static int final_status(void)
{
	if (!knows_command())
		return early_signal && puller_status == W_EXITCODE(128 + early_signal, 0)
			       ? early_signal
			       : puller_status;
	if (command_status < 0)
		command_status = read_status();
	if (WIFSIGNALED(puller_status) && WTERMSIG(puller_status) != SIGINT)
		say_error("ibtap's own process %d was killed by a signal (%s)%s", given.puller,
			  strsignal(WTERMSIG(puller_status)),
			  command_status < 0 ? ", so the command's exit status is unknown" : "");
	if (command_status < 0)
		return W_EXITCODE(EXIT_FAILURE, 0);
	/* Ctrl-C stops a shell's loop only if the program that ran dies of it. */
	return is_interrupted_late && WIFEXITED(command_status) ? SIGINT : command_status;
}

void stand_in_run(const struct stand_in *stand_in)
{
	sigset_t all;
	int status;

	given = *stand_in;
	sigfillset(&all);
	serve(signalfd(-1, &all, SFD_NONBLOCK));
	status = final_status();
	if (WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	/* Our core dump could replace COMMAND's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	take_signal(WTERMSIG(status));
	/* A container's first process cannot kill itself. */
	_exit(128 + WTERMSIG(status));
}

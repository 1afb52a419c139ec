/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The witness, as two processes: one in ibtap's process group, and one outside. See witness.h. */
#include "capture/command/witness.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "util/util.h"

enum {
	/* Whoever signals a whole cgroup does so one process at a time. */
	GRACE_MS = 200,
	/* A signal that ibtap did not get is forgotten after so many idle ticks. */
	TICK_MS = 250,
	TICKS_REMEMBERED = 4,
	ANSWER_MS = 5000,
	REPORTS_MAX = 4096,
};

/* The signals that this process has had, and that no report has yet been matched with. */
static struct {
	unsigned int count, ticks_left;
} seen[NSIG];
static int signals;
static pid_t ibtap, command;

static struct {
	struct signal_report report;
	uint64_t due;
} waiting[REPORTS_MAX];
static size_t waiting_count;

static void look(void)
{
	struct signalfd_siginfo info;

	while (read(signals, &info, sizeof(info)) == sizeof(info)) {
		seen[info.ssi_signo].count++;
		seen[info.ssi_signo].ticks_left = TICKS_REMEMBERED;
	}
}

static bool match(int number)
{
	look();
	if (!seen[number].count)
		return false;
	seen[number].count--;
	return true;
}

/* While ibtap is stopped, it cannot report the signals that it has had. */
static unsigned long long unreported_signals(void)
{
	unsigned long long pending = 0;
	char line[256];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", ibtap);
	status = fopen(line, "re");
	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status) && sscanf(line, "ShdPnd: %llx", &pending) != 1)
		;
	fclose(status);
	return pending;
}

static void tick(void)
{
	unsigned long long unreported = unreported_signals();

	for (int number = 1; number < NSIG; number++) {
		if (number <= 64 && unreported >> (number - 1) & 1)
			seen[number].ticks_left = TICKS_REMEMBERED;
		else if (seen[number].count && !--seen[number].ticks_left)
			seen[number].count = 0;
	}
}

/* Watches for signals until `fd` can be read, or for at most `ms` if that is not negative. */
static bool await(int fd, int ms)
{
	struct pollfd wanted[] = { { fd, POLLIN, 0 }, { signals, POLLIN, 0 } };
	bool ticks = false;

	for (int number = 1; number < NSIG; number++)
		ticks |= ms < 0 && seen[number].count;
	if (!poll(wanted, ARRAY_SIZE(wanted), ticks ? TICK_MS : ms) && ticks)
		tick();
	look();
	return wanted[0].revents;
}

static int serve_outside(int peer)
{
	setsid();
	close(STDIN_FILENO);
	/* A signal that came until now may have been sent to the whole process group. */
	look();
	memset(seen, 0, sizeof(seen));
	for (;;) {
		unsigned char number;
		bool answer;

		if (!await(peer, -1))
			continue;
		if (read(peer, &number, 1) != 1)
			return EXIT_SUCCESS;
		answer = match(number);
		if (write(peer, &answer, 1) != 1)
			return EXIT_SUCCESS;
	}
}

/* A peer that does not answer is given up, since its late answer would pass for the next one. */
static bool match_outside(int *peer, unsigned char number)
{
	struct pollfd wanted = { *peer, POLLIN, 0 };
	bool answer = false;

	if (*peer >= 0 && (write(*peer, &number, 1) != 1 || poll(&wanted, 1, ANSWER_MS) != 1 ||
			   read(*peer, &answer, 1) != 1)) {
		close(*peer);
		*peer = -1;
	}
	return answer;
}

static void decide_oldest(int *peer)
{
	struct signal_report report = waiting[0].report;
	bool to_group = match(report.number), to_all = match_outside(peer, report.number);

	memmove(waiting, waiting + 1, --waiting_count * sizeof(*waiting));
	if (to_all || report.is_from_command ||
	    (to_group ? getpgid(command) == getpgrp() : report.is_ibtaps))
		return;
	if (report.is_queued)
		sigqueue(command, report.number, report.value);
	else
		kill(command, report.number);
}

/* As in the kernel, SIGCONT and the signals that stop cancel one another while they wait. */
static void add_report(const struct signal_report *report)
{
	size_t kept = 0;

	for (size_t i = 0; i < waiting_count; i++) {
		int number = waiting[i].report.number;

		if (number == SIGCONT ? is_stop_signal(report->number)
				      : is_stop_signal(number) && report->number == SIGCONT)
			match(number);
		else
			waiting[kept++] = waiting[i];
	}
	waiting[kept].report = *report;
	waiting[kept].due = ibtap_now() + GRACE_MS * NS_PER_MS;
	waiting_count = kept + 1;
}

static int serve_inside(int peer)
{
	for (;;) {
		uint64_t now = ibtap_now();
		struct signal_report report;

		if (waiting_count == REPORTS_MAX || (waiting_count && waiting[0].due <= now)) {
			decide_oldest(&peer);
		} else if (await(STDIN_FILENO,
				 waiting_count ? (int)((waiting[0].due - now) / NS_PER_MS) + 1
					       : -1)) {
			if (read(STDIN_FILENO, &report, sizeof(report)) != sizeof(report))
				break;
			add_report(&report);
		}
	}
	/* ibtap has been killed, and the command runs on. */
	while (waiting_count)
		decide_oldest(&peer);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	sigset_t all;
	int peers[2];
	pid_t outside;

	ibtap = argc > 1 ? atoi(argv[1]) : 0;
	command = argc > 2 ? atoi(argv[2]) : 0;
	if (command <= 0) {
		fputs(WITNESS_FILE " is for ibtap to start\n", stderr);
		return EXIT_FAILURE;
	}
	sigfillset(&all);
	signals = signalfd(-1, &all, SFD_NONBLOCK);
	if (signals < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, peers))
		return EXIT_FAILURE;
	outside = fork();
	close(peers[!!outside]);
	return outside ? serve_inside(peers[0]) : serve_outside(peers[1]);
}

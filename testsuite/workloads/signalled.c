/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Counts the signals that it gets until SIGRTMAX, and prints how many came how often. It makes the
 * file `ready` first. Usage: signalled [own_group | tells_group | dies]
 */
#include <fcntl.h>
#include <signal.h>
#include "awkward.h"

int main(int argc, char **argv)
{
	const char *habit = argc > 1 ? argv[1] : "";
	int times[NSIG] = { 0 }, signals_with[4] = { 0 };
	siginfo_t info;
	sigset_t all;

	set_up_and_work();
	sigfillset(&all);
	if (strcmp(habit, "dies"))
		sigprocmask(SIG_SETMASK, &all, NULL);
	if (!strcmp(habit, "own_group"))
		setpgid(0, 0);
	if (!strcmp(habit, "tells_group"))
		MUST(!kill(0, SIGUSR1) && !kill(0, SIGUSR2) && !kill(0, SIGTERM));
	alarm(120);
	MUST(!close(creat("ready", 0600)));
	if (!strcmp(habit, "dies"))
		pause();
	while (sigwaitinfo(&all, &info) != SIGRTMAX) {
		MUST(info.si_signo != SIGALRM || info.si_code != SI_KERNEL);
		times[info.si_signo]++;
		if (info.si_code == SI_QUEUE)
			printf("value %d, ", info.si_value.sival_int);
	}
	for (int number = 1; number < NSIG; number++)
		signals_with[times[number] < 3 ? times[number] : 3]++;
	printf("%d once, %d twice, %d more often\n", signals_with[1], signals_with[2],
	       signals_with[3]);
	return 0;
}

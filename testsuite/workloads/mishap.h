/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What may befall a job between two steps. The victim is rank 2, or the last if there are fewer. It
 * puts its pid into the file "victim" when it brings the job to a stand.
 *
 *   slow, busy        the victim sleeps, or computes, before every step
 *   stop, kill, crash it gets SIGSTOP, SIGKILL or SIGSEGV
 *   quit              it exits with status 3
 *   asleep, spin      it sleeps, or computes, until the file "wake" is there
 *   skip              it leaves out a collective call
 *   turns             healthy: the ranks take turns at being slow
 *   checkpoint        healthy: it writes a file for a long while, once
 *   compute, rest     healthy: all compute, or sleep, for a long while, once
 */
#ifndef IBTAP_TEST_MISHAP_H
#define IBTAP_TEST_MISHAP_H

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	MISHAP_STEP = 6,
	LATE_MS = 300,
	LONG_WHILE_MS = 5000,
};

static inline long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static __attribute__((noipa)) void crunch(long ms)
{
	for (long end = milliseconds() + ms; milliseconds() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static __attribute__((noipa)) void await_input(bool sleeps)
{
	while (access("wake", F_OK))
		if (sleeps)
			sleep(1);
		else
			crunch(100);
}

static inline void write_checkpoint(void)
{
	static char block[64 << 10];
	int file = open("checkpoint", O_WRONLY | O_CREAT, 0644);

	for (long end = milliseconds() + LONG_WHILE_MS; milliseconds() < end; usleep(60000))
		if (pwrite(file, block, sizeof(block), 0) < 0)
			abort();
	close(file);
}

static inline void confess(void)
{
	FILE *file = fopen("victim.new", "w");

	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) ||
	    rename("victim.new", "victim"))
		abort();
}

/* What a victim does. */
static inline void suffer(const char *mishap)
{
#define IS(name) !strcmp(mishap, name)
	if (IS("checkpoint"))
		write_checkpoint();
	else if (IS("stop") || IS("kill") || IS("crash"))
		raise(IS("stop") ? SIGSTOP : IS("kill") ? SIGKILL : SIGSEGV);
	else if (IS("quit"))
		_exit(3);
	else if (IS("asleep") || IS("spin"))
		await_input(IS("asleep"));
#undef IS
}

/* Returns whether to leave out the step's first collective call. */
static inline bool meet_mishap(const char *mishap, int step, int rank, int ranks)
{
#define IS(name) !strcmp(mishap, name)
	bool is_victim = rank == (ranks > 2 ? 2 : ranks - 1);

	if ((IS("slow") && is_victim) || (IS("turns") && step % ranks == rank))
		usleep(LATE_MS * 1000);
	if (IS("busy") && is_victim)
		crunch(LATE_MS);
	if (step != MISHAP_STEP || IS("none") || IS("slow") || IS("turns") || IS("busy"))
		return false;
	if (IS("compute"))
		crunch(LONG_WHILE_MS);
	else if (IS("rest"))
		sleep(LONG_WHILE_MS / 1000);
	if (!is_victim)
		return false;
	confess();
	suffer(mishap);
	return IS("skip");
#undef IS
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Threads that would notice a stop. The program has no signal handler. It prints "ready", and at
 * the end of its input what the threads have noticed.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "pair.h"
#include "timing.h"

#define NAMED static __attribute__((noinline, noclone))

static _Atomic int short_transfers, interruptions, wakeups, futex_word, sleeper;
static int sockets[2];

NAMED void *write_blocks(void *unused)
{
	static char block[1 << 20];

	for (;;)
		short_transfers += write(sockets[1], block, sizeof(block)) != sizeof(block);
	return unused;
}

NAMED void *read_blocks(void *unused)
{
	static char block[1 << 20];

	for (;;)
		short_transfers +=
			recv(sockets[0], block, sizeof(block), MSG_WAITALL) != sizeof(block);
	return unused;
}

NAMED void *run_and_wait(void *unused)
{
	int nothing = epoll_create1(0);

	for (;;) {
		for (uint64_t end = now_ns() + 100000; now_ns() < end;)
			;
		interruptions += epoll_wait(nothing, &(struct epoll_event){ 0 }, 1, 1) < 0;
	}
	return unused;
}

NAMED void *spin(void *unused)
{
	while (futex_word < 2)
		;
	return unused;
}

/* Leaves the frames of calls that have returned where sleep_on_word has its unused variable. */
NAMED int earlier_call(int depth)
{
	volatile int result = depth ? earlier_call(depth - 1) : 0;

	return result;
}

/* Its wake-up gets lost: the word changes, and nobody wakes it. */
NAMED void sleep_on_word(void)
{
	volatile char unused[300];

	unused[0] = 0;
	sleeper = syscall(SYS_gettid);
	syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, NULL);
	wakeups += 1 + unused[0];
}

NAMED void *miss_wakeup(void *unused)
{
	earlier_call(20);
	sleep_on_word();
	return wakeups ? unused : NULL;
}

static int is_in_futex(int tid)
{
	char path[64];
	long call = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	MUST((file = fopen(path, "r")));
	(void)!fscanf(file, "%ld", &call);
	fclose(file);
	return call == SYS_futex;
}

int main(void)
{
	void *(*const work[])(void *) = { miss_wakeup, write_blocks, read_blocks, run_and_wait,
					  spin };
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	for (size_t i = 0; i < sizeof(work) / sizeof(*work); i++)
		MUST(!pthread_create(&thread, NULL, work[i], NULL));
	while (!sleeper || !is_in_futex(sleeper))
		sched_yield();
	futex_word = 1;
	MUST(puts("ready") >= 0 && !fflush(stdout));
	while (getchar() != EOF)
		;
	printf("%d short, %d interrupted, %d woken\n", short_transfers, interruptions, wakeups);
	return 0;
}

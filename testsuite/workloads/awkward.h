/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What the awkward programs share. See harm.t. */
#ifndef IBTAP_TEST_AWKWARD_H
#define IBTAP_TEST_AWKWARD_H

#include <stdbool.h>
#include <sys/wait.h>
#include "on_mock.h"

/* A control call that takes a call stack, and one request of 4,096 bytes. */
static inline void work(void)
{
	static char buffer[64];
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);

	MUST(mr && !ibv_dereg_mr(mr));
	post(1);
}

static inline void set_up_and_work(void)
{
	set_up();
	work();
}

static inline void *call_action(void *action)
{
	((void (*)(void))action)();
	return NULL;
}

static inline void in_thread(void (*action)(void), const pthread_attr_t *attributes)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, attributes, call_action, (void *)action) &&
	     !pthread_join(thread, NULL));
}

/* The alarm turns a hang into a failure. */
static inline void in_child(void (*action)(void))
{
	int status;

	if (!fork()) {
		alarm(60);
		action();
		_exit(0);
	}
	MUST(wait(&status) > 0 && !status);
}

static inline __attribute__((noreturn)) void end_fine(void)
{
	MUST(write(STDOUT_FILENO, "fine\n", 5) == 5);
	_exit(0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Starts, hears and ends the child of confined.h. */
#include "capture/user/confined.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "util/process.h"

struct confined confined_start(void (*work)(const void *data), const void *data)
{
	struct confined child = { -1, -1 };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return child;
	child = (struct confined){ fork(), ends[0] };
	if (!child.pid) {
		/* With no servers named, libdw never goes to the network. */
		unsetenv("DEBUGINFOD_URLS");
		if (dup2(ends[1], STDOUT_FILENO) >= 0) {
			close_from(STDERR_FILENO + 1);
			work(data);
		}
		_exit(0);
	}
	close(ends[1]);
	return child;
}

bool confined_become(uid_t uid, gid_t gid)
{
	if (!geteuid() && uid &&
	    (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid)))
		return false;
	/* Our memory holds other users' events. */
	return !prctl(PR_SET_DUMPABLE, 0);
}

bool confined_has_answer(const struct confined *child)
{
	return child->pid <= 0 || poll(&(struct pollfd){ child->answers, POLLIN, 0 }, 1, 0) > 0;
}

bool confined_read(const struct confined *child, void *answer, size_t size)
{
	struct pollfd input = { .fd = child->answers, .events = POLLIN };

	return child->pid > 0 && TEMP_FAILURE_RETRY(poll(&input, 1, CONFINED_PATIENCE_MS)) > 0 &&
	       read(child->answers, answer, size) == (ssize_t)size;
}

void confined_end(const struct confined *child)
{
	close(child->answers);
	if (child->pid > 0) {
		kill(child->pid, SIGKILL);
		command_wait(child->pid);
	}
}

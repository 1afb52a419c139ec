/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes to ibtap's pipe when this program cannot be recorded or counted. */
#include "preload/core/missed.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char pipe_path[128];

/* A constructor, since a program may clear its environment before its first verb. */
__attribute__((constructor)) static void find_pipe(void)
{
	const char *path = pipe_path[0] ? NULL : secure_getenv(IBTAP_MISSED_VARIABLE);

	if (path)
		snprintf(pipe_path, sizeof(pipe_path), "%s", path);
}

static int open_pipe(int mode)
{
	struct stat file;
	int fd;

	find_pipe();
	fd = pipe_path[0] ? open(pipe_path, mode | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
	if (fd < 0 || (!fstat(fd, &file) && S_ISFIFO(file.st_mode)))
		return fd;
	close(fd);
	return -1;
}

void report_miss(enum ibtap_miss miss, int error, uint64_t calls)
{
	UNOBTRUSIVE();
	struct ibtap_miss_report report = { .calls = calls, .miss = miss, .error = error };
	/* As a reader too, so that the write cannot raise SIGPIPE. */
	int fd = open_pipe(O_RDWR);

	if (fd < 0)
		return;
	report.pid = getpid();
	ibtap_set_name(report.owner, program_invocation_short_name, SIZE_MAX);
	(void)!write(fd, &report, sizeof(report));
	close(fd);
}

/* Without a reader, a pipe cannot be opened for writing alone. */
bool ibtap_is_alive(void)
{
	int fd = open_pipe(O_WRONLY);

	return fd >= 0 && !close(fd);
}

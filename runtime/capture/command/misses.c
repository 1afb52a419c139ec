/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes and reads the pipe in which programs report that they are not recorded or counted. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include "abi/seccomp.h"
#include "capture/command/misses.h"
#include "util/files.h"

/* The most that Linux gives any user by default: room for some 10,000 programs' reports. */
#define PIPE_SIZE (1 << 20)
#define FOLDER_MODE 0711

int make_secret(char *secret)
{
	uint8_t bytes[SECRET_SIZE / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return ibtap_fail(errno, "cannot get random bytes: %m");
	for (size_t i = 0; i < sizeof(bytes); i++)
		sprintf(secret + 2 * i, "%02x", bytes[i]);
	return 0;
}

static const char *pipe_path(const struct misses *misses)
{
	return misses->setting + strlen(IBTAP_MISSED_VARIABLE "=");
}

/* A folder is locked from before it has FOLDER_MODE until it is removed. */
static int lock_folder(const char *path, int flags)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || !flock(fd, LOCK_EX | flags))
		return fd;
	close(fd);
	return -1;
}

/* Those of this user's recordings that were killed along with their whole cgroup. */
static void remove_stale_folders(void)
{
	struct words folders = { 0 };
	struct stat folder;

	folder_list("/tmp", MISSES_PREFIX, &folders);
	for (size_t i = 0; i < folders.count; i++) {
		int lock = lock_folder(folders.at[i], LOCK_NB);

		if (lock < 0)
			continue;
		if (!fstat(lock, &folder) && folder.st_uid == geteuid() &&
		    (folder.st_mode & 0777) == FOLDER_MODE)
			folder_remove(folders.at[i]);
		close(lock);
	}
	words_free(&folders);
}

static bool make_pipe(struct misses *misses, const char *secret)
{
	snprintf(misses->setting, sizeof(misses->setting), IBTAP_MISSED_VARIABLE "=%s/%s",
		 misses->folder, secret);
	misses->folder_lock = lock_folder(misses->folder, 0);
	/* As a writer too, so that it never reads as ended. */
	if (!chmod(misses->folder, FOLDER_MODE) && !mkfifo(pipe_path(misses), 0600))
		misses->fd = open(pipe_path(misses), O_RDWR | O_NONBLOCK | O_CLOEXEC);
	fcntl(misses->fd, F_SETPIPE_SZ, PIPE_SIZE);
	return !fchmod(misses->fd, 0666);
}

/* A full or read-only /tmp must not keep the command from starting. */
int misses_open(struct misses *misses)
{
	char secret[SECRET_SIZE + 1];
	int error = make_secret(secret);

	*misses = (struct misses){ .fd = -1,
				   .folder = MISSES_FOLDER,
				   .setting = IBTAP_MISSED_VARIABLE "=" };
	remove_stale_folders();
	if (error || !mkdtemp(misses->folder))
		misses->folder[0] = 0;
	else if (!make_pipe(misses, secret))
		misses_close(misses);
	return error;
}

void misses_close(struct misses *misses)
{
	if (!misses->folder[0])
		return;
	folder_remove(misses->folder);
	close(misses->fd);
	close(misses->folder_lock);
	misses->fd = -1;
	misses->folder[0] = 0;
}

bool misses_next(struct misses *misses, struct ibtap_miss_report *report)
{
	if (misses->fd < 0 || read(misses->fd, report, sizeof(*report)) != sizeof(*report) ||
	    report->miss >= IBTAP_MISSES)
		return false;
	misses->programs[report->miss] += !report->calls;
	return true;
}

const char *miss_reason(char text[MISS_TEXT_SIZE], enum ibtap_miss miss, int error)
{
	static const char *const reasons[IBTAP_MISSES] = {
		[IBTAP_MISS_SANDBOX] =
			"a seccomp filter might kill it for the library's system calls; if the filter allows those in programs.md, set " IBTAP_SECCOMP_VARIABLE
			"=all",
		[IBTAP_MISS_PULLER_BEHIND] =
			"ibtap was stopped, or its output was blocked, while many programs started",
		[IBTAP_MISS_NO_RING] = "no ring could be made and sent to ibtap",
		[IBTAP_MISS_NO_SEGMENT] = "the shared segment of counters could not be opened",
	};
	bool with_error = error && miss != IBTAP_MISS_PULLER_BEHIND;

	snprintf(text, MISS_TEXT_SIZE, with_error ? "%s (%s)" : "%s", reasons[miss],
		 strerror(error));
	return text;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Creates an output file safely, also as root in a folder that others can write to. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "trace/output.h"

enum {
	LINKS_MAX = 16
};

static int cannot(const struct output *output, const char *verb, int error)
{
	return ibtap_fail(error, "cannot %s %s: %s", verb, output->name, strerror(error));
}

/* The file `name` in the folder of `path`. */
static char *beside(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');
	int folder = slash && name[0] != '/' ? (int)(slash - path) + 1 : 0;
	char *joined;

	return asprintf(&joined, "%.*s%s", folder, path, name) < 0 ? NULL : joined;
}

/* Leaves `target` naming what is not a link, and `found` describing it; st_mode is 0 for nothing.
 */
static int follow_own_links(struct output *output, struct stat *found)
{
	for (int links = 0; links < LINKS_MAX; links++) {
		char link[PATH_MAX], *next;
		ssize_t length;

		if (lstat(output->target, found)) {
			found->st_mode = 0;
			return errno == ENOENT ? 0 : cannot(output, "create", errno);
		}
		if (!S_ISLNK(found->st_mode) && !S_ISFIFO(found->st_mode))
			return 0;
		if (found->st_uid && found->st_uid != geteuid())
			return ibtap_fail(
				EPERM,
				"will not write through %s: it is a %s of another user (uid %u)",
				output->target, S_ISLNK(found->st_mode) ? "link" : "pipe",
				found->st_uid);
		if (S_ISFIFO(found->st_mode))
			return 0;
		length = readlink(output->target, link, sizeof(link) - 1);
		if (length < 0)
			return cannot(output, "create", errno);
		link[length] = 0;
		next = beside(output->target, link);
		if (!next)
			return ibtap_no_memory();
		free(output->target);
		output->target = next;
	}
	return cannot(output, "create", ELOOP);
}

static bool is_descriptor(const char *path, int *fd)
{
	int length = 0;

	*fd = STDOUT_FILENO;
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return true;
	return sscanf(path, "/dev/fd/%9d%n", fd, &length) == 1 && !path[length];
}

/* Whatever was put in the place of what we checked is not written to. */
static int open_stream(struct output *output, const struct stat *checked)
{
	struct stat opened;

	if (S_ISBLK(checked->st_mode))
		return ibtap_fail(EINVAL, "will not write over the block device %s", output->name);
	output->fd = open(output->target, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
	if (output->fd < 0 || fstat(output->fd, &opened))
		return cannot(output, "write", errno);
	if (opened.st_dev != checked->st_dev || opened.st_ino != checked->st_ino)
		return ibtap_fail(EPERM, "%s changed while it was being opened", output->name);
	return 0;
}

int output_open(struct output *output, const char *path)
{
	struct stat found;
	int error, fd;

	*output = (struct output){ .fd = -1, .target = strdup(path) };
	output->name = strdup(strcmp(path, "-") ? path : "standard output");
	if (!output->name || !output->target)
		return ibtap_no_memory();
	if (!*path)
		return ibtap_fail(EINVAL, "the name of the output file is empty");
	if (is_descriptor(path, &fd)) {
		output->fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		return output->fd < 0 ? cannot(output, "write", errno) : 0;
	}
	error = follow_own_links(output, &found);
	if (error)
		return error;
	if (found.st_mode && !S_ISREG(found.st_mode))
		return open_stream(output, &found);
	if (found.st_mode && faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS))
		return cannot(output, "replace", errno);

	output->temporary = beside(output->target, ".ibtap-XXXXXX");
	if (!output->temporary)
		return ibtap_no_memory();
	output->fd = mkostemp(output->temporary, O_CLOEXEC);
	return output->fd < 0 ? cannot(output, "create", errno) : 0;
}

int output_write(struct output *output, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(output->fd, (const char *)data + done, size - done);

		if (written < 0 && errno != EINTR)
			return cannot(output, "write", errno);
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

int output_publish(struct output *output)
{
	if (output->temporary && rename(output->temporary, output->target))
		return cannot(output, "create", errno);
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_close(struct output *output)
{
	int error = output->fd >= 0 && close(output->fd) ? cannot(output, "write", errno) : 0;

	if (output->temporary && output->fd >= 0)
		unlink(output->temporary);
	free(output->temporary);
	free(output->target);
	free(output->name);
	return error;
}

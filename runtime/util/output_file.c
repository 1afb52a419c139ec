/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Creates an output file safely, also as root in a folder that others can write to. */
#include <ctype.h>
#include <fcntl.h>
#include <sys/file.h>
#include "util/output_file.h"

enum {
	LINKS_MAX = 16,
	OTHER_NAMES_MAX = 100,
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

int output_check_owner(const char *path, const struct stat *found)
{
	if ((!S_ISLNK(found->st_mode) && !S_ISFIFO(found->st_mode)) || !found->st_uid ||
	    found->st_uid == geteuid())
		return 0;
	return ibtap_fail(EPERM, "will not write through %s: it is a %s of another user (uid %u)",
			  path, S_ISLNK(found->st_mode) ? "link" : "pipe", found->st_uid);
}

/*
 * Leaves `target` naming what is not a link, and `found` describing it; st_mode is 0 for nothing.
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
		if (output_check_owner(output->target, found))
			return -EPERM;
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

bool output_is_descriptor(const char *path, int *fd)
{
	int length = 0;

	*fd = STDOUT_FILENO;
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return true;
	return sscanf(path, "/dev/fd/%9d%n", fd, &length) == 1 && !path[length];
}

/* Fails if the file was replaced between our check and the opening. */
static int open_special(struct output *output, const struct stat *checked)
{
	struct stat opened;

	if (S_ISBLK(checked->st_mode))
		return ibtap_fail(EINVAL, "will not write over the block device %s", output->name);
	output->fd = open(output->target, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
	if (output->fd < 0 || fstat(output->fd, &opened))
		return cannot(output, "write", errno);
	if (!is_same_file(&opened, checked))
		return ibtap_fail(EPERM, "%s changed while it was being opened", output->name);
	return 0;
}

size_t output_stem_length(const char *path)
{
	size_t length = strlen(path);

	return length > 4 && !strcmp(path + length - 4, ".ibt") ? length - 4 : length;
}

/* `number` becomes the first after it that is free. */
static char *free_name_after(const char *path, const char *tag, int digits, uint32_t *number)
{
	size_t stem = output_stem_length(path);
	struct stat status;
	char *name = NULL;

	while (!name || !lstat(name, &status)) {
		free(name);
		if (ibtap_format(&name, "%.*s.%s%0*u%s", (int)stem, path, tag, digits, ++*number,
				 path + stem))
			break;
	}
	return name;
}

char *output_free_name(const char *path, const char *tag)
{
	return free_name_after(path, tag, 1, &(uint32_t){ 0 });
}

char *output_numbered_name(const char *path, uint32_t *number)
{
	return free_name_after(path, "", 6, number);
}

/*
 * Locks the file at `fd`, which had the target's name, so that no rival replaces it before we do.
 */
static bool is_taken(const struct output *output, int fd)
{
	struct stat opened, named;

	if (output->keeps_names && !lstat(output->target, &named))
		return !is_same_file(&named, &output->own);
	if (fd < 0 || fstat(fd, &opened) || is_same_file(&opened, &output->own))
		return false;
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return true;
	if (!lstat(output->target, &named) && !is_same_file(&opened, &named))
		return true;
	/* This also serves file systems that have no locks. */
	return output->yields &&
	       (!is_same_file(&opened, &output->older) ||
		memcmp(&opened.st_mtim, &output->older.st_mtim, sizeof(opened.st_mtim)));
}

/* An empty file, as from mktemp, holds nothing. */
static bool is_worth_keeping(const struct output *output, int fd)
{
	struct stat file;

	return output->yields && fd >= 0 && !fstat(fd, &file) && file.st_size &&
	       !is_same_file(&file, &output->own);
}

static bool rename_older(const struct output *output)
{
	char name[PATH_MAX];

	return snprintf(name, sizeof(name), "%s.old", output->target) < (int)sizeof(name) &&
	       !rename(output->target, output->older_name ?: name);
}

/* Returns 0 or an errno, which is EBUSY if the name is taken. */
static int claim_name(const struct output *output, bool for_real)
{
	int fd, error = 0;

	/* If several processes find the name free, link() succeeds for only one. */
	if (for_real && !link(output->temporary, output->target)) {
		unlink(output->temporary);
		return 0;
	}
	/* NFS locks a file only if it is open for writing. */
	fd = open(output->target, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (is_taken(output, fd))
		error = EBUSY;
	else if (for_real && is_worth_keeping(output, fd))
		error = rename_older(output) ? claim_name(output, true) : EBUSY;
	else if (for_real && rename(output->temporary, output->target))
		error = errno;
	if (fd >= 0)
		close(fd);
	return error;
}

static int take_other_name(struct output *output)
{
	char tag[HOST_NAME_MAX + 32] = "", *name, *target;
	size_t length = 0;

	gethostname(tag, HOST_NAME_MAX);
	while (isalnum((unsigned char)tag[length]) || tag[length] == '-')
		length++;
	sprintf(tag + length, ".%d.", getpid());
	target = output_free_name(output->target, output->keeps_names ? "restart" : tag);
	name = target ? strdup(target) : NULL;
	if (!name) {
		free(target);
		return ENOMEM;
	}
	free(output->target);
	free(output->name);
	output->target = target;
	output->name = name;
	output->older = (struct stat){ 0 };
	return 0;
}

static int find_name(struct output *output, bool for_real)
{
	int error = claim_name(output, for_real);

	for (int i = 0; error == EBUSY && output->yields && i < OTHER_NAMES_MAX; i++)
		error = take_other_name(output) ?: claim_name(output, for_real);
	if (error == EBUSY)
		return ibtap_fail(EBUSY, "will not replace %s: another process is writing it",
				  output->name);
	return error ? cannot(output, "create", error) : 0;
}

static int open_unnamed(struct output *output, const char *path, bool keeps_names)
{
	struct stat found = { 0 };
	int error, fd;

	*output = (struct output){ .fd = -1, .target = strdup(path), .keeps_names = keeps_names };
	output->name = strdup(strcmp(path, "-") ? path : "standard output");
	if (!output->name || !output->target)
		return ibtap_no_memory();
	if (!*path)
		return ibtap_fail(EINVAL, "the name of the output file is empty");
	if (output_is_descriptor(path, &fd)) {
		output->fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		return output->fd < 0 ? cannot(output, "write", errno) : 0;
	}
	error = keeps_names ? 0 : follow_own_links(output, &found);
	if (error)
		return error;
	if (found.st_mode && !S_ISREG(found.st_mode))
		return open_special(output, &found);
	if (found.st_mode && faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS))
		return cannot(output, "replace", errno);

	output->temporary = beside(output->target, ".ibtap-XXXXXX");
	if (!output->temporary)
		return ibtap_no_memory();
	output->fd = mkostemp(output->temporary, O_CLOEXEC);
	if (output->fd < 0)
		return cannot(output, "create", errno);
	output->is_plain = true;
	flock(output->fd, LOCK_EX | LOCK_NB);
	if (found.st_mode)
		output->older = found;
	return 0;
}

int output_open(struct output *output, const char *path)
{
	int error = open_unnamed(output, path, false);

	return error || !output->temporary ? error : find_name(output, false);
}

int output_open_yielding(struct output *output, const char *path, const struct output *own,
			 bool keeps_names)
{
	int error = open_unnamed(output, path, keeps_names);

	output->yields = true;
	if (own)
		fstat(own->fd, &output->own);
	return error || !output->temporary ? error : find_name(output, false);
}

/* Takes what it has written off the front of the bytes. */
static int write_bytes(const struct output *output, const char **bytes, size_t *size)
{
	while (*size) {
		ssize_t written = write(output->fd, *bytes, *size);

		if (written < 0 && errno != EINTR)
			return cannot(output, "write", errno);
		*bytes += written > 0 ? written : 0;
		*size -= written > 0 ? (size_t)written : 0;
	}
	return 0;
}

int output_write(struct output *output, const void *data, size_t size)
{
	const char *bytes = data;
	int error = output->backlog_size ? -ENOSPC : write_bytes(output, &bytes, &size);
	char *backlog;

	if (!is_out_of_space(error) || !output->yields || !output->is_plain)
		return error;
	backlog = realloc(output->backlog, output->backlog_size + size);
	if (!backlog)
		return ibtap_no_memory();
	memcpy(backlog + output->backlog_size, bytes, size);
	output->backlog = backlog;
	output->backlog_size += size;
	return 0;
}

int output_catch_up(struct output *output)
{
	const char *rest = output->backlog;
	int error = write_bytes(output, &rest, &output->backlog_size);

	if (!error) {
		free(output->backlog);
		output->backlog = NULL;
	} else if (rest != output->backlog) {
		memmove(output->backlog, rest, output->backlog_size);
	}
	return error;
}

int output_publish(struct output *output)
{
	int error = output->temporary ? find_name(output, true) : 0;

	if (error)
		return error;
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_close(struct output *output)
{
	int error = output->fd >= 0 && close(output->fd) ? cannot(output, "write", errno) : 0;

	if (output->temporary && output->fd >= 0)
		unlink(output->temporary);
	free(output->backlog);
	free(output->older_name);
	free(output->temporary);
	free(output->target);
	free(output->name);
	return error;
}

int output_open_stream(struct output *output, const char *path)
{
	int error = output_open(output, path);

	if (!error && !(output->stream = fdopen(fcntl(output->fd, F_DUPFD_CLOEXEC, 3), "w")))
		return cannot(output, "write", errno);
	return error;
}

int output_finish_stream(struct output *output, int error)
{
	bool failed = output->stream && ferror(output->stream);
	int closing;

	if (output->stream && (fclose(output->stream) || failed) && !error)
		error = cannot(output, "write", errno ?: EIO);
	error = error ?: output_publish(output);
	closing = output_close(output);
	return error ?: closing;
}

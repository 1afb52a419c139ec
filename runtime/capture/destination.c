/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Names a recording's file, and sees to it that the file is still there in the end. */
#include "capture/destination.h"

#include <ctype.h>
#include <sys/sendfile.h>
#include "abi/rank.h"
#include "util/files.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

void destination_in_folder(struct destination *destination, const char *folder, const char *kind,
			   const char *command)
{
	char host[HOST_NAME_MAX + 1] = "";
	uint32_t rank;

	gethostname(host, sizeof(host) - 1);
	for (char *at = host; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '-' && (*at != '.' || at == host))
			*at = '_';
	snprintf(destination->name_prefix, sizeof(destination->name_prefix), "%s%s.",
		 *host ? host : "_",
		 ibtap_find_rank(ibtap_own_variable, NULL, &rank) ? PHRASE(".rank%u", rank) : "");
	snprintf(destination->series, sizeof(destination->series), "%s", path_name(command));
	destination->folder = folder;
	destination->path = path_format(destination->path_in_folder, "%s/%s%d%s.ibt", folder,
					destination->name_prefix, getpid(), kind);
}

bool destination_is_plain(const char *path)
{
	struct stat status;

	return !output_is_descriptor(path, &(int){ 0 }) &&
	       (stat(path, &status) || S_ISREG(status.st_mode));
}

int destination_make_folder(const char *path)
{
	char folder[PATH_MAX];

	if (!path_exists(path_folder(folder, path)) && folder_make(folder))
		return ibtap_fail(errno, "cannot make the folder %s: %m", folder);
	return 0;
}

static int write_again(char path[PATH_MAX], int fd)
{
	struct output copy = { .fd = -1 };
	int error = destination_make_folder(path) ?: output_open_yielding(&copy, path, NULL, true);
	ssize_t copied = 1;
	int late_error;

	for (off_t offset = 0; !error && copied;) {
		copied = TEMP_FAILURE_RETRY(sendfile(copy.fd, fd, &offset, INT_MAX));
		if (copied < 0)
			error = ibtap_fail(errno, "cannot write it again: %m");
	}
	error = error ?: output_publish(&copy);
	if (!error)
		path_format(path, "%s", copy.name);
	late_error = output_close(&copy);
	return error ?: late_error;
}

/* NFS only renames an open file that is removed, so a moved file counts as removed too. */
int destination_confirm(char path[PATH_MAX], int fd)
{
	struct stat opened, named;
	int error;

	if (fstat(fd, &opened) || (!stat(path, &named) && is_same_file(&opened, &named)))
		return 0;
	error = write_again(path, fd);
	if (error)
		return ibtap_fail(-error, "%s was moved or removed during the recording: %s", path,
				  ibtap_error());
	say_warning(
		"the trace was moved or removed during the recording, and has been written again as %s",
		path);
	return 0;
}

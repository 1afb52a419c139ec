/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Where a recording goes, and under which name. Errors follow ibtap.h. */
#ifndef IBTAP_CAPTURE_DESTINATION_H
#define IBTAP_CAPTURE_DESTINATION_H

#include "trace/description.h"

/* Each is 0 for no limit. */
struct rotation_limits {
	uint64_t size, ns;
	uint32_t files; /* with the one being written */
};

struct destination {
	const char *path;
	size_t flight_size; /* 0 to write everything */
	struct rotation_limits rotation;
	/* These are set by destination_in_folder. No file in such a folder is ever replaced. */
	const char *folder;
	char name_prefix[HOST_NAME_MAX + sizeof(".rank4294967295.")];
	char series[SERIES_SIZE];
	char path_in_folder[PATH_MAX];
};

static inline bool destination_rotates(const struct destination *destination)
{
	return destination->rotation.size || destination->rotation.ns;
}

/*
 * Names the file HOST.rankN.PID`kind`.ibt. Recordings of one host, rank and `command` are a series,
 * whose parts --keep counts together.
 */
void destination_in_folder(struct destination *destination, const char *folder, const char *kind,
			   const char *command);
/* Whether a trace with this name would be a plain file, which can be read back and replaced. */
bool destination_is_plain(const char *path);
/* Makes the folder of this file, if that is missing. */
int destination_make_folder(const char *path);
/*
 * At the end: writes the whole file at `fd` again if `path` no longer leads to it. `path` becomes
 * the name that it takes.
 */
int destination_confirm(char path[PATH_MAX], int fd);

#endif

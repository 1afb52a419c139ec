/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Measures the free space, and divides half of it among the recordings in a folder. */
#include "capture/flight/room.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include "util/files.h"
#include "util/units.h"

enum {
	/* A file's two descriptions, and a few events. */
	ROOM_MIN = 24 << 10,
	/* A file server's clock may be behind ours. */
	CLOCK_DOUBT_SECONDS = 60,
	RECORDINGS_MAX = 1 << 16,
};

int room_measure(struct room *room, const char *path)
{
	struct statvfs disk;

	*room = (struct room){ .began = time(NULL) - CLOCK_DOUBT_SECONDS, .total = ROOM_UNLIMITED };
	/* A file system of no size does not count its blocks. */
	if (!statvfs(path_folder(room->folder, path), &disk) && disk.f_blocks)
		room->total =
			(uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize / 2;
	room->share = room->total;
	if (room->total < ROOM_MIN)
		return ibtap_fail(ENOSPC, "cannot write %s: its disk has only %s free", path,
				  SIZE(2 * room->total));
	return 0;
}

static uint64_t left_by(const struct room *room, uint64_t bytes)
{
	return room->total - MIN(bytes, room->total);
}

/*
 * A recording may have all that the others leave. If that is little, it has an equal part of what
 * the larger files leave. Those may never shrink, since their recordings may be idle or over.
 */
static uint64_t divide(const struct room *room, uint64_t own_bytes, size_t own_files)
{
	struct words entries = { 0 };
	uint64_t bytes = 0, larger_bytes = 0;
	size_t smaller_files = 0;
	struct stat file;

	folder_list(room->folder, "", &entries);
	/* With thousands of ranks, asking for every file's size is a burden on the file server. */
	for (size_t i = 0; own_bytes > room->total / 4 / MAX(entries.count, 1) && i < entries.count;
	     i++) {
		if (!strstr(path_name(entries.at[i]), ".ibt") || lstat(entries.at[i], &file) ||
		    file.st_mtime < room->began)
			continue;
		bytes += file.st_size;
		if ((uint64_t)file.st_size > own_bytes)
			larger_bytes += file.st_size;
		else
			smaller_files++;
	}
	words_free(&entries);
	return MAX(left_by(room, larger_bytes) / MAX(smaller_files, own_files) * own_files,
		   left_by(room, bytes - MIN(bytes, own_bytes)));
}

uint64_t room_share(struct room *room, uint64_t bytes, size_t files)
{
	room->looked_at_size = MIN(room->looked_at_size, bytes);
	if (bytes > room->total / RECORDINGS_MAX && bytes - room->looked_at_size > bytes / 16) {
		room->share = MAX(divide(room, bytes, files), ROOM_MIN);
		room->looked_at_size = bytes;
	}
	return room->share;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The pipe in which programs say that they cannot be recorded or counted. See abi/missed.h. */
#ifndef IBTAP_CAPTURE_COMMAND_MISSES_H
#define IBTAP_CAPTURE_COMMAND_MISSES_H

#include "abi/missed.h"
#include "trace/schema.h"

#define MISSES_PREFIX "ibtap-run-"
#define MISSES_FOLDER "/tmp/" MISSES_PREFIX "XXXXXX"

enum {
	SECRET_SIZE = 32,
	MISS_TEXT_SIZE = 400,
};

struct misses {
	int fd;
	/* Any user may enter it, and none may list it. Empty, with no pipe, if /tmp takes none. */
	char folder[sizeof(MISSES_FOLDER)];
	int folder_lock;
	char setting[128]; /* for the programs' environment */
	uint64_t programs[IBTAP_MISSES];
};

/* Fills SECRET_SIZE hex digits and a NUL. Errors follow ibtap.h, here and below. */
int make_secret(char *secret);

/* Call misses_close whether or not this fails. */
int misses_open(struct misses *misses);
/* Removes the folder, with all that it holds. */
void misses_close(struct misses *misses);
/* False if no report is waiting. A program's first report is added to `programs`. */
bool misses_next(struct misses *misses, struct ibtap_miss_report *report);
/* The cause and the fix, to follow "process 7 is not recorded: ". Returns `text`. */
const char *miss_reason(char text[MISS_TEXT_SIZE], enum ibtap_miss miss, int error);

#endif

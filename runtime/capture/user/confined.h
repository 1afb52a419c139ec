/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A child process for work on untrusted files, which may crash or hang libdw. */
#ifndef IBTAP_CAPTURE_USER_CONFINED_H
#define IBTAP_CAPTURE_USER_CONFINED_H

#include <sys/types.h>

#include "util/util.h"

#define CONFINED_PATIENCE_MS 60000

struct confined {
	pid_t pid;
	int answers;
};

/* `work` writes answers of one size, up to PIPE_BUF, to stdout. Call confined_end in any case. */
struct confined confined_start(void (*work)(const void *data), const void *data);
/* For `work`, before it opens a file: gives up root's rights for those of the traced user. */
bool confined_become(uid_t uid, gid_t gid);
/* Whether confined_read would return at once. */
bool confined_has_answer(const struct confined *child);
/* False at the end, and after a minute with no answer. */
bool confined_read(const struct confined *child, void *answer, size_t size);
void confined_end(const struct confined *child);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Follows the processes that descend from this one, also those whose parents have ended. */
#ifndef IBTAP_CAPTURE_USER_DESCENDANTS_H
#define IBTAP_CAPTURE_USER_DESCENDANTS_H

#include "util/util.h"

enum kinship {
	KIN_UNDECIDED,
	KIN_STRANGER,
	KIN_ANCESTOR, /* orphans become its children */
	KIN_DESCENDANT,
};

struct relative {
	uint32_t pid;
	enum kinship kinship;
	uint64_t found;
	/* These two are the caller's, and start as 0. */
	uint64_t due;
	bool is_reported;
};

/* Every process that was alive at the latest update, in the order of their pids. */
struct relatives {
	struct relative *at;
	size_t count;
};

/*
 * The first update takes no process for a descendant. Later, an orphan whose parent was never seen
 * is known by the "NAME=value" in its environment.
 */
void relatives_update(struct relatives *relatives, const char *setting);
void relatives_free(struct relatives *relatives);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A set of ranges of addresses, which may overlap each other. */
#ifndef IBTAP_UTIL_RANGES_H
#define IBTAP_UTIL_RANGES_H

#include "util/util.h"

/* The caller owns the memory, and sets the first two members. `end` is past the last byte. */
struct range {
	uint64_t start, end;
	uint64_t last_end; /* of the ranges from here down */
	struct range *parent, *below[2];
};

struct ranges {
	struct range *root;
};

void ranges_add(struct ranges *ranges, struct range *range);
void ranges_remove(struct ranges *ranges, struct range *range);
/* Lists up to `most` that share a byte with the one given, and returns how many. */
size_t ranges_find(const struct ranges *ranges, uint64_t start, uint64_t end, struct range **found,
		   size_t most);

#endif

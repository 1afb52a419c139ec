/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Picks the events that covered one address: its keys, its requests, and their completions. */
#ifndef IBTAP_OUTPUT_ADDRESS_FILTER_H
#define IBTAP_OUTPUT_ADDRESS_FILTER_H

#include "trace/schema.h"
#include "util/hash.h"

/* Start with all but the address zeroed, and end with arena_free. */
struct address_filter {
	uint64_t address;
	struct arena arena;
	struct hash aliases; /* by key: what its requests call the address */
	struct hash keys, signaling_qps, requests, picked;
};

/* It must get every record, in order. Returns 1 if it is picked, 0, or a negative errno. */
int address_filter_take(struct address_filter *filter, const struct ibtap_record *record,
			const char *host);

#endif

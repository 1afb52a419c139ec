/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells which items of a stream lie near given moments, by holding the latest few back. */
#ifndef IBTAP_OUTPUT_HTML_SIEVE_H
#define IBTAP_OUTPUT_HTML_SIEVE_H

#include "trace/schema.h"

struct sieve {
	/* Gets every item once, in order. */
	void (*pass)(void *data, const void *item, bool is_near);
	void *data;
	size_t item_size;
	size_t reach; /* items on either side of a moment that are near it; at least 1 */

	uint64_t *moments;
	size_t moment_count, moment_capacity, moments_passed;
	char *held;
	size_t oldest, held_count, near_left;
};

/* In rising order, and before the first item. Returns 0 or -ENOMEM. */
int sieve_add_moment(struct sieve *sieve, uint64_t ts);
void sieve_add(struct sieve *sieve, const void *item, uint64_t ts);
/* Whether the latest moment that is not after `to` is at or after `from`. */
bool sieve_spans_moment(const struct sieve *sieve, uint64_t from, uint64_t to);
/* Passes on what is held back. */
void sieve_flush(struct sieve *sieve);
void sieve_free(struct sieve *sieve);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Tells which items of a stream lie near given moments. */
#include "output/html/sieve.h"

int sieve_add_moment(struct sieve *sieve, uint64_t ts)
{
	if (!sieve->held)
		sieve->held = calloc(sieve->reach, sieve->item_size);
	if (!sieve->held || MAKE_ROOM(sieve->moments, sieve->moment_count, sieve->moment_capacity))
		return ibtap_no_memory();
	sieve->moments[sieve->moment_count++] = ts;
	return 0;
}

static char *held_at(const struct sieve *sieve, size_t index)
{
	return sieve->held + (sieve->oldest + index) % sieve->reach * sieve->item_size;
}

static void release_oldest(struct sieve *sieve, bool is_near)
{
	sieve->pass(sieve->data, held_at(sieve, 0), is_near);
	sieve->oldest++;
	sieve->held_count--;
}

void sieve_flush(struct sieve *sieve)
{
	while (sieve->held_count)
		release_oldest(sieve, true);
}

static bool is_next_moment_due(const struct sieve *sieve, size_t passed, uint64_t ts)
{
	return passed < sieve->moment_count && sieve->moments[passed] <= ts;
}

void sieve_add(struct sieve *sieve, const void *item, uint64_t ts)
{
	for (; is_next_moment_due(sieve, sieve->moments_passed, ts); sieve->moments_passed++) {
		sieve_flush(sieve);
		sieve->near_left = sieve->reach;
	}
	if (sieve->near_left) {
		sieve->near_left--;
		sieve->pass(sieve->data, item, true);
	} else if (sieve->moments_passed == sieve->moment_count) {
		sieve->pass(sieve->data, item, false);
	} else {
		if (sieve->held_count == sieve->reach)
			release_oldest(sieve, false);
		memcpy(held_at(sieve, sieve->held_count++), item, sieve->item_size);
	}
}

bool sieve_spans_moment(const struct sieve *sieve, uint64_t from, uint64_t to)
{
	size_t passed = sieve->moments_passed;

	while (is_next_moment_due(sieve, passed, to))
		passed++;
	return passed && sieve->moments[passed - 1] >= from;
}

void sieve_free(struct sieve *sieve)
{
	free(sieve->moments);
	free(sieve->held);
}

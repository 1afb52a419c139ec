/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A card's clock runs at a known rate from an unknown start. No completion is read before it was
 * made, so the one that was read soonest gives the start most closely.
 */
#include <sys/param.h>

#include "capture/follower/queues.h"

/* The most by which two crystals differ. */
#define DRIFT 100e-6

void card_clock_learn(struct card_clock *clock, uint64_t oldest, uint64_t newest, uint64_t since,
		      uint64_t until)
{
	double most = until - newest * clock->ns_per_tick;
	double least = since - oldest * clock->ns_per_tick;
	double known = clock->offset + DRIFT * (until - MIN(until, clock->set_ts));

	/* Below the least, the card's clock has been set back. */
	clock->offset = clock->set_ts ? MIN(most, MAX(known, least)) : most;
	clock->set_ts = until;
}

uint64_t card_clock_time(const struct card_clock *clock, uint64_t stamp, uint64_t since,
			 uint64_t until)
{
	double ts = clock && stamp ? stamp * clock->ns_per_tick + clock->offset : until;

	return ts >= until ? until : ts <= since ? since : (uint64_t)ts;
}

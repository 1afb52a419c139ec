/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A pause is short enough for the fullest ring, and grows while nothing moves. */
#include "capture/follower/pace.h"

#include <sys/param.h>

#define PAUSE_MIN_NS (NS_PER_MS / 10)
#define IDLE_PAUSE_MAX_NS (10 * NS_PER_MS)
/* For a burst, the looks may use the share that so long a time has left unused. */
#define CREDIT_NS NS_PER_SECOND

enum {
	LOOK_SHARE = 10,   /* the looks take at most one part in so many of a CPU */
	IDLE_SHARE = 256,  /* a pause is so many times shorter than the silence before it */
	LOOKS_PER_LAP = 8, /* of the fullest ring */
};

void look_pace_note(struct look_pace *pace, double fullest, uint64_t now)
{
	pace->fullest = MAX(pace->fullest, fullest);
	if (fullest)
		pace->moved = now;
}

uint64_t look_pace_next(struct look_pace *pace, uint64_t usual, uint64_t now)
{
	double pause = MAX(usual, MIN((now - pace->moved) / IDLE_SHARE, IDLE_PAUSE_MAX_NS));

	if (pace->fullest)
		pause = MIN(pause, (now - pace->began) / pace->fullest / LOOKS_PER_LAP);
	/* A burst's rate may show in one look, and not in the next. */
	if (pace->pause)
		pause = MIN(pause, pace->pause * 1.1);
	pace->pause = MAX(pause, PAUSE_MIN_NS);
	pace->paid = MAX(pace->paid + CREDIT_NS, now) + pace->cost * LOOK_SHARE;
	pace->paid -= MIN(pace->paid, CREDIT_NS);
	pace->began = now;
	pace->fullest = pace->cost = 0;
	return MAX(now + pace->pause, pace->paid);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* When to look at followed rings: as often as the traffic needs, within a share of one CPU. */
#ifndef IBTAP_CAPTURE_FOLLOWER_PACE_H
#define IBTAP_CAPTURE_FOLLOWER_PACE_H

#include "util/util.h"

/* One look takes in all the programs that are followed. Start with it zeroed. */
struct look_pace {
	uint64_t began, pause; /* of the latest look, and after it */
	uint64_t moved;	       /* when a look last found something */
	uint64_t paid;	       /* when the looks so far will have kept to their share */
	/* Of the look under way, for its taker to add to. */
	double fullest; /* the largest share of a ring that was new */
	uint64_t cost;	/* in CPU time */
};

/* Takes what follower_tell has returned. */
void look_pace_note(struct look_pace *pace, double fullest, uint64_t now);
/* Ends a look, and returns when the next is due: after `usual` or sooner, while there is traffic.
 */
uint64_t look_pace_next(struct look_pace *pace, uint64_t usual, uint64_t now);

#endif

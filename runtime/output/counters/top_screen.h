/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What ibtap top draws. */
#ifndef IBTAP_OUTPUT_COUNTERS_TOP_SCREEN_H
#define IBTAP_OUTPUT_COUNTERS_TOP_SCREEN_H

#include "output/counters/view.h"

struct screen {
	struct view view;
	long first;		 /* the row at the top; drawing brings it into range */
	int page;		 /* rows that fit, as last drawn */
	char message[NOTE_SIZE]; /* the latest line on stderr */
};

void screen_draw(struct screen *screen, const struct sample *sample);
/* Draws a sample at each interval until the user quits. Errors follow ibtap.h. */
int screen_run(struct screen *screen, struct watch *watch, uint64_t interval);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Holds records from several rings for a moment, and gives them back in time order. */
#ifndef IBTAP_CAPTURE_SORTER_H
#define IBTAP_CAPTURE_SORTER_H

#include "trace/schema.h"
#include "util/heap.h"

/* Zero it to begin. */
struct sorter {
	struct heap held;
	uint64_t arrivals;
};

int sorter_add(struct sorter *sorter, uint32_t stream, const struct ibtap_record *record);
/* Gives up the records until `settled`; and later ones too, rather than hold without bound. */
void sorter_release(struct sorter *sorter, uint64_t settled,
		    void (*take)(void *data, uint32_t stream, const struct ibtap_record *record),
		    void *data);
void sorter_free(struct sorter *sorter);

#endif

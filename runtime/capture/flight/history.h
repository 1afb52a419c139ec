/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A long recording's memory of objects: what made the live ones, and the latest of the rest. */
#ifndef IBTAP_CAPTURE_FLIGHT_HISTORY_H
#define IBTAP_CAPTURE_FLIGHT_HISTORY_H

#include <sys/queue.h>
#include "trace/schema.h"

enum {
	HISTORY_PAST_MIN = 1 << 20,
	HISTORY_LIVE_MAX = 64 << 20,
};

/* What was let go on purpose, on one side. */
struct dropped {
	uint64_t events, skipped;
	uint64_t first_ts, last_ts;
};

void dropped_add(struct dropped *dropped, uint64_t events, uint64_t first_ts, uint64_t last_ts);
/* One record, or what it says is missing. */
void dropped_count(struct dropped by_side[], const struct ibtap_record *record);
/* Writes what one side has let go as `loss` and `skipped` records. */
int dropped_write(struct ibtap_writer *writer, uint32_t stream, enum ibtap_side side,
		  const struct dropped *control, const struct dropped *data);

TAILQ_HEAD(kept_list, kept);

struct history {
	size_t past_max, live_max, past_size, live_size;
	struct kept_list all, past;
	TAILQ_HEAD(object_list, live_object) objects; /* the oldest first */
	void *objects_by_key;
	unsigned int notices;
	struct dropped dropped[IBTAP_SIDE_USER + 1];
};

/* The limits are in bytes. */
void history_init(struct history *history, size_t past_max, size_t live_max);
void history_free(struct history *history);

bool history_wants(const struct ibtap_record *record);
/* Records must come in time order. */
int history_add(struct history *history, uint32_t stream, const struct ibtap_record *record);
/* With a stream of 0, each record keeps its own. */
int history_write(const struct history *history, struct ibtap_writer *writer, uint32_t stream);

#endif

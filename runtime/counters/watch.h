/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What stat, top and serve share: samples of both sides. Errors follow ibtap.h. */
#ifndef IBTAP_COUNTERS_WATCH_H
#define IBTAP_COUNTERS_WATCH_H

#include "counters/readers.h"
#include "counters/rings.h"
#include "stap/recorder.h"

struct watch {
	/* Set before watch_start. */
	bool kernel, user, with_qps, for_command;
	struct recorder_options how;

	int keeper;		      /* for a command: the id that marks its processes */
	char left_out[LEFT_OUT_SIZE]; /* why the kernel side is, unless it was not asked for */
	bool failed;		      /* the recorder has died */
	bool told_resources;
	struct recorder *recorder;
	struct kernel_users *kernel_users;
	struct process_segments *segments;
	struct containers *containers; /* the segments'; or NULL */
	struct watched_ports ports;
	struct ring_counts rings;
	uint64_t search_due; /* for processes that have begun to drive queues themselves */
};

/* Prepares the processes' side, and `how` for recorder_start(), which the caller then calls. */
int watch_start(struct watch *watch);
int watch_sample(struct watch *watch, struct sample *sample);
/* Replaces the sample with a new one, compared with it. */
int watch_advance(struct watch *watch, struct sample *sample);
/* Sleeps until the time, a signal, or input on `fd`, which may be -1. */
void watch_wait(struct watch *watch, uint64_t until, int fd);
/* Ends the kernel's counting, after which a sample is final. */
void watch_stop_kernel(struct watch *watch);
void watch_end(struct watch *watch);

/* Whether a signal has asked for an end. */
static inline bool watch_is_cancelled(const struct watch *watch)
{
	return *watch->how.cancelled;
}

#endif

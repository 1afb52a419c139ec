/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* This process's place in its user's segment. See abi/counters_user.h. The caller holds a lock. */
#ifndef IBTAP_PRELOAD_COUNTING_SEGMENT_H
#define IBTAP_PRELOAD_COUNTING_SEGMENT_H

#include "abi/counters_user.h"
#include "preload/core/puller.h"

struct membership {
	struct ibtap_segment *segment; /* NULL if there is none to be had */
	struct ibtap_slot *slot;       /* NULL if all were taken */
	uint64_t serial;
	uid_t user;
	uint64_t swept;
	uint32_t cursors[IBTAP_SEGMENT_DEVICES]; /* no cell before these was free */
};

void segment_join(struct membership *member, uint32_t keeper);
uint32_t segment_device(struct membership *member, const char *name);
/* A cell that names no QP, or NULL. One that is `optional` leaves some for other threads. */
struct ibtap_cell *segment_take_cell(struct membership *member, uint32_t device, bool optional);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The puller, as a traced program sees it: its settings, and the handing over of a ring. */
#ifndef IBTAP_PRELOAD_CORE_PULLER_H
#define IBTAP_PRELOAD_CORE_PULLER_H

#include "preload/core/preload.h"

#include <time.h>

#include "abi/control_block.h"

extern HIDDEN struct ibtap_control_block control_block;

/* That of the present invitation, from the environment or from outside; or 0. */
HOT uint32_t invitation_serial(void)
{
	return __atomic_load_n(&control_block.serial, __ATOMIC_ACQUIRE);
}

/* Reads the environment, the first time. */
void puller_find(void);

/*
 * Sends a memfd, or with -1 the error that prevented one. Never waits. Returns 0 or an errno:
 * EAGAIN if that socket is full.
 */
int puller_offer(uint64_t image, uint32_t kind, bool overflow, int memfd, int error);

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

HOT uint64_t timestamp(void)
{
#ifdef __x86_64__
	if (likely(control_block.invitation.counts_ticks))
		return __builtin_ia32_rdtsc();
#endif
	return monotonic_ns();
}

/* Reads the start of a small file, and ends it with a NUL. Returns the bytes read. */
size_t read_text(const char *path, char *text, size_t size);

#endif

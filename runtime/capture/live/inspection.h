/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A short look from outside at the RDMA users that run now. It makes an ordinary trace. */
#ifndef IBTAP_CAPTURE_LIVE_INSPECTION_H
#define IBTAP_CAPTURE_LIVE_INSPECTION_H

#include "abi/counters.h"
#include "capture/recording.h"
#include "capture/user/user_source.h"

struct inspection {
	/* Set these. With no pids, it takes every process and kernel user that it may. */
	struct capture *capture;
	const uint32_t *pids;
	size_t pid_count;
	bool takes_stacks;
	/* Calls inspection_count_qp for each QP that a preloaded process counts. */
	void (*read_counters)(struct inspection *inspection);
	void *data;

	struct user_source *processes;
};

/* Takes a second or two. Errors follow ibtap.h; those of the file show when it is closed. */
int inspection_run(struct inspection *inspection);
void inspection_count_qp(struct inspection *inspection, uint32_t pid, const char *device,
			 uint32_t qp_num, const struct ibtap_counts *counts);
uint64_t count_pending_io(void);

#endif

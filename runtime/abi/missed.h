/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How the preloaded library says that it cannot record or count its program. It writes one report
 * into a named pipe of ibtap's, which takes no system call that opening a device has not needed.
 * The pipe's name is a secret, and it has a reader for as long as that ibtap lives.
 */
#ifndef IBTAP_ABI_MISSED_H
#define IBTAP_ABI_MISSED_H

#include "records.h"

/* The pipe's path. */
#define IBTAP_MISSED_VARIABLE "IBTAP_MISSED"

enum ibtap_miss {
	IBTAP_MISS_SANDBOX,	  /* see abi/seccomp.h */
	IBTAP_MISS_PULLER_BEHIND, /* its sockets were full */
	IBTAP_MISS_NO_RING,
	IBTAP_MISS_NO_SEGMENT, /* to count in */
	IBTAP_MISSES
};

struct ibtap_miss_report {
	uint64_t calls; /* 0 in a program's first report; a second, at its exit, has the count */
	uint32_t miss;
	int32_t error;
	uint32_t pid; /* as the process knows it */
	ibtap_name owner;
};

#endif

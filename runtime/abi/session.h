/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * What a script or recorder exports as /proc/ibtap-MODULE, to be mapped read-only: this header, and
 * the tracebufs that it lists. Each message's payload is one record.
 */
#ifndef IBTAP_ABI_SESSION_H
#define IBTAP_ABI_SESSION_H

#include "layout_hash.h"

#define IBTAP_SESSION_PREFIX "ibtap-"
#define IBTAP_SESSION_MAGIC 0x7365737061746269ull /* "ibtapses" */

/* Bytes in one data ring. */
#define IBTAP_RING_MIN 4096u
#define IBTAP_RING_MAX (1u << 30)
#define IBTAP_RING_DEFAULT (40u << 20) /* holds a burst of 200,000 posts that nobody drains */
/* The default shrinks until all CPUs' rings fit in this... */
#define IBTAP_RINGS_DEFAULT_TOTAL (256u << 20)
/* ...but not below this for each CPU, while all fit in an eighth of the available memory. */
#define IBTAP_RINGS_PER_CPU (9u << 20)

/* How many values each capture filter takes. */
#define IBTAP_FILTER_MAX 16

enum {
	IBTAP_SESSION_VERSION = 2
};

enum ibtap_session_state {
	IBTAP_SESSION_STARTING,
	IBTAP_SESSION_ARMED,
	/* Nothing more will be written, and `skipped` is final. A mapping outlives the module. */
	IBTAP_SESSION_ENDED,
	/* Likewise, but an error ended the script. */
	IBTAP_SESSION_FAILED,
};

/*
 * A recorder has one ring of this kind. It describes each QP that its owner asks RDMA netlink
 * about, and the owner reads it along with the answers.
 */
#define IBTAP_RING_SURVEY 0x100

struct ibtap_session_ring {
	uint64_t offset; /* from the start of the file */
	uint32_t length;
	uint16_t kind; /* IBTAP_RING_DATA, _CONTROL or _SURVEY */
	uint16_t cpu;
};

struct ibtap_session {
	uint64_t magic;
	uint32_t version;
	uint32_t layout_hash;	  /* see layout_hash.h */
	uint64_t size;		  /* bytes to map */
	uint64_t skipped;	  /* calls whose probe did not run; updated ten times a second */
	uint32_t state;		  /* written with release order */
	uint32_t owner_pid;	  /* the process that a recorder lives for; 0 for a script */
	uint32_t drivers_armed;	  /* loaded drivers whose post functions are probed */
	uint32_t probes_were_off; /* 1 once the kernel has had all probes switched off */
	uint32_t ring_count;
	struct ibtap_session_ring rings[];
};

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * How the preloaded library hands a ring to the puller. It connects to the puller's socket,
 * sends one offer with a sealed memfd, and closes both, so it holds no descriptor afterwards.
 * The memfd holds an ibtap_ring_prefix and then a tracebuf, whose every message is one record.
 *
 * Offers wait in the socket while the puller is stopped or blocked, and outlive their programs.
 * So it takes only a few. The rest go to an overflow socket, with rings of which no page is taken
 * ahead. A program that finds both full says so in the pipe of abi/missed.h.
 */
#ifndef IBTAP_ABI_HANDOVER_H
#define IBTAP_ABI_HANDOVER_H

#include "layout_hash.h"

/* "SECRET UID BUFFER_SIZE FLAGS SOCKET", where SOCKET is both an abstract name and a path. */
#define IBTAP_HANDOVER_VARIABLE "IBTAP_RECORDER"
/* Added to SOCKET. */
#define IBTAP_OVERFLOW_SUFFIX "+"
#define IBTAP_RING_NAME "ibtap-ring"
#define IBTAP_PRELOAD_FILE "libibtap-preload.so"

enum {
	IBTAP_HANDOVER_VERSION = 6,
	IBTAP_SECRET_SIZE = 32,
	/* Rings of each kind in one process: so many threads can record at once. */
	IBTAP_USER_RINGS_MAX = 1024,
	/* The kind of an offer that only asks whether the puller is still there. */
	IBTAP_OFFER_NOTHING = 0xff,
};

enum {
	IBTAP_HANDOVER_TSC = 1, /* `ts` counts TSC ticks, which the puller converts */
	IBTAP_HANDOVER_CONTROL_ONLY = 2,
	IBTAP_HANDOVER_NO_STACKS = 4,
	IBTAP_HANDOVER_CHECKS_MEMORY = 8,
};

struct ibtap_offer {
	char secret[IBTAP_SECRET_SIZE]; /* from the environment, which other users cannot read */
	uint32_t version;
	uint32_t layout_hash;
	uint64_t image; /* CLOCK_MONOTONIC at its first verb; new after each fork and exec */
	uint32_t kind;	/* IBTAP_RING_DATA, IBTAP_RING_CONTROL or IBTAP_OFFER_NOTHING */
	int32_t error;	/* with no memfd: why the process cannot make one */
	uint32_t parent;
	ibtap_name owner;
	char command[256];
};

enum {
	IBTAP_TROUBLE_SANDBOX = 1,   /* a seccomp filter has kept a ring or a stack from it */
	IBTAP_TROUBLE_NO_STACKS = 2, /* it may not read its own memory with process_vm_readv */
};

struct ibtap_ring_prefix {
	uint64_t skipped; /* calls that could not be recorded; any thread may add to it */
	uint64_t troubles;
	uint64_t exit_call; /* IBTAP_EXIT_CALLED and the status, once the process has called exit */
	/* For a ring that takes its pages as it needs them; see preload/core/growth.c. */
	uint64_t grown;	    /* the bytes that it has taken */
	uint64_t drained;   /* from the puller: the position up to which it has read */
	uint64_t allowance; /* from the puller: the bytes to which it may grow; 0 until it says */
	uint64_t unused[2];
};

#define IBTAP_EXIT_CALLED 0x100

/* Bytes in a process's nth ring of a kind. Later threads get less, which bounds the total. */
static inline uint32_t ibtap_user_ring_size(uint32_t kind, uint32_t n, uint32_t buffer_size)
{
	uint32_t control = n < 1 ? 4u << 20 : n < 16 ? 512u << 10 : 64u << 10;

	if (kind == IBTAP_RING_CONTROL)
		return buffer_size / 8 > control ? buffer_size / 8 & ~7u : control;
	if (buffer_size)
		return buffer_size & ~7u;
	return n < 4 ? 16u << 20 : n < 16 ? 4u << 20 : n < 64 ? 1u << 20 : 256u << 10;
}

#endif

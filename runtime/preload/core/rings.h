/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Each thread's data ring and control ring. Writing to one takes no lock and no system call. */
#ifndef IBTAP_PRELOAD_CORE_RINGS_H
#define IBTAP_PRELOAD_CORE_RINGS_H

#include "preload/core/frames.h"
#include "preload/core/puller.h"
#include "tracebuf/tracebuf.h"

enum {
	RING_KINDS = 2,
	CODE_FILES_MAX = 256,
	RULES_KEPT = 512,
};

struct ring {
	const struct thread *writer; /* NULL: free for the next thread */
	uint32_t serial;	     /* of the invitation that it was made for; or 0 */
	uint32_t grown;	     /* the bytes at its start that have been used, or were taken ahead */
	uint64_t free_until; /* the position up to which a record needs no ring_make_room */
	char *spare_batch;   /* see builders.c */
	struct tracectx ctx;
	struct ibtap_ring_prefix *memory;
	size_t size;
} __attribute__((aligned(64)));

struct thread {
	struct ring *rings[RING_KINDS];
	uint32_t tid;
	bool writing;	/* keeps a signal handler out of a half-written record */
	uint8_t inside; /* the families of control calls under way: see emit.h */
	uint16_t binds; /* BIND_MW requests seen by post_send */
	/* Of the timed empty polls since its latest completion. The first is 0 if there is none. */
	uint64_t first_empty_ts, last_empty_ts;
};

extern HIDDEN __thread struct thread self __attribute__((tls_model("initial-exec")));

/* The kernel zeroes this in a forked child, which so starts again with rings of its own. */
struct process {
	uint64_t image;
	uint64_t skipped, troubles, exit_call; /* as in a ring's prefix, until there is one */
	struct ring *first;		       /* whose prefix takes those */
	uint32_t publishers;		       /* threads that may be writing there */
	uint64_t retry_at;
	uint32_t tried_serial; /* of the invitation for which a ring was last wanted */
	int failure;	       /* why the latest ring could not be had */
	/* The invitations whose puller is gone, knows of a failure, and knows `code_files`. */
	uint32_t gone_serial, told_serial, code_serial;
	uint32_t code_file_count;
	struct code_range {
		uintptr_t start, end;
		uintptr_t frame_index; /* the address of its .eh_frame_hdr */
	} code_files[CODE_FILES_MAX];  /* those that the puller was told of */
	struct known_rule {
		uint64_t check;
		struct frame_rule rule;
	} rules[RULES_KEPT];
	struct ring rings[RING_KINDS][IBTAP_USER_RINGS_MAX];
};

/* NULL if nothing is recorded. */
struct process *this_process(void);

struct ring *ring_enter_slowly(unsigned int kind);

/* Makes the first data ring ahead of time, so that the first request does not wait for it. */
void ring_prepare(void);

void count_skipped(void);
/* Sets an IBTAP_TROUBLE_ flag for the puller to see. */
void tell_trouble(uint64_t trouble);

/* Returns the thread's ring, to be given to ring_leave; or NULL, having counted the call. */
HOT struct ring *ring_enter(unsigned int kind)
{
	struct ring *ring = self.rings[kind];

	if (unlikely(!ring || self.writing || ring->serial != invitation_serial() ||
		     __atomic_load_n(&ring->writer, __ATOMIC_RELAXED) != &self))
		return ring_enter_slowly(kind);
	self.writing = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return ring;
}

HOT void ring_leave(const struct ring *ring)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (likely(ring))
		self.writing = false;
}

/* Room for any record. With no ring, a record is still built in this, for the markers. */
union record_space {
	struct ibtap_record head;
	char bytes[IBTAP_RECORD_MAX];
};

/* growth.c: how much of a ring that grows is taken ahead, and the slow path of ring_space. */
static inline size_t ring_first_bytes(size_t size)
{
	return size / 16;
}

void ring_make_room(struct ring *ring, uint32_t size);
/* What the thread's ring can take before it overwrites a record that the puller has not read. */
size_t ring_spare_bytes(unsigned int kind);

HOT void *ring_space(struct ring *ring, uint32_t size)
{
	if (unlikely(ring->ctx.position + sizeof(struct tracehdr) + size > ring->free_until))
		ring_make_room(ring, size);
	return tracebuf_next_header(&ring->ctx) + 1;
}

HOT void *ring_reserve(struct ring *ring, uint32_t size, union record_space *spare)
{
	return likely(ring) ? ring_space(ring, size) : spare;
}

HOT void ring_commit(struct ring *ring, uint32_t size)
{
	if (likely(ring))
		tracebuf_commit(&ring->ctx, 0, size);
}

HOT uint64_t ring_time(const struct ring *ring)
{
	return likely(ring) ? timestamp() : 0;
}

/* The puller fills in the side, the pid and the owner: it does not trust a program with them. */
HOT void fill_head(struct ibtap_record *head, uint64_t ts, uint8_t type, uint32_t size,
		   uint32_t absent, const char *device)
{
	head->ts = ts;
	head->absent = absent;
	head->size = size;
	head->type = type;
	head->side = IBTAP_SIDE_USER;
	head->origin.tid = self.tid;
	memcpy(head->origin.device, device, IBTAP_NAME_SIZE);
}

#endif

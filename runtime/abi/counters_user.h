/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The System V segment in which one user's processes count, mode 0600. Unlike a file, it
 * cannot be cut short under a mapping, has no path to plant a link at, and names its maker.
 *
 * A cell's counts are never cleared or moved, and a cell never changes its device. The total is the
 * sum of all cells, so it cannot go down, wherever a process is killed. A process or a QP is given
 * a cell by noting the counts at which it starts, and is folded by no longer being named.
 *
 * A process holds its slot's semaphore with SEM_UNDO. So the kernel tells which slots are alive,
 * and under which pid in the asker's namespace.
 */
#ifndef IBTAP_ABI_COUNTERS_USER_H
#define IBTAP_ABI_COUNTERS_USER_H

#include <sys/sem.h>
#include <sys/shm.h>

#include "counters.h"

/* "0" turns counting off. */
#define IBTAP_COUNT_VARIABLE "IBTAP_COUNT"
/* The id of a segment. While that exists, the slots of processes that saw this are kept. */
#define IBTAP_KEEPER_VARIABLE "IBTAP_KEEPER"

#define IBTAP_SEGMENT_MAGIC 0x31746e6370617469ull /* "itapcnt1" */
#define IBTAP_SEGMENT_KEY(uid) ((key_t)(0x1b7a0000u + (uid)))
/* The size is odd, so that a reader does not mistake another program's segment for ours. */
#define IBTAP_SEGMENT_SIZE (sizeof(struct ibtap_segment) + 1)

enum {
	IBTAP_SLOT_BITS = 12,
	IBTAP_SLOTS = 1 << IBTAP_SLOT_BITS,
	IBTAP_CELLS = 32768,
	IBTAP_SEGMENT_DEVICES = 64, /* the last one stands for any more */
	IBTAP_SEMAPHORES_MAX = 65536,
};

enum {
	IBTAP_SLOT_BYPASSED = 1, /* some of its queues are driven out of the library's sight */
	IBTAP_SLOT_SPILLED = 2,	 /* some of its counts are in the total alone */
	IBTAP_SLOT_EXPOSED = 4,	 /* it has let peers write or read its memory */
	IBTAP_SLOT_DIRECT = 8,	 /* it drives some queues itself, whose rings can be read */
};

struct ibtap_slot {
	uint64_t serial; /* 0 while free; else unique, with the slot's index in its low bits */
	uint32_t keeper; /* a segment's id plus 1, or 0 */
	uint32_t pid;	 /* as the process knows it */
	uint32_t flags;
	uint32_t unused;
	ibtap_name name;
};

/* Set in a cell's owner until its starting counts are noted. */
#define IBTAP_CELL_PREPARING (1ull << 63)

struct ibtap_process_counts {
	uint64_t of[IBTAP_PROCESS_COUNTERS];
};

/* One thread adds to it. It is free once its owner is no slot's serial. */
struct ibtap_cell {
	struct ibtap_process_counts counts, at_process_start, at_qp_start;
	uint64_t owner;
	uint32_t device; /* an index plus 1; 0 before the first use */
	uint32_t qp_num;
} __attribute__((aligned(64)));

struct ibtap_segment_device {
	uint64_t hash; /* of the name; 0 while free */
	ibtap_name name;
	struct ibtap_process_counts spilled; /* by whoever has no cell, with atomic adds */
} __attribute__((aligned(64)));

/* All zeros, but for the magic, is an empty segment. */
struct ibtap_segment {
	uint64_t magic;
	uint64_t serials;
	uint64_t slotless;   /* processes that have found no slot */
	uint32_t semaphores; /* their set's id plus 1 */
	uint32_t slots_used, cells_used;
	uint32_t flags; /* each IBTAP_SLOT_ flag that any process has had, with a slot or without */
	struct ibtap_segment_device devices[IBTAP_SEGMENT_DEVICES];
	struct ibtap_slot slots[IBTAP_SLOTS];
	struct ibtap_cell cells[IBTAP_CELLS];
};

#define IBTAP_SHARED(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* Checks the creator too, since the owner of a segment or a semaphore set can be changed. */
static inline bool ibtap_is_private_to(const struct ipc_perm *rights, uid_t user)
{
	return rights->cuid == user && rights->uid == user && (rights->mode & 0777) == 0600;
}

static inline bool ibtap_may_be_segment(const struct shmid_ds *status, uid_t user)
{
	return status->shm_segsz == IBTAP_SEGMENT_SIZE &&
	       ibtap_is_private_to(&status->shm_perm, user);
}

/* Returns the id of the next segment that we may read, or -1. Start with *index at 0. */
static inline int ibtap_next_segment(int *index, struct shmid_ds *status)
{
	struct shm_info info;
	int last = shmctl(0, SHM_INFO, (struct shmid_ds *)(void *)&info), id = -1;

	while (id < 0 && *index <= last)
		id = shmctl((*index)++, SHM_STAT, status);
	return id;
}

/* NULL on failure. It checks the segment after attaching, when its id can no longer be reused. */
static inline struct ibtap_segment *ibtap_attach_segment(int id, uid_t user, int flags)
{
	void *segment = shmat(id, NULL, flags);
	struct shmid_ds status;

	if (segment == (void *)-1)
		return NULL;
	if (!shmctl(id, IPC_STAT, &status) && ibtap_may_be_segment(&status, user))
		return segment;
	shmdt(segment);
	return NULL;
}

/* Fills held[IBTAP_SEMAPHORES_MAX], if the set is one of this user's. */
static inline bool ibtap_read_semaphores(int set, uid_t user, unsigned short *held)
{
	struct semid_ds status = { 0 };

	return !semctl(set, 0, IPC_STAT, &status) && status.sem_nsems == IBTAP_SLOTS &&
	       ibtap_is_private_to(&status.sem_perm, user) && !semctl(set, 0, GETALL, held);
}

static inline uint32_t ibtap_at_most(uint32_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

#endif

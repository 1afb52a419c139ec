/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds or makes the user's segment, frees the slots of the dead, and takes a slot and cells. */
#include "preload/counting/segment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/core/memory.h"
#include "preload/core/missed.h"
#include "preload/core/sandbox.h"

#define SWEEP_EVERY_NS 1000000000u
#define OPTIONAL_CELLS (IBTAP_CELLS / 4 * 3)
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define SWAP(place, old, value) \
	__atomic_compare_exchange_n(&(place), old, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

static struct ibtap_segment *adopt(int id, uid_t user)
{
	struct shmid_ds status;
	struct ibtap_segment *segment = NULL;

	if (id >= 0 && !shmctl(id, IPC_STAT, &status) && ibtap_may_be_segment(&status, user))
		segment = ibtap_attach_segment(id, user, 0);
	if (segment)
		PUBLISH(segment->magic, IBTAP_SEGMENT_MAGIC);
	return segment;
}

static struct ibtap_segment *search(uid_t user)
{
	struct shmid_ds status;

	for (int index = 0, id; (id = ibtap_next_segment(&index, &status)) >= 0;) {
		struct ibtap_segment *segment;

		if (!ibtap_may_be_segment(&status, user) || status.shm_perm.mode & SHM_DEST)
			continue;
		segment = ibtap_attach_segment(id, user, 0);
		if (segment && IBTAP_SHARED(segment->magic) == IBTAP_SEGMENT_MAGIC)
			return segment;
		if (segment)
			shmdt(segment);
	}
	return NULL;
}

/*
 * The key is only a shortcut. Another user may have taken it, so readers find a segment by its
 * creator.
 */
static struct ibtap_segment *open_table(uid_t user)
{
	struct ibtap_segment *segment =
		adopt(shmget(IBTAP_SEGMENT_KEY(user), IBTAP_SEGMENT_SIZE, IPC_CREAT | 0600), user)
			?: search(user);
	int id;

	if (!segment && (id = shmget(IPC_PRIVATE, IBTAP_SEGMENT_SIZE, 0600)) >= 0 &&
	    !(segment = adopt(id, user)))
		shmctl(id, IPC_RMID, NULL);
	if (!segment)
		return NULL;
	/* A child may become another user. */
	madvise(segment, IBTAP_SEGMENT_SIZE, MADV_DONTFORK);
	madvise(segment, IBTAP_SEGMENT_SIZE, MADV_DONTDUMP);
	keep_unlocked(segment, IBTAP_SEGMENT_SIZE);
	return segment;
}

/*
 * The serials are read before the semaphores, so a slot whose semaphore is free has lost the owner
 * with that serial.
 */
struct survey {
	uint64_t serials[IBTAP_SLOTS];
	unsigned short held[IBTAP_SEMAPHORES_MAX];
};

/* Returns the set of semaphores, which it makes if there is none, or -1. */
static int take_survey(const struct membership *member, struct survey *survey)
{
	struct ibtap_segment *segment = member->segment;
	uint32_t used = ibtap_at_most(IBTAP_SHARED(segment->slots_used), IBTAP_SLOTS);
	uint32_t known = IBTAP_SHARED(segment->semaphores);
	int set;

	for (uint32_t i = 0; i < used; i++)
		survey->serials[i] = IBTAP_SHARED(segment->slots[i].serial);
	if (known && ibtap_read_semaphores(known - 1, member->user, survey->held))
		return known - 1;
	if (geteuid() != member->user || (set = semget(IPC_PRIVATE, IBTAP_SLOTS, 0600)) < 0)
		return -1;
	if (!SWAP(segment->semaphores, &known, set + 1)) {
		semctl(set, 0, IPC_RMID);
		set = known - 1;
	}
	return ibtap_read_semaphores(set, member->user, survey->held) ? set : -1;
}

static bool is_kept(const struct ibtap_slot *slot)
{
	uint32_t keeper = IBTAP_SHARED(slot->keeper);
	struct shmid_ds status;

	return keeper && (!shmctl(keeper - 1, IPC_STAT, &status) || errno == EACCES);
}

/* This one store frees a process's slot, and with it the cells. */
static void fold_the_dead(struct ibtap_segment *segment, struct survey *survey)
{
	for (uint32_t i = 0; i < IBTAP_SLOTS; i++)
		if (survey->serials[i] && !survey->held[i] && !is_kept(&segment->slots[i]))
			SWAP(segment->slots[i].serial, &survey->serials[i], 0);
}

static bool hold(int set, unsigned short index)
{
	struct sembuf steps[] = { { index, 0, IPC_NOWAIT }, { index, 1, IPC_NOWAIT | SEM_UNDO } };

	return !semop(set, steps, 2);
}

static void let_go(int set, unsigned short index)
{
	(void)semop(set, &(struct sembuf){ index, -1, IPC_NOWAIT | SEM_UNDO }, 1);
}

/* A semaphore stays held across an exec. */
static void end_former_program(struct ibtap_segment *segment, int set, struct survey *survey)
{
	pid_t pid = getpid();

	for (uint32_t i = 0; i < IBTAP_SLOTS; i++) {
		if (!survey->held[i] || segment->slots[i].pid != (uint32_t)pid ||
		    semctl(set, i, GETPID) != pid)
			continue;
		let_go(set, i);
		survey->held[i] = 0;
	}
}

static void occupy(struct membership *member, uint32_t index, uint32_t keeper)
{
	struct ibtap_segment *segment = member->segment;
	struct ibtap_slot *slot = &segment->slots[index];
	uint32_t used = IBTAP_SHARED(segment->slots_used);
	char name[2 * IBTAP_NAME_SIZE];
	size_t length = read_text("/proc/self/comm", name, sizeof(name));

	while (used <= index && !SWAP(segment->slots_used, &used, index + 1))
		;
	ibtap_set_name(slot->name, length ? name : program_invocation_short_name,
		       length ? length - 1 : SIZE_MAX);
	slot->keeper = keeper;
	slot->pid = getpid();
	slot->flags = 0;
	member->slot = slot;
	member->serial = __atomic_add_fetch(&segment->serials, 1, __ATOMIC_RELAXED)
				 << IBTAP_SLOT_BITS |
			 index;
	PUBLISH(slot->serial, member->serial);
}

static void take_slot(struct membership *member, struct survey *survey, uint32_t keeper)
{
	struct ibtap_segment *segment = member->segment;
	int set = take_survey(member, survey);

	if (set < 0)
		return;
	end_former_program(segment, set, survey);
	fold_the_dead(segment, survey);
	for (uint32_t i = 0; i < IBTAP_SLOTS && !member->slot; i++) {
		if (IBTAP_SHARED(segment->slots[i].serial) || !hold(set, i))
			continue;
		if (IBTAP_SHARED(segment->slots[i].serial))
			let_go(set, i);
		else
			occupy(member, i, keeper);
	}
}

void segment_join(struct membership *member, uint32_t keeper)
{
	struct survey *survey;

	if (is_sandboxed()) {
		if (!invitation_serial())
			report_miss(IBTAP_MISS_SANDBOX, 0, 0);
		return;
	}
	member->user = geteuid();
	member->segment = open_table(member->user);
	if (!member->segment) {
		report_miss(IBTAP_MISS_NO_SEGMENT, errno, 0);
		return;
	}
	survey = calloc(1, sizeof(*survey));
	if (survey)
		take_slot(member, survey, keeper);
	free(survey);
	if (!member->slot)
		__atomic_fetch_add(&member->segment->slotless, 1, __ATOMIC_RELAXED);
}

uint32_t segment_device(struct membership *member, const char *name)
{
	uint64_t hash = 0xcbf29ce484222325ull;
	uint32_t index = 0;

	for (size_t i = 0; i < IBTAP_NAME_SIZE; i++)
		hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3ull;
	for (; index < IBTAP_SEGMENT_DEVICES - 1; index++) {
		struct ibtap_segment_device *device = &member->segment->devices[index];
		uint64_t found = 0;

		if (!SWAP(device->hash, &found, hash) && found != hash)
			continue;
		/*
		 * Every process writes it, since the segment's creator may have been killed before
		 * it could.
		 */
		memcpy(device->name, name, IBTAP_NAME_SIZE);
		__atomic_thread_fence(__ATOMIC_RELEASE);
		break;
	}
	return index;
}

static bool claim(const struct membership *member, struct ibtap_cell *cell, uint32_t device)
{
	uint64_t owner = IBTAP_SHARED(cell->owner), serial = owner & ~IBTAP_CELL_PREPARING;
	uint32_t bound = IBTAP_SHARED(cell->device);

	if ((bound && bound != device + 1) ||
	    (serial &&
	     IBTAP_SHARED(member->segment->slots[serial % IBTAP_SLOTS].serial) == serial) ||
	    !SWAP(cell->owner, &owner, member->serial | IBTAP_CELL_PREPARING))
		return false;
	PUBLISH(cell->device, device + 1);
	cell->qp_num = IBTAP_NO_QP;
	cell->at_process_start = cell->counts;
	PUBLISH(cell->owner, member->serial);
	return true;
}

static struct ibtap_cell *next_free_cell(struct membership *member, uint32_t device, uint32_t limit)
{
	struct ibtap_segment *segment = member->segment;

	while (member->cursors[device] < limit) {
		uint32_t index = member->cursors[device]++,
			 used = IBTAP_SHARED(segment->cells_used);

		while (used <= index && !SWAP(segment->cells_used, &used, index + 1))
			;
		if (claim(member, &segment->cells[index], device))
			return &segment->cells[index];
	}
	return NULL;
}

struct ibtap_cell *segment_take_cell(struct membership *member, uint32_t device, bool optional)
{
	uint32_t limit = optional ? OPTIONAL_CELLS : IBTAP_CELLS;
	struct ibtap_cell *cell;
	struct survey *survey;

	if (!member->slot)
		return NULL;
	cell = next_free_cell(member, device, limit);
	if (cell || monotonic_ns() - member->swept < SWEEP_EVERY_NS || is_sandboxed())
		return cell;
	member->swept = monotonic_ns();
	survey = calloc(1, sizeof(*survey));
	if (survey && take_survey(member, survey) >= 0)
		fold_the_dead(member->segment, survey);
	free(survey);
	member->cursors[device] = 0;
	return next_free_cell(member, device, limit);
}

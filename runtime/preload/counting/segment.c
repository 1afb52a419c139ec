/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds or makes the user's table, frees the slots of the dead, and takes a slot and cells. */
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
	struct shmid_ds segment;
	struct ibtap_segment *table = NULL;

	if (id >= 0 && !shmctl(id, IPC_STAT, &segment) && ibtap_may_be_segment(&segment, user))
		table = ibtap_attach_segment(id, user, 0);
	if (table)
		PUBLISH(table->magic, IBTAP_SEGMENT_MAGIC);
	return table;
}

static struct ibtap_segment *search(uid_t user)
{
	struct shmid_ds segment;

	for (int index = 0, id; (id = ibtap_next_segment(&index, &segment)) >= 0;) {
		struct ibtap_segment *table;

		if (!ibtap_may_be_segment(&segment, user) || segment.shm_perm.mode & SHM_DEST)
			continue;
		table = ibtap_attach_segment(id, user, 0);
		if (table && IBTAP_SHARED(table->magic) == IBTAP_SEGMENT_MAGIC)
			return table;
		if (table)
			shmdt(table);
	}
	return NULL;
}

/* The key only spares a search: whoever has taken it, readers find a table by its maker. */
static struct ibtap_segment *open_table(uid_t user)
{
	struct ibtap_segment *table =
		adopt(shmget(IBTAP_SEGMENT_KEY(user), IBTAP_SEGMENT_SIZE, IPC_CREAT | 0600), user)
			?: search(user);
	int id;

	if (!table && (id = shmget(IPC_PRIVATE, IBTAP_SEGMENT_SIZE, 0600)) >= 0 &&
	    !(table = adopt(id, user)))
		shmctl(id, IPC_RMID, NULL);
	if (!table)
		return NULL;
	/* A child may become another user. */
	madvise(table, IBTAP_SEGMENT_SIZE, MADV_DONTFORK);
	madvise(table, IBTAP_SEGMENT_SIZE, MADV_DONTDUMP);
	keep_unlocked(table, IBTAP_SEGMENT_SIZE);
	return table;
}

/* What a sweep saw: the serials first, so a slot that nobody held afterwards had lost its owner. */
struct survey {
	uint64_t serials[IBTAP_SLOTS];
	unsigned short held[IBTAP_SEMAPHORES_MAX];
};

/* Returns the set of semaphores, which it makes if there is none, or -1. */
static int take_survey(const struct membership *member, struct survey *survey)
{
	struct ibtap_segment *table = member->table;
	uint32_t used = ibtap_at_most(IBTAP_SHARED(table->slots_used), IBTAP_SLOTS);
	uint32_t known = IBTAP_SHARED(table->semaphores);
	int set;

	for (uint32_t i = 0; i < used; i++)
		survey->serials[i] = IBTAP_SHARED(table->slots[i].serial);
	if (known && ibtap_read_semaphores(known - 1, member->user, survey->held))
		return known - 1;
	if (geteuid() != member->user || (set = semget(IPC_PRIVATE, IBTAP_SLOTS, 0600)) < 0)
		return -1;
	if (!SWAP(table->semaphores, &known, set + 1)) {
		semctl(set, 0, IPC_RMID);
		set = known - 1;
	}
	return ibtap_read_semaphores(set, member->user, survey->held) ? set : -1;
}

static bool is_kept(const struct ibtap_slot *slot)
{
	uint32_t keeper = IBTAP_SHARED(slot->keeper);
	struct shmid_ds segment;

	return keeper && (!shmctl(keeper - 1, IPC_STAT, &segment) || errno == EACCES);
}

/* Folding a process is this one store, which frees its cells too. */
static void fold_the_dead(struct ibtap_segment *table, struct survey *survey)
{
	for (uint32_t i = 0; i < IBTAP_SLOTS; i++)
		if (survey->serials[i] && !survey->held[i] && !is_kept(&table->slots[i]))
			SWAP(table->slots[i].serial, &survey->serials[i], 0);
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
static void end_former_program(struct ibtap_segment *table, int set, struct survey *survey)
{
	pid_t pid = getpid();

	for (uint32_t i = 0; i < IBTAP_SLOTS; i++) {
		if (!survey->held[i] || table->slots[i].pid != (uint32_t)pid ||
		    semctl(set, i, GETPID) != pid)
			continue;
		let_go(set, i);
		survey->held[i] = 0;
	}
}

static void occupy(struct membership *member, uint32_t index, uint32_t keeper)
{
	struct ibtap_segment *table = member->table;
	struct ibtap_slot *slot = &table->slots[index];
	uint32_t used = IBTAP_SHARED(table->slots_used);
	char name[2 * IBTAP_NAME_SIZE];
	size_t length = read_text("/proc/self/comm", name, sizeof(name));

	while (used <= index && !SWAP(table->slots_used, &used, index + 1))
		;
	ibtap_set_name(slot->name, length ? name : program_invocation_short_name,
		       length ? length - 1 : SIZE_MAX);
	slot->keeper = keeper;
	slot->pid = getpid();
	slot->flags = 0;
	member->slot = slot;
	member->serial =
		__atomic_add_fetch(&table->serials, 1, __ATOMIC_RELAXED) << IBTAP_SLOT_BITS | index;
	PUBLISH(slot->serial, member->serial);
}

static void take_slot(struct membership *member, struct survey *survey, uint32_t keeper)
{
	struct ibtap_segment *table = member->table;
	int set = take_survey(member, survey);

	if (set < 0)
		return;
	end_former_program(table, set, survey);
	fold_the_dead(table, survey);
	for (uint32_t i = 0; i < IBTAP_SLOTS && !member->slot; i++) {
		if (IBTAP_SHARED(table->slots[i].serial) || !hold(set, i))
			continue;
		if (IBTAP_SHARED(table->slots[i].serial))
			let_go(set, i);
		else
			occupy(member, i, keeper);
	}
}

void table_join(struct membership *member, uint32_t keeper)
{
	struct survey *survey;

	if (is_sandboxed()) {
		if (!recorder.present)
			report_miss(IBTAP_MISS_SANDBOX, 0, 0);
		return;
	}
	member->user = geteuid();
	member->table = open_table(member->user);
	if (!member->table) {
		report_miss(IBTAP_MISS_NO_SEGMENT, errno, 0);
		return;
	}
	survey = calloc(1, sizeof(*survey));
	if (survey)
		take_slot(member, survey, keeper);
	free(survey);
	if (!member->slot)
		__atomic_fetch_add(&member->table->slotless, 1, __ATOMIC_RELAXED);
}

uint32_t table_device(struct membership *member, const char *name)
{
	uint64_t hash = 0xcbf29ce484222325ull;
	uint32_t index = 0;

	for (size_t i = 0; i < IBTAP_NAME_SIZE; i++)
		hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3ull;
	for (; index < IBTAP_SEGMENT_DEVICES - 1; index++) {
		struct ibtap_segment_device *device = &member->table->devices[index];
		uint64_t found = 0;

		if (!SWAP(device->hash, &found, hash) && found != hash)
			continue;
		/* Everybody writes it, since the first may have been killed before it could. */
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
	    (serial && IBTAP_SHARED(member->table->slots[serial % IBTAP_SLOTS].serial) == serial) ||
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
	struct ibtap_segment *table = member->table;

	while (member->cursors[device] < limit) {
		uint32_t index = member->cursors[device]++, used = IBTAP_SHARED(table->cells_used);

		while (used <= index && !SWAP(table->cells_used, &used, index + 1))
			;
		if (claim(member, &table->cells[index], device))
			return &table->cells[index];
	}
	return NULL;
}

struct ibtap_cell *table_take_cell(struct membership *member, uint32_t device, bool optional)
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
		fold_the_dead(member->table, survey);
	free(survey);
	member->cursors[device] = 0;
	return next_free_cell(member, device, limit);
}

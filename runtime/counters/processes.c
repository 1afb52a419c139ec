/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the users' tables. See abi/counters_user.h. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/counters_user.h"
#include "counters/readers.h"

enum {
	TABLES_PER_USER = 8,
	DEVICES_MAX = 256, /* one is kept for any more */
};

struct known_table {
	int id;
	uid_t user;
	const struct ibtap_segment *memory;
	struct ibtap_counts highest[IBTAP_SEGMENT_DEVICES];
};

/* A slot as it was when we came to it. */
struct seen_slot {
	struct row row;
	bool alive, listed;
};

struct process_tables {
	int keeper;
	struct known_table *known;
	size_t known_count, known_capacity;
	struct row devices[DEVICES_MAX];
	size_t device_count;
	/* For the table being read. */
	struct seen_slot slots[IBTAP_SLOTS];
	unsigned short held[IBTAP_SEMAPHORES_MAX];
	struct ibtap_counts sums[IBTAP_SEGMENT_DEVICES];
};

struct process_tables *process_tables_create(int keeper)
{
	struct process_tables *tables = calloc(1, sizeof(*tables));

	if (tables)
		tables->keeper = keeper;
	return tables;
}

void process_tables_free(struct process_tables *tables)
{
	if (!tables)
		return;
	for (size_t i = 0; i < tables->known_count; i++)
		shmdt(tables->known[i].memory);
	free(tables->known);
	free(tables);
}

static struct row new_row(enum row_level level, const char *name)
{
	struct row row = { .key = { .level = level, .side = IBTAP_SIDE_USER } };

	row_set_name(row.key.name, name);
	return row;
}

static void name_device(char *name, const struct ibtap_segment *table, uint32_t index)
{
	row_set_name(name, table->devices[index].name);
	if (!name[0])
		row_set_name(name, IBTAP_OTHER);
}

static struct row *device_row(struct process_tables *tables, const struct ibtap_segment *table,
			      uint32_t index)
{
	struct row row = new_row(ROW_DEVICE, ALL_PROCESSES);

	name_device(row.key.device, table, index);
	for (bool is_other = false;; is_other = true) {
		for (size_t i = 0; i < tables->device_count; i++)
			if (!memcmp(&tables->devices[i].key, &row.key, sizeof(row.key)))
				return &tables->devices[i];
		if (tables->device_count < DEVICES_MAX - 1 || is_other)
			break;
		row_set_name(row.key.device, IBTAP_OTHER);
	}
	tables->devices[tables->device_count] = row;
	return &tables->devices[tables->device_count++];
}

static struct ibtap_counts load_counts(const struct ibtap_counts *shared)
{
	struct ibtap_counts counts;

	for (int i = 0; i < IBTAP_COUNTERS; i++)
		counts.of[i] = __atomic_load_n(&shared->of[i], __ATOMIC_RELAXED);
	return counts;
}

/* Levels wrap, since one thread may register what another frees; see settle_levels. */
static void add_since(struct ibtap_counts *sum, const struct ibtap_counts *counts,
		      const struct ibtap_counts *start)
{
	struct ibtap_counts gained = counts_minus(counts, start);

	for (int i = IBTAP_RISING_COUNTERS; i < IBTAP_COUNTERS; i++) {
		sum->of[i] += counts->of[i] - start->of[i];
		gained.of[i] = 0;
	}
	counts_add(sum, &gained);
}

static void settle_levels(struct ibtap_counts *counts, bool alive)
{
	for (int i = IBTAP_RISING_COUNTERS; i < IBTAP_COUNTERS; i++)
		if (!alive || (int64_t)counts->of[i] < 0)
			counts->of[i] = 0;
}

static uint32_t see_slots(struct process_tables *tables, const struct known_table *known)
{
	const struct ibtap_segment *table = known->memory;
	uint32_t used = ibtap_at_most(IBTAP_SHARED(table->slots_used), IBTAP_SLOTS);
	int set = (int)(IBTAP_SHARED(table->semaphores) - 1);
	bool has_set;

	for (uint32_t i = 0; i < used; i++) {
		const struct ibtap_slot *slot = &table->slots[i];
		uint64_t serial = IBTAP_SHARED(slot->serial);
		struct row *row = &tables->slots[i].row;
		uint32_t flags = IBTAP_SHARED(slot->flags);

		*row = new_row(ROW_OWNER, slot->name);
		row->key.serial = serial;
		row->key.table = (uint32_t)known->id + 1;
		row->pid = slot->pid;
		row->uid = known->user;
		row->flags = (flags & IBTAP_SLOT_BYPASSED ? ROW_BYPASSED : 0) |
			     (flags & IBTAP_SLOT_SPILLED ? ROW_SPILLED : 0);
		if (tables->keeper >= 0 && slot->keeper == (uint32_t)tables->keeper + 1)
			row->flags |= ROW_OF_COMMAND;
	}
	has_set = ibtap_read_semaphores(set, known->user, tables->held);
	for (uint32_t i = 0; i < used; i++) {
		struct seen_slot *seen = &tables->slots[i];
		int pid = has_set && tables->held[i] ? semctl(set, (int)i, GETPID) : -1;

		seen->alive = pid >= 0;
		if (seen->alive)
			seen->row.pid = (uint32_t)pid;
		else
			seen->row.flags |= ROW_EXITED;
		seen->listed = seen->row.key.serial &&
			       seen->row.key.serial == IBTAP_SHARED(table->slots[i].serial) &&
			       (seen->alive || seen->row.flags & ROW_OF_COMMAND);
	}
	return used;
}

static void add_qp(struct sample *sample, const struct ibtap_segment *table,
		   const struct ibtap_cell *cell, uint32_t device, const struct row *process)
{
	uint32_t qp_num = IBTAP_SHARED(cell->qp_num);
	struct ibtap_counts start = load_counts(&cell->at_qp_start),
			    now = load_counts(&cell->counts);
	struct row row = *process;

	if (qp_num == IBTAP_NO_QP || qp_num != IBTAP_SHARED(cell->qp_num))
		return;
	row.key.level = ROW_QP;
	row.key.qp_num = qp_num;
	name_device(row.key.device, table, device);
	row.counts = counts_minus(&now, &start);
	sample_add(sample, &row);
}

static void read_cells(struct process_tables *tables, const struct ibtap_segment *table,
		       uint32_t slots, struct sample *qps)
{
	uint32_t used = ibtap_at_most(IBTAP_SHARED(table->cells_used), IBTAP_CELLS);

	for (const struct ibtap_cell *cell = table->cells; cell < table->cells + used; cell++) {
		uint64_t owner = IBTAP_SHARED(cell->owner);
		uint32_t device = IBTAP_SHARED(cell->device) - 1;
		struct ibtap_counts counts = load_counts(&cell->counts);
		struct ibtap_counts start = load_counts(&cell->at_process_start);
		struct seen_slot *slot = &tables->slots[owner % IBTAP_SLOTS];
		bool owned = owner % IBTAP_SLOTS < slots && slot->listed &&
			     slot->row.key.serial == owner && IBTAP_SHARED(cell->owner) == owner;

		if (device >= IBTAP_SEGMENT_DEVICES)
			continue;
		if (owned)
			add_since(&slot->row.counts, &counts, &start);
		if (owned && slot->alive && qps)
			add_qp(qps, table, cell, device, &slot->row);
		if (!owned || !slot->alive)
			start = counts;
		memset(start.of, 0, IBTAP_RISING_COUNTERS * sizeof(*start.of));
		add_since(&tables->sums[device], &counts, &start);
	}
}

/* Only what a table has gained enters the totals, which so outlast it. */
static void add_to_devices(struct process_tables *tables, struct known_table *known)
{
	for (uint32_t i = 0; i < IBTAP_SEGMENT_DEVICES; i++) {
		struct ibtap_counts gained;

		settle_levels(&tables->sums[i], true);
		settle_levels(&known->highest[i], false);
		gained = counts_minus(&tables->sums[i], &known->highest[i]);
		if (!known->memory->devices[i].name[0] &&
		    !memcmp(&gained, &(struct ibtap_counts){ 0 }, sizeof(gained)))
			continue;
		counts_add(&known->highest[i], &gained);
		counts_add(&device_row(tables, known->memory, i)->counts, &gained);
	}
}

static void read_table(struct process_tables *tables, struct known_table *known,
		       struct sample *sample, bool with_qps)
{
	const struct ibtap_segment *table = known->memory;
	struct row other = new_row(ROW_OWNER, IBTAP_OTHER);
	uint32_t slots = see_slots(tables, known);

	for (uint32_t i = 0; i < IBTAP_SEGMENT_DEVICES; i++) {
		tables->sums[i] = load_counts(&table->devices[i].spilled);
		settle_levels(&tables->sums[i], false);
		counts_add(&other.counts, &tables->sums[i]);
	}
	read_cells(tables, table, slots, with_qps ? sample : NULL);
	add_to_devices(tables, known);
	for (struct seen_slot *slot = tables->slots; slot < tables->slots + slots; slot++) {
		settle_levels(&slot->row.counts, slot->alive);
		if (slot->listed)
			sample_add(sample, &slot->row);
	}
	if (memcmp(&other.counts, &(struct ibtap_counts){ 0 }, sizeof(other.counts)))
		sample_add(sample, &other);
	sample->slotless = ibtap_add_saturating(sample->slotless, IBTAP_SHARED(table->slotless));
}

static void meet_segment(struct process_tables *tables, struct sample *sample, int id,
			 const struct shmid_ds *segment)
{
	uid_t user = segment->shm_perm.cuid;
	struct known_table met = { .id = id, .user = user };
	unsigned int of_user = 0;

	if (!ibtap_may_be_segment(segment, user) || (geteuid() && user != geteuid()))
		return;
	for (struct known_table *known = tables->known; known < tables->known + tables->known_count;
	     known++) {
		of_user += known->user == user;
		if (known->id == id)
			return;
	}
	if (of_user >= TABLES_PER_USER) {
		sample->tables_left_out++;
		return;
	}
	met.memory = ibtap_attach_segment(id, user, SHM_RDONLY);
	if (!met.memory)
		return;
	if (IBTAP_SHARED(met.memory->magic) == IBTAP_SEGMENT_MAGIC &&
	    !ibtap_reserve(&tables->known, &tables->known_capacity, tables->known_count + 1,
			   sizeof(met)))
		tables->known[tables->known_count++] = met;
	else
		shmdt(met.memory);
}

/* A table that was removed lives on for as long as a program counts in it. */
static bool is_finished(const struct known_table *known)
{
	struct shmid_ds segment;

	return !shmctl(known->id, IPC_STAT, &segment) && segment.shm_perm.mode & SHM_DEST &&
	       segment.shm_nattch <= 1;
}

void process_tables_read(struct process_tables *tables, struct sample *sample, bool with_qps)
{
	struct row total = new_row(ROW_TOTAL, ALL_PROCESSES);
	struct shmid_ds segment;

	for (size_t i = 0; i < tables->device_count; i++)
		settle_levels(&tables->devices[i].counts, false);
	for (int index = 0, id; (id = ibtap_next_segment(&index, &segment)) >= 0;)
		meet_segment(tables, sample, id, &segment);
	for (size_t i = tables->known_count; i--;) {
		bool finished = is_finished(&tables->known[i]);

		read_table(tables, &tables->known[i], sample, with_qps);
		if (!finished)
			continue;
		shmdt(tables->known[i].memory);
		tables->known[i] = tables->known[--tables->known_count];
	}
	for (size_t i = 0; i < tables->device_count; i++) {
		sample_add(sample, &tables->devices[i]);
		counts_add(&total.counts, &tables->devices[i].counts);
	}
	sample_add(sample, &total);
	sample->has_processes = true;
}

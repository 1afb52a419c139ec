/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reads the users' segments. See abi/counters_user.h. */
#include "abi/counters_user.h"
#include "counters/readers.h"
#include "util/process.h"

enum {
	SEGMENTS_PER_USER = 8,
	SEGMENTS_MAX = 1024,
	ENDED_SEGMENTS_MAX = 256,
	DEVICES_MAX = 256, /* one is kept for any more */
};

struct known_segment {
	uint64_t namespace; /* of its id and its semaphores */
	int id;
	uint32_t number; /* unique among all that we meet */
	uid_t user;
	/* A later container's segment may have the same namespace and id, but not these. */
	pid_t creator;
	time_t created;
	bool is_read, is_finished;
	bool has_ended; /* its container has no process left */
	/* In a container, what its slots' processes were to us while they lived; or NULL. */
	struct outer_pid {
		uint64_t serial;
		uint32_t pid;
	} * pids;
	const struct ibtap_segment *memory; /* NULL after an ended container's last reading */
	struct ibtap_counts highest[IBTAP_SEGMENT_DEVICES];
};

/* A slot as it was when we came to it. */
struct seen_slot {
	struct row row;
	bool alive, listed;
};

struct process_segments {
	int keeper;
	struct containers *containers; /* or NULL */
	uint64_t home, namespace;      /* our own IPC namespace, and the one that we are in */
	uint32_t numbers;
	struct known_segment *known;
	size_t known_count, known_capacity;
	struct row devices[DEVICES_MAX];
	size_t device_count;
	uint32_t total_flags;
	/* For the segment being read. */
	struct seen_slot slots[IBTAP_SLOTS];
	unsigned short held[IBTAP_SEMAPHORES_MAX];
	struct ibtap_counts sums[IBTAP_SEGMENT_DEVICES];
};

struct process_segments *process_segments_create(int keeper)
{
	struct process_segments *segments = calloc(1, sizeof(*segments));

	if (segments) {
		segments->keeper = keeper;
		segments->containers = containers_create();
		segments->home = process_namespace(getpid(), "ipc");
	}
	return segments;
}

struct containers *process_segments_containers(const struct process_segments *segments)
{
	return segments->containers;
}

static void detach_segment(struct known_segment *known)
{
	if (known->memory)
		shmdt(known->memory);
	free(known->pids);
	known->memory = NULL;
	known->pids = NULL;
}

/* Keeps the rest in the order in which they were met. */
static void forget_segment(struct process_segments *segments, struct known_segment *known)
{
	detach_segment(known);
	memmove(known, known + 1,
		(segments->known + --segments->known_count - known) * sizeof(*known));
}

/* Whether its id and its semaphores are those of the namespace that we are in. */
static bool is_here(const struct process_segments *segments, const struct known_segment *known)
{
	return known->namespace == segments->namespace && !known->has_ended;
}

void process_segments_free(struct process_segments *segments)
{
	if (!segments)
		return;
	for (size_t i = 0; i < segments->known_count; i++)
		detach_segment(&segments->known[i]);
	containers_free(segments->containers);
	free(segments->known);
	free(segments);
}

static void name_device(char *name, const struct ibtap_segment *segment, uint32_t index)
{
	row_set_name(name, segment->devices[index].name);
	if (!name[0])
		row_set_name(name, IBTAP_OTHER);
}

static struct row *device_row(struct process_segments *segments,
			      const struct ibtap_segment *segment, uint32_t index)
{
	struct row row = user_row(ROW_DEVICE, ALL_PROCESSES);

	name_device(row.key.device, segment, index);
	for (bool is_other = false;; is_other = true) {
		for (size_t i = 0; i < segments->device_count; i++)
			if (!memcmp(&segments->devices[i].key, &row.key, sizeof(row.key)))
				return &segments->devices[i];
		if (segments->device_count < DEVICES_MAX - 1 || is_other)
			break;
		row_set_name(row.key.device, IBTAP_OTHER);
	}
	segments->devices[segments->device_count] = row;
	return &segments->devices[segments->device_count++];
}

static struct ibtap_counts load_counts(const struct ibtap_process_counts *shared)
{
	struct ibtap_counts counts = { 0 };

	for (int i = 0; i < IBTAP_PROCESS_COUNTERS; i++)
		counts.of[i] = __atomic_load_n(&shared->of[i], __ATOMIC_RELAXED);
	return counts;
}

/*
 * The counts of live MRs may wrap in one cell, since one thread may register what another frees;
 * see settle_levels.
 */
static void add_since(struct ibtap_counts *sum, const struct ibtap_counts *counts,
		      const struct ibtap_counts *start)
{
	struct ibtap_counts gained = counts_minus(counts, start);

	for (int i = IBTAP_RISING_COUNTERS; i < IBTAP_PROCESS_COUNTERS; i++) {
		sum->of[i] += counts->of[i] - start->of[i];
		gained.of[i] = 0;
	}
	counts_add(sum, &gained);
}

static void settle_levels(struct ibtap_counts *counts, bool alive)
{
	for (int i = IBTAP_RISING_COUNTERS; i < IBTAP_PROCESS_COUNTERS; i++)
		if (!alive || (int64_t)counts->of[i] < 0)
			counts->of[i] = 0;
}

static uint32_t lower_bounds(uint32_t slot_flags)
{
	return (slot_flags & IBTAP_SLOT_EXPOSED ? ROW_EXPOSED : 0) |
	       (slot_flags & (IBTAP_SLOT_BYPASSED | IBTAP_SLOT_DIRECT) ? ROW_FALLS_SHORT : 0);
}

static uint32_t see_slots(struct process_segments *segments, const struct known_segment *known)
{
	const struct ibtap_segment *segment = known->memory;
	uint32_t used = ibtap_at_most(IBTAP_SHARED(segment->slots_used), IBTAP_SLOTS);
	int set = (int)(IBTAP_SHARED(segment->semaphores) - 1);
	bool has_set;

	for (uint32_t i = 0; i < used; i++) {
		const struct ibtap_slot *slot = &segment->slots[i];
		uint64_t serial = IBTAP_SHARED(slot->serial);
		struct row *row = &segments->slots[i].row;
		uint32_t flags = IBTAP_SHARED(slot->flags);

		*row = user_row(ROW_OWNER, slot->name);
		row->key.serial = serial;
		row->key.segment = known->number;
		row->pid = slot->pid;
		row->uid = known->user;
		row->flags = (flags & IBTAP_SLOT_BYPASSED ? ROW_BYPASSED : 0) |
			     (flags & IBTAP_SLOT_DIRECT ? ROW_DIRECT : 0) |
			     (flags & IBTAP_SLOT_SPILLED ? ROW_SPILLED : 0) | lower_bounds(flags);
		if (segments->keeper >= 0 && slot->keeper == (uint32_t)segments->keeper + 1)
			row->flags |= ROW_OF_COMMAND;
	}
	has_set =
		is_here(segments, known) && ibtap_read_semaphores(set, known->user, segments->held);
	for (uint32_t i = 0; i < used; i++) {
		struct seen_slot *seen = &segments->slots[i];
		int pid = has_set && segments->held[i] ? semctl(set, (int)i, GETPID) : -1;

		seen->alive = pid >= 0;
		if (seen->alive)
			seen->row.pid = (uint32_t)pid;
		else
			seen->row.flags |= ROW_EXITED;
		if (known->pids && seen->alive)
			known->pids[i] = (struct outer_pid){ seen->row.key.serial, seen->row.pid };
		if (known->pids && known->pids[i].serial == seen->row.key.serial)
			seen->row.pid = known->pids[i].pid;
		seen->listed = seen->row.key.serial &&
			       seen->row.key.serial == IBTAP_SHARED(segment->slots[i].serial) &&
			       (seen->alive || seen->row.flags & ROW_OF_COMMAND);
	}
	return used;
}

static void add_qp(struct sample *sample, const struct ibtap_segment *segment,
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
	name_device(row.key.device, segment, device);
	row.counts = counts_minus(&now, &start);
	sample_add(sample, &row);
}

static void read_cells(struct process_segments *segments, const struct ibtap_segment *segment,
		       uint32_t slots, struct sample *qps)
{
	uint32_t used = ibtap_at_most(IBTAP_SHARED(segment->cells_used), IBTAP_CELLS);

	for (const struct ibtap_cell *cell = segment->cells; cell < segment->cells + used; cell++) {
		uint64_t owner = IBTAP_SHARED(cell->owner);
		uint32_t device = IBTAP_SHARED(cell->device) - 1;
		struct ibtap_counts counts = load_counts(&cell->counts);
		struct ibtap_counts start = load_counts(&cell->at_process_start);
		struct seen_slot *slot = &segments->slots[owner % IBTAP_SLOTS];
		bool owned = owner % IBTAP_SLOTS < slots && slot->listed &&
			     slot->row.key.serial == owner && IBTAP_SHARED(cell->owner) == owner;

		if (device >= IBTAP_SEGMENT_DEVICES)
			continue;
		if (owned)
			add_since(&slot->row.counts, &counts, &start);
		if (owned && slot->alive && qps)
			add_qp(qps, segment, cell, device, &slot->row);
		if (!owned || !slot->alive)
			start = counts;
		memset(start.of, 0, IBTAP_RISING_COUNTERS * sizeof(*start.of));
		add_since(&segments->sums[device], &counts, &start);
	}
}

/*
 * The totals add what a segment has gained since the last reading, so they stay when it is removed.
 */
static void add_to_devices(struct process_segments *segments, struct known_segment *known)
{
	for (uint32_t i = 0; i < IBTAP_SEGMENT_DEVICES; i++) {
		struct ibtap_counts gained;

		settle_levels(&segments->sums[i], true);
		settle_levels(&known->highest[i], false);
		gained = counts_minus(&segments->sums[i], &known->highest[i]);
		if (!known->memory->devices[i].name[0] && !has_counts(&gained))
			continue;
		counts_add(&known->highest[i], &gained);
		counts_add(&device_row(segments, known->memory, i)->counts, &gained);
	}
}

static void read_segment(struct process_segments *segments, struct known_segment *known,
			 struct sample *sample, bool with_qps)
{
	const struct ibtap_segment *segment = known->memory;
	struct row other = user_row(ROW_OWNER, IBTAP_OTHER);
	uint32_t slots = see_slots(segments, known);

	other.flags = lower_bounds(IBTAP_SHARED(segment->flags));
	segments->total_flags |= other.flags;
	for (uint32_t i = 0; i < IBTAP_SEGMENT_DEVICES; i++) {
		segments->sums[i] = load_counts(&segment->devices[i].spilled);
		settle_levels(&segments->sums[i], false);
		counts_add(&other.counts, &segments->sums[i]);
	}
	read_cells(segments, segment, slots, with_qps ? sample : NULL);
	add_to_devices(segments, known);
	for (struct seen_slot *slot = segments->slots; slot < segments->slots + slots; slot++) {
		settle_levels(&slot->row.counts, slot->alive);
		if (slot->listed)
			sample_add(sample, &slot->row);
	}
	if (has_counts(&other.counts))
		sample_add(sample, &other);
	sample->slotless = ibtap_add_saturating(sample->slotless, IBTAP_SHARED(segment->slotless));
}

/*
 * A namespace can outlive its processes and get new ones, as a pod's does when its container
 * restarts. The totals then hold some of the segment's counts already.
 */
static void resume_if_known(struct process_segments *segments, struct known_segment *met)
{
	for (struct known_segment *known = segments->known;
	     known < segments->known + segments->known_count; known++) {
		if (known->namespace != met->namespace || known->id != met->id ||
		    known->creator != met->creator || known->created != met->created)
			continue;
		memcpy(met->highest, known->highest, sizeof(met->highest));
		met->number = known->number;
		forget_segment(segments, known);
		return;
	}
}

static void meet_segment(struct process_segments *segments, struct sample *sample, int id,
			 const struct shmid_ds *status)
{
	uid_t user = status->shm_perm.cuid;
	struct known_segment met = { .namespace = segments->namespace,
				     .id = id,
				     .user = user,
				     .creator = status->shm_cpid,
				     .created = status->shm_ctime };
	unsigned int of_user = 0, attached = 0;

	if (!ibtap_may_be_segment(status, user) || (geteuid() && user != geteuid()))
		return;
	for (struct known_segment *known = segments->known;
	     known < segments->known + segments->known_count; known++) {
		attached += !!known->memory;
		if (!is_here(segments, known))
			continue;
		of_user += known->user == user;
		if (known->id == id)
			return;
	}
	if (of_user >= SEGMENTS_PER_USER || attached == SEGMENTS_MAX) {
		sample->segments_left_out++;
		return;
	}
	met.memory = ibtap_attach_segment(id, user, SHM_RDONLY);
	if (!met.memory)
		return;
	if (IBTAP_SHARED(met.memory->magic) != IBTAP_SEGMENT_MAGIC ||
	    MAKE_ROOM(segments->known, segments->known_count, segments->known_capacity))
		return detach_segment(&met);
	met.number = ++segments->numbers;
	if (met.namespace != segments->home)
		met.pids = calloc(IBTAP_SLOTS, sizeof(*met.pids));
	resume_if_known(segments, &met);
	segments->known[segments->known_count++] = met;
}

/* A segment that was removed lives on for as long as a program counts in it. */
static bool is_finished(const struct known_segment *known)
{
	struct shmid_ds status;

	return !shmctl(known->id, IPC_STAT, &status) && status.shm_perm.mode & SHM_DEST &&
	       status.shm_nattch <= 1;
}

struct reading {
	struct process_segments *segments;
	struct sample *sample;
	bool with_qps;
};

/* Of the namespace that we are in. */
static void read_namespace(void *data, uint64_t namespace, bool has_ended)
{
	const struct reading *reading = data;
	struct process_segments *segments = reading->segments;
	struct shmid_ds status;

	segments->namespace = namespace;
	for (int index = 0, id; (id = ibtap_next_segment(&index, &status)) >= 0;)
		meet_segment(segments, reading->sample, id, &status);
	for (size_t i = 0; i < segments->known_count; i++) {
		struct known_segment *known = &segments->known[i];

		if (!is_here(segments, known))
			continue;
		known->is_finished = is_finished(known);
		known->is_read = true;
		read_segment(segments, known, reading->sample, reading->with_qps);
		known->has_ended = has_ended;
	}
	segments->namespace = segments->home;
}

/* Ended containers' segments stay attached only for a command's summary. */
static void drop_finished(struct process_segments *segments)
{
	size_t ended = 0;

	for (size_t i = segments->known_count; i--;) {
		struct known_segment *known = &segments->known[i];

		known->is_read = false;
		if (known->has_ended && segments->keeper < 0)
			detach_segment(known);
		if (known->has_ended ? !known->memory && ++ended > ENDED_SEGMENTS_MAX
				     : known->is_finished)
			forget_segment(segments, known);
	}
}

uint64_t process_segments_tend(struct process_segments *segments)
{
	struct sample unused = { 0 };
	uint64_t due = containers_tend(segments->containers, read_namespace,
				       &(struct reading){ segments, &unused, false });

	drop_finished(segments);
	sample_free(&unused);
	return due;
}

void process_segments_read(struct process_segments *segments, struct sample *sample, bool with_qps)
{
	struct reading reading = { segments, sample, with_qps };
	struct row total = user_row(ROW_TOTAL, ALL_PROCESSES);

	for (size_t i = 0; i < segments->device_count; i++)
		settle_levels(&segments->devices[i].counts, false);
	read_namespace(&reading, segments->home, false);
	if (segments->containers)
		containers_visit_all(segments->containers, read_namespace, &reading);
	/* What is left belongs to containers that can no longer be entered. */
	for (size_t i = 0; i < segments->known_count; i++) {
		struct known_segment *known = &segments->known[i];

		if (known->is_read || !known->memory)
			continue;
		known->has_ended = true;
		read_segment(segments, known, sample, false);
	}
	drop_finished(segments);
	for (size_t i = 0; i < segments->device_count; i++) {
		sample_add(sample, &segments->devices[i]);
		counts_add(&total.counts, &segments->devices[i].counts);
	}
	total.flags = segments->total_flags;
	sample_add(sample, &total);
	sample->has_processes = true;
}

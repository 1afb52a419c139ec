/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Nothing is recorded here, so a process's queues are known from its control block's listings. The
 * library counts `ring_changes` before it lets a ring go, and a look that such a change has crossed
 * is void. What a QP carries between the last look and its end is never seen.
 */
#include "counters/rings.h"

#include <fcntl.h>
#include <search.h>

#include "capture/follower/follower.h"
#include "capture/object_key.h"
#include "capture/user/control_block.h"
#include "util/process.h"

/* Counts need no times, so only a ring that fills makes the looks more frequent. */
#define PAUSE_NS (2 * NS_PER_MS)

struct counted_queue {
	struct object_key key;
	uint64_t made;	     /* tells its ring from an earlier one */
	uint32_t listed_in;  /* the latest listing that had it */
	bool is_counted_too; /* by the library: the program uses the verbs on it after all */
	struct ibtap_counts counts, fresh; /* the latter since the last sample */
};

struct followed_process {
	struct row row; /* its counts are those of its rings alone */
	uint32_t own_pid;
	struct control_block block;
	struct follower *follower; /* NULL once it has ended, or if it may not be read */
	uint32_t changes, listings;
	bool is_older, is_met;
	void *tree;
	struct counted_queue **queues;
	size_t count, capacity;
};

static struct counted_queue *find_queue(const struct followed_process *process,
					struct object_key key)
{
	struct counted_queue **found = tfind(&key, &process->tree, object_key_compare);

	return found ? *found : NULL;
}

static struct object_key key_of(const char *device, enum object_kind kind, uint32_t id)
{
	struct object_key key = { .kind = kind, .id = id };

	memcpy(key.device, device, IBTAP_NAME_SIZE);
	return key;
}

static void count_record(void *data, const struct ibtap_record *head)
{
	struct followed_process *process = data;
	const union ibtap_any_record *record = (const void *)head;
	const struct ibtap_completion_record *completion = &record->completion;
	bool is_post = head->type == IBTAP_EVENT_post_send;
	struct counted_queue *qp;
	int counter;

	if (head->type == IBTAP_EVENT_loss)
		process->row.counts.of[IBTAP_SKIPPED] += record->loss.count;
	if (!is_post && head->type != IBTAP_EVENT_completion)
		return;
	qp = find_queue(process, key_of(head->origin.device, OBJECT_QP,
					is_post ? record->send.qp_num : completion->qp_num));
	counter = is_post ? ibtap_request_counter(record->send.opcode)
			  : ibtap_completion_counter(completion->status, completion->opcode);
	if (!qp || counter < 0)
		return;
	qp->fresh.of[counter] += is_post ? record->send.length : 1;
	if (!is_post && completion->opcode == IBTAP_WC_RECV)
		qp->fresh.of[IBTAP_RECV_BYTES] += completion->length;
}

static struct counted_queue *add_queue(struct followed_process *process, struct object_key key)
{
	struct counted_queue *queue = calloc(1, sizeof(*queue));

	if (queue)
		queue->key = key;
	if (queue && !MAKE_ROOM(process->queues, process->count, process->capacity) &&
	    tsearch(queue, &process->tree, object_key_compare))
		return process->queues[process->count++] = queue;
	free(queue);
	return NULL;
}

static void take_listed(void *data, union ibtap_any_record *record)
{
	struct followed_process *process = data;
	struct ibtap_record *head = &record->head;
	bool is_qp = head->type == IBTAP_EVENT_direct_qp;
	struct object_key key = key_of(head->origin.device, is_qp ? OBJECT_QP : OBJECT_CQ,
				       is_qp ? record->direct_qp.qp_num : record->direct_cq.cq);
	struct counted_queue *queue;

	if (!is_qp && head->type != IBTAP_EVENT_direct_cq)
		return;
	queue = find_queue(process, key) ?: add_queue(process, key);
	if (!queue)
		return;
	head->origin.pid = 0;
	head->side = IBTAP_SIDE_USER;
	if (!queue->listed_in || queue->made != head->ts)
		follower_hear(process->follower, record, process->is_older);
	queue->made = head->ts;
	queue->listed_in = process->listings;
}

static void end_queue(const struct followed_process *process, struct counted_queue *queue)
{
	bool is_qp = queue->key.kind == OBJECT_QP;
	union ibtap_any_record record;

	ibtap_record_init(&record, is_qp ? IBTAP_EVENT_qp_destroy : IBTAP_EVENT_cq_destroy,
			  IBTAP_SIDE_USER, 0);
	memcpy(record.head.origin.device, queue->key.device, IBTAP_NAME_SIZE);
	*(is_qp ? &record.qp.qp_num : &record.cq.cq) = queue->key.id;
	follower_hear(process->follower, &record, false);
	queue->listed_in = 0;
}

static bool list_queues(struct followed_process *process)
{
	process->changes = process->block.content.ring_changes;
	process->listings++;
	if (!control_block_list(&process->block, process->own_pid, take_listed, process))
		return false;
	for (size_t i = 0; i < process->count; i++)
		if (process->queues[i]->listed_in &&
		    process->queues[i]->listed_in != process->listings)
			end_queue(process, process->queues[i]);
	process->is_older = false;
	return true;
}

static void stop_following(struct followed_process *process)
{
	follower_free(process->follower);
	process->follower = NULL;
	control_block_close(&process->block);
}

static void look(struct followed_process *process, struct look_pace *pace)
{
	uint64_t read_ts = follower_read_process(process->follower, process->block.memory, false);

	if (!control_block_reread(&process->block))
		return stop_following(process);
	if (process->block.content.ring_changes == process->changes)
		return look_pace_note(pace, follower_tell(process->follower, read_ts), read_ts);
	if (!list_queues(process))
		process->changes--;
	look_pace_note(pace, -1, read_ts);
}

static bool look_at_all(struct ring_counts *rings)
{
	uint64_t began = ibtap_clock(CLOCK_THREAD_CPUTIME_ID);
	bool has_looked = false;

	for (size_t i = 0; i < rings->count; i++) {
		has_looked |= !!rings->processes[i]->follower;
		if (rings->processes[i]->follower)
			look(rings->processes[i], &rings->pace);
	}
	rings->pace.cost += ibtap_clock(CLOCK_THREAD_CPUTIME_ID) - began;
	return has_looked;
}

uint64_t ring_counts_tend(struct ring_counts *rings)
{
	if (rings->due && rings->due <= ibtap_now())
		rings->due = look_at_all(rings)
				     ? look_pace_next(&rings->pace, PAUSE_NS, ibtap_now())
				     : 0;
	return rings->due ?: UINT64_MAX;
}

/* A segment's owner may have written anything there, so the process must be that user's. */
static void begin_following(struct followed_process *process)
{
	struct follower_options options = { count_record, process, true };
	struct process_status status;
	int memory = open_users_memory(process->row.pid, process->row.uid);

	if (memory >= 0 && process_read_status(process->row.pid, &status) &&
	    !control_block_open(&process->block, process->row.pid, O_RDONLY)) {
		close(process->block.memory);
		process->block.memory = memory;
		process->own_pid = status.own_pid;
		process->changes = process->block.content.ring_changes - 1;
		process->follower = follower_new(&options, ibtap_now());
		process->row.flags |= process->follower ? ROW_FOLLOWED : 0;
	} else if (memory >= 0) {
		close(memory);
	}
}

static struct followed_process *find_process(const struct ring_counts *rings, const struct row *row)
{
	for (size_t i = 0; i < rings->count; i++)
		if (rings->processes[i]->row.key.serial == row->key.serial &&
		    rings->processes[i]->row.key.segment == row->key.segment)
			return rings->processes[i];
	return NULL;
}

static struct followed_process *add_process(struct ring_counts *rings, const struct row *row)
{
	struct followed_process *process = calloc(1, sizeof(*process));

	if (!process || MAKE_ROOM(rings->processes, rings->count, rings->capacity)) {
		free(process);
		return NULL;
	}
	process->row = (struct row){ .key = row->key, .pid = row->pid, .uid = row->uid };
	process->block.memory = -1;
	process->is_older = !rings->has_begun;
	begin_following(process);
	rings->pace.moved = rings->due = ibtap_now();
	return rings->processes[rings->count++] = process;
}

static void free_process(struct followed_process *process)
{
	stop_following(process);
	tdestroy(process->tree, free);
	free(process->queues);
	free(process);
}

/* Moves a queue's fresh counts into the sums, and forgets the queue if it has ended. */
static void settle_queues(struct ring_counts *rings, struct followed_process *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->count; i++) {
		struct counted_queue *queue = process->queues[i];
		struct row device = { .key = { .level = ROW_DEVICE,
					       .side = IBTAP_SIDE_USER,
					       .name = ALL_PROCESSES },
				      .counts = queue->fresh };

		if (!queue->is_counted_too && has_counts(&queue->fresh)) {
			row_set_name(device.key.device, queue->key.device);
			sample_add(&rings->devices, &device);
			counts_add(&process->row.counts, &queue->fresh);
			counts_add(&queue->counts, &queue->fresh);
		}
		queue->fresh = (struct ibtap_counts){ 0 };
		if (queue->listed_in) {
			process->queues[kept++] = queue;
		} else {
			tdelete(queue, &process->tree, object_key_compare);
			free(queue);
		}
	}
	process->count = kept;
}

static struct counted_queue *queue_of_row(const struct followed_process *process,
					  const struct row *row)
{
	return process && row->key.level == ROW_QP
		       ? find_queue(process, key_of(row->key.device, OBJECT_QP, row->key.qp_num))
		       : NULL;
}

void ring_counts_meet(struct ring_counts *rings, const struct sample *sample)
{
	size_t kept = 0;

	for (size_t i = 0; i < sample->count; i++) {
		const struct row *row = &sample->rows[i];
		struct followed_process *process =
			row->flags & ROW_DIRECT ? find_process(rings, row) : NULL;
		struct counted_queue *qp = queue_of_row(process, row);

		if (!process && row->key.level == ROW_OWNER &&
		    (row->flags & (ROW_DIRECT | ROW_EXITED)) == ROW_DIRECT)
			process = add_process(rings, row);
		if (process)
			process->is_met = true;
		if (qp)
			qp->is_counted_too |= has_counts(&row->counts);
	}
	for (size_t i = 0; i < rings->count; i++) {
		struct followed_process *process = rings->processes[i];

		settle_queues(rings, process);
		if (process->is_met)
			rings->processes[kept++] = process;
		else
			free_process(process);
	}
	for (size_t i = 0; i < kept; i++)
		rings->processes[i]->is_met = false;
	rings->count = kept;
	rings->has_begun = true;
	sample_settle(&rings->devices);
}

static void add_qps(const struct followed_process *process, struct row row, struct sample *sample)
{
	row.key.level = ROW_QP;
	for (size_t i = 0; i < process->count; i++) {
		const struct counted_queue *qp = process->queues[i];

		row.key.qp_num = qp->key.id;
		row_set_name(row.key.device, qp->key.device);
		row.counts = qp->counts;
		if (has_counts(&qp->counts))
			sample_add(sample, &row);
	}
}

void ring_counts_add(struct ring_counts *rings, struct sample *sample)
{
	struct row total = user_row(ROW_TOTAL, ALL_PROCESSES);

	for (size_t i = 0; i < sample->count; i++) {
		struct row *row = &sample->rows[i];
		const struct followed_process *process =
			row->flags & ROW_DIRECT && row->key.level == ROW_OWNER
				? find_process(rings, row)
				: NULL;

		if (!process)
			continue;
		row->flags |= process->row.flags;
		counts_add(&row->counts, &process->row.counts);
		if (!(row->flags & ROW_EXITED))
			add_qps(process, *row, sample);
	}
	for (size_t i = 0; i < rings->devices.count; i++) {
		sample_add(sample, &rings->devices.rows[i]);
		counts_add(&total.counts, &rings->devices.rows[i].counts);
	}
	sample_add(sample, &total);
}

void ring_counts_free(struct ring_counts *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		free_process(rings->processes[i]);
	free(rings->processes);
	sample_free(&rings->devices);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Copies threads' registers and the tops of their stacks. A stop would end a thread's system call
 * as a signal does: a write comes out short, and a wait looks at its condition again. So a thread
 * that sleeps is read through /proc, and one that runs is sampled by the kernel.
 */
#include <poll.h>

#include "capture/live/stacks.h"
#include "util/units.h"

/* A thread that waits for a CPU shows nothing until it has one. */
#define PATIENCE_NS (3 * NS_PER_SECOND)

void snapshot_copy_stack(struct snapshot *snapshot, int memory)
{
	ssize_t size = pread(memory, snapshot->stack, sizeof(snapshot->stack),
			     snapshot->registers[DWARF_SP]);

	snapshot->stack_size = size > 0 ? size : 0;
}

/* The line is "running", or a system call's number and arguments, and then these two. */
static bool read_position(struct snapshot *snapshot, char *line)
{
	char *pc = strrchr(line, ' '), *sp = pc ? memrchr(line, ' ', pc - line) : NULL;

	if (!sp)
		return false;
	snapshot->registers[DWARF_SP] = strtoull(sp, NULL, 16);
	snapshot->pc = strtoull(pc, NULL, 16);
	return true;
}

/* The copy counts only if the thread is at the same place after it. */
static enum snapshot_state read_sleeper(struct snapshot *snapshot, int memory)
{
	char path[64], line[256], again[sizeof(line)];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/syscall", snapshot->pid, snapshot->tid);
	if (!ibtap_read_line(line, sizeof(line), "%s", path))
		return SNAPSHOT_GONE;
	if (!read_position(snapshot, line))
		return SNAPSHOT_PENDING;
	if (!snapshot->pc)
		return SNAPSHOT_GONE;
	snapshot_copy_stack(snapshot, memory);
	ibtap_read_line(again, sizeof(again), "%s", path);
	return strcmp(line, again) ? SNAPSHOT_PENDING : SNAPSHOT_TAKEN;
}

static enum snapshot_state try_snapshot(struct snapshot *snapshot, int memory)
{
	enum snapshot_state state = read_sleeper(snapshot, memory);
	int error;

	if (state != SNAPSHOT_PENDING)
		return state;
	error = sample_thread(snapshot);
	if (error == -EPERM)
		return stop_if_spinning(snapshot, memory);
	return error ? SNAPSHOT_PENDING : SNAPSHOT_TAKEN;
}

void take_snapshots(struct snapshot *snapshots, size_t count, int memory)
{
	uint64_t deadline = ibtap_now() + PATIENCE_NS;
	size_t pending = count;

	for (int nap_ms = 1; pending && ibtap_now() < deadline; nap_ms += nap_ms < 10) {
		for (struct snapshot *each = snapshots; each < snapshots + count; each++) {
			if (each->state != SNAPSHOT_PENDING)
				continue;
			each->state = try_snapshot(each, memory);
			if (each->state == SNAPSHOT_PENDING)
				continue;
			end_sampling(each);
			pending--;
		}
		if (pending)
			poll(NULL, 0, nap_ms);
	}
	for (size_t i = 0; i < count; i++)
		end_sampling(&snapshots[i]);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The call stacks of a process that has nothing of ours in it. */
#ifndef IBTAP_CAPTURE_LIVE_STACKS_H
#define IBTAP_CAPTURE_LIVE_STACKS_H

#include "trace/meaning.h"
#include "util/util.h"

enum {
	THREADS_MAX = 64, /* of one process */
	STACK_COPY_SIZE = 32 << 10,
};

#ifdef __aarch64__
#define DWARF_FP 29
#define DWARF_SP 31
#define DWARF_REGISTERS 32
#else
#define DWARF_FP 6
#define DWARF_SP 7
#define DWARF_REGISTERS 17
#endif

enum snapshot_state {
	SNAPSHOT_PENDING,
	SNAPSHOT_TAKEN,
	SNAPSHOT_MISSED,
	SNAPSHOT_GONE, /* the thread has ended, or we may not read it */
};

/* A thread at one moment: enough to unwind it while it runs on. Zero it, and set the two ids. */
struct snapshot {
	uint32_t pid, tid;
	enum snapshot_state state;
	bool has_all_registers; /* if not, only the stack pointer and `pc` */
	uint64_t pc, registers[DWARF_REGISTERS];
	uint64_t stack_size;
	char stack[STACK_COPY_SIZE];

	void *ring;				     /* of sampling.c */
	uint64_t spin_ends_ms, sleeps_and_transfers; /* of stopping.c */
};

/* snapshot.c. `memory` is the process's /proc/PID/mem. A snapshot may be left pending. */
void take_snapshots(struct snapshot *snapshots, size_t count, int memory);
void snapshot_copy_stack(struct snapshot *snapshot, int memory);

/* sampling.c. Returns 0, -EAGAIN until the sample has come, or -EPERM if none can be had. */
int sample_thread(struct snapshot *snapshot);
void end_sampling(struct snapshot *snapshot);

/* stopping.c. Call it again while the snapshot is pending. */
enum snapshot_state stop_if_spinning(struct snapshot *snapshot, int memory);

struct frame_registers {
	uint64_t pc, sp, fp;
};

/* frame_pointer.c: from a frame's `pc` and `sp` alone. */
bool find_caller(int memory, const struct frame_registers *frame, struct frame_registers *caller);

struct program;
/* stacks.c: a thread_stack record for each thread of this list, and a module record for new files.
 */
void emit_stacks(struct program *programs, uint32_t look);

/* python.c */
bool runs_python(uint32_t pid);
/* What py-spy prints, to be freed; or NULL if it is not installed. */
char *ask_py_spy(uint32_t pid);
/* Makes a record of the next thread in that text, and moves past it. */
bool next_python_stack(char **text, union ibtap_any_record *record);

#endif

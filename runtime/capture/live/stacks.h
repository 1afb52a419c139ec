/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The call stacks of a process that has nothing of ours in it. */
#ifndef IBTAP_CAPTURE_LIVE_STACKS_H
#define IBTAP_CAPTURE_LIVE_STACKS_H

#include "util/util.h"

enum {
	THREADS_MAX = 64, /* of one process */
	STACK_COPY_SIZE = 32 << 10,
	DWARF_REGISTERS = 32,
};

#ifdef __aarch64__
#define DWARF_SP 31
#else
#define DWARF_SP 7
#endif

/* A thread at one moment: enough to unwind it while it runs on. */
struct snapshot {
	uint32_t tid;
	unsigned int register_count; /* 0 if only the stack pointer is known */
	uint64_t pc, registers[DWARF_REGISTERS];
	size_t stack_size;
	char stack[STACK_COPY_SIZE];
};

/* snapshot.c. `memory` is the process's /proc/PID/mem. Returns 0 or a negative errno. */
int take_snapshot(struct snapshot *snapshot, uint32_t pid, uint32_t tid, int memory);

struct program;
/* stacks.c: a thread_stack record for each thread of this list, and a module record for new files.
 */
void emit_stacks(struct program *programs, uint32_t look);

#endif

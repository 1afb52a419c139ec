/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Has the kernel copy a running thread's registers and stack, at a timer's interrupt. */
#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "capture/live/stacks.h"

#define SAMPLE_AFTER_NS 50000
#define RING_SIZE (getpagesize() + 2 * STACK_COPY_SIZE)

/* The registers that a sample holds, in its order, with their numbers in DWARF. */
#ifdef __aarch64__
#define SAMPLED_MASK ((1ull << (PERF_REG_ARM64_PC + 1)) - 1)
#define SAMPLED_PC PERF_REG_ARM64_PC
#define DWARF_NUMBER(index) (index)
#else
#define SAMPLED_MASK (((1ull << (PERF_REG_X86_IP + 1)) - 1) | 0xffull << PERF_REG_X86_R8)
#define SAMPLED_PC PERF_REG_X86_IP
#define DWARF_NUMBER(index) \
	((const int[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 })[index]
#endif

struct sample {
	struct perf_event_header head;
	uint64_t abi, registers[__builtin_popcountll(SAMPLED_MASK)];
	uint64_t stack_room;
	char stack[]; /* followed by how much of its room is filled */
};

static int open_event(uint32_t tid, bool in_kernel_too)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_TASK_CLOCK,
					 .sample_period = SAMPLE_AFTER_NS,
					 .sample_type =
						 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					 .disabled = true,
					 .exclude_kernel = !in_kernel_too,
					 .sample_regs_user = SAMPLED_MASK,
					 .sample_stack_user = STACK_COPY_SIZE };

	return syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Asks for one sample. The mapping keeps the event alive. */
static int begin_sampling(struct snapshot *snapshot)
{
	int event = open_event(snapshot->tid, true);
	void *ring;

	if (event < 0)
		event = open_event(snapshot->tid, false);
	if (event < 0)
		return errno == ESRCH ? -EAGAIN : -EPERM;
	/* This fails while other threads' rings use up our locked memory. */
	ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (ring != MAP_FAILED) {
		snapshot->ring = ring;
		ioctl(event, PERF_EVENT_IOC_REFRESH, 1);
	}
	close(event);
	return -EAGAIN;
}

static void take_sample(struct snapshot *snapshot, const struct sample *sample)
{
	for (size_t i = 0; i < ARRAY_SIZE(sample->registers); i++)
		if (DWARF_NUMBER(i) < DWARF_REGISTERS)
			snapshot->registers[DWARF_NUMBER(i)] = sample->registers[i];
	snapshot->has_all_registers = true;
	snapshot->pc = sample->registers[SAMPLED_PC];
	snapshot->stack_size = 0;
	if (sample->stack_room)
		memcpy(&snapshot->stack_size, sample->stack + sample->stack_room, sizeof(uint64_t));
	memcpy(snapshot->stack, sample->stack, snapshot->stack_size);
}

int sample_thread(struct snapshot *snapshot)
{
	const struct perf_event_mmap_page *ring = snapshot->ring;
	const struct sample *sample;

	if (!ring)
		return begin_sampling(snapshot);
	for (uint64_t at = 0; at < __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	     at += sample->head.size) {
		sample = (const void *)((const char *)ring + getpagesize() + at);
		if (sample->head.type == PERF_RECORD_SAMPLE &&
		    sample->abi == PERF_SAMPLE_REGS_ABI_64) {
			take_sample(snapshot, sample);
			return 0;
		}
	}
	return -EAGAIN;
}

void end_sampling(struct snapshot *snapshot)
{
	if (snapshot->ring)
		munmap(snapshot->ring, RING_SIZE);
	snapshot->ring = NULL;
}

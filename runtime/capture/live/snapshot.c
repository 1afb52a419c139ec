/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Copies a thread's registers and the top of its stack. This is the one place that stops a thread.
 */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "capture/live/stacks.h"

/*
 * The kernel resumes these by itself after a stop. Others, such as epoll_wait, would fail with
 * EINTR, and a write could come out short.
 */
static bool resumes_after_stop(long call)
{
	switch (call) {
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_pause:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_futex:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_rt_sigsuspend:
	case SYS_restart_syscall:
		return true;
	}
	return false;
}

static void put_registers(struct snapshot *snapshot, const struct user_regs_struct *r)
{
#ifdef __aarch64__
	memcpy(snapshot->registers, r->regs, sizeof(r->regs));
	snapshot->registers[DWARF_SP] = r->sp;
	snapshot->register_count = DWARF_REGISTERS;
	snapshot->pc = r->pc;
#else
	const uint64_t in_dwarf_order[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					    r->r12, r->r13, r->r14, r->r15, r->rip };

	memcpy(snapshot->registers, in_dwarf_order, sizeof(in_dwarf_order));
	snapshot->register_count = ARRAY_SIZE(in_dwarf_order);
	snapshot->pc = r->rip;
#endif
}

static void copy_stack(struct snapshot *snapshot, int memory)
{
	ssize_t size = pread(memory, snapshot->stack, sizeof(snapshot->stack),
			     snapshot->registers[DWARF_SP]);

	snapshot->stack_size = size > 0 ? size : 0;
}

/* If we die meanwhile, the kernel lets the thread go on. */
static int stop_and_copy(struct snapshot *snapshot, int memory)
{
	struct user_regs_struct registers;
	struct iovec place = { &registers, sizeof(registers) };
	pid_t tid = snapshot->tid;
	int status, error = 0;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
	    waitpid(tid, &status, __WALL) != tid)
		return -errno;
	if (!WIFSTOPPED(status))
		return -ESRCH;
	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &place)) {
		error = -errno;
	} else {
		put_registers(snapshot, &registers);
		copy_stack(snapshot, memory);
	}
	/* A signal may have stopped it before we did, and is then handed on. */
	ptrace(PTRACE_DETACH, tid, NULL, (void *)(uintptr_t)(status >> 16 ? 0 : WSTOPSIG(status)));
	return error;
}

/* The line is "running", or a system call's number and arguments, and then these two. */
static bool read_position(struct snapshot *snapshot, char *line)
{
	char *pc = strrchr(line, ' '), *sp = pc ? memrchr(line, ' ', pc - line) : NULL;

	if (!sp)
		return false;
	snapshot->registers[DWARF_SP] = strtoull(sp, NULL, 16);
	snapshot->pc = strtoull(pc, NULL, 16);
	return snapshot->pc;
}

int take_snapshot(struct snapshot *snapshot, uint32_t pid, uint32_t tid, int memory)
{
	char line[256];
	bool is_blocked;

	snapshot->tid = tid;
	snapshot->register_count = 0;
	if (!ibtap_read_line(line, sizeof(line), "/proc/%u/task/%u/syscall", pid, tid))
		return -errno;
	is_blocked = read_position(snapshot, line);
	if (!is_blocked || resumes_after_stop(strtol(line, NULL, 10))) {
		int error = stop_and_copy(snapshot, memory);

		if (!error || !is_blocked)
			return error;
	}
	copy_stack(snapshot, memory);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The one place that stops a thread, for a user whom the kernel allows no samples. It stops only a
 * thread that spins, since such a thread is in no system call that a stop would end.
 */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "capture/live/stacks.h"
#include "util/files.h"
#include "util/process.h"
#include "util/units.h"

/* The CPU time for which a thread must neither sleep, read nor write. */
#define SPIN_MS 100
/* The kernel's own result for a call that begins again, unless a signal handler runs. */
#define ERESTARTNOHAND 514

static char *read_task_file(const struct snapshot *snapshot, const char *name)
{
	return file_read(PHRASE("/proc/%u/task/%u/%s", snapshot->pid, snapshot->tid, name), NULL);
}

static uint64_t cpu_time_ms(const struct snapshot *snapshot)
{
	char *stat = read_task_file(snapshot, "stat");
	uint64_t ticks =
		strtoull(stat_field(stat, 14), NULL, 10) + strtoull(stat_field(stat, 15), NULL, 10);

	free(stat);
	return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

/* A number that rises whenever the thread sleeps, reads or writes. */
static uint64_t sleeps_and_transfers(const struct snapshot *snapshot)
{
	char *io = read_task_file(snapshot, "io"), *status = read_task_file(snapshot, "status");
	uint64_t bytes_read = 0, bytes_written = 0;
	uint64_t sleeps = status_number(status, "voluntary_ctxt_switches:");

	if (io)
		sscanf(io, "rchar: %" SCNu64 " wchar: %" SCNu64, &bytes_read, &bytes_written);
	free(io);
	free(status);
	return sleeps + bytes_read + bytes_written;
}

#ifdef __aarch64__

static void take_registers(struct snapshot *snapshot, const struct user_regs_struct *r)
{
	memcpy(snapshot->registers, r->regs, sizeof(r->regs));
	snapshot->registers[DWARF_SP] = r->sp;
	snapshot->pc = r->pc;
}

#else

static void take_registers(struct snapshot *snapshot, const struct user_regs_struct *r)
{
	const uint64_t in_dwarf_order[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					    r->r12, r->r13, r->r14, r->r15, r->rip };

	memcpy(snapshot->registers, in_dwarf_order, sizeof(in_dwarf_order));
	snapshot->pc = r->rip;
	/* It has entered a wait just now, which begins again. A close has closed all the same. */
	if ((long)r->orig_rax >= 0 && r->orig_rax != SYS_close && r->rax == -(uint64_t)EINTR)
		ptrace(PTRACE_POKEUSER, snapshot->tid, offsetof(struct user_regs_struct, rax),
		       -(long)ERESTARTNOHAND);
}

#endif

/* If we die meanwhile, the kernel lets the thread go on. */
static bool stop_and_copy(struct snapshot *snapshot, int memory)
{
	struct user_regs_struct registers;
	struct iovec place = { &registers, sizeof(registers) };
	pid_t tid = snapshot->tid;
	int status;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
	    waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return false;
	snapshot->has_all_registers = !ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &place);
	if (snapshot->has_all_registers) {
		take_registers(snapshot, &registers);
		snapshot_copy_stack(snapshot, memory);
	}
	/* A signal may have stopped it before we did, and is then handed on. */
	ptrace(PTRACE_DETACH, tid, NULL, (void *)(uintptr_t)(status >> 16 ? 0 : WSTOPSIG(status)));
	return snapshot->has_all_registers;
}

enum snapshot_state stop_if_spinning(struct snapshot *snapshot, int memory)
{
	uint64_t now = cpu_time_ms(snapshot);

	if (!snapshot->spin_ends_ms) {
		snapshot->spin_ends_ms = now + SPIN_MS;
		snapshot->sleeps_and_transfers = sleeps_and_transfers(snapshot);
	}
	if (now < snapshot->spin_ends_ms)
		return SNAPSHOT_PENDING;
	return sleeps_and_transfers(snapshot) == snapshot->sleeps_and_transfers &&
			       stop_and_copy(snapshot, memory)
		       ? SNAPSHOT_TAKEN
		       : SNAPSHOT_MISSED;
}

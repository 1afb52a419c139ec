/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Unwinds the snapshots of a process's threads with libdw, in a confined child. */
#include "capture/live/stacks.h"

#include <dwarf.h>
#include <fcntl.h>
#include <signal.h>

#include "abi/build_id.h"
#include "capture/command/command.h"
#include "capture/user/code_files.h"
#include "capture/user/confined.h"
#include "capture/user/user.h"
#include "util/files.h"
#include "util/units.h"

/* A process that is blocked in the kernel may keep us waiting, and only our end lets it go. */
#define SNAPSHOT_SECONDS 8
/* On a busy host, most of a look is spent waiting for a CPU. */
#define PROCESSES_AT_ONCE 8

struct unwinding {
	uint32_t pid;
	int memory;
	Dwfl *session;
	struct snapshot *snapshot;
	struct frame_registers first; /* where libdw begins; `fp` is 0 if it is not known */
	uint64_t stack_read;	      /* the end of the highest word that libdw has read */
	uint64_t addresses[IBTAP_STACK_MAX];
	size_t depth, first_depth;
};

static void answer(union ibtap_any_record *record)
{
	if (write(STDOUT_FILENO, record, sizeof(*record)) != sizeof(*record))
		_exit(0);
}

static pid_t no_next_thread(Dwfl *session, void *data, void **thread)
{
	(void)session, (void)data, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *session, pid_t tid, void *unwinding, void **thread)
{
	(void)session, (void)tid;
	*thread = unwinding;
	return true;
}

/* Frames beyond the copy are outer ones, which change seldom. */
static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
	struct unwinding *unwinding = data;
	const struct snapshot *snapshot = unwinding->snapshot;
	uint64_t offset = address - snapshot->registers[DWARF_SP];

	(void)session;
	if (address >= unwinding->stack_read)
		unwinding->stack_read = address + sizeof(*word);
	if (offset >= snapshot->stack_size || snapshot->stack_size - offset < sizeof(*word))
		return file_read_at(unwinding->memory, word, address, sizeof(*word));
	memcpy(word, snapshot->stack + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
	const struct unwinding *unwinding = data;
	const struct frame_registers *first = &unwinding->first;

	dwfl_thread_state_register_pc(thread, first->pc);
	if (unwinding->snapshot->has_all_registers)
		return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS,
						   unwinding->snapshot->registers);
	return dwfl_thread_state_registers(thread, DWARF_SP, 1, &first->sp) &&
	       (!first->fp || dwfl_thread_state_registers(thread, DWARF_FP, 1, &first->fp));
}

static void answer_file(Dwfl_Module *module)
{
	union ibtap_any_record record;
	struct ibtap_module_record *file = &record.module;
	Dwarf_Addr start, end, bias = 0;
	void **is_told;
	const char *name = dwfl_module_info(module, &is_told, &start, &end, NULL, NULL, NULL, NULL);
	const uint8_t *id;
	uint32_t id_size;

	if (*is_told)
		return;
	*is_told = module;
	ibtap_record_init(&record, IBTAP_EVENT_module, IBTAP_SIDE_USER, 0);
	dwfl_module_getelf(module, &bias);
	id_size = code_file_build_id(module, &id);
	IBTAP_SET(file, module, start, start);
	IBTAP_SET(file, module, end, end);
	IBTAP_SET(file, module, bias, bias);
	if (id_size)
		ibtap_put_build_id(file, id, id_size);
	ibtap_record_set_tail(&record, name, strlen(name));
	answer(&record);
}

static int take_frame(Dwfl_Frame *frame, void *data)
{
	struct unwinding *unwinding = data;
	Dwfl_Module *module;
	bool is_innermost;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	is_innermost = unwinding->depth == unwinding->first_depth;
	module = dwfl_addrmodule(unwinding->session, pc - !is_innermost);
	if (!module)
		return DWARF_CB_ABORT;
	answer_file(module);
	/* A stack's addresses each follow the instruction that is meant. */
	unwinding->addresses[unwinding->depth++] = pc + is_innermost;
	return unwinding->depth < IBTAP_STACK_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Whether the function at this address is unwound by a register that /proc does not show. */
static bool needs_register(Dwfl *session, uint64_t pc)
{
	Dwfl_Module *module = dwfl_addrmodule(session, pc);
	Dwarf_Addr bias;
	Dwarf_CFI *rules = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	Dwarf_Op *base, room[3], *saved;
	Dwarf_Frame *rule;
	size_t count;
	bool needs;

	if (!rules || dwarf_cfi_addrframe(rules, pc - bias, &rule))
		return false;
	needs = !dwarf_frame_cfa(rule, &base, &count) && count == 1 && base->atom == DW_OP_bregx &&
		base->number == DWARF_FP;
	/* No place at all means that the return address is still in its register. */
	needs |= !dwarf_frame_register(rule, dwarf_frame_info(rule, NULL, NULL, NULL), room, &saved,
				       &count) &&
		 !saved;
	free(rule);
	return needs;
}

static void unwind_from(struct unwinding *unwinding, struct frame_registers first)
{
	unwinding->first = first;
	unwinding->first_depth = unwinding->depth;
	unwinding->stack_read = first.sp;
	dwfl_getthread_frames(unwinding->session, unwinding->snapshot->tid, take_frame, unwinding);
}

static void unwind(struct unwinding *unwinding, struct snapshot *snapshot)
{
	struct frame_registers last, caller;

	unwinding->snapshot = snapshot;
	unwind_from(unwinding,
		    (struct frame_registers){ snapshot->pc, snapshot->registers[DWARF_SP], 0 });
	if (snapshot->has_all_registers || !unwinding->depth || unwinding->depth == IBTAP_STACK_MAX)
		return;
	last = (struct frame_registers){ unwinding->addresses[unwinding->depth - 1] - 1,
					 unwinding->stack_read, 0 };
	if (!needs_register(unwinding->session, last.pc) ||
	    !find_caller(unwinding->memory, &last, &caller))
		return;
	caller.pc--;
	unwind_from(unwinding, caller);
}

static void unwind_all(struct unwinding *unwinding, struct snapshot *snapshots, size_t count)
{
	static const Dwfl_Thread_Callbacks threads = { .next_thread = no_next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	Dwfl *session = unwinding->session = code_files_open_mapped(unwinding->pid);
	union ibtap_any_record record;

	if (!session || !dwfl_attach_state(session, NULL, unwinding->pid, &threads, unwinding))
		return;
	for (size_t i = 0; i < count; i++) {
		unwinding->depth = 0;
		if (snapshots[i].state == SNAPSHOT_TAKEN)
			unwind(unwinding, &snapshots[i]);
		ibtap_record_init(&record, IBTAP_EVENT_thread_stack, IBTAP_SIDE_USER, 0);
		IBTAP_SET(&record.thread_stack, thread_stack, thread, snapshots[i].tid);
		ibtap_record_set_tail(&record, unwinding->addresses, 8 * unwinding->depth);
		/* An empty stack tells of a thread that was missed. */
		if (unwinding->depth || snapshots[i].state == SNAPSHOT_PENDING ||
		    snapshots[i].state == SNAPSHOT_MISSED)
			answer(&record);
	}
}

static void work(const void *data)
{
	const struct ucred *user = &((const struct program *)data)->credentials;
	struct unwinding unwinding = { .pid = user->pid,
				       .memory =
					       open(PHRASE("/proc/%d/mem", user->pid), O_RDONLY) };
	struct snapshot *snapshots = calloc(THREADS_MAX, sizeof(*snapshots));
	DIR *tasks = opendir(PHRASE("/proc/%d/task", user->pid));
	union ibtap_any_record record;
	size_t count = 0;
	char *python;

	if (!snapshots || !tasks || unwinding.memory < 0)
		_exit(0);
	/* Ctrl-Z must not stop us while we hold a thread. */
	setsid();
	signal(SIGALRM, SIG_DFL);
	for (const struct dirent *task; count < THREADS_MAX && (task = readdir(tasks));) {
		snapshots[count].pid = user->pid;
		snapshots[count].tid = strtoul(task->d_name, NULL, 10);
		count += !!snapshots[count].tid;
	}
	alarm(SNAPSHOT_SECONDS);
	take_snapshots(snapshots, count, unwinding.memory);
	python = runs_python(user->pid) ? ask_py_spy(user->pid) : NULL;
	alarm(0);
	if (!confined_become(user->uid, user->gid))
		_exit(0);
	unwind_all(&unwinding, snapshots, count);
	while (next_python_stack(&python, &record))
		answer(&record);
	_exit(0);
}

/* Returns whether it is a stack. */
static bool take_answer(struct program *program, union ibtap_any_record *record, uint32_t look)
{
	struct symbols *symbols = program->source->symbols;
	bool is_stack = record->head.type == IBTAP_EVENT_thread_stack;
	size_t depth;

	if (is_stack) {
		const uint64_t *stack = ibtap_record_tail(&record->head, &depth);

		IBTAP_SET(&record->thread_stack, thread_stack, look, look);
		symbols_add_stack(symbols, program->code, stack, depth);
	} else if (record->head.type == IBTAP_EVENT_python_stack) {
		IBTAP_SET(&record->python_stack, python_stack, look, look);
	} else if (record->head.type == IBTAP_EVENT_module &&
		   !symbols_has_file(program->code, &record->module)) {
		symbols_add_file(symbols, program->code, &record->module);
	} else {
		return false;
	}
	record->head.origin = program->origin;
	record->head.ts = ibtap_now();
	puller_emit(program->source->base.puller, &record->head);
	return is_stack;
}

static void collect_stacks(struct program *program, struct confined child, uint32_t look)
{
	union ibtap_any_record record;
	unsigned int count = 0, missed = 0;
	bool has_python = false;
	char path[PATH_MAX];

	while (confined_read(&child, &record, sizeof(record)) && ibtap_well_formed(&record.head)) {
		has_python |= record.head.type == IBTAP_EVENT_python_stack;
		if (record.head.type == IBTAP_EVENT_thread_stack &&
		    !IBTAP_TAIL_BYTES(&record.thread_stack))
			missed++;
		else
			count += take_answer(program, &record, look);
	}
	confined_end(&child);
	if (missed && !look)
		PROGRAM_NOTICE(
			program, LEFT_OUT, "gave no call stack of %u of its threads: %s", missed,
			"they got no CPU, or could not be stopped without harm; use sudo, or set kernel.perf_event_paranoid to 2");
	else if (!count && !look)
		PROGRAM_NOTICE(
			program, LEFT_OUT, "gave no call stack: %s",
			"this user may not trace it; use sudo, or set kernel.yama.ptrace_scope to 0");
	if (count && !has_python && !look && runs_python(program->origin.pid))
		PROGRAM_NOTICE(
			program, LEFT_OUT, "gave no Python frames: %s",
			path_find_program(path, "py-spy")
				? "py-spy could not read it; py-spy dump --pid tells why"
				: "they need py-spy on the PATH; get it with pip install py-spy, or from conda-forge");
	if (count + missed == THREADS_MAX && !look)
		PROGRAM_NOTICE(program, LEFT_OUT, "has stacks of its first %d threads only",
			       THREADS_MAX);
}

void emit_stacks(struct program *programs, uint32_t look)
{
	struct program *next = programs;

	while (next && !stop_signal) {
		struct program *asked[PROCESSES_AT_ONCE];
		struct confined children[PROCESSES_AT_ONCE];
		size_t count = 0;

		for (; next && count < PROCESSES_AT_ONCE; next = next->next) {
			if (next->ended)
				continue;
			asked[count] = next;
			children[count++] = confined_start(work, next);
		}
		for (size_t i = 0; i < count; i++)
			collect_stacks(asked[i], children[i], look);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * When each open command started, and which process issued it. One CPU at a time works on a
 * command, so no lock is needed. A script's probe on a tracepoint runs before our callback there.
 */
#ifndef IBTAP_KERNEL_COMMAND_TIMES_C
#define IBTAP_KERNEL_COMMAND_TIMES_C

#include "commands.c"
#include "slots.h"

#define _IB_OPEN_COMMAND_BITS 17

struct _ib_issuer {
	u32 pid;
	char name[TASK_COMM_LEN];
};

struct _ib_open_command {
	u64 time; /* when its slot was last written */
	u32 id;
	bool has_started;
	struct _ib_issuer issuer;
};

static struct {
	u64 objects[_IB_SLOTS_OF(_IB_OPEN_COMMAND_BITS)];
	struct _ib_open_command commands[_IB_SLOTS_OF(_IB_OPEN_COMMAND_BITS)];
} * _ib_open;

/* Since Linux 6.5. It runs in the task that issues a request, which may not be the one to send it.
 */
static struct _ib_tracepoint _ib_block_start = { NULL, "block_io_start" };

static void _ib_describe_task(struct _ib_issuer *issuer, const struct task_struct *task)
{
	issuer->pid = task->tgid;
	strscpy(issuer->name, task->group_leader->comm, sizeof(issuer->name));
}

/* A command that is given up with its connection leaves its slot behind, so the oldest must go. */
static noinline int _ib_take_oldest_slot(u64 object)
{
	int first = hash_64(object, _IB_OPEN_COMMAND_BITS), oldest = first, slot;
	u64 holder;

	for (slot = first; slot < first + _IB_SLOT_REACH; slot++)
		if (_ib_open->commands[slot].time < _ib_open->commands[oldest].time)
			oldest = slot;
	holder = READ_ONCE(_ib_open->objects[oldest]);
	if (cmpxchg(&_ib_open->objects[oldest], holder, object) != holder)
		return -1;
	_ib_open->commands[oldest] = (struct _ib_open_command){};
	return oldest;
}

/* NULL if there is no room. */
static struct _ib_open_command *_ib_open_command(const void *object)
{
	int slot = _ib_get_slot(_ib_open->objects, _IB_OPEN_COMMAND_BITS, (uintptr_t)object);

	if (slot < 0)
		slot = _ib_take_oldest_slot((uintptr_t)object);
	return slot < 0 ? NULL : &_ib_open->commands[slot];
}

static struct _ib_open_command *_ib_find_command(const struct _ib_command *command)
{
	int slot =
		_ib_find_slot(_ib_open->objects, _IB_OPEN_COMMAND_BITS, (uintptr_t)command->object);

	return slot < 0 ? NULL : &_ib_open->commands[slot];
}

static void _ib_hear_block_start(void *place, const void *argument)
{
	const struct module *module = READ_ONCE(_ib_roles[IBTAP_ROLE_NVME_HOST].module);
	const struct request *request = argument;
	const struct request_queue *disk = _IB_GET(request, q);
	struct _ib_open_command *open;

	if (!module || !within_module((unsigned long)_IB_GET(disk, mq_ops), module))
		return;
	open = _ib_open_command(request);
	if (!open)
		return;
	*open = (struct _ib_open_command){ .time = ktime_get_mono_fast_ns() };
	if (in_task())
		_ib_describe_task(&open->issuer, current);
fault:
	return;
}

static void _ib_start_command(const struct _ib_command *command)
{
	struct _ib_open_command *open = _ib_open_command(command->object);

	/* An NFS call that is sent again has been waited for since its first time. */
	if (!open || (command->record.role == IBTAP_ROLE_NFS_CLIENT && open->has_started &&
		      open->id == command->record.id))
		return;
	open->time = ktime_get_mono_fast_ns();
	open->id = command->record.id;
	open->has_started = true;
	if (!_ib_block_start.callbacks[0] && in_task())
		_ib_describe_task(&open->issuer, current);
}

static void _ib_time_command(const struct _ib_command *command)
{
	struct _ib_open_command *open;

	if (!command)
		return;
	if (command->record.head.type == IBTAP_EVENT_command_start)
		return _ib_start_command(command);
	open = _ib_find_command(command);
	if (!open)
		return;
	*open = (struct _ib_open_command){};
	_ib_release_slot(_ib_open->objects, open - _ib_open->commands);
}

/* For a probe on its end. -1 if its start was not seen. */
static __maybe_unused s64 _ib_command_latency(const struct _ib_command *command)
{
	const struct _ib_open_command *open = _ib_find_command(command);

	if (!open || !open->has_started || open->id != command->record.id)
		return -1;
	return max_t(s64, ktime_get_mono_fast_ns() - open->time, 0);
}

static void _ib_find_nfs_issuer(struct _ib_issuer *issuer, const struct rpc_task *call)
{
	const struct task_struct *task;

	issuer->pid = _IB_GET(call, tk_owner);
	rcu_read_lock();
	task = pid_task(find_pid_ns(issuer->pid, &init_pid_ns), PIDTYPE_PID);
	if (task)
		_ib_describe_task(issuer, task);
	rcu_read_unlock();
fault:
	return;
}

/* All zeros if it is not known. */
static __maybe_unused struct _ib_issuer _ib_issuer_of(const struct _ib_command *command)
{
	const struct _ib_open_command *open = _ib_find_command(command);
	struct _ib_issuer issuer = {};

	if (command->record.role == IBTAP_ROLE_NFS_CLIENT)
		_ib_find_nfs_issuer(&issuer, command->object);
	else if (command->record.role != IBTAP_ROLE_NVME_HOST)
		return issuer;
	else if (open)
		issuer = open->issuer;
	else if (!_ib_block_start.callbacks[0] && in_task() &&
		 command->record.head.type == IBTAP_EVENT_command_start)
		_ib_describe_task(&issuer, current);
	return issuer;
}

/* Defined again for the functions that ask for the issuer. */
static bool _ib_wants_issuers;

static void _ib_command_times_probed(const char *function, bool on_return)
{
	const struct _ib_role *host = &_ib_roles[IBTAP_ROLE_NVME_HOST];

	if (_ib_wants_issuers &&
	    (_ib_probes_role(function, host, false) || _ib_probes_role(function, host, true)))
		_ib_tracepoint_on(&_ib_block_start, _ib_hear_block_start, false);
}

static int _ib_command_times_start(void)
{
	_ib_open = _ib_allocate_table(sizeof(*_ib_open), "timing commands");
	_ib_take_command = _ib_time_command;
	return _ib_open ? 0 : -ENOMEM;
}

/* commands.c has stopped already. */
static void _ib_command_times_stop(void)
{
	if (_ib_block_start.callbacks[0]) {
		_ib_tracepoint_off(&_ib_block_start);
		tracepoint_synchronize_unregister();
	}
	vfree(_ib_open);
}

static const struct _ib_part *_ib_command_times_part = &(const struct _ib_part){
	.start = _ib_command_times_start,
	.stop = _ib_command_times_stop,
	.probed = _ib_command_times_probed,
};

#endif

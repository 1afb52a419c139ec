/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Follows the modules whose commands are traced, and turns their tracepoints on and off. */
#ifndef IBTAP_KERNEL_COMMANDS_C
#define IBTAP_KERNEL_COMMANDS_C

#include "command_nfs.h"
#include "command_nvme.h"
#include "lifecycle.c"
#include "owner.h"
#include "tracepoints.c"

#define _IB_MEMBERS(list) list, ARRAY_SIZE(list)

/* By IBTAP_ROLE_*. */
static struct _ib_role {
	const char *module_name, *title;
	const struct _ib_member *members;
	size_t member_count;
	enum _ib_reading (*read)(struct _ib_command *command, const struct module *module,
				 const void *argument, bool is_done);
	struct _ib_tracepoint points[2]; /* by is_done */
	bool (*describe)(struct ibtap_qp_role_record *record, const struct ib_qp *qp);

	bool is_wanted; /* its offsets, at least */
	/* By is_done: the script has a probe there; _ib_take_command gets it. */
	bool is_probed[2], is_heard[2];

	bool has_failed;	     /* with the module that is loaded */
	const struct module *module; /* NULL unless the offsets are known */
	bool is_traced;
} _ib_roles[] = {
	[IBTAP_ROLE_NVME_HOST] = { "nvme_rdma",
				   "the NVMe host's commands",
				   _IB_MEMBERS(_ib_nvme_host_members),
				   _ib_read_nvme_host,
				   { { "nvme_core", "nvme_setup_cmd" },
				     { "nvme_core", "nvme_complete_rq" } },
				   _ib_describe_nvme_host },
	[IBTAP_ROLE_NVME_TARGET] = { "nvmet_rdma",
				     "the NVMe target's commands",
				     _IB_MEMBERS(_ib_nvme_target_members),
				     _ib_read_nvme_target,
				     { { "nvmet", "nvmet_req_init" },
				       { "nvmet", "nvmet_req_complete" } },
				     _ib_describe_nvme_target },
	[IBTAP_ROLE_NFS_CLIENT] = { "rpcrdma",
				    "the NFS client's calls",
				    _IB_MEMBERS(_ib_nfs_client_members),
				    _ib_read_nfs_client,
				    { { "rpcrdma", "xprtrdma_post_send" },
				      { "sunrpc", "rpc_task_end" } } },
	[IBTAP_ROLE_NFS_SERVER] = { "rpcrdma",
				    "the NFS server's calls",
				    _IB_MEMBERS(_ib_nfs_server_members),
				    _ib_read_nfs_server,
				    { { "sunrpc", "svc_process" },
				      { "sunrpc", "svc_stats_latency" } } },
};

#define _ib_for_each_role(role)                                                                 \
	for (role = _ib_roles + IBTAP_ROLE_NVME_HOST; role < _ib_roles + ARRAY_SIZE(_ib_roles); \
	     role++)

/*
 * Takes commands straight from the tracepoints, for the recorder or command_times.c. It gets NULL
 * for one that cannot be read. Interrupts are off.
 */
static void (*_ib_take_command)(const struct _ib_command *command);

/* 0 if it has none. */
static __maybe_unused u32 _ib_role_of(const struct ib_qp *qp)
{
	const struct _ib_role *role;

	_ib_for_each_role(role) {
		if (!_ib_belongs_to_module(_IB_QP, qp, role->module_name))
			continue;
		return role == &_ib_roles[IBTAP_ROLE_NFS_CLIENT] && _ib_is_nfs_server(qp)
			       ? IBTAP_ROLE_NFS_SERVER
			       : role - _ib_roles;
	}
	return 0;
}

/* Whether a probe on this function is one on that end of the role's commands. */
static bool _ib_probes_role(const char *function, const struct _ib_role *role, bool is_done)
{
	size_t prefix = str_has_prefix(function, "__traceiter_");

	return prefix && !strcmp(function + prefix, role->points[is_done].name);
}

static enum _ib_reading _ib_read_command(struct _ib_command *command, u32 role,
					 const void *argument, bool is_done)
{
	const struct module *module = smp_load_acquire(&_ib_roles[role].module);

	if (!module)
		return _IB_NOT_RDMA;
	*command = (struct _ib_command){ .object = argument,
					 .record.head = {
						 .absent = IBTAP_ALL_FIELDS(command),
						 .type = is_done ? IBTAP_EVENT_command_done
								 : IBTAP_EVENT_command_start } };
	_IB_NOTE(command, role, role);
	return _ib_roles[role].read(command, module, argument, is_done);
}

static void _ib_hear_command(void *place, const void *argument)
{
	u32 role = ((char *)place - (char *)_ib_roles) / sizeof(*_ib_roles);
	struct _ib_command command;
	enum _ib_reading reading;
	unsigned long flags;

	reading = _ib_read_command(&command, role, argument,
				   place == _ib_roles[role].points[true].callbacks);
	if (reading == _IB_NOT_RDMA)
		return;
	local_irq_save(flags);
	_ib_take_command(reading == _IB_READ ? &command : NULL);
	local_irq_restore(flags);
}

static void _ib_untrace_role(struct _ib_role *role)
{
	_ib_tracepoint_off(&role->points[false]);
	_ib_tracepoint_off(&role->points[true]);
	WRITE_ONCE(role->is_traced, false);
}

static const char *_ib_trace_role(struct _ib_role *role)
{
	size_t end;

	/* The end comes first, so that no command is seen to start and then left open. */
	for (end = ARRAY_SIZE(role->points); end--;) {
		if (!role->is_heard[end] && !role->is_probed[end])
			continue;
		if (!_ib_tracepoint_on(&role->points[end],
				       role->is_heard[end] ? _ib_hear_command : NULL,
				       role->is_probed[end])) {
			_ib_untrace_role(role);
			return "their tracepoints cannot be used";
		}
		WRITE_ONCE(role->is_traced, true);
	}
	return NULL;
}

/* Call it again when more is wanted. */
static void _ib_start_role(struct _ib_role *role, const struct module *module)
{
	const char *problem =
		role->module ? NULL
			     : _ib_btf_offsets(module->name, role->members, role->member_count);

	if (!problem) {
		if (role == &_ib_roles[IBTAP_ROLE_NVME_HOST])
			_ib_find_nvme_handlers();
		smp_store_release(&role->module, module);
		problem = _ib_trace_role(role);
	}
	role->has_failed = problem;
	if (problem)
		_ib_tell(IBTAP_NOTICE_NOT_COVERED, NULL,
			 "%s cannot be read, and only their keys show them: %s", role->title,
			 problem);
}

/* Those of one module, or all for NULL. */
static void _ib_stop_roles(const struct module *module)
{
	struct _ib_role *role;
	bool has_stopped = false;

	_ib_for_each_role(role) {
		if (!role->module || (module && role->module != module))
			continue;
		_ib_untrace_role(role);
		WRITE_ONCE(role->module, NULL);
		has_stopped = true;
	}
	if (has_stopped)
		tracepoint_synchronize_unregister();
}

static void _ib_commands_module_changed(struct module *module, enum module_state state)
{
	struct _ib_role *role;

	if (state == MODULE_STATE_GOING)
		_ib_stop_roles(module);
	_ib_for_each_role(role) {
		if (strcmp(module->name, role->module_name))
			continue;
		if (state == MODULE_STATE_GOING)
			role->has_failed = false;
		if (state == MODULE_STATE_LIVE && role->is_wanted && !role->has_failed)
			_ib_start_role(role, module);
	}
}

static void _ib_commands_probed(const char *function, bool on_return)
{
	struct _ib_role *role;
	int is_done;

	_ib_for_each_role(role) {
		for (is_done = 0; is_done < 2; is_done++) {
			if (role->is_probed[is_done] || !_ib_probes_role(function, role, is_done))
				continue;
			role->is_wanted = role->is_probed[is_done] = true;
			role->is_heard[false] = role->is_heard[true] = _ib_take_command;
			_ib_replay_load(role->module_name, _ib_commands_module_changed);
		}
	}
}

/* Defined again by storage_names.c, which reads NVMe's structs without a probe on commands. */
static bool _ib_wants_nvme_offsets;

/* The command that a script's probe is on. */
static struct _ib_command __percpu *_ib_probed_command;

static int _ib_commands_start(void)
{
	struct _ib_role *role;

	_ib_probed_command = alloc_percpu(struct _ib_command);
	if (!_ib_probed_command)
		return -ENOMEM;

	_ib_for_each_role(role) {
		role->is_wanted |= _ib_wants_nvme_offsets && role->describe;
		_ib_replay_load(role->module_name, _ib_commands_module_changed);
	}
	return 0;
}

static void _ib_commands_stop(void)
{
	_ib_stop_roles(NULL);
	free_percpu(_ib_probed_command);
}

static const struct _ib_part *_ib_commands_part = &(const struct _ib_part){
	.start = _ib_commands_start,
	.stop = _ib_commands_stop,
	.module_changed = _ib_commands_module_changed,
	.probed = _ib_commands_probed,
};

#endif

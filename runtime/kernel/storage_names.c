/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The names that an administrator knows, and the block request, of what a script's probe is about.
 */
#ifndef IBTAP_KERNEL_STORAGE_NAMES_C
#define IBTAP_KERNEL_STORAGE_NAMES_C

#include "../abi/kernel_users.h"
#include "commands.c"
#include "script.h"

static bool _ib_wants_nvme_offsets = true;

/* Such as "NFS server"; NULL for an owner that has no such name. */
static const char *_ib_role_name(const struct ib_qp *qp)
{
	u32 role = _ib_role_of(qp);
	size_t i;

	for (i = 0; !role && i < ARRAY_SIZE(ibtap_kernel_users); i++)
		if (ibtap_kernel_users[i].module &&
		    _ib_belongs_to_module(_IB_QP, qp, ibtap_kernel_users[i].module))
			role = i;
	return ibtap_kernel_users[role].role;
}

/* What the recorder would record of it. False if it is no NVMe queue, or cannot be read. */
static bool _ib_describe_queue(struct ibtap_qp_role_record *record, const struct ib_qp *qp)
{
	const struct _ib_role *role = &_ib_roles[_ib_role_of(qp)];

	record->head.absent = IBTAP_ALL_FIELDS(qp_role);
	return role->describe && smp_load_acquire(&role->module) && role->describe(record, qp);
}

/* As `ibtap report` has it. False if it has only its owner's. */
static __maybe_unused bool _ib_name_qp(char *text, size_t size, const struct ib_qp *qp)
{
	const char *role = _ib_role_name(qp);
	struct ibtap_qp_role_record queue;
	int length;

	if (!role || !_ib_describe_queue(&queue, qp))
		return role && strscpy(text, role, size) > 0;
	length = IBTAP_HAS(&queue, qp_role, controller)
			 ? scnprintf(text, size, "nvme%u", queue.controller)
			 : scnprintf(text, size, "%s", role);
	if (queue.queue)
		scnprintf(text + length, size - length, " queue %u", queue.queue);
	else
		scnprintf(text + length, size - length, " admin queue");
	return true;
}

/* NULL for what belongs to no request, such as a receive. */
static const struct request *_ib_request_of_id(const struct ib_qp *qp, u64 wr_id)
{
	const struct ib_cqe *cqe = (const void *)(uintptr_t)wr_id;
	unsigned long handler;
	size_t i;

	if (!_ib_belongs_to_module(_IB_QP, qp, "nvme_rdma") ||
	    !smp_load_acquire(&_ib_roles[IBTAP_ROLE_NVME_HOST].module))
		return NULL;
	handler = (unsigned long)_IB_GET(cqe, done);
	for (i = 0; handler && i < ARRAY_SIZE(_ib_nvme_handlers); i++)
		if (handler == _ib_nvme_handlers[i].address)
			return (const struct request *)(uintptr_t)(wr_id -
								   *_ib_nvme_handlers[i].offset) -
			       1;
fault:
	return NULL;
}

/* `batch` is a poll's completions, or a post's requests; NULL at a post's return. May give NULL. */
static __maybe_unused const struct request *_ib_nvme_request(const struct _ib_hit *hit,
							     const void *batch)
{
	const struct _ib_command *command = _ib_command_of(hit);
	const struct ib_wc *wc = (const struct ib_wc *)batch + hit->index;
	const struct ib_send_wr *wr = batch;

	if (command)
		return command->record.role == IBTAP_ROLE_NVME_HOST ? command->object : NULL;
	if (hit->event == IBTAP_EVENT_post_send)
		return _ib_request_of_id(hit->object, _IB_GET(wr, wr_id));
	if (hit->event == IBTAP_EVENT_completion && hit->index >= 0)
		return _ib_request_of_id(_IB_GET(wc, qp), _IB_LOAD(wc->wr_id));
fault:
	return NULL;
}

#define _IB_NVME_REQUEST(function)                                                         \
	({                                                                                 \
		const struct _ib_hit *_ib_probed = _IB_REQUIRE_HIT(function);              \
		bool _ib_polls = _ib_probed->event == IBTAP_EVENT_completion;              \
                                                                                           \
		_ib_nvme_request(_ib_probed, _ib_polls	       ? (void *)_IB_ARGUMENT(2)   \
					     : _IB_RETURNING() ? NULL                      \
							       : (void *)_IB_ARGUMENT(1)); \
	})

/* With multipath, a request is on the hidden disk nvme0c1n1, which is a path to nvme0n1. */
static __maybe_unused void _ib_name_nvme_disk(char text[DISK_NAME_LEN],
					      const struct request *request)
{
	const struct request_queue *queue = _IB_GET(request, q);
	const void *namespace = _IB_GET(queue, queuedata);
	const struct gendisk *disk = _IB_POINTER_AT(namespace, _ib_nvme_host.disk);
	unsigned int subsystem, controller, number;

	if (_ib_peek_string(text, disk->disk_name, DISK_NAME_LEN) &&
	    sscanf(text, "nvme%uc%un%u", &subsystem, &controller, &number) == 3)
		snprintf(text, DISK_NAME_LEN, "nvme%un%u", subsystem, number);
fault:
	return;
}

/* Of the running probe's command; all unknown unless that is an NFS call. */
static __maybe_unused struct _ib_nfs_arguments _ib_nfs_arguments_of(const struct _ib_hit *hit)
{
	const struct _ib_command *command = _ib_command_of(hit);
	struct _ib_nfs_arguments arguments = { .offset = -1 };

	if (command && command->record.role == IBTAP_ROLE_NFS_SERVER)
		_ib_read_served_arguments(&arguments, command->object);
	else if (command && command->record.role == IBTAP_ROLE_NFS_CLIENT)
		_ib_read_sent_arguments(
			&arguments, _IB_GET((const struct rpc_task *)command->object, tk_rqstp));
fault:
	return arguments;
}

#endif

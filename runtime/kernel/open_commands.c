/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Lists the commands that a host has in flight on a QP, from the block layer's tags and from the
 * RPC client's calls that await a reply. It takes no lock, so each walk is bounded and each read
 * checked.
 */
#ifndef IBTAP_KERNEL_OPEN_COMMANDS_C
#define IBTAP_KERNEL_OPEN_COMMANDS_C

#include <linux/version.h>

#include "capture_storage.c"

/* No NVMe-oF queue is deeper, and no NFS server gives more credits. */
#define _IB_OPEN_COMMANDS_MAX 1024
#define _IB_TREE_DEPTH_MAX 24

struct _ib_listing {
	struct _ib_cpu *cpu;
	const struct ib_qp *qp;
	u64 time; /* from before the first read, so that the end of a listed command comes later */
};

static bool _ib_read_open_command(struct _ib_command *command, const struct _ib_listing *listing,
				  u32 role, const void *argument)
{
	return _ib_read_command(command, role, argument, false) == _IB_READ &&
	       command->qp == listing->qp;
}

static void _ib_list_command(const struct _ib_listing *listing, const struct _ib_command *command)
{
	int ring = _ib_control_only ? IBTAP_RING_CONTROL : IBTAP_RING_DATA;
	struct ibtap_command_record *record =
		_IB_BEGIN(listing->cpu, ring, command, _IB_QP, listing->qp);

	record->head.ts = listing->time;
	_ib_copy_command(record, command);
	_ib_end(listing->cpu, ring, record, IBTAP_EVENT_command_existing, sizeof(*record),
		record->qp_num);
fault:
	return;
}

/* Before Linux 5.16, the tags are private to the block layer. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 16, 0)
static void _ib_list_request(const struct _ib_listing *listing, const struct request *request)
{
	unsigned long deadline = _IB_GET(request, deadline);
	struct _ib_command command;

	if (_IB_LOAD(request->state) != MQ_RQ_IN_FLIGHT ||
	    !_ib_read_open_command(&command, listing, IBTAP_ROLE_NVME_HOST, request))
		return;
	/* Only a request that counts in a disk's statistics has a time of its own. */
	if (!IBTAP_HAS(&command.record, command, queued_ns))
		IBTAP_SET(&command.record, command, queued_ns,
			  jiffies_to_nsecs(
				  max_t(long, 0, jiffies - deadline + _IB_LOAD(request->timeout))));
	/* Its send and its reply each hold a reference. */
	if (_IB_AT(int, request + 1, _ib_nvme_host.references) < 2) {
		command.record.wr_id = 0;
		command.record.head.absent |= IBTAP_BIT(command, wr_id);
	}
	/* The request may have been used again meanwhile. */
	smp_rmb();
	if (_IB_LOAD(request->state) == MQ_RQ_IN_FLIGHT && _IB_LOAD(request->deadline) == deadline)
		_ib_list_command(listing, &command);
fault:
	return;
}

static void _ib_list_nvme_commands(const struct _ib_listing *listing)
{
	const char *queue = _IB_LOAD(listing->qp->qp_context);
	const char *owner = _IB_POINTER_AT(queue, _ib_nvme_host.owner);
	u32 number = (queue - (const char *)_IB_POINTER_AT(owner, _ib_nvme_host.queues)) /
		     _ib_nvme_host.queue_size;
	const struct blk_mq_tag_set *set =
		(const void *)(owner + (number ? _ib_nvme_host.tags : _ib_nvme_host.admin_tags));
	u32 index = number ? number - 1 : 0, count, tag;
	const struct blk_mq_tags *tags;
	const void *requests;

	if (index >= _IB_GET(set, nr_hw_queues))
		return;
	tags = _IB_POINTER_AT(_IB_POINTER_AT(&set->tags, 0), index * sizeof(void *));
	count = min_t(u32, _IB_GET(tags, nr_tags), _IB_OPEN_COMMANDS_MAX);
	requests = _IB_LOAD(tags->rqs);
	for (tag = 0; tag < count; tag++) {
		const struct request *request = _IB_POINTER_AT(requests, tag * sizeof(void *));

		/* A tag that is free still leads to its latest request. */
		if (request && _IB_GET(request, tag) == tag)
			_ib_list_request(listing, request);
	}
fault:
	return;
}
#else
static void _ib_list_nvme_commands(const struct _ib_listing *listing)
{
}
#endif

static void _ib_list_call(const struct _ib_listing *listing, const struct rpc_rqst *call)
{
	const struct rpc_task *task = _IB_GET(call, rq_task);
	struct _ib_command command;

	if (!_IB_LOAD(call->rq_ntrans) ||
	    !_ib_read_open_command(&command, listing, IBTAP_ROLE_NFS_CLIENT,
				   (const char *)call - _ib_nfs_client.slot))
		return;
	/* The call may have ended meanwhile. */
	smp_rmb();
	if (_IB_GET(task, tk_rqstp) == call &&
	    _IB_LOAD(task->tk_runstate) & BIT(RPC_TASK_NEED_RECV) &&
	    be32_to_cpu(_IB_LOAD(call->rq_xid)) == command.record.id)
		_ib_list_command(listing, &command);
fault:
	return;
}

static void _ib_list_nfs_calls(const struct _ib_listing *listing)
{
	const struct ib_cq *cq = _IB_LOAD(listing->qp->recv_cq);
	const struct rpc_xprt *transport = _IB_GET(cq, cq_context);
	const struct rb_node *node = _IB_GET(transport, recv_queue.rb_node);
	const struct rb_node *later[_IB_TREE_DEPTH_MAX];
	u32 depth = 0, left;

	for (left = _IB_OPEN_COMMANDS_MAX; node && left; left--) {
		const struct rb_node *right = _IB_GET(node, rb_right);

		_ib_list_call(listing, container_of(node, struct rpc_rqst, rq_recv));
		if (right && depth < ARRAY_SIZE(later))
			later[depth++] = right;
		node = _IB_LOAD(node->rb_left) ?: depth ? later[--depth] : NULL;
	}
fault:
	return;
}

static void _ib_list_open_commands(struct _ib_cpu *cpu, const struct ib_qp *qp)
{
	const struct _ib_listing listing = { cpu, qp, _ib_now(&cpu->clock) };
	u32 role = _ib_role_of(qp);

	if (!role || !smp_load_acquire(&_ib_roles[role].module))
		return;
	if (role == IBTAP_ROLE_NVME_HOST)
		_ib_list_nvme_commands(&listing);
	if (role == IBTAP_ROLE_NFS_CLIENT)
		_ib_list_nfs_calls(&listing);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reading NFS's calls over RDMA, at both ends. No data is read. */
#ifndef IBTAP_KERNEL_COMMAND_NFS_H
#define IBTAP_KERNEL_COMMAND_NFS_H

#include <linux/nfs_fs.h>
#include <linux/sunrpc/svc_xprt.h>

#include "btf.c"
#include "command.h"
#include "nfs_arguments.h"

static struct {
	int slot, endpoint, id;
} _ib_nfs_client;

static const struct _ib_member _ib_nfs_client_members[] = {
	{ "rpcrdma_req", "rl_slot", &_ib_nfs_client.slot },
	{ "rpcrdma_xprt", "rx_ep", &_ib_nfs_client.endpoint },
	{ "rpcrdma_ep", "re_id", &_ib_nfs_client.id },
};

static struct {
	int qp, receive;
} _ib_nfs_server;

static const struct _ib_member _ib_nfs_server_members[] = {
	{ "svcxprt_rdma", "sc_qp", &_ib_nfs_server.qp },
	{ "svc_rdma_recv_ctxt", "rc_cqe", &_ib_nfs_server.receive },
};

static void _ib_name_procedure(struct _ib_command *command, const char *name)
{
	char whole[IBTAP_NAME_SIZE + 2];

	if (_ib_peek_string(whole, name, sizeof(whole)))
		_ib_name_operation(command, whole);
}

/* Only READ and WRITE have these flags. A read may get less than it asked for. */
static bool _ib_note_payload(struct _ib_command *command, const struct rpc_task *task,
			     const struct rpc_rqst *call, bool is_done)
{
	const struct nfs_pgio_res *result = _IB_LOAD(task->tk_msg.rpc_resp);
	u64 bytes = 0;

	if (_IB_LOAD(call->rq_snd_buf.flags) & XDRBUF_WRITE)
		bytes = _IB_LOAD(call->rq_snd_buf.page_len);
	else if (_IB_LOAD(call->rq_rcv_buf.flags) & XDRBUF_READ)
		bytes = is_done ? _IB_GET(result, count) : _IB_LOAD(call->rq_rcv_buf.page_len);
	_IB_NOTE(command, bytes, bytes);
	return true;
fault:
	return false;
}

/* The argument is a struct rpcrdma_req at the start, and a struct rpc_task at the end. */
static enum _ib_reading _ib_read_nfs_client(struct _ib_command *command,
					    const struct module *module, const void *argument,
					    bool is_done)
{
	const struct rpc_task *task = argument;
	const struct rpc_rqst *call =
		is_done ? _IB_GET(task, tk_rqstp)
			: (const void *)((const char *)argument + _ib_nfs_client.slot);
	const struct rpc_procinfo *procedure;
	const struct rpc_xprt *transport;
	const struct rdma_cm_id *id;
	const void *endpoint;

	/* One with no buffer is the reply to a server's callback. */
	if (!call || !_IB_GET(call, rq_buffer))
		return _IB_NOT_RDMA;
	transport = _IB_LOAD(call->rq_xprt);
	/* A server's transport for callbacks has no endpoint. */
	if (!within_module((unsigned long)_IB_GET(transport, ops), module) ||
	    !(endpoint = _IB_POINTER_AT(transport, _ib_nfs_client.endpoint)))
		return _IB_NOT_RDMA;
	task = _IB_LOAD(call->rq_task);
	command->object = task;
	procedure = _IB_GET(task, tk_msg.rpc_proc);
	_IB_NOTE(command, id, be32_to_cpu(_IB_LOAD(call->rq_xid)));
	_ib_name_procedure(command, _IB_GET(procedure, p_name) ?: "NULL");
	if (!_ib_note_payload(command, task, call, is_done))
		return _IB_FAULTED;
	if (is_done) {
		int status = _IB_LOAD(task->tk_status);

		_IB_NOTE(command, error, max(-status, 0));
		_IB_NOTE(command, is_cancelled, !_IB_LOAD(call->rq_reply_bytes_recvd));
	} else {
		_ib_note_queued(command, _IB_LOAD(task->tk_start));
	}
	id = _IB_POINTER_AT(endpoint, _ib_nfs_client.id);
	return id ? _ib_set_command_qp(command, _IB_GET(id, qp)) : _IB_NOT_RDMA;
fault:
	return _IB_FAULTED;
}

static enum _ib_reading _ib_read_nfs_server(struct _ib_command *command,
					    const struct module *module, const void *argument,
					    bool is_done)
{
	const struct svc_rqst *call = argument;
	const struct svc_xprt *transport = _IB_GET(call, rq_xprt);
	const struct svc_procedure *procedure = _IB_LOAD(call->rq_procinfo);
	uintptr_t receive = (uintptr_t)_IB_LOAD(call->rq_xprt_ctxt);
	struct _ib_nfs_arguments asked;

	if (!transport || !within_module((unsigned long)_IB_GET(transport, xpt_ops), module))
		return _IB_NOT_RDMA;
	_IB_NOTE(command, id, be32_to_cpu(_IB_LOAD(call->rq_xid)));
	_ib_read_served_arguments(&asked, call);
	_IB_NOTE(command, bytes, asked.count);
	/* In NFSv4 every procedure is COMPOUND. */
	if (asked.operation)
		_ib_name_operation(command, asked.operation);
	else if (procedure)
		_ib_name_procedure(command, _IB_GET(procedure, pc_name));
	if (!is_done && receive)
		_IB_NOTE(command, wr_id, receive + _ib_nfs_server.receive);
	return _ib_set_command_qp(command, _IB_POINTER_AT(transport, _ib_nfs_server.qp));
fault:
	return _IB_FAULTED;
}

#endif

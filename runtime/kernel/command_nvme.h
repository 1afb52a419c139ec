/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Reading NVMe-oF's commands and queues, at both ends. No data is read. */
#ifndef IBTAP_KERNEL_COMMAND_NVME_H
#define IBTAP_KERNEL_COMMAND_NVME_H

#include <linux/blk-mq.h>
#include <linux/nvme.h>

#include "btf.c"
#include "command.h"

/* What a host ends a command with when it has no connection. Their names have changed. */
#define _IB_NVME_HOST_PATH_ERROR 0x370
#define _IB_NVME_HOST_ABORTED 0x371

static struct {
	int command, status, send, registration, disk, qp, owner, queue_size, queues, controller,
		instance, references, tags, admin_tags;
} _ib_nvme_host;

static const struct _ib_member _ib_nvme_host_members[] = {
	{ "nvme_request", "cmd", &_ib_nvme_host.command },
	{ "nvme_request", "status", &_ib_nvme_host.status },
	{ "nvme_rdma_request", "sqe", &_ib_nvme_host.send },
	{ "nvme_rdma_request", "reg_cqe", &_ib_nvme_host.registration },
	{ "nvme_rdma_request", "ref", &_ib_nvme_host.references },
	{ "nvme_ns", "disk", &_ib_nvme_host.disk },
	{ "nvme_rdma_queue", "qp", &_ib_nvme_host.qp },
	{ "nvme_rdma_queue", "ctrl", &_ib_nvme_host.owner },
	{ "nvme_rdma_queue", NULL, &_ib_nvme_host.queue_size },
	{ "nvme_rdma_ctrl", "queues", &_ib_nvme_host.queues },
	{ "nvme_rdma_ctrl", "ctrl", &_ib_nvme_host.controller },
	{ "nvme_rdma_ctrl", "tag_set", &_ib_nvme_host.tags },
	{ "nvme_rdma_ctrl", "admin_tag_set", &_ib_nvme_host.admin_tags },
	{ "nvme_ctrl", "instance", &_ib_nvme_host.instance },
};

/* A send's wr_id is the address of a member of its request, which holds one of these functions. */
static struct {
	const char *symbol;
	const int *offset;
	unsigned long address;
} _ib_nvme_handlers[] = {
	{ "nvme_rdma:nvme_rdma_send_done", &_ib_nvme_host.send },
	{ "nvme_rdma:nvme_rdma_memreg_done", &_ib_nvme_host.registration },
	{ "nvme_rdma:nvme_rdma_sig_done", &_ib_nvme_host.registration },
	{ "nvme_rdma:nvme_rdma_inv_rkey_done", &_ib_nvme_host.registration },
};

static void _ib_find_nvme_handlers(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(_ib_nvme_handlers); i++)
		_ib_nvme_handlers[i].address = kallsyms_lookup_name(_ib_nvme_handlers[i].symbol);
}

static struct {
	int command, completion, transport, request, queue, qp, queue_id;
} _ib_nvme_target;

static const struct _ib_member _ib_nvme_target_members[] = {
	{ "nvmet_req", "cmd", &_ib_nvme_target.command },
	{ "nvmet_req", "cqe", &_ib_nvme_target.completion },
	{ "nvmet_req", "ops", &_ib_nvme_target.transport },
	{ "nvmet_rdma_rsp", "req", &_ib_nvme_target.request },
	{ "nvmet_rdma_rsp", "queue", &_ib_nvme_target.queue },
	{ "nvmet_rdma_queue", "qp", &_ib_nvme_target.qp },
	{ "nvmet_rdma_queue", "host_qid", &_ib_nvme_target.queue_id },
};

/* The numbers are the specification's. NULL for one that is not listed. */
static const char *_ib_nvme_operation(bool is_admin, u8 opcode, u8 fabrics_type)
{
	static const char *const io[] = {
		[0x00] = "FLUSH",
		[0x01] = "WRITE",
		[0x02] = "READ",
		[0x04] = "WRITE_UNCORRECTABLE",
		[0x05] = "COMPARE",
		[0x08] = "WRITE_ZEROES",
		[0x09] = "DATASET_MANAGEMENT",
		[0x0c] = "VERIFY",
		[0x0d] = "RESERVATION_REGISTER",
		[0x0e] = "RESERVATION_REPORT",
		[0x11] = "RESERVATION_ACQUIRE",
		[0x15] = "RESERVATION_RELEASE",
		[0x19] = "COPY",
		[0x79] = "ZONE_SEND",
		[0x7a] = "ZONE_RECEIVE",
		[0x7d] = "ZONE_APPEND",
	};
	static const char *const admin[] = {
		[0x02] = "GET_LOG_PAGE", [0x06] = "IDENTIFY",	  [0x08] = "ABORT",
		[0x09] = "SET_FEATURES", [0x0a] = "GET_FEATURES", [0x0c] = "ASYNC_EVENT",
		[0x18] = "KEEP_ALIVE",
	};
	static const char *const fabrics[] = {
		[0x00] = "PROPERTY_SET", [0x01] = "CONNECT",	  [0x04] = "PROPERTY_GET",
		[0x05] = "AUTH_SEND",	 [0x06] = "AUTH_RECEIVE",
	};

	if (opcode == nvme_fabrics_command)
		return fabrics_type < ARRAY_SIZE(fabrics) ? fabrics[fabrics_type] : NULL;
	if (is_admin)
		return opcode < ARRAY_SIZE(admin) ? admin[opcode] : NULL;
	return opcode < ARRAY_SIZE(io) ? io[opcode] : NULL;
}

static bool _ib_nvme_has_lba(u8 opcode)
{
	return opcode == nvme_cmd_read || opcode == nvme_cmd_write || opcode == nvme_cmd_compare ||
	       opcode == nvme_cmd_write_zeroes || opcode == nvme_cmd_write_uncor ||
	       opcode == nvme_cmd_verify || opcode == nvme_cmd_zone_append;
}

static bool _ib_read_nvme_command(struct _ib_command *command, const struct nvme_command *from,
				  bool is_admin)
{
	u8 opcode = _IB_GET(from, common.opcode);
	const char *name = _ib_nvme_operation(is_admin, opcode, _IB_LOAD(from->fabrics.fctype));

	_IB_NOTE(command, id, _IB_LOAD(from->common.command_id));
	_IB_NOTE(command, opcode, opcode);
	if (name)
		_ib_name_operation(command, name);
	if (is_admin || opcode == nvme_fabrics_command)
		return true;
	_IB_NOTE(command, nsid, le32_to_cpu(_IB_LOAD(from->common.nsid)));
	if (_ib_nvme_has_lba(opcode))
		_IB_NOTE(command, lba, le64_to_cpu(_IB_LOAD(from->rw.slba)));
	return true;
fault:
	return false;
}

/* The length of any other request is that of a range, of which nothing is sent. */
static bool _ib_request_has_data(u32 operation)
{
	return operation == REQ_OP_READ || operation == REQ_OP_WRITE ||
	       operation == REQ_OP_ZONE_APPEND || operation == REQ_OP_DRV_IN ||
	       operation == REQ_OP_DRV_OUT;
}

static enum _ib_reading _ib_read_nvme_host(struct _ib_command *command, const struct module *module,
					   const void *argument, bool is_done)
{
	const struct request *request = argument;
	const struct request_queue *disk = _IB_GET(request, q);
	const void *private = request + 1, *queue;
	const struct blk_mq_hw_ctx *hardware;
	const struct ib_qp *qp;
	u16 status;

	if (!within_module((unsigned long)_IB_GET(disk, mq_ops), module))
		return _IB_NOT_RDMA;
	hardware = _IB_LOAD(request->mq_hctx);
	queue = _IB_GET(hardware, driver_data);
	if (!_ib_read_nvme_command(command, _IB_POINTER_AT(private, _ib_nvme_host.command),
				   !_IB_LOAD(disk->queuedata)))
		return _IB_FAULTED;
	_IB_NOTE(command, bytes,
		 _ib_request_has_data(_IB_LOAD(request->cmd_flags) & REQ_OP_MASK)
			 ? _IB_LOAD(request->__data_len)
			 : 0);
	if (is_done) {
		status = _IB_AT(u16, private, _ib_nvme_host.status);
		_IB_NOTE(command, status, status);
		_IB_NOTE(command, is_cancelled,
			 status == _IB_NVME_HOST_PATH_ERROR || status == _IB_NVME_HOST_ABORTED);
	} else {
		_IB_NOTE(command, wr_id, (uintptr_t) private + _ib_nvme_host.send);
		_ib_note_queued(command, _IB_LOAD(request->start_time_ns));
	}
	qp = _IB_POINTER_AT(queue, _ib_nvme_host.qp);
	/* While it reconnects, the memory of its former QP may be another's. */
	return qp && _IB_GET(qp, qp_context) == queue ? _ib_set_command_qp(command, qp)
						      : _IB_NOT_RDMA;
fault:
	return _IB_FAULTED;
}

static bool _ib_describe_nvme_host(struct ibtap_qp_role_record *record, const struct ib_qp *qp)
{
	const char *queue = _IB_LOAD(qp->qp_context);
	const void *owner = _IB_POINTER_AT(queue, _ib_nvme_host.owner);
	const char *first = _IB_POINTER_AT(owner, _ib_nvme_host.queues);

	IBTAP_SET(record, qp_role, controller,
		  _IB_AT(int, owner, _ib_nvme_host.controller + _ib_nvme_host.instance));
	IBTAP_SET(record, qp_role, queue, (queue - first) / _ib_nvme_host.queue_size);
	return true;
fault:
	return false;
}

static enum _ib_reading _ib_read_nvme_target(struct _ib_command *command,
					     const struct module *module, const void *request,
					     bool is_done)
{
	const struct nvme_completion *completion;
	const struct nvme_command *capsule;
	const void *queue;
	u32 length;

	if (!within_module(_IB_AT(unsigned long, request, _ib_nvme_target.transport), module))
		return _IB_NOT_RDMA;
	queue = _IB_POINTER_AT(request, _ib_nvme_target.queue - _ib_nvme_target.request);
	capsule = _IB_POINTER_AT(request, _ib_nvme_target.command);
	if (!_ib_read_nvme_command(command, capsule, !_IB_AT(int, queue, _ib_nvme_target.queue_id)))
		return _IB_FAULTED;
	/* In a descriptor that has a key, the length has only 24 bits. */
	length = le32_to_cpu(_IB_LOAD(capsule->common.dptr.sgl.length));
	if (_IB_LOAD(capsule->common.dptr.sgl.type) >> 4 == NVME_KEY_SGL_FMT_DATA_DESC)
		length &= 0xffffff;
	_IB_NOTE(command, bytes, length);
	if (is_done) {
		completion = _IB_POINTER_AT(request, _ib_nvme_target.completion);
		_IB_NOTE(command, status, le16_to_cpu(_IB_GET(completion, status)) >> 1);
	}
	return _ib_set_command_qp(command, _IB_POINTER_AT(queue, _ib_nvme_target.qp));
fault:
	return _IB_FAULTED;
}

static bool _ib_describe_nvme_target(struct ibtap_qp_role_record *record, const struct ib_qp *qp)
{
	const void *queue = _IB_LOAD(qp->qp_context);

	IBTAP_SET(record, qp_role, queue, _IB_AT(int, queue, _ib_nvme_target.queue_id));
	return true;
fault:
	return false;
}

#endif

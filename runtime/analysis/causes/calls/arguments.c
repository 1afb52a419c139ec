/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The wrong argument of a refused call. Drivers disagree on the errno, so limits come first. */
#include "analysis/causes/calls/arguments.h"

enum {
	RXE_INLINE_MAX = 512,
	SIW_INLINE_MAX = 80,
	/* No card is known to refuse this much. */
	INLINE_ALWAYS_GRANTED = 64,
	/* An RC request of mlx5's takes at least this many slots. */
	MLX5_SLOTS_MIN = 4,
	/* In rdma_conn_param, this asks for the device's limit. */
	DEPTH_OF_DEVICE = 255,
};

bool name_fault(struct call_fault *fault, const char *argument, const char *fix, const char *format,
		...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(fault->text, sizeof(fault->text), format, args);
	va_end(args);
	fault->argument = argument;
	fault->fix = fix;
	return true;
}

bool check_limit(struct call_fault *fault, const char *argument, uint64_t asked,
		 const char *limit_name, uint64_t limit)
{
	return limit && asked > limit &&
	       name_fault(fault, argument,
			  "Ask for no more than ibv_query_device gives as the limit.",
			  "it asked for %s %" PRIu64 "; the device allows %" PRIu64 " (%s)",
			  argument, asked, limit, limit_name);
}

static bool check_misfits(const struct call *call, struct call_fault *fault)
{
	uint32_t misfits = call->detail->misfits;

	if (misfits & IBTAP_MISFIT_HAS_QP)
		return name_fault(fault, "id", "Call rdma_destroy_qp first, or use a new id.",
				  "the id has a QP already");
	if (misfits & IBTAP_MISFIT_NO_DEVICE)
		return name_fault(
			fault, "id",
			"Wait for ADDR_RESOLVED first. On a server, use the id that came with the request, not the listener's.",
			"the id is not bound to a device");
	if (misfits & IBTAP_MISFIT_NO_CQ)
		return name_fault(fault, "send_cq", "Give both, even if one is never used.",
				  "send_cq or recv_cq is NULL");
	if (misfits & (IBTAP_MISFIT_FOREIGN_PD | IBTAP_MISFIT_FOREIGN_CQ)) {
		bool is_pd = misfits & IBTAP_MISFIT_FOREIGN_PD;

		return name_fault(
			fault, is_pd ? "pd" : "send_cq",
			"Make the PD and the CQs from one context. With rdma_cm that is id->verbs, not one from ibv_open_device.",
			"%s belongs to another device context than %s", is_pd ? "the PD" : "a CQ",
			call->function == IBTAP_CALL_RDMA_CREATE_QP ? "the rdma_cm id" : "the QP");
	}
	return false;
}

static bool check_cq(const struct call *call, const struct ibtap_cq_record *record,
		     struct call_fault *fault)
{
	const struct ibtap_call_detail_record *detail = call->detail;
	uint32_t vectors = call->device->limits.num_comp_vectors;

	if (IBTAP_HAS(record, cq, asked_cqe) && (int32_t)record->asked_cqe < 1)
		return name_fault(fault, "cqe", "Ask for at least one entry.",
				  "it asked for cqe %d; a CQ needs at least 1", record->asked_cqe);
	if (vectors && (uint32_t)detail->comp_vector >= vectors)
		return name_fault(fault, "comp_vector",
				  "Take it modulo the context's num_comp_vectors.",
				  "it asked for comp_vector %d; the device has %s, from 0",
				  detail->comp_vector, COUNT(vectors, "vector"));
	return CHECK_LIMIT(fault, "cqe", record->asked_cqe, call->device, max_cqe);
}

/* No query gives this limit. */
static bool check_inline(const struct call *call, uint32_t asked, struct call_fault *fault)
{
	const char *fix =
		"Ask for less inline data, and halve it for as long as the call is refused.";
	uint32_t limit = call->device->driver == DRIVER_RXE   ? RXE_INLINE_MAX
			 : call->device->driver == DRIVER_SIW ? SIW_INLINE_MAX
							      : 0;

	if (limit)
		return asked > limit &&
		       name_fault(fault, "max_inline_data", fix,
				  "it asked for max_inline_data %u; the device allows %u", asked,
				  limit);
	if (asked <= INLINE_ALWAYS_GRANTED || call->error != EINVAL ||
	    !call->device->limits.max_qp_wr)
		return false;
	fault->is_likely_only = true;
	return name_fault(
		fault, "max_inline_data", fix,
		"it asked for max_inline_data %u, whose limit the device does not publish; all its other sizes are within their limits",
		asked);
}

static bool check_qp_type(const struct call *call, uint32_t type, struct call_fault *fault)
{
	if (call->error == EPERM)
		return type == IBTAP_QPT_RAW_PACKET &&
		       name_fault(fault, "qp_type",
				  "Give the program CAP_NET_RAW, in the host's user namespace.",
				  "it asked for a RAW_PACKET QP, which needs CAP_NET_RAW");
	if (type == IBTAP_QPT_RC)
		return false;
	/* A flag or an extended attribute gets the same answer. */
	fault->is_likely_only = true;
	return name_fault(fault, "qp_type",
			  "Use another type of QP, or a device that has this one.",
			  "it asked for a QP of type %s, and the driver answered \"not supported\"",
			  ibtap_value_name(IBTAP_NAMES_QPT, type) ?: "unknown");
}

static bool check_qp(const struct call *call, const struct ibtap_qp_record *record,
		     struct call_fault *fault)
{
	const struct device *device = call->device;

	if (CHECK_LIMIT(fault, "max_send_wr", record->asked_send_wr, device, max_qp_wr) ||
	    CHECK_LIMIT(fault, "max_recv_wr", record->asked_recv_wr, device, max_qp_wr) ||
	    CHECK_LIMIT(fault, "max_send_sge", record->asked_send_sge, device, max_sge) ||
	    CHECK_LIMIT(fault, "max_recv_sge", record->asked_recv_sge, device, max_sge))
		return true;
	if (device->driver == DRIVER_MLX5 && device->limits.max_qp_wr &&
	    record->qp_type == IBTAP_QPT_RC &&
	    record->asked_send_wr > device->limits.max_qp_wr / MLX5_SLOTS_MIN)
		return name_fault(
			fault, "max_send_wr",
			"Ask for at most a quarter of max_qp_wr, and for less with many SGEs or much inline data.",
			"it asked for max_send_wr %u; the device's max_qp_wr, %u, counts slots, of which each RC request takes %d or more",
			record->asked_send_wr, device->limits.max_qp_wr, MLX5_SLOTS_MIN);
	if (call->error == EOPNOTSUPP || call->error == EPERM)
		return check_qp_type(call, record->qp_type, fault);
	return check_inline(call, record->asked_inline_data, fault);
}

static bool check_mapping(const struct call *call, const struct ibtap_mr_record *record,
			  struct call_fault *fault)
{
	const struct ibtap_call_detail_record *detail = call->detail;
	const char *where, *name;

	if (!IBTAP_HAS(detail, call_detail, address))
		return false;
	where = detail->address == record->addr
			? PHRASE("the memory at %s", MEMORY_TEXT(record->addr))
			: PHRASE("the memory from %s, %s into the %s,",
				 MEMORY_TEXT(detail->address),
				 COUNT(detail->address - record->addr, "byte"),
				 SIZE(record->length));
	name = detail->text[0] ? PHRASE(" (%.100s)", detail->text) : "";
	if (!IBTAP_HAS(detail, call_detail, protection))
		return name_fault(fault, "addr", "Check the address and the length.",
				  "%s is not mapped", where);
	if (!(detail->protection & IBTAP_PROT_READ))
		return name_fault(
			fault, "addr",
			"Check the address and the length. A GPU's memory looks like this, and needs dma-buf or a peer-memory module.",
			"%s is mapped with no rights (PROT_NONE)%s", where, name);
	return name_fault(
		fault, "access",
		"Register read-only memory with no flags, or with REMOTE_READ alone; or map it writable.",
		"it asked for %s, but %s is mapped read-only%s", NAMED(ACCESS, record->access),
		where, name);
}

static bool check_mr(const struct call *call, const struct ibtap_mr_record *record,
		     struct call_fault *fault)
{
	uint32_t writes = record->access & (IBTAP_ACCESS_REMOTE_WRITE | IBTAP_ACCESS_REMOTE_ATOMIC);

	if (writes && !(record->access & IBTAP_ACCESS_LOCAL_WRITE))
		return name_fault(fault, "access", "Add IBV_ACCESS_LOCAL_WRITE.",
				  "it asked for %s without LOCAL_WRITE, which that needs",
				  NAMED(ACCESS, writes));
	if (record->access & IBTAP_ACCESS_ON_DEMAND && call->error == EOPNOTSUPP)
		return name_fault(fault, "access", "Leave IBV_ACCESS_ON_DEMAND out.",
				  "it asked for ON_DEMAND, which this device or kernel lacks");
	if (IBTAP_HAS(record, mr, length) && !record->length && IBTAP_HAS(record, mr, addr))
		return name_fault(fault, "length", "Register nothing for an empty buffer.",
				  "its length is 0");
	return check_mapping(call, record, fault) ||
	       (IBTAP_HAS(record, mr, addr) && !(record->access & IBTAP_ACCESS_ON_DEMAND) &&
		CHECK_LIMIT(fault, "length", record->length, call->device, max_mr_size));
}

static bool check_ah(const struct call *call, const struct ibtap_ah_record *record,
		     struct call_fault *fault)
{
	return check_route(
		&(struct route){ .device = call->device,
				 .ts = call->ts,
				 .port = record->port,
				 .gid_index = record->gid_index,
				 .gid_type = FIELD(record, ah, gid_type),
				 .is_ethernet = call->device->is_ethernet,
				 .is_global = record->is_global,
				 .sgid = IBTAP_HAS(record, ah, sgid) ? record->sgid : NULL,
				 .dgid = IBTAP_HAS(record, ah, dgid) ? record->dgid : NULL },
		fault);
}

static bool check_cm_call(const struct call *call, const struct ibtap_cm_record *record,
			  struct call_fault *fault)
{
	bool binds = call->function == IBTAP_CALL_RDMA_BIND_ADDR ||
		     call->function == IBTAP_CALL_RDMA_LISTEN;

	if (binds && call->error == EADDRINUSE)
		return name_fault(fault, "addr",
				  "See who holds it with `rdma resource show cm_id`.",
				  "%s is in use", ENDPOINT_TEXT(&record->src));
	if (binds && (call->error == ENODEV || call->error == EADDRNOTAVAIL))
		return name_fault(
			fault, "addr",
			"Use an address of an interface that `rdma link` shows, or the wildcard.",
			"no RDMA device has the address %s", ENDPOINT_TEXT(&record->src));
	return (record->responder_resources != DEPTH_OF_DEVICE &&
		CHECK_LIMIT(fault, "responder_resources", record->responder_resources, call->device,
			    max_qp_rd_atom)) ||
	       (record->initiator_depth != DEPTH_OF_DEVICE &&
		CHECK_LIMIT(fault, "initiator_depth", record->initiator_depth, call->device,
			    max_qp_init_rd_atom));
}

static bool check_arguments(const struct call *call, const union ibtap_any_record *record,
			    struct call_fault *fault)
{
	switch (ibtap_traits(record->head.type)->layout) {
	case IBTAP_LAYOUT_cq:
		return check_cq(call, &record->cq, fault);
	case IBTAP_LAYOUT_qp:
		return check_qp(call, &record->qp, fault);
	case IBTAP_LAYOUT_srq:
		return CHECK_LIMIT(fault, "max_wr", record->srq.asked_wr, call->device,
				   max_srq_wr) ||
		       CHECK_LIMIT(fault, "max_sge", record->srq.asked_sge, call->device,
				   max_srq_sge);
	case IBTAP_LAYOUT_mr:
		return check_mr(call, &record->mr, fault);
	case IBTAP_LAYOUT_ah:
		return check_ah(call, &record->ah, fault);
	case IBTAP_LAYOUT_cm:
		return check_cm_call(call, &record->cm, fault);
	}
	return false;
}

/* What the process, and not the call, lacks. */
static bool check_means(const struct call *call, struct call_fault *fault)
{
	const struct ibtap_call_detail_record *detail = call->detail;
	bool opens = call->function == IBTAP_CALL_IBV_OPEN_DEVICE ||
		     call->function == IBTAP_CALL_RDMA_CREATE_EVENT_CHANNEL;

	if (call->error == EMFILE)
		return name_fault(
			fault, "RLIMIT_NOFILE",
			"Raise ulimit -n, or close the contexts and channels that are no longer used.",
			"the process has no file descriptor left; it holds %s",
			COUNT(call->owner->held[HELD_CONTEXT], held_noun(HELD_CONTEXT)));
	if (opens && (call->error == ENOENT || call->error == ENODEV || call->error == EACCES ||
		      call->error == EPERM))
		return name_fault(
			fault, "device",
			"See that /dev/infiniband has the file, that this user may write it, and that a container is given it.",
			"its file in /dev/infiniband is missing, or closed to this process");
	if (call->function == IBTAP_CALL_IBV_FORK_INIT && call->error == EINVAL)
		return name_fault(fault, "order", "Call it first, or set RDMAV_FORK_SAFE=1.",
				  "memory had been registered before it");
	if (!IBTAP_HAS(detail, call_detail, memlock_limit) || call->device->is_software)
		return false;
	fault->is_likely_only = fault->is_memlock = true;
	return name_fault(
		fault, "RLIMIT_MEMLOCK", MEMLOCK_FIX,
		"a card's queues are locked memory, and the process may lock %s, of which it had %s pinned",
		SIZE(detail->memlock_limit), SIZE(detail->pinned));
}

static bool check_firmware(const struct call *call, struct call_fault *fault)
{
	fault->is_from_firmware = true;
	return name_fault(
		fault, "command",
		"The syndrome names the check that failed: give it to the makers of the library, or of the card.",
		"%s", format_firmware_answer(SCRATCH_TEXT, &call->firmware));
}

bool check_call(struct model *model, const struct call *call, const union ibtap_any_record *record,
		struct call_fault *fault)
{
	const struct call_fault *known;

	/* The verbs' limits and rules are not the firmware's. */
	if (call->firmware.command && call->firmware.status != UNKNOWN)
		return check_firmware(call, fault);
	if (call->firmware.command)
		return check_means(call, fault);
	if (function_numbered(call->function)->effect == CALL_DESTROYS ||
	    call->function == IBTAP_CALL_IBV_DESTROY_COMP_CHANNEL)
		return check_holders(model, call, fault);
	if (call->function != IBTAP_CALL_IBV_MODIFY_QP)
		return check_misfits(call, fault) || check_arguments(call, record, fault) ||
		       check_stock(call, fault) || check_means(call, fault);
	known = fault_of_change(model, qp_find(model, call->device, call->object));
	if (known)
		*fault = *known;
	return known;
}

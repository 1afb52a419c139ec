/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The kernel's part: takes a command of the write() interface apart, and returns its response. */
#include <string.h>
#include "card/card.h"

enum {
	COMMAND_MAX = 1024
};

/* What destroys an object, by the handle that comes first. Some responses count its events. */
static int destroy(struct command *command, enum kind kind)
{
	struct object *object = object_at(command->context, *(const uint32_t *)command->in, kind);
	uint32_t *reported = command->out;

	if (!object || object->users)
		return object ? EBUSY : EINVAL;
	if (kind == KIND_CQ) {
		const struct cq *cq = (const struct cq *)object;

		*reported++ = cq->events ? cq->events - take_back_events(&object->channel->file,
									 object->user_handle)
					 : 0;
	}
	if (object->async_events)
		*reported = object->async_events -
			    take_back_events(&command->context->async, object->user_handle);
	return object_destroy(object);
}

/* The sizes are those of the plain command and response, which the driver's own follow. */
static const struct row {
	handler *handle; /* NULL if it destroys an object of `kind` */
	size_t in_size, out_size;
	enum kind kind;
} rows[] = {
#define SIZE(name) sizeof(struct ib_uverbs_##name)
#define ROW(number, handle, in, out) [IB_USER_VERBS_CMD_##number] = { handle, SIZE(in), out }
#define DESTROY(number, in, out, kind) [IB_USER_VERBS_CMD_##number] = { NULL, SIZE(in), out, kind }
	ROW(GET_CONTEXT, get_context, get_context, SIZE(get_context_resp)),
	ROW(QUERY_DEVICE, query_device, query_device, SIZE(query_device_resp)),
	ROW(QUERY_PORT, query_port, query_port, SIZE(query_port_resp)),
	ROW(ALLOC_PD, alloc_pd, alloc_pd, SIZE(alloc_pd_resp)),
	ROW(OPEN_XRCD, open_xrcd, open_xrcd, SIZE(open_xrcd_resp)),
	ROW(REG_MR, reg_mr, reg_mr, SIZE(reg_mr_resp)),
	ROW(CREATE_AH, create_ah, create_ah, SIZE(create_ah_resp)),
	ROW(CREATE_COMP_CHANNEL, create_channel, create_comp_channel,
	    SIZE(create_comp_channel_resp)),
	ROW(CREATE_CQ, create_cq, create_cq, SIZE(create_cq_resp)),
	ROW(CREATE_SRQ, create_srq, create_srq, SIZE(create_srq_resp)),
	ROW(CREATE_XSRQ, create_xrc_srq, create_xsrq, SIZE(create_srq_resp)),
	ROW(MODIFY_SRQ, modify_srq, modify_srq, 0),
	ROW(QUERY_SRQ, query_srq, query_srq, SIZE(query_srq_resp)),
	ROW(CREATE_QP, create_qp, create_qp, SIZE(create_qp_resp)),
	ROW(MODIFY_QP, modify_qp, modify_qp, 0),
	ROW(QUERY_QP, query_qp, query_qp, SIZE(query_qp_resp)),
	DESTROY(DEALLOC_PD, dealloc_pd, 0, KIND_PD),
	DESTROY(CLOSE_XRCD, close_xrcd, 0, KIND_XRCD),
	DESTROY(DEREG_MR, dereg_mr, 0, KIND_MR),
	DESTROY(DESTROY_AH, destroy_ah, 0, KIND_AH),
	DESTROY(DESTROY_CQ, destroy_cq, SIZE(destroy_cq_resp), KIND_CQ),
	DESTROY(DESTROY_SRQ, destroy_srq, SIZE(destroy_srq_resp), KIND_SRQ),
	DESTROY(DESTROY_QP, destroy_qp, SIZE(destroy_qp_resp), KIND_QP),
};

struct request {
	struct ib_uverbs_cmd_hdr header;
	union {
		uint64_t response; /* if a plain command has one */
		struct ib_uverbs_ex_cmd_hdr extended;
		uint8_t bytes[COMMAND_MAX];
	};
};

/* Where a request's parts lie in its `bytes`, and how its response is divided. */
struct parts {
	size_t in, driver_in, out_size, whole_out_size;
};

static struct parts parts_of(const struct request *request, const struct row *row, bool is_extended)
{
	const struct ib_uverbs_cmd_hdr *header = &request->header;
	size_t in = sizeof(request->extended);

	if (!is_extended)
		return (struct parts){ row->out_size ? sizeof(request->response) : 0, row->in_size,
				       row->out_size, header->out_words * 4 };
	return (struct parts){ in, in + header->in_words * 8, header->out_words * 8,
			       (header->out_words + request->extended.provider_out_words) * 8 };
}

int run_command(struct command *command, uint64_t address, size_t size)
{
	uint64_t in[COMMAND_MAX / 8] = { 0 }, out[COMMAND_MAX / 8] = { 0 },
				  driver_out[COMMAND_MAX / 8] = { 0 };
	struct request request = { 0 };
	const struct row *row;
	struct parts parts;
	uint32_t number;
	int error;

	if (size > COMMAND_MAX / 2 || !dma_read(command->context, address, &request, size))
		return EFAULT;
	number = request.header.command & IB_USER_VERBS_CMD_COMMAND_MASK;
	if (number >= sizeof(rows) / sizeof(*rows) || !rows[number].in_size)
		return EOPNOTSUPP;
	row = &rows[number];
	command->is_extended = request.header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	parts = parts_of(&request, row, command->is_extended);
	if (parts.driver_in > size || parts.whole_out_size > COMMAND_MAX ||
	    parts.out_size > parts.whole_out_size)
		return EINVAL;
	command->in = memcpy(in + 1, request.bytes + parts.in, parts.driver_in - parts.in);
	command->driver_in = request.bytes + parts.driver_in;
	command->out = out;
	command->driver_out = driver_out;
	error = row->handle ? row->handle(command) : destroy(command, row->kind);
	if (error || !parts.whole_out_size)
		return error;
	memcpy((char *)out + parts.out_size, driver_out, parts.whole_out_size - parts.out_size);
	return dma_write(command->context, request.response, out, parts.whole_out_size) ? 0
											: EFAULT;
}

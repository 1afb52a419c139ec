/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands that make CQs and SRQs. The provider has their rings, and says where. */
#include <limits.h>
#include "card/card.h"

int channel_new(struct command *command)
{
	struct channel *channel = channel_at(command->context, command->event_fd);

	/* No command closes a channel, so we learn of that when its number comes again. */
	if (channel) {
		channel->program_fd = INT_MIN;
		object_destroy(&channel->object);
	}
	channel = object_new(command->context, KIND_CHANNEL, sizeof(*channel));
	channel->file = command->events;
	command->events = (struct event_file){ -1, -1 };
	return channel->program_fd = command->event_fd;
}

struct channel *channel_at(const struct context *context, int program_fd)
{
	struct channel *channel;

	for_each_object(channel, context, KIND_CHANNEL)
		if (channel->program_fd == program_fd)
			return channel;
	return NULL;
}

int create_channel(struct command *command)
{
	*(uint32_t *)command->out = channel_new(command);
	return 0;
}

struct cq *cq_new(struct context *context, uint64_t ring, uint64_t doorbell, uint32_t entries,
		  uint32_t entry_size)
{
	struct cq *cq = object_new(context, KIND_CQ, sizeof(*cq));

	cq->ring = ring;
	cq->doorbell = doorbell;
	cq->entries = entries;
	cq->entry_size = entry_size;
	reset_arming(cq);
	return cq;
}

/* The extended command and response begin like the plain ones. */
int create_cq(struct command *command)
{
	const struct ib_uverbs_ex_create_cq *asked = command->in;
	const struct mlx5_ib_create_cq *rings = command->driver_in;
	struct cq *cq;

	if (asked->cqe > COMPLETIONS_MAX)
		return EINVAL;
	cq = cq_new(command->context, rings->buf_addr, rings->db_addr, asked->cqe + 1,
		    rings->cqe_size);
	object_use(cq, cq->object.channel = channel_at(command->context, asked->comp_channel));
	cq->object.user_handle = asked->user_handle;
	cq->ignores_overrun = asked->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	*(struct ib_uverbs_ex_create_cq_resp *)command->out = (struct ib_uverbs_ex_create_cq_resp){
		.base = { .cq_handle = cq->object.handle, .cqe = asked->cqe },
		.response_length = sizeof(struct ib_uverbs_ex_create_cq_resp)
	};
	*(uint32_t *)command->driver_out = cq->object.number;
	return 0;
}

struct srq *srq_new(struct object *pd, uint64_t ring, uint64_t doorbell, uint32_t depth)
{
	struct srq *srq = object_new(pd->context, KIND_SRQ, sizeof(*srq));

	object_use(srq, pd);
	srq->pd = pd;
	srq->ring = ring;
	srq->doorbell = doorbell;
	srq->depth = depth;
	return srq;
}

static int make_srq(struct command *command, const struct ib_uverbs_create_xsrq *asked,
		    struct cq *cq)
{
	struct object *pd = object_at(command->context, asked->pd_handle, KIND_PD);
	const struct mlx5_ib_create_srq *rings = command->driver_in;
	struct srq *srq;

	if (!pd)
		return EINVAL;
	srq = srq_new(pd, rings->buf_addr, rings->db_addr, asked->max_wr);
	object_use(srq, srq->cq = cq);
	srq->object.user_handle = asked->user_handle;
	srq->user_index = rings->uidx;
	/* An entry is a link to the next and the SGEs, rounded up to a power of two. */
	for (srq->stride = 32; srq->stride < (1 + asked->max_sge) * 16;)
		srq->stride *= 2;
	*(struct ib_uverbs_create_srq_resp *)command->out =
		(struct ib_uverbs_create_srq_resp){ .srq_handle = srq->object.handle,
						    .max_wr = srq->depth,
						    .max_sge = srq->stride / 16 - 1,
						    .srqn = srq->object.number };
	*(uint32_t *)command->driver_out = srq->object.number;
	return 0;
}

int create_srq(struct command *command)
{
	const struct ib_uverbs_create_srq *asked = PLAIN(command, create_srq);

	return make_srq(command,
			&(struct ib_uverbs_create_xsrq){ .user_handle = asked->user_handle,
							 .pd_handle = asked->pd_handle,
							 .max_wr = asked->max_wr,
							 .max_sge = asked->max_sge },
			NULL);
}

int create_xrc_srq(struct command *command)
{
	const struct ib_uverbs_create_xsrq *asked = PLAIN(command, create_xsrq);
	struct cq *cq = object_at(command->context, asked->cq_handle, KIND_CQ);

	if (asked->srq_type == IBV_SRQT_BASIC)
		return make_srq(command, asked, NULL);
	return asked->srq_type == IBV_SRQT_XRC && cq ? make_srq(command, asked, cq) : EOPNOTSUPP;
}

int modify_srq(struct command *command)
{
	const struct ib_uverbs_modify_srq *asked = command->in;
	struct srq *srq = object_at(command->context, asked->srq_handle, KIND_SRQ);

	if (!srq || asked->attr_mask != IBV_SRQ_LIMIT || asked->srq_limit > srq->depth)
		return EINVAL;
	srq->limit = asked->srq_limit;
	return 0;
}

int query_srq(struct command *command)
{
	const struct srq *srq =
		object_at(command->context, PLAIN(command, query_srq)->srq_handle, KIND_SRQ);

	if (!srq)
		return EINVAL;
	*(struct ib_uverbs_query_srq_resp *)command->out = (struct ib_uverbs_query_srq_resp){
		.max_wr = srq->depth, .max_sge = srq->stride / 16 - 1, .srq_limit = srq->limit
	};
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands that make CQs and SRQs. The provider has their rings, and says where. */
#include "card/card.h"

int create_channel(struct command *command)
{
	struct channel *channel = object_new(command->context, KIND_CHANNEL, sizeof(*channel)),
		       *closed;

	/* No command closes a channel, so we learn of that when its number comes again. */
	for_each_object(closed, command->context, KIND_CHANNEL)
		if (closed != channel && closed->program_fd == command->event_fd)
			object_destroy(&closed->object);
	channel->file = command->events;
	command->events = (struct event_file){ -1, -1 };
	*(uint32_t *)command->out = channel->program_fd = command->event_fd;
	return 0;
}

/* The extended command and response begin like the plain ones. */
int create_cq(struct command *command)
{
	const struct ib_uverbs_ex_create_cq *asked = command->in;
	const struct mlx5_ib_create_cq *rings = command->driver_in;
	struct channel *channel;
	struct cq *cq;

	if (asked->cqe > COMPLETIONS_MAX)
		return EINVAL;
	cq = object_new(command->context, KIND_CQ, sizeof(*cq));
	for_each_object(channel, command->context, KIND_CHANNEL)
		if (channel->program_fd == asked->comp_channel)
			cq->channel = channel;
	object_use(cq, cq->channel);
	cq->object.user_handle = asked->user_handle;
	cq->ring = rings->buf_addr;
	cq->doorbell = rings->db_addr;
	cq->entries = asked->cqe + 1;
	cq->entry_size = rings->cqe_size;
	cq->ignores_overrun = asked->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	reset_arming(cq);
	*(struct ib_uverbs_ex_create_cq_resp *)command->out = (struct ib_uverbs_ex_create_cq_resp){
		.base = { .cq_handle = cq->object.handle, .cqe = asked->cqe },
		.response_length = sizeof(struct ib_uverbs_ex_create_cq_resp)
	};
	*(uint32_t *)command->driver_out = cq->object.number;
	return 0;
}

static int make_srq(struct command *command, const struct ib_uverbs_create_xsrq *asked,
		    struct cq *cq)
{
	struct object *pd = object_at(command->context, asked->pd_handle, KIND_PD);
	const struct mlx5_ib_create_srq *rings = command->driver_in;
	struct srq *srq;

	if (!pd)
		return EINVAL;
	srq = object_new(command->context, KIND_SRQ, sizeof(*srq));
	object_use(srq, pd);
	object_use(srq, cq);
	srq->object.user_handle = asked->user_handle;
	srq->pd = pd;
	srq->cq = cq;
	srq->ring = rings->buf_addr;
	srq->doorbell = rings->db_addr;
	srq->user_index = rings->uidx;
	srq->depth = asked->max_wr;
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

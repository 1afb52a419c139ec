/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands that make, change and query QPs. */
#include "card/card.h"

static void give_number(struct qp *qp)
{
	struct card *card = qp->object.context->card;

	do
		qp->qp_num = FIRST_QP_NUM + card->next_qp_num++ % (OBJECTS_MAX - FIRST_QP_NUM);
	while (card->qps[qp->qp_num]);
	card->qps[qp->qp_num] = qp;
}

static uint32_t type_of(uint8_t asked, uint32_t flags)
{
	if (asked != IBV_QPT_DRIVER)
		return asked;
	return flags & MLX5_QP_FLAG_TYPE_DCT ? QPT_DCT : QPT_DCI;
}

struct qp *qp_new(struct object *pd, uint32_t type, struct cq *send_cq, struct cq *recv_cq,
		  struct srq *srq)
{
	struct qp *qp = object_new(pd->context, KIND_QP, sizeof(*qp));

	qp->type = type;
	qp->pd = pd;
	object_use(qp, pd);
	object_use(qp, qp->send_cq = send_cq);
	object_use(qp, qp->recv_cq = recv_cq);
	object_use(qp, qp->srq = srq);
	/* A DCT has none until RTR. */
	if (type != QPT_DCT)
		give_number(qp);
	return qp;
}

void give_rings(struct qp *qp, uint64_t ring, uint64_t doorbell, uint32_t receives, uint32_t stride,
		uint32_t slots)
{
	qp->doorbell = doorbell;
	qp->recv_ring = ring;
	qp->recv_entries = receives;
	qp->recv_stride = stride;
	qp->send_ring = ring + receives * stride;
	qp->send_blocks = slots;
}

/* The extended command and response begin like the plain ones. */
int create_qp(struct command *command)
{
	const struct ib_uverbs_ex_create_qp *asked = command->in;
	const struct mlx5_ib_create_qp *rings = command->driver_in;
	struct ib_uverbs_ex_create_qp_resp *response = command->out;
	struct context *context = command->context;
	bool is_target = asked->qp_type == IBV_QPT_XRC_RECV;
	struct object *pd = object_at(context, asked->pd_handle, is_target ? KIND_XRCD : KIND_PD);
	struct qp *qp;

	if (!pd || asked->qp_type == IBV_QPT_RAW_PACKET || asked->create_flags)
		return pd ? EOPNOTSUPP : EINVAL;
	qp = is_target ? qp_new(pd, IBV_QPT_XRC_RECV, NULL, NULL, NULL)
		       : qp_new(pd, type_of(asked->qp_type, rings->flags),
				object_at(context, asked->send_cq_handle, KIND_CQ),
				object_at(context, asked->recv_cq_handle, KIND_CQ),
				asked->is_srq ? object_at(context, asked->srq_handle, KIND_SRQ)
					      : NULL);
	qp->object.user_handle = asked->user_handle;
	qp->user_index = rings->uidx;
	qp->dc_key = rings->access_key;
	give_rings(qp, rings->buf_addr, rings->db_addr, rings->rq_wqe_count,
		   1 << rings->rq_wqe_shift, rings->sq_wqe_count);
	response->response_length = sizeof(*response);
	response->base = qp->granted =
		(struct ib_uverbs_create_qp_resp){ .qp_handle = qp->object.handle,
						   .qpn = qp->qp_num,
						   .max_send_wr = asked->max_send_wr,
						   .max_recv_wr = asked->max_recv_wr,
						   .max_send_sge = asked->max_send_sge,
						   .max_recv_sge = asked->max_recv_sge,
						   .max_inline_data = asked->max_inline_data };
	return 0;
}

static bool may_move(uint8_t from, uint8_t to)
{
	return to == IBV_QPS_RESET || to == IBV_QPS_ERR || (to <= IBV_QPS_SQD && to == from + 1) ||
	       (to == from && to != IBV_QPS_RTR) ||
	       (to == IBV_QPS_RTS && (from == IBV_QPS_SQD || from == IBV_QPS_SQE));
}

/* What the step up to a state must set. DC has rules of its own, which are not checked. */
static uint32_t needed_for(const struct qp *qp, uint8_t to)
{
	bool is_datagram = qp->type == IBV_QPT_UD;
	bool requests = qp->type == IBV_QPT_RC || qp->type == IBV_QPT_XRC_SEND;
	bool responds = qp->type == IBV_QPT_RC || qp->type == IBV_QPT_XRC_RECV;

	if (qp->type >= QPT_DCI || to != qp->attr.qp_state + 1 || to > IBV_QPS_RTS)
		return 0;
	if (to == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (is_datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (to == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN |
		       (requests ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					   IBV_QP_MAX_QP_RD_ATOMIC
				 : 0);
	return (is_datagram ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
	       (responds ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
}

/* On RoCE the kernel looks the peer's MAC address up. With DEVX the program has done so. */
static int check_path(const struct qp *qp, const struct ib_uverbs_qp_dest *path)
{
	bool needs_grh = fabric.is_roce || qp->object.context->card->requires_grh;

	if (path->port_num != 1 || (path->is_global ? path->sgid_index > 1 : needs_grh))
		return EINVAL;
	if (!fabric.is_roce || qp->type >= QPT_DCI || qp->object.is_devx)
		return 0;
	if (fabric.lookups_to_drop) {
		fabric.lookups_to_drop--;
		return ETIMEDOUT;
	}
	return can_reach(qp->object.context->card, card_at(0, path->dgid)) ? 0 : ETIMEDOUT;
}

static int check_change(const struct qp *qp, const struct ib_uverbs_modify_qp *asked, uint8_t to)
{
	uint32_t mask = asked->attr_mask;

	if (!may_move(qp->attr.qp_state, to) || needed_for(qp, to) & ~mask ||
	    (mask & IBV_QP_PORT && asked->port_num != 1) ||
	    (mask & IBV_QP_PATH_MTU && (!asked->path_mtu || asked->path_mtu > PORT_MTU)) ||
	    (mask & IBV_QP_MAX_QP_RD_ATOMIC && asked->max_rd_atomic > READS_MAX) ||
	    (mask & IBV_QP_MAX_DEST_RD_ATOMIC && asked->max_dest_rd_atomic > READS_MAX))
		return EINVAL;
	return mask & IBV_QP_AV ? check_path(qp, &asked->dest) : 0;
}

/* X(bit of attr_mask, member) */
/* clang-format off */
#define ATTRIBUTES(X) \
	X(ACCESS_FLAGS, qp_access_flags) X(PORT, port_num) X(QKEY, qkey) X(AV, dest) \
	X(PATH_MTU, path_mtu) X(TIMEOUT, timeout) X(RETRY_CNT, retry_cnt) X(RNR_RETRY, rnr_retry) \
	X(RQ_PSN, rq_psn) X(SQ_PSN, sq_psn) X(DEST_QPN, dest_qp_num) X(MIN_RNR_TIMER, min_rnr_timer) \
	X(MAX_QP_RD_ATOMIC, max_rd_atomic) X(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic)
/* clang-format on */

int change_qp(struct qp *qp, const struct ib_uverbs_modify_qp *asked)
{
	uint8_t to = asked->attr_mask & IBV_QP_STATE ? asked->qp_state : qp->attr.qp_state;
	int error = check_change(qp, asked, to);

	if (error)
		return error;
#define TAKE(bit, member)                    \
	if (asked->attr_mask & IBV_QP_##bit) \
		qp->attr.member = asked->member;
	ATTRIBUTES(TAKE)
	if (to == IBV_QPS_ERR)
		enter_error(qp);
	qp->attr.qp_state = to;
	if (to == IBV_QPS_RESET) {
		qp->retry_at = qp->next_send = qp->next_recv = qp->timeouts = qp->rnr_naks =
			qp->is_unanswered = 0;
		qp->timed = (struct timed){ 0 };
	}
	if (to == IBV_QPS_SQD && asked->en_sqd_async_notify)
		raise_event(&qp->object, IBV_EVENT_SQ_DRAINED);
	if (to == IBV_QPS_RTR && !qp->qp_num)
		give_number(qp);
	return 0;
}

int modify_qp(struct command *command)
{
	const struct ib_uverbs_modify_qp *asked = command->in;
	struct qp *qp = object_at(command->context, asked->qp_handle, KIND_QP);
	int error = qp ? change_qp(qp, asked) : EINVAL;

	if (error)
		return error;
	*(struct mlx5_ib_modify_qp_resp *)command->driver_out =
		(struct mlx5_ib_modify_qp_resp){ .response_length =
							 sizeof(struct mlx5_ib_modify_qp_resp),
						 .dctn = qp->type == QPT_DCT ? qp->qp_num : 0 };
	return 0;
}

int query_qp(struct command *command)
{
	const struct qp *qp =
		object_at(command->context, PLAIN(command, query_qp)->qp_handle, KIND_QP);
	struct ib_uverbs_query_qp_resp *response = command->out;

	if (!qp)
		return EINVAL;
#define GIVE(bit, member) response->member = qp->attr.member;
	ATTRIBUTES(GIVE)
	response->qp_state = response->cur_qp_state = qp->attr.qp_state;
	response->max_send_wr = qp->granted.max_send_wr;
	response->max_recv_wr = qp->granted.max_recv_wr;
	response->max_send_sge = qp->granted.max_send_sge;
	response->max_recv_sge = qp->granted.max_recv_sge;
	response->max_inline_data = qp->granted.max_inline_data;
	return 0;
}

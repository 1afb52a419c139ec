/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* mlx5's direct verbs: its queues, its keys, DC's destinations, and what goes out of sight. */
#include "preload/verbs/requests.h"

#define UCX_FIX "; for UCX, set UCX_IB_MLX5_DV=n and UCX_IB_MLX5_DEVX=n, as --through-verbs does"
#define DEVX_FIX "; for UCX, set UCX_IB_MLX5_DEVX=n"

/* The card's commands: a big-endian opcode comes first, and the QP's number is in the answer. */
enum {
	DEVX_CREATE_KEY = 0x200,
	DEVX_CREATE_QP = 0x500,
	DEVX_CREATE_DCT = 0x710,
	DEVX_QP_NUM_AT = 9,
};

/* Bits of the comp_mask with which the attributes of a QP and of a CQ begin. */
enum {
	QP_WITH_OWN_BUILDERS = 1 << 2,
	QP_WITH_STREAMS = 1 << 3,
	CQ_COMPRESSED = 1 << 0,
};

/* These three begin like mlx5dv.h's, which we do not need in order to build. */
struct mlx5_builders {
	uint64_t comp_mask;
	__typeof__(((struct dc_state *)0)->set_address) set_address;
	void *others[8];
	__typeof__(((struct dc_state *)0)->set_stream_address) set_stream_address;
};

struct mlx5_key_attributes {
	struct ibv_pd *pd;
	uint32_t flags;
};

struct mlx5_key {
	uint32_t lkey, rkey;
};

enum {
	KEY_MAY_CHANGE = 1 << 3
};

EXPORT int mlx5dv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	int result = REAL_FOR(context_of_direct(objects, kinds), mlx5dv_init_obj)(objects, kinds);

	if (result)
		return result;
	if (kinds & DIRECT_QP)
		tell_bypass(objects->qp, HIDDEN_REQUESTS UCX_FIX);
	if (kinds & DIRECT_CQ)
		emit_not_visible(objects->cq->context, NULL, HIDDEN_COMPLETIONS UCX_FIX);
	mlx5_note_rings(objects, kinds);
	return 0;
}

EXPORT void *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in, size_t in_size,
				    void *out, size_t out_size)
{
	void *object =
		REAL_FOR(context, mlx5dv_devx_obj_create)(context, in, in_size, out, out_size);
	const uint8_t *command = in, *number = (const uint8_t *)out + DEVX_QP_NUM_AT;
	uint32_t opcode, qp_num;

	if (!object || in_size < 2 || out_size < DEVX_QP_NUM_AT + 3)
		return object;
	opcode = command[0] << 8 | command[1];
	qp_num = number[0] << 16 | number[1] << 8 | number[2];
	if (opcode == DEVX_CREATE_QP || opcode == DEVX_CREATE_DCT)
		emit_not_visible(
			context, &qp_num,
			"a QP made through DEVX is not visible" DEVX_FIX
			" to have its queues sampled, or use --through-verbs to see every request");
	/* mlx5dv_create_mkey comes through here too. */
	if (opcode == DEVX_CREATE_KEY && !(self.inside & FAMILY_MR))
		emit_keys_hidden(context, "keys made through DEVX are not visible" DEVX_FIX);
	return object;
}

static uint64_t mask_of(const void *attributes)
{
	return attributes ? *(const uint64_t *)attributes : 0;
}

EXPORT struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr, void *vendor)
{
	struct qp_call call = qp_call_begin_extended(context, attr, CALL_SITE());
	struct ibv_qp *qp =
		qp_call_end(&call, REAL_FOR(context, mlx5dv_create_qp)(context, attr, vendor));
	struct object *object = object_find(qp, OBJECT_QP);

	if (object) {
		object->qp.has_own_builders = mask_of(vendor) & QP_WITH_OWN_BUILDERS;
		object->qp.has_streams = mask_of(vendor) & QP_WITH_STREAMS;
	}
	return qp;
}

static struct ibv_cq_ex *make_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				 void *vendor, uint32_t size)
{
	(void)size;
	return REAL_FOR(context, mlx5dv_create_cq)(context, attr, vendor);
}

EXPORT struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr, void *vendor)
{
	struct ibv_cq_ex *cq = cq_create_extended(make_cq, context, attr, vendor, 0, CALL_SITE());
	struct object *object = object_find(cq, OBJECT_CQ);

	if (object)
		object->cq.is_compressed = mask_of(vendor) & CQ_COMPRESSED;
	return cq;
}

static void set_address(struct mlx5_builders *builders, struct ibv_ah *ah, uint32_t dct,
			uint64_t key)
{
	const struct dc_state *state = &object_of(builders)->dc;

	keep_destination(&state->qp->batch, ah, dct, 0);
	state->set_address(builders, ah, dct, key);
}

static void set_stream_address(struct mlx5_builders *builders, struct ibv_ah *ah, uint32_t dct,
			       uint64_t key, uint16_t stream)
{
	const struct dc_state *state = &object_of(builders)->dc;

	keep_destination(&state->qp->batch, ah, dct, 0);
	state->set_stream_address(builders, ah, dct, key, stream);
}

static void hook_dc(struct mlx5_builders *builders, struct object *qp)
{
	struct object *object = object_add(builders, OBJECT_MLX5_BUILDERS, qp->context, qp->id);

	if (!object)
		return;
	qp->qp.builders = object_ticket(builders);
	object->dc.qp = &qp->qp;
	HOOK(builders->set_address, object->dc.set_address, set_address);
	/* A provider that granted streams has a struct long enough to hold this. */
	if (qp->qp.has_streams)
		HOOK(builders->set_stream_address, object->dc.set_stream_address,
		     set_stream_address);
}

EXPORT struct mlx5_builders *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	/* perftest passes the NULL that it gets for a DCT. */
	struct mlx5_builders *builders =
		REAL_FOR(qp ? qp->qp_base.context : NULL, mlx5dv_qp_ex_from_ibv_qp_ex)(qp);
	struct object *object = object_find(qp, OBJECT_QP);

	if (!qp)
		return builders;
	if (!object || object->qp.has_own_builders)
		tell_bypass(&qp->qp_base, "requests from mlx5's own builders are not visible");
	if (builders && object && builders->set_address &&
	    !__atomic_test_and_set(&object->qp.is_dc_hooked, __ATOMIC_RELAXED))
		hook_dc(builders, object);
	return builders;
}

/* Its range and rights are set later, by requests that we do not see. */
static void begin_key(struct ibtap_mr_record *record, const struct ibv_context *context,
		      const struct mlx5_key *key)
{
	/* It has no handle, so its index stands in, above those that MRs get. */
	uint32_t handle = key->lkey >> 8 | 1 << (IBTAP_HANDLE_BITS - 1);

	RECORD_BEGIN(record, mr, mr_reg, context);
	IBTAP_SET(record, mr, mr, handle_id(context, handle));
	IBTAP_SET(record, mr, mr_type, IBTAP_MRT_SG_GAPS);
	IBTAP_SET(record, mr, lkey, key->lkey);
	IBTAP_SET(record, mr, rkey, key->rkey);
}

EXPORT struct mlx5_key *mlx5dv_create_mkey(struct mlx5_key_attributes *attr)
{
	const struct ibv_context *context = attr->pd->context;
	bool outermost = family_enter(FAMILY_MR);
	struct mlx5_key *key = REAL_FOR(context, mlx5dv_create_mkey)(attr);
	struct ibtap_mr_record record;

	family_leave(FAMILY_MR, outermost);
	if (!key)
		return NULL;
	if (attr->flags & KEY_MAY_CHANGE || !object_add(key, OBJECT_MLX5_KEY, context, 0))
		emit_keys_hidden(
			context,
			"the values that a key of mlx5dv_create_mkey takes later are not visible");
	begin_key(&record, context, key);
	IBTAP_SET(&record, mr, pd, handle_id(context, attr->pd->handle));
	IBTAP_SET(&record, mr, error, 0);
	emit_with_stack(&record.head, CALL_SITE());
	return key;
}

EXPORT int mlx5dv_destroy_mkey(struct mlx5_key *key)
{
	struct object_ticket ticket = object_ticket(key);
	struct ibtap_mr_record record;
	int result;

	if (!object_find(key, OBJECT_MLX5_KEY))
		return REAL(mlx5dv_destroy_mkey)(key);
	begin_key(&record, ticket.object->context, key);
	record.head.type = IBTAP_EVENT_mr_dereg;
	result = REAL_FOR(ticket.object->context, mlx5dv_destroy_mkey)(key);
	IBTAP_SET(&record, mr, error, error_of(result));
	emit_with_stack(&record.head, CALL_SITE());
	if (!result)
		object_remove(ticket);
	return result;
}

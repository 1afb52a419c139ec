/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* mlx5's direct verbs: its queues, its keys, DC's destinations, and what goes out of sight. */
#include "preload/verbs/mlx5.h"
#include "preload/verbs/requests.h"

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

/* How struct mlx5dv_qp, mlx5dv_cq, mlx5dv_srq and mlx5dv_obj begin. */
struct qp_layout {
	const void *doorbell;
	struct {
		const void *ring;
		uint32_t entries, stride;
	} sends, receives;
};

struct cq_layout {
	const void *ring, *doorbell;
	uint32_t entries, entry_size;
	const void *page;
	uint32_t number;
};

struct srq_layout {
	const void *ring, *doorbell;
	uint32_t stride, head, tail;
	uint64_t comp_mask;
	uint32_t number; /* with SRQ_HAS_NUMBER */
};

struct mlx5_objects {
	struct direct_objects first;
	struct ibv_srq *srq;
	const struct srq_layout *srq_layout;
	const void *others[6];
	struct ibv_pd *pd;
	const uint32_t *pd_number;
};

enum {
	DIRECT_SRQ = 1 << 2,
	DIRECT_PD = 1 << 6,
	SRQ_HAS_NUMBER = 1 << 0,
};

static void note_qp(const struct ibv_qp *qp, const struct qp_layout *layout)
{
	struct object *object = object_find(qp, OBJECT_QP);
	struct ibtap_direct_qp_record record;

	/* A program may ask twice. */
	if (object && object->listing.direct.head.size)
		return;
	RECORD_BEGIN(&record, direct_qp, direct_qp, qp->context);
	IBTAP_SET(&record, direct_qp, ring, (uintptr_t)layout->sends.ring);
	IBTAP_SET(&record, direct_qp, doorbell, (uintptr_t)layout->doorbell);
	IBTAP_SET(&record, direct_qp, qp_num, qp->qp_num);
	IBTAP_SET(&record, direct_qp, qp_type, qp->qp_type);
	IBTAP_SET(&record, direct_qp, slots, layout->sends.entries);
	IBTAP_SET(&record, direct_qp, has_receives, !!layout->receives.entries);
	/* Only a DCT has no rings. */
	if (!object || !qp->send_cq || !mlx5_qp_is_readable(&record) ||
	    (!record.doorbell && qp->qp_type != IBV_QPT_DRIVER))
		return tell_bypass(qp, HIDDEN_REQUESTS);
	IBTAP_SET(&record, direct_qp, send_cq, handle_id(qp->context, qp->send_cq->handle));
	if (qp->recv_cq)
		IBTAP_SET(&record, direct_qp, recv_cq, handle_id(qp->context, qp->recv_cq->handle));
	object->qp.send_cq = object_ticket(qp->send_cq);
	object->qp.recv_cq = object_ticket(qp->recv_cq);
	mlx5_follow_qp(object, &record);
}

static void note_cq(const struct ibv_cq *cq, const struct cq_layout *layout)
{
	struct object *object = object_find(cq, OBJECT_CQ);
	struct ibtap_direct_cq_record record;

	if (!object)
		return emit_not_visible(cq->context, NULL, HIDDEN_COMPLETIONS);
	if (object->listing.direct.cq.ring)
		return;
	number_add(cq->context, NUMBER_CQ, layout->number, object->id, object);
	RECORD_BEGIN(&record, direct_cq, direct_cq, cq->context);
	IBTAP_SET(&record, direct_cq, ring, (uintptr_t)layout->ring);
	IBTAP_SET(&record, direct_cq, doorbell, (uintptr_t)layout->doorbell);
	IBTAP_SET(&record, direct_cq, cq, object->id);
	IBTAP_SET(&record, direct_cq, entries, layout->entries);
	IBTAP_SET(&record, direct_cq, entry_size, layout->entry_size);
	IBTAP_SET(&record, direct_cq, ignores_overrun, object->cq.ignores_overrun);
	mlx5_follow_cq(object, &record);
}

static void note_number(const struct ibv_context *context, enum number_kind kind, uint32_t number,
			uint32_t handle, struct object *owner)
{
	const struct object *known = number_find(context, kind, number);

	/* UCX asks for its PD's number with every command, in any thread. */
	if (!known || known->id != handle_id(context, handle))
		number_add(context, kind, number, handle_id(context, handle), owner);
}

EXPORT int mlx5dv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	const struct mlx5_objects *all = (const void *)objects;
	const struct ibv_context *context = kinds & DIRECT_PD ? all->pd->context
					    : kinds & DIRECT_SRQ
						    ? all->srq->context
						    : context_of_direct(objects, kinds);
	int result = REAL_FOR(context, mlx5dv_init_obj)(objects, kinds);

	if (result)
		return result;
	if (kinds & DIRECT_CQ)
		note_cq(objects->cq, objects->cq_layout);
	if (kinds & DIRECT_QP)
		note_qp(objects->qp, objects->qp_layout);
	if (kinds & DIRECT_SRQ && all->srq_layout->comp_mask & SRQ_HAS_NUMBER)
		note_number(all->srq->context, NUMBER_SRQ, all->srq_layout->number,
			    all->srq->handle, object_find(all->srq, OBJECT_SRQ));
	if (kinds & DIRECT_PD)
		note_number(all->pd->context, NUMBER_PD, *all->pd_number, all->pd->handle, NULL);
	return 0;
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
	qp->companion = object_ticket(builders);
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
	RECORD_BEGIN(record, mr, mr_reg, context);
	IBTAP_SET(record, mr, mr, id_of_number(context, key->lkey >> 8));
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

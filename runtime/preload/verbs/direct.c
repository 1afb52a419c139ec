/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Direct verbs other than mlx5's: records the queues that they make, and says which go out of
 * sight. */
#include "preload/verbs/hooks.h"

#define EFA_FIX "; for libfabric, set FI_EFA_USE_DATA_PATH_DIRECT=0, as --through-verbs does"

void tell_bypass(const struct ibv_qp *qp, const char *text)
{
	struct object *object = object_find(qp, OBJECT_QP);

	if (!object || !__atomic_test_and_set(&object->qp.told_not_visible, __ATOMIC_RELAXED))
		emit_not_visible(qp->context, &qp->qp_num, text);
}

static int exposed(const struct direct_objects *objects, uint64_t kinds, int result)
{
	if (!result && kinds & DIRECT_QP)
		tell_bypass(objects->qp, HIDDEN_REQUESTS);
	if (!result && kinds & DIRECT_CQ)
		emit_not_visible(objects->cq->context, NULL, HIDDEN_COMPLETIONS);
	return result;
}

EXPORT int mlx4dv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	return exposed(
		objects, kinds,
		REAL_FOR(context_of_direct(objects, kinds), mlx4dv_init_obj)(objects, kinds));
}

EXPORT int manadv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	return exposed(
		objects, kinds,
		REAL_FOR(context_of_direct(objects, kinds), manadv_init_obj)(objects, kinds));
}

EXPORT int efadv_query_qp_wqs(struct ibv_qp *qp, void *send_queue, void *recv_queue, uint32_t size)
{
	int result = REAL_FOR(qp->context, efadv_query_qp_wqs)(qp, send_queue, recv_queue, size);

	if (!result)
		tell_bypass(qp, HIDDEN_REQUESTS EFA_FIX);
	return result;
}

EXPORT int efadv_query_cq(struct ibv_cq *cq, void *layout, uint32_t size)
{
	int result = REAL_FOR(cq->context, efadv_query_cq)(cq, layout, size);

	if (!result)
		emit_not_visible(cq->context, NULL, HIDDEN_COMPLETIONS EFA_FIX);
	return result;
}

#define WRAP_CREATE_QP(name)                                                                      \
	EXPORT struct ibv_qp *name(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, \
				   void *vendor)                                                  \
	{                                                                                         \
		struct qp_call call = qp_call_begin_extended(context, attr, CALL_SITE());         \
                                                                                                  \
		return qp_call_end(&call, REAL_FOR(context, name)(context, attr, vendor));        \
	}

WRAP_CREATE_QP(mlx4dv_create_qp)
WRAP_CREATE_QP(hnsdv_create_qp)

EXPORT struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context,
					 struct ibv_qp_init_attr_ex *attr, void *vendor,
					 uint32_t size)
{
	struct qp_call call = qp_call_begin_extended(context, attr, CALL_SITE());

	return qp_call_end(&call,
			   REAL_FOR(context, efadv_create_qp_ex)(context, attr, vendor, size));
}

EXPORT struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
					     uint32_t type)
{
	struct qp_call call = qp_call_begin(pd, attr, CALL_SITE());

	return qp_call_end(&call, REAL_FOR(pd->context, efadv_create_driver_qp)(pd, attr, type));
}

EXPORT struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context,
					 struct ibv_cq_init_attr_ex *attr, void *vendor,
					 uint32_t size)
{
	return cq_create_extended(REAL_FOR(context, efadv_create_cq), context, attr, vendor, size,
				  CALL_SITE());
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Vendors' direct verbs: records the queues that they make, and says which go out of sight. */
#include "preload/verbs/hooks.h"

/* How every vendor's argument to init_obj begins, and the first two bits of its kinds. */
struct direct_objects {
	struct ibv_qp *qp;
	void *qp_layout;
	struct ibv_cq *cq;
};

enum {
	DIRECT_QP = 1,
	DIRECT_CQ = 2,
};

/* The card's commands: a big-endian opcode comes first, and the QP's number is in the answer. */
enum {
	DEVX_CREATE_QP = 0x500,
	DEVX_CREATE_DCT = 0x710,
	DEVX_QP_NUM_AT = 9,
};

static void tell_once(const struct ibv_qp *qp, const char *text)
{
	struct object *object = object_find(qp, OBJECT_QP);

	if (!object || !__atomic_test_and_set(&object->qp.told_not_visible, __ATOMIC_RELAXED))
		emit_not_visible(qp->context, &qp->qp_num, text);
}

static void qp_exposed(const struct ibv_qp *qp)
{
	tell_once(qp, "requests that the program writes by direct verbs are not visible");
}

static int exposed(const struct direct_objects *objects, uint64_t kinds, int result)
{
	if (!result && kinds & DIRECT_QP)
		qp_exposed(objects->qp);
	if (!result && kinds & DIRECT_CQ)
		emit_not_visible(
			objects->cq->context, NULL,
			"completions that the program reads by direct verbs are not visible");
	return result;
}

EXPORT int mlx5dv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	return exposed(objects, kinds, REAL(mlx5dv_init_obj)(objects, kinds));
}

EXPORT int mlx4dv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	return exposed(objects, kinds, REAL(mlx4dv_init_obj)(objects, kinds));
}

EXPORT int manadv_init_obj(struct direct_objects *objects, uint64_t kinds)
{
	return exposed(objects, kinds, REAL(manadv_init_obj)(objects, kinds));
}

EXPORT int efadv_query_qp_wqs(struct ibv_qp *qp, void *send_queue, void *recv_queue, uint32_t size)
{
	int result = REAL(efadv_query_qp_wqs)(qp, send_queue, recv_queue, size);

	if (!result)
		qp_exposed(qp);
	return result;
}

EXPORT void *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	tell_once(&qp->qp_base, "requests from mlx5's own builders are not visible");
	/* cppcheck-suppress CastIntegerToAddressAtReturn ; it cannot follow typeof */
	return REAL(mlx5dv_qp_ex_from_ibv_qp_ex)(qp);
}

EXPORT void *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in, size_t in_size,
				    void *out, size_t out_size)
{
	void *object = REAL(mlx5dv_devx_obj_create)(context, in, in_size, out, out_size);
	const uint8_t *command = in, *number = (const uint8_t *)out + DEVX_QP_NUM_AT;
	uint32_t opcode, qp_num;

	if (!object || in_size < 2 || out_size < DEVX_QP_NUM_AT + 3)
		return object;
	opcode = command[0] << 8 | command[1];
	qp_num = number[0] << 16 | number[1] << 8 | number[2];
	if (opcode == DEVX_CREATE_QP || opcode == DEVX_CREATE_DCT)
		emit_not_visible(context, &qp_num, "a QP made through DEVX is not visible");
	return object;
}

#define WRAP_CREATE_QP(name)                                                                      \
	EXPORT struct ibv_qp *name(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, \
				   void *vendor)                                                  \
	{                                                                                         \
		struct qp_call call = qp_call_begin_extended(context, attr);                      \
                                                                                                  \
		return qp_call_end(&call, REAL(name)(context, attr, vendor));                     \
	}

WRAP_CREATE_QP(mlx5dv_create_qp)
WRAP_CREATE_QP(mlx4dv_create_qp)
WRAP_CREATE_QP(hnsdv_create_qp)

EXPORT struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context,
					 struct ibv_qp_init_attr_ex *attr, void *vendor,
					 uint32_t size)
{
	struct qp_call call = qp_call_begin_extended(context, attr);

	return qp_call_end(&call, REAL(efadv_create_qp_ex)(context, attr, vendor, size));
}

EXPORT struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
					     uint32_t type)
{
	struct qp_call call = qp_call_begin(pd, attr);

	return qp_call_end(&call, REAL(efadv_create_driver_qp)(pd, attr, type));
}

static struct ibv_cq_ex *make_mlx5_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				      void *vendor, uint32_t size)
{
	(void)size;
	return REAL(mlx5dv_create_cq)(context, attr, vendor);
}

EXPORT struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr, void *vendor)
{
	return cq_create_extended(make_mlx5_cq, context, attr, vendor, 0);
}

EXPORT struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context,
					 struct ibv_cq_init_attr_ex *attr, void *vendor,
					 uint32_t size)
{
	return cq_create_extended(REAL(efadv_create_cq), context, attr, vendor, size);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The calls of DEVX, through which a program gives commands to an mlx5 card's firmware. */
#include "preload/verbs/mlx5.h"

#include "preload/counting/count.h"

/* How struct mlx5dv_devx_umem and struct mlx5dv_devx_umem_in begin. */
struct devx_umem {
	uint32_t number;
};
struct devx_umem_request {
	void *start;
	size_t size;
	uint32_t access;
	uint64_t page_sizes, comp_mask;
};

enum {
	UMEM_IS_DMABUF = 1
};

/* Comes just before the refused call's own record. */
static void tell_syndrome(const struct command *command, int error)
{
	struct ibtap_firmware_refusal_record record;

	RECORD_BEGIN(&record, firmware_refusal, firmware_refusal, command->context);
	IBTAP_SET(&record, firmware_refusal, command, IN(OPCODE));
	/* With any other errno the kernel has refused it, and the answer holds nothing. */
	if (error == EREMOTEIO) {
		IBTAP_SET(&record, firmware_refusal, status, OUT(0, 8));
		IBTAP_SET(&record, firmware_refusal, syndrome, OUT(32, 32));
	}
	emit(&record.head);
}

static void tell_if_refused(const struct command *command, int error, const struct frame *caller)
{
	if (!error)
		return;
	tell_syndrome(command, error);
	emit_refusal(IBTAP_CALL_DEVX_COMMAND, command->context, error, caller);
}

static struct devx_umem *umem_registered(struct ibv_context *context, struct devx_umem *umem,
					 const void *start, size_t size, const struct frame *caller)
{
	struct object *object = umem ? object_add(umem, OBJECT_MLX5_UMEM, context, 0) : NULL;
	struct object *entry =
		object ? number_add(context, NUMBER_UMEM, umem->number, 0, object) : NULL;

	if (entry) {
		entry->number.start = (uintptr_t)start;
		entry->number.size = size;
	}
	if (!umem) {
		struct ibtap_call_detail_record detail = detail_record(context);

		emit_detail(&detail, context, errno);
		emit_refusal(IBTAP_CALL_DEVX_UMEM_REG, context, error_unless(umem), caller);
	}
	return umem;
}

EXPORT struct devx_umem *mlx5dv_devx_umem_reg(struct ibv_context *context, void *start, size_t size,
					      uint32_t access)
{
	return umem_registered(
		context, REAL_FOR(context, mlx5dv_devx_umem_reg)(context, start, size, access),
		start, size, CALL_SITE());
}

EXPORT struct devx_umem *mlx5dv_devx_umem_reg_ex(struct ibv_context *context,
						 struct devx_umem_request *request)
{
	struct devx_umem *umem = REAL_FOR(context, mlx5dv_devx_umem_reg_ex)(context, request);

	return umem_registered(context, umem,
			       request->comp_mask & UMEM_IS_DMABUF ? NULL : request->start,
			       request->size, CALL_SITE());
}

static struct ibv_context *context_of(const struct object *object)
{
	return object ? (struct ibv_context *)object->context : NULL;
}

EXPORT int mlx5dv_devx_umem_dereg(struct devx_umem *umem)
{
	struct object_ticket ticket = object_ticket(umem);
	int result = REAL_FOR(context_of(ticket.object), mlx5dv_devx_umem_dereg)(umem);

	if (!result)
		object_remove(ticket);
	return result;
}

static const struct maker {
	uint16_t opcode;
	uint8_t function;
	devx_maker *record;
} makers[] = {
	{ CREATE_KEY, IBTAP_CALL_DEVX_CREATE_KEY, devx_made_key },
	{ CREATE_CQ, IBTAP_CALL_DEVX_CREATE_CQ, devx_made_cq },
	{ CREATE_QP, IBTAP_CALL_DEVX_CREATE_QP, devx_made_qp },
	{ CREATE_DCT, IBTAP_CALL_DEVX_CREATE_QP, devx_made_dct },
	{ CREATE_XRQ, IBTAP_CALL_DEVX_CREATE_SRQ, devx_made_srq },
	{ CREATE_RMP, IBTAP_CALL_DEVX_CREATE_SRQ, devx_made_srq },
};

static const struct maker *maker_of(const struct command *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		if (makers[i].opcode == IN(OPCODE))
			return &makers[i];
	return NULL;
}

EXPORT void *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in, size_t in_size,
				    void *out, size_t out_size)
{
	const struct command command = { context, in, out, in_size, out_size };
	/* mlx5dv_create_mkey comes through here too. */
	bool is_inner = self.inside & FAMILY_MR;
	const struct maker *maker = is_inner ? NULL : maker_of(&command);
	void *made;

	if (maker)
		emit_call(maker->function, context, CALL_SITE());
	made = REAL_FOR(context, mlx5dv_devx_obj_create)(context, in, in_size, out, out_size);
	if (maker && !made)
		tell_syndrome(&command, errno);
	if (maker)
		maker->record(&command, made, CALL_SITE());
	else if (made)
		object_add(made, OBJECT_DEVX_OTHER, context, 0);
	else if (!is_inner)
		tell_if_refused(&command, error_unless(made), CALL_SITE());
	return made;
}

union destruction {
	struct ibtap_record head;
	struct ibtap_qp_record qp;
	struct ibtap_cq_record cq;
	struct ibtap_srq_record srq;
	struct ibtap_mr_record mr;
};

/* Returns the record's `error`, marked as present; or NULL for an object that has no record. */
static int32_t *begin_destruction(union destruction *record, const struct object *object,
				  const struct frame *caller)
{
#define BEGIN(layout, event, function, field)                                                  \
	(emit_destroy_call(IBTAP_CALL_##function, object->context, object->key, 0, 0, caller), \
	 RECORD_BEGIN(&record->layout, layout, event, object->context),                        \
	 IBTAP_SET(&record->layout, layout, field, object->id),                                \
	 MARK_PRESENT(&record->layout, layout, error))

	switch (object ? object->kind : OBJECT_DEVX_OTHER) {
	case OBJECT_QP:
		mlx5_copy_rings(object->key, true);
		BEGIN(qp, qp_destroy, DEVX_DESTROY_QP, qp_num);
		IBTAP_SET(&record->qp, qp, qp_type, object->listing.existing.qp.qp_type);
		count_qp_going(object->context, object->id);
		return &record->qp.error;
	case OBJECT_CQ:
		BEGIN(cq, cq_destroy, DEVX_DESTROY_CQ, cq);
		return &record->cq.error;
	case OBJECT_SRQ:
		BEGIN(srq, srq_destroy, DEVX_DESTROY_SRQ, srq);
		return &record->srq.error;
	case OBJECT_MLX5_KEY:
		BEGIN(mr, mr_dereg, DEVX_DESTROY_KEY, mr);
		IBTAP_SET(&record->mr, mr, mr_type, IBTAP_MRT_SG_GAPS);
		IBTAP_SET(&record->mr, mr, lkey, object->key_value);
		IBTAP_SET(&record->mr, mr, rkey, object->key_value);
		return &record->mr.error;
	default:
		return NULL;
	}
}

EXPORT int mlx5dv_devx_obj_destroy(void *made)
{
	struct object_ticket ticket = object_ticket(made);
	union destruction record;
	int32_t *error = begin_destruction(&record, ticket.object, CALL_SITE());
	int result = REAL_FOR(context_of(ticket.object), mlx5dv_devx_obj_destroy)(made);

	if (error) {
		*error = error_of(result);
		emit_result(&record.head,
			    record.head.type == IBTAP_EVENT_mr_dereg ? CALL_SITE() : NULL);
	}
	if (!result)
		object_remove(ticket);
	return result;
}

/* Both kinds of QP are changed by the same commands. Returns whether this is such a command. */
static bool begin_modify(struct ibtap_qp_change_record *record, const struct command *command,
			 const struct object *object, const struct frame *caller)
{
	int state = object && object->kind == OBJECT_QP ? devx_state_after(command) : -1;

	if (state < 0)
		return false;
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR)
		mlx5_copy_rings(object->key, state == IBV_QPS_RESET);
	emit_limits(command->context);
	emit_call(IBTAP_CALL_DEVX_MODIFY_QP, command->context, caller);
	devx_begin_change(record, command, object);
	return true;
}

/* `record` is NULL for any other command. */
static int end_modify(struct ibtap_qp_change_record *record, const struct command *command,
		      struct object *object, int result, const struct frame *caller)
{
	if (!record) {
		tell_if_refused(command, error_of(result), caller);
		return result;
	}
	if (result) {
		tell_syndrome(command, error_of(result));
		record->head.ts = this_process() ? timestamp() : 0;
	}
	IBTAP_SET(record, qp_change, error, error_of(result));
	emit_result(&record->head, caller);
	if (!result)
		devx_changed(object, record);
	return result;
}

EXPORT int mlx5dv_devx_obj_modify(void *made, const void *in, size_t in_size, void *out,
				  size_t out_size)
{
	struct object *object = made ? object_lookup(made) : NULL;
	const struct command command = { context_of(object), in, out, in_size, out_size };
	struct ibtap_qp_change_record record;
	bool is_change = begin_modify(&record, &command, object, CALL_SITE());
	int result =
		REAL_FOR(command.context, mlx5dv_devx_obj_modify)(made, in, in_size, out, out_size);

	return end_modify(is_change ? &record : NULL, &command, object, result, CALL_SITE());
}

EXPORT int mlx5dv_devx_qp_modify(struct ibv_qp *qp, const void *in, size_t in_size, void *out,
				 size_t out_size)
{
	struct object *object = object_find(qp, OBJECT_QP);
	const struct command command = { qp->context, in, out, in_size, out_size };
	struct ibtap_qp_change_record record;
	bool is_change = begin_modify(&record, &command, object, CALL_SITE());
	int result = REAL_FOR(qp->context, mlx5dv_devx_qp_modify)(qp, in, in_size, out, out_size);

	keep_builders_hooked(qp);
	return end_modify(is_change ? &record : NULL, &command, object, result, CALL_SITE());
}

/* UCX asks about a QP that has failed, and then aborts. */
EXPORT int mlx5dv_devx_obj_query(void *made, const void *in, size_t in_size, void *out,
				 size_t out_size)
{
	const struct command command = { context_of(object_ticket(made).object), in, out, in_size,
					 out_size };
	int result;

	mlx5_copy_rings(made, false);
	result = REAL_FOR(command.context, mlx5dv_devx_obj_query)(made, in, in_size, out, out_size);
	return end_modify(NULL, &command, NULL, result, CALL_SITE());
}

EXPORT int mlx5dv_devx_qp_query(struct ibv_qp *qp, const void *in, size_t in_size, void *out,
				size_t out_size)
{
	const struct command command = { qp->context, in, out, in_size, out_size };
	int result;

	mlx5_copy_rings(qp, false);
	result = REAL_FOR(qp->context, mlx5dv_devx_qp_query)(qp, in, in_size, out, out_size);
	return end_modify(NULL, &command, NULL, result, CALL_SITE());
}

EXPORT int mlx5dv_devx_general_cmd(struct ibv_context *context, const void *in, size_t in_size,
				   void *out, size_t out_size)
{
	const struct command command = { context, in, out, in_size, out_size };
	int result =
		REAL_FOR(context, mlx5dv_devx_general_cmd)(context, in, in_size, out, out_size);

	return end_modify(NULL, &command, NULL, result, CALL_SITE());
}

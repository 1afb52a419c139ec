/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The CQs, shared receive queues and keys that DEVX makes, recorded as the verbs' own are. */
#include "preload/verbs/mlx5.h"

#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

/* No address is odd, so this is no other object's key. */
static const void *key_of_number(const struct ibv_context *context, enum number_kind kind,
				 uint32_t number)
{
	uintptr_t space = (handle_id(context, 0) >> IBTAP_HANDLE_BITS) * NUMBER_KINDS + kind;

	return (const void *)(((uintptr_t)number * (CONTEXTS_MAX + 1) * NUMBER_KINDS + space) << 1 |
			      1);
}

struct object *number_add(const struct ibv_context *context, enum number_kind kind, uint32_t number,
			  uint32_t id, struct object *owner)
{
	const void *key = key_of_number(context, kind, number);
	struct object *entry = object_add(key, OBJECT_MLX5_NUMBER, context, id);

	if (entry && owner) {
		owner->companion = object_ticket(key);
		entry->number.owner = object_ticket(owner->key);
	}
	return entry;
}

const struct object *number_find(const struct ibv_context *context, enum number_kind kind,
				 uint32_t number)
{
	return object_find(key_of_number(context, kind, number), OBJECT_MLX5_NUMBER);
}

/* Unlike a load, and unlike /proc/PID/mem, a peek refuses a device's memory without touching it. */
uint64_t devx_place(const struct command *command, unsigned int umem_at, unsigned int offset_at,
		    uint64_t size)
{
	UNOBTRUSIVE();
	const struct object *umem = number_find(command->context, NUMBER_UMEM, IN(umem_at, 32));
	uint64_t offset = IN(offset_at, 64), start = umem ? umem->number.start : 0;
	uint8_t byte;

	if (!start || offset > umem->number.size || size > umem->number.size - offset ||
	    is_sandboxed() || !peek(&byte, start + offset, 1))
		return 0;
	return start + offset;
}

static void keep_ring(const struct command *command, struct object *cq, uint32_t entries)
{
	struct ibtap_direct_cq_record *ring = &cq->cq.ring;
	bool is_collapsed = IN(139, 1);

	RECORD_BEGIN(ring, direct_cq, direct_cq, command->context);
	IBTAP_SET(ring, direct_cq, cq, cq->id);
	IBTAP_SET(ring, direct_cq, entries, entries);
	IBTAP_SET(ring, direct_cq, entry_size, 64 << IN(136, 3));
	IBTAP_SET(ring, direct_cq, ignores_overrun, IN(142, 1));
	IBTAP_SET(ring, direct_cq, doorbell, devx_place(command, 160, 576, 8));
	if (ring->doorbell)
		IBTAP_SET(ring, direct_cq, ring,
			  devx_place(command, 704, 640, (uint64_t)entries * ring->entry_size));
	cq->cq.is_compressed = IN(145, 1) || is_collapsed;
}

void devx_made_cq(const struct command *command, void *made, const struct frame *caller)
{
	uint32_t entries = 1u << IN(227, 5), id = id_of_number(command->context, OUT(NUMBER));
	struct object *cq = made ? object_add(made, OBJECT_CQ, command->context, id) : NULL;
	struct ibtap_cq_record record;

	(void)caller;
	RECORD_BEGIN(&record, cq, cq_create, command->context);
	IBTAP_SET(&record, cq, error, error_unless(made));
	IBTAP_SET(&record, cq, asked_cqe, entries);
	if (made) {
		IBTAP_SET(&record, cq, cq, id);
		IBTAP_SET(&record, cq, cqe, entries);
	}
	object_list(cq, &record.head, IBTAP_EVENT_cq_existing);
	emit(&record.head);
	if (cq && number_add(command->context, NUMBER_CQ, OUT(NUMBER), id, cq))
		keep_ring(command, cq, entries);
}

/* An RMP or an XRQ. A receive begins with one segment that leads to the next receive. */
void devx_made_srq(const struct command *command, void *made, const struct frame *caller)
{
	unsigned int at = IN(OPCODE) == CREATE_XRQ ? 512 : 0;
	const struct object *pd = number_find(command->context, NUMBER_PD, IN(at + 712, 24));
	uint32_t depth = 1u << IN(at + 923, 5), segments = (1u << IN(at + 908, 4)) / 16;
	uint32_t id = id_of_number(command->context, OUT(NUMBER));
	struct object *srq = made ? object_add(made, OBJECT_SRQ, command->context, id) : NULL;
	struct ibtap_srq_record record;

	(void)caller;
	RECORD_BEGIN(&record, srq, srq_create, command->context);
	IBTAP_SET(&record, srq, error, error_unless(made));
	IBTAP_SET(&record, srq, asked_wr, depth);
	if (pd)
		IBTAP_SET(&record, srq, pd, pd->id);
	if (made) {
		IBTAP_SET(&record, srq, srq, id);
		IBTAP_SET(&record, srq, max_wr, depth);
		IBTAP_SET(&record, srq, max_sge, segments - !!segments);
	}
	object_list(srq, &record.head, IBTAP_EVENT_srq_existing);
	emit(&record.head);
	if (srq)
		number_add(command->context, NUMBER_SRQ, OUT(NUMBER), id, srq);
}

static void put_range(struct ibtap_mr_record *record, const struct command *command)
{
	bool covers_all = IN(224, 1);

	IBTAP_SET(record, mr, iova, IN(256, 64));
	IBTAP_SET(record, mr, length, covers_all ? UINT64_MAX : IN(320, 64));
	IBTAP_SET(record, mr, access,
		  (IN(145, 1) ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
			  (IN(146, 1) ? IBV_ACCESS_REMOTE_WRITE : 0) |
			  (IN(147, 1) ? IBV_ACCESS_REMOTE_READ : 0) |
			  (IN(148, 1) ? IBV_ACCESS_LOCAL_WRITE : 0));
}

/* It pins nothing: it leads to other keys, or to a umem. */
void devx_made_key(const struct command *command, void *made, const struct frame *caller)
{
	const struct object *pd = number_find(command->context, NUMBER_PD, IN(232, 24));
	uint32_t id = id_of_number(command->context, OUT(NUMBER));
	struct object *key = made ? object_add(made, OBJECT_MLX5_KEY, command->context, id) : NULL;
	bool is_free = IN(129, 1), may_change = IN(144, 1);
	struct ibtap_mr_record record;

	if (made && (!key || may_change))
		emit_keys_hidden(
			command->context,
			"the values that a key made through DEVX takes later are not visible");
	RECORD_BEGIN(&record, mr, mr_reg, command->context);
	IBTAP_SET(&record, mr, error, error_unless(made));
	IBTAP_SET(&record, mr, mr_type, IBTAP_MRT_SG_GAPS);
	if (pd)
		IBTAP_SET(&record, mr, pd, pd->id);
	if (!is_free && !may_change)
		put_range(&record, command);
	if (made) {
		IBTAP_SET(&record, mr, mr, id);
		IBTAP_SET(&record, mr, lkey, OUT(NUMBER) << 8 | IN(184, 8));
		IBTAP_SET(&record, mr, rkey, record.lkey);
	}
	if (key)
		key->key_value = record.lkey;
	emit_with_stack(&record.head, caller);
}

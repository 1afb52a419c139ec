/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes the records that are built on the stack. */
#include "preload/core/emit.h"

void record_begin(struct ibtap_record *head, size_t size, uint8_t type, uint32_t fields,
		  const struct ibv_context *context)
{
	memset(head, 0, size);
	head->ts = this_process() ? timestamp() : 0;
	head->absent = fields;
	head->size = size;
	head->type = type;
	head->side = IBTAP_SIDE_USER;
	if (context)
		ibtap_set_name(head->origin.device, context->device->name,
			       sizeof(context->device->name));
}

static unsigned int ring_kind_of(const struct ibtap_record *head)
{
	unsigned int kind = ibtap_traits(head->type)->ring;

	if (kind != IBTAP_RING_EITHER)
		return kind;
	return control_block.invitation.control_only ? IBTAP_RING_CONTROL : IBTAP_RING_DATA;
}

void emit_with_tail(const struct ibtap_record *head, const void *tail, size_t tail_size)
{
	size_t size = tail_size < IBTAP_TEXT_MAX ? tail_size : IBTAP_TEXT_MAX;
	uint32_t total = (head->size + size + 7) & ~7u;
	struct ring *ring = ring_enter(ring_kind_of(head));
	struct ibtap_record *copy;

	if (!ring)
		return;
	copy = ring_space(ring, total);
	memset((char *)copy + total - 8, 0, 8);
	memcpy(copy, head, head->size);
	if (tail)
		memcpy((char *)copy + head->size, tail, size);
	/* The recording may have begun during the call. */
	if (!copy->ts)
		copy->ts = timestamp();
	copy->size = total;
	copy->origin.tid = self.tid;
	ring_commit(ring, total);
	ring_leave(ring);
}

void emit(const struct ibtap_record *head)
{
	emit_with_tail(head, NULL, 0);
}

void emit_notice(const struct ibv_context *context, uint32_t kind, const uint32_t *qp_num,
		 const char *text)
{
	struct ibtap_notice_record record;

	RECORD_BEGIN(&record, notice, notice, context);
	IBTAP_SET(&record, notice, kind, kind);
	if (qp_num)
		IBTAP_SET(&record, notice, qp_num, *qp_num);
	emit_with_tail(&record.head, text, strlen(text));
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The table of the events that make, change and end objects. */
#include <string.h>
#include "capture/object_key.h"

struct object_event {
	enum object_kind kind;
	enum object_effect effect;
	const char *id_field;
};

#define ROW(event, kind, effect, field) \
	[IBTAP_EVENT_##event] = { OBJECT_##kind, OBJECT_##effect, field }

static const struct object_event object_events[256] = {
	ROW(pd_alloc, PD, MADE, "pd"),
	ROW(pd_existing, PD, MADE, "pd"),
	ROW(pd_dealloc, PD, GONE, "pd"),
	ROW(cq_create, CQ, MADE, "cq"),
	ROW(cq_existing, CQ, MADE, "cq"),
	ROW(cq_resize, CQ, CHANGED, "cq"),
	ROW(cq_destroy, CQ, GONE, "cq"),
	ROW(srq_create, SRQ, MADE, "srq"),
	ROW(srq_existing, SRQ, MADE, "srq"),
	ROW(srq_modify, SRQ, CHANGED, "srq"),
	ROW(srq_destroy, SRQ, GONE, "srq"),
	ROW(qp_create, QP, MADE, "qp_num"),
	ROW(qp_existing, QP, MADE, "qp_num"),
	ROW(modify_qp, QP, CHANGED, "qp_num"),
	ROW(qp_destroy, QP, GONE, "qp_num"),
	ROW(mr_reg, MR, MADE, "mr"),
	ROW(mr_existing, MR, MADE, "mr"),
	ROW(mr_dereg, MR, GONE, "mr"),
	ROW(cm_create_id, CM, MADE, "id"),
	ROW(cm_bind_addr, CM, CHANGED, "id"),
	ROW(cm_establish, CM, CHANGED, "id"),
	ROW(cm_resolve_addr, CM, CHANGED, "id"),
	ROW(cm_resolve_route, CM, CHANGED, "id"),
	ROW(cm_listen, CM, CHANGED, "id"),
	ROW(cm_connect, CM, CHANGED, "id"),
	ROW(cm_accept, CM, CHANGED, "id"),
	ROW(cm_reject, CM, CHANGED, "id"),
	ROW(cm_disconnect, CM, CHANGED, "id"),
	ROW(cm_event, CM, CHANGED, "id"),
	ROW(cm_destroy_id, CM, GONE, "id"),
	ROW(port, PORT, MADE, "port"),
	ROW(gid, GID, MADE, "gid_index"),
	ROW(process_start, PROCESS, MADE, NULL),
	ROW(process_exit, PROCESS, GONE, NULL),
	ROW(symbol, SYMBOL, MADE, "address"),
};

struct object_key object_key(const struct ibtap_record *record, enum object_kind kind, uint64_t id)
{
	struct object_key key = { .side = record->side, .kind = kind, .id = id };

	if (record->side == IBTAP_SIDE_USER)
		key.pid = record->origin.pid;
	/* A connection id has no device until it is bound. */
	if (kind != OBJECT_CM && kind != OBJECT_PROCESS)
		memcpy(key.device, record->origin.device,
		       strnlen(record->origin.device, IBTAP_NAME_SIZE));
	return key;
}

enum object_effect object_of(const struct ibtap_record *record, struct object_key *key)
{
	const struct object_event *row = &object_events[record->type];
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;
	const struct ibtap_field *id, *error;

	if (!row->kind)
		return OBJECT_UNTOUCHED;
	id = row->id_field ? ibtap_field_named(layout, row->id_field) : NULL;
	error = ibtap_field_named(layout, "error");
	if ((id && !ibtap_field_present(record, id)) || (error && ibtap_field_value(record, error)))
		return OBJECT_UNTOUCHED;
	*key = object_key(record, row->kind, id ? ibtap_field_value(record, id) : 0);
	if (row->kind == OBJECT_GID)
		key->id |= (uint64_t)((const struct ibtap_gid_record *)record)->port << 32;
	return row->effect;
}

int object_key_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct object_key));
}

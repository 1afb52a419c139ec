/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which field of each layout names its object. */
#include "capture/object_key.h"

static const struct {
	enum object_kind kind;
	const char *id_field;
} objects[IBTAP_LAYOUT_COUNT] = {
	[IBTAP_LAYOUT_pd] = { OBJECT_PD, "pd" },
	[IBTAP_LAYOUT_cq] = { OBJECT_CQ, "cq" },
	[IBTAP_LAYOUT_srq] = { OBJECT_SRQ, "srq" },
	[IBTAP_LAYOUT_xrc_srq] = { OBJECT_SRQ, "srq" },
	[IBTAP_LAYOUT_ah] = { OBJECT_AH, "ah" },
	[IBTAP_LAYOUT_qp] = { OBJECT_QP, "qp_num" },
	[IBTAP_LAYOUT_qp_change] = { OBJECT_QP, "qp_num" },
	[IBTAP_LAYOUT_qp_role] = { OBJECT_QP, "qp_num" },
	[IBTAP_LAYOUT_mr] = { OBJECT_MR, "mr" },
	[IBTAP_LAYOUT_cm] = { OBJECT_CM, "id" },
	[IBTAP_LAYOUT_port] = { OBJECT_PORT, "port" },
	[IBTAP_LAYOUT_port_facts] = { OBJECT_PORT_FACTS, "port" },
	[IBTAP_LAYOUT_nvme_path] = { OBJECT_NVME_PATH, "nsid" },
	[IBTAP_LAYOUT_gid] = { OBJECT_GID, "gid_index" },
	[IBTAP_LAYOUT_process] = { OBJECT_PROCESS, NULL },
	[IBTAP_LAYOUT_rank] = { OBJECT_PROCESS, NULL },
	[IBTAP_LAYOUT_process_node] = { OBJECT_PROCESS, NULL },
	[IBTAP_LAYOUT_viewpoint] = { OBJECT_VIEWPOINT, NULL },
	[IBTAP_LAYOUT_limits] = { OBJECT_LIMITS, NULL },
	[IBTAP_LAYOUT_symbol] = { OBJECT_SYMBOL, "address" },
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

enum ibtap_life object_of(const struct ibtap_record *record, struct object_key *key)
{
	const struct ibtap_traits *traits = ibtap_traits(record->type);
	const struct ibtap_layout *layout = ibtap_event(record->type)->layout;
	const char *id_field = objects[traits->layout].id_field;
	enum object_kind kind = objects[traits->layout].kind;
	const struct ibtap_field *id, *error;

	if (!kind || traits->life == IBTAP_LIFE_KEPT)
		return IBTAP_LIFE_KEPT;
	id = id_field ? ibtap_field_named(layout, id_field) : NULL;
	error = ibtap_field_named(layout, "error");
	if ((id && !ibtap_field_present(record, id)) || (error && ibtap_field_value(record, error)))
		return IBTAP_LIFE_KEPT;
	*key = object_key(record, kind, id ? ibtap_field_value(record, id) : 0);
	if (kind == OBJECT_GID)
		key->id |= (uint64_t)((const struct ibtap_gid_record *)record)->port << 32;
	if (kind == OBJECT_NVME_PATH)
		key->id |= (uint64_t)((const struct ibtap_nvme_path_record *)record)->controller
			   << 32;
	return traits->life;
}

int object_key_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct object_key));
}

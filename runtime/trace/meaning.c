/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What a record means, where capture, the analysis and the formats must agree. */
#include "trace/meaning.h"

bool record_qp_num(const struct ibtap_record *record, uint32_t *qp_num)
{
	static const struct ibtap_field *fields[256];
	static bool looked_up[256];
	const struct ibtap_field **field = &fields[record->type];

	if (!looked_up[record->type]) {
		*field = ibtap_field_named(ibtap_event(record->type)->layout, "qp_num");
		looked_up[record->type] = true;
	}
	if (!*field || !ibtap_field_present(record, *field))
		return false;
	*qp_num = (uint32_t)ibtap_field_value(record, *field);
	return true;
}

static const char *cm_event_stops_qp(uint32_t kind)
{
	switch (kind) {
	case IBTAP_CM_DISCONNECTED:
		return "was disconnected";
	case IBTAP_CM_REJECTED:
	case IBTAP_CM_UNREACHABLE:
	case IBTAP_CM_CONNECT_ERROR:
		return "failed to connect";
	case IBTAP_CM_DEVICE_REMOVAL:
		return "lost its device";
	}
	return NULL;
}

const char *record_stops_qp(const struct ibtap_record *record)
{
	const union ibtap_any_record *any = (const void *)record;
	const struct ibtap_qp_change_record *change = &any->qp_change;

	switch (record->type) {
	case IBTAP_EVENT_modify_qp:
		if (change->error || !IBTAP_HAS(change, qp_change, new_state))
			return NULL;
		return change->new_state == IBTAP_QPS_ERR     ? "was moved to ERR"
		       : change->new_state == IBTAP_QPS_RESET ? "was reset"
							      : NULL;
	case IBTAP_EVENT_qp_existing:
		return any->qp.state == IBTAP_QPS_ERR ? "was in ERR before the recording" : NULL;
	case IBTAP_EVENT_qp_destroy:
		return "was destroyed";
	case IBTAP_EVENT_cm_disconnect:
		return "disconnected";
	case IBTAP_EVENT_cm_reject:
		return "rejected the connection";
	case IBTAP_EVENT_cm_event:
		return cm_event_stops_qp(any->cm.kind);
	}
	return NULL;
}

/* Drivers probe with admin commands, a COMPARE may say no, and multipath moves on by itself. */
static bool is_nvme_failure(const struct ibtap_command_record *record)
{
	uint32_t code = NVME_CODE(record->status);

	if (record->opcode == NVME_FABRICS)
		return code && is_operation(record, "CONNECT");
	return code && IBTAP_HAS(record, command, nsid) && code != 0x285 &&
	       (code < 0x301 || code > 0x303);
}

/* Most errors are ordinary answers, such as ENOENT to a lookup, or make the client try again. */
static bool is_nfs_failure(const struct ibtap_command_record *record)
{
	bool moves_data = is_operation(record, "READ") || is_operation(record, "WRITE") ||
			  is_operation(record, "COMMIT");

	switch (record->error) {
	case EIO:
	case ENOSPC:
	case EDQUOT:
	case EREMOTEIO:
	case ESERVERFAULT:
		return true;
	case EACCES:
	case EPERM:
	case ENXIO:
	case ESTALE:
	case EROFS:
	case EFBIG:
		return moves_data;
	}
	return false;
}

bool has_command_failed(const struct ibtap_command_record *record)
{
	return !record->is_cancelled && (is_nvme_failure(record) || is_nfs_failure(record));
}

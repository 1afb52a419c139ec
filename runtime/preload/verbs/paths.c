/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The calls that say where traffic goes: ibv_modify_qp, address handles and multicast groups. */
#include "preload/verbs/hooks.h"

static void put_path(struct ibtap_qp_change_record *record, struct ibv_context *context,
		     const struct ibv_ah_attr *path)
{
	struct ibv_port_attr port;
	struct source_gid gid;

	IBTAP_SET(record, qp_change, ah_port, path->port_num);
	IBTAP_SET(record, qp_change, dlid, path->dlid);
	IBTAP_SET(record, qp_change, is_global, !!path->is_global);
	if (query_port(context, path->port_num, &port))
		IBTAP_SET(record, qp_change, link_layer, port.link_layer);
	if (!path->is_global)
		return;
	SET_BYTES(record, qp_change, dgid, path->grh.dgid.raw);
	IBTAP_SET(record, qp_change, gid_index, path->grh.sgid_index);
	IBTAP_SET(record, qp_change, traffic_class, path->grh.traffic_class);
	if (query_gid(context, path->port_num, path->grh.sgid_index, &gid))
		SET_SOURCE_GID(record, qp_change, sgid, &gid);
}

static void put_attributes(struct ibtap_qp_change_record *record, const struct ibv_qp_attr *attr,
			   int mask)
{
#define PUT_IF(bit, field, value)                                   \
	do {                                                        \
		if (mask & IBV_QP_##bit)                            \
			IBTAP_SET(record, qp_change, field, value); \
	} while (0)
	PUT_IF(STATE, new_state, attr->qp_state);
	PUT_IF(ACCESS_FLAGS, access, attr->qp_access_flags);
	PUT_IF(PORT, port, attr->port_num);
	PUT_IF(PKEY_INDEX, pkey_index, attr->pkey_index);
	PUT_IF(QKEY, qkey, attr->qkey);
	PUT_IF(PATH_MTU, path_mtu, mtu_bytes(attr->path_mtu));
	PUT_IF(DEST_QPN, dest_qp_num, attr->dest_qp_num);
	PUT_IF(RQ_PSN, rq_psn, attr->rq_psn);
	PUT_IF(SQ_PSN, sq_psn, attr->sq_psn);
	PUT_IF(TIMEOUT, timeout, attr->timeout);
	PUT_IF(RETRY_CNT, retry_cnt, attr->retry_cnt);
	PUT_IF(RNR_RETRY, rnr_retry, attr->rnr_retry);
	PUT_IF(MIN_RNR_TIMER, min_rnr_timer, attr->min_rnr_timer);
	PUT_IF(MAX_QP_RD_ATOMIC, max_rd_atomic, attr->max_rd_atomic);
	PUT_IF(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, attr->max_dest_rd_atomic);
}

void begin_change(struct ibtap_qp_change_record *record, struct ibv_context *context, uint32_t type,
		  const struct ibv_qp_attr *attr, int mask)
{
	RECORD_BEGIN(record, qp_change, modify_qp, context);
	IBTAP_SET(record, qp_change, qp_type, type);
	IBTAP_SET(record, qp_change, attr_mask, mask);
	put_attributes(record, attr, mask);
	if (mask & IBV_QP_AV)
		put_path(record, context, &attr->ah_attr);
}

#define FIELD_PLACE(layout, type, name, format, meaning) \
	{ offsetof(struct ibtap_##layout##_record, name), sizeof(ibtap_##type) },

void list_change(struct object *object, const struct ibtap_qp_change_record *change)
{
	static const struct {
		uint8_t offset, size;
	} fields[] = { IBTAP_FIELDS_qp_change(FIELD_PLACE, qp_change) };
	struct ibtap_listing *listing = &object->listing;
	uint32_t absent = listing->settings.head.absent;
	bool has_state = IBTAP_HAS(change, qp_change, new_state);

	if (!listing->settings.head.size || (has_state && change->new_state == IBTAP_QPS_RESET)) {
		memset(&listing->settings, 0, sizeof(listing->settings));
		absent = IBTAP_ALL_FIELDS(qp_change);
	}
	for (size_t i = IBTAP_INDEX_qp_change_access; i < ARRAY_SIZE(fields); i++) {
		if (change->head.absent >> i & 1)
			continue;
		memcpy(listing->settings.bytes + fields[i].offset,
		       (const char *)change + fields[i].offset, fields[i].size);
		absent &= ~(1u << i);
	}
	listing->settings.head.absent = absent;
	listing->settings.head.size = sizeof(*change);
	if (has_state)
		object->qp.state = change->new_state;
	/* On iWARP the kernel moves a QP on from INIT, and we are not told. */
	if (has_state && change->new_state != IBTAP_QPS_INIT)
		IBTAP_SET(&listing->existing.qp, qp, state, change->new_state);
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct object *object = object_find(qp, OBJECT_QP);
	bool had_number = has_number(qp);
	bool resets = mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET;
	struct ibtap_qp_change_record record;
	int result;

	if (resets || (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR))
		mlx5_copy_rings(qp, resets);
	emit_limits(qp->context);
	CALL_BEGINS(IBV_MODIFY_QP, qp->context);
	begin_change(&record, qp->context, qp->qp_type, attr, mask);
	/* The state last set or queried. Asking the device would change what the program sees. */
	if (qp->state <= IBV_QPS_ERR)
		IBTAP_SET(&record, qp_change, old_state, qp->state);
	result = REAL_FOR(qp->context, ibv_modify_qp)(qp, attr, mask);
	keep_builders_hooked(qp);
	IBTAP_SET(&record, qp_change, error, error_of(result));
	if (has_number(qp))
		IBTAP_SET(&record, qp_change, qp_num, qp->qp_num);
	if (has_number(qp) && !had_number)
		qp_numbered(qp, record.head.ts);
	if (object && !result)
		list_change(object, &record);
	emit_result(&record.head, CALL_SITE());
	if (resets && !result)
		mlx5_follow_again(qp);
	return result;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path)
{
	struct ibtap_ah_record record;
	struct source_gid gid;
	struct ibv_ah *ah;

	CALL_BEGINS(IBV_CREATE_AH, pd->context);
	ah = REAL_FOR(pd->context, ibv_create_ah)(pd, path);
	if (!ah)
		emit_limits(pd->context);
	RECORD_BEGIN(&record, ah, ah_create, pd->context);
	IBTAP_SET(&record, ah, error, error_unless(ah));
	if (ah)
		IBTAP_SET(&record, ah, ah, (uintptr_t)ah);
	IBTAP_SET(&record, ah, pd, handle_id(pd->context, pd->handle));
	IBTAP_SET(&record, ah, port, path->port_num);
	IBTAP_SET(&record, ah, dlid, path->dlid);
	IBTAP_SET(&record, ah, is_global, !!path->is_global);
	if (path->is_global) {
		SET_BYTES(&record, ah, dgid, path->grh.dgid.raw);
		IBTAP_SET(&record, ah, gid_index, path->grh.sgid_index);
		if (query_gid(pd->context, path->port_num, path->grh.sgid_index, &gid))
			SET_SOURCE_GID(&record, ah, sgid, &gid);
	}
	emit(&record.head);
	return ah;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	struct ibtap_ah_record record;
	int result;

	CALL_BEGINS(IBV_DESTROY_AH, ah->context);
	RECORD_BEGIN(&record, ah, ah_destroy, ah->context);
	IBTAP_SET(&record, ah, ah, (uintptr_t)ah);
	result = REAL_FOR(ah->context, ibv_destroy_ah)(ah);
	IBTAP_SET(&record, ah, error, error_of(result));
	emit_result(&record.head, NULL);
	return result;
}

static int group_changed(uint8_t type, const struct ibv_qp *qp, const union ibv_gid *group,
			 uint16_t lid, int result)
{
	struct ibtap_mcast_record record;

	RECORD_BEGIN(&record, mcast, attach_mcast, qp->context);
	record.head.type = type;
	SET_BYTES(&record, mcast, group, group->raw);
	IBTAP_SET(&record, mcast, qp_num, qp->qp_num);
	IBTAP_SET(&record, mcast, dlid, lid);
	IBTAP_SET(&record, mcast, error, error_of(result));
	emit(&record.head);
	return result;
}

EXPORT int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid)
{
	CALL_BEGINS(IBV_ATTACH_MCAST, qp->context);
	return group_changed(IBTAP_EVENT_attach_mcast, qp, group, lid,
			     REAL_FOR(qp->context, ibv_attach_mcast)(qp, group, lid));
}

EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *group, uint16_t lid)
{
	CALL_BEGINS(IBV_DETACH_MCAST, qp->context);
	return group_changed(IBTAP_EVENT_detach_mcast, qp, group, lid,
			     REAL_FOR(qp->context, ibv_detach_mcast)(qp, group, lid));
}

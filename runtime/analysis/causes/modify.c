/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A change of a QP that was refused, and never made good. */
#include "analysis/causes/arguments.h"

#define ATTR(name) IBTAP_ATTR_##name

/* The three steps that bring a QP up: what each needs, by transport, and what else it takes. */
static const struct step {
	uint32_t rc, uc, ud, optional, ud_optional;
} steps[] = {
	[IBTAP_QPS_INIT] = { ATTR(PKEY_INDEX) | ATTR(PORT) | ATTR(ACCESS_FLAGS),
			     ATTR(PKEY_INDEX) | ATTR(PORT) | ATTR(ACCESS_FLAGS),
			     ATTR(PKEY_INDEX) | ATTR(PORT) | ATTR(QKEY), 0, 0 },
	[IBTAP_QPS_RTR] = { ATTR(AV) | ATTR(PATH_MTU) | ATTR(DEST_QPN) | ATTR(RQ_PSN) |
				    ATTR(MAX_DEST_RD_ATOMIC) | ATTR(MIN_RNR_TIMER),
			    ATTR(AV) | ATTR(PATH_MTU) | ATTR(DEST_QPN) | ATTR(RQ_PSN), 0,
			    ATTR(ALT_PATH) | ATTR(ACCESS_FLAGS) | ATTR(PKEY_INDEX),
			    ATTR(PKEY_INDEX) | ATTR(QKEY) },
	[IBTAP_QPS_RTS] = { ATTR(SQ_PSN) | ATTR(TIMEOUT) | ATTR(RETRY_CNT) | ATTR(RNR_RETRY) |
				    ATTR(MAX_QP_RD_ATOMIC),
			    ATTR(SQ_PSN), ATTR(SQ_PSN),
			    ATTR(CUR_STATE) | ATTR(ALT_PATH) | ATTR(ACCESS_FLAGS) |
				    ATTR(PATH_MIG_STATE),
			    ATTR(CUR_STATE) | ATTR(QKEY) },
};

struct change {
	const struct qp *qp;
	const struct ibtap_qp_change_record *record;
	uint32_t from, to;
	uint64_t ts;
};

/* It waits for the end of the trace, since a retry may work. */
struct refused_change {
	struct refused_change *older; /* of the same QP */
	struct ibtap_qp_change_record record;
	struct change change;
	struct objection objection;
	const struct site *site;
	uint64_t ts, last_ts, count;
	bool is_known, is_made_good;
	struct finding *finding;
};

/* Of a QP, those that are still open; of the model, all. */
struct open_changes {
	struct refused_change *newest;
};

struct all_changes {
	LIST_OF(struct refused_change) list;
};

static DEFINE_ATTACHMENT(open_changes, qp);
static DEFINE_STATE(all_changes, model);

static bool check_order(const struct change *change, struct objection *objection)
{
	uint32_t from = change->from, to = change->to;

	if (from == UNKNOWN || to > IBTAP_QPS_RTS || to == IBTAP_QPS_RESET || to == from + 1 ||
	    (to == from && to != IBTAP_QPS_RTR) ||
	    (to == IBTAP_QPS_RTS && (from == IBTAP_QPS_SQD || from == IBTAP_QPS_SQE)))
		return false;
	return object(
		objection, "qp_state",
		"Take the states in order: RESET, INIT, RTR, RTS. To start over, go through RESET.",
		"qp_state %s must follow %s", NAMED(QPS, to), NAMED(QPS, to - 1));
}

static bool check_mask(const struct change *change, struct objection *objection)
{
	uint32_t type = change->qp->summary.qp_type, mask = change->record->attr_mask, needed,
		 allowed;
	const struct step *step;

	if (change->from == change->to && !(mask & ATTR(STATE)) && change->from < IBTAP_QPS_RTS)
		return object(objection, "attr_mask", "Add STATE to attr_mask.",
			      "attr_mask lacks STATE");
	if (change->to > IBTAP_QPS_RTS || change->from == UNKNOWN ||
	    change->to != change->from + 1 || type < IBTAP_QPT_RC || type > IBTAP_QPT_UD)
		return false;
	step = &steps[change->to];
	needed = type == IBTAP_QPT_RC ? step->rc : type == IBTAP_QPT_UC ? step->uc : step->ud;
	allowed =
		needed | ATTR(STATE) | (type == IBTAP_QPT_UD ? step->ud_optional : step->optional);
	if (type == IBTAP_QPT_RC && change->to == IBTAP_QPS_RTS)
		allowed |= ATTR(MIN_RNR_TIMER);
	if (needed & ~mask)
		return object(objection, "attr_mask",
			      "Set those attributes, and add them to attr_mask.",
			      "attr_mask lacks %s", NAMED(ATTR, needed & ~mask));
	if (mask & ~allowed)
		return object(objection, "attr_mask", "Take them out of attr_mask.",
			      "attr_mask has %s, which this step of a %s QP does not take",
			      NAMED(ATTR, mask & ~allowed), NAMED(QPT, type));
	return false;
}

static struct route route_of(const struct change *change)
{
	const struct ibtap_qp_change_record *record = change->record;

	return (struct route){ .device = change->qp->device,
			       .ts = change->ts,
			       .port = record->ah_port,
			       .gid_index = record->gid_index,
			       .gid_type = FIELD(record, qp_change, gid_type),
			       .is_ethernet = record->link_layer == IBTAP_LINK_ETHERNET,
			       .is_global = record->is_global,
			       .sgid = IBTAP_HAS(record, qp_change, sgid) ? record->sgid : NULL,
			       .dgid = IBTAP_HAS(record, qp_change, dgid) ? record->dgid : NULL };
}

static bool check_port(const struct change *change, struct objection *objection)
{
	const struct ibtap_qp_change_record *record = change->record;
	const struct ibtap_limits_record *limits = &change->qp->device->limits;

	if (IBTAP_HAS(record, qp_change, port) && !record->port)
		return object(objection, "port_num", "Ports count from 1.", "port_num is 0");
	if (limits->phys_port_cnt && record->port > limits->phys_port_cnt)
		return object(objection, "port_num", "Use one of the device's own ports.",
			      "port_num is %u; the device has %s", record->port,
			      COUNT(limits->phys_port_cnt, "port"));
	return limits->pkey_tbl_len && record->pkey_index >= limits->pkey_tbl_len &&
	       object(objection, "pkey_index",
		      "Give the key's place in the port's table, not the key.",
		      "pkey_index is %u; the port has %s, from 0", record->pkey_index,
		      COUNT(limits->pkey_tbl_len, "partition key"));
}

static bool check_values(const struct change *change, struct objection *objection)
{
	const struct ibtap_qp_change_record *record = change->record;
	const struct device *device = change->qp->device;
	const char *timer = record->timeout > 31 ? "timeout" : "min_rnr_timer";
	struct route route = route_of(change);

	if (check_port(change, objection) ||
	    CHECK_LIMIT(objection, "max_rd_atomic", record->max_rd_atomic, device,
			max_qp_init_rd_atom) ||
	    CHECK_LIMIT(objection, "max_dest_rd_atomic", record->max_dest_rd_atomic, device,
			max_qp_rd_atom))
		return true;
	if (IBTAP_HAS(record, qp_change, path_mtu) && !record->path_mtu)
		return object(objection, "path_mtu",
			      "Use a constant such as IBV_MTU_1024, not a number of bytes.",
			      "path_mtu is no MTU");
	if (record->timeout > 31 || record->min_rnr_timer > 31)
		return object(objection, timer, "Both are codes from 0 to 31, not times.",
			      "%s is above 31", timer);
	if (record->dest_qp_num > 0xffffff)
		return object(objection, "dest_qp_num",
			      "Check the byte order of the peer's QP number.",
			      "dest_qp_num 0x%x has more than 24 bits", record->dest_qp_num);
	if (IBTAP_HAS(record, qp_change, ah_port) && check_route(&route, objection))
		return true;
	objection->is_likely_only = true;
	return device->active_mtu && record->path_mtu > device->active_mtu &&
	       record->error == EINVAL &&
	       object(objection, "path_mtu", "Use the port's active_mtu.",
		      "path_mtu %u is above the port's %u", record->path_mtu, device->active_mtu);
}

static bool is_routing_error(const struct ibtap_qp_change_record *record)
{
	return record->is_global && (record->error == ETIMEDOUT || record->error == ENETUNREACH ||
				     record->error == EHOSTUNREACH || record->error == ENXIO);
}

/* On RoCE the kernel looks the peer's MAC address up during the call. */
static void word_no_route(struct model *model, struct finding *finding,
			  const struct ibtap_qp_change_record *record)
{
	say(model, finding, "the connection never worked: the move to RTR found no way to GID %s.",
	    GID_TEXT(record->dgid));
	if (IBTAP_HAS(record, qp_change, sgid))
		add_evidence(model, finding, "it sends from GID %s, index %u, type %s, on %.*s",
			     GID_TEXT(record->sgid), record->gid_index,
			     NAMED(GID, record->gid_type), IBTAP_NAME_SIZE, record->netdev);
	advise(model, finding,
	       "Check the peer's GID, and that both GID indexes name addresses that can ping each other.");
}

static bool is_about_gid(const struct objection *objection)
{
	return objection->argument && !strcmp(objection->argument, "grh.sgid_index");
}

const struct objection *objection_to_change(struct model *model, const struct qp *qp)
{
	const struct refused_change *refused = qp ? charges_of(model, qp)->bad_change : NULL;

	return refused && refused->is_known && refused->last_ts == model->now ? &refused->objection
									      : NULL;
}

struct finding *blame_refused_change(struct model *model, struct refused_change *refused)
{
	const struct ibtap_qp_change_record *record = &refused->record;
	const struct objection *objection = &refused->objection;
	const struct change *change = &refused->change;
	struct finding *finding = refused->finding;
	struct route route = route_of(change);

	if (finding)
		return finding;
	/* The table's change may have been noticed only after the call. */
	if (is_about_gid(objection))
		check_route(&route, &refused->objection);
	finding = refused->finding = raise_on_qp(
		model, change->qp,
		is_routing_error(record) && !refused->is_known ? CAUSE_PEER_UNREACHABLE
							       : CAUSE_MODIFY_QP_INVALID,
		!objection->is_likely_only, refused->ts,
		hash_bytes(SCOPE(refused->site), objection->fault, sizeof(objection->fault)));
	set_result(model, finding, "the call was refused with %s", ERRNO_TEXT(record->error));
	set_site(model, finding, refused->site, "called");
	if (is_routing_error(record) && !refused->is_known) {
		word_no_route(model, finding, record);
		add_gid_table(model, finding, &route);
		return finding;
	}
	say(model, finding, "the move%s to %s was refused: %s.",
	    change->from == UNKNOWN ? "" : PHRASE(" from %s", NAMED(QPS, change->from)),
	    NAMED(QPS, change->to),
	    refused->is_known
		    ? objection->fault
		    : "the order of states and the mask are right, so the device rejects a value");
	add_evidence(model, finding, "attr_mask is %s", NAMED(ATTR, record->attr_mask));
	if (!refused->is_known && record->max_rd_atomic)
		add_evidence(model, finding, "max_rd_atomic is %u", record->max_rd_atomic);
	if (!refused->is_known && record->max_dest_rd_atomic)
		add_evidence(model, finding, "max_dest_rd_atomic is %u",
			     record->max_dest_rd_atomic);
	if (is_about_gid(objection))
		add_gid_table(model, finding, &route);
	advise(model, finding, "%s", objection->cure);
	return finding;
}

static bool is_repeat(const struct refused_change *a, const struct refused_change *b)
{
	return a->site == b->site && a->change.to == b->change.to &&
	       a->record.error == b->record.error &&
	       !strcmp(a->objection.fault, b->objection.fault);
}

static struct refused_change *keep(struct model *model, const struct refused_change *described)
{
	struct open_changes *open = open_changes_of(model, described->change.qp);
	struct refused_change *refused = open->newest;

	if (!refused || !is_repeat(refused, described)) {
		refused = ARENA_NEW(&model->arena, struct refused_change);
		*refused = *described;
		refused->change.record = &refused->record;
		refused->older = open->newest;
		open->newest = refused;
		LIST_ADD(&model->arena, &all_changes_of(model, model)->list, refused);
	}
	refused->count++;
	refused->last_ts = model->now;
	return refused;
}

void watch_refused_change(struct model *model, const struct news *news)
{
	const struct ibtap_qp_change_record *record = &news->record->qp_change;
	const struct qp *qp = news->qp;
	struct charges *charges = charges_of(model, qp);
	struct refused_change refused = {
		.record = *record,
		.change = { .qp = qp, .record = record, .ts = model->now },
		.objection.cure = "Compare the values with the limits that ibv_devinfo -v shows.",
		.site = site_of(model, &record->head),
		.ts = model->now,
	};
	struct change *change = &refused.change;
	struct route route;

	change->from = qp_has_failed(model, qp)
			       ? qp->summary.state
			       : FIELD_OR(record, qp_change, old_state, qp->summary.state);
	change->to = FIELD_OR(record, qp_change, new_state, change->from);
	tell(model, qp, "a move to %s was refused with %s", NAMED(QPS, change->to),
	     ERRNO_TEXT(record->error));
	/* Teardown tries this whatever the state is, and programs probe for optional features. */
	if (change->to == IBTAP_QPS_ERR || record->error == EOPNOTSUPP ||
	    qp->device->removed_ts > qp->summary.created_ts)
		return;
	/* A program that ignores a refusal has each later step refused too. */
	if (charges->bad_change && check_order(change, &refused.objection))
		return;
	keep_qp(qp);
	route = route_of(change);
	refused.is_known = is_routing_error(record)
				   ? check_route(&route, &refused.objection)
				   : check_order(change, &refused.objection) ||
					     check_mask(change, &refused.objection) ||
					     check_values(change, &refused.objection);
	charges->bad_change = keep(model, &refused);
}

static bool makes_good(const struct ibtap_qp_change_record *record,
		       const struct refused_change *refused)
{
	uint32_t wanted = refused->change.to;

	if (!IBTAP_HAS(record, qp_change, new_state))
		return !(refused->record.attr_mask & ~record->attr_mask);
	return record->new_state == wanted ||
	       (record->new_state > wanted && record->new_state <= IBTAP_QPS_RTS);
}

void watch_retry(struct model *model, const struct news *news)
{
	const struct ibtap_qp_change_record *record = &news->record->qp_change;

	if (!all_changes_of(model, model)->list.count)
		return;
	if (record->new_state != IBTAP_QPS_ERR)
		charges_of(model, news->qp)->bad_change = NULL;
	for (struct refused_change **link = &open_changes_of(model, news->qp)->newest; *link;) {
		(*link)->is_made_good = makes_good(record, *link);
		if ((*link)->is_made_good)
			*link = (*link)->older;
		else
			link = &(*link)->older;
	}
}

void explain_refused_changes(struct model *model, const struct news *news)
{
	const struct all_changes *all = all_changes_of(model, model);

	(void)news;
	for (size_t i = 0; i < all->list.count; i++) {
		struct refused_change *refused = all->list.at[i];

		if (!refused->is_made_good || refused->finding)
			add_repeats(blame_refused_change(model, refused), refused->count - 1,
				    refused->last_ts);
	}
}

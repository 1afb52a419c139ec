/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A change of a QP that was refused, and never made good. */
#include "analysis/causes/calls/arguments.h"
#include "analysis/model/peers.h"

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

/* It waits for the end of the trace, since a retry may work. */
struct refused_change {
	struct refused_change *older; /* of the same QP */
	const struct qp *qp;
	struct ibtap_qp_change_record record;
	uint32_t from, to;
	struct call_fault fault;
	const struct site *site;
	uint64_t ts, last_ts, count;
	bool is_made_good;
	struct finding *finding;
};

/* A QP's that are not made good yet. */
struct open_changes {
	struct refused_change *newest;
};

static DEFINE_ATTACHMENT(open_changes, qp);
DEFINE_LIST(all_changes, refused_change);

static bool check_order(const struct refused_change *change, struct call_fault *fault)
{
	uint32_t from = change->from, to = change->to;

	if (from == UNKNOWN || to > IBTAP_QPS_RTS || to == IBTAP_QPS_RESET || to == from + 1 ||
	    (to == from && to != IBTAP_QPS_RTR) ||
	    (to == IBTAP_QPS_RTS && (from == IBTAP_QPS_SQD || from == IBTAP_QPS_SQE)))
		return false;
	return name_fault(
		fault, "qp_state",
		"Take the states in order: RESET, INIT, RTR, RTS. To start over, go through RESET.",
		"qp_state %s must follow %s", NAMED(QPS, to), NAMED(QPS, to - 1));
}

static bool check_mask(const struct refused_change *change, struct call_fault *fault)
{
	uint32_t type = change->qp->summary.qp_type, mask = change->record.attr_mask, needed,
		 allowed;
	const struct step *step;

	if (change->from == change->to && !(mask & ATTR(STATE)) && change->from < IBTAP_QPS_RTS)
		return name_fault(fault, "attr_mask", "Add STATE to attr_mask.",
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
		return name_fault(fault, "attr_mask",
				  "Set those attributes, and add them to attr_mask.",
				  "attr_mask lacks %s", NAMED(ATTR, needed & ~mask));
	if (mask & ~allowed)
		return name_fault(fault, "attr_mask", "Take them out of attr_mask.",
				  "attr_mask has %s, which this step of a %s QP does not take",
				  NAMED(ATTR, mask & ~allowed), NAMED(QPT, type));
	return false;
}

static struct route route_of(const struct refused_change *change)
{
	const struct ibtap_qp_change_record *record = &change->record;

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

static bool check_port(const struct refused_change *change, struct call_fault *fault)
{
	const struct ibtap_qp_change_record *record = &change->record;
	const struct ibtap_limits_record *limits = &change->qp->device->limits;

	if (IBTAP_HAS(record, qp_change, port) &&
	    check_port_number(change->qp->device, "port_num", record->port, fault))
		return true;
	return limits->pkey_tbl_len && record->pkey_index >= limits->pkey_tbl_len &&
	       name_fault(fault, "pkey_index",
			  "Give the key's place in the port's table, not the key.",
			  "pkey_index is %u; the port has %s, from 0", record->pkey_index,
			  COUNT(limits->pkey_tbl_len, "partition key"));
}

static bool check_values(const struct refused_change *change, struct call_fault *fault)
{
	const struct ibtap_qp_change_record *record = &change->record;
	const struct device *device = change->qp->device;
	const char *timer = record->timeout > 31 ? "timeout" : "min_rnr_timer";
	struct route route = route_of(change);

	if (check_port(change, fault) ||
	    CHECK_LIMIT(fault, "max_rd_atomic", record->max_rd_atomic, device,
			max_qp_init_rd_atom) ||
	    CHECK_LIMIT(fault, "max_dest_rd_atomic", record->max_dest_rd_atomic, device,
			max_qp_rd_atom))
		return true;
	if (IBTAP_HAS(record, qp_change, path_mtu) && !record->path_mtu)
		return name_fault(fault, "path_mtu",
				  "Use a constant such as IBV_MTU_1024, not a number of bytes.",
				  "path_mtu is no MTU");
	if (record->timeout > 31 || record->min_rnr_timer > 31)
		return name_fault(fault, timer, "Both are codes from 0 to 31, not times.",
				  "%s is above 31", timer);
	if (record->dest_qp_num > 0xffffff)
		return name_fault(fault, "dest_qp_num",
				  "Check the byte order of the peer's QP number.",
				  "dest_qp_num 0x%x has more than 24 bits", record->dest_qp_num);
	if (IBTAP_HAS(record, qp_change, ah_port) && check_route(&route, fault))
		return true;
	fault->is_likely_only = true;
	return device->active_mtu && record->path_mtu > device->active_mtu &&
	       record->error == EINVAL &&
	       name_fault(fault, "path_mtu", "Use the port's active_mtu.",
			  "path_mtu %u is above the port's %u", record->path_mtu,
			  device->active_mtu);
}

static bool is_routing_error(const struct ibtap_qp_change_record *record)
{
	return record->is_global && (record->error == ETIMEDOUT || record->error == ENETUNREACH ||
				     record->error == EHOSTUNREACH || record->error == ENXIO);
}

/* On RoCE the kernel looks the peer's MAC address up during the call. */
static void word_no_route(struct finding *finding, const struct ibtap_qp_change_record *record)
{
	say(finding, "the connection never worked: the move to RTR found no way to GID %s.",
	    GID_TEXT(record->dgid));
	if (IBTAP_HAS(record, qp_change, sgid))
		add_evidence(finding, "it sends from GID %s, index %u, type %s, on %.*s",
			     GID_TEXT(record->sgid), record->gid_index,
			     NAMED(GID, record->gid_type), IBTAP_NAME_SIZE, record->netdev);
	advise(finding,
	       "Check the peer's GID, and that both GID indexes name addresses that can ping each other.");
}

static bool is_about_gid(const struct call_fault *fault)
{
	return fault->argument && !strcmp(fault->argument, "grh.sgid_index");
}

const struct call_fault *fault_of_change(struct model *model, const struct qp *qp)
{
	const struct refused_change *refused = qp ? qp_faults_of(model, qp)->bad_change : NULL;

	return refused && refused->fault.argument && refused->last_ts == model->now
		       ? &refused->fault
		       : NULL;
}

static struct finding *blame_refused_change(struct model *model, struct refused_change *refused)
{
	const struct ibtap_qp_change_record *record = &refused->record;
	const struct call_fault *fault = &refused->fault;
	bool has_no_route = is_routing_error(record) && !fault->argument;
	struct finding *finding = refused->finding;
	struct route route = route_of(refused);

	if (finding)
		return finding;
	/* The table's change may have been noticed only after the call. */
	if (is_about_gid(fault))
		check_route(&route, &refused->fault);
	finding = refused->finding = raise_on_qp(
		model, refused->qp, has_no_route ? CAUSE_PEER_UNREACHABLE : CAUSE_MODIFY_QP_INVALID,
		!fault->is_likely_only, refused->ts,
		hash_bytes(SCOPE(refused->site), fault->text, sizeof(fault->text)));
	set_result(finding, "the call was refused with %s", ERRNO_TEXT(record->error));
	set_site(finding, refused->site, "called");
	if (has_no_route) {
		word_no_route(finding, record);
		add_gid_table(finding, &route);
		add_replaced_gid(finding, &route, refused->qp);
		return finding;
	}
	say(finding, "the move%s to %s was refused: %s.",
	    refused->from == UNKNOWN ? "" : PHRASE(" from %s", NAMED(QPS, refused->from)),
	    NAMED(QPS, refused->to),
	    fault->argument
		    ? fault->text
		    : "the order of states and the mask are right, so the device rejects a value");
	add_evidence(finding, "attr_mask is %s", NAMED(ATTR, record->attr_mask));
	if (!fault->argument && record->max_rd_atomic)
		add_evidence(finding, "max_rd_atomic is %u", record->max_rd_atomic);
	if (!fault->argument && record->max_dest_rd_atomic)
		add_evidence(finding, "max_dest_rd_atomic is %u", record->max_dest_rd_atomic);
	if (is_about_gid(fault)) {
		add_gid_table(finding, &route);
		add_replaced_gid(finding, &route, refused->qp);
	}
	advise(finding, "%s",
	       fault->fix ?: "Compare the values with the limits that ibv_devinfo -v shows.");
	return finding;
}

/* A peer whose move towards RTS was refused cannot answer. */
struct finding *explain_refused_change(struct model *model, const struct failure *own,
				       const struct failure *other)
{
	const struct qp *addressee = other ? other->qp : addressee_of(model, own->qp);
	struct refused_change *refused =
		addressee && !own->is_bystander ? qp_faults_of(model, addressee)->bad_change : NULL;

	return refused ? blame_refused_change(model, refused) : NULL;
}

static bool is_repeat(const struct refused_change *a, const struct refused_change *b)
{
	return a->site == b->site && a->to == b->to && a->record.error == b->record.error &&
	       !strcmp(a->fault.text, b->fault.text);
}

static struct refused_change *keep(struct model *model, const struct refused_change *described)
{
	struct open_changes *open = open_changes_of(model, described->qp);
	struct refused_change *refused = open->newest;

	if (!refused || !is_repeat(refused, described)) {
		refused = ARENA_NEW(&model->arena, struct refused_change);
		*refused = *described;
		refused->older = open->newest;
		open->newest = refused;
		LIST_ADD(&model->arena, &all_changes_of(model, model)->all, refused);
	}
	refused->count++;
	refused->last_ts = model->now;
	return refused;
}

void watch_refused_change(struct model *model, const struct event *event)
{
	const struct ibtap_qp_change_record *record = &event->record->qp_change;
	const struct qp *qp = event->qp;
	struct qp_faults *faults = qp_faults_of(model, qp);
	struct refused_change change = { .qp = keep_qp(qp),
					 .record = *record,
					 .ts = model->now,
					 .site = site_of(model, &record->head) };
	struct route route = route_of(&change);

	change.from = qp_has_failed(model, qp)
			      ? qp->summary.state
			      : FIELD_OR(record, qp_change, old_state, qp->summary.state);
	change.to = FIELD_OR(record, qp_change, new_state, change.from);
	add_to_story(model, qp, "a move to %s was refused with %s", NAMED(QPS, change.to),
		     ERRNO_TEXT(record->error));
	/* Teardown tries this whatever the state is, and programs probe for optional features. The
	 * firmware gives its own reason. */
	if (change.to == IBTAP_QPS_ERR || record->error == EREMOTEIO ||
	    record->error == EOPNOTSUPP || qp->device->removed_ts > qp->summary.created_ts)
		return release_qp(qp);
	/* A program that ignores a refusal has each later step refused too. */
	if (faults->bad_change && check_order(&change, &change.fault))
		return;
	if (is_routing_error(record))
		check_route(&route, &change.fault);
	else if (!check_order(&change, &change.fault) && !check_mask(&change, &change.fault))
		check_values(&change, &change.fault);
	faults->bad_change = keep(model, &change);
}

static bool makes_good(const struct ibtap_qp_change_record *record,
		       const struct refused_change *refused)
{
	uint32_t wanted = refused->to;

	if (!IBTAP_HAS(record, qp_change, new_state))
		return !(refused->record.attr_mask & ~record->attr_mask);
	return record->new_state == wanted ||
	       (record->new_state > wanted && record->new_state <= IBTAP_QPS_RTS);
}

void watch_retry(struct model *model, const struct event *event)
{
	const struct ibtap_qp_change_record *record = &event->record->qp_change;

	if (!all_changes_of(model, model)->all.count)
		return;
	if (record->new_state != IBTAP_QPS_ERR)
		qp_faults_of(model, event->qp)->bad_change = NULL;
	for (struct refused_change **link = &open_changes_of(model, event->qp)->newest; *link;) {
		(*link)->is_made_good = makes_good(record, *link);
		if ((*link)->is_made_good)
			*link = (*link)->older;
		else
			link = &(*link)->older;
	}
}

void judge_refused_changes(struct model *model)
{
	for_each_item(refused, all_changes_of(model, model)->all)
		if (!refused->is_made_good || refused->finding)
			add_repeats(blame_refused_change(model, refused), refused->count - 1,
				    refused->last_ts);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A device that is removed, or an MTU that is lowered, under connections that use it. */
#include "analysis/causes/fabric/outage.h"

enum {
	ROCE_HEADERS_MIN = 44 /* IPv4, UDP, the base transport header and its CRC */
};

struct connections {
	LIST_OF(struct qp) all; /* each is followed by its peer, if that is traced */
};

struct lowering {
	struct port *port;
	struct connections hit;
	uint64_t ts, raised_ts;
	uint32_t from, to;
	bool has_harmed;
};

struct port_mtu {
	struct lowering *open;
};

/* A device's latest. */
struct removal {
	struct finding *finding;
};

static DEFINE_STATE(removal, device);
DEFINE_LIST(lowerings, lowering);
static DEFINE_STATE(port_mtu, port);

/* A change is recorded a moment after it was made, and may have failed the QP by then. */
static bool is_connected(const struct model *model, const struct qp *qp)
{
	if (qp->has_failed ? expects_flushes(qp) || qp->success_ts + LINK_DELAY_NS < model->now
			   : !!qp->end.ts)
		return false;
	return !is_management_qp(qp->summary.qp_num) &&
	       (qp->summary.dest_qp_num != UNKNOWN || qp->cm_peer.port ||
		qp->summary.traffic.sends);
}

static void add_connection(struct model *model, struct connections *connections, struct qp *qp)
{
	LIST_ADD(&model->arena, &connections->all, keep_qp(qp));
	if (mutual_peer(qp) && qp->peer->device != qp->device)
		LIST_ADD(&model->arena, &connections->all, keep_qp(qp->peer));
}

static const struct qp *busiest_of(const struct connections *connections,
				   const struct device *device)
{
	const struct qp *busiest = connections->all.at[0];

	for_each_item(qp, connections->all)
		if (qp->device == device &&
		    qp->summary.traffic.sends > busiest->summary.traffic.sends)
			busiest = qp;
	return busiest;
}

void check_removal(struct model *model, const struct event *event)
{
	struct device *device = device_of(model, &event->record->head);
	struct connections hit = { 0 };
	struct finding *finding;

	for_each_item(qp, device->qps)
		if (is_connected(model, qp))
			add_connection(model, &hit, qp);
	if (!hit.all.count)
		return;
	finding = raise_on_qp(model, busiest_of(&hit, device), CAUSE_DEVICE_REMOVED, true,
			      model->now, SCOPE(device));
	say(finding, "the device %s was removed while it had connections.", DEVICE_TEXT(device));
	add_hit(model, finding, hit.all.at, hit.all.count);
	advise(finding,
	       "Look for what removed it: a driver that was unloaded, a reset of the card, a virtual function that was taken away, or rdma link delete.");
	finding->to_ts = UINT64_MAX;
	removal_of(model, device)->finding = finding;
}

void note_return(struct model *model, const struct event *event)
{
	struct removal *removal = removal_of(model, device_of(model, &event->record->head));

	if (removal->finding) {
		removal->finding->to_ts = model->now;
		add_evidence(removal->finding, "it was back %s later",
			     DURATION(elapsed(removal->finding->ts, model->now)));
	}
	removal->finding = NULL;
}

/* A QP keeps the path MTU with which it was connected. */
void watch_mtu(struct model *model, const struct event *event)
{
	const struct ibtap_port_facts_record *record = &event->record->port_facts;
	struct port *port = port_of(model, device_of(model, &record->head), record->port);
	struct lowering **open = &port_mtu_of(model, port)->open;
	struct lowering lowering = { port, .ts = model->now, .from = port->summary.facts.netdev_mtu,
				     .to = record->netdev_mtu };

	if (*open && lowering.to >= (*open)->from) {
		(*open)->raised_ts = model->now;
		*open = NULL;
	}
	if (*open || !lowering.to || lowering.to >= lowering.from)
		return;
	for_each_item(qp, port->device->qps)
		if (is_connected(model, qp) && port_of_qp(model, qp) == port &&
		    qp->path.mtu != UNKNOWN && qp->path.mtu + ROCE_HEADERS_MIN > lowering.to)
			add_connection(model, &lowering.hit, qp);
	if (!lowering.hit.all.count)
		return;
	*open = memcpy(ARENA_NEW(&model->arena, struct lowering), &lowering, sizeof(lowering));
	LIST_ADD(&model->arena, &lowerings_of(model, model)->all, *open);
}

static bool is_held_up(const struct model *model, const struct qp *qp)
{
	const struct request *send = first_signaled(&qp->sends);
	const struct command *command = qp->storage ? TAILQ_FIRST(&qp->storage->open) : NULL;

	if (qp->end.ts || qp->has_failed)
		return qp->summary.traffic.errors || (qp->has_failed && !expects_flushes(qp));
	return (send && send->ts + OUTAGE_MIN_NS < model->now) ||
	       (command && command->facts.ts + COMMAND_STALL_NS < model->now);
}

/* Small messages still pass, so connections that have only those do not suffer. */
void check_lowered_mtus(struct model *model, const struct event *event)
{
	(void)event;
	for_each_item(lowering, lowerings_of(model, model)->all)
		for (size_t i = 0;
		     !lowering->raised_ts && !lowering->has_harmed && i < lowering->hit.all.count;
		     i++)
			lowering->has_harmed = is_held_up(model, lowering->hit.all.at[i]);
}

void judge_mtus(struct model *model)
{
	for_each_item(lowering, lowerings_of(model, model)->all) {
		const struct qp *qp = busiest_of(&lowering->hit, lowering->port->device);
		struct finding *finding;

		if (!lowering->has_harmed)
			continue;
		finding = raise_on_qp(model, qp, CAUSE_MTU_LOWERED, true, lowering->ts,
				      SCOPE(lowering->port));
		say(finding,
		    "the MTU of the interface under %s was lowered from %u to %u, and its connections have a path MTU of %u. Their large packets no longer passed.%s",
		    PORT_TEXT(lowering->port), lowering->from, lowering->to, qp->path.mtu,
		    lowering->raised_ts ? PHRASE(" It was raised again after %s.",
						 DURATION(lowering->raised_ts - lowering->ts))
					: "");
		add_hit(model, finding, lowering->hit.all.at, lowering->hit.all.count);
		advise(finding,
		       "Give both ends and the switches one MTU. To lower it, lower it at both ends, and then connect again.");
		finding->last_ts = lowering->raised_ts ?: sight_end(qp->owner);
		finding->lost_ns = elapsed(lowering->ts, finding->last_ts);
		/* A port is read a moment after it has changed. */
		finding->log_ts = finding->from_ts = elapsed(NOTICE_DELAY_NS, lowering->ts);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Processes that crowd one port of their host, while like ports have nothing to do. */
#include "analysis/causes/speed/price.h"
#include "analysis/model/ports.h"

enum {
	/* An idle port carries less than one part in so many of the crowded port's load. */
	IDLE_SHARE = 10
};

/* The processes whose flows go through a port in one direction. */
struct crowd {
	struct qp *busiest; /* of the port's own QPs */
	const struct owner *latest;
	uint64_t processes;
	struct span span;
};

struct crowds {
	struct crowd of[DIRECTIONS];
};

struct host_ports {
	LIST_OF(struct port) all;
};

static DEFINE_STATE(crowds, port);
static DEFINE_STATE(host_ports, host);

static uint64_t bytes_of(const struct qp *qp, enum direction direction)
{
	const struct traffic *traffic = &qp->summary.traffic;

	return (direction == OUTWARD ? amount_out(traffic) : amount_in(traffic)).bytes;
}

static void join_crowd(struct model *model, struct qp *qp, enum direction direction)
{
	const struct port *port = port_of_qp(model, qp);
	struct crowd *crowd = &crowds_of(model, port)->of[direction];

	if (!qp->peer || qp->peer->device == qp->device ||
	    bytes_of(qp, direction) < MAX(port->load[direction] / 1000, 1))
		return;
	crowd->processes += crowd->latest != qp->owner;
	crowd->latest = qp->owner;
	if (!crowd->busiest || bytes_of(qp, direction) > bytes_of(crowd->busiest, direction))
		crowd->busiest = qp;
	widen_span(&crowd->span, qp->flow.span);
	widen_span(&crowd->span, qp->peer->flow.span);
}

static bool is_idle_like(const struct port *other, const struct port *port,
			 enum direction direction)
{
	const struct port_summary *a = &other->summary, *b = &port->summary;

	return a->state == IBTAP_PORT_ACTIVE && a->link_layer == b->link_layer &&
	       a->facts.pci_id == b->facts.pci_id && a->facts.rate_mbps == b->facts.rate_mbps &&
	       MAX(other->load[OUTWARD], other->load[INWARD]) < port->load[direction] / IDLE_SHARE;
}

/* Returns whether it has raised a candidate. */
static bool check_port(struct model *model, const struct port *port, enum direction direction)
{
	const struct crowd *crowd = &crowds_of(model, port)->of[direction];
	uint64_t needed = wire_time(port, port->load[direction]), idle = 0, rails, saving;
	const struct port *example = NULL;
	struct finding *finding;

	if (crowd->processes < 2 || needed / CROWDED_PERCENT < length_of(crowd->span) / 100)
		return false;
	for_each_item(other, host_ports_of(model, port->device->host)->all) {
		if (!is_idle_like(other, port, direction))
			continue;
		example = example ?: other;
		idle++;
	}
	rails = MIN(1 + idle, crowd->processes);
	/* Some rail keeps this many of the processes. */
	saving = needed - needed / crowd->processes * ((crowd->processes + rails - 1) / rails);
	if (!example || !is_worth_saving(saving, crowd->span))
		return false;
	finding = raise_on_qp(model, crowd->busiest, CAUSE_UNEVEN_RAILS, false, crowd->span.from,
			      hash_text(0, port->device->name));
	finding->qp_num = UNKNOWN;
	set_price(finding, saving, crowd->span);
	say(finding,
	    "%" PRIu64
	    " processes all %s through %s, while %s of that host stayed idle. Spread over %" PRIu64
	    " ports, they would save %s.",
	    crowd->processes, direction == OUTWARD ? "sent" : "received", PORT_TEXT(port),
	    COUNT(idle, "like port"), rails, PRICE_TEXT(finding));
	add_evidence(finding, "the port moved %s, at %s of its %s", SIZE(port->load[direction]),
		     RATE_TEXT(port->load[direction], length_of(crowd->span)),
		     FACT_TEXT(FACT_RATE, &port->summary));
	add_evidence(finding, "%s is active, has the same rate, and moved %s", PORT_TEXT(example),
		     SIZE(example->load[direction]));
	advise(finding,
	       "If the idle ports lead to the same fabric, give each process its own, as with UCX_NET_DEVICES or NCCL_IB_HCA.");
	return true;
}

/* Software devices share their host's CPUs, so more of them are no faster. */
void find_uneven_rails(struct model *model)
{
	for_each_item(owner, model->processes)
		for_each_item(qp, owner->qps)
			for (enum direction direction = 0; direction < DIRECTIONS; direction++)
				if (qp->port && qp->owner == owner)
					join_crowd(model, qp, direction);
	for_each_port(port, model)
		LIST_ADD(&model->arena, &host_ports_of(model, port->device->host)->all, port);
	for_each_port(port, model)
		if (!port->device->is_software && port->summary.facts.rate_mbps &&
		    !check_port(model, port, OUTWARD))
			check_port(model, port, INWARD);
}

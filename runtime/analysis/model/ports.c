/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ports: when they were down, and what their counters gained. */
#include "analysis/model/owners.h"
#include "analysis/model/ports.h"

enum {
	PORTS_MAX = 255
};

struct port *port_of(struct model *model, struct device *device, uint32_t number)
{
	struct port *port;

	for (size_t i = 0; i < device->ports.count; i++)
		if (device->ports.at[i]->summary.port == number || i + 1 == PORTS_MAX)
			return device->ports.at[i];
	port = ARENA_NEW(&model->arena, struct port);
	port->device = device;
	port->summary = (struct port_summary){ .host = &device->host->summary,
					       .device = device->name,
					       .port = number,
					       .state = UNKNOWN,
					       .facts.head.absent = UINT32_MAX,
					       .path_mtu = UNKNOWN,
					       .traffic_class = UNKNOWN };
	LIST_ADD(&model->arena, &device->ports, port);
	LIST_ADD(&model->arena, &model->result.ports, &port->summary);
	return port;
}

struct port *port_of_qp(struct model *model, struct qp *qp)
{
	return qp->port ?: (qp->port = port_of(model, qp->device, 1));
}

char *format_port(char *text, const struct port *port)
{
	return format_phrase(text, "port %u of %s", port->summary.port, DEVICE_TEXT(port->device));
}

static void take_down(struct model *model, struct port *port, uint64_t ts)
{
	port->down_ts = ts;
	ANNOUNCE(model, PORT_DOWN, .port = port, .ts = ts);
}

static void bring_up(struct model *model, struct port *port)
{
	port->up_ts = model->now;
	ANNOUNCE(model, PORT_UP, .port = port);
}

static bool is_up(uint32_t state)
{
	return state == IBTAP_PORT_ACTIVE || state == IBTAP_PORT_ACTIVE_DEFER;
}

void set_port_state(struct model *model, struct port *port, uint32_t state)
{
	uint32_t before = port->summary.state;
	bool is_counted = port->up_ts && port->up_ts == port->gained_ts[PORT_DOWNS] &&
			  model->now - port->up_ts < LINK_DELAY_NS;

	port->summary.state = state;
	if (!is_up(state) && (before == UNKNOWN || is_up(before))) {
		port->summary.downs += before != UNKNOWN && !is_counted;
		take_down(model, port, model->now);
	} else if (is_up(state) && before != UNKNOWN && !is_up(before)) {
		bring_up(model, port);
	}
}

void on_port_event(struct model *model, const struct ibtap_async_record *record)
{
	struct port *port = port_of(model, device_of(model, &record->head), record->port);
	bool has_failed = record->kind == IBTAP_ASYNC_PORT_ERR;

	if (has_failed && is_user_record(&record->head) && port->up_ts &&
	    model->now - port->up_ts < LATE_PORT_EVENT_NS)
		return;
	if (port->summary.state == UNKNOWN)
		port->summary.state = IBTAP_PORT_ACTIVE;
	set_port_state(model, port, has_failed ? IBTAP_PORT_DOWN : IBTAP_PORT_ACTIVE);
}

/* It went down and came back between two looks at its state. */
static void note_unseen_flap(struct model *model, struct port *port, uint64_t since)
{
	if (!is_up(port->summary.state) || port->up_ts >= since)
		return;
	port->summary.downs++;
	take_down(model, port, since);
	bring_up(model, port);
}

static void begin_interval(struct model *model, struct port *port, uint64_t since)
{
	uint64_t latest = port->interval.to;

	if (latest)
		ANNOUNCE(model, PORT_INTERVAL, .port = port);
	port->interval = (struct port_interval){ .from = MAX(since, latest),
						 .to = model->now,
						 .answers = port->answers };
	port->answers = (struct answers){ 0 };
}

void end_port_intervals(struct model *model)
{
	for_each_port(port, model)
		begin_interval(model, port, 0);
}

/* Several files may have read the same counter, so it is the value that counts. */
void on_port_counter(struct model *model, const struct ibtap_port_counter_record *record)
{
	int counter = port_counter_named(record->text, IBTAP_TAIL_BYTES(record));
	uint64_t since = record->since, gain;
	bool has_gained = IBTAP_HAS(record, port_counter, gained);
	struct port *port = port_of(model, device_of(model, &record->head), record->port);
	enum port_topic topic;

	if (counter < 0)
		return;
	topic = port_counters[counter].topic;
	if (!(port->summary.found >> counter & 1) || !has_gained)
		port->values[counter] = elapsed(record->gained, record->value);
	port->summary.found |= 1u << counter;
	port->topics |= 1u << topic;
	port->summary.stuck &= ~(1u << counter);
	port->summary.stuck |= (uint32_t)port_counter_is_stuck(counter, record->value) << counter;
	gain = elapsed(port->values[counter], record->value);
	if (!gain)
		return;
	since = MIN(since, model->now);
	if (port->interval.to != model->now)
		begin_interval(model, port, since);
	port->interval.gained[topic] = ibtap_add_saturating(port->interval.gained[topic], gain);
	port->values[counter] = record->value;
	port->summary.gained[counter] = ibtap_add_saturating(port->summary.gained[counter], gain);
	port->gained[topic] = ibtap_add_saturating(port->gained[topic], gain);
	port->gained_ts[topic] = model->now;
	if (topic == PORT_DOWNS)
		note_unseen_flap(model, port, since);
	if (model->options.on_port_gain)
		model->options.on_port_gain(model->options.data, counter, gain, since, model->now);
}

static uint64_t work_of(const struct qp *qp)
{
	return qp->summary.traffic.sends + qp->summary.traffic.completions +
	       qp->summary.samples.slots + (qp->is_only_inspected || qp->summary.is_bypassed);
}

struct qp *busiest_on(struct model *model, const struct port *port)
{
	struct qp *busiest = NULL;

	for_each_item(qp, port->device->qps)
		if (port_of_qp(model, qp) == port && qp->transport->is_reliable &&
		    work_of(qp) > (busiest ? work_of(busiest) : 0))
			busiest = qp;
	return busiest;
}

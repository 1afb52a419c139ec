/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Samples the counters of the ports in use. On a card, each read is a firmware command. */
#include "capture/inventory.h"
#include "util/port_counters.h"

struct counter_source {
	struct source source;
	struct port_source *ports;
	const char *sysfs;
	enum ibtap_side side;
	struct port_reading *readings;
	size_t count, next; /* the port whose turn it is */
	size_t uses;	    /* port_source_uses when the ports were listed */
	uint64_t due;	    /* of the next round */
	uint64_t slowest;   /* reading in this round */
};

static void emit_counter(struct counter_source *counters, const struct port_reading *before,
			 const struct port_reading *now, int index)
{
	uint64_t value = now->values[index];
	bool was_read = before->found >> index & 1;
	union ibtap_any_record record;
	struct ibtap_port_counter_record *counter = &record.port_counter;

	if (!(now->found >> index & 1) || (was_read && value == before->values[index]))
		return;
	ibtap_record_init(&record, IBTAP_EVENT_port_counter, counters->side, now->ts);
	ibtap_set_name(record.head.origin.device, now->device, SIZE_MAX);
	IBTAP_SET(counter, port_counter, port, now->port);
	IBTAP_SET(counter, port_counter, value, value);
	if (port_gain(before, now, index)) {
		IBTAP_SET(counter, port_counter, gained, port_gain(before, now, index));
		IBTAP_SET(counter, port_counter, since, before->ts);
	}
	ibtap_record_set_tail(&record, port_counters[index].name,
			      strlen(port_counters[index].name));
	puller_emit(counters->source.puller, &record.head);
}

static void sample_port(struct counter_source *counters, struct port_reading *port)
{
	struct port_reading before = *port;

	port_read_counters(counters->sysfs, port, &counters->slowest);
	for (int i = 0; i < PORT_COUNTERS; i++)
		emit_counter(counters, &before, port, i);
	port_source_check_state(counters->ports, port->device, port->port);
}

/* Devices come and go. Those that stay keep their readings. */
static void list_used_ports(struct counter_source *counters)
{
	struct port_reading *listed;
	size_t count = ports_list(counters->sysfs, &listed), used = 0;

	for (size_t i = 0; i < count; i++)
		if (port_source_is_used(counters->ports, listed[i].device, listed[i].port))
			listed[used++] = listed[i];
	for (size_t i = 0; i < used; i++)
		for (size_t j = 0; j < counters->count; j++)
			if (is_same_port(&listed[i], &counters->readings[j]))
				listed[i] = counters->readings[j];
	free(counters->readings);
	counters->readings = listed;
	counters->count = counters->next = used;
	counters->uses = port_source_uses(counters->ports);
}

static void begin_round(struct counter_source *counters)
{
	list_used_ports(counters);
	counters->next = counters->slowest = 0;
}

/* A port that has just come into use cannot wait for its turn. */
static void take_baselines(struct counter_source *counters)
{
	list_used_ports(counters);
	for (size_t i = 0; i < counters->count; i++)
		if (!counters->readings[i].ts)
			sample_port(counters, &counters->readings[i]);
}

static void end_round(struct counter_source *counters)
{
	counters->due = ibtap_now() + port_rest_ns(counters->slowest);
}

/* One port in each pass, so that the rings are drained in between. */
static void drain(struct source *source)
{
	struct counter_source *counters = container_of(source, struct counter_source, source);

	if (counters->uses != port_source_uses(counters->ports))
		take_baselines(counters);
	if (ibtap_now() < counters->due)
		return;
	if (counters->next == counters->count)
		begin_round(counters);
	if (counters->next < counters->count)
		sample_port(counters, &counters->readings[counters->next++]);
	if (counters->next == counters->count)
		end_round(counters);
}

static void sample_all(struct source *source)
{
	struct counter_source *counters = container_of(source, struct counter_source, source);

	for (begin_round(counters); counters->next < counters->count;)
		sample_port(counters, &counters->readings[counters->next++]);
	end_round(counters);
}

static void destroy(struct source *source)
{
	struct counter_source *counters = container_of(source, struct counter_source, source);

	free(counters->readings);
	free(counters);
}

int counter_source_add(struct puller *puller, struct port_source *ports, const char *sysfs,
		       enum ibtap_side side)
{
	struct counter_source *counters = malloc(sizeof(*counters));

	if (!counters)
		return ibtap_no_memory();
	*counters = (struct counter_source){
		.source = { .drain = drain, .finish = sample_all, .destroy = destroy },
		.ports = ports,
		.sysfs = sysfs,
		.side = side,
	};
	puller_add_source(puller, &counters->source);
	sample_all(&counters->source);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of ports: their states and counters, and their facts. */
#include "analysis/model/facts.h"
#include "output/tables/table.h"

static void add_port(struct table *table, const struct port_summary *port)
{
	bool has_host = table->format->analysis->hosts.count > 1;

	add_name(table, "Port",
		 PHRASE("%s/%u%s", port->device, port->port,
			has_host ? PHRASE("@%s", port->host->name) : ""));
}

static void add_ports(struct table *table, const struct analysis *analysis, bool had_trouble)
{
	for_each_item(port, analysis->ports) {
		const char *gains = port_format_gains(SCRATCH_TEXT, port->gained, PORT_TROUBLES);
		const char *no_gains = port->found && !port->stuck ? "none" : NULL;
		bool is_known = port->found || port->downs || port->state != UNKNOWN;

		if (!is_known || (*gains || port->downs || port->stuck) != had_trouble ||
		    !add_row(table))
			continue;
		add_port(table, port);
		add_name(table, "State", port->state == UNKNOWN ? NULL : NAMED(PORT, port->state));
		add_prose(table, "Error counters that rose", *gains ? gains : no_gains);
		if (port->stuck)
			add_note(table, "%s", port_format_stuck(SCRATCH_TEXT, port->stuck));
		if (port->downs)
			add_note(table, "went down %s", COUNT(port->downs, "time"));
	}
}

/* Those with trouble come first, so that the others cannot crowd them out. */
void fill_ports(struct table *table, const struct analysis *analysis)
{
	add_ports(table, analysis, true);
	add_ports(table, analysis, false);
}

static bool is_held_back(const struct port_summary *port)
{
	return has_narrow_pcie(port) || has_far_cpus(port);
}

static void add_device(struct table *table, const struct port_summary *port)
{
	const struct ibtap_port_facts_record *known = &port->facts;

	add_port(table, port);
	if (!table->format->is_brief) {
		add_number(table, "Out", AMOUNT_TEXT(port->out));
		add_number(table, "In", AMOUNT_TEXT(port->in));
	}
	add_number(table, "Rate", FACT_TEXT(FACT_RATE, port));
	add_number(table, "MTU", FACT_TEXT(FACT_MTU, port));
	if (!table->format->is_brief) {
		add_number(table, "Class", FACT_TEXT(FACT_TRAFFIC_CLASS, port));
		add_name(table, "Firmware", FACT_TEXT(FACT_FIRMWARE, port));
		add_name(table, "Driver", FACT_TEXT(FACT_DRIVER, port));
		add_name(table, "Peer memory", FACT_TEXT(FACT_PEER_MEMORY, port));
	}
	add_number(table, "Node",
		   IBTAP_HAS(known, port_facts, numa_node) ? DIGITS(known->numa_node) : NULL);
	add_prose(table, "PCIe", FACT_TEXT(FACT_PCIE, port));
	if (has_far_cpus(port))
		add_note(table, "gets posts from CPUs of another NUMA node");
}

/* The first screen has only those that are held back, and other reports have those first. */
void fill_devices(struct table *table, const struct analysis *analysis)
{
	for_each_item(port, analysis->ports)
		if (is_port_used(port) && is_held_back(port) && add_row(table))
			add_device(table, port);
	for_each_item(port, analysis->ports)
		if (is_port_used(port) && !is_held_back(port) && !table->format->is_brief &&
		    add_row(table))
			add_device(table, port);
}

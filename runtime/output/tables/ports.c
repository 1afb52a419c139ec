/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The table of ports. */
#include "output/tables/table.h"

static void add_ports(struct table *table, const struct analysis *analysis, bool had_trouble)
{
	for_each_item(port, analysis->ports) {
		const char *gains = port_format_gains(SCRATCH_TEXT, port->gained, PORT_TROUBLES);
		const char *no_gains = port->found && !port->stuck ? "none" : NULL;
		bool is_known = port->found || port->downs || port->state != UNKNOWN;

		if (!is_known || (*gains || port->downs || port->stuck) != had_trouble ||
		    !add_row(table))
			continue;
		add_name(table, "Port",
			 PHRASE("%s/%u%s", port->device, port->port,
				analysis->hosts.count > 1 ? PHRASE("@%s", port->host->name) : ""));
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

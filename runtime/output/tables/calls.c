/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of control calls: those that were refused, and those that registered memory. */
#include "output/tables/table.h"

void fill_refusals(struct table *table, const struct analysis *analysis)
{
	table->not_kept = analysis->omitted_refusals;
	for_each_row(table, refusal, analysis->refusals) {
		add_owner(table, refusal->owner);
		add_name(table, "Call", refusal->function);
		add_name(table, "Errno", ERRNO_TEXT(refusal->error));
		add_count(table, "Count", refusal->count);
		add_prose(table, "Site", refusal->site);
		add_name(table, "Recovered", refusal->has_recovered ? "yes" : "no");
		if (refusal->fault)
			add_note(table, "%s", refusal->fault);
	}
}

void fill_sites(struct table *table, const struct analysis *analysis)
{
	for_each_row(table, site, analysis->sites) {
		add_owner(table, site->owner);
		add_count(table, "Registered", site->registered);
		add_count(table, "Peak", site->peak);
		add_count(table, "Live", site->registered - site->deregistered);
		add_number(table, "Live bytes", SIZE(site->live_bytes));
		add_prose(table, "Site", site->name ? site->frames[0] : "(no stack)");
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Storage commands and ports' counters, in words and as sections of the text report. */
#include "output/text_page.h"

enum {
	SLOWEST_SHOWN = 5
};

const char *command_outcome(const struct slow_command *command)
{
	if (command->is_outstanding)
		return "outstanding";
	if (command->is_cancelled)
		return "cancelled";
	return command->has_failed ? "failed" : "answered";
}

char *format_command(char *text, const struct slow_command *command)
{
	return format_phrase(text, "%s%s%s%s%s", command->kind->kind,
			     command->bytes ? PHRASE(" of %s", SIZE(command->bytes)) : "",
			     command->nsid == UNKNOWN ? "" : PHRASE(", nsid %u", command->nsid),
			     command->has_lba ? PHRASE(", LBA %" PRIu64, command->lba) : "",
			     command->id == UNKNOWN ? "" : PHRASE(", id 0x%x", command->id));
}

void print_commands(struct page *page)
{
	const struct analysis *analysis = page->analysis;

	begin_section(page, "Storage commands; the last three columns are medians of their parts",
		      "llrrrrrrrrr",
		      "END\tKIND\tCOUNT\tBYTES\tFAILED\tP50\tP99\tMAX\tHOST\tFABRIC\tTARGET");
	for (size_t i = 0; i < analysis->commands.count; i++) {
		const struct command_summary *kind = analysis->commands.at[i];
		const char *remark = PHRASE(
			"%s%s%s", kind->is_by_keys ? " by keys" : "",
			kind->cancelled ? PHRASE(" +%" PRIu64 " cancelled", kind->cancelled) : "",
			kind->outstanding ? PHRASE(" +%" PRIu64 " outstanding", kind->outstanding)
					  : "");

		if (!has_room(page))
			continue;
		columns_add(&page->columns,
			    "%s%s\t%s\t%" PRIu64 "\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n%s", kind->role,
			    analysis->hosts.count > 1 ? PHRASE("@%s", SAFE(kind->owner->host->name))
						      : "",
			    SAFE(kind->kind), kind->count, SIZE(kind->bytes),
			    kind->is_by_keys ? "?" : PHRASE("%" PRIu64, kind->failed),
			    QUANTILE_TEXT(&kind->latency, 500), QUANTILE_TEXT(&kind->latency, 990),
			    QUANTILE_TEXT(&kind->latency, 1000), QUANTILE_TEXT(&kind->in_host, 500),
			    QUANTILE_TEXT(&kind->in_fabric, 500),
			    QUANTILE_TEXT(&kind->in_target, 500), remark + !!*remark);
	}
	end_section(page);
}

void print_slowest(struct page *page)
{
	const struct analysis *analysis = page->analysis;

	begin_section(page, "Slowest commands", "rllrrrr",
		      "AT\tQUEUE\tCOMMAND\tTOOK\tHOST\tFABRIC\tTARGET");
	for (size_t i = 0; i < analysis->slowest.count && i < SLOWEST_SHOWN; i++) {
		const struct slow_command *command = analysis->slowest.at[i];
		const char *outcome = command_outcome(command);

		columns_add(&page->columns, "%s s\t%s\t%s\t%s\t%s\t%s\t%s\n%s",
			    MOMENT(analysis, command->ts), command->qp->name,
			    SAFE(format_command(SCRATCH_TEXT, command)), DURATION(command->latency),
			    PART_TEXT(command->in_host), PART_TEXT(command->in_fabric),
			    PART_TEXT(command->in_target),
			    strcmp(outcome, "answered") ? outcome : "");
	}
	end_section(page);
}

char *format_port_name(char *text, const struct analysis *analysis, const struct port_summary *port)
{
	return format_phrase(text, "%s/%u%s", port->device, port->port,
			     analysis->hosts.count > 1 ? PHRASE("@%s", port->host->name) : "");
}

void print_ports(struct page *page)
{
	const struct analysis *analysis = page->analysis;

	begin_section(page, "Ports whose error counters rose, for all their users together", "lll",
		      "PORT\tSTATE\tGAINED");
	for (size_t i = 0; i < analysis->ports.count; i++) {
		const struct port_summary *port = analysis->ports.at[i];
		const char *trouble = port_format_gains(SCRATCH_TEXT, port->gained, PORT_TROUBLES);

		if (*trouble && has_room(page))
			columns_add(&page->columns, "%s\t%s\t%s",
				    SAFE(format_port_name(SCRATCH_TEXT, analysis, port)),
				    port->state == UNKNOWN ? "?" : NAMED(PORT, port->state),
				    trouble);
	}
	end_section(page);
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The tables of storage commands. */
#include "output/tables/table.h"

void fill_commands(struct table *table, const struct analysis *analysis)
{
	for_each_row(table, kind, analysis->commands) {
		add_name(table, "Role",
			 analysis->hosts.count > 1
				 ? PHRASE("%s@%s", kind->role, kind->owner->host->name)
				 : kind->role);
		add_name(table, "Kind", kind->kind);
		add_count(table, "Count", kind->count);
		add_number(table, "Bytes", SIZE(kind->bytes));
		add_number(table, "Failed", kind->is_by_keys ? NULL : DIGITS(kind->failed));
		add_number(table, "p50", QUANTILE_TEXT(&kind->latency, 500));
		add_number(table, "p99", QUANTILE_TEXT(&kind->latency, 990));
		add_number(table, "Max", QUANTILE_TEXT(&kind->latency, 1000));
		add_number(table, "Host", QUANTILE_TEXT(&kind->in_host, 500));
		add_number(table, "Fabric", QUANTILE_TEXT(&kind->in_fabric, 500));
		add_number(table, "Target", QUANTILE_TEXT(&kind->in_target, 500));
		if (kind->is_by_keys)
			add_note(table, "counted by their keys");
		if (kind->cancelled)
			add_note(table, "%" PRIu64 " more cancelled", kind->cancelled);
		if (kind->outstanding)
			add_note(table, "%" PRIu64 " more outstanding", kind->outstanding);
	}
}

const char *command_outcome(const struct slow_command *command)
{
	if (command->is_outstanding)
		return "outstanding";
	if (command->is_cancelled)
		return "cancelled";
	return command->has_failed ? "failed" : "answered";
}

/* "READ of 4 KiB, nsid 1, LBA 80, id 0x12" */
static char *format_command(char *text, const struct slow_command *command)
{
	return format_phrase(text, "%s%s%s%s%s", command->kind->kind,
			     command->bytes ? PHRASE(" of %s", SIZE(command->bytes)) : "",
			     command->nsid == UNKNOWN ? "" : PHRASE(", nsid %u", command->nsid),
			     command->has_lba ? PHRASE(", LBA %" PRIu64, command->lba) : "",
			     command->id == UNKNOWN ? "" : PHRASE(", id 0x%x", command->id));
}

static void add_duration(struct table *table, const char *heading, uint64_t ns)
{
	add_number(table, heading, ns == NO_TIME ? NULL : DURATION(ns));
}

void fill_slowest_commands(struct table *table, const struct analysis *analysis)
{
	for_each_row(table, command, analysis->slowest) {
		struct timeline_link link = { .qp = command->qp,
					      .from = command->ts,
					      .to = command->ts + command->latency };

		add_number(table, "Time", TIME_TEXT(analysis, command->ts))->link = link;
		add_name(table, "Queue", command->qp->name);
		add_prose(table, "Command", format_command(SCRATCH_TEXT, command));
		add_duration(table, "Latency", command->latency);
		add_duration(table, "Host", command->in_host);
		add_duration(table, "Fabric", command->in_fabric);
		add_duration(table, "Target", command->in_target);
		if (command->is_outstanding || command->is_cancelled || command->has_failed)
			add_note(table, "%s", command_outcome(command));
	}
}

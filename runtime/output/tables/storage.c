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
		add_number(table, "Max",
			   longest_wait_of(kind) ? DURATION(longest_wait_of(kind)) : NULL);
		add_number(table, "Host", QUANTILE_TEXT(&kind->in_host, 500));
		add_number(table, "Fabric", QUANTILE_TEXT(&kind->in_fabric, 500));
		add_number(table, "Target", QUANTILE_TEXT(&kind->in_target, 500));
		if (kind->is_by_keys)
			add_note(table, "counted by their keys");
		if (kind->cancelled)
			add_note(table, "%" PRIu64 " more cancelled", kind->cancelled);
		if (kind->retried)
			add_note(table, "%" PRIu64 " sent again", kind->retried);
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
		if (command->retries)
			add_note(table, "%s", COUNT(command->retries + 1, "try|tries"));
		if (command->is_older)
			add_note(table, "older than the recording");
	}
}

static char *format_ana_state(char *text, const struct path_summary *path)
{
	if (!path->ana_state)
		return NULL;
	return strcmp(path->first_ana_state, path->ana_state)
		       ? format_phrase(text, "%s, at first %s", path->ana_state,
				       path->first_ana_state)
		       : format_phrase(text, "%s", path->ana_state);
}

void fill_paths(struct table *table, const struct analysis *analysis)
{
	for_each_item(path, analysis->paths) {
		if (!path->is_one_of_several || !add_row(table))
			continue;
		add_name(table, "Disk",
			 analysis->hosts.count > 1 ? PHRASE("%s@%s", path->disk, path->host->name)
						   : path->disk);
		add_name(table, "Path", PHRASE("nvme%u", path->controller));
		add_name(table, "Address", path->address);
		add_name(table, "State", path->state);
		add_name(table, "ANA", format_ana_state(SCRATCH_TEXT, path));
		add_count(table, "Count", path->count);
		add_number(table, "Bytes", SIZE(path->bytes));
		add_number(table, "p50", QUANTILE_TEXT(&path->latency, 500));
		add_number(table, "Max", QUANTILE_TEXT(&path->latency, 1000));
		if (path->failovers)
			add_note(table, "%s failed over, in up to %s",
				 COUNT(path->failovers, "command"),
				 DURATION(path->longest_failover));
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The list of the report's tables, and how rows and cells are added to one. */
#include "output/tables/table.h"

#define LATENCY_HINT "each sample is the time from the post of a signaled send to its completion"

/* In the report's order. `id` is the anchor on the page. */
static const struct table_kind {
	table_filler *fill;
	unsigned int parts;
	const char *id, *title, *hint;
} kinds[] = {
	{ fill_runs, PART_RUNS, "runs", "Runs in these files",
	  "choose with --run N, or join them with --run all" },
	{ fill_users, PART_BRIEF, "users", "Users", NULL },
	{ fill_refusals, PART_DETAILS, "refusals", "Refused calls", NULL },
	{ fill_processes, PART_DETAILS, "processes", "Processes", NULL },
	{ fill_time, PART_DETAILS, "time", "Time by process", NULL },
	{ fill_control_calls, PART_DETAILS, "control", "Time in control calls", NULL },
	{ fill_flows, PART_DETAILS | PART_BRIEF | PART_ONE_QP, "flows", "Flows", NULL },
	{ fill_devices, PART_DETAILS | PART_BRIEF, "devices", "Devices", NULL },
	{ fill_stacks, PART_DETAILS | PART_BRIEF, "stacks", "Processes by call stack", NULL },
	{ fill_pauses, PART_DETAILS | PART_BRIEF, "pauses", "Pauses without a finding", NULL },
	{ fill_commands, PART_STORAGE | PART_BRIEF, "commands", "Storage commands",
	  "the last three columns are the median times in host, fabric and target" },
	{ fill_paths, PART_STORAGE | PART_BRIEF, "paths", "NVMe paths", NULL },
	{ fill_slowest_commands, PART_STORAGE, "slowest", "Slowest commands", NULL },
	{ fill_ports, PART_DETAILS, "ports", "Ports",
	  "the counters are for all users of a port together" },
	{ fill_owner_traffic, PART_DETAILS, "owners", "Traffic by owner", NULL },
	{ fill_qp_life, PART_ONE_QP, "qp-life", "The life of the QP", NULL },
	{ fill_qp_traffic, PART_DETAILS | PART_ONE_QP, "qps", "Traffic by QP", NULL },
	{ fill_owner_latency, PART_DETAILS, "owner-latency", "Latency by owner", LATENCY_HINT },
	{ fill_qp_latency, PART_DETAILS | PART_ONE_QP, "qp-latency", "Latency by QP",
	  LATENCY_HINT },
	{ fill_queues, PART_DETAILS | PART_ONE_QP, "queues", "Queues",
	  "receives and signaled sends are pending if they had not completed at the end" },
	{ fill_sampled_queues, PART_DETAILS | PART_ONE_QP, "samples", "Sampled queues",
	  "their programs drive them directly, and counts are lower bounds" },
	{ fill_sites, PART_DETAILS, "sites", "MRs by call site", NULL },
	{ fill_connections, PART_DETAILS, "connections", "Connections and events", NULL },
	{ fill_coverage, PART_COVERAGE, "coverage", "Coverage", NULL },
};

static void show_table(const struct table_format *format, const struct table_kind *kind,
		       void (*show)(const struct table *table))
{
	struct table table = {
		.format = format, .id = kind->id, .title = kind->title, .hint = kind->hint
	};

	if (setjmp(table.arena.out_of_memory)) {
		say_error("out of memory");
		exit(EXIT_FAILURE);
	}
	kind->fill(&table, format->analysis);
	if (table.rows.count || table.footnote)
		show(&table);
	arena_free(&table.arena);
}

void show_tables(const struct table_format *format, unsigned int parts,
		 void (*show)(const struct table *table))
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].parts & parts)
			show_table(format, &kinds[i], show);
}

bool add_row_if(struct table *table, bool has_room)
{
	if (has_room) {
		table->row = ARENA_NEW(&table->arena, struct table_row);
		LIST_ADD(&table->arena, &table->rows, table->row);
	}
	table->omitted += !has_room;
	return has_room;
}

bool add_row(struct table *table)
{
	return add_row_if(table, table->rows.count < table->format->most_rows);
}

bool add_qp_row(struct table *table, const struct qp_summary *qp)
{
	const struct table_format *format = table->format;

	if (format->qp_num == UNKNOWN ? !is_qp_used(qp) : qp->qp_num != format->qp_num)
		return false;
	return format->has_room_for_qp ? add_row_if(table, format->has_room_for_qp(table, qp))
				       : add_row(table);
}

struct table_cell *add_cell(struct table *table, enum cell_kind kind, const char *heading,
			    const char *text)
{
	struct table_cell *cell = ARENA_NEW(&table->arena, struct table_cell);

	cell->kind = kind;
	cell->heading = heading;
	cell->text = text ? strcpy(arena_alloc(&table->arena, strlen(text) + 1), text) : "-";
	LIST_ADD(&table->arena, &table->row->cells, cell);
	return cell;
}

void add_note(struct table *table, const char *format, ...)
{
	struct table_row *row = table->row;
	const char *note;
	va_list args;

	va_start(args, format);
	note = arena_vprintf(&table->arena, format, args);
	va_end(args);
	row->note = row->note ? arena_printf(&table->arena, "%s, %s", row->note, note) : note;
}

/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The report's tables, each described once, for report_text.c and html/tables.c to show.
 * A new table is a function that adds its rows, and a line in table.c.
 */
#ifndef IBTAP_OUTPUT_TABLES_TABLE_H
#define IBTAP_OUTPUT_TABLES_TABLE_H

#include "output/report.h"

/* The parts of a report. A table may be in several. */
enum report_part {
	PART_RUNS = 1,
	PART_BRIEF = 2,
	PART_STORAGE = 4, /* the page shows these above its timeline */
	PART_DETAILS = 8,
	PART_ONE_QP = 16,
	PART_COVERAGE = 32, /* each row is a sentence: one cell, and then its note */
};

/* Where a click on a cell leads on the page's timeline. */
struct timeline_link {
	const struct qp_summary *qp;
	uint64_t from, to;
	/* In place of those times: the slowest send of `qp`, or else of `owner`, or else of all. */
	bool is_to_slowest_send;
	const struct owner_summary *owner;
};

enum cell_kind {
	CELL_NAME,
	CELL_NUMBER, /* aligned to the right, and sorted by its value and unit */
	CELL_PROSE,  /* the page wraps it, and cuts the addresses in it */
};

struct table_cell {
	enum cell_kind kind;
	const char *heading; /* the same in every row */
	const char *text;    /* may hold any bytes from a trace */
	struct timeline_link link;
};

struct table_row {
	LIST_OF(struct table_cell) cells;
	const char *note; /* prose after the last column; or NULL */
	uint64_t ts;	  /* where the page's timeline marks the row; or 0 */
	uint64_t skipped; /* rows that are missing just before this one */
	bool is_failure;
};

struct table {
	const struct table_format *format;
	const char *id, *title;
	const char *hint, *footnote;	   /* after the title, and after the rows; or NULL */
	const struct histogram *histogram; /* for the text to draw, as it has no charts; or NULL */
	LIST_OF(struct table_row) rows;
	struct table_row *row; /* the latest, which gets the new cells */
	uint64_t omitted;      /* rows that did not fit */
	uint64_t not_kept;     /* rows that the analysis has dropped, so the JSON lacks them too */
	bool lists_failed_qps; /* on the page, also those that have no lane */
	struct arena arena;
};

struct table_format {
	const struct analysis *analysis;
	uint32_t qp_num;  /* UNKNOWN for all QPs */
	size_t most_rows; /* of one table */
	bool is_brief;
	const struct page *page; /* NULL for text */
	/* If set, this chooses the QPs that get rows, in place of `most_rows`. */
	bool (*has_room_for_qp)(const struct table *table, const struct qp_summary *qp);
};

/* Calls `show` for each table of these parts that is not empty. Out of memory, it exits. */
void show_tables(const struct table_format *format, unsigned int parts,
		 void (*show)(const struct table *table));

/* Each begins a row and returns true, or else counts the row as omitted. */
bool add_row(struct table *table);
bool add_row_if(struct table *table, bool has_room);
/* Also false for a QP that is idle, or that the report is not about. */
bool add_qp_row(struct table *table, const struct qp_summary *qp);

#define for_each_row(table, item, list) \
	for_each_item(item, list)       \
		if (add_row(table))

/* It copies the text. NULL stands for what was not seen, and becomes "-". */
struct table_cell *add_cell(struct table *table, enum cell_kind kind, const char *heading,
			    const char *text);
#define add_name(table, heading, text) add_cell(table, CELL_NAME, heading, text)
#define add_number(table, heading, text) add_cell(table, CELL_NUMBER, heading, text)
#define add_prose(table, heading, text) add_cell(table, CELL_PROSE, heading, text)
#define add_count(table, heading, count) add_number(table, heading, DIGITS(count))
#define add_owner(table, owner) \
	add_name(table, "Owner", OWNER_ON_HOST((table)->format->analysis, owner))
/* Adds to the row's note, after a comma. */
PRINTF_AT(2) void add_note(struct table *table, const char *format, ...);

/* The page names a QP as its lanes do. A terminal has less room. */
#define QP_NAME(table, qp) \
	((table)->format->page ? QP_TITLE(qp) : PHRASE("%s/%u", (qp)->device, (qp)->qp_num))
#define OPTION_FOR_MORE(table) ((table)->format->is_brief ? "--all" : "--json")

/* time.c: whether any process has such time; and a process's time, with the share of each part. */
bool has_time_in(const struct analysis *analysis, enum time_part part);
void add_time_shares(struct table *table, const struct time_budget *time, bool shows_unseen);

typedef void table_filler(struct table *table, const struct analysis *analysis);
table_filler fill_runs, fill_users, fill_processes, fill_stacks, fill_pauses, fill_ports;
table_filler fill_time, fill_control_calls, fill_flows, fill_devices;
table_filler fill_commands, fill_paths, fill_slowest_commands, fill_refusals, fill_sites;
table_filler fill_owner_traffic, fill_qp_traffic, fill_owner_latency, fill_qp_latency;
table_filler fill_queues, fill_sampled_queues, fill_connections, fill_qp_life, fill_coverage;

#endif

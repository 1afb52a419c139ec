/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A sample as columns of text, or as JSON. */
#include "output/counters/stat_print.h"

#include "trace/words.h"
#include "util/columns.h"
#include "util/json.h"

#define SHOWN MEASURE_SKIPPED /* that one is a note */
#define LINE_SIZE (LABEL_SIZE + SHOWN * (1 + FIGURE_SIZE))

static void add_heading(struct columns *columns, const struct view *view)
{
	char line[LINE_SIZE], *end = stpcpy(line, view->totals ? "TOTALS" : "PER SECOND");

	/* Rates change from report to report, and the columns should not. */
	for (size_t i = 0; i < SHOWN; i++)
		end += sprintf(end, "\t%*s", view->totals ? 0 : 5, measures[i].heading);
	columns_add(columns, "%s", line);
}

static void add_row(struct columns *columns, const struct view *view, const struct sample *sample,
		    const struct row *row)
{
	char line[LINE_SIZE], figure[FIGURE_SIZE], *end = strchr(view_label(line, row), 0);

	for (size_t i = 0; i < SHOWN && !(row->flags & ROW_NOT_VISIBLE); i++)
		end += sprintf(end, "\t%s",
			       view_figure(figure, view, sample, row, &measures[i], true));
	columns_add(columns, "%s\n%s", line, view_remark(row));
}

int stat_print_text(const struct view *view, const struct sample *sample)
{
	char notes[NOTES_MAX][NOTE_SIZE], port[PHRASE_SIZE], alignment[1 + SHOWN + 1] = "l";
	struct columns columns = { .alignment = alignment, .indent = "", .has_bold_heading = true };
	const struct row **rows = view_rows(view, sample);

	if (!rows)
		return ibtap_no_memory();
	memset(alignment + 1, 'r', SHOWN);
	add_heading(&columns, view);
	for (const struct row **row = rows; *row; row++)
		add_row(&columns, view, sample, *row);
	columns_print(&columns);
	for (size_t i = 0; sample->ports && i < sample->ports->count; i++)
		if (view_port(port, &sample->ports->at[i], view->totals))
			puts(port);
	for (size_t i = 0, count = view_notes(notes, sample); i < count; i++)
		printf("note: %s\n", notes[i]);
	if (view_legend(sample))
		printf("note: %s\n", view_legend(sample));
	free(rows);
	return 0;
}

static void put_counters(struct json *json, const struct sample *sample, const struct row *row)
{
	for (const struct measure *measure = measures; measure < measures + MEASURES; measure++)
		json_uint(json, measure->name, measure_value(measure, &row->counts));
	if (!sample->elapsed)
		return;
	json_open(json, "per_second", '{');
	for (const struct measure *measure = measures; measure < measures + MEASURES; measure++)
		if (!measure->is_level)
			json_number(json, measure->name, "%.3f", view_rate(sample, row, measure));
	json_close(json, '}');
}

static void put_row(struct json *json, const char *key, const struct sample *sample,
		    const struct row *row)
{
	json_open(json, key, '{');
	json_text_within(json, "name", row->key.name, IBTAP_NAME_SIZE);
	if (row->key.side == IBTAP_SIDE_USER && row->key.serial) {
		json_uint(json, "pid", row->pid);
		json_uint(json, "uid", row->uid);
	}
	if (row->key.level == ROW_QP) {
		json_text(json, "side", side_name(row->key.side));
		json_uint(json, "qp_num", row->key.qp_num);
		json_text_within(json, "device", row->key.device, IBTAP_NAME_SIZE);
	}
	if (row->flags & ROW_PARTIAL)
		json_bool(json, "partial", true);
	if (row->flags & ROW_FOLLOWED)
		json_bool(json, "read_from_rings", true);
	if (row->flags & ROW_EXPOSED)
		json_bool(json, "peers_have_access", true);
	if (!(row->flags & ROW_NOT_VISIBLE))
		put_counters(json, sample, row);
	json_close(json, '}');
}

enum group {
	PROCESSES,
	NOT_VISIBLE,
	KERNEL_USERS,
	QPS,
	GROUPS
};

static enum group group_of(const struct row *row)
{
	if (row->flags & ROW_NOT_VISIBLE)
		return NOT_VISIBLE;
	if (row->key.level != ROW_OWNER)
		return row->key.level == ROW_QP ? QPS : GROUPS;
	return row->key.side == IBTAP_SIDE_USER ? PROCESSES : KERNEL_USERS;
}

static void put_group(struct json *json, const struct sample *sample, const struct row **rows,
		      const char *key, enum group group)
{
	json_open(json, key, '[');
	for (; *rows; rows++)
		if (group_of(*rows) == group)
			put_row(json, NULL, sample, *rows);
	json_close(json, ']');
}

static void put_ports(struct json *json, const struct watched_ports *ports)
{
	json_open(json, "ports", '[');
	for (const struct watched_port *port = ports->at; port < ports->at + ports->count; port++) {
		json_open(json, NULL, '{');
		json_text(json, "device", port->now.device);
		json_uint(json, "port", port->now.port);
		port_put_gains(json, port->now.found, port->now.stuck, port->gained);
		json_close(json, '}');
	}
	json_close(json, ']');
}

int stat_print_json(const struct view *view, const struct sample *sample, const char *left_out)
{
	const struct row **chosen = view_rows(view, sample), **owners;
	char notes[NOTES_MAX][NOTE_SIZE];
	size_t count = view_notes(notes, sample);
	struct json *json = &(struct json){ .out = stdout };
	struct view by_owner = *view;

	by_owner.level = ROW_OWNER;
	owners = chosen ? view_rows(&by_owner, sample) : NULL;
	if (!owners) {
		free(chosen);
		return ibtap_no_memory();
	}
	json_open(json, NULL, '{');
	json_number(json, "time", "%.3f", (double)ibtap_clock(CLOCK_REALTIME) / NS_PER_SECOND);
	json_number(json, "seconds", "%.6f", (double)sample->elapsed / NS_PER_SECOND);
	if (sample->has_processes) {
		put_group(json, sample, owners, "processes", PROCESSES);
		put_group(json, sample, owners, "not_visible", NOT_VISIBLE);
		json_uint(json, "slotless", sample->slotless);
	}
	if (sample->has_kernel)
		put_group(json, sample, owners, "kernel", KERNEL_USERS);
	if (view->level == ROW_QP)
		put_group(json, sample, chosen, "qps", QPS);
	for (const struct row **row = owners; *row; row++)
		if ((*row)->key.level == ROW_TOTAL)
			put_row(json,
				(*row)->key.side == IBTAP_SIDE_USER ? "total" : "kernel_total",
				sample, *row);
	if (sample->ports)
		put_ports(json, sample->ports);
	json_open(json, "notes", '[');
	for (size_t i = 0; i < count; i++)
		json_text(json, NULL, notes[i]);
	json_text(json, NULL, *left_out ? left_out : NULL);
	json_close(json, ']');
	json_close(json, '}');
	putchar('\n');
	free(owners);
	free(chosen);
	return 0;
}

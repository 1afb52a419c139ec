/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The metrics of ibtap serve. */
#include "config.h"

#include "output/counters/metrics.h"

#include "trace/words.h"

/* The value is the name as a terminal would show it, so two names never become one. */
static void put_label(FILE *out, const char *before, const char *name)
{
	fprintf(out, "%s=\"", before);
	for (const char *safe = SAFE_NAME(name); *safe; safe++) {
		if (*safe == '"' || *safe == '\\')
			putc('\\', out);
		putc(*safe, out);
	}
	putc('"', out);
}

static void put_family(FILE *out, const char *name, bool is_level, const char *meaning)
{
	fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, meaning, name,
		is_level ? "gauge" : "counter");
}

static void put_single(FILE *out, const char *name, bool is_level, const char *meaning,
		       uint64_t value)
{
	put_family(out, name, is_level, meaning);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

static void put_rows(FILE *out, const char *prefix, const struct sample *sample,
		     enum row_level level)
{
	for (const struct measure *measure = measures; measure < measures + MEASURES; measure++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s%s", prefix, measure->name,
			 measure->is_level ? "" : "_total");
		put_family(out, name, measure->is_level, measure->meaning);
		for (const struct row *row = sample->rows; row < sample->rows + sample->count;
		     row++) {
			if (row->key.level != level)
				continue;
			fputs(name, out);
			if (level == ROW_DEVICE) {
				put_label(out, "{device", row->key.device);
				put_label(out, ",owner", row->key.name);
				fprintf(out, ",side=\"%s\"", side_name(row->key.side));
			} else {
				put_label(out, "{name", row->key.name);
				fprintf(out, ",pid=\"%u\",uid=\"%u\"", row->pid, row->uid);
			}
			fprintf(out, "} %" PRIu64 "\n", measure_value(measure, &row->counts));
		}
	}
}

static bool is_counted_process(const struct row *row)
{
	return row->key.level == ROW_OWNER && row->key.side == IBTAP_SIDE_USER && row->key.serial &&
	       !(row->flags & ROW_NOT_VISIBLE);
}

static bool put_processes(FILE *out, const struct sample *sample, size_t limit)
{
	const struct view busiest = { ROW_OWNER, MEASURE_TOTAL_BYTES, .totals = true };
	const struct row **rows = view_rows(&busiest, sample);
	struct sample named = { 0 };
	uint64_t left_out = 0;
	bool sound;

	for (size_t i = 0; rows && rows[i]; i++) {
		struct row row = *rows[i];

		if (!is_counted_process(&row))
			continue;
		/* Rows with the same labels would spoil the whole scrape. */
		row.key.serial = row.pid;
		row.key.segment = row.uid;
		if (named.count < limit)
			sample_add(&named, &row);
		else
			left_out++;
	}
	sample_settle(&named);
	put_rows(out, "ibtap_process_", &named, ROW_OWNER);
	put_single(out, "ibtap_processes_unlabelled", true,
		   "Counted processes beyond the limit of --processes", left_out);
	sound = rows && !named.error;
	sample_free(&named);
	free(rows);
	return sound;
}

static void put_census(FILE *out, const struct sample *sample)
{
	uint64_t counted = 0, partial = 0, not_visible = 0;

	for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++) {
		counted += is_counted_process(row);
		partial += is_counted_process(row) && *view_remark(row);
		not_visible += !!(row->flags & ROW_NOT_VISIBLE);
	}
	put_single(out, "ibtap_processes", true, "Living processes that are counted", counted);
	put_single(out, "ibtap_processes_partial", true,
		   "Counted processes that are only partly visible", partial);
	put_single(out, "ibtap_processes_not_visible", true,
		   "Processes that use RDMA and are not counted", not_visible);
	put_single(out, "ibtap_processes_slotless_total", false,
		   "Processes that found no slot, and count only in the total", sample->slotless);
	put_single(out, "ibtap_tables_left_out", true,
		   "Segments not read because their user has too many", sample->segments_left_out);
}

static void put_port_family(FILE *out, const struct watched_ports *ports, bool of_stuck)
{
	const char *name = of_stuck ? "ibtap_port_counter_stuck" : "ibtap_port_counter_total";

	put_family(out, name, of_stuck,
		   of_stuck ? "1 for a port's counter that is at its maximum, and rises no more"
			    : "A port's own counter, by its name in sysfs");
	for (const struct watched_port *port = ports->at; port < ports->at + ports->count; port++)
		for (int i = 0; i < PORT_COUNTERS; i++) {
			if (!((of_stuck ? port->now.stuck : port->now.found) >> i & 1))
				continue;
			put_label(out, PHRASE("%s{device", name), port->now.device);
			fprintf(out, ",port=\"%u\",counter=\"%s\"} %" PRIu64 "\n", port->now.port,
				port_counters[i].name, of_stuck ? 1 : port->now.values[i]);
		}
}

static void put_ports(FILE *out, const struct watched_ports *ports)
{
	put_port_family(out, ports, false);
	put_port_family(out, ports, true);
}

int metrics_write(FILE *out, const struct sample *sample, size_t processes)
{
	put_family(out, "ibtap_build_info", true, "The version of ibtap");
	fputs("ibtap_build_info{version=\"" PACKAGE_VERSION "\"} 1\n", out);
	put_family(out, "ibtap_side_counted", true, "Whether this side is being counted");
	fprintf(out,
		"ibtap_side_counted{side=\"kernel\"} %d\nibtap_side_counted{side=\"user\"} %d\n",
		sample->has_kernel, sample->has_processes);
	put_rows(out, "ibtap_", sample, ROW_DEVICE);
	if (sample->ports)
		put_ports(out, sample->ports);
	if (sample->has_processes)
		put_census(out, sample);
	return !processes || put_processes(out, sample, processes) ? 0 : ibtap_no_memory();
}

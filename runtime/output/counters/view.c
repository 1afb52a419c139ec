/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Chooses, sorts and names rows, and writes their figures. */
#include "output/counters/view.h"

#include "abi/counters_user.h"
#include "trace/words.h"

/* The counters of requests and completions come first. */
#define DATA_PATH_COUNTERS ((1u << IBTAP_CQ_INTERRUPTS) - 1)

/* A storage initiator's bytes are in its I/O alone. */
static uint64_t weight(const struct measure *by, const struct ibtap_counts *counts)
{
	uint64_t value = measure_value(by, counts), io = counts->of[IBTAP_IO_BYTES];

	return by == &measures[MEASURE_TOTAL_BYTES] && io > value ? io : value;
}

static int compare_rows(const void *first, const void *second, void *data)
{
	const struct row *a = *(const struct row *const *)first;
	const struct row *b = *(const struct row *const *)second;
	const struct view *view = data;
	int order = 0;

	if ((a->key.level == ROW_TOTAL) != (b->key.level == ROW_TOTAL))
		return a->key.level == ROW_TOTAL ? 1 : -1;
	if (a->key.level == ROW_TOTAL)
		return COMPARE(a->key.side, b->key.side);
	if (view->sort != SORT_BY_NAME) {
		const struct measure *by = &measures[view->sort];

		if (!view->totals && !by->is_level)
			order = COMPARE(weight(by, &b->gained), weight(by, &a->gained));
		order = order ?: COMPARE(weight(by, &b->counts), weight(by, &a->counts));
	}
	order = order ?: memcmp(a->key.name, b->key.name, IBTAP_NAME_SIZE);
	order = order ?: COMPARE(a->pid, b->pid);
	order = order ?: memcmp(a->key.device, b->key.device, IBTAP_NAME_SIZE);
	order = order ?: COMPARE(a->key.qp_num, b->key.qp_num);
	return view->reversed ? -order : order;
}

const struct row **view_rows(const struct view *view, const struct sample *sample)
{
	const struct row **rows = calloc(sample->count + 1, sizeof(*rows));
	size_t count = 0;

	if (!rows)
		return NULL;
	for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++)
		if (row->key.level == view->level || row->key.level == ROW_TOTAL ||
		    row->flags & ROW_NOT_VISIBLE)
			rows[count++] = row;
	qsort_r(rows, count, sizeof(*rows), compare_rows, (void *)view);
	return rows;
}

char *view_label(char label[LABEL_SIZE], const struct row *row)
{
	uint32_t pid = row->key.side == IBTAP_SIDE_USER && row->key.serial ? row->pid : 0;
	char *end = stpcpy(label, OWNER_LABEL(SAFE_NAME(row->key.name), pid));

	if (row->key.level == ROW_QP)
		sprintf(end, " %s/%u", SAFE_NAME(row->key.device), row->key.qp_num);
	return label;
}

const char *view_remark(const struct row *row)
{
	if (row->flags & ROW_NOT_VISIBLE)
		return "not visible";
	if ((row->flags & (ROW_PARTIAL | ROW_FOLLOWED)) == (ROW_DIRECT | ROW_FOLLOWED))
		return "read from rings";
	return row->flags & ROW_PARTIAL ? "partly visible" : "";
}

double view_rate(const struct sample *sample, const struct row *row, const struct measure *measure)
{
	if (!sample->elapsed)
		return 0;
	return (double)measure_value(measure, &row->gained) * NS_PER_SECOND /
	       (double)sample->elapsed;
}

static bool is_unknown(const struct row *row, const struct measure *measure)
{
	/* These belong to a CQ or a PD. */
	if (row->key.level == ROW_QP &&
	    (measure->is_level || measure == &measures[MEASURE_INTERRUPTS]))
		return true;
	/* Only the kernel's storage commands are seen. */
	return row->key.side == IBTAP_SIDE_USER && measure == &measures[MEASURE_IO_BYTES];
}

static bool is_lower_bound(const struct row *row, const struct measure *measure)
{
	if (row->flags & ROW_FALLS_SHORT && measure->counters & DATA_PATH_COUNTERS)
		return true;
	return row->flags & ROW_EXPOSED && (measure == &measures[MEASURE_RECV_BYTES] ||
					    measure == &measures[MEASURE_TOTAL_BYTES]);
}

const char *view_legend(const struct sample *sample)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->rows[i].flags & ROW_LOWER_BOUNDS)
			return "+ at least, - unknown: peers' RDMA writes and reads, and direct verbs, go unseen";
	return NULL;
}

char *view_figure(char figure[FIGURE_SIZE], const struct view *view, const struct sample *sample,
		  const struct row *row, const struct measure *measure, bool exact)
{
	bool is_rate = !view->totals && !measure->is_level;
	uint64_t total = measure_value(measure, &row->counts);
	double value = is_rate ? view_rate(sample, row, measure) : (double)total;
	const char *unit = measure->in_bytes ? " KMGTPEZ" : " kMGTPEZ";

	for (; value >= 999.5 && unit[1]; unit++)
		value /= measure->in_bytes ? 1024 : 1000;
	if (is_unknown(row, measure) || (is_rate && !sample->elapsed) ||
	    (is_lower_bound(row, measure) && !value))
		return strcpy(figure, "-");
	if (!is_rate && (exact || *unit == ' '))
		snprintf(figure, FIGURE_SIZE, "%" PRIu64, total);
	else if (*unit == ' ')
		snprintf(figure, FIGURE_SIZE, "%.*f", value > 0 && value < 9.95, value);
	else
		snprintf(figure, FIGURE_SIZE, "%.*f%c", value < 9.995 ? 2 : value < 99.95, value,
			 *unit);
	return is_lower_bound(row, measure) ? strcat(figure, "+") : figure;
}

char *view_port(char text[PHRASE_SIZE], const struct watched_port *port, bool totals)
{
	const char *gained = port_format_gains(SCRATCH_TEXT, port->gained, PORT_TROUBLES);
	const char *lately =
		totals ? "" : port_format_gains(SCRATCH_TEXT, port->lately, PORT_TROUBLES);
	const char *stuck = port_format_stuck(SCRATCH_TEXT, port->now.stuck);

	if (!*gained && !*stuck)
		return NULL;
	return format_phrase(text, "port %s/%u: %s%s%s%s", SAFE_NAME(port->now.device),
			     port->now.port, *lately ? PHRASE("now %s; ", lately) : "",
			     *gained ? PHRASE("in all %s", gained) : "",
			     *gained && *stuck ? "; " : "", stuck);
}

size_t view_notes(char notes[NOTES_MAX][NOTE_SIZE], const struct sample *sample)
{
	uint64_t skipped = 0;
	size_t count = 0;

	for (const struct row *row = sample->rows; row < sample->rows + sample->count; row++)
		if (row->key.level == ROW_TOTAL)
			skipped = ibtap_add_saturating(skipped, row->counts.of[IBTAP_SKIPPED]);
	if (sample->slotless)
		snprintf(notes[count++], NOTE_SIZE,
			 "%" PRIu64
			 " processes found all %d slots taken; they count as " IBTAP_OTHER
			 ", and in " ALL_PROCESSES,
			 sample->slotless, IBTAP_SLOTS);
	if (skipped)
		snprintf(notes[count++], NOTE_SIZE, "%" PRIu64 " calls could not be counted",
			 skipped);
	if (sample->uncounted)
		snprintf(notes[count++], NOTE_SIZE, "processes that could not be counted: %" PRIu64,
			 sample->uncounted);
	if (sample->survivors)
		snprintf(
			notes[count++], NOTE_SIZE,
			"processes that outlive the command, and are counted only until now: %" PRIu64,
			sample->survivors);
	if (sample->kernel_qps_left_out)
		strcpy(notes[count++],
		       "some kernel QPs found no slot; their owners' counts hold them");
	if (sample->probes_were_off)
		strcpy(notes[count++],
		       "ftrace or kprobes have been switched off, so the kernel's counts may fall short");
	if (sample->resources_left_out)
		strcpy(notes[count++],
		       "RDMA netlink failed, so MRs and processes that are not visible may be missing");
	if (sample->segments_left_out)
		snprintf(notes[count++], NOTE_SIZE,
			 "%u segments are left out, of users who have too many: see ipcs -m",
			 sample->segments_left_out);
	return count;
}
